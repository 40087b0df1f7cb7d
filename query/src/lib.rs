//! Runs a statement: queries, inserts, DDL, system tables and the rollup API's queries.

mod alter;
mod caller;
mod configure;
mod define;
mod describe;
mod engine;
mod error;
mod execute;
mod explain;
mod insert;
mod partitions;
mod query_log;
mod rollup;
mod rows;
mod session;
mod system;

pub use configure::describe_change;
pub use engine::{Answer, Engine, Options};
pub use error::{Error, Result};
pub use rollup::{RollupRequest, RollupSummary};
pub use rows::Rows;
