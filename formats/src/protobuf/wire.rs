//! The wire format, with no knowledge of any schema.

use std::ops::Range;

use crate::error::{Error, Result};

/// How deep messages may nest where a message decides it. The reference implementations have the same limit.
pub(super) const MAX_DEPTH: usize = 100;
const MAX_VARINT_BYTES: usize = 10;

pub(super) mod wire_type {
    pub const VARINT: u8 = 0;
    pub const FIXED_64: u8 = 1;
    pub const DELIMITED: u8 = 2;
    pub const GROUP: u8 = 3;
    pub const GROUP_END: u8 = 4;
    pub const FIXED_32: u8 = 5;
}

/// A value as written: the bits of a number, or where some bytes start and end. Zero is also the empty span.
#[derive(Clone, Copy)]
pub(super) struct Raw(pub u64);

impl Raw {
    /// The span of a whole body. Every other span lies within it, so all of them fit.
    pub fn whole(body: &[u8]) -> Result<Self> {
        match u32::try_from(body.len()) {
            Ok(_) => Ok(Self::span(0..body.len())),
            Err(_) => Err(Error::new("the message is larger than 4 GiB")),
        }
    }

    #[inline(always)]
    fn span(range: Range<usize>) -> Self {
        Self((range.start as u64) << 32 | range.end as u64)
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        (self.0 >> 32) as usize..self.0 as u32 as usize
    }
}

/// Reads one span of a body. Positions count from the start of the body.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    /// Ends where the span does.
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn new(body: &'a [u8], span: Raw) -> Self {
        Self { bytes: &body[..span.range().end], position: span.range().start }
    }

    #[inline(always)]
    pub fn is_at_end(&self) -> bool {
        self.position >= self.bytes.len()
    }

    pub fn rest(&self) -> Raw {
        Raw::span(self.position..self.bytes.len())
    }

    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64> {
        let (value, end) = match self.bytes.get(self.position) {
            Some(&byte) if byte < 0x80 => (byte.into(), self.position + 1),
            _ => long_varint(self.bytes, self.position)?,
        };
        self.position = end;
        Ok(value)
    }

    /// A field's number and wire type.
    #[inline(always)]
    pub fn tag(&mut self) -> Result<(u32, u8)> {
        match u32::try_from(self.varint()?) {
            Ok(tag @ 8..) => Ok((tag >> 3, tag as u8 & 7)),
            _ => Err(malformed(self.position, "a field number is out of range")),
        }
    }

    /// The value that follows a tag.
    #[inline(always)]
    pub fn value(&mut self, number: u32, wire: u8) -> Result<Raw> {
        match wire {
            wire_type::VARINT => self.varint().map(Raw),
            wire_type::DELIMITED => self.delimited(),
            wire_type::FIXED_64 => self.fixed().map(|bytes| Raw(u64::from_le_bytes(bytes))),
            wire_type::FIXED_32 => self.fixed().map(|bytes| Raw(u32::from_le_bytes(bytes).into())),
            wire_type::GROUP => {
                let content;
                (content, self.position) = self.group(number, 1)?;
                Ok(content)
            }
            _ => Err(malformed(self.position, "a field has no valid wire type")),
        }
    }

    #[inline(always)]
    pub fn delimited(&mut self) -> Result<Raw> {
        let (length, start) = (self.varint()?, self.position);
        if length > (self.bytes.len() - start) as u64 {
            return Err(cut_off(start));
        }
        self.position += length as usize;
        Ok(Raw::span(start..self.position))
    }

    #[inline(always)]
    fn fixed<const WIDTH: usize>(&mut self) -> Result<[u8; WIDTH]> {
        let bytes = self.bytes[self.position..].first_chunk().ok_or_else(|| cut_off(self.position))?;
        self.position += WIDTH;
        Ok(*bytes)
    }

    /// Gives the content of a group, and the position after its closing tag.
    #[inline(never)]
    fn group(mut self, number: u32, depth: usize) -> Result<(Raw, usize)> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let start = self.position;
        loop {
            let end = self.position;
            match self.tag()? {
                (closed, wire_type::GROUP_END) if closed == number => {
                    return Ok((Raw::span(start..end), self.position));
                }
                (inner, wire_type::GROUP) => self.position = self.group(inner, depth + 1)?.1,
                (inner, wire) => _ = self.value(inner, wire)?,
            }
        }
    }
}

#[inline(always)]
pub(super) fn unzigzag(bits: u64) -> i64 {
    (bits >> 1) as i64 ^ -((bits & 1) as i64)
}

#[inline(always)]
fn long_varint(bytes: &[u8], start: usize) -> Result<(u64, usize)> {
    let mut value = 0;
    for index in 0..MAX_VARINT_BYTES {
        let byte = *bytes.get(start + index).ok_or_else(|| cut_off(start))?;
        value |= u64::from(byte & 0x7F) << (7 * index);
        // The last byte has room for one bit.
        if byte < if index + 1 < MAX_VARINT_BYTES { 0x80 } else { 2 } {
            return Ok((value, start + index + 1));
        }
    }
    Err(malformed(start, "a number is wider than 64 bits"))
}

#[cold]
pub(super) fn too_deep() -> Error {
    Error::new(format_args!("messages are nested more than {MAX_DEPTH} deep"))
}

#[cold]
fn cut_off(position: usize) -> Error {
    malformed(position, "a value is cut off")
}

#[cold]
fn malformed(position: usize, reason: &str) -> Error {
    Error::new(format_args!("not valid Protobuf at byte {position}: {reason}"))
}
