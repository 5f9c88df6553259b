//! UTF-8 to UTF-16, without a branch for each character: in mixed text, none could be predicted.

use super::buffer::Buffer;
use super::simd::{self, LANES};
use wide::u16x8;

const STEP: usize = LANES / 2;

/// `utf8` must be valid, and start with ASCII.
pub fn to_utf16(utf8: &mut Buffer) -> Buffer {
    utf8.pad();
    let text = utf8.span(0..utf8.len());
    let mut out = Buffer::with_capacity(2 * (text.len() + LANES));
    out.put(&[text.window::<1>(0)[0], 0]);
    let mut at = 1;
    while at < text.len() {
        let window = text.window(at);
        if simd::non_ascii(window) == 0 {
            out.put(&simd::widen(window));
            at += LANES;
            continue;
        }
        let bytes = |offset: usize| simd::widen_half(text.window(at + offset - 1));
        let (units, dropped) = units([bytes(0), bytes(1), bytes(2), bytes(3)]);
        out.put_short(simd::squeeze_units(units, dropped), 2 * dropped.count_zeros() as usize);
        at += STEP;
    }
    // Each zero of the padding has become a unit.
    out.truncate(out.len() - 2 * (at - text.len()));
    out
}

/// The unit that each byte stands for, given its neighbours; and a mask of the bytes that stand for none. Of four
/// bytes, the first two stand for the two surrogates.
#[inline(always)]
fn units([before, first, second, third]: [u16x8; 4]) -> (u16x8, u8) {
    let more = |code: u16x8, byte: u16x8| code << 6 | byte & all::<0x3f>();
    let two = more(first, second);
    let three = more(two, third);
    let high = ((two & all::<0x1ff>()) << 2 | third >> 4 & all::<3>()) + all::<0xd7c0>();
    let low = three & all::<0x3ff>() | all::<0xdc00>();
    let mut unit = first.simd_gt(all::<0x7f>()).select(two & all::<0x7ff>(), first);
    unit = first.simd_gt(all::<0xdf>()).select(three, unit);
    unit = first.simd_gt(all::<0xef>()).select(high, unit);
    let is_low = before.simd_gt(all::<0xef>());
    let is_dropped = (first & all::<0xc0>()).simd_eq(all::<0x80>()) & !is_low;
    (is_low.select(low, unit), is_dropped.to_bitmask() as u8)
}

/// In code that is compiled for size, a splat at run time is a loop.
#[inline(always)]
fn all<const UNIT: u16>() -> u16x8 {
    const { u16x8::splat(UNIT) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
    #[cfg_attr(not(target_arch = "wasm32"), test)]
    fn agrees_with_the_standard_library() {
        const LAST: [char; 4] = ['\u{7f}', '\u{7ff}', '\u{ffff}', char::MAX];
        for seed in 0..5000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (length, plain) = (rng.usize(..60), rng.u8(..));
            let mut pick = || {
                let last = if rng.u8(..) < plain { LAST[0] } else { LAST[rng.usize(..4)] };
                if rng.u8(..20) == 0 { last } else { rng.char(..=last) }
            };
            let text: String = ['['].into_iter().chain((0..length).map(|_| pick())).collect();
            let mut utf8 = Buffer::default();
            utf8.extend(text.as_bytes());
            let expected: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            assert_eq!(to_utf16(&mut utf8).as_slice(), expected, "{text:?}");
        }
    }
}
