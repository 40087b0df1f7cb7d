//! Every metric that storage reports.

use std::collections::BTreeSet;
use std::time::Duration;

use metrics::{counter, gauge};
use rollhouse_config::Table;

use crate::catalog::Change;
use crate::{Error, Result, Snapshot};

pub(crate) fn opened(snapshot: &Snapshot) {
    snapshot.schema.tables().for_each(|table| set_table_gauges(snapshot, table));
}

pub(crate) fn commit_ended(result: &Result<()>, took: Duration) {
    counter!("rollhouse_commits_total", "outcome" => outcome(result)).increment(1);
    counter!("rollhouse_commit_microseconds_total").increment(took.as_micros() as u64);
}

pub(crate) fn parts_changed(before: &Snapshot, change: &Change) {
    let after = &change.result;
    let table = |id| after.schema.table_by_id(id).or_else(|| before.schema.table_by_id(id));
    for part in &change.added {
        let Some(table) = table(part.table) else { continue };
        let is_copy = || change.retired.iter().any(|old| old.table == part.table && old.name == part.name);
        let cause = match part.level {
            _ if is_copy() => "move",
            0 => "insert",
            _ => "merge",
        };
        let labels = [("table", table.name.to_string()), ("cause", cause.to_owned())];
        counter!("rollhouse_parts_written_total", &labels).increment(1);
        counter!("rollhouse_part_rows_written_total", &labels).increment(part.rows);
        counter!("rollhouse_part_bytes_written_total", &labels).increment(part.bytes);
    }
    let changed: BTreeSet<_> = change.added.iter().chain(&change.retired).map(|part| part.table).collect();
    changed.into_iter().filter_map(table).for_each(|table| set_table_gauges(after, table));
}

pub(crate) fn merges_running(count: usize) {
    gauge!("rollhouse_merges_running").set(count as f64);
}

pub(crate) fn merge_ended(result: &Result<()>, took: Duration) {
    counter!("rollhouse_merges_total", "outcome" => outcome(result)).increment(1);
    counter!("rollhouse_merge_microseconds_total").increment(took.as_micros() as u64);
}

pub(crate) fn insert_delayed(by: Duration) {
    counter!("rollhouse_insert_delay_microseconds_total").increment(by.as_micros() as u64);
}

fn set_table_gauges(snapshot: &Snapshot, table: &Table) {
    let (parts, labels) = (snapshot.parts(table.id), [("table", table.name.to_string())]);
    gauge!("rollhouse_parts", &labels).set(parts.len() as f64);
    gauge!("rollhouse_table_rows", &labels).set(parts.iter().map(|part| part.rows).sum::<u64>() as f64);
    gauge!("rollhouse_table_bytes", &labels).set(parts.iter().map(|part| part.bytes).sum::<u64>() as f64);
}

fn outcome(result: &Result<()>) -> &'static str {
    match result {
        Ok(()) => "done",
        Err(Error::Conflict(_)) => "conflict",
        Err(_) => "failed",
    }
}
