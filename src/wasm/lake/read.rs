//! `readLake`, which finds out what a location holds. `js/lake/read.ts` is its one user.

use crate::log_store::JsLock;
use segscan::error::{Error, Result, code};
use segscan_store::Folder;
use segscan_stored::{Files, Opening};
use segscan_wasm_host::JsResult;
use segscan_wasm_store::{JsFolder, Stored};
use std::rc::Rc;
use wasm_bindgen::prelude::*;

type Found = Result<Option<Rc<dyn Files>>>;

#[wasm_bindgen(js_name = readLake)]
pub fn read_lake(
    location: &JsFolder,
    stored: &str,
    version: Option<f64>,
    lock: Option<JsLock>,
) -> JsResult<Stored> {
    let (folder, version) = (location.folder.clone(), version.map(|version| version as u64));
    let host = location.host.clone();
    Stored::new(&location.host, stored, async move |opening| {
        if let Some(JsLock(lock)) = lock.filter(|_| opening.pin.is_none()) {
            lock.settle(&folder, &host).await?;
        }
        find(&folder, version, &opening).await?.ok_or_else(|| {
            let url = folder.url("");
            Error::new(code::NOT_FOUND, format!("{url} holds no Parquet file, Delta table or Lance dataset"))
        })
    })
}

/// A name that says Parquet is tried as a file first, so that reading one takes no right to list.
async fn find(folder: &Folder, version: Option<u64>, opening: &Opening) -> Found {
    let is_named_so = folder.prefix().ends_with(".parquet/");
    if is_named_so && let Some(file) = file(folder, version).await? {
        return Ok(Some(file));
    }
    if let Some(table) = segscan_delta::open_files(folder, version, opening).await? {
        return Ok(Some(table));
    }
    if let Some(dataset) = segscan_lance::items::open_files(folder, version, opening).await? {
        return Ok(Some(dataset));
    }
    if is_named_so { Ok(None) } else { file(folder, version).await }
}

async fn file(folder: &Folder, version: Option<u64>) -> Found {
    let file = segscan_parquet::open_files(folder).await?;
    if file.is_some() && version.is_some() {
        let url = folder.url("");
        return Err(Error::invalid_input(format!(
            "{url} is a Parquet file, which has no versions: leave version out"
        )));
    }
    Ok(file)
}
