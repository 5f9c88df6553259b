//! The bindings that `segscan/backup` and `segscan/lake` share.

mod driver;
mod folder;
mod stored;

pub use driver::copy_into;
pub use folder::JsFolder;
pub use stored::Stored;

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub fn interrupt() {
    segscan_wasm_host::interrupt();
}
