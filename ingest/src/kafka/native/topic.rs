//! A consumer's handle on a topic, and the fetching of one of its partitions.

use std::ffi::CString;
use std::ptr::{self, NonNull};

use rdkafka::bindings as c;
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::{RDKafka, RDKafkaQueue, RDKafkaTopic};

use super::milliseconds;
use crate::kafka::REQUEST_TIMEOUT;

pub struct Topic {
    client: NonNull<RDKafka>,
    handle: NonNull<RDKafkaTopic>,
}

/// Fetches until it is dropped, which waits for no broker.
pub struct Fetcher {
    topic: Topic,
    partition: i32,
}

impl Topic {
    /// # Safety
    /// `client` outlives the result.
    pub unsafe fn new(client: NonNull<RDKafka>, name: &str) -> KafkaResult<Self> {
        let name = CString::new(name)?;
        // SAFETY: the client is live, and the name is copied.
        let handle = unsafe { c::rd_kafka_topic_new(client.as_ptr(), name.as_ptr(), ptr::null_mut()) };
        Ok(Self { client, handle: NonNull::new(handle).ok_or_else(last_error)? })
    }

    /// Has the client learn the partitions' leaders. Blocks.
    pub fn look_up(&self) {
        let mut answer = ptr::null();
        // SAFETY: the client and the topic are live, and the answer is destroyed once, if there is one.
        unsafe {
            c::rd_kafka_metadata(
                self.client.as_ptr(),
                0,
                self.handle.as_ptr(),
                &mut answer,
                milliseconds(REQUEST_TIMEOUT),
            );
            if !answer.is_null() {
                c::rd_kafka_metadata_destroy(answer);
            }
        }
    }

    /// # Safety
    /// `queue` is a live queue of the same client, and no other fetcher has the partition.
    pub unsafe fn fetch(self, partition: i32, offset: i64, queue: NonNull<RDKafkaQueue>) -> KafkaResult<Fetcher> {
        // SAFETY: the topic is live, and the rest is the caller's promise.
        match unsafe { c::rd_kafka_consume_start_queue(self.handle.as_ptr(), partition, offset, queue.as_ptr()) } {
            0 => Ok(Fetcher { topic: self, partition }),
            _ => Err(last_error()),
        }
    }
}

impl Drop for Topic {
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and its client is live.
        unsafe { c::rd_kafka_topic_destroy(self.handle.as_ptr()) }
    }
}

impl Drop for Fetcher {
    fn drop(&mut self) {
        // SAFETY: the topic is live, and the partition was started. The call fails only for one that was not.
        unsafe { c::rd_kafka_consume_stop(self.topic.handle.as_ptr(), self.partition) };
    }
}

fn last_error() -> KafkaError {
    // SAFETY: it only reads a thread-local.
    KafkaError::Global(unsafe { c::rd_kafka_last_error() }.into())
}
