//! Refuses a `GROUP BY` rule whose result would depend on when it ran.
//!
//! A group's row takes the place of its rows, and is grouped again with any that come late. So it has to stay in its
//! group and its partition, and has to hold all that the aggregates need to go on.

use rollhouse_formats::ColumnType;
use rollhouse_sql::{AggregateCall, ErrorKind, Expr, ExprKind, Result, ast};

use super::Downsampling;
use super::group_by::PICKING;
use crate::Table;
use crate::syntax::invalid_at;
use crate::time_bucket::TimeBucket;
use crate::view::{base_function, converted};

/// What a group's row holds in a column.
enum Outcome<'a> {
    /// The value that all the rows have.
    Key,
    First,
    /// The least or the greatest value.
    Extreme,
    /// The start of the value's time bucket, which is this key.
    Rounded(&'a Expr),
    Computed,
}

struct Rule<'a> {
    table: &'a Table,
    grouping: &'a Downsampling,
}

pub(super) fn check(
    table: &Table,
    grouping: &Downsampling,
    expires: &Expr,
    filter: Option<&Expr>,
    set: &[(String, ast::Expr)],
) -> Result<()> {
    let rule = Rule { table, grouping };
    let assigned = || set.iter().filter_map(|(name, value)| Some((table.column_index(name)?, name, value)));
    for (column, name, value) in assigned() {
        if let Some(mistake) = rule.mistake_in(column) {
            return Err(invalid_at(value, format!("SET {name} = {value} {mistake}")));
        }
    }
    let refuse = |expr: &Expr, effect: &str| {
        let mut changed = expr.columns();
        changed.retain(|column| !matches!(rule.outcome(*column), Outcome::Key));
        Err(match assigned().find(|(column, ..)| changed.contains(column)) {
            Some((_, name, value)) => invalid_at(value, format!("SET {name} = {value} {effect}")),
            None => {
                let name = changed.first().map_or("", |column| &table.columns[*column].name);
                ErrorKind::Invalid.error(format!("folding `{name}` in TTL GROUP BY {effect}"))
            }
        })
    };
    if let Some(key) = table.partition_by.iter().find(|key| !rule.keeps(key)) {
        let effect = "could move rows to another partition: use time buckets that nest in those of PARTITION BY, or \
                      leave the column as it is";
        return refuse(key, effect);
    }
    if let Some(key) = grouping.keys.iter().chain(filter).find(|key| !rule.keeps(key)) {
        let effect = "changes what the rule's GROUP BY or WHERE reads, so a late row would not find its group: keep \
                      the column, or SET it to its min, its max or the start of its time bucket";
        return refuse(key, effect);
    }
    if expires.columns().iter().any(|column| matches!(rule.outcome(*column), Outcome::Computed)) {
        let effect = "changes when the row is due, so a late row might not join it: SET the column to its min, its \
                      max or the start of its time bucket";
        return refuse(expires, effect);
    }
    Ok(())
}

impl Rule<'_> {
    /// What is wrong with the value that `SET` gives the column.
    fn mistake_in(&self, column: usize) -> Option<String> {
        let slots = self.grouping.outputs[column].columns();
        let mut calls =
            slots.iter().filter_map(|slot| self.grouping.calls.get(slot.checked_sub(self.grouping.keys.len())?));
        if let Some(mistake) = calls.find_map(|call| self.mistake_in_call(call)) {
            return Some(mistake);
        }
        let by_engine = base_function(self.table.folded_by(column)?);
        let agrees = self.own_call(column).is_some_and(|call| base_function(call.function.name()) == by_engine);
        (!agrees).then(|| {
            format!("disagrees with the engine, which folds that column by {by_engine}: leave the column out of SET")
        })
    }

    fn mistake_in_call(&self, call: &AggregateCall) -> Option<String> {
        let (name, base) = (call.function.name(), base_function(call.function.name()));
        if PICKING.contains(&name) && call.arguments.iter().all(|argument| self.grouping.is_shared(argument)) {
            return None;
        }
        let merges_states = matches!(call.function.result_type(), ColumnType::AggregateFunction(_))
            && call.arguments.iter().all(|argument| matches!(argument.ty(), ColumnType::AggregateFunction(_)));
        let can_go_on = merges_states || (call.function.takes_own_results() && !call.function.depends_on_order());
        let is_stored = matches!(call.arguments.as_slice(), [argument]
            if argument.as_column().is_some_and(|column| self.own_call(column) == Some(call)));
        let remedy = match base {
            _ if can_go_on && is_stored => return None,
            _ if call.function.depends_on_order() => {
                return Some(format!(
                    "depends on the order of the rows, which merges change: use min or max, or leave the column out \
                     of SET to keep its first value, or store {base}State in an AggregateFunction column"
                ));
            }
            "sum" | "sumMap" | "min" | "max" => format!(
                "take the {base} of a column that is itself SET to its {base}, as in x = {base}(x), and give that \
                 column a DEFAULT to fill it from others"
            ),
            "count" => "add a column `samples UInt64 DEFAULT 1`, and SET samples = sum(samples)".to_owned(),
            "avg" => "keep a sum and a count (a column with DEFAULT 1, summed), and divide when reading".to_owned(),
            _ => format!("store {base}State in an AggregateFunction column, which is merged without SET"),
        };
        Some(format!("would give another result once a late row joins a group that is already one row: {remedy}"))
    }

    /// The aggregate of the column itself that the column is given, at most converted to its type.
    fn own_call(&self, column: usize) -> Option<&AggregateCall> {
        let call = self.grouping.as_call(unconverted(&self.grouping.outputs[column]))?;
        matches!(call.arguments.as_slice(), [argument] if argument.as_column() == Some(column)).then_some(call)
    }

    fn outcome(&self, column: usize) -> Outcome<'_> {
        let slot = unconverted(&self.grouping.outputs[column]).as_column();
        let is_start = |key: &Expr| {
            key.ty().is_temporal() && TimeBucket::of(key).is_some_and(|bucket| bucket.time.as_column() == Some(column))
        };
        match (slot.and_then(|slot| self.grouping.keys.get(slot)), self.own_call(column)) {
            (Some(key), _) if key.as_column() == Some(column) => Outcome::Key,
            (Some(key), _) if is_start(key) => Outcome::Rounded(key),
            (_, Some(call)) if call.function.name() == "any" => Outcome::First,
            (_, Some(call)) if PICKING.contains(&call.function.name()) => Outcome::Extreme,
            _ => Outcome::Computed,
        }
    }

    /// Whether an expression that is the same for all the rows of a group is the same again for the group's row.
    fn keeps(&self, expr: &Expr) -> bool {
        let outcomes = expr.columns().into_iter().map(|column| self.outcome(column));
        let changed: Vec<_> = outcomes.filter(|outcome| !matches!(outcome, Outcome::Key)).collect();
        let is_kept_whole = match changed.as_slice() {
            [Outcome::Extreme] => true,
            [Outcome::Rounded(key)] => {
                *key == expr
                    || TimeBucket::of(key)
                        .zip(TimeBucket::of(expr))
                        .is_some_and(|(fine, coarse)| fine.nests_in(&coarse))
            }
            all => all.iter().all(|outcome| matches!(outcome, Outcome::First)),
        };
        is_kept_whole
            || matches!(expr.kind(), ExprKind::Call { arguments, .. }
                if arguments.iter().all(|argument| self.grouping.is_shared(argument) && self.keeps(argument)))
    }
}

fn unconverted(expr: &Expr) -> &Expr {
    converted(expr).map_or(expr, unconverted)
}
