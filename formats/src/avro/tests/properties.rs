//! Seeded checks over random schemas, columns and values.

use apache_avro::schema::ResolvedSchema;
use fastrand::Rng;

use super::super::{AvroPlan, avro_columns};
use super::random::{self, ValueMaker};
use super::{Table, library_schema, reference, schema_of};
use crate::samples::nullable;
use crate::{ColumnType, InputColumn, JsonDecoder};

struct Case {
    schema: serde_json::Value,
    table: Table,
    plan: AvroPlan,
    /// Each message, and what the library reads from it.
    messages: Vec<(Vec<u8>, String)>,
}

impl Case {
    fn new(random: &mut Rng, messages: usize) -> Self {
        let schema = random::schema(random);
        let table = Table::of(random_columns(&schema, random));
        let parsed = library_schema(&schema);
        let resolved = ResolvedSchema::try_from(&parsed).unwrap();
        let names = resolved.get_names();
        let messages = (0..messages).map(|_| {
            let message = ValueMaker { random, names }.value(&parsed, 0);
            let json = reference::as_json(&parsed, names, &message);
            (message, json)
        });
        Self { messages: messages.collect(), plan: table.compile(&schema).unwrap(), table, schema }
    }
}

/// The suggested columns, of which some are left out, some take text, and some are joined by their whole record.
fn random_columns(schema: &serde_json::Value, random: &mut Rng) -> Vec<InputColumn> {
    // The reference spells a time of day as text, which the number column that is suggested for it would not take.
    // The same goes for bytes.
    let has_time_of_day = schema.to_string().contains("\"time-");
    let mut columns: Vec<InputColumn> = Vec::new();
    for column in avro_columns(&schema_of(&schema.to_string())).unwrap() {
        let (name, ty) = match random.u8(..8) {
            0 | 1 if column.name != "id" => continue,
            2 => (column.name, nullable(ColumnType::String)),
            3 if let Some((record, _)) = column.name.rsplit_once('.') => (record.to_owned(), ColumnType::String),
            _ if has_time_of_day || column.ty.to_string().contains("Array(UInt8)") => (column.name, ColumnType::String),
            _ => (column.name, column.ty),
        };
        if columns.iter().all(|known| known.name != name) {
            columns.push(InputColumn { name, ty, has_default: random.bool() });
        }
    }
    random.shuffle(&mut columns);
    columns
}

#[test]
fn rows_agree_with_what_apache_avro_reads() {
    for seed in 0..600 {
        let mut case = Case::new(&mut Rng::with_seed(seed), 6);
        let mut expected = JsonDecoder::new(&case.table.columns);
        for (message, json) in &case.messages {
            let decoded = case.table.decode(&mut case.plan, message);
            decoded.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{}\n{json}", case.schema));
            expected.decode(json.as_bytes()).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{json}"));
        }
        for (ours, theirs) in case.table.rows.finish().columns.iter().zip(&expected.finish().columns) {
            assert_eq!(&ours.values, &theirs.values, "seed {seed}, column {} of {}", ours.name, case.schema);
            assert_eq!(ours.missing, theirs.missing, "seed {seed}, column {} of {}", ours.name, case.schema);
        }
    }
}

#[test]
fn a_message_cut_at_any_byte_is_refused_and_leaves_nothing() {
    for seed in 1_000..1_150 {
        let Case { mut table, mut plan, messages, .. } = Case::new(&mut Rng::with_seed(seed), 2);
        let (first, second) = (&messages[0].0, &messages[1].0);
        [first, second].iter().for_each(|message| table.decode(&mut plan, message).unwrap());
        let expected = table.lines();

        table.decode(&mut plan, first).unwrap();
        for length in 0..second.len().min(400) {
            assert!(table.decode(&mut plan, &second[..length]).is_err(), "seed {seed}, length {length}");
        }
        assert!(table.decode(&mut plan, &[second.as_slice(), &[0]].concat()).is_err(), "seed {seed}");
        table.decode(&mut plan, second).unwrap();
        assert_eq!(table.lines(), expected, "seed {seed}");
    }
}

#[test]
fn no_mutated_message_panics_or_spoils_its_neighbours() {
    for seed in 2_000..2_200 {
        let mut random = Rng::with_seed(seed);
        let Case { mut table, mut plan, messages, .. } = Case::new(&mut random, 1);
        let good = &messages[0].0;
        table.decode(&mut plan, good).unwrap();
        let expected = table.lines().concat();

        let mut good_rows = Vec::new();
        for _ in 0..40 {
            _ = table.decode(&mut plan, &mutated(good, &mut random));
            good_rows.push(table.rows.count());
            table.decode(&mut plan, good).unwrap();
        }
        let lines = table.lines();
        assert!(good_rows.iter().all(|row| lines[*row] == expected), "seed {seed}");
    }
}

fn mutated(message: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = message.to_vec();
    let position = random.usize(..bytes.len());
    match random.u8(..4) {
        0 => bytes[position] ^= 1 << random.u8(..8),
        1 => bytes.insert(position, random.u8(..)),
        2 => _ = bytes.remove(position),
        _ => _ = bytes.splice(position..=position, super::long(random.i64(..) >> random.u8(..64))),
    }
    bytes
}
