//! Conversions to dates and times.

use rollhouse_formats::ColumnType;

use super::calendar::DAY_SECONDS;
use super::{WallClock, floor_to, last_day, map_days, precision, temporal_array, time_array, whole_seconds};
use crate::ErrorKind;
use crate::expr::Kernel;
use crate::functions::{decimal, has_time_of_day};

/// A time gives its date in its own zone, and a date gives its start in the zone of `to`.
pub(in crate::functions) fn between(from: &ColumnType, to: &ColumnType) -> Kernel {
    let (zone, target) = (from.zone(), to.clone());
    let (from_ticks, to_ticks) = (from.ticks_per_second(), to.ticks_per_second());
    match (has_time_of_day(from), has_time_of_day(to)) {
        (false, false) => {
            Kernel::strict(move |values, _| Ok(temporal_array(values[0].integers().to_vec(), &target))).monotonic()
        }
        (true, false) => Kernel::strict(move |values, _| {
            let mut clock = WallClock::new(zone);
            let days =
                whole_seconds(&values[0]).iter().map(|&instant| clock.local(instant).div_euclid(DAY_SECONDS)).collect();
            Ok(temporal_array(days, &target))
        })
        .monotonic_in(zone),
        (false, true) => Kernel::strict(move |values, _| {
            let mut clock = WallClock::new(target.zone());
            Ok(time_array(map_days(&values[0], zone, &mut |day| clock.start_of_day(day)), &target))
        })
        .monotonic(),
        _ if from_ticks == to_ticks && precision(from) <= precision(to) => Kernel::identity(),
        _ if precision(to) == 0 => {
            Kernel::strict(move |values, _| Ok(time_array(whole_seconds(&values[0]).to_vec(), &target))).monotonic()
        }
        _ => {
            let step = to_ticks / 10_i64.pow(precision(to).into());
            let (finer, coarser) = ((to_ticks / from_ticks).max(1), (from_ticks / to_ticks).max(1));
            let rescale = move |ticks: &i64| floor_to(ticks.saturating_mul(finer).div_euclid(coarser), step);
            Kernel::strict(move |values, _| {
                Ok(temporal_array(values[0].integers().iter().map(rescale).collect(), &target))
            })
            .monotonic()
        }
    }
}

/// A number counts seconds, except that for a date it counts days if the type has that many.
pub(in crate::functions) fn from_number(from: &ColumnType, to: &ColumnType) -> Kernel {
    let (is_float, from_unit) = (from.is_float(), decimal::unit(decimal::stored_scale(from)));
    let (to, to_unit) = (to.clone(), decimal::unit(precision(to)));
    Kernel::strict(move |values, _| {
        let mut counts: Vec<i64> = if is_float {
            let floats = values[0].floats();
            if floats.iter().any(|float| !float.is_finite()) {
                return Err(ErrorKind::BadValue.error(format!("cannot convert inf or nan to {to}")));
            }
            floats.iter().map(|float| (float * to_unit as f64) as i64).collect()
        } else {
            let rescale = |digits: &i128| match from_unit > to_unit {
                true => digits / (from_unit / to_unit),
                false => digits.saturating_mul(to_unit / from_unit),
            };
            values[0]
                .wide_integers()
                .iter()
                .map(|digits| rescale(digits).clamp(i64::MIN.into(), i64::MAX.into()) as i64)
                .collect()
        };
        if has_time_of_day(&to) {
            let step = to.ticks_per_second() / to_unit as i64;
            counts.iter_mut().for_each(|count| *count = count.saturating_mul(step));
        } else {
            let last_day = last_day(&to);
            counts.iter_mut().filter(|count| **count > last_day).for_each(|seconds| *seconds /= DAY_SECONDS);
        }
        Ok(temporal_array(counts, &to))
    })
}
