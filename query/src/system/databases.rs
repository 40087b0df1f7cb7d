//! `system.databases`: their names.

use std::sync::Arc;

use rollhouse_storage::Snapshot;

use super::{row, system_table};
use crate::{Engine, Result};

system_table!("databases");

static COLUMNS: [(&str, &str); 2] = [("name", "String"), ("engine", "String")];

async fn read(_: &Engine, snapshot: &Arc<Snapshot>) -> Result<Vec<[String; 2]>> {
    Ok(snapshot.schema.databases().map(|name| row![name, "Atomic"]).collect())
}
