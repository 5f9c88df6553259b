//! Reading from a buffer that may end too soon.

use segscan::error::{Error, Result};

/// Takes the first bytes off `bytes`.
pub fn take<'a>(bytes: &mut &'a [u8], count: u64) -> Result<&'a [u8]> {
    let taken = usize::try_from(count).ok().and_then(|count| bytes.split_off(..count));
    taken.ok_or_else(|| Error::corrupt("a buffer ends too soon"))
}

/// Takes an unsigned little-endian number of at most 8 bytes.
pub fn take_number(bytes: &mut &[u8], width: usize) -> Result<u64> {
    take(bytes, width as u64).map(little_endian)
}

/// Of at most 8 bytes.
#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)),
    }
}
