//! `_error` and `_raw_message`, through which ClickHouse hands a Kafka table's bad messages to its views.
//!
//! Here a bad message becomes a dead letter, so every row that a view sees has an empty `_error`.

use arrow::array::{Array, AsArray};
use rollhouse_formats::{ColumnType, NamedType};
use rollhouse_sql::ast::{self, Expr};
use rollhouse_sql::{Result, bind_expression};

use crate::Table;
use crate::syntax::{invalid_at, mentions};

const ERROR: &str = "_error";

/// For a query that does not bind as it is, and so does not give these names meanings of its own. Takes out the
/// conditions that ask for good messages. A view of the bad ones would stay empty, and is refused.
pub(super) fn without_errors(query: &ast::Query, source: &Table) -> Result<ast::Query> {
    let is_absent = |name: &&str| source.kafka().is_some() && source.column_index(name).is_none();
    let names: Vec<_> = [ERROR, "_raw_message"].into_iter().filter(is_absent).collect();
    let mut query = query.clone();
    for select in &mut query.selects {
        if names.contains(&ERROR) {
            select.filter = select.filter.take().and_then(without_error_tests);
        }
        let mut read = select.filter.iter().chain(&select.items);
        if let Some(expr) = read.find(|expr| names.iter().any(|name| mentions(expr, name))) {
            let message = "bad messages reach no view: read them, with their reasons, from system.dead_letters";
            return Err(invalid_at(expr, message));
        }
    }
    Ok(query)
}

fn without_error_tests(condition: Expr) -> Option<Expr> {
    match condition {
        _ if !mentions(&condition, ERROR) => Some(condition),
        _ if passes_good_messages(&condition).unwrap_or(false) => None,
        Expr::Call(call) if call.name == "and" => {
            let mut arguments: Vec<_> = call.arguments.into_iter().filter_map(without_error_tests).collect();
            if arguments.len() > 1 { Some(Expr::Call(ast::Call { arguments, ..call })) } else { arguments.pop() }
        }
        other => Some(other),
    }
}

/// Fails if the condition reads any other column.
fn passes_good_messages(condition: &Expr) -> Result<bool> {
    let bound = bind_expression(condition, &[NamedType::new(ERROR, ColumnType::String)])?.condition()?;
    let outcome = bound.evaluate(&[rollhouse_formats::default_column(&ColumnType::String, 1)], 1)?;
    Ok(bound.is_deterministic() && outcome.is_valid(0) && outcome.as_boolean().value(0))
}
