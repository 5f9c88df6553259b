//! One data file. Each batch of rows becomes a page in every column, and goes to the store at once.

use super::fields::flatten;
use super::page::{self, Output};
use crate::footer::{Footer, Version};
use crate::proto::Empty;
use crate::proto::file::{
    self, COLUMN_ENCODING, ColumnEncoding, ColumnMetadata, Encoding, FileDescriptor, Page,
};
use prost::Message;
use segscan::error::Result;
use segscan_columns::{Column, Field, Schema, Shredder, Type, slices};
use segscan_lake_table::{Contents, PartFile};
use segscan_store::{Outcome, Upload};

/// In memory, where it is held about three times over. Smaller pages make more metadata, which a reader needs whole.
const BATCH_BYTES: usize = 2 << 20;
/// Columns that are mostly null add to the metadata far faster than to the file.
const MAX_METADATA_BYTES: usize = 2 << 20;

pub(super) struct DataFile {
    fields: Vec<Field>,
    shredder: Shredder,
    upload: Upload,
    file_bytes: u64,
    out: Output,
    /// Depth first.
    columns: Vec<Progress>,
    rows: u64,
}

#[derive(Clone)]
struct Progress {
    /// A `ColumnMetadata`. Appending another's bytes appends its pages.
    metadata: Vec<u8>,
    /// The length so far, if it is a struct.
    structs: Option<u64>,
}

impl DataFile {
    pub fn new(schema: &Schema, upload: Upload, file_bytes: u64) -> Self {
        fn add(field: &Field, metadata: &[u8], columns: &mut Vec<Progress>) {
            let structs = matches!(field.kind, Type::Struct(_)).then_some(0);
            columns.push(Progress { metadata: metadata.into(), structs });
            field.kind.children().iter().for_each(|child| add(child, metadata, columns));
        }
        let plain = Encoding::wrap(COLUMN_ENCODING, &ColumnEncoding { values: Some(Empty {}), blob: None });
        let metadata = ColumnMetadata { encoding: Some(plain), pages: Vec::new() }.encode_to_vec();
        let mut columns = Vec::new();
        schema.fields.iter().for_each(|field| add(field, &metadata, &mut columns));
        let (fields, shredder) = (schema.fields.clone(), Shredder::new(schema));
        Self { fields, shredder, upload, file_bytes, out: Output::default(), columns, rows: 0 }
    }

    async fn write_batch(&mut self) -> Result<()> {
        let batch = self.shredder.take()?;
        let mut next = 0;
        for (index, column) in batch.columns.into_iter().enumerate() {
            let mut pages =
                Pages { columns: &mut self.columns, out: &mut self.out, next, first_row: self.rows };
            pages.add(&self.fields[index].kind, &column);
            next = pages.next;
            drop(column);
            self.flush().await?;
        }
        self.rows += batch.rows as u64;
        Ok(())
    }

    async fn flush(&mut self) -> Result<()> {
        self.upload.write(&self.out.bytes).await?;
        self.out.start = self.out.position();
        self.out.bytes.clear();
        Ok(())
    }

    /// The file numbers its fields by itself. The commit says which of the dataset's they are.
    fn write_metadata(&mut self) {
        let (mut fields, mut next_id) = (Vec::new(), 0);
        self.fields.iter().for_each(|field| flatten(field, &mut next_id, &mut fields));
        let schema = Some(file::Schema { fields, metadata: Vec::new() });
        let descriptor = FileDescriptor { schema, length: self.rows }.encode_to_vec();

        let out = &mut self.out;
        out.align();
        let global = place(out, &descriptor);
        let (metadata_start, mut table) = (out.position(), Vec::new());
        for column in &mut self.columns {
            if let Some(length) = column.structs {
                column.add_page(page::of_struct(length));
            }
            table.extend(place(out, &column.metadata));
        }
        let column_table = out.position();
        out.bytes.extend(table);
        let global_table = out.position();
        out.bytes.extend(global);
        let (columns, version) = (self.columns.len() as u32, Version::V2_0);
        Footer { metadata_start, column_table, global_table, global_buffers: 1, columns, version }
            .write(&mut out.bytes);
    }
}

impl PartFile for DataFile {
    fn write<'a>(&'a mut self, lines: &'a [u8]) -> Outcome<'a, bool> {
        Box::pin(async move {
            for slice in slices(lines) {
                self.shredder.push(slice)?;
                if self.shredder.size() >= BATCH_BYTES {
                    self.write_batch().await?;
                }
            }
            let metadata: usize = self.columns.iter().map(|column| column.metadata.len()).sum();
            Ok(self.upload.size() + self.shredder.size() as u64 >= self.file_bytes
                || metadata >= MAX_METADATA_BYTES)
        })
    }

    fn finish(&mut self) -> Outcome<'_, Contents> {
        Box::pin(async move {
            self.write_batch().await?;
            self.write_metadata();
            self.flush().await?;
            self.upload.finish().await?;
            let counts = self.shredder.misfits().clone();
            Ok(Contents { items: self.rows, size: self.upload.size(), counts, detail: Default::default() })
        })
    }

    fn abort(&mut self) -> Outcome<'_, ()> {
        Box::pin(self.upload.abort())
    }
}

impl Progress {
    fn add_page(&mut self, page: Page) {
        self.metadata.extend(ColumnMetadata { encoding: None, pages: vec![page] }.encode_to_vec());
    }
}

/// Walks the columns of a batch in step with those of the file.
struct Pages<'a> {
    columns: &'a mut [Progress],
    out: &'a mut Output,
    next: usize,
    first_row: u64,
}

impl Pages<'_> {
    fn add(&mut self, kind: &Type, column: &Column) {
        let progress = &mut self.columns[self.next];
        self.next += 1;
        match &mut progress.structs {
            Some(length) => *length += column.len() as u64,
            None if column.is_empty() => {}
            None => {
                progress.add_page(Page { priority: self.first_row, ..page::encode(kind, column, self.out) })
            }
        }
        kind.children().iter().zip(column.children()).for_each(|(field, child)| self.add(&field.kind, child));
    }
}

/// Appends `bytes`, and gives their entry for a table of positions and sizes.
fn place(out: &mut Output, bytes: &[u8]) -> Vec<u8> {
    let entry = [out.position(), bytes.len() as u64].map(u64::to_le_bytes).concat();
    out.bytes.extend_from_slice(bytes);
    entry
}
