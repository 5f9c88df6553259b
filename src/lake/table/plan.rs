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
    /// Of its parts.
    pub schema: Schema,
}

impl Plan {
    /// Refuses to overwrite a table that is at an earlier version than when the run began. It has been dropped and
    /// made anew, so all of its rows came later.
    pub fn check_base(&self, url: &str, version: Option<u64>) -> Result<()> {
        let earlier = version.filter(|&version| self.mode == Mode::Overwrite && Some(version) < self.base);
        earlier.map_or(Ok(()), |version| Err(overtaken(url, version)))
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

pub(crate) fn overtaken(url: &str, version: u64) -> Error {
    Error::conflict(format!(
        "Version {version} of {url} changed its rows after this overwrite began. Nothing was committed: \
         begin a new run"
    ))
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
