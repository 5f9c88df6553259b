//! RFC 4180 rows. Lists, maps and sets become JSON in their cells.

use super::buffer::Buffer;
use super::json::Span;
use super::simd::{self, LANES};
use super::{Binary, Container, Encoder, Number, Plain, Renderer, Text};
use std::{collections::HashMap, ops::Range};

/// The column that holds, as a JSON object, the attributes that have no column of their own.
pub const EXTRA: &str = "_extra";

pub struct Csv<'a> {
    out: Buffer,
    columns: &'a [String],
    index_of: HashMap<Vec<u8>, usize>,
    extra: Option<usize>,
    escape_formulas: bool,
    /// For each column, the one that followed it last time. Items mostly repeat their order.
    follower: Vec<usize>,
    previous: usize,
    /// The current item's cells in the order of its attributes, and where each column's lies among them.
    cells: Buffer,
    row: Vec<Range<usize>>,
    /// The current attribute's column, if it has one.
    column: Option<usize>,
    nested: Plain,
    unplaced: Plain,
    depth: usize,
}

impl<'a> Csv<'a> {
    pub fn new(columns: &'a [String], escape_formulas: bool, capacity: usize) -> Self {
        let mut index_of = HashMap::new();
        for (index, name) in columns.iter().enumerate() {
            index_of.insert(name.as_bytes().to_vec(), index);
        }
        Self {
            out: Buffer::with_capacity(capacity),
            columns,
            extra: index_of.remove(EXTRA.as_bytes()),
            index_of,
            escape_formulas,
            follower: vec![usize::MAX; columns.len()],
            previous: 0,
            cells: Buffer::default(),
            row: vec![0..0; columns.len()],
            column: None,
            nested: Plain::default(),
            unplaced: Plain::default(),
            depth: 0,
        }
    }

    pub fn header(mut self) -> Vec<u8> {
        for (index, name) in self.columns.iter().enumerate() {
            self.row[index] = put_copy(&mut self.cells, name.as_bytes(), self.escape_formulas);
        }
        self.end_row();
        self.out.into_vec()
    }

    #[inline(never)]
    fn find_column(&mut self, name: &[u8]) -> Option<usize> {
        let mut column = *self.follower.get(self.previous)?;
        if self.columns.get(column).is_none_or(|guess| guess.as_bytes() != name) {
            column = *self.index_of.get(name)?;
            self.follower[self.previous] = column;
        }
        self.previous = column;
        Some(column)
    }

    /// Where the current value goes as JSON.
    #[inline(always)]
    fn json(&mut self) -> &mut Plain {
        if self.column.is_some() { &mut self.nested } else { &mut self.unplaced }
    }

    /// The column that the current value fills by itself.
    #[inline(always)]
    fn cell(&self) -> Option<usize> {
        self.column.filter(|_| self.depth == 1)
    }

    #[inline(always)]
    fn put_bare(&mut self, column: usize, text: Span) {
        let start = self.cells.len();
        self.cells.put_span(text, b',');
        self.row[column] = start..start + text.len();
    }

    #[inline(never)]
    fn end_item(&mut self) {
        if let Some(extra) = self.extra.filter(|_| self.unplaced.out.len() > "{".len()) {
            self.unplaced.close(Container::Map);
            self.row[extra] = put_json(&mut self.cells, &mut self.unplaced);
        }
        self.unplaced.out.truncate(0);
        self.column = None;
        self.end_row();
    }

    fn end_row(&mut self) {
        if let [only] = &self.row[..]
            && only.is_empty()
        {
            // Parsers drop blank lines.
            self.out.put(b"\"\"");
        }
        for cell in &mut self.row {
            self.out.put_span(self.cells.span(std::mem::take(cell)), b',');
        }
        self.out.drop_comma();
        self.out.put(b"\r\n");
        self.cells.truncate(0);
    }
}

impl Renderer for Csv<'_> {
    fn finish(self: Box<Self>) -> Vec<u8> {
        self.out.into_vec()
    }
}

impl Encoder for Csv<'_> {
    fn open(&mut self, container: Container) {
        self.depth += 1;
        self.json().open(container);
    }

    fn close(&mut self, container: Container) {
        self.depth -= 1;
        if container == Container::Item {
            return self.end_item();
        }
        self.json().close(container);
        if let Some(column) = self.cell() {
            self.row[column] = put_json(&mut self.cells, &mut self.nested);
        }
    }

    fn name(&mut self, name: Text) {
        if self.depth == 1 {
            self.column = self.find_column(&name.value());
        }
        if self.cell().is_none() {
            self.json().name(name);
        }
    }

    fn string(&mut self, text: Text) {
        match self.cell() {
            Some(column) if text.escaped => {
                self.row[column] = put_copy(&mut self.cells, &text.value(), self.escape_formulas)
            }
            Some(column) => self.row[column] = put_text(&mut self.cells, text.inner(), self.escape_formulas),
            None => self.json().string(text),
        }
    }

    fn number(&mut self, number: Number) {
        match self.cell() {
            Some(column) => self.put_bare(column, number.text),
            None => self.json().number(number),
        }
    }

    fn binary(&mut self, binary: Binary) {
        match self.cell() {
            Some(column) => self.row[column] = put_copy(&mut self.cells, binary.base64, self.escape_formulas),
            None => self.json().binary(binary),
        }
    }

    fn boolean(&mut self, value: bool) {
        match self.cell() {
            Some(column) => self
                .put_bare(column, if value { Span::new(b"true", 0, 4) } else { Span::new(b"false", 0, 5) }),
            None => self.json().boolean(value),
        }
    }

    fn null(&mut self) {
        if self.cell().is_none() {
            self.json().null();
        }
    }
}

fn put_json(cells: &mut Buffer, json: &mut Plain) -> Range<usize> {
    json.out.drop_comma();
    json.out.pad();
    let cell = put_text(cells, json.out.span(0..json.out.len()), false);
    json.out.truncate(0);
    cell
}

/// For text that is in no padded buffer.
#[inline(never)]
fn put_copy(cells: &mut Buffer, text: &[u8], escape_formulas: bool) -> Range<usize> {
    put_text(cells, Span::new(&[text, &[0; LANES]].concat(), 0, text.len()), escape_formulas)
}

#[inline(never)]
fn put_text(cells: &mut Buffer, text: Span, escape_formulas: bool) -> Range<usize> {
    let (start, len) = (cells.len(), text.len());
    let is_formula = escape_formulas && is_formula(text.bytes());
    let mut at = 0;
    while at < len && simd::csv_stops(text.window(at)).trailing_zeros() as usize >= LANES.min(len - at) {
        at += LANES;
    }
    // An empty string is quoted to tell it from an absent value.
    if at >= len && len > 0 && !is_formula {
        cells.put_span(text, b',');
        return start..start + len;
    }
    cells.put_short(*b"\"'", 1 + usize::from(is_formula));
    at = 0;
    while at < len {
        let window = text.window(at);
        let quote = simd::quotes(window).trailing_zeros() as usize;
        let plain = quote.min(LANES).min(len - at);
        let is_quote = usize::from(plain == quote && quote < len - at);
        cells.put_short(window, plain);
        cells.put_short(*b"\"\"", 2 * is_quote);
        at += plain + is_quote;
    }
    cells.put(b"\"");
    start..cells.len()
}

/// Some spreadsheets trim leading spaces before they look.
fn is_formula(text: &[u8]) -> bool {
    matches!(text, [b'\t' | b'\r' | b'\n', ..])
        || matches!(text.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..])
}
