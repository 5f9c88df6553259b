//! Makes a dataset's next version from its latest and a run's parts, without I/O.

use super::fields::{flatten, writable};
use super::transaction::{Change, Transaction};
use super::{PART_FOLDER, runs};
use crate::fault::Locate;
use crate::footer::MAGIC;
use crate::manifest::{Found, section};
use crate::proto::table::{DataFile, DataFormat, Fragment, Manifest, Timestamp, WriterVersion};
use crate::schema as stored;
use prost::Message;
use segscan::error::{Error, Result};
use segscan_columns::Field;
use segscan_lake_table::{Mode, Part, Plan};

const FILE_VERSION: &str = "2.0";

const DELETIONS: u64 = 1;
const COVERING_INDICES: u64 = 1 << 7;
/// Those two, and version 2 files, config, inline transactions, mixed file versions, and field ids that are not reused.
const WRITABLE_FLAGS: u64 = DELETIONS | COVERING_INDICES | 1 << 2 | 1 << 3 | 1 << 5 | 1 << 8 | 1 << 15;
const FLAG_NAMES: [(u32, &str); 5] = [
    (1, "stable row ids"),
    (4, "files in other places, as a clone or a branch has"),
    (6, "overlay files"),
    (10, "a fragment reuse index"),
    (14, "managed blobs"),
];

/// Refuses a dataset that cannot be written in that mode, and gives the columns that the mode keeps.
pub(super) fn kept_columns(manifest: &Manifest, mode: Mode, url: &str) -> Result<Vec<Field>> {
    let flags = (manifest.writer_feature_flags | manifest.reader_feature_flags) & !WRITABLE_FLAGS;
    if flags != 0 {
        let named = FLAG_NAMES.iter().find(|(bit, _)| flags >> bit & 1 == 1);
        let what = named.map_or(format!("the feature flags {flags}"), |(_, name)| (*name).into());
        return Err(Error::unsupported(format!(
            "{url} uses {what}, which segscan cannot write: use another location"
        )));
    }
    if mode != Mode::Append {
        return Ok(Vec::new());
    }
    let version = manifest.data_format.as_ref().map_or("0.1", |format| &format.version);
    if version != FILE_VERSION {
        return Err(Error::unsupported(format!(
            "{url} has the file version {version}, and segscan writes {FILE_VERSION}: overwrite it, or make it with \
             data_storage_version=\"{FILE_VERSION}\""
        )));
    }
    tree(manifest, url)?.iter().map(|field| writable(field, url)).collect()
}

fn tree(manifest: &Manifest, url: &str) -> Result<Vec<stored::Field>> {
    stored::Field::tree(&manifest.fields).locate(|| url.into())
}

pub(super) struct Next {
    pub manifest: Manifest,
    pub transaction: Transaction,
    /// The list of indices, as it was. They go on covering the fragments that they did.
    indices: Option<Vec<u8>>,
}

impl Next {
    pub fn new(latest: Option<&Found>, plan: &Plan, parts: &[Part], url: &str, now_ms: f64) -> Result<Self> {
        let appended = latest.filter(|_| plan.mode == Mode::Append);
        let mut manifest = latest.map(|found| found.manifest.clone()).unwrap_or_default();
        let kept = latest.map(|_| kept_columns(&manifest, plan.mode, url)).transpose()?.unwrap_or_default();
        let indices =
            appended.zip(manifest.index_section).map(|(found, position)| section(&found.bytes, position));
        let indices = indices.transpose().locate(|| url.into())?.map(Vec::from);
        let last_fragment = manifest.fragments.iter().map(|fragment| fragment.id).max();
        let first_fragment =
            last_fragment.max(manifest.max_fragment_id.map(u64::from)).map_or(0, |id| id.saturating_add(1));

        let added = match appended {
            Some(_) => plan.new_fields(&kept)?,
            None => {
                clear(&mut manifest);
                plan.schema.fields.iter().collect()
            }
        };
        add_fields(&mut manifest, &added, url)?;
        let fragments = add_fragments(&mut manifest, first_fragment, plan, parts, url)?;

        let mut transaction = Transaction::new(manifest.version, &plan.run);
        let whole = || Change {
            fragments: manifest.fragments.clone(),
            schema: manifest.fields.clone(),
            schema_metadata: manifest.schema_metadata.clone(),
            preserves_nullability: appended.is_some(),
        };
        match appended {
            None => transaction.overwrite = Some(whole()),
            Some(_) if added.is_empty() => {
                transaction.append = Some(Change { fragments, ..Change::default() })
            }
            // Told of a mere append, a writer that changes the schema meanwhile would drop the new columns.
            Some(_) => transaction.merge = Some(whole()),
        }

        manifest.version = manifest.version.saturating_add(1);
        manifest.index_section = indices.as_ref().map(|_| 0);
        manifest.transaction_file = transaction.file_name();
        manifest.timestamp =
            Some(Timestamp { seconds: now_ms as i64 / 1000, nanos: (now_ms % 1e3 * 1e6) as i32 });
        manifest.writer_version =
            Some(WriterVersion { library: "segscan".into(), version: env!("CARGO_PKG_VERSION").into() });
        runs::record(&mut manifest, &plan.run);
        Ok(Self { manifest, transaction, indices })
    }

    /// The manifest's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut bytes, mut position) = (Vec::new(), 0);
        for section in self.indices.iter().chain([&self.manifest.encode_to_vec()]) {
            position = bytes.len() as u64;
            bytes.extend((section.len() as u32).to_le_bytes());
            bytes.extend_from_slice(section);
        }
        bytes.extend(position.to_le_bytes());
        bytes.extend([0u16, 2].map(u16::to_le_bytes).concat());
        bytes.extend(MAGIC);
        bytes
    }
}

/// Leaves what outlasts an overwrite: the settings, the table's metadata, and which ids have been used.
fn clear(manifest: &mut Manifest) {
    (manifest.fields, manifest.fragments, manifest.schema_metadata) = Default::default();
    manifest.reader_feature_flags &= !(DELETIONS | COVERING_INDICES);
    manifest.writer_feature_flags &= !(DELETIONS | COVERING_INDICES);
    manifest.data_format = Some(DataFormat { file_format: "lance".into(), version: FILE_VERSION.into() });
}

fn add_fields(manifest: &mut Manifest, added: &[&Field], url: &str) -> Result<()> {
    // A dropped column stays in its files, and would come back under its id.
    let in_files =
        manifest.fragments.iter().flat_map(|fragment| &fragment.files).flat_map(|file| &file.fields);
    let used =
        manifest.fields.iter().map(|field| &field.id).chain(in_files).chain(&manifest.max_allocated_field_id);
    let mut next_id = used.fold(0, |next: i32, id| next.max(id.saturating_add(1)));
    if next_id > i32::MAX / 2 {
        return Err(used_up("field", url));
    }
    added.iter().for_each(|field| flatten(field, &mut next_id, &mut manifest.fields));
    manifest.max_allocated_field_id = manifest.max_allocated_field_id.and(Some(next_id - 1));
    Ok(())
}

/// Gives them too. The manifest has a field for each of the plan's by now.
fn add_fragments(
    manifest: &mut Manifest,
    first: u64,
    plan: &Plan,
    parts: &[Part],
    url: &str,
) -> Result<Vec<Fragment>> {
    let tree = tree(manifest, url)?;
    let tops = plan.schema.fields.iter().filter_map(|field| tree.iter().find(|top| top.name == field.name));
    let ids: Vec<_> = tops.flat_map(stored::Field::descendants).map(|field| field.id).collect();
    let mut fragments = Vec::new();
    for part in parts.iter().filter(|part| part.items > 0) {
        let id = first.saturating_add(fragments.len() as u64);
        manifest.max_fragment_id = Some(u32::try_from(id).map_err(|_| used_up("fragment", url))?);
        let file = DataFile {
            path: part.key.trim_start_matches(PART_FOLDER).into(),
            fields: ids.clone(),
            column_indices: (0..ids.len() as i32).collect(),
            file_major_version: 2,
            file_size_bytes: part.contents.size,
            ..DataFile::default()
        };
        fragments.push(Fragment { id, files: vec![file], deletion_file: None, physical_rows: part.items });
    }
    manifest.fragments.extend_from_slice(&fragments);
    Ok(fragments)
}

fn used_up(what: &str, url: &str) -> Error {
    Error::unsupported(format!("{url} has used up its {what} ids: use another location"))
}
