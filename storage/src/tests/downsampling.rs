//! `TTL ... GROUP BY`.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt64Array};
use arrow::datatypes::{Float64Type, UInt64Type};
use fastrand::Rng;
use rollhouse_aggregates::{Aggregate, finalize};
use rollhouse_formats::ColumnType;

use super::disks::{Fault, Step};
use super::fixture::{Fixture, START, eventually, read_batches};
use super::tiers::{TIERED, move_to};
use crate::Folding;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const COLUMNS: &str = "(k UInt32, at DateTime, n UInt64)";
const HOURLY: &str = "at + INTERVAL 1 DAY GROUP BY k, toStartOfHour(at) SET at = toStartOfHour(min(at)), n = sum(n)";
const DAILY: &str = "at + INTERVAL 7 DAY GROUP BY k, toStartOfDay(at) SET at = toStartOfDay(min(at)), n = sum(n)";

fn row(key: u32, seconds: i64, n: u64) -> String {
    format!("{key}|{}|{n}", START + seconds)
}

async fn rows(fixture: &Fixture) -> Vec<String> {
    fixture.rows(Folding::WithinPartitions, "").await.iter().map(|row| row.replace("2027-01-", "")).collect()
}

#[tokio::test]
async fn each_level_fires_once_also_across_a_restart_and_a_late_row_joins_its_bucket() {
    let definition = format!("{COLUMNS} ENGINE = MergeTree ORDER BY (k, at) TTL {DAILY}, {HOURLY}");
    let mut fixture = Fixture::new(&definition).await;
    fixture.insert(&(0..120).map(|minute| row(1, 60 * minute, 1)).collect::<Vec<_>>()).await;
    let hours = ["1|01 00:00:00|60", "1|01 01:00:00|60"];
    for (seconds, expected, level) in [(2 * DAY, &hours[..], 1), (7 * DAY, &["1|01 00:00:00|120"], 2)] {
        for seconds in [seconds, HOUR, DAY] {
            fixture.reopen().await;
            fixture.start_maintenance();
            fixture.settle_after(seconds).await;
            assert_eq!(rows(&fixture).await, expected);
            assert_eq!(fixture.parts()[0].level, level);
        }
    }
    fixture.insert(&[row(1, 400 * DAY, 7)]).await;
    fixture.insert(&[row(1, 5 * HOUR + 1, 1000)]).await;
    fixture.settle_after(10).await;
    assert_eq!(rows(&fixture).await, ["1|01 00:00:00|1120", "1|2028-02-05 00:00:00|7"]);
    let names = fixture.part_names();
    fixture.settle_after(30 * DAY).await;
    fixture.store.materialize_ttl(&fixture.table(), None).await.unwrap();
    assert_eq!(fixture.part_names(), names);
}

#[tokio::test]
async fn a_late_row_that_an_ordinary_merge_has_taken_still_joins_its_bucket() {
    let fixture = Fixture::new(&format!("{COLUMNS} ENGINE = MergeTree ORDER BY (k, at) TTL {HOURLY}")).await;
    fixture.advance(9 * DAY);
    fixture.insert(&[row(1, 5, 1), row(1, 6, 1)]).await;
    fixture.optimize().await;
    fixture.insert(&[row(1, 7, 1)]).await;
    fixture.store.merge_parts(&fixture.table(), &fixture.parts()).await.unwrap();
    fixture.start_maintenance();
    fixture.settle_after(10).await;
    assert_eq!(rows(&fixture).await, ["1|01 00:00:00|3"]);
}

#[tokio::test]
async fn constant_merging_does_not_put_grouping_off_and_late_rows_do_not_hurry_it() {
    let fixture = Fixture::new(&format!("{COLUMNS} ENGINE = MergeTree ORDER BY (k, at) TTL {HOURLY}")).await;
    fixture.advance(9 * DAY);
    fixture.insert(&[row(1, 1, 1)]).await;
    fixture.optimize().await;
    fixture.start_maintenance();
    let mut counts = Vec::new();
    for second in 2..12 {
        fixture.insert(&[row(1, second, 1)]).await;
        fixture.settle_after(1).await;
        counts.push(rows(&fixture).await.len());
    }
    assert_eq!(counts, [2, 3, 4, 5, 6, 7, 8, 9, 10, 1]);
}

#[tokio::test]
async fn a_half_expired_bucket_keeps_its_totals_and_is_finished_by_one_more_rewrite() {
    let fixture = Fixture::new(&format!("{COLUMNS} ENGINE = MergeTree ORDER BY (k, at) TTL {HOURLY}")).await;
    fixture.insert(&(0..6).map(|n| row(1, 600 * n, 1)).collect::<Vec<_>>()).await;
    fixture.advance(DAY + 1800);
    fixture.optimize().await;
    assert_eq!(rows(&fixture).await, ["1|01 00:00:00|4", "1|01 00:40:00|1", "1|01 00:50:00|1"]);
    fixture.start_maintenance();
    for _ in 0..120 {
        fixture.settle_after(60).await;
    }
    assert_eq!(rows(&fixture).await, ["1|01 00:00:00|6"]);
    assert_eq!(fixture.parts()[0].level, 2);
}

#[tokio::test]
async fn states_merge_so_averages_and_distinct_counts_stay_right() {
    let columns = "(at DateTime, mean AggregateFunction(avg, UInt64), seen AggregateFunction(uniq, UInt64))";
    let rule = "at + INTERVAL 1 DAY GROUP BY toStartOfHour(at) SET at = toStartOfHour(min(at))";
    let fixture = Fixture::new(&format!("{columns} ENGINE = AggregatingMergeTree ORDER BY at TTL {rule}")).await;
    let table = fixture.table();
    for (seconds, values) in [(60, vec![10]), (120, vec![1, 1, 1])] {
        let values: ArrayRef = Arc::new(UInt64Array::from(values));
        let state = |name| {
            let mut accumulator = Aggregate::resolve(name, &[], &[ColumnType::UInt64]).unwrap().accumulator();
            accumulator.update(std::slice::from_ref(&values), &vec![0; values.len()], 1).unwrap();
            accumulator.finish(1).unwrap()
        };
        let at = fixture.batch(&[format!("{}|\\N|\\N", START + seconds)]).column(0).clone();
        let columns = vec![at, state("avgState"), state("uniqState")];
        fixture.insert_batch(&RecordBatch::try_new(table.arrow_schema.clone(), columns).unwrap()).await;
    }
    fixture.start_maintenance();
    fixture.settle_after(2 * DAY).await;
    let batches = read_batches(&fixture.store.snapshot(), fixture.scan(Folding::None, "")).await.unwrap();
    let [batch] = batches.as_slice() else { panic!("{batches:?}") };
    let finished = |column: usize| finalize(&table.columns[column].ty, batch.column(column)).unwrap();
    assert_eq!(finished(1).as_primitive::<Float64Type>().values(), &[3.25]);
    assert_eq!(finished(2).as_primitive::<UInt64Type>().values(), &[2]);
}

#[tokio::test]
async fn rewritten_keys_are_sorted_and_folded_again_whatever_the_sort_key() {
    let mut rng = Rng::with_seed(4);
    for engine in ["MergeTree", "SummingMergeTree"] {
        for order in ["(k, at)", "(at, k)", "(toStartOfDay(at), k, at)", "(k % 7, at, k)"] {
            let table = format!("(k UInt32, at DateTime, n UInt64, INDEX by_k k TYPE minmax) ENGINE = {engine}");
            let rules = format!("{HOURLY}, {DAILY}, at + INTERVAL 9 DAY DELETE WHERE k < 9");
            let definition = format!("{table} ORDER BY {order} TTL {rules} SETTINGS index_granularity = 500");
            let fixture = Fixture::new(&definition).await;
            let now = 12 * DAY;
            let mut expected = BTreeMap::<_, u64>::new();
            for part in 0..3 {
                let mut lines = Vec::new();
                for number in 0..4000 {
                    // No two times are the same, so that only rules and the fold after them join rows.
                    let (key, at, n) = (rng.u32(..60), 1 + 258 * number + 86 * part, rng.u64(1..9));
                    lines.push(row(key, at, n));
                    let rounded = |at: i64, age: i64, step: i64| if at + age <= now { at - at % step } else { at };
                    if key >= 9 || at + 9 * DAY > now {
                        *expected.entry((key, rounded(rounded(at, DAY, HOUR), 7 * DAY, DAY))).or_default() += n;
                    }
                }
                fixture.insert(&lines).await;
            }
            // These have been rounded down to a time at which they are due for deletion.
            expected.retain(|&(key, at), _| key >= 9 || at + 9 * DAY > now);
            fixture.advance(now);
            fixture.optimize().await;

            let lines: Vec<_> = expected.iter().map(|(&(key, at), &n)| row(key, at, n)).collect();
            let sorted = crate::sort_rows(&fixture.table(), &fixture.batch(&lines)).unwrap().remove(0).rows;
            let sorted = super::fixture::lines(&fixture.table(), &[0, 1, 2], &sorted);
            assert!(fixture.rows(Folding::None, "").await == sorted, "{definition}");
            let wanted: Vec<_> = sorted.into_iter().filter(|row| row.starts_with("33|2027-01-02 00:00:00")).collect();
            assert_eq!(fixture.rows(Folding::None, "k = 33 AND at = '2027-01-02 00:00:00'").await, wanted);
            assert_eq!(wanted.len(), 1);
            eventually(|| fixture.files().len() == 1).await;
        }
    }
}

#[tokio::test]
async fn groups_are_set_aside_so_that_memory_is_bounded_whatever_the_sort_key() {
    for order in ["(k, at)", "(at, k)", "(n, k, at)", "(at % 7, at)"] {
        let settings = "SETTINGS index_granularity = 500";
        let fixture =
            Fixture::new(&format!("{COLUMNS} ENGINE = MergeTree ORDER BY {order} TTL {HOURLY} {settings}")).await;
        fixture.insert(&(0..20_000).map(|n| row(n % 50, i64::from(n) * 60, 1)).collect::<Vec<_>>()).await;
        fixture.advance(99 * DAY);
        // Every file that was written then stays to be counted.
        fixture.disks.set("default", Fault::Fails(Step::Delete));
        fixture.optimize().await;
        assert!(fixture.files().len() > 2, "{order}");
        assert_eq!(fixture.parts()[0].rows, 333 * 50 + 20);
        let count = |row: &String| row.rsplit('|').next().unwrap().parse::<u64>().unwrap();
        assert_eq!(rows(&fixture).await.iter().map(count).sum::<u64>(), 20_000);
    }
}

#[tokio::test]
async fn a_late_row_leaves_a_large_or_cold_history_alone_and_joins_it_when_they_merge() {
    for (text_bytes, volume) in [(600_000, "hot"), (1, "cold")] {
        let columns = "(k UInt32, at DateTime, n UInt64, s String CODEC(NONE))";
        let fixture = Fixture::new(&format!("{columns} ENGINE = MergeTree ORDER BY k TTL {HOURLY} {TIERED}")).await;
        fixture.advance(9 * DAY);
        fixture.insert(&[format!("{}|{}", row(1, 5, 1), "x".repeat(text_bytes))]).await;
        fixture.optimize().await;
        move_to(&fixture, volume).await.unwrap();
        fixture.insert(&[row(1, 6, 1) + "|", row(1, 7, 1) + "|"]).await;
        fixture.start_maintenance();
        fixture.settle_after(DAY).await;
        assert_eq!(fixture.parts()[1].disk(), "default");
        assert_eq!(Vec::from_iter(fixture.parts().iter().map(|part| (part.level, part.rows))), [(1, 1), (1, 1)]);
        fixture.store.merge_parts(&fixture.table(), &fixture.parts()).await.unwrap();
        assert!(matches!(&rows(&fixture).await[..], [row] if row.starts_with("1|01 00:00:00|3|x")));
    }
}

#[tokio::test]
async fn a_deletion_that_joins_parts_judges_their_rows_and_then_joins_their_groups() {
    let table = "(k UInt32, at DateTime, n UInt64, tag UInt8) ENGINE = SummingMergeTree ORDER BY (k, at, tag)";
    let fixture = Fixture::new(&format!("{table} TTL {HOURLY} {TIERED}")).await;
    fixture.advance(9 * DAY);
    fixture.insert(&[row(1, 5, 1) + "|1", row(2, 5, 3) + "|1"]).await;
    fixture.optimize().await;
    move_to(&fixture, "cold").await.unwrap();
    fixture.insert(&[row(1, 6, 2) + "|2"]).await;
    fixture.store.materialize_ttl(&fixture.table(), None).await.unwrap();
    assert_eq!(rows(&fixture).await, ["1|01 00:00:00|1|1", "1|01 00:00:00|2|2", "2|01 00:00:00|3|1"]);
    fixture.store.delete_rows(&fixture.table(), None, &fixture.condition("n = 3")).await.unwrap();
    assert_eq!(rows(&fixture).await, ["1|01 00:00:00|3|1"]);
}
