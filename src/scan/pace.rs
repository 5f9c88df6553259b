//! Keeps to `readUnitsPerSecond` and `stopAfter.readUnits`, by timing requests and sizing them.
//!
//! All segments draw on one [`Pace`]. A request is charged an estimate when it is sent, and the difference when
//! its reply tells the cost. The next may go once the charges so far have been paid off by the passing of time.

use super::StopAfter;
use miniserde::{Deserialize, Serialize};

/// A request aims at this much of the rate, plus whatever is unspent.
const REQUEST_MS: f64 = 250.0;
/// Reads are rounded up to half a unit, which smaller pages would mostly be spent on.
pub const THRIFTY_UNITS: f64 = 4.0;
const LEAST_UNITS: f64 = 0.5;
/// How much unspent time may be made up for later.
const MAX_CREDIT_MS: f64 = 1000.0;
/// A few items say little about the rest, so requests grow in steps.
const GROWTH: f64 = 8.0;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Cost {
    per_item: f64,
    /// How many items that was measured over.
    sample: f64,
}

/// What a cursor carries, so that a slice starts neither with a burst nor from one item a page.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Debt {
    units: f64,
    at: f64,
    cost: Option<Cost>,
}

#[derive(Clone, Copy)]
pub struct Ticket {
    pub limit: Option<u32>,
    estimate: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    Until(f64),
    /// Until a reply tells what is left, or a job grants more.
    ForReply,
    Spent,
}

pub struct Pace {
    /// Zero without a rate.
    units_per_ms: f64,
    /// What `stopAfter.readUnits` has left.
    pub left: f64,
    /// The estimates of the requests in flight.
    reserved: f64,
    request_units: f64,
    /// How much of what is left one request may take. A row with joins needs several.
    pub share: f64,
    /// Below zero it is credit.
    owed: f64,
    owed_at: f64,
    /// What is left of a job's grants. Infinite outside a job.
    granted: f64,
}

impl Pace {
    pub fn new(per_second: Option<f64>, stop: StopAfter, debt: Option<Debt>) -> Self {
        let units_per_ms = per_second.unwrap_or(0.0) / 1000.0;
        let request_units = per_second.map_or(f64::INFINITY, |per_second| {
            let usual = (units_per_ms * REQUEST_MS).max(THRIFTY_UNITS.min(per_second));
            // A slice must outlast the debt that the one before it leaves.
            usual.min(units_per_ms * stop.ms.unwrap_or(f64::INFINITY) / 4.0)
        });
        let (owed, owed_at) = debt.map_or((0.0, 0.0), |debt| (debt.units, debt.at));
        Self {
            units_per_ms,
            left: stop.read_units.unwrap_or(f64::INFINITY),
            reserved: 0.0,
            request_units,
            share: 1.0,
            owed,
            owed_at,
            granted: f64::INFINITY,
        }
    }

    pub fn grant(&mut self, units: f64) -> f64 {
        self.granted = if self.granted.is_finite() { self.granted + units } else { units };
        self.granted
    }

    /// Time before a run pays off debt, but earns no credit.
    pub fn begin(&mut self, now: f64) {
        self.pay(now);
        self.owed = self.owed.max(0.0);
    }

    pub fn debt(&self, sizer: &Sizer) -> Option<Debt> {
        (self.units_per_ms > 0.0 || sizer.cost.is_some()).then_some(Debt {
            units: self.owed,
            at: self.owed_at,
            cost: sizer.cost,
        })
    }

    /// How many units a request may aim at now. Infinite without a limit.
    pub fn allow(&mut self, now: f64) -> Result<f64, Hold> {
        let free = self.left - self.reserved;
        self.pay(now);
        if self.left <= 0.0 {
            Err(Hold::Spent)
        } else if free < LEAST_UNITS && self.reserved > LEAST_UNITS / 2.0 || self.granted < LEAST_UNITS {
            Err(Hold::ForReply)
        } else if self.owed > self.units_per_ms * 0.01 {
            Err(Hold::Until(now + self.owed / self.units_per_ms))
        } else {
            Ok((self.request_units - self.owed).min(free * self.share).min(self.granted))
        }
    }

    pub fn charge(&mut self, ticket: Ticket) {
        self.reserved += ticket.estimate;
        self.owe(ticket.estimate);
    }

    /// A call that was given up has no `units`. It may have been served, so its estimate stays charged.
    pub fn settle(&mut self, ticket: Ticket, units: Option<f64>) {
        let units = units.unwrap_or(ticket.estimate);
        self.reserved -= ticket.estimate;
        self.left -= units;
        self.owe(units - ticket.estimate);
    }

    fn owe(&mut self, units: f64) {
        self.granted -= units;
        if self.units_per_ms > 0.0 {
            self.owed += units;
        }
    }

    fn pay(&mut self, now: f64) {
        let paid = (now - self.owed_at).max(0.0) * self.units_per_ms;
        self.owed = if self.units_per_ms > 0.0 {
            (self.owed - paid).max(-self.units_per_ms * MAX_CREDIT_MS)
        } else {
            0.0
        };
        self.owed_at = now;
    }
}

/// Sizes one kind of request from what its replies have cost.
pub struct Sizer {
    cost: Option<Cost>,
    /// The most that one request can cost.
    full_units: f64,
    /// What recent requests cost, for a kind that mostly ends well before its limit.
    usual_units: Option<f64>,
    /// Whether the one small request that comes first has been sent.
    is_probing: bool,
}

impl Sizer {
    pub fn new(full_units: f64, ends_early: bool, debt: Option<Debt>) -> Self {
        let usual_units = ends_early.then_some(LEAST_UNITS);
        Self { cost: debt.and_then(|debt| debt.cost), full_units, usual_units, is_probing: false }
    }

    /// A request of about `target` units and at most `max_limit` items, of which the first `owed` are no choice.
    pub fn size(&mut self, target: f64, max_limit: Option<u32>, owed: u32) -> Result<Ticket, Hold> {
        if target.is_infinite() {
            return Ok(Ticket { limit: max_limit, estimate: 0.0 });
        } else if self.cost.is_none() && std::mem::replace(&mut self.is_probing, true) {
            return Err(Hold::ForReply);
        }
        let Cost { per_item, sample } = self.cost.unwrap_or(Cost { per_item: LEAST_UNITS, sample: 0.0 });
        let sized = ((target / per_item).min(sample * GROWTH) as u32).max(1).saturating_add(owed);
        let affords_any = target >= self.full_units && self.cost.is_some();
        let limit =
            if affords_any { max_limit } else { Some(sized.min(max_limit.unwrap_or(i32::MAX as u32))) };
        let most = self.usual_units.unwrap_or(self.full_units.max(per_item));
        Ok(Ticket {
            limit,
            estimate: (f64::from(limit.unwrap_or(u32::MAX)) * per_item).min(most).max(LEAST_UNITS),
        })
    }

    /// Learns from a reply that cost `units` for `scanned` items.
    pub fn learn(&mut self, ticket: Ticket, units: f64, scanned: u64, is_last: bool) {
        self.usual_units = self.usual_units.map(|usual| (usual * 0.75).max(units));
        // A last page may hold just a few items, whose cost is mostly rounding.
        if ticket.estimate > 0.0 && (!is_last || units > ticket.estimate || self.cost.is_none()) {
            // A server that ignores Limit is charged as though each item asked for were huge.
            let sample = (scanned.min(ticket.limit.map_or(u64::MAX, u64::from)) as f64).max(1.0);
            self.cost = Some(Cost { per_item: units.max(LEAST_UNITS) / sample, sample });
        }
    }
}

impl Ticket {
    /// For a request whose size is its caller's business.
    pub fn costing(estimate: f64) -> Self {
        Self { limit: None, estimate }
    }

    /// For a request that turned out to need only `count` of its items.
    pub fn shrink(self, count: u32) -> Self {
        let estimate = self.estimate * f64::from(count) / f64::from(self.limit.unwrap_or(count));
        Self { limit: Some(count), estimate }
    }
}
