//! Times in a spelling or a unit that the user has declared.

use chrono::format::{Item, Parsed as Fields, StrftimeItems};
use chrono::{DateTime, NaiveDate, Timelike};

use super::{Moment, NOT_A_NUMBER, OUT_OF_RANGE, Parsed, scaled, whole_number};
use crate::error::{Error, Result};
use crate::{Tz, quote_string};

#[derive(Clone, Debug)]
pub(crate) enum TimeFormat {
    EpochDays,
    Epoch { ticks_per_second: i64 },
    Pattern(Vec<Item<'static>>),
}

impl TimeFormat {
    pub fn new(spelling: &str) -> Result<Self> {
        Ok(match spelling {
            "epoch_days" => Self::EpochDays,
            "epoch_s" => Self::Epoch { ticks_per_second: 1 },
            "epoch_ms" => Self::Epoch { ticks_per_second: 1_000 },
            "epoch_us" => Self::Epoch { ticks_per_second: 1_000_000 },
            "epoch_ns" => Self::Epoch { ticks_per_second: 1_000_000_000 },
            _ => Self::pattern(spelling).map_err(|reason| {
                Error::new(format_args!(
                    "the time format {} {reason}; write it as in '%d/%m/%Y %H:%M:%S', or name a unit: \
                     epoch_days, epoch_s, epoch_ms, epoch_us or epoch_ns",
                    quote_string(spelling)
                ))
            })?,
        })
    }

    fn pattern(spelling: &str) -> Parsed<Self> {
        // chrono skips a zone's name, and reads the `5` of `07.5` by `.%f` as 5 nanoseconds. Python's users mean a half.
        if spelling.contains("%Z") {
            return Err("has %Z, but the name of a zone does not tell its offset, as %z does");
        }
        let spelling = spelling.replace(".%f", "%.f");
        if spelling.contains("%f") {
            return Err("has a fraction of no known length, which should be %.f, %3f, %6f or %9f");
        }
        let items = StrftimeItems::new(&spelling).parse_to_owned().map_err(|_| "has an unknown % specifier")?;
        let mut sample = String::new();
        // Some specifiers, such as %#z, can only be read, so there is no sample to try.
        let can_write = DateTime::UNIX_EPOCH.format_with_items(items.iter()).write_to(&mut sample).is_ok();
        let format = Self::Pattern(items);
        if can_write && format.read(&sample, Tz::UTC).is_err() {
            return Err("does not give a whole date, or gives only part of a time");
        }
        Ok(format)
    }

    /// A time that gives no offset is in `zone`. A unit applies only to numbers, so ISO 8601 is read beside it.
    pub fn read(&self, text: &str, zone: Tz) -> Parsed<Moment> {
        let counted = match self {
            Self::Pattern(items) => return read_pattern(items, text, zone),
            Self::EpochDays => whole_number(text).and_then(|days| {
                let date = i32::try_from(days).ok().and_then(NaiveDate::from_epoch_days).ok_or(OUT_OF_RANGE)?;
                Moment::at(date, 0, 0, None, zone)
            }),
            Self::Epoch { ticks_per_second } => {
                scaled(text, 9).and_then(|ticks| Moment::from_nanos(ticks.value.div_euclid((*ticks_per_second).into())))
            }
        };
        counted.or_else(|reason| if reason == NOT_A_NUMBER { Moment::from_text(text, zone) } else { Err(reason) })
    }
}

fn read_pattern(items: &[Item], text: &str, zone: Tz) -> Parsed<Moment> {
    const NO_SUCH_TIME: &str = "there is no such date or time";
    let mut fields = Fields::new();
    chrono::format::parse(&mut fields, text, items.iter()).map_err(|_| "it is not in the column's time format")?;
    if let Some(seconds) = fields.timestamp() {
        return Ok(Moment { seconds, nanos: fields.nanosecond().unwrap_or(0) });
    }
    if fields.minute().is_none() {
        if fields.hour_mod_12().is_none() {
            fields.set_hour(0).map_err(|_| NO_SUCH_TIME)?;
        }
        fields.set_minute(0).map_err(|_| NO_SUCH_TIME)?;
    }
    let (date, time) = fields.to_naive_date().ok().zip(fields.to_naive_time().ok()).ok_or(NO_SUCH_TIME)?;
    // chrono counts a leap second in the nanoseconds.
    let (leap, nanos) = (time.nanosecond() / 1_000_000_000, time.nanosecond() % 1_000_000_000);
    Moment::at(date, time.num_seconds_from_midnight() + leap, nanos, fields.offset(), zone)
}
