//! Rows of `system.dead_letters`, which hold all that is needed to decode a message again.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int32Array, Int64Array, MapArray, RecordBatch, StringArray, StructArray,
    TimestampMillisecondArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{Int32Type, Int64Type, TimestampMillisecondType};
use arrow::error::ArrowError;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rollhouse_formats::{Block, BlockColumn, ColumnType, Message};

use crate::Gap;
use crate::kafka::{Header, Partition};
use crate::start::GAP_PREFIX;

const TEXT: &str = "utf-8";
const BASE64: &str = "base64";
/// An empty key stands for none, and an empty header value for itself. A message that has it the other way round gets
/// these notes after its encoding, the second with the header's index.
const EMPTY_KEY: &str = "empty key";
const NULL_HEADER: &str = "null header ";
const NOTE_SEPARATOR: &str = ", ";

pub struct DeadLetter {
    pub partition: Partition,
    offset: i64,
    reason: String,
    key: Option<Vec<u8>>,
    payload: Vec<u8>,
    timestamp_ms: Option<i64>,
    headers: Vec<(String, Option<Vec<u8>>)>,
}

impl DeadLetter {
    pub fn new(partition: &Partition, message: &Message<'_>, reason: String) -> Self {
        let headers = message.headers.iter().map(|(name, value)| ((*name).into(), value.map(Vec::from)));
        Self {
            partition: partition.clone(),
            offset: message.offset,
            reason,
            key: message.key.map(Vec::from),
            payload: message.payload.into(),
            timestamp_ms: message.timestamp_ms,
            headers: headers.collect(),
        }
    }

    pub fn for_gap(gap: &Gap) -> Self {
        let partition = Partition { topic: gap.topic.as_str().into(), number: gap.partition };
        Self::new(&partition, &Message { offset: gap.expected, ..Message::default() }, gap.reason.clone())
    }

    /// `rows` has every column of the table.
    pub fn read(rows: &RecordBatch, row: usize) -> Self {
        let text = |name: &str| rows[name].as_string::<i32>().value(row);
        let notes: HashSet<_> = text("encoding").split(NOTE_SEPARATOR).collect();
        let is_base64 = notes.contains(BASE64);
        // Only a row that was inserted by hand can fail to decode, and it is then taken as it stands.
        let bytes =
            |text: &str| is_base64.then(|| BASE64_STANDARD.decode(text).ok()).flatten().unwrap_or_else(|| text.into());
        let times = rows["message_time"].as_primitive::<TimestampMillisecondType>();
        let headers = rows["headers"].as_map().value(row);
        let headers = headers.column(0).as_string::<i32>().iter().zip(headers.column(1).as_string::<i32>());
        let headers = headers.enumerate().map(|(index, (name, value))| {
            let value = value.filter(|value| !value.is_empty() || !notes.contains(&*format!("{NULL_HEADER}{index}")));
            (name.unwrap_or_default().into(), value.map(bytes))
        });
        Self {
            partition: Partition {
                topic: text("topic").into(),
                number: rows["partition"].as_primitive::<Int32Type>().value(row),
            },
            offset: rows["offset"].as_primitive::<Int64Type>().value(row),
            reason: text("reason").into(),
            key: (!text("key").is_empty() || notes.contains(EMPTY_KEY)).then(|| bytes(text("key"))),
            payload: bytes(text("payload")),
            timestamp_ms: times.is_valid(row).then(|| times.value(row)),
            headers: headers.collect(),
        }
    }

    pub fn headers(&self) -> Vec<Header<'_>> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.as_deref())).collect()
    }

    pub fn message<'a>(&'a self, headers: &'a [Header<'a>]) -> Message<'a> {
        Message {
            payload: &self.payload,
            key: self.key.as_deref(),
            topic: &self.partition.topic,
            partition: self.partition.number,
            offset: self.offset,
            timestamp_ms: self.timestamp_ms,
            headers,
        }
    }

    pub fn memory_bytes(&self) -> usize {
        let headers: usize = self.headers.iter().map(|(name, value)| name.len() + or_empty(value).len()).sum();
        size_of::<Self>()
            + self.reason.len()
            + or_empty(&self.key).len()
            + self.payload.len()
            + size_of_val(&*self.headers)
            + headers
    }

    fn is_text(&self) -> bool {
        let values = self.headers.iter().map(|(_, value)| or_empty(value));
        [or_empty(&self.key), &self.payload].into_iter().chain(values).all(|bytes| str::from_utf8(bytes).is_ok())
    }

    fn encoding(&self, is_text: bool) -> String {
        let mut notes = vec![if is_text { TEXT } else { BASE64 }.to_owned()];
        notes.extend(self.key.as_ref().filter(|key| key.is_empty()).map(|_| EMPTY_KEY.into()));
        let null_headers = self.headers.iter().enumerate().filter(|(_, (_, value))| value.is_none());
        notes.extend(null_headers.map(|(index, _)| format!("{NULL_HEADER}{index}")));
        notes.join(NOTE_SEPARATOR)
    }
}

fn or_empty(bytes: &Option<Vec<u8>>) -> &[u8] {
    bytes.as_deref().unwrap_or_default()
}

/// Which of `rows` are messages, and not gaps, that `source` rejected no later than `until_ms`.
pub fn messages_of(rows: &RecordBatch, source: &str, until_ms: i64) -> BooleanArray {
    let [sources, reasons, payloads] = ["source", "reason", "payload"].map(|name| rows[name].as_string::<i32>());
    let times = rows["time"].as_primitive::<TimestampMillisecondType>();
    let is_gap = |row| reasons.value(row).starts_with(GAP_PREFIX) && payloads.value(row).is_empty();
    (0..rows.num_rows())
        .map(|row| Some(sources.value(row) == source && times.value(row) <= until_ms && !is_gap(row)))
        .collect()
}

pub fn block(source: &str, time_ms: i64, letters: &[&DeadLetter]) -> Result<Block, ArrowError> {
    let rows = letters.len();
    let marked: Vec<_> = letters.iter().map(|letter| (*letter, letter.is_text())).collect();
    let encode = |bytes: &[u8], is_text: bool| {
        if is_text { String::from_utf8_lossy(bytes).into_owned() } else { BASE64_STANDARD.encode(bytes) }
    };
    let headers =
        || marked.iter().flat_map(|(letter, is_text)| letter.headers.iter().map(move |header| (header, *is_text)));
    let entry = ColumnType::arrow_entries(&ColumnType::String, &ColumnType::String);
    let arrow::datatypes::DataType::Struct(pair) = entry.data_type().clone() else { unreachable!("entries are pairs") };
    let names = texts(headers().map(|((name, _), _)| name));
    let values = texts(headers().map(|((_, value), is_text)| encode(or_empty(value), is_text)));
    let lengths = OffsetBuffer::from_lengths(letters.iter().map(|letter| letter.headers.len()));
    let headers =
        MapArray::try_new(entry, lengths, StructArray::try_new(pair, vec![names, values], None)?, None, false)?;

    let message_times: TimestampMillisecondArray = letters.iter().map(|letter| letter.timestamp_ms).collect();
    let columns: [(&str, ArrayRef); 11] = [
        ("source", Arc::new(StringArray::new_repeated(source, rows))),
        ("topic", texts(letters.iter().map(|letter| &letter.partition.topic))),
        ("partition", Arc::new(Int32Array::from_iter_values(letters.iter().map(|letter| letter.partition.number)))),
        ("offset", Arc::new(Int64Array::from_iter_values(letters.iter().map(|letter| letter.offset)))),
        ("time", Arc::new(TimestampMillisecondArray::from_value(time_ms, rows).with_timezone("UTC"))),
        ("reason", texts(letters.iter().map(|letter| &letter.reason))),
        ("key", texts(marked.iter().map(|(letter, is_text)| encode(or_empty(&letter.key), *is_text)))),
        ("payload", texts(marked.iter().map(|(letter, is_text)| encode(&letter.payload, *is_text)))),
        ("message_time", Arc::new(message_times.with_timezone("UTC"))),
        ("headers", Arc::new(headers)),
        ("encoding", texts(marked.iter().map(|(letter, is_text)| letter.encoding(*is_text)))),
    ];
    Ok(Block { rows, columns: columns.into_iter().map(|(name, values)| BlockColumn::complete(name, values)).collect() })
}

fn texts(values: impl Iterator<Item = impl AsRef<str>>) -> ArrayRef {
    Arc::new(values.map(Some).collect::<StringArray>())
}
