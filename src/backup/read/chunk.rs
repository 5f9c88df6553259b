//! One chunk from its first piece to its last run, with its checks.

use super::export::check_md5;
use super::fetch::{Fetcher, Piece};
use super::lines::{Lines, Splitter};
use super::{Backup, Preview, parse};
use base64::{Engine, engine::general_purpose::STANDARD};
use futures::stream::{LocalBoxStream, Stream, StreamExt, TryStreamExt, empty, try_unfold};
use md5::{Digest, Md5};
use segscan::error::{Error, Result};
use segscan::item::Discard;
use segscan_stored::Run;
use std::{collections::VecDeque, ops::Range, rc::Rc};

impl Backup {
    pub(super) async fn read_chunk(
        &self,
        index: usize,
        skip: u64,
    ) -> Result<LocalBoxStream<'_, Result<Run>>> {
        let (chunk, name) = (&self.layout.chunks[index], Rc::<str>::from(self.fetcher.name(index)));
        let pass = |held: VecDeque<_>, to_take, md5| Pass::new(&self.fetcher, index, held, to_take, md5);
        let first = Rc::new(self.fetcher.take(index, 0).await?);
        let (plan, md5) = (first.plan.clone(), chunk.md5.as_deref());
        let mut held = VecDeque::from([first]);
        if plan.is_held {
            let mut gathering = pass(std::mem::take(&mut held), 1..plan.pieces, md5);
            while let Some(piece) = gathering.next().await? {
                held.push_back(piece);
            }
        }
        if let Some(hook) = &self.hook {
            let pieces = held.iter().map(|piece| &piece.bytes[..]).collect();
            hook(Preview { index, name: &chunk.key, size: plan.size, pieces }).await?;
        }
        let (mut checking, serving) = match (plan.is_held, plan.verify_first) {
            (true, verify_first) => {
                let checking = (verify_first && md5.is_none()).then(|| pass(held.clone(), 0..0, None));
                (checking, pass(held, 0..0, None))
            }
            (false, false) => (None, pass(held, 1..plan.pieces, md5)),
            (false, true) => (
                Some(pass(held, 1..plan.pieces, md5)),
                pass(VecDeque::new(), plan.pieces..2 * plan.pieces, md5),
            ),
        };
        if let Some(mut hashing) = checking.take_if(|_| md5.is_some()) {
            while hashing.next().await?.is_some() {}
        }
        let is_changes = self.layout.description.is_changes;
        // Without an MD5, only reading the lines shows that they are sound. Empty runs let the reader be stopped.
        let checked = checking.map_or(empty().boxed_local(), |pass| {
            let name = name.clone();
            let check = move |lines| {
                parse::items(lines, is_changes, &name, &mut Discard).map(|_| Run::lines(Vec::new()))
            };
            self.lines(pass, 0).map(move |lines| lines.and_then(&check)).boxed_local()
        });
        let served = self.lines(serving, skip).map_ok(move |lines| {
            let name = name.clone();
            Run::new(lines.size(), move |encoder| parse::items(lines, is_changes, &name, encoder))
        });
        Ok(checked.chain(served).boxed_local())
    }

    fn lines<'a>(&self, pass: Pass<'a>, skip: u64) -> impl Stream<Item = Result<Lines>> + 'a {
        let cutter = Cutter {
            splitter: Splitter::new(pass.fetcher.name(pass.chunk), self.max_line_bytes, self.layout.is_ion),
            expected: self.layout.chunks[pass.chunk].items,
            pass,
            input: None,
            skip,
            seen: 0,
            has_ended: false,
        };
        try_unfold(cutter, |mut cutter| async { Ok(cutter.next().await?.map(|lines| (lines, cutter))) })
    }
}

/// A chunk's pieces from first to last. The last is given only once the MD5 has been checked.
struct Pass<'a> {
    fetcher: &'a Fetcher,
    chunk: usize,
    held: VecDeque<Rc<Piece>>,
    to_take: Range<u64>,
    md5: Option<(Md5, &'a str)>,
}

impl<'a> Pass<'a> {
    fn new(
        fetcher: &'a Fetcher,
        chunk: usize,
        held: VecDeque<Rc<Piece>>,
        to_take: Range<u64>,
        md5: Option<&'a str>,
    ) -> Self {
        Self { fetcher, chunk, held, to_take, md5: md5.map(|stated| (Md5::new(), stated)) }
    }

    async fn next(&mut self) -> Result<Option<Rc<Piece>>> {
        let piece = match self.held.pop_front() {
            Some(piece) => piece,
            None => match self.to_take.next() {
                Some(piece) => Rc::new(self.fetcher.take(self.chunk, piece).await?),
                None => return Ok(None),
            },
        };
        if let Some((md5, _)) = &mut self.md5 {
            md5.update(&*piece.bytes);
        }
        if let Some((md5, stated)) = self.md5.take_if(|_| self.held.is_empty() && self.to_take.is_empty()) {
            check_md5(&self.fetcher.name(self.chunk), &STANDARD.encode(md5.finalize()), stated)?;
        }
        Ok(Some(piece))
    }
}

/// Cuts a pass into runs of lines, and counts them.
struct Cutter<'a> {
    pass: Pass<'a>,
    splitter: Splitter,
    /// A piece, and how much of it has been used.
    input: Option<(Rc<Piece>, usize)>,
    expected: Option<u64>,
    skip: u64,
    seen: u64,
    has_ended: bool,
}

impl Cutter<'_> {
    async fn next(&mut self) -> Result<Option<Lines>> {
        if self.has_ended {
            return Ok(None);
        }
        while !self.splitter.is_full() && !self.has_ended {
            match &mut self.input {
                Some((piece, used)) if *used < piece.bytes.len() => {
                    *used += self.splitter.fill(&piece.bytes[*used..])?
                }
                _ => {
                    // Its room in the buffer may be needed for the next.
                    self.input = None;
                    self.input = self.pass.next().await?.map(|piece| (piece, 0));
                    self.has_ended = self.input.is_none();
                }
            }
        }
        let mut lines = self.splitter.cut(self.has_ended)?;
        let before = self.seen;
        self.seen += lines.places.len() as u64;
        self.check_count()?;
        lines.skip(self.skip.saturating_sub(before));
        Ok(Some(lines))
    }

    fn check_count(&self) -> Result<()> {
        let (seen, name) = (self.seen, || self.pass.fetcher.name(self.pass.chunk));
        let fault = match self.expected {
            Some(expected) if seen > expected => {
                format!("more than the {expected} items that its manifest says")
            }
            Some(expected) if self.has_ended && seen < expected => {
                format!("{seen} items, but its manifest says {expected}")
            }
            _ if self.has_ended && seen < self.skip => {
                format!("{seen} items, but the cursor is after {}", self.skip)
            }
            _ => return Ok(()),
        };
        Err(Error::corrupt(format!("{} holds {fault}", name())))
    }
}
