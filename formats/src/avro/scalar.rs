//! The primitive and logical types: how each is read into a column, written as JSON, and skipped.

use std::io::Write;

use uuid::Uuid;

use super::cursor::{Cursor, invalid};
use super::decimal::Decimal;
use crate::builder::TimeText;
use crate::error::Result;
use crate::json::writing::{write_float, write_string};
use crate::{ColumnBuilder, ColumnType};

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Scalar {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    String,
    Bytes(Length),
    Decimal {
        length: Length,
        precision: u32,
        scale: u32,
    },
    BigDecimal,
    VariableScaleDecimal,
    UuidText,
    Uuid(Length),
    Date,
    TimeOfDay {
        ticks_per_second: i64,
    },
    Timestamp {
        ticks_per_second: i64,
    },
    LocalTimestamp {
        ticks_per_second: i64,
    },
    /// The months, the days or the milliseconds of a duration.
    DurationPart,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Length {
    Prefixed,
    Fixed(usize),
}

impl Length {
    #[inline(always)]
    fn read<'a>(self, cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
        match self {
            Self::Prefixed => cursor.bytes(),
            Self::Fixed(length) => cursor.fixed(length),
        }
    }
}

impl Scalar {
    pub fn fixed_bytes(&self) -> Option<usize> {
        match *self {
            Self::Boolean => Some(1),
            Self::Float | Self::DurationPart => Some(4),
            Self::Double => Some(8),
            Self::Bytes(Length::Fixed(bytes))
            | Self::Uuid(Length::Fixed(bytes))
            | Self::Decimal { length: Length::Fixed(bytes), .. } => Some(bytes),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn read(&self, cursor: &mut Cursor, builder: &mut ColumnBuilder) -> Result<()> {
        match *self {
            Self::Int => builder.append_i64(cursor.int()?.into()),
            Self::Long => builder.append_i64(cursor.long()?),
            Self::Double => builder.append_f64(f64::from_le_bytes(cursor.array()?)),
            Self::String | Self::UuidText => builder.append_quoted(cursor.string()?),
            Self::Boolean => builder.append_bool(cursor.boolean()?),
            Self::Float => builder.append_f32(f32::from_le_bytes(cursor.array()?)),
            Self::Bytes(length) => builder.append_bytes(length.read(cursor)?),
            Self::Decimal { length, scale, .. } => Decimal::new(length.read(cursor)?, scale.into()).append_to(builder),
            Self::BigDecimal => Decimal::read_big(cursor)?.append_to(builder),
            Self::VariableScaleDecimal => Decimal::read_variable_scale(cursor)?.append_to(builder),
            Self::Uuid(length) => append_uuid(read_uuid(length, cursor)?, builder),
            Self::Date => builder.append_days(cursor.int()?),
            Self::TimeOfDay { ticks_per_second } => builder.append_time_of_day(cursor.long()?, ticks_per_second),
            Self::Timestamp { ticks_per_second } => builder.append_timestamp(cursor.long()?, ticks_per_second),
            Self::LocalTimestamp { ticks_per_second } => {
                builder.append_local_timestamp(cursor.long()?, ticks_per_second)
            }
            Self::DurationPart => builder.append_u64(u32::from_le_bytes(cursor.array()?).into()),
        }
    }

    pub fn write_json(&self, cursor: &mut Cursor, out: &mut Vec<u8>) -> Result<()> {
        // Writing to a vector cannot fail.
        let mut bare = |value: &dyn std::fmt::Display| _ = write!(out, "{value}");
        let mut time = |text: TimeText| bare(&format_args!("\"{text}\""));
        match *self {
            Self::Date => time(TimeText::Date { days: cursor.int()? }),
            Self::TimeOfDay { ticks_per_second } => {
                time(TimeText::TimeOfDay { ticks: cursor.long()?, ticks_per_second })
            }
            Self::Timestamp { ticks_per_second } => time(TimeText::Instant { ticks: cursor.long()?, ticks_per_second }),
            Self::LocalTimestamp { ticks_per_second } => {
                time(TimeText::Local { ticks: cursor.long()?, ticks_per_second })
            }
            Self::Boolean => bare(&cursor.boolean()?),
            Self::Int => bare(&cursor.int()?),
            Self::Long => bare(&cursor.long()?),
            Self::DurationPart => bare(&u32::from_le_bytes(cursor.array()?)),
            Self::Decimal { length, scale, .. } => bare(&Decimal::new(length.read(cursor)?, scale.into()).text()?),
            Self::BigDecimal => bare(&Decimal::read_big(cursor)?.text()?),
            Self::VariableScaleDecimal => bare(&Decimal::read_variable_scale(cursor)?.text()?),
            Self::Uuid(length) => bare(&format_args!("\"{}\"", read_uuid(length, cursor)?)),
            Self::Float => write_float(f32::from_le_bytes(cursor.array()?), out),
            Self::Double => write_float(f64::from_le_bytes(cursor.array()?), out),
            Self::String | Self::UuidText => write_string(cursor.string()?, out),
            // As in Avro's own JSON encoding, each byte is the character of that number.
            Self::Bytes(length) => {
                write_string(&length.read(cursor)?.iter().copied().map(char::from).collect::<String>(), out);
            }
        }
        Ok(())
    }

    /// Only for a type with no `fixed_bytes`.
    #[inline(always)]
    pub fn skip(&self, cursor: &mut Cursor) -> Result<()> {
        match self {
            Self::String
            | Self::UuidText
            | Self::Bytes(_)
            | Self::Uuid(_)
            | Self::Decimal { .. }
            | Self::BigDecimal => cursor.bytes().map(drop),
            Self::VariableScaleDecimal => Decimal::read_variable_scale(cursor).map(drop),
            _ => cursor.long().map(drop),
        }
    }
}

fn read_uuid(length: Length, cursor: &mut Cursor) -> Result<Uuid> {
    let bytes = length.read(cursor)?;
    Uuid::from_slice(bytes).map_err(|_| invalid(format_args!("a uuid has {} bytes, not 16", bytes.len())))
}

fn append_uuid(uuid: Uuid, builder: &mut ColumnBuilder) -> Result<()> {
    match builder.base() {
        ColumnType::Uuid | ColumnType::FixedString(16) => builder.append_bytes(uuid.as_bytes()),
        _ => builder.append_quoted(uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer())),
    }
}
