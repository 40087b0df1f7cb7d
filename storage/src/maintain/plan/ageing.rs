//! When TTL rules drop and rewrite parts.

use std::ops::Range;
use std::sync::Arc;

use rollhouse_config::{TtlAction, TtlRule};

use super::PartitionPlanner;
use crate::Part;
use crate::maintain::job::{Job, JobKind, MOST_PARTS_PER_JOB, largest, total_bytes};
use crate::ttl::{NEVER, RuleTimes, changes_rows, expired_rows_stay_expired};

/// An expired part that another job has is dropped from under it after this long.
const DROP_WAIT_SECONDS: i64 = 30;
/// Rules rewrite a table at about this rate, within the two limits on the time between rewrites.
const REWRITE_BYTES_PER_SECOND: u64 = 64 << 10;
const SHORTEST_INTERVAL_SECONDS: u64 = 10;
const LONGEST_INTERVAL_SECONDS: u64 = 3600;
/// The interval is this many times as long off the first volume.
const COLD_SLOWDOWN: i64 = 24;
/// Parts are grouped together up to this size, so that a few due rows never rewrite a long history.
const JOINT_GROUPING_BYTES: u64 = if cfg!(test) { 512 << 10 } else { 256 << 20 };

/// Follows the size of the whole table, since each of its parts may hold a few rows that are due.
pub(super) fn rewrite_seconds(parts: &[Arc<Part>]) -> i64 {
    let bytes: u64 = parts.iter().map(|part| part.bytes.max(REWRITE_BYTES_PER_SECOND)).sum();
    (bytes / REWRITE_BYTES_PER_SECOND).clamp(SHORTEST_INTERVAL_SECONDS, LONGEST_INTERVAL_SECONDS) as i64
}

impl PartitionPlanner<'_> {
    pub fn drop(&self) -> Option<Job> {
        let planner = self.planner;
        let can_go = |&position: &usize| {
            let part = &self.parts[position];
            let expired = self.wholly_expired_at(position);
            planner.has_come(expired)
                && planner.activity.is_none_or(|activity| {
                    !activity.is_backing_off(part, JobKind::Drop, planner.now)
                        && (!activity.is_busy(part) || planner.has_come(expired + DROP_WAIT_SECONDS))
                })
        };
        let parts: Vec<_> = (0..self.parts.len()).filter(can_go).map(|position| self.parts[position].clone()).collect();
        let stands_alone = !self.rules.depends_on_fold || self.parts.len() == 1;
        let is_safe = stands_alone || (parts.len() == self.parts.len() && expired_rows_stay_expired(self.rules.table));
        (is_safe && !parts.is_empty()).then(|| self.job(JobKind::Drop, &parts))
    }

    pub fn survey(&self) -> Option<Job> {
        let mut parts = self.parts.iter().zip(&self.times);
        let (part, _) =
            parts.find(|(part, times)| times.is_none() && self.planner.is_available(part, JobKind::Survey))?;
        Some(self.job(JobKind::Survey, std::slice::from_ref(part)))
    }

    pub fn expire(&self) -> Option<Job> {
        let all = 0..self.parts.len();
        if self.rules.depends_on_fold {
            let job = self.rewrite(JobKind::Expire, all, changes_rows)?;
            return Some(Job { groups: self.has_rows_to_group(), ..self.keeping_recent_rows_hot(job) });
        }
        let acts_alone = |rule: &TtlRule| changes_rows(rule) && !is_grouping(rule);
        let mut alone = all.filter_map(|position| self.rewrite(JobKind::Expire, position..position + 1, acts_alone));
        self.downsample().or_else(|| alone.next())
    }

    pub fn recompress(&self) -> Option<Job> {
        let recompresses = |rule: &TtlRule| matches!(rule.action, TtlAction::Recompress(_));
        (0..self.parts.len())
            .find_map(|position| self.rewrite(JobKind::Recompress, position..position + 1, recompresses))
    }

    /// The parts that changed rules have yet to read or to rewrite.
    pub fn owing_ttl(&self) -> impl Iterator<Item = &Arc<Part>> {
        let is_owed = |(rule, times): (&TtlRule, &RuleTimes)| {
            times.is_owed && times.next <= self.planner.now && !matches!(rule.action, TtlAction::Move(_))
        };
        let owes = move |&position: &usize| self.times[position].is_none() || self.rule_times(position).any(is_owed);
        (0..self.parts.len()).filter(owes).map(|position| &self.parts[position])
    }

    pub(super) fn has_rows_to_group(&self) -> bool {
        // Every part is asked, so that the plan is reviewed when the first of them is due.
        let times = (0..self.parts.len()).flat_map(|position| self.rule_times(position));
        times.filter(|(rule, times)| is_grouping(rule) && self.planner.has_come(times.next)).count() > 0
    }

    /// None for a part that has not been surveyed.
    pub(super) fn rule_times(&self, position: usize) -> impl Iterator<Item = (&TtlRule, &RuleTimes)> {
        self.rules.table.ttl.iter().zip(self.times[position].iter().flatten())
    }

    /// Takes in the neighbours that hold a due row, grouped already or not, so that a late row meets its bucket.
    fn downsample(&self) -> Option<Job> {
        if !self.has_rows_to_group() || self.times.iter().any(Option::is_none) {
            return None;
        }
        let has_due_row = |&position: &usize| {
            self.rule_times(position).any(|(rule, times)| is_grouping(rule) && times.first <= self.planner.now)
        };
        let can_join = |start: usize, end: usize| {
            let parts = &self.parts[start..=end];
            parts.len() <= MOST_PARTS_PER_JOB
                && total_bytes(parts) <= JOINT_GROUPING_BYTES
                && parts.iter().all(|part| self.volume(part) == self.volume(&parts[0]))
        };
        // From the newest, which is where late rows are.
        let mut due = (0..self.parts.len()).rev().filter(has_due_row).peekable();
        let mut spans = std::iter::from_fn(|| {
            let end = due.next()?;
            let start = std::iter::from_fn(|| due.next_if(|&start| can_join(start, end))).last();
            Some(start.unwrap_or(end)..end + 1)
        });
        Some(Job { groups: true, ..spans.find_map(|span| self.rewrite(JobKind::Expire, span, is_grouping))? })
    }

    /// A job for these parts together, if one of the chosen rules has waited long enough to act on them.
    fn rewrite(&self, kind: JobKind, span: Range<usize>, is_chosen: impl Fn(&TtlRule) -> bool) -> Option<Job> {
        let (planner, parts) = (self.planner, &self.parts[span.clone()]);
        let is_due = |(number, rule): (usize, &TtlRule)| {
            let times = self.times[span.clone()].iter().flatten().map(|times| times[number]);
            let next = times.clone().map(|times| times.next).fold(NEVER, i64::min);
            if !is_chosen(rule) || !planner.has_come(next) {
                return false;
            }
            let interval = self.rewrite_interval(parts);
            // Waiting lets one rewrite take many rows, and a bucket be grouped when all of it is due.
            let last = times.clone().map(|times| times.last).fold(next, i64::max);
            let gathered = last.min(next + interval.max(bucket_seconds(rule)));
            // Ordinary merges apply every other rule. They do not group, so they must not put that off.
            let applied = match is_grouping(rule) {
                true => times.clone().filter_map(|times| times.applied).max(),
                false => Some(largest(parts).created),
            };
            times.clone().any(|times| times.is_owed)
                || planner.has_waited(applied.map_or(gathered, |applied| gathered.max(applied + interval)))
        };
        let is_ready = self.rules.table.ttl.iter().enumerate().any(is_due)
            && parts.iter().all(|part| planner.is_available(part, kind));
        is_ready.then(|| self.job(kind, &parts[..parts.len().min(MOST_PARTS_PER_JOB)]))
    }

    fn rewrite_interval(&self, parts: &[Arc<Part>]) -> i64 {
        let is_hot = self.volume(largest(parts)) == Some(0);
        self.rules.rewrite_seconds * if is_hot { 1 } else { COLD_SLOWDOWN }
    }

    fn wholly_expired_at(&self, position: usize) -> i64 {
        let deleting = self.rule_times(position).filter(|(rule, _)| matches!(rule.action, TtlAction::Delete));
        deleting.filter(|(_, times)| times.applies_to_all).map(|(_, times)| times.last).fold(NEVER, i64::min)
    }
}

fn is_grouping(rule: &TtlRule) -> bool {
    matches!(rule.action, TtlAction::GroupBy(_))
}

fn bucket_seconds(rule: &TtlRule) -> i64 {
    let TtlAction::GroupBy(downsampling) = &rule.action else { return 0 };
    downsampling.bucket.map_or(0, |(_, bucket)| bucket.period.nominal_seconds() as i64)
}
