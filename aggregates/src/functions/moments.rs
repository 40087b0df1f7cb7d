//! What variances and covariances keep of one variable.

use crate::encoding::{Reader, Stored};
use crate::error::Damaged;

/// Sums of distances from the first value. Summing the values themselves would lose a small spread around a large
/// mean, as timestamps have.
#[derive(Default)]
pub(super) struct Moments {
    pub count: u64,
    origin: f64,
    pub sum: f64,
    squares: f64,
}

impl Moments {
    /// Gives the value's distance from the origin.
    #[inline]
    pub fn add(&mut self, value: f64) -> f64 {
        if self.count == 0 {
            self.origin = value;
        }
        let distance = value - self.origin;
        self.count += 1;
        self.sum += distance;
        self.squares += distance * distance;
        distance
    }

    /// Gives the distance of the other's origin from this one's.
    pub fn merge(&mut self, other: &Self) -> Result<f64, Damaged> {
        if self.count == 0 {
            self.origin = other.origin;
        }
        let shift = other.origin - self.origin;
        self.count = self.count.checked_add(other.count).ok_or(Damaged)?;
        self.sum += other.sum + shift * other.count as f64;
        self.squares += other.squares + shift * (2.0 * other.sum + shift * other.count as f64);
        Ok(shift)
    }

    /// The sum of squared distances from the mean.
    pub fn spread(&self) -> f64 {
        let spread = self.squares - self.sum * self.sum / self.count as f64;
        if spread < 0.0 { 0.0 } else { spread }
    }

    pub fn read(stored: &mut Reader<'_>) -> Result<Self, Damaged> {
        let count = u64::read(stored)?;
        Ok(Self { count, origin: f64::read(stored)?, sum: f64::read(stored)?, squares: f64::read(stored)? })
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        self.count.write(out);
        [self.origin, self.sum, self.squares].into_iter().for_each(|value| value.write(out));
    }
}
