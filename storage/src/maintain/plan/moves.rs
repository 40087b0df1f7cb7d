//! When parts change disks: for a rule, for a statement, or to make room.

use std::sync::Arc;

use rollhouse_config::{Policy, TtlAction};

use super::{PartitionPlanner, Planner};
use crate::disk::{Disk, volume_holding};
use crate::maintain::job::{Job, JobKind, largest, total_bytes};
use crate::maintain::policy::{LARGEST_MERGE_BYTES, MOST_PARTS_PER_MERGE};
use crate::{Part, Snapshot};

/// Parts move once none of their run is newer than this, so that a burst of late inserts leaves as one file.
const QUIET_SECONDS: i64 = 30;
/// A part this old moves even though newer ones keep arriving.
const LONGEST_WAIT_SECONDS: i64 = 600;
/// Other programs use a disk's room too.
const ROOM_CHECK_SECONDS: i64 = 60;
/// Parts on either side of one that has moved cannot merge. So once a partition is in this many runs of parts on one
/// volume, no more are cut by moving less than this out of them.
const MOST_VOLUME_RUNS: usize = 8;
const SMALL_MOVE_BYTES: u64 = 256 << 20;

impl PartitionPlanner<'_> {
    pub fn due_move(&self) -> Option<Job> {
        let planner = self.planner;
        let policy = planner.disks.policy(self.rules.table).ok()?;
        let destination = |(position, part): (usize, &Arc<Part>)| {
            self.destination(policy, position).filter(|_| planner.is_available(part, JobKind::Move))
        };
        let destinations: Vec<_> = self.parts.iter().enumerate().map(destination).collect();
        let mut rest = self.parts;
        destinations.chunk_by(|left, right| left == right).find_map(|same| {
            let before = self.parts[..self.parts.len() - rest.len()].last();
            let run = rest.split_off(..same.len())?;
            let disks = same[0].as_ref()?;
            if planner.activity.is_some()
                && before.is_some_and(|before| self.volume(before) == self.volume(&run[0]))
                && total_bytes(run) < SMALL_MOVE_BYTES
                && self.volume_runs().count() >= MOST_VOLUME_RUNS
            {
                return None;
            }
            let is_quiet = run.iter().all(|part| planner.has_waited(part.created + QUIET_SECONDS));
            let ready =
                run.iter().take_while(|part| is_quiet || planner.has_waited(part.created + LONGEST_WAIT_SECONDS));
            self.move_run(&run[..ready.count()], disks)
        })
    }

    /// The next step towards every part being on one of these disks.
    pub fn move_to(&self, disks: &[&str]) -> Option<Job> {
        let mut runs = self.parts.split(|part| disks.contains(&part.disk()));
        runs.find_map(|run| self.move_run(run, disks))
    }

    /// A merge stays with its largest part. But if a rule took that off an earlier volume, and is not yet due for a part
    /// that is still there, the result goes back, provided that it leaves as much room as it takes.
    pub(super) fn keeping_recent_rows_hot(&self, job: Job) -> Job {
        let (largest, now) = (largest(&job.parts), self.planner.now);
        let is_early_for = |part: &Part| {
            self.rules.table.ttl.iter().zip(&self.rules.ttl).any(|(rule, &key)| {
                let is_due = |part: &Part| part.times_of(key).is_some_and(|times| times.next <= now);
                matches!(rule.action, TtlAction::Move(_)) && is_due(largest) && !is_due(part)
            })
        };
        let is_hotter = |part: &Part| self.volume(part).is_some() && self.volume(part) < self.volume(largest);
        let recent = job.parts.iter().filter(|part| is_hotter(part) && is_early_for(part));
        let disk = recent.min_by_key(|part| self.volume(part)).map(|part| part.stored.file.disk());
        match disk.filter(|disk| disk.space().free_bytes / 2 >= job.bytes()) {
            Some(disk) => Job { disk: disk.clone(), ..job },
            None => job,
        }
    }

    fn move_run(&self, run: &[Arc<Part>], disks: &[&str]) -> Option<Job> {
        let parts = as_much_as_one_merge(run, u64::MAX)?;
        Some(Job { disk: self.planner.disks.choose(disks).ok()?.clone(), ..self.job(JobKind::Move, parts) })
    }

    /// The disks that the part should be on, unless it may stay where it is.
    fn destination<'p>(&self, policy: &'p Policy, position: usize) -> Option<Vec<&'p str>> {
        let mut due = Vec::new();
        for (rule, times) in self.rule_times(position) {
            if let TtlAction::Move(destination) = &rule.action
                && self.planner.has_come(times.next)
            {
                due.extend(policy.disks_of(destination).ok().map(|disks| (times.next, disks)));
            }
        }
        due.sort_by_key(|(since, _)| *since);
        let disk = self.parts[position].disk();
        let volume = volume_holding(policy, disk);
        let Some((_, latest)) = due.pop() else {
            let first = policy.volumes.first().filter(|_| volume.is_none() && self.times[position].is_some())?;
            return Some(first.disks.iter().map(String::as_str).collect());
        };
        // A part that was sent further on, by hand or to make room, is not brought back.
        let is_ahead =
            volume > volume_holding(policy, latest.first()?) && !due.iter().any(|(_, earlier)| earlier.contains(&disk));
        (!latest.contains(&disk) && !is_ahead).then_some(latest)
    }
}

impl Planner<'_> {
    /// For each disk with less than its policy's `move_factor` free, sends its oldest parts to the next volume.
    pub(super) fn moves_to_make_room(&self, snapshot: &Snapshot) -> Vec<Job> {
        let mut jobs = Vec::new();
        for policy in &self.disks.tiers.policies {
            for [volume, next] in policy.volumes.array_windows() {
                let disks = volume.disks.iter().filter_map(|name| self.disks.get(name));
                jobs.extend(disks.filter_map(|disk| self.make_room(snapshot, policy, disk, &next.disks)));
            }
        }
        jobs
    }

    fn make_room(&self, snapshot: &Snapshot, policy: &Policy, disk: &Disk, next: &[String]) -> Option<Job> {
        let mut tables = snapshot.schema.tables().filter(|table| table.storage_policy == policy.name).peekable();
        tables.peek()?;
        self.has_come(self.now + ROOM_CHECK_SECONDS);
        let space = disk.space();
        let wanted_bytes = (space.total_bytes as f64 * policy.move_factor) as u64;
        let short_bytes = wanted_bytes.checked_sub(space.free_bytes).filter(|&bytes| bytes > 0)?;

        let must_stay = |part: &Arc<Part>| {
            part.disk() != disk.name
                || !self.is_available(part, JobKind::Move)
                || !self.has_come(part.created + QUIET_SECONDS)
        };
        let partitions = tables.flat_map(|table| snapshot.partitions(table.id).map(move |parts| (table, parts)));
        let runs = partitions.flat_map(|(table, parts)| parts.split(must_stay).map(move |run| (table, parts, run)));
        let (table, partition, run) =
            runs.filter(|(.., run)| !run.is_empty()).min_by_key(|(.., run)| run[0].first_commit)?;
        let job = Job::new(table, JobKind::Move, as_much_as_one_merge(run, short_bytes)?, partition, self.now);
        Some(Job { disk: self.disks.choose(next).ok()?.clone(), ..job })
    }
}

/// The start of the run: at least one part, and no more once they hold `enough_bytes`.
fn as_much_as_one_merge(run: &[Arc<Part>], enough_bytes: u64) -> Option<&[Arc<Part>]> {
    let mut total = run.first()?.bytes;
    let further = run[1..].iter().take(MOST_PARTS_PER_MERGE - 1).take_while(|part| {
        let before = total;
        total += part.bytes;
        before < enough_bytes && total <= LARGEST_MERGE_BYTES
    });
    Some(&run[..=further.count()])
}
