//! `ORDER BY`, `PRIMARY KEY` and `PARTITION BY`.

use rollhouse_formats::{ColumnType, NamedType};
use rollhouse_sql::{Expr, Result, ast, bind_expression};

use super::types::{holds_nullable, is_state, layers};
use crate::syntax::{invalid_at, place};

pub(super) struct Keys {
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<Expr>,
    pub primary_key_len: usize,
}

pub(super) fn declare(engine: &ast::Engine, columns: &[NamedType], allow_nullable: bool) -> Result<Keys> {
    let bind = |clause: &str, key: &Option<ast::Expr>| -> Result<Vec<Expr>> {
        let members = key.iter().flat_map(ast::Expr::tuple_members);
        members.map(|member| bind_member(clause, member, columns, allow_nullable)).collect()
    };
    let partition_by = bind("PARTITION BY", &engine.partition_by)?;
    let primary_key = bind("PRIMARY KEY", &engine.primary_key)?;
    let order_by = if engine.order_by.is_some() { bind("ORDER BY", &engine.order_by)? } else { primary_key.clone() };
    let primary_key_len = match &engine.primary_key {
        None => order_by.len(),
        Some(_) if order_by.starts_with(&primary_key) => primary_key.len(),
        Some(written) => {
            let message = format!("PRIMARY KEY {written} is not a prefix of ORDER BY: start ORDER BY with it");
            return Err(invalid_at(written, message));
        }
    };
    Ok(Keys { partition_by, order_by, primary_key_len })
}

fn bind_member(clause: &str, written: &ast::Expr, columns: &[NamedType], allow_nullable: bool) -> Result<Expr> {
    let key = bind_expression(written, columns).map_err(|error| place(error, written))?;
    let holds = |test: fn(&ColumnType) -> bool| layers(key.ty()).any(test);
    let mistake = if !key.is_deterministic() {
        "may give another value each time: store the value in a column with a DEFAULT, and use that column"
    } else if key.columns().is_empty() {
        "reads no column: name a column, or write tuple() for no key"
    } else if key.columns().iter().any(|index| is_state(&columns[*index].ty)) {
        "reads an aggregate state, which changes as rows fold: use plain columns"
    } else if holds(|ty| matches!(ty, ColumnType::Map(..) | ColumnType::Interval(_) | ColumnType::Nothing)) {
        "is of a type that has no order: use a number, a string or a time"
    } else if clause == "PARTITION BY" && holds(ColumnType::is_float) {
        "is a float: convert it to an integer"
    } else if !allow_nullable && holds_nullable(key.ty()) {
        "is Nullable: remove Nullable, or give the table the setting allow_nullable_key = 1"
    } else {
        return Ok(key);
    };
    Err(invalid_at(written, format!("`{written}` in {clause} {mistake}")))
}
