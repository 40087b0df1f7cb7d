//! `system.databases`.

use rollhouse_formats::ColumnType;
use rollhouse_storage::Snapshot;

use super::SystemTable;
use crate::{Result, Rows};

static COLUMNS: [(&str, ColumnType); 2] = [("name", ColumnType::String), ("engine", ColumnType::String)];

pub(super) static TABLE: SystemTable = SystemTable { name: "databases", columns: &COLUMNS, read };

fn read(snapshot: &Snapshot) -> Result<Rows> {
    Rows::from_text(&COLUMNS, snapshot.schema.databases().map(|name| [name.to_owned(), "Atomic".to_owned()]))
}
