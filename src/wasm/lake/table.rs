//! The writer of a table in any format, as `js/lake/sink.ts` uses it. Plans, parts and receipts cross as JSON.

use crate::heap::make_room_to_write;
use futures::lock::Mutex;
use js_sys::Promise;
use segscan::error::{Error, Result};
use segscan_columns::Sample;
use segscan_lake_table::{Format, Part, PartFile, TableWriter};
use segscan_wasm_host::{JsHost, JsResult};
use segscan_wasm_store::JsFolder;
use serde::{Serialize, de::DeserializeOwned};
use std::rc::Rc;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct TableSink {
    writer: Rc<TableWriter>,
    host: JsHost,
    sample: Sample,
}

impl TableSink {
    /// For a format's own binding to return.
    pub fn new(folder: &JsFolder, format: impl Format + 'static) -> Self {
        let writer = TableWriter { folder: folder.folder.clone(), format: Box::new(format) };
        Self { writer: Rc::new(writer), host: folder.host.clone(), sample: Sample::default() }
    }
}

#[wasm_bindgen]
impl TableSink {
    pub fn sample(&mut self, lines: &[u8]) -> JsResult<()> {
        self.host.throw(self.sample.add(lines))
    }

    pub fn prepare(&mut self, request: String) -> Promise {
        let (writer, sample) = (self.writer.clone(), std::mem::take(&mut self.sample));
        self.host.task(async move { writer.prepare(parse(&request)?, &sample).await.map(json) })
    }

    pub fn open(&self, plan: &str, name: &str) -> JsResult<TablePart> {
        let (key, file) = self.host.throw(parse(plan).and_then(|plan| self.writer.open(&plan, name)))?;
        Ok(TablePart { key, file: Rc::new(Mutex::new(file)), host: self.host.clone() })
    }

    pub fn discard(&self, plan: String, keep: String) -> Promise {
        let writer = self.writer.clone();
        self.host
            .task(async move { writer.discard(&parse(&plan)?, &parse::<Vec<_>>(&keep)?).await.map(json) })
    }

    pub fn commit(&self, plan: String, parts: String) -> Promise {
        let writer = self.writer.clone();
        self.host
            .task(async move { writer.commit(&parse(&plan)?, &parse::<Vec<_>>(&parts)?).await.map(json) })
    }
}

#[wasm_bindgen]
pub struct TablePart {
    key: String,
    file: Rc<Mutex<Box<dyn PartFile>>>,
    host: JsHost,
}

#[wasm_bindgen]
impl TablePart {
    pub fn write(&self, lines: Vec<u8>) -> Promise {
        make_room_to_write(&lines);
        let file = self.file.clone();
        self.host.task(async move { file.lock().await.write(&lines).await.map(JsValue::from) })
    }

    pub fn finish(&self) -> Promise {
        let (key, file) = (self.key.clone(), self.file.clone());
        self.host.task(async move {
            let contents = file.lock().await.finish().await?;
            Ok(json(Part { key, items: contents.items, contents }))
        })
    }

    pub fn abort(&self) -> Promise {
        let file = self.file.clone();
        self.host.task(async move { file.lock().await.abort().await.map(json) })
    }
}

pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        Error::invalid_input(format!(
            "An option, or the recorded progress of the run, cannot be used: {error}"
        ))
    })
}

fn json(value: impl Serialize) -> JsValue {
    serde_json::to_string(&value).ok().into()
}
