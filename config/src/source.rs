//! Kafka topics that feed a table, whether from a `[[source]]` or from `ENGINE = Kafka`.

use std::time::Duration;

use rollhouse_sql::{ErrorKind, Result, TableName};

const DEFAULT_BROKER_PORT: u16 = 9092;
const MAX_TOPIC_NAME_BYTES: usize = 249;
const MAX_FLUSH_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);
/// Each consumer is a thread.
const MAX_CONSUMERS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub name: String,
    pub table: TableName,
    /// `host:port`, with commas between.
    pub brokers: String,
    pub topics: Vec<String>,
    pub group: String,
    pub flush_interval: Duration,
    pub max_batch_rows: usize,
    pub max_batch_bytes: usize,
    /// `None` leaves the number to the machine's size.
    pub consumers: Option<usize>,
}

impl Source {
    /// The defaults. Brokers and topics have none.
    pub(crate) fn new(name: String, table: TableName) -> Self {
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
        }
    }

    /// Adds a comma-separated list.
    pub(crate) fn add_brokers(&mut self, list: &str) -> Result<()> {
        for broker in list.split(',').map(str::trim) {
            if broker_address(broker).is_none() {
                return Err(ErrorKind::Invalid.error(format!(
                    "`{broker}` is not a broker's address: write `host:port`, with commas between brokers"
                )));
            }
            if !self.brokers.is_empty() {
                self.brokers.push(',');
            }
            self.brokers.push_str(broker);
        }
        Ok(())
    }

    /// Adds a comma-separated list.
    pub(crate) fn add_topics(&mut self, list: &str) -> Result<()> {
        for topic in list.split(',').map(str::trim) {
            if topic.starts_with('^') {
                let message = format!("topic patterns such as `{topic}` are not supported: list the topics by name");
                return Err(ErrorKind::Unsupported.error(message));
            }
            if !is_plain_name(topic) || topic.len() > MAX_TOPIC_NAME_BYTES {
                return Err(ErrorKind::Invalid.error(format!(
                    "`{topic}` is not a topic name: use 1 to {MAX_TOPIC_NAME_BYTES} letters, digits, `.`, `_` and `-`"
                )));
            }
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

    pub(crate) fn check_format(format: &str) -> Result<()> {
        if ["json", "JSONEachRow", "JSONLines", "NDJSON"].iter().any(|name| name.eq_ignore_ascii_case(format)) {
            return Ok(());
        }
        let message = format!("the message format `{format}` is not supported: only JSON (`JSONEachRow`) is read");
        Err(ErrorKind::Unsupported.error(message))
    }

    /// Refuses a source that has another's name, or that would move another's offsets.
    pub fn check_against<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> Result<()> {
        for other in others {
            if self.name == other.name {
                let message = format!("two sources are called `{}`: give each its own name", self.name);
                return Err(ErrorKind::AlreadyExists.error(message));
            }
            let shares_brokers = self.addresses().any(|ours| other.addresses().any(|theirs| ours == theirs));
            let shared_topic = self.topics.iter().find(|topic| other.topics.contains(topic));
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

    fn addresses(&self) -> impl Iterator<Item = (String, u16)> {
        self.brokers.split(',').filter_map(broker_address)
    }
}

fn broker_address(broker: &str) -> Option<(String, u16)> {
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

fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}
