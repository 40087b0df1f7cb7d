//! Where to start reading a partition. A pure decision.

use crate::Gap;
use crate::kafka::{Partition, TopicId};
use crate::ledger::Position;

/// What the reason of every gap starts with.
pub const GAP_PREFIX: &str = "gap: ";
const RESUMES: &str = "; reading resumes at offset ";

/// A partition's log, as its leader describes it.
#[derive(Clone, Copy)]
pub struct Log {
    pub start: i64,
    pub end: i64,
    pub topic_id: Option<TopicId>,
}

/// What is known of how far a partition was read.
#[derive(Clone, Copy)]
pub enum Known {
    Nothing,
    /// The consumer group's offset, left by whatever read the topic before, or else the one that `start_at` stood for.
    Given(i64),
    /// Stored, or part of a batch that will be.
    Own(Position),
    /// As `Own`, and the leader has called it out of range.
    Refused(Position),
}

pub struct Start {
    pub partition: Partition,
    pub position: Position,
    pub gap: Option<Gap>,
    /// The position differs from the one that is stored, or about to be.
    pub is_new: bool,
}

impl Start {
    pub fn choose(partition: Partition, known: Known, log: Log) -> Self {
        let (expected, own) = match known {
            Known::Nothing => (log.start, None),
            Known::Given(offset) => (offset, None),
            Known::Own(position) | Known::Refused(position) => (position.offset, Some(position)),
        };
        let topic_id = own.and_then(|own| own.topic_id);
        let cause = if TopicId::differ(topic_id, log.topic_id) {
            Some(format!("the topic was deleted and made again; what the old one held from offset {expected} is lost"))
        } else if expected < log.start {
            Some(format!("offsets {expected} to {} were removed before they were read", log.start - 1))
        } else if expected > log.end && matches!(known, Known::Refused(_)) {
            // The end alone proves nothing: an open transaction holds it back, as does a leader that is catching up.
            Some(format!("offset {expected} is beyond the log's end, {}: the log was cut short or made again", log.end))
        } else {
            None
        };
        let gap = cause.map(|cause| Gap {
            topic: partition.topic.to_string(),
            partition: partition.number,
            expected,
            resumed_at: log.start,
            reason: format!("{GAP_PREFIX}{cause}{RESUMES}{}", log.start),
        });
        let offset = if gap.is_some() { log.start } else { expected };
        let position = Position { offset, topic_id: log.topic_id.or(topic_id) };
        Self { partition, position, gap, is_new: own != Some(position) }
    }
}

/// What to tell of a gap at which the source halts.
pub fn halt_problem(partition: &Partition, gap: &Gap) -> String {
    let cause = gap.reason.rsplit_once(RESUMES).map_or(&*gap.reason, |(cause, _)| cause);
    format!("{partition} is halted at a {cause}; to go on, seek to offset {}, or turn halt_on_gap off", gap.resumed_at)
}

#[cfg(test)]
mod tests;
