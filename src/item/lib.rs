//! Items in DynamoDB JSON: the one parser, and the encoders that it feeds.
//!
//! No tree is built. The parser validates its input and calls an [`Encoder`] as it goes.

mod batch;
mod binary;
mod buffer;
mod column_sample;
mod crc;
mod csv;
mod digest;
mod document;
mod double;
mod escapes;
mod items;
mod json;
mod names;
mod number;
mod objects;
mod page;
mod parser;
mod pick;
mod plain;
mod saved;
mod simd;
#[cfg(test)]
mod tests;
mod typed;
mod utf16;
mod writes;

pub use self::crc::crc32;
pub use batch::BatchReply;
pub use binary::Binary;
pub use column_sample::ColumnSample;
pub use csv::Csv;
pub use digest::Digest;
pub use document::{Document, PADDING};
pub use escapes::escape;
pub use items::Items;
pub use json::{Fault, Json, Malformed, Span, Step, Text};
pub use number::Number;
pub use objects::{Numbers, Objects};
pub use page::{Key, Page, validated};
pub use parser::{Discard, ItemEncoder, read_value};
pub use pick::{KeyType, Value};
pub use plain::Plain;
pub use saved::BadLine;
pub use typed::Typed;
pub use writes::{WriteLine, WriteLines, WriteReply};

use pick::Pick;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Container {
    /// The outermost map.
    Item,
    Map,
    List,
    Strings,
    Numbers,
    Binaries,
}

impl Container {
    pub fn is_set(self) -> bool {
        matches!(self, Self::Strings | Self::Numbers | Self::Binaries)
    }
}

/// An encoder whose result is bytes.
pub trait Renderer: ItemEncoder {
    fn finish(self: Box<Self>) -> Vec<u8>;
}

/// Receives an item's values in document order. Each value follows a `name` or an `element`.
pub trait Encoder {
    fn open(&mut self, _: Container) {}
    fn close(&mut self, _: Container) {}
    fn name(&mut self, _: Text) {}
    fn element(&mut self, _index: usize) {}
    fn string(&mut self, _: Text) {}
    fn number(&mut self, _: Number) {}
    fn binary(&mut self, _: Binary) {}
    fn boolean(&mut self, _: bool) {}
    fn null(&mut self) {}
}
