//! Calls into librdkafka that can block for long. They get threads that nothing joins, since the runtime would wait
//! for its own blocking pool at exit.

use std::ops::Deref;
use std::panic::{self, AssertUnwindSafe};
use std::{io, thread};

use tokio::sync::oneshot;

/// Starts `work` at once. Dropping the future leaves it to end by itself; a panic in it continues in the caller.
pub fn run_detached<T, F>(name: &str, work: F) -> impl Future<Output = io::Result<T>> + use<T, F>
where
    T: Send + 'static,
    F: FnOnce() -> T + Send + 'static,
{
    let (sender, outcome) = oneshot::channel();
    let spawned = thread::Builder::new()
        .name(name.into())
        .spawn(|| drop(sender.send(panic::catch_unwind(AssertUnwindSafe(work)))));
    async move {
        spawned.map_err(|error| io::Error::other(format!("cannot start a thread: {error}")))?;
        Ok(outcome.await.map_err(io::Error::other)?.unwrap_or_else(|panic| panic::resume_unwind(panic)))
    }
}

/// A client that is dropped on a thread of its own: closing one waits for brokers that may never answer.
pub struct Detached<T: Send + 'static>(Option<T>);

impl<T: Send> Detached<T> {
    pub fn new(client: T) -> Self {
        Self(Some(client))
    }
}

impl<T: Send> Deref for Detached<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("taken only on drop")
    }
}

impl<T: Send> Drop for Detached<T> {
    fn drop(&mut self) {
        let client = self.0.take();
        drop(run_detached("kafka-close", || drop(client)));
    }
}
