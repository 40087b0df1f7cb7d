//! librdkafka's settings. Several of its defaults lose or repeat messages.

use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rollhouse_config::Source;

/// What every client of a cluster shares.
pub fn connection(brokers: &str) -> ClientConfig {
    let mut config = ClientConfig::new();
    config
        .set_log_level(RDKafkaLogLevel::Warning)
        .set("log_level", "4")
        .set("bootstrap.servers", brokers)
        .set("client.id", "rollhouse")
        .set("allow.auto.create.topics", "false")
        .set("isolation.level", "read_committed")
        .set("enable.metrics.push", "false")
        .set("socket.keepalive.enable", "true")
        .set("reconnect.backoff.max.ms", "2000");
    config
}

pub fn consumer(source: &Source, verify_checksums: bool) -> ClientConfig {
    // Some brokers sit out the whole wait even when a message arrives, so it has to be a small part of the interval.
    let fetch_wait = (source.flush_interval / 4).clamp(Duration::from_millis(10), Duration::from_millis(250));
    let mut config = connection(&source.brokers);
    config
        .set("group.id", &source.group)
        .set("enable.auto.commit", "false")
        .set("enable.auto.offset.store", "false")
        .set("auto.offset.reset", "error")
        // The group is never joined. This bounds how long offsets sent to it wait for a missing coordinator.
        .set("session.timeout.ms", "10000")
        // The only way to learn of transaction markers and compacted offsets at the end of a log.
        .set("enable.partition.eof", "true")
        .set("check.crcs", verify_checksums.to_string())
        .set("fetch.wait.max.ms", fetch_wait.as_millis().to_string())
        // A response is unpacked all at once, to about ten times its size, and should still be in the cache when it
        // is decoded. Brokers send a larger record batch regardless.
        .set("fetch.max.bytes", "1048576")
        // Pacing keeps the queue far below these, unless the reader stands still for many seconds.
        .set("queued.min.messages", "100000")
        .set("queued.max.messages.kbytes", "32768")
        .set("fetch.queue.backoff.ms", "10");
    config
}
