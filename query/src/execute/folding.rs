//! Decides whether a query's own aggregation makes the table's fold redundant.

use rollhouse_aggregates::Aggregate;
use rollhouse_config::{Engine, Fold, Table};
use rollhouse_formats::ColumnType;
use rollhouse_sql::{AggregateCall, Expr};

use super::scan::TableRead;

/// True if unfolded rows give the same answer: rows that would fold together pass the filters together, land in one
/// group, and are combined there just as the fold would combine them.
pub(super) fn is_redundant(table: &Table, read: &TableRead, keys: &[Expr], calls: &[AggregateCall]) -> bool {
    let Engine::MergeTree(Fold::Summing(folds) | Fold::Aggregating(folds)) = &table.engine else {
        return !table.picks_rows();
    };
    let table_keys = [table.order_by.as_slice(), &table.partition_by].concat();
    let is_shared = |expr: &Expr| read.over_table(expr).follows_from(&table_keys);
    let repeats_fold = |call: &AggregateCall| {
        let Some((folded, conditions)) = call.arguments.split_first() else { return false };
        let Some(fold) = folded.as_column().and_then(|column| folds[read.columns[column]].as_ref()) else {
            return false;
        };
        conditions.iter().all(is_shared) && combines_alike(call.function.name(), fold.name(), folded.ty())
    };
    let ignores_repeats =
        |call: &AggregateCall| Aggregate::ignores_repeats(call.function.name()) && call.arguments.iter().all(is_shared);
    keys.iter().chain(read.conditions.iter().copied()).all(is_shared)
        // The fold takes rows in commit order, and parallel streams do not.
        && !calls.iter().any(|call| call.function.depends_on_order())
        && calls.iter().all(|call| repeats_fold(call) || ignores_repeats(call))
}

fn combines_alike(function: &str, fold: &str, column: &ColumnType) -> bool {
    // A narrower sum wraps or rounds when it is folded.
    let is_wide = matches!(
        column.base(),
        ColumnType::UInt64 | ColumnType::Int64 | ColumnType::Float64 | ColumnType::Decimal { precision: 38, .. }
    );
    match (column, function.strip_suffix("If").unwrap_or(function)) {
        (ColumnType::AggregateFunction(_), _) => function.contains("Merge"),
        (_, "sum") => fold.starts_with("sum") && is_wide,
        (_, extreme @ ("min" | "max")) => fold == extreme,
        _ => false,
    }
}
