//! Framing, mapping and virtual columns, one example at a time.

use super::samples::*;
use super::*;
use crate::samples::*;
use crate::{ColumnType as Type, Tz};

const PAIR: [(&str, Type); 2] = [("id", Type::Int64), ("name", Type::String)];

fn pairs(kind: SchemaKind) -> Source {
    source_of(kind, [AVRO_PAIR, PROTOBUF_PAIR], &PAIR, &Mapping::default())
}

fn guid(last: u8) -> Vec<u8> {
    [&[1][..], &[0xAB; 15], &[last]].concat()
}

fn timed(ty: Type, format: &str) -> Source {
    let mapping = Mapping { time_formats: vec![("at".into(), format.into())], ..Mapping::default() };
    Source::new(MessageFormat::Json, &[("at", ty)], &mapping)
}

#[test]
fn a_schema_is_named_by_number_by_guid_or_in_a_header() {
    for kind in KINDS {
        let (mut source, body) = (pairs(kind), pair(kind, (7, "a")));
        let indexes: &[u8] = if kind == SchemaKind::Protobuf { &[0] } else { &[] };
        for id in [framed(1, indexes), [&guid(1), indexes].concat()] {
            source.assert_reads([&id[..], &body].concat(), &["7|a"]);
            let headers = [("other", None), ("__value_schema_id", Some(&id[..]))];
            assert_eq!(source.send(&Message { headers: &headers, ..message(&body) }), Ok(1));
            assert_eq!(source.finish(), ["7|a"]);
        }
        assert_eq!(source.lookups, if kind == SchemaKind::Json { 0 } else { 2 });
        assert_eq!(source.decoder.needs(), Needs { headers: kind != SchemaKind::Json, ..Needs::default() });
    }
}

#[test]
fn a_payload_beside_a_header_is_never_taken_for_framed() {
    let (mut source, id) = (pairs(SchemaKind::Avro), guid(1));
    let body = pair(SchemaKind::Avro, (0, "long enough"));
    assert!(SchemaId::split(&body).is_some());
    source.send(&Message { headers: &[("__value_schema_id", Some(&id))], ..message(&body) }).unwrap();
    assert_eq!(source.finish(), ["0|long enough"]);
    let cut = source.send(&Message { headers: &[("__value_schema_id", Some(&id[..9]))], ..message(&body) });
    assert!(cut.unwrap_err().contains("does not hold the id"));
}

#[test]
fn alternating_schemas_are_each_looked_up_once() {
    let reversed =
        r#"{"type":"record","name":"Pair","fields":[{"name":"name","type":"string"},{"name":"id","type":"int"}]}"#;
    let mut source = pairs(SchemaKind::Avro).with_schema(SchemaKind::Avro, reversed);
    for _ in 0..3 {
        source.assert_reads(framed(1, &[avro_long(1), avro_string("a")].concat()), &["1|a"]);
        source.assert_reads(framed(2, &[avro_string("b"), avro_long(2)].concat()), &["2|b"]);
    }
    assert_eq!(source.lookups, 2);
}

#[test]
fn an_absent_schema_is_asked_for_again_in_the_next_batch() {
    let (mut source, payload) = (pairs(SchemaKind::Avro), framed(2, &pair(SchemaKind::Avro, (1, "a"))));
    assert_eq!(source.send(&message(&payload)).unwrap_err(), "schema 2: the registry does not have it");
    source.assert_refuses(&payload, "schema 2");
    assert_eq!(source.lookups, 1);
    source.with_schema(SchemaKind::Avro, AVRO_PAIR).assert_reads(payload, &["1|a"]);
}

#[test]
fn a_message_of_another_format_is_told_what_it_seems_to_be() {
    let mut avro = pairs(SchemaKind::Avro).with_schema(SchemaKind::Protobuf, PROTOBUF_PAIR);
    avro.assert_refuses(framed(2, &[0]), "schema 2: it is for Protobuf, but the source's format is Avro");
    avro.assert_refuses("hello", "it is plain text: \"hello\"");
    avro.assert_refuses(r#"{"id":1}"#, "it seems to be JSON");
    avro.assert_refuses(b"Obj\x01", "container file");
    avro.assert_refuses([0, 0], "cut off");
    avro.assert_refuses(pair(SchemaKind::Avro, (2, "a")), "schema file");
    pairs(SchemaKind::Json).assert_refuses(framed(9, &[2, 0]), "names schema 9 of a registry, and is not JSON");
}

#[test]
fn a_path_picks_a_field_for_one_column_or_for_several() {
    let columns = [("city", Type::String), ("at", Type::DateTime(None)), ("day", Type::Date)];
    let mut source =
        Source::new(MessageFormat::Json, &columns, &paths(&[("city", "user.city"), ("at", "t"), ("day", "t")]));
    let expected = ["Oslo|2027-03-04 05:06:07|2027-03-04"];
    source.assert_reads(r#"{"city":"no","user":{"city":"Oslo"},"t":"2027-03-04T05:06:07Z"}"#, &expected);
    source.assert_reads(r#"{"T":0,"t":1804136767,"user.city":"Oslo"}"#, &expected);
    source.assert_refuses(r#"{"city":"no"}"#, "matches a column (user.city, t, t)");

    for kind in [SchemaKind::Avro, SchemaKind::Protobuf] {
        let columns = [("a", Type::UInt8), ("b", Type::String)];
        let mut source = source_of(
            kind,
            [AVRO_EVENT, PROTOBUF_EVENT],
            &columns,
            &Mapping { root: path("after"), ..paths(&[("a", "id"), ("b", "id")]) },
        );
        source.assert_reads(change_event(kind, "c", None, Some((5, "x"))), &["5|5"]);
    }
}

#[test]
fn a_root_holds_a_row_or_an_array_of_them() {
    let mut source =
        Source::new(MessageFormat::Json, &PAIR, &Mapping { root: path("data.items"), ..paths(&[("name", "a.b")]) });
    source.assert_reads(r#"{"id":9,"data":{"items":{"id":1,"a":{"b":"x"}},"more":[1]}}"#, &["1|x"]);
    source.assert_reads(r#"{"Data":{"items":[{"id":1},{"id":2}]}} {"data":[{"items":{"id":3}}]}"#, &["1|", "2|", "3|"]);
    source.assert_reads(r#"{"data":{"items":[]}}"#, &[]);
    assert_eq!(source.decoder.take_unknown_keys(), 0);
    source.assert_refuses(r#"{"id":1}"#, r#"{"id":1} has no key "data", which the root data.items needs"#);
    source.assert_refuses(r#"{"data":{"items":null}}"#, "expected an object under data.items");
    source.assert_refuses(r#"{"data":{"items":[{"id":1},{"id":"x"}]}}"#, "row 2: column id");
    source.assert_refuses(r#"{"data":{"items":{"id":1}},"cut":"#, "the message ends");
}

#[test]
fn a_time_format_says_how_to_read_a_time() {
    let oslo = Type::DateTime(Some(Tz::Europe__Oslo));
    for (ty, format, value, expected) in [
        (Type::Date, "%d/%m/%Y", r#""03/04/2027""#, "2027-04-03"),
        (Type::DateTime(None), "%m/%d/%Y %I %p", r#""03/04/2027 05 PM""#, "2027-03-04 17:00:00"),
        (oslo.clone(), "%d.%m.%Y %H:%M", r#""03.04.2027 05:06""#, "2027-04-03 05:06:00"),
        (oslo.clone(), "%d/%b/%Y:%H:%M:%S %z", r#""03/Apr/2027:05:06:07 +0000""#, "2027-04-03 07:06:07"),
        (time64(3), "%F %T.%f", r#""2027-04-03 05:06:07.5""#, "2027-04-03 05:06:07.500"),
        (Type::DateTime(None), "%Y%m%d%H", "2027040305", "2027-04-03 05:00:00"),
        (oslo.clone(), "%s", "60", "1970-01-01 01:01:00"),
        (time64(3), "epoch_ms", "-1500", "1969-12-31 23:59:58.500"),
        (time64(3), "epoch_us", r#""2027-04-03""#, "2027-04-03 00:00:00.000"),
        (oslo, "epoch_days", "2", "1970-01-03 00:00:00"),
        (array(Type::Date), "%d/%m/%y", r#"["03/04/27"]"#, "['2027-04-03']"),
        (nullable(Type::Date), "%d/%m/%Y", "null", "NULL"),
    ] {
        timed(ty, format).assert_reads(format!(r#"{{"at":{value}}}"#), &[expected]);
    }
    timed(Type::Date, "%d/%m/%Y").assert_refuses(r#"{"at":"2027-04-03"}"#, "not in the column's time format");
    timed(Type::Date, "%d/%m/%Y").assert_refuses(r#"{"at":"31/04/2027"}"#, "no such date");
    timed(time64(3), "epoch_s").assert_refuses(r#"{"at":1e25}"#, "out of range");
}

#[test]
fn every_virtual_column_is_filled_for_every_row() {
    let virtuals = virtual_columns();
    let mut columns: Vec<_> = virtuals.iter().map(|column| (column.name.as_str(), column.ty.clone())).collect();
    columns.insert(1, ("id", Type::UInt8));
    let mut source = Source::new(MessageFormat::Json, &columns, &Mapping::default());
    assert_eq!(source.decoder.needs(), Needs { key: true, timestamp: true, headers: true });
    let full = Message {
        payload: br#"{"id":1,"_offset":5} {"id":2}"#,
        key: Some(b"k\xff"),
        topic: "t",
        partition: 3,
        offset: 4,
        timestamp_ms: Some(1_500),
        headers: &[("a", Some(b"x")), ("b", None)],
    };
    assert_eq!((source.send(&full), source.send(&message(b"{}"))), (Ok(2), Ok(1)));
    let rest = r"3|4|k\xff|1970-01-01 00:00:01|1970-01-01 00:00:01.500|{'a':'x','b':''}|['a','b']|['x','']";
    assert_eq!(source.finish(), [format!("t|1|{rest}"), format!("t|2|{rest}"), "|0|0|0||NULL|NULL|{}|[]|[]".into()]);
}

#[test]
fn a_column_can_be_mapped_to_a_virtual_one() {
    let columns = [("id", Type::UInt8), ("user", Type::UInt8), ("ms", Type::Int64), ("trace", nullable(Type::String))];
    let mapping = paths(&[("user", "_key"), ("ms", "_timestamp_ms"), ("trace", "_headers.trace.id")]);
    let mut source = Source::new(MessageFormat::Csv { has_header: false, delimiter: None }, &columns, &mapping);
    let headers = [("trace.id", Some(&b"old"[..])), ("trace.id", Some(b"new"))];
    source.send(&Message { key: Some(b"42"), timestamp_ms: Some(5), headers: &headers, ..message(b"1") }).unwrap();
    let error = source.send(&Message { key: Some(b"x"), ..message(b"2\n3") }).unwrap_err();
    assert!(error.starts_with("column user: cannot read 'x' as UInt8"), "{error}");
    source.send(&message(b"4")).unwrap();
    assert_eq!(source.finish(), ["1|42|5|new", "4|0|0|NULL"]);
}

#[test]
fn a_raw_message_fills_the_one_string_column() {
    let mut source = Source::new(
        MessageFormat::Raw(TextUnit::Message),
        &[("_offset", Type::UInt64), ("line", Type::String)],
        &Mapping::default(),
    );
    source.assert_reads("\0 a,\n{b", &["0|\0 a,\n{b"]);
    source.assert_refuses(b"\xff", "not valid UTF-8");
}

#[test]
fn text_may_be_cut_into_lines_or_objects() {
    let source = |unit| Source::new(MessageFormat::Raw(unit), &[("text", Type::String)], &Mapping::default());
    source(TextUnit::Line).assert_reads("a\r\n\nb\n", &["a\r", "", "b"]);
    let (mut objects, rows) = (source(TextUnit::JsonObject), [r#"{"a":{"b":"}\""}}"#, "{}"]);
    objects.assert_reads(rows.join("\n"), &rows);
    objects.assert_reads(framed(1, format!("[{}]", rows.join(", ")).as_bytes()), &rows);
    objects.assert_refuses(r#"{} {"a":1"#, "ends within");
    objects.assert_refuses("5", "not JSON objects");
}

#[test]
fn a_mapping_that_cannot_work_is_refused() {
    let columns = inputs(&[("id", Type::Int64), ("name", Type::String), ("at", Type::Date)]);
    let time = |column: &str, format: &str| Mapping {
        time_formats: vec![(column.into(), format.into())],
        ..Mapping::default()
    };
    let (json, tsv) = (MessageFormat::Json, MessageFormat::Tsv { has_header: false });
    for (format, mapping, reason) in [
        (&json, paths(&[("typo", "a")]), "a path is given for typo, which is not a column"),
        (&json, paths(&[("id", "a"), ("id", "b")]), "given twice"),
        (&json, paths(&[("id", "a..b")]), "empty name"),
        (&json, paths(&[("at", "_offset")]), "column at: _offset cannot be converted to Date"),
        (&json, paths(&[("id", "_envelope.ts_ms")]), "needs debezium_sign"),
        (&json, time("id", "%F"), "holds no dates or times"),
        (&json, time("at", "dd/MM/yyyy"), "does not give a whole date"),
        (&json, time("at", "%F %I:%M"), "part of a time"),
        (&json, time("at", "%F %Q"), "unknown % specifier"),
        (&json, time("at", "%F %Z"), "%z"),
        (&json, signed(), "debezium_sign is given for sign"),
        (&json, Mapping { debezium_sign: Some("id".into()), ..Mapping::default() }, "must be an Int8"),
        (&tsv, paths(&[("id", "a")]), "have no names"),
        (&tsv, Mapping { root: path("a"), ..Mapping::default() }, "root needs nested messages"),
        (&MessageFormat::Csv { has_header: false, delimiter: Some(b'"') }, Mapping::default(), "cannot be a delimiter"),
        (&MessageFormat::Raw(TextUnit::Message), Mapping::default(), "one String column"),
    ] {
        let error = MessageDecoder::new(format, &columns, &mapping).err().map(|error| error.to_string());
        assert!(error.as_ref().is_some_and(|error| error.contains(reason)), "{reason}: {error:?}");
    }
}
