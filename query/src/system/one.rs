//! `system.one`: a single row.

use rollhouse_formats::ColumnType;

use super::SystemTable;
use crate::Rows;

static COLUMNS: [(&str, ColumnType); 1] = [("dummy", ColumnType::UInt8)];

pub(super) static TABLE: SystemTable =
    SystemTable { name: "one", columns: &COLUMNS, read: |_| Rows::from_text(&COLUMNS, [["0".to_owned()]]) };
