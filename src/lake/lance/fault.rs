//! Parsers say only what is wrong, and whoever knows the file and the column makes a sentence of it.

use segscan::error::{Error, Result, code};

pub trait Locate {
    /// For a parser's result, never a store's. `place` is such as `Column "a" of s3://bucket/x.lance`.
    fn locate(self, place: impl FnOnce() -> String) -> Self;
}

impl<T> Locate for Result<T> {
    fn locate(self, place: impl FnOnce() -> String) -> Self {
        self.map_err(|mut error| {
            let fault = &error.message;
            error.message = match error.code.as_str() {
                code::CORRUPT => format!("{} is damaged: {fault}", place()),
                code::UNSUPPORTED => format!("{} uses {fault}, which segscan cannot read", place()),
                _ => return error,
            };
            error
        })
    }
}

pub fn ensure(holds: bool, fault: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::corrupt(fault)) }
}

/// A part of an encoding that every file has.
pub fn present<T>(part: &Option<T>) -> Result<&T> {
    part.as_ref().ok_or_else(|| Error::corrupt("a part of an encoding is missing"))
}

pub fn misfit() -> Error {
    Error::corrupt("its encoding does not fit its type")
}
