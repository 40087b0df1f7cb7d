//! Rows on their way into a table, before defaults are filled in.

use arrow::array::{ArrayRef, BooleanArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter;
use arrow::error::ArrowError;

/// Some of a table's columns, by name, each already of the table's type.
#[derive(Clone, Debug)]
pub struct Block {
    pub rows: usize,
    pub columns: Vec<BlockColumn>,
}

#[derive(Clone, Debug)]
pub struct BlockColumn {
    pub name: String,
    pub values: ArrayRef,
    /// The rows that gave no value, and so take the column's `DEFAULT`. `None` if there are none.
    pub missing: Option<BooleanBuffer>,
}

impl BlockColumn {
    pub fn complete(name: impl Into<String>, values: ArrayRef) -> Self {
        Self { name: name.into(), values, missing: None }
    }
}

impl Block {
    pub fn slice(&self, offset: usize, rows: usize) -> Self {
        let columns = self.columns.iter().map(|column| BlockColumn {
            name: column.name.clone(),
            values: column.values.slice(offset, rows),
            missing: column.missing.as_ref().map(|missing| missing.slice(offset, rows)),
        });
        Self { rows, columns: columns.collect() }
    }

    pub fn filter(&self, keep: &BooleanArray) -> Result<Self, ArrowError> {
        let columns = self.columns.iter().map(|column| {
            let kept = |missing: &BooleanBuffer| keep.values().set_indices().map(|row| missing.value(row)).collect();
            let missing = column.missing.as_ref().map(kept);
            Ok(BlockColumn { name: column.name.clone(), values: filter(&column.values, keep)?, missing })
        });
        Ok(Self { rows: keep.true_count(), columns: columns.collect::<Result<_, ArrowError>>()? })
    }
}
