//! JSON tokens. Positions are passed and returned by value, which keeps them in registers.

use super::document::PADDING;
use super::escapes;
use super::simd::{self, LANES};
use std::{borrow::Cow, fmt};

/// DynamoDB nests values 32 deep.
pub const MAX_DEPTH: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Syntax,
    NotUtf8,
    TooDeep,
    NoType,
    TwoTypes,
    BadNumber,
    BadBinary,
    NoItems,
    WrongCount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed {
    pub fault: Fault,
    pub at: usize,
}

impl Fault {
    #[cold]
    pub(super) fn at(self, at: usize) -> Malformed {
        Malformed { fault: self, at }
    }
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = match self.fault {
            Fault::Syntax => "it is cut short or is not DynamoDB JSON",
            Fault::NotUtf8 => "it is not UTF-8",
            Fault::TooDeep => "it nests more than 128 levels deep, and DynamoDB allows 32",
            Fault::NoType => "a value has no known DynamoDB type",
            Fault::TwoTypes => "a value is given twice",
            Fault::BadNumber => "a number is malformed or outside DynamoDB's range",
            Fault::BadBinary => "a binary value is not base64",
            Fault::NoItems => "it holds no Items",
            Fault::WrongCount => "its Count differs from the number of its Items",
        };
        write!(f, "{what} (at byte {})", self.at)
    }
}

/// The position after what was read.
pub type Step = Result<usize, Malformed>;

/// Some bytes in a padded buffer, so that they can be read in windows that reach past their end.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    source: &'a [u8],
    start: usize,
    pub end: usize,
}

impl<'a> Span<'a> {
    #[inline(always)]
    pub fn new(source: &'a [u8], start: usize, end: usize) -> Self {
        Self { source, start, end }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.end - self.start
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.source[self.start..self.end]
    }

    /// The `N` bytes from `offset` on, whether or not they belong to the span.
    #[inline(always)]
    pub fn window<const N: usize>(self, offset: usize) -> [u8; N] {
        simd::window(self.source, self.start + offset)
    }

    #[inline(always)]
    pub fn with_slack<const N: usize>(self) -> Option<&'a [u8; N]> {
        self.source.get(self.start..self.start.wrapping_add(N))?.first_chunk()
    }
}

/// A valid JSON string.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    /// As it was spelt, quotes included.
    pub quoted: Span<'a>,
    pub escaped: bool,
}

impl<'a> Text<'a> {
    /// The bytes after the opening quote, whether or not they belong to the string.
    #[inline(always)]
    pub fn start(self) -> [u8; LANES] {
        self.quoted.window(1)
    }

    /// What stands between the quotes.
    #[inline(always)]
    pub fn inner(self) -> Span<'a> {
        Span::new(self.quoted.source, self.quoted.start + 1, self.quoted.end - 1)
    }

    /// The string's value as UTF-8. Half of a surrogate pair becomes U+FFFD.
    #[inline(always)]
    pub fn value(self) -> Cow<'a, [u8]> {
        let inner = self.inner().bytes();
        if self.escaped { Cow::Owned(unescaped(inner)) } else { Cow::Borrowed(inner) }
    }
}

#[inline(never)]
fn unescaped(inner: &[u8]) -> Vec<u8> {
    let mut value = Vec::new();
    escapes::unescape(inner, &mut value);
    value
}

/// A view of a [`Document`](super::document::Document). Methods that read a token allow whitespace before it, and expect none.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) stops: &'a [u8],
}

impl<'a> Json<'a> {
    #[inline(always)]
    pub fn byte(self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }

    /// The text between two positions that reading has given.
    #[inline(always)]
    pub fn between(self, start: usize, end: usize) -> &'a [u8] {
        &self.bytes[start..end]
    }

    #[cold]
    pub fn skip_space(self, mut at: usize) -> usize {
        while matches!(self.byte(at), b' ' | b'\t' | b'\n' | b'\r') {
            at += 1;
        }
        at
    }

    #[inline(always)]
    pub fn accept(self, at: usize, token: u8) -> Option<usize> {
        match self.byte(at) {
            byte if byte == token => Some(at + 1),
            byte if byte > b' ' => None,
            _ => {
                let at = self.skip_space(at);
                (self.byte(at) == token).then_some(at + 1)
            }
        }
    }

    #[inline(always)]
    pub fn expect(self, at: usize, token: u8) -> Step {
        self.accept(at, token).ok_or(Malformed { fault: Fault::Syntax, at })
    }

    pub fn word(self, at: usize, word: &[u8]) -> Option<usize> {
        let at = self.skip_space(at);
        self.bytes.get(at..)?.starts_with(word).then_some(at + word.len())
    }

    pub fn expect_end(self, at: usize) -> Result<(), Malformed> {
        if self.skip_space(at) + PADDING == self.bytes.len() { Ok(()) } else { Err(Fault::Syntax.at(at)) }
    }

    #[inline(always)]
    pub fn string(self, at: usize) -> Result<Text<'a>, Malformed> {
        self.string_from(self.expect(at, b'"')?)
    }

    /// The string whose opening quote is the byte before `first`.
    #[inline(always)]
    pub fn string_from(self, first: usize) -> Result<Text<'a>, Malformed> {
        let stop = self.next_stop(first);
        let escaped = self.byte(stop) != b'"';
        let last = if escaped { self.closing_quote(stop)? } else { stop };
        Ok(Text { quoted: Span::new(self.bytes, first - 1, last + 1), escaped })
    }

    /// The first quote, backslash or control character from `at` on. The padding ends every search.
    #[inline(always)]
    pub fn next_stop(self, mut at: usize) -> usize {
        loop {
            let Some(stops) = self.stops.get(at / 8..at / 8 + 8).and_then(<[u8]>::first_chunk) else {
                return at;
            };
            let stops = u64::from_le_bytes(*stops) >> (at % 8);
            if stops != 0 {
                return at + stops.trailing_zeros() as usize;
            }
            at = at / 8 * 8 + 64;
        }
    }

    /// Of a string that has an escape, or a fault, at `at`.
    #[inline(never)]
    fn closing_quote(self, mut at: usize) -> Step {
        while self.byte(at) != b'"' {
            let length = self.bytes.get(at..).and_then(escapes::length).ok_or(Fault::Syntax.at(at))?;
            let is_quote = self.byte(at + 1) == b'"';
            at =
                if is_quote { escapes::pass_quotes(self.bytes, at + 2) } else { self.next_stop(at + length) };
        }
        Ok(at)
    }

    /// Calls `member` with each name and the position of its value.
    #[inline(always)]
    pub fn object(self, at: usize, mut member: impl FnMut(Text<'a>, usize) -> Step) -> Step {
        let mut at = self.expect(at, b'{')?;
        if let Some(end) = self.accept(at, b'}') {
            return Ok(end);
        }
        loop {
            let name = self.string(at)?;
            at = member(name, self.expect(name.quoted.end, b':')?)?;
            match self.accept(at, b',') {
                Some(next) => at = next,
                None => return self.expect(at, b'}'),
            }
        }
    }

    /// As [`Json::object`], for the fields of a reply: one that is null counts as left out.
    pub fn fields(self, at: usize, field: &mut dyn FnMut(&[u8], usize) -> Step) -> Step {
        self.object(at, |name, at| self.word(at, b"null").map_or_else(|| field(&name.value(), at), Ok))
    }

    /// Calls `element` with each index and position.
    #[inline(always)]
    pub fn array(self, at: usize, mut element: impl FnMut(usize, usize) -> Step) -> Step {
        let mut at = self.expect(at, b'[')?;
        if let Some(end) = self.accept(at, b']') {
            return Ok(end);
        }
        let mut index = 0;
        loop {
            at = element(index, at)?;
            index += 1;
            match self.accept(at, b',') {
                Some(next) => at = next,
                None => return self.expect(at, b']'),
            }
        }
    }

    /// A JSON number, as opposed to DynamoDB's numbers, which are strings.
    pub fn float(self, at: usize) -> Result<(f64, usize), Malformed> {
        let at = self.skip_space(at);
        let mut end = at;
        while matches!(self.byte(end), b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E') {
            end += 1;
        }
        let value = self
            .bytes
            .get(at..end)
            .and_then(|text| miniserde::json::from_str(str::from_utf8(text).ok()?).ok());
        value.map(|value| (value, end)).ok_or(Fault::Syntax.at(at))
    }

    /// Validates any value and passes over it.
    pub fn skip(self, at: usize, depth: usize) -> Step {
        if depth > MAX_DEPTH {
            return Err(Fault::TooDeep.at(at));
        }
        match self.byte(self.skip_space(at)) {
            b'"' => Ok(self.string(at)?.quoted.end),
            b'{' => self.object(at, |_, at| self.skip(at, depth + 1)),
            b'[' => self.array(at, |_, at| self.skip(at, depth + 1)),
            _ => match [&b"true"[..], b"false", b"null"].iter().find_map(|word| self.word(at, word)) {
                Some(end) => Ok(end),
                None => Ok(self.float(at)?.1),
            },
        }
    }
}
