//! Dead letters that are decoded again.

use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::BaseRecord;
use rollhouse_config::{Config, Source};
use rollhouse_formats::Mapping;
use rollhouse_ingest::{ReplayReport, SourceState, Sources};

use crate::brokers::{Brokers, TOPIC};
use crate::node::{DEAD_LETTERS, EVENTS, Node, all, committed, config, problem, source, until};

#[tokio::test]
async fn replays_of_two_sources_at_once_each_find_all_their_letters() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    brokers.send_texts(&["bad"; 5]);
    let mut both = Config::default();
    both.sources.extend(["a", "b"].map(|name| Source { name: name.into(), group: name.into(), ..source(&brokers) }));
    let sources = Sources::start(node.store.clone(), both.into());
    let is_read = || sources.status().iter().all(|status| status.counters.messages == 5);
    until(|| is_read().then_some(()).ok_or_else(|| format!("{:#?}", sources.status()))).await;
    node.store.optimize(&node.table(DEAD_LETTERS), None).await.unwrap();
    let (a, b) = tokio::join!(sources.replay("a"), sources.replay("b"));
    assert_eq!((a.unwrap().still_bad, b.unwrap().still_bad), (5, 5));
    sources.shutdown().await;
}

#[tokio::test]
async fn a_replay_tells_a_null_key_or_header_from_an_empty_one() {
    let brokers = Brokers::new(1);
    let node = Node::new(
        "CREATE TABLE events (text String, _key Nullable(String), _headers Map(String, Nullable(String)))
           ENGINE = MergeTree ORDER BY text;
         CREATE TABLE shown (line String) ENGINE = MergeTree ORDER BY line;
         CREATE MATERIALIZED VIEW showing TO shown
           AS SELECT concat(text, ' ', ifNull(_key, 'null'), ' ', ifNull(_headers['h'], 'null')) AS line FROM events;
         CREATE TABLE numbers (n Int64) ENGINE = Null;
         CREATE MATERIALIZED VIEW strict TO numbers AS SELECT toInt64(text) AS n FROM events",
    )
    .await;
    let producer = brokers.producer(&[]);
    for (payload, key, value) in [(r#"{"text":"a"}"#, None, Some("")), (r#"{"text":"b"}"#, Some(""), None)] {
        let headers = OwnedHeaders::new().insert(Header { key: "h", value });
        producer.send(BaseRecord { key, ..BaseRecord::to(TOPIC).payload(payload).headers(headers) }).unwrap();
    }
    let sources = node.start(source(&brokers));
    committed(&sources, 2).await;
    assert_eq!(sources.replay("events").await.unwrap().still_bad, 2);
    assert_eq!(node.rows(DEAD_LETTERS, &["encoding"]).await, ["utf-8", "utf-8, empty key, null header 0"]);
    node.define("DROP VIEW strict").await;
    sources.replay("events").await.unwrap();
    sources.shutdown().await;
    assert_eq!(node.rows("shown", &["line"]).await, ["a null ", "b  null"]);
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
