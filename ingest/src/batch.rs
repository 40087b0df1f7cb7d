//! What one commit holds, and how messages are decoded into it.

use std::mem;

use rollhouse_config::Source;
use rollhouse_formats::{Block, InputColumn, JsonDecoder};

use crate::dead_letters::DeadLetter;
use crate::kafka::{Message, Partition};
use crate::ledger::Position;
use crate::originals::Originals;
use crate::{Counters, Gap};

/// A lane fills one batch while it writes another, and writing makes a sorted copy and then the file's pages.
const BATCHES_PER_LANE: usize = 4;
/// A batch's size is added up whenever this much more has been read, with a little extra counted for each message.
const MEASURE_EVERY_BYTES: usize = 16 << 10;
const BYTES_COUNTED_PER_MESSAGE: usize = 64;

pub struct Batch {
    pub block: Block,
    pub originals: Option<Originals>,
    /// One for each message that could not be decoded, and one for each gap.
    pub dead_letters: Vec<DeadLetter>,
    pub gaps: Vec<Gap>,
    pub advances: Vec<Advance>,
    pub counters: Counters,
}

/// How far a batch takes a partition.
pub struct Advance {
    pub partition: Partition,
    pub to: Position,
    pub log_end: Option<i64>,
}

pub struct BatchBuilder {
    decoder: JsonDecoder,
    max_rows: usize,
    max_bytes: usize,
    originals: Option<Originals>,
    dead_letters: Vec<DeadLetter>,
    dead_letter_bytes: usize,
    gaps: Vec<Gap>,
    counters: Counters,
    unmeasured_bytes: usize,
}

impl BatchBuilder {
    pub fn new(columns: &[InputColumn], source: &Source, lanes: usize, keep_originals: bool) -> Self {
        Self {
            decoder: JsonDecoder::new(columns),
            max_rows: source.max_batch_rows,
            max_bytes: source.max_batch_bytes / (lanes * BATCHES_PER_LANE),
            originals: keep_originals.then(Originals::default),
            dead_letters: Vec::new(),
            dead_letter_bytes: 0,
            gaps: Vec::new(),
            counters: Counters::default(),
            unmeasured_bytes: 0,
        }
    }

    /// Whether the batch is now full.
    pub fn add(&mut self, partition: &Partition, message: Message<'_>) -> bool {
        self.counters.messages += 1;
        let Some(payload) = message.payload else {
            self.counters.tombstones += 1;
            return false;
        };
        self.counters.bytes += payload.len() as u64;
        match self.decoder.decode(payload) {
            Ok(0) => {}
            Ok(rows) => {
                self.counters.rows += rows as u64;
                if let Some(originals) = &mut self.originals {
                    originals.push(partition, message, self.counters.rows as usize);
                }
            }
            Err(error) => {
                self.counters.dead_letters += 1;
                self.add_dead_letter(DeadLetter::new(partition, message, error.to_string()));
            }
        }
        self.unmeasured_bytes += BYTES_COUNTED_PER_MESSAGE + message.key.len() + payload.len();
        self.counters.rows as usize + self.dead_letters.len() >= self.max_rows || self.has_reached_max_bytes()
    }

    pub fn add_gap(&mut self, partition: &Partition, gap: Gap) {
        self.add_dead_letter(DeadLetter::for_gap(partition, &gap));
        self.gaps.push(gap);
    }

    pub fn finish(&mut self, advances: Vec<Advance>) -> Batch {
        self.counters.unknown_keys = self.decoder.take_unknown_keys();
        self.dead_letter_bytes = 0;
        Batch {
            block: self.decoder.finish(),
            originals: self.originals.as_mut().map(mem::take),
            dead_letters: mem::take(&mut self.dead_letters),
            gaps: mem::take(&mut self.gaps),
            advances,
            counters: mem::take(&mut self.counters),
        }
    }

    fn add_dead_letter(&mut self, letter: DeadLetter) {
        self.dead_letter_bytes += letter.memory_bytes();
        self.dead_letters.push(letter);
    }

    fn has_reached_max_bytes(&mut self) -> bool {
        if self.unmeasured_bytes < MEASURE_EVERY_BYTES.min(self.max_bytes / 4) {
            return false;
        }
        self.unmeasured_bytes = 0;
        let originals = self.originals.as_ref().map_or(0, Originals::memory_bytes);
        self.decoder.bytes() + originals + self.dead_letter_bytes >= self.max_bytes
    }
}
