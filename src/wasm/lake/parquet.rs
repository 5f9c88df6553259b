//! `writeParquet`. `js/lake/parquet.ts` is its one user.

use crate::heap::make_room_to_write;
use futures::lock::Mutex;
use js_sys::Promise;
use segscan::error::{Error, Result};
use segscan_columns::{Format, Sample};
use segscan_parquet::{ParquetWriter, Summary};
use segscan_wasm_host::{JsHost, JsResult};
use segscan_wasm_store::JsFolder;
use serde_json::json;
use std::rc::Rc;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct ParquetSample {
    sample: Sample,
    host: JsHost,
}

#[wasm_bindgen]
impl ParquetSample {
    #[wasm_bindgen(constructor)]
    pub fn new(host: JsHost) -> Self {
        Self { sample: Sample::default(), host }
    }

    pub fn add(&mut self, lines: &[u8]) -> JsResult<()> {
        self.host.throw(self.sample.add(lines))
    }

    /// Settles the columns, and uses the sample up. Nothing is stored yet.
    pub fn open(self, location: &JsFolder, options: &str) -> JsResult<ParquetSink> {
        let open = || -> Result<_> {
            let (columns, settings) = serde_json::from_str(options)
                .map_err(|error| Error::invalid_input(format!("The columns cannot be used: {error}")))?;
            let (folder, name) = location.folder.split().ok_or_else(|| {
                Error::invalid_input("The location must name a file, such as s3://lake/orders.parquet")
            })?;
            ParquetWriter::new(
                &self.sample.schema(Format::Parquet, &columns, &[])?,
                folder.upload(&name)?,
                &settings,
            )
        };
        Ok(ParquetSink { writer: Rc::new(Mutex::new(self.host.throw(open())?)), host: self.host })
    }
}

#[wasm_bindgen]
pub struct ParquetSink {
    writer: Rc<Mutex<ParquetWriter>>,
    host: JsHost,
}

#[wasm_bindgen]
impl ParquetSink {
    /// Resolves to the number of rows so far.
    pub fn write(&self, lines: Vec<u8>) -> Promise {
        make_room_to_write(&lines);
        let writer = self.writer.clone();
        self.host.task(async move {
            let mut writer = writer.lock().await;
            writer.write(&lines).await.map(|()| (writer.rows() as f64).into())
        })
    }

    /// Resolves to the JSON of the receipt's own fields.
    pub fn finish(&self) -> Promise {
        let writer = self.writer.clone();
        self.host.task(async move {
            let Summary { size, misfits, .. } = writer.lock().await.finish().await?;
            let receipt =
                json!({ "bytes": size, "misfits": misfits.by_attribute, "otherMisfits": misfits.others });
            Ok(receipt.to_string().into())
        })
    }

    pub fn abort(&self) -> Promise {
        let writer = self.writer.clone();
        self.host.task(async move { writer.lock().await.abort().await.map(|()| JsValue::UNDEFINED) })
    }
}
