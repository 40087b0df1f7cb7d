//! Decodes Avro straight into columns, with no tree of values.
//!
//! `apache-avro` parses a writer's schema (`library`), which becomes a table of types (`schema`). That is matched to
//! the columns once (`compile`, `names`), and each message then only follows the resulting `plan` (`run`).

mod columns;
mod compile;
mod container;
mod cursor;
mod decimal;
mod json;
mod library;
mod names;
mod plan;
mod run;
mod scalar;
mod schema;
mod skip;

pub use self::columns::avro_columns;
pub(crate) use self::container::AvroContainers;
pub use self::container::avro_container_schema;
use self::cursor::Cursor;
use self::plan::Top;
use self::run::{MAX_ROWS, Runner};
use self::schema::WriterSchema;
use crate::error::Result;
use crate::message::{RegistrySchema, Rows};

/// Where the writer's schema of a message is found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AvroFormat {
    /// Each message names a schema in a registry.
    Registry,
    /// Messages are bare values of this schema, which is given as JSON.
    Schema(String),
    /// Each message is a container file, which carries its schema.
    Container,
}

/// Reads the values of one writer's schema, into rows with the columns that it was compiled for.
pub(crate) struct AvroPlan {
    schema: WriterSchema,
    top: Top,
    scratch: Vec<u8>,
}

impl AvroPlan {
    pub fn compile(schema: &RegistrySchema, rows: &Rows) -> Result<Self> {
        let schema = WriterSchema::parse(schema)?;
        let top = compile::compile(&schema, rows)?;
        Ok(Self { schema, top, scratch: Vec::new() })
    }

    /// `body` is one value and nothing else. After an error the caller takes back whatever was appended.
    #[inline]
    pub fn decode(&mut self, body: &[u8], rows: &mut Rows) -> Result<()> {
        let mut cursor = Cursor::new(body);
        let row_limit = rows.count() + MAX_ROWS;
        self.decode_value(&mut cursor, rows, row_limit)?;
        cursor.expect_end()
    }

    #[inline]
    fn decode_value(&mut self, cursor: &mut Cursor, rows: &mut Rows, row_limit: usize) -> Result<()> {
        let mut runner = Runner { schema: &self.schema, scratch: &mut self.scratch, unknown_fields: 0, row_limit };
        runner.rows(&self.top, cursor, rows)?;
        rows.unknown_keys += runner.unknown_fields;
        Ok(())
    }
}

#[cfg(test)]
mod tests;
