//! Sorts rows that are in memory, and folds those with equal keys.

use std::ops::Range;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{filter, partition, take_arrays};
use rollhouse_aggregates::{Aggregate, sort_order};
use rollhouse_config::{Engine, Fold, Table};

use super::gather::Gather;
use super::pick::{Extent, Pick};
use crate::Result;

#[derive(Clone)]
pub(crate) enum Folds {
    /// For each column of a batch: how its values fold, or `None` to keep the first row's.
    Columns(Vec<Option<Aggregate>>),
    Rows(Pick),
}

impl Folds {
    /// For batches of these columns of the table, unless its engine keeps every row. They are in ascending order, and
    /// include the engine's sign and version.
    pub fn of(table: &Table, columns: impl IntoIterator<Item = usize>, extent: Extent) -> Option<Self> {
        let Engine::MergeTree(fold) = &table.engine else { return None };
        let columns = Vec::from_iter(columns);
        let position = |column: usize| columns.partition_point(|&other| other < column);
        Some(match fold {
            Fold::None => return None,
            Fold::Summing(folds) | Fold::Aggregating(folds) => {
                Self::Columns(columns.iter().map(|&column| folds[column].clone()).collect())
            }
            Fold::Replacing { version } => Self::Rows(Pick::Latest { version: version.map(position) }),
            Fold::Collapsing { sign } => Self::Rows(Pick::Collapse { sign: position(*sign), extent }),
            Fold::VersionedCollapsing { sign, .. } => Self::Rows(Pick::CancelPairs { sign: position(*sign), extent }),
        })
    }

    /// Whether folded rows may still repeat a key.
    pub(super) fn leave_repeats(&self) -> bool {
        matches!(self, Self::Rows(Pick::Collapse { .. } | Pick::CancelPairs { .. }))
    }
}

/// `keys` cover the rows of all the sources, one source after another. Rows with equal keys keep,
/// or fold in, that order.
pub(crate) fn combine(sources: &[RecordBatch], keys: &[ArrayRef], folds: Option<&Folds>) -> Result<RecordBatch> {
    let mut lengths: Vec<_> = sources.iter().map(RecordBatch::num_rows).collect();
    let rows = lengths.iter().sum();
    let order = if keys.is_empty() { (0..rows as u32).collect() } else { sort_order(keys, rows)? };
    let groups = folds.map(|_| equal_runs(keys, &order)).transpose()?.filter(|groups| groups.len() < rows);
    let arrays = |column: usize| sources.iter().map(|source| source.column(column).clone()).collect::<Vec<_>>();

    let (columns, rows) = if let (Some(Folds::Columns(folds)), Some(groups)) = (folds, &groups) {
        let order = order.values();
        let firsts = Gather::new(&lengths, groups.iter().map(|group| order[group.start]).collect());
        let shared = SharedKeys::new(&lengths, order, groups);
        // The folded values are one more source, after the others.
        lengths.push(shared.count);
        let mut next_folded = rows as u32..;
        let pick = |group: &Range<usize>| if group.len() == 1 { Some(order[group.start]) } else { next_folded.next() };
        let results = Gather::new(&lengths, groups.iter().filter_map(pick).collect());
        let column = |(column, fold): (usize, &Option<Aggregate>)| {
            let mut arrays = arrays(column);
            let Some(aggregate) = fold else { return firsts.apply(&arrays) };
            arrays.push(shared.fold(aggregate, &arrays)?);
            results.apply(&arrays)
        };
        (folds.iter().enumerate().map(column).collect::<Result<_>>()?, groups.len())
    } else {
        let order = match (folds, groups) {
            (Some(Folds::Rows(pick)), Some(groups)) => {
                pick.rows(sources, groups.into_iter().map(|group| &order.values()[group]))?.into()
            }
            _ => order,
        };
        let rows = order.len();
        let gather = Gather::new(&lengths, order);
        ((0..sources[0].num_columns()).map(|column| gather.apply(&arrays(column))).collect::<Result<_>>()?, rows)
    };
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(sources[0].schema(), columns, &options)?)
}

/// The stretches of `order` whose keys are equal.
fn equal_runs(keys: &[ArrayRef], order: &UInt32Array) -> Result<Vec<Range<usize>>> {
    if keys.is_empty() {
        return Ok(std::iter::once(0..order.len()).collect());
    }
    Ok(partition(&take_arrays(keys, order, None)?)?.ranges())
}

/// The rows whose key another row has too. Only they go through an aggregate; the rest are copied as they are.
struct SharedKeys {
    count: usize,
    /// For each source: which of its rows these are, and the number of each one's key.
    sources: Vec<(BooleanArray, Vec<usize>)>,
}

impl SharedKeys {
    fn new(lengths: &[usize], order: &[u32], groups: &[Range<usize>]) -> Self {
        let mut numbers: Vec<Option<u32>> = vec![None; order.len()];
        let mut count = 0;
        for group in groups.iter().filter(|group| group.len() > 1) {
            order[group.clone()].iter().for_each(|&row| numbers[row as usize] = Some(count));
            count += 1;
        }
        let mut rest = numbers.as_slice();
        let source = |&length: &usize| {
            let numbers;
            (numbers, rest) = rest.split_at(length);
            let rows = BooleanBuffer::collect_bool(length, |row| numbers[row].is_some());
            (BooleanArray::from(rows), numbers.iter().flatten().map(|&number| number as usize).collect())
        };
        Self { count: count as usize, sources: lengths.iter().map(source).collect() }
    }

    fn fold(&self, aggregate: &Aggregate, arrays: &[ArrayRef]) -> Result<ArrayRef> {
        let mut accumulator = aggregate.accumulator();
        for (array, (rows, numbers)) in arrays.iter().zip(&self.sources).filter(|(_, source)| !source.1.is_empty()) {
            accumulator.update(&[filter(array, rows)?], numbers, self.count)?;
        }
        Ok(accumulator.finish(self.count)?)
    }
}
