//! `uniq`. The hashes are part of the stored format.

use std::sync::Arc;

use arrow::array::{ArrayRef, UInt64Array};
use rollhouse_formats::ColumnType;
use xxhash_rust::xxh3::xxh3_64;

use crate::encoding::{Missing, Reader, ValueWriter};
use crate::error::{Damaged, Result};
use crate::function::{Definition, Function};
use crate::number::for_each_number;
use crate::sketches::Distinct;

pub(super) const DEFINITIONS: &[Definition] = &[Definition {
    argument_count: 1..=usize::MAX,
    counts: true,
    ..Definition::new("uniq", |call| Ok(Arc::new(Uniq { of_integers: is_one_integer(call.arguments) })))
}];

/// Whether a row is told from any other by one 64-bit integer.
pub(super) fn is_one_integer(arguments: &[ColumnType]) -> bool {
    use ColumnType::{Bool, Enum, Ipv4};
    matches!(arguments, [ty] if ty.is_integer() || ty.is_temporal() || matches!(ty, Bool | Enum(_) | Ipv4))
}

struct Uniq {
    of_integers: bool,
}

impl Function for Uniq {
    type State = Distinct;

    fn result_type(&self) -> ColumnType {
        ColumnType::UInt64
    }

    fn update(&self, states: &mut [Distinct], arguments: &[ArrayRef], groups: &[usize]) -> Result<()> {
        if self.of_integers {
            let add = |state: &mut Distinct, value: u64| state.add(xxh3_64(&value.to_le_bytes()));
            return for_each_number(states, &arguments[0], groups, add);
        }
        let values = ValueWriter::new(arguments, Missing::Last)?;
        let mut scratch = Vec::new();
        for (row, &group) in groups.iter().enumerate() {
            states[group].add(xxh3_64(values.bytes(row, &mut scratch)));
        }
        Ok(())
    }

    fn merge(&self, state: &mut Distinct, stored: &mut Reader<'_>) -> Result<(), Damaged> {
        state.merge(stored)
    }

    fn write(&self, state: Distinct, out: &mut Vec<u8>) {
        state.write(out);
    }

    fn finish(&self, states: Vec<Distinct>) -> Result<ArrayRef> {
        Ok(Arc::new(UInt64Array::from_iter_values(states.into_iter().map(Distinct::count))))
    }

    fn heap_bytes(state: &Distinct) -> usize {
        state.heap_bytes()
    }
}
