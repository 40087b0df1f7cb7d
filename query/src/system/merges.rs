//! `system.merges`: the merges, rewrites and moves that are running.

use rollhouse_formats::quote_string;

use super::{Reading, array, row, system_table};
use crate::Result;

system_table!("merges");

static COLUMNS: [(&str, &str); 8] = [
    ("database", "String"),
    ("table", "String"),
    ("elapsed", "Float64"),
    ("num_parts", "UInt64"),
    ("source_part_names", "Array(String)"),
    ("partition_id", "String"),
    ("total_size_bytes_compressed", "UInt64"),
    ("merge_type", "String"),
];

async fn read(Reading { engine, .. }: &Reading) -> Result<Vec<[String; 8]>> {
    let rows = engine.store.merges().into_iter().map(|merge| {
        row![
            merge.table.database,
            merge.table.name,
            merge.elapsed.as_secs_f64(),
            merge.source_parts.len(),
            array(merge.source_parts.iter().map(|name| quote_string(name))),
            merge.partition_id,
            merge.bytes,
            merge.kind,
        ]
    });
    Ok(rows.collect())
}
