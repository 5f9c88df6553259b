//! Pages of small values, in chunks of a few kilobytes that are read whole. An index says where they are.

use super::levels::{Levels, Meaning, RowIndex, decode_levels};
use super::{Fill, Leaf, Nested};
use crate::bytes::{little_endian, take, take_number};
use crate::codec::Codec;
use crate::column::Column;
use crate::fault::{ensure, misfit, present};
use crate::proto::layout;
use crate::read::file::{Page, overlap};
use crate::read::io::Bytes;
use crate::read::ticket::Ticket;
use crate::schema::Type;
use segscan::error::Result;
use std::ops::Range;
use std::rc::Rc;

/// The buffer with the chunks. Their sizes come before it, and after it any dictionary and index of rows.
pub const CHUNKS: usize = 1;
const ALIGNMENT: u64 = 8;
/// A chunk's entry in the index has four bits for the logarithm.
const MAX_CHUNK_VALUES: u64 = 1 << 15;
const BAD_INDEX: &str = "its index does not fit its chunks";

pub struct MiniBlock {
    meaning: Meaning,
    rep: Option<Codec>,
    def: Option<Codec>,
    values: Codec,
    /// Of what `values` gives: with a dictionary, its indices.
    kind: Type,
    dictionary: Option<Column>,
    value_buffers: u64,
    /// Of the sizes in the index and in a chunk's header.
    word_bytes: usize,
    chunks: Vec<Chunk>,
}

struct Chunk {
    bytes: Range<u64>,
    /// A row of lists may reach over several chunks.
    rows: Range<u64>,
    values: u64,
}

impl MiniBlock {
    /// `buffers` are all but [`CHUNKS`].
    pub fn parse(layout: &layout::MiniBlock, buffers: &[Bytes], page: &Page, leaf: &Leaf) -> Result<Self> {
        let meaning = Meaning::parse(&layout.layers, leaf.is_list)?;
        let has_lists = meaning.max_rep() > 0;
        let expected = 1 + usize::from(layout.dictionary.is_some()) + usize::from(has_lists);
        ensure(buffers.len() == expected && layout.num_buffers <= 16, "a page has the wrong buffers")?;
        let optional = |stored: &Option<_>| stored.as_ref().map(Codec::parse).transpose();
        let values = Codec::parse(present(&layout.value_compression)?)?;
        let (mut kind, mut dictionary) = (leaf.kind.clone(), None);
        if let Some(codec) = optional(&layout.dictionary)? {
            codec.block(&buffers[1], layout.num_dictionary_items, dictionary.insert(Column::leaf(&kind)))?;
            kind = Type::Uint(values.bits().ok_or_else(misfit)?.clamp(8, 64) as usize / 8);
        }
        let word_bytes = if layout.has_large_chunk { 4 } else { 2 };
        let row_index = has_lists.then(|| &buffers[expected - 1][..]);
        let chunks = chunks(layout, buffers[0].chunks_exact(word_bytes).map(little_endian), row_index)?;
        ensure(chunks.last().is_some_and(|last| last.rows.end == page.len()), BAD_INDEX)?;
        let (rep, def) = (optional(&layout.rep_compression)?, optional(&layout.def_compression)?);
        Ok(Self {
            meaning,
            rep,
            def,
            values,
            kind,
            dictionary,
            value_buffers: layout.num_buffers,
            word_bytes,
            chunks,
        })
    }

    pub async fn read(
        self: Rc<Self>,
        page: &Page,
        ranges: Vec<Range<u64>>,
        ticket: Rc<Ticket>,
    ) -> Result<Fill> {
        let mut wanted: Vec<usize> = Vec::new();
        for range in &ranges {
            let first = self.chunks.partition_point(|chunk| chunk.rows.end <= range.start);
            let end = self.chunks.partition_point(|chunk| chunk.rows.start < range.end);
            wanted.extend(first.max(wanted.last().map_or(0, |last| last + 1))..end);
        }
        let parts = page
            .read(&ticket, CHUNKS, wanted.iter().map(|&at| self.chunks[at].bytes.clone()).collect())
            .await?;
        Ok(Box::new(move |out| {
            let mut chunks = wanted.into_iter().map(|at| &self.chunks[at]).zip(parts);
            chunks.try_for_each(|(chunk, bytes)| self.fill(chunk, &bytes, &ranges, out, &ticket))
        }))
    }

    fn fill(
        &self,
        chunk: &Chunk,
        bytes: &[u8],
        ranges: &[Range<u64>],
        out: &mut Nested,
        ticket: &Ticket,
    ) -> Result<()> {
        let (levels, values) = self.decode(chunk, bytes)?;
        let index = RowIndex::new(&levels, &self.meaning, chunk.rows.end - chunk.rows.start)?;
        let first = ranges.partition_point(|range| range.end <= chunk.rows.start);
        for range in ranges[first..].iter().take_while(|range| range.start < chunk.rows.end) {
            let (entries, wanted) = index.find(overlap(range, &chunk.rows));
            ensure(wanted.end <= values.len, "its levels do not fit its values")?;
            ticket.spend(entries.len() as u64 + values.size_of(wanted.clone()))?;
            let start = out.column.len;
            self.meaning.unravel(&levels, entries, &mut out.layers)?;
            let Some(dictionary) = &self.dictionary else {
                out.column.append(&values, wanted)?;
                continue;
            };
            // The index of a null may be anything.
            let mut indices = Column::leaf(&self.kind);
            indices.append(&values, wanted)?;
            indices
                .nulls
                .extend(out.layers.last().and_then(|own| own.nulls.get(start..)).unwrap_or_default());
            out.column.gather(dictionary, &indices, 0, |bytes| ticket.spend(bytes))?;
        }
        Ok(())
    }

    /// A chunk has its number of levels, the sizes of its buffers, and then those, each aligned.
    fn decode(&self, chunk: &Chunk, bytes: &[u8]) -> Result<(Levels, Column)> {
        let mut source = bytes;
        let entries = take_number(&mut source, 2)?;
        let level_codecs = [&self.rep, &self.def].into_iter().flatten();
        let widths = level_codecs.map(|_| 2).chain((0..self.value_buffers).map(|_| self.word_bytes));
        let sizes = widths.map(|width| take_number(&mut source, width)).collect::<Result<Vec<_>>>()?;
        let buffers = sizes.into_iter().map(|size| {
            let position = (bytes.len() - source.len()) as u64;
            take(&mut source, position.next_multiple_of(ALIGNMENT) - position)?;
            take(&mut source, size)
        });
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        let mut buffers = buffers.iter();
        let mut levels = |codec: &Option<Codec>| match codec {
            Some(codec) => decode_levels(codec, buffers.next().ok_or_else(misfit)?, entries),
            None => Ok(Vec::new()),
        };
        let levels = Levels { rep: levels(&self.rep)?, def: levels(&self.def)? };
        let mut values = Column::leaf(&self.kind);
        self.values.chunk(buffers.as_slice(), chunk.values, &mut values)?;
        Ok((levels, values))
    }
}

/// A word holds a chunk's size and the logarithm of its number of values, but the last chunk has all that are left.
/// The index of rows has, for each chunk, how many end in it and how many entries follow those.
fn chunks(
    layout: &layout::MiniBlock,
    words: impl ExactSizeIterator<Item = u64>,
    mut row_index: Option<&[u8]>,
) -> Result<Vec<Chunk>> {
    let (mut chunks, count) = (Vec::with_capacity(words.len()), words.len());
    let (mut position, mut row, mut left) = (0, 0u64, layout.num_items);
    for word in words {
        let values = if chunks.len() + 1 == count { left } else { 1 << (word & 15) };
        let (ended, has_more) = match &mut row_index {
            Some(index) => {
                let mut entry = take(index, (u64::from(layout.repetition_index_depth) + 1) * 8)?;
                (take_number(&mut entry, 8)?, take_number(&mut entry, 8)? > 0)
            }
            None => (values, false),
        };
        ensure(values <= left.min(MAX_CHUNK_VALUES) && ended <= u64::from(u32::MAX), BAD_INDEX)?;
        let bytes = position..position + ((word >> 4) + 1) * ALIGNMENT;
        let rows = row..row + ended + u64::from(has_more);
        ensure(!rows.is_empty(), BAD_INDEX)?;
        (position, row, left) = (bytes.end, row + ended, left - values);
        chunks.push(Chunk { bytes, rows, values });
    }
    Ok(chunks)
}
