//! Passes librdkafka's complaints on to `tracing`, without the flood that an outage makes of them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::KafkaError;
use rollhouse_config::{Connection, Secret};
use tokio::sync::Notify;

const QUIET_TIME: Duration = Duration::from_secs(60);
/// As in syslog. Below `INFO`, the library may print what it sends to log in.
const WARNING: i32 = 4;
const INFO: i32 = 6;
/// What the names of properties that hold a secret have in them.
const SECRET_WORDS: [&str; 4] = ["password", "secret", "passphrase", "key.pem"];

pub struct ClientLog {
    client: String,
    /// A broker's own words reach the log, and may quote what it was sent.
    secrets: Vec<Secret>,
    /// When each of the library's facilities last reached the log as a warning.
    warned: Mutex<HashMap<String, Instant>>,
    connection_failure: Mutex<Option<ConnectionFailure>>,
    connection_failed: Notify,
}

struct ConnectionFailure {
    line: String,
    level: i32,
    time: Instant,
}

impl ClientLog {
    pub fn new(client: &str, connection: &Connection) -> Self {
        let secrets = connection
            .properties
            .iter()
            .filter(|(name, value)| SECRET_WORDS.iter().any(|word| name.contains(word)) && !value.expose().is_empty());
        Self {
            client: client.into(),
            secrets: secrets.map(|(_, value)| value.clone()).collect(),
            warned: Mutex::default(),
            connection_failure: Mutex::default(),
            connection_failed: Notify::new(),
        }
    }

    pub fn record(&self, facility: &str, line: &str) {
        self.record_at(WARNING, facility, line);
    }

    pub fn record_at(&self, level: i32, facility: &str, line: &str) {
        if level > INFO {
            return;
        }
        // Lines start with the name of the library's thread: "[thrd:main]: ".
        let line = line.strip_prefix("[thrd:").and_then(|rest| rest.split_once("]: ")).map_or(line, |(_, rest)| rest);
        let line = self.secrets.iter().fold(line.to_owned(), |line, secret| line.replace(secret.expose(), "[HIDDEN]"));
        if facility == "FAIL" {
            let mut last = self.connection_failure.lock();
            // A refused login says more than the hang-up that follows it.
            if last.as_ref().is_none_or(|last| level <= last.level.max(WARNING) || last.time.elapsed() > QUIET_TIME) {
                *last = Some(ConnectionFailure { line: line.clone(), level, time: Instant::now() });
            }
            self.connection_failed.notify_one();
        }
        // "ERROR" repeats what another facility has just said.
        if level <= WARNING && facility != "ERROR" && self.may_warn(facility, Instant::now()) {
            tracing::warn!(target: "librdkafka", client = self.client, facility, "{line}");
        } else {
            tracing::debug!(target: "librdkafka", client = self.client, facility, "{line}");
        }
    }

    /// Why a connection to a broker last failed. Requests themselves only say that they timed out.
    pub fn connection_failure(&self) -> Option<String> {
        self.connection_failure.lock().as_ref().map(|failure| failure.line.clone())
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
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        // The consumer's properties are given to the client that only asks questions too, which complains of them.
        self.record_at(if facility == "CONFWARN" { INFO } else { level as i32 }, facility, line);
    }

    fn error(&self, _error: KafkaError, reason: &str) {
        self.record("ERROR", reason);
    }
}

impl ConsumerContext for ClientLog {}

#[cfg(test)]
mod tests;
