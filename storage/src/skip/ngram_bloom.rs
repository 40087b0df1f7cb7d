//! `ngrambf_v1`: a Bloom filter of every run of `n` characters.

use std::ops::Range;

use bytes::Bytes;
use rollhouse_sql::Expr;

use super::search::{Piece, searchable, sought_in};
use super::sized_filter::{FilterShape, decode_filters};
use super::terms::{hash_term, terms_of};
use super::{Builder, IndexType, Probe, Summaries};

pub(super) struct NgramBloom {
    keys: Vec<Expr>,
    length: usize,
    shape: FilterShape,
}

impl NgramBloom {
    pub fn new(keys: &[Expr], length: usize, shape: FilterShape) -> Self {
        Self { keys: keys.iter().map(searchable).collect(), length, shape }
    }
}

impl IndexType for NgramBloom {
    fn keys(&self) -> &[Expr] {
        &self.keys
    }

    fn builder(&self) -> Box<dyn Builder> {
        let (length, seed) = (self.length, self.shape.seed);
        self.shape.builder(move |texts, filter| {
            for (text, &offset) in texts.iter().flatten().zip(texts.value_offsets()) {
                let onwards = &texts.value_data()[offset as usize..];
                for_each_ngram(text, length, |ngram| filter.insert(hash_term(onwards, ngram, seed)));
            }
        })
    }

    fn decode(&self, segment: Bytes, blocks: usize) -> Result<Summaries, Box<dyn std::error::Error>> {
        decode_filters(segment, blocks)
    }

    fn probe(&self, condition: &Expr) -> Option<Probe> {
        let hashes = |Piece { text, .. }: &Piece| {
            let mut hashes = Vec::new();
            for_each_ngram(text, self.length, |ngram| hashes.push(hash_term(text.as_bytes(), ngram, self.shape.seed)));
            hashes
        };
        Some(self.shape.probe(terms_of(&sought_in(&self.keys, condition)?.into_text()?, hashes)?))
    }
}

#[inline]
fn for_each_ngram(text: &str, length: usize, mut visit: impl FnMut(Range<usize>)) {
    if text.is_ascii() {
        (length..=text.len()).for_each(|end| visit(end - length..end));
    } else {
        let boundaries = || text.char_indices().map(|(at, _)| at).chain([text.len()]);
        boundaries().zip(boundaries().skip(length)).for_each(|(start, end)| visit(start..end));
    }
}
