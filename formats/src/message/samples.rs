//! A source for tests to send messages to, and small writers of the binary formats.

use std::sync::Arc;

use super::*;
use crate::ColumnType;
use crate::samples::texts;

pub struct Source {
    pub decoder: MessageDecoder,
    types: Vec<ColumnType>,
    /// Schema 1 is the first.
    pub registry: Vec<Arc<RegistrySchema>>,
    pub lookups: usize,
}

impl Source {
    pub fn new(format: MessageFormat, columns: &[(&str, ColumnType)], mapping: &Mapping) -> Self {
        let decoder = MessageDecoder::new(&format, &inputs(columns), mapping).unwrap();
        Self { decoder, types: columns.iter().map(|(_, ty)| ty.clone()).collect(), registry: Vec::new(), lookups: 0 }
    }

    pub fn with_schema(mut self, kind: SchemaKind, text: &str) -> Self {
        self.registry.push(Arc::new(RegistrySchema { kind, text: text.into(), references: Vec::new() }));
        self
    }

    /// Looks schemas up as a consumer does. A GUID names the schema of its last byte.
    pub fn send(&mut self, message: &Message) -> Result<usize, String> {
        let mut decoded = self.decoder.decode(message);
        if let Err(DecodeError::NeedsSchema(id)) = decoded {
            let number = match id {
                SchemaId::Number(number) => number as usize,
                SchemaId::Guid(guid) => guid[15].into(),
            };
            let schema = self.registry.get(number.wrapping_sub(1)).cloned();
            self.decoder.learn(id, schema.ok_or_else(|| "the registry does not have it".into()));
            self.lookups += 1;
            decoded = self.decoder.decode(message);
        }
        decoded.map_err(|error| match error {
            DecodeError::Bad(error) => error.to_string(),
            DecodeError::NeedsSchema(id) => panic!("schema {id} was learned"),
        })
    }

    /// Each row with its values joined by `|`.
    pub fn finish(&mut self) -> Vec<String> {
        let block = self.decoder.finish();
        let values: Vec<_> =
            self.types.iter().zip(&block.columns).map(|(ty, column)| texts(ty, &column.values)).collect();
        assert!(values.iter().all(|column| column.len() == block.rows));
        (0..block.rows)
            .map(|row| values.iter().map(|column| column[row].as_str()).collect::<Vec<_>>().join("|"))
            .collect()
    }

    #[track_caller]
    pub fn assert_reads(&mut self, payload: impl AsRef<[u8]>, rows: &[&str]) {
        let shown = payload.as_ref().escape_ascii().to_string();
        assert_eq!(self.send(&message(payload.as_ref())), Ok(rows.len()), "{shown}");
        assert_eq!(self.finish(), rows, "{shown}");
    }

    #[track_caller]
    pub fn assert_refuses(&mut self, payload: impl AsRef<[u8]>, reason: &str) {
        let sent = self.send(&message(payload.as_ref()));
        assert!(
            sent.as_ref().is_err_and(|error| error.contains(reason)),
            "{}: {sent:?}",
            payload.as_ref().escape_ascii()
        );
        assert!(self.finish().is_empty());
    }
}

pub fn inputs(columns: &[(&str, ColumnType)]) -> Vec<InputColumn> {
    columns.iter().map(|(name, ty)| InputColumn { name: (*name).into(), ty: ty.clone(), has_default: false }).collect()
}

pub fn message(payload: &[u8]) -> Message<'_> {
    Message { payload, ..Message::default() }
}

pub fn path(dotted: &str) -> Vec<String> {
    dotted.split('.').map(Into::into).collect()
}

pub fn paths(paths: &[(&str, &str)]) -> Mapping {
    Mapping { paths: paths.iter().map(|(name, dotted)| ((*name).into(), path(dotted))).collect(), ..Mapping::default() }
}

pub fn signed() -> Mapping {
    Mapping { debezium_sign: Some("sign".into()), ..Mapping::default() }
}

pub fn framed(id: u32, body: &[u8]) -> Vec<u8> {
    [&[0], &id.to_be_bytes()[..], body].concat()
}

pub fn varint(value: u64) -> Vec<u8> {
    if value < 0x80 { vec![value as u8] } else { [vec![value as u8 | 0x80], varint(value >> 7)].concat() }
}

pub fn avro_long(value: i64) -> Vec<u8> {
    varint((value << 1 ^ value >> 63) as u64)
}

pub fn avro_string(text: &str) -> Vec<u8> {
    [avro_long(text.len() as i64), text.into()].concat()
}

pub fn protobuf_number(field: u64, value: u64) -> Vec<u8> {
    [varint(field << 3), varint(value)].concat()
}

pub fn protobuf_bytes(field: u64, bytes: &[u8]) -> Vec<u8> {
    [varint(field << 3 | 2), varint(bytes.len() as u64), bytes.into()].concat()
}

pub const AVRO_PAIR: &str =
    r#"{"type":"record","name":"Pair","fields":[{"name":"id","type":"long"},{"name":"name","type":"string"}]}"#;
pub const PROTOBUF_PAIR: &str = r#"syntax = "proto3"; message Pair { int64 id = 1; string name = 2; }"#;

pub const AVRO_EVENT: &str = r#"{"type":"record","name":"Envelope","fields":[
    {"name":"before","type":["null",
        {"type":"record","name":"Value","fields":[{"name":"id","type":"long"},{"name":"name","type":"string"}]}]},
    {"name":"after","type":["null","Value"]},
    {"name":"source","type":{"type":"record","name":"Source","fields":[{"name":"lsn","type":"long"}]}},
    {"name":"op","type":"string"}]}"#;
pub const PROTOBUF_EVENT: &str = r#"syntax = "proto3"; message Envelope {
    Value before = 1; Value after = 2; Source source = 3; string op = 4;
    message Value { int64 id = 1; string name = 2; }
    message Source { int64 lsn = 1; } }"#;

pub type Pair<'a> = (i64, &'a str);

pub fn pair(kind: SchemaKind, (id, name): Pair) -> Vec<u8> {
    match kind {
        SchemaKind::Json => serde_json::json!({"id": id, "name": name}).to_string().into(),
        SchemaKind::Avro => [avro_long(id), avro_string(name)].concat(),
        SchemaKind::Protobuf => [protobuf_number(1, id as u64), protobuf_bytes(2, name.as_bytes())].concat(),
    }
}

/// A framed change event of schema 1, whose `source.lsn` is 7.
pub fn change_event(kind: SchemaKind, op: &str, before: Option<Pair>, after: Option<Pair>) -> Vec<u8> {
    let [before, after] = [before, after].map(|row| row.map(|row| pair(kind, row)));
    let body = match kind {
        SchemaKind::Json => {
            let [before, after] =
                [before, after].map(|row| row.map_or("null".into(), |row| String::from_utf8(row).unwrap()));
            format!(r#"{{"before":{before},"after":{after},"source":{{"lsn":7}},"op":"{op}"}}"#).into()
        }
        SchemaKind::Avro => {
            let image = |row: Option<Vec<u8>>| row.map_or(avro_long(0), |row| [avro_long(1), row].concat());
            [image(before), image(after), avro_long(7), avro_string(op)].concat()
        }
        SchemaKind::Protobuf => {
            let image = |field, row: Option<Vec<u8>>| row.map(|row| protobuf_bytes(field, &row)).unwrap_or_default();
            let source = protobuf_bytes(3, &protobuf_number(1, 7));
            [vec![0], image(1, before), image(2, after), source, protobuf_bytes(4, op.as_bytes())].concat()
        }
    };
    framed(1, &body)
}

pub const KINDS: [SchemaKind; 3] = [SchemaKind::Json, SchemaKind::Avro, SchemaKind::Protobuf];

/// A source whose schema 1 is whichever of the two suits `kind`.
pub fn source_of(
    kind: SchemaKind,
    [avro, protobuf]: [&str; 2],
    columns: &[(&str, ColumnType)],
    mapping: &Mapping,
) -> Source {
    let (format, schema) = match kind {
        SchemaKind::Json => (MessageFormat::Json, "{}"),
        SchemaKind::Avro => (MessageFormat::Avro(crate::AvroFormat::Registry), avro),
        SchemaKind::Protobuf => (MessageFormat::Protobuf(crate::ProtobufFormat::Registry), protobuf),
    };
    Source::new(format, columns, mapping).with_schema(kind, schema)
}
