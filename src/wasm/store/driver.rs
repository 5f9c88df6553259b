//! What `js/store/calls.ts` lends: HTTP, or a driver for the R2 binding or the file system.

use js_sys::Uint8Array;
use segscan::error::{Error, Result, code};
use segscan::host::Response;
use segscan_store::{Entry, Http, HttpRequest, ListQuery, Listing, Object, Outcome, Pool, Span, Store, When};
use segscan_wasm_host::{Task, finish, receive};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    pub type Calls;
    #[wasm_bindgen(method)]
    fn http(this: &Calls, request: &str, body: &[u8]) -> Task;
    #[wasm_bindgen(method)]
    fn call(this: &Calls, method: &str, json: &str, bytes: &[u8]) -> Task;

    type Answer;
    #[wasm_bindgen(method, getter)]
    fn json(this: &Answer) -> String;
    #[wasm_bindgen(method, getter)]
    fn bytes(this: &Answer) -> Uint8Array;
}

/// What is read goes into the pool's buffers.
pub struct Link {
    pub calls: Calls,
    pub pool: Pool,
}

impl Http for Link {
    fn send(&self, request: HttpRequest) -> Outcome<'static, Response> {
        let pool = self.pool.clone();
        receive(self.calls.http(&json!(request).to_string(), request.body), move |room| pool.take(room))
    }
}

pub fn copy_into(pool: &Pool, bytes: &Uint8Array) -> Vec<u8> {
    let mut buffer = pool.take(bytes.length() as usize);
    buffer.resize(bytes.length() as usize, 0);
    bytes.copy_to(&mut buffer);
    buffer
}

/// JS counts exactly up to here, and no object is larger.
const MAX_OFFSET: u64 = (1 << 52) - 1;

pub struct DriverStore {
    pub link: Link,
    /// What a key follows in a message.
    pub root: String,
}

impl DriverStore {
    async fn exchange<T: DeserializeOwned>(
        &self,
        method: &str,
        call: Value,
        bytes: &[u8],
    ) -> Result<(T, Answer)> {
        let answer: Answer =
            finish(self.link.calls.call(method, &call.to_string(), bytes)).await?.unchecked_into();
        let unusable =
            |_| Error::new(code::BAD_RESPONSE, format!("The store's answer to {method} cannot be used"));
        Ok((serde_json::from_str(&answer.json()).map_err(unusable)?, answer))
    }

    async fn ask<T: DeserializeOwned>(&self, method: &str, call: Value, bytes: &[u8]) -> Result<T> {
        Ok(self.exchange(method, call, bytes).await?.0)
    }
}

impl Store for DriverStore {
    fn url(&self, key: &str) -> String {
        format!("{}{key}", self.root)
    }

    fn get<'a>(&'a self, key: &'a str, span: Span) -> Outcome<'a, Option<Object>> {
        #[derive(serde::Deserialize)]
        struct Found {
            size: u64,
            version: String,
        }
        let range = span.within(MAX_OFFSET);
        let length = range.end - range.start;
        let span = match span {
            Span::All => Value::Null,
            Span::Range(_) => json!({ "offset": range.start, "length": length }),
            Span::Suffix(_) => json!({ "suffix": length }),
        };
        Box::pin(async move {
            let (found, answer) = self.exchange("get", json!({ "key": key, "span": span }), &[]).await?;
            let found: Option<Found> = found;
            let bytes = || copy_into(&self.link.pool, &answer.bytes());
            Ok(found.map(|Found { size, version }| Object { bytes: bytes(), size, version }))
        })
    }

    fn list<'a>(&'a self, query: &'a ListQuery) -> Outcome<'a, Listing> {
        #[derive(serde::Deserialize)]
        struct Page {
            entries: Vec<Entry>,
            next: Option<String>,
        }
        let ListQuery { prefix, after, shallow, page } = query;
        let call = json!({ "prefix": prefix, "after": after, "shallow": shallow, "page": page });
        Box::pin(async move {
            let Page { entries, next } = self.ask("list", call, &[]).await?;
            Ok(query.listing(entries, next))
        })
    }

    fn put<'a>(&'a self, key: &'a str, bytes: &'a [u8], when: When<'a>) -> Outcome<'a, Option<String>> {
        let when = match when {
            When::Always => json!("always"),
            When::Absent => json!("absent"),
            When::Version(version) => json!({ "version": version }),
        };
        Box::pin(self.ask("put", json!({ "key": key, "when": when }), bytes))
    }

    fn delete<'a>(&'a self, key: &'a str) -> Outcome<'a, ()> {
        Box::pin(async move { self.ask::<IgnoredAny>("delete", json!({ "key": key }), &[]).await.map(drop) })
    }

    fn begin_upload<'a>(&'a self, key: &'a str) -> Outcome<'a, String> {
        Box::pin(self.ask("beginUpload", json!({ "key": key }), &[]))
    }

    fn put_part<'a>(&'a self, key: &'a str, id: &'a str, part: u32, bytes: &'a [u8]) -> Outcome<'a, String> {
        Box::pin(self.ask("putPart", json!({ "key": key, "id": id, "part": part }), bytes))
    }

    fn complete_upload<'a>(&'a self, key: &'a str, id: &'a str, tags: &'a [String]) -> Outcome<'a, String> {
        Box::pin(self.ask("completeUpload", json!({ "key": key, "id": id, "tags": tags }), &[]))
    }

    fn abort_upload<'a>(&'a self, key: &'a str, id: &'a str) -> Outcome<'a, ()> {
        let call = json!({ "key": key, "id": id });
        Box::pin(async move { self.ask::<IgnoredAny>("abortUpload", call, &[]).await.map(drop) })
    }
}
