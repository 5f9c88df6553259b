//! Reads a run of lines as items, and names a bad one by its number.

use super::lines::Lines;
use super::{dialect, ion};
use segscan::error::{Error, Result};
use segscan::item::{BadLine, Discard, Document, ItemEncoder, Items, PADDING};
use segscan_stored::Change;
use serde_json::Value;

pub fn items(mut lines: Lines, is_changes: bool, name: &str, encoder: &mut dyn ItemEncoder) -> Result<Items> {
    if lines.is_ion {
        lines = rewrite(lines, name, ion::to_json)?;
    }
    if is_changes {
        lines = rewrite(lines, name, write_change)?;
    }
    let Lines { text, places, numbers, is_start, .. } = lines;
    Items::parse_saved(text, &places, encoder).map_err(|BadLine { index, malformed, text }| {
        let refusal = dialect::refusal(name, numbers[index], &text).filter(|_| is_start && index == 0);
        let reason = match dialect::name(&text) {
            Some(dialect) => format!("it is {dialect}"),
            None if !text.starts_with(b"{") => "it does not start with {, as an item does".into(),
            None => malformed.to_string(),
        };
        refusal.unwrap_or_else(|| bad_line(name, numbers[index], &reason))
    })
}

fn bad_line(name: &str, number: u64, reason: &str) -> Error {
    Error::corrupt(format!("{name} cannot be read at line {number}: {reason}"))
}

type Reason = String;

fn rewrite(
    mut lines: Lines,
    name: &str,
    write: fn(&[u8], &mut Vec<u8>) -> std::result::Result<(), Reason>,
) -> Result<Lines> {
    let mut text = Vec::with_capacity(2 * lines.text.len());
    for (place, &number) in lines.places.iter_mut().zip(&lines.numbers) {
        let start = text.len();
        write(&lines.text[place.clone()], &mut text).map_err(|reason| bad_line(name, number, &reason))?;
        *place = start..text.len();
        text.push(b'\n');
    }
    Ok(Lines { text, ..lines })
}

const FIELDS: [&[u8]; 4] = [b"Metadata", b"Keys", b"NewImage", b"OldImage"];

fn write_change(line: &[u8], out: &mut Vec<u8>) -> std::result::Result<(), Reason> {
    let mut text = Vec::with_capacity(line.len() + PADDING);
    text.extend_from_slice(line);
    let document = Document::new(text).map_err(|malformed| malformed.to_string())?;
    let (json, mut values, mut repeats) = (document.json(), [None; FIELDS.len()], false);
    let end = json.fields(0, &mut |name, at| {
        let field = FIELDS.iter().position(|&field| field == name);
        let end = if let Some(1..) = field { Discard.item(json, at)? } else { json.skip(at, 0)? };
        repeats |= field.is_some_and(|field| values[field].replace(json.between(at, end)).is_some());
        Ok(end)
    });
    end.and_then(|end| json.expect_end(end)).map_err(|malformed| malformed.to_string())?;
    let ([Some(metadata), Some(keys), item, old_item], false) = (values, repeats) else {
        return Err("it is not a change, with Metadata and Keys once each".into());
    };
    let time = &serde_json::from_slice::<Value>(metadata).unwrap_or_default()["WriteTimestampMicros"];
    // Exports type it as a number, and AWS's guide shows a bare string.
    let text = time.get("N").unwrap_or(time).as_str();
    let micros = text.and_then(whole_number).or(time.as_u64()).ok_or("it has no WriteTimestampMicros")?;
    Change { keys, item, old_item, micros }.write(out);
    Ok(())
}

/// Ion may spell one with an exponent.
fn whole_number(text: &str) -> Option<u64> {
    let (digits, exponent) = text.split_once('e').unwrap_or((text, "0"));
    digits.parse::<u64>().ok()?.checked_mul(10u64.checked_pow(exponent.parse().ok()?)?)
}
