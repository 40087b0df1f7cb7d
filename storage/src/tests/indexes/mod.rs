//! Skip indexes and the primary index: that they never change an answer, and that they do skip.

mod answers;
mod pruning;
mod stored;

use super::fixture::{Fixture, read};
use crate::{Folding, Scan};

impl Fixture {
    /// The rows that match, once it is checked that they are the same without skip indexes.
    async fn matching(&self, filter: &str) -> Vec<String> {
        let (snapshot, scan) = (self.store.snapshot(), self.scan(Folding::WithinPartitions, filter));
        let rows = read(&snapshot, scan.clone()).await.unwrap();
        assert_eq!(rows, read(&snapshot, Scan { use_skip_indexes: false, ..scan }).await.unwrap(), "{filter}");
        rows
    }

    /// Each step as `name kept/of`, in granules.
    async fn steps(&self, filter: &str) -> Vec<String> {
        let steps = self.store.snapshot().explain(self.scan(Folding::WithinPartitions, filter)).await.unwrap();
        let steps = steps.into_iter().map(|step| (step.name.unwrap_or(step.kind.into()), step.granules));
        steps.map(|(name, (kept, of))| format!("{name} {kept}/{of}")).collect()
    }

    async fn granules_read(&self, filter: &str) -> usize {
        let steps = self.store.snapshot().explain(self.scan(Folding::WithinPartitions, filter)).await.unwrap();
        steps.last().unwrap().granules.0
    }
}
