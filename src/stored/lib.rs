//! The one reader of items in files: every output, the cursor and the budgets, for any format that is [`Files`].
//!
//! It is used as a scan is. [`Reader::run`] reads, while the consumer calls [`Reader::ready`], [`Reader::take`]
//! and [`Reader::handed`].

mod changes;
mod cursor;
mod driver;
mod files;
mod handout;
mod waits;

pub use changes::Change;
pub use files::{Description, Facts, Files, Opening, Run, Table};
pub use handout::Changes;

use cursor::Cursor;
use futures::future::{Either, LocalBoxFuture, pending, select};
use handout::Handout;
use miniserde::{Deserialize, Serialize};
use segscan::aws::Traffic;
use segscan::error::{Error, Result};
use segscan::host::Host;
use segscan::item::Numbers;
use segscan::scan::{Batch, Signal, StopAfter, Totals, Wait, Wanted};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use waits::Waits;

/// The options, whose types and ranges the caller has checked.
#[derive(Deserialize)]
pub struct Settings {
    #[serde(rename = "maxBufferBytes")]
    pub max_buffer_bytes: u64,
    pub numbers: Numbers,
    pub cursor: Option<String>,
    /// What a description of the files gave. A cursor's own comes first.
    pub pin: Option<String>,
    pub memo: Option<String>,
    #[serde(rename = "stopAfter")]
    pub stop_after: StopAfter,
}

/// A scan's, with parts for its segments.
#[derive(Serialize)]
pub struct Stats {
    pub done: bool,
    pub totals: Totals,
    pub traffic: Traffic,
    pub segments: usize,
    #[serde(rename = "segmentsDone")]
    pub segments_done: usize,
    #[serde(rename = "bufferedBytes")]
    pub buffered_bytes: u64,
    #[serde(rename = "waitingOn")]
    pub waiting_on: Option<Wait>,
    #[serde(rename = "openSegments")]
    pub open_segments: [u32; 0],
    pub checksum: Option<String>,
    #[serde(rename = "totalWaitMs")]
    pub total_wait_ms: f64,
    #[serde(rename = "longestWaitMs")]
    pub longest_wait_ms: f64,
}

type Open = LocalBoxFuture<'static, Result<Rc<dyn Files>>>;

pub struct Reader {
    host: Rc<dyn Host>,
    open: Cell<Option<Open>>,
    files: RefCell<Option<Rc<dyn Files>>>,
    handout: RefCell<Handout>,
    waits: RefCell<Waits>,
    max_buffer_bytes: u64,
    /// How many more requests may be made.
    allowance: Cell<u64>,
    /// Apart from the cursor's, since the store counts them while the rest is borrowed.
    requests: Cell<u64>,
    retries: Cell<u64>,
    /// Of the files that an earlier opening found.
    pin: Option<String>,
    /// Wakes the consumer.
    arrived: Signal,
    /// Wakes the driver when there may be room for a run.
    consumed: Signal,
    stopped: Signal,
}

impl Reader {
    /// `open` finds the files. It is called at the first read.
    pub fn new(
        host: Rc<dyn Host>,
        settings: Settings,
        open: impl AsyncFnOnce(Opening) -> Result<Rc<dyn Files>> + 'static,
    ) -> Result<Self> {
        let Settings { max_buffer_bytes, numbers, cursor, pin: described, memo, stop_after } = settings;
        let cursor = cursor.as_deref().map(Cursor::decode).transpose()?.unwrap_or_else(Cursor::start);
        let pin = cursor.source.as_ref().map(|source| source.pin.clone()).or(described.clone());
        let memo = memo.filter(|_| pin == described);
        let opening = Opening { pin: pin.clone(), memo, max_buffer_bytes, requests: stop_after.requests };
        let [arrived, consumed, stopped] = Default::default();
        Ok(Self {
            host,
            open: Cell::new(Some(Box::pin(async move { open(opening).await }))),
            files: RefCell::default(),
            requests: Cell::new(cursor.traffic.requests),
            retries: Cell::new(cursor.traffic.retries),
            pin,
            handout: RefCell::new(Handout::new(cursor, numbers, stop_after)),
            waits: RefCell::default(),
            max_buffer_bytes,
            allowance: Cell::new(stop_after.requests.unwrap_or(u64::MAX)),
            arrived,
            consumed,
            stopped,
        })
    }

    /// Fixes the output, and starts the clock of `stopAfter.ms`.
    pub fn begin(&self, wanted: Wanted, changes: Option<Changes>) -> Result<()> {
        self.handout.borrow_mut().begin(wanted, changes, self.host.now())
    }

    /// Waits until a batch can be taken, or gives `false` at a clean end.
    pub async fn ready(&self) -> Result<bool> {
        loop {
            let now = self.host.now();
            let (ready, until) = {
                let mut handout = self.handout.borrow_mut();
                (handout.ready(now), handout.until.filter(|&until| until > now))
            };
            self.waits.borrow_mut().set_asking(ready.is_none(), now);
            self.consumed.raise();
            if let Some(ready) = ready {
                return ready;
            }
            let late =
                until.map_or(Either::Left(pending()), |until| Either::Right(self.host.sleep(until - now)));
            select(self.arrived.wait(), late).await;
        }
    }

    /// The next items, which count once they are [`handed`](Self::handed).
    pub fn take(&self) -> Result<Batch> {
        self.handout.borrow_mut().take()
    }

    /// Moves the cursor past `count` more items of the batch, of which the consumer left out `dropped`.
    pub fn handed(&self, count: usize, dropped: usize) {
        self.handout.borrow_mut().handed(count, dropped);
    }

    /// Puts a JSON array of typed items into the output's format.
    pub fn convert(&self, items: Vec<u8>) -> Result<Vec<u8>> {
        let converted = self.handout.borrow_mut().output.convert(items);
        converted.map_err(|malformed| {
            Error::invalid_input(format!("An item from map() cannot be written: {malformed}"))
        })
    }

    /// `None` once everything has been handed out.
    pub fn cursor(&self) -> Option<String> {
        let handout = &mut *self.handout.borrow_mut();
        handout.cursor.output = handout.output.carried.clone();
        handout.cursor.traffic = self.traffic(&handout.cursor);
        (!handout.is_done()).then(|| handout.cursor.encode())
    }

    pub fn definition(&self) -> Option<serde_json::Value> {
        self.handout.borrow().facts.as_ref()?.definition.clone()
    }

    /// Takes one request from `stopAfter.requests`, if one is left.
    pub fn reserve(&self) -> bool {
        self.allowance.get().checked_sub(1).inspect(|&left| self.allowance.set(left)).is_some()
    }

    /// The store calls this before each request, and fails with `BudgetTooSmall` if it may not make it.
    pub fn spend(&self) -> bool {
        let is_allowed = self.reserve();
        self.requests.update(|requests| requests + u64::from(is_allowed));
        is_allowed
    }

    pub fn count_retry(&self) {
        self.retries.update(|retries| retries + 1);
    }

    fn traffic(&self, cursor: &Cursor) -> Traffic {
        Traffic { requests: self.requests.get(), retries: self.retries.get(), ..cursor.traffic }
    }

    pub fn stats(&self) -> Stats {
        let (handout, waits) = (self.handout.borrow(), *self.waits.borrow());
        let fetched = self.files.borrow().as_ref().map_or(0, |files| files.held_bytes());
        let waiting_on = if waits.is_asking { Wait::Network } else { Wait::Consumer };
        Stats {
            done: handout.is_done(),
            totals: handout.cursor.totals,
            traffic: self.traffic(&handout.cursor),
            segments: handout.facts.as_ref().map_or(0, |facts| facts.parts),
            segments_done: handout.cursor.part,
            buffered_bytes: handout.held_bytes() + fetched,
            waiting_on: (waits.is_asking || handout.facts.is_some()).then_some(waiting_on),
            open_segments: [],
            checksum: handout.output.carried.checksum.map(|sum| format!("{sum:016x}")),
            total_wait_ms: waits.total_ms,
            longest_wait_ms: waits.longest_ms,
        }
    }

    /// Has [`Reader::run`] drop its requests and return.
    pub fn stop(&self) {
        self.stopped.raise();
    }
}
