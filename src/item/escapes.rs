//! Escapes in JSON strings. JSON that is kept in a string has an escaped quote every few bytes, so those are taken
//! a window at a time.

use super::simd::{self, LANES};

/// Passes whole windows whose only escapes are quotes, from an `at` that is within a string and within no escape.
/// Gives the place of the next quote, control character or other escape.
#[inline(always)]
pub fn pass_quotes(padded: &[u8], mut at: usize) -> usize {
    let mut is_first_escaped = 0;
    loop {
        let window = simd::window(padded, at);
        let backslashes = simd::backslashes(window);
        let escaped = (backslashes << 1 | is_first_escaped) & 0xffff;
        let others = escaped & !simd::quotes(window);
        let stops = simd::string_stops(window) & !backslashes & !escaped | others;
        if stops != 0 {
            let first = stops.trailing_zeros();
            return at + first as usize - (others >> first & 1) as usize;
        }
        (at, is_first_escaped) = (at + LANES, backslashes >> (LANES - 1));
    }
}

/// How long the escape is that `bytes` start with, if it is valid.
#[inline(always)]
pub fn length(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [b'\\', letter, ..] if short(*letter).is_some() => Some(2),
        _ => unicode(bytes).map(|_| 6),
    }
}

/// Appends the value of a valid string's inside. Half of a surrogate pair becomes U+FFFD.
pub fn unescape(mut rest: &[u8], out: &mut Vec<u8>) {
    // No value is longer than its spelling.
    let mut end = out.len();
    out.resize(end + rest.len() + LANES, 0);
    while let Some(&first) = rest.first() {
        if let Some(&window) = rest.first_chunk() {
            let backslashes = simd::backslashes(window);
            // One in the last place is dropped too, and its letter is then met as the first of the next window.
            let last_is_quote = u32::from(rest.get(LANES) == Some(&b'"')) << LANES;
            let others = backslashes & !((simd::quotes(window) | last_is_quote) >> 1);
            let taken = (others | 1 << LANES).trailing_zeros() as usize;
            end += simd::squeeze(window, backslashes | 0xffff << taken, &mut out[end..]);
            rest = &rest[taken..];
            if taken > 0 {
                continue;
            }
        }
        if first != b'\\' {
            (out[end], rest) = (first, &rest[1..]);
            end += 1;
        } else if let Some(byte) = short(rest[1]) {
            (out[end], rest) = (byte, &rest[2..]);
            end += 1;
        } else {
            let units = std::iter::from_fn(|| unicode(rest).inspect(|_| rest = &rest[6..]));
            for char in char::decode_utf16(units) {
                end += char.unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut out[end..]).len();
            }
        }
    }
    out.truncate(end);
}

/// Appends the inside of a JSON string.
pub fn escape(mut rest: &[u8], out: &mut Vec<u8>) {
    let (windows, tail) = rest.as_chunks();
    let stops = windows.iter().map(|&window| simd::string_stops(window).count_ones() as usize).sum::<usize>()
        + tail.iter().filter(|&&byte| simd::is_string_stop(byte)).count();
    if stops == 0 {
        return out.extend_from_slice(rest);
    }
    let mut end = out.len();
    out.resize(end + rest.len() + 5 * stops + LANES, 0);
    while let Some(&first) = rest.first() {
        let mut taken = 1;
        if simd::is_string_stop(first) {
            let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit & 15)];
            let letter = match first {
                b'"' | b'\\' => first,
                b'\n' => b'n',
                b'\r' => b'r',
                b'\t' => b't',
                _ => b'u',
            };
            out[end..end + 6].copy_from_slice(&[b'\\', letter, b'0', b'0', hex(first >> 4), hex(first)]);
            end += if letter == b'u' { 6 } else { 2 };
        } else if let Some(&window) = rest.first_chunk() {
            taken = (simd::string_stops(window) | 1 << LANES).trailing_zeros() as usize;
            out[end..end + LANES].copy_from_slice(&window);
            end += taken;
        } else {
            out[end] = first;
            end += 1;
        }
        rest = &rest[taken..];
    }
    out.truncate(end);
}

#[inline(always)]
fn short(letter: u8) -> Option<u8> {
    match letter {
        b'"' | b'\\' | b'/' => Some(letter),
        b'b' => Some(8),
        b'f' => Some(12),
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b't' => Some(b'\t'),
        _ => None,
    }
}

fn unicode(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(b"\\u")?.first_chunk::<4>()?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

#[cfg(test)]
mod tests {
    use crate::Document;

    #[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
    #[cfg_attr(not(target_arch = "wasm32"), test)]
    fn serde_reads_what_was_escaped() {
        for seed in 0..5000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (length, plain) = (rng.usize(..70), rng.u8(..));
            let mut pick = || match rng.u8(..) < plain {
                true => rng.choice(['a', ' ', 'é', '📦']).unwrap(),
                false => rng.char('\0'..='\\'),
            };
            let (text, mut json) = ((0..length).map(|_| pick()).collect::<String>(), b"\"".to_vec());
            super::escape(text.as_bytes(), &mut json);
            json.push(b'"');
            assert_eq!(serde_json::from_slice::<String>(&json).unwrap(), text);
        }
    }

    #[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
    #[cfg_attr(not(target_arch = "wasm32"), test)]
    fn strings_end_and_read_as_serde_has_it() {
        const VALID: [&str; 12] = [
            r#"\""#,
            r#"\""#,
            r#"\""#,
            r"\\",
            r"\n",
            r"\u00e9",
            r"\ud83d\udce6",
            "é",
            "a",
            "bc",
            "defgh",
            "0",
        ];
        const RARE: [&str; 5] = ["\"", "\\", "\n", r"\x", r"\u12"];
        let (mut accepted, mut refused) = (0, 0);
        for seed in 0..20_000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            // Some texts have no escapes but quotes.
            let pieces: Vec<_> = VALID.iter().filter(|_| rng.bool()).chain(&VALID[9..]).collect();
            let mut text = String::from('"');
            for _ in 0..rng.usize(..60) {
                text +=
                    if rng.u8(..100) == 0 { RARE[rng.usize(..5)] } else { pieces[rng.usize(..pieces.len())] };
            }
            text += r#"","after":"\\""#;
            let mut values = serde_json::Deserializer::from_str(&text).into_iter::<String>();
            let expected = values.next().unwrap().map(|value| (value.into_bytes(), values.byte_offset()));
            let document = Document::new(text.clone().into()).unwrap();
            let found = document.json().string(0).map(|text| (text.value().into_owned(), text.quoted.end));
            match expected {
                Err(error) if error.to_string().contains("surrogate") => {}
                expected => assert_eq!(found.as_ref().ok(), expected.as_ref().ok(), "{text}"),
            }
            *if found.is_ok() { &mut accepted } else { &mut refused } += 1;
        }
        assert!(accepted > 10_000 && refused > 1000, "{accepted} accepted, {refused} refused");
    }
}
