//! How many lanes a source runs: one while that keeps up, so that quiet sources stay cheap. A pure decision.

use std::time::Duration;

use rollhouse_config::Source;

const OBSERVATION_INTERVAL: Duration = Duration::from_secs(1);
/// A lane fetches, decodes and writes on separate threads.
const CORES_PER_LANE: usize = 2;
/// Lanes share `max_batch_bytes`, and more of them must not mean tiny parts.
const LEAST_BYTES_PER_LANE: usize = 8 << 20;
/// One lane reads this many messages in an interval with ease.
const EASY_MESSAGES: u64 = 50_000;
const BUSY_OBSERVATIONS_TO_WIDEN: u32 = 2;
const CALM_OBSERVATIONS_TO_NARROW: u32 = 60;

/// A source's totals at one moment.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub partitions: usize,
    pub lag: u64,
    pub committed_messages: u64,
}

pub struct Scaling {
    /// How often `observe` is to be called.
    pub interval: Duration,
    easy_messages: u64,
    lanes: usize,
    /// `None` if the number of lanes never changes.
    most_lanes: Option<usize>,
    committed_messages: u64,
    busy_observations: u32,
    calm_observations: u32,
}

impl Scaling {
    pub fn new(source: &Source, cores: usize) -> Self {
        let most_lanes = cores.div_ceil(CORES_PER_LANE).min(source.max_batch_bytes / LEAST_BYTES_PER_LANE);
        Self {
            interval: OBSERVATION_INTERVAL,
            easy_messages: EASY_MESSAGES,
            lanes: source.consumers.unwrap_or(1).max(1),
            most_lanes: (source.consumers.is_none() && most_lanes > 1).then_some(most_lanes),
            committed_messages: 0,
            busy_observations: 0,
            calm_observations: 0,
        }
    }

    pub fn lanes(&self) -> usize {
        self.lanes
    }

    pub fn is_fixed(&self) -> bool {
        self.most_lanes.is_none()
    }

    /// Whether the number of lanes has changed.
    pub fn observe(&mut self, load: Load) -> bool {
        let Some(most_lanes) = self.most_lanes else { return false };
        let committed =
            load.committed_messages - std::mem::replace(&mut self.committed_messages, load.committed_messages);
        // Lag with no progress is an outage, which more lanes do not help.
        let busy = load.lag > self.easy_messages && committed > 0;
        let calm = load.lag <= self.easy_messages && committed <= self.easy_messages;
        self.busy_observations =
            if load.lag > self.easy_messages { self.busy_observations.saturating_add(busy.into()) } else { 0 };
        self.calm_observations = if calm { self.calm_observations.saturating_add(1) } else { 0 };

        let before = self.lanes;
        if self.busy_observations >= BUSY_OBSERVATIONS_TO_WIDEN {
            // Lanes that are starting have not all reported their partitions yet, so this never narrows.
            self.lanes = before.max(most_lanes.min(load.partitions));
        } else if self.calm_observations >= CALM_OBSERVATIONS_TO_NARROW {
            self.lanes = 1;
        }
        self.lanes != before
    }
}

#[cfg(test)]
mod lane_tests;
#[cfg(test)]
mod tests;
