//! Short ways for tests to name types and to look at values.

use std::sync::Arc;

use arrow::array::ArrayRef;

use crate::ColumnType::{self, *};
use crate::{AggregateSignature, EnumType, TupleField, text_column};

pub fn nullable(ty: ColumnType) -> ColumnType {
    Nullable(Box::new(ty))
}

pub fn low_cardinality(ty: ColumnType) -> ColumnType {
    LowCardinality(Box::new(ty))
}

pub fn array(item: ColumnType) -> ColumnType {
    Array(Box::new(item))
}

pub fn map(key: ColumnType, value: ColumnType) -> ColumnType {
    Map(Box::new(key), Box::new(value))
}

/// An empty name leaves a member unnamed.
pub fn tuple<const COUNT: usize>(members: [(&str, ColumnType); COUNT]) -> ColumnType {
    Tuple(members.map(|(name, ty)| TupleField { name: (!name.is_empty()).then(|| name.into()), ty }).into())
}

pub fn decimal(precision: u8, scale: u8) -> ColumnType {
    Decimal { precision, scale }
}

pub fn time64(precision: u8) -> ColumnType {
    DateTime64 { precision, zone: None }
}

pub fn levels() -> ColumnType {
    Enum(Arc::new(EnumType { wide: false, variants: vec![("low".into(), -1), ("it's high".into(), 5)] }))
}

pub fn uniq_state() -> ColumnType {
    let signature = AggregateSignature { function: "uniq".into(), parameters: Vec::new(), arguments: vec![UInt64] };
    AggregateFunction(Arc::new(signature))
}

/// Each value as text, once the array is known to be valid and of the type's layout.
pub fn texts(ty: &ColumnType, values: &ArrayRef) -> Vec<std::string::String> {
    assert_eq!(*values.data_type(), ty.arrow_type());
    values.to_data().validate_full().unwrap();
    text_column(ty, values).unwrap().iter().map(|text| text.unwrap_or("NULL").into()).collect()
}
