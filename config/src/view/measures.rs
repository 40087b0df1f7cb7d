//! Refuses a view that writes a batch's aggregate where folding would not give the aggregate of all the rows.

use rollhouse_aggregates::Aggregate;
use rollhouse_formats::ColumnType;
use rollhouse_sql::{ErrorKind, Expr, ExprKind, Result};

use super::Grouping;
use crate::Table;

/// An aggregate's canonical name without its combinators, with `sumWithOverflow` as `sum`.
pub(crate) fn base_function(name: &str) -> &str {
    Aggregate::base_name(name).unwrap_or(name).trim_end_matches("WithOverflow")
}

/// `output` is written to the column at `position` of `target`, whose rows fold.
pub(super) fn check(output: &Expr, grouping: &Grouping<'_>, target: &Table, position: usize) -> Result<()> {
    let is_key = target.keys().any(|key| key.as_column() == Some(position));
    if is_key || output.columns().is_empty() {
        return Ok(());
    }
    let is_one_of = |names: &[&str]| !grouping.reads_calls(output) || is_converted_call(output, grouping, names);
    let effect = match target.folded_by(position).map(base_function) {
        Some(_) if matches!(target.columns[position].ty, ColumnType::AggregateFunction(_)) => return Ok(()),
        Some("sum" | "sumMap") if is_additive(output, grouping) => return Ok(()),
        Some("groupArray") if is_converted_call(output, grouping, &["groupArray"]) => return Ok(()),
        Some("groupArray") => "join the arrays of".to_owned(),
        Some("sum" | "sumMap") if !grouping.reads_calls(output) => {
            return Err(ErrorKind::Invalid.error(format!(
                "it follows from the view's keys, but {} would add it up: add it to that table's ORDER BY",
                target.name
            )));
        }
        Some("sum" | "sumMap") => "add up the values of".to_owned(),
        Some(function) if is_one_of(&[function, "any"]) => return Ok(()),
        Some(function) => format!("take the {function} of the values of"),
        None if is_one_of(&["any"]) => return Ok(()),
        None => "keep only the first value of".to_owned(),
    };
    let example = grouping.as_call(output).map_or("avg", |call| base_function(call.function.name()));
    Err(ErrorKind::Invalid.error(format!(
        "it is computed for each batch, and {} would {effect} all batches, which is not the value for all their rows: \
         write a state such as {example}State(...) to an AggregateFunction({example}, ...) column that the \
         table folds, and do any arithmetic when reading",
        target.name
    )))
}

/// `target` keeps or drops the row of each batch whole. `positions` gives its column for each of the view's outputs.
pub(super) fn check_picked(output: &Expr, grouping: &Grouping<'_>, target: &Table, positions: &[usize]) -> Result<()> {
    let call = |output: &Expr| grouping.as_call(converted(output).unwrap_or(output));
    let version = positions.iter().position(|&position| Some(position) == target.version_column());
    let greatest = version.and_then(|version| call(&grouping.outputs[version]));
    let greatest = greatest.filter(|call| call.function.name() == "max" && target.sign_column().is_none());
    let is_of_latest_row = call(output).zip(greatest).is_some_and(|(call, greatest)| {
        matches!(call.function.name(), "max" | "argMax") && call.arguments.last() == greatest.arguments.last()
    });
    if !grouping.reads_calls(output) || is_of_latest_row || is_converted_call(output, grouping, &["any", "anyLast"]) {
        return Ok(());
    }
    Err(ErrorKind::Invalid.error(format!(
        "it is computed for each batch, and {} would keep the value of one batch, which is not the value for all \
         their rows: write a state to an AggregatingMergeTree table, or max(v) as the version of a \
         ReplacingMergeTree and argMax(..., v) beside it",
        target.name
    )))
}

/// Whether the value for two batches is the sum of the values for each.
fn is_additive(expr: &Expr, grouping: &Grouping<'_>) -> bool {
    let additive = |operand: &Expr| is_additive(operand, grouping);
    let is_factor = |operand: &Expr| !grouping.reads_calls(operand);
    let ExprKind::Call { name, arguments, .. } = expr.kind() else {
        return expr.as_f64() == Some(0.0) || is_converted_call(expr, grouping, &["count", "sum", "sumMap"]);
    };
    match (*name, arguments.as_slice()) {
        ("plus" | "minus" | "negate", operands) => operands.iter().all(additive),
        ("multiply", [factor, scaled]) if is_factor(factor) => additive(scaled),
        ("multiply" | "divide", [scaled, factor]) => is_factor(factor) && additive(scaled),
        ("if", [condition, branches @ ..]) => is_factor(condition) && branches.iter().all(additive),
        ("map", entries) => {
            entries.chunks(2).all(|entry| matches!(entry, [key, sum] if is_factor(key) && additive(sum)))
        }
        ("ifNull" | "coalesce", [value, fallback]) => additive(value) && fallback.as_f64() == Some(0.0),
        _ => converted(expr).is_some_and(additive),
    }
}

/// Whether the expression is one of these aggregates, with no limit, and at most converted to another type.
fn is_converted_call(expr: &Expr, grouping: &Grouping<'_>, names: &[&str]) -> bool {
    match converted(expr) {
        Some(value) => is_converted_call(value, grouping, names),
        None => grouping.as_call(expr).is_some_and(|call| {
            call.function.parameters().is_empty() && names.contains(&base_function(call.function.name()))
        }),
    }
}

/// What the expression converts, if that is all it does and the values keep their order.
pub(crate) fn converted(expr: &Expr) -> Option<&Expr> {
    let ExprKind::Call { name: "CAST" | "assign" | "assumeNotNull", arguments, .. } = expr.kind() else { return None };
    arguments.first().filter(|from| is_same_kind(from.ty(), expr.ty()))
}

fn is_same_kind(from: &ColumnType, to: &ColumnType) -> bool {
    let is_quantity = |ty: &ColumnType| ty.is_number() || ty.is_temporal();
    match (from.base(), to.base()) {
        (ColumnType::Array(from), ColumnType::Array(to)) => is_same_kind(from, to),
        (ColumnType::Map(from_key, from), ColumnType::Map(to_key, to)) => {
            is_same_kind(from_key, to_key) && is_same_kind(from, to)
        }
        (ColumnType::Tuple(from), ColumnType::Tuple(to)) => {
            from.iter().zip(to).all(|(from, to)| is_same_kind(&from.ty, &to.ty))
        }
        (from, to) => from == to || (is_quantity(from) && is_quantity(to)),
    }
}
