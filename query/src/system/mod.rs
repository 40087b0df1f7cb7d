//! Tables that are computed from a snapshot when they are read.

mod databases;
mod one;
mod parts;
mod tables;

use rollhouse_config::SYSTEM_DATABASE;
use rollhouse_formats::{ColumnType, NamedType};
use rollhouse_sql::TableName;
use rollhouse_storage::Snapshot;

use crate::{Result, Rows, rows};

static ALL: [&SystemTable; 4] = [&databases::TABLE, &one::TABLE, &parts::TABLE, &tables::TABLE];

pub(crate) struct SystemTable {
    name: &'static str,
    columns: &'static [(&'static str, ColumnType)],
    pub read: fn(&Snapshot) -> Result<Rows>,
}

impl SystemTable {
    pub fn columns(&self) -> Vec<NamedType> {
        rows::named(self.columns)
    }
}

pub(crate) fn find(table: &TableName) -> Option<&'static SystemTable> {
    ALL.into_iter().find(|system| table.database == SYSTEM_DATABASE && system.name == table.name)
}
