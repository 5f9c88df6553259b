//! A dataset's fields as the columns of the lake.

use crate::schema as stored;
use segscan::error::{Error, Result};
use segscan_columns::{Field, MARKS_KEY, TimeUnit, Type};

pub(crate) const TIME_UNITS: [(&str, TimeUnit); 4] =
    [("s", TimeUnit::Seconds), ("ms", TimeUnit::Millis), ("us", TimeUnit::Micros), ("ns", TimeUnit::Nanos)];

/// For a top-level field of the dataset at `url`. A list of fixed size is a list like any other, since its items may
/// be null.
pub(crate) fn column_of(top: &stored::Field, url: &str) -> Result<Field> {
    let mut field = plain(top).map_err(|what| {
        Error::unsupported(format!(
            "The column \"{}\" of {url} uses {what}, which no item can hold",
            top.name
        ))
    })?;
    if let Some(marks) = top.metadata.iter().find(|entry| entry.key == MARKS_KEY) {
        field.apply_marks(&String::from_utf8_lossy(&marks.value))?;
    }
    Ok(field)
}

fn plain(field: &stored::Field) -> std::result::Result<Field, String> {
    let mut children = field.children.iter().map(plain).collect::<std::result::Result<Vec<_>, _>>()?;
    let kind = match &field.kind {
        stored::Type::Unsupported(what) => return Err(what.clone()),
        stored::Type::Struct => Some(Type::Struct(children)),
        stored::Type::List => children.pop().map(Box::new).map(Type::List),
        kind => leaf(kind, &field.logical_type),
    };
    let kind = kind.ok_or_else(|| format!("the type {}", field.logical_type))?;
    Ok(Field::new(&field.name, kind).with_nullable(field.nullable))
}

/// `name` is Lance's spelling, which says what the reader has no use for.
fn leaf(kind: &stored::Type, name: &str) -> Option<Type> {
    let words: Vec<_> = name.split(':').collect();
    let unit = || TIME_UNITS.iter().find(|(name, _)| words.get(1) == Some(name)).map(|(_, unit)| *unit);
    Some(match *kind {
        stored::Type::Null | stored::Type::Text => Type::String,
        stored::Type::Bool => Type::Boolean,
        stored::Type::Int(_) if name.starts_with("time") => Type::Time(unit()?),
        stored::Type::Int(width) => Type::Int { bits: width as u8 * 8, signed: true },
        stored::Type::Uint(width) => Type::Int { bits: width as u8 * 8, signed: false },
        stored::Type::Float(8) => Type::Double,
        stored::Type::Float(_) => Type::Float,
        stored::Type::Decimal { width: 16, scale } => {
            let (precision, scale) = (words.get(2)?.parse().ok()?, u8::try_from(scale).ok()?);
            (scale <= precision && precision <= 38).then_some(Type::Decimal { precision, scale })?
        }
        stored::Type::Instant { .. } if name.starts_with("date") => Type::Date,
        stored::Type::Instant { .. } => Type::Timestamp { unit: unit()?, utc: *words.get(2)? != "-" },
        stored::Type::Binary => Type::Binary,
        stored::Type::FixedBinary(length) => Type::FixedBinary(length as u32),
        stored::Type::FixedList(ref item, _) => {
            Type::list(leaf(item, name.split_once(':')?.1.rsplit_once(':')?.0)?)
        }
        _ => return None,
    })
}
