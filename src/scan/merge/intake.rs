//! What becomes of a reply.

use super::*;
use crate::aws::Client;
use crate::join::Answer;
use crate::scan::source::Fetched;

impl Merge {
    pub fn give_up(&mut self, job: Job, error: Error) {
        self.pace.settle(job.ticket, None);
        self.given_up = Some(error);
        if let Some(lane) = self.lane(job.request.segment) {
            lane.state = LaneState::Over;
        }
    }

    /// An error here is the request budget's, which ends the run cleanly.
    pub fn arrive_joined(&mut self, read: Read, answer: Result<Answer>, client: &Client) -> Result<()> {
        match &answer {
            Ok(answer) => self.cursor.totals.spend(answer.read_units, answer.units_estimated),
            Err(error) => self.given_up = Some(error.clone()),
        }
        self.joiner.as_mut().map_or(Ok(()), |joiner| joiner.arrive(read, answer.ok(), &mut self.pace, client))
    }

    /// Books a reply's cost, and checks it against other segments. `true` asks for a probe of their keys.
    pub fn inspect(&mut self, request: &PageRequest, page: &Fetched, source: &Source) -> Result<bool> {
        self.cursor.totals.spend(page.read_units, page.units_estimated);
        if request.start.is_none() {
            self.overlap.check(request.segment, page, source.input.is_projected())?;
        }
        Ok(self.overlap.needs_probe(source.segments))
    }

    pub fn arrive(&mut self, job: Job, page: Fetched, source: &Source) {
        let Fetched { items, rendered, count, scanned, last_key, read_units, .. } = page;
        let segment = job.request.segment;
        self.pace.settle(job.ticket, Some(read_units));
        self.sizer.learn(job.ticket, read_units, scanned, last_key.is_none());
        self.page_guess = (self.page_guess / 8 * 7).max((items.size() + rendered.len()) as u64);

        let is_intact = |skip: &Skip| {
            skip.count as usize <= items.len() && items.digest(0..skip.count as usize) == skip.digest
        };
        let skipped = job.skip.filter(is_intact).map_or(0, |skip| skip.count as usize);
        if let Some(changed) = job.skip.filter(|_| skipped == 0) {
            self.cursor.segments.place(segment).into_iter().for_each(|place| place.skip = None);
            // A budget could cut this page at the same place in every run, and its start could change every time.
            // A page that ends at the old cut gets past it.
            let may_cut = self.until.is_some() || self.limits.stop_after.items.is_some();
            if may_cut
                && count > changed.count as usize
                && source.client.allowance.get() > 0
                && let Some(lane) = self.lane(segment)
            {
                lane.state = LaneState::Ready {
                    start: job.request.start,
                    skip: None,
                    limit: Some(changed.count.max(1)),
                };
                return;
            }
        }

        let left = skipped..count;
        if let Some(lane) = self.lane(segment) {
            let ready = |key| LaneState::Ready { start: Some(key), skip: None, limit: None };
            lane.state = last_key.clone().map_or(LaneState::Over, ready);
            lane.has_replied = true;
            lane.held += u8::from(!left.is_empty());
        }
        if left.is_empty() {
            return match self.queue.iter_mut().rfind(|page| page.segment == segment) {
                Some(before) => {
                    (before.last_key, before.pages) = (last_key, before.pages + 1);
                    before.scanned = before.scanned.saturating_add(scanned);
                }
                None => self.pass(segment, last_key, scanned, 1),
            };
        }
        let rendered = (job.renders && skipped == 0).then_some(rendered);
        let may_divide = self.output.format == Format::Items || self.limits.stop_after.items.is_some();
        let items = if rendered.is_none() || may_divide { items } else { Items::default() };
        // Never zero, so that a page of mere counts still counts as held.
        let bytes = (1 + items.size() + rendered.as_ref().map_or(0, Vec::len)) as u64;
        self.held_bytes += bytes;
        let filtered = scanned - count as u64;
        self.queue.push_back(Waiting {
            segment,
            items,
            rendered,
            left,
            filtered,
            scanned,
            pages: 1,
            last_key,
            bytes,
        });
    }
}
