//! ClickHouse's column types. Each has exactly one Arrow layout, given in `layout.rs`.

mod layout;
mod spelling;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub use chrono_tz::Tz;
pub use spelling::{quote_identifier, quote_string};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ColumnType {
    /// The type of no value: `NULL` is `Nullable(Nothing)` and `[]` is `Array(Nothing)`. Never stored.
    Nothing,
    Bool,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Int8,
    Int16,
    Int32,
    Int64,
    Float32,
    Float64,
    Decimal {
        precision: u8,
        scale: u8,
    },
    String,
    FixedString(usize),
    Uuid,
    Enum(Arc<EnumType>),
    Ipv4,
    Ipv6,
    Date,
    Date32,
    /// With no zone of its own, a time is read and shown in UTC.
    DateTime(Option<Tz>),
    DateTime64 {
        precision: u8,
        zone: Option<Tz>,
    },
    /// A count of units. Never stored.
    Interval(IntervalUnit),
    Nullable(Box<ColumnType>),
    LowCardinality(Box<ColumnType>),
    Array(Box<ColumnType>),
    Map(Box<ColumnType>, Box<ColumnType>),
    Tuple(Vec<TupleField>),
    AggregateFunction(Arc<AggregateSignature>),
    SimpleAggregateFunction {
        function: String,
        value: Box<ColumnType>,
    },
}

/// A column's name and type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedType {
    pub name: String,
    pub ty: ColumnType,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TupleField {
    pub name: Option<String>,
    pub ty: ColumnType,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EnumType {
    /// `Enum16` rather than `Enum8`.
    pub wide: bool,
    /// Sorted by number.
    pub variants: Vec<(String, i16)>,
}

/// What `AggregateFunction(quantileIf(0.9), UInt32, UInt8)` says: whose state a column holds.
#[derive(Clone, Debug, PartialEq)]
pub struct AggregateSignature {
    pub function: String,
    pub parameters: Vec<f64>,
    pub arguments: Vec<ColumnType>,
}

// Parameters come from numeric literals, which are never NaN.
impl Eq for AggregateSignature {}

impl Hash for AggregateSignature {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.function, &self.arguments).hash(state);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum IntervalUnit {
    Nanosecond,
    Microsecond,
    Millisecond,
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

impl IntervalUnit {
    pub const ALL: [Self; 11] = [
        Self::Nanosecond,
        Self::Microsecond,
        Self::Millisecond,
        Self::Second,
        Self::Minute,
        Self::Hour,
        Self::Day,
        Self::Week,
        Self::Month,
        Self::Quarter,
        Self::Year,
    ];

    /// Reads `hour`, `HOUR` or `hours`.
    pub fn from_name(name: &str) -> Option<Self> {
        let singular = name.strip_suffix(['s', 'S']).unwrap_or(name);
        Self::ALL.into_iter().find(|unit| format!("{unit:?}").eq_ignore_ascii_case(singular))
    }
}

impl NamedType {
    pub fn new(name: impl Into<String>, ty: ColumnType) -> Self {
        Self { name: name.into(), ty }
    }
}

impl ColumnType {
    /// The type without `LowCardinality` and `SimpleAggregateFunction`, which say how values are kept, not what they are.
    pub fn plain(&self) -> &Self {
        match self {
            Self::LowCardinality(inner) | Self::SimpleAggregateFunction { value: inner, .. } => inner.plain(),
            other => other,
        }
    }

    /// The plain type without `Nullable`.
    pub fn base(&self) -> &Self {
        match self.plain() {
            Self::Nullable(inner) => inner.base(),
            other => other,
        }
    }

    pub fn is_nullable(&self) -> bool {
        matches!(self.plain(), Self::Nullable(_))
    }

    /// `Nullable(base)`, or the plain type if it is one that cannot be inside `Nullable`.
    pub fn nullable(&self) -> Self {
        match self.base() {
            base @ (Self::Array(_) | Self::Map(..) | Self::Tuple(_) | Self::AggregateFunction(_)) => base.clone(),
            base => Self::Nullable(Box::new(base.clone())),
        }
    }

    pub fn is_unsigned(&self) -> bool {
        matches!(self.base(), Self::UInt8 | Self::UInt16 | Self::UInt32 | Self::UInt64)
    }

    pub fn is_signed(&self) -> bool {
        matches!(self.base(), Self::Int8 | Self::Int16 | Self::Int32 | Self::Int64)
    }

    pub fn is_integer(&self) -> bool {
        self.is_unsigned() || self.is_signed()
    }

    pub fn is_float(&self) -> bool {
        matches!(self.base(), Self::Float32 | Self::Float64)
    }

    /// An integer, a float or a decimal.
    pub fn is_number(&self) -> bool {
        self.is_integer() || self.is_float() || matches!(self.base(), Self::Decimal { .. })
    }

    /// A date, with or without a time of day.
    pub fn is_temporal(&self) -> bool {
        matches!(self.base(), Self::Date | Self::Date32 | Self::DateTime(_) | Self::DateTime64 { .. })
    }

    /// An array, a map or a tuple.
    pub fn is_composite(&self) -> bool {
        matches!(self.base(), Self::Array(_) | Self::Map(..) | Self::Tuple(_))
    }

    pub fn is_text(&self) -> bool {
        matches!(self.base(), Self::String | Self::FixedString(_))
    }

    /// `Array(UInt8)`: the one type that holds any bytes, of any length, exactly.
    pub fn byte_array() -> Self {
        Self::Array(Box::new(Self::UInt8))
    }

    pub fn is_byte_array(&self) -> bool {
        matches!(self.base(), Self::Array(item) if **item == Self::UInt8)
    }

    /// The zone in which values are read and shown.
    pub fn zone(&self) -> Tz {
        match self.base() {
            Self::DateTime(Some(zone)) | Self::DateTime64 { zone: Some(zone), .. } => *zone,
            _ => Tz::UTC,
        }
    }
}
