//! Decodes Kafka messages of any format into rows.
//!
//! A format only reads a payload into `Rows`. What is the same for all of them is done here: framing, mapping, virtual
//! columns, change events, and taking back what a bad message has appended.

mod debezium;
mod format;
mod framing;
mod mapping;
mod plan;
mod rows;
mod schemas;
mod text;
mod virtuals;

use std::sync::Arc;

pub use self::format::{Mapping, MessageFormat, RegistrySchema, SchemaKind};
pub use self::framing::SchemaId;
use self::mapping::mapped_columns;
pub use self::rows::InputColumn;
pub(crate) use self::rows::{RowColumn, Rows};
use self::schemas::Schemas;
pub use self::text::TextUnit;
use self::virtuals::VirtualColumns;
pub use self::virtuals::virtual_columns;
use crate::{Block, Error};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Message<'a> {
    pub payload: &'a [u8],
    pub key: Option<&'a [u8]>,
    pub topic: &'a str,
    pub partition: i32,
    pub offset: i64,
    pub timestamp_ms: Option<i64>,
    pub headers: &'a [(&'a str, Option<&'a [u8]>)],
}

/// The parts of a `Message` that a decoder reads. The caller may leave the others empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub key: bool,
    pub timestamp: bool,
    /// Always set where there is a registry: a payload whose schema's id is in a header can look as if it were framed.
    pub headers: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// The message can never be read as the source is defined.
    Bad(Error),
    /// Call `learn`, and give the message again.
    NeedsSchema(SchemaId),
}

pub struct MessageDecoder {
    schemas: Schemas,
    /// The columns that the payload fills.
    rows: Rows,
    virtuals: VirtualColumns,
    /// For each column that was asked for, in order, whether it is one of `virtuals`.
    is_virtual: Vec<bool>,
    /// For change events, the sign of each row of the current message.
    signs: Vec<i8>,
}

impl<'a> Message<'a> {
    /// As in Kafka's own client, the last header of a name counts.
    #[inline]
    fn header(&self, name: &str) -> Option<&'a [u8]> {
        self.headers.iter().rfind(|(own, _)| *own == name)?.1
    }
}

impl MessageDecoder {
    /// Fails if the format, the columns and the mapping do not fit together.
    pub fn new(format: &MessageFormat, columns: &[InputColumn], mapping: &Mapping) -> Result<Self, Error> {
        let (mut from_payload, mut virtuals, mut is_virtual) = (Vec::new(), Vec::new(), Vec::new());
        for (column, origin) in mapped_columns(format, columns, mapping)? {
            is_virtual.push(origin.is_some());
            match origin {
                Some(origin) => virtuals.push((column, origin)),
                None => from_payload.push(column),
            }
        }
        let rows = Rows::of(from_payload).under(&mapping.root);
        let schemas = Schemas::new(format, &rows, mapping)?;
        Ok(Self { schemas, rows, virtuals: VirtualColumns::new(virtuals), is_virtual, signs: Vec::new() })
    }

    pub fn needs(&self) -> Needs {
        let needs = self.virtuals.needs();
        Needs { headers: needs.headers || self.schemas.use_registry(), ..needs }
    }

    /// Appends all the rows of a message and counts them, or else appends none.
    pub fn decode(&mut self, message: &Message) -> Result<usize, DecodeError> {
        let before = self.rows.checkpoint();
        self.signs.clear();
        let decoded = self.schemas.decode(message, &mut self.rows, &mut self.signs).and_then(|()| {
            let count = self.rows.count() - before.count;
            self.virtuals.fill(message, count, &self.signs).map(|()| count).map_err(DecodeError::Bad)
        });
        decoded.inspect_err(|_| {
            self.rows.roll_back(before);
            self.virtuals.rows.roll_back(before);
        })
    }

    /// Takes the schema of an id, or the reason why there is none. The id may be asked for again after `finish`, or
    /// after very many others.
    pub fn learn(&mut self, id: SchemaId, schema: Result<Arc<RegistrySchema>, String>) {
        self.schemas.learn(id, schema.as_deref().map_err(String::as_str), &self.rows);
    }

    pub fn rows(&self) -> usize {
        self.rows.count()
    }

    /// About the size of the block that `finish` would give. Costs an addition for each column.
    pub fn bytes(&self) -> usize {
        self.rows.bytes() + self.virtuals.rows.bytes()
    }

    /// The fields that good messages had and no column took, since the last call.
    pub fn take_unknown_keys(&mut self) -> u64 {
        std::mem::take(&mut self.rows.unknown_keys)
    }

    /// Gives the rows so far, with the columns in the order in which they were given, and starts afresh.
    pub fn finish(&mut self) -> Block {
        self.schemas.end_batch();
        let Block { rows, columns } = self.rows.finish();
        let mut groups = [columns.into_iter(), self.virtuals.rows.finish().columns.into_iter()];
        let columns = self.is_virtual.iter().filter_map(|is_virtual| groups[usize::from(*is_virtual)].next());
        Block { rows, columns: columns.collect() }
    }
}

#[cfg(test)]
mod agreement;
#[cfg(test)]
mod properties;
#[cfg(test)]
pub(crate) mod samples;
#[cfg(test)]
mod tests;
