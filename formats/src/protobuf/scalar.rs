//! Values that are not messages: from their bits, and into a column.

use prost_reflect::Value;

use super::wire::{Raw, unzigzag};
use crate::error::{Error, Result};
use crate::{ColumnBuilder, ColumnType};

/// How to read a value's bits. Whether they came as a varint or in a fixed width no longer matters here.
#[derive(PartialEq)]
pub(super) enum ScalarKind {
    Bool,
    Int32,
    Int64,
    UInt32,
    UInt64,
    ZigZag32,
    ZigZag64,
    Float,
    Double,
    String,
    Bytes,
    /// Sorted by number.
    Enum(Box<[(i32, String)]>),
}

#[derive(Clone, Copy)]
pub(super) enum Scalar<'a> {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f32),
    Double(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// A writer with a newer schema may send a number that has no name.
    Variant(i32, Option<&'a str>),
}

impl ScalarKind {
    #[inline(always)]
    pub fn read<'a>(&'a self, raw: Raw, body: &'a [u8]) -> Result<Scalar<'a>> {
        let Raw(bits) = raw;
        Ok(match self {
            Self::Bool => Scalar::Bool(bits != 0),
            Self::Int32 => Scalar::Signed((bits as i32).into()),
            Self::Int64 => Scalar::Signed(bits as i64),
            Self::UInt32 => Scalar::Unsigned((bits as u32).into()),
            Self::UInt64 => Scalar::Unsigned(bits),
            Self::ZigZag32 => Scalar::Signed(unzigzag((bits as u32).into())),
            Self::ZigZag64 => Scalar::Signed(unzigzag(bits)),
            Self::Float => Scalar::Float(f32::from_bits(bits as u32)),
            Self::Double => Scalar::Double(f64::from_bits(bits)),
            Self::String => Scalar::Text(text(&body[raw.range()])?),
            Self::Bytes => Scalar::Bytes(&body[raw.range()]),
            Self::Enum(names) => variant(names, bits as i32),
        })
    }

    /// A default from the schema.
    pub fn constant<'a>(&'a self, value: &'a Value) -> Option<Scalar<'a>> {
        Some(match (value, self) {
            (Value::Bool(value), _) => Scalar::Bool(*value),
            (Value::I32(value), _) => Scalar::Signed((*value).into()),
            (Value::I64(value), _) => Scalar::Signed(*value),
            (Value::U32(value), _) => Scalar::Unsigned((*value).into()),
            (Value::U64(value), _) => Scalar::Unsigned(*value),
            (Value::F32(value), _) => Scalar::Float(*value),
            (Value::F64(value), _) => Scalar::Double(*value),
            (Value::String(value), _) => Scalar::Text(value),
            (Value::Bytes(value), _) => Scalar::Bytes(value),
            (Value::EnumNumber(number), Self::Enum(names)) => variant(names, *number),
            _ => return None,
        })
    }

    /// Equal for keys of a map that are equal, however they were written.
    pub fn identity<'a>(&self, raw: Raw, body: &'a [u8]) -> (u64, &'a [u8]) {
        match self {
            Self::String | Self::Bytes => (0, &body[raw.range()]),
            Self::Bool => (raw.0.min(1), &[]),
            Self::Int32 | Self::UInt32 | Self::ZigZag32 => ((raw.0 as u32).into(), &[]),
            _ => (raw.0, &[]),
        }
    }
}

#[inline(always)]
fn text(bytes: &[u8]) -> Result<&str> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| Error::new("a string is not valid UTF-8"))
}

#[inline]
fn variant(names: &[(i32, String)], number: i32) -> Scalar<'_> {
    let found = names.binary_search_by_key(&number, |(number, _)| *number).ok();
    Scalar::Variant(number, found.map(|index| names[index].1.as_str()))
}

impl Scalar<'_> {
    /// Empty text appends nothing to a column that does not hold text: it is how proto3 leaves a UUID or a time unset.
    #[inline(always)]
    pub fn append_to(self, builder: &mut ColumnBuilder) -> Result<()> {
        match self {
            Self::Bool(value) => builder.append_bool(value),
            Self::Signed(value) => builder.append_i64(value),
            Self::Unsigned(value) => builder.append_u64(value),
            Self::Float(value) => builder.append_f32(value),
            Self::Double(value) => builder.append_f64(value),
            Self::Text("") | Self::Bytes([]) if !builder.base().is_text() && !builder.base().is_byte_array() => Ok(()),
            Self::Text(text) => builder.append_quoted(text),
            Self::Bytes(bytes) => builder.append_bytes(bytes),
            Self::Variant(number, name) => append_variant(number, name, builder),
        }
    }
}

/// An `Enum` column is matched by name alone, since its numbers need not be the schema's.
fn append_variant(number: i32, name: Option<&str>, builder: &mut ColumnBuilder) -> Result<()> {
    match (builder.base(), name) {
        (ColumnType::String | ColumnType::FixedString(_) | ColumnType::Enum(_), Some(name)) => {
            builder.append_quoted(name)
        }
        (ty @ ColumnType::Enum(_), None) => {
            Err(Error::unreadable(&number.to_string(), ty, "the schema has no name for this number"))
        }
        _ => builder.append_i64(number.into()),
    }
}
