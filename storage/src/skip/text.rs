//! `text`: an inverted index, which lists the words in order, each with the granules that hold it.
//!
//! It has no false positives for a word, and since the words themselves are there it also finds parts of them.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, LargeListArray, LargeStringArray, RecordBatch, UInt32Array};
use arrow::buffer::{BooleanBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef, UInt32Type};
use arrow::error::ArrowError;
use bytes::Bytes;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rollhouse_sql::Expr;

use super::search::{Piece, searchable, sought_in};
use super::terms::{for_each_word, terms_of, texts, words_of};
use super::{Builder, IndexType, Probe, Summaries, probe};
use crate::Result;
use crate::part::{decode_columns, encode_columns};

pub(super) struct Text {
    keys: Vec<Expr>,
}

#[derive(Default)]
struct TextBuilder {
    hasher: RandomState,
    /// The distinct words, end to end.
    spellings: Vec<u8>,
    words: HashTable<Word>,
    /// The number of a word and a block that holds it, in the order of blocks.
    postings: Vec<(u32, u32)>,
    block: u32,
}

struct Word {
    start: usize,
    length: u32,
    number: u32,
    last_block: u32,
    blocks: u32,
}

struct Vocabulary {
    words: LargeStringArray,
    blocks_of_word: LargeListArray,
    blocks: usize,
}

impl Text {
    pub fn new(keys: &[Expr]) -> Self {
        Self { keys: keys.iter().map(searchable).collect() }
    }
}

fn posting_field() -> FieldRef {
    Arc::new(Field::new("element", DataType::UInt32, false))
}

fn schema() -> SchemaRef {
    let granules = Field::new("granules", DataType::LargeList(posting_field()), false);
    Arc::new(Schema::new(vec![Field::new("word", DataType::LargeUtf8, false), granules]))
}

impl IndexType for Text {
    fn keys(&self) -> &[Expr] {
        &self.keys
    }

    fn builder(&self) -> Box<dyn Builder> {
        Box::new(TextBuilder::default())
    }

    fn decode(&self, segment: Bytes, blocks: usize) -> Result<Summaries, Box<dyn std::error::Error>> {
        let rows = decode_columns(schema(), segment)?;
        let (words, blocks_of_word) = (rows.column(0).as_string().clone(), rows.column(1).as_list().clone());
        let content = Arc::new(Vocabulary { words, blocks_of_word, blocks });
        Ok(Summaries { content, memory_bytes: rows.get_array_memory_size() })
    }

    fn probe(&self, condition: &Expr) -> Option<Probe> {
        let alternatives = sought_in(&self.keys, condition)?.into_text()?;
        let alternatives = terms_of(&alternatives, |piece| words_of(piece).collect())?;
        Some(probe(move |vocabulary: &Vocabulary| {
            let mut any = BooleanBuffer::new_unset(vocabulary.blocks);
            for words in &alternatives {
                let all = BooleanBuffer::new_set(vocabulary.blocks);
                any |= &words.iter().try_fold(all, |all, word| Some(&all & &vocabulary.blocks_holding(word)?))?;
            }
            Some(any)
        }))
    }
}

impl Vocabulary {
    fn blocks_holding(&self, sought: &Piece) -> Option<BooleanBuffer> {
        let (text, count) = (sought.text.as_str(), self.words.len());
        let word = |number: usize| self.words.value(number);
        let numbers: Vec<_> = match (sought.is_closed_before, sought.is_closed_after) {
            (true, true) => (self.first_from(text)..count).take(1).filter(|&number| word(number) == text).collect(),
            (true, false) => {
                (self.first_from(text)..count).take_while(|&number| word(number).starts_with(text)).collect()
            }
            (false, true) => (0..count).filter(|&number| word(number).ends_with(text)).collect(),
            (false, false) => (0..count).filter(|&number| word(number).contains(text)).collect(),
        };
        let postings = self.blocks_of_word.values().as_primitive::<UInt32Type>().values();
        let offsets = self.blocks_of_word.value_offsets();
        let mut holds = vec![false; self.blocks];
        for number in numbers {
            for &block in &postings[offsets[number] as usize..offsets[number + 1] as usize] {
                *holds.get_mut(block as usize)? = true;
            }
        }
        Some(holds.into())
    }

    /// The number of the first word that does not sort before `text`.
    fn first_from(&self, text: &str) -> usize {
        let (mut first, mut end) = (0, self.words.len());
        while first < end {
            let middle = first.midpoint(end);
            if self.words.value(middle) < text { first = middle + 1 } else { end = middle }
        }
        first
    }
}

impl Word {
    fn spelling<'a>(&self, spellings: &'a [u8]) -> &'a [u8] {
        &spellings[self.start..][..self.length as usize]
    }
}

impl TextBuilder {
    fn add_word(&mut self, spelling: &[u8]) {
        let Self { hasher, spellings, words, postings, block } = self;
        let (number, start) = (words.len() as u32, spellings.len());
        let is_same = |word: &Word| word.spelling(spellings) == spelling;
        let entry = words.entry(hasher.hash_one(spelling), is_same, |word| hasher.hash_one(word.spelling(spellings)));
        let word = entry.or_insert_with(|| {
            spellings.extend(spelling);
            Word { start, length: spelling.len() as u32, number, last_block: u32::MAX, blocks: 0 }
        });
        let word = word.into_mut();
        if word.last_block != *block {
            (word.last_block, word.blocks) = (*block, word.blocks + 1);
            postings.push((word.number, *block));
        }
    }
}

impl Builder for TextBuilder {
    fn add(&mut self, keys: &[ArrayRef]) -> Result<()> {
        for key in keys {
            let texts = texts(key)?;
            for_each_word(&texts, |word| self.add_word(&texts.value_data()[word]));
        }
        Ok(())
    }

    fn end_block(&mut self) -> bool {
        self.block += 1;
        true
    }

    fn memory_bytes(&self) -> usize {
        self.spellings.len() + self.words.len() * size_of::<Word>() + size_of_val(self.postings.as_slice())
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        let mut words: Vec<_> = self.words.iter().map(|word| (word.spelling(&self.spellings), word)).collect();
        words.sort_unstable_by_key(|(spelling, _)| *spelling);
        let offsets = OffsetBuffer::<i64>::from_lengths(words.iter().map(|(_, word)| word.blocks as usize));
        let mut next_place = vec![0; words.len()];
        for ((_, word), &offset) in words.iter().zip(offsets.iter()) {
            next_place[word.number as usize] = offset as usize;
        }
        let mut blocks = vec![0; self.postings.len()];
        for &(word, block) in &self.postings {
            blocks[next_place[word as usize]] = block;
            next_place[word as usize] += 1;
        }
        let spellings = words.iter().map(|(spelling, _)| str::from_utf8(spelling).map(Some));
        let spellings: LargeStringArray = spellings.collect::<Result<_, _>>().map_err(ArrowError::from)?;
        let blocks = LargeListArray::try_new(posting_field(), offsets, Arc::new(UInt32Array::from(blocks)), None)?;
        encode_columns(&RecordBatch::try_new(schema(), vec![Arc::new(spellings), Arc::new(blocks)])?)
    }
}
