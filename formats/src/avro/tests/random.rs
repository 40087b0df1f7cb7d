//! Random schemas, and random values of them in every layout that the encoding allows.

use apache_avro::Schema;
use apache_avro::schema::{InnerDecimalSchema, NamesRef, UuidSchema};
use fastrand::Rng;
use serde_json::{Value, json};

use super::{array_of, bytes, logical, long, map_of, record};

const PRIMITIVES: [&str; 8] = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"];
const LOGICAL_TYPES: [(&str, &str); 11] = [
    ("int", "date"),
    ("int", "time-millis"),
    ("long", "time-micros"),
    ("long", "timestamp-millis"),
    ("long", "timestamp-micros"),
    ("long", "timestamp-nanos"),
    ("long", "local-timestamp-millis"),
    ("long", "local-timestamp-micros"),
    ("long", "local-timestamp-nanos"),
    ("string", "uuid"),
    ("bytes", "big-decimal"),
];
/// Below this, a value takes the first branch of a union and leaves arrays empty, which ends any recursion.
const MAX_VALUE_DEPTH: usize = 7;

/// A record named `Top`, whose first field is the long `id`.
pub fn schema(random: &mut Rng) -> Value {
    let mut maker = SchemaMaker { random, names: 0, finished: Vec::new() };
    let mut top = maker.record("Top", 0);
    top["fields"].as_array_mut().unwrap().insert(0, json!({ "name": "id", "type": "long" }));
    top
}

struct SchemaMaker<'a> {
    random: &'a mut Rng,
    names: usize,
    finished: Vec<String>,
}

impl SchemaMaker<'_> {
    fn any(&mut self, depth: usize) -> Value {
        match self.random.u8(..12) {
            0 | 1 => self.union(depth),
            2 => self.random.choice([json!(["null", "Top"]), array_of(json!("Top"))]).unwrap(),
            3 if !self.finished.is_empty() => json!(self.random.choice(&self.finished)),
            _ => self.single(depth),
        }
    }

    /// Neither a union nor a reference.
    fn single(&mut self, depth: usize) -> Value {
        self.names += 1;
        let name = format!("N{}", self.names);
        let scale = self.random.u8(..10);
        let ty = match self.random.u8(..if depth < 4 { 17 } else { 11 }) {
            0..4 => return json!(self.random.choice(PRIMITIVES)),
            4..6 => return self.random.choice(LOGICAL_TYPES).map(|(ty, name)| logical(ty, name)).unwrap(),
            6 => {
                return json!({ "type": "bytes", "logicalType": "decimal", "precision": self.random.u8(10..60), "scale": scale });
            }
            7 => {
                json!({ "type": "fixed", "name": name, "size": 9, "logicalType": "decimal", "precision": 20, "scale": scale })
            }
            8 => json!({ "type": "fixed", "name": name, "size": self.random.u8(..5) }),
            9 => json!({ "type": "enum", "name": name, "symbols": ["a", "bb", "ccc"] }),
            10 => {
                let (size, kind) = self.random.choice([(12, "duration"), (16, "uuid")]).unwrap();
                json!({ "type": "fixed", "name": name, "size": size, "logicalType": kind })
            }
            11 | 12 => return array_of(self.any(depth + 1)),
            13 => return map_of(self.any(depth + 1)),
            _ => self.record(&name, depth + 1),
        };
        self.finished.push(name);
        ty
    }

    fn record(&mut self, name: &str, depth: usize) -> Value {
        let names = ["a", "b", "c", "d", "e", "f"];
        let fields: Vec<_> =
            names[..self.random.usize(..=names.len() - depth)].iter().map(|name| (*name, self.any(depth))).collect();
        record(name, &fields)
    }

    fn union(&mut self, depth: usize) -> Value {
        let mut branches = vec![self.single(depth)];
        let kind = branches[0].get("type").unwrap_or(&branches[0]).clone();
        let others = PRIMITIVES.iter().filter(|other| kind != **other);
        let others = others.filter(|other| self.random.u8(..8) < if **other == "null" { 6 } else { 1 });
        branches.extend(others.map(|other| json!(other)));
        self.random.shuffle(&mut branches);
        Value::Array(branches)
    }
}

pub struct ValueMaker<'a> {
    pub random: &'a mut Rng,
    pub names: &'a NamesRef<'a>,
}

impl ValueMaker<'_> {
    pub fn value(&mut self, schema: &Schema, depth: usize) -> Vec<u8> {
        let random = &mut *self.random;
        let any_size = random.i64(..) >> random.u8(..64);
        match schema {
            Schema::Null => Vec::new(),
            Schema::Boolean => vec![random.u8(..2)],
            Schema::Int => long((any_size as i32).into()),
            Schema::Long | Schema::TimestampNanos | Schema::LocalTimestampNanos => long(any_size),
            // Eighths are spelled alike at either width.
            Schema::Float => (f32::from(random.i16(..)) / 8.0).to_le_bytes().into(),
            Schema::Double => (any_size as f64 * 10_f64.powi(random.i32(-40..40))).to_le_bytes().into(),
            Schema::String => bytes(text(random, &['a', 'b', '"', '\\', '\n', 'é', '😀'], 0..80)),
            Schema::Bytes => bytes(text(random, &['a', '\0', '\x7F'], 0..5)),
            Schema::Fixed(fixed) => text(random, &['a', 'b'], fixed.size..fixed.size + 1).into(),
            Schema::Enum(kind) => long(random.i64(0..kind.symbols.len() as i64)),
            Schema::Decimal(decimal) => match &decimal.inner {
                InnerDecimalSchema::Bytes => bytes(noise(random, 1..decimal.precision.get() * 2 / 5)),
                InnerDecimalSchema::Fixed(fixed) => i128::from(any_size).to_be_bytes()[16 - fixed.size..].into(),
            },
            Schema::BigDecimal => bytes([bytes(noise(random, 1..24)), long(random.i64(0..300))].concat()),
            Schema::Uuid(UuidSchema::String) => bytes(uuid::Uuid::from_u128(random.u128(..)).to_string()),
            Schema::Uuid(_) => noise(random, 16..17),
            Schema::Duration(_) => noise(random, 12..13),
            Schema::Date => long(any_size % 700_000),
            Schema::TimeMillis => long(any_size.rem_euclid(86_400_000)),
            Schema::TimeMicros => long(any_size.rem_euclid(86_400_000_000)),
            Schema::TimestampMillis | Schema::LocalTimestampMillis => long(any_size % 60_000_000_000_000),
            Schema::TimestampMicros | Schema::LocalTimestampMicros => long(any_size % 60_000_000_000_000_000),
            Schema::Union(union) => {
                let index = if depth > MAX_VALUE_DEPTH { 0 } else { random.usize(..union.variants().len()) };
                [long(index as i64), self.value(&union.variants()[index], depth + 1)].concat()
            }
            Schema::Array(array) => self.blocks(depth, |maker| maker.value(&array.items, depth + 2)),
            Schema::Map(map) => {
                let mut key = 0;
                self.blocks(depth, |maker| {
                    key += 1;
                    [bytes(format!("key{key}")), maker.value(&map.types, depth + 2)].concat()
                })
            }
            Schema::Record(record) => {
                record.fields.iter().flat_map(|field| self.value(&field.schema, depth + 1)).collect()
            }
            Schema::Ref { name } => self.value(self.names[name], depth),
        }
    }

    fn blocks(&mut self, depth: usize, mut item: impl FnMut(&mut Self) -> Vec<u8>) -> Vec<u8> {
        let mut out = Vec::new();
        for _ in 0..if depth > MAX_VALUE_DEPTH { 0 } else { self.random.u8(..3) } {
            let count = self.random.i64(1..3);
            let items: Vec<u8> = (0..count).flat_map(|_| item(self)).collect();
            out.extend(if self.random.bool() { [long(count), items] } else { [long(-count), bytes(items)] }.concat());
        }
        [out, long(0)].concat()
    }
}

fn text(random: &mut Rng, alphabet: &[char], lengths: std::ops::Range<usize>) -> String {
    (0..random.usize(lengths)).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
}

fn noise(random: &mut Rng, lengths: std::ops::Range<usize>) -> Vec<u8> {
    (0..random.usize(lengths)).map(|_| random.u8(..)).collect()
}
