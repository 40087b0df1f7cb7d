//! `DELETE`.

use super::fixture::Fixture;
use super::tiers::{TIERED, move_to, row};
use crate::{Error, Folding, Result};

async fn delete(fixture: &Fixture, partition_id: Option<&str>, condition: &str) -> Result<()> {
    fixture.store.delete_rows(&fixture.table(), partition_id, &fixture.condition(condition)).await
}

#[tokio::test]
async fn only_parts_with_a_match_are_rewritten() {
    let mut fixture = Fixture::new("(p UInt8, v Nullable(UInt8)) PARTITION BY p ORDER BY p").await;
    for rows in [["1|1", "1|\\N"], ["1|2", "1|3"], ["1|1", "1|1"], ["2|1", "2|2"]] {
        fixture.insert(&rows).await;
    }
    delete(&fixture, Some("1"), "v = 1").await.unwrap();
    fixture.reopen().await;
    assert_eq!(fixture.rows(Folding::None, "").await, ["1|\\N", "1|2", "1|3", "2|1", "2|2"]);
    assert_eq!(Vec::from_iter(fixture.parts().iter().map(|part| part.level)), [1, 0, 0]);
}

#[tokio::test]
async fn rows_are_judged_as_a_read_shows_them() {
    for (engine, left) in [
        ("ReplacingMergeTree", ["1|1|1", "3|4|1"].as_slice()),
        ("CollapsingMergeTree(s)", &["1|1|1", "3|4|1"]),
        ("SummingMergeTree(v)", &["1|6|1", "2|6|1"]),
    ] {
        let fixture = Fixture::new(&format!("(k UInt8, v UInt8, s Int8) ENGINE = {engine} ORDER BY k")).await;
        fixture.insert(&["1|5|1", "2|1|1", "3|1|1", "4|1|1"]).await;
        fixture.insert(&["1|1|1", "2|5|1", "3|4|1", "4|1|1"]).await;
        delete(&fixture, None, "k = 4").await.unwrap();
        assert_eq!(fixture.parts().len(), 2);
        delete(&fixture, None, "v = 5").await.unwrap();
        assert_eq!(fixture.rows(Folding::WithinPartitions, "").await, left, "{engine}");
    }
}

#[tokio::test]
async fn a_condition_that_fails_in_one_partition_deletes_from_none() {
    let fixture = Fixture::new("(p UInt8, s String) PARTITION BY p ORDER BY p").await;
    fixture.insert(&["1|1", "1|2", "2|x"]).await;
    assert!(matches!(delete(&fixture, None, "toUInt8(s) = 1").await, Err(Error::Rows(_))));
    assert_eq!(fixture.rows(Folding::None, "").await, ["1|1", "1|2", "2|x"]);
}

#[tokio::test]
async fn rows_inserted_meanwhile_are_spared_beside_merges() {
    let fixture = Fixture::new("(k UInt8, v UInt8) ORDER BY k").await;
    for key in 0..12 {
        fixture.insert(&[format!("{key}|0"), format!("{key}|1")]).await;
    }
    let mut deleting = Box::pin(delete(&fixture, None, "v = 1"));
    assert!(futures::poll!(&mut deleting).is_pending());
    fixture.start_maintenance();
    fixture.insert(&["99|1"]).await;
    let (deleted, ()) = tokio::join!(deleting, fixture.optimize());
    deleted.unwrap();
    assert_eq!(fixture.rows(Folding::None, "v = 1").await, ["99|1"]);
    assert_eq!(fixture.rows(Folding::None, "v = 0").await.len(), 12);
}

#[tokio::test]
async fn recent_rows_stay_hot_when_they_are_folded_with_cold_ones() {
    let table = "(k UInt32, at DateTime, s String) ENGINE = ReplacingMergeTree ORDER BY k";
    let fixture = Fixture::new(&format!("{table} TTL at TO VOLUME 'cold' {TIERED}")).await;
    fixture.insert(&Vec::from_iter((0..500).map(|key| row(key * key, -999 - i64::from(key % 7))))).await;
    move_to(&fixture, "cold").await.unwrap();
    fixture.insert(&[row(2, 999)]).await;
    delete(&fixture, None, "k = 0 AND s = 's'").await.unwrap();
    assert!(matches!(fixture.parts().as_slice(), [part] if part.disk() == "default" && part.rows == 500));
}
