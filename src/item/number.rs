//! DynamoDB's numbers, kept as text so that no digit is lost.

use super::double::Decimal;
use super::json::{Fault, Json, Malformed, Span};
use super::simd;

/// DynamoDB's exponents run from -130 to 125. The bound keeps `1e999999` from being written out.
const MAX_EXPONENT: i64 = 400;

/// As many as 2^53 has.
const MAX_WHOLE_DIGITS: usize = 16;
/// As many as always fit in 64 bits.
const QUICK_DIGITS: usize = 19;

/// A number in its one canonical spelling: a plain decimal, without a plus sign or spare zeros.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    pub text: Span<'a>,
    /// Where the whole part ends.
    point: usize,
}

impl<'a> Number<'a> {
    /// Reads the number string that begins at `first`, after its quote, and returns the position after it.
    #[inline(always)]
    pub fn read(json: Json<'a>, first: usize, scratch: &'a mut Vec<u8>) -> Result<(Self, usize), Malformed> {
        if let Some(number) = Self::canonical(json, first) {
            return Ok((number, number.text.end + 1));
        }
        let end = respell(json, first, scratch)?;
        let point = scratch.iter().position(|&byte| byte == b'.').unwrap_or(scratch.len());
        let len = scratch.len();
        scratch.extend([0; 8]);
        Ok((Self { text: Span::new(scratch, 0, len), point }, end))
    }

    /// DynamoDB sends the canonical spelling, so this nearly always succeeds.
    #[inline(always)]
    fn canonical(json: Json<'a>, first: usize) -> Option<Self> {
        // The length comes first and by itself, since the parser needs only that to go on.
        let len = json.next_stop(first) - first;
        let window: &[u8; 32] = json.bytes.get(first..first.wrapping_add(32))?.first_chunk()?;
        if *window.get(len)? != b'"' {
            return None;
        }
        let sign = usize::from(window[0] == b'-');
        let marks = simd::non_digits(*window.first_chunk()?) | simd::non_digits(*window.last_chunk()?) << 16;
        let marks = marks & !(sign as u32);
        let point = marks.trailing_zeros() as usize % 32;
        let leading_zero = window[sign] == b'0';
        let is_canonical = if point == len {
            !leading_zero | (len == 1)
        } else {
            let is_only_mark = (marks & (marks - 1)).trailing_zeros() as usize == len;
            is_only_mark
                & (window[point] == b'.')
                & (window[(len - 1) % 32] > b'0')
                & (!leading_zero | (point == sign + 1))
        };
        (is_canonical && point > sign)
            .then_some(Self { text: Span::new(json.bytes, first, first + len), point })
    }

    /// The double that prints back as this number, if there is one within ±(2^53 − 1).
    #[inline(always)]
    pub fn double(self) -> Option<f64> {
        let (whole, scale) = self.widths();
        let sign = self.point - whole;
        let decimal = if whole > MAX_WHOLE_DIGITS {
            return None;
        } else if whole + scale > QUICK_DIGITS {
            Decimal::parse(&self.text.bytes()[sign..])?
        } else if scale == 0 {
            Decimal { digits: self.digits(sign, whole, 0), scale }
        } else {
            Decimal { digits: self.digits(self.point + 1, scale, self.digits(sign, whole, 0)), scale }
        };
        Some(f64::from_bits(decimal.double()?.to_bits() | (sign as u64) << 63))
    }

    /// Its value, if it is an integer that is not negative and has at most 19 digits.
    pub(super) fn unsigned(self) -> Option<u64> {
        let is_whole = self.point == self.text.len() && self.point <= QUICK_DIGITS;
        (is_whole && self.text.window::<1>(0) != *b"-").then(|| self.digits(0, self.point, 0))
    }

    /// How many digits stand before the point, where a lone zero counts, and how many after it.
    #[inline(always)]
    pub fn widths(self) -> (usize, usize) {
        let sign = usize::from(self.text.window::<1>(0) == *b"-");
        (self.point - sign, (self.text.len() - self.point).saturating_sub(1))
    }

    /// The number without its point, if 128 bits hold that.
    #[inline(always)]
    pub fn unscaled(self) -> Option<i128> {
        let (whole, scale) = self.widths();
        let sign = self.point - whole;
        let magnitude = if whole + scale > QUICK_DIGITS {
            let mut digits = self.text.bytes().iter().filter(|byte| byte.is_ascii_digit());
            digits.try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()))?
        } else if scale == 0 {
            self.digits(sign, whole, 0).into()
        } else {
            self.digits(self.point + 1, scale, self.digits(sign, whole, 0)).into()
        };
        Some(if sign == 0 { magnitude } else { -magnitude })
    }

    /// Appends the `count` digits at `at` to those of `sum`. There must be some.
    #[inline(always)]
    fn digits(self, mut at: usize, mut count: usize, mut sum: u64) -> u64 {
        static POWERS: [u64; 8] = [10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
        loop {
            let take = count.min(8);
            // Pairs, then fours, then all eight: each step adds neighbours with one multiplication.
            let ones = u64::from_le_bytes(self.text.window(at)) << (64 - 8 * take) & 0x0f0f_0f0f_0f0f_0f0f;
            let pairs = ones.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
            let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
            sum = sum * POWERS[(take - 1) % 8] + (fours.wrapping_mul(10_000 << 32 | 1) >> 32);
            (at, count) = (at + take, count - take);
            if count == 0 {
                return sum;
            }
        }
    }
}

#[cold]
fn respell(json: Json, first: usize, canonical: &mut Vec<u8>) -> Result<usize, Malformed> {
    let text = json.string_from(first)?;
    canonical.clear();
    write_canonical(&text.value(), canonical).ok_or(Fault::BadNumber.at(first))?;
    Ok(text.quoted.end)
}

fn write_canonical(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let text = str::from_utf8(text).ok()?;
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = [whole.as_bytes(), fraction.as_bytes()].concat();
    if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let exponent: i32 = exponent.parse().ok()?;
    let Some(first) = digits.iter().position(|&digit| digit != b'0') else {
        out.push(b'0');
        return Some(());
    };
    let digits = &digits[first..=digits.iter().rposition(|&digit| digit != b'0')?];
    // How many digits stand before the decimal point.
    let point = whole.len() as i64 - first as i64 + i64::from(exponent);
    if point.abs() > MAX_EXPONENT {
        return None;
    }
    if mantissa.starts_with('-') {
        out.push(b'-');
    }
    if point <= 0 {
        out.extend_from_slice(b"0.");
        out.resize(out.len() + point.unsigned_abs() as usize, b'0');
        out.extend_from_slice(digits);
    } else if let Some((whole, fraction @ [_, ..])) = digits.split_at_checked(point as usize) {
        out.extend_from_slice(whole);
        out.push(b'.');
        out.extend_from_slice(fraction);
    } else {
        out.extend_from_slice(digits);
        out.resize(out.len() + point as usize - digits.len(), b'0');
    }
    Some(())
}
