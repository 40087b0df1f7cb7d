//! The Arrow layout of each type. Parts are written from these layouts, so they are part of the stored format.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, TimeUnit};

use super::{ColumnType, NamedType, TupleField};

impl ColumnType {
    /// Only a top-level `LowCardinality` string is a dictionary. Its NULLs are in the keys, never in the values.
    pub fn arrow_type(&self) -> DataType {
        match self {
            Self::SimpleAggregateFunction { value, .. } => value.arrow_type(),
            Self::LowCardinality(inner) if *inner.base() == Self::String => {
                DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8))
            }
            other => other.flat_arrow_type(),
        }
    }

    pub fn arrow_field(&self, name: &str) -> Field {
        Field::new(name, self.arrow_type(), self.is_nullable())
    }

    /// The field of the items in an `Array` of this type.
    pub fn arrow_item(&self) -> FieldRef {
        Arc::new(self.nested_field("element"))
    }

    /// The field of the entries in a `Map`.
    pub fn arrow_entries(key: &Self, value: &Self) -> FieldRef {
        let pair = Fields::from(vec![Field::new("key", key.flat_arrow_type(), false), value.nested_field("value")]);
        Arc::new(Field::new("key_value", DataType::Struct(pair), false))
    }

    /// The fields of a `Tuple`. Unnamed ones are called `1`, `2`...
    pub fn arrow_members(members: &[TupleField]) -> Fields {
        let field = |(index, member): (usize, &TupleField)| {
            member.ty.nested_field(&member.name.clone().unwrap_or_else(|| (index + 1).to_string()))
        };
        members.iter().enumerate().map(field).collect()
    }

    /// The stored units in one second of a `DateTime` or `DateTime64`: the precision, rounded up to an Arrow unit.
    pub fn ticks_per_second(&self) -> i64 {
        match self.time_unit() {
            TimeUnit::Second => 1,
            TimeUnit::Millisecond => 1_000,
            TimeUnit::Microsecond => 1_000_000,
            TimeUnit::Nanosecond => 1_000_000_000,
        }
    }

    fn time_unit(&self) -> TimeUnit {
        match self.base() {
            Self::DateTime64 { precision: 0..=3, .. } => TimeUnit::Millisecond,
            Self::DateTime64 { precision: 4..=6, .. } => TimeUnit::Microsecond,
            Self::DateTime64 { .. } => TimeUnit::Nanosecond,
            _ => TimeUnit::Second,
        }
    }

    fn nested_field(&self, name: &str) -> Field {
        Field::new(name, self.flat_arrow_type(), self.is_nullable() || *self == Self::Nothing)
    }

    fn flat_arrow_type(&self) -> DataType {
        match self {
            Self::Nothing => DataType::Null,
            Self::Bool => DataType::Boolean,
            Self::UInt8 => DataType::UInt8,
            Self::UInt16 => DataType::UInt16,
            Self::UInt32 | Self::Ipv4 => DataType::UInt32,
            Self::UInt64 => DataType::UInt64,
            Self::Int8 => DataType::Int8,
            Self::Int16 | Self::Enum(_) => DataType::Int16,
            Self::Int32 => DataType::Int32,
            Self::Int64 | Self::Interval(_) => DataType::Int64,
            Self::Float32 => DataType::Float32,
            Self::Float64 => DataType::Float64,
            Self::Decimal { precision, scale } => DataType::Decimal128(*precision, *scale as i8),
            Self::String => DataType::Utf8,
            Self::FixedString(bytes) => DataType::FixedSizeBinary(*bytes as i32),
            Self::Uuid | Self::Ipv6 => DataType::FixedSizeBinary(16),
            Self::Date | Self::Date32 => DataType::Date32,
            // Values are instants. The zone to show them in is the column type's business.
            Self::DateTime(_) | Self::DateTime64 { .. } => DataType::Timestamp(self.time_unit(), Some("UTC".into())),
            Self::Nullable(inner) | Self::LowCardinality(inner) => inner.flat_arrow_type(),
            Self::SimpleAggregateFunction { value, .. } => value.flat_arrow_type(),
            Self::Array(item) => DataType::List(item.arrow_item()),
            Self::Map(key, value) => DataType::Map(Self::arrow_entries(key, value), false),
            Self::Tuple(members) => DataType::Struct(Self::arrow_members(members)),
            Self::AggregateFunction(_) => DataType::LargeBinary,
        }
    }
}

impl NamedType {
    pub fn arrow_field(&self) -> Field {
        self.ty.arrow_field(&self.name)
    }
}
