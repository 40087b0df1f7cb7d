//! What ends a batch.

use std::time::Duration;

use rollhouse_config::Source;

use crate::brokers::{Brokers, TOPIC, send_numbers};
use crate::node::{DEAD_LETTERS, EVENTS, Node, all, committed, source, status};

fn never_on_time(brokers: &Brokers) -> Source {
    Source { flush_interval: Duration::from_secs(3600), ..source(brokers) }
}

#[tokio::test]
async fn one_message_and_then_silence_is_committed() {
    let (brokers, node) = (Brokers::new(3), Node::new(EVENTS).await);
    let sources = node.start(source(&brokers));
    for n in 0..3 {
        committed(&sources, n as u64).await;
        brokers.send_numbers(TOPIC, 3, n..n + 1);
    }
    committed(&sources, 3).await;
    assert_eq!(node.part_rows(), [1, 1, 1]);
    sources.shutdown().await;
}

#[tokio::test]
async fn a_backlog_is_cut_at_max_batch_rows_and_its_rest_does_not_wait() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    brokers.send_numbers(TOPIC, 1, 0..250);
    node.ingest(Source { max_batch_rows: 100, ..never_on_time(&brokers) }, 250).await;
    assert_eq!(node.part_rows(), [100, 100, 50]);
}

#[tokio::test]
async fn max_batch_bytes_covers_all_the_copies_in_hand_and_dead_letters() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    let source = Source { max_batch_bytes: 128 << 10, ..never_on_time(&brokers) };
    brokers.send_numbers(TOPIC, 1, 0..20_000);
    node.ingest(source.clone(), 20_000).await;
    let rows_that_fit = (32 << 10) / size_of::<i64>() as u64;
    let largest = node.part_rows().into_iter().max().unwrap();
    assert!((rows_that_fit * 9 / 10..rows_that_fit * 11 / 10).contains(&largest), "{:?}", node.part_rows());

    brokers.send_texts(&["x".repeat(20 << 10).as_str(); 6]);
    node.ingest(source, 6).await;
    assert_eq!(node.store.snapshot().parts(node.table(DEAD_LETTERS).id).len(), 3);
}

#[tokio::test]
async fn shutdown_commits_what_is_in_hand_even_with_the_broker_down() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    let source = Source { max_batch_rows: 100, ..never_on_time(&brokers) };
    brokers.send_more_than_can_be_fetched();
    let sources = node.start(source.clone());
    status(&sources, |status| status.counters.messages == 100).await;
    brokers.mock().broker_down(1).unwrap();
    sources.shutdown().await;
    assert_eq!(node.numbers().await, all(Some(0..150)));

    brokers.mock().broker_up(1).unwrap();
    brokers.allow_fetches();
    node.ingest(Source { max_batch_rows: 10, ..source }, 10).await;
    assert_eq!(node.numbers().await, all(Some(0..160)));
}

#[tokio::test]
async fn a_backlog_is_read_evenly_over_the_partitions() {
    const PARTITIONS: i64 = 8;
    const MESSAGES: i64 = 480_000;
    let (brokers, node) = (Brokers::new(PARTITIONS as i32), Node::new(EVENTS).await);
    // Record batches of 200 kB, so that no fetch has room for every partition.
    let producer = brokers.producer(&[("linger.ms", "10000"), ("queue.buffering.max.messages", "0")]);
    send_numbers(&producer, TOPIC, PARTITIONS, 0..MESSAGES);
    let half = Source { max_batch_rows: MESSAGES as usize / 2, consumers: Some(1), ..never_on_time(&brokers) };

    let sources = node.start(half);
    let first = status(&sources, |status| status.counters.messages > 0).await;
    sources.shutdown().await;
    assert!(first.partitions.iter().all(|partition| partition.offset >= Some(10_000)), "{first:#?}");
}
