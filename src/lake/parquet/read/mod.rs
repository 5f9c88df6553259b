//! Reads a file by ranges, whoever wrote it.

mod assemble;
mod files;
mod group;
mod guard;
mod leaf;
mod pages;
mod schema;
mod source;

pub use files::open_files;

use crate::notes::Notes;
use futures::stream::{self, LocalBoxStream, StreamExt};
use group::Group;
use parquet::file::metadata::ParquetMetaData;
use segscan::error::{Error, Result};
use segscan_columns::{Batch, Schema, write_lines};
use segscan_store::{Folder, Object, Span};
use segscan_stored::Run;
use source::Source;
use std::{fmt::Display, ops::Range, rc::Rc};

/// The first read, which holds most footers and all of a small file.
const TAIL_BYTES: u64 = 256 << 10;

pub struct ParquetFile {
    source: Source,
    metadata: ParquetMetaData,
    schema: Schema,
    /// For each field, and for the end.
    first_leaves: Vec<usize>,
    checksums: Vec<String>,
}

impl ParquetFile {
    /// A missing file is `NotFound`.
    pub async fn open(folder: &Folder, key: &str) -> Result<Rc<Self>> {
        Self::with_tail(folder, key, folder.require(key, Span::Suffix(TAIL_BYTES)).await?).await
    }

    async fn find(folder: &Folder, key: &str) -> Result<Option<Rc<Self>>> {
        let Some(tail) = folder.get(key, Span::Suffix(TAIL_BYTES)).await? else { return Ok(None) };
        Self::with_tail(folder, key, tail).await.map(Some)
    }

    async fn with_tail(folder: &Folder, key: &str, tail: Object) -> Result<Rc<Self>> {
        let source = Source::new(folder, key, tail);
        let file = async {
            let metadata = source.footer().await?;
            let Notes { marks, checksums, .. } = Notes::read(metadata.file_metadata())?;
            let (mut fields, mut first_leaves) = (Vec::new(), vec![0]);
            for node in metadata.file_metadata().schema().get_fields() {
                let mut field = schema::field(node, 0)?;
                marks.get(node.name()).map(|marks| field.apply_marks(marks)).transpose()?;
                first_leaves.push(first_leaves[fields.len()] + field.kind.leaves());
                fields.push(field);
            }
            let mut rows = Some(0i64);
            for group in metadata.row_groups() {
                let is_whole = group.num_columns() == first_leaves[fields.len()] && group.num_rows() >= 0;
                rows = rows.and_then(|rows| rows.checked_add(group.num_rows())).filter(|_| is_whole);
            }
            if rows != Some(metadata.file_metadata().num_rows()) {
                return Err(damaged("its row groups do not add up to its rows and columns"));
            }
            Ok(Self {
                source: source.clone(),
                metadata,
                schema: Schema::new(fields),
                first_leaves,
                checksums,
            })
        };
        file.await.map(Rc::new).map_err(|error| source.blame(error))
    }

    /// With the marks that the file itself holds.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn groups(&self) -> usize {
        self.metadata.num_row_groups()
    }

    /// `false` if the statistics show that a field's first column of plain values has only nulls in a row group.
    pub fn has_values(&self, group: usize, field: usize) -> bool {
        let chunk = self.metadata.row_group(group).column(self.first_leaves[field]);
        chunk.statistics().and_then(|of| of.null_count_opt()) != Some(chunk.num_values() as u64)
    }

    fn rows_of(&self, group: usize) -> u64 {
        self.metadata.row_group(group).num_rows() as u64
    }

    /// Those row groups' rows, without the first `skip`, in batches that make about a megabyte of lines. `columns`
    /// are indexes of the schema's fields, and each batch has them in that order.
    pub fn read(
        self: Rc<Self>,
        groups: Range<usize>,
        columns: Vec<usize>,
        skip: u64,
    ) -> LocalBoxStream<'static, Result<Batch>> {
        let groups = groups.start..groups.end.min(self.groups());
        let rows = Rows { file: self, groups, columns, skip, open: None };
        let batches = stream::try_unfold(rows, async |mut rows| {
            let batch = rows.next().await.map_err(|error| rows.file.source.blame(error))?;
            Ok(batch.map(|batch| (batch, rows)))
        });
        batches.boxed_local()
    }

    /// One of its batches as items. A table may give the columns another `schema` than the file's own.
    pub fn items(&self, schema: &Schema, batch: &Batch) -> Result<Run> {
        let mut lines = Vec::with_capacity(3 * batch.size());
        write_lines(schema, batch, 0..batch.rows, &mut lines).map_err(|error| self.source.blame(error))?;
        Ok(Run::lines(lines))
    }
}

struct Rows {
    file: Rc<ParquetFile>,
    groups: Range<usize>,
    columns: Vec<usize>,
    skip: u64,
    open: Option<Group>,
}

impl Rows {
    async fn next(&mut self) -> Result<Option<Batch>> {
        loop {
            if let Some(group) = &mut self.open {
                let most = if self.skip > 0 { self.skip } else { u64::MAX };
                match group.next(&self.file, &self.columns, most).await? {
                    Some(batch) if self.skip > 0 => self.skip -= batch.rows as u64,
                    Some(batch) => return Ok(Some(batch)),
                    None => self.open = None,
                }
                continue;
            }
            let Some(index) = self.groups.next() else { return Ok(None) };
            match self.skip.checked_sub(self.file.rows_of(index)) {
                Some(left) => self.skip = left,
                None => self.open = Some(Group::open(&self.file, index, &self.columns).await?),
            }
        }
    }
}

fn damaged(reason: impl Display) -> Error {
    Error::corrupt(reason.to_string())
}
