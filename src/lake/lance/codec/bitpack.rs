//! FastLanes bit packing: 1024 values, spread over lanes so that each step treats all lanes alike.
//!
//! The `lance-bitpacking` crate unrolls every width, and can only be called through `unsafe`.

use crate::bytes::take;
use crate::fault::{ensure, misfit};
use segscan::error::Result;

pub const BLOCK: usize = 1024;

/// Takes a block of `packed` bits per value off `source`, and appends its first `count` values of `bits` each.
pub fn unpack(source: &mut &[u8], bits: u64, packed: u64, count: usize, out: &mut Vec<u8>) -> Result<()> {
    ensure(packed <= bits && count <= BLOCK, "a bit-packed block is too large")?;
    let block = take(source, packed * BLOCK as u64 / 8)?;
    let unpack = match bits {
        8 => unpack_8,
        16 => unpack_16,
        32 => unpack_32,
        64 => unpack_64,
        _ => return Err(misfit()),
    };
    let (start, width) = (out.len(), bits as usize / 8);
    out.resize(start + BLOCK * width, 0);
    if packed > 0 {
        unpack(block, packed as usize, &mut out[start..]);
    }
    out.truncate(start + count * width);
    Ok(())
}

/// The bytes of one word of every lane.
const STRIPE: usize = BLOCK / 8;
const ORDER: [usize; 8] = [0, 4, 2, 6, 1, 5, 3, 7];

macro_rules! unpacker {
    ($name:ident, $word:ty) => {
        fn $name(block: &[u8], packed: usize, out: &mut [u8]) {
            const BITS: usize = <$word>::BITS as usize;
            let stripes = block.as_chunks::<STRIPE>().0;
            let mask = <$word>::MAX >> (BITS - packed);
            for row in 0..BITS {
                let (word, shift) = (row * packed / BITS, row * packed % BITS);
                // Where a value does not reach into the next word, the mask drops what comes from there.
                let (low, high) = (&stripes[word], &stripes[(word + 1).min(packed - 1)]);
                let first = ORDER[row / 8] * 16 + row % 8 * 128;
                let values = out[first * BITS / 8..][..STRIPE].as_chunks_mut().0;
                for ((value, low), high) in values.iter_mut().zip(low.as_chunks().0).zip(high.as_chunks().0) {
                    let (low, high) = (<$word>::from_le_bytes(*low), <$word>::from_le_bytes(*high));
                    *value = ((low >> shift | high << 1 << (BITS - 1 - shift)) & mask).to_le_bytes();
                }
            }
        }
    };
}

unpacker!(unpack_8, u8);
unpacker!(unpack_16, u16);
unpacker!(unpack_32, u32);
unpacker!(unpack_64, u64);
