//! The tape from which `js/decode.ts` builds JS objects.
//!
//! `JSON.parse` spends most of its time on names, numbers and short strings. Here each name is sent once a page,
//! numbers are sent as doubles, and short strings are cut from one text. The sections, in order:
//!
//! | Section   | Holds                                                               |
//! |-----------|---------------------------------------------------------------------|
//! | `long`    | long ASCII strings, each after a 32-bit length                      |
//! | `short`   | short ASCII strings, end to end                                     |
//! | `strings` | a JSON array of all other strings, in ASCII or else in UTF-16       |
//! | `names`   | a JSON array                                                        |
//! | `tape`    | a 32-bit word for each value: its name's index × 256 + its [`Kind`] |
//! | `doubles` | numbers                                                             |
//! | `binary`  | binary values, end to end                                           |
//!
//! Then come seven words: where each of the first six sections ends, and the number of items.

use super::buffer::Buffer;
use super::names::Names;
use super::utf16::to_utf16;
use super::{Binary, Container, Encoder, Number, Renderer, Text, escapes, simd};
use miniserde::Deserialize;

/// V8 copies a substring of up to 12 characters. A longer one would keep the whole section alive.
const MAX_SHORT: usize = 12;
/// From this length a call to `TextDecoder` costs less than `JSON.parse` does.
const MIN_LONG: usize = 2048;
/// The same with escapes, which slow `JSON.parse` down.
const MIN_LONG_ESCAPED: usize = 256;

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Eq)]
pub enum Numbers {
    /// Those that a double would change are left to JS as text.
    #[default]
    #[serde(rename = "exact")]
    Exact,
    /// All are left to JS as text.
    #[serde(rename = "text")]
    Text,
}

/// A kind of up to [`MAX_SHORT`] is a short string of that length.
#[derive(Clone, Copy)]
enum Kind {
    String = 13,
    Double,
    /// Its text is among the strings.
    Number,
    False,
    True,
    Null,
    LongString,
    /// The next two words are an unsigned integer.
    BigInt,
    /// From here on, the next word is a count of bytes or of members.
    Binary,
    Map,
    List,
    Set,
    /// A list whose members are all doubles, and have no words.
    Doubles,
}

#[derive(Clone, Copy, Default)]
struct Level {
    /// Where the container's word is.
    at: usize,
    members: u32,
    doubles_before: usize,
}

pub struct Objects {
    numbers: Numbers,
    /// Has room for all sections, which `finish` puts behind it.
    long: Vec<u8>,
    binary: Buffer,
    tape: Buffer,
    doubles: Buffer,
    short: Buffer,
    strings: Buffer,
    names: Names,
    /// The index of the next value's name, times 256.
    name: u32,
    level: Level,
    parents: Vec<Level>,
}

impl Objects {
    pub fn new(numbers: Numbers, capacity: usize) -> Self {
        let [tape, doubles, short, mut strings] = [(); 4].map(|()| Buffer::with_capacity(capacity / 8));
        strings.put(b"[");
        let (binary, names, level, parents) = Default::default();
        Self {
            numbers,
            long: Vec::with_capacity(capacity),
            binary,
            tape,
            doubles,
            short,
            strings,
            names,
            name: 0,
            level,
            parents,
        }
    }

    #[inline(always)]
    fn word(&mut self, kind: u32) {
        self.level.members += 1;
        self.tape.put(&(self.name | kind).to_le_bytes());
    }

    /// Gives whether it has taken the string, which it does if that is ASCII.
    #[inline(never)]
    fn long_string(&mut self, text: Text) -> bool {
        let (inner, start) = (text.inner().bytes(), self.long.len() + 4);
        if !simd::is_ascii(inner) {
            return false;
        }
        self.long.extend([0; 4]);
        if text.escaped {
            escapes::unescape(inner, &mut self.long);
            if !simd::is_ascii(&self.long[start..]) {
                self.long.truncate(start - 4);
                return false;
            }
        } else {
            self.long.extend_from_slice(inner);
        }
        let length = (self.long.len() - start) as u32;
        self.long[start - 4..start].copy_from_slice(&length.to_le_bytes());
        self.word(Kind::LongString as u32);
        true
    }

    #[inline(never)]
    fn wide_number(&mut self, number: Number) {
        if let Some(integer) = number.unsigned().filter(|_| self.numbers == Numbers::Exact) {
            self.word(Kind::BigInt as u32);
            return self.tape.put(&integer.to_le_bytes());
        }
        let text = number.text.bytes();
        self.word(Kind::Number as u32);
        self.strings.put(b"\"");
        self.strings.extend(text);
        self.strings.put(b"\",");
    }
}

impl Renderer for Objects {
    fn finish(mut self: Box<Self>) -> Vec<u8> {
        self.strings.drop_comma();
        self.strings.put(b"]");
        // Node and workerd decode UTF-8 slowly once it holds anything but ASCII.
        if !simd::is_ascii(self.strings.as_slice()) {
            self.strings = to_utf16(&mut self.strings);
        }
        let names = self.names.finish();
        let sections = [&self.short, &self.strings, &names, &self.tape, &self.doubles, &self.binary];
        let (mut out, mut footer) = (self.long, Vec::new());
        for section in sections {
            footer.extend((out.len() as u32).to_le_bytes());
            out.extend_from_slice(section.as_slice());
        }
        footer.extend(self.level.members.to_le_bytes());
        out.extend(footer);
        out.shrink_to_fit();
        out
    }
}

impl Encoder for Objects {
    #[inline(always)]
    fn open(&mut self, container: Container) {
        let level = Level { at: self.tape.len(), members: 0, doubles_before: self.doubles.len() };
        self.word(match container {
            Container::Item | Container::Map => Kind::Map,
            Container::List => Kind::List,
            _ => Kind::Set,
        } as u32);
        self.tape.put(&[0; 4]);
        self.parents.push(std::mem::replace(&mut self.level, level));
    }

    #[inline(always)]
    fn close(&mut self, container: Container) {
        let Level { at, members, doubles_before } = self.level;
        self.level = self.parents.pop().unwrap_or_default();
        self.tape.overwrite(at + 4, &members.to_le_bytes());
        let (count, first) = (members as usize, at + 8);
        let all_doubles =
            self.doubles.len() - doubles_before == 8 * count && self.tape.len() - first == 4 * count;
        if container == Container::List && all_doubles && count > 0 {
            self.tape.overwrite(at, &[Kind::Doubles as u8]);
            self.tape.truncate(first);
        }
    }

    #[inline(always)]
    fn name(&mut self, name: Text) {
        self.name = self.names.index(name) << 8;
    }

    #[inline(always)]
    fn string(&mut self, text: Text) {
        let len = text.quoted.len() - 2;
        if len <= MAX_SHORT && !text.escaped {
            let start = text.start();
            if simd::non_ascii(start) & ((1 << len) - 1) == 0 {
                self.short.put_short(start, len);
                return self.word(len as u32);
            }
        } else if len >= if text.escaped { MIN_LONG_ESCAPED } else { MIN_LONG } && self.long_string(text) {
            return;
        }
        self.strings.put_span(text.quoted, b',');
        self.word(Kind::String as u32);
    }

    #[inline(always)]
    fn number(&mut self, number: Number) {
        match number.double() {
            Some(double) if self.numbers == Numbers::Exact => {
                self.doubles.put(&double.to_le_bytes());
                self.word(Kind::Double as u32);
            }
            _ => self.wide_number(number),
        }
    }

    fn binary(&mut self, binary: Binary) {
        self.word(Kind::Binary as u32);
        self.tape.put(&(binary.byte_len() as u32).to_le_bytes());
        binary.decode_into(self.binary.grow(binary.byte_len()));
    }

    #[inline(always)]
    fn boolean(&mut self, value: bool) {
        self.word(if value { Kind::True } else { Kind::False } as u32);
    }

    #[inline(always)]
    fn null(&mut self) {
        self.word(Kind::Null as u32);
    }
}
