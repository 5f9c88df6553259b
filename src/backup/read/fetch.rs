//! Reads chunks ahead in pieces, earliest first, within the byte budget. A piece that has been served gives its
//! buffer to a later one.
//!
//! A chunk's size is known only from its first piece. So first pieces may take half of the budget, and the other
//! half goes to further pieces, strictly in order.

use super::export::missing;
use super::layout::{Layout, above};
use super::{OwnChunks, Settings, Source};
use futures::future::{Either, pending, select};
use futures::stream::{FuturesUnordered, StreamExt};
use segscan::error::{Error, Result, code};
use segscan::host::Host;
use segscan::scan::Signal;
use segscan::schedule::{Permit, Scheduler, Share};
use segscan_store::{Folder, Object, Pool, Pooled, Span};
use segscan_stored::Opening;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::{ops::Range, pin::pin, rc::Rc};

const LEAST_PIECE_BYTES: u64 = 16 << 10;
const MOST_PIECE_BYTES: u64 = 8 << 20;

pub struct Piece {
    pub bytes: Pooled,
    pub plan: Rc<Plan>,
    _share: Share,
}

/// How a chunk is read, as its first piece shows.
pub struct Plan {
    pub size: u64,
    pub pieces: u64,
    /// Whether all of it can be in memory at once.
    pub is_held: bool,
    /// Whether it is to be checked before it is served. Unless it is held, its pieces then come twice.
    pub verify_first: bool,
    version: String,
}

struct Read {
    chunk: usize,
    piece: u64,
    /// `None` for a first piece.
    plan: Option<Rc<Plan>>,
}

enum Place {
    Folders { own: Folder, shared: Option<Folder> },
    Caller(Rc<dyn OwnChunks>),
}

struct State {
    scheduler: Scheduler<Read>,
    /// By their rows.
    arrived: BTreeMap<u64, Result<Piece>>,
    /// Chunks that have been submitted, and whose size is unknown.
    unmeasured: BTreeSet<usize>,
    next_chunk: usize,
    /// Whether an earlier run has served some of the first chunk.
    is_resumed: bool,
    /// Of the caller's chunks, which come whole.
    largest: u64,
}

pub struct Fetcher {
    host: Rc<dyn Host>,
    place: Place,
    pool: Pool,
    layout: Rc<Layout>,
    settings: Settings,
    /// Where this run starts.
    first_chunk: Cell<usize>,
    first_bytes: u64,
    further_bytes: u64,
    hold_bytes: u64,
    has_request_budget: bool,
    state: RefCell<State>,
    arrival: Signal,
    demand: Signal,
}

fn row(chunk: usize, piece: u64) -> u64 {
    (chunk as u64) << 32 | piece
}

impl Fetcher {
    pub fn new(
        host: Rc<dyn Host>,
        source: Source,
        layout: Rc<Layout>,
        settings: Settings,
        opening: &Opening,
    ) -> Result<Self> {
        let (place, pool) = match source {
            Source::Chunks(chunks) => (Place::Caller(chunks), Pool::default()),
            Source::Location(location) => {
                let own = layout.folder(&location)?;
                let shared = layout.chunks.iter().any(|chunk| chunk.is_shared).then(|| above(&own));
                (Place::Folders { shared: shared.transpose()?, own }, location.pool)
            }
        };
        let (budget, ahead) = (opening.max_buffer_bytes, settings.read_ahead as u64);
        let state = State {
            scheduler: Scheduler::new(1, ahead.max(1), budget),
            arrived: BTreeMap::new(),
            unmeasured: BTreeSet::new(),
            next_chunk: 0,
            is_resumed: false,
            largest: 0,
        };
        let [arrival, demand] = Default::default();
        Ok(Self {
            host,
            place,
            pool,
            layout,
            settings,
            first_chunk: Cell::new(0),
            first_bytes: (budget / 2 / (ahead + 1)).clamp(LEAST_PIECE_BYTES, MOST_PIECE_BYTES),
            further_bytes: (budget / 8).clamp(LEAST_PIECE_BYTES, MOST_PIECE_BYTES),
            hold_bytes: budget / 2,
            has_request_budget: opening.requests.is_some(),
            state: RefCell::new(state),
            arrival,
            demand,
        })
    }

    pub fn begin(&self, chunk: usize, is_resumed: bool) {
        let state = &mut *self.state.borrow_mut();
        self.first_chunk.set(chunk);
        (state.next_chunk, state.is_resumed) = (chunk, is_resumed);
        state.scheduler.front = row(chunk, 0);
        self.want_chunks(state, chunk + self.settings.read_ahead);
    }

    pub fn name(&self, chunk: usize) -> String {
        let key = &self.layout.chunks[chunk].key;
        match &self.place {
            Place::Folders { .. } => self.folder(chunk).map(|folder| folder.url(key)).unwrap_or_default(),
            Place::Caller(_) => format!("Chunk {key}"),
        }
    }

    pub fn held_bytes(&self) -> u64 {
        self.state.borrow().scheduler.held_bytes()
    }

    pub fn is_fetching(&self) -> bool {
        self.state.borrow().scheduler.in_flight() > 0
    }

    /// Pieces must be taken in order, and all of them.
    pub async fn take(&self, chunk: usize, piece: u64) -> Result<Piece> {
        loop {
            {
                let state = &mut *self.state.borrow_mut();
                state.scheduler.front = row(chunk, piece);
                let arrived = state.arrived.remove(&row(chunk, piece));
                let ahead = if matches!(arrived, Some(Ok(_))) { self.settings.read_ahead } else { 0 };
                self.want_chunks(state, chunk + 1 + ahead);
                self.demand.raise();
                if let Some(piece) = arrived {
                    return piece;
                }
            }
            self.arrival.wait().await;
        }
    }

    /// Never ends.
    pub async fn run(&self) {
        let mut calls = FuturesUnordered::new();
        loop {
            while let Some((read, permit)) = self.admit() {
                calls.push(async move { (self.get_in_time(&read).await, read, permit) });
            }
            let reply = if calls.is_empty() { Either::Left(pending()) } else { Either::Right(calls.next()) };
            if let Either::Left((Some((outcome, read, _permit)), _)) = select(reply, self.demand.wait()).await
            {
                self.settle(read, outcome);
            }
        }
    }

    fn want_chunks(&self, state: &mut State, end: usize) {
        for chunk in state.next_chunk..end.min(self.layout.chunks.len()) {
            state.scheduler.submit(0, row(chunk, 0), Read { chunk, piece: 0, plan: None });
            state.unmeasured.insert(chunk);
            state.next_chunk = chunk + 1;
        }
    }

    fn admit(&self) -> Option<(Read, Permit)> {
        let state = &mut *self.state.borrow_mut();
        let (_, next) = state.scheduler.most_urgent(|_| true, |_| true)?;
        let (chunk, is_first) = ((next >> 32) as usize, next as u32 == 0);
        // An earlier chunk may yet need the bytes. The first may need every request that is left.
        let earlier = state.unmeasured.first().copied().filter(|&earlier| earlier < chunk);
        if earlier
            .is_some_and(|earlier| !is_first || self.has_request_budget && earlier == self.first_chunk.get())
        {
            return None;
        }
        let bytes = match self.place {
            Place::Caller(_) => state.largest,
            Place::Folders { .. } if is_first => self.first_bytes(chunk),
            Place::Folders { .. } => self.further_bytes,
        };
        let permit = state.scheduler.admit(next, bytes)?;
        let read = state.scheduler.pop(0)?;
        if let Some(plan) = &read.plan {
            submit_after(state, &read, plan);
        }
        Some((read, permit))
    }

    fn settle(&self, read: Read, outcome: Result<Object>) {
        let state = &mut *self.state.borrow_mut();
        let piece = outcome.map(|Object { bytes, size, version }| {
            let plan = read.plan.clone().unwrap_or_else(|| {
                let pieces = 1 + (size - bytes.len() as u64).div_ceil(self.further_bytes);
                let was_served = state.is_resumed && read.chunk == self.first_chunk.get();
                let plan = Rc::new(Plan {
                    size,
                    pieces,
                    is_held: pieces == 1 || size <= self.hold_bytes,
                    verify_first: self.settings.verify_first && !was_served,
                    version,
                });
                state.unmeasured.remove(&read.chunk);
                state.largest = state.largest.max(size);
                submit_after(state, &read, &plan);
                plan
            });
            Piece { _share: state.scheduler.hold(bytes.len() as u64), bytes: self.pool.lend(bytes), plan }
        });
        state.arrived.insert(row(read.chunk, read.piece), piece);
        self.arrival.raise();
    }

    async fn get_in_time(&self, read: &Read) -> Result<Object> {
        let Some(ms) = self.settings.read_timeout_ms else { return self.get(read).await };
        if let Either::Left((outcome, _)) = select(pin!(self.get(read)), self.host.sleep(ms)).await {
            return outcome;
        }
        let message =
            format!("{} was not read within readTimeoutMs, {} ms", self.name(read.chunk), ms as u64);
        Err(Error::new(code::TIMEOUT, message))
    }

    async fn get(&self, read: &Read) -> Result<Object> {
        let (chunk, name) = (&self.layout.chunks[read.chunk], || self.name(read.chunk));
        if let Place::Caller(chunks) = &self.place {
            let bytes = chunks.read(read.chunk, &self.pool).await?.ok_or_else(|| missing(&name()))?;
            return Ok(Object { size: bytes.len() as u64, bytes, version: String::new() });
        }
        let span = Span::Range(self.range(read));
        let folder = self.folder(read.chunk).ok_or_else(|| missing(&chunk.key))?;
        let object = folder.get(&chunk.key, span.clone()).await?.ok_or_else(|| missing(&name()))?;
        let version = read.plan.as_ref().map(|plan| &plan.version).or(chunk.version.as_ref());
        let range = span.within(object.size);
        if version.is_some_and(|version| *version != object.version)
            || read.plan.as_ref().is_some_and(|plan| plan.size != object.size)
            || range.end - range.start != object.bytes.len() as u64
        {
            return Err(Error::corrupt(format!("{} changed while it was read", name())));
        }
        Ok(object)
    }

    fn range(&self, read: &Read) -> Range<u64> {
        match read.plan.as_ref().map_or(0, |plan| read.piece % plan.pieces) {
            0 => 0..self.first_bytes(read.chunk),
            piece => {
                let start = self.first_bytes(read.chunk) + (piece - 1) * self.further_bytes;
                start..start + self.further_bytes
            }
        }
    }

    /// The consumer surely waits for the run's first chunk, so that gets a better chance to come in one request.
    fn first_bytes(&self, chunk: usize) -> u64 {
        if chunk == self.first_chunk.get() {
            self.first_bytes.max(2 * self.further_bytes)
        } else {
            self.first_bytes
        }
    }

    fn folder(&self, chunk: usize) -> Option<&Folder> {
        let Place::Folders { own, shared } = &self.place else { return None };
        if self.layout.chunks[chunk].is_shared { shared.as_ref() } else { Some(own) }
    }
}

fn submit_after(state: &mut State, read: &Read, plan: &Rc<Plan>) {
    let passes = if plan.verify_first && !plan.is_held { 2 } else { 1 };
    let (chunk, piece) = (read.chunk, read.piece + 1);
    if piece < plan.pieces * passes {
        state.scheduler.submit(0, row(chunk, piece), Read { chunk, piece, plan: Some(plan.clone()) });
    }
}
