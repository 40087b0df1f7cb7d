//! Messages that are container files.

use apache_avro::types::Value;
use apache_avro::{Codec, Writer};
use serde_json::json;

use super::super::library::MAX_UNPACKED_BYTES;
use super::super::{AvroContainers, avro_container_schema};
use super::{Table, array_of, assert_says, bytes, library_schema, long, record};
use crate::ColumnType::Int64;

const SYNC_MARKER: [u8; 16] = [7; 16];

fn codecs() -> [Codec; 4] {
    [Codec::Null, Codec::Deflate(Default::default()), Codec::Snappy, Codec::Zstandard(Default::default())]
}

/// A block for each value.
fn written_by_library(field: &str, codec: Codec, values: &[i64]) -> Vec<u8> {
    let schema = library_schema(&record("R", &[(field, json!("long"))]));
    let mut writer = Writer::with_codec(&schema, Vec::new(), codec).unwrap();
    for value in values {
        writer.append_value(Value::Record(vec![(field.into(), Value::Long(*value))])).unwrap();
        writer.flush().unwrap();
    }
    writer.into_inner().unwrap()
}

fn field_a(ty: &str) -> serde_json::Value {
    record("R", &[("a", json!(ty))])
}

fn container(schema: &serde_json::Value, codec: &str, blocks: &[(i64, &[u8])]) -> Vec<u8> {
    let schema = schema.to_string();
    let metadata = [long(2), bytes("avro.schema"), bytes(schema), bytes("avro.codec"), bytes(codec), long(0)];
    let blocks = blocks.iter().flat_map(|(count, block)| [long(*count), bytes(block), SYNC_MARKER.to_vec()]);
    [b"Obj\x01".to_vec(), metadata.concat(), SYNC_MARKER.to_vec()].into_iter().chain(blocks).flatten().collect()
}

fn error_of(message: &[u8]) -> String {
    let mut table = Table::new(&[("a", Int64)]);
    table.attempt(|rows| AvroContainers::default().decode(message, rows)).unwrap_err().to_string()
}

#[test]
fn every_codec_is_read_while_schemas_alternate() {
    let (mut containers, mut table) = (AvroContainers::default(), Table::new(&[("a", Int64), ("b", Int64)]));
    for codec in codecs() {
        for (field, values) in [("a", &[1, -2][..]), ("b", &[3]), ("a", &[])] {
            containers.decode(&written_by_library(field, codec, values), &mut table.rows).unwrap();
        }
        assert_eq!(table.lines(), ["1|0", "-2|0", "0|3"]);
    }
}

#[test]
fn more_schemas_than_are_cached_still_decode() {
    let names: Vec<String> = (0..40).map(|index| format!("f{index}")).collect();
    let mut table = Table::new(&names.iter().map(|name| (name.as_str(), Int64)).collect::<Vec<_>>());
    let mut containers = AvroContainers::default();
    for index in (0..40).chain([0, 39, 20]) {
        containers.decode(&written_by_library(&names[index], Codec::Null, &[1]), &mut table.rows).unwrap();
        assert_eq!(table.lines()[0].split('|').position(|value| value == "1"), Some(index));
    }
}

#[test]
fn the_schema_is_found_without_decoding() {
    let schema = avro_container_schema(&container(&field_a("long"), "snappy", &[(1, b"junk")])).unwrap();
    assert_eq!(schema.text, field_a("long").to_string());
    assert!(avro_container_schema(b"{\"a\":1}").is_none());
}

#[test]
fn a_damaged_container_says_what_is_wrong() {
    let mut wrong_marker = container(&field_a("long"), "null", &[(1, &[2])]);
    *wrong_marker.last_mut().unwrap() ^= 1;
    for (message, words) in [
        (b"plain text".to_vec(), "not an Avro container"),
        (vec![0, 0, 0, 0, 1, 2], "registry"),
        ([b"Obj\x01\x00".as_slice(), &SYNC_MARKER].concat(), "no schema"),
        (container(&field_a("long"), "xz", &[]), "codec xz is not supported"),
        (container(&field_a("long"), "deflate", &[(1, b"\xFF")]), "cannot be unpacked"),
        (container(&field_a("long"), "null", &[(1, &[2, 2])]), "left after the value"),
        (container(&field_a("long"), "null", &[(3, &[2, 2])]), "3 items are claimed"),
        (container(&field_a("long"), "null", &[(-1, &[])]), "claims -1 values"),
        (container(&field_a("null"), "null", &[(6_000, &[]), (6_000, &[])]), "take no bytes"),
        (container(&field_a("long"), "null", &[(i64::MAX, &[])]), "items are claimed"),
        (wrong_marker, "sync marker"),
    ] {
        assert_says(error_of(&message), words);
    }
}

#[test]
fn the_unpacked_size_is_bounded_within_a_block_and_over_all_of_them() {
    let pack = |mut block: Vec<u8>| codecs()[3].compress(&mut block).map(|()| block).unwrap();
    // Frames may be joined, so each mebibyte is packed only once.
    let mebibyte = pack(vec![0; 1 << 20]);
    let value = |mebibytes: usize| {
        [pack([long(1), long((mebibytes << 20) as i64)].concat()), mebibyte.repeat(mebibytes)].concat()
    };
    let schema = record("R", &[("a", json!("long")), ("padding", json!("bytes"))]);
    let limit = MAX_UNPACKED_BYTES >> 20;
    for (blocks, mebibytes) in [(1, 100 * limit), (3, limit / 3 + 1)] {
        let message = container(&schema, "zstandard", &vec![(1, value(mebibytes).as_slice()); blocks]);
        assert_says(error_of(&message), "unpacks to more than 64 MiB");
    }
}

#[test]
fn the_rows_of_a_message_are_bounded_over_all_of_its_blocks() {
    let block = [long(600_000), vec![0; 600_000], long(0)].concat();
    let message = container(&array_of(field_a("long")), "null", &[(1, &block), (1, &block)]);
    assert_says(error_of(&message), "more than 1000000 rows");
}

#[test]
fn no_cut_or_changed_container_spoils_its_neighbours() {
    let (mut containers, mut table) = (AvroContainers::default(), Table::new(&[("a", Int64)]));
    let mut random = fastrand::Rng::with_seed(1);
    for codec in codecs() {
        let good = written_by_library("a", codec, &[5, 6]);
        for position in 0..good.len() {
            let mut changed = good.clone();
            changed[position] ^= random.u8(1..);
            for damaged in [&good[..position], &changed] {
                containers.decode(&good, &mut table.rows).unwrap();
                let is_refused = table.attempt(|rows| containers.decode(damaged, rows)).is_err();
                containers.decode(&good, &mut table.rows).unwrap();
                let lines = table.lines();
                assert_eq!([&lines[..2], &lines[lines.len() - 2..]], [["5", "6"]; 2]);
                assert!(!is_refused || lines.len() == 4);
            }
        }
    }
}
