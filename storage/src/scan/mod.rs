//! Reads a table from a snapshot: prunes parts and granules, folds if asked to, filters, and splits the work.

mod filter;
mod layout;
mod split;

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use rollhouse_config::{Engine, Fold, Table};
use rollhouse_formats::{ColumnType, default_column};
use rollhouse_sql::Expr;

use self::layout::Layout;
use self::split::{Piece, Selection, split};
use crate::merge::{Folds, input_memory_bytes, merge};
use crate::part::ZoneKeys;
use crate::sort::follows_from;
use crate::{Batches, Part, Result, Snapshot};

/// A stream fetches the first pages of this many small parts at once, since waiting is most of their cost.
const SMALL_READS_AT_ONCE: usize = 8;
const SMALL_READ_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folding {
    /// The rows as stored, so a key may appear once in each part.
    None,
    /// A plain read: the rows as they would be if each partition were one part.
    WithinPartitions,
    /// Also folds across partitions, and hides a `SummingMergeTree` row whose sums are all zero.
    Final,
}

#[derive(Clone)]
pub struct Scan {
    pub table: Arc<Table>,
    /// With none, batches have only a row count.
    pub columns: Vec<usize>,
    /// A condition over the table's columns by position. It is applied exactly, as if after the fold.
    pub filter: Option<Expr>,
    pub folding: Folding,
    pub max_streams: usize,
}

impl Snapshot {
    /// Gives at least one stream. Nothing is read until they are polled, and reading them in order
    /// gives parts in order.
    pub fn scan(self: &Arc<Self>, scan: Scan) -> Result<Vec<Batches>> {
        let table = &scan.table;
        let folding = effective_folding(table, scan.folding);
        let mut conditions = scan.filter.as_ref().map_or_else(Vec::new, Expr::conjuncts);
        if scan.folding == Folding::Final {
            conditions.extend(some_sum_is_not_zero(table)?);
        }
        // A condition may come before the fold only if all the rows that fold together agree on it.
        let mut keys = table.order_by.clone();
        keys.extend(table.partition_by.iter().filter(|_| folding == Folding::WithinPartitions).cloned());
        let (before_fold, after_fold): (Vec<_>, Vec<_>) = conditions
            .iter()
            .cloned()
            .partition(|condition| folding == Folding::None || follows_from(condition, &keys));

        let zone_keys = ZoneKeys::of(table);
        let pruning: Arc<[Expr]> =
            before_fold.iter().filter(|condition| zone_keys.bear_on(condition)).cloned().collect();
        let parts = self.matching_parts(table.id, &zone_keys, &pruning)?;
        let select = |part: Arc<Part>| Selection::new(table, part, &pruning);
        let selections: Vec<_> = parts.into_iter().map(select).filter(|selection| !selection.is_empty()).collect();

        let alone = Arc::new(Layout::alone(table, &scan.columns, &conditions)?);
        let mut folded = None;
        let mut pieces = Vec::new();
        for group in selections.chunk_by(|left, right| match folding {
            Folding::None => false,
            Folding::WithinPartitions => left.part.partition_id == right.part.partition_id,
            Folding::Final => true,
        }) {
            let layout = match (group, &folded) {
                // A part's own rows are folded already.
                ([_], _) => &alone,
                (_, Some(folded)) => folded,
                (_, None) => {
                    let layout = Layout::merged(table, &scan.columns, &before_fold, &after_fold)?;
                    folded.insert(Arc::new(layout))
                }
            };
            pieces.push(Piece::new(group.to_vec(), layout.clone()));
        }
        Ok(split(pieces, scan.max_streams).into_iter().map(read_pieces).collect())
    }
}

/// All the rows of some parts of one partition, as they are to be stored when merged.
pub(crate) async fn merged_rows(table: &Arc<Table>, parts: &[Arc<Part>]) -> Result<Batches> {
    let columns: Vec<_> = (0..table.columns.len()).collect();
    let layout = Layout::merged(table, &columns, &[], &[])?;
    let selections = parts.iter().map(|part| Selection::new(table, part.clone(), &Arc::from([])));
    read_piece(Piece::new(selections.collect(), Arc::new(layout))).await
}

fn effective_folding(table: &Table, asked: Folding) -> Folding {
    let key_fixes_partition = || table.partition_by.iter().all(|key| follows_from(key, &table.order_by));
    match (&table.engine, asked) {
        (Engine::MergeTree(Fold::None), _) => Folding::None,
        (_, Folding::Final) if key_fixes_partition() => Folding::WithinPartitions,
        _ => asked,
    }
}

/// `None` if no row can be hidden: there is nothing to sum, or rows also hold folded values that are not sums.
fn some_sum_is_not_zero(table: &Table) -> Result<Option<Expr>> {
    let Engine::MergeTree(Fold::Summing(folds)) = &table.engine else { return Ok(None) };
    let mut condition = None;
    for (index, column) in table.columns.iter().enumerate().filter(|(index, _)| folds[*index].is_some()) {
        let is_summed = column.ty.is_number() || *column.ty.base() == ColumnType::Bool;
        if !is_summed || matches!(column.ty, ColumnType::SimpleAggregateFunction { .. }) {
            return Ok(None);
        }
        let zero = Expr::constant(default_column(column.ty.base(), 1), column.ty.base().clone());
        let not_zero = Expr::call("notEquals", vec![Expr::column(index, column.ty.clone()), zero])?;
        condition = Some(match condition {
            Some(earlier) => Expr::call("or", vec![earlier, not_zero])?,
            None => not_zero,
        });
    }
    Ok(condition.map(Expr::condition).transpose()?)
}

fn read_pieces(pieces: Vec<Piece>) -> Batches {
    let at_once = if pieces.iter().all(|piece| piece.bytes <= SMALL_READ_BYTES) { SMALL_READS_AT_ONCE } else { 1 };
    stream::iter(pieces).map(read_piece).buffered(at_once).try_flatten().boxed()
}

async fn read_piece(piece: Piece) -> Result<Batches> {
    let Piece { selections, layout, .. } = piece;
    let memory_bytes = input_memory_bytes(selections.len());
    let read = |selection: Selection| selection.read(layout.clone(), memory_bytes);
    let rows = match <[_; 1]>::try_from(selections) {
        Ok([selection]) => read(selection).await?,
        Err(selections) => {
            let folds = Folds::of(&selections[0].table, layout.columns.iter().copied());
            let inputs = selections.into_iter().map(|selection| stream::once(read(selection)).try_flatten().boxed());
            merge(inputs.collect(), layout.sort_keys.clone(), folds)
        }
    };
    let mut filter = layout.filter_after_fold();
    let rows = rows.map(move |rows| layout.output(filter.apply(rows?)?));
    Ok(rows.try_filter(|rows| std::future::ready(rows.num_rows() > 0)).boxed())
}
