//! Reads attribute values. The compact spelling that DynamoDB sends is matched eight bytes at a time;
//! any other valid spelling takes a slower path to the same calls.

use super::json::{Fault, Json, MAX_DEPTH, Step};
use super::{
    Binary, ColumnSample, Container, Csv, Digest, Encoder, Number, Objects, Pick, Plain, Renderer, Typed,
    simd,
};

/// An [`Encoder`] behind a trait object: one dynamic call per item, and none per value.
pub trait ItemEncoder {
    /// Encodes the item at `at`, and returns the position after it.
    fn item(&mut self, json: Json, at: usize) -> Step;
}

/// The parser is compiled anew for each encoder whose speed users wait on, and once for all the others.
macro_rules! item_encoders {
    ($($encoder:ty => $compiled_for:ty),*) => {$(
        impl ItemEncoder for $encoder {
            fn item(&mut self, json: Json, at: usize) -> Step {
                map::<$compiled_for>(json, at, 0, self, &mut Vec::new())
            }
        }
    )*};
}

item_encoders!(
    Objects => Self, Plain => Self, Typed => Self, Csv<'_> => dyn Encoder,
    Digest => dyn Encoder, ColumnSample => dyn Encoder, Pick<'_> => dyn Encoder, Discard => dyn Encoder
);

/// Feeds one attribute's value to `out`, for an [`ItemEncoder`] of another crate. `scratch` is only room to work in.
#[inline(always)]
pub fn read_value<E: Encoder>(json: Json, at: usize, out: &mut E, scratch: &mut Vec<u8>) -> Step {
    value(json, at, 1, out, scratch)
}

/// An encoder that the parser is compiled for. The rarer types and spellings share the code for `dyn`.
trait Target: Encoder {
    fn as_dyn(&mut self) -> &mut dyn Encoder;
}

impl<E: Encoder> Target for E {
    fn as_dyn(&mut self) -> &mut dyn Encoder {
        self
    }
}

impl Target for dyn Encoder + '_ {
    fn as_dyn(&mut self) -> &mut dyn Encoder {
        self
    }
}

/// Only validates.
pub struct Discard;

impl Encoder for Discard {}

impl Renderer for Discard {
    fn finish(self: Box<Self>) -> Vec<u8> {
        Vec::new()
    }
}

#[inline(never)]
fn map<E: Target + ?Sized>(json: Json, at: usize, depth: usize, out: &mut E, scratch: &mut Vec<u8>) -> Step {
    if depth > MAX_DEPTH {
        return Err(Fault::TooDeep.at(at));
    }
    let container = if depth == 0 { Container::Item } else { Container::Map };
    out.open(container);
    let end = json.object(at, |name, at| {
        out.name(name);
        value(json, at, depth + 1, out, scratch)
    })?;
    out.close(container);
    Ok(end)
}

#[inline(never)]
fn list<E: Target + ?Sized>(json: Json, at: usize, depth: usize, out: &mut E, scratch: &mut Vec<u8>) -> Step {
    if depth > MAX_DEPTH {
        return Err(Fault::TooDeep.at(at));
    }
    out.open(Container::List);
    let end = json.array(at, |index, at| {
        out.element(index);
        value(json, at, depth + 1, out, scratch)
    })?;
    out.close(Container::List);
    Ok(end)
}

#[inline(always)]
fn value<E: Target + ?Sized>(
    json: Json,
    at: usize,
    depth: usize,
    out: &mut E,
    scratch: &mut Vec<u8>,
) -> Step {
    let eight = head(&simd::window(json.bytes, at));
    let six = eight & 0xffff_ffff_ffff;
    let end = if six == head(b"{\"S\":\"\0\0") {
        string(json, at + 6, out)?
    } else if six == head(b"{\"N\":\"\0\0") {
        number(json, at + 6, out, scratch)?
    } else if six == head(b"{\"M\":{\0\0") {
        map(json, at + 5, depth, out, scratch)?
    } else if six == head(b"{\"L\":[\0\0") {
        list(json, at + 5, depth, out, scratch)?
    } else {
        let literal = head(&simd::window(json.bytes, at + 8));
        let is_true = literal as u32 == u32::from_le_bytes(*b"true");
        let is_false = literal & 0xff_ffff_ffff == head(b"false\0\0\0");
        if eight == head(b"{\"BOOL\":") && is_true | is_false {
            out.boolean(is_true);
        } else if eight == head(b"{\"NULL\":") && is_true {
            out.null();
        } else {
            return rare_value(json, at, depth, out.as_dyn(), scratch);
        }
        at + 12 + usize::from(is_false)
    };
    if json.byte(end) == b'}' { Ok(end + 1) } else { members(json, end, true, depth, out.as_dyn(), scratch) }
}

const fn head(text: &[u8; 8]) -> u64 {
    u64::from_le_bytes(*text)
}

/// Sets, binary and other spellings.
#[inline(never)]
fn rare_value(json: Json, at: usize, depth: usize, out: &mut dyn Encoder, scratch: &mut Vec<u8>) -> Step {
    let seven = head(&simd::window(json.bytes, at)) & 0xff_ffff_ffff_ffff;
    let end = if seven == head(b"{\"SS\":[\0") {
        set(json, at + 6, Container::Strings, out, scratch)?
    } else if seven == head(b"{\"NS\":[\0") {
        set(json, at + 6, Container::Numbers, out, scratch)?
    } else if seven == head(b"{\"BS\":[\0") {
        set(json, at + 6, Container::Binaries, out, scratch)?
    } else if seven & 0xffff_ffff_ffff == head(b"{\"B\":\"\0\0") {
        scalar(json, at + 5, Container::Binaries, out, scratch)?
    } else {
        return members(json, json.expect(at, b'{')?, false, depth, out, scratch);
    };
    if json.byte(end) == b'}' { Ok(end + 1) } else { members(json, end, true, depth, out, scratch) }
}

/// Reads the rest of a value's object in any spelling. `typed` says that a member gave the value already.
#[inline(never)]
fn members(
    json: Json,
    mut at: usize,
    mut typed: bool,
    depth: usize,
    out: &mut dyn Encoder,
    scratch: &mut Vec<u8>,
) -> Step {
    let mut first = !typed;
    loop {
        if let Some(end) = json.accept(at, b'}') {
            return if typed { Ok(end) } else { Err(Fault::NoType.at(at)) };
        }
        let name = json.string(if first { at } else { json.expect(at, b',')? })?;
        first = false;
        at = json.expect(name.quoted.end, b':')?;
        // Some emulators write every type, with null for those that do not apply.
        if !matches!(json.byte(at), b'"' | b'[')
            && let Some(end) = json.word(at, b"null")
        {
            at = end;
            continue;
        }
        let boolean = || {
            json.word(at, b"true").map(|end| (true, end)).or(json.word(at, b"false").map(|end| (false, end)))
        };
        at = match &*name.value() {
            b"S" => scalar(json, at, Container::Strings, out, scratch)?,
            b"N" => scalar(json, at, Container::Numbers, out, scratch)?,
            b"B" => scalar(json, at, Container::Binaries, out, scratch)?,
            b"SS" => set(json, at, Container::Strings, out, scratch)?,
            b"NS" => set(json, at, Container::Numbers, out, scratch)?,
            b"BS" => set(json, at, Container::Binaries, out, scratch)?,
            b"M" => map(json, at, depth, out, scratch)?,
            b"L" => list(json, at, depth, out, scratch)?,
            b"BOOL" => boolean().inspect(|&(value, _)| out.boolean(value)).ok_or(Fault::Syntax.at(at))?.1,
            b"NULL" => boolean().inspect(|_| out.null()).ok_or(Fault::Syntax.at(at))?.1,
            _ => {
                at = json.skip(at, depth)?;
                continue;
            }
        };
        if std::mem::replace(&mut typed, true) {
            return Err(Fault::TwoTypes.at(at));
        }
    }
}

#[inline(never)]
fn set(json: Json, at: usize, kind: Container, out: &mut dyn Encoder, scratch: &mut Vec<u8>) -> Step {
    out.open(kind);
    let end = json.array(at, |index, at| {
        out.element(index);
        scalar(json, at, kind, out, scratch)
    })?;
    out.close(kind);
    Ok(end)
}

/// Reads a value of the type that a set of this `kind` holds.
#[inline(never)]
fn scalar(json: Json, at: usize, kind: Container, out: &mut dyn Encoder, scratch: &mut Vec<u8>) -> Step {
    let first = json.expect(at, b'"')?;
    match kind {
        Container::Strings => string(json, first, out),
        Container::Numbers => number(json, first, out, scratch),
        _ => {
            let text = json.string_from(first)?;
            out.binary(Binary::new(&text.value()).ok_or(Fault::BadBinary.at(first))?);
            Ok(text.quoted.end)
        }
    }
}

#[inline(always)]
fn string<E: Target + ?Sized>(json: Json, first: usize, out: &mut E) -> Step {
    let text = json.string_from(first)?;
    out.string(text);
    Ok(text.quoted.end)
}

#[inline(always)]
fn number<E: Target + ?Sized>(json: Json, first: usize, out: &mut E, scratch: &mut Vec<u8>) -> Step {
    let (number, end) = Number::read(json, first, scratch)?;
    out.number(number);
    Ok(end)
}
