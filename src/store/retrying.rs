//! Makes a store of one whose calls are single attempts. It retries them, and finds out what became of a write
//! whose reply was lost.

use crate::{ListQuery, Listing, Object, Outcome, Span, Store, When};
use segscan::aws::{Failure, Peer, Remedy, Retries, Retry};
use segscan::error::{Error, Result, code};
use segscan::host::{CallEnd, CallStart, Host};
use std::cell::{Cell, RefCell};
use std::{collections::BTreeMap, rc::Rc};

/// R2 takes one write to a key each second, so sooner retries would only use up a budget of requests.
const THROTTLE_PAUSE_MS: f64 = 1000.0;

/// The `cause` of an error whose reason the attempt has since put right.
pub struct Mended;

pub struct Retrying {
    once: Box<dyn Store>,
    retries: Retries,
    on_retry: Box<dyn Fn()>,
    /// The bytes so far of each open upload, by its id.
    uploaded: RefCell<BTreeMap<String, u64>>,
}

struct Tried<T> {
    outcome: Result<T>,
    /// Whether an attempt that seemed to fail may have taken effect.
    is_in_doubt: bool,
}

impl Retrying {
    pub fn new(host: Rc<dyn Host>, retry: Retry, once: Box<dyn Store>, on_retry: Box<dyn Fn()>) -> Self {
        Self { once, on_retry, retries: Retries::new(host, retry), uploaded: RefCell::default() }
    }

    async fn run<'a, T>(&self, operation: &str, key: &str, attempt: &dyn Fn() -> Outcome<'a, T>) -> Tried<T> {
        let (url, is_in_doubt) = (self.url(key), Cell::new(false));
        let span =
            self.retries.host.span(&CallStart { operation, object: Some(&url), ..CallStart::default() });
        let on_retry = |error: &Error, throttled: bool| {
            is_in_doubt.set(is_in_doubt.get() || !throttled);
            (self.on_retry)();
            span.iter().for_each(|span| span.retry(error));
        };
        let outcome = self.retries.run(async |_| attempt().await.map_err(judge), self, &on_retry).await;
        let outcome = outcome
            .map_err(|error| Error { message: format!("{operation} of {url}: {}", error.message), ..error });
        match (&span, &outcome) {
            (Some(span), Ok(_)) => span.succeed(&CallEnd::default(), None),
            (Some(span), Err(error)) => span.fail(error),
            (None, _) => {}
        }
        Tried { outcome, is_in_doubt: is_in_doubt.get() }
    }

    /// The outer `None` is for a span that holds no byte, which stores refuse to read.
    async fn try_get(&self, key: &str, span: &Span) -> Result<Option<Option<Object>>> {
        if span.within(u64::MAX).is_empty() {
            return Ok(None);
        }
        let attempt = || -> Outcome<_> {
            Box::pin(async {
                match self.once.get(key, span.clone()).await {
                    Err(error) if error.code == "InvalidRange" && *span != Span::All => Ok(None),
                    outcome => outcome.map(Some),
                }
            })
        };
        self.run("GetObject", key, &attempt).await.outcome
    }

    async fn read(&self, key: &str, span: Span) -> Result<Option<Object>> {
        if let Some(found) = self.try_get(key, &span).await? {
            return Ok(found);
        }
        // Only the size and the version are left to find. An object without a first byte is empty.
        let found = match self.try_get(key, &Span::Range(0..1)).await? {
            Some(found) => found,
            None => self.try_get(key, &Span::All).await?.flatten(),
        };
        if found.as_ref().is_some_and(|object| !span.within(object.size).is_empty()) {
            let message =
                format!("{} has changed while it was read, or its server refuses ranges", self.url(key));
            return Err(Error::new(code::BAD_RESPONSE, message));
        }
        Ok(found.map(|object| Object { bytes: Vec::new(), ..object }))
    }

    async fn write(&self, key: &str, bytes: &[u8], when: When<'_>) -> Result<Option<String>> {
        match self.run("PutObject", key, &|| self.once.put(key, bytes, when)).await {
            // What the condition has met may be our own earlier attempt.
            Tried { outcome: Ok(None), is_in_doubt: true } => {
                let found = self.read(key, Span::Range(0..bytes.len() as u64 + 1)).await?;
                Ok(found.filter(|object| object.bytes == bytes).map(|object| object.version))
            }
            tried => tried.outcome,
        }
    }

    async fn complete(&self, key: &str, id: &str, tags: &[String]) -> Result<String> {
        let tried =
            self.run("CompleteMultipartUpload", key, &|| self.once.complete_upload(key, id, tags)).await;
        let size = self.uploaded.borrow_mut().remove(id);
        match tried {
            // Our own earlier attempt may have ended the upload.
            Tried { outcome: Err(error), is_in_doubt: true } if error.code == "NoSuchUpload" => {
                let found = self.read(key, Span::Range(0..1)).await?;
                found.filter(|object| Some(object.size) == size).map(|object| object.version).ok_or(error)
            }
            tried => tried.outcome,
        }
    }
}

fn judge(error: Error) -> Failure {
    let is_mended = error.cause.as_ref().is_some_and(|cause| cause.is::<Mended>());
    let mut failure = Failure::from(error);
    failure.remedy = match (&*failure.error.code, failure.error.status) {
        ("SlowDown", _) => Remedy::SlowDown,
        ("InternalError" | "ServiceUnavailable" | "ConditionalRequestConflict" | "OperationAborted", _)
        | ("BadDigest" | "IncompleteBody", _)
        | (code::BAD_RESPONSE, None | Some(200)) => Remedy::Retry,
        _ if is_mended => Remedy::Retry,
        _ => failure.remedy,
    };
    if failure.remedy == Remedy::SlowDown && failure.error.status != Some(503) {
        failure.retry_after_ms = THROTTLE_PAUSE_MS;
    }
    failure
}

impl Peer for Retrying {
    fn name(&self) -> &str {
        "the store"
    }

    fn still_throttled(&self) -> &str {
        " (still throttled after retry.throttleMs)"
    }
}

impl Store for Retrying {
    fn url(&self, key: &str) -> String {
        self.once.url(key)
    }

    fn get<'a>(&'a self, key: &'a str, span: Span) -> Outcome<'a, Option<Object>> {
        Box::pin(self.read(key, span))
    }

    fn list<'a>(&'a self, query: &'a ListQuery) -> Outcome<'a, Listing> {
        Box::pin(
            async move { self.run("ListObjectsV2", &query.prefix, &|| self.once.list(query)).await.outcome },
        )
    }

    fn put<'a>(&'a self, key: &'a str, bytes: &'a [u8], when: When<'a>) -> Outcome<'a, Option<String>> {
        Box::pin(self.write(key, bytes, when))
    }

    fn delete<'a>(&'a self, key: &'a str) -> Outcome<'a, ()> {
        Box::pin(async move { self.run("DeleteObject", key, &|| self.once.delete(key)).await.outcome })
    }

    fn begin_upload<'a>(&'a self, key: &'a str) -> Outcome<'a, String> {
        Box::pin(async move {
            self.run("CreateMultipartUpload", key, &|| self.once.begin_upload(key)).await.outcome
        })
    }

    fn put_part<'a>(&'a self, key: &'a str, id: &'a str, part: u32, bytes: &'a [u8]) -> Outcome<'a, String> {
        Box::pin(async move {
            let tag =
                self.run("UploadPart", key, &|| self.once.put_part(key, id, part, bytes)).await.outcome?;
            *self.uploaded.borrow_mut().entry(id.into()).or_default() += bytes.len() as u64;
            Ok(tag)
        })
    }

    fn complete_upload<'a>(&'a self, key: &'a str, id: &'a str, tags: &'a [String]) -> Outcome<'a, String> {
        Box::pin(self.complete(key, id, tags))
    }

    fn abort_upload<'a>(&'a self, key: &'a str, id: &'a str) -> Outcome<'a, ()> {
        Box::pin(async move {
            self.uploaded.borrow_mut().remove(id);
            match self.run("AbortMultipartUpload", key, &|| self.once.abort_upload(key, id)).await.outcome {
                Err(error) if error.code == "NoSuchUpload" => Ok(()),
                outcome => outcome,
            }
        })
    }
}
