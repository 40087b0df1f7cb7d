//! Dates and times from ISO 8601 text and from epoch numbers.

use std::ops::Range;

use chrono::{DateTime, NaiveDate, NaiveTime, Offset, TimeDelta, TimeZone};

use super::number::split_digits;
use super::{NOT_A_NUMBER, OUT_OF_RANGE, POWERS_OF_TEN, Parsed, scaled};
use crate::Tz;

const NOT_A_TIME: &str = "expected ISO 8601, such as 2027-03-04 or 2027-03-04T05:06:07Z, or an epoch number; \
                          a source's time_formats can name another form";
const NO_SUCH_DATE: &str = "there is no such date";
/// Digits that start like this are taken for a date, since they are no likely epoch number.
const LIKELY_YEARS: Range<u32> = 1900..2300;
const AMBIGUOUS: &str =
    "it is ambiguous whether the day or the month comes first; write it as YYYY-MM-DD, or use a source's time_formats";
const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// A point in time since the epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Moment {
    pub seconds: i64,
    pub nanos: u32,
}

impl Moment {
    /// Reads ISO 8601, in `zone` unless it gives an offset, or an epoch number that is too long to be a bare year.
    #[inline]
    pub fn from_text(text: &str, zone: Tz) -> Parsed<Self> {
        let mut rest = Fields(text.as_bytes());
        let Some((year, month, day)) = rest.date() else { return Self::from_unseparated(text, zone) };
        let date = NaiveDate::from_ymd_opt(year as i32, month, day).ok_or(NO_SUCH_DATE)?;
        if rest.0.is_empty() {
            return Self::at(date, 0, 0, None, zone);
        }
        rest.mark(b"Tt ").ok_or(NOT_A_TIME)?;
        rest.finish_time(date, zone)
    }

    /// Reads seconds, milliseconds, microseconds or nanoseconds, with any fraction or exponent.
    pub fn from_epoch_text(text: &str) -> Parsed<Self> {
        if let Ok(count) = text.parse() {
            return Ok(Self::from_epoch(count));
        }
        let billionths = scaled(text, 9)?.value;
        let whole = u64::try_from(billionths.unsigned_abs() / NANOS_PER_SECOND as u128).map_err(|_| OUT_OF_RANGE)?;
        Self::from_nanos(billionths.div_euclid(units_per_second(whole).into()))
    }

    pub(super) fn from_nanos(nanos: i128) -> Parsed<Self> {
        Ok(Self {
            seconds: i64::try_from(nanos.div_euclid(NANOS_PER_SECOND)).map_err(|_| OUT_OF_RANGE)?,
            nanos: nanos.rem_euclid(NANOS_PER_SECOND) as u32,
        })
    }

    #[inline]
    pub fn from_epoch(count: i64) -> Self {
        match units_per_second(count.unsigned_abs()) {
            1 => Self { seconds: count, nanos: 0 },
            units => {
                let nanos = count.rem_euclid(units) * (NANOS_PER_SECOND as i64 / units);
                Self { seconds: count.div_euclid(units), nanos: nanos as u32 }
            }
        }
    }

    /// `20270304`, `20270304T050607Z`, `20270304050607`, or else an epoch number or RFC 2822.
    fn from_unseparated(text: &str, zone: Tz) -> Parsed<Self> {
        let mut rest = Fields(text.as_bytes());
        if let Some(date) = rest.unseparated_date() {
            if rest.0.is_empty() {
                return Self::at(date, 0, 0, None, zone);
            }
            if rest.mark(b"Tt").is_some() || (rest.0.len() == 6 && rest.0.iter().all(u8::is_ascii_digit)) {
                return rest.finish_time(date, zone);
            }
        }
        // A date with a slip in it must not pass for a count of seconds.
        let is_all_digits = text.bytes().all(|byte| byte.is_ascii_digit());
        if is_all_digits && matches!(text.len(), 8 | 14) && may_be_a_year(&text[..4]) {
            return Err(NO_SUCH_DATE);
        }
        let ends_with_year = is_all_digits && text.len() == 8 && may_be_a_year(&text[4..]);
        let is_day_or_month = |pair: &str| ("01"..="31").contains(&pair);
        if Fields(text.as_bytes()).year_last_date().is_some()
            || (ends_with_year && is_day_or_month(&text[..2]) && is_day_or_month(&text[2..4]))
        {
            return Err(AMBIGUOUS);
        }
        if text.len() <= "YYYY".len() {
            return Err(NOT_A_TIME);
        }
        match Self::from_epoch_text(text) {
            // As HTTP and mail write a time: `Thu, 04 Mar 2027 05:06:07 GMT`.
            Err(NOT_A_NUMBER) => DateTime::parse_from_rfc2822(text)
                .map(|time| Self { seconds: time.timestamp(), nanos: 0 })
                .map_err(|_| NOT_A_TIME),
            read => read,
        }
    }

    #[inline]
    pub(super) fn at(date: NaiveDate, second_of_day: u32, nanos: u32, offset: Option<i32>, zone: Tz) -> Parsed<Self> {
        let local = date.and_time(NaiveTime::MIN).and_utc().timestamp() + i64::from(second_of_day);
        let offset = match offset {
            Some(offset) => offset,
            None if zone == Tz::UTC => 0,
            None => offset_at_local_time(local, zone).ok_or(OUT_OF_RANGE)?,
        };
        Ok(Self { seconds: local - i64::from(offset), nanos })
    }
}

pub(crate) fn may_be_a_year(text: &str) -> bool {
    text.len() == "YYYY".len() && text.parse().is_ok_and(|year| LIKELY_YEARS.contains(&year))
}

/// Tells the unit by size. The cut-offs fall in the year 5138 for the coarser unit and in 1973 for the finer.
#[inline]
fn units_per_second(size: u64) -> i64 {
    match size {
        ..100_000_000_000 => 1,
        100_000_000_000..100_000_000_000_000 => 1_000,
        100_000_000_000_000..100_000_000_000_000_000 => 1_000_000,
        _ => 1_000_000_000,
    }
}

/// As in ClickHouse, a repeated time is its first occurrence, and a skipped time takes the offset that follows it.
fn offset_at_local_time(local_seconds: i64, zone: Tz) -> Option<i32> {
    let local = DateTime::from_timestamp(local_seconds, 0)?.naive_utc();
    let after_gap = || zone.offset_from_utc_datetime(&(local + TimeDelta::days(1)));
    Some(zone.offset_from_local_datetime(&local).earliest().unwrap_or_else(after_gap).fix().local_minus_utc())
}

/// The part of a date or time that has not been read yet.
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    #[inline]
    fn date(&mut self) -> Option<(u32, u32, u32)> {
        let year = self.digits::<4>()?;
        let separator = self.mark(b"-/.")?;
        let month = self.one_or_two_digits()?;
        self.mark(&[separator])?;
        Some((year, month, self.one_or_two_digits()?))
    }

    fn unseparated_date(&mut self) -> Option<NaiveDate> {
        let year = self.digits::<4>().filter(|year| LIKELY_YEARS.contains(year))?;
        NaiveDate::from_ymd_opt(year as i32, self.digits::<2>()?, self.digits::<2>()?)
    }

    fn year_last_date(&mut self) -> Option<u32> {
        self.one_or_two_digits()?;
        let separator = self.mark(b"/.-")?;
        self.one_or_two_digits()?;
        self.mark(&[separator])?;
        self.digits::<2>()
    }

    #[inline]
    fn finish_time(mut self, date: NaiveDate, zone: Tz) -> Parsed<Moment> {
        let (hour, minute, second, nanos) = self.time_of_day().ok_or(NOT_A_TIME)?;
        let is_end_of_day = (hour, minute, second, nanos) == (24, 0, 0, 0);
        // A leap second counts as the second after it.
        if (hour > 23 || minute > 59 || second > 60) && !is_end_of_day {
            return Err("there is no such time of day");
        }
        let offset = if self.0.is_empty() { None } else { Some(self.offset().ok_or(NOT_A_TIME)?) };
        Moment::at(date, hour * 3600 + minute * 60 + second, nanos, offset, zone)
    }

    #[inline]
    fn time_of_day(&mut self) -> Option<(u32, u32, u32, u32)> {
        let hour = self.one_or_two_digits()?;
        let Some(minute) = self.next_pair() else { return Some((hour, 0, 0, 0)) };
        let Some(second) = self.next_pair() else { return Some((hour, minute, 0, 0)) };
        let nanos = if self.mark(b".,").is_some() { self.nanos()? } else { 0 };
        Some((hour, minute, second, nanos))
    }

    #[inline]
    fn nanos(&mut self) -> Option<u32> {
        let (digits @ [_, ..], rest) = split_digits(self.0) else { return None };
        self.0 = rest;
        let kept = &digits[..digits.len().min(9)];
        Some(value_of(kept) * POWERS_OF_TEN[9 - kept.len()] as u32)
    }

    /// Seconds east of UTC. Only the zone's name may follow, as Java and Go write it: `[Europe/Oslo]` or ` CET`.
    fn offset(&mut self) -> Option<i32> {
        self.mark(b" ");
        if matches!(self.0, b"Z" | b"z" | b"UTC" | b"GMT" | [b'Z', b'[', .., b']']) {
            return Some(0);
        }
        let sign = if self.mark(b"+-")? == b'-' { -1 } else { 1 };
        let (hours, minutes) = (self.digits::<2>()?, self.next_pair().unwrap_or(0));
        let is_all = match self.0 {
            [] | [b'[', .., b']'] => true,
            [b' ', name @ ..] => name.len() >= "UTC".len() && name.iter().all(u8::is_ascii_uppercase),
            _ => false,
        };
        (is_all && hours < 24 && minutes < 60).then_some(sign * (hours * 3600 + minutes * 60) as i32)
    }

    /// Two digits, after a colon or not.
    #[inline]
    fn next_pair(&mut self) -> Option<u32> {
        let mut ahead = Self(self.0);
        ahead.mark(b":");
        let pair = ahead.digits::<2>()?;
        *self = ahead;
        Some(pair)
    }

    #[inline]
    fn one_or_two_digits(&mut self) -> Option<u32> {
        self.digits::<2>().or_else(|| self.digits::<1>())
    }

    #[inline]
    fn digits<const COUNT: usize>(&mut self) -> Option<u32> {
        let (digits, rest) = self.0.split_first_chunk::<COUNT>()?;
        digits.iter().all(u8::is_ascii_digit).then(|| {
            self.0 = rest;
            value_of(digits)
        })
    }

    #[inline]
    fn mark<const COUNT: usize>(&mut self, choices: &[u8; COUNT]) -> Option<u8> {
        let (first, rest) = self.0.split_first()?;
        let found = choices.iter().find(|choice| *choice == first)?;
        self.0 = rest;
        Some(*found)
    }
}

#[inline]
fn value_of(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'))
}
