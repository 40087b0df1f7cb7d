//! `CREATE` and `DROP`.

use rollhouse_config::{Change, column_definitions};
use rollhouse_sql::ast::Statement;
use rollhouse_storage::Exclusive;
use rollhouse_views::Insert;

use crate::caller::Caller;
use crate::session::Session;
use crate::{Engine, Result};

impl Engine {
    pub(crate) async fn define(&self, statement: &Statement, caller: &Caller) -> Result<()> {
        let exclusive = self.store.exclusive().await;
        let session = Session::new(self, caller);
        let (mut statement, mut fill) = (statement.clone(), None);
        if let Statement::CreateTable(table) = &mut statement
            && let Some(query) = table.fill.take()
        {
            let query = session.bind(&query).await?;
            if table.columns.is_empty() && table.like.is_none() {
                table.columns = column_definitions(&query);
            }
            fill = Some((session.name(&table.name), query));
        }
        let change = session.snapshot.schema.apply(&statement, &caller.database)?;
        let Some(mut insert) = session.begin_change(exclusive, change).await? else { return Ok(()) };
        if let Some((name, query)) = fill {
            let table = insert.schema().table(&name)?.clone();
            session.insert_query(&mut insert, &table, &table.input_columns(), query).await?;
        }
        Ok(insert.commit(Vec::new()).await?)
    }
}

impl Session<'_> {
    /// `None` if nothing changes. The session must have begun while `exclusive` was held.
    pub(crate) async fn begin_change(&self, exclusive: Exclusive, change: Change) -> Result<Option<Insert>> {
        if change.steps.is_empty() {
            return Ok(None);
        }
        self.engine.config.lock().check_schema(&change.schema)?;
        Ok(Some(Insert::changing(&self.engine.store, exclusive, &self.snapshot, change).await?))
    }
}
