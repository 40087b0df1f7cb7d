//! The rules for CSV and TSV. What `\N` gives was taken from ClickHouse.

use fastrand::Rng;

use crate::message::samples::*;
use crate::samples::*;
use crate::{ColumnType as Type, Mapping, MessageFormat};

const CSV: MessageFormat = MessageFormat::Csv { has_header: false, delimiter: None };
const TSV: MessageFormat = MessageFormat::Tsv { has_header: false };
const NAMED_CSV: MessageFormat = MessageFormat::Csv { has_header: true, delimiter: None };

fn pairs(format: MessageFormat) -> Source {
    Source::new(format, &[("id", Type::UInt8), ("name", Type::String)], &Mapping::default())
}

#[test]
fn lines_are_rows() {
    let mut csv = pairs(CSV);
    csv.assert_reads(
        "\u{feff}\n1,a\r\n\r\n 2 , b c \n\"3\", \" \"\"d\"\",\n\" ,\n4,e\"f\n",
        &["1|a", "2|b c", "3| \"d\",\n", "4|e\"f"],
    );
    csv.assert_reads("id,name\n1,007", &["1|007"]);
    pairs(TSV).assert_reads("1\t a\\tb\\x41\\q\\\n\r\n2\t\"c\"", &["1| a\tbA\\q\n", "2|\"c\""]);
    pairs(MessageFormat::Csv { has_header: false, delimiter: Some(b';') }).assert_reads("1;a,b", &["1|a,b"]);
}

#[test]
fn an_empty_field_is_missing_unless_it_can_be_text() {
    let columns =
        [("a", Type::String), ("b", nullable(Type::String)), ("c", Type::UInt8), ("d", nullable(Type::UInt8))];
    let mut csv = Source::new(CSV, &columns, &Mapping::default());
    csv.assert_reads(",,,\n\\N,\\N,\\N,\\N\n\"\",\"\",\"\",\"\"", &["|NULL|0|NULL", "|NULL|0|NULL", "||0|NULL"]);
    csv.assert_reads(r#""\N","\N",1,2"#, &[r"\N|\N|1|2"]);
    let mut tsv = Source::new(TSV, &columns, &Mapping::default());
    tsv.assert_reads("\t\t\t\n\\N\t\\N\t\\N\t\\N\n\\\\N\t\t1\t2", &["||0|NULL", "|NULL|0|NULL", r"\N||1|2"]);
}

#[test]
fn any_column_may_be_left_empty() {
    let columns = [("a", nullable(Type::Float64)), ("b", Type::Date), ("c", array(Type::UInt8)), ("d", levels())];
    Source::new(TSV, &columns, &Mapping::default()).assert_reads("\t\t\t", &["NULL|1970-01-01|[]|low"]);
}

#[test]
fn a_first_line_of_column_names_is_a_header_in_any_order() {
    let mut source = Source::new(CSV, &[("from", Type::String), ("to", Type::String)], &Mapping::default());
    for _ in 0..2 {
        source.assert_reads("\"To\", from\nb,a", &["a|b"]);
        source.assert_reads("a,b", &["a|b"]);
    }
    source.assert_reads("to,to", &["to|to"]);
    source.assert_reads("to,x", &["to|x"]);
    pairs(MessageFormat::Tsv { has_header: true }).assert_reads("id \t\u{a0}name\n1\ta", &["1|a"]);
}

#[test]
fn what_spreadsheets_leave_is_skipped_or_named() {
    pairs(CSV).assert_reads("1,a\n  \n2,b\n ", &["1|a", "2|b"]);
    pairs(TSV).assert_refuses("\"1\"\t\"a\"", "TSV has no quotes");
    for ty in [Type::Date, Type::DateTime(None)] {
        let mut source = Source::new(CSV, &[("at", ty)], &Mapping::default());
        source.assert_refuses("46450", "spreadsheet");
        source.assert_refuses("46450.25", "spreadsheet");
        source.assert_refuses("2027", "expected ISO 8601");
    }
    let days = Mapping { time_formats: vec![("at".into(), "epoch_days".into())], ..Mapping::default() };
    Source::new(CSV, &[("at", Type::Date)], &days).assert_reads("46450", &["2097-03-05"]);
}

#[test]
fn values_are_read_as_text() {
    let columns = [("at", Type::DateTime(None)), ("x", Type::Float64), ("tags", array(Type::String))];
    let rows = ["2027-03-04 05:06:07|-1.5|['a\\'b','c']", "2027-03-04 05:06:07|1000|[]"];
    let mut csv = Source::new(CSV, &columns, &Mapping::default());
    csv.assert_reads("20270304050607,-1.5,\"['a\\'b','c']\"\n1804136767,1e3,[]", &rows);
    let mut tsv = Source::new(TSV, &columns, &Mapping::default());
    tsv.assert_reads("2027-03-04 05:06:07\t-1.5\t['a\\'b','c']\n1804136767000\t1000.\t[]", &rows);
}

#[test]
fn a_header_names_the_fields_of_its_own_message() {
    let mut source = pairs(NAMED_CSV);
    source.assert_reads("name,id\na,1\nb,2", &["1|a", "2|b"]);
    source.assert_reads("name,id2\na,1", &["0|a"]);
    source.assert_reads("ID,\"Name\",id\n9,a,1", &["1|a"]);
    source.assert_reads("id,name\r\n", &[]);
    assert_eq!(source.decoder.take_unknown_keys(), 2);
    source.assert_refuses("1,a", "no name in the header \"1,a\" matches a column (id, name)");
    source.assert_refuses("id,name\n1", "line 2: expected 2 fields, one for each name in the header, but found 1");

    let columns = [("a", Type::UInt8), ("b", Type::String)];
    let mut mapped =
        Source::new(MessageFormat::Tsv { has_header: true }, &columns, &paths(&[("a", "Unit.no"), ("b", "Unit.no")]));
    mapped.assert_reads("unit.no\n5", &["5|5"]);
}

#[test]
fn errors_say_where() {
    for (payload, reason) in [
        (&b"1,a\n\n300,b"[..], "line 3: column id: cannot read 300 as UInt8"),
        (b"1.5,a", "it has a fraction"),
        (b"1,a,b", "line 1: expected 2 fields, one for each column, but found 3"),
        (b"1,a,,", "found 4"),
        (b"1,\"a", "ends within quotes"),
        (b"1,\"a\"b", "after its closing quote"),
        (b"1,\xff", "not UTF-8"),
        (b"\n", "blank"),
    ] {
        pairs(CSV).assert_refuses(payload, reason);
    }
    pairs(TSV).assert_refuses("1\ta\\", "ends within an escape");
    pairs(TSV).assert_refuses("1\t\\xff", "UTF-8");
}

#[test]
fn another_separator_is_named() {
    pairs(CSV).assert_refuses("1;\"a,b,c\"", "semicolons");
    pairs(CSV).assert_refuses("1\ta", "tabs");
    pairs(NAMED_CSV).assert_refuses("id|name\n1|a", "bars");
    pairs(TSV).assert_refuses("1,a", "commas");
    assert!(!pairs(CSV).send(&message(b"x,a;b;c")).unwrap_err().contains("separated"));
}

#[test]
fn csv_is_split_as_a_library_splits_it() {
    let mut random = Rng::with_seed(5);
    let mut source = Source::new(CSV, &[("a", Type::String), ("b", Type::String)], &Mapping::default());
    for _ in 0..300 {
        let mut field = || {
            let text: String = (0..random.usize(..20))
                .map(|_| random.choice("xyzé,\"\n\r".chars().collect::<Vec<_>>()).unwrap())
                .collect();
            if random.bool() {
                format!("\"{}\"", text.replace('"', "\"\""))
            } else {
                text.replace([',', '"', '\n', '\r'], "")
            }
        };
        let text = format!("{},{}\r\n{},{}\n", field(), field(), field(), field());
        let (mut reference, mut rest, mut expected) = (csv_core::Reader::new(), text.as_bytes(), Vec::new());
        for _ in 0..2 {
            let (mut out, mut ends) = ([0; 128], [0; 2]);
            let (_, read, ..) = reference.read_record(rest, &mut out, &mut ends);
            rest = &rest[read..];
            expected.push(String::from_utf8([&out[..ends[0]], b"|", &out[ends[0]..ends[1]]].concat()).unwrap());
        }
        source.assert_reads(text, &[&expected[0], &expected[1]]);
    }
}
