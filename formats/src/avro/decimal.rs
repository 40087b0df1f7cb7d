//! Decimals, whose digits are a big-endian two's complement integer of any length.

use apache_avro::BigDecimal;

use super::cursor::{Cursor, invalid};
use crate::ColumnBuilder;
use crate::error::{Error, Result};
use crate::parse::twos_complement;

/// Printing costs the square of the length. These are more than the 1,000 digits that PostgreSQL lets a column declare.
const MAX_DIGIT_BYTES: usize = 512;
const MAX_SCALE: u64 = 1_200;

pub(super) struct Decimal<'a> {
    digits: &'a [u8],
    scale: i64,
}

impl<'a> Decimal<'a> {
    #[inline]
    pub fn new(digits: &'a [u8], scale: i64) -> Self {
        Self { digits, scale }
    }

    /// Reads a `big-decimal`: bytes that hold the digits and then the scale.
    pub fn read_big(cursor: &mut Cursor<'a>) -> Result<Self> {
        let mut inner = Cursor::new(cursor.bytes()?);
        let decimal = Self { digits: inner.bytes()?, scale: inner.long()? };
        inner.expect_end().map(|()| decimal)
    }

    pub fn read_variable_scale(cursor: &mut Cursor<'a>) -> Result<Self> {
        Ok(Self { scale: cursor.int()?.into(), digits: cursor.bytes()? })
    }

    pub fn append_to(&self, builder: &mut ColumnBuilder) -> Result<()> {
        match (twos_complement(self.digits), u8::try_from(self.scale)) {
            (Some(value), Ok(scale)) => builder.append_decimal(value, scale),
            _ => builder.append_number(&self.text()?),
        }
    }

    pub fn text(&self) -> Result<String> {
        if self.digits.len() > MAX_DIGIT_BYTES || self.scale.unsigned_abs() > MAX_SCALE {
            return Err(Error::new(format_args!("a decimal has more than {MAX_SCALE} digits")));
        }
        let unscaled = match twos_complement(self.digits) {
            Some(value) => value.into(),
            None => apache_avro::Decimal::new(self.digits).map_err(invalid)?.into(),
        };
        let scale = if twos_complement(self.digits) == Some(0) { self.scale.max(0) } else { self.scale };
        Ok(BigDecimal::new(unscaled, scale).to_plain_string())
    }
}
