//! `varPop`, `varSamp`, `stddevPop` and `stddevSamp`.

use std::sync::Arc;

use arrow::array::ArrayRef;
use rollhouse_formats::ColumnType;

use crate::encoding::{Reader, Stored};
use crate::error::{Damaged, Result};
use crate::function::{Call, Definition, Function, Kernel};
use crate::number::{Number, decimal_divisor, for_each_number, is_arithmetic};

const POPULATION: u64 = 0;
const SAMPLE: u64 = 1;

pub(super) const DEFINITIONS: &[Definition] = &[
    Definition { standard_names: &["var_pop"], ..Definition::new("varPop", |call| build(call, POPULATION, |x| x)) },
    Definition { standard_names: &["var_samp"], ..Definition::new("varSamp", |call| build(call, SAMPLE, |x| x)) },
    Definition {
        standard_names: &["stddev_pop", "std"],
        ..Definition::new("stddevPop", |call| build(call, POPULATION, f64::sqrt))
    },
    Definition {
        standard_names: &["stddev_samp", "stddev"],
        ..Definition::new("stddevSamp", |call| build(call, SAMPLE, f64::sqrt))
    },
];

fn build(call: &Call<'_>, correction: u64, from_variance: fn(f64) -> f64) -> Result<Arc<dyn Kernel>> {
    let argument = call.arguments[0].clone();
    if !is_arithmetic(&argument) {
        return Err(call.refuse(&argument, "a number"));
    }
    Ok(Arc::new(Variance { argument, correction, from_variance }))
}

struct Variance {
    argument: ColumnType,
    /// Taken from the count before dividing by it.
    correction: u64,
    from_variance: fn(f64) -> f64,
}

/// Sums of distances from the first value. Summing the values themselves would lose a small spread around a large
/// mean, as timestamps have.
#[derive(Default)]
struct Moments {
    count: u64,
    origin: f64,
    sum: f64,
    squares: f64,
}

impl Function for Variance {
    type State = Moments;

    fn result_type(&self) -> ColumnType {
        if self.argument == ColumnType::Float32 { ColumnType::Float32 } else { ColumnType::Float64 }
    }

    fn update(&self, states: &mut [Moments], arguments: &[ArrayRef], groups: &[usize]) -> Result<()> {
        for_each_number(states, &arguments[0], groups, |moments, value: f64| {
            if moments.count == 0 {
                moments.origin = value;
            }
            let distance = value - moments.origin;
            moments.count += 1;
            moments.sum += distance;
            moments.squares += distance * distance;
        })
    }

    fn merge(&self, moments: &mut Moments, stored: &mut Reader<'_>) -> Result<(), Damaged> {
        let count = u64::read(stored)?;
        let (origin, sum, squares) = (f64::read(stored)?, f64::read(stored)?, f64::read(stored)?);
        if moments.count == 0 {
            moments.origin = origin;
        }
        let shift = origin - moments.origin;
        moments.count = moments.count.checked_add(count).ok_or(Damaged)?;
        moments.sum += sum + shift * count as f64;
        moments.squares += squares + shift * (2.0 * sum + shift * count as f64);
        Ok(())
    }

    fn write(&self, moments: Moments, out: &mut Vec<u8>) {
        moments.count.write(out);
        [moments.origin, moments.sum, moments.squares].into_iter().for_each(|value| value.write(out));
    }

    fn finish(&self, states: Vec<Moments>) -> Result<ArrayRef> {
        let divisor = decimal_divisor(&self.argument).powi(2);
        let result = |moments: &Moments| {
            let spread = moments.squares - moments.sum * moments.sum / moments.count as f64;
            if moments.count <= self.correction || spread.is_nan() {
                return f64::NAN;
            }
            (self.from_variance)(spread.max(0.0) / (moments.count - self.correction) as f64 / divisor)
        };
        f64::narrow(&states.iter().map(result).collect::<Vec<_>>(), &Function::result_type(self))
    }
}
