//! The rows that were deleted from a fragment: a Roaring bitmap, or an Arrow file with one column of offsets.

use crate::bytes::little_endian;
use crate::codec::general::Scheme;
use crate::fault::ensure;
use crate::proto::table::DeletionFile;
use roaring::RoaringBitmap;
use segscan::error::{Error, Result};
use std::ops::Range;

const ARROW: i32 = 0;

pub struct Deletions(RoaringBitmap);

impl Deletions {
    pub fn key(fragment: u64, file: &DeletionFile) -> String {
        let extension = if file.file_type == ARROW { "arrow" } else { "bin" };
        format!("_deletions/{fragment}-{}-{}.{extension}", file.read_version, file.id)
    }

    /// `rows` are those of the fragment, deleted ones included.
    pub fn parse(bytes: &[u8], file: &DeletionFile, rows: u64) -> Result<Self> {
        let deleted = match file.file_type {
            ARROW => arrow_offsets(bytes),
            _ => RoaringBitmap::deserialize_from(bytes).ok(),
        };
        let deleted = deleted.ok_or_else(|| Error::corrupt("it cannot be parsed"))?;
        let is_counted = file.num_deleted_rows == 0 || file.num_deleted_rows == deleted.len();
        ensure(
            is_counted && deleted.max().is_none_or(|last| u64::from(last) < rows),
            "it does not fit its fragment",
        )?;
        Ok(Self(deleted))
    }

    pub fn count(&self) -> u64 {
        self.0.len()
    }

    /// Adds where the rows are stored that users number as `range`.
    pub fn locate(&self, range: &Range<u64>, stored: &mut Vec<Range<u64>>) {
        let offset = |row: u64| u32::try_from(row).unwrap_or(u32::MAX);
        // The first row up to which more than `range.start` are alive.
        let (mut start, mut high) = (range.start, range.start + self.count());
        while start < high {
            let middle = start.midpoint(high);
            if middle + 1 - self.0.rank(offset(middle)) > range.start {
                high = middle
            } else {
                start = middle + 1
            }
        }
        let mut left = range.end - range.start;
        for deleted in self.0.range(offset(start)..).map(u64::from).chain([u64::MAX]) {
            let alive = deleted.saturating_sub(start).min(left);
            stored.extend((alive > 0).then_some(start..start + alive));
            left -= alive;
            if left == 0 {
                return;
            }
            start = start.max(deleted + 1);
        }
    }
}

/// The little of Arrow's file format that one column of `uint32` without nulls needs.
fn arrow_offsets(file: &[u8]) -> Option<RoaringBitmap> {
    let (body, footer_size) = file.strip_suffix(b"ARROW1")?.split_last_chunk()?;
    let footer = Table::root(&body[body.len().checked_sub(u32::from_le_bytes(*footer_size) as usize)?..])?;
    let mut deleted = RoaringBitmap::new();
    for block in footer.structs(3, 24)? {
        let (message, body) = file.get(number(block, 0, 8)?..)?.split_at_checked(number(block, 8, 4)?)?;
        let batch = Table::root(message.strip_prefix(&[0xff; 4]).unwrap_or(message).get(4..)?)?.table(2)?;
        let buffer = batch.structs(2, 16)?.nth(1)?;
        let mut values = body.get(number(buffer, 0, 8)?..)?.get(..number(buffer, 8, 8)?)?;
        let mut expanded = Vec::new();
        if batch.field(3).is_some() {
            values = match values.strip_prefix(&[0xff; 8]) {
                Some(plain) => plain,
                None => Scheme::Zstd.expand(values, &mut expanded).ok().map(|()| &expanded[..])?,
            };
        }
        let rows = batch.field(0).map_or(Some(0), |at| number(batch.bytes, at, 8))?;
        deleted.extend(values.as_chunks().0.get(..rows)?.iter().map(|&offset| u32::from_le_bytes(offset)));
    }
    Some(deleted)
}

fn number(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    little_endian(bytes.get(at..)?.get(..width)?).try_into().ok()
}

/// A table of FlatBuffers.
#[derive(Clone, Copy)]
struct Table<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Table<'a> {
    fn root(bytes: &'a [u8]) -> Option<Self> {
        Some(Self { bytes, at: number(bytes, 0, 4)? })
    }

    /// Where a field is, if it is set.
    fn field(self, index: usize) -> Option<usize> {
        let back = number(self.bytes, self.at, 4)? as i32;
        let fields = self.bytes.get(self.at.checked_add_signed((back as isize).checked_neg()?)?..)?;
        let offset = number(fields.get(..number(fields, 0, 2)?)?, 4 + 2 * index, 2)?;
        (offset > 0).then_some(self.at + offset)
    }

    fn table(self, index: usize) -> Option<Self> {
        let at = self.field(index)?;
        Some(Self { at: at.checked_add(number(self.bytes, at, 4)?)?, ..self })
    }

    fn structs(self, index: usize, size: usize) -> Option<impl Iterator<Item = &'a [u8]>> {
        let list = self.bytes.get(self.table(index)?.at..)?;
        Some(list.get(4..)?.get(..number(list, 0, 4)?.checked_mul(size)?)?.chunks_exact(size))
    }
}
