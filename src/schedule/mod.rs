//! Orders reads by the top-level row that they serve, under a budget of requests and one of unconsumed bytes.
//!
//! Some reads can only be planned once another has returned, to any depth. Each is submitted with the row of the
//! read that led to it, so earlier rows are finished before later rows get I/O.
//!
//! It cannot deadlock, as long as rows are consumed in order. Requests end by themselves, and though later rows
//! may fill the byte budget, the row that the consumer waits for may always exceed it.
//!
//! It does no I/O, and knows nothing of what a read is.

#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::rc::Rc;

/// A share of a budget, which is given back when it is dropped.
pub struct Share {
    used: Rc<Cell<u64>>,
    amount: u64,
}

impl Share {
    fn new(used: &Rc<Cell<u64>>, amount: u64) -> Self {
        let mut share = Self { used: used.clone(), amount: 0 };
        share.grow(amount);
        share
    }

    pub fn grow(&mut self, amount: u64) {
        self.amount += amount;
        self.used.set(self.used.get() + amount);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.used.set(self.used.get() - self.amount);
    }
}

/// Lets one request run. It holds the request's place, and the bytes that it is expected to bring.
pub struct Permit {
    _shares: [Share; 2],
}

struct Waiting<R> {
    /// The row, and then the order of submission.
    order: Reverse<(u64, u64)>,
    read: R,
}

impl<R> Ord for Waiting<R> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.order.cmp(&other.order)
    }
}

impl<R> PartialOrd for Waiting<R> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<R> PartialEq for Waiting<R> {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl<R> Eq for Waiting<R> {}

pub struct Scheduler<R> {
    /// Reads of one queue can share a request.
    queues: Vec<BinaryHeap<Waiting<R>>>,
    submitted: u64,
    requests: Rc<Cell<u64>>,
    bytes: Rc<Cell<u64>>,
    max_requests: u64,
    /// May be changed at any time.
    pub max_bytes: u64,
    /// The row that the consumer gets next. The caller moves it on.
    pub front: u64,
}

impl<R> Scheduler<R> {
    pub fn new(queues: usize, max_requests: u64, max_bytes: u64) -> Self {
        let (requests, bytes) = Default::default();
        let queues = (0..queues).map(|_| BinaryHeap::new()).collect();
        Self { queues, submitted: 0, requests, bytes, max_requests, max_bytes, front: 0 }
    }

    /// A read that an earlier row comes to need too is submitted again, with that row.
    pub fn submit(&mut self, queue: usize, row: u64, read: R) {
        self.submitted += 1;
        self.queues[queue].push(Waiting { order: Reverse((row, self.submitted)), read });
    }

    /// The queue and row of the most urgent read. Reads that are no longer wanted are discarded on the way.
    pub fn most_urgent(
        &mut self,
        is_open: impl Fn(usize) -> bool,
        is_wanted: impl Fn(&R) -> bool,
    ) -> Option<(usize, u64)> {
        let heads = self.queues.iter_mut().enumerate().filter_map(|(index, queue)| {
            while !is_wanted(&queue.peek()?.read) {
                queue.pop();
            }
            let order = queue.peek()?.order;
            is_open(index).then_some((order, index))
        });
        heads.max().map(|(Reverse((row, _)), queue)| (queue, row))
    }

    /// A permit for a request of about `bytes` whose most urgent read serves `row`, if the budgets allow it.
    pub fn admit(&self, row: u64, bytes: u64) -> Option<Permit> {
        (self.requests.get() < self.max_requests && self.has_room(row, bytes))
            .then(|| Permit { _shares: [Share::new(&self.requests, 1), self.hold(bytes)] })
    }

    pub fn has_room(&self, row: u64, bytes: u64) -> bool {
        row <= self.front || self.bytes.get() + bytes <= self.max_bytes
    }

    /// Takes the most urgent read of a queue.
    pub fn pop(&mut self, queue: usize) -> Option<R> {
        self.queues[queue].pop().map(|waiting| waiting.read)
    }

    /// Counts bytes that have arrived. The caller keeps the share with them until they are consumed.
    pub fn hold(&self, bytes: u64) -> Share {
        Share::new(&self.bytes, bytes)
    }

    pub fn waiting(&self) -> usize {
        self.queues.iter().map(BinaryHeap::len).sum()
    }

    pub fn in_flight(&self) -> u64 {
        self.requests.get()
    }

    pub fn held_bytes(&self) -> u64 {
        self.bytes.get()
    }
}
