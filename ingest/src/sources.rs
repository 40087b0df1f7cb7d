//! Keeps the running sources in step with the config file and the schema.

use std::num::NonZero;
use std::sync::Arc;
use std::{future, thread};

use parking_lot::Mutex;
use rollhouse_config::Source;
use rollhouse_storage::Store;
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::SourceStatus;
use crate::definition::Definition;
use crate::kafka::Clusters;
use crate::lane::Lane;
use crate::progress::Progress;
use crate::scaling::{OBSERVATION_INTERVAL, Scaling};

/// Every source of a server. They run until `shutdown`.
#[derive(Clone)]
pub struct Sources(Arc<Shared>);

struct Shared {
    store: Store,
    clusters: Arc<Clusters>,
    runtime: Handle,
    tasks: TaskTracker,
    stop: CancellationToken,
    roster: Mutex<Roster>,
}

#[derive(Default)]
struct Roster {
    configured: Vec<Source>,
    running: Vec<Running>,
    /// No longer wanted, and still committing what they have in hand.
    leaving: Vec<Running>,
}

struct Running {
    definition: Arc<Definition>,
    progress: Arc<Progress>,
    stop: CancellationToken,
    stopped: CancellationToken,
}

impl Sources {
    /// Runs `configured`, and every Kafka table for as long as it has a view. Must be called inside a tokio runtime.
    pub fn start(store: Store, configured: Vec<Source>) -> Self {
        let mut schema_changes = store.schema_changes();
        let shared = Arc::new(Shared {
            store,
            clusters: Arc::default(),
            runtime: Handle::current(),
            tasks: TaskTracker::new(),
            stop: CancellationToken::new(),
            roster: Mutex::new(Roster { configured, ..Roster::default() }),
        });
        shared.reconcile();
        let follower = shared.clone();
        shared.tasks.spawn(shared.stop.clone().run_until_cancelled_owned(async move {
            while schema_changes.changed().await.is_ok() {
                follower.reconcile();
            }
        }));
        Self(shared)
    }

    /// Replaces the sources of the config file. Those that are the same as before are not disturbed.
    pub fn configure(&self, configured: Vec<Source>) {
        self.0.roster.lock().configured = configured;
        self.0.reconcile();
    }

    /// In order of name.
    pub fn status(&self) -> Vec<SourceStatus> {
        self.0.roster.lock().running.iter().map(|running| running.progress.status()).collect()
    }

    /// Commits what is in hand and stops. Takes at most about six seconds, whatever the brokers and the disk do.
    pub async fn shutdown(&self) {
        self.0.stop.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }
}

impl Shared {
    fn reconcile(&self) {
        let Roster { configured, running, leaving } = &mut *self.roster.lock();
        if self.stop.is_cancelled() {
            return;
        }
        let wanted = Definition::all(configured, &self.store.snapshot().schema);
        leaving.retain(|source| !source.stopped.is_cancelled());
        leaving.extend(running.extract_if(.., |source| !wanted.contains(&source.definition)));
        leaving.iter().for_each(|source| source.stop.cancel());
        for definition in wanted {
            if !running.iter().any(|source| *source.definition == definition) {
                running.push(self.launch(Arc::new(definition), leaving));
            }
        }
        running.sort_by(|left, right| left.definition.source.name.cmp(&right.definition.source.name));
    }

    fn launch(&self, definition: Arc<Definition>, leaving: &[Running]) -> Running {
        let source = &definition.source;
        // It starts after those whose offsets or metrics it takes over, or their last commits would conflict with it.
        let predecessors: Vec<_> = leaving
            .iter()
            .filter(|old| old.definition.source.group == source.group || old.definition.source.name == source.name)
            .map(|old| old.stopped.clone())
            .collect();
        let progress = Arc::new(Progress::new(source));
        let lane = Lane {
            index: 0,
            count: 1,
            definition: definition.clone(),
            store: self.store.clone(),
            clusters: self.clusters.clone(),
            progress: progress.clone(),
        };
        let running =
            Running { definition, progress, stop: self.stop.child_token(), stopped: CancellationToken::new() };
        let (stop, stopped) = (running.stop.clone(), running.stopped.clone().drop_guard());
        let task = async move {
            for predecessor in predecessors {
                predecessor.cancelled().await;
            }
            run_lanes(lane, stop).await;
            drop(stopped);
        };
        self.tasks.spawn_on(task, &self.runtime);
        running
    }
}

/// Runs as many copies of `first` as the load calls for. A change stops them all, since it deals the partitions anew.
async fn run_lanes(first: Lane, stop: CancellationToken) {
    let source = &first.definition.source;
    let mut scaling = Scaling::new(source, thread::available_parallelism().map_or(1, NonZero::get));
    while !stop.is_cancelled() {
        let count = scaling.lanes();
        tracing::info!(source = source.name, topics = source.topics.join(","), consumers = count, "reading");
        let stop_lanes = stop.child_token();
        let lanes: JoinSet<()> =
            (0..count).map(|index| Lane { index, count, ..first.clone() }.run_until(stop_lanes.clone())).collect();
        stop.run_until_cancelled(lane_count_changed(&mut scaling, &first.progress)).await;
        stop_lanes.cancel();
        lanes.join_all().await;
        first.progress.lanes_ended();
    }
    first.progress.stopped();
}

async fn lane_count_changed(scaling: &mut Scaling, progress: &Progress) {
    if scaling.is_fixed() {
        return future::pending().await;
    }
    while !scaling.observe(progress.load()) {
        sleep(OBSERVATION_INTERVAL).await;
    }
}
