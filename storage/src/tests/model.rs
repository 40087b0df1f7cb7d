//! Random inserts, merges, restarts and scans, checked against a list of rows.

use std::collections::BTreeMap;

use arrow::array::AsArray;
use arrow::compute::filter_record_batch;
use fastrand::Rng;

use super::fixture::{Fixture, lines, read};
use crate::{Folding, Scan};

const COLUMNS: &str = "(p UInt8, a Nullable(Int16), b LowCardinality(String), tag String, n Int64, sign Int8, INDEX tags tag TYPE set(0))";
const PLAIN: &str = "MergeTree";
const SUMMING: &str = "SummingMergeTree(n)";
const REPLACING: &str = "ReplacingMergeTree";
const REPLACING_BY_VERSION: &str = "ReplacingMergeTree(n)";
const COLLAPSING: &str = "CollapsingMergeTree(sign)";
const VERSIONED: &str = "VersionedCollapsingMergeTree(sign, n)";

#[derive(Clone)]
struct Row {
    partition: u8,
    /// With NULL as the greatest.
    key: (i16, String),
    tag: String,
    number: i64,
    sign: i8,
}

impl Row {
    fn random(rng: &mut Rng, spread: i16) -> Self {
        let a = if rng.u8(..20) == 0 { i16::MAX } else { rng.i16(-spread..=spread) };
        let (b, tag) = (format!("b{}", rng.u8(..4)), format!("tag-{}", rng.u8(..12)));
        Self {
            partition: rng.u8(..3),
            key: (a, b),
            tag,
            number: rng.i64(-1..=1),
            sign: if rng.bool() { 1 } else { -1 },
        }
    }

    fn line(&self) -> String {
        let a = if self.key.0 == i16::MAX { "\\N".into() } else { self.key.0.to_string() };
        format!("{}|{a}|{}|{}|{}|{}", self.partition, self.key.1, self.tag, self.number, self.sign)
    }
}

fn random_filter(rng: &mut Rng, spread: i16) -> String {
    let term = |rng: &mut Rng| {
        let (a, b, operator) = (rng.i16(-spread..=spread), rng.u8(..5), ["=", "!=", "<", ">="][rng.usize(..4)]);
        match rng.u8(..11) {
            10 => format!("tag = 'tag-{b}'"),
            0 | 1 => format!("a {operator} {a}"),
            2 => format!("b {operator} 'b{b}'"),
            3 => format!("p {operator} {b}"),
            4 => format!("n {operator} 1"),
            5 => format!("tag LIKE '%-{b}%'"),
            6 => "a IS NULL".into(),
            7 => format!("NOT (a {operator} {a} OR b = 'b{b}')"),
            8 => format!("a NOT IN ({a}, {b})"),
            _ => format!("concat(tag, b) {operator} 'tag-{b}b1'"),
        }
    };
    (0..rng.usize(..4)).map(|_| term(rng)).collect::<Vec<_>>().join(" AND ")
}

/// What a read of fully merged parts gives, in order.
fn expected_rows(inserted: &[Row], engine: &str, folding: Folding) -> Vec<Row> {
    let fold_by = |rows: Vec<Row>, partition: fn(&Row) -> u8| {
        let mut groups = BTreeMap::<_, Vec<Row>>::new();
        for row in rows {
            let version = if engine == VERSIONED { row.number } else { 0 };
            groups.entry((partition(&row), row.key.clone(), version)).or_default().push(row);
        }
        groups.into_values().flat_map(|rows| fold(engine, rows)).collect::<Vec<_>>()
    };
    let rows = fold_by(inserted.to_vec(), |row| row.partition);
    if folding != Folding::Final || engine == PLAIN {
        return rows;
    }
    let is_hidden = |row: &Row| (engine == SUMMING && row.number == 0) || (engine == COLLAPSING && row.sign < 0);
    fold_by(rows, |_| 0).into_iter().filter(|row| !is_hidden(row)).collect()
}

/// All the rows of one key at once.
fn fold(engine: &str, mut rows: Vec<Row>) -> Vec<Row> {
    match engine {
        PLAIN => rows,
        SUMMING => vec![Row { number: rows.iter().map(|row| row.number).sum(), ..rows[0].clone() }],
        REPLACING => rows.split_off(rows.len() - 1),
        REPLACING_BY_VERSION => rows.into_iter().max_by_key(|row| row.number).into_iter().collect(),
        COLLAPSING => {
            let totals = rows.iter().scan(0, |total, row| {
                *total += i32::from(row.sign);
                Some(*total)
            });
            let totals: Vec<_> = totals.collect();
            let unmatched_cancel = totals.iter().position(|&total| total < 0).map(|first| rows[first].clone());
            let last_state = rows.iter().rfind(|row| row.sign > 0).cloned();
            match totals[rows.len() - 1] {
                1.. => last_state.into_iter().collect(),
                ..0 => unmatched_cancel.into_iter().collect(),
                0 if rows[rows.len() - 1].sign > 0 => unmatched_cancel.into_iter().chain(last_state).collect(),
                0 => Vec::new(),
            }
        }
        _ => {
            while let Some(first) = rows.windows(2).position(|pair| pair[0].sign != pair[1].sign) {
                rows.drain(first..first + 2);
            }
            rows
        }
    }
}

async fn check(fixture: &Fixture, rows: &[Row], scan: Scan, in_order: bool, context: &str) {
    let mut expected = fixture.batch(&rows.iter().map(Row::line).collect::<Vec<_>>());
    if let Some(filter) = &scan.filter {
        let passing = filter.evaluate(expected.columns(), expected.num_rows()).unwrap();
        expected = filter_record_batch(&expected, passing.as_boolean()).unwrap();
    }
    let mut expected = lines(&scan.table, &scan.columns, &expected.project(&scan.columns).unwrap());
    let mut found = read(&fixture.store.snapshot(), scan).await.unwrap();
    if !in_order {
        expected.sort();
        found.sort();
    }
    assert!(found == expected, "{context}: {} rows, expected {}", found.len(), expected.len());
}

async fn run(seed: u64, engine: &str, most_rows: usize, spread: i16, steps: usize) {
    let mut rng = Rng::with_seed(seed);
    let settings = format!("allow_nullable_key = 1, index_granularity = {}", rng.usize(1..=most_rows / 20));
    let definition = format!("{COLUMNS} ENGINE = {engine} PARTITION BY p ORDER BY (a, b) SETTINGS {settings}");
    let mut fixture = Fixture::new(&definition).await;
    let mut inserted = Vec::new();
    for step in 0..steps {
        let action = if step + 1 == steps { 0 } else { rng.u8(..10) };
        match action {
            0 => fixture.optimize().await,
            1 => fixture.reopen().await,
            2 | 3 => {
                let (snapshot, table) = (fixture.store.snapshot(), fixture.table());
                for parts in snapshot.partitions(table.id) {
                    let start = rng.usize(..parts.len());
                    fixture.store.merge_parts(&table, &parts[start..=rng.usize(start..parts.len())]).await.unwrap();
                }
            }
            _ => {
                let mut commit = fixture.commit();
                for _ in 0..rng.u8(1..=2) {
                    let rows: Vec<_> = (0..rng.usize(1..most_rows)).map(|_| Row::random(&mut rng, spread)).collect();
                    commit.add.extend(fixture.adding(&rows.iter().map(Row::line).collect::<Vec<_>>()).await.add);
                    inserted.extend(rows);
                }
                fixture.store.commit(commit).await.unwrap();
            }
        }
        for folding in [Folding::WithinPartitions, Folding::Final] {
            let rows = expected_rows(&inserted, engine, folding);
            for filter in [String::new(), random_filter(&mut rng, spread), random_filter(&mut rng, spread)] {
                let mut scan = fixture.scan(folding, &filter);
                if !filter.is_empty() {
                    scan.columns = (0..rng.u8(..4)).map(|_| rng.usize(..6)).collect();
                }
                let context = format!("{engine}, seed {seed}, step {step}, {folding:?}, `{filter}`");
                check(&fixture, &rows, scan, engine != PLAIN || action == 0, &context).await;
            }
        }
    }
}

#[tokio::test]
async fn plain_tables_match_the_model() {
    for seed in 0..3 {
        run(seed, PLAIN, 200, 12, 14).await;
    }
}

#[tokio::test]
async fn summing_tables_match_the_model() {
    for seed in 10..13 {
        run(seed, SUMMING, 200, 12, 14).await;
    }
}

#[tokio::test]
async fn replacing_and_collapsing_tables_match_the_model() {
    for (seed, engine) in (30..).zip([REPLACING, REPLACING_BY_VERSION, COLLAPSING, VERSIONED]) {
        run(seed, engine, 200, 12, 14).await;
        run(seed + 10, engine, 100, 1, 14).await;
    }
}

#[tokio::test]
async fn merges_of_many_rounds_match_the_model() {
    run(21, PLAIN, 30_000, 1, 4).await;
    run(22, SUMMING, 30_000, 3000, 4).await;
    run(23, COLLAPSING, 10_000, 30, 4).await;
}
