//! What Kafka Connect's names for types say about the plain numbers and strings of a change event.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::ColumnBuilder;
use crate::error::{Error, Result, shorten};
use crate::parse::{TimeFormat, twos_complement};

pub(super) enum Encoding {
    /// Size alone cannot tell the unit of a time that is within a few years of 1970, such as a birthday.
    Time(TimeFormat),
    Base64Decimal {
        scale: u8,
    },
}

impl Encoding {
    /// Avro's schemas and Connect's own are alike enough to be walked together.
    pub fn at(schema: &Value, path: &[String]) -> Option<Self> {
        let ty = path.iter().try_fold(type_of(schema), |record, name| {
            let is_named = |field: &&Value| {
                field.get("field").unwrap_or(&field["name"]).as_str().is_some_and(|own| own.eq_ignore_ascii_case(name))
            };
            record["fields"].as_array()?.iter().find(is_named).map(type_of)
        })?;
        let name = ty.get("items").map_or(ty, type_of);
        let name = name.get("connect.name").unwrap_or(&name["name"]).as_str()?;
        let epoch = |ticks_per_second| Some(Self::Time(TimeFormat::Epoch { ticks_per_second }));
        match name.strip_prefix("io.debezium.time.").or_else(|| name.strip_prefix("org.apache.kafka.connect.data."))? {
            "Date" => Some(Self::Time(TimeFormat::EpochDays)),
            "Timestamp" | "Time" => epoch(1_000),
            "MicroTimestamp" | "MicroTime" => epoch(1_000_000),
            "NanoTimestamp" | "NanoTime" => epoch(1_000_000_000),
            // In Avro the key is `connect.parameters`, and the decimal is one of Avro's own.
            "Decimal" => Some(Self::Base64Decimal { scale: ty["parameters"]["scale"].as_str()?.parse().ok()? }),
            _ => None,
        }
    }
}

/// Looks through Avro's fields and its unions with null.
fn type_of(node: &Value) -> &Value {
    match (node, &node["type"]) {
        (Value::Array(branches), _) => branches.iter().find(|branch| *branch != "null").map_or(node, type_of),
        (_, inner @ (Value::Array(_) | Value::Object(_))) => type_of(inner),
        _ => node,
    }
}

pub(super) fn append_base64_decimal(builder: &mut ColumnBuilder, text: &[u8], scale: u8) -> Result<()> {
    let mut bytes = [0; size_of::<i128>() + 2];
    let len = BASE64_STANDARD.decode_slice(text, &mut bytes).ok().filter(|len| *len > 0);
    match len.and_then(|len| twos_complement(&bytes[..len])) {
        Some(value) => builder.append_decimal(value, scale),
        None => Err(Error::new(format_args!(
            "{:?} is not a decimal of up to 38 digits in base64; set the connector's decimal.handling.mode to string",
            shorten(&String::from_utf8_lossy(text))
        ))),
    }
}
