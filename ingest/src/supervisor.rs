//! Runs a source's lanes: as many as the load calls for, and none while an operator changes what they start from.

use std::future;
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::backoff::Backoff;
use crate::control::ControlError;
use crate::definition::Definition;
use crate::lane::Lane;
use crate::ledger;
use crate::progress::{Progress, Stage};
use crate::scaling::Scaling;
use crate::services::Services;

type HoldRequest = oneshot::Sender<DropGuard>;

#[derive(Clone)]
pub struct Supervisor {
    pub definition: Arc<Definition>,
    pub progress: Arc<Progress>,
    holds: mpsc::Sender<HoldRequest>,
}

impl Supervisor {
    /// The future runs the source until `stop`. Short of a `shutdown`, it also lasts until a hold is released, so that
    /// a source which takes its place starts from what the holder stores.
    pub fn new(
        definition: Definition,
        services: Arc<Services>,
        scaling: Scaling,
        stop: CancellationToken,
        shutdown: CancellationToken,
    ) -> (Self, impl Future<Output = ()>) {
        let (progress, definition) = (Arc::new(Progress::new(&definition.source)), Arc::new(definition));
        let (holds, requests) = mpsc::channel(1);
        let first = Lane {
            index: 0,
            count: 1,
            is_paused: false,
            definition: definition.clone(),
            services,
            progress: progress.clone(),
        };
        (Self { definition, progress, holds }, run_lanes(first, scaling, requests, stop, shutdown))
    }

    /// Has the lanes commit what they have in hand, and end. Once the guard is dropped, they start from what is stored.
    pub async fn hold(&self) -> Result<DropGuard, ControlError> {
        let (request, granted) = oneshot::channel();
        // If this fails it drops the request, which fails the wait too.
        self.holds.send(request).await.ok();
        granted.await.map_err(|_| ControlError::unavailable("the source is stopping, or being replaced; try again"))
    }
}

/// A change in their number stops them all, since it deals the partitions anew.
async fn run_lanes(
    first: Lane,
    mut scaling: Scaling,
    mut holds: mpsc::Receiver<HoldRequest>,
    stop: CancellationToken,
    shutdown: CancellationToken,
) {
    let source = &first.definition.source;
    while let Some(is_paused) = stop.run_until_cancelled(is_paused(&first)).await {
        first.progress.set_paused(is_paused);
        let count = if is_paused { 1 } else { scaling.lanes() };
        first.progress.set_lanes(count);
        let activity = if is_paused { "paused" } else { "reading" };
        tracing::info!(source = source.name, topics = source.topics.join(","), consumers = count, "{activity}");
        let stop_lanes = stop.child_token();
        let lane = |index| Lane { index, count, is_paused, ..first.clone() };
        let lanes: JoinSet<()> = (0..count).map(|index| lane(index).run_until(stop_lanes.clone())).collect();
        let hold = tokio::select! {
            () = stop.cancelled() => None,
            () = lane_count_changed(&mut scaling, &first.progress), if !is_paused => None,
            Some(request) = holds.recv() => Some(request),
        };
        stop_lanes.cancel();
        lanes.join_all().await;
        first.progress.lanes_ended();
        if let Some(request) = hold {
            let released = CancellationToken::new();
            request.send(released.clone().drop_guard()).ok();
            shutdown.run_until_cancelled(released.cancelled()).await;
        }
    }
    first.progress.stopped();
}

async fn is_paused(lane: &Lane) -> bool {
    let mut backoff = Backoff::default();
    loop {
        match ledger::is_paused(&lane.services.store, &lane.definition.source.name).await {
            Ok(is_paused) => return is_paused,
            Err(error) => lane.progress.set_problem(lane.index, Stage::Run, error.to_string()),
        }
        sleep(backoff.next_pause()).await;
    }
}

async fn lane_count_changed(scaling: &mut Scaling, progress: &Progress) {
    if scaling.is_fixed() {
        return future::pending().await;
    }
    while !scaling.observe(progress.load()) {
        sleep(scaling.interval).await;
    }
}
