//! Background work: merges and TTL. It wakes when something is committed, a job ends, or a planned time comes.

mod plan;
mod policy;
mod rewrite;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use rollhouse_config::ObjectId;
use tokio::sync::{Notify, OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};
use tokio_util::sync::CancellationToken;

use self::plan::{Job, JobKind, Plan};
use self::policy::{LARGEST_MERGE_BYTES, is_mergeable};
use crate::{Error, Part, Result, Snapshot, Store, telemetry};

/// The last free slot takes no larger merge, so that new parts never wait behind large ones.
const SMALL_MERGE_BYTES: u64 = 256 << 20;
const LONGEST_BACKOFF_SECONDS: i64 = 64;
/// Timers do not follow the wall clock when it is set, so a long wait is cut into steps.
const LONGEST_SLEEP_SECONDS: i64 = 60;
/// Inserts slow down from this many parts in a partition, by this much for each further part, up to the limit.
const DELAY_FROM_PARTS: usize = 128;
const DELAY_PER_PART: Duration = Duration::from_millis(10);
const LONGEST_DELAY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Maintenance {
    /// For a reason to plan again other than a commit.
    pub wake: Notify,
    /// Background jobs share a table's lock, and `OPTIMIZE` takes it alone.
    table_locks: Mutex<HashMap<ObjectId, Weak<RwLock<()>>>>,
    /// By the key of each part that a failure holds back.
    failures: Mutex<HashMap<String, Failure>>,
}

struct Failure {
    message: String,
    is_damage: bool,
    backoff_seconds: i64,
    retry_at: i64,
}

/// No background job runs on a table while this lives.
struct Pause<'a> {
    guard: Option<OwnedRwLockWriteGuard<()>>,
    wake: &'a Notify,
}

impl Store {
    /// Runs until `stop` is cancelled or the store closes. Merges under way are abandoned.
    pub async fn maintain(&self, stop: CancellationToken) {
        let maintenance = &self.0.maintenance;
        let slots = std::thread::available_parallelism().map_or(2, |cores| (cores.get() / 2).clamp(2, 8));
        let mut commits = self.0.snapshots.subscribe();
        let mut running = FuturesUnordered::new();
        let mut busy_parts: HashSet<String> = HashSet::new();
        let (mut large_jobs, mut expiring) = (0, false);
        loop {
            let (snapshot, now) = (commits.borrow_and_update().clone(), self.now());
            let most_bytes = if large_jobs + 1 < slots { LARGEST_MERGE_BYTES } else { SMALL_MERGE_BYTES };
            let (jobs, review) = maintenance.plan(&snapshot, now, most_bytes, &busy_parts);
            drop(snapshot);
            for job in jobs {
                let has_room = running.len() < slots
                    && !(job.is_large() && large_jobs + 1 >= slots)
                    && !(job.kind == JobKind::Expire && expiring);
                let Some(turn) = has_room.then(|| maintenance.try_share(job.table.id)).flatten() else { continue };
                busy_parts.extend(job.parts.iter().map(|part| part.key().to_owned()));
                large_jobs += usize::from(job.is_large());
                expiring |= job.kind == JobKind::Expire;
                running.push(self.run(job, turn));
            }
            telemetry::merges_running(running.len());

            let sleep = review.map(|time| (time - now).clamp(1, LONGEST_SLEEP_SECONDS) as u64);
            tokio::select! {
                biased;
                () = stop.cancelled() => break,
                () = self.0.closing.cancelled() => break,
                Some((job, result)) = running.next() => {
                    job.parts.iter().for_each(|part| _ = busy_parts.remove(part.key()));
                    large_jobs -= usize::from(job.is_large());
                    expiring &= job.kind != JobKind::Expire;
                    maintenance.record(&job, result, self.now());
                }
                _ = commits.changed() => {}
                () = maintenance.wake.notified() => {}
                () = tokio::time::sleep(Duration::from_secs(sleep.unwrap_or(0))), if sleep.is_some() => {}
            }
        }
        telemetry::merges_running(0);
    }

    /// What background work is failing on now.
    pub fn problems(&self) -> Vec<String> {
        let failures = self.0.maintenance.failures.lock();
        failures.values().map(|failure| failure.message.clone()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Waits for up to a second while a partition of one of the tables has too many parts. It never fails an insert.
    pub async fn wait_for_merges(&self, tables: &[ObjectId]) {
        let excess_parts = |snapshot: &Snapshot| {
            let partitions = tables.iter().flat_map(|&table| snapshot.partitions(table));
            let counts = partitions.map(|parts| parts.iter().filter(|part| is_mergeable(part.bytes)).count());
            counts.max().unwrap_or(0).saturating_sub(DELAY_FROM_PARTS)
        };
        let mut commits = self.0.snapshots.subscribe();
        let excess = excess_parts(&self.snapshot());
        if excess > 0 {
            let (delay, started) = (DELAY_PER_PART.saturating_mul(excess as u32).min(LONGEST_DELAY), Instant::now());
            _ = tokio::time::timeout(delay, commits.wait_for(|snapshot| excess_parts(snapshot) == 0)).await;
            telemetry::insert_delayed(started.elapsed());
        }
    }

    #[cfg(test)]
    pub(crate) fn due_jobs(&self) -> usize {
        Plan::new(&self.snapshot(), self.now(), LARGEST_MERGE_BYTES, &|_| true).jobs.len()
    }

    async fn run(&self, job: Job, _turn: OwnedRwLockReadGuard<()>) -> (Job, Result<()>) {
        let result = match job.kind {
            JobKind::Drop => self.replace_parts(&job.table, &job.parts, None).await,
            JobKind::Merge | JobKind::Expire => self.merge_parts(&job.table, &job.parts).await,
        };
        (job, result)
    }
}

impl Job {
    fn is_large(&self) -> bool {
        self.kind != JobKind::Drop && self.bytes() > SMALL_MERGE_BYTES
    }
}

impl Maintenance {
    /// The jobs that are due, and when to look again.
    fn plan(&self, snapshot: &Snapshot, now: i64, most_bytes: u64, busy: &HashSet<String>) -> (Vec<Job>, Option<i64>) {
        let mut failures = self.failures.lock();
        if !failures.is_empty() {
            let live: HashSet<_> = snapshot.all_parts().map(|part| part.key()).collect();
            failures.retain(|key, _| live.contains(key.as_str()));
        }
        let is_available = |part: &Part| {
            !busy.contains(part.key()) && failures.get(part.key()).is_none_or(|failure| failure.retry_at <= now)
        };
        let mut plan = Plan::new(snapshot, now, most_bytes, &is_available);
        failures.values().for_each(|failure| _ = plan.is_due(failure.retry_at));
        let Plan { jobs, review, .. } = plan;
        if !failures.is_empty() {
            // Work that is no longer wanted is no longer failing, but a damaged part stays damaged.
            let planned: HashSet<_> = jobs.iter().flat_map(|job| &job.parts).map(|part| part.key()).collect();
            failures.retain(|key, failure| {
                failure.is_damage || failure.retry_at > now || busy.contains(key) || planned.contains(key.as_str())
            });
        }
        (jobs, review)
    }

    fn record(&self, job: &Job, result: Result<()>, now: i64) {
        // After a conflict the snapshot has changed, and so will the plan.
        let Some(error) = result.err().filter(|error| !matches!(error, Error::Conflict(_))) else { return };
        let action = if job.kind == JobKind::Merge { "merge parts" } else { "remove expired rows" };
        let message = format!("cannot {action} of table {}: {error}", job.table.name);
        tracing::error!("{message}");
        // A damaged part is held back alone, so that the parts around it still merge.
        let is_blamed = |part: &&Arc<Part>| match &error {
            Error::Corrupt { part: damaged, .. } => *damaged == part.label(),
            _ => true,
        };
        let mut failures = self.failures.lock();
        let earlier =
            job.parts.iter().filter_map(|part| failures.get(part.key())).map(|failure| failure.backoff_seconds);
        let backoff_seconds = earlier.max().map_or(1, |seconds| (2 * seconds).min(LONGEST_BACKOFF_SECONDS));
        for part in job.parts.iter().filter(is_blamed) {
            let is_damage = matches!(error, Error::Corrupt { .. });
            let failure =
                Failure { message: message.clone(), is_damage, backoff_seconds, retry_at: now + backoff_seconds };
            failures.insert(part.key().to_owned(), failure);
        }
    }

    fn table_lock(&self, table: ObjectId) -> Arc<RwLock<()>> {
        let mut locks = self.table_locks.lock();
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(&table).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(table, Arc::downgrade(&lock));
        lock
    }

    fn try_share(&self, table: ObjectId) -> Option<OwnedRwLockReadGuard<()>> {
        self.table_lock(table).try_read_owned().ok()
    }

    /// Waits for the table's jobs to end.
    async fn pause_merges(&self, table: ObjectId) -> Pause<'_> {
        // Made before the wait, because jobs are turned away from its start, even if it is then given up.
        let mut pause = Pause { guard: None, wake: &self.wake };
        pause.guard = Some(self.table_lock(table).write_owned().await);
        pause
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.guard = None;
        self.wake.notify_one();
    }
}
