//! Whether a source is paused, kept as an offset of 1 or 0 under its name and a cluster that cannot exist.

use rollhouse_storage::{OffsetMove, PartitionKey, Result, Store};

use crate::ledger::commit_moves;

const CLUSTER: &str = "";
const GROUP: &str = "#paused";

pub async fn is_paused(store: &Store, source: &str) -> Result<bool> {
    Ok(stored(store, source).await? == Some(1))
}

pub async fn set_paused(store: &Store, source: &str, paused: bool) -> Result<()> {
    let key = PartitionKey { cluster: CLUSTER.into(), group: GROUP.into(), topic: source.into(), partition: 0 };
    loop {
        let moved = OffsetMove { key: key.clone(), from: stored(store, source).await?, to: paused.into() };
        if commit_moves(store, vec![moved]).await? {
            return Ok(());
        }
    }
}

async fn stored(store: &Store, source: &str) -> Result<Option<i64>> {
    Ok(store.offsets(CLUSTER, GROUP).await?.into_iter().find(|(key, _)| key.topic == source).map(|(_, flag)| flag))
}
