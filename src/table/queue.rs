//! The writes that DynamoDB has not confirmed. Of those to one key, only the earliest is ever ready or in flight.

use nohash_hasher::IntMap;
use segscan::item::{WriteLine, WriteLines};
use std::collections::{VecDeque, hash_map::Entry};
use std::rc::Rc;

const MAX_BATCH_WRITES: usize = 25;
const UNIT_BYTES: usize = 1024;

#[derive(Clone)]
pub struct Write {
    pub lines: Rc<WriteLines>,
    pub line: WriteLine,
    /// How often it has come back unprocessed.
    pub bounces: u32,
}

impl Write {
    /// An item's JSON is longer than the item, so this errs on the high side, unless the table has indexes.
    pub fn estimated_units(&self) -> f64 {
        self.line.text_len().div_ceil(UNIT_BYTES) as f64
    }
}

#[derive(Default)]
pub struct Queue {
    ready: VecDeque<Write>,
    /// For each key that is ready or in flight, the writes that wait behind it. Two keys that happen to share a
    /// digest only take turns.
    behind: IntMap<u64, VecDeque<Write>>,
    in_flight: IntMap<u64, Write>,
    /// Of those that are ready or behind.
    waiting: usize,
    waiting_bytes: usize,
}

impl Queue {
    pub fn push(&mut self, write: Write) {
        self.count_in(&write);
        match self.behind.entry(write.line.key_digest) {
            Entry::Occupied(mut behind) => behind.get_mut().push_back(write),
            Entry::Vacant(place) => {
                place.insert(VecDeque::new());
                self.ready.push_back(write);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.behind.is_empty()
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    /// Whether enough waits to fill a batch.
    pub fn is_backed_up(&self, batch_bytes: usize) -> bool {
        self.waiting >= MAX_BATCH_WRITES || self.waiting_bytes >= batch_bytes
    }

    /// The first ready write, and as many more as fit.
    pub fn take(&mut self, mut bytes: usize, mut units: f64) -> Vec<Write> {
        let mut batch = Vec::with_capacity(MAX_BATCH_WRITES);
        while batch.len() < MAX_BATCH_WRITES
            && let Some(write) = self.ready.pop_front_if(|write| {
                batch.is_empty() || (write.line.text_len() <= bytes && write.estimated_units() <= units)
            })
        {
            (bytes, units) = (bytes.saturating_sub(write.line.text_len()), units - write.estimated_units());
            self.waiting -= 1;
            self.waiting_bytes -= write.line.text_len();
            self.in_flight.insert(write.line.key_digest, write.clone());
            batch.push(write);
        }
        batch
    }

    pub fn confirm(&mut self, write: &Write) {
        let key = write.line.key_digest;
        self.in_flight.remove(&key);
        match self.behind.get_mut(&key).and_then(VecDeque::pop_front) {
            Some(next) => self.ready.push_back(next),
            None => drop(self.behind.remove(&key)),
        }
    }

    /// It goes before the others, which keeps the lines that it came in from being held for long.
    pub fn retry(&mut self, write: Write) {
        self.in_flight.remove(&write.line.key_digest);
        self.count_in(&write);
        self.ready.push_front(write);
    }

    /// One write for each key, those in flight first.
    pub fn unconfirmed(&self) -> impl Iterator<Item = &Write> {
        self.in_flight.values().chain(&self.ready)
    }

    fn count_in(&mut self, write: &Write) {
        self.waiting += 1;
        self.waiting_bytes += write.line.text_len();
    }
}
