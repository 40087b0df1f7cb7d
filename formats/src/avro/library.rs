//! Everything that `apache-avro` is asked to do with untrusted input: parsing schemas, and unpacking blocks.

use std::str::FromStr;
use std::sync::Once;

use apache_avro::error::Details;
use apache_avro::validator::{self, EnumSymbolNameValidator, RecordFieldNameValidator};
use apache_avro::validator::{SchemaNameValidator, SchemaNamespaceValidator};
use apache_avro::{AvroResult, Codec, Schema};
use serde_json::{Value, json};

use super::cursor::invalid;
use crate::error::{Error, Result, shorten};
use crate::message::RegistrySchema;

/// Bounds the unpacked blocks of one message.
pub(super) const MAX_UNPACKED_BYTES: usize = 64 << 20;

/// Debezium marks times with names of its own. Without them, a time close to 1970 would be read in the wrong unit.
const DEBEZIUM_TYPES: [(&str, &str); 6] = [
    ("io.debezium.time.Date", "date"),
    ("io.debezium.time.Time", "time-millis"),
    ("io.debezium.time.MicroTime", "time-micros"),
    ("io.debezium.time.Timestamp", "timestamp-millis"),
    ("io.debezium.time.MicroTimestamp", "timestamp-micros"),
    ("io.debezium.time.NanoTimestamp", "timestamp-nanos"),
];

/// The library's settings belong to the process, and hold only if they are made before its first use.
pub(super) fn configure() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        apache_avro::util::max_allocation_bytes(MAX_UNPACKED_BYTES);
        _ = validator::set_schema_name_validator(Box::new(AnyName));
        _ = validator::set_schema_namespace_validator(Box::new(AnyName));
        _ = validator::set_record_field_name_validator(Box::new(AnyName));
        _ = validator::set_enum_symbol_name_validator(Box::new(AnyName));
    });
}

/// Gives the references in order, and then the schema itself.
pub(super) fn parse(schema: &RegistrySchema) -> Result<Vec<Schema>> {
    configure();
    let references = schema
        .references
        .iter()
        .map(|(name, text)| parse_json(text).map_err(|error| error.within(format_args!("reference {name}"))));
    // The library takes a list of schemas in no fixed order, and so may miss a type that is nested in one of them. As
    // the fields of a record they are parsed in turn.
    let fields = references
        .chain([parse_json(&schema.text)])
        .enumerate()
        .map(|(index, ty)| Ok(json!({ "name": format!("_{index}"), "type": ty? })))
        .collect::<Result<Vec<_>>>()?;
    match Schema::parse(json!({ "type": "record", "name": "_schemas", "fields": fields })) {
        Ok(Schema::Record(record)) => Ok(record.fields.into_iter().map(|field| field.schema).collect()),
        Ok(_) => Ok(Vec::new()),
        Err(error) => Err(invalid_schema(error)),
    }
}

fn parse_json(text: &str) -> Result<Value> {
    let mut schema =
        serde_json::from_str(text).map_err(|error| invalid_schema(format_args!("it is not JSON: {error}")))?;
    prepare(&mut schema);
    Ok(schema)
}

/// Drops defaults, which play no part in a writer's schema: registries accept many that the library would refuse.
fn prepare(schema: &mut Value) {
    match schema {
        Value::Array(members) => members.iter_mut().for_each(prepare),
        Value::Object(attributes) => {
            attributes.remove("default");
            let connect_name = attributes.get("connect.name").and_then(Value::as_str);
            if let Some((_, logical_type)) = DEBEZIUM_TYPES.iter().find(|(name, _)| Some(*name) == connect_name) {
                attributes.entry("logicalType").or_insert((*logical_type).into());
            }
            attributes.values_mut().for_each(prepare);
        }
        _ => {}
    }
}

pub(super) fn invalid_schema(reason: impl std::fmt::Display) -> Error {
    Error::new(format_args!("invalid Avro schema: {reason}"))
}

pub(super) fn codec_named(name: &[u8]) -> Result<Codec> {
    let name = String::from_utf8_lossy(name);
    Codec::from_str(&name).map_err(|_| {
        let name = shorten(&name);
        Error::new(format_args!("the Avro codec {name} is not supported; use null, deflate, snappy or zstandard"))
    })
}

/// `room_bytes` is what is left of `MAX_UNPACKED_BYTES`.
pub(super) fn unpack(codec: Codec, block: &[u8], room_bytes: &mut usize) -> Result<Vec<u8>> {
    configure();
    let too_large = || {
        let limit = MAX_UNPACKED_BYTES >> 20;
        Error::new(format_args!("the Avro container unpacks to more than {limit} MiB; send smaller ones"))
    };
    let mut bytes = block.to_vec();
    codec.decompress(&mut bytes).map_err(|error| match error.details() {
        Details::MemoryAllocation { .. } => too_large(),
        _ => invalid(format_args!("a block cannot be unpacked: {error}")),
    })?;
    *room_bytes = room_bytes.checked_sub(bytes.len()).ok_or_else(too_large)?;
    Ok(bytes)
}

/// Many writers allow names such as `my-app`, and the encoding does not depend on names.
struct AnyName;

impl SchemaNameValidator for AnyName {
    /// Gives where the name starts, after its namespace.
    fn validate(&self, name: &str) -> AvroResult<usize> {
        Ok(name.rfind('.').map_or(0, |dot| dot + 1))
    }
}

impl SchemaNamespaceValidator for AnyName {
    fn validate(&self, _: &str) -> AvroResult<()> {
        Ok(())
    }
}

impl RecordFieldNameValidator for AnyName {
    fn validate(&self, _: &str) -> AvroResult<()> {
        Ok(())
    }
}

impl EnumSymbolNameValidator for AnyName {
    fn validate(&self, _: &str) -> AvroResult<()> {
        Ok(())
    }
}
