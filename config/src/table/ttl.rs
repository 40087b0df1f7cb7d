//! Rules that delete old rows.

use rollhouse_formats::{ColumnType, NamedType};
use rollhouse_sql::{Expr, Result, ast, bind_expression};

use crate::syntax::{invalid_at, place};

/// A row that passes `filter` is deleted once `expires` has come. Both are over the table's columns by position.
#[derive(Clone, Debug, PartialEq)]
pub struct TtlRule {
    /// A `DateTime`.
    pub expires: Expr,
    /// A condition.
    pub filter: Option<Expr>,
}

impl TtlRule {
    pub(super) fn declare(written: &ast::TtlRule, columns: &[NamedType]) -> Result<Self> {
        let expires = bind(&written.expires, columns)?;
        if !expires.ty().is_temporal() || expires.ty().is_nullable() || expires.columns().is_empty() {
            let message = format!(
                "TTL `{}` ({}) must give each row a date or time that is never NULL: write it like `at + \
                 INTERVAL 30 DAY`",
                written.expires,
                expires.ty()
            );
            return Err(invalid_at(&written.expires, message));
        }
        let condition = |filter: &ast::Expr| bind(filter, columns)?.condition().map_err(|error| place(error, filter));
        Ok(Self {
            expires: expires.cast(&ColumnType::DateTime(None))?,
            filter: written.filter.as_ref().map(condition).transpose()?,
        })
    }
}

fn bind(written: &ast::Expr, columns: &[NamedType]) -> Result<Expr> {
    let bound = bind_expression(written, columns).map_err(|error| place(error, written))?;
    if bound.is_deterministic() {
        return Ok(bound);
    }
    let message =
        format!("`{written}` in TTL may give another value each time: compute it from the row's columns alone");
    Err(invalid_at(written, message))
}
