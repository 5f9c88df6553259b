//! The columns of a table, and how they stand for attributes.

use serde::{Deserialize, Serialize};

/// Runs record it as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Schema {
    pub fields: Vec<Field>,
    /// For a format that cannot store a null struct, as Lance 2.0: one whose fields are all null stands for it.
    /// Its writer drops the validity of structs, and its reader gives them as valid.
    #[serde(default, skip_serializing_if = "is_false")]
    pub no_null_structs: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Field {
    /// As the format stores it.
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Type,
    pub nullable: bool,
    /// The attribute's name, where that is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    /// For a struct's field: null stands for NULL, and not for an absent attribute.
    #[serde(default, skip_serializing_if = "is_false")]
    pub holds_null: bool,
    /// The string column that holds, as one object of typed JSON, what the others do not give back.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_extra: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Type {
    Boolean,
    /// Of 8, 16, 32 or 64 bits.
    Int {
        bits: u8,
        signed: bool,
    },
    Float,
    Double,
    /// `scale` ≤ `precision` ≤ 38.
    Decimal {
        precision: u8,
        scale: u8,
    },
    String,
    Binary,
    FixedBinary(u32),
    /// Days since 1970. In items, it and the next two are ISO 8601 strings.
    Date,
    /// Since midnight.
    Time(TimeUnit),
    /// Since 1970.
    Timestamp {
        unit: TimeUnit,
        utc: bool,
    },
    /// So many float32, none of them null. It is the one type that rounds.
    Vector(u32),
    List(Box<Field>),
    /// Stored as a list.
    Set(Box<Field>),
    /// Its field is a struct of key and value, so a format without maps stores it as a list.
    Map(Box<Field>),
    Struct(Vec<Field>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TimeUnit {
    Seconds,
    Millis,
    Micros,
    Nanos,
}

pub(crate) fn is_false(value: &bool) -> bool {
    !value
}

impl Schema {
    /// Without an extra column among `fields`, an item that does not fit is an error.
    pub fn new(fields: Vec<Field>) -> Self {
        Self { fields, no_null_structs: false }
    }

    pub fn extra(&self) -> Option<usize> {
        self.fields.iter().position(|field| field.is_extra)
    }
}

impl Field {
    /// A nullable one.
    pub fn new(name: impl Into<String>, kind: Type) -> Self {
        Self {
            name: name.into(),
            kind,
            nullable: true,
            renamed_from: None,
            holds_null: false,
            is_extra: false,
        }
    }

    pub fn with_nullable(self, nullable: bool) -> Self {
        Self { nullable, ..self }
    }

    pub fn attribute(&self) -> &str {
        self.renamed_from.as_deref().unwrap_or(&self.name)
    }
}

impl Type {
    pub const INT32: Self = Self::Int { bits: 32, signed: true };
    pub const INT64: Self = Self::Int { bits: 64, signed: true };

    pub fn list(element: Self) -> Self {
        Self::List(Box::new(Field::new("element", element)))
    }

    pub fn set(member: Self) -> Self {
        Self::Set(Box::new(Field::new("element", member)))
    }

    /// With strings as keys.
    pub fn map(value: Self) -> Self {
        Self::map_of(Self::String, Field::new("value", value))
    }

    pub fn map_of(key: Self, value: Field) -> Self {
        let entry =
            vec![Field::new("key", key).with_nullable(false), Field { name: "value".into(), ..value }];
        Self::Map(Box::new(Field::new("key_value", Self::Struct(entry)).with_nullable(false)))
    }

    /// From `decimal(P,S)`, as users and Delta spell it.
    pub fn parse_decimal(name: &str) -> Option<Self> {
        let (precision, scale) = name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
        let (precision, scale) = (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
        ((1..=38).contains(&precision) && scale <= precision).then_some(Self::Decimal { precision, scale })
    }

    /// A struct's fields, or the one field of a list, set or map.
    pub fn children(&self) -> &[Field] {
        match self {
            Self::List(field) | Self::Set(field) | Self::Map(field) => std::slice::from_ref(field),
            Self::Struct(fields) => fields,
            _ => &[],
        }
    }

    pub fn children_mut(&mut self) -> &mut [Field] {
        match self {
            Self::List(field) | Self::Set(field) | Self::Map(field) => std::slice::from_mut(field),
            Self::Struct(fields) => fields,
            _ => &mut [],
        }
    }

    /// How many columns of plain values it takes.
    pub fn leaves(&self) -> usize {
        self.children().iter().map(|field| field.kind.leaves()).sum::<usize>().max(1)
    }
}

impl TimeUnit {
    pub fn per_second(self) -> i64 {
        match self {
            Self::Seconds => 1,
            Self::Millis => 1_000,
            Self::Micros => 1_000_000,
            Self::Nanos => 1_000_000_000,
        }
    }
}
