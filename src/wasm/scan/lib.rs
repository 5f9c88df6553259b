//! The bindings of `segscan`.

use js_sys::Promise;
use miniserde::json;
use segscan::item::Key;
use segscan::scan::Scan;
use segscan_wasm_host::{Copier, JsHost, JsResult, from_json};
use std::rc::Rc;
use wasm_bindgen::prelude::*;

/// Gives the JSON of its pieces, or of the place where it is malformed.
#[wasm_bindgen(js_name = parseTemplate)]
pub fn parse_template(template: &str) -> String {
    match segscan::join::parse_template(template) {
        Ok(pieces) => json::to_string(&pieces),
        Err(place) => json::to_string(&place),
    }
}

/// A [`Scan`] for JS. `js/session.ts` is its one user.
#[wasm_bindgen]
pub struct Core {
    scan: Rc<Scan>,
    host: JsHost,
}

#[wasm_bindgen]
impl Core {
    #[wasm_bindgen(constructor)]
    pub fn new(host: JsHost, settings: &str) -> JsResult<Core> {
        let scan = from_json(settings).and_then(|settings| Scan::new(Rc::new(host.clone()), settings));
        Ok(Self { scan: Rc::new(host.throw(scan)?), host })
    }

    /// Starts the requests. The promise resolves when none is left.
    pub fn run(&self, output: &str) -> JsResult<Promise> {
        self.host.throw(from_json(output).and_then(|output| self.scan.begin(output)))?;
        let scan = self.scan.clone();
        Ok(self.host.promise(async move {
            scan.run().await;
            Ok(JsValue::UNDEFINED)
        }))
    }

    pub fn ready(&self) -> Promise {
        let scan = self.scan.clone();
        self.host.promise(async move { scan.ready().await.map(JsValue::from) })
    }

    #[wasm_bindgen(js_name = takeObjects)]
    pub fn take_objects(&self) -> JsResult<JsValue> {
        let batch = self.host.throw(self.scan.take())?;
        Ok(self.host.objects(&batch.rendered, batch.until))
    }

    /// Bytes are handed out as they are taken.
    #[wasm_bindgen(js_name = takeBytes)]
    pub fn take_bytes(&self, copier: &Copier) -> JsResult<JsValue> {
        let batch = self.host.throw(self.scan.take())?;
        self.scan.handed(batch.count, 0);
        Ok(copier.copy(&batch.rendered))
    }

    pub fn handed(&self, count: usize, dropped: usize) {
        self.scan.handed(count, dropped);
    }

    pub fn convert(&self, items: Vec<u8>) -> JsResult<Vec<u8>> {
        self.host.throw(self.scan.convert(items))
    }

    pub fn cursor(&self) -> Option<String> {
        self.scan.cursor()
    }

    #[wasm_bindgen(js_name = isMidPage)]
    pub fn is_mid_page(&self) -> bool {
        self.scan.is_mid_page()
    }

    /// Gives up one request of `stopAfter.requests`, if one is left.
    #[wasm_bindgen(js_name = yieldRequest)]
    pub fn yield_request(&self) -> bool {
        self.scan.source.client.reserve()
    }

    pub fn grant(&self, units: f64) -> f64 {
        self.scan.grant(units)
    }

    pub fn stats(&self) -> String {
        json::to_string(&self.scan.stats())
    }

    pub fn skew(&self) -> f64 {
        self.scan.source.client.signer.skew_ms.get()
    }

    pub fn stop(&self) {
        self.scan.stop();
    }

    /// Resolves to the tapes of a page's items and of its last key, if any; or to nothing, once stopped.
    pub fn page(&self, segment: u32, start: Option<String>) -> Promise {
        let (scan, start) = (self.scan.clone(), start.map(Key::new));
        self.host.promise(async move {
            let page = scan.unless_stopped(scan.source.page(segment, start)).await.transpose()?;
            let tapes = page.into_iter().flat_map(|(items, key)| [Some(items), key]).flatten();
            Ok(tapes.map(|tape| js_sys::Uint8Array::from(&tape[..])).collect::<js_sys::Array>().into())
        })
    }

    /// Resolves to DescribeTable's JSON; or to nothing, once stopped.
    pub fn describe(&self) -> Promise {
        let scan = self.scan.clone();
        self.host.promise(async move {
            let reply = scan.unless_stopped(scan.source.describe()).await.transpose()?;
            Ok(reply.map(|json| String::from_utf8_lossy(&json).into_owned()).into())
        })
    }
}
