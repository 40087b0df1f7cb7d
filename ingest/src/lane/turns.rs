//! Which partitions to pause, so that all those with a backlog get their turn. A pure decision.
//!
//! A broker fills a response in the order of the request, and librdkafka starts that order afresh whenever its queue
//! has been full. Left alone, a backlog is read one partition after another: the last ones starve, and each batch
//! spans the backlog's whole time range, so it fills more parts and folds badly. So a partition that has had its share
//! is paused until the others of its broker have had theirs. That costs nothing just after the queue was emptied.

use std::collections::BTreeMap;
use std::mem;
use std::time::{Duration, Instant};

/// A partition that gets less than this at once keeps nobody out of the response.
const SHARE_BYTES: usize = 64 << 10;
/// A round that makes no headway for this long ends. What it waits for may be an open transaction, or a broker that
/// is down, and so is not waited for again until `EXCUSED_TIME` has passed.
const PATIENCE: Duration = Duration::from_millis(500);
const EXCUSED_TIME: Duration = Duration::from_secs(10);

/// Partitions are known by the reader's index for them.
#[derive(Default)]
pub struct Turns {
    /// By leader.
    rounds: BTreeMap<i32, Round>,
}

#[derive(Default)]
struct Round {
    seats: BTreeMap<usize, Seat>,
    /// Set while a partition is paused.
    deadline: Option<Instant>,
}

#[derive(Default)]
struct Seat {
    is_served: bool,
    is_paused: bool,
    excused_until: Option<Instant>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Changes {
    pub pause: Vec<usize>,
    pub resume: Vec<usize>,
}

impl Turns {
    pub fn join(&mut self, partition: usize, leader: i32) {
        self.rounds.entry(leader).or_default().seats.insert(partition, Seat::default());
    }

    /// Whether it was paused.
    pub fn leave(&mut self, partition: usize) -> bool {
        self.rounds.values_mut().find_map(|round| round.seats.remove(&partition)).is_some_and(|seat| seat.is_paused)
    }

    /// When `served` must be called again, even with nothing.
    pub fn deadline(&self) -> Option<Instant> {
        self.rounds.values().filter_map(|round| round.deadline).min()
    }

    /// `bytes` has what each partition has just delivered.
    pub fn served(
        &mut self,
        bytes: &BTreeMap<usize, usize>,
        is_behind: impl Fn(usize) -> bool,
        now: Instant,
    ) -> Changes {
        let mut changes = Changes::default();
        for round in self.rounds.values_mut() {
            round.served(bytes, &is_behind, now, &mut changes);
        }
        changes
    }
}

impl Round {
    fn served(
        &mut self,
        bytes: &BTreeMap<usize, usize>,
        is_behind: &impl Fn(usize) -> bool,
        now: Instant,
        changes: &mut Changes,
    ) {
        let (mut had_share, mut made_headway) = (Vec::new(), false);
        for (&partition, &bytes) in bytes {
            let Some(seat) = self.seats.get_mut(&partition) else { continue };
            made_headway |= !mem::replace(&mut seat.is_served, true);
            seat.excused_until = None;
            if bytes >= SHARE_BYTES && is_behind(partition) {
                had_share.push(partition);
            }
        }
        if had_share.is_empty() && self.deadline.is_none() {
            return;
        }
        let is_owed = |partition: usize, seat: &Seat| {
            !seat.is_served && seat.excused_until.is_none_or(|until| until <= now) && is_behind(partition)
        };
        let is_overdue = !made_headway && self.deadline.is_some_and(|deadline| deadline <= now);
        if !is_overdue && self.seats.iter().any(|(&partition, seat)| is_owed(partition, seat)) {
            if made_headway || self.deadline.is_none() {
                self.deadline = Some(now + PATIENCE);
            }
            for partition in had_share {
                self.seats.entry(partition).or_default().is_paused = true;
                changes.pause.push(partition);
            }
            return;
        }
        self.deadline = None;
        for (&partition, seat) in &mut self.seats {
            if is_overdue && is_owed(partition, seat) {
                seat.excused_until = Some(now + EXCUSED_TIME);
            }
            seat.is_served = false;
            if mem::take(&mut seat.is_paused) {
                changes.resume.push(partition);
            }
        }
    }
}

#[cfg(test)]
mod tests;
