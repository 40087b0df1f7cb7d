//! Which field fills which column.

use serde_json::{Value, json};

use super::super::{AvroPlan, avro_columns};
use super::{Table, array_of, assert_says, bytes, logical, long, map_of, outcome, record, schema_of};
use crate::ColumnType::*;
use crate::samples::{array, nullable};

fn int() -> Value {
    json!("int")
}

#[test]
fn an_exact_name_beats_an_alias_and_another_case() {
    let schema = json!({ "type": "record", "name": "R", "fields": [
        { "name": "id", "type": "int" },
        { "name": "ID", "type": "int", "aliases": ["id"] },
        { "name": "userName", "type": "int" },
        { "name": "size", "type": "int", "aliases": ["length", "Extent"] },
        { "name": "Count", "type": "int", "aliases": ["Total"] },
    ] });
    let columns = ["id", "username", "length", "Extent", "total", "Id"].map(|name| (name, Int8));
    assert_eq!(outcome(&schema, &columns, &[1, 2, 3, 4, 5].map(long)), "1|3|4|4|5|2");
    assert_eq!(outcome(&record("R", &[("a", int())]), &[("A", Int8), ("a", Int8)], &[long(1)]), "0|1");
}

#[test]
fn a_schema_that_matches_nothing_names_its_fields_and_the_columns() {
    let schema = record("R", &[("a", int()), ("b", record("B", &[("c", int())]))]);
    let error = Table::new(&[("x", Int8), ("a.y", Int8), ("b.z", Int8)]).compile(&schema).err().unwrap();
    assert_eq!(error.to_string(), "no field of the Avro record (a, b) matches a column (x, `a.y`, `b.z`)");
}

#[test]
fn a_nested_field_and_its_record_may_both_be_read() {
    let inner = record("Inner", &[("skipped", json!("string")), ("b", int())]);
    let schema = record("R", &[("a", inner), ("after", int())]);
    let columns = [("a.b", Int8), ("a", String), ("A.b", Int8), ("after", Int8)];
    assert_eq!(outcome(&schema, &columns, &[bytes("s"), long(1), long(2)]), r#"1|{"skipped":"s","b":1}|0|2"#);
}

#[test]
fn a_null_record_leaves_its_columns_missing() {
    let row = record("Value", &[("v", int())]);
    let schema = record("Envelope", &[("before", json!(["null", row])), ("after", json!(["null", "Value"]))]);
    let columns = [("before.v", nullable(Int8)), ("after.v", nullable(Int8))];
    assert_eq!(outcome(&schema, &columns, &[long(0), long(1), long(10)]), "NULL|10");
    assert_eq!(outcome(&schema, &columns, &[long(1), long(15), long(0)]), "15|NULL");
}

#[test]
fn a_path_may_lead_through_a_map_or_an_array() {
    let item = record("Item", &[("sku", json!("string")), ("price", json!(["null", "int"]))]);
    let schema = record("R", &[("tags", map_of(int())), ("items", array_of(item))]);
    let columns = [
        ("tags.http.status", Int16),
        ("tags.absent", Int8),
        ("items.sku", array(String)),
        ("items.price", array(Int8)),
    ];
    let tags =
        [long(3), bytes("other"), long(1), bytes("http.status"), long(200), bytes("http.status"), long(500), long(0)];
    let items = [long(2), bytes("a"), long(0), bytes("b"), long(1), long(7), long(0)];
    assert_eq!(outcome(&schema, &columns, &[tags.concat(), items.concat()]), "200|0|['a','b']|[0,7]");
}

#[test]
fn each_record_of_a_union_at_the_top_is_matched_on_its_own() {
    let schema = json!([
        record("Opened", &[("id", int()), ("by", json!("string"))]),
        record("Closed", &[("reason", json!("string")), ("id", json!("long"))]),
        record("Other", &[("z", int())]),
        "null",
    ]);
    let decode = |body: &[Vec<u8>]| outcome(&schema, &[("id", Int8), ("by", nullable(String))], body);
    assert_eq!(decode(&[long(0), long(1), bytes("ann")]), "1|ann");
    assert_eq!(decode(&[long(1), bytes("done"), long(2)]), "2|NULL");
    assert_eq!(decode(&[long(2), long(0)]), "no field of the Avro record (z) matches a column (id, by)");
    assert_eq!(decode(&[long(3)]), "");
}

#[test]
fn an_array_at_the_top_is_rows_and_a_map_is_a_row() {
    let columns = [("a", Int8)];
    assert_eq!(outcome(&array_of(record("R", &[("a", int())])), &columns, &[2, 5, 6, 0].map(long)), "5\n6");
    assert_eq!(outcome(&map_of(int()), &columns, &[long(1), bytes("a"), long(5), long(0)]), "5");
    assert_says(outcome(&map_of(int()), &columns, &[long(1), bytes("b"), long(5), long(0)]), "no field");
    assert_says(outcome(&json!("string"), &columns, &[bytes("a")]), "no field");
}

#[test]
fn unread_fields_are_counted() {
    let inner = record("Inner", &[("b", int()), ("c", json!("double"))]);
    let schema = record("R", &[("a", inner), ("d", json!("float")), ("e", json!("string"))]);
    let body = [long(1), vec![0; 12], bytes("e")].concat();
    for (columns, expected) in [(&[("a.b", Int8)][..], 3), (&[("a.b", Int8), ("a", String)], 2)] {
        let mut table = Table::new(columns);
        let mut plan = table.compile(&schema).unwrap();
        table.decode(&mut plan, &body).unwrap();
        assert_eq!(table.rows.unknown_keys, expected);
    }
}

#[test]
fn references_may_define_types_at_any_depth_and_be_used_twice() {
    let currency = json!({ "type": "enum", "name": "Currency", "symbols": ["EUR", "JPY"] });
    let money = record("shop.Money", &[("cents", int()), ("currency", currency)]);
    let line = record("shop.Line", &[("price", json!("Money")), ("shown_in", json!("shop.Currency"))]);
    let mut schema =
        schema_of(&record("Order", &[("line", json!("shop.Line")), ("total", json!("shop.Money"))]).to_string());
    let mut table = Table::new(&[("line.price.cents", Int16), ("line.shown_in", String), ("total.currency", String)]);
    assert_says(AvroPlan::compile(&schema, &table.rows).err().unwrap(), "shop.Line");

    schema.references = vec![("shop.Money".into(), money.to_string()), ("shop.Line".into(), line.to_string())];
    let mut plan = AvroPlan::compile(&schema, &table.rows).unwrap();
    table.decode(&mut plan, &[250, 0, 1, 500, 0].map(long).concat()).unwrap();
    assert_eq!(table.lines(), ["250|JPY|EUR"]);
}

#[test]
fn names_and_defaults_that_only_lenient_writers_allow_are_taken() {
    let schema = json!({ "type": "record", "name": "Event", "namespace": "my-app.v1", "fields": [
        { "name": "user-id", "type": "long", "default": null },
        { "name": "geo.city", "type": { "type": "enum", "name": "City", "symbols": ["São Paulo"] } },
    ] });
    assert_eq!(outcome(&schema, &[("user-id", Int8), ("geo.city", String)], &[long(1), long(0)]), "1|São Paulo");
}

#[test]
fn columns_are_suggested_for_every_field() {
    let node = record("Node", &[("value", int()), ("next", json!(["null", "Node"]))]);
    let level = json!({ "type": "enum", "name": "Level", "symbols": ["low"] });
    let event = record(
        "Event",
        &[
            ("at", logical("long", "timestamp-micros")),
            ("level", json!(["null", level])),
            ("size", json!(["int", "long"])),
            ("head", json!(["null", node])),
            ("lines", array_of(record("Line", &[("tags", map_of(json!("double")))]))),
        ],
    );
    let ping = record("Ping", &[("at", logical("long", "timestamp-micros")), ("size", json!("string"))]);
    let suggested = |schema: Value| {
        let columns = avro_columns(&schema_of(&schema.to_string())).unwrap();
        columns.iter().map(|column| format!("{} {}", column.name, column.ty)).collect::<Vec<_>>()
    };
    assert_eq!(
        suggested(event.clone()),
        [
            "at DateTime64(6)",
            "level LowCardinality(Nullable(String))",
            "size Int64",
            "head.value Nullable(Int32)",
            "head.next Nullable(String)",
            "lines Array(Tuple(tags Map(String, Float64)))",
        ]
    );
    assert_eq!(suggested(json!([ping, event]))[..2], ["at DateTime64(6)", "size String"]);
    assert!(avro_columns(&schema_of("\"string\"")).is_err());
}
