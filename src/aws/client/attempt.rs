//! One signed request, and what to make of its reply.

use super::{Client, Reader, Receipt, Traffic};
use crate::aws::reply::{self, Remedy};
use crate::aws::sign::Payload;
use crate::aws::{Failure, Seal, Service};
use crate::error::{Error, Result, code};
use crate::host::{Request, Response};
use crate::item::Fault;

const MAX_RETRY_AFTER_MS: f64 = 5_000.0;

impl Client {
    pub(super) async fn attempt(
        &self,
        operation: &str,
        body: Payload<'_>,
        read: &mut Reader<'_>,
        is_retry: bool,
    ) -> std::result::Result<Receipt, Failure> {
        let seal = self.signer.seal().await?;
        let response = self.send(operation, body, &seal, is_retry).await?;
        let (status, bytes) = (response.status, response.body.len());
        let request_id = response.headers.get("x-amzn-requestid");
        let mut failure = if status != 200 {
            let mut failure = seal.refusal(&response);
            let retry_after = response.headers.get("x-amz-retry-after").and_then(|ms| ms.parse::<u32>().ok());
            failure.retry_after_ms = f64::from(retry_after.unwrap_or(0)).min(MAX_RETRY_AFTER_MS);
            failure
        } else if reply::fails_crc(&response, self.accept_gzip == Some(false)) {
            bad_reply(operation, "it fails its x-amz-crc32 check", Remedy::Retry)
        } else {
            match read(response.body) {
                Ok(()) => return Ok(Receipt { request_id, bytes }),
                Err(malformed) => {
                    let remedy = if malformed.fault == Fault::TooDeep { Remedy::None } else { Remedy::Retry };
                    bad_reply(operation, &malformed.to_string(), remedy)
                }
            }
        };
        let error = &mut failure.error;
        (error.status, error.request_id) = (Some(status), request_id);
        Err(failure)
    }

    async fn send(
        &self,
        operation: &str,
        body: Payload<'_>,
        seal: &Seal<'_>,
        is_retry: bool,
    ) -> Result<Response> {
        let target = format!("DynamoDB_20120810.{operation}");
        let mut headers = vec![("content-type", "application/x-amz-json-1.0"), ("x-amz-target", &target)];
        let signature = seal.sign(Service::DynamoDb(body), &self.url, &headers)?;
        headers.extend(signature.headers());
        // Left unsigned, because proxies and runtimes rewrite it.
        headers
            .extend(self.accept_gzip.map(|gzip| ("accept-encoding", if gzip { "gzip" } else { "identity" })));
        self.traffic.update(|t| Traffic {
            requests: t.requests + 1,
            retries: t.retries + u64::from(is_retry),
            ..t
        });
        let sent = self.host.send(Request { url: &self.url, headers, body: body.text }).await;
        let response = sent.map_err(|error| seal.redact(error))?;
        self.traffic.update(|t| Traffic { bytes: t.bytes + response.body.len() as u64, ..t });
        Ok(response)
    }
}

fn bad_reply(operation: &str, reason: &str, remedy: Remedy) -> Failure {
    let error = Error::new(code::BAD_RESPONSE, format!("The {operation} reply cannot be used: {reason}"));
    Failure { error, remedy, retry_after_ms: 0.0 }
}
