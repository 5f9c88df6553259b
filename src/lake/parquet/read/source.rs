//! A file's bytes as they were when it was opened.

use super::damaged;
use bytes::Bytes;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use segscan::error::{Error, Result, code};
use segscan_store::{Folder, Object, Span};
use std::ops::Range;

const MAX_FOOTER_BYTES: u64 = 256 << 20;

#[derive(Clone)]
pub struct Source {
    folder: Folder,
    key: String,
    pub size: u64,
    pub version: String,
    tail: Bytes,
}

impl Source {
    /// The object holds the file's last bytes.
    pub fn new(folder: &Folder, key: &str, Object { bytes, size, version }: Object) -> Self {
        Self { folder: folder.clone(), key: key.into(), size, version, tail: bytes.into() }
    }

    /// The range lies within the file.
    pub async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let length = range.end - range.start;
        if let Some(start) = range.start.checked_sub(self.size.saturating_sub(self.tail.len() as u64)) {
            return Ok(self.tail.slice(start as usize..(start + length) as usize));
        }
        if length == 0 {
            return Ok(Bytes::new());
        }
        let Object { bytes, size, version } = self.folder.require(&self.key, Span::Range(range)).await?;
        if (size, &version, bytes.len() as u64) != (self.size, &self.version, length) {
            return Err(Error::conflict(format!(
                "{} was replaced while it was read",
                self.folder.url(&self.key)
            )));
        }
        Ok(bytes.into())
    }

    pub async fn footer(&self) -> Result<ParquetMetaData> {
        if self.tail.ends_with(b"PARE") {
            return Err(Error::unsupported("it is encrypted"));
        }
        let length = self
            .tail
            .strip_suffix(b"PAR1")
            .and_then(<[u8]>::last_chunk)
            .map(|bytes| u32::from_le_bytes(*bytes));
        let length =
            length.map(u64::from).filter(|&length| length + 12 <= self.size && length <= MAX_FOOTER_BYTES);
        let length = length.ok_or_else(|| damaged("it is not a Parquet file, or is cut short"))?;
        let end = self.size - 8;
        ParquetMetaDataReader::decode_metadata(&self.read(end - length..end).await?).map_err(damaged)
    }

    /// Names the file in an error about its contents.
    pub fn blame(&self, error: Error) -> Error {
        if ![code::CORRUPT, code::UNSUPPORTED].contains(&&*error.code) {
            return error;
        }
        Error {
            message: format!("{} cannot be read: {}", self.folder.url(&self.key), error.message),
            ..error
        }
    }
}
