//! The rules for reading a message, one example at a time.

use super::*;
use crate::ColumnType as Type;
use crate::Tz;
use crate::samples::*;

pub(super) fn decoder(columns: &[(&str, Type)]) -> JsonDecoder {
    let column = |(name, ty): &(&str, Type)| InputColumn { name: (*name).into(), ty: ty.clone(), has_default: false };
    JsonDecoder::new(&columns.iter().map(column).collect::<Vec<_>>())
}

/// Each row with its values joined by `|`.
pub(super) fn finish_rows(decoder: &mut JsonDecoder, columns: &[(&str, Type)]) -> Vec<String> {
    let block = decoder.finish();
    let values: Vec<_> =
        columns.iter().zip(&block.columns).map(|((_, ty), column)| texts(ty, &column.values)).collect();
    assert!(values.iter().all(|column| column.len() == block.rows));
    (0..block.rows).map(|row| values.iter().map(|column| column[row].as_str()).collect::<Vec<_>>().join("|")).collect()
}

/// The rows and the count of unknown keys. The second reading takes the path of predicted keys, and must agree.
fn read(columns: &[(&str, Type)], message: impl AsRef<[u8]>) -> Result<(Vec<String>, u64), String> {
    let mut decoder = decoder(columns);
    let first = decoder.decode(message.as_ref());
    assert_eq!(decoder.decode(message.as_ref()), first);
    let rows = finish_rows(&mut decoder, columns);
    let (once, again) = rows.split_at(first.clone().unwrap_or(0));
    assert_eq!(once, again);
    first.map(|_| (once.to_vec(), decoder.take_unknown_keys() / 2)).map_err(|error| error.to_string())
}

fn read_value(ty: &Type, value: &str) -> Result<String, String> {
    read(&[("x", ty.clone())], format!(r#"{{"x":{value}}}"#)).map(|(rows, _)| rows.concat())
}

fn assert_reads(columns: &[(&str, Type)], cases: &[(&str, &[&str], u64)]) {
    for (message, rows, unknown_keys) in cases {
        let rows = rows.iter().map(ToString::to_string).collect();
        assert_eq!(read(columns, message), Ok((rows, *unknown_keys)), "{message}");
    }
}

const PAIR: [(&str, Type); 2] = [("id", Type::UInt8), ("name", Type::String)];

#[test]
fn a_message_is_an_object_an_array_or_several() {
    assert_reads(
        &PAIR,
        &[
            ("\u{feff} {\"id\" : 1 ,\t\"name\":\"a\" }\r\n", &["1|a"], 0),
            (r#"[{"id":1}, {"name":"b"}]"#, &["1|", "0|b"], 0),
            ("{\"id\":1}\n{\"id\":2},{\"id\":3}[{}]", &["1|", "2|", "3|", "0|"], 0),
            ("{\"id\":1},\n", &["1|"], 0),
            ("{\"id\":1};", &["1|"], 0),
            ("{}", &["0|"], 0),
            ("[ ]", &[], 0),
        ],
    );
}

#[test]
fn keys_match_exactly_and_then_in_any_case() {
    assert_reads(
        &PAIR,
        &[
            (r#"{"NAME":"a","\u0069d":1,"other":[{"id":2}]}"#, &["1|a"], 1),
            (r#"{"id":1,"id":2,"name":"a"}"#, &["1|a"], 1),
            (r#"{"id":null,"id":2}"#, &["2|"], 0),
            (r#"{"ID":1,"id":2,"Id":3}"#, &["2|"], 2),
        ],
    );
    let similar = [("é", Type::UInt8), ("a", Type::UInt8), ("A", Type::UInt8), ("q\"", Type::UInt8)];
    assert_reads(&similar, &[(r#"{"É":1,"A":2,"q\"":3}"#, &["1|0|2|3"], 0)]);
    assert!(read(&similar[3..], r#"{"q"":3}"#).is_err());
}

#[test]
fn long_keys_are_compared_to_their_end() {
    let columns = [("a_rather_long_column_1", Type::UInt8), ("a_rather_long_column_2", Type::UInt8)];
    assert_reads(&columns, &[(r#"{"a_rather_long_column_2":2,"a_rather_long_column_3":3}"#, &["0|2"], 1)]);
}

#[test]
fn keys_still_match_when_there_are_too_many_to_learn() {
    let noise: String = (0..3000).map(|key| format!(r#""key{key}":0,"#)).collect();
    assert_reads(&PAIR, &[(&format!(r#"{{{noise}"ID":1,"name":"a"}}"#), &["1|a"], 3000)]);
}

#[test]
fn a_dotted_column_reads_a_nested_field() {
    assert_reads(
        &[("a.b.c", Type::UInt8), ("a.d", Type::UInt8)],
        &[
            (r#"{"a":{"b":{"c":1,"x":0},"d":2}}"#, &["1|2"], 1),
            (r#"{"a.b.c":1,"A":{"D":2}}"#, &["1|2"], 0),
            (r#"{"a.b":{"c":1}} {"a":{"b.c":2}} {"a":null} {"a":{}}"#, &["1|0", "2|0", "0|0", "0|0"], 0),
            (r#"{"a":5,"a.d":2}"#, &["0|2"], 1),
        ],
    );
    let both = [("a", Type::String), ("a.b", Type::UInt8)];
    assert_reads(&both, &[(r#"{"a":{"b":1,"c":2}}"#, &[r#"{"b":1,"c":2}|1"#], 0), (r#"{"a":"x"}"#, &["x|0"], 0)]);
    assert!(read(&both[1..], r#"{"a":{"z":1}}"#).unwrap_err().contains("no key"));
}

#[test]
fn missing_and_null_fields_are_marked_only_where_there_is_a_default() {
    let column = |name: &str, has_default| InputColumn { name: name.into(), ty: nullable(Type::UInt8), has_default };
    let mut decoder = JsonDecoder::new(&[column("a", true), column("b", false)]);
    decoder.decode(br#"{"a":1} {"a":null} {"b":1}"#).unwrap();
    decoder.decode(b"{} {} {").unwrap_err();
    decoder.decode(br#"{"a":1}"#).unwrap();
    let block = decoder.finish();
    assert_eq!(block.columns[0].missing.as_ref().unwrap().iter().collect::<Vec<_>>(), [false, true, true, false]);
    assert_eq!((&block.columns[1].missing, block.columns[1].values.null_count()), (&None, 3));

    decoder.decode(br#"{"a":1}"#).unwrap();
    assert_eq!((decoder.rows(), decoder.bytes()), (1, 2));
    assert_eq!(decoder.finish().columns[0].missing, None);
}

#[test]
fn values_are_converted() {
    let point = tuple([("x", Type::UInt8), ("y", nullable(Type::UInt8))]);
    for (ty, value, expected) in [
        (Type::Int64, "9007199254740993", "9007199254740993"),
        (Type::Int64, "\"-9007199254740993.0\"", "-9007199254740993"),
        (Type::UInt64, "1.8446744073709551615e19", "18446744073709551615"),
        (Type::UInt8, "5.0", "5"),
        (Type::UInt8, "700E-2", "7"),
        (Type::UInt8, "-0", "0"),
        (Type::UInt8, "true", "1"),
        (Type::Bool, "0", "false"),
        (Type::Bool, "\"true\"", "true"),
        (Type::Float64, "-0", "-0"),
        (array(Type::Float32), "[NaN,Infinity,-Infinity,-1]", "[nan,inf,-inf,-1]"),
        (Type::Float64, "\"NaN\"", "nan"),
        (Type::Float32, "16777217.0000001", "16777218"),
        (decimal(38, 20), "0.12345678901234567891", "0.12345678901234567891"),
        (decimal(4, 2), "-12.5", "-12.5"),
        (Type::String, r#"{"a": [1, "\n"]}"#, r#"{"a": [1, "\n"]}"#),
        (low_cardinality(Type::String), "1.50", "1.50"),
        (Type::String, "false", "false"),
        (Type::String, r#""\ud83d\ude00 \ud83d \ude00 \ud83d\u0041\/""#, "😀 \u{fffd} \u{fffd} \u{fffd}A/"),
        (levels(), "5", "it's high"),
        (Type::Date, "18000", "2019-04-14"),
        (Type::Date, "20270304", "2027-03-04"),
        (Type::Date, "1700000000123", "2023-11-14"),
        (Type::DateTime(None), "\"0\"", "1970-01-01 00:00:00"),
        (Type::DateTime(Some(Tz::Asia__Kolkata)), "1700000000.9", "2023-11-15 03:43:20"),
        (time64(3), "-1.5", "1969-12-31 23:59:58.500"),
        (array(Type::UInt8), r#"[1, null, "3"]"#, "[1,0,3]"),
        (map(Type::UInt8, array(Type::String)), r#"{"1":["a",2],"2":null}"#, "{1:['a','2'],2:[]}"),
        (point.clone(), "[1,null]", "(1,NULL)"),
        (point, r#"{"Y":2,"z":3,"y":4}"#, "(0,2)"),
    ] {
        assert_eq!(read_value(&ty, value).as_deref(), Ok(expected), "{value} as {ty}");
    }
}

#[test]
fn the_unit_of_an_epoch_time_is_told_by_size() {
    for (count, fraction) in [
        ("1700000000", "000000"),
        ("1.7e9", "000000"),
        ("1700000000123", "123000"),
        ("1700000000123.5", "123500"),
        ("1700000000123456", "123456"),
        ("1700000000123456789", "123456"),
    ] {
        for value in [count.to_owned(), format!("\"{count}\"")] {
            assert_eq!(read_value(&time64(6), &value), Ok(format!("2023-11-14 22:13:20.{fraction}")), "{value}");
        }
    }
}

#[test]
fn bad_values_are_refused() {
    for (ty, value, reason) in [
        (Type::UInt8, "5.7", "column x: cannot read 5.7 as UInt8: it has a fraction"),
        (Type::UInt64, "18446744073709551616", "out of range"),
        (Type::Int64, "-9223372036854775809", "out of range"),
        (Type::UInt8, "\"\"", "cannot read '' as UInt8"),
        (Type::UInt8, "[1]", "it is an array"),
        (Type::Bool, "2", "out of range"),
        (Type::Float64, "1e999", "out of range"),
        (decimal(4, 2), "100", "out of range"),
        (Type::DateTime(None), "-1", "outside"),
        (Type::DateTime(None), "\"03/04/2027\"", "ambiguous"),
        (Type::DateTime(None), "true", "it is a boolean"),
        (Type::Date, "1.5", "fraction"),
        (Type::Date, "\"2027\"", "expected ISO 8601"),
        (Type::Date, "20270230", "no such date"),
        (Type::UInt8, "NaN", "cannot read NaN as UInt8"),
        (array(Type::UInt8), "\"[1]\"", "it is a string"),
        (tuple([("", Type::UInt8), ("", Type::UInt8)]), "[1,2,3]", "expected 2 values"),
        (Type::UInt8, &format!("\"{}\"", "é".repeat(1000)), "éé... as UInt8"),
    ] {
        let error = read_value(&ty, value).unwrap_err();
        assert!(error.contains(reason) && error.len() < 300, "{value} as {ty}: {error}");
    }
}

#[test]
fn a_state_cannot_be_given() {
    let mut decoder = decoder(&[("x", uniq_state())]);
    for message in [r#"{"x":1}"#, r#"{"x":""}"#, r#"{"x":[]}"#] {
        assert!(decoder.decode(message.as_bytes()).unwrap_err().to_string().contains("-State"));
    }
    assert_eq!(decoder.decode(br#"{"x":null}"#), Ok(1));
}

#[test]
fn errors_say_where() {
    let deep = format!(r#"{{"id":1,"other":{}"#, "[".repeat(1_000_000));
    for (message, expected) in [
        (&br#"{"id":1} {"id":300}"#[..], "row 2: column id: cannot read 300 as UInt8: it is out of range"),
        (br#"{"id":-1} {}"#, "row 1: column id: cannot read -1 as UInt8: it is out of range"),
        (br#"{"a":1}"#, r#"no key of {"a":1} matches a column (id, name)"#),
        (br#"{"id":1"#, "invalid JSON at byte 7: expected `,` or `}`, but the message ends"),
        (b"{}\n{\"name\":\"a\xff\"}", "row 2: column name: invalid JSON at byte 13: the text is not UTF-8"),
        (b"{}\xff", "row 2: invalid JSON at byte 2: the text is not UTF-8"),
        (b"hello", r#"invalid JSON at byte 0: expected an object, found "hello""#),
        (b"", "invalid JSON at byte 0: expected an object, but the message ends"),
        (deep.as_bytes(), "a value is nested more than 128 levels deep"),
    ] {
        assert_eq!(read(&PAIR, message).unwrap_err(), expected);
    }
}

#[test]
fn a_value_is_found_by_keys_and_indexes() {
    use JsonStep::{Index, Key};
    let text = r#" {"a": [1, {"\u0062": "x"} , 3], "a": 0, "c": null} "#;
    for (path, expected) in [
        (&[][..], Some(text.trim())),
        (&[Key("a"), Index(2), Key("b")], Some("\"x\"")),
        (&[Index(1), Index(-1)], Some("3")),
        (&[Index(-1)], Some("null")),
        (&[Key("A")], None),
        (&[Key("a"), Key("b")], None),
        (&[Key("c"), Index(1)], None),
        (&[Index(0)], None),
        (&[Index(4)], None),
        (&[Index(-4)], None),
        (&[Index(i64::MIN)], None),
    ] {
        assert_eq!(json_at(text, path), expected, "{path:?}");
    }
    assert_eq!(json_at(r#"{"a":1,"b":"#, &[Key("a")]), None);
    assert_eq!(json_at(r#"{"a":1} 2"#, &[Key("a")]), None);
}

#[test]
fn members_are_listed() {
    assert_eq!(
        json_members(r#"{"\u0061": [1], "b":2}"#),
        Some(vec![(Some("a".into()), "[1]"), (Some("b".into()), "2")])
    );
    assert_eq!(json_members("[ 1 ]"), Some(vec![(None, "1")]));
    assert_eq!([json_members("1"), json_members("[1"), json_members("[] 1")], [None, None, None]);
}

#[test]
fn a_value_that_fails_appends_nothing() {
    let ty = array(Type::UInt8);
    let mut builder = crate::ColumnBuilder::new(&ty);
    let appended = ["[1]", "[2,300]", "[3] 4", "null", "[5]"].map(|raw| builder.append_json(raw).is_ok());
    assert_eq!(appended, [true, false, false, true, true]);
    assert_eq!(texts(&ty, &builder.finish()), ["[1]", "[]", "[5]"]);
}
