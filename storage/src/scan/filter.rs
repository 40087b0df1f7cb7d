//! Applies conditions to batches exactly.
//!
//! A `String` column may arrive as codes into its stored dictionary. A condition on that column alone is then
//! evaluated once for each distinct value, and only the rows that pass are spelt out.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, NullArray, RecordBatch, RecordBatchOptions};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{FilterBuilder, take};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use rollhouse_sql::Expr;

use crate::Result;
use crate::part::unpack;

/// When no more than one row in this many is left, dropping the others costs less than testing them further.
const SPARSE: usize = 8;

pub(super) struct Filter {
    conditions: Vec<Condition>,
    /// The types that conditions expect.
    schema: SchemaRef,
    /// The columns that are needed afterwards. The others are not copied, and come out with the type `Null`.
    wanted: Vec<bool>,
    output_schema: SchemaRef,
}

struct Condition {
    expr: Expr,
    columns: Vec<usize>,
    /// The last dictionary seen, and the result for each of its values unless the condition fails on one.
    by_value: Option<(ArrayRef, Option<ArrayRef>)>,
}

struct Rows {
    columns: Vec<ArrayRef>,
    count: usize,
}

impl Filter {
    pub fn new(conditions: &[Expr], schema: SchemaRef, wanted: Vec<bool>) -> Self {
        let condition = |expr: &Expr| Condition {
            expr: expr.clone(),
            columns: expr.columns().into_iter().collect(),
            by_value: None,
        };
        let fields = schema.fields().iter().zip(&wanted).map(|(field, &wanted)| match wanted {
            true => field.clone(),
            false => Arc::new(Field::new(field.name(), DataType::Null, true)),
        });
        let output_schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        Self { conditions: conditions.iter().map(condition).collect(), schema, wanted, output_schema }
    }

    pub fn apply(&mut self, batch: RecordBatch) -> Result<RecordBatch> {
        if self.conditions.is_empty() {
            return Ok(batch);
        }
        let mut rows = Rows { count: batch.num_rows(), columns: batch.columns().to_vec() };
        let mut passing = BooleanBuffer::new_set(rows.count);
        for condition in &mut self.conditions {
            let left = passing.count_set_bits();
            if left == 0 {
                break;
            }
            // A failure counts only if it is on a row that the earlier conditions let through.
            let on_all_rows = (left * SPARSE > rows.count).then(|| condition.evaluate(&mut rows, &self.schema));
            passing = match on_all_rows {
                Some(Ok(result)) => &passing & &result,
                _ => {
                    rows.retain(passing)?;
                    condition.evaluate(&mut rows, &self.schema)?
                }
            };
        }
        for (column, _) in rows.columns.iter_mut().zip(&self.wanted).filter(|(_, wanted)| !**wanted) {
            *column = Arc::new(NullArray::new(rows.count));
        }
        rows.retain(passing)?;
        (0..rows.columns.len()).try_for_each(|column| rows.spell_out(column, &self.schema))?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows.count));
        Ok(RecordBatch::try_new_with_options(self.output_schema.clone(), rows.columns, &options)?)
    }
}

impl Condition {
    fn evaluate(&mut self, rows: &mut Rows, schema: &Schema) -> Result<BooleanBuffer> {
        let result = match self.evaluate_by_value(rows, schema)? {
            Some(result) => result,
            None => {
                self.columns.iter().try_for_each(|&column| rows.spell_out(column, schema))?;
                self.expr.evaluate(&rows.columns, rows.count)?
            }
        };
        let result = result.as_boolean();
        Ok(result.nulls().map_or_else(|| result.values().clone(), |nulls| result.values() & nulls.inner()))
    }

    fn evaluate_by_value(&mut self, rows: &Rows, schema: &Schema) -> Result<Option<ArrayRef>> {
        let &[column] = self.columns.as_slice() else { return Ok(None) };
        if !rows.is_coded(column, schema) || !self.expr.is_deterministic() {
            return Ok(None);
        }
        let coded = rows.columns[column].as_any_dictionary();
        let values = coded.values();
        let (_, results) = match &mut self.by_value {
            Some(known) if Arc::ptr_eq(&known.0, values) => known,
            other => {
                let results = self.expr.map_columns(&|_| 0).evaluate(std::slice::from_ref(values), values.len());
                other.insert((values.clone(), results.ok()))
            }
        };
        Ok(results.as_ref().map(|results| take(results, coded.keys(), None)).transpose()?)
    }
}

impl Rows {
    fn is_coded(&self, column: usize, schema: &Schema) -> bool {
        *schema.field(column).data_type() == DataType::Utf8 && self.columns[column].as_any_dictionary_opt().is_some()
    }

    fn spell_out(&mut self, column: usize, schema: &Schema) -> Result<()> {
        if self.is_coded(column, schema) {
            self.columns[column] = unpack(&self.columns[column])?;
        }
        Ok(())
    }

    fn retain(&mut self, passing: BooleanBuffer) -> Result<()> {
        let mut builder = FilterBuilder::new(&BooleanArray::from(passing));
        if self.columns.iter().filter(|column| *column.data_type() != DataType::Null).count() > 1 {
            builder = builder.optimize();
        }
        let predicate = builder.build();
        for column in &mut self.columns {
            *column = match column.data_type() {
                // Arrow would copy these run by run, which costs more than filtering values does.
                DataType::Null => Arc::new(NullArray::new(predicate.count())),
                _ => predicate.filter(column)?,
            };
        }
        self.count = predicate.count();
        Ok(())
    }
}
