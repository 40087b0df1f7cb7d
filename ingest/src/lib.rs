//! Kafka consumers, batching and dead letters.
