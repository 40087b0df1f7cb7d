//! Our typed expressions as DataFusion's.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Schema};
use datafusion_common::Result as OperatorResult;
use datafusion_physical_plan::expressions::Column;
use datafusion_physical_plan::{ColumnarValue, PhysicalExpr};
use rollhouse_sql::Expr;

use super::Operator;
use crate::{Error, Result};

pub(super) fn physical(expr: &Expr, input: &Operator) -> Result<Arc<dyn PhysicalExpr>> {
    let schema = input.schema();
    let column = |index: usize| Arc::new(Column::new(schema.field(index).name(), index)) as Arc<dyn PhysicalExpr>;
    if let Some(index) = expr.as_column() {
        return Ok(column(index));
    }
    let read: Vec<_> = expr.columns().into_iter().collect();
    let expr = expr.narrowed_to(&read);
    Ok(Arc::new(Computed { expr, inputs: read.into_iter().map(column).collect() }))
}

/// The columns are children, so that DataFusion can follow an ordering through a projection.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Computed {
    expr: Expr,
    inputs: Vec<Arc<dyn PhysicalExpr>>,
}

impl Display for Computed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.expr.fmt(f)
    }
}

impl PhysicalExpr for Computed {
    fn data_type(&self, _: &Schema) -> OperatorResult<DataType> {
        Ok(self.expr.ty().arrow_type())
    }

    fn nullable(&self, _: &Schema) -> OperatorResult<bool> {
        Ok(true)
    }

    fn evaluate(&self, batch: &RecordBatch) -> OperatorResult<ColumnarValue> {
        let columns = self.inputs.iter().map(|input| input.evaluate(batch)?.into_array(batch.num_rows()));
        let columns = columns.collect::<OperatorResult<Vec<_>>>()?;
        Ok(ColumnarValue::Array(self.expr.evaluate(&columns, batch.num_rows()).map_err(Error::from)?))
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        self.inputs.iter().collect()
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Arc<dyn PhysicalExpr>>) -> OperatorResult<Arc<dyn PhysicalExpr>> {
        Ok(Arc::new(Self { expr: self.expr.clone(), inputs }))
    }

    fn is_volatile_node(&self) -> bool {
        !self.expr.is_deterministic()
    }

    fn fmt_sql(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
