//! A version of a table for the reader of stored items. Its parts are its files, in the order of their paths.

mod partition;

use crate::log::action::{Add, Texts};
use crate::log::{Detail, Snapshot};
use crate::protocol::check_readable;
use crate::schema;
use futures::stream::{self, LocalBoxStream, StreamExt, TryStreamExt};
use segscan::error::{Error, Result};
use segscan_columns::{Column, Field, Schema};
use segscan_parquet::ParquetFile;
use segscan_store::Folder;
use segscan_stored::{Description, Facts, Files, Opening, Run};
use std::rc::Rc;

struct Version {
    table: Folder,
    /// Those that are in the files, and those that are in the log.
    stored: Vec<Field>,
    partitions: Vec<Field>,
    /// Each file's key and partition values.
    files: Vec<(String, Texts)>,
    facts: Facts,
}

/// `None` if there is no table at the location.
pub async fn open_files(
    table: &Folder,
    version: Option<u64>,
    opening: &Opening,
) -> Result<Option<Rc<dyn Files>>> {
    let url = table.url("");
    let pinned =
        opening.pin.as_ref().and_then(|pin| pin.strip_prefix("delta:")?.split(':').next()?.parse().ok());
    let snapshot = Snapshot::load(table, version.or(pinned), Detail::Files).await?;
    let (Some(number), Some((protocol, metadata))) = (snapshot.version, snapshot.head()?) else {
        return Ok(None);
    };
    let pin = format!("delta:{number}:{}", metadata.id);
    check_readable(&url, protocol, metadata)?;
    let is_partition =
        |field: &Field| metadata.partition_columns.iter().any(|name| is_same(name, &field.name));
    let (partitions, stored) =
        schema::parse(&url, &metadata.schema_string)?.into_iter().partition(is_partition);
    let locate = |(path, Add { partition_values, .. }): (String, Add)| {
        Ok((key_within(table, &path)?, partition_values))
    };
    let files: Vec<_> = snapshot.files.into_iter().map(locate).collect::<Result<_>>()?;
    let identity = format!("delta:{url}:{version:?}");
    let description = Description { identity, ..Description::default() };
    let facts = Facts { parts: files.len(), pin, description, ..Facts::default() };
    Ok(Some(Rc::new(Version { table: table.clone(), stored, partitions, files, facts })))
}

/// Delta's names ignore case.
fn is_same(name: &str, other: &str) -> bool {
    name == other || name.to_lowercase() == other.to_lowercase()
}

/// A path may be absolute, but whoever can write the log must not be able to have us read other things.
fn key_within(table: &Folder, path: &str) -> Result<String> {
    let url = table.url("");
    let plain = |url: &str| match url.split_once(':') {
        Some(("s3" | "s3a" | "s3n", rest)) => format!("s3:{rest}"),
        Some(("file", rest)) => format!("/{}", rest.trim_start_matches('/')),
        _ => url.into(),
    };
    let is_absolute =
        path.starts_with('/') || path.split_once('/').is_some_and(|(first, _)| first.ends_with(':'));
    let key = if is_absolute {
        plain(path).strip_prefix(&(plain(&url) + "/")).map(String::from)
    } else {
        Some(path.into())
    };
    key.filter(|key| table.child(key).is_ok())
        .ok_or_else(|| Error::unsupported(format!("The log of {url} names a file outside the table: {path}")))
}

impl Files for Version {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn read(&self, part: usize, skip: u64) -> LocalBoxStream<'_, Result<Run>> {
        let files = stream::iter(self.files.get(part));
        files.then(move |(key, values)| self.read_file(key, values, skip)).try_flatten().boxed_local()
    }
}

impl Version {
    async fn read_file(
        &self,
        key: &str,
        values: &Texts,
        skip: u64,
    ) -> Result<LocalBoxStream<'_, Result<Run>>> {
        let (file, url) = (ParquetFile::open(&self.table, key).await?, self.table.url(key));
        let (mut columns, mut fields) = (Vec::new(), Vec::new());
        for (column, field) in file.schema().fields.iter().enumerate() {
            let named = self.stored.iter().find(|ours| ours.name == field.name);
            let Some(ours) =
                named.or_else(|| self.stored.iter().find(|ours| is_same(&ours.name, &field.name)))
            else {
                continue;
            };
            // The file says how a column is stored, and the table what it means: others rewrite files without marks.
            let mut field = Field { name: ours.name.clone(), ..field.clone() };
            ours.marks().map(|marks| field.apply_marks(&marks)).transpose()?;
            columns.push(column);
            fields.push(field);
        }
        let constant = |field: &Field| {
            let text = values
                .iter()
                .find(|(name, _)| is_same(name, &field.name))
                .and_then(|(_, text)| text.as_deref());
            partition::column(&field.kind, text).ok_or_else(|| {
                Error::corrupt(format!(
                    "The log gives {url} a value that does not fit the column \"{}\"",
                    field.name
                ))
            })
        };
        let constants: Vec<Column> = self.partitions.iter().map(constant).collect::<Result<_>>()?;
        let schema = Schema::new([fields, self.partitions.clone()].concat());
        let runs = file.clone().read(0..file.groups(), columns, skip).map(move |batch| {
            let mut batch = batch?;
            let slots = vec![0; batch.rows];
            batch.columns.extend(constants.iter().map(|constant| constant.take(&slots)));
            file.items(&schema, &batch)
        });
        Ok(runs.boxed_local())
    }
}
