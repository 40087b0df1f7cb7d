//! Random messages, with `serde_json` and the standard library as the reference.

use arrow::array::AsArray;
use arrow::datatypes::Float64Type;
use fastrand::Rng;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::tests::{decoder, finish_rows};
use crate::ColumnType as Type;
use crate::quote_string;
use crate::samples::*;

fn columns() -> Vec<(&'static str, Type)> {
    vec![
        ("u", Type::UInt64),
        ("signed_with_a_long_name", nullable(Type::Int64)),
        ("text", Type::String),
        ("label", low_cardinality(Type::String)),
        ("flags", array(Type::Bool)),
        ("attributes", map(Type::String, Type::UInt64)),
        ("inner.u", Type::UInt64),
    ]
}

fn random_text(random: &mut Rng) -> String {
    const CHARACTERS: [char; 16] =
        ['a', 'b', ' ', '!', '#', '"', '\\', ']', '[', '/', '\n', '\0', '\x1f', 'é', '¢', '😀'];
    (0..random.usize(..24)).map(|_| if random.bool() { 'x' } else { CHARACTERS[random.usize(..16)] }).collect()
}

fn random_unsigned(random: &mut Rng) -> u64 {
    random.u64(..) >> random.u32(..64)
}

fn random_value(random: &mut Rng, depth: usize) -> Value {
    match random.usize(..if depth == 0 { 4 } else { 6 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => (random.f64() * 10_f64.powi(random.i32(-30..30))).into(),
        3 => random_text(random).into(),
        4 => (0..random.usize(..3)).map(|_| random_value(random, depth - 1)).collect(),
        _ => (0..random.usize(..3)).map(|_| (random_text(random), random_value(random, depth - 1))).collect(),
    }
}

/// A message with some of the columns, in any order, and the row that it should give.
fn random_message(random: &mut Rng) -> (String, String) {
    let (unsigned, inner, signed) =
        (random_unsigned(random), random_unsigned(random), random.i64(..) >> random.u32(..64));
    let (text, label, key, flag) = (random_text(random), random_text(random), random_text(random), random.bool());
    let fields = [
        ("u", json!(unsigned), unsigned.to_string(), "0"),
        ("signed_with_a_long_name", json!(signed), signed.to_string(), "NULL"),
        ("text", json!(text), text, ""),
        ("label", json!(label), label, ""),
        ("flags", json!([flag, true]), format!("[{flag},true]"), "[]"),
        ("attributes", json!({ &key: 1 }), format!("{{{}:1}}", quote_string(&key)), "{}"),
        ("inner", json!({ "u": inner }), inner.to_string(), "0"),
    ];
    let (mut entries, mut row) = (Vec::new(), Vec::new());
    for (name, value, shown, default) in fields {
        let is_given = name == "u" || random.usize(..4) > 0;
        entries.extend(is_given.then(|| (name.to_owned(), value)));
        row.push(if is_given { shown } else { default.into() });
    }
    entries.extend((0..random.usize(..3)).map(|_| (random_text(random), random_value(random, 3))));
    if random.bool() {
        random.shuffle(&mut entries);
    }
    let object = Value::Object(Map::from_iter(entries));
    (if random.bool() { object.to_string() } else { format!("{object:#}") }, row.join("|"))
}

#[test]
fn what_serde_json_writes_is_read_back() {
    let (mut random, columns) = (Rng::with_seed(1), columns());
    let mut decoder = decoder(&columns);
    for _ in 0..10 {
        let (messages, rows): (Vec<_>, Vec<_>) = (0..200).map(|_| random_message(&mut random)).unzip();
        messages.iter().for_each(|message| assert_eq!(decoder.decode(message.as_bytes()), Ok(1), "{message}"));
        assert_eq!(finish_rows(&mut decoder, &columns), rows);
        assert_eq!(decoder.decode(messages.join("\n").as_bytes()), Ok(rows.len()));
        assert_eq!(finish_rows(&mut decoder, &columns), rows);
    }
}

#[test]
fn a_message_cut_at_any_byte_is_refused_and_spoils_nothing() {
    let (mut random, columns) = (Rng::with_seed(2), columns());
    let mut decoder = decoder(&columns);
    for _ in 0..40 {
        let (message, row) = random_message(&mut random);
        let several = format!("[{message},{message}]");
        for end in 0..several.len() {
            assert!(decoder.decode(&several.as_bytes()[..end]).is_err());
            assert!(decoder.decode(&message.as_bytes()[..end % message.len()]).is_err());
            assert_eq!(decoder.decode(message.as_bytes()), Ok(1));
        }
        assert_eq!(finish_rows(&mut decoder, &columns), vec![row; several.len()]);
    }
}

fn mutate(message: &str, random: &mut Rng) -> Vec<u8> {
    const BYTES: &[u8] = b"{}[]\",:\\ \n\t0019.eE+-untfd\x00\x1f\xc3\xff";
    let mut bytes = message.as_bytes().to_vec();
    let (position, byte) = (random.usize(..bytes.len()), BYTES[random.usize(..BYTES.len())]);
    match random.usize(..3) {
        0 => bytes[position] = byte,
        1 => bytes.insert(position, byte),
        _ => _ = bytes.remove(position),
    }
    bytes
}

#[test]
fn a_mutated_message_spoils_no_neighbour() {
    let (mut random, columns) = (Rng::with_seed(3), columns());
    let mut decoder = decoder(&columns);
    for _ in 0..3000 {
        let (message, row) = random_message(&mut random);
        decoder.decode(message.as_bytes()).unwrap();
        let between = decoder.decode(&mutate(&message, &mut random)).unwrap_or(0);
        decoder.decode(message.as_bytes()).unwrap();
        let rows = finish_rows(&mut decoder, &columns);
        assert_eq!((rows.len(), &rows[0], &rows[between + 1]), (between + 2, &row, &row));
    }
}

#[test]
fn a_value_is_valid_exactly_when_serde_json_says_so() {
    let mut random = Rng::with_seed(4);
    let (mut kept, mut skipped) = (decoder(&[("x", Type::String)]), decoder(&[("y", Type::UInt8)]));
    for _ in 0..20_000 {
        let value = mutate(&random_value(&mut random, 2).to_string(), &mut random);
        let message = [br#"{"y":1,"x":"#, &value[..], b"}"].concat();
        let is_valid = str::from_utf8(&message).is_ok_and(|text| serde_json::from_str::<&RawValue>(text).is_ok());
        let shown = String::from_utf8_lossy(&message);
        assert_eq!(kept.decode(&message) == Ok(1), is_valid, "{shown}");
        assert_eq!(skipped.decode(&message) == Ok(1), is_valid, "{shown}");
    }
}

#[test]
fn floats_are_rounded_correctly() {
    let mut random = Rng::with_seed(5);
    let mut decoder = decoder(&[("x", Type::Float64)]);
    let mut expected = Vec::new();
    for _ in 0..20_000 {
        let (whole, fraction) = (random_unsigned(&mut random) >> 30, random_unsigned(&mut random));
        let number = format!("-{whole}.{fraction:0width$}", width = random.usize(..26));
        decoder.decode(format!(r#"{{"x":{number}}}"#).as_bytes()).unwrap();
        expected.push(number.parse::<f64>().unwrap());
    }
    assert_eq!(decoder.finish().columns[0].values.as_primitive::<Float64Type>().values()[..], expected);
}
