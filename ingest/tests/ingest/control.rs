//! Pause, resume, seek and replay.

use rollhouse_config::{Source, StartAt};
use rollhouse_formats::Mapping;
use rollhouse_ingest::{ControlError, ReplayReport, Seek, SeekTarget, SourceState};

use crate::brokers::{Brokers, TOPIC};
use crate::node::{DEAD_LETTERS, EVENTS, Node, all, committed, config, problem, source, status, until};

fn to(to: SeekTarget, partition: Option<i32>) -> Seek {
    Seek { to, topic: None, partition }
}

#[tokio::test]
async fn a_pause_shows_lag_and_holds_across_a_restart_and_a_seek() {
    let (brokers, node) = (Brokers::new(2), Node::new(EVENTS).await);
    brokers.send_numbers(TOPIC, 2, 0..10);
    let sources = node.start(source(&brokers));
    committed(&sources, 10).await;
    sources.pause("events").await.unwrap();
    assert_eq!(sources.pause("other").await, Err(ControlError::UnknownSource("other".into())));
    brokers.send_numbers(TOPIC, 2, 10..20);
    sources.shutdown().await;

    let sources = node.start(source(&brokers));
    status(&sources, |status| status.state == SourceState::Paused && status.lag == 10).await;
    let report = sources.seek("events", to(SeekTarget::Start(StartAt::Latest), None)).await.unwrap();
    assert_eq!((report.skipped, report.repeated, sources.status()[0].state), (10, 0, SourceState::Paused));
    until(|| (brokers.group_offset(1) == Some(10)).then_some(()).ok_or_else(|| "the group was not told".into())).await;
    brokers.send_numbers(TOPIC, 2, 20..24);
    sources.resume("events").await.unwrap();
    committed(&sources, 4).await;
    sources.shutdown().await;
    assert_eq!(node.numbers().await, all([0..10, 20..24]));
}

#[tokio::test]
async fn a_seek_under_load_repeats_exactly_what_it_says() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    brokers.send_numbers(TOPIC, 1, 0..2000);
    let sources = node.start(Source { max_batch_rows: 50, ..source(&brokers) });
    status(&sources, |status| status.counters.messages >= 100).await;
    for wrong in [to(SeekTarget::Offset(2001), None), to(SeekTarget::Offset(0), Some(1))] {
        assert!(matches!(sources.seek("events", wrong).await, Err(ControlError::Invalid(_))));
    }
    let report = sources.seek("events", to(SeekTarget::Offset(30), Some(0))).await.unwrap();
    assert!(report.warning.unwrap().contains("repeats their rows"));
    committed(&sources, 2000 + report.repeated).await;
    sources.shutdown().await;
    let mut expected = all([0..2000, 30..report.partitions[0].from.unwrap()]);
    expected.sort_unstable();
    assert_eq!(node.numbers().await, expected);
}

#[tokio::test]
async fn a_source_halts_at_a_gap_until_it_is_moved() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    let source = Source { halt_on_gap: true, ..source(&brokers) };
    brokers.send_numbers(TOPIC, 1, 0..10);
    node.ingest(source.clone(), 10).await;
    brokers.send_numbers(TOPIC, 1, 10..50);
    brokers.send_numbers(TOPIC, 1, 50..60);
    brokers.remove_before(50);
    let sources = node.start(source);
    let halted = problem(&sources, "halted at a gap: offsets 10 to 49 were removed").await;
    assert_eq!((halted.counters.messages, halted.partitions[0].offset), (0, Some(10)));
    assert_eq!(sources.seek("events", to(SeekTarget::Start(StartAt::Earliest), None)).await.unwrap().skipped, 40);
    committed(&sources, 10).await;
    sources.shutdown().await;
    assert_eq!(node.numbers().await, all([0..10, 50..60]));
}

#[tokio::test]
async fn rival_replays_store_each_mended_message_once_and_keep_all_else() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    brokers.send_texts(&["removed"]);
    brokers.remove_before(1);
    brokers.set_group_offset(0, 0);
    let wrapped: Vec<_> = (0..60).map(|n| format!(r#"{{"body":{{"n":{n}}}}}"#)).collect();
    brokers.send_texts(&wrapped.iter().map(String::as_str).chain([r#"{"body":{"n":"x"}}"#]).collect::<Vec<_>>());
    let small = Source { max_batch_rows: 20, ..source(&brokers) };
    node.ingest(Source { name: "other".into(), group: "other".into(), ..source(&brokers) }, 61).await;
    node.store.optimize(&node.table(DEAD_LETTERS), None).await.unwrap();
    let sources = node.start(small.clone());
    let rejected = committed(&sources, 61).await;
    assert!(rejected.problem.unwrap().contains("61 of the last 61 messages became dead letters"));
    node.store.optimize(&node.table(DEAD_LETTERS), None).await.unwrap();
    assert_eq!(sources.replay("events").await, Ok(ReplayReport { replayed: 0, rows: 0, still_bad: 61 }));

    sources.configure(config(Source { mapping: Mapping { root: vec!["body".into()], ..Mapping::default() }, ..small }));
    let (first, second) = tokio::join!(sources.replay("events"), sources.replay("events"));
    assert_eq!(first.unwrap().rows + second.unwrap().rows, 60);
    sources.shutdown().await;
    assert_eq!(node.numbers().await, all(Some(0..60)));
    let left = node.rows(DEAD_LETTERS, &["source", "offset", "reason"]).await;
    assert_eq!(left.len(), 2 + 61);
    assert!(
        left[0].starts_with("events 0 gap:") && left[1].starts_with("events 61") && left[1].contains('x'),
        "{left:?}"
    );
}

#[tokio::test]
async fn a_message_that_a_view_failed_on_is_replayed_with_its_time_and_headers() {
    let brokers = Brokers::new(1);
    let node = Node::new(
        "CREATE TABLE events (text String, _timestamp_ms DateTime64(3), _headers Map(String, String))
           ENGINE = MergeTree ORDER BY text;
         CREATE TABLE numbers (n Int64) ENGINE = Null;
         CREATE MATERIALIZED VIEW strict TO numbers AS SELECT toInt64(text) AS n FROM events",
    )
    .await;
    brokers.send_at(5000, br#"{"text":"1"}"#, &[("trace", b"a")]);
    brokers.send_at(6000, br#"{"text":"x"}"#, &[("trace", b"b"), ("trace", b"c")]);
    let sources = node.start(source(&brokers));
    committed(&sources, 2).await;
    assert_eq!(node.rows(DEAD_LETTERS, &["headers", "encoding"]).await, ["{trace: b, trace: c} utf-8"]);
    assert_eq!(sources.replay("events").await.unwrap().still_bad, 1);
    node.define("DROP VIEW strict").await;
    assert_eq!(sources.replay("events").await, Ok(ReplayReport { replayed: 1, rows: 1, still_bad: 0 }));
    sources.shutdown().await;
    assert_eq!(
        node.rows("events", &["text", "_timestamp_ms", "_headers"]).await,
        ["1 1970-01-01T00:00:05Z {trace: a}", "x 1970-01-01T00:00:06Z {trace: b, trace: c}"]
    );
    assert_eq!(node.rows(DEAD_LETTERS, &["reason"]).await, [""; 0]);
}

#[tokio::test]
async fn good_messages_clear_the_problem_of_mostly_dead_letters() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    brokers.send_texts(&["text"; 30]);
    let sources = node.start(source(&brokers));
    assert_eq!(problem(&sources, "became dead letters").await.state, SourceState::Running);
    brokers.send_numbers(TOPIC, 1, 0..30);
    assert_eq!(committed(&sources, 60).await.problem, None);
    sources.shutdown().await;
}
