//! A location, opened. `js/store/open.ts` makes it.

use crate::driver::{Calls, DriverStore, Link};
use js_sys::{Array, Promise, Uint8Array};
use miniserde::Deserialize;
use segscan::aws::{Connection, Retry};
use segscan::error::Result;
use segscan_store::{Folder, ListQuery, Object, Pool, Retrying, S3, Span, Store, Web, When};
use segscan_wasm_host::{JsHost, JsResult, from_json};
use std::rc::Rc;
use wasm_bindgen::prelude::*;

#[derive(Deserialize)]
struct Settings {
    path: String,
    retry: Retry,
    store: Kind,
}

/// With none of them, it is R2.
#[derive(Deserialize)]
struct Kind {
    files: Option<Files>,
    s3: Option<Bucket>,
    web: Option<Site>,
}

#[derive(Deserialize)]
struct Files {
    root: String,
}

#[derive(Deserialize)]
struct Bucket {
    bucket: String,
    #[serde(rename = "pathStyle")]
    path_style: Option<bool>,
    connection: Connection,
}

#[derive(Deserialize)]
struct Site {
    origin: String,
    query: String,
}

/// Other bindings take `&JsFolder`, and clone its fields.
#[wasm_bindgen(js_name = Folder)]
pub struct JsFolder {
    #[wasm_bindgen(skip)]
    pub folder: Folder,
    #[wasm_bindgen(skip)]
    pub host: JsHost,
}

#[wasm_bindgen(js_class = Folder)]
impl JsFolder {
    #[wasm_bindgen(constructor)]
    pub fn new(host: JsHost, settings: &str, calls: Calls) -> JsResult<JsFolder> {
        let link = Link { calls, pool: Pool::default() };
        let folder = host.throw(from_json(settings).and_then(|settings| open(&host, settings, link)))?;
        Ok(Self { folder, host })
    }

    /// Resolves to the text and its version, or to nothing.
    pub fn read(&self, key: String) -> Promise {
        let folder = self.folder.clone();
        self.host.task(async move {
            let Some(object) = folder.get(&key, Span::All).await? else { return Ok(JsValue::UNDEFINED) };
            let text = String::from_utf8_lossy(&object.bytes);
            Ok(Array::of2(&(*text).into(), &object.version.into()).into())
        })
    }

    /// Replaces that version, or without one creates. Resolves to the new version, or to nothing.
    pub fn write(&self, key: String, text: String, version: Option<String>) -> Promise {
        let folder = self.folder.clone();
        self.host.task(async move {
            let when = version.as_deref().map_or(When::Absent, When::Version);
            Ok(folder.put(&key, text.as_bytes(), when).await?.into())
        })
    }

    /// Resolves to the JSON of the entries. This and the next two let one test suite reach all of each store.
    pub fn list(&self, prefix: String, shallow: bool, after: Option<String>) -> Promise {
        let folder = self.folder.clone();
        self.host.task(async move {
            let entries = folder.list(ListQuery { prefix, after, shallow, page: None }).await?;
            Ok(serde_json::json!(entries).to_string().into())
        })
    }

    /// Resolves to the bytes, the object's size and its version, or to nothing. A negative `start` is from the end.
    pub fn range(&self, key: String, start: f64, end: f64) -> Promise {
        let folder = self.folder.clone();
        let span =
            if start < 0.0 { Span::Suffix(-start as u64) } else { Span::Range(start as u64..end as u64) };
        self.host.task(async move {
            let Some(Object { bytes, size, version }) = folder.get(&key, span).await? else {
                return Ok(JsValue::UNDEFINED);
            };
            Ok(Array::of3(&Uint8Array::from(&*bytes), &(size as f64).into(), &version.into()).into())
        })
    }

    /// Writes an object of any size, and resolves to its version.
    pub fn upload(&self, key: String, pieces: Vec<Uint8Array>) -> Promise {
        let folder = self.folder.clone();
        self.host.task(async move {
            let mut upload = folder.upload(&key)?;
            let written = async {
                for piece in pieces {
                    upload.write(&piece.to_vec()).await?;
                }
                upload.finish().await
            }
            .await;
            if written.is_err() {
                let _ = upload.abort().await;
            }
            Ok(written?.into())
        })
    }

    pub fn remove(&self, key: String) -> Promise {
        let folder = self.folder.clone();
        self.host.task(async move { folder.delete(&key).await.map(|()| JsValue::UNDEFINED) })
    }
}

fn open(host: &JsHost, Settings { path, retry, store }: Settings, link: Link) -> Result<Folder> {
    let (host, pool) = (Rc::new(host.clone()), link.pool.clone());
    let once: Box<dyn Store> = match store {
        // A disk's faults do not pass, and a write that is given up on may yet land.
        Kind { files: Some(Files { root }), .. } => {
            return Folder::new(Rc::new(DriverStore { link, root }), pool, &path);
        }
        Kind { s3: Some(Bucket { bucket, path_style, connection }), .. } => {
            Box::new(S3::new(host.clone(), Box::new(link), bucket, path_style, &connection)?)
        }
        Kind { web: Some(Site { origin, query }), .. } => Box::new(Web::new(Box::new(link), origin, query)),
        _ => Box::new(DriverStore { link, root: "r2:/".into() }),
    };
    let told = host.clone();
    Folder::new(
        Rc::new(Retrying::new(host, retry, once, Box::new(move || told.store_retried()))),
        pool,
        &path,
    )
}
