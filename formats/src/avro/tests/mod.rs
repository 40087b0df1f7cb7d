//! Messages here are written byte by byte, since many are ones that no library would write.

mod containers;
mod damage;
mod fields;
mod messages;
mod properties;
mod random;
mod reference;
mod values;

use serde_json::{Value, json};

use super::container::schema_of;
use super::{AvroPlan, library};
use crate::error::Result;
use crate::message::Rows;
use crate::samples::texts;
use crate::{Block, ColumnType, InputColumn};

fn long(value: i64) -> Vec<u8> {
    let mut rest = ((value << 1) ^ (value >> 63)) as u64;
    let mut out = Vec::new();
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
    out
}

fn bytes(value: impl AsRef<[u8]>) -> Vec<u8> {
    [&long(value.as_ref().len() as i64), value.as_ref()].concat()
}

fn record(name: &str, fields: &[(&str, Value)]) -> Value {
    let fields: Vec<Value> = fields.iter().map(|(name, ty)| json!({ "name": name, "type": ty })).collect();
    json!({ "type": "record", "name": name, "fields": fields })
}

fn array_of(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

fn map_of(values: Value) -> Value {
    json!({ "type": "map", "values": values })
}

fn logical(ty: &str, name: &str) -> Value {
    json!({ "type": ty, "logicalType": name })
}

fn input_columns(columns: &[(&str, ColumnType)]) -> Vec<InputColumn> {
    columns.iter().map(|(name, ty)| InputColumn { name: (*name).into(), ty: ty.clone(), has_default: false }).collect()
}

/// The library's own parser, once the library has this crate's settings.
fn library_schema(schema: &Value) -> apache_avro::Schema {
    library::configure();
    apache_avro::Schema::parse_str(&schema.to_string()).unwrap()
}

/// Rows, and the part of a `MessageDecoder` that takes back a bad message.
struct Table {
    columns: Vec<InputColumn>,
    rows: Rows,
}

impl Table {
    fn new(columns: &[(&str, ColumnType)]) -> Self {
        Self::of(input_columns(columns))
    }

    fn of(columns: Vec<InputColumn>) -> Self {
        Self { rows: Rows::new(&columns), columns }
    }

    fn compile(&self, schema: &Value) -> Result<AvroPlan> {
        AvroPlan::compile(&schema_of(&schema.to_string()), &self.rows)
    }

    fn attempt(&mut self, decode: impl FnOnce(&mut Rows) -> Result<()>) -> Result<()> {
        let checkpoint = self.rows.checkpoint();
        decode(&mut self.rows).inspect_err(|_| self.rows.roll_back(checkpoint))
    }

    fn decode(&mut self, plan: &mut AvroPlan, body: &[u8]) -> Result<()> {
        self.attempt(|rows| plan.decode(body, rows))
    }

    fn lines(&mut self) -> Vec<String> {
        lines_of(&self.columns, &self.rows.finish())
    }
}

/// Each row's values as text, joined by bars.
fn lines_of(inputs: &[InputColumn], block: &Block) -> Vec<String> {
    let columns: Vec<_> =
        inputs.iter().zip(&block.columns).map(|(input, column)| texts(&input.ty, &column.values)).collect();
    assert!(columns.iter().all(|column| column.len() == block.rows));
    (0..block.rows).map(|row| columns.iter().map(|column| column[row].as_str()).collect::<Vec<_>>().join("|")).collect()
}

/// The rows of one message, a line each, or the error.
fn outcome(schema: &Value, columns: &[(&str, ColumnType)], body: &[Vec<u8>]) -> String {
    let mut table = Table::new(columns);
    match table.compile(schema).and_then(|mut plan| table.decode(&mut plan, &body.concat())) {
        Ok(()) => table.lines().join("\n"),
        Err(error) => error.to_string(),
    }
}

/// The outcome of one field of type `avro` in one column of type `column`.
fn field_outcome(avro: Value, column: ColumnType, body: &[Vec<u8>]) -> String {
    outcome(&record("R", &[("x", avro)]), &[("x", column)], body)
}

#[track_caller]
fn assert_says(outcome: impl ToString, words: &str) {
    let outcome = outcome.to_string();
    assert!(outcome.contains(words), "expected `{words}` in `{outcome}`");
}
