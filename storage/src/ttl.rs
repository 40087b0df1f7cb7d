//! When rows expire.

use arrow::array::{Array, AsArray, BooleanArray, RecordBatch};
use arrow::compute::{cast, filter_record_batch};
use arrow::datatypes::{DataType, Int64Type};
use rollhouse_config::{Engine, Fold, Table};
use rollhouse_sql::ast::Commas;
use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::sort::follows_from;

const NEVER: i64 = i64::MAX;

/// The epoch seconds at which the first and the last of a part's rows expire.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expiry {
    /// The rules that the times were worked out under. Under any others they mean nothing.
    pub rules: u64,
    pub first: i64,
    pub last: i64,
}

/// Zero if the table has no TTL.
pub(crate) fn rules_fingerprint(table: &Table) -> u64 {
    let declared = table.declaration.engine.as_ref().filter(|_| !table.ttl.is_empty());
    declared.map_or(0, |engine| xxh3_64(Commas(&engine.ttl).to_string().as_bytes()))
}

/// Whether a row's expiry can change as it folds with others. If so, only a whole partition says what has expired.
pub(crate) fn expiry_depends_on_fold(table: &Table) -> bool {
    let mut inputs = table.ttl.iter().flat_map(|rule| rule.filter.iter().chain([&rule.expires]));
    !matches!(table.engine, Engine::MergeTree(Fold::None)) && !inputs.all(|input| follows_from(input, &table.order_by))
}

impl Expiry {
    /// Of no rows yet.
    pub fn new(table: &Table) -> Self {
        Self { rules: rules_fingerprint(table), first: NEVER, last: i64::MIN }
    }

    /// Drops the rows that have expired by `now`, if it is given, and takes account of the rest.
    pub fn keep_unexpired(&mut self, table: &Table, rows: RecordBatch, now: Option<i64>) -> Result<RecordBatch> {
        if table.ttl.is_empty() {
            self.last = NEVER;
            return Ok(rows);
        }
        let times = expiry_times(table, &rows)?;
        let is_kept = |time: i64| now.is_none_or(|now| time > now);
        for &time in times.iter().filter(|&&time| is_kept(time)) {
            (self.first, self.last) = (self.first.min(time), self.last.max(time));
        }
        if times.iter().all(|&time| is_kept(time)) {
            return Ok(rows);
        }
        let kept: BooleanArray = times.iter().map(|&time| Some(is_kept(time))).collect();
        Ok(filter_record_batch(&rows, &kept)?)
    }
}

/// For each row, the earliest time among the rules that apply to it.
fn expiry_times(table: &Table, rows: &RecordBatch) -> Result<Vec<i64>> {
    let mut earliest = vec![NEVER; rows.num_rows()];
    for rule in &table.ttl {
        let times = cast(&rule.expires.evaluate(rows.columns(), rows.num_rows())?, &DataType::Int64)?;
        let applies =
            rule.filter.as_ref().map(|filter| filter.evaluate(rows.columns(), rows.num_rows())).transpose()?;
        let applies = applies.as_ref().map(|applies| applies.as_boolean());
        for (row, time) in times.as_primitive::<Int64Type>().iter().enumerate() {
            if let Some(time) = time
                && applies.is_none_or(|applies| applies.is_valid(row) && applies.value(row))
            {
                earliest[row] = earliest[row].min(time);
            }
        }
    }
    Ok(earliest)
}
