//! `system.query_log`: the latest statements since the server started.

use super::{Reading, row, system_table};
use crate::Result;

system_table!("query_log");

static COLUMNS: [(&str, &str); 11] = [
    ("type", "String"),
    ("event_time", "DateTime"),
    ("event_time_microseconds", "DateTime64(6)"),
    ("query_duration_ms", "UInt64"),
    ("read_rows", "UInt64"),
    ("read_bytes", "UInt64"),
    ("result_rows", "UInt64"),
    ("current_database", "String"),
    ("query", "String"),
    ("query_id", "String"),
    ("exception", "String"),
];

async fn read(Reading { engine, .. }: &Reading) -> Result<Vec<[String; 11]>> {
    let rows = engine.query_log.entries().into_iter().map(|entry| {
        row![
            entry.outcome,
            entry.ended.as_secs(),
            entry.ended.as_micros(),
            entry.took.as_millis(),
            entry.read_rows,
            entry.read_bytes,
            entry.result_rows,
            entry.database,
            entry.text,
            entry.id,
            entry.exception,
        ]
    });
    Ok(rows.collect())
}
