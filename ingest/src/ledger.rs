//! A lane's copy of the positions in the catalog, from which it makes the offset moves of each commit.
//!
//! The id of the topic that an offset belongs to is kept as a second offset, under the topic's name with a suffix
//! that no topic can have. So both change in one transaction, and both are fenced.

use std::collections::HashMap;

use rollhouse_storage::{OffsetMove, PartitionKey, Store};

use crate::kafka::{Partition, TopicId};

const TOPIC_ID_SUFFIX: &str = "#id";

/// The next offset to read, and the topic that it is an offset of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub offset: i64,
    pub topic_id: Option<TopicId>,
}

#[derive(Clone)]
pub struct Ledger {
    cluster: String,
    group: String,
    stored: HashMap<PartitionKey, i64>,
}

impl Ledger {
    pub async fn load(store: &Store, cluster: String, group: String) -> rollhouse_storage::Result<Self> {
        let stored = store.offsets(&cluster, &group).await?.into_iter().collect();
        Ok(Self { cluster, group, stored })
    }

    pub fn position(&self, partition: &Partition) -> Option<Position> {
        let stored = |suffix| self.stored.get(&self.key(partition, suffix)).copied();
        Some(Position { offset: stored("")?, topic_id: stored(TOPIC_ID_SUFFIX).map(TopicId) })
    }

    pub fn moves_to<'a>(&self, positions: impl IntoIterator<Item = (&'a Partition, Position)>) -> Vec<OffsetMove> {
        let mut moves = Vec::new();
        for (partition, position) in positions {
            let key = self.key(partition, "");
            moves.push(OffsetMove { from: self.stored.get(&key).copied(), to: position.offset, key });
            let key = self.key(partition, TOPIC_ID_SUFFIX);
            let from = self.stored.get(&key).copied();
            if let Some(TopicId(to)) = position.topic_id.filter(|id| from != Some(id.0)) {
                moves.push(OffsetMove { key, from, to });
            }
        }
        moves
    }

    pub fn committed(&mut self, moves: Vec<OffsetMove>) {
        self.stored.extend(moves.into_iter().map(|moved| (moved.key, moved.to)));
    }

    fn key(&self, partition: &Partition, suffix: &str) -> PartitionKey {
        PartitionKey {
            cluster: self.cluster.clone(),
            group: self.group.clone(),
            topic: format!("{}{suffix}", partition.topic),
            partition: partition.number,
        }
    }
}
