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
    /// As `Own`, and the leader has refused it. `cut_at` is where the log was cut short, if that is known.
    Refused {
        position: Position,
        cut_at: Option<i64>,
    },
}

impl Known {
    pub fn own_position(self) -> Option<Position> {
        match self {
            Self::Nothing | Self::Given(_) => None,
            Self::Own(position) | Self::Refused { position, .. } => Some(position),
        }
    }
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
        let own = known.own_position();
        let expected = match known {
            Known::Nothing => log.start,
            Known::Given(offset) => offset,
            Known::Own(position) | Known::Refused { position, .. } => position.offset,
        };
        let gap = break_in(log, expected, known).map(|(cause, resumed_at)| Gap {
            topic: partition.topic.to_string(),
            partition: partition.number,
            expected,
            resumed_at,
            reason: format!("{GAP_PREFIX}{cause}{RESUMES}{resumed_at}"),
        });
        let offset = gap.as_ref().map_or(expected, |gap| gap.resumed_at);
        // An offset beyond the end is not yet known to be one of this log.
        let topic_id = log.topic_id.filter(|_| gap.is_some() || offset <= log.end);
        let position = Position { offset, topic_id: topic_id.or(own.and_then(|own| own.topic_id)) };
        Self { partition, position, gap, is_new: own != Some(position) }
    }
}

/// Why `log` does not go on from `expected`, and where to go on instead.
fn break_in(log: Log, expected: i64, known: Known) -> Option<(String, i64)> {
    let topic_id = known.own_position().and_then(|own| own.topic_id);
    if TopicId::differ(topic_id, log.topic_id) {
        let cause =
            format!("the topic was deleted and made again; what the old one held from offset {expected} is lost");
        return Some((cause, log.start));
    }
    if expected < log.start {
        return Some((
            format!("offsets {expected} to {} were removed before they were read", log.start - 1),
            log.start,
        ));
    }
    // The end alone proves nothing: an open transaction holds it back, as does a leader that is catching up.
    let Known::Refused { cut_at, .. } = known else { return None };
    let end = cut_at.unwrap_or(log.end);
    if expected <= end {
        return None;
    }
    let beyond = format!("offset {expected} is beyond the log's end, {end}: the log was cut short");
    if topic_id.and(log.topic_id).is_none() {
        return Some((format!("{beyond} or made again"), log.start));
    }
    // It is the same log, so its start is stored already. A seek can fetch what is skipped, but nothing takes a
    // repeated row out of a rollup.
    let doubt = if cut_at.is_some() { "" } else { ", and any message written since the cut is skipped" };
    Some((format!("{beyond}{doubt}"), end.max(log.start)))
}

/// `gap`, when an operator has chosen where to go on.
pub fn resumed_at(gap: Gap, offset: i64) -> Gap {
    Gap { reason: format!("{}{RESUMES}{offset}", cause_of(&gap)), resumed_at: offset, ..gap }
}

fn cause_of(gap: &Gap) -> &str {
    gap.reason.rsplit_once(RESUMES).map_or(&gap.reason, |(cause, _)| cause)
}

/// What to tell of a gap at which the source halts.
pub fn halt_problem(partition: &Partition, gap: &Gap) -> String {
    let cause = cause_of(gap);
    format!("{partition} is halted at a {cause}; to go on, seek to offset {}, or turn halt_on_gap off", gap.resumed_at)
}

#[cfg(test)]
mod tests;
