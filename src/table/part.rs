//! Typed lines into a table, by concurrent BatchWriteItem calls.
//!
//! [`Part::run`] sends the requests, while the caller calls [`Part::write`] and at last [`Part::end`].

use crate::gate::{Gate, Pass};
use crate::queue::{Queue, Write};
use futures::future::LocalBoxFuture;
use futures::stream::{TryStreamExt, try_unfold};
use segscan::aws::{Call, Client};
use segscan::error::{Error, Result};
use segscan::host::{CallEnd, CallStart};
use segscan::item::{Fault, Key, Malformed, WriteLines, WriteReply};
use segscan::scan::Signal;
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Large items go a few at a time, which spreads them over the requests and keeps little in memory.
const USUAL_BATCH_BYTES: usize = 256 << 10;
/// DynamoDB's 16 MB, less room for what surrounds the items.
const MAX_BATCH_BYTES: usize = 15_990_000;
/// What one item can bring upon its whole batch.
const REFUSALS: [&str; 4] = [
    "ValidationException",
    "SerializationException",
    "ItemCollectionSizeLimitExceededException",
    "RequestEntityTooLarge",
];
/// A shorter body is hashed sooner than a [`Hasher`] is asked.
const MIN_HASHER_BYTES: usize = 8 << 10;
const MAX_KEYS_NAMED: usize = 30;
const MAX_KEY_CHARS: usize = 300;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WriteSettings {
    pub table: String,
    pub key_names: Vec<String>,
    pub concurrency: usize,
    pub write_units_per_second: Option<f64>,
    /// Where requests are scarce, each takes all that it can, whatever the rate and the size of the items.
    pub fills_batches: bool,
}

/// Gives a SHA-256 in hex, if it can. The runtime's has instructions that wasm lacks, and is several times as fast.
pub type Hasher = Box<dyn Fn(&[u8]) -> LocalBoxFuture<'static, Option<String>>>;

/// What the parts that go to one table share.
pub struct Writer {
    client: Rc<Client>,
    settings: WriteSettings,
    gate: Gate,
    /// A request's body, up to its first write.
    opening: String,
    hasher: Option<Hasher>,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    /// Deletes included.
    pub items: u64,
    pub deleted: u64,
    pub write_units: f64,
}

impl Writer {
    pub fn new(client: Rc<Client>, settings: WriteSettings) -> Self {
        let gate = Gate::new(settings.concurrency, settings.write_units_per_second, client.host.now());
        let table = serde_json::Value::from(&*settings.table);
        let opening = format!(r#"{{"ReturnConsumedCapacity":"TOTAL","RequestItems":{{{table}:["#);
        Self { client, settings, gate, opening, hasher: None }
    }

    pub fn with_hasher(self, hasher: Hasher) -> Self {
        Self { hasher: Some(hasher), ..self }
    }

    fn batch_bytes(&self) -> usize {
        if self.settings.fills_batches { MAX_BATCH_BYTES } else { USUAL_BATCH_BYTES }
    }

    async fn call(&self, batch: &[Write]) -> Result<WriteReply> {
        let mut body = String::with_capacity(self.opening.len() + text_len(batch) + 32 * batch.len());
        body.push_str(&self.opening);
        for write in batch {
            write.lines.write_request(&write.line, &mut body);
            body.push(',');
        }
        body.pop();
        body.push_str("]}}");
        let was_sent = |key: &u64| batch.iter().any(|write| write.line.key_digest == *key);
        let read = |body| match WriteReply::parse(body, &self.settings.key_names)? {
            reply if reply.unprocessed.iter().all(was_sent) => Ok(reply),
            // Some write was not made, and there is no telling which.
            _ => Err(Malformed { fault: Fault::Syntax, at: 0 }),
        };
        let start =
            CallStart { operation: "BatchWriteItem", table: &self.settings.table, ..CallStart::default() };
        let call =
            Call { start, body: &body, read: &read, summarise: |_| CallEnd::default(), on_retry: &|_| {} };
        let sha256 = match self.hasher.as_ref().filter(|_| body.len() >= MIN_HASHER_BYTES) {
            Some(hasher) => hasher(body.as_bytes()).await,
            None => None,
        };
        Ok(call.send_hashed(&self.client, sha256.as_deref()).await?.0)
    }

    fn key_of(&self, write: &Write) -> Key {
        write.lines.key(&write.line, &self.settings.key_names)
    }
}

/// Writes to one key are made in the order in which they were given to the part.
pub struct Part {
    writer: Rc<Writer>,
    queue: RefCell<Queue>,
    tally: Cell<Tally>,
    has_ended: Cell<bool>,
    /// Since when replies have confirmed nothing.
    stalled_since: Cell<Option<f64>>,
    may_send: Signal,
    has_room: Signal,
}

impl Part {
    pub fn new(writer: Rc<Writer>) -> Self {
        let (queue, tally, has_ended, stalled_since, may_send, has_room) = Default::default();
        Self { writer, queue, tally, has_ended, stalled_since, may_send, has_room }
    }

    /// Resolves once less than a batch is waiting to be sent, and never if `run` fails first.
    pub async fn write(&self, lines: Vec<u8>) -> Result<()> {
        let (lines, parsed) = WriteLines::parse(lines, &self.writer.settings.key_names)
            .map_err(|malformed| Error::invalid_input(format!("An item cannot be written: {malformed}")))?;
        let lines = Rc::new(lines);
        for line in parsed {
            self.queue.borrow_mut().push(Write { lines: lines.clone(), line, bounces: 0 });
        }
        drop(lines);
        self.may_send.raise();
        while self.is_backed_up() {
            self.has_room.wait().await;
        }
        Ok(())
    }

    pub fn end(&self) {
        self.has_ended.set(true);
        self.may_send.raise();
    }

    /// Resolves after `end`, once DynamoDB has confirmed every write.
    pub async fn run(&self) -> Result<Tally> {
        let batches = try_unfold((), async |()| Ok(self.next_batch().await.map(|next| (next, ()))));
        let sent = batches.try_for_each_concurrent(None, |(batch, pass)| self.send(batch, pass)).await;
        sent.map_err(|error| self.name_throttled(error))?;
        self.writer.gate.pay_off(&*self.writer.client.host).await;
        Ok(self.tally.get())
    }

    /// After a failure, the keys that were given and may not have been written.
    pub fn unconfirmed(&self) -> Vec<Key> {
        self.queue.borrow().unconfirmed().map(|write| self.writer.key_of(write)).collect()
    }

    fn is_backed_up(&self) -> bool {
        self.queue.borrow().is_backed_up(self.writer.batch_bytes())
    }

    async fn next_batch(&self) -> Option<(Vec<Write>, Pass<'_>)> {
        let Writer { client, settings, gate, .. } = &*self.writer;
        while !(self.queue.borrow().has_ready() && (self.has_ended.get() || self.is_backed_up())) {
            if self.has_ended.get() && self.queue.borrow().is_empty() {
                return None;
            }
            self.may_send.wait().await;
        }
        let units = gate.turn(&*client.host).await;
        let units = if settings.fills_batches { f64::INFINITY } else { units };
        let batch = self.queue.borrow_mut().take(self.writer.batch_bytes(), units);
        let pass = gate.pass(text_len(&batch), batch.iter().map(Write::estimated_units).sum());
        if !self.is_backed_up() {
            self.has_room.raise();
        }
        Some((batch, pass))
    }

    async fn send(&self, batch: Vec<Write>, pass: Pass<'_>) -> Result<()> {
        let (mut pieces, mut unprocessed, mut units) = (vec![&batch[..]], Vec::new(), 0.0);
        while let Some(piece) = pieces.pop() {
            match (self.writer.call(piece).await, piece) {
                (Ok(reply), _) => units += self.confirm(piece, &reply, &mut unprocessed),
                (Err(error), _) if !is_refusal(&error) => return Err(error),
                (Err(error), [write]) => return Err(self.name_refused(write, error)),
                // DynamoDB does not say which item it minds.
                (Err(_), _) => pieces.extend(piece.chunks(piece.len().div_ceil(2)).rev()),
            }
        }
        pass.settle(units);
        if let Some(bounces) = unprocessed.iter().map(|write| write.bounces).max() {
            let client = &self.writer.client;
            let now = client.host.now();
            let stalled_since = self.stalled_since.get().unwrap_or(now);
            self.stalled_since.set(Some(stalled_since));
            // The pass is kept meanwhile, which slows everything down as the table asks.
            client.host.sleep(client.pause_for_unprocessed(bounces, now - stalled_since)?).await;
            unprocessed.into_iter().rev().for_each(|write| self.queue.borrow_mut().retry(write));
        }
        self.may_send.raise();
        Ok(())
    }

    /// Gives the write units that the piece cost.
    fn confirm(&self, piece: &[Write], reply: &WriteReply, unprocessed: &mut Vec<Write>) -> f64 {
        let (mut tally, mut estimate) = (self.tally.get(), 0.0);
        for write in piece {
            if reply.unprocessed.contains(&write.line.key_digest) {
                unprocessed.push(Write { bounces: write.bounces.saturating_add(1), ..write.clone() });
                continue;
            }
            self.queue.borrow_mut().confirm(write);
            self.stalled_since.set(None);
            tally.items += 1;
            tally.deleted += u64::from(write.line.is_delete);
            estimate += write.estimated_units();
        }
        let units = reply.write_units.unwrap_or(estimate);
        self.tally.set(Tally { write_units: tally.write_units + units, ..tally });
        units
    }

    fn name_refused(&self, write: &Write, error: Error) -> Error {
        let WriteSettings { table, key_names, .. } = &self.writer.settings;
        let key = self.writer.key_of(write);
        let (key, names) = (shown(&key), key_names.join(" and "));
        let message = format!("{table}, whose key is {names}, refuses the item {key}: {}", error.message);
        Error { message, ..error }
    }

    fn name_throttled(&self, error: Error) -> Error {
        if !error.message.contains("retry.throttleMs") {
            return error;
        }
        let keys = self.unconfirmed();
        let named: Vec<_> = keys.iter().take(MAX_KEYS_NAMED).map(shown).collect();
        let more = if keys.len() > named.len() {
            format!(" and {} more", keys.len() - named.len())
        } else {
            "".into()
        };
        let reason = error.message.replace("readUnitsPerSecond", "writeUnitsPerSecond");
        let message =
            format!("{reason}. Not written to {}: {}{more}", self.writer.settings.table, named.join(", "));
        Error { message, ..error }
    }
}

fn is_refusal(error: &Error) -> bool {
    REFUSALS.contains(&&*error.code) || error.status == Some(413)
}

fn text_len(batch: &[Write]) -> usize {
    batch.iter().map(|write| write.line.text_len()).sum()
}

fn shown(key: &Key) -> String {
    let (json, end) = (key.json(), key.json().floor_char_boundary(MAX_KEY_CHARS));
    format!("{}{}", &json[..end], if end < json.len() { "…" } else { "" })
}
