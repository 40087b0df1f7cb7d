//! The one write path: rows for a table, and the rows of every view below it, which commit together.

mod cascade;
mod change;
mod defaults;
mod insert;
mod isolate;
mod trigger;

pub use cascade::Prepared;
pub use insert::Insert;
pub use rollhouse_storage::{Error, Result};
