//! What users say about the columns.

use crate::{Field, TimeUnit, Type};
use segscan::error::{Error, Result};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;

const MAX_VECTOR_LENGTH: u32 = 65_536;

/// As `columnOptions` of js/lake/columns.ts makes it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    /// Attributes with their types. A struct's fields are such pairs too, which keeps their order.
    pub columns: Option<Vec<(String, Value)>>,
    /// Whether other attributes get columns. By default they do unless `columns` is given.
    pub infer_columns: Option<bool>,
    /// Attributes to store as vectors, with their length unless the sample is to tell it.
    pub vectors: BTreeMap<String, Option<u32>>,
}

impl Options {
    pub(crate) fn fields(&self) -> Result<Vec<Field>> {
        let columns = self.columns.iter().flatten();
        columns.map(|(name, given)| Ok(Field::new(name, parse(given, name)?))).collect()
    }
}

pub fn vector(attribute: &str, length: Option<u32>) -> Result<Type> {
    match length {
        Some(length @ 1..=MAX_VECTOR_LENGTH) => Ok(Type::Vector(length)),
        Some(length) => Err(Error::invalid_input(format!(
            "The vector \"{attribute}\" would have {length} numbers, but must have 1 to {MAX_VECTOR_LENGTH}"
        ))),
        None => Err(Error::invalid_input(format!(
            "The first items have no list of numbers called \"{attribute}\". Check the name, or give the vector's length"
        ))),
    }
}

fn parse(given: &Value, path: &str) -> Result<Type> {
    let wrapper =
        given.as_object().filter(|object| object.len() == 1).and_then(|object| object.iter().next());
    let kind = match wrapper.map(|(name, inner)| (name.as_str(), inner)) {
        Some(("list", inner)) => Some(Type::list(parse(inner, path)?)),
        Some(("set", inner)) => Some(parse(inner, path)?).filter(Type::can_be_in_set).map(Type::set),
        Some(("map", inner)) => Some(Type::map(parse(inner, path)?)),
        Some(("struct", Value::Array(pairs))) if !pairs.is_empty() => {
            let field = |pair: &Value| {
                let name = pair[0].as_str().unwrap_or_default();
                Ok(Field::new(name, parse(&pair[1], &format!("{path}.{name}"))?))
            };
            Some(Type::Struct(pairs.iter().map(field).collect::<Result<_>>()?))
        }
        _ => given.as_str().and_then(scalar),
    };
    kind.ok_or_else(|| {
        Error::invalid_input(format!(
            "The column \"{path}\" cannot have the type {given}. The types are \"string\", \"boolean\", \"binary\", \
             \"int32\", \"int64\", \"float\", \"double\", \"decimal(P,S)\" of up to 38 digits, \"date\", \
             \"timestamp\", {{ list }}, {{ set }} of strings, numbers or binary, {{ map }}, and {{ struct }} with fields"
        ))
    })
}

fn scalar(name: &str) -> Option<Type> {
    Some(match name {
        "string" => Type::String,
        "boolean" => Type::Boolean,
        "binary" => Type::Binary,
        "int32" => Type::INT32,
        "int64" => Type::INT64,
        "float" => Type::Float,
        "double" => Type::Double,
        "date" => Type::Date,
        "timestamp" => Type::Timestamp { unit: TimeUnit::Micros, utc: true },
        _ => Type::parse_decimal(name)?,
    })
}
