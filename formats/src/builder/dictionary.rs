//! The distinct values of a `LowCardinality(String)` column.

use arrow::array::StringArray;

use super::checked_offset;
use crate::error::Result;
use crate::interner::Interner;

#[derive(Default)]
pub(super) struct Dictionary {
    values: Interner,
    /// The row that brought each value, so that rows which are taken back leave nothing behind.
    first_rows: Vec<usize>,
}

impl Dictionary {
    #[inline(always)]
    pub fn code_of(&mut self, text: &str, row: usize) -> Result<i32> {
        if let Some(code) = self.values.find(text) {
            return Ok(code as i32);
        }
        checked_offset(self.values.text_bytes() + text.len())?;
        Ok(self.add(text, row))
    }

    pub fn code_of_empty(&mut self, row: usize) -> i32 {
        self.values.find("").map_or_else(|| self.add("", row), |code| code as i32)
    }

    /// Under 2 GiB of text cannot make as many as 2^31 distinct values, so a code always fits.
    #[cold]
    fn add(&mut self, text: &str, row: usize) -> i32 {
        self.first_rows.push(row);
        self.values.add(text) as i32
    }

    pub fn bytes(&self) -> usize {
        self.values.text_bytes() + self.values.len() * size_of::<i32>()
    }

    pub fn truncate(&mut self, rows: usize) {
        let kept = self.first_rows.partition_point(|first_row| *first_row < rows);
        self.first_rows.truncate(kept);
        self.values.truncate(kept);
    }

    pub fn finish(&mut self) -> StringArray {
        StringArray::from_iter_values(std::mem::take(self).values.iter())
    }
}
