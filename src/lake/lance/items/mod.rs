//! A dataset's rows as items, for `readLake`.

pub(crate) mod schema;
mod values;

use crate::{Batches, Budget, Dataset, manifest};
use futures::stream::{self, LocalBoxStream, StreamExt, TryStreamExt};
use segscan::error::{Error, Result, code};
use segscan_columns::{Batch, Schema, write_lines};
use segscan_store::Folder;
use segscan_stored::{Description, Facts, Files, Opening, Run};
use std::rc::Rc;
use xxhash_rust::xxh64::Xxh64;

/// Of columns. Their lines take up to ten times as much.
const RUN_BYTES: usize = 256 << 10;
const REQUESTS: u64 = 16;

/// `None` if the location holds no dataset, and no file whose name ends in `.lance`.
pub async fn open_files(
    folder: &Folder,
    version: Option<u64>,
    opening: &Opening,
) -> Result<Option<Rc<dyn Files>>> {
    let budget = Budget {
        // One at a time, a limited number of requests goes to the earliest rows.
        requests: if opening.requests.is_some() { 1 } else { REQUESTS },
        bytes: opening.max_buffer_bytes.div_ceil(2),
    };
    let pinned = opening.pin.as_ref().and_then(|pin| pin.split_once('-')?.0.parse().ok());
    // A file on its own has the version 0.
    let mut wanted = pinned.filter(|&pinned| pinned > 0).or(version);
    if wanted.is_none() && !folder.prefix().ends_with(".lance/") {
        let Some(latest) = manifest::latest(folder).await? else { return Ok(None) };
        wanted = Some(latest.manifest.version);
    }
    match Dataset::open(folder, wanted, None, budget).await {
        Err(error) if error.code == code::NOT_FOUND && manifest::latest(folder).await?.is_none() => Ok(None),
        dataset => Ok(Some(Rc::new(Items::new(folder, version, dataset?, budget)?))),
    }
}

struct Items {
    dataset: Rc<Dataset>,
    schema: Schema,
    facts: Facts,
    budget: Budget,
    url: String,
}

impl Items {
    /// `version` is what the user asked for.
    fn new(folder: &Folder, version: Option<u64>, dataset: Rc<Dataset>, budget: Budget) -> Result<Self> {
        let url = folder.url("");
        let fields = dataset.fields().iter().map(|field| schema::column_of(field, &url));
        let mut schema = Schema::new(fields.collect::<Result<_>>()?);
        let format = dataset.manifest().data_format.as_ref();
        schema.no_null_structs =
            schema.extra().is_some() || format.is_some_and(|format| format.version == "2.0");
        let description = Description {
            identity: format!("lance:{url}:{}", version.unwrap_or(0)),
            ..Description::default()
        };
        // With all rows as one part, reading ahead goes on from one fragment into the next.
        let facts = Facts { parts: 1, pin: pin(&dataset), description, ..Facts::default() };
        Ok(Self { dataset, schema, facts, budget, url })
    }

    async fn next_batch(&self, batches: &mut Batches) -> Result<Option<Batch>> {
        Ok(batches.next().await?.map(|crate::Batch { rows, columns }| {
            let columns = columns.into_iter().zip(&self.schema.fields);
            Batch {
                rows,
                columns: columns.map(|(column, field)| values::convert(column, &field.kind)).collect(),
            }
        }))
    }

    fn runs(&self, batch: Batch) -> impl Iterator<Item = Result<Run>> {
        let step = batch.rows.div_ceil(batch.size() / RUN_BYTES + 1).max(1);
        (0..batch.rows).step_by(step).map(move |start| {
            let mut lines = Vec::new();
            write_lines(&self.schema, &batch, start..batch.rows.min(start + step), &mut lines)
                .map_err(|error| Error { message: format!("{}: {}", self.url, error.message), ..error })?;
            Ok(Run::lines(lines))
        })
    }
}

impl Files for Items {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn read(&self, _: usize, skip: u64) -> LocalBoxStream<'_, Result<Run>> {
        let (rows, columns) = (skip..self.dataset.rows(), 0..self.schema.fields.len());
        let batches =
            stream::iter([self.dataset.read(vec![rows], columns.collect(), self.budget)]).map_ok(|batches| {
                stream::try_unfold(batches, async |mut batches| {
                    Ok(self
                        .next_batch(&mut batches)
                        .await?
                        .map(|batch| (stream::iter(self.runs(batch)), batches)))
                })
                .try_flatten()
            });
        batches.try_flatten().boxed_local()
    }
}

/// The version, and what tells it from that version of a dataset which has taken this one's place.
fn pin(dataset: &Dataset) -> String {
    let (manifest, mut hash) = (dataset.manifest(), Xxh64::new(dataset.rows()));
    for file in manifest.fragments.iter().flat_map(|fragment| &fragment.files) {
        hash.update(file.path.as_bytes());
        hash.update(&file.file_size_bytes.to_le_bytes());
    }
    format!("{}-{:x}", manifest.version, hash.digest())
}
