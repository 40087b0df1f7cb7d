//! What the catalog keeps of each rule for each part, so that planning reads no file.

use arrow::array::RecordBatch;
use rollhouse_config::{Table, TtlAction, TtlRule};
use serde::{Deserialize, Serialize};

use super::{NEVER, changes_rows, due_times, fingerprints};
use crate::{Part, Result};

/// In epoch seconds, over the rows that the rule applies to.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct RuleTimes {
    pub rule: u64,
    /// `NEVER` if it applies to no row.
    pub first: i64,
    pub last: i64,
    /// When the rule next has something to do. It is later than `first` where rows have been dealt with and remain.
    pub next: i64,
    /// When a rewrite last applied the rule to any of these rows.
    pub applied: Option<i64>,
    pub applies_to_all: bool,
    /// The rule was already due when it was declared, so its work does not wait for the usual pace.
    pub is_owed: bool,
}

/// Works out a part's times from its rows.
pub(crate) struct Tally {
    /// One for each of the table's rules.
    pub(super) times: Vec<RuleTimes>,
    /// For each rule: it has dealt with the rows that were due by this time.
    pub(super) done_through: Vec<i64>,
}

impl Tally {
    /// Of no rows yet, for rows that no rule has dealt with.
    pub fn new(table: &Table) -> Self {
        let empty = |rule| RuleTimes {
            rule,
            first: NEVER,
            last: i64::MIN,
            next: NEVER,
            applied: None,
            applies_to_all: true,
            is_owed: false,
        };
        let times = fingerprints(table).into_iter().map(empty).collect();
        Self { times, done_through: vec![i64::MIN; table.ttl.len()] }
    }

    /// `rules` are the table's, over the columns of these rows.
    pub fn add(&mut self, rules: &[TtlRule], rows: &RecordBatch) -> Result<()> {
        for ((rule, times), &done_through) in rules.iter().zip(&mut self.times).zip(&self.done_through) {
            for &time in due_times(rule, rows.columns(), rows.num_rows())?.iter() {
                times.first = times.first.min(time);
                times.last = times.last.max(if time == NEVER { i64::MIN } else { time });
                times.next = times.next.min(if time > done_through { time } else { NEVER });
                times.applies_to_all &= time != NEVER;
            }
        }
        Ok(())
    }

    pub fn finish(mut self, rules: &[TtlRule]) -> Vec<RuleTimes> {
        for (_, times) in rules.iter().zip(&mut self.times).filter(|(rule, _)| !changes_rows(rule)) {
            times.next = if times.next != NEVER { times.last } else { NEVER };
        }
        self.times
    }
}

impl Part {
    /// For each rule that applies to a row of the part: its text, and when the first and the last row are due. A rule
    /// that has just changed is left out until the part has been read for it.
    pub fn ttl_times<'t>(&self, table: &'t Table) -> Vec<(&'t str, i64, i64)> {
        self.known_times(table).map(|(rule, times)| (rule.text.as_str(), times.first, times.last)).collect()
    }

    /// The first and the last time at which a `DELETE` rule is due.
    pub fn delete_times(&self, table: &Table) -> Option<(i64, i64)> {
        let deleting = self.known_times(table).filter(|(rule, _)| matches!(rule.action, TtlAction::Delete));
        deleting.map(|(_, times)| (times.first, times.last)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    pub(crate) fn times_of(&self, rule: u64) -> Option<RuleTimes> {
        self.times.lock().iter().find(|times| times.rule == rule).copied()
    }

    /// `None` unless they are known for all of the rules.
    pub(crate) fn times_under(&self, rules: &[u64]) -> Option<Vec<RuleTimes>> {
        rules.iter().map(|&rule| self.times_of(rule)).collect()
    }

    fn known_times<'t>(&self, table: &'t Table) -> impl Iterator<Item = (&'t TtlRule, RuleTimes)> {
        let rules = table.ttl.iter().zip(fingerprints(table));
        rules.filter_map(|(rule, key)| Some((rule, self.times_of(key).filter(|times| times.first != NEVER)?)))
    }
}
