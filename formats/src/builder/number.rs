//! Appends numbers, to any type that can take one.

use super::ColumnBuilder;
use crate::ColumnType;
use crate::error::{Error, Result};
use crate::parse::{self, Moment, OUT_OF_RANGE, POWERS_OF_TEN, Parsed};

/// A number whose digits fit in 64 bits: `-12.50` is 1250 with a scale of 2.
#[derive(Clone, Copy)]
pub(crate) struct Digits {
    pub negative: bool,
    pub value: u64,
    pub scale: usize,
}

impl Digits {
    #[inline(always)]
    fn signed(self) -> i128 {
        if self.negative { -i128::from(self.value) } else { self.value.into() }
    }
}

impl ColumnBuilder {
    /// The quick way for the usual cases. If it gives `false` nothing is appended, and `append_number` decides.
    #[inline(always)]
    pub(crate) fn try_append_digits(&mut self, digits: Digits) -> bool {
        match self.base {
            ColumnType::Float64 if digits.value < 1 << f64::MANTISSA_DIGITS && digits.scale < POWERS_OF_TEN.len() => {
                // Both operands are exact, so the one division rounds correctly.
                let size = digits.value as i64 as f64 / POWERS_OF_TEN[digits.scale] as f64;
                self.push(if digits.negative { -size } else { size });
                true
            }
            ColumnType::Decimal { precision, scale } => {
                let power = usize::from(scale).checked_sub(digits.scale).and_then(|zeros| POWERS_OF_TEN.get(zeros));
                let value = power.and_then(|power| digits.signed().checked_mul((*power).into()));
                value.is_some_and(|value| self.push_decimal(value, precision).is_ok())
            }
            _ if digits.scale > 0 => false,
            ColumnType::DateTime(_) | ColumnType::DateTime64 { .. } => {
                let Ok(count) = i64::try_from(digits.signed()) else { return false };
                self.time_format.is_none() && self.push_moment(Moment::from_epoch(count)).is_ok()
            }
            _ => self.push_integer(digits.signed()).is_ok(),
        }
    }

    /// Appends a number in any decimal spelling: `5.0` is an integer, and a time is counted from the epoch.
    pub fn append_number(&mut self, text: &str) -> Result<()> {
        let appended = match self.base {
            _ if self.time_format.is_some() => return self.append_text(text),
            ColumnType::DateTime(_) | ColumnType::DateTime64 { .. } => {
                Moment::from_epoch_text(text).and_then(|moment| self.push_moment(moment))
            }
            ColumnType::Date | ColumnType::Date32 => self.push_date_number(text),
            ColumnType::Enum(_) => parse::whole_number(text).and_then(|number| self.push_variant_number(number)),
            ref ty if ty.is_integer() || *ty == ColumnType::Bool => {
                parse::whole_number(text).and_then(|number| self.push_integer(number))
            }
            _ => return self.append_text(text),
        };
        appended.map_err(|reason| Error::unreadable(text, &self.base, reason))
    }

    #[inline(always)]
    pub(super) fn push_integer(&mut self, value: i128) -> Parsed<()> {
        #[inline(always)]
        fn narrow<T: TryFrom<i128>>(value: i128) -> Parsed<T> {
            T::try_from(value).map_err(|_| OUT_OF_RANGE)
        }
        match self.base {
            ColumnType::Bool if matches!(value, 0 | 1) => self.push(value as u8),
            ColumnType::UInt8 => self.push(narrow::<u8>(value)?),
            ColumnType::UInt16 => self.push(narrow::<u16>(value)?),
            ColumnType::UInt32 => self.push(narrow::<u32>(value)?),
            ColumnType::UInt64 => self.push(narrow::<u64>(value)?),
            ColumnType::Int8 => self.push(narrow::<i8>(value)?),
            ColumnType::Int16 => self.push(narrow::<i16>(value)?),
            ColumnType::Int32 => self.push(narrow::<i32>(value)?),
            ColumnType::Int64 | ColumnType::Interval(_) => self.push(narrow::<i64>(value)?),
            _ => return Err(OUT_OF_RANGE),
        }
        Ok(())
    }

    pub(super) fn push_decimal(&mut self, value: i128, precision: u8) -> Parsed<()> {
        if 10_u128.checked_pow(precision.into()).is_some_and(|limit| value.unsigned_abs() >= limit) {
            return Err(OUT_OF_RANGE);
        }
        self.push(value);
        Ok(())
    }

    pub(super) fn push_variant_number(&mut self, number: i128) -> Parsed<()> {
        match (&self.base, i16::try_from(number)) {
            (ColumnType::Enum(kind), Ok(number)) if kind.variants.binary_search_by_key(&number, |v| v.1).is_ok() => {
                self.push(number);
                Ok(())
            }
            _ => Err(NO_SUCH_VARIANT),
        }
    }
}

pub(super) const NO_SUCH_VARIANT: &str = "it is not one of the enum's values";
