//! A table's `schemaString`, to and from columns.

use segscan::error::{Error, Result};
use segscan_columns::{Field, MARKS_KEY, TimeUnit, Type};
use serde_json::{Value, json};

const SCALARS: [(&str, Type); 12] = [
    ("string", Type::String),
    ("binary", Type::Binary),
    ("boolean", Type::Boolean),
    ("byte", Type::Int { bits: 8, signed: true }),
    ("short", Type::Int { bits: 16, signed: true }),
    ("integer", Type::INT32),
    ("long", Type::INT64),
    ("float", Type::Float),
    ("double", Type::Double),
    ("date", Type::Date),
    ("timestamp", Type::Timestamp { unit: TimeUnit::Micros, utc: true }),
    ("timestamp_ntz", Type::Timestamp { unit: TimeUnit::Micros, utc: false }),
];

/// `url` is the table's.
pub fn parse(url: &str, schema_string: &str) -> Result<Vec<Field>> {
    let schema: Value = serde_json::from_str(schema_string).unwrap_or_default();
    let columns = schema["fields"].as_array();
    let columns = columns.ok_or_else(|| Error::corrupt(format!("The schema of {url} is damaged")))?;
    let column = |column: &Value| {
        let mut field = parse_field(column).map_err(|kind| {
            let name = &column["name"];
            Error::unsupported(format!("The column {name} of {url} has the type {kind}, which segscan lacks"))
        })?;
        if let Some(marks) = column["metadata"][MARKS_KEY].as_str() {
            field.apply_marks(marks)?;
        }
        Ok(field)
    };
    columns.iter().map(column).collect()
}

/// The error is the type that is not understood.
fn parse_field(field: &Value) -> std::result::Result<Field, &Value> {
    member(field["name"].as_str().ok_or(field)?, &field["type"], &field["nullable"])
}

fn member<'a>(name: &str, kind: &'a Value, nullable: &Value) -> std::result::Result<Field, &'a Value> {
    let parsed = match (kind.as_str(), kind["type"].as_str()) {
        (Some(scalar), _) => parse_scalar(scalar).ok_or(kind)?,
        (_, Some("array")) => {
            Type::List(member("element", &kind["elementType"], &kind["containsNull"])?.into())
        }
        (_, Some("map")) => Type::map_of(
            member("key", &kind["keyType"], &Value::Null)?.kind,
            member("value", &kind["valueType"], &kind["valueContainsNull"])?,
        ),
        (_, Some("struct")) => {
            let fields = kind["fields"].as_array().filter(|fields| !fields.is_empty()).ok_or(kind)?;
            Type::Struct(fields.iter().map(parse_field).collect::<std::result::Result<_, _>>()?)
        }
        _ => return Err(kind),
    };
    Ok(Field::new(name, parsed).with_nullable(nullable != false))
}

fn parse_scalar(name: &str) -> Option<Type> {
    let known = SCALARS.into_iter().find(|(known, _)| *known == name);
    known.map(|(_, kind)| kind).or_else(|| Type::parse_decimal(name))
}

/// Adds columns to a schema, or to none. Those that it has stay as they are, comments and all.
pub fn extend(schema_string: Option<&str>, added: &[&Field]) -> Result<String> {
    let old: Value = schema_string.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let mut columns = old["fields"].as_array().cloned().unwrap_or_default();
    for field in added {
        let mut column = spell_field(field)?;
        if let Some(marks) = field.marks() {
            column["metadata"][MARKS_KEY] = marks.into();
        }
        columns.push(column);
    }
    Ok(json!({ "type": "struct", "fields": columns }).to_string())
}

fn spell_field(field: &Field) -> Result<Value> {
    Ok(json!({ "name": field.name, "type": spell_type(field)?, "nullable": field.nullable, "metadata": {} }))
}

fn spell_type(field: &Field) -> Result<Value> {
    let lacking = || Error::unsupported(format!("Delta has no type for the column \"{}\"", field.name));
    Ok(match &field.kind {
        Type::Decimal { precision, scale } => format!("decimal({precision},{scale})").into(),
        Type::List(element) | Type::Set(element) => {
            json!({ "type": "array", "elementType": spell_type(element)?, "containsNull": element.nullable })
        }
        Type::Map(entry) => {
            let [key, value] = entry.kind.children() else { return Err(lacking()) };
            let (key_type, value_type) = (spell_type(key)?, spell_type(value)?);
            json!({ "type": "map", "keyType": key_type, "valueType": value_type, "valueContainsNull": value.nullable })
        }
        Type::Struct(fields) => {
            json!({ "type": "struct", "fields": fields.iter().map(spell_field).collect::<Result<Vec<_>>>()? })
        }
        scalar => SCALARS.into_iter().find(|(_, kind)| kind == scalar).ok_or_else(lacking)?.0.into(),
    })
}
