//! Kafka consumers, batching and dead letters.
//!
//! [`Sources`] runs each source as one or more lanes. A lane (see `lane`) has a consumer and a share of the partitions,
//! and commits rows, dead letters and offsets together, so that each message counts exactly once.

mod backoff;
mod batch;
mod dead_letters;
mod definition;
mod flush;
mod kafka;
mod lane;
mod ledger;
mod originals;
mod progress;
mod scaling;
mod sources;
mod start;
mod status;

pub use sources::Sources;
pub use status::{Counters, Gap, PartitionStatus, SourceState, SourceStatus};
