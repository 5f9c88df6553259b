//! The encoders' output buffer, built for many short writes.

use super::json::Span;

/// Most names and values fit in one copy of this size, which needs no call and no loop.
const SHORT: usize = 32;
/// Room is zeroed only a little ahead of its use, so that it is still in the cache then.
const MAX_SLACK: usize = 8 << 10;

/// `bytes` is kept longer than `len`, so a write may spill past its own end.
#[derive(Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    len: usize,
}

impl Buffer {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { bytes: Vec::with_capacity(capacity), len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn as_slice(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    /// Makes sure that a [`Span`] of it can be read in windows.
    pub fn pad(&mut self) {
        self.put_short([0; SHORT], 0);
    }

    #[inline(always)]
    pub fn span(&self, range: std::ops::Range<usize>) -> Span<'_> {
        Span::new(&self.bytes, range.start, range.end)
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = len;
    }

    #[inline(always)]
    pub fn overwrite<const N: usize>(&mut self, at: usize, bytes: &[u8; N]) {
        self.bytes[at..][..N].copy_from_slice(bytes);
    }

    #[inline(always)]
    pub fn put<const N: usize>(&mut self, bytes: &[u8; N]) {
        match self.room() {
            Some(room) => {
                *room = *bytes;
                self.len += N;
            }
            None => self.extend(bytes),
        }
    }

    /// Writes the first `len` of `bytes`, without a branch on `len`.
    #[inline(always)]
    pub fn put_short<const N: usize>(&mut self, bytes: [u8; N], len: usize) {
        self.put(&bytes);
        self.len -= bytes.len() - len;
    }

    /// Writes `span` and then `suffix`.
    #[inline(always)]
    pub fn put_span(&mut self, span: Span, suffix: u8) {
        let (len, start) = (span.len(), self.len);
        if len < SHORT
            && let Some(source) = span.with_slack::<SHORT>()
            && let Some(room) = self.room::<SHORT>()
        {
            *room = *source;
            room[len] = suffix;
            self.len = start + len + 1;
        } else {
            self.extend(span.bytes());
            self.put(&[suffix]);
        }
    }

    #[inline(never)]
    pub fn extend(&mut self, bytes: &[u8]) {
        self.grow(bytes.len()).copy_from_slice(bytes);
    }

    /// Adds `count` bytes, for the caller to fill.
    #[inline(always)]
    pub fn grow(&mut self, count: usize) -> &mut [u8] {
        let end = self.len + count;
        if end > self.bytes.len() {
            self.bytes.resize(end + (end / 2).min(MAX_SLACK) + SHORT, 0);
        }
        &mut self.bytes[std::mem::replace(&mut self.len, end)..end]
    }

    /// Encoders end every value with a comma, which spares them a branch. This takes the last one back.
    #[inline(always)]
    pub fn drop_comma(&mut self) {
        self.len -= usize::from(self.bytes.get(self.len.wrapping_sub(1)) == Some(&b','));
    }

    pub fn into_vec(mut self) -> Vec<u8> {
        self.bytes.truncate(self.len);
        self.bytes.shrink_to_fit();
        self.bytes
    }

    #[inline(always)]
    fn room<const N: usize>(&mut self) -> Option<&mut [u8; N]> {
        self.bytes.get_mut(self.len..self.len.wrapping_add(N))?.first_chunk_mut()
    }
}
