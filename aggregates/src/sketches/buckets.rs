//! DDSketch: counts in buckets whose bounds grow by a fixed ratio, so that every quantile has the same relative error.

use foldhash::fast::RandomState;
use hashbrown::HashMap;

use crate::encoding::{Reader, Stored};
use crate::error::Damaged;

/// Numbers the buckets in the order of their values: 0 holds zero, and a negative number mirrors its positive one.
pub(crate) struct Scale {
    accuracy: f64,
    ratio: f64,
    buckets_per_log: f64,
}

impl Scale {
    /// Keeps the bucket of every normal float less than `BUCKET_OF_ONE` away from that of 1.
    pub const FINEST_ACCURACY: f64 = 1e-6;
    const BUCKET_OF_ONE: i64 = 1 << 30;

    pub fn new(accuracy: f64) -> Self {
        let ratio = (1.0 + accuracy) / (1.0 - accuracy);
        Self { accuracy, ratio, buckets_per_log: 1.0 / ratio.ln() }
    }

    /// `value` is finite.
    pub fn bucket(&self, value: f64) -> i64 {
        if !value.is_normal() {
            return 0;
        }
        ((value.abs().ln() * self.buckets_per_log).floor() as i64 + Self::BUCKET_OF_ONE) * value.signum() as i64
    }

    pub fn value(&self, bucket: i64) -> f64 {
        if bucket == 0 {
            return 0.0;
        }
        let lower_bound = self.ratio.powf((bucket as f64).abs() - Self::BUCKET_OF_ONE as f64);
        (lower_bound * (1.0 + self.accuracy)).min(f64::MAX).copysign(bucket as f64)
    }
}

#[derive(Default)]
pub(crate) struct Buckets(HashMap<i64, u64, RandomState>);

impl Buckets {
    pub fn add(&mut self, bucket: i64, count: u64) {
        let total = self.0.entry(bucket).or_default();
        *total = total.saturating_add(count);
    }

    /// The bucket that holds the quantile at each level, unless there are no values.
    pub fn quantiles(&self, levels: &[f64]) -> impl Iterator<Item = Option<i64>> {
        let mut running = self.ascending();
        let mut total = 0_u64;
        for (_, count) in &mut running {
            total = total.saturating_add(*count);
            *count = total;
        }
        levels.iter().map(move |level| {
            let last = total.checked_sub(1)?;
            let rank = ((level * last as f64) as u64).min(last);
            running.get(running.partition_point(|(_, so_far)| *so_far <= rank)).map(|(bucket, _)| *bucket)
        })
    }

    pub fn merge(&mut self, stored: &mut Reader<'_>) -> Result<(), Damaged> {
        let mut bucket = 0_i64;
        for _ in 0..stored.length()? {
            bucket = bucket.wrapping_add(i64::read(stored)?);
            self.add(bucket, u64::read(stored)?);
        }
        Ok(())
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        (self.0.len() as u64).write(out);
        let mut previous = 0;
        for (bucket, count) in self.ascending() {
            bucket.wrapping_sub(previous).write(out);
            count.write(out);
            previous = bucket;
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.0.allocation_size()
    }

    fn ascending(&self) -> Vec<(i64, u64)> {
        let mut entries: Vec<_> = self.0.iter().map(|(bucket, count)| (*bucket, *count)).collect();
        entries.sort_unstable();
        entries
    }
}
