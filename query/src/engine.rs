//! Takes a statement's text and hands it to the code for its kind.

use std::sync::Arc;

use datafusion_execution::TaskContext;
use parking_lot::Mutex;
use rollhouse_config::{DEFAULT_DATABASE, Source, check_query_setting};
use rollhouse_formats::OutputFormat;
use rollhouse_sql::ast::{Request, Setting, Statement};
use rollhouse_sql::{ErrorKind, parse_statement};
use rollhouse_storage::Store;

use crate::session::Session;
use crate::{Error, Result, Rows, execute};

/// Its futures compute on the thread that polls them, and need a multi-threaded runtime.
#[derive(Clone)]
pub struct Engine {
    pub(crate) store: Store,
    pub(crate) operators: Arc<TaskContext>,
    /// The config's sources, which DDL must not leave without their tables.
    pub(crate) configured_sources: Arc<Mutex<Vec<Source>>>,
}

/// What a request says beside its statement.
#[derive(Clone, Debug)]
pub struct Options {
    pub database: String,
    pub default_format: OutputFormat,
    pub read_only: bool,
    pub settings: Vec<Setting>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            database: DEFAULT_DATABASE.to_owned(),
            default_format: OutputFormat::default(),
            read_only: false,
            settings: Vec::new(),
        }
    }
}

pub struct Answer {
    /// `None` for a statement that gives no result.
    pub rows: Option<Rows>,
    pub format: OutputFormat,
}

impl Engine {
    pub fn new(store: Store) -> Self {
        Self { store, operators: execute::operator_context(), configured_sources: Arc::default() }
    }

    pub async fn execute(&self, text: &str, options: &Options) -> Result<Answer> {
        options.settings.iter().try_for_each(check_query_setting)?;
        let answer = async { self.answer(parse_statement(text)?, text, options).await };
        answer.await.map_err(|error| error.located(text))
    }

    async fn answer(&self, request: Request, text: &str, options: &Options) -> Result<Answer> {
        request.settings.iter().try_for_each(check_query_setting)?;
        let format = request.format.as_deref().map_or(Ok(options.default_format), Self::output_format)?;
        if options.read_only && !request.statement.is_read_only() {
            return Err(Error::ReadOnly);
        }
        Ok(Answer { rows: self.run(&request.statement, text, &options.database).await?, format })
    }

    async fn run(&self, statement: &Statement, text: &str, database: &str) -> Result<Option<Rows>> {
        let session = || Session::new(self, database);
        match statement {
            Statement::Select(query) => return session().select(query).map(Some),
            Statement::DescribeTable(table) => return session().describe_table(table).map(Some),
            Statement::DescribeQuery(query) => return session().describe_query(query).map(Some),
            Statement::Exists(table) => return session().exists(table).map(Some),
            Statement::ShowCreate(table) => return session().show_create(table).map(Some),
            Statement::ShowDatabases => return session().show_databases().map(Some),
            Statement::ShowTables { database } => return session().show_tables(database.as_deref()).map(Some),
            Statement::Insert(insert) => self.insert(insert, text, database).await?,
            Statement::Optimize { table, partition } => self.optimize(table, partition.as_ref(), database).await?,
            Statement::Truncate { table, if_exists: true } if !session().has_table(table) => {}
            Statement::Truncate { table, .. } => self.remove_rows(table, None, database).await?,
            Statement::DropPartition { table, partition } => self.remove_rows(table, Some(partition), database).await?,
            Statement::CreateDatabase { .. }
            | Statement::CreateTable(_)
            | Statement::CreateView(_)
            | Statement::DropDatabase { .. }
            | Statement::Drop { .. } => self.define(statement, database).await?,
        }
        Ok(None)
    }

    pub fn output_format(name: &str) -> Result<OutputFormat> {
        let refusal = || ErrorKind::Unsupported.error(format!("the output format `{name}` is not supported"));
        Ok(OutputFormat::from_name(name).ok_or_else(refusal)?)
    }
}
