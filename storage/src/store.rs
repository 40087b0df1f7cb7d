//! The handle to a data directory.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use futures::stream;
use object_store::local::LocalFileSystem;
use rollhouse_config::Schema;
use tokio::runtime::Handle;
use tokio::sync::{Mutex, watch};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::catalog::Catalog;
use crate::commit::Ledger;
use crate::directory::{Directory, catalog_path};
use crate::maintain::Maintenance;
use crate::part::{Files, write_file};
use crate::{Error, NewPart, Result, Snapshot, SortedRows, telemetry};

/// Gives the time in epoch seconds. It dates parts, and so drives merges and TTL.
pub type Clock = Arc<dyn Fn() -> i64 + Send + Sync>;

#[derive(Clone)]
pub struct Store(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub files: Arc<Files>,
    pub clock: Clock,
    /// Held through a commit, or through several by an `Exclusive`. Taken before `ledger`.
    pub commit_turn: Arc<Mutex<()>>,
    pub ledger: Mutex<Ledger>,
    pub snapshots: watch::Sender<Arc<Snapshot>>,
    pub maintenance: Maintenance,
    pub closing: CancellationToken,
    schema_versions: watch::Sender<u64>,
    directory: parking_lot::Mutex<Option<Directory>>,
}

impl Store {
    /// Locks the directory, checks the format version, and removes the files that a crash left behind.
    pub async fn open(data_dir: &Path) -> Result<Self> {
        let now = || SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs() as i64);
        Self::open_with_clock(data_dir, Arc::new(now)).await
    }

    pub async fn open_with_clock(data_dir: &Path, clock: Clock) -> Result<Self> {
        let path = data_dir.to_owned();
        let mut directory = spawn_blocking(move || Directory::lock(&path)).await??;
        let root = directory.parts.display().to_string();
        let disk = LocalFileSystem::new_with_prefix(&directory.parts)
            .map_err(|error| Error::unavailable(format_args!("use {root}"), error))?;
        let objects = Arc::new(disk.with_fsync(true));
        let files = Arc::new(Files { objects, root, runtime: Handle::current(), tasks: TaskTracker::new() });

        let mut catalog = Catalog::open(catalog_path(data_dir), directory.has_part_files()).await?;
        let snapshot = catalog.load(&files).await?;
        let live: HashSet<_> = snapshot.all_parts().map(|part| part.key().to_owned()).collect();
        let cleaned = spawn_blocking(move || {
            directory.remove_orphans(&live);
            directory
        });
        let directory = parking_lot::Mutex::new(Some(cleaned.await?));
        telemetry::opened(&snapshot);
        Ok(Self(Arc::new(Shared {
            files,
            clock,
            commit_turn: Arc::default(),
            ledger: Mutex::new(Ledger::new(catalog)),
            schema_versions: watch::Sender::new(snapshot.schema_version),
            snapshots: watch::Sender::new(Arc::new(snapshot)),
            maintenance: Maintenance::default(),
            closing: CancellationToken::new(),
            directory,
        })))
    }

    /// The stored definitions, or the built-in ones if there is no catalog. Changes nothing and takes no lock.
    pub async fn read_schema(data_dir: &Path) -> Result<Schema> {
        Catalog::read_schema(&catalog_path(data_dir)).await
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.0.snapshots.borrow().clone()
    }

    /// The schema version, which changes once a snapshot with the new definitions can be had.
    pub fn schema_changes(&self) -> watch::Receiver<u64> {
        self.0.schema_versions.subscribe()
    }

    /// Encodes the rows on a blocking thread, then writes and syncs the file.
    pub async fn write_part(&self, rows: SortedRows) -> Result<NewPart> {
        let SortedRows { table, partition, rows, expiry } = rows;
        let (files, id, count) = (self.0.files.clone(), table.id, rows.num_rows());
        let write = |stop| async move { write_file(&files, &table, stream::iter([Ok(rows)]), count, &stop).await };
        let stored = self.on_blocking_thread(write).await?.ok_or(Error::Format("a part must hold a row".into()))?;
        Ok(NewPart { table: id, partition, created: self.now(), expiry, stored, place: None })
    }

    /// Stops merges, waits for commits under way, and unlocks the directory. Snapshots can still be read.
    pub async fn close(&self) {
        self.0.closing.cancel();
        self.0.files.tasks.close();
        self.0.files.tasks.wait().await;
        let mut ledger = self.0.ledger.lock().await;
        ledger.closed = true;
        ledger.catalog.disconnect().await;
        self.0.directory.lock().take();
    }

    pub(crate) fn now(&self) -> i64 {
        (self.0.clock)()
    }

    pub(crate) fn publish(&self, snapshot: Arc<Snapshot>) {
        let version = snapshot.schema_version;
        self.0.snapshots.send_replace(snapshot);
        self.0.schema_versions.send_if_modified(|known| std::mem::replace(known, version) != version);
    }

    /// For work that computes between its reads and writes. Its token is cancelled if the caller
    /// gives up or the store closes.
    pub(crate) async fn on_blocking_thread<T, F>(&self, work: impl FnOnce(CancellationToken) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let stop = self.0.closing.child_token();
        let _stop_when_dropped = stop.clone().drop_guard();
        let (runtime, work) = (Handle::current(), work(stop));
        self.0.files.tasks.spawn_blocking(move || runtime.block_on(work)).await?
    }
}
