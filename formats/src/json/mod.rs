//! Decodes JSON straight into columns, in one pass and with no tree.

mod cursor;
mod extract;
mod gather;
mod keys;
mod members;
mod number;
mod reader;
mod string;
mod value;
pub(crate) mod writing;

pub(crate) use self::extract::connect_wrapper;
pub use self::extract::{JsonStep, json_at, json_members};
pub(crate) use self::members::Members;
pub(crate) use self::number::number_at;
pub(crate) use self::reader::JsonReader;
use crate::error::Result;
use crate::message::Rows;
use crate::{Block, InputColumn};

/// Reads JSON that comes from no topic, and so has no mapping: the body of an insert.
pub struct JsonDecoder {
    reader: JsonReader,
    rows: Rows,
}

impl JsonDecoder {
    pub fn new(columns: &[InputColumn]) -> Self {
        let rows = Rows::new(columns);
        Self { reader: JsonReader::new(&rows), rows }
    }

    /// Appends all the rows of a message and counts them, or else appends none.
    pub fn decode(&mut self, message: &[u8]) -> Result<usize> {
        let before = self.rows.checkpoint();
        self.reader.decode(message, &mut self.rows).inspect_err(|_| self.rows.roll_back(before))?;
        Ok(self.rows.count() - before.count)
    }

    pub fn rows(&self) -> usize {
        self.rows.count()
    }

    /// About the size of the block that `finish` would give. Costs an addition for each column.
    pub fn bytes(&self) -> usize {
        self.rows.bytes()
    }

    /// The keys that good messages had and no column took, since the last call.
    pub fn take_unknown_keys(&mut self) -> u64 {
        std::mem::take(&mut self.rows.unknown_keys)
    }

    /// Gives the rows so far, and starts afresh.
    pub fn finish(&mut self) -> Block {
        self.reader.forget();
        self.rows.finish()
    }
}

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
