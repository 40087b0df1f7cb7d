//! Random rows and conditions give the same answers with indexes on and off.

use fastrand::Rng;

use super::Fixture;

/// Lists are separated by `|`. In a test, `?` stands for one of the constants.
struct Domain {
    ty: &'static str,
    values: &'static str,
    constants: &'static str,
    tests: &'static str,
    /// Each is tried alone, and must rule out granules.
    indexes: &'static [&'static str],
}

const COMPARISONS: &str = "x = ?|? = x|x != ?|x < ?|x >= ?|x IN (?, ?)|x NOT IN (?, ?)|x BETWEEN ? AND ?|x IS NULL";
const SCALAR_INDEXES: &[&str] = &["x TYPE minmax", "x TYPE set(3)", "x TYPE bloom_filter(0.01)"];
const TEXTS: &str = r"\N||db timeout|db|timeouts on api-7|Disk 100% FULL_now|a\b c|磁盘已满, db|time out|100 full";
const TEXT_TESTS: &str = "x = ?|x != ?|x IN (?, ?)|x NOT IN (?)|x LIKE ?|x NOT LIKE ?|x ILIKE ?|startsWith(x, ?)\
    |endsWith(x, ?)|hasAnyTokens(x, ?)|hasAllTokens(x, ?)|hasAnyTokens(x, [?, ?])|hasToken(x, 'timeout')\
    |hasToken(x, 'db')|hasToken(x, '磁盘已满')|hasTokenCaseInsensitive(x, 'FULL')|lower(x) LIKE ?|length(x) < 3";
const TEXT_CONSTANTS: &str = concat!(
    r"''|'%'|'db'|'db timeout'|'db t'|'b timeout'|'%timeo%'|'%timeout'|'timeout%'|'% on %'|'_b'",
    r"|'d_ timeout'|'time_ut%'|'%100\\% FULL\\_now'|'%100% FULL_now'|'%full\\_now%'|'a\\b%'",
    r"|'a\\\\b c'|'%盘已满%'|'磁_已%'|'out'"
);

const DOMAINS: &[Domain] = &[
    Domain {
        ty: "Nullable(Float64)",
        values: r"\N|nan|-inf|-1|-0|0|0.5|7",
        constants: "0|-0.0|0.5|7|nan|inf|-1|NULL|toDecimal32(0.5, 1)",
        tests: COMPARISONS,
        indexes: SCALAR_INDEXES,
    },
    Domain {
        ty: "Int32",
        values: "-1|0|1|7|300",
        constants: "1.0|1.5|-1|7|'7'|300|4294967295|true|toDecimal32(7, 2)",
        tests: COMPARISONS,
        indexes: SCALAR_INDEXES,
    },
    Domain {
        ty: "Decimal(38, 20)",
        values: "0.1|0.10000000000000000001|7|-1",
        constants: "0.1|7|'0.1'|toDecimal32(7, 1)|-1",
        tests: COMPARISONS,
        indexes: SCALAR_INDEXES,
    },
    Domain {
        ty: "DateTime",
        values: "2027-01-01|2027-01-01 10:00:00|2027-02-01",
        constants: "'2027-01-01'|toDate('2027-02-01')|toDateTime64('2027-01-01 10:00:00', 3)|1798761600",
        tests: "x = ?|x > ?|x IN (?)|toDate(x) = '2027-01-01'|toYYYYMM(x) = 202702",
        indexes: SCALAR_INDEXES,
    },
    Domain {
        ty: "Enum('b' = 1, 'a' = 2, 'c' = 3)",
        values: "a|b|c",
        constants: "'a'|'b'|3",
        tests: COMPARISONS,
        indexes: SCALAR_INDEXES,
    },
    Domain {
        ty: "Bool",
        values: "true|false",
        constants: "true|0|2",
        tests: "x|x = ?|x != ?",
        indexes: SCALAR_INDEXES,
    },
    Domain {
        ty: "FixedString(4)",
        values: "ab|abcd|a b|",
        constants: "'ab'|'abcd'|'abcde'|''|'a b'",
        tests: "x = ?|x IN (?, ?)|startsWith(x, ?)|hasToken(x, 'ab')",
        indexes: &["x TYPE set(0)", "x TYPE bloom_filter", "x TYPE tokenbf_v1(64, 2, 0)"],
    },
    Domain {
        ty: "Nullable(String)",
        values: TEXTS,
        constants: TEXT_CONSTANTS,
        tests: TEXT_TESTS,
        indexes: &[
            "x TYPE tokenbf_v1(256, 3, 1)",
            "x TYPE ngrambf_v1(3, 1001, 2, 0)",
            "x TYPE text(tokenizer = splitByNonAlpha)",
            "lower(x) TYPE ngrambf_v1(2, 4096, 3, 0)",
            "(length(x), x) TYPE minmax",
        ],
    },
    Domain {
        ty: "LowCardinality(Nullable(String))",
        values: TEXTS,
        constants: TEXT_CONSTANTS,
        tests: TEXT_TESTS,
        indexes: &["x TYPE minmax", "(x, k % 2) TYPE set(8)", "x TYPE bloom_filter", "x TYPE tokenbf_v1(64, 2, 0)"],
    },
    Domain {
        ty: "Array(Nullable(UInt16))",
        values: "[]|[1]|[NULL]|[0,2]|[1,2,300]",
        constants: "0|1|2.0|2.5|300|NULL|-1",
        tests: "has(x, ?)|hasAny(x, [?, ?])|hasAll(x, [?, ?])|hasAll(x, [])|x[1] = ?|x[-1] IN (?, ?)|x = [1]",
        indexes: &["x TYPE bloom_filter(0.01)"],
    },
    Domain {
        ty: "Array(LowCardinality(String))",
        values: "[]|['']|['a']|['a b','c']|['b','time out']",
        constants: "''|'a'|'b'|'a b'|'c'|'out'",
        tests: "has(x, ?)|hasAny(x, [?, ?])|hasAll(x, [?, ?])|x[2] = ?|hasAllTokens(x, [?, ?])|x[1] LIKE '%'",
        indexes: &["x TYPE bloom_filter", "x TYPE text(tokenizer = splitByNonAlpha)", "x TYPE ngrambf_v1(1, 64, 2, 0)"],
    },
    Domain {
        ty: "Map(LowCardinality(String), String)",
        values: "{}|{'a':''}|{'a':'1'}|{'b':'1','a':'on api'}|{'':'2'}",
        constants: "''|'a'|'b'|'1'|'2'|'on api'|'%'|'on %'",
        tests: "x[?] = ?|x['a'] = ?|x['a'] != ?|x['a'] IN (?, ?)|x['b'] NOT IN (?)|x['a'] LIKE ?|x['a'] > ?\
            |mapContains(x, ?)|has(mapKeys(x), ?)|has(mapValues(x), ?)|x['a'] = x['b']|empty(x['a'])",
        indexes: &[
            "mapKeys(x) TYPE bloom_filter",
            "mapValues(x) TYPE bloom_filter",
            "mapValues(x) TYPE text(tokenizer = splitByNonAlpha)",
            "x['a'] TYPE set(2)",
        ],
    },
];

fn pick<'a>(rng: &mut Rng, list: &'a str) -> &'a str {
    rng.choice(list.split('|').collect::<Vec<_>>()).unwrap()
}

fn condition(rng: &mut Rng, domain: &Domain, depth: usize) -> String {
    let inner = |rng: &mut Rng| condition(rng, domain, depth - 1);
    match if depth == 0 { rng.usize(3..9) } else { rng.usize(..9) } {
        0 => format!("NOT ({})", inner(rng)),
        1 => format!("({}) AND ({})", inner(rng), inner(rng)),
        2 => format!("({}) OR ({})", inner(rng), inner(rng)),
        3 => pick(rng, "k < 9|k > 30|k % 2 = 0").to_owned(),
        _ => {
            let mut pieces = pick(rng, domain.tests).split('?');
            let first = pieces.next().unwrap().to_owned();
            pieces.fold(first, |text, piece| text + pick(rng, domain.constants) + piece)
        }
    }
}

/// Gives how many granules each index has ruled out.
async fn compare(rng: &mut Rng, domain: &Domain, indexes: &[&str]) -> Vec<u64> {
    let declare = |(at, index)| format!(", INDEX i{at} {index} GRANULARITY {}", rng.usize(1..3));
    let declared: String = indexes.iter().enumerate().map(declare).collect();
    let definition = format!("(k UInt8, x {}{declared}) ENGINE = MergeTree ORDER BY k", domain.ty);
    let fixture = Fixture::new(&format!("{definition} SETTINGS index_granularity = 2")).await;
    let mut value = "";
    let row = |k| {
        if k == 0 || rng.bool() {
            value = pick(rng, domain.values);
        }
        format!("{k}|{value}")
    };
    let rows: Vec<_> = (0..45).map(row).collect();
    fixture.insert(&rows[..21]).await;
    fixture.insert(&rows[21..]).await;
    for round in 0..60 {
        if round == 20 {
            fixture.optimize().await;
        }
        fixture.matching(&condition(rng, domain, 3)).await;
    }
    let statuses = fixture.store.snapshot().index_status(&fixture.table()).await.unwrap();
    statuses.iter().map(|status| status.granules_pruned).collect()
}

#[tokio::test]
async fn no_index_changes_an_answer_and_each_one_skips() {
    let mut rng = Rng::with_seed(4);
    for domain in DOMAINS {
        for index in domain.indexes {
            assert_ne!(compare(&mut rng, domain, &[index]).await, [0], "{index} on {}", domain.ty);
        }
        compare(&mut rng, domain, domain.indexes).await;
    }
}
