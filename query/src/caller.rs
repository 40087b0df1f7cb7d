//! What holds for one request, across all the snapshots that it takes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rollhouse_config::check_query_setting;
use rollhouse_sql::ast::{Literal, Setting};
use rollhouse_sql::{ErrorKind, Result};
use rollhouse_storage::ScanStats;

pub(crate) struct Caller {
    pub database: String,
    pub stats: Arc<ScanStats>,
    use_skip_indexes: AtomicBool,
}

impl Caller {
    pub fn new(database: &str) -> Self {
        Self { database: database.to_owned(), stats: Arc::default(), use_skip_indexes: true.into() }
    }

    /// A setting holds for the whole statement, wherever in it it stands.
    pub fn set(&self, setting: &Setting) -> Result<()> {
        if setting.name != "use_skip_indexes" {
            return check_query_setting(setting);
        }
        let is_on = match setting.value {
            Literal::UInt(flag @ (0 | 1)) => flag == 1,
            Literal::Bool(is_on) => is_on,
            _ => return Err(ErrorKind::Invalid.error("`use_skip_indexes` must be 0 or 1")),
        };
        self.use_skip_indexes.store(is_on, Ordering::Relaxed);
        Ok(())
    }

    pub fn uses_skip_indexes(&self) -> bool {
        self.use_skip_indexes.load(Ordering::Relaxed)
    }
}
