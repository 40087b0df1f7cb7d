//! `system.parts`: the live parts of every table.

use rollhouse_formats::ColumnType;
use rollhouse_storage::Snapshot;

use super::SystemTable;
use crate::{Result, Rows};

static COLUMNS: [(&str, ColumnType); 14] = [
    ("partition", ColumnType::String),
    ("name", ColumnType::String),
    ("active", ColumnType::UInt8),
    ("rows", ColumnType::UInt64),
    ("bytes_on_disk", ColumnType::UInt64),
    ("modification_time", ColumnType::DateTime(None)),
    ("partition_id", ColumnType::String),
    ("min_block_number", ColumnType::Int64),
    ("max_block_number", ColumnType::Int64),
    ("level", ColumnType::UInt32),
    ("database", ColumnType::String),
    ("table", ColumnType::String),
    ("engine", ColumnType::String),
    ("path", ColumnType::String),
];

pub(super) static TABLE: SystemTable = SystemTable { name: "parts", columns: &COLUMNS, read };

fn read(snapshot: &Snapshot) -> Result<Rows> {
    let parts =
        snapshot.schema.tables().flat_map(|table| snapshot.parts(table.id).iter().map(move |part| (table, part)));
    let rows = parts.map(|(table, part)| {
        [
            part.partition.clone(),
            part.name.clone(),
            "1".to_owned(),
            part.rows.to_string(),
            part.bytes.to_string(),
            part.created.to_string(),
            part.partition_id.clone(),
            part.first_commit.to_string(),
            part.last_commit.to_string(),
            part.level.to_string(),
            table.name.database.clone(),
            table.name.name.clone(),
            table.engine_name().to_owned(),
            part.path(),
        ]
    });
    Rows::from_text(&COLUMNS, rows)
}
