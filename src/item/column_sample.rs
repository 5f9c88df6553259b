//! Finds the columns of a CSV in sample items.

use super::csv::EXTRA;
use super::{Container, Encoder, Text};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

/// Keeps a table whose attribute names are data from making rows of mostly commas.
const MAX_FOUND_COLUMNS: usize = 1000;

#[derive(Default)]
pub struct ColumnSample {
    uses: HashMap<Vec<u8>, usize>,
    depth: usize,
}

impl ColumnSample {
    /// Adds an attribute that every item will have.
    pub fn add(&mut self, name: &str) {
        self.uses.insert(name.into(), usize::MAX / 2);
    }

    /// The most used names, sorted because pages arrive in any order, and then `_extra`.
    pub fn columns(mut self) -> Vec<String> {
        self.uses.remove(EXTRA.as_bytes());
        let mut by_use: BinaryHeap<_> = self.uses.iter().map(|(name, &uses)| (uses, Reverse(name))).collect();
        let mut names = Vec::new();
        while names.len() < MAX_FOUND_COLUMNS
            && let Some((_, Reverse(name))) = by_use.pop()
        {
            names.insert(names.partition_point(|&other| other < name), name);
        }
        let names = names.into_iter().map(|name| String::from_utf8_lossy(name).into_owned());
        names.chain([EXTRA.to_owned()]).collect()
    }
}

impl Encoder for ColumnSample {
    fn open(&mut self, _: Container) {
        self.depth += 1;
    }

    fn close(&mut self, _: Container) {
        self.depth -= 1;
    }

    fn name(&mut self, name: Text) {
        if self.depth == 1 {
            *self.uses.entry(name.value().into_owned()).or_default() += 1;
        }
    }
}
