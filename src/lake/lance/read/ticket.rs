//! What the reads of one batch have in common: its place in the order, and its allowance of memory.

use super::io::{Bytes, Inbox, MAX_GAP, Want};
use crate::fault::ensure;
use futures::channel::oneshot;
use segscan::error::{Error, Result, code};
use segscan_store::Span;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::{Rc, Weak};

/// The code of a batch that passed its allowance. It is then read in parts, so users never see this.
pub const OVERSIZE: &str = "Oversize";

/// Keeps metadata from one read of a dataset to the next. It may forget anything at any time.
pub trait Cache {
    fn get(&self, key: &str) -> Option<Vec<u8>>;
    fn put(&self, key: &str, bytes: &[u8]);
}

pub struct Ticket {
    /// Its first row, counted within the output. All its reads have this priority, at whatever depth.
    row: u64,
    inbox: Inbox,
    cache: Option<Rc<dyn Cache>>,
    allowance: u64,
    spent: Cell<u64>,
    kept: RefCell<Vec<Rc<dyn Any>>>,
}

/// Parsed metadata, which lives as long as a batch uses it. So memory does not grow with the dataset.
pub type Slot<T> = RefCell<Weak<T>>;

impl Ticket {
    pub fn new(row: u64, inbox: Inbox, cache: Option<Rc<dyn Cache>>, allowance: u64) -> Rc<Self> {
        Rc::new(Self { row, inbox, cache, allowance, spent: Cell::new(0), kept: RefCell::default() })
    }

    /// Comes before any read or allocation whose size a file decides.
    #[inline]
    pub fn spend(&self, bytes: u64) -> Result<()> {
        self.spent.update(|spent| spent.saturating_add(bytes));
        if self.spent.get() > self.allowance { Err(Error::new(OVERSIZE, "")) } else { Ok(()) }
    }

    pub fn spent(&self) -> u64 {
        self.spent.get()
    }

    /// Batches that find a slot empty each fetch its bytes, with their own priority, and [`Io`](super::io::Io)
    /// makes one request of that. To wait for a later batch's read instead could deadlock.
    pub async fn load<T: 'static, Raw>(
        &self,
        slot: &Slot<T>,
        fetch: impl Future<Output = Result<Raw>>,
        parse: impl FnOnce(Raw) -> Result<T>,
    ) -> Result<Rc<T>> {
        let known = || slot.borrow().upgrade();
        let loaded = match known() {
            Some(loaded) => loaded,
            None => {
                let raw = fetch.await?;
                known().map_or_else(|| parse(raw).map(Rc::new), Ok)?
            }
        };
        slot.replace(Rc::downgrade(&loaded));
        self.kept.borrow_mut().push(loaded.clone());
        Ok(loaded)
    }

    /// Exactly these bytes. Ranges that follow each other closely are one read.
    pub async fn read(&self, key: &Rc<str>, zone: usize, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let is_near = |a: &Range<u64>, b: &Range<u64>| {
            a.start <= b.start && a.end <= b.end && b.start <= a.end + MAX_GAP
        };
        let groups =
            ranges.chunk_by(is_near).map(|group| (group, group[0].start..group[group.len() - 1].end));
        let groups: Vec<_> = groups.collect();
        self.spend(groups.iter().fold(0, |sum, (_, whole)| (whole.end - whole.start).saturating_add(sum)))?;
        let replies: Vec<_> =
            groups.iter().map(|(_, whole)| self.want(key, zone, Span::Range(whole.clone()))).collect();
        let mut parts = Vec::with_capacity(ranges.len());
        for ((group, whole), reply) in groups.into_iter().zip(replies) {
            let bytes = reply.await?;
            parts.extend(group.iter().map(|range| bytes.part(whole.start, range)));
        }
        Ok(parts)
    }

    /// Bytes that many batches need, from the cache if they are there.
    pub async fn metadata(&self, key: &Rc<str>, zone: usize, span: Span) -> Result<Bytes> {
        let Some(cache) = &self.cache else { return self.want(key, zone, span).await };
        let name = cache_name(key, &span);
        if let Some(mut bytes) = cache.get(&name)
            && let Some(&size) = bytes.last_chunk()
        {
            bytes.truncate(bytes.len() - size.len());
            return Ok(Bytes::at_hand(bytes, u64::from_le_bytes(size)));
        }
        let bytes = self.want(key, zone, span.clone()).await?;
        remember(&**cache, key, &span, &bytes, bytes.size);
        Ok(bytes)
    }

    /// Submits the read at once.
    fn want(&self, key: &Rc<str>, zone: usize, span: Span) -> impl Future<Output = Result<Bytes>> + use<> {
        let (reply, receiver) = oneshot::channel();
        let length = if let Span::Range(range) = &span { Some(range.end - range.start) } else { None };
        match length {
            Some(0) => drop(reply.send(Ok(Bytes::at_hand(Vec::new(), 0)))),
            _ => self.inbox.borrow_mut().push(Want { row: self.row, key: key.clone(), zone, span, reply }),
        }
        async move {
            let bytes =
                receiver.await.map_err(|_| Error::new(code::CANCELLED, "The read was cancelled"))??;
            ensure(
                length.is_none_or(|length| length == bytes.len() as u64),
                "it is shorter than it should be",
            )?;
            Ok(bytes)
        }
    }
}

/// `size` is that of the whole object.
pub fn remember(cache: &dyn Cache, key: &str, span: &Span, bytes: &[u8], size: u64) {
    cache.put(&cache_name(key, span), &[bytes, &size.to_le_bytes()].concat());
}

fn cache_name(key: &str, span: &Span) -> String {
    match span {
        Span::All => format!("all {key}"),
        Span::Range(range) => format!("{}-{} {key}", range.start, range.end),
        Span::Suffix(length) => format!("-{length} {key}"),
    }
}
