//! The text of decimals and times, for the columns that take them as text.

use std::fmt::{self, Display, Formatter};
use std::io::Write;

use chrono::DateTime;

use super::{NANOS_PER_SECOND, SECONDS_PER_DAY, moment_of};

/// `digits` divided by ten to the power of `scale`, with all of its places: `-0.050`.
pub(crate) struct DecimalText<'a> {
    pub negative: bool,
    pub digits: &'a str,
    pub scale: usize,
}

impl Display for DecimalText<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (whole, fraction) = self.digits.split_at(self.digits.len().saturating_sub(self.scale));
        write!(out, "{}{whole:0>1}", if self.negative { "-" } else { "" })?;
        if self.scale > 0 { write!(out, ".{fraction:0>width$}", width = self.scale) } else { Ok(()) }
    }
}

/// ISO 8601, with as many places as the unit has. What lies beyond the calendar is shown as its count.
#[derive(Clone, Copy)]
pub(crate) enum TimeText {
    Date { days: i32 },
    Instant { ticks: i64, ticks_per_second: i64 },
    Local { ticks: i64, ticks_per_second: i64 },
    TimeOfDay { ticks: i64, ticks_per_second: i64 },
}

impl Display for TimeText {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (ticks, ticks_per_second) = match *self {
            Self::Date { days } => {
                return match DateTime::from_timestamp(i64::from(days) * SECONDS_PER_DAY, 0) {
                    Some(midnight) => midnight.date_naive().fmt(out),
                    None => write!(out, "day {days}"),
                };
            }
            Self::Instant { ticks, ticks_per_second }
            | Self::Local { ticks, ticks_per_second }
            | Self::TimeOfDay { ticks, ticks_per_second } => (ticks, ticks_per_second),
        };
        let moment = moment_of(ticks, ticks_per_second);
        match (self, DateTime::from_timestamp(moment.seconds, 0)) {
            (Self::TimeOfDay { .. }, Some(time)) if (0..SECONDS_PER_DAY).contains(&moment.seconds) => {
                time.time().fmt(out)?;
            }
            (Self::Instant { .. } | Self::Local { .. }, Some(time)) => {
                write!(out, "{}T{}", time.date_naive(), time.time())?;
            }
            _ => return write!(out, "tick {ticks}"),
        }
        if ticks_per_second > 1 {
            let fraction = i64::from(moment.nanos) / (NANOS_PER_SECOND / ticks_per_second);
            write!(out, ".{fraction:0width$}", width = ticks_per_second.ilog10() as usize)?;
        }
        if matches!(self, Self::Instant { .. }) { out.write_str("Z") } else { Ok(()) }
    }
}

/// Gives `take` the text of a value, which is on the stack if it is short.
pub(super) fn with_text<T>(value: impl Display, take: impl FnOnce(&str) -> T) -> T {
    let mut buffer = [0; 64];
    let mut room = buffer.as_mut_slice();
    let left = write!(room, "{value}").map(|()| room.len());
    match left.ok().and_then(|left| str::from_utf8(&buffer[..buffer.len() - left]).ok()) {
        Some(text) => take(text),
        None => take(&value.to_string()),
    }
}
