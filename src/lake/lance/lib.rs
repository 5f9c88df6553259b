//! Lance files and datasets. [`Dataset`] reads ranges of rows into [`Column`]s.

mod bytes;
mod codec;
pub mod column;
mod fault;
pub mod footer;
pub mod items;
pub mod manifest;
pub mod proto;
mod read;
pub mod schema;
pub mod write;

pub use column::{Column, Values};
pub use read::{Batch, Batches, Budget, Cache, Dataset};
pub use schema::{Field, Type};
