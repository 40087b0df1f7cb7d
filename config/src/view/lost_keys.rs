//! Refuses a view that tells groups apart which its target would fold together.

use std::collections::BTreeSet;

use rollhouse_formats::ColumnType;
use rollhouse_sql::{ErrorKind, Expr, ExprKind, Result};

use super::{Grouping, View};
use crate::Table;
use crate::time_bucket::TimeBucket;

/// `positions` gives the target's column for each of the view's outputs.
pub(super) fn check(view: &View, grouping: &Grouping<'_>, target: &Table, positions: &[usize]) -> Result<()> {
    let mut kept_columns: BTreeSet<usize> = target.keys().flat_map(distinguished_columns).collect();
    for column in target.default_order.iter().rev().filter(|column| !positions.contains(column)) {
        if let Some((_, value)) = target.columns[*column].default.as_ref().filter(|_| kept_columns.contains(column)) {
            kept_columns.extend(distinguished_columns(value));
        }
    }
    let outputs = || grouping.outputs.iter().zip(positions);
    let kept_outputs = outputs().filter(|(_, position)| kept_columns.contains(position));
    let kept_keys: Vec<&Expr> = kept_outputs
        .flat_map(|(output, _)| distinguished_columns(output))
        .filter_map(|key| grouping.keys.get(key))
        .collect();

    let Some(lost) = grouping.keys.iter().position(|key| !follows_from(key, &kept_keys)) else { return Ok(()) };
    let Some((_, position)) = outputs().find(|(output, _)| output.as_column() == Some(lost)) else {
        return Err(ErrorKind::Invalid.error(format!(
            "key {} of the view's GROUP BY is not selected, so {} would fold its groups together: \
             select it and add it to that table's ORDER BY, or take it out of GROUP BY",
            lost + 1,
            target.name
        )));
    };
    let message = format!(
        "the view groups by it, but the keys of {} do not hold it, so rows that differ in it would fold into one: \
         add it to that table's ORDER BY, or take it out of GROUP BY",
        target.name
    );
    Err(view.in_column(ErrorKind::Invalid.error(message), &target.columns[*position].name))
}

/// The columns that are equal wherever the expression's values are.
fn distinguished_columns(expr: &Expr) -> Vec<usize> {
    match expr.kind() {
        ExprKind::Column(index) => vec![*index],
        ExprKind::Call { name: "tuple" | "negate", arguments, .. } => {
            arguments.iter().flat_map(distinguished_columns).collect()
        }
        ExprKind::Call { name: "CAST", arguments, .. } => {
            let lossless = arguments.iter().filter(|value| is_lossless(value.ty(), expr.ty()));
            lossless.flat_map(distinguished_columns).collect()
        }
        _ => Vec::new(),
    }
}

fn is_lossless(from: &ColumnType, to: &ColumnType) -> bool {
    match to.base() {
        ColumnType::String => true,
        ColumnType::UInt64 | ColumnType::Int64 if from.is_integer() => true,
        to => to == from.base(),
    }
}

/// Whether rows that agree in all of `kept` agree in `key`.
pub(crate) fn follows_from(key: &Expr, kept: &[&Expr]) -> bool {
    let holds_a_kept_bucket =
        |coarse: TimeBucket<'_>| kept.iter().filter_map(|kept| TimeBucket::of(kept)).any(|fine| fine.nests_in(&coarse));
    if kept.contains(&key) || TimeBucket::of(key).is_some_and(holds_a_kept_bucket) {
        return true;
    }
    match key.kind() {
        ExprKind::Column(_) => false,
        ExprKind::Constant(_) => true,
        ExprKind::Call { arguments, .. } => {
            key.is_deterministic() && arguments.iter().all(|argument| follows_from(argument, kept))
        }
    }
}
