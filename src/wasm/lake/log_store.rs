//! The log store, as `js/lake/log-store.ts` uses it. Entries cross as JSON.

use js_sys::Promise;
use segscan::error::Error;
use segscan_delta::commit::Lock;
use segscan_delta::log_store::{CommitEntry, DynamoLogStore, LogStore};
use segscan_wasm_host::{JsHost, JsResult};
use std::rc::Rc;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(js_name = LogStore)]
pub struct JsLogStore {
    store: Rc<DynamoLogStore>,
    host: JsHost,
}

#[wasm_bindgen(js_class = LogStore)]
impl JsLogStore {
    #[wasm_bindgen(constructor)]
    pub fn new(host: JsHost, connection: &str, table: String) -> JsResult<JsLogStore> {
        Ok(Self { store: Rc::new(DynamoLogStore { client: host.client(connection)?, table }), host })
    }

    pub fn open(&self, read_units: Option<u32>, write_units: Option<u32>, attempts: u32) -> Promise {
        let store = self.store.clone();
        let units = read_units.zip(write_units);
        self.host.task(async move { store.open(units, attempts).await.map(|()| JsValue::UNDEFINED) })
    }

    pub fn get(&self, table_path: String, file_name: String) -> Promise {
        let store = self.store.clone();
        self.host.task(async move { store.get(&table_path, &file_name).await.map(to_js) })
    }

    pub fn latest(&self, table_path: String) -> Promise {
        let store = self.store.clone();
        self.host.task(async move { store.latest(&table_path).await.map(to_js) })
    }

    pub fn put(&self, entry: String, overwrite: bool) -> Promise {
        let store = self.store.clone();
        self.host.task(async move {
            let entry = serde_json::from_str(&entry)
                .map_err(|_| Error::invalid_input("The entry holds text that is not valid Unicode"))?;
            store.record(&entry, overwrite).await.map(|()| JsValue::UNDEFINED)
        })
    }

    pub fn lock(&self, table_path: String, expiry_seconds: u32) -> JsLock {
        JsLock(Lock { store: self.store.clone(), table_path, expiry_seconds: expiry_seconds.into() })
    }
}

#[wasm_bindgen(js_name = Lock)]
pub struct JsLock(#[wasm_bindgen(skip)] pub Lock);

fn to_js(entry: Option<CommitEntry>) -> JsValue {
    entry.and_then(|entry| serde_json::to_string(&entry).ok()).into()
}
