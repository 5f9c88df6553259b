//! LZ4 and Zstandard, each behind the length of what it holds.

use super::MAX_BYTES;
use crate::bytes::take_number;
use crate::fault::ensure;
use ruzstd::decoding::StreamingDecoder;
use segscan::error::{Error, Result};
use std::io::Read;

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// No LZ4 block holds more than this for each of its bytes.
const LZ4_RATIO: u64 = 255;
const FAULT: &str = "it cannot be decompressed";

#[derive(Clone, Copy)]
pub enum Scheme {
    Lz4,
    Zstd,
}

impl Scheme {
    /// Appends to `out`.
    pub fn expand(self, mut source: &[u8], out: &mut Vec<u8>) -> Result<()> {
        if source.is_empty() {
            return Ok(());
        }
        match self {
            Self::Lz4 => {
                let length = take_number(&mut source, 4)?;
                ensure(length <= (source.len() as u64 * LZ4_RATIO).min(MAX_BYTES), FAULT)?;
                let start = out.len();
                out.resize(start + length as usize, 0);
                let written = lz4_flex::block::decompress_into(source, &mut out[start..]);
                ensure(written.is_ok_and(|written| written as u64 == length), FAULT)
            }
            // Early writers left the length out.
            Self::Zstd if source.starts_with(&ZSTD_MAGIC) => {
                ensure(unzstd(source, MAX_BYTES, out)? <= MAX_BYTES, FAULT)
            }
            Self::Zstd => {
                let length = take_number(&mut source, 8)?;
                ensure(length <= MAX_BYTES && unzstd(source, length, out)? == length, FAULT)
            }
        }
    }
}

/// Stops one byte after `most`. Memory grows only with what really comes out.
fn unzstd(source: &[u8], most: u64, out: &mut Vec<u8>) -> Result<u64> {
    let decoder = StreamingDecoder::new(source).ok();
    let written = decoder.and_then(|decoder| decoder.take(most + 1).read_to_end(out).ok());
    written.map(|written| written as u64).ok_or_else(|| Error::corrupt(FAULT))
}
