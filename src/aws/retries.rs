//! The one retry loop, for every service and store.

use super::reply::{self, Remedy};
use super::{deadline::Deadlines, throttle::Throttle};
use crate::error::{Error, Result, code};
use crate::host::Host;
use miniserde::Deserialize;
use std::{cell::Cell, rc::Rc};

/// The first and the longest back-off, before jitter.
const RETRY_DELAY_MS: (f64, f64) = (25.0, 20_000.0);
/// Short, because [`Throttle`] slows the whole client besides.
const THROTTLE_DELAY_MS: (f64, f64) = (50.0, 2_000.0);
pub(super) const STILL_THROTTLED: &str =
    " (still throttled after retry.throttleMs; lower readUnitsPerSecond or raise the table's capacity)";

#[derive(Clone, Copy, Deserialize)]
pub struct Retry {
    pub attempts: u32,
    #[serde(rename = "timeoutMs")]
    pub timeout_ms: f64,
    #[serde(rename = "throttleMs")]
    pub throttle_ms: f64,
}

/// Why an attempt failed, and what to do about it.
#[derive(Clone)]
pub struct Failure {
    pub error: Error,
    pub remedy: Remedy,
    pub retry_after_ms: f64,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { remedy: reply::remedy(&error), error, retry_after_ms: 0.0 }
    }
}

/// The other end of a call, as messages speak of it.
pub trait Peer {
    /// Who has yet to answer.
    fn name(&self) -> &str;
    /// Ends the message of a throttle that has lasted.
    fn still_throttled(&self) -> &str;
}

/// What all calls to one service share.
pub struct Retries {
    pub host: Rc<dyn Host>,
    /// How many more requests may be reserved.
    pub allowance: Cell<u64>,
    retry: Retry,
    throttle: Throttle,
    deadlines: Deadlines,
}

impl Retries {
    pub fn new(host: Rc<dyn Host>, retry: Retry) -> Self {
        let allowance = Cell::new(u64::MAX);
        Self { host, allowance, retry, throttle: Throttle::default(), deadlines: Deadlines::default() }
    }

    pub fn is_throttled(&self) -> bool {
        self.throttle.is_active()
    }

    /// Takes one request from the allowance. A caller with a budget does so for a call's first attempt.
    pub fn reserve(&self) -> bool {
        self.allowance.get().checked_sub(1).inspect(|&left| self.allowance.set(left)).is_some()
    }

    /// Makes attempts until one succeeds, telling each whether it is a retry. A retry that the allowance cannot
    /// pay for gives `BudgetTooSmall`. `on_retry` is told of each failure that is retried, and whether it was a
    /// throttle.
    pub async fn run<T>(
        &self,
        mut attempt: impl AsyncFnMut(bool) -> std::result::Result<T, Failure>,
        peer: &dyn Peer,
        on_retry: &dyn Fn(&Error, bool),
    ) -> Result<T> {
        let host = &*self.host;
        let (mut failures, mut throttles, mut throttled_since) = (0, 0, f64::INFINITY);
        loop {
            let round = self.throttle.turn(host).await;
            let attempt = attempt(failures + throttles > 0);
            let outcome = self.deadlines.limit(host, self.retry.timeout_ms, attempt).await;
            let Failure { mut error, remedy, retry_after_ms } = match outcome {
                Some(Ok(value)) => {
                    self.throttle.served(throttles > 0, host.now());
                    return Ok(value);
                }
                Some(Err(failure)) => failure,
                None => self.timeout(peer).into(),
            };
            let throttled = remedy == Remedy::SlowDown;
            let ceiling = if throttled {
                self.throttle.refused(round);
                throttles += 1;
                throttled_since = throttled_since.min(host.now());
                let left = self.retry.throttle_ms - self.throttle.starved_for(throttled_since, host.now());
                if left <= 0.0 {
                    error.message += peer.still_throttled();
                    return Err(error);
                }
                back_off(THROTTLE_DELAY_MS, throttles).min(left)
            } else if remedy == Remedy::Retry {
                failures += 1;
                if failures >= self.retry.attempts {
                    error.message +=
                        &format!(" (after {failures} attempt{})", if failures == 1 { "" } else { "s" });
                    return Err(error);
                }
                back_off(RETRY_DELAY_MS, failures)
            } else {
                return Err(error);
            };
            if !self.reserve() {
                let message =
                    format!("stopAfter.requests ran out on retries. {}: {}", error.code, error.message);
                return Err(Error { code: code::BUDGET_TOO_SMALL.into(), message, ..error });
            }
            on_retry(&error, throttled);
            host.sleep(ceiling * host.random() + retry_after_ms).await;
        }
    }

    /// How long to wait before asking again for the keys that a batch left unprocessed. For the last
    /// `stalls` replies, over `stalled_ms`, that was all of them, which is throttling by another name.
    pub fn pause_for_unprocessed(&self, stalls: u32, stalled_ms: f64) -> Result<f64> {
        if stalled_ms >= self.retry.throttle_ms {
            let message = format!("No key of a batch is being processed{STILL_THROTTLED}");
            return Err(Error::new("ProvisionedThroughputExceededException", message));
        }
        Ok(back_off(THROTTLE_DELAY_MS, stalls.max(1)) * (1.0 + self.host.random()) / 2.0)
    }

    fn timeout(&self, peer: &dyn Peer) -> Error {
        let (from, ms) = (peer.name(), self.retry.timeout_ms as u64);
        Error::new(code::TIMEOUT, format!("No whole reply from {from} within retry.timeoutMs, {ms} ms"))
    }
}

fn back_off((first, longest): (f64, f64), count: u32) -> f64 {
    (first * f64::from(1u32 << (count - 1).min(20))).min(longest)
}
