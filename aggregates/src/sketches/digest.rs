//! A t-digest that keeps every value until there are more than a given number.
//!
//! Neighbouring values are then pooled into centroids. One at quantile q holds at most `4 RANK_ERROR q (1 - q)` of all
//! values, so the tails stay sharp, the extremes stay exact, and the size grows with the logarithm of the count.

use crate::encoding::{Reader, Stored};
use crate::error::{Damaged, ensure};

const RANK_ERROR: f64 = 0.01;
/// How many values or centroids are taken in between poolings.
const MAX_PENDING: usize = 4096;

#[derive(Clone, Copy)]
struct Centroid {
    mean: f64,
    weight: u64,
}

#[derive(Default)]
pub(crate) struct Digest {
    values: Vec<f64>,
    /// Empty for as long as the digest is exact.
    centroids: Vec<Centroid>,
    /// How many centroids the last pooling left.
    pooled: usize,
}

impl Digest {
    /// Ignores NaN.
    #[inline]
    pub fn add(&mut self, value: f64, max_exact: usize) {
        if !value.is_nan() {
            self.values.push(value);
            self.bound(max_exact);
        }
    }

    pub fn merge(&mut self, stored: &mut Reader<'_>, max_exact: usize) -> Result<(), Damaged> {
        f64::read_ascending(stored, |value| self.add(value, max_exact))?;
        for _ in 0..stored.length()? {
            let centroid = Centroid { mean: f64::read(stored)?, weight: u64::read(stored)? };
            ensure(!centroid.mean.is_nan() && centroid.weight > 0)?;
            self.centroids.push(centroid);
        }
        self.bound(max_exact);
        Ok(())
    }

    pub fn write(mut self, max_exact: usize, out: &mut Vec<u8>) {
        self.settle(max_exact);
        f64::write_ascending(&self.values, out);
        (self.centroids.len() as u64).write(out);
        for centroid in self.centroids {
            centroid.mean.write(out);
            centroid.weight.write(out);
        }
    }

    /// Leaves either sorted values or sorted centroids, as `value_at` needs.
    pub fn settle(&mut self, max_exact: usize) {
        if self.centroids.is_empty() && self.values.len() <= max_exact {
            self.values.sort_unstable_by(f64::total_cmp);
        } else {
            self.pool();
        }
    }

    pub fn count(&self) -> f64 {
        self.values.len() as f64 + self.centroids.iter().map(|centroid| centroid.weight as f64).sum::<f64>()
    }

    /// The value at a rank, which counts from 0 and may lie between two values. NaN if there are none.
    pub fn value_at(&self, rank: f64) -> f64 {
        let singles = self.values.iter().map(|value| Centroid { mean: *value, weight: 1 });
        let (mut before, mut left_rank, mut left) = (0.0, 0.0, f64::NAN);
        for Centroid { mean, weight } in singles.chain(self.centroids.iter().copied()) {
            let middle = before + (weight - 1) as f64 / 2.0;
            if middle >= rank {
                if middle == rank || left == mean || left.is_nan() {
                    return mean;
                }
                return (left * (middle - rank) + mean * (rank - left_rank)) / (middle - left_rank);
            }
            (before, left_rank, left) = (before + weight as f64, middle, mean);
        }
        left
    }

    pub fn heap_bytes(&self) -> usize {
        self.values.capacity() * size_of::<f64>() + self.centroids.capacity() * size_of::<Centroid>()
    }

    #[inline]
    fn bound(&mut self, max_exact: usize) {
        if self.values.len() + self.centroids.len() - self.pooled > max_exact.max(MAX_PENDING) {
            self.pool();
        }
    }

    fn pool(&mut self) {
        let total = self.count();
        // Bare floats sort fastest, and the stable sort below then has only sorted runs to merge.
        self.values.sort_unstable_by(f64::total_cmp);
        self.centroids.extend(self.values.drain(..).map(|mean| Centroid { mean, weight: 1 }));
        self.centroids.sort_by(|left, right| left.mean.total_cmp(&right.mean));
        let max_weight = |rank: f64| 4.0 * RANK_ERROR * rank * (total - rank) / total;
        let mut before = 0.0;
        self.centroids.dedup_by(|next, kept| {
            let weight = kept.weight as f64 + next.weight as f64;
            let gap = if next.mean == kept.mean { 0.0 } else { next.mean - kept.mean };
            let joins = gap.is_finite() && weight <= max_weight(before).min(max_weight(before + weight));
            if joins {
                kept.mean += gap * (next.weight as f64 / weight);
                kept.weight = kept.weight.saturating_add(next.weight);
            } else {
                before += kept.weight as f64;
            }
            joins
        });
        self.centroids.shrink_to_fit();
        self.pooled = self.centroids.len();
    }
}
