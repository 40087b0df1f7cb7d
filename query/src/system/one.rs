//! `system.one`: a single row.

use super::{Reading, row, system_table};
use crate::Result;

system_table!("one");

static COLUMNS: [(&str, &str); 1] = [("dummy", "UInt8")];

async fn read(_: &Reading) -> Result<Vec<[String; 1]>> {
    Ok(vec![row![0]])
}
