use arrow::array::{Array, AsArray};

use super::*;
use crate::ColumnType as Type;
use crate::Tz;
use crate::samples::*;

fn read(ty: &Type, text: &str) -> Result<String> {
    let mut builder = ColumnBuilder::new(ty);
    builder.append_text(text)?;
    Ok(texts(ty, &builder.finish()).concat())
}

/// Each type with its default and two other values.
fn every_type() -> Vec<(Type, [&'static str; 3])> {
    let zero_uuid = "00000000-0000-0000-0000-000000000000";
    vec![
        (Type::Bool, ["false", "true", "false"]),
        (Type::UInt8, ["0", "1", "255"]),
        (Type::UInt16, ["0", "1", "65535"]),
        (Type::UInt32, ["0", "1", "4294967295"]),
        (Type::UInt64, ["0", "1", "18446744073709551615"]),
        (Type::Int8, ["0", "-128", "127"]),
        (Type::Int16, ["0", "-32768", "32767"]),
        (Type::Int32, ["0", "-2147483648", "2147483647"]),
        (Type::Int64, ["0", "-9223372036854775808", "9223372036854775807"]),
        (Type::Float32, ["0", "0.1", "-inf"]),
        (Type::Float64, ["0", "nan", "1.7976931348623157e308"]),
        (decimal(38, 10), ["0", "-0.0000000001", "9999999999999999999999999999.9999999999"]),
        (Type::String, ["", "é\t", "NULL"]),
        (Type::FixedString(3), ["", "a", "abc"]),
        (Type::Uuid, [zero_uuid, "01234567-89ab-cdef-0123-456789abcdef", zero_uuid]),
        (levels(), ["low", "it's high", "low"]),
        (Type::Ipv4, ["0.0.0.0", "1.2.3.4", "255.255.255.255"]),
        (Type::Ipv6, ["::", "1::2:0:0:3:4", "::1.2.3.4"]),
        (Type::Date, ["1970-01-01", "2024-02-29", "2149-06-06"]),
        (Type::Date32, ["1970-01-01", "0000-01-01", "9999-12-31"]),
        (Type::DateTime(None), ["1970-01-01 00:00:00", "2027-03-04 05:06:07", "2106-02-07 06:28:15"]),
        (time64(2), ["1970-01-01 00:00:00.00", "1969-12-31 23:59:58.05", "9999-12-31 23:59:59.99"]),
        (nullable(Type::Nothing), ["NULL", "NULL", "NULL"]),
        (nullable(Type::Bool), ["NULL", "true", "false"]),
        (low_cardinality(Type::String), ["", "a", "a value that is longer than an outline"]),
        (low_cardinality(nullable(Type::String)), ["NULL", "", "b"]),
        (low_cardinality(Type::UInt8), ["0", "1", "2"]),
        (array(array(nullable(Type::String))), ["[]", r"[['a\'\n',NULL],[]]", "[['],[']]"]),
        (map(low_cardinality(Type::String), array(Type::Date)), ["{}", "{'a':['2027-01-02'],'b':[]}", "{'':[]}"]),
        (tuple([("a", Type::Int8), ("b", map(Type::UInt8, levels()))]), ["(0,{})", "(-1,{1:'low'})", "(2,{})"]),
    ]
}

#[test]
fn any_run_of_appends_and_rollbacks_gives_the_rows_that_were_kept() {
    let mut random = fastrand::Rng::with_seed(1);
    for (ty, samples) in every_type() {
        let mut builder = ColumnBuilder::new(&ty);
        for _ in 0..10 {
            let mut expected = Vec::new();
            for _ in 0..random.usize(..60) {
                match random.usize(..10) {
                    0 => {
                        expected.truncate(random.usize(..=expected.len()));
                        builder.truncate(expected.len());
                    }
                    1..4 => {
                        builder.append_default();
                        expected.push(samples[0]);
                    }
                    _ => {
                        expected.push(samples[random.usize(1..3)]);
                        builder.append_text(expected[expected.len() - 1]).unwrap();
                    }
                }
            }
            assert_eq!(texts(&ty, &builder.finish()), expected, "{ty}");
        }
    }
}

#[test]
fn other_spellings_are_read() {
    let berlin = Type::DateTime(Some(Tz::Europe__Berlin));
    let utc = Type::DateTime(None);
    for (ty, text, expected) in [
        (&Type::UInt8, "+007", "7"),
        (&Type::Bool, "YES", "true"),
        (&Type::Float64, "-Infinity", "-inf"),
        (&decimal(5, 2), "-1.239", "-1.23"),
        (&decimal(5, 2), ".5e2", "50"),
        (&decimal(5, 2), "0e99999999999", "0"),
        (&Type::Uuid, "0000000000000000000000000000000A", "00000000-0000-0000-0000-00000000000a"),
        (&Type::Ipv6, "1.2.3.4", "::ffff:1.2.3.4"),
        (&levels(), "5", "it's high"),
        (&nullable(Type::UInt8), "\\N", "NULL"),
        (&Type::Date, "2027-3-4", "2027-03-04"),
        (&Type::Date, "20270304", "2027-03-04"),
        (&Type::Date, "2027-03-04T23:00:00-05:00", "2027-03-05"),
        (&utc, "2027/03/04 05:06", "2027-03-04 05:06:00"),
        (&utc, "2027-03-04T05:06:07.9+05:30", "2027-03-03 23:36:07"),
        (&utc, "2027-03-04 05:06:07 -0100", "2027-03-04 06:06:07"),
        (&utc, "2027.03.04 05:06:07", "2027-03-04 05:06:07"),
        (&utc, "2027-03-04 05:06:07 +0100 CET", "2027-03-04 04:06:07"),
        (&utc, "2027-03-04T05:06:07+01:00[Europe/Oslo]", "2027-03-04 04:06:07"),
        (&utc, "2027-03-04T05:06:07Z[UTC]", "2027-03-04 05:06:07"),
        (&utc, "Thu, 04 Mar 2027 05:06:07 GMT", "2027-03-04 05:06:07"),
        (&utc, "86400000", "1972-09-27 00:00:00"),
        (&utc, "20270304T050607Z", "2027-03-04 05:06:07"),
        (&utc, "20270304050607", "2027-03-04 05:06:07"),
        (&utc, "2016-12-31T23:59:60Z", "2017-01-01 00:00:00"),
        (&utc, "2001020300", "2033-05-29 22:58:20"),
        (&berlin, "2027-07-01T00:00:00Z", "2027-07-01 02:00:00"),
        (&berlin, "2021-03-28 02:30:00", "2021-03-28 01:30:00"),
        (&time64(1), "2027-03-04 05:06:07,98765432109", "2027-03-04 05:06:07.9"),
        (&time64(9), "1700000000.000000001", "2023-11-14 22:13:20.000000001"),
        (&array(Type::UInt8), " [ 1 , NULL, ] ", "[1,0]"),
        (&array(Type::String), r"['it''s \x41\q']", r"['it\'s A\\q']"),
    ] {
        assert_eq!(read(ty, text).as_deref(), Ok(expected), "{text} as {ty}");
    }
}

#[test]
fn a_repeated_local_time_is_its_first_occurrence() {
    let mut builder = ColumnBuilder::new(&Type::DateTime(Some(Tz::Europe__Berlin)));
    builder.append_text("2021-10-31 02:30:00").unwrap();
    assert_eq!(texts(&Type::DateTime(None), &builder.finish()), ["2021-10-31 00:30:00"]);
}

#[test]
fn bad_text_is_refused_and_leaves_nothing() {
    let pair = tuple([("", Type::UInt8), ("", Type::String)]);
    for (ty, text, reason) in [
        (Type::UInt8, "256", "cannot read '256' as UInt8: it is out of range"),
        (Type::UInt64, "-1", "out of range"),
        (Type::Int32, "1.0", "not an integer"),
        (Type::Int32, "", "not an integer"),
        (Type::Float32, "1e39", "out of range"),
        (decimal(5, 2), "1000", "out of range"),
        (decimal(38, 0), "1e99999999999", "out of range"),
        (decimal(5, 2), "1e", "not a number"),
        (Type::FixedString(1), "é", "too long"),
        (levels(), "0", "not one of"),
        (Type::Ipv4, "1.2.3.256", "not an IPv4"),
        (Type::Date, "2149-06-07", "outside"),
        (Type::Date, "2027", "expected ISO 8601"),
        (Type::Date, "2027-02-29", "no such date"),
        (Type::Date, "20270229", "no such date"),
        (time64(3), "20271304050607", "no such date"),
        (Type::Date, "03042027", "ambiguous"),
        (Type::DateTime(None), "2027-03-04 05:06:07 +01:00 PM", "time_formats"),
        (Type::Date, "03/04/2027", "ambiguous"),
        (Type::DateTime(None), "3.4.27 10:00", "ambiguous"),
        (Type::DateTime(None), "1969-12-31 23:59:59", "outside"),
        (Type::DateTime(None), "2027-03-04 24:00:01", "no such time"),
        (Type::DateTime(None), "2027-03-04 05:06:07 EST", "expected ISO 8601"),
        (time64(9), "2263-01-01", "outside"),
        (array(Type::UInt8), "[1,2,x]", "cannot read 'x' as UInt8"),
        (array(Type::UInt8), "[1] 2", "more after its end"),
        (array(Type::String), "['a", "not closed"),
        (pair.clone(), "(1)", "expected 2 values"),
        (pair, "(1,'a',2)", "expected 2 values"),
    ] {
        let mut builder = ColumnBuilder::new(&ty);
        let error = builder.append_text(text).unwrap_err().to_string();
        assert!(error.contains(reason), "{text} as {ty}: {error}");
        builder.append_default();
        assert_eq!(&builder.finish(), &default_column(&ty, 1));
    }
}

#[test]
fn the_dictionary_tells_similar_strings_apart_and_forgets_those_taken_back() {
    let ty = low_cardinality(Type::String);
    let with_one_change = |len| (0..=len).map(move |at| (0..len).map(|i| if i == at { 'b' } else { 'a' }).collect());
    let values: Vec<String> = (0..40).flat_map(with_one_change).collect();
    let mut builder = ColumnBuilder::new(&ty);
    values.iter().chain(&values).for_each(|value| builder.append_text(value).unwrap());
    builder.append_text("taken back").unwrap();
    builder.truncate(2 * values.len());
    let column = builder.finish();
    assert_eq!(column.as_any_dictionary().values().len(), values.len());
    assert_eq!(texts(&ty, &column), [values.clone(), values].concat());
}

#[test]
fn a_whole_column_of_defaults_is_what_appending_them_gives() {
    let strings = low_cardinality(Type::String);
    for ty in [
        Type::Nothing,
        nullable(Type::Nothing),
        Type::Bool,
        decimal(9, 2),
        Type::FixedString(3),
        levels(),
        nullable(levels()),
        low_cardinality(nullable(Type::String)),
        array(strings.clone()),
        map(strings.clone(), levels()),
        tuple([("a", levels()), ("b", nullable(Type::Uuid)), ("c", strings.clone())]),
        strings,
    ] {
        for rows in [0, 9] {
            let mut builder = ColumnBuilder::new(&ty);
            (0..rows).for_each(|_| builder.append_default());
            assert_eq!(&default_column(&ty, rows), &builder.finish(), "{ty}");
        }
    }
}

#[test]
fn the_default_state_is_empty() {
    let states = default_column(&uniq_state(), 2);
    assert_eq!(states.as_binary::<i64>().iter().collect::<Vec<_>>(), [Some(&[][..]); 2]);
}

#[test]
fn a_list_past_the_largest_offset_is_an_error() {
    let mut builder = ColumnBuilder::new(&array(nullable(Type::Nothing)));
    builder.child(0).rows = i32::MAX as usize + 1;
    assert!(builder.close_list().unwrap_err().to_string().contains("2 GiB"));
}
