//! `tokenbf_v1`: a Bloom filter of words.

use bytes::Bytes;
use rollhouse_sql::Expr;

use super::search::{Piece, searchable, sought_in};
use super::sized_filter::{FilterShape, decode_filters};
use super::terms::{for_each_word, hash_term, terms_of, words_of};
use super::{Builder, IndexType, Probe, Summaries};

pub(super) struct TokenBloom {
    keys: Vec<Expr>,
    shape: FilterShape,
}

impl TokenBloom {
    pub fn new(keys: &[Expr], shape: FilterShape) -> Self {
        Self { keys: keys.iter().map(searchable).collect(), shape }
    }
}

impl IndexType for TokenBloom {
    fn keys(&self) -> &[Expr] {
        &self.keys
    }

    fn builder(&self) -> Box<dyn Builder> {
        let seed = self.shape.seed;
        self.shape.builder(move |texts, filter| {
            let bytes = texts.value_data();
            for_each_word(texts, |word| filter.insert(hash_term(bytes, word, seed)));
        })
    }

    fn decode(&self, segment: Bytes, blocks: usize) -> Result<Summaries, Box<dyn std::error::Error>> {
        decode_filters(segment, blocks)
    }

    fn probe(&self, condition: &Expr) -> Option<Probe> {
        let hashes = |piece: &Piece| {
            let whole_words = words_of(piece).filter(|word| word.is_closed_before && word.is_closed_after);
            whole_words.map(|word| hash_term(word.text.as_bytes(), 0..word.text.len(), self.shape.seed)).collect()
        };
        Some(self.shape.probe(terms_of(&sought_in(&self.keys, condition)?.into_text()?, hashes)?))
    }
}
