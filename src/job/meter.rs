//! One `readUnitsPerSecond` for all workers: a record of the units that were granted and are not yet paid off.
//!
//! A grant is a fixed share of a second, so the record is written as often for 1,000 workers as for one.

use crate::record;
use segscan::error::Result;
use segscan::scan::pace::THRIFTY_UNITS;
use serde::{Deserialize, Serialize};

const GRANT_MS: f64 = 100.0;
/// How much unspent time may be made up for later.
const MAX_CREDIT_MS: f64 = 250.0;
/// A time further ahead came from a wrong clock, and would stop the paying off.
const MAX_AHEAD_MS: f64 = 10_000.0;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Meter {
    /// Below zero it is credit.
    owed: f64,
    at: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub units: f64,
    /// Until they may be spent.
    pub wait_ms: f64,
}

impl Meter {
    pub fn open(stored: Option<&[u8]>, now: f64) -> Result<Self> {
        stored.map_or(Ok(Self { owed: 0.0, at: now }), record::decode)
    }

    pub fn encode(&self) -> Vec<u8> {
        record::encode(self)
    }

    pub fn grant_units(per_second: f64) -> f64 {
        (per_second * GRANT_MS / 1000.0).max(THRIFTY_UNITS.min(per_second))
    }

    /// Books what a worker has `overspent` and, unless its turn would come after `max_wait_ms`, a grant.
    pub fn draw(&mut self, per_second: f64, overspent: f64, max_wait_ms: f64, now: f64) -> Option<Grant> {
        let per_ms = per_second / 1000.0;
        let paid = (now - self.at).max(0.0) * per_ms;
        self.owed = (self.owed - paid).max(-MAX_CREDIT_MS * per_ms) + overspent;
        self.at = if self.at > now + MAX_AHEAD_MS { now } else { self.at.max(now) };
        let grant = Grant { units: Self::grant_units(per_second), wait_ms: (self.owed / per_ms).max(0.0) };
        (grant.wait_ms < max_wait_ms).then(|| {
            self.owed += grant.units;
            grant
        })
    }
}
