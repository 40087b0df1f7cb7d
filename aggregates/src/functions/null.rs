//! Stands in for a function of the literal NULL. Every row is skipped before it gets here.

use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray};
use rollhouse_formats::ColumnType;

use crate::encoding::Reader;
use crate::error::{Damaged, Result};
use crate::function::{Function, Kernel};

pub(crate) fn always_null() -> Arc<dyn Kernel> {
    Arc::new(AlwaysNull)
}

struct AlwaysNull;

impl Function for AlwaysNull {
    type State = ();

    fn result_type(&self) -> ColumnType {
        ColumnType::Nothing.nullable()
    }

    fn update(&self, _: &mut [()], _: &[ArrayRef], _: &[usize]) -> Result<()> {
        Ok(())
    }

    fn merge(&self, (): &mut (), _: &mut Reader<'_>) -> Result<(), Damaged> {
        Ok(())
    }

    fn write(&self, (): (), _: &mut Vec<u8>) {}

    fn finish(&self, states: Vec<()>) -> Result<ArrayRef> {
        Ok(Arc::new(NullArray::new(states.len())))
    }
}
