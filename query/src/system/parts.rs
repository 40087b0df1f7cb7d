//! `system.parts`: the live parts of every table.

use chrono::DateTime;
use rollhouse_formats::quote_string;
use rollhouse_storage::part_time_range;

use super::{Reading, array, row, system_table};
use crate::Result;

system_table!("parts");

static COLUMNS: [(&str, &str); 22] = [
    ("partition", "String"),
    ("name", "String"),
    ("active", "UInt8"),
    ("rows", "UInt64"),
    ("bytes_on_disk", "UInt64"),
    ("modification_time", "DateTime"),
    ("min_time", "DateTime"),
    ("max_time", "DateTime"),
    ("partition_id", "String"),
    ("min_block_number", "Int64"),
    ("max_block_number", "Int64"),
    ("level", "UInt32"),
    ("database", "String"),
    ("table", "String"),
    ("engine", "String"),
    ("disk_name", "String"),
    ("path", "String"),
    ("delete_ttl_info_min", "DateTime"),
    ("delete_ttl_info_max", "DateTime"),
    ("ttl_info.expression", "Array(String)"),
    ("ttl_info.min", "Array(DateTime)"),
    ("ttl_info.max", "Array(DateTime)"),
];

async fn read(Reading { snapshot, .. }: &Reading) -> Result<Vec<[String; 22]>> {
    let parts =
        snapshot.schema.tables().flat_map(|table| snapshot.parts(table.id).iter().map(move |part| (table, part)));
    let rows = parts.map(|(table, part)| {
        let (earliest, latest) = part_time_range(table, part).unwrap_or_default();
        let (first_deletion, last_deletion) = part.delete_times(table).unwrap_or_default();
        let rules = part.ttl_times(table);
        row![
            part.partition,
            part.name,
            1,
            part.rows,
            part.bytes,
            date_time(part.created),
            date_time(earliest),
            date_time(latest),
            part.partition_id,
            part.first_commit,
            part.last_commit,
            part.level,
            table.name.database,
            table.name.name,
            table.engine_name(),
            part.disk(),
            part.path(),
            date_time(first_deletion),
            date_time(last_deletion),
            array(rules.iter().map(|(rule, ..)| quote_string(rule))),
            array(rules.iter().map(|(_, first, _)| quote_string(&date_time(*first)))),
            array(rules.iter().map(|(.., last)| quote_string(&date_time(*last)))),
        ]
    });
    Ok(rows.collect())
}

/// As in ClickHouse, the epoch stands for a time that a `DateTime` cannot hold, such as never.
fn date_time(seconds: i64) -> String {
    let fitting = u32::try_from(seconds).unwrap_or_default();
    DateTime::from_timestamp(fitting.into(), 0).unwrap_or_default().to_rfc3339()
}
