//! A run's commit, and what others' commits since its start mean for it.

use crate::commit::Committer;
use crate::data_file::DataFile;
use crate::log::action::{Action, Add, Metadata, Remove};
use crate::log::{Detail, Snapshot, read_commit};
use crate::protocol::{OUR_PROTOCOL, check_writable};
use crate::schema;
use segscan::error::{Error, Result};
use segscan_columns::Schema;
use segscan_lake_table::{Commit, Existing, Format, Mode, PartFile};
use segscan_parquet::{ParquetWriter, Settings};
use segscan_store::{Outcome, Upload};
use serde_json::json;

pub struct DeltaWriter {
    pub committer: Committer,
    pub files: Settings,
}

impl Format for DeltaWriter {
    fn columns(&self) -> segscan_columns::Format {
        segscan_columns::Format::Delta
    }

    fn part_affixes(&self) -> (&'static str, &'static str) {
        ("part-", ".parquet")
    }

    fn inspect(&self, mode: Mode) -> Outcome<'_, Option<Existing>> {
        Box::pin(async move {
            let snapshot = self.committer.open(Detail::NoFiles).await?;
            let Some(version) = snapshot.version else { return Ok(None) };
            let metadata = if mode == Mode::Create { None } else { self.writable(&snapshot, mode)? };
            let kept = metadata.filter(|_| mode == Mode::Append);
            let fields =
                kept.map(|metadata| schema::parse(&self.url(), &metadata.schema_string)).transpose()?;
            let identity = metadata.map(|metadata| metadata.id.clone());
            Ok(Some(Existing { version, identity, fields: fields.unwrap_or_default() }))
        })
    }

    fn create_file(&self, schema: &Schema, upload: Upload) -> Result<Box<dyn PartFile>> {
        Ok(Box::new(DataFile(ParquetWriter::new(schema, upload, &self.files)?)))
    }

    fn commit<'a>(&'a self, commit: &'a Commit<'a>) -> Outcome<'a, u64> {
        let detail = if commit.plan.mode == Mode::Overwrite { Detail::Files } else { Detail::NoFiles };
        let mut are_parts_checked = false;
        let decide = async move |snapshot: &Snapshot| {
            if !std::mem::replace(&mut are_parts_checked, true) {
                commit.check_parts().await?;
            }
            commit.unless_refused(self.actions(commit, snapshot).await).await
        };
        Box::pin(async move {
            self.committer.commit_once(&format!("segscan-{}", commit.plan.run), detail, decide).await
        })
    }
}

impl DeltaWriter {
    fn url(&self) -> String {
        self.committer.table.url("")
    }

    /// The table's metadata, if there is a table.
    fn writable<'a>(&self, snapshot: &'a Snapshot, mode: Mode) -> Result<Option<&'a Metadata>> {
        let Some((protocol, metadata)) = snapshot.head()? else { return Ok(None) };
        let url = self.url();
        check_writable(&url, protocol, metadata)?;
        if mode == Mode::Overwrite && metadata.is_on("delta.appendOnly") {
            return Err(Error::unsupported(format!(
                "{url} cannot be overwritten, since delta.appendOnly is set"
            )));
        }
        Ok(Some(metadata))
    }

    async fn actions(&self, commit: &Commit<'_>, snapshot: &Snapshot) -> Result<Vec<Action>> {
        let (mode, now) = (commit.plan.mode, self.committer.now());
        commit.check_mode(snapshot.version.is_some())?;
        let current = self.writable(snapshot, mode)?;
        let mut actions =
            vec![Action { commit_info: Some(commit_info(commit, snapshot, now)), ..Action::default() }];
        if current.is_none() {
            actions.push(Action { protocol: Some(OUR_PROTOCOL), ..Action::default() });
        }
        let changed = self.metadata(commit, current)?.filter(|metadata| Some(metadata) != current);
        actions.extend(changed.map(|metadata| Action { meta_data: Some(metadata), ..Action::default() }));
        if mode == Mode::Overwrite {
            refuse_newer_rows(commit, snapshot, current).await?;
            let removes = snapshot.files.values().map(|add| Remove {
                path: add.path.clone(),
                deletion_timestamp: Some(now),
                data_change: true,
                extended_file_metadata: Some(true),
                partition_values: Some(add.partition_values.clone()),
                size: Some(add.size),
            });
            actions.extend(removes.map(|remove| Action { remove: Some(remove), ..Action::default() }));
        }
        let adds = commit.parts.iter().map(|part| Add {
            path: part.key.clone(),
            size: part.contents.size,
            modification_time: now,
            data_change: true,
            stats: part.contents.detail["stats"].as_str().map(String::from),
            ..Add::default()
        });
        actions.extend(adds.map(|add| Action { add: Some(add), ..Action::default() }));
        Ok(actions)
    }

    /// `None` if an append brings no column. Other writers fail when the metadata changes under them.
    fn metadata(&self, commit: &Commit, current: Option<&Metadata>) -> Result<Option<Metadata>> {
        let plan = commit.plan;
        let kept = current.filter(|_| plan.mode == Mode::Append).map(|metadata| &*metadata.schema_string);
        let mut added = match kept {
            Some(kept) => plan.new_fields(&schema::parse(&self.url(), kept)?)?,
            None => plan.schema.fields.iter().collect(),
        };
        // The table's other writers may not expect one more column, so it gets this one only when it has a use.
        if kept.is_some() && commit.parts.iter().all(|part| part.contents.detail["usesExtra"] == false) {
            added.retain(|field| !field.is_extra);
        }
        if added.is_empty() {
            return Ok(None);
        }
        let rest = current.cloned().unwrap_or_else(|| Metadata {
            id: crate::random_uuid(&*self.committer.host),
            created_time: Some(self.committer.now()),
            ..Metadata::default()
        });
        Ok(Some(Metadata { schema_string: schema::extend(kept, &added)?, ..rest }))
    }
}

/// Compactions and changes of settings may come between. A commit that is no longer kept may have been anything.
async fn refuse_newer_rows(
    commit: &Commit<'_>,
    snapshot: &Snapshot,
    current: Option<&Metadata>,
) -> Result<()> {
    let identity = current.map(|metadata| &*metadata.id);
    if let Some(version) = snapshot.version.filter(|&version| commit.plan.is_replaced(version, identity)) {
        return Err(commit.overtaken(version));
    }
    for version in commit.plan.base.map_or(0, |base| base + 1)..snapshot.next_version() {
        let actions = read_commit(&snapshot.log, version).await?;
        if actions.is_none_or(|actions| actions.iter().any(Action::changes_data)) {
            return Err(commit.overtaken(version));
        }
    }
    Ok(())
}

/// Other writers judge by `isBlindAppend` whether they conflict with this commit.
fn commit_info(commit: &Commit, snapshot: &Snapshot, now: i64) -> serde_json::Value {
    let mode = match commit.plan.mode {
        Mode::Create => "ErrorIfExists",
        Mode::Append => "Append",
        Mode::Overwrite => "Overwrite",
    };
    let rows: u64 = commit.parts.iter().map(|part| part.items).sum();
    json!({
        "timestamp": now,
        "operation": "WRITE",
        "operationParameters": { "mode": mode, "partitionBy": "[]" },
        "operationMetrics": { "numFiles": commit.parts.len().to_string(), "numOutputRows": rows.to_string() },
        "readVersion": snapshot.version,
        "isBlindAppend": commit.plan.mode != Mode::Overwrite,
        "engineInfo": concat!("segscan/", env!("CARGO_PKG_VERSION")),
    })
}
