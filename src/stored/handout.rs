//! The runs that wait for the consumer, and the cursor that follows them. It does no I/O.

use crate::{Facts, Run, changes::to_writes, cursor::Cursor};
use miniserde::Deserialize;
use segscan::error::{Error, Result, code};
use segscan::item::{Items, Numbers};
use segscan::scan::{Batch, Encoding, Format, Output, StopAfter, Wanted};
use std::collections::VecDeque;

pub enum Arrival {
    Run(Run),
    EndOfPart,
}

/// What a consumer makes of files of changes. Most can make nothing of them.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Changes {
    /// It reads nothing else.
    #[serde(rename = "only")]
    Only,
    /// It takes them as puts and deletes.
    #[serde(rename = "writes")]
    Writes,
}

/// The run that is being handed out.
struct Front {
    items: Items,
    rendered: Option<Vec<u8>>,
    handed: usize,
}

pub struct Handout {
    pub cursor: Cursor,
    pub output: Output,
    pub facts: Option<Facts>,
    /// How the reading ended.
    pub outcome: Option<Result<()>>,
    /// When `stopAfter.ms` ends.
    pub until: Option<f64>,
    stop_after_ms: Option<f64>,
    changes: Option<Changes>,
    queue: VecDeque<Arrival>,
    queued_bytes: u64,
    front: Option<Front>,
    items_left: u64,
    has_advanced: bool,
}

impl Handout {
    pub fn new(cursor: Cursor, numbers: Numbers, stop_after: StopAfter) -> Self {
        Self {
            output: Output::new(cursor.output.clone(), numbers),
            cursor,
            facts: None,
            outcome: None,
            until: None,
            stop_after_ms: stop_after.ms,
            changes: None,
            queue: VecDeque::new(),
            queued_bytes: 0,
            front: None,
            items_left: stop_after.items.unwrap_or(u64::MAX),
            has_advanced: false,
        }
    }

    pub fn begin(&mut self, wanted: Wanted, changes: Option<Changes>, now: f64) -> Result<()> {
        (self.changes, self.until) = (changes, self.stop_after_ms.map(|ms| now + ms));
        self.output.begin(wanted, self.cursor.totals.items > 0)
    }

    pub fn arrive(&mut self, arrival: Arrival) {
        // What follows a run that failed must not pass for its continuation.
        if self.outcome.is_some() {
            return;
        }
        if let Arrival::Run(run) = &arrival {
            self.queued_bytes += run.size as u64;
        }
        self.queue.push_back(arrival);
        self.pass_ends();
    }

    pub fn is_empty(&self) -> bool {
        self.front.is_none() && self.queue.is_empty()
    }

    pub fn held_bytes(&self) -> u64 {
        self.queued_bytes + self.front.as_ref().map_or(0, |front| front.items.size() as u64)
    }

    /// Whether a budget has ended the run. The clock ends none that has not moved the cursor, or slices would spin.
    pub fn is_over(&self, now: f64) -> bool {
        self.items_left == 0 || self.has_advanced && self.until.is_some_and(|until| now >= until)
    }

    /// Whether a batch can be taken, or `None` while that is open. Runs that came before a failure come first.
    pub fn ready(&mut self, now: f64) -> Option<Result<bool>> {
        if let Some(refusal) = self.refusal() {
            return Some(Err(refusal));
        }
        while !self.is_over(now) && !self.is_empty() {
            if self.front.is_some() {
                return Some(Ok(true));
            }
            if let Err(error) = self.parse_next(now) {
                self.queue.clear();
                self.outcome = Some(Err(error));
            }
        }
        if self.is_at_end() {
            return Some(self.check_sum().map(|()| false));
        }
        match &self.outcome {
            _ if self.is_over(now) => Some(Ok(false)),
            Some(Err(error)) if error.code != code::BUDGET_TOO_SMALL => Some(Err(error.clone())),
            Some(Err(error)) if !self.has_advanced => Some(Err(error.clone())),
            Some(_) => Some(Ok(false)),
            None => None,
        }
    }

    fn refusal(&self) -> Option<Error> {
        let message = match (self.facts.as_ref()?.description.is_changes, self.changes) {
            (true, None) => "An incremental export holds changes: only changes() and writeTable read it",
            (false, Some(Changes::Only)) => {
                "changes() reads only an incremental export: use items() for this"
            }
            _ => return None,
        };
        Some(Error::invalid_input(message))
    }

    fn parse_next(&mut self, now: f64) -> Result<()> {
        if let Some(Arrival::Run(Run { size, parse })) = self.queue.pop_front() {
            self.queued_bytes -= size as u64;
            self.cursor.traffic.bytes += size as u64;
            let encoding = self.output.page_encoding();
            let (items, rendered) = encoding.as_ref().unwrap_or(&Encoding::Nothing).render(size, parse);
            let (items, rendered) = (items?, encoding.map(|_| rendered));
            // Passing over the items before a cursor may take long, and must leave time for new ones.
            if items.is_empty() && !self.has_advanced {
                self.until = self.until.zip(self.stop_after_ms).map(|(until, ms)| until.max(now + ms / 2.0));
            }
            self.front = (!items.is_empty()).then_some(Front { items, rendered, handed: 0 });
        }
        self.pass_ends();
        Ok(())
    }

    fn pass_ends(&mut self) {
        while self.front.is_none()
            && self.queue.pop_front_if(|next| matches!(next, Arrival::EndOfPart)).is_some()
        {
            (self.cursor.part, self.cursor.item) = (self.cursor.part + 1, 0);
            self.has_advanced = true;
        }
    }

    pub fn take(&mut self) -> Result<Batch> {
        let Some(Front { items, rendered, handed }) = &mut self.front else { return Ok(Batch::default()) };
        if self.output.page_encoding().is_none() {
            self.output.learn_columns(&mut [&*items].into_iter(), &[]);
        }
        let count = (items.len() - *handed).min(self.items_left.try_into().unwrap_or(usize::MAX));
        let rendered = rendered.take().filter(|_| count == items.len()).unwrap_or_else(|| {
            let encoding = self.output.page_encoding().unwrap_or(Encoding::Nothing);
            encoding.render_range(items, *handed..*handed + count)
        });
        let is_changes = self.facts.as_ref().is_some_and(|facts| facts.description.is_changes);
        let rendered =
            if is_changes && self.changes == Some(Changes::Writes) { to_writes(rendered)? } else { rendered };
        Ok(Batch { rendered: self.output.deliver(rendered), count, until: self.until })
    }

    pub fn handed(&mut self, count: usize, dropped: usize) {
        let Some(front) = self.front.as_mut().filter(|_| count > 0) else { return };
        let cursor = &mut self.cursor;
        // It costs as much as the parsing, so only the outputs whose purpose is to lose nothing pay for it.
        let is_checked = matches!(self.output.format, Format::Checksum | Format::Typed)
            && self.facts.as_ref().is_some_and(|facts| facts.checksum.is_some());
        let add = |sum: u64| sum.wrapping_add(front.items.digest(front.handed..front.handed + count));
        cursor.digest = cursor.digest.filter(|_| is_checked).map(add);
        front.handed += count;
        self.items_left -= count as u64;
        cursor.item += count as u64;
        cursor.totals.items += count as u64;
        cursor.totals.scanned += count as u64;
        cursor.totals.dropped += dropped as u64;
        self.has_advanced = true;
        if front.handed == front.items.len() {
            cursor.totals.pages += 1;
            self.front = None;
            self.pass_ends();
        }
    }

    pub fn is_done(&self) -> bool {
        self.is_at_end() && self.check_sum().is_ok()
    }

    fn is_at_end(&self) -> bool {
        self.facts.as_ref().is_some_and(|facts| self.cursor.part == facts.parts)
    }

    fn check_sum(&self) -> Result<()> {
        match self.facts.as_ref().and_then(|facts| facts.checksum).zip(self.cursor.digest) {
            Some((stored, found)) if stored != found => Err(Error::corrupt(format!(
                "The items have the checksum {found:016x}, but {stored:016x} was stored with them"
            ))),
            _ => Ok(()),
        }
    }
}
