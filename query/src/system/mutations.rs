//! `system.mutations`: the work that old parts still owe to a changed definition. A row goes when its work is done.

use super::{Reading, row, system_table};
use crate::Result;

system_table!("mutations");

static COLUMNS: [(&str, &str); 6] = [
    ("database", "String"),
    ("table", "String"),
    ("command", "String"),
    ("parts_to_do", "Int64"),
    ("is_done", "UInt8"),
    ("latest_fail_reason", "String"),
];

async fn read(Reading { engine, .. }: &Reading) -> Result<Vec<[String; 6]>> {
    let rows = engine.store.mutations().into_iter().map(|work| {
        row![work.table.database, work.table.name, work.command, work.parts_to_do, 0, work.failure.unwrap_or_default()]
    });
    Ok(rows.collect())
}
