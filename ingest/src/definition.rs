//! A source as it was defined, and whether the schema still has a place for its rows.

use std::sync::Arc;

use rollhouse_config::{Schema, Source, Table};

#[derive(Clone, PartialEq)]
pub struct Definition {
    pub source: Source,
    /// It is an `ENGINE = Kafka` table, and not a section of the config file.
    pub is_kafka_table: bool,
}

impl Definition {
    pub fn all(configured: &[Source], schema: &Schema) -> Vec<Self> {
        let configured = configured.iter().cloned().map(|source| Self { source, is_kafka_table: false });
        configured
            .chain(schema.kafka_sources().into_iter().map(|source| Self { source, is_kafka_table: true }))
            .collect()
    }

    /// A Kafka table stores nothing, so without a view its rows would go nowhere while its offsets moved on.
    pub fn table(&self, schema: &Schema) -> Result<Arc<Table>, String> {
        if self.is_kafka_table && !schema.kafka_sources().contains(&self.source) {
            return Err(format!("Kafka table {} was dropped, or has no view", self.source.table));
        }
        schema.table(&self.source.table).cloned().map_err(|error| error.to_string())
    }
}
