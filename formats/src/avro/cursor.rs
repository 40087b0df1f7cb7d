//! Reads Avro's binary encoding. No length or count is believed before it is checked against the bytes that are left.

use crate::error::{Error, Result};

/// Nulls and empty records take no bytes, so the size of a message does not bound how many of them it can claim.
const MAX_EMPTY_VALUES: u64 = 10_000;
const CONTINUATION_BITS: u64 = 0x8080_8080_8080_8080;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    rest: &'a [u8],
    empty_values_left: u64,
}

/// A run of the items of an array or a map.
pub(super) struct Block {
    pub count: u64,
    /// Given by writers that want readers to be able to skip it.
    pub bytes: Option<usize>,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, empty_values_left: MAX_EMPTY_VALUES }
    }

    /// Runs `read` over other bytes of the same message, all of which it must take.
    pub fn read_nested<T>(&mut self, bytes: &[u8], read: impl FnOnce(&mut Cursor) -> Result<T>) -> Result<T> {
        let mut nested = Cursor { rest: bytes, empty_values_left: self.empty_values_left };
        let value = read(&mut nested)?;
        self.empty_values_left = nested.empty_values_left;
        nested.expect_end().map(|()| value)
    }

    pub fn go_back_to(&mut self, earlier: &Self) {
        self.rest = earlier.rest;
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline(always)]
    pub fn expect_end(&self) -> Result<()> {
        match self.rest.len() {
            0 => Ok(()),
            1 => Err(invalid("1 byte is left after the value; was it written with another schema?")),
            left => {
                Err(invalid(format_args!("{left} bytes are left after the value; was it written with another schema?")))
            }
        }
    }

    #[inline(always)]
    pub fn long(&mut self) -> Result<i64> {
        let zigzag = self.varint()?;
        Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    #[inline(always)]
    pub fn int(&mut self) -> Result<i32> {
        let value = self.long()?;
        i32::try_from(value).map_err(|_| invalid(format_args!("{value} is too large for an int")))
    }

    #[inline(always)]
    pub fn boolean(&mut self) -> Result<bool> {
        match self.array()? {
            [byte @ (0 | 1)] => Ok(byte == 1),
            [byte] => Err(invalid(format_args!("{byte} is not a boolean"))),
        }
    }

    /// Reads the index of a union's branch or an enum's symbol, and gives that one of `choices`.
    #[inline(always)]
    pub fn choice<'c, T>(&mut self, choices: &'c [T]) -> Result<&'c T> {
        let index = self.small_long()?;
        usize::try_from(index).ok().and_then(|index| choices.get(index)).ok_or_else(|| {
            invalid(format_args!("a union or an enum of {} choices has none numbered {index}", choices.len()))
        })
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.length()?;
        self.fixed(length)
    }

    #[inline(always)]
    pub fn string(&mut self) -> Result<&'a str> {
        simdutf8::basic::from_utf8(self.bytes()?).map_err(|_| invalid("a string is not UTF-8"))
    }

    #[inline(always)]
    pub fn fixed(&mut self, length: usize) -> Result<&'a [u8]> {
        let (taken, rest) = self.rest.split_at_checked(length).ok_or_else(|| cut_off(length, self.rest.len()))?;
        self.rest = rest;
        Ok(taken)
    }

    #[inline(always)]
    pub fn array<const LENGTH: usize>(&mut self) -> Result<[u8; LENGTH]> {
        let (taken, rest) = self.rest.split_first_chunk().ok_or_else(|| cut_off(LENGTH, self.rest.len()))?;
        self.rest = rest;
        Ok(*taken)
    }

    /// Calls `read` for each item of an array or entry of a map, none of which is shorter than `least_bytes`.
    #[inline(always)]
    pub fn items(&mut self, least_bytes: usize, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while let Some(block) = self.block(least_bytes)? {
            (0..block.count).try_for_each(|_| read(self))?;
        }
        Ok(())
    }

    #[inline]
    pub fn block(&mut self, least_bytes: usize) -> Result<Option<Block>> {
        let (count, bytes) = match self.small_long()? {
            0 => return Ok(None),
            count @ 1.. => (count.unsigned_abs(), None),
            count => (count.unsigned_abs(), Some(self.length()?)),
        };
        self.expect_room_for(count, least_bytes)?;
        Ok(Some(Block { count, bytes }))
    }

    #[inline]
    pub fn expect_room_for(&mut self, count: u64, least_bytes: usize) -> Result<()> {
        let left = self.rest.len();
        if least_bytes == 0 {
            self.empty_values_left = self.empty_values_left.checked_sub(count).ok_or_else(|| {
                invalid(format_args!("the message claims more than {MAX_EMPTY_VALUES} values that take no bytes"))
            })?;
        } else if count.saturating_mul(least_bytes as u64) > left as u64 {
            return Err(invalid(format_args!("{count} items are claimed, which the {left} bytes left cannot hold")));
        }
        Ok(())
    }

    #[inline(always)]
    fn length(&mut self) -> Result<usize> {
        let length = self.small_long()?;
        usize::try_from(length).map_err(|_| invalid(format_args!("{length} is not a length")))
    }

    /// For the numbers that nearly always lie between 0 and 63, where a predicted branch beats arithmetic.
    #[inline(always)]
    fn small_long(&mut self) -> Result<i64> {
        match self.rest {
            [byte, rest @ ..] if byte & 0x81 == 0 => {
                self.rest = rest;
                Ok(i64::from(byte >> 1))
            }
            _ => self.long(),
        }
    }

    /// Reads up to eight bytes at once, so that the size of a number costs no mispredicted branch.
    #[inline(always)]
    fn varint(&mut self) -> Result<u64> {
        if let Some(word) = self.rest.first_chunk().copied().map(u64::from_le_bytes)
            && let last_bytes @ 1.. = !word & CONTINUATION_BITS
        {
            self.rest = &self.rest[last_bytes.trailing_zeros() as usize / 8 + 1..];
            return Ok(join_sevens(word & (last_bytes ^ (last_bytes - 1))));
        }
        let (value, rest) = varint_by_bytes(self.rest)?;
        self.rest = rest;
        Ok(value)
    }
}

/// Closes up the low seven bits of each byte: joins pairs, fours, eights.
#[inline(always)]
fn join_sevens(word: u64) -> u64 {
    let pairs = (word & 0x007F_007F_007F_007F) | (word & 0x7F00_7F00_7F00_7F00) >> 1;
    let fours = (pairs & 0x0000_3FFF_0000_3FFF) | (pairs & 0x3FFF_0000_3FFF_0000) >> 2;
    (fours & 0x0FFF_FFFF) | (fours & 0x0FFF_FFFF_0000_0000) >> 4
}

#[inline]
fn varint_by_bytes(bytes: &[u8]) -> Result<(u64, &[u8])> {
    let mut value = 0;
    for (index, byte) in bytes.iter().take(10).enumerate() {
        if index == 9 && *byte > 1 {
            return Err(invalid("a number has more than 64 bits"));
        }
        value |= u64::from(byte & 0x7F) << (7 * index);
        if *byte < 0x80 {
            return Ok((value, &bytes[index + 1..]));
        }
    }
    Err(invalid("the message is cut off"))
}

#[cold]
fn cut_off(wanted: usize, left: usize) -> Error {
    invalid(format_args!("the message is cut off, with {left} of a value's {wanted} bytes"))
}

#[cold]
pub(super) fn invalid(reason: impl std::fmt::Display) -> Error {
    Error::new(format_args!("invalid Avro: {reason}"))
}
