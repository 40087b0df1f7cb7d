//! `system.kafka_consumers`: each source, with its partitions and lag.

use rollhouse_formats::quote_string;

use super::{Reading, array, row, system_table};
use crate::Result;

system_table!("kafka_consumers");

static COLUMNS: [(&str, &str); 14] = [
    ("database", "String"),
    ("table", "String"),
    ("source", "String"),
    ("group", "String"),
    ("state", "String"),
    ("problem", "String"),
    ("lag", "UInt64"),
    ("assignments.topic", "Array(String)"),
    ("assignments.partition_id", "Array(Int32)"),
    ("assignments.current_offset", "Array(Nullable(Int64))"),
    ("assignments.lag", "Array(UInt64)"),
    ("num_messages_read", "UInt64"),
    ("num_rows", "UInt64"),
    ("num_dead_letters", "UInt64"),
];

async fn read(Reading { engine, snapshot, .. }: &Reading) -> Result<Vec<[String; 14]>> {
    let rows = engine.sources.status().into_iter().map(|source| {
        let table = snapshot.schema.tables().map(|table| &table.name).find(|name| name.to_string() == source.table);
        let (database, table) = table.map_or(("", source.table.as_str()), |name| (&name.database, &name.name));
        let partitions = || source.partitions.iter();
        row![
            database,
            table,
            source.name,
            source.group,
            format!("{:?}", source.state).to_lowercase(),
            source.problem.as_deref().unwrap_or_default(),
            source.lag,
            array(partitions().map(|partition| quote_string(&partition.topic))),
            array(partitions().map(|partition| partition.partition)),
            array(
                partitions().map(|partition| partition.offset.map_or("NULL".to_owned(), |offset| offset.to_string()))
            ),
            array(partitions().map(|partition| partition.lag)),
            source.counters.messages,
            source.counters.rows,
            source.counters.dead_letters,
        ]
    });
    Ok(rows.collect())
}
