//! Whole statements.

use super::{CreateTable, CreateView, Expr, ObjectName, Query, Setting};

/// A statement with the clauses that may trail any of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub statement: Statement,
    /// The output format.
    pub format: Option<String>,
    pub settings: Vec<Setting>,
    /// The byte at which the statement starts.
    pub offset: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Select(Query),
    Insert(Insert),
    CreateDatabase {
        name: String,
        if_not_exists: bool,
    },
    CreateTable(Box<CreateTable>),
    CreateView(Box<CreateView>),
    DropDatabase {
        name: String,
        if_exists: bool,
    },
    /// `DROP TABLE` takes a view too; `DROP VIEW` takes only a view.
    Drop {
        name: ObjectName,
        if_exists: bool,
        only_view: bool,
    },
    Truncate {
        table: ObjectName,
        if_exists: bool,
    },
    DropPartition {
        table: ObjectName,
        partition: Partition,
    },
    Optimize {
        table: ObjectName,
        partition: Option<Partition>,
    },
    DescribeTable(ObjectName),
    DescribeQuery(Query),
    Exists(ObjectName),
    ShowCreate(ObjectName),
    ShowDatabases,
    ShowTables {
        database: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Insert {
    pub table: ObjectName,
    /// Empty for all the columns that are not `MATERIALIZED`.
    pub columns: Vec<String>,
    pub rows: InsertRows,
}

#[derive(Clone, Debug, PartialEq)]
pub enum InsertRows {
    Select(Query),
    /// The rest of the request, from this byte on, is data. `VALUES` is the format `Values`.
    Data {
        format: String,
        offset: usize,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Partition {
    /// The value of the partition key.
    Value(Expr),
    /// `PARTITION ID '202701'`.
    Id(String),
}

impl Statement {
    pub fn is_read_only(&self) -> bool {
        matches!(
            self,
            Self::Select(_)
                | Self::DescribeTable(_)
                | Self::DescribeQuery(_)
                | Self::Exists(_)
                | Self::ShowCreate(_)
                | Self::ShowDatabases
                | Self::ShowTables { .. }
        )
    }
}
