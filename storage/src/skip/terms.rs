//! The values, words and hashes that go into indexes. All of this is part of the stored format.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, StringArray};
use arrow::compute::{filter, is_not_null};
use arrow::datatypes::Int32Type;
use rollhouse_sql::{ErrorKind, is_token_byte, tokens};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::search::Piece;
use crate::{Error, Result};

const PADDED_BYTES: usize = size_of::<u128>();
const WORD_BITS: usize = u64::BITS as usize;

/// The values of a column, or the items of its arrays, with no NULLs and no dictionary. Repeats may be left out.
pub(super) fn items(column: &ArrayRef) -> Result<ArrayRef> {
    if let Some(lists) = column.as_list_opt::<i32>() {
        let (start, end) = (lists.value_offsets()[0] as usize, lists.value_offsets()[lists.len()] as usize);
        return items(&lists.values().slice(start, end - start));
    }
    if let Some(coded) = column.as_dictionary_opt::<Int32Type>() {
        return items(&filter(coded.values(), &BooleanArray::from(coded.occupancy()))?);
    }
    Ok(if column.null_count() == 0 { column.clone() } else { filter(column, &is_not_null(column)?)? })
}

pub(super) fn texts(column: &ArrayRef) -> Result<StringArray> {
    items(column)?.as_string_opt().cloned().ok_or_else(|| unsuitable(column))
}

pub(super) fn unsuitable(column: &ArrayRef) -> Error {
    ErrorKind::Type.error(format!("this type of index cannot hold {}", column.data_type())).into()
}

/// XXH3, of a short term padded with zeros: that has no branch on the length, which would often be mispredicted.
#[inline(always)]
pub(super) fn hash_term(buffer: &[u8], term: Range<usize>, seed: u64) -> u64 {
    if term.len() >= PADDED_BYTES {
        return xxh3_64_with_seed(&buffer[term], seed);
    }
    let mut padded = [0; PADDED_BYTES];
    match buffer[term.start..].first_chunk() {
        Some(&bytes) => padded = (u128::from_le_bytes(bytes) & ((1 << (8 * term.len())) - 1)).to_le_bytes(),
        None => padded[..term.len()].copy_from_slice(&buffer[term]),
    }
    xxh3_64_with_seed(&padded, seed)
}

/// Gives the place in `texts.value_data()` of each word that [`tokens`] finds. It works on bitmaps of all the bytes,
/// since a loop over each word's bytes spends most of its time on guessing where the word ends.
#[inline]
pub(super) fn for_each_word(texts: &StringArray, mut visit: impl FnMut(Range<usize>)) {
    let offsets = texts.value_offsets();
    let first = offsets[0] as usize;
    let bytes = &texts.value_data()[first..offsets[texts.len()] as usize];
    let (chunks, rest) = bytes.as_chunks();
    let mut last = [0; WORD_BITS];
    last[..rest.len()].copy_from_slice(rest);
    let in_word: Vec<u64> = chunks.iter().chain([&last]).map(token_bytes).collect();

    // The bytes that are in the same word as the one before them.
    let mut carry = 0;
    let continues = |&bits: &u64| bits & (bits << 1 | std::mem::replace(&mut carry, bits >> (WORD_BITS - 1)));
    let mut continuing: Vec<u64> = in_word.iter().map(continues).chain([0]).collect();
    for start in offsets.iter().map(|&offset| offset as usize - first) {
        continuing[start / WORD_BITS] &= !(1 << (start % WORD_BITS));
    }

    for (chunk, (&bits, ahead)) in in_word.iter().zip(continuing.windows(2)).enumerate() {
        let (mut starts, base) = (bits & !ahead[0], first + chunk * WORD_BITS);
        let following = (u128::from(ahead[1]) << WORD_BITS | u128::from(ahead[0])) >> 1;
        while starts != 0 {
            let bit = starts.trailing_zeros() as usize;
            starts &= starts - 1;
            let mut end = base + bit + 1 + ((following >> bit) as u64).trailing_ones() as usize;
            if end - (base + bit) > WORD_BITS {
                while continuing[(end - first) / WORD_BITS] >> ((end - first) % WORD_BITS) & 1 == 1 {
                    end += 1;
                }
            }
            visit(base + bit..end);
        }
    }
}

/// A bit for each byte. The first step is one that compilers vectorise, and the product gathers eight flags.
#[inline]
fn token_bytes(bytes: &[u8; WORD_BITS]) -> u64 {
    let mut flags = [0; WORD_BITS];
    for (flag, &byte) in flags.iter_mut().zip(bytes) {
        *flag = u8::from(is_token_byte(byte));
    }
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
}

/// The words of a piece. One at an open end of it may be only part of a word.
pub(super) fn words_of(piece: &Piece) -> impl Iterator<Item = Piece> {
    let whole = piece.text.as_bytes().as_ptr_range();
    tokens(&piece.text).map(move |word| Piece {
        text: word.to_owned(),
        is_closed_before: piece.is_closed_before || word.as_ptr() != whole.start,
        is_closed_after: piece.is_closed_after || word.as_bytes().as_ptr_range().end != whole.end,
    })
}

/// The terms of each alternative. `None` if one has none, since it could then match anywhere.
pub(super) fn terms_of<T>(alternatives: &[Vec<Piece>], split: impl Fn(&Piece) -> Vec<T>) -> Option<Vec<Vec<T>>> {
    let terms = alternatives.iter().map(|pieces| pieces.iter().flat_map(&split).collect::<Vec<_>>());
    terms.map(|terms| (!terms.is_empty()).then_some(terms)).collect()
}

#[cfg(test)]
mod tests;
