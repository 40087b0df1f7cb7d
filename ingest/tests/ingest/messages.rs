//! Good messages become rows, and bad ones dead letters.

use rollhouse_config::Source;
use rollhouse_ingest::Counters;
use tokio_util::sync::CancellationToken;

use crate::brokers::{Brokers, TOPIC, send_numbers};
use crate::node::{DEAD_LETTERS, EVENTS, Node, all, source, until};
use crate::recorder;

#[tokio::test]
async fn every_compression_codec_is_read() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    for (first, codec) in [(0, "gzip"), (500, "snappy"), (1000, "lz4"), (1500, "zstd")] {
        send_numbers(&brokers.producer(&[("compression.type", codec)]), TOPIC, 1, first..first + 500);
    }
    node.ingest(source(&brokers), 2000).await;
    assert_eq!(node.numbers().await, all(Some(0..2000)));
}

#[tokio::test]
async fn a_message_cut_off_at_any_byte_is_one_dead_letter_and_stays_one() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    let (good, whole) = (r#"{"n": 9007199254740993}"#, r#"[{"n": 1}, {"n": 22}]"#);
    let cuts = 1..whole.len();
    let messages: Vec<_> = cuts.clone().flat_map(|cut| [good, &whole[..cut]]).chain([good]).collect();
    brokers.send_texts(&messages);
    node.ingest(source(&brokers), messages.len() as u64).await;
    node.ingest(source(&brokers), 0).await;

    assert_eq!(node.numbers().await, vec![9_007_199_254_740_993; whole.len()]);
    let mut expected: Vec<_> = cuts.map(|cut| format!("events events 0 {} {}", 2 * cut - 1, &whole[..cut])).collect();
    expected.sort();
    assert_eq!(node.rows(DEAD_LETTERS, &["source", "topic", "partition", "offset", "payload"]).await, expected);
}

#[tokio::test]
async fn keys_and_payloads_are_kept_whole_and_everything_is_counted() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    brokers.send(&[
        (b"a", Some(br#"[{"n":1,"x":0},{"n":2}]"#)),
        (b"b", None),
        (b"c", Some(b"[]")),
        ("é".as_bytes(), Some(b"text")),
        (b"\xff", Some(b"text")),
        (b"d", Some(b"\xfe\x00")),
    ]);
    let status = node.ingest(Source { name: "counted".into(), ..source(&brokers) }, 6).await;

    let letters = node.rows(DEAD_LETTERS, &["offset", "key", "payload", "encoding"]).await;
    assert_eq!(letters, ["3 é text utf-8", "4 /w== dGV4dA== base64", "5 ZA== /gA= base64"]);
    assert_eq!(
        status.counters,
        Counters { messages: 6, rows: 2, bytes: 35, dead_letters: 3, tombstones: 1, unknown_keys: 1 }
    );
    let names = ["messages", "rows", "bytes", "dead_letters", "tombstones", "unknown_keys"];
    assert_eq!(names.map(|name| recorder::counter(&format!("{name}_total"), "counted")), [6, 2, 35, 3, 1, 1]);
    assert!(recorder::gauge("last_commit_timestamp_seconds", "counted") > 0.0);
}

#[tokio::test]
async fn a_message_that_a_view_fails_on_reaches_no_table() {
    let brokers = Brokers::new(1);
    let node = Node::new(
        "CREATE TABLE events (text String) ENGINE = MergeTree ORDER BY text;
         CREATE TABLE totals (one UInt8, total Int64) ENGINE = SummingMergeTree ORDER BY one;
         CREATE MATERIALIZED VIEW summing TO totals AS SELECT 1 AS one, toInt64(text) AS total FROM events",
    )
    .await;
    brokers.send(&[
        (b"a", Some(br#"{"text":"2"}"#)),
        (b"b", Some(b"[]")),
        (b"c", Some(b"{")),
        (b"d", Some(br#"[{"text":"100"},{"text":"x"}]"#)),
        (b"e", Some(br#"{"text":"3"}"#)),
        (b"f", Some(br#"{"text":"y"}"#)),
    ]);
    let counters = node.ingest(source(&brokers), 6).await.counters;

    assert_eq!((counters.messages, counters.rows, counters.dead_letters), (6, 2, 3));
    assert_eq!(node.rows("events", &["text"]).await, ["2", "3"]);
    assert_eq!(node.rows("totals", &["total"]).await, ["5"]);
    assert_eq!(
        node.rows(DEAD_LETTERS, &["offset", "key", "payload"]).await,
        ["2 c {", r#"3 d [{"text":"100"},{"text":"x"}]"#, r#"5 f {"text":"y"}"#]
    );
}

#[tokio::test]
async fn a_message_that_a_default_or_a_key_fails_on_is_a_dead_letter() {
    let brokers = Brokers::new(1);
    let node = Node::new(
        "CREATE TABLE events (a String, b String, n Int64 DEFAULT toInt64(a)) ENGINE = MergeTree ORDER BY toInt64(b)",
    )
    .await;
    brokers.send_texts(&[r#"{"a":"x","b":"1"}"#, r#"{"a":"7","b":"1"}"#, r#"{"a":"1","b":"x"}"#]);
    node.ingest(source(&brokers), 3).await;
    assert_eq!(node.numbers().await, [7]);
    assert_eq!(node.rows(DEAD_LETTERS, &["offset"]).await, ["0", "2"]);
}

#[tokio::test]
async fn a_missing_field_is_null_in_a_nullable_column_and_in_its_rollup_before_and_after_a_merge() {
    let brokers = Brokers::new(1);
    let node = Node::new(
        "CREATE TABLE events (x Nullable(Int64)) ENGINE = MergeTree ORDER BY tuple();
         CREATE MATERIALIZED VIEW totals ENGINE = SummingMergeTree ORDER BY one
           AS SELECT 1 AS one, ifNull(sum(x), 0) AS total, count(x) AS given, count() AS seen FROM events GROUP BY one",
    )
    .await;
    brokers.send_texts(&[r#"{"x":1}"#, r#"{"x":3}"#, "{}"]);
    node.ingest(Source { max_batch_rows: 1, ..source(&brokers) }, 3).await;
    for _ in ["before", "after"] {
        assert_eq!(node.rows("events", &["x"]).await, ["", "1", "3"]);
        assert_eq!(node.rows("totals", &["total", "given", "seen"]).await, ["4 2 3"]);
        for table in ["events", "totals"] {
            node.store.optimize(&node.table(table), None).await.unwrap();
        }
    }
}

#[tokio::test]
async fn a_batch_with_a_row_on_each_of_400_days_and_late_rows_are_all_stored_and_merged() {
    let brokers = Brokers::new(1);
    let node =
        Node::new("CREATE TABLE events (n Int64) ENGINE = MergeTree PARTITION BY toDate(n % 400) ORDER BY n").await;
    let days: Vec<_> = (0..400).map(|n| format!(r#"{{"n":{n}}}"#)).collect();
    brokers.send_texts(&[&days.join("\n")]);
    let late: Vec<_> = (1..=30).map(|n| 400 * n).collect();
    let producer = brokers.producer(&[]);
    late.iter().for_each(|&n| send_numbers(&producer, TOPIC, 1, n..n + 1));
    let stop = CancellationToken::new();
    tokio::join!(node.store.maintain(stop.clone()), async {
        node.ingest(Source { max_batch_rows: 1, ..source(&brokers) }, 31).await;
        until(|| (node.part_rows().len() < 415).then_some(()).ok_or_else(|| format!("{:?}", node.part_rows()))).await;
        stop.cancel();
    });
    assert_eq!(node.numbers().await, Vec::from_iter((0..400).chain(late)));
}
