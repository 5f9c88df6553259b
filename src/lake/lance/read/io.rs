//! Turns the reads that batches want into requests: the most urgent first, with its neighbours, within the budgets.

use futures::channel::oneshot::Sender;
use futures::future::LocalBoxFuture;
use futures::stream::{FuturesUnordered, StreamExt};
use segscan::error::{Error, Result};
use segscan::schedule::{Permit, Scheduler, Share};
use segscan_store::{Folder, Object, Pool, Pooled, Span};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::{Deref, Range};
use std::rc::Rc;
use std::task::{Context, Poll};

/// Reading this much more costs less than another request.
pub const MAX_GAP: u64 = 64 << 10;
/// Merging stops here, so that large reads run side by side and are freed one by one.
const MAX_MERGED: u64 = 4 << 20;

#[derive(Clone, Copy)]
pub struct Budget {
    /// In flight at once.
    pub requests: u64,
    /// Asked for and not yet decoded. The rows that the consumer waits for may exceed it.
    pub bytes: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { requests: 256, bytes: 16 << 20 }
    }
}

/// A part of a reply, which counts against the budget until all its parts are dropped.
#[derive(Clone)]
pub struct Bytes {
    reply: Rc<(Pooled, Option<Share>)>,
    range: Range<usize>,
    /// Of the whole object.
    pub size: u64,
}

impl Bytes {
    /// Bytes that no request has brought.
    pub fn at_hand(bytes: Vec<u8>, size: u64) -> Self {
        Self::new(Pool::default().lend(bytes), size, None)
    }

    fn new(bytes: Pooled, size: u64, share: Option<Share>) -> Self {
        Self { range: 0..bytes.len(), reply: Rc::new((bytes, share)), size }
    }

    /// As much as there is of `range`, given that these bytes start at `start`.
    pub fn part(&self, start: u64, range: &Range<u64>) -> Self {
        let place = |position: u64| self.range.start + (position - start).min(self.len() as u64) as usize;
        Self { range: place(range.start)..place(range.end), ..self.clone() }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.reply.0[self.range.clone()]
    }
}

pub struct Want {
    /// The top-level row that it serves, counted within the output.
    pub row: u64,
    pub key: Rc<str>,
    /// Reads merge only within a zone, which keeps them off the columns that were not chosen.
    pub zone: usize,
    pub span: Span,
    pub reply: Sender<Result<Bytes>>,
}

impl Want {
    fn range(&self) -> Option<Range<u64>> {
        match &self.span {
            Span::Range(range) => Some(range.clone()),
            _ => None,
        }
    }

    fn is_within(&self, span: &Span) -> bool {
        match (span, &self.span) {
            (Span::Range(outer), Span::Range(own)) => outer.start <= own.start && own.end <= outer.end,
            (outer, own) => outer == own,
        }
    }
}

pub type Inbox = Rc<RefCell<Vec<Want>>>;

/// Key, zone, start and a serial number: neighbours in a file are neighbours in this order.
type Place = (Rc<str>, usize, u64, u64);

struct Flight {
    place: Place,
    span: Span,
    wants: Vec<Want>,
    _permit: Permit,
}

pub struct Io {
    pub scheduler: Scheduler<Place>,
    pub inbox: Inbox,
    folder: Folder,
    /// What every object must still be. Only a file on its own can change: those of a dataset never do.
    version: Option<String>,
    waiting: BTreeMap<Place, Want>,
    serial: u64,
    flights: Vec<Flight>,
    replies: FuturesUnordered<LocalBoxFuture<'static, (u64, Result<Object>)>>,
}

impl Io {
    pub fn new(folder: Folder, version: Option<String>, budget: Budget) -> Self {
        let (inbox, waiting, flights, replies) = Default::default();
        let scheduler = Scheduler::new(1, budget.requests.max(1), budget.bytes);
        Self { scheduler, inbox, folder, version, waiting, serial: 0, flights, replies }
    }

    /// Sends what may be sent, and hands out what has come. Gives whether anything has.
    pub fn pump(&mut self, context: &mut Context) -> bool {
        self.inbox.take().into_iter().for_each(|want| self.submit(want));
        while self.send_next().is_some() {}
        let mut has_landed = false;
        while let Poll::Ready(Some((serial, reply))) = self.replies.poll_next_unpin(context) {
            if let Some(index) = self.flights.iter().position(|flight| flight.place.3 == serial) {
                let flight = self.flights.swap_remove(index);
                self.land(flight, reply);
            }
            has_landed = true;
        }
        has_landed
    }

    pub async fn run<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        std::future::poll_fn(|context| {
            loop {
                let polled = work.as_mut().poll(context);
                if polled.is_ready() || !self.pump(context) {
                    return polled;
                }
            }
        })
        .await
    }

    fn submit(&mut self, want: Want) {
        let covers = |flight: &&mut Flight| want.is_within(&flight.span) && flight.place.0 == want.key;
        if let Some(flight) = self.flights.iter_mut().find(covers) {
            return flight.wants.push(want);
        }
        self.serial += 1;
        let place = (want.key.clone(), want.zone, want.range().map_or(0, |range| range.start), self.serial);
        self.scheduler.submit(0, want.row, place.clone());
        self.waiting.insert(place, want);
    }

    fn send_next(&mut self) -> Option<()> {
        let (_, row) = self.scheduler.most_urgent(|_| true, |place| self.waiting.contains_key(place))?;
        self.scheduler.admit(row, 0)?;
        let place = self.scheduler.pop(0)?;
        let (span, places) = self.merge(&place);
        let bytes = if let Span::Range(range) = &span { range.end - range.start } else { 0 };
        let Some(permit) = self.scheduler.admit(row, bytes) else {
            self.scheduler.submit(0, row, place);
            return None;
        };
        let wants = places.iter().filter_map(|place| self.waiting.remove(place)).collect();
        let (folder, key, asked, serial) = (self.folder.clone(), place.0.clone(), span.clone(), place.3);
        self.replies.push(Box::pin(async move { (serial, folder.require(&key, asked).await) }));
        self.flights.push(Flight { place, span, wants, _permit: permit });
        Some(())
    }

    /// The request for a waiting read, and all the reads that it serves.
    fn merge(&self, place: &Place) -> (Span, Vec<Place>) {
        let (mut span, mut places) = (self.waiting[place].span.clone(), vec![place.clone()]);
        let mut join = |(other, want): (&Place, &Want)| {
            if (&other.0, other.1) != (&place.0, place.1) {
                return None;
            }
            if !want.is_within(&span) {
                let (Span::Range(own), Some(range)) = (&span, want.range()) else { return None };
                let both = own.start.min(range.start)..own.end.max(range.end);
                let (bytes, gap) = (
                    both.end - both.start,
                    own.start.max(range.start).saturating_sub(own.end.min(range.end)),
                );
                if gap > MAX_GAP || bytes > MAX_MERGED || !self.scheduler.has_room(want.row, bytes) {
                    return None;
                }
                span = Span::Range(both);
            }
            places.push(other.clone());
            Some(())
        };
        self.waiting.range(place..).skip(1).try_for_each(&mut join);
        self.waiting.range(..place).rev().try_for_each(&mut join);
        (span, places)
    }

    fn land(&self, flight: Flight, reply: Result<Object>) {
        let reply = reply.and_then(|Object { bytes, size, version }| {
            if self.version.as_ref().is_some_and(|opened| *opened != version) {
                let url = self.folder.url(&flight.place.0);
                return Err(Error::conflict(format!("{url} has changed since it was opened: open it again")));
            }
            let share = self.scheduler.hold(bytes.len() as u64);
            Ok(Bytes::new(self.folder.pool.lend(bytes), size, Some(share)))
        });
        for want in flight.wants {
            let part = reply.clone().map(|bytes| match (&flight.span, &want.span) {
                (Span::Range(whole), Span::Range(range)) => bytes.part(whole.start, range),
                _ => bytes,
            });
            // Its batch may have failed meanwhile.
            drop(want.reply.send(part));
        }
    }
}
