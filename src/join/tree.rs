//! What is joined to a row: a tree of lookups, which rows with equal keys share.

use super::Join;
use crate::item::Key;
use crate::schedule::Share;
use std::{cell::RefCell, rc::Rc};

pub type Shared = Rc<RefCell<Lookup>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Wanted,
    Asked,
    /// Its own items are in, but perhaps not all that is joined to them.
    Loaded,
    Complete,
}

/// One key of one join.
pub struct Lookup {
    pub join: usize,
    pub key: Rc<str>,
    /// The earliest row that needs it.
    pub row: u64,
    pub stage: Stage,
    /// Where a query goes on.
    pub start: Option<Key>,
    pub found: Vec<Found>,
    /// How many of `found` are known to be complete.
    pub checked: usize,
    /// The size of its items, and of all that is joined to the checked ones.
    pub bytes: u64,
    pub share: Share,
    /// Whether the cache has served it since it last came up for eviction.
    pub reused: bool,
}

pub struct Found {
    /// DynamoDB JSON, each attribute followed by a comma.
    pub attributes: Vec<u8>,
    /// One for each nested join.
    pub links: Vec<Link>,
}

pub enum Link {
    /// The parent has no key for this join.
    NoKey,
    One(Shared),
    Many(Vec<Link>),
}

/// Calls `visit` for each lookup that `link` leads to directly, and with `None` for each missing key.
pub fn each(link: &Link, visit: &mut dyn FnMut(Option<&Shared>)) {
    match link {
        Link::NoKey => visit(None),
        Link::One(lookup) => visit(Some(lookup)),
        Link::Many(members) => members.iter().for_each(|member| each(member, visit)),
    }
}

/// Ends an item whose own attributes have just been written, with those that `children` add.
pub fn close_item(joins: &[Join], children: &[usize], links: &[Link], out: &mut Vec<u8>) {
    for (&child, link) in children.iter().zip(links) {
        out.extend_from_slice(joins[child].member.as_bytes());
        write_link(joins, link, out);
    }
    close(b"}", out);
}

fn write_link(joins: &[Join], link: &Link, out: &mut Vec<u8>) {
    const NULL: &[u8] = b"{\"NULL\":true},";
    const LIST: &[u8] = b"{\"L\":[";
    match link {
        Link::NoKey => out.extend_from_slice(NULL),
        Link::Many(members) => {
            out.extend_from_slice(LIST);
            members.iter().for_each(|member| write_link(joins, member, out));
            close(b"]},", out);
        }
        Link::One(lookup) => {
            let lookup = lookup.borrow();
            let (join, is_query) = (&joins[lookup.join], joins[lookup.join].spec.is_query());
            out.extend_from_slice(if is_query {
                LIST
            } else if lookup.found.is_empty() {
                NULL
            } else {
                b""
            });
            for found in &lookup.found {
                out.extend_from_slice(b"{\"M\":{");
                out.extend_from_slice(&found.attributes);
                close_item(joins, &join.parent.children, &found.links, out);
                out.extend_from_slice(b"},");
            }
            if is_query {
                close(b"]},", out);
            }
        }
    }
}

/// Ends a container whose members were each followed by a comma.
pub fn close(end: &[u8], out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.extend_from_slice(end);
}
