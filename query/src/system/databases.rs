//! `system.databases`: their names.

use super::{Reading, row, system_table};
use crate::Result;

system_table!("databases");

static COLUMNS: [(&str, &str); 2] = [("name", "String"), ("engine", "String")];

async fn read(Reading { snapshot, .. }: &Reading) -> Result<Vec<[String; 2]>> {
    Ok(snapshot.schema.databases().map(|name| row![name, "Atomic"]).collect())
}
