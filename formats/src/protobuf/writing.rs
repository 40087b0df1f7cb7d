//! Writes the wire format by hand for tests, since encoders write only its tidiest forms.

use prost_reflect::prost::encoding::encode_varint;

use super::wire::wire_type;
use crate::{RegistrySchema, SchemaKind};

pub fn registered(text: &str) -> RegistrySchema {
    RegistrySchema { kind: SchemaKind::Protobuf, text: text.to_owned(), references: Vec::new() }
}

pub fn varint(value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_varint(value, &mut bytes);
    bytes
}

pub fn field(number: u32, wire: u8, value: &[u8]) -> Vec<u8> {
    [&varint(u64::from(number) << 3 | u64::from(wire)), value].concat()
}

pub fn int(number: u32, value: i64) -> Vec<u8> {
    field(number, wire_type::VARINT, &varint(value as u64))
}

pub fn double(number: u32, value: f64) -> Vec<u8> {
    field(number, wire_type::FIXED_64, &value.to_le_bytes())
}

pub fn bytes(number: u32, content: impl AsRef<[u8]>) -> Vec<u8> {
    let content = content.as_ref();
    field(number, wire_type::DELIMITED, &[&varint(content.len() as u64), content].concat())
}

pub fn nested(number: u32, fields: &[Vec<u8>]) -> Vec<u8> {
    bytes(number, fields.concat())
}

pub fn group(number: u32, fields: &[Vec<u8>]) -> Vec<u8> {
    [field(number, wire_type::GROUP, &fields.concat()), field(number, wire_type::GROUP_END, &[])].concat()
}
