//! Random and damaged messages, with `prost-reflect` as the reference.

use fastrand::Rng;
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MapKey, MessageDescriptor, ReflectMessage, Value};
use serde_json::{Value as Json, json};

use super::wire::wire_type;
use super::writing::*;
use super::*;
use crate::{Block, InputColumn, JsonDecoder, OutputFormat, OutputWriter};

const SCHEMA: &str = "
    syntax = 'proto3';
    import 'google/protobuf/wrappers.proto';
    message Everything {
      double a = 1; float b = 2; int32 c = 3; int64 d = 4; uint32 e = 5; uint64 f = 6; sint32 g = 7; sint64 h = 8;
      fixed32 i = 9; fixed64 j = 10; sfixed32 k = 11; sfixed64 l = 12; bool m = 13; string n = 14; Level o = 15;
      optional int32 maybe = 16; optional string label = 300; google.protobuf.Int64Value wrapped = 536870911;
      repeated sint32 small = 17; repeated fixed64 wide = 18; repeated float ratios = 19; repeated string words = 20;
      repeated Level levels = 21; repeated Inner items = 22; Inner inner = 23;
      map<string, int64> counts = 24; map<int32, Leaf> leaves = 25;
      oneof pick { uint32 number = 26; string text = 27; Leaf leaf = 28; }
    }
    message Inner { int32 x = 1; repeated uint32 ys = 2; Leaf leaf = 3; oneof side { bool left = 4; Leaf right = 5; } }
    message Leaf { string name = 1; optional double weight = 2; }
    enum Level { NONE = 0; LOW = 1; BELOW = -1; }";

struct Fixture {
    message: MessageDescriptor,
    columns: Vec<InputColumn>,
    plan: ProtobufPlan,
    rows: Rows,
}

impl Fixture {
    fn new() -> Self {
        let file = compile::compile_registered(&registered(SCHEMA)).unwrap();
        let descriptors = compile::encode_descriptors(&file);
        let format = ProtobufFormat::Files { descriptors, message: "Everything".into(), length_delimited: false };
        let columns = protobuf_columns(&format).unwrap().into_iter();
        let columns: Vec<_> =
            columns.map(|column| InputColumn { name: column.name, ty: column.ty, has_default: true }).collect();
        let rows = Rows::new(&columns);
        Self {
            message: format.message().unwrap(),
            plan: ProtobufPlan::from_files(&format, &rows).unwrap(),
            columns,
            rows,
        }
    }

    fn decode(&mut self, body: &[u8]) -> Result<()> {
        let checkpoint = self.rows.checkpoint();
        self.plan.decode(body, &mut self.rows).inspect_err(|_| self.rows.roll_back(checkpoint))
    }

    /// Checks the rows so far against those that the reference's reading of `bodies` gives as JSON.
    fn assert_rows_are(&mut self, bodies: &[&[u8]]) {
        let mut expected = JsonDecoder::new(&self.columns);
        for body in bodies {
            let message = DynamicMessage::decode(self.message.clone(), *body).unwrap();
            expected.decode(message_as_json(&message).to_string().as_bytes()).unwrap();
        }
        let (actual, expected) = (self.rows.finish(), expected.finish());
        assert_eq!(self.shown(&actual), self.shown(&expected), "{bodies:02x?}");
        for (actual, expected) in actual.columns.iter().zip(&expected.columns) {
            assert_eq!(actual.missing, expected.missing, "{} in {bodies:02x?}", actual.name);
        }
    }

    /// As JSON values, whose maps are equal in any order.
    fn shown(&self, block: &Block) -> Vec<Json> {
        let types: Vec<_> = self.columns.iter().map(|column| NamedType::new(&column.name, column.ty.clone())).collect();
        let arrays = block.columns.iter().map(|column| (&column.name, column.values.clone()));
        let batch = arrow::array::RecordBatch::try_from_iter(arrays).unwrap();
        let mut text = Vec::new();
        OutputWriter::new(OutputFormat::from_name("JSONEachRow").unwrap(), &types).write(&batch, &mut text).unwrap();
        serde_json::Deserializer::from_slice(&text).into_iter().map(Result::unwrap).collect()
    }

    fn random_body(&self, rng: &mut Rng) -> Vec<u8> {
        [random_fields(&self.message, rng.usize(..40), rng), int(3, rng.i32(..).into())].concat()
    }
}

fn message_as_json(message: &DynamicMessage) -> Json {
    let descriptor = message.descriptor();
    let fields = descriptor.fields().filter(|field| message.has_field(field) || !field.supports_presence());
    let object =
        Json::from_iter(fields.map(|field| (field.name().to_owned(), as_json(&message.get_field(&field), &field))));
    if descriptor.name() == "Int64Value" { object["value"].clone() } else { object }
}

fn as_json(value: &Value, field: &FieldDescriptor) -> Json {
    match (value, field.kind()) {
        (Value::Bool(value), _) => json!(value),
        (Value::I32(value), _) => json!(value),
        (Value::I64(value), _) => json!(value),
        (Value::U32(value), _) => json!(value),
        (Value::U64(value), _) => json!(value),
        (Value::F32(value), _) => json!(format!("{value:e}")),
        (Value::F64(value), _) => json!(format!("{value:e}")),
        (Value::String(value), _) => json!(value),
        (Value::EnumNumber(number), Kind::Enum(variants)) => {
            variants.get_value(*number).map_or(json!(number), |variant| json!(variant.name()))
        }
        (Value::Message(message), _) => message_as_json(message),
        (Value::List(items), _) => items.iter().map(|item| as_json(item, field)).collect(),
        (Value::Map(entries), Kind::Message(entry)) => {
            let key_text =
                |key: &MapKey| key.as_i32().map_or_else(|| key.as_str().unwrap().into(), |key| key.to_string());
            entries.iter().map(|(key, value)| (key_text(key), as_json(value, &entry.map_entry_value_field()))).collect()
        }
        other => panic!("the schema has no {other:?}"),
    }
}

/// Fields in any order and any number of times, with some that are unknown.
fn random_fields(message: &MessageDescriptor, count: usize, rng: &mut Rng) -> Vec<u8> {
    let mut random_field = |_| {
        let Some(declared) = message.fields().nth(rng.usize(..=message.fields().len())) else {
            return rng
                .choice([int(99, -1), double(1000, 0.5), bytes(98, [0xFF]), group(97, &[group(5, &[])])])
                .unwrap();
        };
        let (number, wire) = (declared.number(), declared.kind().wire_type() as u8);
        match declared.kind() {
            Kind::Message(inner) => bytes(number, random_fields(&inner, rng.usize(..5), rng)),
            Kind::String => bytes(number, rng.choice(["", "a", "b", "é\"\n", "a rather longer string"]).unwrap()),
            _ if declared.is_list() && rng.bool() => {
                bytes(number, (0..rng.usize(..4)).flat_map(|_| random_number(wire, rng)).collect::<Vec<_>>())
            }
            _ => field(number, wire, &random_number(wire, rng)),
        }
    };
    (0..count).flat_map(&mut random_field).collect()
}

fn random_number(wire: u8, rng: &mut Rng) -> Vec<u8> {
    let (small, any) = (rng.u64(..3), rng.u64(..) >> rng.u32(..64));
    let bits = rng.choice([small, any, u64::MAX, 1 << 32 | small]).unwrap();
    match wire {
        wire_type::FIXED_32 => rng.u32(..).to_le_bytes().into(),
        wire_type::FIXED_64 => rng.u64(..).to_le_bytes().into(),
        _ => varint(bits),
    }
}

#[test]
fn untidy_messages_read_as_the_reference_reads_them() {
    let (mut fixture, mut rng) = (Fixture::new(), Rng::with_seed(1));
    for _ in 0..300 {
        let bodies: Vec<_> = (0..3).map(|_| fixture.random_body(&mut rng)).collect();
        bodies.iter().for_each(|body| fixture.decode(body).unwrap());
        fixture.assert_rows_are(&bodies.iter().map(Vec::as_slice).collect::<Vec<_>>());
    }
}

#[test]
fn a_cut_or_mutated_message_is_read_rightly_or_leaves_no_trace() {
    let (mut fixture, mut rng) = (Fixture::new(), Rng::with_seed(2));
    let (mut read, mut refused) = (0, 0);
    for round in 0..1500 {
        let [before, mut damaged, after] = std::array::from_fn(|_| fixture.random_body(&mut rng));
        let position = rng.usize(..damaged.len());
        match round % 3 {
            0 => damaged.truncate(position),
            1 => damaged[position] = rng.u8(..),
            _ => _ = damaged.remove(position),
        }
        fixture.decode(&before).unwrap();
        let outcome = fixture.decode(&damaged);
        fixture.decode(&after).unwrap();
        match (outcome, DynamicMessage::decode(fixture.message.clone(), &damaged[..])) {
            (Ok(()), Ok(_)) => {
                read += 1;
                fixture.assert_rows_are(&[&before, &damaged, &after]);
            }
            // Damage in a value that a later one replaces is never looked at.
            (Ok(()), Err(_)) => assert_eq!((fixture.rows.finish().rows, round % 3 == 0), (3, false)),
            (Err(error), reference) => {
                refused += 1;
                // The reference does not check the wire type of a map, which here has the number 24 or 25.
                let has_odd_map = damaged.windows(2).any(|tag| matches!(tag, [0xC0..=0xCF, 1]) && tag[0] & 7 != 2);
                let is_foreign = error.to_string().contains("none of the message's fields");
                assert!(reference.is_err() || has_odd_map || is_foreign, "{error}: {damaged:02x?}");
                fixture.assert_rows_are(&[&before, &after]);
            }
        }
    }
    assert!(read > 200 && refused > 200, "{read} were read and {refused} refused");
}
