//! `SELECT`.

use std::fmt::{self, Display, Formatter};

use rollhouse_formats::quote_identifier;

use super::{Call, Commas, Expr, Join, ObjectName, Offset, Setting, list_clause, optional_clause};

/// One `SELECT`, or several joined by `UNION ALL`.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub selects: Vec<Select>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Select {
    pub with: Vec<With>,
    pub distinct: bool,
    pub items: Vec<Expr>,
    pub from: Option<FromClause>,
    pub joins: Vec<Join>,
    pub prewhere: Option<Expr>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    pub group_by_all: bool,
    pub having: Option<Expr>,
    pub order_by: Vec<OrderItem>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
    pub settings: Vec<Setting>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum With {
    /// `WITH 3 AS floor`.
    Value(Expr),
    /// `WITH recent AS (SELECT ...)`.
    Table(String, Query),
}

#[derive(Clone, Debug, PartialEq)]
pub struct FromClause {
    pub relation: Relation,
    pub alias: Option<String>,
    pub is_final: bool,
    pub offset: Offset,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Relation {
    Table(ObjectName),
    Function(Call),
    Subquery(Query),
}

#[derive(Clone, Debug, PartialEq)]
pub struct OrderItem {
    /// `None` is `ALL`: each selected column in turn.
    pub key: Option<Expr>,
    pub descending: bool,
    pub nulls_first: bool,
}

impl From<Select> for Query {
    fn from(select: Select) -> Self {
        Self { selects: vec![select] }
    }
}

impl Display for Query {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.selects.iter().map(Select::to_string).collect::<Vec<_>>().join(" UNION ALL "))
    }
}

impl Display for Select {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.with.is_empty() {
            write!(f, "WITH {} ", Commas(&self.with))?;
        }
        write!(f, "SELECT {}{}", if self.distinct { "DISTINCT " } else { "" }, Commas(&self.items))?;
        optional_clause(f, "FROM", self.from.as_ref())?;
        self.joins.iter().try_for_each(|join| write!(f, " {join}"))?;
        optional_clause(f, "PREWHERE", self.prewhere.as_ref())?;
        optional_clause(f, "WHERE", self.filter.as_ref())?;
        optional_clause(f, "GROUP BY", self.group_by_all.then_some(&"ALL"))?;
        list_clause(f, "GROUP BY", &self.group_by)?;
        optional_clause(f, "HAVING", self.having.as_ref())?;
        list_clause(f, "ORDER BY", &self.order_by)?;
        optional_clause(f, "LIMIT", self.limit.as_ref())?;
        optional_clause(f, "OFFSET", self.offset.as_ref())?;
        list_clause(f, "SETTINGS", &self.settings)
    }
}

impl Display for With {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => value.fmt(f),
            Self::Table(name, query) => write!(f, "{} AS ({query})", quote_identifier(name)),
        }
    }
}

impl Display for FromClause {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.relation {
            Relation::Table(name) => name.fmt(f)?,
            Relation::Function(call) => write!(f, "{}({})", quote_identifier(&call.name), Commas(&call.arguments))?,
            Relation::Subquery(query) => write!(f, "({query})")?,
        }
        optional_clause(f, "AS", self.alias.as_deref().map(quote_identifier).as_ref())?;
        f.write_str(if self.is_final { " FINAL" } else { "" })
    }
}

impl Display for OrderItem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let direction = if self.descending { "DESC" } else { "ASC" };
        let key = self.key.as_ref().map_or_else(|| "ALL".to_owned(), Expr::to_string);
        write!(f, "{key} {direction}{}", if self.nulls_first { " NULLS FIRST" } else { "" })
    }
}
