//! A row for each bucket and group, made a batch at a time from the rows that have data.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::{SortColumn, SortOptions, lexsort_to_indices, take};
use futures::{StreamExt, stream};
use rollhouse_formats::NamedType;
use rollhouse_sql::{Expr, SortKey};

use crate::execute::for_arrow;
use crate::rows::arrow_schema;
use crate::{Result, Rows};

const BATCH_ROWS: usize = 8192;

/// Cells are numbered by bucket and then by group, which is the default order.
pub(super) struct Grid {
    pub columns: Vec<NamedType>,
    pub values: Vec<ValuesBy>,
    pub groups: u32,
    /// For each cell, its position in the arrays of [`ValuesBy::Row`].
    pub rows: Vec<u32>,
}

pub(super) enum ValuesBy {
    Bucket(ArrayRef),
    Group(ArrayRef),
    Row(ArrayRef),
}

impl Grid {
    /// `order` lists columns, each with whether it descends.
    pub fn into_rows(self, order: &[(usize, bool)], limit: Option<usize>) -> Result<Rows> {
        let cells = self.ordered_cells(order, limit)?;
        let (columns, schema) = (self.columns.clone(), arrow_schema(&self.columns));
        let batches = (0..cells.len()).step_by(BATCH_ROWS).map(move |start| {
            let cells = &cells[start..cells.len().min(start + BATCH_ROWS)];
            let values = (0..self.columns.len()).map(|column| self.column(column, cells));
            Ok(RecordBatch::try_new(schema.clone(), values.collect::<Result<_>>()?)?)
        });
        Ok(Rows { columns, batches: stream::iter(batches).boxed() })
    }

    fn ordered_cells(&self, order: &[(usize, bool)], limit: Option<usize>) -> Result<Vec<u32>> {
        let cells: Vec<_> = (0..self.rows.len() as u32).collect();
        if order.is_empty() {
            return Ok(cells.into_iter().take(limit.unwrap_or(usize::MAX)).collect());
        }
        let by =
            |values, descending| SortColumn { values, options: Some(SortOptions { descending, nulls_first: false }) };
        let mut keys = Vec::new();
        for &(column, descending) in order {
            let (values, ty) = (self.column(column, &cells)?, &self.columns[column].ty);
            for part in for_arrow(SortKey { key: Expr::column(0, ty.clone()), descending, nulls_first: false })? {
                keys.push(by(part.key.evaluate(std::slice::from_ref(&values), cells.len())?, part.descending));
            }
        }
        keys.push(by(Arc::new(UInt32Array::from(cells)), false));
        Ok(lexsort_to_indices(&keys, limit)?.values().to_vec())
    }

    fn column(&self, column: usize, cells: &[u32]) -> Result<ArrayRef> {
        let cells = cells.iter();
        let (values, positions): (_, UInt32Array) = match &self.values[column] {
            ValuesBy::Bucket(values) => (values, cells.map(|cell| cell / self.groups).collect()),
            ValuesBy::Group(values) => (values, cells.map(|cell| cell % self.groups).collect()),
            ValuesBy::Row(values) => (values, cells.map(|cell| self.rows[*cell as usize]).collect()),
        };
        Ok(take(values, &positions, None)?)
    }
}
