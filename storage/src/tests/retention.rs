//! TTL rules that delete, reset and recompress, under a clock that the tests move.

use std::fs::{self, File};

use fastrand::Rng;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Compression;

use super::disks::{Fault, Step};
use super::fixture::{Fixture, START, eventually, read};
use crate::{Folding, Scan};

const EXPIRING: &str = "(k UInt8, at DateTime, s String) ENGINE = MergeTree ORDER BY k TTL at + INTERVAL 100 SECOND";

fn row(key: u8, seconds: i64) -> String {
    format!("{key}|{}|s", START + seconds)
}

async fn column(fixture: &Fixture, column: usize) -> String {
    let scan = Scan { columns: vec![column], ..fixture.scan(Folding::WithinPartitions, "") };
    read(&fixture.store.snapshot(), scan).await.unwrap().concat()
}

#[tokio::test]
async fn a_wholly_expired_part_of_an_idle_table_is_dropped_on_time_unread_and_on_a_full_disk() {
    let fixture = Fixture::new(EXPIRING).await;
    fixture.insert(&[row(1, 0), row(2, 10)]).await;
    assert_eq!(fixture.parts()[0].delete_times(&fixture.table()), Some((START + 100, START + 110)));
    fs::write(fixture.parts()[0].path(), "unreadable").unwrap();
    fixture.disks.set("default", Fault::Fails(Step::Write));
    fixture.start_maintenance();
    fixture.settle_after(109).await;
    assert_eq!(fixture.parts().len(), 1);
    fixture.settle_after(1).await;
    eventually(|| fixture.parts().is_empty() && fixture.files().is_empty()).await;
    assert_eq!((fixture.disks.faults_met("default"), fixture.disks.take_bytes_read("default")), (0, 0));
}

#[tokio::test]
async fn parts_whose_rows_fold_together_are_dropped_unread_only_if_that_cannot_change_the_verdict() {
    for (seen, rest, counts) in [
        ("SimpleAggregateFunction(max, DateTime)", "", [2, 0]),
        ("DateTime", "PARTITION BY seen", [1, 0]),
        ("DateTime", "", [2, 0]),
    ] {
        let table = format!("(k UInt8, seen {seen}) ENGINE = AggregatingMergeTree {rest} ORDER BY k");
        let fixture = Fixture::new(&format!("{table} TTL seen + INTERVAL 1 SECOND")).await;
        fixture.insert(&[format!("1|{START}")]).await;
        fixture.insert(&[format!("1|{}", START + 1)]).await;
        fixture.start_maintenance();
        for count in counts {
            fixture.settle_after(1).await;
            assert_eq!(fixture.parts().len(), count, "{table}");
        }
        assert_eq!(fixture.disks.take_bytes_read("default"), 0);
    }
}

#[tokio::test]
async fn the_timer_alone_wakes_maintenance() {
    let fixture = Fixture::new(EXPIRING).await;
    fixture.insert(&[row(1, -99)]).await;
    fixture.start_maintenance();
    tokio::task::yield_now().await;
    fixture.advance_quietly(1);
    eventually(|| fixture.parts().is_empty()).await;
}

#[tokio::test]
async fn a_rewrite_that_is_failing_or_stuck_does_not_keep_an_expired_part() {
    for fault in [Fault::Fails(Step::Write), Fault::HangsAt(Step::Write)] {
        let fixture = Fixture::new(EXPIRING).await;
        fixture.insert(&[row(1, -200), row(2, -89)]).await;
        fixture.disks.set("default", fault);
        fixture.start_maintenance();
        fixture.advance(10);
        eventually(|| fixture.disks.faults_met("default") > 0).await;
        fixture.advance(31);
        eventually(|| fixture.parts().is_empty() && fixture.store.problems().is_empty()).await;
        fixture.disks.set("default", Fault::None);
        eventually(|| fixture.store.merges().is_empty() && fixture.files().is_empty()).await;
    }
}

#[tokio::test]
async fn a_partly_expired_part_is_rewritten_at_a_pace_that_follows_its_size() {
    let mut rng = Rng::with_seed(1);
    for (text_bytes, interval) in [(0, 10), (5000, 15)] {
        let fixture = Fixture::new(&EXPIRING.replace("String", "String CODEC(NONE)")).await;
        let mut text = || (0..text_bytes).map(|_| rng.alphanumeric()).collect::<String>();
        fixture.insert(&(0..205).map(|n| row(n, i64::from(n) - 100) + &text()).collect::<Vec<_>>()).await;
        fixture.start_maintenance();
        fixture.settle_after(interval - 1).await;
        assert_eq!(fixture.parts()[0].level, 0);
        fixture.settle_after(1).await;
        assert_eq!((fixture.parts()[0].level, fixture.parts()[0].rows), (1, 204 - interval as u64));
        fixture.settle_after(10).await;
        assert_eq!(fixture.parts()[0].level, 1);
    }
}

#[tokio::test]
async fn a_changed_rule_reaches_old_parts_and_reads_only_its_columns_until_it_is_due() {
    let mut fixture = Fixture::new(&EXPIRING.replace("String", "String CODEC(NONE)")).await;
    fixture.insert(&[row(1, -500), row(2, -200) + &"x".repeat(100_000)]).await;
    fixture.alter("MODIFY TTL at + INTERVAL 900 SECOND").await;
    fixture.reopen().await;
    assert_eq!(fixture.store.mutations()[0].parts_to_do, 1);
    assert_eq!(fixture.parts()[0].delete_times(&fixture.table()), None);
    fixture.start_maintenance();
    fixture.settle_after(0).await;
    assert!((1..10_000).contains(&fixture.disks.take_bytes_read("default")));
    fixture.reopen().await;
    assert_eq!(fixture.part_names(), ["all_2_2_0"]);
    assert_eq!(fixture.parts()[0].delete_times(&fixture.table()), Some((START + 400, START + 700)));
    assert!(fixture.store.mutations().is_empty());

    fixture.start_maintenance();
    fixture.alter("MODIFY TTL at + INTERVAL 300 SECOND").await;
    eventually(|| fixture.store.mutations().is_empty()).await;
    assert_eq!(column(&fixture, 0).await, "2");
}

#[tokio::test]
async fn a_new_rule_that_fails_on_old_rows_says_so_and_deletes_nothing() {
    let fixture = Fixture::new(EXPIRING).await;
    fixture.insert(&[row(1, -500)]).await;
    fixture.alter("MODIFY TTL at WHERE toUInt8(s) = 1").await;
    fixture.start_maintenance();
    fixture.settle_after(0).await;
    assert!(fixture.store.mutations()[0].failure.as_ref().unwrap().contains("cannot work out the TTL of table"));
    assert!(fixture.store.materialize_ttl(&fixture.table(), None).await.is_err());
    assert_eq!(column(&fixture, 0).await, "1");
}

#[tokio::test]
async fn several_rules_each_act_once_when_they_are_due() {
    let columns = "(k UInt8, at DateTime, s String DEFAULT toString(k) CODEC(LZ4) TTL at + INTERVAL 1 HOUR)";
    let rules =
        "at + INTERVAL 2 HOUR RECOMPRESS CODEC(ZSTD(9)), at + INTERVAL 3 HOUR WHERE k = 2, at + INTERVAL 4 HOUR";
    let mut fixture = Fixture::new(&format!("{columns} ENGINE = MergeTree ORDER BY k TTL {rules}")).await;
    fixture.insert(&[row(1, 0), row(2, 0), row(3, 1800)]).await;
    assert_eq!(fixture.parts()[0].ttl_times(&fixture.table()).len(), 4);
    let mut seen = Vec::new();
    for _ in 0..8 {
        fixture.reopen().await;
        fixture.start_maintenance();
        fixture.settle_after(1830).await;
        let part = fixture.parts()[0].clone();
        let file = ParquetRecordBatchReaderBuilder::try_new(File::open(part.path()).unwrap()).unwrap();
        let is_zstd = matches!(file.metadata().row_group(0).column(2).compression(), Compression::ZSTD(_));
        seen.push(format!("{} {} {is_zstd}", part.level, column(&fixture, 2).await));
    }
    let expected = [
        "0 sss false",
        "1 12s false",
        "2 123 false",
        "2 123 false",
        "3 123 true",
        "4 13 true",
        "4 13 true",
        "5 3 true",
    ];
    assert_eq!(seen, expected);
    fixture.settle_after(1830).await;
    assert!(fixture.parts().is_empty());
}

#[tokio::test]
async fn materializing_applies_what_is_due_at_once_and_leaves_other_parts_alone() {
    let fixture = Fixture::new(EXPIRING).await;
    for rows in [[row(1, -90), row(2, -80)], [row(3, -90), row(4, 0)], [row(5, 0), row(6, 0)]] {
        fixture.insert(&rows).await;
    }
    fixture.alter("MODIFY TTL at + INTERVAL 50 SECOND").await;
    fixture.store.materialize_ttl(&fixture.table(), None).await.unwrap();
    assert_eq!(fixture.part_names(), ["all_3_3_1", "all_4_4_0"]);
    assert_eq!(column(&fixture, 0).await, "456");
}

#[tokio::test]
async fn a_file_that_cannot_be_removed_is_a_problem_until_it_can() {
    let fixture = Fixture::new(EXPIRING).await;
    fixture.insert(&[row(1, -500)]).await;
    fixture.disks.set("default", Fault::Fails(Step::Delete));
    fixture.start_maintenance();
    eventually(|| fixture.store.problems().iter().any(|problem| problem.starts_with("cannot remove"))).await;
    fixture.disks.set("default", Fault::None);
    eventually(|| fixture.files().is_empty() && fixture.store.problems().is_empty()).await;
}

#[tokio::test]
async fn a_time_of_zero_never_expires() {
    let fixture = Fixture::new("(k UInt8, until DateTime) ENGINE = MergeTree ORDER BY k TTL until").await;
    fixture.insert(&["1|\\N"]).await;
    fixture.insert(&["2|\\N", "3|2020-01-01 00:00:00"]).await;
    fixture.start_maintenance();
    fixture.settle_after(60).await;
    assert_eq!(column(&fixture, 0).await, "12");
}

#[tokio::test]
async fn many_small_partitions_share_one_pace_of_rewrites() {
    let fixture = Fixture::new(&EXPIRING.replace("ORDER", "PARTITION BY k ORDER")).await;
    fixture.insert(&(0..30).flat_map(|key| [row(key, -100), row(key, 900)]).collect::<Vec<_>>()).await;
    fixture.start_maintenance();
    for (seconds, rows) in [(29, 60), (1, 30)] {
        fixture.settle_after(seconds).await;
        assert_eq!(fixture.parts().iter().map(|part| part.rows).sum::<u64>(), rows);
    }
}
