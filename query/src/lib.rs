//! Runs a statement: queries, inserts, DDL, system tables and the rollup API's queries.

mod define;
mod describe;
mod engine;
mod error;
mod execute;
mod insert;
mod partitions;
mod rollup;
mod rows;
mod session;
mod system;

pub use engine::{Answer, Engine, Options};
pub use error::{Error, Result};
pub use rollup::{RollupRequest, RollupSummary};
pub use rows::Rows;
