//! `system.data_skipping_indices`: each skip index, its size, and how much it has pruned since the server started.

use rollhouse_sql::ast::Commas;

use super::{Reading, row, system_table};
use crate::Result;

system_table!("data_skipping_indices");

static COLUMNS: [(&str, &str); 14] = [
    ("database", "String"),
    ("table", "String"),
    ("name", "String"),
    ("type", "String"),
    ("type_full", "String"),
    ("expr", "String"),
    ("granularity", "UInt64"),
    ("data_compressed_bytes", "UInt64"),
    ("data_uncompressed_bytes", "UInt64"),
    ("marks", "UInt64"),
    ("parts", "UInt64"),
    ("parts_indexed", "UInt64"),
    ("granules_checked", "UInt64"),
    ("granules_pruned", "UInt64"),
];

async fn read(Reading { snapshot, .. }: &Reading) -> Result<Vec<[String; 14]>> {
    let mut rows = Vec::new();
    for table in snapshot.schema.tables().filter(|table| !table.indexes.is_empty()) {
        for (index, status) in table.indexes.iter().zip(snapshot.index_status(table).await?) {
            rows.push(row![
                table.name.database,
                table.name.name,
                index.name,
                index.declaration.kind,
                index.declaration.full_type(),
                Commas(index.declaration.expr.tuple_members()),
                index.granularity,
                status.bytes,
                status.bytes,
                status.marks,
                status.parts,
                status.parts_indexed,
                status.granules_checked,
                status.granules_pruned,
            ]);
        }
    }
    Ok(rows)
}
