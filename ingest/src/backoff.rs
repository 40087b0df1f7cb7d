//! Pauses between attempts at something that keeps failing.

use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Backoff {
    last_pause: Duration,
}

impl Backoff {
    pub fn next_pause(&mut self) -> Duration {
        self.last_pause = (2 * self.last_pause).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        self.last_pause
    }
}
