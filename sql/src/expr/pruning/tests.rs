use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::{sort_to_indices, take};
use fastrand::Rng;
use rollhouse_formats::{ColumnBuilder, NamedType};

use crate::expr::Value;
use crate::{Bounds, Expr, bind_expression, parse_expression, parse_type};

/// A type, some values of it, and expressions over `x` with the constants to compare each with.
struct Domain {
    ty: &'static str,
    values: &'static str,
    subjects: &'static [(&'static str, &'static str)],
}

const DOMAINS: &[Domain] = &[
    Domain {
        ty: "Nullable(UInt32)",
        values: "NULL|0|1|7|8|300|4294967295",
        subjects: &[
            ("x", "0|7|-1|7.5|7.0|300|'8'|5000000000|nan|NULL"),
            ("toInt64(x)", "7|-1"),
            ("toUInt8(x)", "7|44"),
            ("toInt32(x)", "-1|7"),
            ("assumeNotNull(x)", "0|7"),
        ],
    },
    Domain {
        ty: "Nullable(Float64)",
        values: "NULL|nan|-nan|-inf|-1|-0|0|0.5|7|inf",
        subjects: &[("x", "0|-0.0|0.5|7|nan|inf|-1")],
    },
    Domain {
        ty: "Decimal(10, 2)",
        values: "-1|0|0.1|7|7.5",
        subjects: &[("x", "0|0.1|7|'7.5'|toDecimal32(7.501, 3)")],
    },
    Domain { ty: "Nullable(Bool)", values: "NULL|true|false", subjects: &[("x", "true|0|2")] },
    Domain {
        ty: "Enum('b' = 1, 'a' = 2, 'c' = 3)",
        values: "a|b|c",
        subjects: &[("x", "'a'|'b'|3"), ("toString(x)", "'a'|'b'")],
    },
    Domain {
        ty: "LowCardinality(Nullable(String))",
        values: "NULL||a|a%|a\\b|ab|abc|ac|b|é",
        subjects: &[("x", r"''|'a'|'ab'|'a%'|'ab%'|'a\\%%'|'a_'|'a%c'|'%'|'a\\b%'|'é%'"), ("lower(x)", "'ab'")],
    },
    // Here clocks went back from 00:01 to 23:01, so a later instant can have an earlier date.
    Domain {
        ty: "DateTime('America/St_Johns')",
        values: "1970-01-01|1289096940|1289097030|1289097100|1289100700|1289200000|1296400000|1296450000|4294967295",
        subjects: &[
            ("x", "'2010-11-07'|toDate('2010-11-07')|1289097030|'1960-01-01'|toDateTime64(1289097030.5, 3)"),
            ("toDate(x)", "'2010-11-06'|'2010-11-07'|toDateTime(1289097030)"),
            ("toYYYYMMDD(x)", "20101106|20101107"),
            ("toStartOfHour(x)", "'2010-11-07 00:00:00'|'2010-11-06 23:00:00'"),
            ("toYYYYMM(toStartOfWeek(x))", "201010|201011"),
            ("toHour(x)", "0|23"),
            ("x + INTERVAL 1 MONTH", "'2011-02-28 06:00:00'"),
            ("x - 100", "0|1289097000"),
        ],
    },
    Domain {
        ty: "Nullable(DateTime64(3))",
        values: "NULL|1950-01-01|1970-01-01|2027-01-01 00:00:00.5|2027-01-02|2200-01-01",
        subjects: &[
            ("x", "'2027-01-01'|toDate('2027-01-02')"),
            ("toDate(x)", "'1970-01-01'|'2027-01-01'"),
            ("toDateTime(x)", "0|'2027-01-01'"),
            ("toUnixTimestamp(toStartOfDay(x))", "0|1798761600"),
        ],
    },
];

fn bind(text: &str, ty: &str) -> crate::Result<Expr> {
    bind_expression(&parse_expression(text)?, &[NamedType::new("x", parse_type(ty)?)])
}

fn column(ty: &str, values: &[&str]) -> ArrayRef {
    let mut builder = ColumnBuilder::new(&parse_type(ty).unwrap());
    for value in values {
        if *value == "NULL" { builder.append_default() } else { builder.append_text(value).unwrap() }
    }
    builder.finish()
}

/// The bounds of `expr` in each run of `zone_rows` rows. `is_known` says whether to give each one.
fn bounds(expr: &Expr, rows: &ArrayRef, zone_rows: usize, mut is_known: impl FnMut() -> bool) -> Bounds {
    let values = expr.evaluate(std::slice::from_ref(rows), rows.len()).unwrap();
    let flat = Value::column(values.clone()).flat(expr.ty()).unwrap().array;
    let (mut min, mut max) = (Vec::new(), Vec::new());
    for start in (0..rows.len()).step_by(zone_rows) {
        let order = sort_to_indices(&flat.slice(start, zone_rows), None, None).unwrap();
        let present = order.values().iter().map(|row| row + start as u32).filter(|&row| flat.is_valid(row as usize));
        min.push(present.clone().next().filter(|_| is_known()));
        max.push(present.clone().next_back().filter(|_| is_known()));
    }
    let pick = |rows| take(&values, &UInt32Array::from(rows), None).unwrap();
    Bounds { expr: expr.clone(), min: pick(min), max: pick(max) }
}

fn condition(domain: &Domain, random: &mut Rng, depth: u8) -> String {
    let (subject, constants) = random.choice(domain.subjects).unwrap();
    let constants: Vec<_> = constants.split('|').collect();
    let (one, other) = (random.choice(&constants).unwrap(), random.choice(&constants).unwrap());
    let operator = random.choice(["=", "!=", "<", "<=", ">", ">="]).unwrap();
    match random.u8(..if depth == 0 { 7 } else { 12 }) {
        0 | 1 => format!("{subject} {operator} {one}"),
        2 => format!("{one} {operator} {subject}"),
        3 => format!("{subject} IN ({one}, {other})"),
        4 if domain.ty.contains("String") => format!("{subject} LIKE {one}"),
        5 if domain.ty.contains("String") => format!("startsWith({subject}, {one})"),
        4 | 5 => format!("{subject} NOT IN ({one}, {other})"),
        6 => subject.to_string(),
        7..=9 => format!("NOT ({})", condition(domain, random, depth - 1)),
        10 => format!("({}) AND ({})", condition(domain, random, depth - 1), condition(domain, random, depth - 1)),
        _ => format!("({}) OR ({})", condition(domain, random, depth - 1), condition(domain, random, depth - 1)),
    }
}

#[test]
fn a_zone_with_a_match_is_never_ruled_out() {
    const ZONES: usize = 40;
    let mut random = Rng::with_seed(1);
    for domain in DOMAINS {
        let values: Vec<_> = domain.values.split('|').collect();
        let mut ruled_out = 0;
        for _ in 0..600 {
            let text = condition(domain, &mut random, 2);
            let Ok(condition) = bind(&text, domain.ty).and_then(Expr::condition) else { continue };
            let zone_rows = random.usize(1..4);
            let rows: Vec<_> = (0..ZONES * zone_rows).map(|_| *random.choice(&values).unwrap()).collect();
            let array = column(domain.ty, &rows);
            let bounded = ["x", random.choice(domain.subjects).unwrap().0].map(|text| bind(text, domain.ty).unwrap());
            let bounds = bounded.map(|expr| bounds(&expr, &array, zone_rows, || random.u8(..10) > 0));
            let possible = condition.may_match(&bounds[random.usize(..2)..], ZONES);
            let matches = condition.evaluate(&[array], rows.len()).unwrap();
            for (row, is_match) in matches.as_boolean().iter().enumerate() {
                let zone = row / zone_rows;
                let zone_values = &rows[zone * zone_rows..][..zone_rows];
                assert!(is_match != Some(true) || possible.value(zone), "{text} over {zone_values:?} of {}", domain.ty);
            }
            ruled_out += ZONES - possible.count_set_bits();
        }
        assert!(ruled_out > 1000, "only {ruled_out} zones of {} were ruled out", domain.ty);
    }
}

#[test]
fn zones_without_a_match_are_ruled_out() {
    let numbers = ("UInt32", &["1", "5", "7", "7", "8", "20"]);
    let names = ("LowCardinality(String)", &["a", "b", "ca", "cz", "d", "e"]);
    let times = (
        "DateTime('Europe/Berlin')",
        &["2026-12-01", "2026-12-31 23:59:59", "2027-01-01", "2027-01-01 23:00:00", "2027-01-02", "2027-03-01"],
    );
    for ((ty, rows), text, expected) in [
        (numbers, "x = 7", "010"),
        (numbers, "x != 7", "101"),
        (numbers, "7.5 < x OR x < -1", "001"),
        (numbers, "x IN (6, 7, 21)", "010"),
        (numbers, "x NOT IN (7, 8)", "101"),
        (numbers, "NOT (x BETWEEN 1 AND 7)", "001"),
        (numbers, "(x, x % 2) > (7, 5) AND x < 9", "011"),
        (names, "x LIKE 'c%'", "010"),
        (names, "NOT startsWith(x, 'c')", "101"),
        (names, "x IN ('b', 'dd')", "101"),
        (times, "x >= '2027-01-01'", "011"),
        (times, "x < toDate('2027-01-02')", "110"),
        (times, "toDate(x) = '2027-01-01'", "010"),
        (times, "toYYYYMM(x) IN (202612, 202702)", "101"),
        (times, "dateTrunc('day', x + INTERVAL 1 HOUR) < '2027-01-01'", "100"),
        (times, "x > now() + INTERVAL 70 YEAR", "000"),
    ] {
        let bounds = bounds(&bind("x", ty).unwrap(), &column(ty, rows), 2, || true);
        let possible =
            bind(text, ty).unwrap().condition().unwrap().freeze_at(&Expr::now()).unwrap().may_match(&[bounds], 3);
        assert_eq!(possible.iter().map(|bit| if bit { '1' } else { '0' }).collect::<String>(), expected, "{text}");
    }
}
