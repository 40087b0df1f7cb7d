//! Replaces parts by their merge, or by nothing, and `OPTIMIZE`, which does so until each partition is one part.

use std::sync::Arc;
use std::time::Instant;

use futures::StreamExt;
use rollhouse_config::Table;

use crate::commit::same_layout;
use crate::part::{Place, write_file};
use crate::partition::Partition;
use crate::scan::merged_rows;
use crate::ttl::{Expiry, expiry_depends_on_fold, rules_fingerprint};
use crate::{Commit, Conflict, Error, NewPart, Part, Result, Store, telemetry};

/// Bounds the memory of one merge, which holds a granule of each part.
const MOST_PARTS_PER_OPTIMIZE: usize = 128;

impl Store {
    /// Merges what each partition holds now, or only the given one, into one part without its expired rows.
    pub async fn optimize(&self, table: &Arc<Table>, partition_id: Option<&str>) -> Result<()> {
        let _turn = self.0.maintenance.pause_merges(table.id).await;
        let (horizon, started) = (self.snapshot().last_commit, self.now());
        loop {
            let snapshot = self.snapshot();
            let table = snapshot.schema.table_by_id(table.id).ok_or(Conflict::DefinitionsChanged)?;
            let rules = rules_fingerprint(table);
            let cutoff = started.min(self.now());
            let has_expired = |part: &Part| rules != 0 && (part.expiry.rules != rules || part.expiry.first <= cutoff);
            let mut chosen = snapshot.partitions(table.id).filter(|parts| {
                let is_done =
                    parts.get(1).is_none_or(|second| second.first_commit > horizon) && !has_expired(&parts[0]);
                partition_id.is_none_or(|id| id == parts[0].partition_id)
                    && parts[0].first_commit <= horizon
                    && !is_done
            });
            let Some(parts) = chosen.next() else { return Ok(()) };
            // With more parts than one merge takes, the smallest run goes first, so that few rows are rewritten twice.
            let width = parts.len().min(MOST_PARTS_PER_OPTIMIZE);
            let runs = parts.windows(width).filter(|run| run[0].first_commit <= horizon);
            let run = runs.min_by_key(|run| run.iter().map(|part| part.bytes).sum::<u64>()).unwrap_or(parts);
            match self.merge_parts(table, run).await {
                Ok(()) | Err(Error::Conflict(_)) => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// The parts are adjacent in one partition.
    pub(crate) async fn merge_parts(&self, table: &Arc<Table>, parts: &[Arc<Part>]) -> Result<()> {
        let started = Instant::now();
        let merged = async { self.replace_parts(table, parts, self.write_merged(table, parts).await?).await };
        let result = merged.await;
        telemetry::merge_ended(&result, started.elapsed());
        result
    }

    /// Commits under whatever the definitions are now, provided that this table's layout and TTL are the same.
    pub(super) async fn replace_parts(&self, table: &Table, parts: &[Arc<Part>], by: Option<NewPart>) -> Result<()> {
        let exclusive = self.exclusive().await;
        let snapshot = self.snapshot();
        let is_same = |now: &&Arc<Table>| same_layout(table, now) && rules_fingerprint(table) == rules_fingerprint(now);
        snapshot.schema.table_by_id(table.id).filter(is_same).ok_or(Conflict::DefinitionsChanged)?;
        let commit = Commit { add: by.into_iter().collect(), retire: parts.to_vec(), ..Commit::new(&snapshot) };
        drop(snapshot);
        exclusive.commit(commit).await
    }

    async fn write_merged(&self, table: &Arc<Table>, parts: &[Arc<Part>]) -> Result<Option<NewPart>> {
        let (first, last) = (&parts[0], &parts[parts.len() - 1]);
        let level = parts.iter().map(|part| part.level + 1).fold(0, u32::max);
        let place = Place { first_commit: first.first_commit, last_commit: last.last_commit, level };
        let partition = Partition { id: first.partition_id.clone(), value: first.partition.clone() };
        let is_whole_partition =
            self.snapshot().partitions(table.id).any(|live| Arc::ptr_eq(&live[0], first) && live.len() == parts.len());
        let expire_by = (is_whole_partition || !expiry_depends_on_fold(table)).then(|| self.now());

        let (store, table, parts) = (self.clone(), table.clone(), parts.to_vec());
        self.on_blocking_thread(|stop| async move {
            let mut expiry = Expiry::new(&table);
            let rows = merged_rows(&table, &parts).await?.map(|rows| expiry.keep_unexpired(&table, rows?, expire_by));
            let expected_rows = parts.iter().map(|part| part.rows as usize).sum();
            let stored = write_file(&store.0.files, &table, rows, expected_rows, &stop).await?;
            let (table, created) = (table.id, store.now());
            Ok(stored.map(|stored| NewPart { table, partition, created, expiry, stored, place: Some(place) }))
        })
        .await
    }
}
