//! A data file's metadata: its columns, their pages, and where those lie.

use super::io::Bytes;
use super::layouts::Prepared;
use super::ticket::{Slot, Ticket};
use crate::bytes::take_number;
use crate::codec::MAX_BYTES;
use crate::fault::{ensure, present};
use crate::footer::{Footer, Version};
use crate::proto::decode;
use crate::proto::file::{COLUMN_ENCODING, ColumnEncoding, ColumnMetadata, Encoding, FileDescriptor};
use segscan::error::{Error, Result};
use segscan_store::Span;
use std::ops::Range;
use std::rc::Rc;

/// The first read of a file, which holds all the metadata of most.
pub const TAIL_BYTES: u64 = 64 << 10;
/// Of rows and of bytes. Sums of such numbers do not overflow, and JS holds them exactly.
pub const MAX_COUNT: u64 = 1 << 52;
const BEYOND: &str = "its metadata points beyond its end";

/// The end of a file, from where its columns' metadata starts or before.
pub struct Tail {
    footer: Footer,
    bytes: Bytes,
}

impl Tail {
    /// `size` is 0 if unknown.
    pub fn span(size: u64) -> Span {
        if size == 0 { Span::Suffix(TAIL_BYTES) } else { Span::Range(size.saturating_sub(TAIL_BYTES)..size) }
    }

    pub async fn fetch(ticket: &Ticket, key: &Rc<str>, size: u64) -> Result<Self> {
        ensure(size <= MAX_COUNT, BEYOND)?;
        let bytes = ticket.metadata(key, 0, Self::span(size)).await?;
        let is_whole =
            (size == 0 || size == bytes.size) && (bytes.len() as u64..=MAX_COUNT).contains(&bytes.size);
        ensure(is_whole, "its size is not what the manifest says")?;
        let mut tail = Self { footer: Footer::parse(&bytes)?, bytes };
        let (first, size) = (tail.footer.metadata_start, tail.bytes.size);
        if first < tail.start() {
            ensure(size - first <= MAX_BYTES, "its metadata is too large")?;
            tail.bytes = ticket.metadata(key, 0, Span::Range(first..size)).await?;
            tail.bytes.size = size;
        }
        Ok(tail)
    }

    pub fn version(&self) -> Version {
        self.footer.version
    }

    pub fn columns(&self) -> usize {
        self.footer.columns as usize
    }

    pub async fn descriptor(&self, ticket: &Ticket, key: &Rc<str>) -> Result<FileDescriptor> {
        ensure(self.footer.global_buffers > 0, "it has no schema")?;
        let range = self.entry(self.footer.global_table, 0)?;
        if range.start >= self.start() {
            return decode(self.get(range)?, "schema");
        }
        decode(&ticket.read(key, 0, &[range]).await?[0], "schema")
    }

    fn start(&self) -> u64 {
        self.bytes.size - self.bytes.len() as u64
    }

    fn get(&self, range: Range<u64>) -> Result<&[u8]> {
        ensure(self.start() <= range.start && range.end <= self.bytes.size, BEYOND)?;
        Ok(&self.bytes[(range.start - self.start()) as usize..(range.end - self.start()) as usize])
    }

    /// Of a table of positions and sizes.
    fn entry(&self, table: u64, index: u32) -> Result<Range<u64>> {
        let mut entry = self.get(self.within(table.saturating_add(u64::from(index) * 16), 16)?)?;
        self.within(take_number(&mut entry, 8)?, take_number(&mut entry, 8)?)
    }

    fn within(&self, position: u64, size: u64) -> Result<Range<u64>> {
        ensure(position.saturating_add(size) <= self.bytes.size, BEYOND)?;
        Ok(position..position + size)
    }
}

pub struct DataFile {
    pub version: Version,
    /// Those that were chosen, by their index.
    pub columns: Vec<Option<Pages>>,
}

pub struct Pages {
    encoding: Option<Encoding>,
    pub pages: Vec<Rc<Page>>,
}

pub struct Page {
    key: Rc<str>,
    /// Within its column.
    pub rows: Range<u64>,
    /// Each with its zone.
    buffers: Vec<(Range<u64>, usize)>,
    pub encoding: Encoding,
    pub prepared: Slot<Prepared>,
}

/// Rows of a page, counted from its start.
type PageRows<'a> = (&'a Rc<Page>, Vec<Range<u64>>);

impl DataFile {
    /// `chosen` is sorted.
    pub fn parse(key: &Rc<str>, tail: &Tail, chosen: &[usize]) -> Result<Self> {
        let (mut stored, mut fences, mut end) = (Vec::new(), Vec::new(), 0);
        for index in 0..tail.footer.columns {
            let range = tail.entry(tail.footer.column_table, index)?;
            ensure(std::mem::replace(&mut end, range.end) <= range.start, "its columns overlap")?;
            let column: ColumnMetadata = decode(tail.get(range)?, "column metadata")?;
            let is_chosen = chosen.binary_search(&(index as usize)).is_ok();
            if !is_chosen {
                fences.extend(column.pages.iter().flat_map(|page| &page.buffer_offsets));
            }
            stored.push(is_chosen.then_some(column));
        }
        fences.sort_unstable();
        let parse =
            |column: Option<_>| column.map(|column| Pages::parse(key, tail, column, &fences)).transpose();
        Ok(Self { version: tail.version(), columns: stored.into_iter().map(parse).collect::<Result<_>>()? })
    }
}

impl Pages {
    /// `fences` are where the buffers of the other columns start.
    fn parse(key: &Rc<str>, tail: &Tail, column: ColumnMetadata, fences: &[u64]) -> Result<Self> {
        let (mut pages, mut end) = (Vec::new(), 0u64);
        for page in column.pages {
            let rows = end..end.saturating_add(page.length);
            end = rows.end;
            ensure(end <= MAX_COUNT, "it claims too many rows")?;
            ensure(page.buffer_offsets.len() == page.buffer_sizes.len(), "a buffer has no size")?;
            let buffers = page.buffer_offsets.iter().zip(&page.buffer_sizes).map(|(&position, &size)| {
                Ok((tail.within(position, size)?, fences.partition_point(|&fence| fence <= position)))
            });
            let (buffers, encoding) = (buffers.collect::<Result<_>>()?, page.encoding.unwrap_or_default());
            if !rows.is_empty() {
                pages.push(Rc::new(Page {
                    key: key.clone(),
                    rows,
                    buffers,
                    encoding,
                    prepared: Slot::default(),
                }));
            }
        }
        Ok(Self { encoding: column.encoding, pages })
    }

    pub fn rows(&self) -> u64 {
        self.pages.last().map_or(0, |page| page.rows.end)
    }

    /// The pages that these rows lie in, each with its own part of them.
    pub fn split(&self, ranges: &[Range<u64>]) -> Result<Vec<PageRows<'_>>> {
        match present(&self.encoding)?.open(COLUMN_ENCODING)? {
            ColumnEncoding { values: Some(_), .. } => {}
            ColumnEncoding { blob: Some(_), .. } => return Err(Error::unsupported("the blob encoding")),
            _ => return Err(Error::unsupported("a column encoding other than plain values")),
        }
        let (mut parts, mut end) = (Vec::<PageRows>::new(), 0);
        for range in ranges.iter().filter(|range| !range.is_empty()) {
            ensure(end <= range.start && range.end <= self.rows(), "a list points beyond its items")?;
            end = range.end;
            let first = self.pages.partition_point(|page| page.rows.end <= range.start);
            for page in self.pages[first..].iter().take_while(|page| page.rows.start < range.end) {
                let own = overlap(range, &page.rows);
                match parts.last_mut() {
                    Some((last, ranges)) if Rc::ptr_eq(last, page) => ranges.push(own),
                    _ => parts.push((page, vec![own])),
                }
            }
        }
        Ok(parts)
    }
}

impl Page {
    pub fn len(&self) -> u64 {
        self.rows.end - self.rows.start
    }

    pub fn buffers(&self) -> usize {
        self.buffers.len()
    }

    pub fn buffer_size(&self, buffer: usize) -> Result<u64> {
        self.buffer(buffer).map(|(range, _)| range.end - range.start)
    }

    /// Parts of a buffer.
    pub async fn read(
        &self,
        ticket: &Ticket,
        buffer: usize,
        mut ranges: Vec<Range<u64>>,
    ) -> Result<Vec<Bytes>> {
        let (whole, zone) = self.buffer(buffer)?;
        for range in &mut ranges {
            let fits = range.start <= range.end && range.end <= whole.end - whole.start;
            ensure(fits, "an offset points beyond its buffer")?;
            *range = whole.start + range.start..whole.start + range.end;
        }
        ticket.read(&self.key, *zone, &ranges).await
    }

    /// A whole buffer, which every read of the page needs.
    pub async fn metadata(&self, ticket: &Ticket, buffer: usize) -> Result<Bytes> {
        let (whole, zone) = self.buffer(buffer)?;
        ensure(whole.end - whole.start <= MAX_BYTES, "a page's index is too large")?;
        ticket.metadata(&self.key, *zone, Span::Range(whole.clone())).await
    }

    fn buffer(&self, buffer: usize) -> Result<&(Range<u64>, usize)> {
        self.buffers.get(buffer).ok_or_else(|| Error::corrupt("a page lacks a buffer"))
    }
}

/// The part of `range` that lies in `whole`, counted from the start of `whole`. They must meet.
pub fn overlap(range: &Range<u64>, whole: &Range<u64>) -> Range<u64> {
    range.start.max(whole.start) - whole.start..range.end.min(whole.end) - whole.start
}

pub fn count(ranges: &[Range<u64>]) -> u64 {
    ranges.iter().fold(0, |sum, range| sum.saturating_add(range.end - range.start))
}
