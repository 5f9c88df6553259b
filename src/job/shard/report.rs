//! What a shard tells operators, and workers that look for work.

use super::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    pub finished: u32,
    pub pending: u32,
    pub failed: u32,
    pub dropped: u32,
    pub items: u64,
    pub scanned: u64,
    pub read_units: f64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PendingReport {
    pub segment: u32,
    pub consumer: Option<String>,
    pub idle_ms: Option<u64>,
    pub attempts: u64,
    pub items: u64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ConsumerReport {
    pub name: String,
    pub pending: usize,
    pub idle_ms: u64,
    pub inactive_ms: Option<u64>,
}

#[derive(Debug, Serialize)]
pub struct FailureReport {
    pub segment: u32,
    pub attempts: u64,
    pub error: Failure,
}

/// Of any number of shards.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub tally: Tally,
    pub pending: Vec<PendingReport>,
    pub failures: Vec<FailureReport>,
    /// A consumer comes once for each shard that knows it.
    pub consumers: Vec<ConsumerReport>,
    pub last_parts: Vec<String>,
}

/// A shard as one consumer sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outlook {
    /// When a segment can next be taken. `None` once all are finished or set aside.
    pub free_at: Option<u64>,
    /// Whether a segment that can be taken now has been delivered before.
    pub has_backlog: bool,
    /// How many other consumers hold a segment.
    pub others: u32,
}

impl Shard {
    pub fn outlook(&self, consumer: &str, now: u64) -> Outlook {
        let times = || (0..self.segments.len()).filter_map(|at| Some((at, self.free_at(at, consumer)?)));
        let others = self.group.pending_counts().filter(|&(name, _)| name != consumer.as_bytes());
        Outlook {
            free_at: times().map(|(_, time)| time).min(),
            has_backlog: times().any(|(at, time)| time <= now && !self.is_new(at)),
            others: others.count() as u32,
        }
    }

    pub fn report(&self, now: u64, report: &mut Report) {
        let text = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
        let tally = &mut report.tally;
        for (at, Segment { hold, bookmark, last_part, .. }) in self.segments.iter().enumerate() {
            let segment = self.number(at);
            tally.items = tally.items.saturating_add(bookmark.items);
            tally.scanned = tally.scanned.saturating_add(bookmark.scanned);
            tally.read_units += bookmark.read_units();
            report.last_parts.extend(last_part.clone());
            match (self.entry(at), hold) {
                (None, _) => tally.finished += u32::from(!self.is_new(at)),
                (_, Hold::Dropped) => tally.dropped += 1,
                (_, Hold::Failed { failure, attempts }) => {
                    tally.failed += 1;
                    report.failures.push(FailureReport {
                        segment,
                        attempts: *attempts,
                        error: failure.clone(),
                    });
                }
                (Some(entry), _) => {
                    tally.pending += 1;
                    report.pending.push(PendingReport {
                        segment,
                        consumer: self.owner(at).map(text),
                        idle_ms: entry.owner().map(|_| entry.idle(now)),
                        attempts: entry.count(),
                        items: bookmark.items,
                    });
                }
            }
        }
        report.consumers.extend(self.group.consumers().map(|consumer| ConsumerReport {
            name: text(consumer.name()),
            pending: consumer.pending_len(),
            idle_ms: now.saturating_sub(consumer.seen()),
            inactive_ms: consumer.active().map(|active| now.saturating_sub(active)),
        }));
    }
}
