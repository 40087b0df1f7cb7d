//! Columns that are filled from what surrounds a message's payload.

use std::fmt::Write;

use super::{Message, Needs, RowColumn, Rows};
use crate::error::{Error, Result};
use crate::{ColumnBuilder, ColumnType, NamedType};

/// The columns that every source offers, with ClickHouse's types.
pub fn virtual_columns() -> Vec<NamedType> {
    let string = || Box::new(ColumnType::String);
    vec![
        NamedType::new("_topic", ColumnType::LowCardinality(string())),
        NamedType::new("_partition", ColumnType::UInt64),
        NamedType::new("_offset", ColumnType::UInt64),
        NamedType::new("_key", ColumnType::String),
        NamedType::new("_timestamp", ColumnType::DateTime(None).nullable()),
        NamedType::new("_timestamp_ms", ColumnType::DateTime64 { precision: 3, zone: None }.nullable()),
        NamedType::new("_headers", ColumnType::Map(string(), string())),
        NamedType::new("_headers.name", ColumnType::Array(string())),
        NamedType::new("_headers.value", ColumnType::Array(string())),
    ]
}

pub(super) enum Origin {
    Topic,
    Partition,
    Offset,
    Key,
    Seconds,
    Milliseconds,
    Headers,
    HeaderNames,
    HeaderValues,
    Header(String),
    /// Whether a change event adds its row or takes it away.
    Sign,
}

impl Origin {
    /// `None` for a path into the payload.
    pub fn at(path: &[String], ty: &ColumnType) -> Result<Option<Self>> {
        let (path, is_array) = (path.join("."), matches!(ty, ColumnType::Array(_)));
        let is_count = ty.is_number() || *ty == ColumnType::String;
        let takes_bytes = !ty.is_composite() || ty.is_byte_array();
        let (origin, fits) = match path.as_str() {
            "_topic" => {
                (Self::Topic, matches!(ty, ColumnType::String | ColumnType::FixedString(_) | ColumnType::Enum(_)))
            }
            "_partition" => (Self::Partition, is_count),
            "_offset" => (Self::Offset, is_count),
            "_key" => (Self::Key, takes_bytes),
            "_timestamp" if is_count => (Self::Seconds, true),
            "_timestamp" | "_timestamp_ms" => (Self::Milliseconds, is_count || ty.is_temporal()),
            "_headers" => (Self::Headers, matches!(ty, ColumnType::Map(..))),
            "_headers.name" if is_array => (Self::HeaderNames, true),
            "_headers.value" if is_array => (Self::HeaderValues, true),
            other => match other.strip_prefix("_headers.") {
                Some(name) => (Self::Header(name.to_owned()), takes_bytes),
                None => return Ok(None),
            },
        };
        if fits { Ok(Some(origin)) } else { Err(Error::new(format_args!("{path} cannot be converted to {ty}"))) }
    }

    /// Appends nothing where the message has nothing.
    fn append(&self, message: &Message, sign: i8, builder: &mut ColumnBuilder) -> Result<()> {
        match self {
            Self::Topic => builder.append_text(message.topic),
            Self::Partition => builder.append_i64(message.partition.into()),
            Self::Offset => builder.append_i64(message.offset),
            Self::Key => message.key.map_or(Ok(()), |key| append_bytes(builder, key)),
            Self::Seconds => {
                message.timestamp_ms.map_or(Ok(()), |ms| builder.append_timestamp(ms.div_euclid(1_000), 1))
            }
            Self::Milliseconds => message.timestamp_ms.map_or(Ok(()), |ms| builder.append_timestamp(ms, 1_000)),
            Self::Header(name) => message.header(name).map_or(Ok(()), |value| append_bytes(builder, value)),
            Self::Sign => builder.append_i64(sign.into()),
            Self::Headers | Self::HeaderNames | Self::HeaderValues => {
                for (name, value) in message.headers {
                    if !matches!(self, Self::HeaderValues) {
                        builder.child(0).append_text(name)?;
                    }
                    if !matches!(self, Self::HeaderNames) {
                        let values = builder.child(usize::from(matches!(self, Self::Headers)));
                        match value {
                            Some(value) => append_bytes(values, value)?,
                            None => values.append_default(),
                        }
                    }
                }
                builder.close_list()
            }
        }
    }
}

/// Keys and headers are often binary, which is no fault of a message. A `String` gets each stray byte as `\xNN`.
fn append_bytes(builder: &mut ColumnBuilder, bytes: &[u8]) -> Result<()> {
    builder.append_bytes(bytes).or_else(|error| {
        if *builder.base() != ColumnType::String {
            return Err(error);
        }
        let mut text = String::new();
        for chunk in bytes.utf8_chunks() {
            _ = write!(text, "{}{}", chunk.valid(), chunk.invalid().escape_ascii());
        }
        builder.append_text(&text)
    })
}

pub(super) struct VirtualColumns {
    pub rows: Rows,
    origins: Vec<Origin>,
}

impl VirtualColumns {
    pub fn new(columns: Vec<(RowColumn, Origin)>) -> Self {
        let (columns, origins) = columns.into_iter().unzip();
        Self { rows: Rows::of(columns), origins }
    }

    pub fn needs(&self) -> Needs {
        let mut needs = Needs::default();
        for origin in &self.origins {
            match origin {
                Origin::Key => needs.key = true,
                Origin::Seconds | Origin::Milliseconds => needs.timestamp = true,
                Origin::Headers | Origin::HeaderNames | Origin::HeaderValues | Origin::Header(_) => {
                    needs.headers = true
                }
                Origin::Topic | Origin::Partition | Origin::Offset | Origin::Sign => {}
            }
        }
        needs
    }

    /// Appends `count` rows. `signs` has one for each if they come from change events.
    #[inline]
    pub fn fill(&mut self, message: &Message, count: usize, signs: &[i8]) -> Result<()> {
        if self.origins.is_empty() { Ok(()) } else { self.append_rows(message, count, signs) }
    }

    #[inline(never)]
    fn append_rows(&mut self, message: &Message, count: usize, signs: &[i8]) -> Result<()> {
        for row in 0..count {
            for (column, origin) in self.rows.columns.iter_mut().zip(&self.origins) {
                let sign = signs.get(row).copied().unwrap_or(1);
                origin.append(message, sign, &mut column.builder).map_err(|error| column.blame(error))?;
            }
            self.rows.end_row();
        }
        Ok(())
    }
}
