//! Reading a backup, an export, a file of typed lines, or the caller's own chunks.
//!
//! A chunk's way: [`fetch`] brings it in pieces, [`chunk`] checks them, [`lines`] inflates them into runs of whole
//! lines, and [`parse`] reads those.

mod chunk;
mod dialect;
mod export;
mod fetch;
mod ion;
mod layout;
mod lines;
mod locate;
mod parse;

use fetch::Fetcher;
use futures::future::LocalBoxFuture;
use futures::stream::{LocalBoxStream, StreamExt, TryStreamExt, once};
use layout::Layout;
use segscan::error::Result;
use segscan::host::Host;
use segscan_store::{Folder, Outcome, Pool};
use segscan_stored::{Facts, Files, Opening, Run};
use serde::Deserialize;
use std::rc::Rc;

/// The options, whose types and ranges the caller has checked.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub read_ahead: usize,
    pub read_timeout_ms: Option<f64>,
    /// Whether a chunk that cannot be checked in memory is read twice, so that none of it is served unchecked.
    pub verify_first: bool,
}

pub enum Source {
    /// A folder, or a file.
    Location(Folder),
    Chunks(Rc<dyn OwnChunks>),
}

/// The caller's own.
pub trait OwnChunks {
    fn names(&self) -> Vec<String>;
    /// `None` if there is no such chunk.
    fn read(&self, index: usize, pool: &Pool) -> Outcome<'static, Option<Vec<u8>>>;
}

/// What a [`Hook`] is shown.
pub struct Preview<'a> {
    pub index: usize,
    pub name: &'a str,
    pub size: u64,
    /// The chunk as it is stored; or its start, if it is too large to hold.
    pub pieces: Vec<&'a [u8]>,
}

/// Runs before a chunk is served, and may reject it.
pub type Hook = Box<dyn Fn(Preview) -> Outcome<'static, ()>>;

pub struct Backup {
    facts: Facts,
    layout: Rc<Layout>,
    fetcher: Fetcher,
    hook: Option<Hook>,
    max_line_bytes: usize,
}

/// More than any item of DynamoDB's takes, however it is spelt.
const LEAST_LINE_BYTES: u64 = 4 << 20;

impl Backup {
    pub async fn open(
        host: Rc<dyn Host>,
        source: Source,
        settings: Settings,
        hook: Option<Hook>,
        opening: Opening,
    ) -> Result<Self> {
        let known = opening.memo.as_deref().and_then(|memo| serde_json::from_str(memo).ok());
        let layout = Rc::new(match (known, &source) {
            (Some(layout), _) => layout,
            (None, Source::Location(folder)) => locate::find(folder, opening.pin.as_deref()).await?,
            (None, Source::Chunks(chunks)) => Layout::of_chunks(chunks.names()),
        });
        Ok(Self {
            facts: layout.facts(),
            fetcher: Fetcher::new(host, source, layout.clone(), settings, &opening)?,
            layout,
            hook,
            max_line_bytes: opening.max_buffer_bytes.max(LEAST_LINE_BYTES) as usize,
        })
    }
}

impl Files for Backup {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn read(&self, part: usize, skip: u64) -> LocalBoxStream<'_, Result<Run>> {
        once(self.read_chunk(part, skip)).try_flatten().boxed_local()
    }

    fn read_ahead(&self, first_part: usize, skip: u64) -> Option<LocalBoxFuture<'_, ()>> {
        self.fetcher.begin(first_part, skip > 0);
        Some(Box::pin(self.fetcher.run()))
    }

    fn held_bytes(&self) -> u64 {
        self.fetcher.held_bytes()
    }

    fn is_fetching(&self) -> bool {
        self.fetcher.is_fetching()
    }

    fn memo(&self) -> Option<String> {
        serde_json::to_string(&*self.layout).ok()
    }
}
