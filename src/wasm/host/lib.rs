//! What every wasm module needs from JS. Plain data crosses as JSON, and pages as views of memory.

mod host;
mod tasks;

pub use host::{Copier, JsHost, Task, finish, receive};
pub use tasks::interrupt;

use segscan::error::{Error, Result};

pub type JsResult<T> = std::result::Result<T, wasm_bindgen::JsValue>;

pub fn from_json<T: miniserde::Deserialize>(text: &str) -> Result<T> {
    miniserde::json::from_str(text)
        .map_err(|_| Error::invalid_input("An option, a name or a key holds text that is not valid Unicode"))
}
