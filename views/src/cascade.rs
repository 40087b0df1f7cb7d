//! Carries a block into its table and down every chain of views, in memory. Nothing here does I/O.

use std::sync::Arc;

use rollhouse_config::{Engine, Schema, Table, View};
use rollhouse_formats::Block;
use rollhouse_storage::{SortedRows, sort_rows};

use crate::trigger::Inserted;
use crate::{Error, Result, defaults, trigger};

/// Rows for each table that an insert reaches, sorted and ready to be written.
#[derive(Default)]
pub struct Prepared(pub(crate) Vec<SortedRows>);

impl Prepared {
    pub(crate) fn add_to_table(&mut self, schema: &Schema, table: &Arc<Table>, block: &Block) -> Result<()> {
        if block.rows == 0 {
            return Ok(());
        }
        let rows = defaults::complete(table, block)?;
        let given =
            |name: &str| block.columns.iter().find(|given| given.name == name).map(|given| given.values.clone());
        let virtual_columns = table.virtual_columns().iter().map(|column| given(&column.name)).collect();
        let inserted = Inserted { rows: &rows, virtual_columns };
        for view in schema.views_on(&table.name) {
            self.add_through_view(schema, view, &inserted)?;
        }
        if matches!(table.engine, Engine::MergeTree(_)) {
            self.0.extend(sort_rows(table, &rows)?);
        }
        Ok(())
    }

    pub(crate) fn add_through_view(&mut self, schema: &Schema, view: &View, source: &Inserted) -> Result<()> {
        let block = trigger::fire(view, source).map_err(|error| match error {
            Error::Rows(error) => error.kind.error(format!("view {}: {error}", view.name)).into(),
            other => other,
        })?;
        self.add_to_table(schema, schema.table(&view.target)?, &block)
    }
}
