//! The Gregorian calendar, on days counted from 1970-01-01.

use chrono::{Datelike, NaiveDate};

pub(super) const DAY_SECONDS: i64 = 86_400;
/// 0000-01-01 and 9999-12-31.
pub(super) const FOUR_DIGIT_YEAR_DAYS: (i64, i64) = (-719_528, 2_932_896);
/// 1970-01-05.
pub(super) const A_MONDAY: i64 = 4;

/// Far enough beyond the years 0000 to 9999 that a result there is out of range for every type.
const MONTH_LIMIT: i64 = 20_000 * 12;

pub(super) fn date(day: i64) -> NaiveDate {
    NaiveDate::from_epoch_days(day.clamp(-MONTH_LIMIT * 31, MONTH_LIMIT * 31) as i32).unwrap_or_default()
}

/// Months since January of the year 0.
pub(super) fn month_number(day: i64) -> i64 {
    let date = date(day);
    i64::from(date.year()) * 12 + i64::from(date.month0())
}

pub(super) fn first_day_of_month(month_number: i64) -> i64 {
    let month = month_number.clamp(-MONTH_LIMIT, MONTH_LIMIT);
    let first = NaiveDate::from_ymd_opt(month.div_euclid(12) as i32, month.rem_euclid(12) as u32 + 1, 1);
    first.unwrap_or_default().to_epoch_days().into()
}

/// The same day of another month, or that month's last.
pub(super) fn add_months(day: i64, months: i64) -> i64 {
    let month = month_number(day).saturating_add(months);
    let last = first_day_of_month(month.saturating_add(1)) - 1;
    last.min(first_day_of_month(month) + i64::from(date(day).day0()))
}

/// Remembers a result for each of the days lately seen. The rows of a batch seldom span many.
pub(super) struct DayCache<T> {
    slots: Vec<Option<(i64, T)>>,
}

impl<T: Copy> DayCache<T> {
    const SLOTS: usize = 512;

    pub fn new() -> Self {
        Self { slots: vec![None; Self::SLOTS] }
    }

    #[inline]
    pub fn get(&mut self, day: i64, compute: impl FnOnce(i64) -> T) -> T {
        match &mut self.slots[day as usize % Self::SLOTS] {
            Some((known, value)) if *known == day => *value,
            slot => slot.insert((day, compute(day))).1,
        }
    }
}
