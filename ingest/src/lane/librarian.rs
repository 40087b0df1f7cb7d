//! Gets the schemas that the reader asks for, however long that takes.

use std::future;

use rollhouse_formats::SchemaId;
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::reader::ReaderHandle;
use super::{Lane, Restart};
use crate::backoff::Backoff;
use crate::progress::Stage;
use crate::registry::{self, RegistryClient};

/// Never ends.
pub async fn serve(
    lane: &Lane,
    registry: Option<&RegistryClient>,
    mut requests: mpsc::UnboundedReceiver<SchemaId>,
    reader: &ReaderHandle,
) -> Restart {
    while let Some(id) = requests.recv().await {
        let mut backoff = Backoff::default();
        let verdict = loop {
            match registry::look_up(registry, id).await {
                Ok(verdict) => break verdict,
                Err(problem) => lane.progress.set_problem(lane.index, Stage::Registry, problem),
            }
            sleep(backoff.next_pause()).await;
        };
        lane.progress.clear_problem(lane.index, Stage::Registry);
        reader.schema(verdict);
    }
    future::pending().await
}
