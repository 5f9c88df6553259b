//! The last bytes of a data file.

use crate::bytes::little_endian;
use segscan::error::{Error, Result};

pub const MAGIC: &[u8; 4] = b"LANC";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V2_0,
    V2_1,
    V2_2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footer {
    /// Where the first column's metadata starts.
    pub metadata_start: u64,
    /// Where the (position, size) pairs of the columns' metadata start.
    pub column_table: u64,
    /// Where those of the global buffers start.
    pub global_table: u64,
    pub global_buffers: u32,
    pub columns: u32,
    pub version: Version,
}

impl Footer {
    const BYTES: usize = 40;

    /// From bytes that end where the file does.
    pub fn parse(tail: &[u8]) -> Result<Self> {
        let footer = tail.last_chunk::<{ Self::BYTES }>().filter(|footer| footer.ends_with(MAGIC));
        let footer = footer.ok_or_else(|| Error::corrupt("it does not end as a Lance file does"))?;
        let number = |at: usize, bytes: usize| little_endian(&footer[at..at + bytes]);
        let version = match (number(32, 2), number(34, 2)) {
            (0, 3) | (2, 0) => Version::V2_0,
            (2, 1) => Version::V2_1,
            (2, 2) => Version::V2_2,
            (major, minor) => return Err(Error::unsupported(format!("the file version {major}.{minor}"))),
        };
        Ok(Self {
            metadata_start: number(0, 8),
            column_table: number(8, 8),
            global_table: number(16, 8),
            global_buffers: number(24, 4) as u32,
            columns: number(28, 4) as u32,
            version,
        })
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        let stamp: [u16; 2] = match self.version {
            Version::V2_0 => [0, 3],
            Version::V2_1 => [2, 1],
            Version::V2_2 => [2, 2],
        };
        out.extend(
            [self.metadata_start, self.column_table, self.global_table].map(u64::to_le_bytes).concat(),
        );
        out.extend([self.global_buffers, self.columns].map(u32::to_le_bytes).concat());
        out.extend(stamp.map(u16::to_le_bytes).concat());
        out.extend(MAGIC);
    }
}
