//! Questions about topics and their logs. They have connections of their own, since a broker answers in order and a
//! consumer's connection is always waiting on a fetch. Every call here blocks.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use rdkafka::Offset;
use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};

use super::{
    ClientLog, Detached, Partition, REQUEST_TIMEOUT, TopicId, answered_offsets, cause, native, partition_list, settings,
};

/// One client for each broker list in use, however many sources read from it.
#[derive(Default)]
pub struct Clusters(Mutex<HashMap<String, Weak<Cluster>>>);

impl Clusters {
    pub fn get(&self, brokers: &str) -> KafkaResult<Arc<Cluster>> {
        let mut clusters = self.0.lock();
        if let Some(cluster) = clusters.get(brokers).and_then(Weak::upgrade) {
            return Ok(cluster);
        }
        let client = settings::connection(brokers).create_with_context(ClientLog::new(brokers))?;
        let cluster = Arc::new(Cluster { brokers: brokers.into(), client: Detached::new(client) });
        clusters.retain(|_, cluster| cluster.strong_count() > 0);
        clusters.insert(brokers.into(), Arc::downgrade(&cluster));
        Ok(cluster)
    }
}

pub struct Cluster {
    brokers: String,
    client: Detached<BaseConsumer<ClientLog>>,
}

pub struct TopicLayout {
    pub id: Option<TopicId>,
    /// Each partition, with its leader if it has one.
    pub partitions: Vec<(Partition, Option<i32>)>,
}

impl Cluster {
    /// Asks about `topic` first, as a remembered id may be that of a cluster which was at this address before.
    pub fn id(&self, topic: &str) -> Result<String, String> {
        self.client.fetch_metadata(Some(topic), REQUEST_TIMEOUT).map_err(|error| self.unreachable(&error))?;
        self.client
            .client()
            .fetch_cluster_id(REQUEST_TIMEOUT)
            .ok_or_else(|| format!("the brokers at {} give no cluster id; Kafka 0.11 or later is needed", self.brokers))
    }

    /// The outer error concerns the whole cluster, and the inner one only this topic.
    pub fn topic(&self, name: &Arc<str>) -> Result<Result<TopicLayout, String>, String> {
        let metadata =
            self.client.fetch_metadata(Some(name), REQUEST_TIMEOUT).map_err(|error| self.unreachable(&error))?;
        let missing = || format!("topic '{name}' does not exist at {}; it is read once it is created", self.brokers);
        let Some(topic) = metadata.topics().first() else { return Ok(Err(missing())) };
        match topic.error().map(RDKafkaErrorCode::from) {
            None => {}
            Some(RDKafkaErrorCode::UnknownTopicOrPartition) => return Ok(Err(missing())),
            Some(code) => return Ok(Err(format!("cannot read topic '{name}': {code}"))),
        }
        let partitions = topic.partitions().iter().map(|partition| {
            (Partition { topic: name.clone(), number: partition.id() }, Some(partition.leader()).filter(|id| *id >= 0))
        });
        let partitions: Vec<_> = partitions.collect();
        // The broker that has just answered is known to be up, unless it was reached by its bootstrap address alone.
        let answering = Some(metadata.orig_broker_id()).filter(|id| *id >= 0);
        let Some(broker) = answering.or_else(|| partitions.iter().find_map(|(_, leader)| *leader)) else {
            return Ok(Err(format!("no partition of topic '{name}' has a leader")));
        };
        let id = native::topic_id(self.client.client(), broker, name);
        Ok(id
            .map(|id| TopicLayout { id, partitions })
            .map_err(|error| format!("cannot look up topic '{name}' on broker {broker}: {}", self.explain(&error))))
    }

    /// The first offset that each log still holds.
    pub fn log_starts(&self, partitions: &[Partition]) -> Result<Vec<i64>, String> {
        self.offsets(partitions, Offset::Beginning)
    }

    /// The offset after the last one that can be read, which is never inside an open transaction.
    pub fn log_ends(&self, partitions: &[Partition]) -> Result<Vec<i64>, String> {
        self.offsets(partitions, Offset::End)
    }

    /// Passes on what the library has logged, which would otherwise pile up.
    pub fn drain_log(&self) {
        while self.client.poll(Duration::from_millis(1)).is_some() {}
    }

    fn offsets(&self, partitions: &[Partition], which: Offset) -> Result<Vec<i64>, String> {
        let offsets = partition_list(partitions.iter().map(|partition| (partition, which)))
            .and_then(|list| self.client.offsets_for_times(list, REQUEST_TIMEOUT))
            .and_then(|list| answered_offsets(&list))
            .map_err(|error| self.explain(&error))?;
        offsets.into_iter().collect::<Option<_>>().ok_or_else(|| "its answer has no offset".into())
    }

    fn unreachable(&self, error: &KafkaError) -> String {
        format!("cannot reach the brokers at {}: {}", self.brokers, self.explain(error))
    }

    fn explain(&self, error: &KafkaError) -> String {
        use RDKafkaErrorCode::{AllBrokersDown, BrokerTransportFailure, OperationTimedOut};
        self.drain_log();
        let vague =
            matches!(error.rdkafka_error_code(), Some(AllBrokersDown | BrokerTransportFailure | OperationTimedOut));
        self.client.context().connection_failure().filter(|_| vague).unwrap_or_else(|| cause(error))
    }
}
