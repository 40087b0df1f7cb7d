//! The most frequent values, as a Misra-Gries summary: a count falls short by at most rows / (capacity + 1).

use std::cmp::Reverse;

use crate::encoding::{Reader, Stored, write_prefixed_bytes};
use crate::error::Damaged;
use crate::values::ValueSet;

#[derive(Default)]
pub(crate) struct Frequent {
    values: ValueSet,
    /// By position in `values`.
    counts: Vec<u64>,
}

impl Frequent {
    pub fn add(&mut self, value: &[u8], count: u64, capacity: usize) {
        match self.counts.get_mut(self.values.insert(value)) {
            Some(known) => *known = known.saturating_add(count),
            None => self.counts.push(count),
        }
        // Trimming sorts, so it waits for enough new values to pay for that.
        if self.counts.len() > 2 * capacity {
            let mut trimmed = Self::default();
            self.heaviest(capacity).into_iter().for_each(|(value, count)| trimmed.add(value, count, capacity));
            *self = trimmed;
        }
    }

    /// The most frequent first, and equals in ascending order. Each count is less the greatest that was left out.
    pub fn heaviest(&self, limit: usize) -> Vec<(&[u8], u64)> {
        let mut entries: Vec<_> = self.values.ascending().iter().map(|&(value, at)| (value, self.counts[at])).collect();
        entries.sort_by_key(|(_, count)| Reverse(*count));
        let left_out = entries.get(limit).map_or(0, |(_, count)| *count);
        entries.truncate(limit);
        entries.iter_mut().for_each(|(_, count)| *count -= left_out);
        entries
    }

    pub fn merge(&mut self, stored: &mut Reader<'_>, capacity: usize) -> Result<(), Damaged> {
        for _ in 0..stored.length()? {
            self.add(stored.prefixed_bytes()?, u64::read(stored)?, capacity);
        }
        Ok(())
    }

    pub fn write(&self, capacity: usize, out: &mut Vec<u8>) {
        let entries = self.heaviest(capacity);
        (entries.len() as u64).write(out);
        for (value, count) in entries {
            write_prefixed_bytes(value, out);
            count.write(out);
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.values.heap_bytes() + self.counts.capacity() * size_of::<u64>()
    }
}
