//! Builds an index while its part is written.

use std::ops::Range;

use arrow::array::RecordBatch;
use rollhouse_config::{SkipIndex, Table};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Builder, IndexType, fingerprint, granules_per_block, index_type};
use crate::sort::evaluate;

/// An index as a part's manifest lists it.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredIndex {
    pub fingerprint: u64,
    /// One for each row group.
    pub segments: Vec<Segment>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Segment {
    /// In the file.
    pub bytes: Range<u64>,
    pub checksum: u64,
    pub blocks: usize,
    /// The blocks that can never be skipped, ascending.
    pub unsummarised: Vec<usize>,
}

/// Never fails: an index only saves time, so a row that its expression rejects must not stop a write.
pub(crate) struct IndexWriter {
    index: Box<dyn IndexType>,
    granules_per_block: usize,
    stored: StoredIndex,
    builder: Box<dyn Builder>,
    /// Of the open segment.
    blocks: usize,
    unsummarised: Vec<usize>,
    /// Of the open block.
    granules: usize,
    has_failed: bool,
}

impl IndexWriter {
    pub fn new(table: &Table, definition: &SkipIndex) -> Self {
        let index = index_type(definition);
        Self {
            builder: index.builder(),
            index,
            granules_per_block: granules_per_block(definition),
            stored: StoredIndex { fingerprint: fingerprint(table, definition), segments: Vec::new() },
            blocks: 0,
            unsummarised: Vec::new(),
            granules: 0,
            has_failed: false,
        }
    }

    pub fn add_granule(&mut self, rows: &RecordBatch) {
        if !self.has_failed {
            self.has_failed = evaluate(self.index.keys(), rows).and_then(|keys| self.builder.add(&keys)).is_err();
        }
        self.granules += 1;
        if self.granules == self.granules_per_block {
            self.end_block();
        }
    }

    /// Gives the row group's segment, which must be written at `offset`, and moves that past it.
    pub fn end_row_group(&mut self, offset: &mut u64) -> Vec<u8> {
        if self.granules > 0 {
            self.end_block();
        }
        let (blocks, unsummarised) = (std::mem::take(&mut self.blocks), std::mem::take(&mut self.unsummarised));
        let (segment, unsummarised) = match std::mem::replace(&mut self.builder, self.index.builder()).finish() {
            Ok(segment) if unsummarised.len() < blocks => (segment, unsummarised),
            _ => (Vec::new(), (0..blocks).collect()),
        };
        let bytes = *offset..*offset + segment.len() as u64;
        *offset = bytes.end;
        self.stored.segments.push(Segment { bytes, checksum: xxh3_64(&segment), blocks, unsummarised });
        segment
    }

    pub fn memory_bytes(&self) -> usize {
        self.builder.memory_bytes()
    }

    pub fn finish(self) -> StoredIndex {
        self.stored
    }

    fn end_block(&mut self) {
        if !self.builder.end_block() || self.has_failed {
            self.unsummarised.push(self.blocks);
        }
        (self.blocks, self.granules, self.has_failed) = (self.blocks + 1, 0, false);
    }
}
