use crate::ColumnType::{self, *};
use crate::error::Result;
use crate::samples::{array, decimal, levels, texts, time64};
use crate::{ColumnBuilder, Tz};

/// The stored value as text, or the error.
fn outcome(ty: &ColumnType, append: impl Fn(&mut ColumnBuilder) -> Result<()>) -> std::string::String {
    let mut builder = ColumnBuilder::new(ty);
    match append(&mut builder) {
        Ok(()) => texts(ty, &builder.finish()).concat(),
        Err(error) => {
            assert_eq!(builder.rows(), 0);
            error.to_string()
        }
    }
}

#[test]
fn integers_are_promoted_and_range_checked() {
    for (value, ty, expected) in [
        (9_007_199_254_740_993, Int64, "9007199254740993"),
        (i64::MIN, Int64, "-9223372036854775808"),
        (255, UInt8, "255"),
        (256, UInt8, "cannot read 256 as UInt8: it is out of range"),
        (-1, UInt64, "cannot read -1 as UInt64: it is out of range"),
        (-3, Float32, "-3"),
        (i64::MAX, Float64, "9223372036854776000"),
        (12, decimal(4, 2), "12"),
        (100, decimal(4, 2), "cannot read '100' as Decimal(4, 2): it is out of range"),
        (-7, String, "-7"),
        (1, Bool, "true"),
        (5, levels(), "it's high"),
        (-1_062_731_775, Ipv4, "192.168.0.1"),
        (1_798_761_600, DateTime(None), "2027-01-01 00:00:00"),
        (1_798_761_600_123, time64(3), "2027-01-01 00:00:00.123"),
        (1_798_761_600_123_456_789, time64(6), "2027-01-01 00:00:00.123456"),
        (20_819, Date, "2027-01-01"),
    ] {
        assert_eq!(outcome(&ty, |builder| builder.append_i64(value)), expected);
    }
    assert_eq!(outcome(&UInt64, |builder| builder.append_u64(u64::MAX)), "18446744073709551615");
    assert!(outcome(&Int64, |builder| builder.append_u64(u64::MAX)).ends_with("out of range"));
    assert!(outcome(&levels(), |builder| builder.append_i64(4)).ends_with("not one of the enum's values"));
    assert!(outcome(&array(Int8), |builder| builder.append_i64(4)).starts_with("cannot read"));
}

#[test]
fn floats_lose_nothing_silently() {
    for (value, ty, expected) in [
        (5.0, Int32, "5"),
        (5.7, Int32, "cannot read 5.7 as Int32: it has a fraction"),
        (f64::NAN, Int32, "cannot read NaN as Int32: it is not a number"),
        (f64::NEG_INFINITY, Float32, "-inf"),
        (f64::NAN, Float32, "nan"),
        (0.29, decimal(9, 2), "0.29"),
        (1_798_761_600.25, time64(3), "2027-01-01 00:00:00.250"),
    ] {
        assert_eq!(outcome(&ty, |builder| builder.append_f64(value)), expected);
    }
    assert!(outcome(&Float32, |builder| builder.append_f64(1e39)).ends_with("out of range"));
    assert_eq!(outcome(&decimal(20, 12), |builder| builder.append_f32(0.1)), "0.1");
}

#[test]
fn decimals_are_rescaled_exactly() {
    for (value, scale, ty, expected) in [
        (-1250, 2, decimal(9, 2), "-12.5"),
        (-1250, 2, decimal(9, 4), "-12.5"),
        (-1259, 2, decimal(9, 1), "-12.5"),
        (10_i128.pow(30) + 1, 10, decimal(38, 12), "100000000000000000000.0000000001"),
        (1000, 1, decimal(3, 1), "cannot read '100.0' as Decimal(3, 1): it is out of range"),
        (-50, 3, String, "-0.050"),
        (1200, 2, Int8, "12"),
        (1250, 2, Int8, "cannot read 12.50 as Int8: it has a fraction"),
        (1250, 2, Float64, "12.5"),
        (1, 200, Float64, "1e-200"),
    ] {
        assert_eq!(outcome(&ty, |builder| builder.append_decimal(value, scale)), expected);
    }
}

#[test]
fn times_keep_their_unit_however_small() {
    let tokyo = DateTime(Some(Tz::Asia__Tokyo));
    for (ty, instant, local, date) in [
        (time64(3), "1970-01-02 00:00:01.500", "1970-01-02 00:00:01.500", "1970-01-03 00:00:00.000"),
        (tokyo, "1970-01-02 09:00:01", "1970-01-02 00:00:01", "1970-01-03 00:00:00"),
        (Date, "1970-01-02", "1970-01-02", "1970-01-03"),
        (Int64, "86401500", "86401500", "2"),
        (String, "1970-01-02T00:00:01.500Z", "1970-01-02T00:00:01.500", "1970-01-03"),
    ] {
        assert_eq!(outcome(&ty, |builder| builder.append_timestamp(86_401_500, 1_000)), instant);
        assert_eq!(outcome(&ty, |builder| builder.append_local_timestamp(86_401_500, 1_000)), local);
        assert_eq!(outcome(&ty, |builder| builder.append_days(2)), date);
    }
    assert_eq!(outcome(&time64(6), |builder| builder.append_timestamp(-1, 1_000_000)), "1969-12-31 23:59:59.999999");
    assert_eq!(
        outcome(&DateTime(None), |builder| builder.append_timestamp(-1, 1_000)),
        "cannot read 1969-12-31T23:59:59.999Z as DateTime: it is outside 1970-01-01 to 2106-02-07"
    );
    assert!(outcome(&time64(3), |builder| builder.append_timestamp(i64::MAX, 1)).contains("outside the years"));
    assert!(outcome(&Date32, |builder| builder.append_days(i32::MIN)).contains("outside the years"));
    assert_eq!(outcome(&String, |builder| builder.append_time_of_day(3_723_004, 1_000)), "01:02:03.004");
}

#[test]
fn bytes_are_text_unless_the_column_is_binary() {
    for (bytes, ty, expected) in [
        ("né".as_bytes(), String, "né"),
        (b"42", UInt8, "42"),
        (&[10, 0, 0, 255], Ipv4, "10.0.0.255"),
        (b"2001:db8::ff00:4", Ipv6, "2001:db8::ff00:4"),
        (b"\0\xFF", ColumnType::byte_array(), "[0,255]"),
        (b"10.0.0.1", Ipv4, "10.0.0.1"),
        (&[0xAB; 16], Uuid, "abababab-abab-abab-abab-abababababab"),
        (b"\xFF\xFF", FixedString(1), r"cannot read '\xff\xff' as FixedString(1): it is too long"),
    ] {
        assert_eq!(outcome(&ty, |builder| builder.append_bytes(bytes)), expected);
    }
    assert!(outcome(&String, |builder| builder.append_bytes(b"a\xFF")).contains("not valid UTF-8"));
}

#[test]
fn booleans_are_numbers_or_words() {
    for (ty, expected) in
        [(Bool, "true"), (Float64, "1"), (String, "true"), (Date, "cannot read true as Date: it is a boolean")]
    {
        assert_eq!(outcome(&ty, |builder| builder.append_bool(true)), expected);
    }
}
