//! Whole columns of a type's default.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int16Array, StructArray, make_array, new_null_array};
use arrow::datatypes::DataType;

use super::ColumnBuilder;
use crate::ColumnType;

/// `rows` of the type's default: zero, empty, the first variant, or NULL if it is `Nullable`.
pub fn default_column(ty: &ColumnType, rows: usize) -> ArrayRef {
    ColumnBuilder::new(ty).defaults(rows)
}

impl ColumnBuilder {
    /// Arrow makes NULLs from zeroed buffers, and without their mask most of those are the default.
    fn defaults(mut self, rows: usize) -> ArrayRef {
        let zeros = new_null_array(&self.data_type, rows).to_data().into_builder();
        let defaults = match (&self.base, &self.data_type) {
            (_, DataType::Dictionary(..)) => {
                self.dictionary.code_of_empty(0);
                let data = zeros.child_data(vec![self.dictionary.finish().into()]);
                if self.nullable { data } else { data.nulls(None) }
            }
            _ if self.nullable => zeros,
            (ColumnType::Enum(kind), _) => {
                return Arc::new(Int16Array::from_value(kind.variants.first().map_or(0, |(_, number)| *number), rows));
            }
            (_, DataType::Struct(fields)) => {
                let members = self.children.into_iter().map(|member| member.defaults(rows)).collect();
                let tuples = StructArray::try_new_with_length(fields.clone(), members, None, rows);
                return Arc::new(tuples.expect("each member has its field's type and every row"));
            }
            _ => zeros.nulls(None),
        };
        make_array(defaults.build().expect("zeros are valid values, offsets and codes"))
    }
}
