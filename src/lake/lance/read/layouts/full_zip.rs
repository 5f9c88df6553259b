//! Pages of wide values. Each entry has its levels, its length and its value together, so a row is one range.

use super::levels::{Levels, Meaning};
use super::{Fill, Leaf, Nested};
use crate::bytes::{little_endian, take, take_number};
use crate::codec::Codec;
use crate::fault::{ensure, misfit, present};
use crate::proto::layout;
use crate::read::file::Page;
use crate::read::ticket::Ticket;
use segscan::error::Result;
use std::ops::Range;
use std::rc::Rc;

const ENTRIES: usize = 0;
/// Where each row starts, and the last one ends. Only if rows differ in size.
const ROW_INDEX: usize = 1;

pub struct FullZip {
    meaning: Meaning,
    codec: Codec,
    def_bits: u32,
    /// Of the word that holds both levels.
    control_bytes: usize,
    width: Width,
}

#[derive(Clone, Copy)]
enum Width {
    Fixed(u64),
    /// With the bytes of a length.
    Variable(usize),
}

impl FullZip {
    pub fn parse(layout: &layout::FullZip, leaf: &Leaf) -> Result<Self> {
        ensure(layout.bits_rep <= 16 && layout.bits_def <= 16, "its levels are too wide")?;
        let width = match (layout.bits_per_value, layout.bits_per_offset) {
            (Some(bits), _) => Width::Fixed(bits.div_ceil(8).into()),
            (_, Some(bits @ (8 | 16 | 32 | 64))) => Width::Variable(bits as usize / 8),
            _ => return Err(misfit()),
        };
        Ok(Self {
            meaning: Meaning::parse(&layout.layers, leaf.is_list)?,
            codec: Codec::parse(present(&layout.value_compression)?)?,
            def_bits: layout.bits_def,
            control_bytes: [0, 1, 2, 4, 4][(layout.bits_rep + layout.bits_def).div_ceil(8) as usize],
            width,
        })
    }

    pub async fn read(
        self: Rc<Self>,
        page: &Page,
        ranges: Vec<Range<u64>>,
        ticket: Rc<Ticket>,
    ) -> Result<Fill> {
        let spans = match self.width {
            Width::Fixed(width) if self.meaning.max_rep() == 0 => {
                let stride = width + self.control_bytes as u64;
                ensure(
                    stride > 0 && page.len().saturating_mul(stride) <= page.buffer_size(ENTRIES)?,
                    "a page is too short",
                )?;
                ranges.iter().map(|rows| rows.start * stride..rows.end * stride).collect()
            }
            _ if ranges[0] == (0..page.len()) => vec![Range { start: 0, end: page.buffer_size(ENTRIES)? }],
            _ => {
                let width = page.buffer_size(ROW_INDEX)? / (page.len() + 1);
                ensure(matches!(width, 1 | 2 | 4 | 8), "its index does not fit its rows")?;
                let bounds = ranges.iter().flat_map(|rows| [rows.start, rows.end]);
                let bounds = page
                    .read(&ticket, ROW_INDEX, bounds.map(|row| row * width..(row + 1) * width).collect())
                    .await?;
                bounds
                    .as_chunks()
                    .0
                    .iter()
                    .map(|[start, end]| little_endian(start)..little_endian(end))
                    .collect()
            }
        };
        let parts = page.read(&ticket, ENTRIES, spans).await?;
        Ok(Box::new(move |out| {
            parts.iter().zip(ranges).try_for_each(|(part, rows)| {
                let end = out.layers[0].len + (rows.end - rows.start) as usize;
                self.fill(part, out, &ticket)?;
                ensure(out.layers[0].len == end, "its index does not fit its rows")
            })
        }))
    }

    fn fill(&self, mut source: &[u8], out: &mut Nested, ticket: &Ticket) -> Result<()> {
        let (mut levels, mut entries) = (Levels::default(), 0);
        let slot_bytes = out.column.slot_bytes();
        // Vectors without nulls lie as they do in memory.
        if let (Width::Fixed(width @ 1..), 0, true) = (self.width, self.control_bytes, self.codec.is_plain())
        {
            entries = source.len() / width as usize;
            self.codec.unzip(&mut source, entries, &mut out.column)?;
            ensure(source.is_empty(), "its values are not as wide as it says")?;
        }
        while !source.is_empty() {
            let (before, word) = (source.len(), take_number(&mut source, self.control_bytes)?);
            let def = (word & ((1 << self.def_bits) - 1)) as u16;
            levels.rep.push((word >> self.def_bits) as u16);
            levels.def.push(def);
            entries += 1;
            match self.width {
                _ if def > self.meaning.max_visible => {}
                Width::Fixed(width) => {
                    ticket.spend(slot_bytes.saturating_sub(2 * width))?;
                    let mut value = take(&mut source, width)?;
                    self.codec.unzip(&mut value, 1, &mut out.column)?;
                    ensure(
                        value.is_empty() && source.len() < before,
                        "its values are not as wide as it says",
                    )?;
                }
                Width::Variable(_) if def > 0 => out.column.push_bytes(&[])?,
                Width::Variable(width) => {
                    let length = take_number(&mut source, width)?;
                    self.codec.value(take(&mut source, length)?, &mut out.column)?;
                    ticket
                        .spend((out.column.bytes(out.column.len - 1).len() as u64).saturating_sub(length))?;
                }
            }
        }
        self.meaning.unravel(&levels, 0..entries, &mut out.layers)
    }
}
