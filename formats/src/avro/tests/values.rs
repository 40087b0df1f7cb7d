//! Each Avro type, into the columns that take it.

use serde_json::{Value, json};

use super::{array_of, assert_says, bytes, field_outcome, logical, long, map_of, record};
use crate::ColumnType::*;
use crate::samples::{array, decimal, levels, map, nullable, time64, tuple};

fn bytes_decimal(precision: u32, scale: u32) -> Value {
    json!({ "type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale })
}

fn point() -> Value {
    record("Point", &[("x", json!("int")), ("y", json!(["null", "int"]))])
}

#[test]
fn longs_of_every_length_are_exact() {
    let values = (0..63).flat_map(|bits| [1 << bits, (1 << bits) - 1, -(1 << bits), -(1 << bits) - 1]);
    for value in values.chain([i64::MIN, i64::MAX, 9_007_199_254_740_993]) {
        assert_eq!(field_outcome(json!("long"), Int64, &[long(value)]), value.to_string());
        // With more bytes after it, a number is read a word at a time.
        let padded = record("R", &[("x", json!("long")), ("rest", json!("bytes"))]);
        assert_eq!(super::outcome(&padded, &[("x", Int64)], &[long(value), bytes([0xFF; 9])]), value.to_string());
    }
}

#[test]
fn a_value_out_of_range_names_its_column() {
    assert_eq!(
        field_outcome(json!("int"), UInt8, &[long(300)]),
        "column x: cannot read 300 as UInt8: it is out of range"
    );
    assert_says(field_outcome(json!("int"), Int64, &[long(1 << 31)]), "too large for an int");
}

#[test]
fn a_plain_long_is_a_time_in_the_unit_that_its_size_suggests() {
    for ticks in [1_798_761_600, 1_798_761_600_000, 1_798_761_600_000_000, 1_798_761_600_000_000_000] {
        assert_eq!(field_outcome(json!("long"), DateTime(None), &[long(ticks)]), "2027-01-01 00:00:00");
    }
}

#[test]
fn logical_times_have_their_own_unit() {
    for (ty, name, column, expected) in [
        ("long", "timestamp-millis", time64(9), "1970-01-01 00:00:01.500000000"),
        ("long", "timestamp-micros", time64(9), "1970-01-01 00:00:00.001500000"),
        ("long", "timestamp-nanos", time64(9), "1970-01-01 00:00:00.000001500"),
        ("long", "local-timestamp-millis", String, "1970-01-01T00:00:01.500"),
        ("long", "local-timestamp-micros", String, "1970-01-01T00:00:00.001500"),
        ("long", "local-timestamp-nanos", String, "1970-01-01T00:00:00.000001500"),
        ("int", "time-millis", String, "00:00:01.500"),
        ("long", "time-micros", Int64, "1500"),
        ("int", "date", Date, "1974-02-09"),
        ("long", "unheard-of", String, "1500"),
    ] {
        assert_eq!(field_outcome(logical(ty, name), column, &[long(1_500)]), expected);
    }
}

#[test]
fn debezium_types_are_understood() {
    let birth = json!({ "type": "long", "connect.name": "io.debezium.time.Timestamp" });
    assert_eq!(field_outcome(birth, time64(0), &[long(86_400_000)]), "1970-01-02 00:00:00");
    let numeric =
        record("io.debezium.data.VariableScaleDecimal", &[("scale", json!("int")), ("value", json!("bytes"))]);
    assert_eq!(field_outcome(numeric, decimal(9, 3), &[long(1), bytes([0x85])]), "-12.3");
}

#[test]
fn decimals_of_any_length_and_sign_are_exact() {
    let fixed = |size: usize| json!({ "type": "fixed", "name": "Money", "size": size, "logicalType": "decimal", "precision": 9, "scale": 2 });
    let minus_12345 = (-12_345_i128).to_be_bytes();
    assert_eq!(field_outcome(fixed(5), decimal(9, 2), &[minus_12345[11..].to_vec()]), "-123.45");
    assert_eq!(field_outcome(fixed(20), decimal(9, 2), &[vec![0xFF; 4], minus_12345.to_vec()]), "-123.45");
    assert_eq!(field_outcome(bytes_decimal(9, 2), decimal(9, 4), &[bytes([0x00, 0x80])]), "1.28");
    assert_eq!(field_outcome(bytes_decimal(9, 2), Float64, &[bytes([0x80])]), "-1.28");
    assert_eq!(field_outcome(bytes_decimal(9, 2), String, &[bytes([])]), "0.00");

    let two_to_the_128 = [bytes([[1].as_slice(), &[0; 16]].concat())];
    assert_eq!(
        field_outcome(bytes_decimal(60, 30), String, &two_to_the_128),
        "340282366.920938463463374607431768211456"
    );
    assert_eq!(field_outcome(bytes_decimal(60, 30), decimal(18, 3), &two_to_the_128), "340282366.92");
    assert_says(field_outcome(bytes_decimal(60, 0), decimal(38, 0), &two_to_the_128), "out of range");
    assert_says(field_outcome(bytes_decimal(60, 0), String, &[bytes([1; 100_000])]), "more than 1200 digits");
}

#[test]
fn a_big_decimal_carries_its_scale() {
    let big = |scale, column| {
        field_outcome(logical("bytes", "big-decimal"), column, &[bytes([bytes([0x85]), long(scale)].concat())])
    };
    assert_eq!(big(2, decimal(9, 3)), "-1.23");
    assert_eq!(big(-2, Int32), "-12300");
    assert_says(big(i64::MIN, String), "more than 1200 digits");
}

#[test]
fn a_uuid_may_be_text_or_binary() {
    let text = "00010203-0405-0607-0809-0a0b0c0d0e0f";
    let fixed = json!({ "type": "fixed", "name": "Id", "size": 16, "logicalType": "uuid" });
    for column in [Uuid, String] {
        assert_eq!(field_outcome(logical("string", "uuid"), column.clone(), &[bytes(text)]), text);
        assert_eq!(field_outcome(fixed.clone(), column, &[(0..16).collect()]), text);
    }
}

#[test]
fn a_duration_is_a_record_of_three_numbers() {
    let duration = json!({ "type": "fixed", "name": "D", "size": 12, "logicalType": "duration" });
    let body = [1, 2, u32::MAX].map(|part| part.to_le_bytes().to_vec());
    assert_eq!(field_outcome(duration.clone(), tuple([("days", UInt32), ("months", UInt8)]), &body), "(2,1)");
    assert_eq!(field_outcome(duration, String, &body), r#"{"months":1,"days":2,"milliseconds":4294967295}"#);
}

#[test]
fn an_enum_is_matched_by_symbol() {
    let level = || json!({ "type": "enum", "name": "Level", "symbols": ["other", "low"] });
    assert_eq!(field_outcome(level(), levels(), &[long(1)]), "low");
    assert_eq!(field_outcome(level(), String, &[long(0)]), "other");
    assert_says(field_outcome(level(), levels(), &[long(0)]), "cannot read 'other'");
    assert_says(field_outcome(level(), String, &[long(2)]), "has none numbered 2");
}

#[test]
fn each_branch_of_a_union_is_converted_on_its_own() {
    let union = || json!(["long", "null", "string", array_of(json!("int"))]);
    let branches =
        [vec![long(0), long(7)], vec![long(1)], vec![long(2), bytes("8")], vec![long(3), long(1), long(9), long(0)]];
    assert_eq!(
        branches.each_ref().map(|body| field_outcome(union(), nullable(String), body)),
        ["7", "NULL", "8", "[9]"]
    );
    assert_eq!(
        branches.each_ref().map(|body| field_outcome(union(), UInt8, body)),
        ["7", "0", "8", "column x: cannot read an Avro array as UInt8"]
    );
    assert_eq!(field_outcome(json!(["int", "null"]), nullable(Int8), &[long(0), long(5)]), "5");
    assert_eq!(field_outcome(json!(["null", "int"]), nullable(Int8), &[long(0)]), "NULL");
}

#[test]
fn a_record_goes_into_a_tuple_a_map_or_json() {
    let body = [long(1), long(1), long(2)];
    assert_eq!(field_outcome(point(), tuple([("Y", Int8), ("z", String), ("x", Int8)]), &body), "(2,'',1)");
    assert_eq!(field_outcome(point(), tuple([("", Int8), ("", Int8)]), &body), "(1,2)");
    assert_eq!(field_outcome(point(), map(String, Int8), &body), "{'x':1,'y':2}");
    assert_eq!(field_outcome(point(), String, &body), r#"{"x":1,"y":2}"#);
    assert_eq!(
        field_outcome(point(), tuple([("a", Int8)]), &body),
        "column x: cannot read an Avro record (x, y) as Tuple(a Int8)"
    );
}

#[test]
fn arrays_and_maps_may_come_in_several_blocks() {
    let two_blocks = [long(1), long(4), long(-1), long(1), long(5), long(0)];
    assert_eq!(field_outcome(array_of(json!("int")), array(Int8), &two_blocks), "[4,5]");
    assert_eq!(field_outcome(array_of(json!("int")), tuple([("", Int8), ("", String)]), &two_blocks), "(4,'5')");
    assert_says(field_outcome(array_of(json!("int")), tuple([("", Int8)]), &two_blocks), "expected 1 values");

    let entries = [long(2), bytes("7"), long(0), bytes("8"), long(1), long(3), long(0)];
    assert_eq!(field_outcome(map_of(json!(["null", "int"])), map(UInt8, nullable(Int8)), &entries), "{7:NULL,8:3}");
    let pairs = array_of(record("Entry", &[("key", json!("int")), ("value", json!("string"))]));
    assert_eq!(field_outcome(pairs, map(Int8, String), &[long(1), long(-1), bytes("a"), long(0)]), "{-1:'a'}");
}

#[test]
fn json_text_keeps_what_json_cannot_spell() {
    let odd = record("Odd", &[("a", json!("double")), ("b", json!("bytes")), ("c", json!("string"))]);
    let body = [f64::NAN.to_le_bytes().to_vec(), bytes([0, 0xFF]), bytes("\"é")];
    assert_eq!(field_outcome(odd, String, &body), r#"{"a":"NaN","b":"\u0000ÿ","c":"\"é"}"#);
}
