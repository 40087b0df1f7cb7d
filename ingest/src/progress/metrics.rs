//! A source's Prometheus metrics.

use std::time::{SystemTime, UNIX_EPOCH};

use metrics::{Counter, Gauge, counter, describe_counter, describe_gauge, gauge};

use crate::Counters;

pub struct SourceMetrics {
    messages: Counter,
    rows: Counter,
    bytes: Counter,
    dead_letters: Counter,
    tombstones: Counter,
    unknown_keys: Counter,
    gaps: Counter,
    lag: Gauge,
    waiting: Gauge,
    last_commit: Gauge,
}

impl SourceMetrics {
    pub fn register(source: &str) -> Self {
        let counter = |name: &'static str, meaning: &'static str| {
            describe_counter!(name, meaning);
            counter!(name, "source" => source.to_owned())
        };
        let gauge = |name: &'static str, meaning: &'static str| {
            describe_gauge!(name, meaning);
            gauge!(name, "source" => source.to_owned())
        };
        Self {
            messages: counter("rollhouse_source_messages_total", "Messages committed, of every kind."),
            rows: counter("rollhouse_source_rows_total", "Rows committed to the source's table."),
            bytes: counter("rollhouse_source_bytes_total", "Payload bytes of the committed messages, uncompressed."),
            dead_letters: counter("rollhouse_source_dead_letters_total", "Messages put in system.dead_letters."),
            tombstones: counter("rollhouse_source_tombstones_total", "Messages skipped for having no payload."),
            unknown_keys: counter("rollhouse_source_unknown_keys_total", "Fields that matched no column."),
            gaps: counter("rollhouse_source_gaps_total", "Times that a log did not go on from the stored offset."),
            lag: gauge("rollhouse_source_lag", "Offsets that the brokers hold and that are not committed here."),
            waiting: gauge("rollhouse_source_waiting", "1 while a problem holds the source up."),
            last_commit: gauge("rollhouse_source_last_commit_timestamp_seconds", "When a batch was last committed."),
        }
    }

    pub fn committed(&self, counters: Counters) {
        self.messages.increment(counters.messages);
        self.rows.increment(counters.rows);
        self.bytes.increment(counters.bytes);
        self.dead_letters.increment(counters.dead_letters);
        self.tombstones.increment(counters.tombstones);
        self.unknown_keys.increment(counters.unknown_keys);
        self.last_commit.set(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default());
    }

    pub fn recorded_gaps(&self, gaps: usize) {
        self.gaps.increment(gaps as u64);
    }

    pub fn show(&self, lag: u64, is_waiting: bool) {
        self.lag.set(lag as f64);
        self.waiting.set(u8::from(is_waiting));
    }
}
