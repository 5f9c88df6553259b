//! Decoded values, laid out much as in Arrow.

use crate::bytes::{little_endian, take};
use crate::fault::{ensure, misfit};
use crate::schema::{Field, Type};
use segscan::error::{Error, Result};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub len: usize,
    /// May be shorter than the column: what lies beyond it is not null. A null keeps its slot in `values`.
    pub nulls: Vec<bool>,
    pub values: Values,
}

/// There is one more offset than there are values, and the first is 0.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Little-endian. A boolean is a byte.
    Fixed {
        width: usize,
        bytes: Vec<u8>,
    },
    /// Text is valid UTF-8, value by value.
    Variable {
        offsets: Vec<u32>,
        bytes: Vec<u8>,
    },
    FixedList {
        size: usize,
        items: Box<Column>,
    },
    List {
        offsets: Vec<u32>,
        items: Box<Column>,
    },
    Struct(Vec<Column>),
}

impl Column {
    pub fn is_null(&self, index: usize) -> bool {
        self.nulls.get(index) == Some(&true)
    }

    /// The bytes of a value that is neither a list nor a struct.
    pub fn bytes(&self, index: usize) -> &[u8] {
        match &self.values {
            Values::Fixed { width, bytes } => &bytes[index * width..][..*width],
            Values::Variable { offsets, bytes } => {
                &bytes[offsets[index] as usize..offsets[index + 1] as usize]
            }
            _ => &[],
        }
    }

    pub(crate) fn of(field: &Field) -> Self {
        Self::empty(&field.kind, &field.children)
    }

    pub(crate) fn leaf(kind: &Type) -> Self {
        Self::empty(kind, &[])
    }

    fn empty(kind: &Type, children: &[Field]) -> Self {
        let values = match (kind, children) {
            (Type::Text | Type::Binary, _) => Values::Variable { offsets: vec![0], bytes: Vec::new() },
            (Type::FixedList(item, size), _) => {
                Values::FixedList { size: *size, items: Self::leaf(item).into() }
            }
            (Type::List, [item]) => Values::List { offsets: vec![0], items: Self::of(item).into() },
            (Type::Struct, _) => Values::Struct(children.iter().map(Self::of).collect()),
            _ => Values::Fixed { width: kind.width().unwrap_or(0), bytes: Vec::new() },
        };
        Self { len: 0, nulls: Vec::new(), values }
    }

    /// What a null takes, and any other value at the least.
    pub(crate) fn slot_bytes(&self) -> u64 {
        1 + match &self.values {
            Values::Fixed { width, .. } => *width as u64,
            Values::Variable { .. } | Values::List { .. } => 4,
            Values::FixedList { size, items } => *size as u64 * items.slot_bytes(),
            Values::Struct(children) => children.iter().map(Self::slot_bytes).sum(),
        }
    }

    /// The memory that these values of a leaf take.
    pub(crate) fn size_of(&self, range: Range<usize>) -> u64 {
        let variable = match &self.values {
            Values::Variable { offsets, .. } => offsets[range.end] - offsets[range.start],
            _ => 0,
        };
        range.len() as u64 * self.slot_bytes() + u64::from(variable)
    }

    /// Makes nulls of some values from `start` on, and leaves those that are null already.
    pub(crate) fn mark_nulls(&mut self, start: usize, nulls: impl ExactSizeIterator<Item = bool>) {
        self.nulls.resize(self.nulls.len().max(start + nulls.len()), false);
        self.nulls[start..].iter_mut().zip(nulls).for_each(|(slot, is_null)| *slot |= is_null);
    }

    pub(crate) fn push_nulls(&mut self, count: usize) {
        self.mark_nulls(self.len, std::iter::repeat_n(true, count));
        self.push_blanks(count);
    }

    /// Zeros, and empty strings and lists.
    pub(crate) fn push_blanks(&mut self, count: usize) {
        self.len += count;
        match &mut self.values {
            Values::Fixed { width, bytes } => bytes.resize(self.len * *width, 0),
            Values::Variable { offsets, .. } | Values::List { offsets, .. } => {
                offsets.resize(self.len + 1, offsets[offsets.len() - 1]);
            }
            Values::FixedList { size, items } => items.push_blanks(count * *size),
            Values::Struct(children) => children.iter_mut().for_each(|child| child.push_nulls(count)),
        }
    }

    /// The buffer to which the caller then adds exactly `count` values of `bits` each.
    pub(crate) fn grow_fixed(&mut self, bits: u64, count: usize) -> Result<&mut Vec<u8>> {
        match &mut self.values {
            Values::Fixed { width, bytes } if *width as u64 * 8 == bits => {
                self.len += count;
                Ok(bytes)
            }
            _ => Err(misfit()),
        }
    }

    /// The items, to which the caller then adds exactly those of `count` lists of `size`.
    pub(crate) fn grow_fixed_list(&mut self, size: u64, count: usize) -> Result<&mut Self> {
        match &mut self.values {
            Values::FixedList { size: own, items } if *own as u64 == size => {
                self.len += count;
                Ok(items)
            }
            _ => Err(misfit()),
        }
    }

    /// Takes `count` plain values off `source`. Booleans are bits, of which the first `skip` are passed over.
    pub(crate) fn push_flat(
        &mut self,
        bits: u64,
        source: &mut &[u8],
        skip: usize,
        count: usize,
    ) -> Result<()> {
        let source = take(source, bits.saturating_mul(count as u64).saturating_add(skip as u64).div_ceil(8))?;
        match bits {
            1 => self.grow_fixed(8, count)?.extend(self::bits(source, skip, count).map(u8::from)),
            _ => self.grow_fixed(bits, count)?.extend_from_slice(source),
        }
        Ok(())
    }

    /// Adds one string, which `write` appends to the bytes.
    #[inline]
    pub(crate) fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        let Values::Variable { offsets, bytes } = &mut self.values else { return Err(misfit()) };
        write(bytes)?;
        offsets.push(bytes.len() as u32);
        self.len += 1;
        Ok(())
    }

    pub(crate) fn push_bytes(&mut self, value: &[u8]) -> Result<()> {
        self.push_with(|bytes| {
            bytes.extend_from_slice(value);
            Ok(())
        })
    }

    /// Adds values of a leaf of the same type.
    pub(crate) fn append(&mut self, other: &Self, range: Range<usize>) -> Result<()> {
        ensure(range.start <= range.end && range.end <= other.len, "it has fewer values than it says")?;
        if let Some(nulls) =
            other.nulls.get(range.start..range.end.min(other.nulls.len())).filter(|n| !n.is_empty())
        {
            self.mark_nulls(self.len, nulls.iter().copied());
        }
        self.len += range.len();
        match (&mut self.values, &other.values) {
            (Values::Fixed { width: own, bytes }, Values::Fixed { width, bytes: source }) if own == width => {
                bytes.extend_from_slice(&source[range.start * width..range.end * width]);
            }
            (Values::Variable { offsets, bytes }, Values::Variable { offsets: ends, bytes: source }) => {
                let (first, base) = (ends[range.start], bytes.len() as u32);
                offsets.extend(ends[range.start + 1..=range.end].iter().map(|end| end - first + base));
                bytes.extend_from_slice(&source[first as usize..ends[range.end] as usize]);
            }
            (Values::FixedList { size: own, items }, Values::FixedList { size, items: source })
                if own == size =>
            {
                items.append(source, range.start * size..range.end * size)?;
            }
            _ => return Err(misfit()),
        }
        Ok(())
    }

    /// Adds the items of a dictionary that `indices` name. If they count from 1, then 0 is a null.
    pub(crate) fn gather(
        &mut self,
        items: &Self,
        indices: &Self,
        first: u64,
        spend: impl Fn(u64) -> Result<()>,
    ) -> Result<()> {
        for at in 0..indices.len {
            match little_endian(indices.bytes(at)).checked_sub(first).filter(|_| !indices.is_null(at)) {
                None => {
                    spend(self.slot_bytes())?;
                    self.push_nulls(1);
                }
                Some(index) if index < items.len as u64 => {
                    let item = index as usize..index as usize + 1;
                    spend(items.size_of(item.clone()))?;
                    self.append(items, item)?;
                }
                Some(_) => return Err(Error::corrupt("an index lies beyond its dictionary")),
            }
        }
        Ok(())
    }

    /// Checks what readers of a finished column rely on.
    pub(crate) fn check(&self, field: &Field, len: usize) -> Result<()> {
        ensure(self.len == len, "it has more or fewer values than it says")?;
        match &self.values {
            Values::Variable { offsets, bytes } if field.kind == Type::Text && !bytes.is_ascii() => {
                let is_whole =
                    |text: &str| offsets.iter().all(|&offset| text.is_char_boundary(offset as usize));
                ensure(simdutf8::basic::from_utf8(bytes).is_ok_and(is_whole), "a string is not UTF-8")
            }
            Values::List { offsets, items } => items.check(&field.children[0], offsets[len] as usize),
            Values::Struct(children) => {
                children.iter().zip(&field.children).try_for_each(|(child, field)| child.check(field, len))
            }
            _ => Ok(()),
        }
    }
}

/// Low bit first. `bytes` must hold them.
pub(crate) fn bits(bytes: &[u8], skip: usize, count: usize) -> impl ExactSizeIterator<Item = bool> {
    (skip..skip + count).map(|bit| bytes[bit / 8] >> (bit % 8) & 1 == 1)
}
