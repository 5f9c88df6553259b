//! `readBackup`. `js/backup/read/` is its one user.

use js_sys::Uint8Array;
use segscan::error::Error;
use segscan_backup::read::{Backup, Hook, OwnChunks, Preview, Source};
use segscan_store::{Outcome, Pool};
use segscan_wasm_host::{JsHost, JsResult, Task, finish};
use segscan_wasm_store::{JsFolder, Stored, copy_into};
use std::rc::Rc;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    pub type JsChunks;
    #[wasm_bindgen(method, js_name = names)]
    fn list_names(this: &JsChunks) -> Vec<String>;
    #[wasm_bindgen(method, js_name = read)]
    fn start_read(this: &JsChunks, index: usize) -> Task;

    pub type JsHook;
    #[wasm_bindgen(method)]
    fn call(this: &JsHook, index: usize, name: &str, size: f64, bytes: Uint8Array) -> Task;
}

#[wasm_bindgen(js_name = readBackup)]
pub fn read_backup(
    folder: &JsFolder,
    stored: &str,
    settings: &str,
    hook: Option<JsHook>,
) -> JsResult<Stored> {
    open(&folder.host, Source::Location(folder.folder.clone()), stored, settings, hook)
}

#[wasm_bindgen(js_name = readChunks)]
pub fn read_chunks(
    host: &JsHost,
    chunks: JsChunks,
    stored: &str,
    settings: &str,
    hook: Option<JsHook>,
) -> JsResult<Stored> {
    open(host, Source::Chunks(Rc::new(chunks)), stored, settings, hook)
}

fn open(
    host: &JsHost,
    source: Source,
    stored: &str,
    settings: &str,
    hook: Option<JsHook>,
) -> JsResult<Stored> {
    let settings = serde_json::from_str(settings).map_err(|error| Error::invalid_input(error.to_string()));
    let (settings, timers) = (host.throw(settings)?, Rc::new(host.clone()));
    Stored::new(host, stored, async move |opening| {
        Ok(Rc::new(Backup::open(timers, source, settings, hook.map(to_hook), opening).await?) as _)
    })
}

fn to_hook(hook: JsHook) -> Hook {
    Box::new(move |Preview { index, name, size, pieces }| {
        let bytes = Uint8Array::new_with_length(pieces.iter().map(|piece| piece.len() as u32).sum());
        pieces.iter().fold(0, |start, piece| {
            let end = start + piece.len() as u32;
            bytes.subarray(start, end).copy_from(piece);
            end
        });
        let called = finish(hook.call(index, name, size as f64, bytes));
        Box::pin(async { called.await.map(drop) })
    })
}

impl OwnChunks for JsChunks {
    fn names(&self) -> Vec<String> {
        self.list_names()
    }

    fn read(&self, index: usize, pool: &Pool) -> Outcome<'static, Option<Vec<u8>>> {
        let (read, pool) = (finish(self.start_read(index)), pool.clone());
        Box::pin(async move { Ok(read.await?.dyn_ref().map(|bytes| copy_into(&pool, bytes))) })
    }
}
