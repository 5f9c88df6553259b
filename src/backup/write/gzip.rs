//! One gzip member, piece by piece.

use miniz_oxide::deflate::{core::CompressorOxide, stream::deflate};
use miniz_oxide::{DataFormat, MZFlush, MZStatus};
use segscan::error::{Error, Result};
use segscan::item::crc32;

/// In wasm, this library's first level is the fastest that still fits its codes to the data.
const LEVEL: u8 = 1;
/// Deflate, with no name or time, from an unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const PIECE_BYTES: usize = 128 << 10;

#[derive(Clone, Copy)]
enum Due {
    Header,
    Data,
    Trailer,
    Nothing,
}

pub struct Gzip {
    compressor: Box<CompressorOxide>,
    crc: crc32fast::Hasher,
    /// Of the input, which the format counts modulo 4 GiB.
    size: u32,
    piece: Vec<u8>,
    due: Due,
}

impl Default for Gzip {
    fn default() -> Self {
        let mut compressor = Box::<CompressorOxide>::default();
        compressor.set_format_and_level(DataFormat::Raw, LEVEL);
        Self {
            compressor,
            crc: crc32fast::Hasher::new(),
            size: 0,
            piece: vec![0; PIECE_BYTES],
            due: Due::Header,
        }
    }
}

impl Gzip {
    /// Takes from `input`, and gives some output; or `None` once all is taken and, if `is_last`, all is given.
    pub fn next(&mut self, input: &mut &[u8], is_last: bool) -> Result<Option<&[u8]>> {
        match self.due {
            Due::Header => {
                self.due = Due::Data;
                Ok(Some(&HEADER))
            }
            Due::Data if is_last || !input.is_empty() => self.compress(input, is_last).map(Some),
            Due::Trailer => {
                self.due = Due::Nothing;
                self.piece = [self.crc.clone().finalize(), self.size].map(u32::to_le_bytes).concat();
                Ok(Some(&self.piece))
            }
            Due::Data | Due::Nothing => Ok(None),
        }
    }

    fn compress(&mut self, input: &mut &[u8], is_last: bool) -> Result<&[u8]> {
        let flush = if is_last { MZFlush::Finish } else { MZFlush::None };
        let step = deflate(&mut self.compressor, input, &mut self.piece, flush);
        if step.status.map_err(|_| Error::corrupt("A chunk could not be compressed"))? == MZStatus::StreamEnd
        {
            self.due = Due::Trailer;
        }
        let (taken, rest) = input.split_at(step.bytes_consumed);
        // That crate is slow in wasm.
        self.crc.combine(&crc32fast::Hasher::new_with_initial_len(crc32(taken), taken.len() as u64));
        (self.size, *input) = (self.size.wrapping_add(taken.len() as u32), rest);
        Ok(&self.piece[..step.bytes_written])
    }
}
