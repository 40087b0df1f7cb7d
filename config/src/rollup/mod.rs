//! Derives from a `[[view]]` the statement that a ClickHouse user would have written by hand.

mod keys;
mod measures;

use rollhouse_sql::ast::{self, Expr, Relation};
use rollhouse_sql::{ErrorKind, Result};

use crate::downsample::Downsample;
use crate::syntax::{invalid_at, mentions, place};
use crate::view::{Grouping, signs};
use crate::{DEFAULT_DATABASE, ObjectId, Origin, Schema, Table, View};

/// Gives an AggregatingMergeTree view whose measures are states and whose sort key is its `GROUP BY`.
pub(crate) fn derive(
    written: &ast::CreateView,
    downsample: Option<&Downsample>,
    schema: &Schema,
) -> Result<ast::CreateView> {
    // An error with no place of its own is shown at the start of the query.
    let items = written.query.selects.iter().flat_map(|select| &select.items);
    let mut derived = derive_unplaced(written, schema).map_err(|error| items.fold(error, place))?;
    if let Some(downsample) = downsample {
        let rules = downsampling_rules(&derived, downsample, schema)?;
        derived.engine.get_or_insert_default().ttl.splice(..0, rules);
    }
    Ok(derived)
}

/// Tries the view out, to learn its table and how finely it tells times apart.
fn downsampling_rules(
    derived: &ast::CreateView,
    downsample: &Downsample,
    schema: &Schema,
) -> Result<Vec<ast::TtlRule>> {
    let mut trial = schema.clone();
    let (view, target) = trial.declare_view(ObjectId(0), Origin::Config, derived, DEFAULT_DATABASE)?;
    target.into_iter().try_for_each(|target| trial.put_table(target))?;
    trial.put_view(&view)?;
    downsample.rules(trial.table(&view.name)?, &trial)
}

fn derive_unplaced(written: &ast::CreateView, schema: &Schema) -> Result<ast::CreateView> {
    let mut view = View::unbound(ObjectId(0), Origin::Config, written, DEFAULT_DATABASE)?;
    let source = view.source_table(schema)?;
    if source.picks_rows() && source.sign_column().is_none() {
        return Err(ErrorKind::Invalid.error(format!(
            "{} replaces rows, which a rollup cannot take back: roll up a MergeTree table of every change, or a \
             CollapsingMergeTree by its sign",
            source.name
        )));
    }
    for select in &mut view.declaration.query.selects {
        check_clauses(select)?;
        if source.folds_rows() {
            check_reads_dimensions(select, source)?;
        }
        measures::turn_into_states(&mut select.items, source)?;
    }

    let query = view.bind_select(schema)?;
    signs::check_rollup(schema, source, &query.plan)?;
    let items = view.declaration.query.selects.first().map_or(&[][..], |select| &select.items);
    let Some(grouping) = Grouping::of(&query.plan) else {
        return Err(ErrorKind::Invalid.error(
            "a [[view]] is a rollup: give it aggregates or a GROUP BY. To only filter or reshape rows, \
             write CREATE MATERIALIZED VIEW ... TO in the schema file",
        ));
    };
    if Grouping::of(grouping.input).is_some() {
        return Err(ErrorKind::Invalid.error(
            "a subquery would group each batch of rows by itself: aggregate once, with uniqExact(x) to count \
             distinct values",
        ));
    }
    for (item, output) in items.iter().zip(&grouping.outputs) {
        if !measures::is_measure(item) && grouping.reads_calls(output) {
            return Err(measures::computed_from_aggregates(item));
        }
    }
    let engine = keys::complete(written.engine.clone().unwrap_or_default(), &grouping, &query.columns)?;
    Ok(ast::CreateView { engine: Some(engine), populate: true, ..view.declaration })
}

fn check_clauses(select: &ast::Select) -> Result<()> {
    if let Some(having) = &select.having {
        return Err(invalid_at(
            having,
            "HAVING would test each batch of rows, not the totals: put it in the queries that read the view, \
             or use WHERE to test rows",
        ));
    }
    if select.distinct {
        return Err(ErrorKind::Invalid.error("a [[view]] cannot have DISTINCT: use GROUP BY"));
    }
    if select.items.iter().any(|item| matches!(item, Expr::Star { .. })) {
        return Err(ErrorKind::Invalid.error("a [[view]] cannot select `*`: list its keys and its aggregates"));
    }
    let unnamed = select.items.iter().find(|item| !matches!(item, Expr::Alias(..) | Expr::Name(..)));
    unnamed.map_or(Ok(()), |item| {
        Err(invalid_at(item, format!("`{item}` becomes a column, so it needs a name: write `expression AS name`")))
    })
}

/// A view on a rollup sees partial rows, one for each group of each batch, so a measure's value there means nothing.
fn check_reads_dimensions(select: &ast::Select, source: &Table) -> Result<()> {
    let name = &source.name;
    let is_direct = select.from.as_ref().is_some_and(|from| from.relation == Relation::Table(name.into()));
    if !is_direct || !select.with.is_empty() {
        return Err(ErrorKind::Unsupported.error(format!(
            "a [[view]] over the rollup {name} cannot have WITH or a subquery: select from {name} itself"
        )));
    }
    let dimensions = select.items.iter().filter(|item| !measures::holds_aggregate(item));
    for expr in dimensions.chain(&select.prewhere).chain(&select.filter).chain(&select.group_by) {
        let mut folded = (0..source.columns.len()).filter(|column| source.folded_by(*column).is_some());
        if let Some(column) = folded.find(|column| mentions(expr, &source.columns[*column].name)) {
            let message = format!(
                "`{}` is a measure of {name}, and is seen here only batch by batch: filter and group by its \
                 dimensions, and use the measure inside an aggregate",
                source.columns[column].name
            );
            return Err(invalid_at(expr, message));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
