//! Disks that fail, and a process that dies while it moves a part.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use fastrand::Rng;
use futures::FutureExt;
use rollhouse_config::DiskLocation;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::disks::{Fault, Step, TestDisks};
use super::fixture::{Fixture, START, eventually, lines, read};
use super::tiers::{TABLE, TIERED, move_to, places, row};
use crate::{Error, Folding, Scan, Store};

async fn cooling() -> Fixture {
    let table = TABLE.replace("ORDER", "PARTITION BY intDiv(k, 1000) ORDER");
    Fixture::new(&format!("{table} TTL at + INTERVAL 1 HOUR TO VOLUME 'cold' {TIERED}")).await
}

fn file_count(fixture: &Fixture) -> usize {
    fixture.files().len() + fixture.disks.files("warm").len() + fixture.disks.files("cold").len()
}

#[tokio::test]
async fn every_row_is_counted_once_through_ageing_moves_faults_and_restarts() {
    const HOUR: i64 = 3600;
    let level = |unit| format!("GROUP BY k, toStartOf{unit}(at) SET at = toStartOf{unit}(min(at)), n = sum(n)");
    let rules = format!(
        "at + INTERVAL 1 HOUR {}, at + INTERVAL 9 HOUR {}, at + INTERVAL 2 HOUR TO DISK 'warm', \
         at + INTERVAL 5 HOUR RECOMPRESS CODEC(ZSTD(2)), at + INTERVAL 7 HOUR TO VOLUME 'cold'",
        level("Minute"),
        level("Hour"),
    );
    for (seed, engine) in [(1, "MergeTree"), (2, "SummingMergeTree")] {
        let table = format!("(k UInt8, at DateTime, n UInt64) ENGINE = {engine} PARTITION BY toDate(at)");
        let mut fixture = Fixture::new(&format!("{table} ORDER BY (k, at) TTL {rules} {TIERED}")).await;
        let (mut rng, mut now, mut expected) = (Rng::with_seed(seed), 0, BTreeMap::<_, u64>::new());
        fixture.start_maintenance();
        for _ in 0..150 {
            let rows: Vec<_> = (0..20).map(|_| (rng.u8(..3), START + now - rng.i64(0..12 * HOUR))).collect();
            rows.iter().for_each(|&(key, at)| *expected.entry((key, at - at % HOUR)).or_default() += 1);
            fixture.insert(&rows.iter().map(|(key, at)| format!("{key}|{at}|1")).collect::<Vec<_>>()).await;
            let seconds = [0, 5, 40, HOUR][rng.usize(..4)];
            now += seconds;
            fixture.advance(seconds);
            let faults = [Fault::Down, Fault::GarblesWrites, Fault::Fails(Step::Written), Fault::Fails(Step::Delete)];
            match rng.u8(..20) {
                0 => {
                    fixture.reopen().await;
                    fixture.start_maintenance();
                }
                1 => _ = fixture.store.materialize_ttl(&fixture.table(), None).await,
                2..4 => fixture.disks.set("cold", faults[rng.usize(..faults.len())]),
                4..8 => fixture.disks.set("cold", Fault::None),
                _ => {}
            }
            let scan = Scan { columns: vec![2], ..fixture.scan(Folding::None, "") };
            if let Ok(counts) = read(&fixture.store.snapshot(), scan).await {
                assert_eq!(
                    counts.iter().map(|n| n.parse::<u64>().unwrap()).sum::<u64>(),
                    expected.values().sum::<u64>()
                );
            }
        }
        fixture.disks.set("cold", Fault::None);
        fixture.reopen().await;
        fixture.start_maintenance();
        for _ in 0..3 {
            fixture.settle_after(48 * HOUR).await;
        }
        let expected: Vec<_> = expected.iter().map(|((key, at), n)| format!("{key}|{at}|{n}")).collect();
        let mut found = fixture.rows(Folding::None, "").await;
        found.sort();
        assert_eq!(found, lines(&fixture.table(), &[0, 1, 2], &fixture.batch(&expected)));
        assert!(fixture.parts().iter().all(|part| part.disk() == "cold"));
        eventually(|| file_count(&fixture) == fixture.parts().len()).await;
    }
}

#[tokio::test]
async fn dying_at_any_step_of_a_move_leaves_one_live_copy_and_leftovers_that_are_collected() {
    let steps = [
        ("hot", "default", Step::Read, "default"),
        ("hot", "cold", Step::Write, "default"),
        ("hot", "cold", Step::Written, "default"),
        ("hot", "cold", Step::Read, "default"),
        ("hot", "default", Step::Delete, "cold"),
        ("warm", "warm", Step::Delete, "cold"),
    ];
    for (from, disk, step, live_on) in steps {
        // Another data directory shares the disks, with the same table id.
        let neighbour = Fixture::new(&format!("{TABLE} {TIERED}")).await;
        neighbour.insert(&[row(7, 0)]).await;
        move_to(&neighbour, "cold").await.unwrap();
        let mut fixture = Fixture::on_disks(&format!("{TABLE} {TIERED}"), neighbour.disks.clone()).await;
        fixture.insert(&[row(1, 0), row(2, 0)]).await;
        move_to(&fixture, from).await.unwrap();
        eventually(|| neighbour.files().is_empty() && fixture.files().len() == usize::from(from == "hot")).await;
        let (query, answer) = (fixture.store.snapshot(), fixture.rows(Folding::None, "").await);

        let fault = if step == Step::Delete { Fault::Fails(step) } else { Fault::HangsAt(step) };
        fixture.disks.set(disk, fault);
        let mut moving = Box::pin(move_to(&fixture, "cold"));
        tokio::select! {
            moved = &mut moving => moved.unwrap(),
            () = eventually(|| fixture.disks.faults_met(disk) > 0) => assert_eq!(fixture.store.merges()[0].kind, "Move"),
        }
        if (disk, step) != ("default", Step::Read) {
            assert_eq!(read(&query, fixture.scan(Folding::None, "")).await.unwrap(), answer);
        }
        // Without `maintain`, a store removes nothing from a shared disk, just as a dead one does not.
        drop((moving, query));
        fixture.store.close().await;
        let is_copied = step != Step::Write && (disk, step) != ("default", Step::Read);
        assert_eq!(file_count(&fixture), 2 + usize::from(is_copied), "its own and its neighbour's");

        fixture.disks.set(disk, Fault::None);
        fixture.reopen().await;
        fixture.start_maintenance();
        eventually(|| file_count(&fixture) == 2).await;
        assert_eq!(places(&fixture), [format!("all_2_2_0 {live_on}")], "{disk} {step:?}");
        assert_eq!(fixture.rows(Folding::None, "").await, answer);
        assert_eq!(neighbour.rows(Folding::None, "").await.len(), 1);
    }
}

#[tokio::test]
async fn a_half_written_file_in_a_folder_is_collected_and_then_forgotten() {
    let mut fixture = Fixture::new(&format!("{TABLE} {TIERED}")).await;
    fixture.insert(&[row(1, 0)]).await;
    fixture.disks.set("warm", Fault::Fails(Step::Written));
    move_to(&fixture, "warm").await.unwrap_err();
    let file = fixture.disks.files("warm").remove(0);
    fs::rename(&file, file.with_extension("parquet#1")).unwrap();
    fixture.reopen().await;
    fixture.start_maintenance();
    eventually(|| fixture.disks.files("warm").is_empty()).await;
    while !fixture.store.settled_ledger().await.unwrap().catalog.loose_files().await.unwrap().is_empty() {}
}

#[tokio::test]
async fn an_outage_delays_moves_and_fails_cold_reads_while_all_else_goes_on() {
    let mut fixture = cooling().await;
    fixture.insert(&[row(1, -9000)]).await;
    fixture.optimize().await;
    fixture.disks.set("cold", Fault::Down);
    fixture.reopen().await;
    fixture.start_maintenance();
    fixture.insert(&(1..20).map(|partition| row(1000 * partition, -9000)).collect::<Vec<_>>()).await;
    fixture.settle_after(30).await;
    assert!(fixture.disks.faults_met("cold") < 9, "each part met the outage");
    assert!(fixture.store.problems()[0].starts_with("cannot move parts of table"));
    assert!(fixture.store.disks()[2].problem.is_some());

    for key in 1001..1013 {
        fixture.insert(&[row(key, -9000)]).await;
    }
    eventually(|| fixture.parts().iter().filter(|part| part.partition_id == "1").count() < 6).await;
    assert_eq!(fixture.rows(Folding::None, "k >= 1000").await.len(), 31);
    let cold = read(&fixture.store.snapshot(), fixture.scan(Folding::None, "")).await;
    assert!(matches!(&cold, Err(Error::Unavailable(text)) if text.contains("disk `cold`")), "{cold:?}");

    fixture.disks.set("cold", Fault::None);
    fixture.settle_after(64).await;
    // Parts that merged while they waited their turn have to settle again.
    fixture.settle_after(30).await;
    assert!(fixture.parts().iter().all(|part| part.disk() == "cold"));
    assert_eq!(fixture.rows(Folding::None, "").await.len(), 32);
    eventually(|| fixture.store.problems().is_empty() && fixture.store.disks()[2].problem.is_none()).await;
}

#[tokio::test]
async fn a_disk_that_never_answers_holds_up_neither_hot_merges_nor_closing() {
    let fixture = cooling().await;
    fixture.insert(&(0..9).map(|partition| row(1000 * partition, -9000)).collect::<Vec<_>>()).await;
    fixture.disks.set("cold", Fault::HangsAt(Step::Write));
    fixture.start_maintenance();
    fixture.advance(30);
    eventually(|| fixture.disks.faults_met("cold") > 0).await;
    let (store, table) = (fixture.store.clone(), fixture.table());
    let statement = tokio::spawn(async move { store.optimize(&table, None).await });
    tokio::task::yield_now().await;
    for key in 1..13 {
        fixture.insert(&[row(key, 0)]).await;
    }
    eventually(|| fixture.parts().len() < 9 + 6).await;
    fixture.store.close().await;
    assert!(matches!(statement.await.unwrap(), Err(Error::Unavailable(_))));
}

#[tokio::test]
async fn cold_parts_do_not_slow_inserts() {
    let mut disks = TestDisks::new();
    disks.tiers.policies[0].volumes[0].disks = vec!["cold".into()];
    let fixture = Fixture::on_disks(TABLE, Arc::new(disks)).await;
    let mut commit = fixture.commit();
    for key in 0..130 {
        commit.add.extend(fixture.adding(&[row(key, 0)]).await.add);
    }
    fixture.store.commit(commit).await.unwrap();
    let tables = [fixture.table().id];
    assert!(fixture.store.wait_for_merges(&tables).now_or_never().is_none());
    fixture.redefine("ORDER BY k", &format!("ORDER BY k {TIERED}")).await.unwrap();
    assert!(fixture.store.wait_for_merges(&tables).now_or_never().is_some());
}

#[tokio::test]
async fn a_refusal_from_s3_gives_its_code_and_no_key() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = Some(format!("http://{}", listener.local_addr().unwrap()));
    tokio::spawn(async move {
        while let Ok((mut connection, _)) = listener.accept().await {
            let body = "hush-id <Error><Code>SignatureDoesNotMatch</Code><Token>hush-token</Token></Error>";
            let answer =
                format!("HTTP/1.1 403 Forbidden\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
            connection.read_u8().await.unwrap();
            connection.write_all(answer.as_bytes()).await.unwrap();
            connection.read_to_end(&mut Vec::new()).await.ok();
        }
    });
    let mut fixture = Fixture::new(&format!("{TABLE} {TIERED}")).await;
    fixture.insert(&[row(1, 0)]).await;
    fixture.store.close().await;
    let (mut tiers, keys) = (fixture.disks.tiers.clone(), Some(("hush-id".into(), "hush-secret".into())));
    tiers.disks[2].location = DiskLocation::S3 { url: "s3://bucket/prefix".into(), endpoint, region: None, keys };
    fixture.store = Store::open(fixture.directory.path(), &tiers).await.unwrap();

    let error = move_to(&fixture, "cold").await.unwrap_err();
    for text in [format!("{error:?}"), fixture.store.disks().remove(2).problem.unwrap()] {
        assert!(text.contains("SignatureDoesNotMatch") && !text.contains("hush"), "{text}");
    }
}
