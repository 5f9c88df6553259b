//! Columns from schemaless items, and the same items from those columns, for every format of the lake.
//!
//! A [`Sample`] of typed lines gives a [`Schema`]. A [`Shredder`] turns typed lines into a [`Batch`] of that schema,
//! and [`write_lines`] turns a batch back.
//!
//! One rule keeps that exact. The columns take as much of an attribute as they can. If they would not give it back
//! as it was, the whole attribute also goes into the extra column, which wins when the row is read.

mod column;
mod given;
mod infer;
mod lines;
mod marks;
mod misfits;
mod names;
mod node;
mod numbers;
mod sample;
mod schema;
mod shred;
#[cfg(test)]
mod tests;
mod time;

pub use column::{Batch, Column, Values, span};
pub use given::Options;
pub use lines::{write_decimal, write_lines};
pub use marks::MARKS_KEY;
pub use misfits::Misfits;
pub use names::Format;
pub use sample::Sample;
pub use schema::{Field, Schema, TimeUnit, Type};
pub use shred::{Shredder, slices};
pub use time::{date_text, parse_date, parse_timestamp, timestamp_text};

use segscan::error::Error;

fn malformed(fault: segscan_item::Malformed) -> Error {
    Error::invalid_input(format!("An item cannot be written: {fault}"))
}
