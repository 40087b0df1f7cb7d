//! Exactly which granules are read.

use std::sync::Arc;

use futures::TryStreamExt;

use super::{Fixture, read};
use crate::tests::fixture::START;
use crate::{Folding, Scan, part_time_range};

/// Each row is a granule.
async fn one_row_granules(columns: &str, values: &[&str]) -> Fixture {
    let definition = format!("(k UInt8, {columns}) ENGINE = MergeTree ORDER BY k SETTINGS index_granularity = 1");
    let fixture = Fixture::new(&definition).await;
    fixture.insert(&values.iter().enumerate().map(|(k, value)| format!("{k}|{value}")).collect::<Vec<_>>()).await;
    fixture
}

/// Each case is a filter, the rows that match it, and the granules that are read.
async fn check(fixture: &Fixture, cases: &[(&str, usize, usize)]) {
    for &(filter, rows, granules) in cases {
        let found = (fixture.matching(filter).await.len(), fixture.granules_read(filter).await);
        assert_eq!(found, (rows, granules), "{filter}");
    }
}

#[tokio::test]
async fn nan_and_null_are_found_under_negation() {
    let values = ["1.5", "nan", r"\N", "200"];
    let filters = ["x != 1.5", "NOT (x < 100)", "x NOT IN (1.5, 200)", "x IS NULL", "NOT (x != 200)"];
    for (kind, granules) in
        [("minmax", [3, 3, 2, 4, 3]), ("set(0)", [2, 2, 1, 1, 1]), ("bloom_filter", [4, 4, 4, 4, 1])]
    {
        let fixture = one_row_granules(&format!("x Nullable(Float64), INDEX i x TYPE {kind}"), &values).await;
        let cases: Vec<_> = (0..filters.len()).map(|at| (filters[at], [2, 2, 1, 1, 1][at], granules[at])).collect();
        check(&fixture, &cases).await;
    }
}

#[tokio::test]
async fn a_constant_is_sought_in_the_type_of_the_column() {
    let fixture = one_row_granules("n UInt32, INDEX i n TYPE bloom_filter(0.01)", &["1", "2", "3"]).await;
    check(&fixture, &[("n = 1.0", 1, 1), ("n = '2'", 1, 1), ("n IN (1, 3.0, 2.5)", 2, 2), ("n = 1.5", 0, 3)]).await;
}

#[tokio::test]
async fn each_index_of_text_serves_what_it_can() {
    let values = ["db timeout", "Disk 100% FULL_now", "no timeouts here", "100 FULL now", "磁盘已满"];
    let cases = [
        ("hasToken(s, 'timeout')", 1, [1, 2, 1]),
        ("hasAnyTokens(s, 'db Disk')", 2, [2, 5, 2]),
        ("hasAllTokens(s, ['100', 'Disk'])", 1, [1, 1, 1]),
        ("s LIKE '%timeo%'", 2, [5, 2, 2]),
        ("s LIKE '% timeout'", 1, [1, 2, 1]),
        (r"s LIKE '%100\\% FULL\\_now%'", 1, [2, 1, 2]),
        ("s LIKE '%100% FULL_now%'", 2, [5, 2, 2]),
        ("s LIKE '%盘已满'", 1, [5, 1, 1]),
        ("s LIKE '%b%'", 1, [5, 5, 1]),
        ("startsWith(s, 'no time')", 1, [1, 1, 1]),
        ("endsWith(s, 'outs here')", 1, [1, 1, 1]),
        ("s IN ('db timeout', 'db error')", 1, [1, 1, 1]),
        ("s NOT LIKE '%timeout%'", 3, [5, 5, 5]),
    ];
    let kinds = ["tokenbf_v1(512, 3, 0)", "ngrambf_v1(3, 512, 3, 0)", "text(tokenizer = splitByNonAlpha)"];
    for (at, kind) in kinds.iter().enumerate() {
        let fixture = one_row_granules(&format!("s String, INDEX i s TYPE {kind}"), &values).await;
        check(&fixture, &cases.map(|(filter, rows, granules)| (filter, rows, granules[at]))).await;
    }
}

#[tokio::test]
async fn an_absent_map_key_reads_as_the_default() {
    let columns = "m Map(String, String), INDEX keys mapKeys(m) TYPE bloom_filter, \
        INDEX vals mapValues(m) TYPE bloom_filter";
    let fixture = one_row_granules(columns, &["{}", "{'code':'503'}", "{'code':''}", "{'port':'503'}"]).await;
    assert_eq!(fixture.steps("m['code'] = '503'").await, ["PrimaryKey 4/4", "keys 2/4", "vals 1/2"]);
    let cases = [
        ("m['code'] = ''", 3, 4),
        ("m['code'] IN ('', '1')", 3, 4),
        ("m['code'] != ''", 1, 2),
        ("mapContains(m, 'port')", 1, 1),
    ];
    check(&fixture, &cases).await;
}

#[tokio::test]
async fn the_sides_of_an_or_may_use_different_indexes() {
    let columns = "a String, b UInt8, c UInt8, INDEX by_a a TYPE bloom_filter, INDEX by_b b TYPE set(0) GRANULARITY 2";
    let fixture = one_row_granules(columns, &["p|0|0", "q|9|0", "r|5|0", "s|5|0", "t|6|1"]).await;
    assert_eq!(fixture.steps("a = 'q' OR b = 6").await, ["PrimaryKey 5/5", "by_a 5/5", "by_b 2/5"]);
    assert_eq!(fixture.steps("a = 'q' OR c = 1").await, ["PrimaryKey 5/5"]);
    check(&fixture, &[("a = 'q' OR k = 3", 2, 2), ("NOT (a != 'q' AND b != 6)", 2, 2), ("b BETWEEN 4 AND 5", 2, 2)])
        .await;
}

#[tokio::test]
async fn a_column_that_folds_is_judged_only_in_a_part_that_folds_with_no_other() {
    let fixture = Fixture::new("(k UInt8, n UInt8, INDEX i n TYPE minmax) ENGINE = SummingMergeTree ORDER BY k").await;
    fixture.insert(&["1|2"]).await;
    fixture.insert(&["1|3"]).await;
    check(&fixture, &[("n = 5", 1, 2), ("n = 2", 0, 2)]).await;
    fixture.optimize().await;
    check(&fixture, &[("n = 5", 1, 1), ("n = 2", 0, 0)]).await;
}

#[tokio::test]
async fn the_primary_index_prunes_on_later_columns_and_through_functions_of_time() {
    let keys = "PARTITION BY toYYYYMM(at) ORDER BY (site, at) SETTINGS index_granularity = 2";
    let fixture = Fixture::new(&format!("(site UInt8, at DateTime64(3)) ENGINE = MergeTree {keys}")).await;
    let times = ["01-01 00:00:00", "01-01 01:00:00", "01-02 00:00:00", "01-02 01:00:00", "02-01 00:00:00"];
    let rows: Vec<_> = (0..3).flat_map(|site| times.map(|time| format!("{site}|2027-{time}"))).collect();
    fixture.insert(&rows).await;
    assert_eq!(fixture.steps("toDate(at) = '2027-01-02'").await, ["MinMax 6/8", "PrimaryKey 3/6"]);
    let cases = [
        ("at >= '2027-01-02 00:30:00' AND site = 1", 2, 2),
        ("toStartOfHour(at) = '2027-01-01 01:00:00'", 3, 3),
        ("toYYYYMMDD(at + INTERVAL 1 DAY) = 20270103", 6, 3),
        ("toUnixTimestamp(at) < 1798761601", 3, 3),
        ("toStartOfMonth(at) = '2027-02-01'", 3, 2),
    ];
    check(&fixture, &cases).await;

    let scan = fixture.scan(Folding::None, "site = 1");
    let steps = fixture.store.snapshot().explain(scan.clone()).await.unwrap();
    assert_eq!(
        (&*steps[1].description, &*steps[1].keys, steps[1].parts),
        ("equals(site, 1)", &["site".into()][..], (2, 2))
    );
    let january = fixture.parts()[0].clone();
    assert_eq!(part_time_range(&fixture.table(), &january), Some((START, START + 25 * 3600)));
    let only_january = Scan { parts: Some(vec![january]), ..scan };
    assert_eq!(read(&fixture.store.snapshot(), only_january).await.unwrap().len(), 4);
}

#[tokio::test]
async fn a_bloom_filter_keeps_to_its_false_positive_rate() {
    for rate in [0.1, 0.01, 0.001] {
        let definition =
            format!("(k UInt32, id UInt32, INDEX i id TYPE bloom_filter({rate})) ENGINE = MergeTree ORDER BY k");
        let fixture = Fixture::new(&format!("{definition} SETTINGS index_granularity = 1000")).await;
        fixture.insert(&(0..50_000).map(|k| format!("{k}|{}", 2 * k)).collect::<Vec<_>>()).await;
        let mut wrong = 0;
        for absent in 0..400 {
            wrong += fixture.granules_read(&format!("id = {}", 2 * absent + 1)).await;
        }
        let found = wrong as f64 / (400.0 * 50.0);
        assert!(found <= rate && found > rate / 10.0, "{found} for {rate}");
    }
}

#[tokio::test]
async fn what_indexes_leave_is_shared_evenly_also_when_they_must_first_be_read() {
    let columns = "(k UInt8, tag UInt8, s String, INDEX i tag TYPE set(0))";
    let fixture =
        Fixture::new(&format!("{columns} ENGINE = MergeTree ORDER BY k SETTINGS index_granularity = 1")).await;
    let wide = "x".repeat(1 << 19);
    for tag in [1, 0, 0] {
        fixture.insert(&(0..12).map(|k| format!("{k}|{tag}|{wide}")).collect::<Vec<_>>()).await;
    }
    // This reads the footers, from which the sizes are known, but no skip index.
    let snapshot = fixture.store.snapshot();
    let (stored, decoded) = snapshot.column_bytes(&fixture.table()).await.unwrap()[2];
    assert!(stored < 2 << 20 && decoded > 18 << 20, "{stored} and {decoded}");
    for _ in ["cold", "cached"] {
        let scan = fixture.scan(Folding::None, "tag = 1");
        let stats = Arc::clone(&scan.stats);
        for stream in snapshot.scan(scan).unwrap() {
            let rows = stream.try_fold(0, |rows, batch| async move { Ok(rows + batch.num_rows()) }).await.unwrap();
            assert!((3..=5).contains(&rows), "{rows}");
        }
        assert_eq!((stats.rows(), stats.bytes() >> 20), (12, 6));
    }
}
