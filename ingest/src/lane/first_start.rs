//! Settles what `start_at` means, once.
//!
//! The first time that a topic's name or a pattern is read, the offsets that it stands for are stored, all in one
//! commit with a mark that says so. Any partition without one has appeared since, and is read from its beginning.

use std::slice;
use std::sync::Arc;

use rollhouse_config::{Source, StartAt};
use rollhouse_storage::Store;

use crate::kafka::Cluster;
use crate::ledger::{Ledger, commit_moves};
use crate::topics::Topics;

/// The ledger, once it has the starts.
pub async fn settled_ledger(
    store: &Store,
    cluster: &Arc<Cluster>,
    cluster_id: &str,
    source: &Source,
) -> Result<Ledger, String> {
    loop {
        let ledger = Ledger::load(store, cluster_id, &source.group).await.map_err(|error| error.to_string())?;
        let unsettled = source.topics.iter().find(|entry| !ledger.has_settled(entry));
        let Some(entry) = unsettled.filter(|_| source.start_at != StartAt::Earliest).cloned() else {
            return Ok(ledger);
        };
        let start_at = source.start_at;
        let moves = cluster.ask(move |cluster| {
            let partitions = Topics::resolve(cluster, slice::from_ref(&entry))?.partitions(cluster)?;
            let unread = partitions.into_iter().map(|(partition, _)| partition);
            let unread: Vec<_> = unread.filter(|partition| !ledger.knows_topic(&partition.topic)).collect();
            let offsets = cluster.offsets_at(&unread, start_at);
            let offsets = offsets.map_err(|cause| format!("cannot find where to start in '{entry}': {cause}"))?;
            Ok(ledger.moves_to_settle(&entry, unread.iter().zip(offsets)))
        });
        // If another lane was quicker, its starts hold.
        let stored = commit_moves(store, moves.await?, &source.name, &[]).await;
        stored.map_err(|error| format!("cannot store where to start: {error}"))?;
    }
}
