//! A call as the user sees it: one span, whatever the retries.

use super::sign::Payload;
use super::{Client, Receipt};
use crate::error::{Error, Result};
use crate::host::{CallEnd, CallStart};
use crate::item::Malformed;

pub struct Call<'a, T> {
    pub start: CallStart<'a>,
    pub body: &'a str,
    pub read: &'a dyn Fn(Vec<u8>) -> std::result::Result<T, Malformed>,
    pub summarise: fn(&T) -> CallEnd,
    /// Is told of each retry, and whether throttling caused it.
    pub on_retry: &'a dyn Fn(bool),
}

impl<T> Call<'_, T> {
    pub fn send(self, client: &Client) -> impl Future<Output = Result<(T, Receipt)>> {
        self.send_hashed(client, None)
    }

    /// `sha256` is that of the body, in hex.
    pub async fn send_hashed(self, client: &Client, sha256: Option<&str>) -> Result<(T, Receipt)> {
        let span = client.host.span(&self.start);
        let on_retry = |error: &Error, throttled| {
            (self.on_retry)(throttled);
            span.iter().for_each(|span| span.retry(error));
            client.host.progress();
        };
        // The retry loop is compiled once, so the value leaves it by the side.
        let mut value = None;
        let mut read = |body| (self.read)(body).map(|read| value = Some(read));
        let body = Payload { text: self.body, sha256 };
        let receipt = client.call(self.start.operation, body, &mut read, &on_retry).await;
        let outcome = receipt
            .map(|receipt| (value.expect("a call succeeds only once its reply has been read"), receipt));
        match (&span, &outcome) {
            (Some(span), Ok((value, receipt))) => {
                span.succeed(&(self.summarise)(value), receipt.request_id.as_deref())
            }
            (Some(span), Err(error)) => span.fail(error),
            (None, _) => {}
        }
        outcome.map_err(|error| Error { segment: self.start.segment, ..error })
    }
}
