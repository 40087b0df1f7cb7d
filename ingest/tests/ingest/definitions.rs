//! Sources that come and go, and tables that change under them.

use std::sync::Arc;
use std::time::Duration;

use rollhouse_config::Source;
use rollhouse_ingest::Sources;

use crate::brokers::{Brokers, GROUP, TOPIC};
use crate::node::{DEAD_LETTERS, EVENTS, Node, all, committed, config, problem, source, status, until};

const VIEW: &str = "CREATE MATERIALIZED VIEW feed TO events AS SELECT n FROM topic";

fn kafka_table(brokers: &Brokers, columns: &str, settings: &str) -> String {
    format!(
        "CREATE TABLE topic ({columns}) ENGINE = Kafka SETTINGS kafka_broker_list = '{}', kafka_topic_list = '{TOPIC}',
         kafka_group_name = '{GROUP}', kafka_format = 'JSONEachRow', {settings}",
        brokers.address
    )
}

#[tokio::test]
async fn a_kafka_table_reads_only_while_it_has_a_view_and_resumes_when_made_again() {
    let (brokers, node) = (Brokers::new(2), Node::new(EVENTS).await);
    let sources = Sources::start(node.store.clone(), Arc::default());
    node.define(&kafka_table(&brokers, "n Int64", "kafka_flush_interval_ms = 40")).await;
    brokers.send_numbers(TOPIC, 2, 0..10);
    assert!(sources.status().is_empty());
    node.define(VIEW).await;
    committed(&sources, 10).await;

    node.define("DROP VIEW feed; DROP TABLE topic").await;
    brokers.send_numbers(TOPIC, 2, 10..20);
    until(|| sources.status().is_empty().then_some(()).ok_or_else(|| "the source is still listed".into())).await;
    node.define(&kafka_table(&brokers, "extra String, n Int32", "kafka_flush_interval_ms = 40")).await;
    node.define(VIEW).await;
    committed(&sources, 10).await;
    sources.shutdown().await;
    assert_eq!(node.numbers().await, all(Some(0..20)));
}

#[tokio::test]
async fn rows_in_hand_when_the_last_view_goes_are_read_again() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    node.define(&kafka_table(&brokers, "n Int64", "kafka_flush_interval_ms = 3600000, kafka_max_block_size = 100"))
        .await;
    node.define(VIEW).await;
    brokers.send_more_than_can_be_fetched();
    let sources = Sources::start(node.store.clone(), Arc::default());
    status(&sources, |status| status.counters.messages == 100).await;
    node.define("DROP VIEW feed").await;
    sources.shutdown().await;

    brokers.allow_fetches();
    node.ingest(source(&brokers), 60).await;
    assert_eq!(node.numbers().await, all(Some(0..160)));
}

#[tokio::test]
async fn views_that_come_and_go_under_a_backlog_lose_and_repeat_nothing() {
    let (brokers, node) = (Brokers::new(2), Node::new(EVENTS).await);
    node.define(&kafka_table(&brokers, "n Int64", "kafka_flush_interval_ms = 40, kafka_max_block_size = 50")).await;
    node.define(VIEW).await;
    brokers.send_numbers(TOPIC, 2, 0..1500);
    let sources = Sources::start(node.store.clone(), Arc::default());
    let stored = || node.part_rows().iter().sum::<u64>();
    let mut round = 0;
    while stored() < 1500 {
        let before = stored();
        node.define(&format!("CREATE TABLE other_{round} (n Int64) ENGINE = Null")).await;
        if round % 4 == 3 {
            node.define(&format!("DROP VIEW feed; {VIEW}")).await;
        }
        until(|| (stored() > before).then_some(()).ok_or_else(|| format!("{:#?}", sources.status()))).await;
        round += 1;
    }
    sources.shutdown().await;
    assert_eq!(node.numbers().await, all(Some(0..1500)));
}

#[tokio::test]
async fn a_table_made_again_with_other_columns_gets_messages_decoded_for_them() {
    let (brokers, node) =
        (Brokers::new(1), Node::new("CREATE TABLE events (n Int8) ENGINE = MergeTree ORDER BY n").await);
    let sources = node.start(source(&brokers));
    committed(&sources, 0).await;
    node.define("DROP TABLE events").await;
    brokers.send_numbers(TOPIC, 1, 1000..1003);
    problem(&sources, "events").await;
    node.define(EVENTS).await;
    committed(&sources, 3).await;
    sources.shutdown().await;
    assert_eq!(node.numbers().await, [1000, 1001, 1002]);
    assert_eq!(node.rows(DEAD_LETTERS, &["reason"]).await, [""; 0]);
}

#[tokio::test]
async fn a_reload_leaves_an_unchanged_source_alone_and_a_renamed_one_resumes() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    brokers.send_numbers(TOPIC, 1, 0..10);
    let sources = node.start(source(&brokers));
    committed(&sources, 10).await;
    sources.configure(config(source(&brokers)));
    assert_eq!(sources.status()[0].counters.messages, 10);

    sources.configure(config(Source {
        name: "renamed".into(),
        flush_interval: Duration::from_millis(20),
        ..source(&brokers)
    }));
    brokers.send_numbers(TOPIC, 1, 10..20);
    let status = status(&sources, |status| status.partitions.first().is_some_and(|only| only.offset == Some(20))).await;
    sources.shutdown().await;
    assert_eq!(status.name, "renamed");
    assert_eq!(node.numbers().await, all(Some(0..20)));
}
