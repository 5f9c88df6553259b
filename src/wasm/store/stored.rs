//! A reader of files, as `js/feed.ts` drives it. `js/stored.ts` makes it.

use js_sys::Promise;
use segscan::error::Result;
use segscan_stored::{Changes, Files, Opening, Reader};
use segscan_wasm_host::{Copier, JsHost, JsResult, from_json};
use std::rc::Rc;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct Stored {
    reader: Rc<Reader>,
    host: JsHost,
}

impl Stored {
    /// For a format's own binding to return. `open` finds the files, and is called at the first read.
    pub fn new(
        host: &JsHost,
        settings: &str,
        open: impl AsyncFnOnce(Opening) -> Result<Rc<dyn Files>> + 'static,
    ) -> JsResult<Self> {
        let reader =
            from_json(settings).and_then(|settings| Reader::new(Rc::new(host.clone()), settings, open));
        Ok(Self { reader: Rc::new(host.throw(reader)?), host: host.clone() })
    }
}

#[wasm_bindgen]
impl Stored {
    /// Starts reading ahead, unless that has begun. The promise resolves when no request is left.
    pub fn start(&self) -> Promise {
        let reader = self.reader.clone();
        self.host.promise(async move {
            reader.run().await;
            Ok(JsValue::UNDEFINED)
        })
    }

    pub fn run(&self, output: &str) -> JsResult<Promise> {
        #[derive(miniserde::Deserialize)]
        struct More {
            changes: Option<Changes>,
        }
        let More { changes } = self.host.throw(from_json(output))?;
        self.host.throw(from_json(output).and_then(|output| self.reader.begin(output, changes)))?;
        Ok(self.start())
    }

    pub fn ready(&self) -> Promise {
        let reader = self.reader.clone();
        self.host.promise(async move { reader.ready().await.map(JsValue::from) })
    }

    #[wasm_bindgen(js_name = takeObjects)]
    pub fn take_objects(&self) -> JsResult<JsValue> {
        let batch = self.host.throw(self.reader.take())?;
        Ok(self.host.objects(&batch.rendered, batch.until))
    }

    /// Bytes are handed out as they are taken.
    #[wasm_bindgen(js_name = takeBytes)]
    pub fn take_bytes(&self, copier: &Copier) -> JsResult<JsValue> {
        let batch = self.host.throw(self.reader.take())?;
        self.reader.handed(batch.count, 0);
        Ok(copier.copy(&batch.rendered))
    }

    pub fn handed(&self, count: usize, dropped: usize) {
        self.reader.handed(count, dropped);
    }

    pub fn convert(&self, items: Vec<u8>) -> JsResult<Vec<u8>> {
        self.host.throw(self.reader.convert(items))
    }

    pub fn cursor(&self) -> Option<String> {
        self.reader.cursor()
    }

    /// Files do not change, so a cursor is exact at any item.
    #[wasm_bindgen(js_name = isMidPage)]
    pub fn is_mid_page(&self) -> bool {
        false
    }

    /// Gives up one request of `stopAfter.requests`, if one is left.
    #[wasm_bindgen(js_name = yieldRequest)]
    pub fn yield_request(&self) -> bool {
        self.reader.reserve()
    }

    /// Counts one of the store's requests, if it may be made.
    pub fn spend(&self) -> bool {
        self.reader.spend()
    }

    #[wasm_bindgen(js_name = countRetry)]
    pub fn count_retry(&self) {
        self.reader.count_retry();
    }

    pub fn stats(&self) -> String {
        miniserde::json::to_string(&self.reader.stats())
    }

    /// JSON, which is `null` until the files have been found.
    pub fn definition(&self) -> String {
        self.reader.definition().unwrap_or_default().to_string()
    }

    pub fn skew(&self) -> f64 {
        0.0
    }

    pub fn stop(&self) {
        self.reader.stop();
    }

    /// Resolves to the JSON of the files' facts and memo; or to nothing, once stopped.
    pub fn describe(&self) -> Promise {
        let reader = self.reader.clone();
        self.host.promise(async move {
            let files = reader.describe().await.transpose()?;
            Ok(files.and_then(|files| serde_json::to_string(&(files.facts(), files.memo())).ok()).into())
        })
    }
}
