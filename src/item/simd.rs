//! Classifies 16 bytes at a time. Bit `i` of a mask describes byte `i`.

use wide::{bytemuck::cast, u8x16, u16x8, u64x2};

pub const LANES: usize = 16;

/// Quotes, backslashes and control characters: whatever interrupts a JSON string.
#[inline(always)]
pub fn string_stops(bytes: [u8; LANES]) -> u32 {
    let bytes = u8x16::from_array(bytes);
    let control = bytes.simd_lt(u8x16::splat(0x20));
    (bytes.simd_eq(u8x16::splat(b'"')) | bytes.simd_eq(u8x16::splat(b'\\')) | control).to_bitmask()
}

/// [`string_stops`] for a byte that no whole window holds.
#[inline(always)]
pub fn is_string_stop(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

#[inline(always)]
pub fn non_digits(bytes: [u8; LANES]) -> u32 {
    (u8x16::from_array(bytes) - u8x16::splat(b'0')).simd_gt(u8x16::splat(9)).to_bitmask()
}

#[inline(always)]
pub fn non_ascii(bytes: [u8; LANES]) -> u32 {
    u8x16::from_array(bytes).to_bitmask()
}

pub fn is_ascii(bytes: &[u8]) -> bool {
    let (windows, rest) = bytes.as_chunks();
    windows.iter().all(|&window| non_ascii(window) == 0) && rest.iter().all(u8::is_ascii)
}

/// Each byte as a little-endian 16-bit unit.
#[inline(always)]
pub fn widen(bytes: [u8; LANES]) -> [u8; 2 * LANES] {
    let (bytes, mut units) = (u8x16::from_array(bytes), [0; 2 * LANES]);
    units[..LANES].copy_from_slice(&u8x16::interleave_low(bytes, u8x16::splat(0)).to_array());
    units[LANES..].copy_from_slice(&u8x16::interleave_high(bytes, u8x16::splat(0)).to_array());
    units
}

/// The first eight bytes, each as a 16-bit unit.
#[inline(always)]
pub fn widen_half(bytes: [u8; LANES]) -> u16x8 {
    u16x8::from_u8x16_low(u8x16::from_array(bytes))
}

#[inline(always)]
pub fn quotes(bytes: [u8; LANES]) -> u32 {
    u8x16::from_array(bytes).simd_eq(u8x16::splat(b'"')).to_bitmask()
}

#[inline(always)]
pub fn backslashes(bytes: [u8; LANES]) -> u32 {
    u8x16::from_array(bytes).simd_eq(u8x16::splat(b'\\')).to_bitmask()
}

/// For each mask of eight lanes that are dropped, the places of those that are kept.
static KEPT: [[u8; 8]; 256] = {
    let (mut table, mut mask) = ([[0; 8]; 256], 0);
    while mask < 256 {
        let (mut kept, mut count) = (!mask as u8, 0);
        while kept != 0 {
            table[mask][count] = kept.trailing_zeros() as u8;
            (kept, count) = (kept & (kept - 1), count + 1);
        }
        mask += 1;
    }
    table
};

/// Writes the bytes that are not `dropped`, and gives their number. It spills to the length of a window.
#[inline(always)]
pub fn squeeze(bytes: [u8; LANES], dropped: u32, out: &mut [u8]) -> usize {
    let [low, high] = [dropped as u8, (dropped >> 8) as u8];
    let places = |half: u8| u64::from_le_bytes(KEPT[usize::from(half)]);
    let places = u64x2::from_array([places(low), places(high) | 0x0808_0808_0808_0808]);
    let kept = u8x16::from_array(bytes).shuffle_zeroing(cast(places));
    let [first, second] = cast::<_, u64x2>(kept).to_array();
    let count = low.count_zeros() as usize;
    out[..8].copy_from_slice(&first.to_le_bytes());
    out[count..count + 8].copy_from_slice(&second.to_le_bytes());
    count + high.count_zeros() as usize
}

/// The units that are not `dropped`, and then any.
#[inline(always)]
pub fn squeeze_units(units: u16x8, dropped: u8) -> [u8; LANES] {
    let places: u8x16 = cast(u64x2::from_array([u64::from_le_bytes(KEPT[usize::from(dropped)]), 0]));
    let first_bytes = places + places;
    let both = u8x16::interleave_low(first_bytes, first_bytes + u8x16::splat(1));
    cast::<_, u8x16>(units).shuffle_zeroing(both).to_array()
}

#[inline(always)]
pub fn is_base64(bytes: [u8; LANES]) -> bool {
    let bytes = u8x16::from_array(bytes);
    let within = |bytes: u8x16, first, count| (bytes - u8x16::splat(first)).simd_lt(u8x16::splat(count));
    // The slash comes just before the digits, and one bit makes a letter lower case.
    (within(bytes | u8x16::splat(0x20), b'a', 26) | within(bytes, b'/', 11) | within(bytes, b'+', 1)).all()
}

/// Semicolons and tabs count because some spreadsheets split on them, which could lay bare a formula.
#[inline(always)]
pub fn csv_stops(bytes: [u8; LANES]) -> u32 {
    let is = |byte| u8x16::from_array(bytes).simd_eq(u8x16::splat(byte));
    (is(b'"') | is(b',') | is(b'\n') | is(b'\r') | is(b';') | is(b'\t')).to_bitmask()
}

/// The `N` bytes at `at` of a buffer that ends in `N` zeros or more.
#[inline(always)]
pub fn window<const N: usize>(padded: &[u8], at: usize) -> [u8; N] {
    padded.get(at..at.wrapping_add(N)).and_then(<[u8]>::first_chunk).map_or([0; N], |window| *window)
}
