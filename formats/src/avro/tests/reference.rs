//! What `apache-avro` reads from a message, as the JSON message that should give the same rows.

use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::schema::NamesRef;
use apache_avro::types::Value;
use apache_avro::{BigDecimal, Schema};
use chrono::{DateTime, Utc};
use serde_json::json;

pub fn as_json(schema: &Schema, names: &NamesRef, mut message: &[u8]) -> String {
    let value = GenericDatumReader::builder(schema).build().unwrap().read_value(&mut message).unwrap();
    assert!(message.is_empty());
    json_of(&value, schema, names)
}

fn json_of(value: &Value, schema: &Schema, names: &NamesRef) -> String {
    let object = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
    let entry = |key: &str, value, schema| format!("{}:{}", json!(key), json_of(value, schema, names));
    match (value, schema) {
        (_, Schema::Ref { name }) => json_of(value, names[name], names),
        (Value::Union(index, value), Schema::Union(union)) => json_of(value, &union.variants()[*index as usize], names),
        (Value::Array(items), Schema::Array(array)) => {
            format!("[{}]", items.iter().map(|item| json_of(item, &array.items, names)).collect::<Vec<_>>().join(","))
        }
        (Value::Map(entries), Schema::Map(map)) => {
            // The library forgets the order, in which the keys were ascending.
            let mut entries: Vec<_> = entries.iter().map(|(key, value)| entry(key, value, &map.types)).collect();
            entries.sort();
            object(entries)
        }
        (Value::Record(values), Schema::Record(record)) => object(
            values.iter().zip(&record.fields).map(|((name, value), field)| entry(name, value, &field.schema)).collect(),
        ),
        (Value::Decimal(digits), Schema::Decimal(decimal)) => {
            BigDecimal::new(digits.clone().into(), decimal.scale as i64).to_plain_string()
        }
        (Value::BigDecimal(decimal), _) => decimal.to_plain_string(),
        (Value::Float(value), _) => serde_json::to_string(value).unwrap(),
        _ => scalar_json(value).to_string(),
    }
}

fn scalar_json(value: &Value) -> serde_json::Value {
    let time = |time: Option<DateTime<Utc>>, format| json!(time.unwrap().naive_utc().format(format).to_string());
    let (millis, micros) = (DateTime::from_timestamp_millis, DateTime::from_timestamp_micros);
    let nanos = |ticks| Some(DateTime::from_timestamp_nanos(ticks));
    match value {
        Value::Null => json!(null),
        Value::Boolean(value) => json!(value),
        Value::Int(value) => json!(value),
        Value::Long(value) => json!(value),
        Value::Double(value) => json!(value),
        Value::String(text) | Value::Enum(_, text) => json!(text),
        Value::Bytes(bytes) | Value::Fixed(_, bytes) => json!(str::from_utf8(bytes).unwrap()),
        Value::Uuid(uuid) => json!(uuid.to_string()),
        Value::Duration(span) => {
            json!({ "months": u32::from(span.months()), "days": u32::from(span.days()), "milliseconds": u32::from(span.millis()) })
        }
        Value::Date(days) => time(millis(i64::from(*days) * 86_400_000), "%F"),
        Value::TimeMillis(ticks) => time(millis((*ticks).into()), "%T%.3f"),
        Value::TimeMicros(ticks) => time(micros(*ticks), "%T%.6f"),
        Value::TimestampMillis(ticks) => time(millis(*ticks), "%FT%T%.3fZ"),
        Value::TimestampMicros(ticks) => time(micros(*ticks), "%FT%T%.6fZ"),
        Value::TimestampNanos(ticks) => time(nanos(*ticks), "%FT%T%.9fZ"),
        Value::LocalTimestampMillis(ticks) => time(millis(*ticks), "%FT%T%.3f"),
        Value::LocalTimestampMicros(ticks) => time(micros(*ticks), "%FT%T%.6f"),
        Value::LocalTimestampNanos(ticks) => time(nanos(*ticks), "%FT%T%.9f"),
        other => panic!("{other:?} does not fit its schema"),
    }
}
