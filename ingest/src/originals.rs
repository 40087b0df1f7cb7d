//! The messages behind a batch's rows, for when a default, key or view fails on one after it was decoded.
//!
//! They take several times the memory of the rows, and most sources never have such a failure. So a lane starts
//! without them; at the first failure it reads the batch from Kafka again, and keeps them from then on.

use crate::dead_letters::DeadLetter;
use crate::kafka::{Message, Partition};

#[derive(Default)]
pub struct Originals {
    /// Each message's key and then its payload.
    bytes: Vec<u8>,
    messages: Vec<Original>,
    /// For each message, the row after its last.
    row_ends: Vec<usize>,
    /// Each run of messages from one partition, by the index of its first.
    runs: Vec<(usize, Partition)>,
}

struct Original {
    offset: i64,
    key_start: usize,
    payload_start: usize,
}

impl Originals {
    pub fn push(&mut self, partition: &Partition, message: Message<'_>, row_end: usize) {
        if self.runs.last().is_none_or(|(_, last)| last != partition) {
            self.runs.push((self.messages.len(), partition.clone()));
        }
        let key_start = self.bytes.len();
        self.messages.push(Original {
            offset: message.offset,
            key_start,
            payload_start: key_start + message.key.len(),
        });
        self.row_ends.push(row_end);
        self.bytes.extend_from_slice(message.key);
        self.bytes.extend_from_slice(message.payload.unwrap_or_default());
    }

    pub fn row_ends(&self) -> &[usize] {
        &self.row_ends
    }

    pub fn rows_of(&self, index: usize) -> usize {
        self.row_ends[index] - index.checked_sub(1).map_or(0, |previous| self.row_ends[previous])
    }

    pub fn dead_letter(&self, index: usize, reason: String) -> DeadLetter {
        let (_, partition) = &self.runs[self.runs.partition_point(|(first, _)| *first <= index) - 1];
        let Original { offset, key_start, payload_start } = self.messages[index];
        let end = self.messages.get(index + 1).map_or(self.bytes.len(), |next| next.key_start);
        let (key, payload) = (&self.bytes[key_start..payload_start], &self.bytes[payload_start..end]);
        DeadLetter::new(partition, Message { offset, key, payload: Some(payload) }, reason)
    }

    pub fn memory_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&*self.messages) + size_of_val(&*self.row_ends) + size_of_val(&*self.runs)
    }
}
