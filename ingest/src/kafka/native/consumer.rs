//! A consumer that is assigned its partitions and hands over messages by the hundred.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::time::Duration;

use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::{RDKafka, RDKafkaApiKey, RDKafkaQueue, RDKafkaRespErr, RDKafkaType};
use rdkafka::{Offset, bindings as c};
use rollhouse_config::Source;
use tokio_util::sync::DropGuard;

use super::pacing::Pacer;
use super::polled::Polled;
use super::{check, milliseconds};
use crate::kafka::{ClientLog, Partition, REQUEST_TIMEOUT, answered_offsets, partition_list, settings};

pub struct Consumer {
    handle: NonNull<RDKafka>,
    queue: NonNull<RDKafkaQueue>,
    /// The library's threads point at this until `handle` is destroyed, so it is a raw allocation, freed after that.
    hooks: NonNull<Hooks>,
    _closed: DropGuard,
}

struct Hooks {
    log: ClientLog,
    pacer: Pacer,
}

// SAFETY: librdkafka's handles and queues may be used from any thread, and `Hooks` is `Send` and `Sync`.
unsafe impl Send for Consumer {}
// SAFETY: as for `Send`; the library does its own locking.
unsafe impl Sync for Consumer {}

impl Consumer {
    /// Does not wait for a connection. `closed` is dropped once the consumer has closed.
    pub fn new(source: &Source, verify_checksums: bool, closed: DropGuard) -> KafkaResult<Self> {
        let config = ManuallyDrop::new(settings::consumer(source, verify_checksums).create_native_config()?);
        let hooks =
            NonNull::from(Box::leak(Box::new(Hooks { log: ClientLog::new(&source.name), pacer: Pacer::new() })));
        let mut reason = [0; 512];
        // SAFETY: `config` is live. `rd_kafka_new` takes it over if it succeeds; if it fails, it has ended its threads
        // and has written a terminated string into `reason`, and the config and the hooks are still ours to free.
        unsafe {
            c::rd_kafka_conf_set_opaque(config.ptr(), hooks.as_ptr().cast());
            c::rd_kafka_conf_set_log_cb(config.ptr(), Some(on_log));
            c::rd_kafka_conf_interceptor_add_on_new(
                config.ptr(),
                c"pacing".as_ptr(),
                Some(on_new),
                hooks.as_ptr().cast(),
            );
            let handle =
                c::rd_kafka_new(RDKafkaType::RD_KAFKA_CONSUMER, config.ptr(), reason.as_mut_ptr(), reason.len());
            let Some(handle) = NonNull::new(handle) else {
                drop((ManuallyDrop::into_inner(config), Box::from_raw(hooks.as_ptr())));
                return Err(KafkaError::ClientCreation(CStr::from_ptr(reason.as_ptr()).to_string_lossy().into()));
            };
            let Some(queue) = NonNull::new(c::rd_kafka_queue_get_consumer(handle.as_ptr())) else {
                c::rd_kafka_destroy(handle.as_ptr());
                drop(Box::from_raw(hooks.as_ptr()));
                return Err(KafkaError::ClientCreation("the consumer group's name is empty".into()));
            };
            hooks.as_ref().pacer.attach(queue);
            Ok(Self { handle, queue, hooks, _closed: closed })
        }
    }

    pub fn log(&self) -> &ClientLog {
        &self.hooks().log
    }

    /// Waits until something is queued, `timeout` passes or `wake` is called, and takes what is there. Only the
    /// thread that polls may assign and unassign, or messages of an old assignment could slip through.
    pub fn poll(&self, timeout: Duration) -> Polled<'_> {
        // SAFETY: the queue, and the client that its messages point into, last as long as the borrow of `self`.
        let polled = unsafe { Polled::take(self.queue, timeout) };
        self.hooks().pacer.taken(polled.mean_payload_bytes());
        polled
    }

    /// Ends the wait of the current `poll`, or else of the next.
    pub fn wake(&self) {
        // SAFETY: the queue is live.
        unsafe { c::rd_kafka_queue_yield(self.queue.as_ptr()) }
    }

    /// Finds the topic's leaders ahead of `assign`, which would leave that to a timer that fires once a second. Blocks.
    pub fn look_up(&self, topic: &str) {
        let Ok(name) = CString::new(topic) else { return };
        // SAFETY: the handle and the name are live, and the topic and the answer are each destroyed once, if made.
        unsafe {
            let topic = c::rd_kafka_topic_new(self.handle.as_ptr(), name.as_ptr(), ptr::null_mut());
            if topic.is_null() {
                return;
            }
            let mut answer = ptr::null();
            c::rd_kafka_metadata(self.handle.as_ptr(), 0, topic, &mut answer, milliseconds(REQUEST_TIMEOUT));
            if !answer.is_null() {
                c::rd_kafka_metadata_destroy(answer);
            }
            c::rd_kafka_topic_destroy(topic);
        }
    }

    pub fn assign<'a>(&self, starts: impl IntoIterator<Item = (&'a Partition, i64)>) -> KafkaResult<()> {
        let list = partition_list(starts.into_iter().map(|(partition, offset)| (partition, Offset::Offset(offset))))?;
        // SAFETY: the handle and the list are live, and the error returned is ours.
        unsafe { take_error(c::rd_kafka_incremental_assign(self.handle.as_ptr(), list.ptr())) }
    }

    /// Also discards what was fetched of the partition and not yet polled.
    pub fn unassign(&self, partition: &Partition) -> KafkaResult<()> {
        let list = partition_list([(partition, Offset::Invalid)])?;
        // SAFETY: the handle and the list are live, and the error returned is ours.
        unsafe { take_error(c::rd_kafka_incremental_unassign(self.handle.as_ptr(), list.ptr())) }
    }

    /// The end of the partition's log as of the last fetch. Asks no broker.
    pub fn fetched_log_end(&self, partition: &Partition) -> Option<i64> {
        let topic = CString::new(&*partition.topic).ok()?;
        let (mut start, mut end) = (-1, -1);
        // SAFETY: every pointer is live for the call.
        let code = unsafe {
            c::rd_kafka_get_watermark_offsets(
                self.handle.as_ptr(),
                topic.as_ptr(),
                partition.number,
                &mut start,
                &mut end,
            )
        };
        (check(code).is_ok() && end >= 0).then_some(end)
    }

    /// What the group has committed for each partition. Blocks.
    pub fn group_offsets(&self, partitions: &[Partition]) -> KafkaResult<Vec<Option<i64>>> {
        let list = partition_list(partitions.iter().map(|partition| (partition, Offset::Invalid)))?;
        // SAFETY: the handle and the list are live, and nothing else is using the list.
        check(unsafe { c::rd_kafka_committed(self.handle.as_ptr(), list.ptr(), milliseconds(REQUEST_TIMEOUT)) })?;
        answered_offsets(&list)
    }

    /// Does not wait for the answer. A refusal reaches the log.
    pub fn send_group_offsets<'a>(&self, offsets: impl IntoIterator<Item = (&'a Partition, i64)>) -> KafkaResult<()> {
        let list = partition_list(offsets.into_iter().map(|(partition, offset)| (partition, Offset::Offset(offset))))?;
        // SAFETY: the handle is live, and the list is copied before the call returns.
        check(unsafe { c::rd_kafka_commit(self.handle.as_ptr(), list.ptr(), 1) })
    }

    fn hooks(&self) -> &Hooks {
        // SAFETY: freed only by `drop`, and never borrowed mutably.
        unsafe { self.hooks.as_ref() }
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        self.hooks().pacer.detach();
        // SAFETY: no message is left, as each `Polled` borrows `self`. The pacer has let go of the queue, and
        // `rd_kafka_destroy` joins every thread that could call a hook.
        unsafe {
            c::rd_kafka_queue_destroy(self.queue.as_ptr());
            c::rd_kafka_destroy(self.handle.as_ptr());
            drop(Box::from_raw(self.hooks.as_ptr()));
        }
    }
}

/// # Safety
/// `error` is null, or is live and is not used again.
unsafe fn take_error(error: *mut c::rd_kafka_error_t) -> KafkaResult<()> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the caller's promise.
    unsafe {
        let code = c::rd_kafka_error_code(error);
        c::rd_kafka_error_destroy(error);
        check(code)
    }
}

unsafe extern "C" fn on_log(handle: *const RDKafka, _level: c_int, facility: *const c_char, line: *const c_char) {
    if handle.is_null() {
        return;
    }
    // SAFETY: the handle's opaque pointer is its `Hooks`, and the library passes two terminated strings.
    let (hooks, facility, line) =
        unsafe { (&*c::rd_kafka_opaque(handle).cast::<Hooks>(), CStr::from_ptr(facility), CStr::from_ptr(line)) };
    hooks.log.record(&facility.to_string_lossy(), &line.to_string_lossy());
}

unsafe extern "C" fn on_new(
    handle: *mut RDKafka,
    _config: *const c::rd_kafka_conf_t,
    hooks: *mut c_void,
    _reason: *mut c_char,
    _reason_bytes: usize,
) -> RDKafkaRespErr {
    // SAFETY: this is the one place where the library allows interceptors to be added.
    unsafe { c::rd_kafka_interceptor_add_on_request_sent(handle, c"pacing".as_ptr(), Some(on_request_sent), hooks) }
}

unsafe extern "C" fn on_request_sent(
    _handle: *mut RDKafka,
    _socket: c_int,
    _broker_name: *const c_char,
    _broker_id: i32,
    api_key: i16,
    _api_version: i16,
    _correlation_id: i32,
    _bytes: usize,
    hooks: *mut c_void,
) -> RDKafkaRespErr {
    if api_key == i16::from(RDKafkaApiKey::Fetch) {
        // SAFETY: `on_new` registered the handle's `Hooks` as this pointer.
        unsafe { &*hooks.cast::<Hooks>() }.pacer.wait_for_reader();
    }
    RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR
}
