//! Durations in milliseconds, with ClickHouse's limits: all of them while they are few, and then a histogram.
//!
//! What is written depends only on which durations there were, not on their order.

use crate::encoding::{Reader, SortedList, read_counted_list, write_counted_list, write_sorted_list};
use crate::error::Damaged;

/// Longer durations count as this.
const LONGEST: u16 = 30_000;
const MAX_LISTED: usize = 5_672;
/// The histogram has a bucket for each duration below this, and one for every `COARSE_STEP` above.
const FINE_BUCKETS: u16 = 1024;
const COARSE_STEP: u16 = 16;
const BUCKETS: usize = bucket_of(LONGEST) + 1;

const EACH: u8 = 0;
/// Used when most durations are repeats.
const COUNTED: u8 = 1;

pub(crate) enum Timings {
    Listed(Vec<u16>),
    /// There were more than `MAX_LISTED`.
    Histogram(Box<[u64; BUCKETS]>),
}

impl Default for Timings {
    fn default() -> Self {
        Self::Listed(Vec::new())
    }
}

#[inline]
const fn bucket_of(duration: u16) -> usize {
    (if duration < FINE_BUCKETS { duration } else { FINE_BUCKETS + (duration - FINE_BUCKETS) / COARSE_STEP }) as usize
}

fn middle_of(bucket: usize) -> u16 {
    match (bucket as u16).checked_sub(FINE_BUCKETS) {
        Some(coarse) => (FINE_BUCKETS + coarse * COARSE_STEP + COARSE_STEP / 2).min(LONGEST),
        None => bucket as u16,
    }
}

#[inline]
fn clamp(duration: u64) -> u16 {
    duration.min(u64::from(LONGEST)) as u16
}

impl Timings {
    #[inline]
    pub fn add(&mut self, duration: u64) {
        self.expect(1);
        match self {
            Self::Listed(durations) => durations.push(clamp(duration)),
            Self::Histogram(counts) => count(counts, duration, 1),
        }
    }

    pub fn merge(&mut self, stored: &mut Reader<'_>) -> Result<(), Damaged> {
        match stored.byte()? {
            EACH => {
                let list = SortedList::read(stored)?;
                self.expect(list.len() as u64);
                match self {
                    Self::Listed(durations) => durations.extend(list.map(clamp)),
                    Self::Histogram(counts) => list.for_each(|duration| count(counts, duration, 1)),
                }
                Ok(())
            }
            COUNTED => read_counted_list(stored, |duration, times| {
                self.expect(times);
                match self {
                    Self::Listed(durations) => durations.resize(durations.len() + times as usize, clamp(duration)),
                    Self::Histogram(counts) => count(counts, duration, times),
                }
                Ok(())
            }),
            _ => Err(Damaged),
        }
    }

    pub fn write(self, out: &mut Vec<u8>) {
        let counted: Vec<(u16, u64)> = match self {
            Self::Listed(mut durations) => {
                durations.sort_unstable();
                let repeats = durations.windows(2).filter(|pair| pair[0] == pair[1]).count();
                if repeats * 3 <= durations.len() * 2 {
                    out.push(EACH);
                    return write_sorted_list(&durations, out);
                }
                durations.chunk_by(u16::eq).map(|run| (run[0], run.len() as u64)).collect()
            }
            Self::Histogram(counts) => occupied(&counts).collect(),
        };
        out.push(COUNTED);
        write_counted_list(&counted, out);
    }

    /// `None` if there are no durations. The two forms round a rank differently, as ClickHouse's do.
    pub fn quantile(&mut self, level: f64) -> Option<u16> {
        match self {
            Self::Listed(durations) => {
                let rank = ((level * durations.len() as f64) as usize).min(durations.len().checked_sub(1)?);
                Some(*durations.select_nth_unstable(rank).1)
            }
            Self::Histogram(counts) => {
                let total = counts.iter().copied().fold(0, u64::saturating_add);
                let wanted = ((level * total as f64).ceil() as u64).min(total);
                let mut seen = 0_u64;
                occupied(counts).find_map(|(duration, times)| {
                    seen = seen.saturating_add(times);
                    (seen >= wanted).then_some(duration)
                })
            }
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Listed(durations) => durations.capacity() * size_of::<u16>(),
            Self::Histogram(counts) => size_of_val(&**counts),
        }
    }

    /// Becomes a histogram if `more` durations would not fit in the list.
    #[inline]
    fn expect(&mut self, more: u64) {
        if let Self::Listed(durations) = self
            && more > (MAX_LISTED - durations.len()) as u64
        {
            *self = Self::Histogram(histogram_of(durations));
        }
    }
}

#[cold]
fn histogram_of(durations: &[u16]) -> Box<[u64; BUCKETS]> {
    let mut counts = Box::new([0; BUCKETS]);
    durations.iter().for_each(|duration| count(&mut counts, u64::from(*duration), 1));
    counts
}

#[inline]
fn count(counts: &mut [u64; BUCKETS], duration: u64, times: u64) {
    let count = &mut counts[bucket_of(clamp(duration))];
    *count = count.wrapping_add(times);
}

fn occupied(counts: &[u64; BUCKETS]) -> impl Iterator<Item = (u16, u64)> {
    counts.iter().enumerate().filter(|(_, times)| **times > 0).map(|(bucket, times)| (middle_of(bucket), *times))
}
