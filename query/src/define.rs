//! Changes to the definitions, from DDL or from the config file.

use rollhouse_config::{Config, Step, column_definitions};
use rollhouse_sql::ast::Statement;
use rollhouse_sql::bind_query;
use rollhouse_views::Insert;

use crate::session::Session;
use crate::{Engine, Error, Result};

impl Engine {
    /// Brings the stored definitions to what `config` declares, wholly or not at all, and says what that took.
    pub async fn apply_config(&self, config: &Config) -> Result<Vec<Step>> {
        let exclusive = self.store.exclusive().await;
        let snapshot = self.store.snapshot();
        let change = config.plan(&snapshot.schema).map_err(|error| Error::Config(error.to_string()))?;
        let steps = change.steps.clone();
        if !steps.is_empty() {
            Insert::changing(&self.store, exclusive, &snapshot, change).await?.commit(Vec::new()).await?;
        }
        self.configured_sources.lock().clone_from(&config.sources);
        Ok(steps)
    }

    pub(crate) async fn define(&self, statement: &Statement, database: &str) -> Result<()> {
        let exclusive = self.store.exclusive().await;
        let session = Session::new(self, database);
        let (mut statement, mut fill) = (statement.clone(), None);
        if let Statement::CreateTable(table) = &mut statement
            && let Some(query) = table.fill.take()
        {
            let query = bind_query(&query, &session)?;
            if table.columns.is_empty() && table.like.is_none() {
                table.columns = column_definitions(&query);
            }
            fill = Some((session.name(&table.name), query));
        }
        let change = session.snapshot.schema.apply(&statement, database)?;
        change.schema.check_sources(&self.configured_sources.lock())?;
        if change.steps.is_empty() {
            return Ok(());
        }
        let mut insert = Insert::changing(&self.store, exclusive, &session.snapshot, change).await?;
        if let Some((name, query)) = fill {
            let table = insert.schema().table(&name)?.clone();
            session.insert_query(&mut insert, &table, &table.input_columns(), query).await?;
        }
        Ok(insert.commit(Vec::new()).await?)
    }
}
