//! Finds and reads the manifests of a dataset, each of which is one version of it.

use crate::bytes::little_endian;
use crate::fault::Locate;
use crate::footer::MAGIC;
use crate::proto::{decode, table::Manifest};
use segscan::error::{Error, Result, code};
use segscan_store::{Folder, ListQuery, Span};

const FOLDER: &str = "_versions/";
/// Holds `{"version":N}`, which may be behind. It is how a store that cannot list shows where to start looking.
pub const HINT: &str = "_versions/latest_version_hint.json";

/// The features that a reader can ignore or that we honour: deletions, stable row ids, version 2 files, config,
/// base paths (refused file by file), inline transactions, mixed file versions, and what concerns only indices,
/// row lineage or the choice of field ids.
const READABLE_FLAGS: u64 = 0b10_1010_1111_1011_1111;

/// A dataset keeps to one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Naming {
    /// By the version itself.
    Ascending,
    /// So that the newest is listed first.
    #[default]
    Descending,
}

impl Naming {
    pub fn key(self, version: u64) -> String {
        match self {
            Self::Ascending => format!("{FOLDER}{version}.manifest"),
            Self::Descending => format!("{FOLDER}{:020}.manifest", u64::MAX - version),
        }
    }

    fn parse(key: &str) -> Option<(Self, u64)> {
        let digits = key.strip_prefix(FOLDER)?.strip_suffix(".manifest")?;
        let number: u64 = digits.parse().ok()?;
        Some(if digits.len() == 20 {
            (Self::Descending, u64::MAX - number)
        } else {
            (Self::Ascending, number)
        })
    }
}

pub struct Found {
    pub naming: Naming,
    pub manifest: Manifest,
    /// The whole file, which [`section`] reads.
    pub bytes: Vec<u8>,
}

/// `None` if there is no dataset.
pub async fn latest(folder: &Folder) -> Result<Option<Found>> {
    match newest_listed(folder).await {
        Ok(Some((naming, version))) => {
            let key = naming.key(version);
            parse(folder, naming, version, folder.require(&key, Span::All).await?.bytes).map(Some)
        }
        Ok(None) => Ok(None),
        Err(error) if error.code == code::UNSUPPORTED => newest_probed(folder).await,
        Err(error) => Err(error),
    }
}

/// `None` if there is no such version.
pub async fn at(folder: &Folder, version: u64) -> Result<Option<Found>> {
    match read(folder, Naming::Descending, version).await? {
        None => read(folder, Naming::Ascending, version).await,
        found => Ok(found),
    }
}

pub async fn read(folder: &Folder, naming: Naming, version: u64) -> Result<Option<Found>> {
    let object = folder.get(&naming.key(version), Span::All).await?;
    object.map(|object| parse(folder, naming, version, object.bytes)).transpose()
}

/// The message that a manifest's file holds at `position`, behind its length.
pub fn section(file: &[u8], position: u64) -> Result<&[u8]> {
    let message = || {
        let (length, rest) = file.get(usize::try_from(position).ok()?..)?.split_first_chunk()?;
        rest.get(..u32::from_le_bytes(*length) as usize)
    };
    message().ok_or_else(|| Error::corrupt("a part of it lies beyond its end"))
}

fn parse(folder: &Folder, naming: Naming, version: u64, bytes: Vec<u8>) -> Result<Found> {
    let checked = || {
        let tail = bytes.last_chunk::<16>().filter(|tail| tail.ends_with(MAGIC));
        let tail = tail.ok_or_else(|| Error::corrupt("it does not end as a manifest does"))?;
        let manifest: Manifest = decode(section(&bytes, little_endian(&tail[..8]))?, "manifest")?;
        if manifest.version != version {
            return Err(Error::corrupt(format!("it holds version {}", manifest.version)));
        }
        match manifest.reader_feature_flags & !READABLE_FLAGS {
            0 => Ok(manifest),
            flags => Err(Error::unsupported(format!("the feature flags {flags}"))),
        }
    };
    let manifest = checked().locate(|| folder.url(&naming.key(version)))?;
    Ok(Found { naming, manifest, bytes })
}

async fn newest_listed(folder: &Folder) -> Result<Option<(Naming, u64)>> {
    let mut query = ListQuery { prefix: FOLDER.into(), shallow: true, ..ListQuery::default() };
    let mut newest = None;
    loop {
        let listing = folder.list_page(&query).await?;
        let versions = listing.entries.iter().filter_map(|entry| Naming::parse(&entry.key));
        newest = versions.chain(newest).max_by_key(|&(_, version)| version);
        if listing.next.is_none() || matches!(newest, Some((Naming::Descending, _))) {
            return Ok(newest);
        }
        query.page = listing.next;
    }
}

/// Versions have no gaps from the hint on, so the step doubles until one is missing, and then halves.
async fn newest_probed(folder: &Folder) -> Result<Option<Found>> {
    let hint = folder.get(HINT, Span::All).await?.and_then(|hint| {
        serde_json::from_slice::<serde_json::Value>(&hint.bytes).ok()?.get("version")?.as_u64()
    });
    let Some(mut newest) = at(folder, hint.unwrap_or(1)).await? else { return Ok(None) };
    let (mut step, mut is_growing) = (1u64, true);
    while let Some(version) = newest.manifest.version.checked_add(step).filter(|_| step > 0) {
        match read(folder, newest.naming, version).await? {
            Some(found) => newest = found,
            None => is_growing = false,
        }
        step = if is_growing { step.saturating_mul(2) } else { step / 2 };
    }
    Ok(Some(newest))
}
