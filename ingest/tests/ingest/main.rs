//! Sources against librdkafka's mock cluster and a real store.

mod brokers;
mod definitions;
mod flushing;
mod messages;
mod node;
mod offsets;
mod outages;
mod recorder;
