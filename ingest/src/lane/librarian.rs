//! Gets the schemas that the reader asks for, however long that takes. One that cannot be had holds up no other.

use std::collections::HashMap;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use rollhouse_formats::SchemaId;
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::reader::ReaderHandle;
use super::{Lane, Restart};
use crate::backoff::Backoff;
use crate::progress::Stage;
use crate::registry::{self, RegistryClient};

pub struct Librarian<'lane> {
    lane: &'lane Lane,
    registry: Option<&'lane RegistryClient>,
    problems: Mutex<HashMap<SchemaId, String>>,
}

impl<'lane> Librarian<'lane> {
    pub fn new(lane: &'lane Lane, registry: Option<&'lane RegistryClient>) -> Self {
        Self { lane, registry, problems: Mutex::default() }
    }

    /// Never ends. Each request that is open has a partition waiting for it, which bounds their number.
    pub async fn run(self, mut requests: mpsc::UnboundedReceiver<SchemaId>, reader: &ReaderHandle) -> Restart {
        let mut open = FuturesUnordered::new();
        loop {
            tokio::select! {
                Some(id) = requests.recv() => open.push(self.fetch(id, reader)),
                Some(()) = open.next() => {}
                else => return std::future::pending().await,
            }
        }
    }

    async fn fetch(&self, id: SchemaId, reader: &ReaderHandle) {
        let mut backoff = Backoff::default();
        loop {
            let outcome = registry::look_up(self.registry, id).await;
            self.report(id, outcome.as_ref().err());
            if let Ok(verdict) = outcome {
                return reader.schema(id, verdict);
            }
            sleep(backoff.next_pause()).await;
        }
    }

    fn report(&self, id: SchemaId, problem: Option<&String>) {
        let mut problems = self.problems.lock();
        problems.remove(&id);
        problems.extend(problem.map(|problem| (id, problem.clone())));
        match problems.values().min() {
            Some(problem) => self.lane.progress.set_problem(self.lane.index, Stage::Registry, problem.clone()),
            None => self.lane.progress.clear_problem(self.lane.index, Stage::Registry),
        }
    }
}
