//! A [`DynamoLedger`] for JS. A record crosses as `[key, version, value]`.

use js_sys::{Array, Promise, Uint8Array};
use segscan_job::dynamo::{DynamoLedger, Record};
use segscan_wasm_host::{JsHost, JsResult};
use std::rc::Rc;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct Dynamo {
    host: JsHost,
    ledger: Rc<DynamoLedger>,
}

#[wasm_bindgen]
impl Dynamo {
    #[wasm_bindgen(constructor)]
    pub fn new(host: JsHost, connection: &str, table: String) -> JsResult<Dynamo> {
        Ok(Self { ledger: Rc::new(DynamoLedger { client: host.client(connection)?, table }), host })
    }

    pub fn get(&self, job: String, key: String) -> Promise {
        let ledger = self.ledger.clone();
        self.host.task(async move { Ok(ledger.get(&job, &key).await?.map(to_js).into()) })
    }

    pub fn swap(
        &self,
        job: String,
        key: String,
        expected: Option<String>,
        version: Option<String>,
        value: Option<Vec<u8>>,
    ) -> Promise {
        let ledger = self.ledger.clone();
        self.host.task(async move {
            let next = version.as_deref().zip(value.as_deref());
            Ok(ledger.swap(&job, &key, expected.as_deref(), next).await?.into())
        })
    }

    /// Resolves to the records, and whether they are the last.
    pub fn list(&self, job: String, prefix: String, after: Option<String>, limit: u32) -> Promise {
        let ledger = self.ledger.clone();
        self.host.task(async move {
            let (records, is_last) = ledger.list(&job, &prefix, after.as_deref(), limit).await?;
            Ok(Array::of2(&records.into_iter().map(to_js).collect::<Array>(), &is_last.into()).into())
        })
    }
}

fn to_js(Record { key, version, value }: Record) -> Array {
    Array::of3(&key.into(), &version.into(), &Uint8Array::from(&value[..]))
}
