//! How a wanted definition differs from the stored one of the same name, in words.

use std::fmt::Display;

use rollhouse_sql::ast;

use super::Named;
use crate::{Table, View};

fn describe(what: &str, stored: impl Display, wanted: impl Display) -> String {
    format!("{what} is {stored} as stored and {wanted} in the config")
}

/// The first difference in meaning that cannot be applied in place.
pub(super) fn in_shape(old: Named<'_>, new: Named<'_>) -> Option<String> {
    if kind(old) != kind(new) {
        return Some(describe("it", kind(old), kind(new)));
    }
    let of_tables =
        old.table.zip(new.table).and_then(|(old, new)| of_columns(old, new).or_else(|| of_engine(old, new)));
    of_tables.or_else(|| old.view.zip(new.view).and_then(|(old, new)| of_views(old, new)))
}

pub(super) fn is_reworded(old: Named<'_>, new: Named<'_>) -> bool {
    let text = |named: Named<'_>| named.table.map(|table| table.declaration.to_string());
    text(old) != text(new)
}

fn kind(named: Named<'_>) -> &'static str {
    match named {
        Named { view: None, .. } => "a table",
        Named { table: None, .. } => "a view with TO",
        _ => "a view with a table of its own",
    }
}

fn of_columns(old: &Table, new: &Table) -> Option<String> {
    let lacking = |table: &Table, other: &Table| {
        other.columns.iter().map(|column| column.name.clone()).find(|name| table.column_index(name).is_none())
    };
    if let Some(added) = lacking(old, new) {
        return Some(format!("the config adds the column `{added}`"));
    }
    if let Some(removed) = lacking(new, old) {
        return Some(format!("the config lacks the column `{removed}`"));
    }
    let index = old.columns.iter().zip(&new.columns).position(|(old, new)| old != new)?;
    let column = |table: &Table| format!("({})", table.declaration.columns[index]);
    Some(describe(&format!("column {}", index + 1), column(old), column(new)))
}

fn of_engine(old: &Table, new: &Table) -> Option<String> {
    let clause = |what: &str, part: fn(&ast::Engine) -> Option<String>| {
        Some(describe(what, shown(clauses(old).and_then(part)), shown(clauses(new).and_then(part))))
    };
    if old.engine_name() != new.engine_name() {
        Some(describe("the engine", old.engine_name(), new.engine_name()))
    } else if old.order_by != new.order_by {
        clause("ORDER BY", |engine| engine.order_by.as_ref().or(engine.primary_key.as_ref()).map(ToString::to_string))
    } else if old.partition_by != new.partition_by {
        clause("PARTITION BY", |engine| engine.partition_by.as_ref().map(ToString::to_string))
    } else if old.primary_key_len != new.primary_key_len {
        clause("PRIMARY KEY", |engine| engine.primary_key.as_ref().map(ToString::to_string))
    } else if old.granule_rows != new.granule_rows {
        Some(describe("index_granularity", old.granule_rows, new.granule_rows))
    } else if old.engine != new.engine && clauses(old) == clauses(new) {
        Some("a secret in its settings differs".to_owned())
    } else if old.engine != new.engine {
        clause("the engine", |engine| Some(engine.to_string()))
    } else {
        None
    }
}

fn of_views(old: &View, new: &View) -> Option<String> {
    if old.target != new.target {
        return Some(describe("the target", &old.target, &new.target));
    }
    let (old, new) = (old.declaration.query.to_string(), new.declaration.query.to_string());
    (old != new).then(|| describe("the query", shown(Some(old)), shown(Some(new))))
}

fn clauses(table: &Table) -> Option<&ast::Engine> {
    table.declaration.engine.as_ref()
}

fn shown(sql: Option<impl Display>) -> String {
    sql.map_or_else(|| "none".to_owned(), |sql| format!("`{sql}`"))
}
