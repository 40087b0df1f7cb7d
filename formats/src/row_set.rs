//! A set of row numbers that costs nothing for the rows that are not in it.

use arrow::buffer::{BooleanBuffer, Buffer};

#[derive(Default)]
pub(crate) struct RowSet {
    /// One bit a row, up to the last row in the set.
    bits: Vec<u8>,
}

impl RowSet {
    pub fn insert(&mut self, row: usize) {
        if self.bits.len() <= row / 8 {
            self.bits.resize(row / 8 + 1, 0);
        }
        self.bits[row / 8] |= 1 << (row % 8);
    }

    #[inline]
    pub fn contains(&self, row: usize) -> bool {
        self.bits.get(row / 8).is_some_and(|byte| byte & 1 << (row % 8) != 0)
    }

    /// Removes every row from `rows` on.
    pub fn truncate(&mut self, rows: usize) {
        self.bits.truncate(rows / 8 + 1);
        if let Some(last) = self.bits.get_mut(rows / 8) {
            *last &= (1 << (rows % 8)) - 1;
        }
    }

    /// Empties the set into a mask of `rows` bits, or `None` if it has no rows.
    pub fn take(&mut self, rows: usize) -> Option<BooleanBuffer> {
        let mut bits = std::mem::take(&mut self.bits);
        bits.iter().any(|byte| *byte != 0).then(|| {
            bits.resize(rows.div_ceil(8), 0);
            BooleanBuffer::new(Buffer::from_vec(bits), 0, rows)
        })
    }
}
