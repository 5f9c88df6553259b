//! Writes datasets of file version 2.0. A commit is one put of the next manifest, if that is absent.

mod fields;
mod file;
mod page;
mod runs;
mod transaction;
mod version;

use crate::manifest::{self, Found, Naming};
use crate::proto::table::{Manifest, Timestamp};
use prost::Message;
use segscan::error::Result;
use segscan::host::Host;
use segscan_columns::Schema;
use segscan_lake_table::{Commit, Existing, Format, Mode, PartFile, Races};
use segscan_store::{Folder, Outcome, Upload, When};
use std::rc::Rc;
use version::Next;

const PART_FOLDER: &str = "data/";

pub struct LanceWriter {
    folder: Folder,
    host: Rc<dyn Host>,
    file_bytes: u64,
}

impl Format for LanceWriter {
    fn columns(&self) -> segscan_columns::Format {
        segscan_columns::Format::Lance
    }

    fn part_affixes(&self) -> (&'static str, &'static str) {
        (PART_FOLDER, ".lance")
    }

    fn inspect(&self, mode: Mode) -> Outcome<'_, Option<Existing>> {
        Box::pin(async move {
            let Some(Found { manifest, .. }) = manifest::latest(&self.folder).await? else { return Ok(None) };
            let fields = match mode {
                Mode::Create => Vec::new(),
                _ => version::kept_columns(&manifest, mode, &self.folder.url(""))?,
            };
            Ok(Some(Existing { version: manifest.version, identity: Some(identity(&manifest)), fields }))
        })
    }

    fn create_file(&self, schema: &Schema, upload: Upload) -> Result<Box<dyn PartFile>> {
        Ok(Box::new(file::DataFile::new(schema, upload, self.file_bytes)))
    }

    fn commit<'a>(&'a self, commit: &'a Commit<'a>) -> Outcome<'a, u64> {
        Box::pin(self.commit_once(commit))
    }
}

impl LanceWriter {
    /// A file is finished once it has `file_bytes`.
    pub fn new(folder: Folder, host: Rc<dyn Host>, file_bytes: u64) -> Self {
        Self { folder, host, file_bytes }
    }

    async fn commit_once(&self, commit: &Commit<'_>) -> Result<u64> {
        let (folder, mut races) = (&self.folder, Races::default());
        let mut lost: Option<String> = None;
        loop {
            // A put that was refused may yet be ours: its first try, or another worker's.
            let latest = manifest::latest(folder).await?;
            if let Some(latest) = &latest
                && let Some(version) = runs::find(folder, latest, commit.plan).await?
            {
                return Ok(version);
            }
            match lost.take() {
                Some(transaction) => folder.delete(&transaction).await.unwrap_or(()),
                None => commit.check_parts().await?,
            }
            let next = commit.unless_refused(self.next_version(commit, latest.as_ref()).await).await?;
            let (version, transaction) = (next.manifest.version, transaction::key_of(&next.manifest));
            let key = latest.map_or(Naming::default(), |latest| latest.naming).key(version);
            folder.put(&transaction, &next.transaction.encode_to_vec(), When::Always).await?;
            if folder.put(&key, &next.to_bytes(), When::Absent).await?.is_some() {
                // The commit stands without it.
                let hint = format!("{{\"version\":{version}}}");
                folder.put(manifest::HINT, hint.as_bytes(), When::Always).await.ok();
                return Ok(version);
            }
            lost = Some(transaction);
            races.pause(&*self.host, folder).await?;
        }
    }

    async fn next_version(&self, commit: &Commit<'_>, latest: Option<&Found>) -> Result<Next> {
        let Commit { plan, parts, .. } = *commit;
        commit.check_mode(latest.is_some())?;
        if let Some(latest) = latest.filter(|_| plan.mode == Mode::Overwrite) {
            self.refuse_newer_rows(commit, latest).await?;
        }
        Next::new(latest, plan, parts, &self.folder.url(""), self.host.now())
    }

    async fn refuse_newer_rows(&self, commit: &Commit<'_>, latest: &Found) -> Result<()> {
        let (plan, Found { naming, manifest, .. }) = (commit.plan, latest);
        for version in plan.base.unwrap_or(0) + 1..=manifest.version {
            if !transaction::keeps_rows(&self.folder, *naming, version).await? {
                return Err(commit.overtaken(version));
            }
        }
        let at_base = match plan.base.filter(|&base| base < manifest.version) {
            Some(base) => {
                manifest::read(&self.folder, *naming, base).await?.map(|found| identity(&found.manifest))
            }
            None => Some(identity(manifest)),
        };
        match plan.is_replaced(manifest.version, at_base.as_deref()) {
            true => Err(commit.overtaken(manifest.version)),
            false => Ok(()),
        }
    }
}

/// A dataset has no id, but each version has its own time and transaction. Plans store this, so it must never change.
fn identity(manifest: &Manifest) -> String {
    let Timestamp { seconds, nanos } = manifest.timestamp.clone().unwrap_or_default();
    format!("{seconds}.{nanos:09} {}", manifest.transaction_file)
}
