//! `system.one`: a single row.

use std::sync::Arc;

use rollhouse_storage::Snapshot;

use super::{row, system_table};
use crate::{Engine, Result};

system_table!("one");

static COLUMNS: [(&str, &str); 1] = [("dummy", "UInt8")];

async fn read(_: &Engine, _: &Arc<Snapshot>) -> Result<Vec<[String; 1]>> {
    Ok(vec![row![0]])
}
