//! Writes a query's result, a batch at a time.

mod binary;
mod format;
mod frame;
mod parquet_file;
mod portable;
mod text;

use std::time::Duration;

use arrow::array::RecordBatch;

use self::binary::BinaryWriter;
pub use self::format::OutputFormat;
use self::frame::Frame;
use self::text::TextWriter;
use crate::NamedType;
use crate::error::{Error, Result};

pub struct OutputWriter {
    encoding: Encoding,
    columns: Vec<NamedType>,
}

enum Encoding {
    Text(TextWriter),
    /// An error here is of columns that the format cannot hold. The first write reports it, as in the text formats.
    Binary(Result<Box<BinaryWriter>>),
    Nothing,
}

impl OutputWriter {
    pub fn new(format: OutputFormat, columns: &[NamedType]) -> Self {
        let encoding = match (format, Frame::new(format, columns)) {
            (OutputFormat::Null, _) => Encoding::Nothing,
            (_, Some(frame)) => Encoding::Text(TextWriter::new(frame)),
            (_, None) => Encoding::Binary(BinaryWriter::new(format, columns).map(Box::new)),
        };
        Self { encoding, columns: columns.to_vec() }
    }

    /// Appends the batch's rows, after the header if this is the first call; Parquet holds them until a row group is
    /// full. After an error `out` is as it was.
    pub fn write(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        if batch.num_columns() != self.columns.len() {
            let (given, expected) = (batch.num_columns(), self.columns.len());
            return Err(Error::new(format_args!("a batch has {given} columns, but the result has {expected}")));
        }
        match &mut self.encoding {
            Encoding::Text(writer) => writer.write(&self.columns, batch, out),
            Encoding::Binary(Ok(writer)) => writer.write(&self.columns, batch, out),
            Encoding::Binary(Err(error)) => Err(error.clone()),
            Encoding::Nothing => Ok(()),
        }
    }

    /// Appends the footer, after the header if nothing has been written.
    pub fn finish(&mut self, elapsed: Duration, out: &mut Vec<u8>) -> Result<()> {
        match &mut self.encoding {
            Encoding::Text(writer) => writer.finish(elapsed, out),
            Encoding::Binary(Ok(writer)) => writer.finish(out)?,
            Encoding::Binary(Err(error)) => return Err(error.clone()),
            Encoding::Nothing => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
