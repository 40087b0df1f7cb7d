//! Where reading starts, and what happens when the log does not go on from there.

use rdkafka::producer::Producer;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use rollhouse_config::{Connection, Source, StartAt};
use rollhouse_ingest::{Seek, SeekTarget};
use rollhouse_storage::{Commit, OffsetMove};

use crate::brokers::{Brokers, GROUP, PATIENCE, TOPIC, send_numbers};
use crate::node::{DEAD_LETTERS, EVENTS, Node, all, committed, problem, source, status, until};
use crate::recorder;

#[tokio::test]
async fn one_message_a_restart_and_one_more_are_two_rows() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    brokers.send_numbers(TOPIC, 1, 0..1);
    node.ingest(source(&brokers), 1).await;
    brokers.send_numbers(TOPIC, 1, 1..2);
    node.ingest(source(&brokers), 1).await;
    assert_eq!(node.numbers().await, [0, 1]);
}

#[tokio::test]
async fn several_consumers_share_several_topics_and_another_number_of_them_carries_on() {
    let (brokers, node) = (Brokers::of(3, 5), Node::new(EVENTS).await);
    brokers.mock().create_topic("more", 2, 1).unwrap();
    let with = |consumers| Source { topics: vec![TOPIC.into(), "more".into()], consumers, ..source(&brokers) };
    for (round, consumers) in [(0, Some(3)), (1000, Some(2)), (2000, None)] {
        brokers.send_numbers(TOPIC, 5, round..round + 600);
        brokers.send_numbers("more", 2, round + 600..round + 1000);
        assert_eq!(node.ingest(with(consumers), 1000).await.partitions.len(), 7);
    }
    assert_eq!(node.numbers().await, all(Some(0..3000)));
}

#[tokio::test]
async fn the_groups_offset_is_used_only_until_one_is_stored_and_is_kept_current() {
    let (brokers, node) = (Brokers::new(2), Node::new(EVENTS).await);
    brokers.send_numbers(TOPIC, 2, 0..8);
    brokers.set_group_offset(0, 3);
    node.ingest(source(&brokers), 5).await;
    assert_eq!(node.numbers().await, [1, 3, 5, 6, 7]);
    let offsets = || [brokers.group_offset(0), brokers.group_offset(1)];
    until(|| (offsets() == [Some(4); 2]).then_some(()).ok_or_else(|| format!("{:?}", offsets()))).await;

    brokers.set_group_offset(0, 0);
    brokers.send_numbers(TOPIC, 2, 8..9);
    node.ingest(source(&brokers), 1).await;
    assert_eq!(node.numbers().await, [1, 3, 5, 6, 7, 8]);
}

#[tokio::test]
async fn offsets_that_retention_removed_are_recorded_and_reading_resumes_at_the_logs_start() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    let source = Source { name: "retained".into(), ..source(&brokers) };
    brokers.send_numbers(TOPIC, 1, 0..10);
    node.ingest(source.clone(), 10).await;
    brokers.send_numbers(TOPIC, 1, 10..50);
    brokers.send_numbers(TOPIC, 1, 50..100);
    brokers.remove_before(50);

    let status = node.ingest(source.clone(), 50).await;
    assert_eq!(status.gaps.iter().map(|gap| (gap.expected, gap.resumed_at)).collect::<Vec<_>>(), [(10, 50)]);
    assert_eq!(recorder::counter("gaps_total", "retained"), 1);
    assert_eq!(node.ingest(source, 0).await.gaps, []);
    assert_eq!(node.numbers().await, all([0..10, 50..100]));
    assert_eq!(
        node.rows(DEAD_LETTERS, &["offset", "reason"]).await,
        ["10 gap: offsets 10 to 49 were removed before they were read; reading resumes at offset 50"]
    );
}

#[tokio::test]
async fn retention_that_overtakes_a_running_source_is_recorded_too() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    brokers.send_numbers(TOPIC, 1, 0..10);
    let sources = node.start(source(&brokers));
    committed(&sources, 10).await;

    let refusal = RDKafkaRespErr::RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR;
    brokers.mock().request_errors(RDKafkaApiKey::Fetch, &[refusal; 10_000]);
    brokers.send_numbers(TOPIC, 1, 10..50);
    brokers.send_numbers(TOPIC, 1, 50..55);
    brokers.remove_before(50);
    brokers.allow_fetches();

    assert_eq!(committed(&sources, 15).await.gaps.len(), 1);
    sources.shutdown().await;
    assert_eq!(node.numbers().await, all([0..10, 50..55]));
}

#[tokio::test]
async fn a_groups_offset_beyond_the_logs_end_is_recorded_and_the_log_is_read_from_its_start() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    brokers.send_numbers(TOPIC, 1, 0..3);
    brokers.set_group_offset(0, 40);
    let status = node.ingest(source(&brokers), 3).await;
    assert!(status.gaps[0].reason.contains("offset 40 is beyond the log's end, 3"), "{status:?}");
    assert_eq!(node.numbers().await, [0, 1, 2]);
    assert_eq!(node.rows(DEAD_LETTERS, &["offset"]).await, ["40"]);
}

/// The mock cluster cannot cut a log short, so this moves the stored offset of partition 0 beyond its end.
async fn read_beyond_the_end(node: &Node, brokers: &Brokers, from: i64, to: i64) {
    let stored = node.store.offsets(&brokers.cluster_id(), GROUP).await.unwrap();
    let (key, _) = stored.into_iter().find(|(key, _)| key.topic == TOPIC).unwrap();
    let offsets = vec![OffsetMove { key, from: Some(from), to }];
    node.store.commit(Commit { offsets, ..Commit::new(&node.store.snapshot()) }).await.unwrap();
}

#[tokio::test]
async fn a_log_cut_short_is_recorded_and_is_not_stored_again() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    brokers.send_numbers(TOPIC, 1, 0..10);
    node.ingest(source(&brokers), 10).await;
    read_beyond_the_end(&node, &brokers, 10, 15).await;
    let sources = node.start(source(&brokers));
    let gap = status(&sources, |status| !status.gaps.is_empty()).await.gaps.remove(0);
    assert_eq!((gap.expected, gap.resumed_at), (15, 10));
    brokers.send_numbers(TOPIC, 1, 10..20);
    committed(&sources, 10).await;
    sources.shutdown().await;
    assert_eq!(node.numbers().await, all(Some(0..20)));
}

#[tokio::test]
async fn a_halt_at_a_log_cut_short_holds_when_the_log_grows_again() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    brokers.send_numbers(TOPIC, 1, 0..10);
    node.ingest(source(&brokers), 10).await;
    read_beyond_the_end(&node, &brokers, 10, 15).await;
    let sources = node.start(Source { halt_on_gap: true, ..source(&brokers) });
    problem(&sources, "cut short").await;
    // Each new lag is a later survey's, so the first of them is over once the second shows.
    for (numbers, lag) in [(10..20, 5), (20..21, 6)] {
        brokers.send_numbers(TOPIC, 1, numbers);
        let status = status(&sources, |status| status.lag == lag || status.counters.messages > 0).await;
        assert!(status.problem.is_some_and(|problem| problem.contains("seek to offset 10")));
    }
    sources.seek("events", Seek { to: SeekTarget::Offset(10), topic: None, partition: None }).await.unwrap();
    assert_eq!(committed(&sources, 11).await.gaps.len(), 1);
    sources.shutdown().await;
    assert_eq!(node.numbers().await, all(Some(0..21)));
}

#[tokio::test]
async fn a_topic_made_again_is_read_from_its_start_though_the_offset_looks_valid() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    brokers.send_numbers(TOPIC, 1, 0..3);
    node.ingest(source(&brokers), 3).await;
    brokers.make_topic_again(1);
    brokers.send_numbers(TOPIC, 1, 3..10);

    let sources = node.start(source(&brokers));
    let gaps = committed(&sources, 7).await.gaps;
    assert!(gaps[0].reason.contains("deleted and made again"), "{gaps:?}");

    // And again while it is being read, with a partition more, and then one less.
    brokers.make_topic_again(2);
    brokers.send_numbers(TOPIC, 2, 10..50);
    committed(&sources, 47).await;

    brokers.make_topic_again(1);
    brokers.send_numbers(TOPIC, 1, 50..52);
    assert_eq!(committed(&sources, 49).await.partitions.len(), 1);
    status(&sources, |status| status.gaps.len() == 4).await;

    // The gap of the partition that is gone is recorded only once.
    sources.shutdown().await;
    assert_eq!(node.ingest(source(&brokers), 0).await.gaps, []);
    assert_eq!(node.numbers().await, all(Some(0..52)));
    assert_eq!(node.rows(DEAD_LETTERS, &["partition", "offset"]).await, ["0 20", "0 3", "0 7", "1 20"]);
}

#[tokio::test]
async fn transaction_markers_are_neither_lag_nor_loss() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    let producer = brokers.producer(&[("transactional.id", "writer")]);
    producer.init_transactions(PATIENCE).unwrap();
    for numbers in [0..3, 3..5] {
        producer.begin_transaction().unwrap();
        send_numbers(&producer, TOPIC, 1, numbers);
        producer.commit_transaction(PATIENCE).unwrap();
    }
    // The mock cluster leaves a marker's checksum at zero, which is damage like any other.
    let sources = node.start(source(&brokers));
    problem(&sources, "at offset 3: MessageSet at offset 3 (66 bytes) failed CRC32C check").await;
    sources.shutdown().await;
    assert_eq!(node.numbers().await, [0, 1, 2]);

    let connection = Connection { properties: vec![("check.crcs".into(), "false".into())], oauth: None };
    let unchecked = Source { connection, ..source(&brokers) };
    assert_eq!(node.ingest(unchecked.clone(), 2).await.partitions[0].offset, Some(7));

    // The last marker is behind the stored offset, so its removal is no gap.
    brokers.send_numbers(TOPIC, 1, 5..6);
    brokers.remove_before(7);
    assert_eq!(node.ingest(unchecked, 1).await.gaps, []);
    assert_eq!(node.numbers().await, all(Some(0..6)));
}

#[tokio::test]
async fn two_readers_of_the_same_offsets_store_each_message_once() {
    let (brokers, node) = (Brokers::new(2), Node::new(EVENTS).await);
    brokers.send_numbers(TOPIC, 2, 0..1000);
    let rivals = [70, 110].map(|max_batch_rows| node.start(Source { max_batch_rows, ..source(&brokers) }));
    for rival in &rivals {
        status(rival, |status| status.partitions.iter().filter(|partition| partition.offset == Some(500)).count() == 2)
            .await;
    }
    for rival in &rivals {
        rival.shutdown().await;
    }
    assert_eq!(node.numbers().await, all(Some(0..1000)));
}

#[tokio::test]
async fn latest_skips_only_what_was_there_at_the_first_start_and_yields_to_the_group() {
    let (brokers, node) = (Brokers::new(2), Node::new(EVENTS).await);
    let topics = vec!["^event.$".into(), "named".into()];
    let source = Source { topics, start_at: StartAt::Latest, consumers: Some(2), ..source(&brokers) };
    brokers.mock().create_topic("not-events", 1, 1).unwrap();
    brokers.send_numbers("not-events", 1, 100..105);
    brokers.send_numbers(TOPIC, 2, 0..10);
    brokers.set_group_offset(1, 4);
    let sources = node.start(source.clone());
    status(&sources, |status| status.counters.messages == 1).await;
    sources.shutdown().await;

    brokers.send_numbers(TOPIC, 2, 10..12);
    for (topic, first) in [("event2", 12), ("named", 16)] {
        brokers.mock().create_topic(topic, 2, 1).unwrap();
        brokers.send_numbers(topic, 2, first..first + 4);
    }
    node.ingest(source, 10).await;
    assert_eq!(node.numbers().await, all(Some(9..20)));
}

#[tokio::test]
async fn a_time_after_every_message_starts_at_the_end() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    brokers.send_at(1000, br#"{"n":0}"#, &[]);
    let sources = node.start(Source { start_at: StartAt::Time(2000), ..source(&brokers) });
    committed(&sources, 0).await;
    brokers.send_numbers(TOPIC, 1, 1..2);
    committed(&sources, 1).await;
    sources.shutdown().await;
    assert_eq!(node.numbers().await, [1]);
}
