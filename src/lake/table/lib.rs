//! Writing a table of the lake, in any [`Format`]: a plan, parts that no reader sees, and one commit that shows them.
//! `js/write/sink.ts` says when each is asked for.

mod plan;
mod races;

pub use plan::{Existing, Mode, Plan};
pub use races::Races;

use futures::{StreamExt, TryStreamExt, stream};
use segscan::error::{Error, Result, code};
use segscan_columns::{Misfits, Options, Sample, Schema};
use segscan_store::{Folder, ListQuery, Outcome, Upload};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const DELETES_AT_ONCE: usize = 6;

pub trait Format {
    fn columns(&self) -> segscan_columns::Format;
    /// What a part's key has before and after its name, such as `data/` and `.lance`.
    fn part_affixes(&self) -> (&'static str, &'static str);
    /// The table as it is now, if there is one. Refuses one that cannot be written in that mode.
    fn inspect(&self, mode: Mode) -> Outcome<'_, Option<Existing>>;
    fn create_file(&self, schema: &Schema, upload: Upload) -> Result<Box<dyn PartFile>>;
    /// Gives the version that shows the parts. If the run has a version already, it only gives that.
    fn commit<'a>(&'a self, commit: &'a Commit<'a>) -> Outcome<'a, u64>;
}

pub trait PartFile {
    /// Takes whole typed lines, and says whether the file is large enough to finish.
    fn write<'a>(&'a mut self, lines: &'a [u8]) -> Outcome<'a, bool>;
    fn finish(&mut self) -> Outcome<'_, Contents>;
    fn abort(&mut self) -> Outcome<'_, ()>;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contents {
    pub items: u64,
    pub size: u64,
    pub counts: Misfits,
    /// What else the format's commit needs to know.
    pub detail: serde_json::Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    pub key: String,
    /// `js/write/` looks for it here.
    pub items: u64,
    pub contents: Contents,
}

#[derive(Debug, Serialize)]
pub struct Receipt {
    pub version: u64,
    pub files: usize,
    pub bytes: u64,
    #[serde(flatten)]
    pub counts: Misfits,
}

pub struct TableWriter {
    pub folder: Folder,
    pub format: Box<dyn Format>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub run: String,
    pub is_resumable: bool,
    pub mode: Mode,
    pub columns: Options,
}

impl TableWriter {
    pub async fn prepare(&self, request: Request, sample: &Sample) -> Result<Plan> {
        let Request { run, is_resumable, mode, columns } = request;
        let existing = self.format.inspect(mode).await?;
        if mode == Mode::Create && existing.is_some() {
            return Err(self.exists());
        }
        let kept = existing.as_ref().filter(|_| mode == Mode::Append).map_or(&[][..], |table| &table.fields);
        let schema = sample.schema(self.format.columns(), &columns, kept)?;
        let (base, identity) = existing.map(|table| (table.version, table.identity)).unzip();
        Ok(Plan { run, is_resumable, mode, base, identity: identity.flatten(), schema })
    }

    /// Gives the part's key and its file. `name` starts with the run's id and a hyphen.
    pub fn open(&self, plan: &Plan, name: &str) -> Result<(String, Box<dyn PartFile>)> {
        let (before, after) = self.format.part_affixes();
        let key = format!("{before}{name}{after}");
        let file = self.format.create_file(&plan.schema, self.folder.upload(&key)?)?;
        Ok((key, file))
    }

    pub async fn discard(&self, plan: &Plan, keep: &[Part]) -> Result<()> {
        let mut files = self.files_of(plan).await?;
        for part in keep {
            files.remove(&part.key);
        }
        let deletes = stream::iter(files.keys()).map(|key| self.folder.delete(key));
        deletes.buffer_unordered(DELETES_AT_ONCE).try_collect().await
    }

    pub async fn commit(&self, plan: &Plan, parts: &[Part]) -> Result<Receipt> {
        let version = self.format.commit(&Commit { writer: self, plan, parts }).await?;
        let mut counts = Misfits::default();
        parts.iter().for_each(|part| counts.merge(&part.contents.counts));
        let bytes = parts.iter().map(|part| part.contents.size).sum();
        Ok(Receipt { version, files: parts.len(), bytes, counts })
    }

    /// With their sizes.
    async fn files_of(&self, plan: &Plan) -> Result<BTreeMap<String, u64>> {
        let prefix = format!("{}{}-", self.format.part_affixes().0, plan.run);
        let entries = self.folder.list(ListQuery { prefix, shallow: true, ..ListQuery::default() }).await?;
        Ok(entries.into_iter().map(|entry| (entry.key, entry.size)).collect())
    }

    fn exists(&self) -> Error {
        let url = self.folder.url("");
        Error::conflict(format!("{url} holds a table already: use the mode \"append\" or \"overwrite\""))
    }
}

/// What a format is asked to commit. It uses these methods once it knows that the run has no version yet.
pub struct Commit<'a> {
    writer: &'a TableWriter,
    pub plan: &'a Plan,
    pub parts: &'a [Part],
}

impl Commit<'_> {
    /// To a table's other users, the parts of a paused run are strays, and they may have cleaned those up.
    pub async fn check_parts(&self) -> Result<()> {
        if !self.plan.is_resumable {
            return Ok(());
        }
        let files = self.writer.files_of(self.plan).await?;
        let Some(part) = self.parts.iter().find(|part| files.get(&part.key) != Some(&part.contents.size))
        else {
            return Ok(());
        };
        let url = self.writer.folder.url(&part.key);
        Err(Error::corrupt(format!("{url} was removed or changed before its run ended: use a new runId")))
    }

    /// Fails if the run was to create the table that is there now.
    pub fn check_mode(&self, table_exists: bool) -> Result<()> {
        if self.plan.mode == Mode::Create && table_exists { Err(self.writer.exists()) } else { Ok(()) }
    }

    /// For an overwrite that would drop rows which came after it began.
    pub fn overtaken(&self, version: u64) -> Error {
        let url = self.writer.folder.url("");
        Error::conflict(format!(
            "Version {version} of {url} changed its rows after this overwrite began. Nothing was committed: \
             begin a new run"
        ))
    }

    /// Passes on what a format makes of the commit. A refusal means that the run never will be committed, so its
    /// parts are removed then, unless it can be continued.
    pub async fn unless_refused<T>(&self, outcome: Result<T>) -> Result<T> {
        let is_refusal = |error: &Error| [code::CONFLICT, code::UNSUPPORTED].contains(&&*error.code);
        if outcome.as_ref().is_err_and(is_refusal) && !self.plan.is_resumable {
            self.writer.discard(self.plan, &[]).await.ok();
        }
        outcome
    }
}
