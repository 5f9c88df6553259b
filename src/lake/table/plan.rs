//! What every slice and worker of a run agrees on.

use segscan::error::{Error, Result};
use segscan_columns::{Field, Schema, Type};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    Create,
    Append,
    Overwrite,
}

pub struct Existing {
    pub version: u64,
    /// Tells this version from the same one of a table that is made anew in its place.
    pub identity: Option<String>,
    /// With their marks applied. Only an append needs them.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// The run's id, which starts the name of each of its parts.
    pub run: String,
    /// Whether a later call may use its parts.
    pub is_resumable: bool,
    pub mode: Mode,
    /// The table's version when the run began.
    pub base: Option<u64>,
    /// That version's [`Existing::identity`].
    pub identity: Option<String>,
    /// Of its parts.
    pub schema: Schema,
}

impl Plan {
    /// Whether a table at `version` has been dropped and made anew, so that all of its rows came after the run began.
    /// `identity` is what its version `base` has now.
    pub fn is_replaced(&self, version: u64, identity: Option<&str>) -> bool {
        Some(version) < self.base || self.identity.as_deref().is_some_and(|own| Some(own) != identity)
    }

    /// The columns that an append adds to a table which has `current` by now. Others may have changed them, and it is
    /// a `Conflict` if the parts would then be read wrongly.
    pub fn new_fields(&self, current: &[Field]) -> Result<Vec<&Field>> {
        let ours = &self.schema.fields;
        let rival = |field: &Field| {
            let is_named_so = |other: &&Field| other.name.to_lowercase() == field.name.to_lowercase();
            let means_it = |other: &&Field| match field.is_extra {
                true => other.is_extra,
                false => !other.is_extra && other.attribute() == field.attribute(),
            };
            // Lance allows names that differ only in case.
            let same = current.iter().find(|other| other.name == field.name);
            same.or_else(|| current.iter().find(is_named_so)).or_else(|| current.iter().find(means_it))
        };
        let clash = ours.iter().find(|field| match rival(field) {
            Some(theirs) => field.name != theirs.name || !reads_as(field, theirs),
            None => !field.nullable,
        });
        let unmet =
            || current.iter().find(|theirs| !theirs.nullable && ours.iter().all(|f| f.name != theirs.name));
        match clash.or_else(unmet) {
            None => Ok(ours.iter().filter(|field| rival(field).is_none()).collect()),
            Some(Field { name, .. }) => Err(Error::conflict(format!(
                "Another writer has changed the table's column \"{name}\" since this run began. Nothing was \
                 committed: begin a new run"
            ))),
        }
    }
}

/// Whether what was written as `ours` gives the same items when it is read as `theirs`.
fn reads_as(ours: &Field, theirs: &Field) -> bool {
    let is_alike = match (&ours.kind, &theirs.kind) {
        // Formats differ in what they call an element.
        (Type::List(a), Type::List(b)) | (Type::Set(a), Type::Set(b)) | (Type::Map(a), Type::Map(b)) => {
            reads_as(a, b)
        }
        (Type::Struct(a), Type::Struct(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.name == b.name && reads_as(a, b))
        }
        (a, b) => a == b,
    };
    let meaning = |field: &Field| (field.renamed_from.clone(), field.holds_null, field.is_extra);
    is_alike && meaning(ours) == meaning(theirs) && (theirs.nullable || !ours.nullable)
}
