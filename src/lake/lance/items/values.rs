//! Decoded values as the columns of the lake.

use crate::bytes::little_endian;
use crate::column as stored;
use segscan_columns::{Column, Type, Values};

const DAY_MS: i64 = 86_400_000;

/// `kind` is what [`column_of`](super::schema::column_of) made of the column's field.
pub(super) fn convert(column: stored::Column, kind: &Type) -> Column {
    let stored::Column { len, nulls, values } = column;
    let items_of = |items: Box<stored::Column>| {
        Box::new(convert(*items, kind.children().first().map_or(kind, |field| &field.kind)))
    };
    let values = match values {
        stored::Values::Fixed { width: 0, .. } => return Column::nulls(kind, len),
        stored::Values::Fixed { width, bytes } => fixed(width, bytes, kind),
        stored::Values::Variable { offsets, bytes } => Values::Bytes { offsets, data: bytes },
        stored::Values::FixedList { size, items } => {
            Values::List { offsets: steps(size, len), items: items_of(items) }
        }
        stored::Values::List { offsets, items } => Values::List { offsets, items: items_of(items) },
        stored::Values::Struct(children) => {
            let children = children.into_iter().zip(kind.children());
            Values::Struct(children.map(|(child, field)| convert(child, &field.kind)).collect())
        }
    };
    let mut valid: Vec<_> = nulls.into_iter().map(|is_null| !is_null).collect();
    valid.resize(len, true);
    Column { valid, values }
}

fn fixed(width: usize, bytes: Vec<u8>, kind: &Type) -> Values {
    fn each<const N: usize, T>(bytes: &[u8], read: impl Fn([u8; N]) -> T) -> Vec<T> {
        bytes.as_chunks().0.iter().map(|value| read(*value)).collect()
    }
    match (kind, width) {
        (Type::Boolean, _) => Values::Boolean(each(&bytes, |[byte]| byte != 0)),
        (Type::Float, 2) => Values::Float(each(&bytes, |value| half::f16::from_le_bytes(value).to_f32())),
        (Type::Float, _) => Values::Float(each(&bytes, f32::from_le_bytes)),
        (Type::Double, _) => Values::Double(each(&bytes, f64::from_le_bytes)),
        (Type::Decimal { .. }, _) => Values::Decimal(each(&bytes, i128::from_le_bytes)),
        (Type::FixedBinary(_), _) => {
            Values::Bytes { offsets: steps(width, bytes.len() / width), data: bytes }
        }
        (Type::Date, 8) => Values::Int(each(&bytes, |value| i64::from_le_bytes(value).div_euclid(DAY_MS))),
        (_, 8) => Values::Int(each(&bytes, i64::from_le_bytes)),
        _ => {
            // Shifting up and down again spreads the sign.
            let spare = if matches!(kind, Type::Int { signed: false, .. }) { 0 } else { 64 - 8 * width };
            let widen = |value: &[u8]| (little_endian(value) as i64) << spare >> spare;
            Values::Int(bytes.chunks_exact(width).map(widen).collect())
        }
    }
}

fn steps(size: usize, len: usize) -> Vec<u32> {
    (0..=len).map(|slot| (slot * size) as u32).collect()
}
