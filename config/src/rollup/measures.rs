//! Ordinary aggregates, rewritten to give states.

use rollhouse_aggregates::Aggregate;
use rollhouse_formats::{AggregateSignature, ColumnType};
use rollhouse_sql::ast::{Call, Expr, Literal};
use rollhouse_sql::{Error, ErrorKind, Result};

use crate::Table;
use crate::syntax::{invalid_at, mentions, subexpressions};
use crate::view::base_function;

/// `aggregate(...) AS name`.
pub(super) fn is_measure(item: &Expr) -> bool {
    matches!(item, Expr::Alias(inner, _) if is_aggregate(inner))
}

pub(super) fn holds_aggregate(expr: &Expr) -> bool {
    subexpressions(expr).any(is_aggregate)
}

fn is_aggregate(expr: &Expr) -> bool {
    matches!(expr, Expr::Call(call) if Aggregate::exists(canonical_name(&call.name)))
}

/// Combinators can be added only to a name that is spelled exactly.
fn canonical_name(name: &str) -> &str {
    if name.eq_ignore_ascii_case("countDistinct") {
        return "uniqExact";
    }
    Aggregate::names().find(|known| known.eq_ignore_ascii_case(name)).unwrap_or(name)
}

pub(super) fn computed_from_aggregates(item: &Expr) -> Error {
    let message = format!(
        "`{}` is computed from aggregates, and such a value cannot be merged: select each aggregate under a name of \
         its own, and do the arithmetic in the queries that read the view",
        item.column_name()
    );
    invalid_at(item, message)
}

pub(super) fn turn_into_states(items: &mut [Expr], source: &Table) -> Result<()> {
    let names: Vec<_> = items.iter().filter(|item| is_measure(item)).map(Expr::column_name).collect();
    let is_derived = |item: &&Expr| holds_aggregate(item) || names.iter().any(|name| mentions(item, name));
    if let Some(item) = items.iter().filter(|item| !is_measure(item)).find(is_derived) {
        return Err(computed_from_aggregates(item));
    }
    for item in items.iter_mut().filter(|item| is_measure(item)) {
        if let Expr::Alias(inner, _) = item
            && let Expr::Call(call) = &mut **inner
        {
            turn_into_state(call, source).map_err(|error| error.at(call.offset.0))?;
        }
    }
    Ok(())
}

fn turn_into_state(call: &mut Call, source: &Table) -> Result<()> {
    call.name = canonical_name(&call.name).to_owned();
    if call.name == "count" && matches!(call.arguments.as_slice(), [Expr::Star { .. }]) {
        call.arguments.clear();
    }
    if let Some(unfinished) = call.name.strip_suffix("SimpleState").or(call.name.strip_suffix("State")) {
        call.name = unfinished.to_owned();
    }
    if source.folds_rows() && !call.name.ends_with("Merge") {
        adapt_to_rollup(call, source)?;
    }
    call.name.push_str("State");
    Ok(())
}

/// Makes the aggregate give what it would over the rows behind the rollup, or refuses it.
fn adapt_to_rollup(call: &mut Call, source: &Table) -> Result<()> {
    let measure_in = |expr: &Expr| {
        (0..source.columns.len())
            .filter(|column| mentions(expr, &source.columns[*column].name))
            .find_map(|column| Some((&source.columns[column], source.folded_by(column)?)))
    };
    let asked = base_function(&call.name).to_owned();
    let Some((column, stored)) = call.arguments.iter().find_map(measure_in) else {
        if Aggregate::ignores_repeats(&asked) {
            return Ok(());
        }
        return Err(ErrorKind::Invalid.error(format!(
            "{} over the rollup {} would depend on how its rows were batched: aggregate one of its measures, \
             as sum(hits) does for a count, or read the table below it",
            call.name, source.name
        )));
    };
    let combined_by = if base_function(stored) == "count" { "sum" } else { base_function(stored) };
    // How deep a call reaches into arrays, which a plain column's fold and its reader must agree on.
    let depth = |name: &str| name.matches("Array").count();
    let is_exact = match (&column.ty, call.arguments.as_slice()) {
        (ColumnType::AggregateFunction(signature), [Expr::Name(..)])
            if asked == combined_by && (call.name == stored || !call.name.contains("OrNull")) =>
        {
            merge_states(call, signature);
            true
        }
        (ColumnType::AggregateFunction(_), _) => false,
        (_, [Expr::Name(..), rest @ ..]) => {
            asked == combined_by
                && depth(&call.name) == depth(stored)
                && !rest.iter().any(|other| measure_in(other).is_some())
        }
        _ => false,
    };
    if is_exact {
        return Ok(());
    }
    let holds_states = matches!(column.ty, ColumnType::AggregateFunction(_));
    let remedy = if holds_states || depth(stored) == 0 { combined_by } else { stored };
    Err(ErrorKind::Invalid.error(format!(
        "`{0}` of {1} is kept as {stored}, from which {2} cannot be had exactly: write {remedy}({0}), \
         with any condition in WHERE, or read the table below {1}",
        column.name,
        source.name,
        Expr::Call(call.clone())
    )))
}

fn merge_states(call: &mut Call, stored: &AggregateSignature) {
    // A quantile with no level is asked at the level that the column was made for.
    let levels = if call.name.starts_with("median") { &[0.5] } else { stored.parameters.as_slice() };
    call.name = format!("{}Merge", stored.function);
    if call.parameters.is_empty() {
        call.parameters = levels.iter().map(|value| Expr::Literal(Literal::Float(*value))).collect();
    }
}
