//! The messages behind a batch's rows, for when a default, key or view fails on one after it was decoded.
//!
//! They take several times the memory of the rows, and most sources never have such a failure. So a lane starts
//! without them; at the first failure it reads the batch from Kafka again, and keeps them from then on.

use std::ops::Range;

use rollhouse_formats::Message;

use crate::dead_letters::DeadLetter;
use crate::kafka::Partition;

#[derive(Default)]
pub struct Originals {
    /// Keys, payloads and headers, which the ranges below point into.
    bytes: Vec<u8>,
    /// Names and values.
    headers: Vec<(Range<usize>, Option<Range<usize>>)>,
    messages: Vec<Original>,
    /// For each message, the row after its last.
    row_ends: Vec<usize>,
    /// Each run of messages from one partition, by the index of its first.
    runs: Vec<(usize, Partition)>,
}

struct Original {
    offset: i64,
    timestamp_ms: Option<i64>,
    key: Option<Range<usize>>,
    payload: Range<usize>,
    /// Into `Originals::headers`.
    headers: Range<usize>,
}

impl Originals {
    pub fn push(&mut self, partition: &Partition, message: &Message<'_>, row_end: usize) {
        if self.runs.last().is_none_or(|(_, last)| last != partition) {
            self.runs.push((self.messages.len(), partition.clone()));
        }
        let mut keep = |bytes: &[u8]| {
            self.bytes.extend_from_slice(bytes);
            self.bytes.len() - bytes.len()..self.bytes.len()
        };
        let first_header = self.headers.len();
        self.headers.extend(message.headers.iter().map(|(name, value)| (keep(name.as_bytes()), value.map(&mut keep))));
        self.messages.push(Original {
            offset: message.offset,
            timestamp_ms: message.timestamp_ms,
            key: message.key.map(&mut keep),
            payload: keep(message.payload),
            headers: first_header..self.headers.len(),
        });
        self.row_ends.push(row_end);
    }

    pub fn row_ends(&self) -> &[usize] {
        &self.row_ends
    }

    pub fn rows_of(&self, index: usize) -> usize {
        self.row_ends[index] - index.checked_sub(1).map_or(0, |previous| self.row_ends[previous])
    }

    pub fn dead_letter(&self, index: usize, reason: String) -> DeadLetter {
        let (_, partition) = &self.runs[self.runs.partition_point(|(first, _)| *first <= index) - 1];
        let Original { offset, timestamp_ms, ref key, ref payload, ref headers } = self.messages[index];
        let bytes = |range: &Range<usize>| &self.bytes[range.clone()];
        let headers = self.headers[headers.clone()].iter();
        let headers: Vec<_> = headers
            .map(|(name, value)| (str::from_utf8(bytes(name)).unwrap_or_default(), value.as_ref().map(bytes)))
            .collect();
        let (key, payload) = (key.as_ref().map(bytes), bytes(payload));
        DeadLetter::new(
            partition,
            &Message { payload, key, offset, timestamp_ms, headers: &headers, ..Message::default() },
            reason,
        )
    }

    pub fn memory_bytes(&self) -> usize {
        self.bytes.len()
            + size_of_val(&*self.headers)
            + size_of_val(&*self.messages)
            + size_of_val(&*self.row_ends)
            + size_of_val(&*self.runs)
    }
}
