//! The pages of one column chunk, fetched a window at a time.
//!
//! The library's readers cannot wait for bytes, and lack some codecs in wasm. So its page reader is only used to cut
//! a window into pages, which are decompressed here and queued for its column reader.

use super::guard::guard;
use super::{damaged, source::Source};
use bytes::{Buf, Bytes};
use parquet::basic::{Compression, CompressionCodec};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{self, ParquetError};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use segscan::error::{Error, Result};
use std::io::Read;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Far beyond any writer's defaults. They keep a damaged or hostile header from taking all memory.
const MAX_PAGE_BYTES: usize = 128 << 20;
const MAX_PAGE_VALUES: u32 = 1 << 25;

pub struct Pages {
    chunk: ColumnChunkMetaData,
    /// The first bytes of `unread`.
    window: Bytes,
    unread: Range<u64>,
    window_bytes: u64,
    pub next: NextPage,
}

impl Pages {
    /// `window` may hold the chunk's first bytes already.
    pub fn new(chunk: &ColumnChunkMetaData, unread: Range<u64>, window: Bytes, window_bytes: u64) -> Self {
        Self { chunk: chunk.clone(), window, unread, window_bytes, next: NextPage::default() }
    }

    /// Gives the column reader one more page.
    pub async fn advance(&mut self, source: &Source) -> Result<()> {
        let page = loop {
            let have = self.window.len() as u64;
            let left = self.unread.end - self.unread.start - have;
            match self.cut() {
                Ok(Some(page)) => break page,
                Ok(None) => return Err(damaged("a column has too few values")),
                Err(error) if left == 0 || have > MAX_PAGE_BYTES as u64 => return Err(damaged(error)),
                Err(_) => {}
            }
            let start = self.unread.start + have;
            let more = source.read(start..start + left.min(self.window_bytes.max(have))).await?;
            self.window = [&self.window, &more[..]].concat().into();
        };
        *self.next.lock() = (Some(self.decompress(page)?), self.unread.is_empty());
        Ok(())
    }

    /// The window's first page. It fails if that is not whole.
    fn cut(&mut self) -> errors::Result<Option<Page>> {
        let rest = ColumnChunkMetaData::builder(self.chunk.column_descr_ptr())
            .set_compression(Compression::UNCOMPRESSED)
            .set_total_compressed_size((self.unread.end - self.unread.start) as i64)
            .build()?;
        let window = Arc::new(Window { bytes: self.window.clone(), used: AtomicU64::new(0) });
        let page = SerializedPageReader::new(window.clone(), &rest, 0, None)?.get_next_page()?;
        let used = window.used.load(Relaxed);
        self.window.advance(used as usize);
        self.unread.start += used;
        Ok(page)
    }

    fn decompress(&self, mut page: Page) -> Result<Page> {
        let count = page.num_values();
        let is_dictionary = matches!(page, Page::DictionaryPage { .. });
        let (buffer, levels) = match &mut page {
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
            Page::DataPageV2 { buf, is_compressed: false, .. } => (buf, usize::MAX),
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                (buf, def_levels_byte_len.saturating_add(*rep_levels_byte_len) as usize)
            }
        };
        let codec = self.chunk.compression_codec();
        if codec != CompressionCodec::UNCOMPRESSED && levels < buffer.len() {
            let most =
                usize::try_from(self.chunk.uncompressed_size()).unwrap_or(usize::MAX).min(MAX_PAGE_BYTES);
            let values = inflate(codec, &buffer[levels..], most)?;
            *buffer = if levels == 0 { values } else { [&buffer[..levels], &values].concat() }.into();
        }
        if count > MAX_PAGE_VALUES || (is_dictionary && count as usize > buffer.len()) {
            return Err(damaged("a page claims more values than it can hold"));
        }
        guard(page, self.chunk.column_descr())
    }
}

fn inflate(codec: CompressionCodec, bytes: &[u8], most: usize) -> Result<Vec<u8>> {
    let all = |decoder: &mut dyn Read| {
        let mut all = Vec::new();
        decoder.take(most as u64 + 1).read_to_end(&mut all).ok().filter(|&len| len <= most).map(|_| all)
    };
    let inflated = match codec {
        CompressionCodec::SNAPPY => snap::raw::decompress_len(bytes)
            .ok()
            .filter(|&len| len <= most.min(bytes.len().saturating_mul(32)))
            .and_then(|_| snap::raw::Decoder::new().decompress_vec(bytes).ok()),
        CompressionCodec::GZIP => all(&mut flate2::bufread::MultiGzDecoder::new(bytes)),
        CompressionCodec::ZSTD => {
            ruzstd::decoding::StreamingDecoder::new(bytes).ok().and_then(|mut decoder| all(&mut decoder))
        }
        // A block does not say how long it will be.
        CompressionCodec::LZ4_RAW => [4, 32, 256].into_iter().find_map(|ratio| {
            lz4_flex::block::decompress(bytes, most.min(bytes.len().saturating_mul(ratio))).ok()
        }),
        _ => {
            let name = match codec {
                CompressionCodec::BROTLI => "Brotli",
                CompressionCodec::LZO => "LZO",
                _ => "Hadoop's LZ4",
            };
            return Err(Error::unsupported(format!(
                "it is compressed with {name}. Write it with Snappy, zstd, gzip or LZ4_RAW"
            )));
        }
    };
    inflated.ok_or_else(|| damaged("a page cannot be decompressed, or holds more than 128 MiB"))
}

struct Window {
    bytes: Bytes,
    /// The end of the last page's body.
    used: AtomicU64,
}

impl Length for Window {
    fn len(&self) -> u64 {
        self.bytes.len() as u64
    }
}

impl ChunkReader for Window {
    type T = <Bytes as ChunkReader>::T;

    fn get_read(&self, start: u64) -> errors::Result<Self::T> {
        self.bytes.get_read(start)
    }

    fn get_bytes(&self, start: u64, length: usize) -> errors::Result<Bytes> {
        self.bytes.get_bytes(start, length).inspect(|_| self.used.store(start + length as u64, Relaxed))
    }
}

/// The page that the column reader gets next, and whether it is the chunk's last.
#[derive(Clone, Default)]
pub struct NextPage(Arc<Mutex<(Option<Page>, bool)>>);

impl NextPage {
    fn lock(&self) -> MutexGuard<'_, (Option<Page>, bool)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Iterator for NextPage {
    type Item = errors::Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.lock().0.take().map(Ok)
    }
}

impl PageReader for NextPage {
    fn get_next_page(&mut self) -> errors::Result<Option<Page>> {
        self.next().transpose()
    }

    fn peek_next_page(&mut self) -> errors::Result<Option<PageMetadata>> {
        Err(ParquetError::NYI("looking ahead".into()))
    }

    fn skip_next_page(&mut self) -> errors::Result<()> {
        Err(ParquetError::NYI("skipping pages".into()))
    }

    /// A row may go on in the next page.
    fn at_record_boundary(&mut self) -> errors::Result<bool> {
        Ok(self.lock().1)
    }
}
