//! Files of changes give items of one shape, which `changes()` takes as they are and a writer as puts and deletes.

use segscan::error::{Error, Result};
use segscan::item::{Discard, Document, ItemEncoder, Json, Step};

/// One change, whose parts are maps in DynamoDB JSON.
pub struct Change<'a> {
    pub keys: &'a [u8],
    /// `None` for a delete.
    pub item: Option<&'a [u8]>,
    pub old_item: Option<&'a [u8]>,
    pub micros: u64,
}

impl Change<'_> {
    /// Appends it as a typed item, without a line end.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend(format!(r#"{{"Item":{{"micros":{{"S":"{}"}}"#, self.micros).as_bytes());
        for (name, map) in [("keys", Some(self.keys)), ("item", self.item), ("oldItem", self.old_item)] {
            let Some(map) = map else { continue };
            [b",\"", name.as_bytes(), b"\":{\"M\":", map, b"}"]
                .iter()
                .for_each(|text| out.extend_from_slice(text));
        }
        out.extend(b"}}");
    }
}

/// Turns the typed lines of changes into `{"Item":{…}}` for a put and `{"Keys":{…}}` for a delete.
pub fn to_writes(lines: Vec<u8>) -> Result<Vec<u8>> {
    let (length, mut at) = (lines.len(), 0);
    let (document, mut out) = (Document::of_utf8(lines), Vec::with_capacity(length));
    let json = document.json();
    while at < length {
        let (mut keys, mut item) = (None, None);
        let end = json.fields(at, &mut |_, at| {
            json.fields(at, &mut |name, at| match name {
                b"keys" => read_map(json, at, &mut keys),
                b"item" => read_map(json, at, &mut item),
                b"oldItem" => read_map(json, at, &mut None),
                _ => json.skip(at, 0),
            })
        });
        let (Ok(end), Some(keys)) = (end, keys) else { return Err(Error::corrupt("A change has no keys")) };
        let (wrapper, map) = item.map_or((b"{\"Keys\":", keys), |item| (b"{\"Item\":", item));
        [wrapper, map, b"}\n"].iter().for_each(|text| out.extend_from_slice(text));
        at = json.skip_space(end);
    }
    Ok(out)
}

/// Reads `{"M":{…}}`.
fn read_map<'a>(json: Json<'a>, at: usize, map: &mut Option<&'a [u8]>) -> Step {
    json.fields(at, &mut |_, at| Discard.item(json, at).inspect(|&end| *map = Some(json.between(at, end))))
}
