//! FSST: each byte stands for a symbol of up to 8 bytes.
//!
//! The `fsst` crate would bring in Arrow and a source of randomness, which only its encoder needs.

use crate::bytes::{take, take_number};
use crate::fault::ensure;
use segscan::error::Result;

const ESCAPE: u8 = 255;

pub struct Symbols {
    /// The writer stores text that is too short to gain as it is.
    is_used: bool,
    bytes: [[u8; 8]; 256],
    /// 0 for a code without a symbol.
    lengths: [u8; 256],
}

impl Symbols {
    pub fn parse(mut table: &[u8]) -> Result<Box<Self>> {
        let header = take_number(&mut table, 8)?;
        ensure(header >> 32 == u64::from(u32::from_be_bytes(*b"FSST")), "its symbol table is not one")?;
        let count = header & 255;
        let (bytes, lengths) = (take(&mut table, count * 8)?, take(&mut table, count)?);
        let mut symbols =
            Box::new(Self { is_used: header >> 24 & 1 == 1, bytes: [[0; 8]; 256], lengths: [0; 256] });
        ensure(!symbols.is_used || lengths.iter().all(|&length| length <= 8), "a symbol is too long")?;
        symbols.bytes.as_flattened_mut()[..bytes.len()].copy_from_slice(bytes);
        symbols.lengths[..lengths.len()].copy_from_slice(lengths);
        Ok(symbols)
    }

    pub fn expand(&self, codes: &[u8], out: &mut Vec<u8>) -> Result<()> {
        if !self.is_used {
            out.extend_from_slice(codes);
            return Ok(());
        }
        let mut codes = codes.iter();
        while let Some(&code) = codes.next() {
            match self.lengths[usize::from(code)] {
                0 => {
                    let literal = codes.next().filter(|_| code == ESCAPE);
                    ensure(literal.is_some(), "a code has no symbol")?;
                    out.extend(literal);
                }
                length => {
                    let end = out.len() + usize::from(length);
                    out.extend_from_slice(&self.bytes[usize::from(code)]);
                    out.truncate(end);
                }
            }
        }
        Ok(())
    }
}
