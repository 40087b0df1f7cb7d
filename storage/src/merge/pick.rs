//! The folds that keep or drop whole rows.
//!
//! ClickHouse's rules for signs give another result if some of a key's rows are collapsed first. So what is stored
//! drops only the rows that cannot matter, whatever comes before or after, and a read finishes the job.

use arrow::array::{ArrayRef, AsArray, RecordBatch, make_comparator};
use arrow::compute::{SortOptions, concat};
use arrow::datatypes::Int8Type;
use rollhouse_config::Table;
use rollhouse_sql::ErrorKind;

use crate::Result;

/// How much of a partition's history some rows are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// Rows may come before them and after.
    Middle,
    /// Rows may only come after.
    Start,
    Whole,
}

/// Columns are positions in the batches.
#[derive(Clone, Copy)]
pub(crate) enum Pick {
    Latest { version: Option<usize> },
    Collapse { sign: usize, extent: Extent },
    CancelPairs { sign: usize, extent: Extent },
}

impl Pick {
    /// Each group lists the rows of one key, oldest first, as positions in the sources laid end to end.
    pub(super) fn rows<'a>(self, sources: &[RecordBatch], groups: impl Iterator<Item = &'a [u32]>) -> Result<Vec<u32>> {
        let joined = |column: usize| -> Result<ArrayRef> {
            Ok(concat(&sources.iter().map(|source| source.column(column).as_ref()).collect::<Vec<_>>())?)
        };
        match self {
            Self::Latest { version: None } => Ok(groups.filter_map(|group| group.last().copied()).collect()),
            Self::Latest { version: Some(version) } => {
                let versions = joined(version)?;
                let compare = make_comparator(&versions, &versions, SortOptions::default())?;
                // Of equal rows, `max_by` gives the last.
                let latest = |group: &[u32]| group.iter().copied().max_by(|&a, &b| compare(a as usize, b as usize));
                Ok(groups.filter_map(latest).collect())
            }
            Self::CancelPairs { extent: Extent::Middle, .. } => Ok(groups.flatten().copied().collect()),
            Self::Collapse { sign, extent } | Self::CancelPairs { sign, extent } => {
                let signs = joined(sign)?;
                let signs = signs.as_primitive::<Int8Type>().values();
                let is_state = |row: u32| signs[row as usize] > 0;
                let mut kept = Vec::new();
                for group in groups {
                    match self {
                        Self::Collapse { .. } => collapse(group, is_state, extent, &mut kept),
                        _ => drop_pairs(group, |earlier, row| is_state(earlier) != is_state(row), &mut kept),
                    }
                }
                Ok(kept)
            }
        }
    }
}

/// Appends the rows that are left when each takes away the one left before it, if it cancels that.
fn drop_pairs(group: &[u32], cancels: impl Fn(u32, u32) -> bool, kept: &mut Vec<u32>) {
    let start = kept.len();
    for &row in group {
        match kept[start..].last() {
            Some(&earlier) if cancels(earlier, row) => kept.truncate(kept.len() - 1),
            _ => kept.push(row),
        }
    }
}

/// The outcome depends on the unmatched rows, on the last state, and on whether that is the last row.
fn collapse(group: &[u32], is_state: impl Fn(u32) -> bool, extent: Extent, kept: &mut Vec<u32>) {
    let start = kept.len();
    drop_pairs(group, |earlier, row| is_state(earlier) && !is_state(row), kept);
    // What is left is cancels, and then states.
    let cancels = kept[start..].partition_point(|&row| !is_state(row));
    let states = kept.len() - start - cancels;
    let last_state = group.iter().rposition(|&row| is_state(row));
    let cancelled_last_state = last_state.and_then(|last| group.get(last..last + 2));

    if extent == Extent::Whole {
        let is_restated = states == cancels && cancelled_last_state.is_none();
        kept.truncate(start + usize::from(cancels > states || is_restated));
        kept.extend(last_state.filter(|_| states > cancels || is_restated).map(|last| group[last]));
    } else if states > 0 || extent == Extent::Middle {
        // It is the row to show if an earlier state turns out to be unmatched.
        kept.extend(cancelled_last_state.unwrap_or_default());
    }
}

pub(crate) fn check_signs(table: &Table, rows: &RecordBatch) -> Result<()> {
    let Some(column) = table.sign_column() else { return Ok(()) };
    let signs = rows.column(column).as_primitive::<Int8Type>().values();
    let Some(wrong) = signs.iter().find(|sign| !matches!(sign, 1 | -1)) else { return Ok(()) };
    let name = &table.columns[column].name;
    Err(ErrorKind::Invalid.error(format!("the sign `{name}` of {} is {wrong}: it must be 1 or -1", table.name)).into())
}
