//! Kafka topics that feed a table, whether from a `[[source]]` or from `ENGINE = Kafka`.

mod cluster;
pub(crate) mod connection;
pub(crate) mod properties;
mod registry;
mod schema_file;
mod start;

use std::time::Duration;

pub(crate) use cluster::Cluster;
pub use connection::{Connection, OAuth};
use regex::Regex;
pub(crate) use registry::http_url;
pub use registry::{Registry, RegistryAuth};
use rollhouse_formats::{AvroFormat, Mapping, MessageFormat, ProtobufFormat};
use rollhouse_sql::{ErrorKind, Result, TableName};
pub(crate) use schema_file::{SchemaEncoding, SchemaFile, SchemaFolder};
pub use start::StartAt;

use crate::secret::HIDDEN;

const DEFAULT_BROKER_PORT: u16 = 9092;
const MAX_TOPIC_NAME_BYTES: usize = 249;
const MAX_FLUSH_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);
/// Each consumer is a thread.
const MAX_CONSUMERS: usize = 256;

/// A host in lower case, and a port.
pub(crate) type Address = (String, u16);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub name: String,
    pub table: TableName,
    /// `host:port`, with commas between.
    pub brokers: String,
    /// One that starts with `^` is a regular expression.
    pub topics: Vec<String>,
    pub group: String,
    pub flush_interval: Duration,
    pub max_batch_rows: usize,
    pub max_batch_bytes: usize,
    /// `None` leaves the number to the machine's size.
    pub consumers: Option<usize>,
    pub format: MessageFormat,
    pub mapping: Mapping,
    pub connection: Connection,
    pub registry: Option<Registry>,
    /// Where to start with no offset stored here or committed by the group.
    pub start_at: StartAt,
    /// Whether to stop, rather than go on, when messages were removed before they were read.
    pub halt_on_gap: bool,
}

impl Source {
    /// The defaults. Brokers and topics have none.
    pub fn new(name: String, table: TableName) -> Self {
        Self {
            name,
            // From the table, so that a renamed source finds its offsets.
            group: format!("rollhouse.{}.{}", table.database, table.name),
            table,
            brokers: String::new(),
            topics: Vec::new(),
            flush_interval: Duration::from_secs(1),
            max_batch_rows: 1_000_000,
            max_batch_bytes: 64 << 20,
            consumers: None,
            format: MessageFormat::Json,
            mapping: Mapping::default(),
            connection: Connection::default(),
            registry: None,
            start_at: StartAt::Earliest,
            halt_on_gap: false,
        }
    }

    /// Adds a comma-separated list.
    pub(crate) fn add_brokers(&mut self, list: &str) -> Result<()> {
        broker_addresses(list)?;
        for broker in list.split(',').map(str::trim) {
            if !self.brokers.is_empty() {
                self.brokers.push(',');
            }
            // A scheme would make librdkafka ignore `security.protocol`.
            self.brokers.push_str(broker.rsplit("://").next().unwrap_or(broker));
        }
        Ok(())
    }

    /// Adds a comma-separated list. No topic's name holds a comma, so a pattern needs one only within brackets.
    pub(crate) fn add_topics(&mut self, list: &str) -> Result<()> {
        let mut depth = 0_usize;
        let is_separator = |letter| {
            match letter {
                '{' | '[' => depth += 1,
                '}' | ']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            letter == ',' && depth == 0
        };
        for topic in list.split(is_separator).map(str::trim) {
            check_topic(topic)?;
            if !self.topics.iter().any(|known| known == topic) {
                self.topics.push(topic.to_owned());
            }
        }
        Ok(())
    }

    pub(crate) fn set_group(&mut self, group: &str) -> Result<()> {
        if group.trim().is_empty() || group.contains(char::is_control) {
            let message = format!("{group:?} is not a group name: give one, or leave it out to get `{}`", self.group);
            return Err(ErrorKind::Invalid.error(message));
        }
        self.group = group.to_owned();
        Ok(())
    }

    pub(crate) fn set_flush_interval(&mut self, interval: Duration) -> Result<()> {
        if !(Duration::from_millis(1)..=MAX_FLUSH_INTERVAL).contains(&interval) {
            return Err(ErrorKind::Invalid.error("the flush interval must be between 1 ms and 24 hours"));
        }
        self.flush_interval = interval;
        Ok(())
    }

    pub(crate) fn set_consumers(&mut self, consumers: usize) -> Result<()> {
        if !(1..=MAX_CONSUMERS).contains(&consumers) {
            return Err(ErrorKind::Invalid.error(format!("the number of consumers must be 1 to {MAX_CONSUMERS}")));
        }
        self.consumers = Some(consumers);
        Ok(())
    }

    pub(crate) fn needs_registry(&self) -> bool {
        matches!(
            self.format,
            MessageFormat::Avro(AvroFormat::Registry) | MessageFormat::Protobuf(ProtobufFormat::Registry)
        )
    }

    /// Refuses a source that has another's name, or that would move another's offsets.
    pub fn check_against<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> Result<()> {
        for other in others {
            if self.name == other.name {
                let message = format!("two sources are called `{}`: give each its own name", self.name);
                return Err(ErrorKind::AlreadyExists.error(message));
            }
            let shares_brokers = self.addresses().any(|ours| other.addresses().any(|theirs| ours == theirs));
            let mut topics = self.topics.iter().chain(&other.topics);
            let shared_topic = topics.find(|topic| self.reads(topic) && other.reads(topic));
            if let Some(topic) = shared_topic.filter(|_| shares_brokers && self.group == other.group) {
                return Err(ErrorKind::Invalid.error(format!(
                    "the sources `{}` and `{}` both read the topic `{topic}` as the group `{}`, so each would get \
                     only some of its messages: give one of them another group",
                    other.name, self.name, self.group
                )));
            }
        }
        Ok(())
    }

    /// `topic` is a name, or a pattern that only the very same pattern is known to cover.
    fn reads(&self, topic: &str) -> bool {
        let matches = |own: &str| own.starts_with('^') && Regex::new(own).is_ok_and(|own| own.is_match(topic));
        self.topics.iter().any(|own| own == topic || (!topic.starts_with('^') && matches(own)))
    }

    fn addresses(&self) -> impl Iterator<Item = Address> {
        self.brokers.split(',').filter_map(broker_address)
    }
}

fn check_topic(topic: &str) -> Result<()> {
    let mistake = match topic.starts_with('^').then(|| Regex::new(topic)) {
        Some(Ok(_)) => return Ok(()),
        Some(Err(error)) => format!("regular expression: {}", error.to_string().lines().last().unwrap_or_default()),
        None if is_plain_name(topic) && topic.len() <= MAX_TOPIC_NAME_BYTES => return Ok(()),
        None => format!(
            "topic name: use 1 to {MAX_TOPIC_NAME_BYTES} letters, digits, `.`, `_` and `-`, or start a pattern with `^`"
        ),
    };
    Err(ErrorKind::Invalid.error(format!("`{topic}` is not a {mistake}")))
}

/// Of a comma-separated list.
pub(crate) fn broker_addresses(list: &str) -> Result<Vec<Address>> {
    let address = |broker: &str| {
        // A connection string may have been pasted whole, with its password.
        let shown = if list.contains(['@', '=']) { HIDDEN } else { broker };
        broker_address(broker).ok_or_else(|| {
            ErrorKind::Invalid
                .error(format!("`{shown}` is not a broker's address: write `host:port`, with commas between brokers"))
        })
    };
    list.split(',').map(str::trim).map(address).collect()
}

pub(crate) fn csv_delimiter(text: &str) -> Result<u8> {
    match text.as_bytes() {
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => {
            Err(ErrorKind::Invalid.error(format!("{text:?} is not a delimiter: give one ASCII character, such as `;`")))
        }
    }
}

fn broker_address(broker: &str) -> Option<Address> {
    let broker = broker.to_ascii_lowercase();
    let broker = broker.strip_prefix("plaintext://").unwrap_or(&broker);
    let (host, port) = match broker.rsplit_once(':').filter(|_| !broker.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok()?),
        None => (broker, DEFAULT_BROKER_PORT),
    };
    let ipv6 = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let is_host = ipv6.map_or(is_plain_name(host), |address| address.parse::<std::net::Ipv6Addr>().is_ok());
    is_host.then(|| (host.to_owned(), port))
}

pub(crate) fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}
