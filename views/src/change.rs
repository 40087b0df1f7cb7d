//! New definitions, committed together with the history of the views that ask for it.

use std::sync::Arc;

use futures::{StreamExt, stream};
use rollhouse_config::{Change, Schema};
use rollhouse_storage::{Exclusive, Folding, Scan, Snapshot, Store};

use crate::trigger::Inserted;
use crate::{Insert, Prepared, Result};

impl Insert {
    /// Starts the commit that applies `change`, with its new views filled. `snapshot` is the one that `change` was
    /// planned on, taken while `exclusive` was held: so each row is counted once, and a crash leaves no half-filled view.
    pub async fn changing(
        store: &Store,
        exclusive: Exclusive,
        snapshot: &Arc<Snapshot>,
        change: Change,
    ) -> Result<Self> {
        // Definitions that could not be read back would keep the server from starting again.
        Schema::restore(&change.schema.stored(), change.schema.next_id())?;
        let schema = Arc::new(change.schema.clone());
        let mut insert = Self { schema: schema.clone(), exclusive: Some(exclusive), ..Self::under(store, snapshot) };
        insert.commit.schema = Some(change.schema);
        for view in change.populate.iter().filter_map(|name| schema.view(name)) {
            // A source that is new too has no parts here. Its history reaches this view down the chain.
            let table = schema.table(&view.source)?.clone();
            if snapshot.parts(table.id).is_empty() {
                continue;
            }
            tracing::info!(view = %view.name, "filling a new view from stored rows");
            let scan = Scan { folding: Folding::WithinPartitions, ..Scan::all(table) };
            let history = stream::iter(snapshot.scan(scan)?).flatten();
            let through_view = |_: &Self, rows| {
                let mut prepared = Prepared::default();
                prepared
                    .add_through_view(&schema, view, &Inserted { rows: &rows, virtual_columns: Vec::new() })
                    .map(|()| prepared)
            };
            insert.write_stream(history, through_view).await?;
        }
        Ok(insert)
    }
}
