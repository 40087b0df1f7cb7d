//! In every format, a cut or mutated message neither panics nor touches the rows around it.

use fastrand::Rng;

use super::samples::*;
use super::*;
use crate::ColumnType as Type;
use crate::samples::low_cardinality;

/// `write` gives a message for a pair. A second source reads each message alone, and says what it should add.
fn survives_damage(source: impl Fn() -> Source, write: impl Fn(Pair) -> Vec<u8>) {
    let (mut random, mut together, mut alone) = (Rng::with_seed(3), source(), source());
    let (mut expected, mut refused) = (Vec::new(), 0);
    for round in 0..60 {
        let name: String = (0..random.usize(1..12)).map(|_| random.choice(['a', 'b', 'é', '😀']).unwrap()).collect();
        let good = write((random.i64(..) >> random.u32(..64), &name));
        let cuts = (0..good.len()).map(|len| good[..len].to_vec()).filter(|_| round < 5);
        let mutants = (0..20).map(|_| {
            let (mut bytes, place) = (good.clone(), random.usize(..good.len()));
            let byte = if random.bool() { random.u8(..) } else { *random.choice(b"\0\x01\"\\,\t\n{[").unwrap() };
            match random.u8(..3) {
                0 => bytes[place] = byte,
                1 => bytes.insert(place, byte),
                _ => _ = bytes.remove(place),
            }
            bytes
        });
        for damaged in cuts.chain(mutants) {
            for payload in [&damaged, &good] {
                let message = Message { offset: expected.len() as i64, ..message(payload) };
                let (sent, rows) = (alone.send(&message), alone.finish());
                assert_eq!(together.send(&message), sent);
                assert_eq!(sent.clone().unwrap_or(0), rows.len());
                assert!(*payload != good || rows.iter().any(|row| row.contains(&name)), "{sent:?}");
                refused += usize::from(sent.is_err());
                expected.extend(rows);
            }
        }
    }
    assert_eq!(together.finish(), expected);
    assert!(refused > 100);
}

fn columns() -> Vec<(&'static str, Type)> {
    vec![("id", Type::Int64), ("_offset", Type::UInt64), ("name", low_cardinality(Type::String))]
}

#[test]
fn framed_messages() {
    for kind in KINDS {
        let source = || source_of(kind, [AVRO_PAIR, PROTOBUF_PAIR], &columns(), &Mapping::default());
        let indexes = if kind == SchemaKind::Protobuf { vec![0] } else { vec![] };
        survives_damage(source, |row| framed(1, &[indexes.clone(), pair(kind, row)].concat()));
    }
}

#[test]
fn change_events() {
    let columns = [columns(), vec![("sign", Type::Int8)]].concat();
    let event = |kind, row: Pair| change_event(kind, "u", Some((1, "old")), Some(row));
    for kind in KINDS {
        survives_damage(|| source_of(kind, [AVRO_EVENT, PROTOBUF_EVENT], &columns, &signed()), |row| event(kind, row));
    }
    let wrapped =
        |row: Pair| [br#"{"schema":{"fields":[]},"payload":"#, &event(SchemaKind::Json, row)[5..], b"}"].concat();
    survives_damage(|| Source::new(MessageFormat::Json, &columns, &signed()), wrapped);
}

#[test]
fn rows_under_a_root() {
    let source = || Source::new(MessageFormat::Json, &columns(), &Mapping { root: path("a.b"), ..Mapping::default() });
    survives_damage(source, |row| {
        [br#"{"a":{"b":[{"id":1},"#, &pair(SchemaKind::Json, row)[..], b"]},\"c\":0}"].concat()
    });
}

#[test]
fn lines() {
    for has_header in [false, true] {
        let header = if has_header { "id,name\n" } else { "" };
        let csv = || Source::new(MessageFormat::Csv { has_header, delimiter: None }, &columns(), &Mapping::default());
        survives_damage(csv, |(id, name)| format!("{header}1,é\r\n{id},\"{name}\"\"\"").into());
        let tsv = || Source::new(MessageFormat::Tsv { has_header }, &columns(), &Mapping::default());
        survives_damage(tsv, |(id, name)| format!("{header}1,\\é\n{id},{name}\\n").replace(',', "\t").into());
    }
}
