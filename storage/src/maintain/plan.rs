//! Works out what background work is due in a snapshot. Does no I/O.

use std::sync::Arc;

use rollhouse_config::Table;

use super::policy::{Candidate, choose_merge, next_review};
use crate::ttl::{expiry_depends_on_fold, rules_fingerprint};
use crate::{Part, Snapshot};

/// A merged part is not rewritten for its expired rows before it is this old.
const TTL_REWRITE_SECONDS: i64 = 3600;

pub(super) struct Job {
    pub table: Arc<Table>,
    pub kind: JobKind,
    pub parts: Vec<Arc<Part>>,
}

/// In order of urgency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum JobKind {
    /// Retires parts in which every row has expired, without reading them.
    Drop,
    Merge,
    /// A merge, perhaps of one part, that is done for its expired rows.
    Expire,
}

impl Job {
    pub fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.bytes).sum()
    }
}

pub(super) struct Plan<'a> {
    now: i64,
    most_merge_bytes: u64,
    is_available: &'a dyn Fn(&Part) -> bool,
    /// They share no parts. The most urgent is first.
    pub jobs: Vec<Job>,
    /// When more may be due even if nothing is committed.
    pub review: Option<i64>,
}

impl<'a> Plan<'a> {
    pub fn new(snapshot: &Snapshot, now: i64, most_merge_bytes: u64, is_available: &'a dyn Fn(&Part) -> bool) -> Self {
        let mut plan = Self { now, most_merge_bytes, is_available, jobs: Vec::new(), review: None };
        for table in snapshot.schema.tables() {
            let rules = (!table.ttl.is_empty()).then(|| (rules_fingerprint(table), expiry_depends_on_fold(table)));
            for partition in snapshot.partitions(table.id) {
                let expiry = rules.map(|(rules, as_one)| plan.expiry_jobs(partition, rules, as_one));
                let (expired, partly_expired) = expiry.unwrap_or_default();
                let (kind, parts) = if !expired.is_empty() {
                    (JobKind::Drop, expired)
                } else if let Some(parts) = plan.merge_job(partition) {
                    (JobKind::Merge, parts)
                } else if !partly_expired.is_empty() {
                    (JobKind::Expire, partly_expired)
                } else {
                    continue;
                };
                plan.jobs.push(Job { table: table.clone(), kind, parts });
            }
        }
        plan.jobs.sort_by_cached_key(|job| (job.kind, job.bytes() / job.parts.len() as u64));
        plan
    }

    fn merge_job(&mut self, partition: &[Arc<Part>]) -> Option<Vec<Arc<Part>>> {
        let candidate = |part: &Arc<Part>| Candidate {
            bytes: part.bytes,
            created: part.created,
            available: (self.is_available)(part),
        };
        let candidates: Vec<_> = partition.iter().map(candidate).collect();
        if let Some(time) = next_review(&candidates, self.now) {
            self.is_due(time);
        }
        choose_merge(&candidates, self.now, self.most_merge_bytes).map(|range| partition[range].to_vec())
    }

    /// The parts to drop, and those to rewrite. With `as_one`, the rules can be applied only to the whole partition.
    fn expiry_jobs(&mut self, partition: &[Arc<Part>], rules: u64, as_one: bool) -> (Vec<Arc<Part>>, Vec<Arc<Part>>) {
        let (mut expired, mut partly_expired) = (Vec::new(), Vec::new());
        for parts in partition.chunks(if as_one { partition.len() } else { 1 }) {
            if !parts.iter().all(|part| (self.is_available)(part)) {
                continue;
            }
            let is_stale = parts.iter().any(|part| part.expiry.rules != rules);
            if let [part] = parts
                && !is_stale
                && self.is_due(part.expiry.last)
            {
                expired.push(part.clone());
                continue;
            }
            let first_expiry = parts.iter().map(|part| part.expiry.first).fold(i64::MAX, i64::min);
            let rested = if parts[0].level == 0 { i64::MIN } else { parts[0].created + TTL_REWRITE_SECONDS };
            if (is_stale || self.is_due(first_expiry.max(rested))) && partly_expired.is_empty() {
                partly_expired = parts.to_vec();
            }
        }
        (expired, partly_expired)
    }

    /// If the time has not come, the plan is reviewed when it does.
    pub fn is_due(&mut self, time: i64) -> bool {
        if time > self.now && time != i64::MAX {
            self.review = Some(self.review.map_or(time, |review| review.min(time)));
        }
        time <= self.now
    }
}
