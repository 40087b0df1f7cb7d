//! One statement's view of the world: one snapshot for all of its tables and subqueries.

use std::sync::Arc;

use arrow::array::RecordBatch;
use rollhouse_config::{Table, check_query_setting};
use rollhouse_sql::ast::{self, ObjectName};
use rollhouse_sql::{self as sql, Context, ErrorKind, Expr, Query, TableName, VisibleColumn, bind_query};
use rollhouse_storage::Snapshot;
use tokio::runtime::Handle;

use crate::{Engine, Error, Result, Rows, system};

pub(crate) struct Session<'a> {
    pub engine: &'a Engine,
    pub snapshot: Arc<Snapshot>,
    pub database: &'a str,
    now: Expr,
}

impl<'a> Session<'a> {
    pub fn new(engine: &'a Engine, database: &'a str) -> Self {
        Self { engine, snapshot: engine.store.snapshot(), database, now: Expr::now() }
    }

    pub fn select(&self, query: &ast::Query) -> Result<Rows> {
        self.execute(bind_query(query, self)?)
    }

    pub fn name(&self, written: &ObjectName) -> TableName {
        TableName::resolve(written, self.database)
    }

    pub fn table(&self, written: &ObjectName) -> Result<&Arc<Table>> {
        Ok(self.snapshot.schema.table(&self.name(written))?)
    }

    pub fn has_table(&self, written: &ObjectName) -> bool {
        self.columns(&self.name(written)).is_ok()
    }
}

impl Context for Session<'_> {
    fn database(&self) -> &str {
        self.database
    }

    fn columns(&self, table: &TableName) -> sql::Result<Vec<VisibleColumn>> {
        match system::find(table) {
            Some(system) => Ok(system.columns().into_iter().map(Into::into).collect()),
            None => self.snapshot.schema.visible_columns(table),
        }
    }

    fn now(&self) -> Option<&Expr> {
        Some(&self.now)
    }

    fn check_setting(&self, setting: &ast::Setting) -> sql::Result<()> {
        check_query_setting(setting)
    }

    fn run_subquery(&self, query: Query) -> sql::Result<RecordBatch> {
        let rows = async { self.execute(query)?.collect().await };
        tokio::task::block_in_place(|| Handle::current().block_on(rows)).map_err(|error| match error {
            Error::Statement(error) => error,
            other => ErrorKind::BadValue.error(format!("a subquery failed: {other}")),
        })
    }
}
