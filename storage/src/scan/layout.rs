//! Which columns a scan decodes, and its expressions in terms of those.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;
use rollhouse_config::Table;
use rollhouse_sql::{ErrorKind, Expr};

use super::filter::Filter;
use crate::Result;

pub(super) struct Layout {
    /// Of the table, ascending. Everything below refers to positions in this list.
    pub columns: Arc<[usize]>,
    pub sort_keys: Vec<Expr>,
    pub schema: SchemaRef,
    pub merges: bool,
    before_fold: Vec<Expr>,
    after_fold: Vec<Expr>,
    output: Vec<usize>,
    output_schema: SchemaRef,
}

impl Layout {
    /// For reading one part at a time.
    pub fn alone(table: &Table, output: &[usize], conditions: &[Expr]) -> Result<Self> {
        Self::new(table, output, false, conditions, &[])
    }

    /// For merging parts, with conditions to apply before that and after.
    pub fn merged(table: &Table, output: &[usize], before: &[Expr], after: &[Expr]) -> Result<Self> {
        Self::new(table, output, true, before, after)
    }

    fn new(table: &Table, output: &[usize], merges: bool, before: &[Expr], after: &[Expr]) -> Result<Self> {
        let sort_keys = if merges { table.order_by.as_slice() } else { &[] };
        let read = sort_keys.iter().chain(before).chain(after).flat_map(Expr::columns);
        let read = read.chain([table.sign_column(), table.version_column()].into_iter().flatten().filter(|_| merges));
        let columns: Arc<[usize]> = read.chain(output.iter().copied()).collect::<BTreeSet<_>>().into_iter().collect();
        if let Some(column) = columns.last().filter(|&&column| column >= table.columns.len()) {
            return Err(ErrorKind::UnknownColumn.error(format!("{} has no column number {column}", table.name)).into());
        }
        let position = |column: usize| columns.partition_point(|&other| other < column);
        let moved = |exprs: &[Expr]| exprs.iter().map(|expr| expr.map_columns(&position)).collect();
        Ok(Self {
            sort_keys: moved(sort_keys),
            schema: Arc::new(table.arrow_schema.project(&columns)?),
            merges,
            before_fold: moved(before),
            after_fold: moved(after),
            output: output.iter().map(|&column| position(column)).collect(),
            output_schema: Arc::new(table.arrow_schema.project(output)?),
            columns,
        })
    }

    /// For finding out only whether rows may meet the conditions that come before the fold. It stops short of one
    /// that could answer differently when the rows are read again.
    pub fn conditions_only(&self, table: &Table) -> Result<Self> {
        let over_table = |condition: &Expr| condition.map_columns(&|position| self.columns[position]);
        let repeatable = self.before_fold.iter().take_while(|condition| condition.is_deterministic());
        Self::alone(table, &[], &repeatable.map(over_table).collect::<Vec<_>>())
    }

    pub fn filters_before_fold(&self) -> bool {
        !self.before_fold.is_empty()
    }

    /// Its batches go to the fold if there is one, and else need only the columns of the output.
    pub fn filter_before_fold(&self) -> Filter {
        let wanted = (0..self.columns.len()).map(|column| self.merges || self.output.contains(&column));
        Filter::new(&self.before_fold, self.schema.clone(), wanted.collect())
    }

    pub fn filter_after_fold(&self) -> Filter {
        let wanted = (0..self.columns.len()).map(|column| self.output.contains(&column));
        Filter::new(&self.after_fold, self.schema.clone(), wanted.collect())
    }

    pub fn output(&self, rows: RecordBatch) -> Result<RecordBatch> {
        let columns = self.output.iter().map(|&column| rows.column(column).clone()).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(rows.num_rows()));
        Ok(RecordBatch::try_new_with_options(self.output_schema.clone(), columns, &options)?)
    }
}
