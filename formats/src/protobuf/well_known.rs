//! Message types that stand for one value.

use chrono::NaiveDate;
use prost_reflect::MessageDescriptor;

use super::layout::{Arity, Field, Kind, Layout};
use super::scalar::ScalarKind;
use super::scan::{Occurrence, Scanner};
use crate::ColumnBuilder;
use crate::error::{Error, Result};
use crate::parse::twos_complement;

const NANOS_PER_SECOND: i64 = 1_000_000_000;
const MAX_DECIMAL_DIGITS: u8 = 38;
/// The slot of `null_value` in `google.protobuf.Value`.
pub(super) const NULL_CHOICE: usize = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WellKnown {
    /// Stands for its only field.
    Wrapper,
    /// `google.protobuf.Value`, which stands for whichever of its fields is set.
    Choice,
    Compound(Compound),
}

/// A value that is worked out from several fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Compound {
    Timestamp,
    Duration,
    Date,
    Decimal,
}

#[derive(Clone, Copy)]
pub(super) enum Quantity {
    Instant { ticks: i64, ticks_per_second: i64 },
    Days(i32),
    Decimal { value: i128, scale: u8 },
}

impl WellKnown {
    /// A schema may declare something else under one of these names, so the fields are checked too.
    pub fn recognize(message: &MessageDescriptor, fields: &[Field]) -> Option<Self> {
        use ScalarKind::{Bytes, Int32, Int64, UInt32};
        let compound = |compound, kinds: &[ScalarKind]| {
            let matches = |(field, kind): (&Field, &ScalarKind)| {
                field.arity == Arity::One && matches!(&field.kind, Kind::Scalar(own) if own == kind)
            };
            (fields.len() == kinds.len() && fields.iter().zip(kinds).all(matches)).then_some(Self::Compound(compound))
        };
        let is_in_struct_file = message.parent_file().name() == "google/protobuf/struct.proto";
        let wrapper = matches!(fields, [Field { is_plain: true, .. }]).then_some(Self::Wrapper);
        match message.full_name().rsplit_once('.')? {
            ("google.protobuf", "Timestamp") => compound(Compound::Timestamp, &[Int64, Int32]),
            ("google.protobuf", "Duration") => compound(Compound::Duration, &[Int64, Int32]),
            ("google.type", "Date") => compound(Compound::Date, &[Int32, Int32, Int32]),
            ("confluent.type", "Decimal") => compound(Compound::Decimal, &[Bytes, UInt32, Int32]),
            ("google.protobuf", "Value") => is_in_struct_file.then_some(Self::Choice),
            ("google.protobuf", "Struct" | "ListValue") => is_in_struct_file.then_some(Self::Wrapper),
            ("google.type", "Decimal") => wrapper,
            (
                "google.protobuf",
                "BoolValue" | "BytesValue" | "DoubleValue" | "FloatValue" | "Int32Value" | "Int64Value" | "StringValue"
                | "UInt32Value" | "UInt64Value",
            ) => wrapper,
            _ => None,
        }
    }
}

impl Scanner<'_> {
    /// A date that is all zeros has no value.
    pub fn quantity(&mut self, compound: Compound, layout: &Layout, message: Occurrence) -> Result<Option<Quantity>> {
        let quantity = match compound {
            Compound::Timestamp => {
                let [seconds, nanos] = self.scalars(layout, message)?;
                instant(seconds.0 as i64, (nanos.0 as i32).into())
            }
            Compound::Duration => {
                let [seconds, nanos] = self.scalars(layout, message)?;
                let value = i128::from(seconds.0 as i64) * i128::from(NANOS_PER_SECOND) + i128::from(nanos.0 as i32);
                Some(Quantity::Decimal { value, scale: 9 })
            }
            Compound::Date => match self.scalars(layout, message)?.map(|part| part.0 as i32) {
                [0, 0, 0] => return Ok(None),
                [year, month, day] => NaiveDate::from_ymd_opt(year, month as u32, day as u32)
                    .filter(|_| year > 0)
                    .map(|date| Quantity::Days(date.to_epoch_days())),
            },
            Compound::Decimal => {
                let [digits, _precision, scale] = self.scalars(layout, message)?;
                decimal(&self.body[digits.range()], scale.0 as i32)
            }
        };
        quantity.map(Some).ok_or_else(|| Error::new(format_args!("the {} is incomplete or out of range", layout.name)))
    }
}

/// Nanoseconds reach only to the year 2262, so times beyond are counted in microseconds.
fn instant(seconds: i64, nanos: i64) -> Option<Quantity> {
    let counted = |ticks_per_second: i64| {
        let ticks =
            seconds.checked_mul(ticks_per_second)?.checked_add(nanos / (NANOS_PER_SECOND / ticks_per_second))?;
        Some(Quantity::Instant { ticks, ticks_per_second })
    };
    counted(NANOS_PER_SECOND).or_else(|| counted(1_000_000)).filter(|_| (0..NANOS_PER_SECOND).contains(&nanos))
}

fn decimal(digits: &[u8], scale: i32) -> Option<Quantity> {
    let value = twos_complement(digits)?;
    if scale < 0 {
        return Some(Quantity::Decimal {
            value: value.checked_mul(10_i128.checked_pow(scale.unsigned_abs())?)?,
            scale: 0,
        });
    }
    Some(Quantity::Decimal { value, scale: u8::try_from(scale).ok().filter(|scale| *scale <= MAX_DECIMAL_DIGITS)? })
}

impl Quantity {
    pub fn append_to(self, builder: &mut ColumnBuilder) -> Result<()> {
        match self {
            // A number's unit must not depend on how far off the time is.
            Self::Instant { ticks, ticks_per_second } if builder.base().is_number() => {
                builder.append_decimal(i128::from(ticks) * i128::from(NANOS_PER_SECOND / ticks_per_second), 0)
            }
            Self::Instant { ticks, ticks_per_second } => builder.append_timestamp(ticks, ticks_per_second),
            Self::Days(days) => builder.append_days(days),
            Self::Decimal { value, scale } => builder.append_decimal(value, scale),
        }
    }
}
