//! Messages and schemas that are wrong, or that claim more than they hold.

use serde_json::{Value, json};

use super::super::{AvroPlan, avro_columns};
use super::{Table, array_of, assert_says, bytes, field_outcome, long, map_of, outcome, record, schema_of};
use crate::ColumnType::{self, *};
use crate::samples::{array, map, nullable};

/// The error when the field is read into `column`, as JSON, and not at all. Nothing may have been stored on the way.
fn refusals(avro: &Value, column: ColumnType, body: &[u8]) -> [std::string::String; 3] {
    let schema = record("R", &[("x", avro.clone()), ("last", json!("null"))]);
    [("x", column), ("x", String), ("last", Int8)].map(|column| {
        let mut table = Table::new(&[column]);
        let error = table.compile(&schema).unwrap().decode(body, &mut table.rows).unwrap_err();
        assert_eq!(table.rows.bytes(), 0);
        error.to_string()
    })
}

#[test]
fn a_count_that_the_body_cannot_hold_is_refused_before_any_item() {
    let ten_million = [long(10_000_000), vec![0]].concat();
    assert_eq!(ten_million.len(), 5);
    for (avro, column, words) in [
        (array_of(json!("int")), array(Int8), "10000000 items are claimed"),
        (map_of(json!("null")), map(String, Int8), "10000000 items are claimed"),
        (array_of(json!("null")), array(nullable(Int8)), "values that take no bytes"),
        (array_of(record("Empty", &[])), array(String), "values that take no bytes"),
        (array_of(json!({ "type": "fixed", "name": "F", "size": 0 })), array(String), "values that take no bytes"),
        (json!("string"), String, "cut off"),
    ] {
        refusals(&avro, column, &ten_million).iter().for_each(|error| assert_says(error, words));
    }
    let lowest = [long(i64::MIN), long(0), long(0)].concat();
    refusals(&array_of(json!("double")), array(Float64), &lowest)
        .iter()
        .for_each(|error| assert_says(error, "claimed"));
}

#[test]
fn items_that_take_no_bytes_are_bounded_over_the_whole_message() {
    let nulls = || array_of(json!("null"));
    assert_eq!(field_outcome(nulls(), array(nullable(Int8)), &[long(2), long(0)]), "[NULL,NULL]");
    let many_arrays = [long(100), [long(5_000), long(0)].concat().repeat(100), long(0)];
    assert_says(field_outcome(array_of(nulls()), array(array(Int8)), &many_arrays), "values that take no bytes");
}

#[test]
fn malformed_values_are_named() {
    for (avro, body, words) in [
        ("long", vec![0xFF; 10], "more than 64 bits"),
        ("long", vec![0x80], "cut off"),
        ("long", vec![2, 0], "1 byte is left after the value"),
        ("boolean", vec![2], "2 is not a boolean"),
        ("string", long(-1), "-1 is not a length"),
        ("string", bytes([0xFF]), "not UTF-8"),
    ] {
        assert_says(field_outcome(json!(avro), String, &[body]), words);
    }
    assert_says(field_outcome(json!(["null", "int"]), Int8, &[long(-1)]), "has none numbered -1");
}

#[test]
fn recursion_is_bounded() {
    let list = record("Node", &[("v", json!("int")), ("next", json!(["null", "Node"]))]);
    let nodes = |count: usize| [[long(7), long(1)].concat().repeat(count - 1), long(7), long(0)];
    assert_eq!(outcome(&list, &[("next.v", Int8), ("next.next", String)], &nodes(3)), r#"7|{"v":7,"next":null}"#);
    assert_eq!(outcome(&list, &[("v", Int8)], &nodes(120)), "7");
    for column in ["v", "next"] {
        assert_says(outcome(&list, &[(column, String)], &nodes(100_000)), "more than 128 deep");
    }
    let endless = record("Endless", &[("a", json!("Endless")), ("b", json!("Endless")), ("v", json!("int"))]);
    assert_says(outcome(&endless, &[("v", Int8)], &[long(0)]), "more than 128 deep");
}

#[test]
fn a_record_that_only_wraps_a_recursive_one_is_not_taken_for_empty() {
    let edge = record("Edge", &[("to", json!("Node"))]);
    let node = record("Node", &[("edges", array_of(edge)), ("v", json!("int"))]);
    assert_eq!(outcome(&node, &[("v", Int8)], &[long(20_000), vec![0; 40_000], long(0), long(7)]), "7");
}

#[test]
fn a_schema_that_doubles_at_every_level_costs_no_time() {
    let mut fields = vec![json!({ "name": "t0", "type": record("T0", &[]) })];
    for level in 1..80 {
        let below = json!(format!("T{}", level - 1));
        let ty = record(&format!("T{level}"), &[("a", below.clone()), ("b", below)]);
        fields.push(json!({ "name": format!("t{level}"), "type": ty }));
    }
    let schema = json!({ "type": "record", "name": "R", "fields": fields });
    assert_eq!(outcome(&schema, &[("t0", String)], &[]), "{}");
    assert_says(outcome(&schema, &[("t79", String)], &[]), "values that take no bytes");
    assert!(avro_columns(&schema_of(&schema.to_string())).unwrap().len() < 5_000);
}

#[test]
fn unions_that_multiply_along_a_path_are_refused() {
    let branches = (0..10).map(|index| record(&format!("B{index}"), &[("a", json!("R"))]));
    let schema = record("R", &[("a", branches.collect())]);
    assert_says(outcome(&schema, &[(&["a"; 40].join("."), Int8)], &[]), "too many ways");
}

#[test]
fn a_bad_schema_is_an_error() {
    let rows = Table::new(&[("x", Int8)]).rows;
    let nested = format!("{}\"int\"{}", r#"{"type":"array","items":"#.repeat(10_000), "}".repeat(10_000));
    for text in ["", "{", "7", "{}", r#"{"type":"record","name":"R"}"#, "\"Missing\"", "\"_schemas\"", &nested] {
        assert_says(AvroPlan::compile(&schema_of(text), &rows).err().unwrap(), "invalid Avro schema");
    }
}
