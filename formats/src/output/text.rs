//! The formats that are text.

use std::time::Duration;

use arrow::array::RecordBatch;

use super::frame::Frame;
use crate::error::Result;
use crate::print::printer;
use crate::{NamedType, quote_identifier};

pub(super) struct TextWriter {
    /// Its header is emptied once written.
    frame: Frame,
    rows: usize,
}

impl TextWriter {
    pub fn new(frame: Frame) -> Self {
        Self { frame, rows: 0 }
    }

    pub fn write(&mut self, columns: &[NamedType], batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        let printers = columns.iter().zip(batch.columns()).map(|(column, values)| {
            printer(&column.ty, values.as_ref(), self.frame.style)
                .map_err(|error| error.within(format_args!("column {}", quote_identifier(&column.name))))
        });
        let printers = printers.collect::<Result<Vec<_>>>()?;

        out.append(&mut self.frame.header);
        let start = out.len();
        for row in 0..batch.num_rows() {
            if self.rows > 0 {
                append_short(self.frame.between_rows, out);
            }
            for (label, print) in self.frame.labels.iter().zip(&printers) {
                append_short(label, out);
                print(row, out);
            }
            append_short(self.frame.row_end, out);
            self.rows += 1;
        }
        // A `FixedString` may hold any bytes, and one bad byte must not spoil a whole document.
        if self.frame.is_document && simdutf8::basic::from_utf8(&out[start..]).is_err() {
            let rows = out.split_off(start);
            out.extend_from_slice(String::from_utf8_lossy(&rows).as_bytes());
        }
        Ok(())
    }

    pub fn finish(&mut self, elapsed: Duration, out: &mut Vec<u8>) {
        out.append(&mut self.frame.header);
        self.frame.write_footer(self.rows, elapsed, out);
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
