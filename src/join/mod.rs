//! Joins: adds to each row the items that it points at.
//!
//! Rows are numbered in the order in which they will be handed out, and their reads go through the
//! [`Scheduler`]. A [`Joiner`] does no I/O: it is asked for the next [`Read`], and is given the reply.

mod cache;
mod key;
mod read;
mod requests;
mod rows;
mod spec;
mod template;
mod tree;

pub use key::{Keys, fill};
pub use read::{Answer, Read};
pub use spec::{JoinSettings, KeyPart, Piece, Spec};
pub use template::parse_template;

use crate::error::Error;
use crate::scan::StopAfter;
use crate::scan::pace::{Debt, Pace, Sizer};
use crate::schedule::{Scheduler, Share};
use cache::Cache;
use miniserde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::{Rc, Weak};
use tree::{Link, Lookup};

/// Counted for each row that is handed out, so the cache does not change them.
#[derive(Clone, Copy, Default, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub hits: u64,
    pub misses: u64,
    #[serde(rename = "missingKeys")]
    pub missing_keys: u64,
}

/// The part of a join that a cursor carries.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Carried {
    counts: Counts,
    debt: Option<Debt>,
}

/// The scanned rows, or the items of a join, as parents of further joins.
#[derive(Default)]
struct Parent {
    children: Vec<usize>,
    /// The attributes that must be looked at: those in the children's keys, and those that they would overwrite.
    picked: Vec<String>,
}

struct Join {
    spec: Rc<Spec>,
    /// The start of its attribute in JSON.
    member: String,
    parent: Parent,
    counts: Counts,
    pace: Pace,
    sizer: Sizer,
    /// What recent replies brought for each key. Until one has come, one request goes alone.
    key_bytes: Option<u64>,
    in_flight: u32,
    /// It waits until then after keys were left unprocessed.
    paused_until: f64,
    /// How many replies in a row have processed no key, and since when.
    stalls: u32,
    stalled_since: f64,
}

struct Row {
    links: Vec<Link>,
    _share: Share,
}

pub struct Joiner {
    joins: Vec<Join>,
    root: Parent,
    scheduler: Scheduler<Weak<RefCell<Lookup>>>,
    cache: Cache,
    /// From the scheduler's front on.
    rows: VecDeque<Row>,
    /// How many of them, from the first on, are complete.
    complete: usize,
    concurrency: u64,
    buffer_bytes: u64,
    max_joined_bytes: u64,
}

impl Joiner {
    pub fn new(settings: JoinSettings, buffer_bytes: u64, stop: StopAfter, carried: &[Carried]) -> Self {
        let (mut joins, mut root) = (Vec::<Join>::new(), Parent::default());
        for (index, spec) in settings.joins.into_iter().enumerate() {
            let parent = spec
                .parent
                .and_then(|parent| joins.get_mut(parent))
                .map_or(&mut root, |join| &mut join.parent);
            parent.children.push(index);
            parent.picked.push(spec.name.clone());
            parent.picked.extend(
                spec.key.iter().flat_map(|part| &part.pieces).filter_map(|piece| piece.path.first().cloned()),
            );
            let Carried { counts, debt } = carried.get(index).copied().unwrap_or_default();
            let full_units = if spec.is_query() { spec.input.full_page_units() } else { f64::INFINITY };
            let own_key = spec.key.iter().filter(|_| !spec.is_query()).map(|part| part.attribute.clone());
            joins.push(Join {
                member: miniserde::json::to_string(&spec.name) + ":",
                parent: Parent { children: Vec::new(), picked: own_key.collect() },
                counts,
                pace: Pace::new(spec.units_per_second, StopAfter { read_units: None, ..stop }, debt),
                sizer: Sizer::new(full_units, spec.is_query(), debt),
                spec: Rc::new(spec),
                key_bytes: None,
                in_flight: 0,
                paused_until: 0.0,
                stalls: 0,
                stalled_since: f64::INFINITY,
            });
        }
        Self {
            scheduler: Scheduler::new(joins.len(), settings.concurrency, buffer_bytes),
            cache: Cache::new(joins.len(), settings.cache_bytes),
            joins,
            root,
            rows: VecDeque::new(),
            complete: 0,
            concurrency: settings.concurrency,
            buffer_bytes,
            max_joined_bytes: settings.max_bytes,
        }
    }

    pub fn begin(&mut self, now: f64) {
        self.joins.iter_mut().for_each(|join| join.pace.begin(now));
    }

    /// The attributes that are added to each row.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.root.children.iter().map(|&child| &*self.joins[child].spec.name)
    }

    /// In the order of the settings.
    pub fn counts(&self) -> Vec<Counts> {
        self.joins.iter().map(|join| join.counts).collect()
    }

    pub fn carried(&self) -> Vec<Carried> {
        self.joins
            .iter()
            .map(|join| Carried { counts: join.counts, debt: join.pace.debt(&join.sizer) })
            .collect()
    }

    /// Whether a join is backing off from unprocessed keys.
    pub fn is_paused(&self, now: f64) -> bool {
        self.joins.iter().any(|join| now < join.paused_until)
    }

    pub fn in_flight(&self) -> u64 {
        self.scheduler.in_flight()
    }

    /// Beyond what the cache holds, and with the requests in flight.
    pub fn held_bytes(&self) -> u64 {
        self.scheduler.held_bytes().saturating_sub(self.cache.bytes)
    }
}

fn join_error(spec: &Spec, error: Error) -> Error {
    Error { message: format!("Join \"{}\": {}", spec.label, error.message), ..error }
}
