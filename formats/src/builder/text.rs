//! Appends a value given as text.

use std::net::{IpAddr, Ipv4Addr};

use uuid::Uuid;

use super::number::NO_SUCH_VARIANT;
use super::{ColumnBuilder, Layout};
use crate::error::{Error, Result, shorten};
use crate::parse::{self, Parsed};
use crate::{ColumnType, quote_string};

impl ColumnBuilder {
    /// Appends a value from its unquoted text, as `CAST` reads a string. Arrays, maps and tuples are SQL literals.
    /// After an error the builder is as it was.
    pub fn append_text(&mut self, text: &str) -> Result<()> {
        match self.base {
            ColumnType::String => self.push_string(text),
            ColumnType::Array(_) | ColumnType::Map(..) | ColumnType::Tuple(_) => self.append_literal(text),
            _ => self.push_scalar(text).or_else(|reason| self.null_or_error(text, reason)),
        }
    }

    /// Appends a string from a message. Unlike `append_text`, it reads a quoted number as it would a bare one.
    #[inline(always)]
    pub(crate) fn append_quoted(&mut self, text: &str) -> Result<()> {
        match self.layout {
            Layout::Strings | Layout::Codes => self.push_string(text),
            _ => self.convert_quoted(text),
        }
    }

    fn convert_quoted(&mut self, text: &str) -> Result<()> {
        let is_number = match self.base {
            ColumnType::Array(_) | ColumnType::Map(..) | ColumnType::Tuple(_) => {
                return Err(self.text_error(text, "it is a string"));
            }
            // Longer digits may be a date without separators, which `append_text` tells from an epoch number.
            ColumnType::Date | ColumnType::Date32 | ColumnType::DateTime(_) | ColumnType::DateTime64 { .. } => {
                text.len() < "YYYYMMDD".len() && !parse::may_be_a_year(text) && parse::scaled(text, 0).is_ok()
            }
            ref other => other.is_integer() && text.ends_with(|last: char| last.is_ascii_digit()),
        };
        if is_number { self.append_number(text) } else { self.append_text(text) }
    }

    fn push_scalar(&mut self, text: &str) -> Parsed<()> {
        match self.base {
            ColumnType::Nothing => return Err("only NULL has this type"),
            ColumnType::AggregateFunction(_) => return Err(STATE_IS_NOT_TEXT),
            ColumnType::Bool => self.push(u8::from(parse::boolean(text)?)),
            ColumnType::Float32 => self.push(parse::float::<f32>(text)?),
            ColumnType::Float64 => self.push(parse::float::<f64>(text)?),
            ColumnType::Decimal { precision, scale } => {
                self.push_decimal(parse::scaled(text, scale)?.value, precision)?
            }
            ColumnType::FixedString(width) if text.len() > width => return Err("it is too long"),
            ColumnType::FixedString(width) => self.push_bytes(text.as_bytes(), width),
            ColumnType::Uuid => self.push_bytes(Uuid::try_parse(text).map_err(|_| "it is not a UUID")?.as_bytes(), 16),
            ColumnType::Ipv4 => self.push(text.parse::<Ipv4Addr>().map_err(|_| "it is not an IPv4 address")?.to_bits()),
            ColumnType::Ipv6 => match text.parse().map_err(|_| "it is not an IP address")? {
                IpAddr::V4(address) => self.push_bytes(&address.to_ipv6_mapped().octets(), 16),
                IpAddr::V6(address) => self.push_bytes(&address.octets(), 16),
            },
            ColumnType::Enum(ref kind) => match self.variant_names.find(text) {
                Some(index) => self.push(kind.variants[index].1),
                None => self.push_variant_number(parse::integer(text).map_err(|_| NO_SUCH_VARIANT)?)?,
            },
            ColumnType::Date | ColumnType::Date32 | ColumnType::DateTime(_) | ColumnType::DateTime64 { .. } => {
                self.push_time_text(text)?;
            }
            _ => self.push_integer(parse::integer(text)?)?,
        }
        Ok(())
    }

    #[cold]
    fn null_or_error(&mut self, text: &str, reason: &str) -> Result<()> {
        if self.nullable && (text == "\\N" || text.eq_ignore_ascii_case("NULL")) {
            self.append_default();
            return Ok(());
        }
        Err(self.text_error(text, reason))
    }

    #[cold]
    pub(super) fn text_error(&self, text: &str, reason: impl std::fmt::Display) -> Error {
        Error::unreadable(&quote_string(&shorten(text)), &self.base, reason)
    }
}

pub(crate) const STATE_IS_NOT_TEXT: &str = "an aggregate state cannot be given as a value; fill the column from a view or INSERT SELECT with a -State function";
