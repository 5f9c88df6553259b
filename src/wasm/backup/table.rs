//! The bindings of `writeTable`. `js/backup/table.ts` is their one user.

use futures::future::{Either, select};
use js_sys::Promise;
use segscan::aws::Client;
use segscan::error::{Error, Result, code};
use segscan::scan::Signal;
use segscan_table::{Part, Writer, target};
use segscan_wasm_host::{JsHost, JsResult, Task, finish};
use std::{pin::pin, rc::Rc};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    pub type JsHasher;
    #[wasm_bindgen(method)]
    fn sha256(this: &JsHasher, view: &[u8]) -> Task;
}

#[wasm_bindgen]
pub struct Table {
    host: JsHost,
    client: Rc<Client>,
    name: Rc<str>,
}

#[wasm_bindgen]
impl Table {
    #[wasm_bindgen(constructor)]
    pub fn new(host: JsHost, connection: &str, name: &str) -> JsResult<Table> {
        Ok(Self { client: Rc::new(host.client(connection)?), host, name: name.into() })
    }

    /// Resolves to the JSON of its description, or to nothing.
    pub fn find(&self) -> Promise {
        let (client, name) = (self.client.clone(), self.name.clone());
        self.host.task(async move {
            Ok(target::find(&client, &name).await?.map(|found| found.to_string()).into())
        })
    }

    /// Resolves to the JSON of its description.
    pub fn create(&self, definition: String) -> Promise {
        let (client, name) = (self.client.clone(), self.name.clone());
        self.host.task(async move {
            Ok(target::create(&client, &name, &parse(&definition)?).await?.to_string().into())
        })
    }

    #[wasm_bindgen(js_name = holdsItems)]
    pub fn holds_items(&self) -> Promise {
        let (client, name) = (self.client.clone(), self.name.clone());
        self.host.task(async move { Ok(target::holds_items(&client, &name).await?.into()) })
    }

    pub fn writer(&self, settings: &str, hasher: JsHasher) -> JsResult<TableWriter> {
        let writer = Writer::new(self.client.clone(), self.host.throw(parse(settings))?);
        let writer = writer.with_hasher(Box::new(move |body| {
            let hashed = finish(hasher.sha256(body));
            Box::pin(async { hashed.await.ok()?.as_string() })
        }));
        Ok(TableWriter { host: self.host.clone(), writer: Rc::new(writer) })
    }
}

#[wasm_bindgen]
pub struct TableWriter {
    host: JsHost,
    writer: Rc<Writer>,
}

#[wasm_bindgen]
impl TableWriter {
    pub fn part(&self) -> TablePart {
        let part = Rc::new(Part::new(self.writer.clone()));
        TablePart { host: self.host.clone(), part, cancelled: Rc::default() }
    }
}

#[wasm_bindgen]
pub struct TablePart {
    host: JsHost,
    part: Rc<Part>,
    cancelled: Rc<Signal>,
}

#[wasm_bindgen]
impl TablePart {
    /// Resolves to the JSON of its tally.
    pub fn run(&self) -> Promise {
        let (part, cancelled) = (self.part.clone(), self.cancelled.clone());
        self.host.task(async move {
            match select(pin!(part.run()), cancelled.wait()).await {
                Either::Left((tally, _)) => Ok(serde_json::to_string(&tally?).unwrap_or_default().into()),
                Either::Right(_) => Err(Error::new(code::CANCELLED, "The writing was given up")),
            }
        })
    }

    pub fn write(&self, lines: Vec<u8>) -> Promise {
        let part = self.part.clone();
        self.host.task(async move { part.write(lines).await.map(|()| JsValue::UNDEFINED) })
    }

    pub fn end(&self) {
        self.part.end();
    }

    pub fn cancel(&self) {
        self.cancelled.raise();
    }

    /// The JSON of each key.
    pub fn unconfirmed(&self) -> Vec<String> {
        self.part.unconfirmed().iter().map(|key| key.json().to_owned()).collect()
    }
}

fn parse<T: serde::de::DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        Error::invalid_input(format!("A table's name or definition cannot be used: {error}"))
    })
}
