//! Turns typed lines into columns, in one pass and without a tree.

use crate::node::{Kind, Node};
use crate::{Batch, Column, Field, Misfits, Schema, Type, Values, malformed};
use segscan::error::{Error, Result};
use segscan_item::{
    Binary, Container, Encoder, ItemEncoder, Items, Json, Number, PADDING, Step, Text, read_value,
};
use std::ops::Range;

/// Small enough to stay in the cache while it is checked and then parsed.
const SLICE_BYTES: usize = 64 << 10;

/// The node for what has no column.
const NOWHERE: usize = 0;
const ITEM: usize = 1;

/// Cuts typed lines into short runs of whole lines. Sparse columns can take far more room than their lines, so a
/// writer looks at [`Shredder::size`] after each.
pub fn slices(mut lines: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let line_end = lines.get(SLICE_BYTES..).and_then(|rest| memchr::memchr(b'\n', rest));
        let slice = lines.split_off(..line_end.map_or(lines.len(), |end| SLICE_BYTES + end + 1));
        slice.filter(|slice| !slice.is_empty())
    })
}

/// Where a node stands among the others.
#[derive(Default)]
struct Link {
    attribute: Vec<u8>,
    /// The attribute's first 16 bytes, and the mask that leaves as many of any others.
    start: u128,
    mask: u128,
    children: Range<usize>,
    /// A struct's children in the order of their attributes.
    sorted: Vec<usize>,
    /// Items mostly give their attributes in one order. These are the fields that last came first within this one,
    /// and after it.
    guesses: [usize; 2],
    holds_null: bool,
    /// How many of its children do.
    null_holders: usize,
}

const FIRST: usize = 0;
const NEXT: usize = 1;

/// An open container.
#[derive(Clone, Copy, Default)]
struct Frame {
    node: usize,
    slot: usize,
    /// The node for a list's elements or a map's entries, and its next slot.
    items: usize,
    end: usize,
    /// Whose guess names a struct's next field.
    guess: (usize, usize),
    null_holders: usize,
}

pub struct Shredder {
    schema: Schema,
    nodes: Vec<Node>,
    links: Vec<Link>,
    extra: Option<usize>,
    rows: usize,
    frame: Frame,
    outer: Vec<Frame>,
    /// Where the next value goes.
    target: usize,
    slot: usize,
    /// Whether the columns give back all that has been seen of the current attribute.
    is_exact: bool,
    is_null: bool,
    misfits: Misfits,
}

impl Shredder {
    pub fn new(schema: &Schema) -> Self {
        let mut shredder = Self {
            schema: schema.clone(),
            nodes: vec![Node::default(), Node::of_kind(Kind::Struct)],
            links: vec![Link::default(), Link::default()],
            extra: schema.extra().map(|index| ITEM + 1 + index),
            rows: 0,
            frame: Frame::default(),
            outer: Vec::new(),
            target: NOWHERE,
            slot: 0,
            is_exact: true,
            is_null: false,
            misfits: Misfits::default(),
        };
        shredder.add_children(ITEM, &schema.fields);
        shredder
    }

    fn add_children(&mut self, parent: usize, fields: &[Field]) {
        let children = self.nodes.len()..self.nodes.len() + fields.len();
        for field in fields {
            let attribute = field.attribute().as_bytes();
            let start = attribute.iter().take(16).rev().fold(0, |start, &byte| start << 8 | u128::from(byte));
            let mask = u128::MAX.unbounded_shr(8 * 16usize.saturating_sub(attribute.len()) as u32);
            let holds_null = field.holds_null && parent != ITEM;
            self.nodes.push(Node::new(field));
            self.links.push(Link { attribute: attribute.into(), start, mask, holds_null, ..Link::default() });
        }
        let mut sorted: Vec<_> = children.clone().filter(|&child| Some(child) != self.extra).collect();
        sorted.sort_by_key(|&child| &self.links[child].attribute);
        let null_holders = sorted.iter().filter(|&&child| self.links[child].holds_null).count();
        let link = &mut self.links[parent];
        (link.children, link.sorted, link.null_holders) = (children.clone(), sorted, null_holders);
        for (child, field) in children.zip(fields) {
            self.add_children(child, field.kind.children());
            if let Type::Vector(_) = field.kind {
                // It lies where the first child would.
                self.nodes.push(Node::of_kind(Kind::Rounded));
                self.links.push(Link::default());
            }
        }
    }

    /// Takes whole typed lines. After an error, the shredder is of no more use.
    pub fn push(&mut self, lines: &[u8]) -> Result<()> {
        for slice in slices(lines) {
            let mut padded = Vec::with_capacity(slice.len() + PADDING);
            padded.extend_from_slice(slice);
            Items::parse_lines(padded, self).map_err(malformed)?;
        }
        match self.misfits.by_attribute.keys().next() {
            name if self.extra.is_none() && self.misfits != Misfits::default() => Err(Error::invalid_input(
                format!("The attribute \"{}\" does not fit the columns", name.map_or("", String::as_str)),
            )),
            _ => Ok(()),
        }
    }

    /// Since the last [`take`](Self::take).
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The bytes of memory that the next batch would have.
    pub fn size(&self) -> usize {
        self.size_of(ITEM, self.rows)
    }

    /// Of all batches.
    pub fn misfits(&self) -> &Misfits {
        &self.misfits
    }

    /// The rows since the last call. It fails if one has no value for a column that must have one.
    pub fn take(&mut self) -> Result<Batch> {
        let rows = std::mem::take(&mut self.rows);
        let columns: Vec<_> =
            self.links[ITEM].children.clone().map(|node| self.take_column(node, rows)).collect();
        let mut fields = self.schema.fields.iter().zip(&columns);
        match fields.find_map(|(field, column)| self.lacking(field, column, None)) {
            None => Ok(Batch { rows, columns }),
            Some(path) => Err(Error::invalid_input(format!(
                "The table's column \"{path}\" cannot be null, but an item has no value that fits it. \
                 Give it one with map, or leave the item out"
            ))),
        }
    }

    fn child_len(&self, node: usize, len: usize) -> usize {
        if self.nodes[node].kind == Kind::Struct { len } else { self.nodes[node].end() }
    }

    fn size_of(&self, node: usize, len: usize) -> usize {
        let children =
            self.links[node].children.clone().map(|child| self.size_of(child, self.child_len(node, len)));
        children.fold(self.nodes[node].size(len), usize::saturating_add)
    }

    fn take_column(&mut self, node: usize, len: usize) -> Column {
        let child_len = self.child_len(node, len);
        let children =
            self.links[node].children.clone().map(|child| self.take_column(child, child_len)).collect();
        self.nodes[node].take(len, children)
    }

    /// The path of a field that is null where it may not be. `within` is the validity of its struct.
    fn lacking(&self, field: &Field, column: &Column, within: Option<&[bool]>) -> Option<String> {
        let is_struct = matches!(column.values, Values::Struct(_));
        let is_solid = is_struct && self.schema.no_null_structs;
        if !field.nullable
            && !is_solid
            && within.map_or(column.null_count() > 0, |within| within != column.valid)
        {
            return Some(field.name.clone());
        }
        let within = (is_struct && !is_solid).then_some(&*column.valid);
        let mut children = field.kind.children().iter().zip(column.children());
        let path = children.find_map(|(child, column)| self.lacking(child, column, within))?;
        Some(format!("{}.{path}", field.name))
    }

    /// Points at the open struct's field of that name.
    #[inline(always)]
    fn aim_at_field(&mut self, name: Text) {
        let (guesser, which) = self.frame.guess;
        let mut field = self.links[guesser].guesses[which & 1];
        let (link, inner) = (&self.links[field], name.inner());
        let is_right = link.attribute.len() == inner.len()
            && u128::from_le_bytes(name.start()) & link.mask == link.start
            && (inner.len() <= 16 || link.attribute == inner.bytes());
        if !is_right || name.escaped || field == NOWHERE {
            field = self.search(name);
        }
        // A name that comes twice.
        if self.nodes[field].valid.len() > self.frame.slot {
            field = NOWHERE;
        }
        if field != NOWHERE {
            self.frame.guess = (field, NEXT);
        }
        self.frame.null_holders += usize::from(self.links[field].holds_null);
        (self.target, self.slot) = (field, self.frame.slot);
    }

    #[inline(never)]
    fn search(&mut self, name: Text) -> usize {
        let (name, sorted) = (name.value(), &self.links[self.frame.node].sorted);
        let Ok(at) = sorted.binary_search_by(|&child| (*self.links[child].attribute).cmp(&name)) else {
            return NOWHERE;
        };
        let (field, (guesser, which)) = (sorted[at], self.frame.guess);
        self.links[guesser].guesses[which] = field;
        field
    }

    #[inline(never)]
    fn aim_at_entry(&mut self, key: Text) {
        let Frame { items: entries, end: slot, .. } = self.frame;
        let keys = self.links[entries].children.start;
        self.nodes[entries].begin(slot);
        self.is_exact &= self.nodes[keys].string(slot, key);
        (self.target, self.slot) = (keys + 1, slot);
        self.frame.end += 1;
    }

    fn has_string_keys(&self, map: usize) -> bool {
        let entry = &self.links[self.links[map].children.start].children;
        entry.len() == 2 && self.nodes[entry.start].kind == Kind::String
    }

    #[inline(never)]
    fn close_vector(&mut self, length: usize) {
        let Frame { node, slot, items, end, .. } = self.frame;
        let mut numbers = std::mem::take(&mut self.nodes[items].floats);
        if end == length && numbers.len() == length {
            self.nodes[node].begin(slot);
            self.nodes[node].floats.extend_from_slice(&numbers);
        } else {
            self.is_exact = false;
        }
        numbers.clear();
        self.nodes[items].floats = numbers;
    }

    /// Where structs cannot be null, one without a value would be read as null.
    fn drop_if_hollow(&mut self) {
        let Frame { node, slot, .. } = self.frame;
        if !self.links[node].children.clone().any(|child| self.nodes[child].valid.get(slot) == Some(&true)) {
            self.nodes[node].valid[slot] = false;
            self.is_exact = false;
        }
    }

    /// `member` is the attribute's name and value as they were spelt.
    #[inline(never)]
    fn keep_aside(&mut self, name: Text, member: &[u8], is_counted: bool) {
        if is_counted {
            self.misfits.add(&String::from_utf8_lossy(&name.value()), 1);
        }
        if let Some(extra) = self.extra.map(|extra| &mut self.nodes[extra]) {
            extra.data.push(if extra.data.len() == extra.end() { b'{' } else { b',' });
            extra.data.extend_from_slice(member);
        }
    }
}

impl ItemEncoder for Shredder {
    fn item(&mut self, json: Json, at: usize) -> Step {
        self.frame = Frame { node: ITEM, slot: self.rows, guess: (ITEM, FIRST), ..Frame::default() };
        let mut scratch = Vec::new();
        let end = json.object(at, |name, at| {
            self.aim_at_field(name);
            let has_column = self.target != NOWHERE;
            (self.is_exact, self.is_null) = (true, false);
            let end = read_value(json, at, self, &mut scratch)?;
            if !self.is_exact {
                // A NULL is kept to tell it from an absent attribute, but its column shows it well enough.
                let member = json.between(name.quoted.end - name.quoted.len(), end);
                self.keep_aside(name, member, !(self.is_null && has_column));
            }
            Ok(end)
        })?;
        if let Some(extra) = self.extra.map(|extra| &mut self.nodes[extra])
            && extra.data.len() > extra.end()
        {
            extra.begin(self.rows);
            extra.data.push(b'}');
            extra.offsets.push(extra.data.len() as u32);
        }
        self.rows += 1;
        Ok(end)
    }
}

impl Encoder for Shredder {
    #[inline(always)]
    fn open(&mut self, container: Container) {
        let (node, slot) = (self.target, self.slot);
        let kind = self.nodes[node].kind;
        let fits = match kind {
            Kind::Struct => container == Container::Map,
            Kind::Map => container == Container::Map && self.has_string_keys(node),
            Kind::List | Kind::Set => container != Container::Map,
            Kind::Vector(_) => container == Container::List,
            _ => false,
        };
        self.outer.push(self.frame);
        if !fits {
            self.is_exact = false;
            self.frame = Frame::default();
            return;
        }
        let (items, end) = (self.links[node].children.start, self.nodes[node].end());
        self.frame = Frame { node, slot, items, end, guess: (node, FIRST), null_holders: 0 };
        if container.is_set() || kind == Kind::Set {
            // An empty set has no member to show its type.
            let set = match self.nodes[items].kind {
                Kind::String | Kind::Date | Kind::Time | Kind::Timestamp { .. } => Container::Strings,
                Kind::Binary { .. } => Container::Binaries,
                _ => Container::Numbers,
            };
            self.is_exact &= kind == Kind::Set && container == set;
        }
        if !matches!(kind, Kind::Vector(_)) {
            self.nodes[node].begin(slot);
        }
    }

    #[inline(always)]
    fn close(&mut self, _: Container) {
        let Frame { node, end, null_holders, .. } = self.frame;
        match self.nodes[node].kind {
            Kind::Struct => {
                self.is_exact &= null_holders == self.links[node].null_holders;
                if self.schema.no_null_structs {
                    self.drop_if_hollow();
                }
            }
            Kind::List | Kind::Set | Kind::Map => self.nodes[node].offsets.push(end as u32),
            Kind::Vector(length) => self.close_vector(length as usize),
            _ => {}
        }
        self.frame = self.outer.pop().unwrap_or_default();
    }

    #[inline(always)]
    fn name(&mut self, name: Text) {
        match self.nodes[self.frame.node].kind {
            Kind::Struct => self.aim_at_field(name),
            Kind::Map => self.aim_at_entry(name),
            _ => self.target = NOWHERE,
        }
    }

    #[inline(always)]
    fn element(&mut self, _: usize) {
        (self.target, self.slot) = (self.frame.items, self.frame.end);
        self.frame.end += 1;
    }

    #[inline(always)]
    fn string(&mut self, text: Text) {
        self.is_exact &= self.nodes[self.target].string(self.slot, text);
    }

    #[inline(always)]
    fn number(&mut self, number: Number) {
        self.is_exact &= self.nodes[self.target].number(self.slot, number);
    }

    fn binary(&mut self, binary: Binary) {
        self.is_exact &= self.nodes[self.target].binary(self.slot, binary);
    }

    #[inline(always)]
    fn boolean(&mut self, value: bool) {
        self.is_exact &= self.nodes[self.target].boolean(self.slot, value);
    }

    fn null(&mut self) {
        self.is_null = self.outer.is_empty();
        // Without an extra column, the schema is a format's own, in which null and absent are one.
        let is_held = self.links[self.target].holds_null || self.extra.is_none();
        self.is_exact &= is_held || matches!(self.nodes[self.frame.node].kind, Kind::List | Kind::Map);
    }
}
