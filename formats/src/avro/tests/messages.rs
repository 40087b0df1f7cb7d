//! Avro as a source reads it: with framing, mapping, and bad messages among the good.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{array_of, assert_says, bytes, input_columns, lines_of, logical, long, record, schema_of};
use crate::ColumnType::{self, *};
use crate::samples::{array, decimal, nullable};
use crate::{AvroFormat, DecodeError, InputColumn, Mapping, Message, MessageDecoder, MessageFormat};
use crate::{RegistrySchema, SchemaId, Tz};

/// A decoder, and a registry in which a schema's id is its position.
struct Source {
    columns: Vec<InputColumn>,
    decoder: MessageDecoder,
    registry: Vec<RegistrySchema>,
    lookups: usize,
}

impl Source {
    fn new(columns: &[(&str, ColumnType)], mapping: &Mapping, schemas: &[Value]) -> Self {
        let columns = input_columns(columns);
        let decoder = MessageDecoder::new(&MessageFormat::Avro(AvroFormat::Registry), &columns, mapping).unwrap();
        let registry = schemas.iter().map(|schema| schema_of(&schema.to_string())).collect();
        Self { columns, decoder, registry, lookups: 0 }
    }

    fn decode(&mut self, payload: &[u8]) -> Result<usize, crate::Error> {
        match self.decoder.decode(&Message { payload, ..Message::default() }) {
            Ok(rows) => Ok(rows),
            Err(DecodeError::Bad(error)) => Err(error),
            Err(DecodeError::NeedsSchema(id @ SchemaId::Number(number))) => {
                self.lookups += 1;
                let schema = self.registry.get(number as usize).cloned().map(Arc::new);
                self.decoder.learn(id, schema.ok_or_else(|| "there is no such schema".into()));
                self.decode(payload)
            }
            Err(other) => panic!("{other:?}"),
        }
    }

    fn lines(&mut self) -> Vec<std::string::String> {
        lines_of(&self.columns, &self.decoder.finish())
    }
}

fn framed(id: u32, body: &[Vec<u8>]) -> Vec<u8> {
    [[0].as_slice(), &id.to_be_bytes(), &body.concat()].concat()
}

fn names(path: &str) -> Vec<std::string::String> {
    path.split('.').map(Into::into).collect()
}

#[test]
fn a_message_cut_at_any_byte_is_one_error_between_two_exact_rows() {
    let schema = record("R", &[("id", json!("long")), ("tags", array_of(json!("string"))), ("name", json!("string"))]);
    let mut source =
        Source::new(&[("id", Int64), ("tags", array(String)), ("name", String)], &Mapping::default(), &[schema]);
    let good = framed(0, &[long(9_007_199_254_740_993), long(2), bytes("a"), bytes("b"), long(0), bytes("name")]);
    for length in 0..good.len() {
        let outcomes = [&good, &good[..length], &good].map(|payload| source.decode(payload).ok());
        assert_eq!(outcomes, [Some(1), None, Some(1)]);
        assert_eq!(source.lines(), ["9007199254740993|['a','b']|name"; 2]);
    }
}

#[test]
fn two_schema_versions_alternate_and_are_each_compiled_once() {
    let first = record("R", &[("id", json!("int")), ("price", json!("float")), ("dropped", json!("string"))]);
    let second = record("R", &[("note", json!(["null", "string"])), ("price", json!("double")), ("id", json!("long"))]);
    let columns = [("id", Int64), ("price", Float64), ("note", nullable(String))];
    let mut source = Source::new(&columns, &Mapping::default(), &[first, second]);
    for _ in 0..3 {
        source.decode(&framed(0, &[long(1), 0.5_f32.to_le_bytes().into(), bytes("x")])).unwrap();
        source.decode(&framed(1, &[long(1), bytes("new"), 0.1_f64.to_le_bytes().into(), long(1 << 40)])).unwrap();
        assert_eq!(source.lines(), ["1|0.5|NULL", "1099511627776|0.1|new"]);
    }
    assert_eq!(source.lookups, 2);
}

#[test]
fn plain_text_an_unknown_id_and_a_false_count_are_each_one_error() {
    let schema = record("R", &[("items", array_of(json!("int")))]);
    let mut source = Source::new(&[("items", array(Int32))], &Mapping::default(), &[schema]);
    assert!(source.decode(b"plain text").is_err());
    assert_says(source.decode(&framed(9, &[long(0)])).unwrap_err(), "there is no such schema");
    assert_says(source.decode(&framed(0, &[long(10_000_000), long(1)])).unwrap_err(), "10000000 items are claimed");
    source.decode(&framed(0, &[long(1), long(5), long(0)])).unwrap();
    assert_eq!(source.lines(), ["[5]"]);
}

#[test]
fn a_union_of_referenced_records_with_a_negative_fixed_decimal_decodes() {
    let amount =
        json!({ "type": "fixed", "name": "Amount", "size": 4, "logicalType": "decimal", "precision": 9, "scale": 2 });
    let paid = record("bank.Paid", &[("amount", amount)]);
    let refunded = record("bank.Refunded", &[("why", json!("string")), ("amount", json!("Amount"))]);
    let mut source =
        Source::new(&[("amount", decimal(9, 2))], &Mapping::default(), &[json!(["bank.Paid", "bank.Refunded"])]);
    source.registry[0].references =
        vec![("bank.Paid".into(), paid.to_string()), ("bank.Refunded".into(), refunded.to_string())];
    source.decode(&framed(0, &[long(0), 1_999_i32.to_be_bytes().into()])).unwrap();
    source.decode(&framed(0, &[long(1), bytes("broken"), (-1_999_i32).to_be_bytes().into()])).unwrap();
    assert_eq!(source.lines(), ["19.99", "-19.99"]);
}

#[test]
fn a_root_paths_and_time_formats_apply() {
    let user = record("User", &[("name", json!("string"))]);
    let times = [("day", json!("string")), ("seen", logical("long", "local-timestamp-millis"))];
    let schema =
        record("R", &[("day", json!("int")), ("event", record("Event", &[&[("user", user)], &times[..]].concat()))]);
    let mapping = Mapping {
        root: names("event"),
        paths: vec![("who".into(), names("user.name"))],
        time_formats: ["day", "seen"].map(|column| (column.into(), "%d/%m/%Y".into())).into(),
        ..Mapping::default()
    };
    let columns = [("who", String), ("day", Date), ("seen", DateTime(Some(Tz::Asia__Tokyo)))];
    let mut source = Source::new(&columns, &mapping, &[schema]);
    source.decode(&framed(0, &[long(0), bytes("ann"), bytes("03/04/2027"), long(86_400_000)])).unwrap();
    assert_eq!(source.lines(), ["ann|2027-04-03|1970-01-02 00:00:00"]);
}

fn debezium_envelope() -> Value {
    let price = json!({
        "type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2,
        "connect.name": "org.apache.kafka.connect.data.Decimal", "connect.parameters": { "scale": "2" },
    });
    let at = json!({ "type": "long", "connect.name": "io.debezium.time.MicroTimestamp" });
    let row = record("Value", &[("v", json!("int")), ("price", price), ("at", at)]);
    let source = record("Source", &[("db", json!("string"))]);
    let images = [("before", json!(["null", row])), ("after", json!(["null", "Value"]))];
    record("Envelope", &[&images[..], &[("source", source), ("op", json!("string"))]].concat())
}

fn change_event(before: Option<i64>, after: Option<i64>, operation: &str) -> Vec<u8> {
    let image = |v: Option<i64>| v.map_or(long(0), |v| [long(1), long(v), bytes([0x85]), long(2_000_000)].concat());
    framed(0, &[image(before), image(after), bytes("shop"), bytes(operation)])
}

#[test]
fn debezium_events_become_signed_rows() {
    let mapping = Mapping { debezium_sign: Some("sign".into()), ..Mapping::default() };
    let columns = [("sign", Int8), ("v", Int32), ("price", decimal(9, 2)), ("at", DateTime(None))];
    let mut source = Source::new(&columns, &mapping, &[debezium_envelope()]);
    for (before, after, operation) in [(None, Some(10), "c"), (Some(10), Some(15), "u"), (Some(15), None, "d")] {
        source.decode(&change_event(before, after, operation)).unwrap();
    }
    assert_eq!(
        source.lines(),
        ["1|10", "-1|10", "1|15", "-1|15"].map(|start| format!("{start}|-1.23|1970-01-01 00:00:02"))
    );
}

#[test]
fn an_unexpected_debezium_event_names_the_option_to_set() {
    let mut source = Source::new(&[("v", Int32), ("source", String)], &Mapping::default(), &[debezium_envelope()]);
    assert_says(source.decode(&change_event(None, Some(10), "c")).unwrap_err(), "debezium_sign");
}

#[test]
fn a_fixed_schema_is_checked_against_the_columns_at_once() {
    let format = MessageFormat::Avro(AvroFormat::Schema(record("R", &[("a", json!("int"))]).to_string()));
    let decoder_for = |name| MessageDecoder::new(&format, &input_columns(&[(name, Int8)]), &Mapping::default());
    assert_says(decoder_for("b").err().unwrap(), "no field of the Avro record (a) matches a column (b)");
    assert_eq!(decoder_for("a").unwrap().decode(&Message { payload: &[2], ..Message::default() }), Ok(1));
}
