//! DataFusion fills the missing half of a joined row with NULLs, where ClickHouse gives each type's default.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::interleave;
use arrow::datatypes::{DataType, Schema};
use datafusion_common::Result;
use datafusion_physical_plan::{ColumnarValue, PhysicalExpr};
use rollhouse_formats::{ColumnType, default_column};

pub(super) fn or_default(input: Arc<dyn PhysicalExpr>, ty: &ColumnType) -> Arc<dyn PhysicalExpr> {
    Arc::new(OrDefault { inputs: vec![input], ty: ty.clone() })
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct OrDefault {
    /// Just one.
    inputs: Vec<Arc<dyn PhysicalExpr>>,
    ty: ColumnType,
}

impl Display for OrDefault {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "orDefault({})", self.inputs[0])
    }
}

impl PhysicalExpr for OrDefault {
    fn data_type(&self, _: &Schema) -> Result<DataType> {
        Ok(self.ty.arrow_type())
    }

    fn nullable(&self, _: &Schema) -> Result<bool> {
        Ok(true)
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        let values = self.inputs[0].evaluate(batch)?.into_array(batch.num_rows())?;
        let Some(nulls) = values.logical_nulls().filter(|nulls| nulls.null_count() > 0) else {
            return Ok(ColumnarValue::Array(values));
        };
        let picks = nulls.iter().enumerate().map(|(row, is_present)| if is_present { (0, row) } else { (1, 0) });
        Ok(ColumnarValue::Array(interleave(&[&values, &default_column(&self.ty, 1)], &picks.collect::<Vec<_>>())?))
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        self.inputs.iter().collect()
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Arc<dyn PhysicalExpr>>) -> Result<Arc<dyn PhysicalExpr>> {
        Ok(Arc::new(Self { inputs, ty: self.ty.clone() }))
    }

    fn fmt_sql(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
