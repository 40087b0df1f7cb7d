//! Rows of `system.dead_letters`.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use arrow::array::{ArrayRef, Int32Array, Int64Array, StringArray, TimestampMillisecondArray};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rollhouse_formats::{Block, BlockColumn};

use crate::Gap;
use crate::kafka::{Message, Partition};

pub struct DeadLetter {
    partition: Partition,
    offset: i64,
    reason: String,
    key: String,
    payload: String,
    encoding: &'static str,
}

impl DeadLetter {
    pub fn new(partition: &Partition, message: Message<'_>, reason: String) -> Self {
        let payload = message.payload.unwrap_or_default();
        let (key, payload, encoding) = match (str::from_utf8(message.key), str::from_utf8(payload)) {
            (Ok(key), Ok(payload)) => (key.into(), payload.into(), "utf-8"),
            _ => (BASE64_STANDARD.encode(message.key), BASE64_STANDARD.encode(payload), "base64"),
        };
        Self { partition: partition.clone(), offset: message.offset, reason, key, payload, encoding }
    }

    pub fn for_gap(partition: &Partition, gap: &Gap) -> Self {
        Self::new(partition, Message { offset: gap.expected, key: &[], payload: None }, gap.reason.clone())
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.reason.len() + self.key.len() + self.payload.len()
    }
}

pub fn block(source: &str, letters: &[&DeadLetter]) -> Block {
    let rows = letters.len();
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
    let text = |field: fn(&DeadLetter) -> &str| -> ArrayRef {
        Arc::new(StringArray::from_iter_values(letters.iter().map(|letter| field(letter))))
    };
    let columns: [(&str, ArrayRef); 9] = [
        ("source", Arc::new(StringArray::new_repeated(source, rows))),
        ("topic", text(|letter| &letter.partition.topic)),
        ("partition", Arc::new(Int32Array::from_iter_values(letters.iter().map(|letter| letter.partition.number)))),
        ("offset", Arc::new(Int64Array::from_iter_values(letters.iter().map(|letter| letter.offset)))),
        ("time", Arc::new(TimestampMillisecondArray::from_value(now, rows).with_timezone("UTC"))),
        ("reason", text(|letter| &letter.reason)),
        ("key", text(|letter| &letter.key)),
        ("payload", text(|letter| &letter.payload)),
        ("encoding", text(|letter| letter.encoding)),
    ];
    Block { rows, columns: columns.into_iter().map(|(name, values)| BlockColumn::complete(name, values)).collect() }
}
