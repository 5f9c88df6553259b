//! Decodes some rows of one of a file's columns.

use super::pages::Pages;
use super::{damaged, source::Source};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::schema::types::ColumnDescPtr;
use segscan::error::Result;
use segscan_columns::{Type, Values};

/// The values that are there, and the levels that say where.
pub struct Leaf {
    pub definitions: Vec<i16>,
    pub repetitions: Vec<i16>,
    pub values: Values,
}

pub struct LeafReader {
    reader: ColumnReader,
    pages: Pages,
    kind: Type,
}

impl LeafReader {
    pub fn new(column: ColumnDescPtr, pages: Pages, kind: &Type) -> Self {
        Self { reader: get_column_reader(column, Box::new(pages.next.clone())), pages, kind: kind.clone() }
    }

    pub async fn read(&mut self, source: &Source, rows: usize) -> Result<Leaf> {
        let mut leaf =
            Leaf { definitions: Vec::new(), repetitions: Vec::new(), values: Values::Struct(Vec::new()) };
        let mut rows = Rows { source, pages: &mut self.pages, count: rows, leaf: &mut leaf };
        let is_decimal = matches!(self.kind, Type::Decimal { .. });
        let ints = |ints: Vec<i64>| match is_decimal {
            true => Values::Decimal(ints.into_iter().map(i128::from).collect()),
            false => Values::Int(ints),
        };
        leaf.values = match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => Values::Boolean(rows.decode(reader).await?),
            ColumnReader::FloatColumnReader(reader) => Values::Float(rows.decode(reader).await?),
            ColumnReader::DoubleColumnReader(reader) => Values::Double(rows.decode(reader).await?),
            ColumnReader::Int64ColumnReader(reader) => ints(rows.decode(reader).await?),
            ColumnReader::Int32ColumnReader(reader) => {
                let mask =
                    if matches!(self.kind, Type::Int { signed: false, .. }) { u32::MAX.into() } else { -1 };
                ints(rows.decode(reader).await?.into_iter().map(|value| i64::from(value) & mask).collect())
            }
            ColumnReader::Int96ColumnReader(reader) => {
                ints(rows.decode(reader).await?.iter().map(|value| value.to_micros()).collect())
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                bytes(&mut rows.decode(reader).await?.iter().map(|value| value.data()), is_decimal)?
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                bytes(&mut rows.decode(reader).await?.iter().map(|value| value.data()), is_decimal)?
            }
        };
        Ok(leaf)
    }
}

struct Rows<'a> {
    source: &'a Source,
    pages: &'a mut Pages,
    count: usize,
    leaf: &'a mut Leaf,
}

impl Rows<'_> {
    async fn decode<T: DataType>(&mut self, reader: &mut ColumnReaderImpl<T>) -> Result<Vec<T::T>> {
        let (Leaf { definitions, repetitions, .. }, mut values) = (&mut *self.leaf, Vec::new());
        loop {
            let read = reader.read_records(self.count, Some(definitions), Some(repetitions), &mut values);
            self.count = self.count.saturating_sub(read.map_err(damaged)?.0);
            if self.count == 0 {
                // A column that is never null has no levels.
                definitions.resize(definitions.len().max(values.len()), 0);
                repetitions.resize(definitions.len(), 0);
                return Ok(values);
            }
            self.pages.advance(self.source).await?;
        }
    }
}

fn bytes(values: &mut dyn Iterator<Item = &[u8]>, is_decimal: bool) -> Result<Values> {
    if is_decimal {
        let decimal = |bytes: &[u8]| {
            let mut wide = [if bytes.first()? >> 7 == 1 { 0xff } else { 0 }; 16];
            wide[16usize.checked_sub(bytes.len())?..].copy_from_slice(bytes);
            Some(i128::from_be_bytes(wide))
        };
        let decimals = values.map(decimal).collect::<Option<_>>();
        return decimals.map(Values::Decimal).ok_or_else(|| damaged("a decimal is empty or too long"));
    }
    let (mut offsets, mut data) = (vec![0], Vec::new());
    for value in values {
        data.try_reserve(value.len()).map_err(|_| damaged("its rows are too large for the memory"))?;
        data.extend_from_slice(value);
        offsets.push(data.len() as u32);
    }
    Ok(Values::Bytes { offsets, data })
}
