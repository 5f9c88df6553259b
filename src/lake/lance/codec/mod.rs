//! The ways in which file versions 2.1 and 2.2 compress values.

mod bitpack;
pub mod fsst;
pub mod general;

use crate::bytes::{little_endian, take, take_number};
use crate::column::{Column, bits};
use crate::fault::{ensure, misfit, present};
use crate::proto::layout::{Bits, Compressive};
use bitpack::{BLOCK, unpack};
use fsst::Symbols;
use general::Scheme;
use segscan::error::{Error, Result};

/// The most that one row, one chunk or one dictionary may take once it is decoded.
pub const MAX_BYTES: u64 = 256 << 20;

/// Numbers are bits per value.
pub enum Codec {
    Flat(u64),
    /// With the bytes per offset.
    Variable(usize),
    /// The items of fixed-size lists, when all are null.
    Nulls,
    /// One block, behind its packed width.
    InlinePacked(u64),
    Packed {
        bits: u64,
        packed: u64,
    },
    Runs {
        bits: u64,
        length_bytes: usize,
    },
    /// First bytes first, then second bytes.
    Split(u64),
    Fsst(Box<Symbols>, Box<Codec>),
    General(Scheme, Box<Codec>),
    FixedList {
        size: u64,
        has_validity: bool,
        items: Box<Codec>,
    },
}

/// Where the bytes come from, which decides how some codecs frame them.
#[derive(Clone, Copy, PartialEq)]
enum Frame {
    /// The values of a chunk, in as many buffers as the codec wants.
    Chunk,
    /// Levels or a dictionary, in one buffer.
    Block,
}

impl Codec {
    pub fn parse(stored: &Compressive) -> Result<Self> {
        let inner = |part: &Option<Box<Compressive>>| Self::parse(present(part)?).map(Box::new);
        let flat = |part: &Option<Box<Compressive>>, what: &str| match *inner(part)? {
            Self::Flat(bits) => Ok(bits),
            _ => Err(Error::unsupported(format!("the encoding {what} with compressed parts"))),
        };
        let whole_bytes =
            |bits: u64| matches!(bits, 8 | 16 | 32 | 64).then_some(bits as usize / 8).ok_or_else(misfit);
        Ok(match stored {
            Compressive { flat: Some(Bits { bits_per_value, compression: None }), .. } => {
                Self::Flat(*bits_per_value)
            }
            Compressive { inline_bitpacking: Some(Bits { bits_per_value, compression: None }), .. } => {
                whole_bytes(*bits_per_value)?;
                Self::InlinePacked(*bits_per_value)
            }
            Compressive { variable: Some(variable), .. } if variable.compression.is_none() => {
                Self::Variable(whole_bytes(flat(&variable.offsets, "Variable")?)?)
            }
            Compressive { constant: Some(constant), .. } if constant.value.is_none() => Self::Nulls,
            Compressive { out_of_line_bitpacking: Some(packing), .. } => {
                whole_bytes(packing.bits_per_value)?;
                Self::Packed {
                    bits: packing.bits_per_value,
                    packed: flat(&packing.values, "OutOfLineBitpacking")?,
                }
            }
            Compressive { rle: Some(rle), .. } => Self::Runs {
                bits: flat(&rle.values, "Rle")?,
                length_bytes: whole_bytes(flat(&rle.run_lengths, "Rle")?)?,
            },
            Compressive { byte_stream_split: Some(split), .. } => {
                Self::Split(flat(&split.values, "ByteStreamSplit")?)
            }
            Compressive { fsst: Some(fsst), .. } => {
                Self::Fsst(Symbols::parse(&fsst.symbol_table)?, inner(&fsst.values)?)
            }
            Compressive { general: Some(general), .. } => match present(&general.compression)?.scheme {
                1 => Self::General(Scheme::Lz4, inner(&general.values)?),
                2 => Self::General(Scheme::Zstd, inner(&general.values)?),
                scheme => return Err(Error::unsupported(format!("the compression scheme {scheme}"))),
            },
            Compressive { fixed_size_list: Some(list), .. } => Self::FixedList {
                size: list.items_per_value,
                has_validity: list.has_validity,
                items: inner(&list.values)?,
            },
            _ => return Err(Error::unsupported(name_of(stored))),
        })
    }

    /// Of values that are plain numbers.
    pub fn bits(&self) -> Option<u64> {
        match *self {
            Self::Flat(bits) | Self::InlinePacked(bits) | Self::Split(bits) => Some(bits),
            Self::Packed { bits, .. } | Self::Runs { bits, .. } => Some(bits),
            Self::General(_, ref inner) => inner.bits(),
            _ => None,
        }
    }

    pub fn chunk(&self, buffers: &[&[u8]], count: u64, out: &mut Column) -> Result<()> {
        self.decode(Frame::Chunk, buffers, checked_count(count, out)?, out)
    }

    pub fn block(&self, buffer: &[u8], count: u64, out: &mut Column) -> Result<()> {
        self.decode(Frame::Block, &[buffer], checked_count(count, out)?, out)
    }

    /// Takes values of a fixed width off `source`, each with the validity of its items before it. Only plain
    /// ones can be taken several at a time.
    pub fn unzip(&self, source: &mut &[u8], count: usize, out: &mut Column) -> Result<()> {
        match self {
            Self::Flat(bits) => out.push_flat(*bits, source, 0, count),
            Self::Nulls => {
                out.push_nulls(count);
                Ok(())
            }
            Self::FixedList { size, has_validity, items } => {
                let out = out.grow_fixed_list(*size, count)?;
                let count = count.saturating_mul(*size as usize);
                if *has_validity {
                    take_validity(source, count, out)?;
                }
                items.unzip(source, count, out)
            }
            _ => Err(Error::unsupported("a compressed encoding of wide values")),
        }
    }

    /// Whether values are stored just as they lie in memory.
    pub fn is_plain(&self) -> bool {
        match self {
            Self::FixedList { has_validity, items, .. } => !has_validity && items.is_plain(),
            _ => matches!(self, Self::Flat(8..)),
        }
    }

    /// Adds one string that was compressed by itself.
    pub fn value(&self, stored: &[u8], out: &mut Column) -> Result<()> {
        match self {
            Self::Variable(_) => out.push_bytes(stored),
            Self::Fsst(symbols, _) => out.push_with(|bytes| symbols.expand(stored, bytes)),
            Self::General(scheme, _) => out.push_with(|bytes| scheme.expand(stored, bytes)),
            _ => Err(misfit()),
        }
    }

    fn decode(&self, frame: Frame, buffers: &[&[u8]], count: usize, out: &mut Column) -> Result<()> {
        let (&(mut source), rest) = buffers.split_first().ok_or_else(misfit)?;
        match *self {
            _ if count == 0 => Ok(()),
            Self::Flat(_) | Self::Nulls => self.unzip(&mut source, count, out),
            Self::Variable(width) => strings(frame, source, width, count, &mut |value| out.push_bytes(value)),
            Self::Fsst(_, ref inner) => {
                let Self::Variable(width) = **inner else { return Err(misfit()) };
                strings(frame, source, width, count, &mut |value| self.value(value, out))
            }
            Self::InlinePacked(bits) => {
                let packed = take_number(&mut source, bits as usize / 8)?;
                unpack(&mut source, bits, packed, count, out.grow_fixed(bits, count)?)
            }
            Self::Packed { bits, packed } => {
                blocks(source, bits, packed, count, out.grow_fixed(bits, count)?)
            }
            Self::Runs { bits, length_bytes } => {
                let (values, lengths) = match frame {
                    Frame::Chunk => (source, *rest.first().ok_or_else(misfit)?),
                    Frame::Block => {
                        let size = take_number(&mut source, 8)?;
                        (take(&mut source, size)?, source)
                    }
                };
                let bytes = out.grow_fixed(bits, count)?;
                runs(
                    values,
                    bits as usize / 8,
                    lengths.chunks_exact(length_bytes).map(little_endian),
                    count,
                    bytes,
                )
            }
            Self::Split(bits) => {
                let bytes = out.grow_fixed(bits, count)?;
                let width = bits as usize / 8;
                let streams = take(&mut source, (count * width) as u64)?;
                (0..count).for_each(|at| bytes.extend((0..width).map(|byte| streams[byte * count + at])));
                Ok(())
            }
            Self::General(scheme, ref inner) => {
                let mut plain = Vec::new();
                scheme.expand(source, &mut plain)?;
                inner.decode(frame, &[&[&plain[..]], rest].concat(), count, out)
            }
            Self::FixedList { size, has_validity, ref items } => {
                let out = out.grow_fixed_list(size, count)?;
                let count = count * size as usize;
                if has_validity {
                    take_validity(&mut source, count, out)?;
                }
                items.decode(frame, if has_validity { rest } else { buffers }, count, out)
            }
        }
    }
}

fn name_of(stored: &Compressive) -> &'static str {
    match stored {
        Compressive { packed_struct: Some(_), .. } => "the encoding PackedStruct",
        Compressive { variable_packed_struct: Some(_), .. } => "the encoding VariablePackedStruct",
        Compressive { dictionary: Some(_), .. } => "the encoding Dictionary within a chunk",
        Compressive { constant: Some(_), .. } => "the encoding Constant within a chunk",
        _ if *stored == Compressive::default() => "an encoding that is newer than file version 2.2",
        _ => "the compression of single buffers",
    }
}

fn checked_count(count: u64, out: &Column) -> Result<usize> {
    ensure(count.saturating_mul(out.slot_bytes()) <= MAX_BYTES, "it claims too many values")?;
    Ok(count as usize)
}

/// For the `count` values that `out` gets next.
fn take_validity(source: &mut &[u8], count: usize, out: &mut Column) -> Result<()> {
    let validity = take(source, count.div_ceil(8) as u64)?;
    out.mark_nulls(out.len, bits(validity, 0, count).map(|is_valid| !is_valid));
    Ok(())
}

/// A chunk's offsets count from its own start. A block's come after a header, and count from their end.
fn strings(
    frame: Frame,
    buffer: &[u8],
    width: usize,
    count: usize,
    push: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut source = buffer;
    if frame == Frame::Block {
        let header = take(&mut source, 2 * width as u64)?;
        if little_endian(&header[..width]) != width as u64 * 8 {
            return Err(Error::unsupported("a dictionary of a preview of file version 2.1"));
        }
    }
    let mut offsets = take(&mut source, (count as u64 + 1) * width as u64)?;
    let mut start = take_number(&mut offsets, width)?;
    let mut bytes = if frame == Frame::Block { source } else { buffer };
    take(&mut bytes, start)?;
    for end in offsets.chunks_exact(width).map(little_endian) {
        push(take(&mut bytes, end.wrapping_sub(start))?)?;
        start = end;
    }
    Ok(())
}

/// The values after the last whole block are left as they are, if that takes less room.
fn blocks(mut source: &[u8], bits: u64, packed: u64, count: usize, out: &mut Vec<u8>) -> Result<()> {
    let tail = count % BLOCK;
    (0..count / BLOCK).try_for_each(|_| unpack(&mut source, bits, packed, BLOCK, out))?;
    if source.len() == tail * bits as usize / 8 {
        out.extend_from_slice(source);
        return Ok(());
    }
    unpack(&mut source, bits, packed, tail, out)
}

/// Some writers let the last run reach beyond `count`.
fn runs(
    mut values: &[u8],
    width: usize,
    lengths: impl Iterator<Item = u64>,
    count: usize,
    out: &mut Vec<u8>,
) -> Result<()> {
    let mut left = count;
    for length in lengths {
        let (value, length) = (take(&mut values, width as u64)?, length.min(left as u64) as usize);
        match *value {
            [a, b] => out.extend(std::iter::repeat_n([a, b], length).flatten()),
            _ => (0..length).for_each(|_| out.extend_from_slice(value)),
        }
        left -= length;
    }
    ensure(left == 0, "its runs end too soon")
}
