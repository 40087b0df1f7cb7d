//! The nested formats give the same rows for the same values.

use super::samples::*;
use super::*;
use crate::samples::*;
use crate::{AvroFormat, ColumnType as Type, avro_columns, registered_protobuf_columns};

const ORDER: [&str; 2] = [
    r#"{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},
        {"name":"items","type":{"type":"array","items":
            {"type":"record","name":"Item","fields":[{"name":"id","type":"long"},{"name":"name","type":"string"}]}}},
        {"name":"note","type":"string"}]}"#,
    r#"syntax = "proto3"; message Order { int64 id = 1; repeated Item items = 2; string note = 3;
        message Item { int64 id = 1; string name = 2; } }"#,
];

fn order(kind: SchemaKind, items: &[Pair]) -> Vec<u8> {
    let encoded: Vec<_> = items.iter().map(|item| pair(kind, *item)).collect();
    let body = match kind {
        SchemaKind::Json => [br#"{"id":9,"items":["#, &encoded.join(&b',')[..], br#"],"note":"n"}"#].concat(),
        SchemaKind::Avro => {
            let blocks = encoded.iter().flat_map(|item| [avro_long(1), item.clone()].concat()).collect();
            [avro_long(9), blocks, avro_long(0), avro_string("n")].concat()
        }
        SchemaKind::Protobuf => {
            let items = encoded.iter().flat_map(|item| protobuf_bytes(2, item)).collect();
            [vec![0], protobuf_number(1, 9), items, protobuf_bytes(3, b"n")].concat()
        }
    };
    framed(1, &body)
}

fn rooted(root: &str) -> Mapping {
    Mapping { root: path(root), ..Mapping::default() }
}

#[test]
fn a_root_may_hold_an_array_of_rows() {
    let columns = [("id", Type::UInt8), ("name", Type::String)];
    for kind in KINDS {
        let mut source = source_of(kind, ORDER, &columns, &rooted("Items"));
        source.assert_reads(order(kind, &[(1, "a"), (2, "b")]), &["1|a", "2|b"]);
        source.assert_reads(order(kind, &[]), &[]);
        source.assert_refuses(order(kind, &[(1, "a"), (300, "b")]), "column id");
        assert_eq!(source.decoder.take_unknown_keys(), 0);
        source_of(kind, ORDER, &columns, &rooted("typo")).assert_refuses(order(kind, &[]), "root typo");
    }
}

#[test]
fn a_root_with_no_value_is_not_a_row_of_defaults() {
    for kind in KINDS {
        let mut source = source_of(kind, [AVRO_EVENT, PROTOBUF_EVENT], &[("id", Type::UInt8)], &rooted("after"));
        source.assert_refuses(change_event(kind, "d", Some((1, "a")), None), "after");
    }
}

#[test]
fn a_root_may_be_a_key_of_an_avro_map() {
    let schema = format!(r#"{{"type":"map","values":{AVRO_PAIR}}}"#);
    let mut source = source_of(SchemaKind::Avro, [&schema, ""], &[("id", Type::UInt8)], &rooted("b"));
    let entry = |key, id| [avro_long(1), avro_string(key), pair(SchemaKind::Avro, (id, ""))].concat();
    source.assert_reads(framed(1, &[entry("a", 1), entry("b", 2), avro_long(0)].concat()), &["2"]);
    source.assert_refuses(framed(1, &[entry("a", 1), avro_long(0)].concat()), "no value at the root b");
}

#[test]
fn a_path_through_an_array_gives_a_field_of_every_item() {
    let columns = [("items.id", array(Type::UInt8)), ("items.Name", array(Type::String)), ("note", Type::String)];
    for kind in KINDS {
        let mut source = source_of(kind, ORDER, &columns, &Mapping::default());
        source.assert_reads(order(kind, &[(1, "a"), (2, "b")]), &["[1,2]|['a','b']|n"]);
        source.assert_reads(order(kind, &[]), &["[]|[]|n"]);
        source.assert_refuses(order(kind, &[(300, "a")]), "column `items.id`");
    }
    Source::new(MessageFormat::Json, &[("a.b.c", array(nullable(Type::UInt8)))], &Mapping::default())
        .assert_reads(r#"{"a":[{"b":{"c":1}},{},null,{"b.c":2,"b":{"c":3}}]}"#, &["[1,NULL,NULL,2]"]);
}

#[test]
fn the_column_suggested_for_bytes_holds_any() {
    let schemas = [
        r#"{"type":"record","name":"R","fields":[{"name":"blob","type":"bytes"}]}"#,
        r#"syntax = "proto3"; message R { bytes blob = 1; }"#,
    ];
    for (kind, start) in [(SchemaKind::Avro, &[4][..]), (SchemaKind::Protobuf, &[0, 10, 2])] {
        let (blob, empty) = (framed(1, &[start, &[0xFF, 0]].concat()), framed(1, &[0]));
        let mut text = source_of(kind, schemas, &[("blob", Type::String)], &Mapping::default());
        text.assert_refuses(&blob, "Array(UInt8)");
        let suggested = match kind {
            SchemaKind::Avro => avro_columns(&text.registry[0]),
            _ => registered_protobuf_columns(&text.registry[0], &[0]),
        };
        let mut source = source_of(kind, schemas, &[("blob", suggested.unwrap().remove(0).ty)], &Mapping::default());
        source.assert_reads(blob, &["[255,0]"]);
        source.assert_reads(empty, &["[]"]);
    }
    let mut raw = Source::new(
        MessageFormat::Raw(TextUnit::Message),
        &[("_key", Type::byte_array()), ("v", Type::byte_array())],
        &Mapping::default(),
    );
    raw.send(&Message { key: Some(b"\xfe"), ..message(b"\xff") }).unwrap();
    assert_eq!(raw.finish(), ["[254]|[255]"]);
}

#[test]
fn a_container_file_of_change_events_names_the_option() {
    let metadata = [avro_long(1), avro_string("avro.schema"), avro_string(AVRO_EVENT), avro_long(0)].concat();
    let file = [b"Obj\x01", &metadata[..], &[0; 16]].concat();
    let format = MessageFormat::Avro(AvroFormat::Container);
    Source::new(format.clone(), &[("op", Type::String)], &Mapping::default()).assert_refuses(&file, "debezium_sign");
    Source::new(format, &[("id", Type::UInt8), ("sign", Type::Int8)], &signed()).assert_reads(&file, &[]);
}
