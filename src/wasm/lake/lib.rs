//! The bindings of `segscan/lake`.

mod delta;
mod heap;
mod lance_read;
mod lance_write;
mod log_store;
mod parquet;
mod read;
mod table;

pub use segscan_wasm_store::*;
