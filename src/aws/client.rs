//! One DynamoDB call, with its retries.

mod attempt;

use super::retries::{Peer, Retries, Retry, STILL_THROTTLED};
use super::sign::Payload;
use super::{Credentials, Region, Signer};
use crate::error::{Error, Result};
use crate::host::Host;
use crate::item::Malformed;
use miniserde::{Deserialize, Serialize};
use std::{cell::Cell, ops::Deref, rc::Rc};

#[derive(Deserialize)]
pub struct Connection {
    pub region: String,
    pub endpoint: Option<String>,
    pub fips: bool,
    #[serde(rename = "dualStack")]
    pub dual_stack: bool,
    /// Fixed ones, or the last that the provider gave.
    pub credentials: Option<Credentials>,
    #[serde(rename = "hasProvider")]
    pub has_provider: bool,
    /// AWS's time minus ours, as far as it is known.
    #[serde(rename = "skewMs")]
    pub skew_ms: f64,
    /// `None` where the runtime chooses the encoding.
    #[serde(rename = "acceptGzip")]
    pub accept_gzip: Option<bool>,
    pub retry: Retry,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Traffic {
    pub requests: u64,
    pub retries: u64,
    pub bytes: u64,
}

/// Takes a reply's body, and says whether it will do.
pub type Reader<'a> = dyn FnMut(Vec<u8>) -> std::result::Result<(), Malformed> + 'a;

pub struct Receipt {
    pub request_id: Option<String>,
    pub bytes: usize,
}

/// Its [`Retries`] show through, with the host and the allowance.
pub struct Client {
    pub traffic: Cell<Traffic>,
    pub signer: Signer,
    retries: Retries,
    url: String,
    accept_gzip: Option<bool>,
}

impl Client {
    pub fn new(host: Rc<dyn Host>, connection: Connection) -> Result<Self> {
        let region = Region::of(&connection)?;
        Ok(Self {
            url: connection.endpoint.clone().unwrap_or_else(|| region.dynamodb_url()),
            accept_gzip: connection.accept_gzip,
            traffic: Cell::default(),
            retries: Retries::new(host.clone(), connection.retry),
            signer: Signer::new(host, region.name.into(), &connection),
        })
    }

    pub fn region(&self) -> &str {
        &self.signer.region
    }

    /// Calls until `read` accepts a reply.
    pub(super) async fn call(
        &self,
        operation: &str,
        body: Payload<'_>,
        read: &mut Reader<'_>,
        on_retry: &dyn Fn(&Error, bool),
    ) -> Result<Receipt> {
        self.retries
            .run(async |is_retry| self.attempt(operation, body, read, is_retry).await, self, on_retry)
            .await
    }
}

impl Deref for Client {
    type Target = Retries;

    fn deref(&self) -> &Retries {
        &self.retries
    }
}

impl Peer for Client {
    fn name(&self) -> &str {
        if self.signer.awaits_provider() { "the credentials provider" } else { &self.url }
    }

    fn still_throttled(&self) -> &str {
        STILL_THROTTLED
    }
}
