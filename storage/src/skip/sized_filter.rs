//! The Bloom filter of `tokenbf_v1` and `ngrambf_v1`. Their declarations give its size and number of hashes, which a
//! split-block filter, with its eight, could not honour.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use bytes::Bytes;

use super::terms::texts;
use super::{Builder, Probe, Summaries, probe};
use crate::Result;

/// A filter that is mostly empty, as in a small part, is halved as long as its rate stays below this.
const NEGLIGIBLE_RATE: f64 = 1e-4;

#[derive(Clone, Copy)]
pub(super) struct FilterShape {
    pub bytes: usize,
    pub hashes: u32,
    pub seed: u64,
}

pub(super) struct Filter {
    hashes: u32,
    bits: Vec<u8>,
}

struct FilterBuilder<F> {
    insert_terms: F,
    filter: Filter,
    segment: Vec<u8>,
}

impl FilterShape {
    pub fn builder(self, insert_terms: impl Fn(&StringArray, &mut Filter) + Send + 'static) -> Box<dyn Builder> {
        let filter = Filter { hashes: self.hashes, bits: vec![0; self.bytes.max(1)] };
        Box::new(FilterBuilder { insert_terms, filter, segment: Vec::new() })
    }

    /// Passes the blocks that may hold all the hashes of any one alternative.
    pub fn probe(self, alternatives: Vec<Vec<u64>>) -> Probe {
        let holds = move |bits: &[u8], hash| places(hash, self.hashes, bits.len()).all(|(at, bit)| bits[at] & bit != 0);
        let may_match = move |bits: &Bytes| alternatives.iter().any(|all| all.iter().all(|&hash| holds(bits, hash)));
        probe(move |filters: &Vec<Bytes>| Some(filters.iter().map(&may_match).collect()))
    }
}

impl Filter {
    #[inline]
    pub fn insert(&mut self, hash: u64) {
        let bits = self.bits.as_mut_slice();
        places(hash, self.hashes, bits.len()).for_each(|(at, bit)| bits[at] |= bit);
    }

    fn is_worth_halving(&self, bits: &[u8]) -> bool {
        let (words, rest) = bits.as_chunks();
        let ones = words.iter().map(|&word| u64::from(u64::from_le_bytes(word).count_ones())).sum::<u64>();
        let halved_density = 2.0 * ones as f64 / (8 * bits.len()) as f64;
        rest.is_empty() && halved_density.powf(self.hashes.into()) <= NEGLIGIBLE_RATE
    }
}

/// The bytes and bits of a hash, by double hashing. In a filter of half the size, each byte is at half the position.
#[inline]
fn places(hash: u64, hashes: u32, bytes: usize) -> impl Iterator<Item = (usize, u8)> {
    (0..hashes).map(move |round| {
        let point = (hash as u32).wrapping_add(round.wrapping_mul((hash >> 32) as u32));
        (((u64::from(point) * bytes as u64) >> 32) as usize, 1 << (point % 8))
    })
}

impl<F: Fn(&StringArray, &mut Filter) + Send> Builder for FilterBuilder<F> {
    fn add(&mut self, keys: &[ArrayRef]) -> Result<()> {
        keys.iter().try_for_each(|key| texts(key).map(|texts| (self.insert_terms)(&texts, &mut self.filter)))
    }

    fn end_block(&mut self) -> bool {
        let empty = vec![0; self.filter.bits.len()];
        let mut bits = std::mem::replace(&mut self.filter.bits, empty);
        while self.filter.is_worth_halving(&bits) {
            bits = bits.as_chunks().0.iter().map(|[left, right]| left | right).collect();
        }
        append_filter(&mut self.segment, &bits);
        true
    }

    fn memory_bytes(&self) -> usize {
        self.segment.len()
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        Ok(self.segment)
    }
}

pub(super) fn decode_filters(segment: Bytes, blocks: usize) -> Result<Summaries, Box<dyn std::error::Error>> {
    let filters = split_filters(&segment, blocks)?;
    Ok(Summaries { memory_bytes: segment.len() + size_of_val(filters.as_slice()), content: Arc::new(filters) })
}

/// A segment of filters holds each block's length, as a little-endian `u64`, and then its bits.
pub(super) fn append_filter(segment: &mut Vec<u8>, bits: &[u8]) {
    segment.extend((bits.len() as u64).to_le_bytes());
    segment.extend(bits);
}

pub(super) fn split_filters(segment: &Bytes, blocks: usize) -> Result<Vec<Bytes>, &'static str> {
    let mut rest = &segment[..];
    let next = |_| {
        let (length, following) = rest.split_first_chunk()?;
        let (bits, following) = following.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        rest = following;
        (!bits.is_empty()).then(|| segment.slice_ref(bits))
    };
    (0..blocks).map(next).collect::<Option<_>>().ok_or("it lacks a filter")
}
