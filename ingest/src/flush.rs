//! When a batch that is not full is written.

use std::time::{Duration, Instant};

/// Messages after a silence usually come as a burst, which should not be split after its first few.
const LINGER: Duration = Duration::from_millis(25);

pub struct FlushTimer {
    interval: Duration,
    last_flush: Instant,
    last_batch_was_full: bool,
    due: Option<Instant>,
}

impl FlushTimer {
    pub fn new(interval: Duration, now: Instant) -> Self {
        Self { interval, last_flush: now, last_batch_was_full: false, due: None }
    }

    /// `None` while there is nothing to write.
    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    /// There is something to write. The interval runs from the last flush, so it limits how often parts are made
    /// without making a lone message wait.
    pub fn filled(&mut self, now: Instant) {
        if self.due.is_none() {
            self.due = self.last_flush.checked_add(self.interval).map(|due| due.max(now + LINGER.min(self.interval)));
        }
    }

    /// Every partition is read to its end. What is left of a backlog has nothing to wait for.
    pub fn caught_up(&mut self, now: Instant) {
        if self.last_batch_was_full {
            self.due = self.due.map(|due| due.min(now));
        }
    }

    pub fn flushed(&mut self, now: Instant, batch_was_full: bool) {
        *self = Self { last_batch_was_full: batch_was_full, ..Self::new(self.interval, now) };
    }
}

#[cfg(test)]
mod tests;
