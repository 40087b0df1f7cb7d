//! Conversions of arrays, maps and tuples, each by an expression over what is inside.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StructArray};
use rollhouse_formats::{ColumnType, TupleField};

use super::{Mode, change_type};
use crate::Result;
use crate::expr::{Expr, Kernel};
use crate::functions::collections::{Items, list_array, map_array};

/// `None` if the shapes differ.
pub(super) fn kernel(from: &ColumnType, to: &ColumnType, mode: Mode) -> Result<Option<Kernel>> {
    use ColumnType::{Array, Map, Tuple};
    let part = |index, from: &ColumnType, to: &ColumnType| {
        change_type(Expr::column(index, from.plain().clone()), to.plain(), mode)
    };
    Ok(Some(match (from, to.clone()) {
        (Array(from_item), Array(item)) => {
            let conversion = part(0, from_item, &item)?;
            Kernel::strict(move |values, _| {
                let Items { offsets, values } = Items::of(&values[0].array);
                list_array(&item, offsets, conversion.evaluate(std::slice::from_ref(&values), values.len())?)
            })
        }
        (Map(from_key, from_value), Map(key, value)) => {
            let conversions = [part(0, from_key, &key)?, part(1, from_value, &value)?];
            Kernel::strict(move |values, _| {
                let Items { offsets, values } = Items::of(&values[0].array);
                map_array(&key, &value, offsets, convert_members(&conversions, &values)?)
            })
        }
        (Tuple(from_members), Tuple(members)) if from_members.len() == members.len() => {
            let named = |member: &TupleField| {
                from_members.iter().position(|from| from.name.is_some() && from.name == member.name)
            };
            let sources =
                members.iter().map(named).collect::<Option<Vec<_>>>().unwrap_or_else(|| (0..members.len()).collect());
            let conversions =
                sources.into_iter().zip(&members).map(|(source, to)| part(source, &from_members[source].ty, &to.ty));
            let conversions = conversions.collect::<Result<Vec<_>>>()?;
            let fields = ColumnType::arrow_members(&members);
            Kernel::strict(move |values, rows| {
                let columns = convert_members(&conversions, &values[0].array)?;
                Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), columns, None, rows)?))
            })
        }
        _ => return Ok(None),
    }))
}

fn convert_members(conversions: &[Expr], tuples: &ArrayRef) -> Result<Vec<ArrayRef>> {
    conversions.iter().map(|conversion| conversion.evaluate(tuples.as_struct().columns(), tuples.len())).collect()
}
