//! Holds a fetch response back, still compressed in the socket, until the reader is about to need it.
//!
//! librdkafka's own back-pressure takes every partition off the fetch list when the queue is full and puts them back
//! in a fixed order, which undoes its round robin: with small fetches a backlog is read one partition after another.
//! The last ones starve, and each batch spans the whole backlog's time range, so it fills more parts and folds badly.
//! Waiting after a fetch is sent keeps the round robin and hides the round trip as well.
//!
//! The library asks interceptors not to block, because that stalls the broker's thread. Here that is the purpose.
//! It holds none of its locks at that point, the connection serves little but fetches, and the wait is bounded far
//! below any request's timeout.

use std::ptr::NonNull;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rdkafka::bindings as c;
use rdkafka::types::RDKafkaQueue;

/// What the reader should have left when the next response is unpacked: about as long to decode as that takes.
const RESERVE_MESSAGES: usize = 4096;
const RESERVE_BYTES: usize = 1 << 20;
/// After this a response is let through anyway, until the library's own limits on the queue are reached.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// The queue also shrinks inside a poll, which drops transaction markers and tells nobody.
const RECHECK_INTERVAL: Duration = Duration::from_millis(20);

pub struct Pacer {
    state: Mutex<State>,
    running_low: Condvar,
}

struct State {
    queue: Option<NonNull<RDKafkaQueue>>,
    reserve_messages: usize,
}

// SAFETY: a queue's length may be read from any thread.
unsafe impl Send for State {}

impl State {
    fn is_running_low(&self) -> bool {
        // SAFETY: the queue is live while it is attached, and detaching needs the lock that `self` is behind.
        self.queue.is_none_or(|queue| unsafe { c::rd_kafka_queue_length(queue.as_ptr()) } <= self.reserve_messages)
    }
}

impl Pacer {
    pub fn new() -> Self {
        Self { state: Mutex::new(State { queue: None, reserve_messages: 0 }), running_low: Condvar::new() }
    }

    /// # Safety
    /// `queue` stays live until `detach` has returned.
    pub unsafe fn attach(&self, queue: NonNull<RDKafkaQueue>) {
        self.state.lock().queue = Some(queue);
    }

    pub fn detach(&self) {
        self.state.lock().queue = None;
        self.running_low.notify_all();
    }

    /// The reader has taken messages of this size off the queue.
    pub fn taken(&self, mean_payload_bytes: Option<usize>) {
        let mut state = self.state.lock();
        if let Some(bytes) = mean_payload_bytes {
            state.reserve_messages = (RESERVE_BYTES / bytes.max(1)).min(RESERVE_MESSAGES);
        }
        if state.is_running_low() {
            self.running_low.notify_one();
        }
    }

    pub fn wait_for_reader(&self) {
        let deadline = Instant::now() + LONGEST_WAIT;
        let mut state = self.state.lock();
        while !state.is_running_low() && Instant::now() < deadline {
            self.running_low.wait_for(&mut state, RECHECK_INTERVAL);
        }
    }
}
