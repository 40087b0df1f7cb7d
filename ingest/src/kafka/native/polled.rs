//! The messages of one poll, read in place in the library's buffers.

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::slice;
use std::time::Duration;

use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::types::{RDKafkaMessage, RDKafkaQueue, RDKafkaRespErr};

use super::{check, milliseconds};

/// Each message is touched when it is decoded and when it is freed. This many stay in a core's cache for both.
const MESSAGES_PER_POLL: usize = 512;
/// The least that a message takes of a fetch response, besides its key and payload.
const RECORD_OVERHEAD_BYTES: usize = 8;

pub struct Polled<'consumer> {
    /// Each is live and ours until `drop`.
    messages: Vec<*mut RDKafkaMessage>,
    consumer: PhantomData<&'consumer ()>,
}

/// Consecutive events of one partition, so that nothing need be looked up for each message.
pub struct Run<'polled>(&'polled [*mut RDKafkaMessage]);

pub enum Event<'polled> {
    Message(Record<'polled>),
    /// Everything before this offset has been delivered, and the log has nothing more for now.
    End(i64),
    Failure(RDKafkaErrorCode, String),
}

pub type Header<'a> = (&'a str, Option<&'a [u8]>);

/// A message. Its timestamp and headers cost a call each, and are read only on request.
#[derive(Clone, Copy)]
pub struct Record<'polled> {
    pub offset: i64,
    pub key: Option<&'polled [u8]>,
    /// `None` for a tombstone.
    pub payload: Option<&'polled [u8]>,
    /// Live for `'polled`.
    native: *mut RDKafkaMessage,
}

impl<'polled> Record<'polled> {
    pub fn timestamp_ms(&self) -> Option<i64> {
        // SAFETY: the message is live, and the kind of timestamp need not be asked for.
        Some(unsafe { c::rd_kafka_message_timestamp(self.native, ptr::null_mut()) }).filter(|time| *time >= 0)
    }

    /// Replaces the contents of `headers`.
    pub fn read_headers(&self, headers: &mut Vec<Header<'polled>>) {
        headers.clear();
        let (mut list, mut name, mut value, mut len) = (ptr::null_mut(), ptr::null(), ptr::null(), 0);
        // SAFETY: the message is live and no other thread has it. It owns the list, which is parsed once and then never
        // changes, and in which each name is terminated and each value is null or has `len` bytes.
        unsafe {
            if check(c::rd_kafka_message_headers(self.native, &mut list)).is_err() {
                return;
            }
            while check(c::rd_kafka_header_get_all(list, headers.len(), &mut name, &mut value, &mut len)).is_ok() {
                headers.push((CStr::from_ptr(name).to_str().unwrap_or("\u{fffd}"), bytes(value.cast_mut(), len)));
            }
        }
    }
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

    /// Whether more may be queued.
    pub fn is_full(&self) -> bool {
        self.messages.len() == MESSAGES_PER_POLL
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

    /// The offset after the last message, and about the size of them all. `None` if it has only other events.
    pub fn extent(&self) -> Option<(i64, usize)> {
        let mut messages = self.0.iter().map(read).filter(|message| check(message.err).is_ok());
        let bytes = messages.clone().map(|message| RECORD_OVERHEAD_BYTES + message.key_len + message.len).sum();
        Some((messages.next_back()?.offset + 1, bytes))
    }

    pub fn events(&self) -> impl Iterator<Item = Event<'polled>> + use<'polled> {
        self.0.iter().map(|native| {
            let message = read(native);
            // SAFETY: a live message's key and payload are null or point at that many bytes, which nothing changes.
            let (key, payload) = unsafe { (bytes(message.key, message.key_len), bytes(message.payload, message.len)) };
            match message.err {
                RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR => {
                    Event::Message(Record { offset: message.offset, key, payload, native: *native })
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
