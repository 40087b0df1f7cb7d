//! Moves between disks that work.

use std::fs;
use std::sync::Arc;

use fastrand::Rng;
use rollhouse_config::Tiers;
use rollhouse_sql::ast::Destination;

use super::disks::{Fault, TestDisks};
use super::fixture::{Fixture, START, apply, eventually, read};
use crate::{Commit, Error, Folding, Store};

pub const TABLE: &str = "(k UInt32, at DateTime, s String CODEC(NONE)) ENGINE = MergeTree ORDER BY k";
pub const TIERED: &str = "SETTINGS storage_policy = 'tiered'";

pub fn row(key: u32, seconds: i64) -> String {
    format!("{key}|{}|s", START + seconds)
}

pub fn places(fixture: &Fixture) -> Vec<String> {
    fixture.parts().iter().map(|part| format!("{} {}", part.name, part.disk())).collect()
}

pub async fn move_to(fixture: &Fixture, volume: &str) -> crate::Result<()> {
    fixture.store.move_partition(&fixture.table(), "all", &Destination::Volume(volume.into())).await
}

#[tokio::test]
async fn a_part_goes_from_tier_to_tier_once_all_its_rows_are_due() {
    let rules =
        "at + INTERVAL 100 SECOND TO DISK 'warm', at + INTERVAL 200 SECOND TO VOLUME 'cold', at + INTERVAL 1 HOUR";
    let mut fixture = Fixture::new(&format!("{TABLE} TTL {rules} {TIERED}")).await;
    fixture.insert(&[row(1, 0), row(2, 50)]).await;
    for (seconds, disk) in [(149, "default"), (1, "warm"), (99, "warm"), (1, "cold")] {
        fixture.reopen().await;
        fixture.start_maintenance();
        fixture.settle_after(seconds).await;
        assert_eq!(places(&fixture), [format!("all_2_2_0 {disk}")]);
        assert_eq!(fixture.rows(Folding::None, "").await.len(), 2);
        let used = fixture.store.disks().into_iter().filter(|status| status.used_bytes > 0);
        assert_eq!(
            Vec::from_iter(used.map(|status| (status.name, status.used_bytes))),
            [(disk.into(), fixture.parts()[0].bytes)]
        );
    }
    assert_eq!(fixture.disks.files("cold"), [std::path::PathBuf::from(fixture.parts()[0].path())]);
    fixture.settle_after(3400).await;
    eventually(|| [fixture.files(), fixture.disks.files("warm"), fixture.disks.files("cold")].concat().is_empty())
        .await;
}

#[tokio::test]
async fn late_rows_start_hot_leave_as_one_file_and_merge_again_when_cold() {
    let fixture = Fixture::new(&format!("{TABLE} TTL at TO VOLUME 'cold' {TIERED}")).await;
    fixture.start_maintenance();
    for burst in 1..=2 {
        for key in 0..3 {
            fixture.insert(&[row(key, -999)]).await;
        }
        fixture.settle_after(29).await;
        assert_eq!(fixture.parts().iter().filter(|part| part.disk() == "default").count(), 3);
        fixture.settle_after(1).await;
        assert_eq!(Vec::from_iter(fixture.parts().iter().map(|part| part.disk())), vec!["cold"; burst]);
    }
    fixture.settle_after(599).await;
    assert_eq!(fixture.parts().len(), 2);
    fixture.settle_after(1).await;
    assert!(matches!(fixture.parts().as_slice(), [part] if part.disk() == "cold" && part.rows == 6));
    eventually(|| fixture.disks.files("cold").len() == 1 && fixture.files().is_empty()).await;
}

#[tokio::test]
async fn expired_rows_stay_behind_when_a_part_moves() {
    let fixture = Fixture::new(&format!("{TABLE} TTL at + INTERVAL 1 HOUR {TIERED}")).await;
    fixture.insert(&[row(1, -3600), row(2, 0)]).await;
    move_to(&fixture, "cold").await.unwrap();
    assert!(matches!(fixture.parts().as_slice(), [part] if part.disk() == "cold" && part.rows == 1));
}

#[tokio::test]
async fn the_oldest_parts_make_room_when_a_disk_runs_short() {
    let mut disks = TestDisks::new();
    (disks.tiers.disks[0].max_bytes, disks.tiers.disks[1].max_bytes) = (Some(500_000), Some(500_000));
    disks.tiers.policies[1].move_factor = 0.3;
    let definition = format!("{} {TIERED}", TABLE.replace("ORDER", "PARTITION BY k ORDER"));
    let fixture = Fixture::on_disks(&definition, Arc::new(disks)).await;
    for key in [4, 1, 5, 3, 2] {
        fixture.insert(&[row(key, 0) + &"x".repeat(100_000)]).await;
    }
    fixture.start_maintenance();
    fixture.settle_after(30).await;
    let parts = fixture.parts();
    assert_eq!(Vec::from_iter(parts.iter().map(|part| part.disk())), ["warm", "default", "default", "warm", "default"]);
}

#[tokio::test]
async fn a_partition_moves_by_hand_and_a_rule_does_not_bring_it_back_from_further_on() {
    let fixture = Fixture::new(&format!("{TABLE} TTL at TO VOLUME 'warm' {TIERED}")).await;
    fixture.insert(&[row(1, -1)]).await;
    fixture.insert(&[row(2, -1)]).await;
    move_to(&fixture, "cold").await.unwrap();
    fixture.store.materialize_ttl(&fixture.table(), None).await.unwrap();
    assert_eq!(places(&fixture), ["all_2_3_1 cold"]);
    move_to(&fixture, "hot").await.unwrap();
    assert_eq!(places(&fixture), ["all_2_3_1 default"]);
    fixture.optimize().await;
    assert_eq!(places(&fixture), ["all_2_3_1 warm"]);
    assert!(move_to(&fixture, "colt").await.unwrap_err().to_string().contains("no volume `colt`"));
    let nowhere = fixture.store.move_partition(&fixture.table(), "7", &Destination::Disk("cold".into())).await;
    assert!(nowhere.unwrap_err().to_string().contains("no partition"));
}

#[tokio::test]
async fn new_parts_go_to_the_first_volume_wherever_that_is_and_parts_follow_a_changed_policy() {
    let mut disks = TestDisks::new();
    disks.tiers.policies[1].volumes.remove(0);
    let fixture = Fixture::on_disks(&format!("{TABLE} {TIERED}"), Arc::new(disks)).await;
    fixture.start_maintenance();
    drop(fixture.adding(&[row(9, 0)]).await);
    fixture.insert(&[row(1, 0)]).await;
    assert_eq!(places(&fixture), ["all_2_2_0 warm"]);
    eventually(|| fixture.disks.files("warm").len() == 1).await;
    fixture.redefine("tiered", "default").await.unwrap();
    fixture.settle_after(30).await;
    assert_eq!(places(&fixture), ["all_2_2_0 default"]);
}

#[tokio::test]
async fn a_damaged_file_or_a_bad_copy_does_not_replace_a_part() {
    let fixture = Fixture::new(&format!("{TABLE} {TIERED}")).await;
    fixture.insert(&[row(1, 0)]).await;
    fixture.start_maintenance();
    fixture.disks.set("cold", Fault::GarblesWrites);
    assert!(move_to(&fixture, "cold").await.unwrap_err().to_string().contains("does not read back"));
    fixture.disks.set("cold", Fault::None);
    let path = fixture.parts()[0].path();
    let mut bytes = fs::read(&path).unwrap();
    bytes[9] ^= 1;
    fs::write(path, bytes).unwrap();
    assert!(matches!(move_to(&fixture, "cold").await, Err(Error::Corrupt { .. })));
    assert_eq!(places(&fixture), ["all_2_2_0 default"]);
    eventually(|| fixture.disks.files("cold").is_empty()).await;
}

#[tokio::test]
async fn a_bad_merge_within_a_bucket_does_not_replace_its_parts() {
    let fixture = Fixture::new(&format!("{TABLE} {TIERED}")).await;
    for key in 0..2 {
        fixture.insert(&[row(key, 0)]).await;
        move_to(&fixture, "cold").await.unwrap();
    }
    fixture.disks.set("cold", Fault::GarblesWrites);
    assert!(fixture.store.optimize(&fixture.table(), None).await.is_err());
    assert_eq!(fixture.rows(Folding::None, "").await.len(), 2);
}

#[tokio::test]
async fn a_large_file_moves_in_pieces_and_a_cold_read_fetches_only_its_granules() {
    let fixture = Fixture::new(&format!("{TABLE} {TIERED}, index_granularity = 8")).await;
    let mut rng = Rng::with_seed(2);
    let text: String = (0..10_000).map(|_| rng.alphanumeric()).collect();
    fixture.insert(&(0..900).map(|key| format!("{}{key}{text}", row(key, 0))).collect::<Vec<_>>()).await;
    move_to(&fixture, "cold").await.unwrap();
    assert!(fixture.parts()[0].bytes > 8 << 20);
    fixture.disks.take_bytes_read("cold");
    assert_eq!(fixture.rows(Folding::None, "k IN (100, 150, 200)").await.len(), 3);
    assert!((240_000..320_000).contains(&fixture.disks.take_bytes_read("cold")));
}

#[tokio::test]
async fn a_disk_with_parts_must_stay_in_the_config_and_a_policy_must_be_in_it() {
    let fixture = Fixture::new(&format!("{TABLE} {TIERED}")).await;
    fixture.insert(&[row(1, 0)]).await;
    move_to(&fixture, "warm").await.unwrap();
    let statement = format!("CREATE TABLE u {TABLE} SETTINGS storage_policy = 'new'");
    let schema = Some(apply(&fixture.store.snapshot().schema, &statement));
    let refused = fixture.store.commit(Commit { schema, ..fixture.commit() }).await;
    assert!(refused.unwrap_err().to_string().contains("`new`"));

    let path = fixture.directory.path();
    let snapshot = Store::read_snapshot(path, &fixture.disks.tiers).await.unwrap().unwrap();
    assert_eq!(read(&snapshot, fixture.scan(Folding::None, "")).await.unwrap().len(), 1);
    drop(snapshot);
    assert!(Store::read_snapshot(&path.join("none"), &Tiers::default()).await.unwrap().is_none());
    fixture.store.close().await;
    assert!(matches!(Store::open(path, &Tiers::default()).await, Err(Error::Format(text)) if text.contains("`warm`")));
    assert_eq!(fixture.disks.files("warm").len(), 1);
}

#[tokio::test]
async fn a_merge_across_volumes_keeps_recent_rows_hot_if_there_is_room() {
    for (max_bytes, disk) in [(None, "default"), (Some(15_000), "cold")] {
        let mut disks = TestDisks::new();
        disks.tiers.disks[0].max_bytes = max_bytes;
        let fixture = Fixture::on_disks(&format!("{TABLE} TTL at TO VOLUME 'cold' {TIERED}"), Arc::new(disks)).await;
        fixture.insert(&[row(1, -1) + &"x".repeat(10_000)]).await;
        fixture.optimize().await;
        fixture.insert(&[row(2, 99)]).await;
        fixture.optimize().await;
        assert!(matches!(fixture.parts().as_slice(), [part] if part.disk() == disk));
    }
}

#[tokio::test]
async fn late_rows_between_recent_ones_do_not_keep_parts_from_merging() {
    let fixture = Fixture::new(&format!("{TABLE} TTL at TO VOLUME 'cold' {TIERED}")).await;
    fixture.start_maintenance();
    for key in 0..40 {
        fixture.insert(&[row(key, if key % 2 == 0 { 99_999 } else { -1 })]).await;
        fixture.settle_after(60).await;
    }
    assert!(fixture.parts().len() <= 12, "{:?}", places(&fixture));
    for _ in 0..6 {
        fixture.settle_after(99_999).await;
    }
    assert!(matches!(fixture.parts().as_slice(), [part] if part.disk() == "cold" && part.rows == 40));
}

#[tokio::test]
async fn a_copy_of_a_data_directory_removes_none_of_the_originals_files_until_it_adopts_them() {
    let mut fixture = Fixture::new(&format!("{TABLE} {TIERED}")).await;
    fixture.insert(&[row(1, 0)]).await;
    move_to(&fixture, "cold").await.unwrap();
    fixture.store.close().await;
    let (original, copy) = (fixture.directory.path(), tempfile::TempDir::new().unwrap());
    fs::copy(original.join("catalog.sqlite"), copy.path().join("catalog.sqlite")).unwrap();
    fixture.directory = copy;
    let borrowed = fixture.disks.files("cold");

    fixture.reopen().await;
    move_to(&fixture, "warm").await.unwrap();
    move_to(&fixture, "hot").await.unwrap();
    fixture.reopen().await;
    fixture.start_maintenance();
    move_to(&fixture, "cold").await.unwrap();
    move_to(&fixture, "hot").await.unwrap();
    // Files go in turn, so the borrowed one would have gone before the copy's own.
    eventually(|| fixture.disks.files("warm").is_empty() && fixture.disks.files("cold") == borrowed).await;

    fs::write(fixture.directory.path().join("adopt"), "").unwrap();
    fixture.reopen().await;
    fixture.start_maintenance();
    eventually(|| fixture.disks.files("cold").is_empty()).await;
    assert!(!fixture.directory.path().join("adopt").exists());
}
