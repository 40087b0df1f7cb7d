//! The messages of one poll, read in place in the library's buffers.

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::slice;
use std::time::Duration;

use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::types::{RDKafkaMessage, RDKafkaQueue, RDKafkaRespErr};

use super::milliseconds;

/// Each message is touched when it is taken, decoded and freed. This many stay in a core's cache for all three.
const MESSAGES_PER_POLL: usize = 512;

pub struct Polled<'consumer> {
    /// Each is live and ours until `drop`.
    messages: Vec<*mut RDKafkaMessage>,
    consumer: PhantomData<&'consumer ()>,
}

/// Consecutive events of one partition, so that nothing need be looked up for each message.
pub struct Run<'polled>(&'polled [*mut RDKafkaMessage]);

pub enum Event<'polled> {
    Message(Message<'polled>),
    /// Everything before this offset has been delivered, and the log has nothing more for now.
    End(i64),
    Failure(RDKafkaErrorCode, String),
}

#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub offset: i64,
    pub key: &'a [u8],
    /// `None` for a tombstone.
    pub payload: Option<&'a [u8]>,
}

impl Polled<'_> {
    /// # Safety
    /// `queue` is a consumer's queue, and that consumer outlives the result.
    pub(super) unsafe fn take(queue: NonNull<RDKafkaQueue>, timeout: Duration) -> Self {
        let mut messages = Vec::with_capacity(MESSAGES_PER_POLL);
        let mut fill = |timeout: Duration, up_to: usize| {
            let held = messages.len();
            // SAFETY: there is room for `up_to` pointers in all, and the call says how many it has written.
            unsafe {
                let spare = messages.spare_capacity_mut().as_mut_ptr().cast();
                let taken = c::rd_kafka_consume_batch_queue(queue.as_ptr(), milliseconds(timeout), spare, up_to - held);
                messages.set_len(held + usize::try_from(taken).unwrap_or(0));
            }
            messages.len() > held
        };
        // The call waits until it has all that was asked for, so only the first message is waited for.
        if fill(timeout, 1) {
            fill(Duration::ZERO, MESSAGES_PER_POLL);
        }
        Self { messages, consumer: PhantomData }
    }

    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        let origin = |message: &_| (read(message).rkt, read(message).partition);
        self.messages.chunk_by(move |left, right| origin(left) == origin(right)).map(Run)
    }

    pub(super) fn mean_payload_bytes(&self) -> Option<usize> {
        self.messages.iter().map(|message| read(message).len).sum::<usize>().checked_div(self.messages.len())
    }
}

impl Drop for Polled<'_> {
    fn drop(&mut self) {
        for message in &self.messages {
            // SAFETY: it is ours, and every borrow of it has ended with the borrow of `self`.
            unsafe { c::rd_kafka_message_destroy(*message) }
        }
    }
}

impl<'polled> Run<'polled> {
    /// The topic and the partition's number. `None` for failures that concern no topic.
    pub fn origin(&self) -> Option<(&'polled str, i32)> {
        let first = read(self.0.first()?);
        let topic = NonNull::new(first.rkt)?;
        // SAFETY: the message holds a reference to its topic, which owns the terminated name.
        let name = unsafe { CStr::from_ptr(c::rd_kafka_topic_name(topic.as_ptr())) };
        Some((name.to_str().ok()?, first.partition))
    }

    pub fn events(&self) -> impl Iterator<Item = Event<'polled>> + use<'polled> {
        self.0.iter().map(read).map(|message| {
            // SAFETY: a live message's key and payload are null or point at that many bytes, which nothing changes.
            let (key, payload) = unsafe { (bytes(message.key, message.key_len), bytes(message.payload, message.len)) };
            match message.err {
                RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR => {
                    Event::Message(Message { offset: message.offset, key: key.unwrap_or_default(), payload })
                }
                RDKafkaRespErr::RD_KAFKA_RESP_ERR__PARTITION_EOF => Event::End(message.offset),
                code => Event::Failure(code.into(), String::from_utf8_lossy(payload.unwrap_or_default()).into()),
            }
        })
    }
}

/// Only for elements of `Polled::messages`.
fn read(message: &*mut RDKafkaMessage) -> &RDKafkaMessage {
    // SAFETY: the message is live for as long as the `Polled` that holds its pointer is borrowed.
    unsafe { &**message }
}

/// # Safety
/// `start` is null, or points at `len` bytes that stay unchanged for `'a`.
unsafe fn bytes<'a>(start: *mut c_void, len: usize) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    NonNull::new(start).map(|start| unsafe { slice::from_raw_parts(start.as_ptr().cast(), len) })
}
