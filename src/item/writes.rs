//! Typed lines as the requests of BatchWriteItem, and its replies.

use super::document::Document;
use super::json::{Fault, Json, Malformed, Step, Text};
use super::page::read_capacity;
use super::{Digest, Discard, Encoder, Key, read_value};
use std::ops::Range;

/// A line: `{"Item":{…}}` for a put, or `{"Keys":{…}}` for a delete.
#[derive(Clone)]
pub struct WriteLine {
    pub is_delete: bool,
    /// Equal for equal keys, however they are spelt.
    pub key_digest: u64,
    /// Of the item, or of a delete's key.
    place: Range<usize>,
}

impl WriteLine {
    pub fn text_len(&self) -> usize {
        self.place.len()
    }
}

pub struct WriteLines(Document);

impl WriteLines {
    pub fn parse(lines: Vec<u8>, key_names: &[String]) -> Result<(Self, Vec<WriteLine>), Malformed> {
        let (length, mut at, mut parsed) = (lines.len(), 0, Vec::new());
        let document = Document::new(lines)?;
        let json = document.json();
        while at < length {
            let put = json.word(at, b"{\"Item\":");
            let start = put.or_else(|| json.word(at, b"{\"Keys\":")).ok_or(Fault::Syntax.at(at))?;
            let (key_digest, end) = digest_key(json, start, key_names)?;
            parsed.push(WriteLine { is_delete: put.is_none(), key_digest, place: start..end });
            at = json.skip_space(json.expect(end, b'}')?);
        }
        Ok((Self(document), parsed))
    }

    /// Appends the line as a member of `RequestItems`' list.
    pub fn write_request(&self, line: &WriteLine, out: &mut String) {
        out.push_str(if line.is_delete {
            "{\"DeleteRequest\":{\"Key\":"
        } else {
            "{\"PutRequest\":{\"Item\":"
        });
        out.push_str(text(&self.0.json().bytes[line.place.clone()]));
        out.push_str("}}");
    }

    /// Those of the key attributes that the line has.
    pub fn key(&self, line: &WriteLine, key_names: &[String]) -> Key {
        let (json, mut members) = (self.0.json(), Vec::new());
        let valid = json.object(line.place.start, |name, at| {
            let end = json.skip(at, 0)?;
            let member = json.between(name.quoted.end - name.quoted.len(), end);
            members.extend(is_among(name, key_names).then(|| text(member)));
            Ok(end)
        });
        debug_assert!(valid.is_ok(), "the lines were validated when they were parsed");
        Key::new(["{", &members.join(","), "}"].concat())
    }
}

/// The reply to a request that named one table.
pub struct WriteReply {
    /// The digests of their keys.
    pub unprocessed: Vec<u64>,
    pub write_units: Option<f64>,
}

impl WriteReply {
    pub fn parse(body: Vec<u8>, key_names: &[String]) -> Result<Self, Malformed> {
        let document = Document::new(body)?;
        let json = document.json();
        let (mut unprocessed, mut write_units) = (Vec::new(), None);
        let mut read_request = |_, at| -> Step {
            let before = unprocessed.len();
            let end = json.fields(at, &mut |_, at| {
                json.fields(at, &mut |_, at| {
                    let (key_digest, end) = digest_key(json, at, key_names)?;
                    unprocessed.push(key_digest);
                    Ok(end)
                })
            })?;
            if unprocessed.len() == before + 1 { Ok(end) } else { Err(Fault::Syntax.at(at)) }
        };
        let end = json.fields(0, &mut |name, at| match name {
            b"UnprocessedItems" => json.fields(at, &mut |_, at| json.array(at, &mut read_request)),
            b"ConsumedCapacity" => json.array(at, |_, at| read_capacity(json, at, &mut write_units)),
            _ => json.skip(at, 0),
        })?;
        json.expect_end(end)?;
        Ok(Self { unprocessed, write_units })
    }
}

/// Gives the digest of the key of the item at `at`, and the position after the item.
fn digest_key(json: Json, at: usize, names: &[String]) -> Result<(u64, usize), Malformed> {
    let (mut digest, mut scratch) = (Digest::default(), Vec::new());
    let end = json.object(at, |name, at| {
        if !is_among(name, names) {
            return read_value(json, at, &mut Discard, &mut scratch);
        }
        digest.name(name);
        read_value(json, at, &mut digest, &mut scratch)
    })?;
    Ok((digest.sum(), end))
}

fn is_among(name: Text, names: &[String]) -> bool {
    let name = name.value();
    names.iter().any(|wanted| wanted.as_bytes() == &*name)
}

/// The document has been checked to be UTF-8.
fn text(bytes: &[u8]) -> &str {
    simdutf8::basic::from_utf8(bytes).unwrap_or_default()
}
