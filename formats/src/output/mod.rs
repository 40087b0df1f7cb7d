//! Writes a query's result, a batch at a time.

mod format;
mod frame;

use std::time::Duration;

use arrow::array::RecordBatch;

pub use self::format::OutputFormat;
use self::frame::Frame;
use crate::error::{Error, Result};
use crate::print::printer;
use crate::{NamedType, quote_identifier};

pub struct OutputWriter {
    /// Its header is emptied once written.
    frame: Option<Frame>,
    columns: Vec<NamedType>,
    rows: usize,
}

impl OutputWriter {
    pub fn new(format: OutputFormat, columns: &[NamedType]) -> Self {
        Self { frame: Frame::new(format, columns), columns: columns.to_vec(), rows: 0 }
    }

    /// Appends the batch's rows, after the header if this is the first call. After an error `out` is as it was.
    pub fn write(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        let Some(frame) = &mut self.frame else { return Ok(()) };
        if batch.num_columns() != self.columns.len() {
            let (given, expected) = (batch.num_columns(), self.columns.len());
            return Err(Error::new(format_args!("a batch has {given} columns, but the result has {expected}")));
        }
        let printers = self.columns.iter().zip(batch.columns()).map(|(column, values)| {
            printer(&column.ty, values.as_ref(), frame.style)
                .map_err(|error| error.within(format_args!("column {}", quote_identifier(&column.name))))
        });
        let printers = printers.collect::<Result<Vec<_>>>()?;

        out.append(&mut frame.header);
        let start = out.len();
        for row in 0..batch.num_rows() {
            if self.rows > 0 {
                append_short(frame.between_rows, out);
            }
            for (label, print) in frame.labels.iter().zip(&printers) {
                append_short(label, out);
                print(row, out);
            }
            append_short(frame.row_end, out);
            self.rows += 1;
        }
        // A `FixedString` may hold any bytes, and one bad byte must not spoil a whole document.
        if frame.is_document && simdutf8::basic::from_utf8(&out[start..]).is_err() {
            let rows = out.split_off(start);
            out.extend_from_slice(String::from_utf8_lossy(&rows).as_bytes());
        }
        Ok(())
    }

    /// Appends the footer, after the header if nothing has been written.
    pub fn finish(&mut self, elapsed: Duration, out: &mut Vec<u8>) {
        if let Some(frame) = &mut self.frame {
            out.append(&mut frame.header);
            frame.write_footer(self.rows, elapsed, out);
        }
    }
}

/// Most separators are too short to be worth a call to `memcpy`.
#[inline(always)]
fn append_short(bytes: &[u8], out: &mut Vec<u8>) {
    match bytes {
        [] => {}
        [byte] => out.push(*byte),
        _ => out.extend_from_slice(bytes),
    }
}

#[cfg(test)]
mod tests;
