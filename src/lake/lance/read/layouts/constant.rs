//! Pages whose values are all the same or all null. Only their levels may differ from row to row.

use super::levels::{Levels, Meaning, RowIndex, decode_levels};
use super::{Fill, Leaf};
use crate::bytes::{little_endian, take, take_number};
use crate::codec::Codec;
use crate::column::Column;
use crate::fault::{ensure, misfit};
use crate::proto::layout::{self, Compressive};
use crate::read::file::Page;
use crate::read::fragment::push_nulls;
use crate::read::io::Bytes;
use crate::read::ticket::Ticket;
use crate::schema::Type;
use segscan::error::Result;
use std::ops::Range;
use std::rc::Rc;

pub struct Constant {
    meaning: Meaning,
    levels: Levels,
    index: RowIndex,
    value: Option<Column>,
    /// A struct without fields is there, though it has no value.
    is_struct: bool,
}

impl Constant {
    /// The buffers are the value, unless it is inline or null, and then both levels or neither.
    pub fn parse(layout: &layout::Constant, buffers: &[Bytes], page: &Page, leaf: &Leaf) -> Result<Self> {
        let meaning = Meaning::parse(&layout.layers, leaf.is_list)?;
        let (stored_value, level_buffers) = buffers.split_at(buffers.len() % 2);
        let value = match (&layout.inline_value, stored_value) {
            (Some(inline), _) => Some(scalar(leaf.kind, &[inline])?),
            (_, [stored]) => Some(scalar(leaf.kind, &arrow_buffers(stored)?)?),
            _ => None,
        };
        let decode = |buffer: &Bytes, codec: &Option<Compressive>, count| match codec {
            Some(codec) if !buffer.is_empty() => decode_levels(&Codec::parse(codec)?, buffer, count),
            _ => decode_levels(&Codec::Flat(16), buffer, buffer.len() as u64 / 2),
        };
        let levels = match level_buffers {
            [] => Levels::default(),
            [rep, def] => Levels {
                rep: decode(rep, &layout.rep_compression, layout.num_rep_values)?,
                def: decode(def, &layout.def_compression, layout.num_def_values)?,
            },
            _ => return Err(misfit()),
        };
        let index = RowIndex::new(&levels, &meaning, page.len())?;
        Ok(Self { meaning, levels, index, value, is_struct: *leaf.kind == Type::Struct })
    }

    pub fn read(self: Rc<Self>, ranges: Vec<Range<u64>>, ticket: Rc<Ticket>) -> Fill {
        Box::new(move |out| {
            for rows in ranges {
                // Without levels all rows are alike, and their numbers need not fit in memory's.
                let is_uniform = self.levels.rep.is_empty() && self.levels.def.is_empty();
                let (entries, values) =
                    self.index.find(if is_uniform { 0..rows.end - rows.start } else { rows });
                ticket.spend(entries.len() as u64)?;
                self.meaning.unravel(&self.levels, entries, &mut out.layers)?;
                match &self.value {
                    Some(value) => {
                        ticket.spend(value.size_of(0..1) * values.len() as u64)?;
                        values.into_iter().try_for_each(|_| out.column.append(value, 0..1))?;
                    }
                    None if self.is_struct => out.column.push_blanks(values.len()),
                    None => push_nulls(&mut out.column, values.len() as u64, &ticket)?,
                }
            }
            Ok(())
        })
    }
}

/// Their number, their sizes, and then the buffers.
fn arrow_buffers(mut source: &[u8]) -> Result<Vec<&[u8]>> {
    let count = take_number(&mut source, 4)?;
    let (sizes, _) = take(&mut source, count * 4)?.as_chunks::<4>();
    sizes.iter().map(|size| take(&mut source, little_endian(size))).collect()
}

/// From the buffers of an Arrow array of one value.
fn scalar(kind: &Type, buffers: &[&[u8]]) -> Result<Column> {
    let mut column = Column::leaf(kind);
    match *buffers {
        [mut value] => {
            let bits = if *kind == Type::Bool { 1 } else { kind.width().ok_or_else(misfit)? as u64 * 8 };
            column.push_flat(bits, &mut value, 0, 1)?;
        }
        [offsets, mut bytes] => {
            ensure(matches!(offsets.len(), 8 | 16), "a constant has too many offsets")?;
            let (start, end) = offsets.split_at(offsets.len() / 2);
            let mut value = take(&mut bytes, little_endian(end))?;
            take(&mut value, little_endian(start))?;
            column.push_bytes(value)?;
        }
        _ => return Err(misfit()),
    }
    Ok(column)
}
