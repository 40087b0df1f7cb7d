//! The ClickHouse dialect: text to a syntax tree, and the tree to typed expressions and plans.

pub mod ast;
mod bind;
mod error;
mod expr;
mod functions;
mod parse;
mod plan;

pub use bind::{Context, bind_expression, bind_query};
pub use error::{Error, ErrorKind, Result, suggestion};
pub use expr::{Expr, ExprKind};
pub use parse::{parse_column, parse_expression, parse_query, parse_script, parse_statement, parse_ttl, parse_type};
pub use plan::{AggregateCall, Plan, Query, SortKey, TableName};
