//! Parquet, and Arrow's file and stream formats. Each library writes to a buffer, which is emptied after every batch.

use std::fmt::Display;

use arrow::array::{ArrayRef, RecordBatch, new_empty_array};
use arrow::datatypes::TimeUnit;
use arrow::ipc::writer::{FileWriter, StreamWriter};
use parquet::arrow::ArrowWriter;

use super::portable::Portable;
use super::{OutputFormat, parquet_file};
use crate::NamedType;
use crate::error::{Error, Result};

pub(super) struct BinaryWriter {
    portable: Portable,
    sink: Sink,
}

enum Sink {
    Parquet(ArrowWriter<Vec<u8>>),
    File(FileWriter<Vec<u8>>),
    Stream(StreamWriter<Vec<u8>>),
}

impl BinaryWriter {
    pub fn new(format: OutputFormat, columns: &[NamedType]) -> Result<Self> {
        // Parquet has no timestamps in seconds.
        let coarsest_unit = if format == OutputFormat::Parquet { TimeUnit::Millisecond } else { TimeUnit::Second };
        let portable = Portable { coarsest_unit };
        let no_rows: Vec<ArrayRef> = columns.iter().map(|column| new_empty_array(&column.ty.arrow_type())).collect();
        let schema = portable.batch(columns, &no_rows)?.schema();
        let sink = match format {
            OutputFormat::Parquet => Sink::Parquet(parquet_file::writer(schema).map_err(failure)?),
            OutputFormat::Arrow => Sink::File(FileWriter::try_new(Vec::new(), &schema).map_err(failure)?),
            _ => Sink::Stream(StreamWriter::try_new(Vec::new(), &schema).map_err(failure)?),
        };
        Ok(Self { portable, sink })
    }

    pub fn write(&mut self, columns: &[NamedType], batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        let batch = self.portable.batch(columns, batch.columns())?;
        match &mut self.sink {
            Sink::Parquet(writer) => parquet_file::write(writer, &batch).map_err(failure)?,
            Sink::File(writer) => writer.write(&batch).map_err(failure)?,
            Sink::Stream(writer) => writer.write(&batch).map_err(failure)?,
        }
        out.append(self.written());
        Ok(())
    }

    pub fn finish(&mut self, out: &mut Vec<u8>) -> Result<()> {
        match &mut self.sink {
            Sink::Parquet(writer) => writer.finish().map(drop).map_err(failure)?,
            Sink::File(writer) => writer.finish().map_err(failure)?,
            Sink::Stream(writer) => writer.finish().map_err(failure)?,
        }
        out.append(self.written());
        Ok(())
    }

    fn written(&mut self) -> &mut Vec<u8> {
        match &mut self.sink {
            Sink::Parquet(writer) => writer.inner_mut(),
            Sink::File(writer) => writer.get_mut(),
            Sink::Stream(writer) => writer.get_mut(),
        }
    }
}

pub(super) fn failure(cause: impl Display) -> Error {
    Error::new(format_args!("cannot write the result in this format: {cause}"))
}
