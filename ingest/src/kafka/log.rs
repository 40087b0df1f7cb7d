//! Passes librdkafka's complaints on to `tracing`, without the flood that an outage makes of them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::KafkaError;
use tokio::sync::Notify;

const QUIET_TIME: Duration = Duration::from_secs(60);

pub struct ClientLog {
    client: String,
    /// When each of the library's facilities last reached the log as a warning.
    warned: Mutex<HashMap<String, Instant>>,
    connection_failure: Mutex<Option<String>>,
    connection_failed: Notify,
}

impl ClientLog {
    pub fn new(client: &str) -> Self {
        Self {
            client: client.into(),
            warned: Mutex::default(),
            connection_failure: Mutex::default(),
            connection_failed: Notify::new(),
        }
    }

    pub fn record(&self, facility: &str, line: &str) {
        // Lines start with the name of the library's thread: "[thrd:main]: ".
        let line = line.strip_prefix("[thrd:").and_then(|rest| rest.split_once("]: ")).map_or(line, |(_, rest)| rest);
        if facility == "FAIL" {
            *self.connection_failure.lock() = Some(line.into());
            self.connection_failed.notify_one();
        }
        // "ERROR" repeats what another facility has just said.
        if facility != "ERROR" && self.may_warn(facility, Instant::now()) {
            tracing::warn!(target: "librdkafka", client = self.client, facility, "{line}");
        } else {
            tracing::debug!(target: "librdkafka", client = self.client, facility, "{line}");
        }
    }

    /// Why a connection to a broker last failed. Requests themselves only say that they timed out.
    pub fn connection_failure(&self) -> Option<String> {
        self.connection_failure.lock().clone()
    }

    pub async fn connection_failed(&self) {
        self.connection_failed.notified().await;
    }

    fn may_warn(&self, facility: &str, now: Instant) -> bool {
        let mut warned = self.warned.lock();
        let quiet = warned.get(facility).is_some_and(|last| now < *last + QUIET_TIME);
        if !quiet {
            warned.insert(facility.into(), now);
        }
        !quiet
    }
}

impl ClientContext for ClientLog {
    fn log(&self, _level: RDKafkaLogLevel, facility: &str, line: &str) {
        self.record(facility, line);
    }

    fn error(&self, _error: KafkaError, reason: &str) {
        self.record("ERROR", reason);
    }
}

impl ConsumerContext for ClientLog {}

#[cfg(test)]
mod tests;
