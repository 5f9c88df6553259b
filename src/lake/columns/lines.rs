//! Turns columns back into typed lines.

use crate::time::{date_text, time_text, timestamp_text};
use crate::{Batch, Column, Field, Schema, Type, Values, span};
use base64::{Engine, engine::general_purpose::STANDARD};
use segscan::error::{Error, Result};
use segscan_item::{Discard, Document, escape, read_value};
use std::ops::Range;

/// Appends a `{"Item":{…}}` line for each of `rows`. The batch may come from a damaged file.
pub fn write_lines(schema: &Schema, batch: &Batch, rows: Range<usize>, out: &mut Vec<u8>) -> Result<()> {
    let columns = || schema.fields.iter().zip(&batch.columns);
    if schema.fields.len() != batch.columns.len() || rows.end > batch.rows {
        return Err(Error::corrupt("The columns do not match their schema"));
    }
    if let Some((field, _)) = columns().find(|(field, column)| !column.is_sound(&field.kind, batch.rows)) {
        return Err(Error::corrupt(format!(
            "The column \"{}\" does not match its type or its length",
            field.name
        )));
    }
    let views = columns().map(|(field, column)| View::new(field, column, schema.no_null_structs));
    let (extras, views): (Vec<_>, Vec<_>) = views.partition(|view| view.field.is_extra);
    let mut overridden = Vec::new();
    for row in rows {
        out.extend_from_slice(b"{\"Item\":{");
        overridden.clear();
        for extra in extras.iter().filter(|extra| extra.column.valid[row]) {
            extra.write_extra(row, &mut overridden, out).ok_or_else(|| {
                Error::corrupt(format!(
                    "The column \"{}\" holds what is not an object of typed JSON",
                    extra.field.name
                ))
            })?;
        }
        for view in &views {
            if !overridden.iter().any(|name| name == view.field.attribute().as_bytes()) {
                view.write_member(row, out).ok_or_else(|| {
                    Error::unsupported(format!(
                        "The column \"{}\" holds a value that no item can: NaN, an infinity, a time out of range, \
                         or a map's key that is null or nested",
                        view.field.name
                    ))
                })?;
            }
        }
        close(out, b"}}\n");
    }
    Ok(())
}

/// A sound column with its field. Each value that it writes ends with a comma.
struct View<'a> {
    field: &'a Field,
    column: &'a Column,
    /// The attribute's name as JSON, and a colon.
    label: Vec<u8>,
    children: Vec<View<'a>>,
    may_be_hollow: bool,
}

impl<'a> View<'a> {
    fn new(field: &'a Field, column: &'a Column, no_null_structs: bool) -> Self {
        let mut label = vec![b'"'];
        escape(field.attribute().as_bytes(), &mut label);
        label.extend_from_slice(b"\":");
        let children = field.kind.children().iter().zip(column.children());
        Self {
            field,
            column,
            label,
            children: children.map(|(field, column)| Self::new(field, column, no_null_structs)).collect(),
            may_be_hollow: no_null_structs && matches!(field.kind, Type::Struct(_)),
        }
    }

    fn has(&self, slot: usize) -> bool {
        self.column.valid[slot] && (!self.may_be_hollow || self.children.iter().any(|child| child.has(slot)))
    }

    fn write_extra(&self, row: usize, names: &mut Vec<Vec<u8>>, out: &mut Vec<u8>) -> Option<()> {
        let Values::Bytes { offsets, data } = &self.column.values else { return None };
        let document = Document::new(data[span(offsets, row)].into()).ok()?;
        let json = document.json();
        let end = json.object(0, |name, at| {
            let end = read_value(json, at, &mut Discard, &mut Vec::new())?;
            let member = json.between(name.quoted.end - name.quoted.len(), end);
            out.extend(member.iter().map(|&byte| if byte == b'\n' { b' ' } else { byte }));
            out.push(b',');
            names.push(name.value().into());
            Ok(end)
        });
        json.expect_end(end.ok()?).ok()
    }

    fn write_member(&self, slot: usize, out: &mut Vec<u8>) -> Option<()> {
        if self.field.holds_null || self.has(slot) {
            out.extend_from_slice(&self.label);
            self.write_value(slot, out)?;
        }
        Some(())
    }

    fn write_value(&self, slot: usize, out: &mut Vec<u8>) -> Option<()> {
        if !self.has(slot) {
            out.extend_from_slice(b"{\"NULL\":true},");
            return Some(());
        }
        match (&self.field.kind, &self.column.values) {
            (_, Values::Boolean(values)) => {
                out.extend_from_slice(if values[slot] { b"{\"BOOL\":true}," } else { b"{\"BOOL\":false}," });
            }
            (_, Values::Struct(_)) => {
                out.extend_from_slice(b"{\"M\":{");
                self.children.iter().try_for_each(|child| child.write_member(slot, out))?;
                close(out, b"}},");
            }
            (Type::Map(_), Values::List { offsets, .. }) => {
                let [keys, values] = &*self.children[0].children else { return None };
                out.extend_from_slice(b"{\"M\":{");
                for entry in span(offsets, slot) {
                    keys.write_text(entry, out)?;
                    out.push(b':');
                    values.write_value(entry, out)?;
                }
                close(out, b"}},");
            }
            // Another writer may have put a null into a set, which only a list can hold.
            (Type::Set(_), Values::List { offsets, items })
                if !items.valid[span(offsets, slot)].contains(&false) =>
            {
                out.extend_from_slice(&[b'{', b'"', self.children[0].letter(), b'S', b'"', b':', b'[']);
                for member in span(offsets, slot) {
                    self.children[0].write_text(member, out)?;
                    out.push(b',');
                }
                close(out, b"]},");
            }
            (_, Values::List { offsets, .. }) => {
                out.extend_from_slice(b"{\"L\":[");
                span(offsets, slot).try_for_each(|element| self.children[0].write_value(element, out))?;
                close(out, b"]},");
            }
            (&Type::Vector(length), Values::Float(values)) => {
                out.extend_from_slice(b"{\"L\":[");
                for &value in &values[slot * length as usize..][..length as usize] {
                    out.extend_from_slice(b"{\"N\":\"");
                    write_float(zmij::Buffer::new().format(value), out)?;
                    out.extend_from_slice(b"\"},");
                }
                close(out, b"]},");
            }
            _ => {
                out.extend_from_slice(&[b'{', b'"', self.letter(), b'"', b':']);
                self.write_text(slot, out)?;
                out.extend_from_slice(b"},");
            }
        }
        Some(())
    }

    fn letter(&self) -> u8 {
        match self.field.kind {
            Type::Int { .. } | Type::Float | Type::Double | Type::Decimal { .. } => b'N',
            Type::Binary | Type::FixedBinary(_) => b'B',
            _ => b'S',
        }
    }

    /// A plain value as a JSON string.
    fn write_text(&self, slot: usize, out: &mut Vec<u8>) -> Option<()> {
        self.has(slot).then(|| out.push(b'"'))?;
        match (&self.field.kind, &self.column.values) {
            (Type::String, Values::Bytes { offsets, data }) => escape(&data[span(offsets, slot)], out),
            (_, Values::Bytes { offsets, data }) => {
                out.extend(STANDARD.encode(&data[span(offsets, slot)]).bytes())
            }
            (Type::Int { bits: 64, signed: false }, Values::Int(values)) => {
                out.extend_from_slice(itoa::Buffer::new().format(values[slot] as u64).as_bytes());
            }
            (Type::Date, Values::Int(values)) => out.extend(date_text(values[slot])?.bytes()),
            (&Type::Time(unit), Values::Int(values)) => out.extend(time_text(values[slot], unit)?.bytes()),
            (&Type::Timestamp { unit, utc }, Values::Int(values)) => {
                out.extend(timestamp_text(values[slot], unit, utc)?.bytes());
            }
            (_, Values::Int(values)) => {
                out.extend_from_slice(itoa::Buffer::new().format(values[slot]).as_bytes())
            }
            (Type::Float, Values::Float(values)) => {
                write_float(zmij::Buffer::new().format(values[slot]), out)?
            }
            (_, Values::Double(values)) => write_float(zmij::Buffer::new().format(values[slot]), out)?,
            (&Type::Decimal { scale, .. }, Values::Decimal(values)) => {
                write_decimal(values[slot], scale, out)
            }
            (_, Values::Boolean(values)) => {
                out.extend_from_slice(if values[slot] { b"true" } else { b"false" })
            }
            _ => return None,
        }
        out.push(b'"');
        Some(())
    }
}

fn close(out: &mut Vec<u8>, end: &[u8; 3]) {
    out.pop_if(|last| *last == b',');
    out.extend_from_slice(end);
}

/// NaN and the infinities end in a letter.
fn write_float(printed: &str, out: &mut Vec<u8>) -> Option<()> {
    out.extend_from_slice(printed.strip_suffix(".0").unwrap_or(printed).as_bytes());
    out.last().filter(|last| last.is_ascii_digit()).map(drop)
}

/// Writes it without spare zeros.
pub fn write_decimal(unscaled: i128, scale: u8, out: &mut Vec<u8>) {
    let (mut buffer, scale) = (itoa::Buffer::new(), usize::from(scale));
    let digits = match u64::try_from(unscaled.unsigned_abs()) {
        Ok(short) => buffer.format(short),
        Err(_) => buffer.format(unscaled.unsigned_abs()),
    };
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    if unscaled < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole.as_bytes() });
    let significant = fraction.trim_end_matches('0');
    if !significant.is_empty() {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(significant.as_bytes());
    }
}
