//! Ascending integers in the Elias-Fano code, which is within a bit a value of the least possible and is read in place.
//!
//! Each value is split. Its low bits are packed as they are. For the rest of value `i`, bit `high + i` is set in a
//! bitmap. The layout is: the count, the number of low bits, the bitmap's length in bytes, the low bits, the bitmap.

use super::{Reader, Stored};
use crate::error::{Damaged, ensure};

/// So that one eight-byte load holds a value's low bits at any bit offset.
const MAX_LOW_BITS: usize = 56;

/// `values` must not descend.
pub(crate) fn write_sorted_list<T: Copy + Into<u64>>(values: &[T], out: &mut Vec<u8>) {
    let count = values.len();
    (count as u64).write(out);
    let Some(largest) = values.last().map(|largest| (*largest).into()) else { return };
    let low_bits = ((largest / count as u64).max(1).ilog2() as usize).min(MAX_LOW_BITS);
    let bitmap_bytes = ((largest >> low_bits) as usize + count).div_ceil(8);
    out.push(low_bits as u8);
    (bitmap_bytes as u64).write(out);

    // Whole words are stored and then partly overwritten, which needs no branch and some slack at the end.
    let start = out.len();
    let bitmap_start = start + (count * low_bits).div_ceil(8);
    out.resize(bitmap_start + bitmap_bytes + 8, 0);
    let (mut position, mut word, mut filled) = (start, 0_u64, 0);
    for &value in values {
        word |= (value.into() & ((1 << low_bits) - 1)) << filled;
        filled += low_bits;
        out[position..position + 8].copy_from_slice(&word.to_le_bytes());
        position += filled / 8;
        word >>= filled & !7;
        filled &= 7;
    }
    let bitmap = &mut out[bitmap_start..];
    for (index, &value) in values.iter().enumerate() {
        let bit = (value.into() >> low_bits) as usize + index;
        bitmap[bit / 8] |= 1 << (bit % 8);
    }
    out.truncate(bitmap_start + bitmap_bytes);
}

/// Yields exactly its count of values. If the bytes are damaged, they may not ascend.
#[derive(Clone, Default)]
pub(crate) struct SortedList<'a> {
    /// The low bits and the bitmap.
    bytes: &'a [u8],
    bitmap_start: usize,
    low_bits: usize,
    count: usize,
    index: usize,
    /// The unread bits of the bitmap's word that ends at bit `word_end`.
    word: u64,
    word_end: usize,
}

impl<'a> SortedList<'a> {
    #[inline]
    pub fn read(stored: &mut Reader<'a>) -> Result<Self, Damaged> {
        let count = u64::read(stored)?;
        if count == 0 {
            return Ok(Self::default());
        }
        let low_bits = usize::from(stored.byte()?);
        let bitmap_bytes = stored.length()?;
        ensure(low_bits <= MAX_LOW_BITS && count <= bitmap_bytes as u64 * 8)?;
        let count = count as usize;
        let bitmap_start = (count * low_bits).div_ceil(8);
        let bytes = stored.bytes(bitmap_start + bitmap_bytes)?;
        // `next` relies on this to find a set bit.
        let words = (bitmap_start..bytes.len()).step_by(8);
        ensure(words.map(|start| load(bytes, start).count_ones() as usize).sum::<usize>() == count)?;
        Ok(Self { bytes, bitmap_start, low_bits, count, ..Self::default() })
    }
}

impl Iterator for SortedList<'_> {
    type Item = u64;

    #[inline(always)]
    fn next(&mut self) -> Option<u64> {
        if self.index == self.count {
            return None;
        }
        while self.word == 0 {
            self.word = load(self.bytes, self.bitmap_start + self.word_end / 8);
            self.word_end += 64;
        }
        let high = self.word_end - 64 + self.word.trailing_zeros() as usize - self.index;
        self.word &= self.word - 1;
        let bit = self.index * self.low_bits;
        let low = (load(self.bytes, bit / 8) >> (bit % 8)) & ((1 << self.low_bits) - 1);
        self.index += 1;
        Some((high as u64) << self.low_bits | low)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count - self.index, Some(self.count - self.index))
    }
}

impl ExactSizeIterator for SortedList<'_> {}

/// The eight bytes at `start`, which is inside `bytes`, with zeros for those past the end.
#[inline]
fn load(bytes: &[u8], start: usize) -> u64 {
    match bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
        Some(word) => u64::from_le_bytes(*word),
        None => load_tail(bytes, start),
    }
}

#[cold]
#[inline]
fn load_tail(bytes: &[u8], start: usize) -> u64 {
    match bytes.last_chunk() {
        Some(last) => u64::from_le_bytes(*last) >> ((start + 8 - bytes.len()) * 8),
        None => bytes[start..].iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)),
    }
}

#[cfg(test)]
mod tests;
