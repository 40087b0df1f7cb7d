//! Appends dates and times, within the range of each type.

use std::ops::RangeInclusive;

use super::ColumnBuilder;
use crate::parse::{self, Moment, POWERS_OF_TEN, Parsed, TimeFormat};
use crate::{ColumnType, Tz};

const SECONDS_PER_DAY: i64 = 86_400;
/// 0000-01-01 to 9999-12-31.
const FOUR_DIGIT_YEAR_DAYS: RangeInclusive<i64> = -719_528..=2_932_896;
const NOT_A_FOUR_DIGIT_YEAR: &str = "it is outside the years 0000 to 9999";

impl ColumnBuilder {
    /// Applies to the dates and times within arrays, maps and tuples too. Are there any?
    pub(crate) fn set_time_format(&mut self, format: &TimeFormat) -> bool {
        let in_children =
            self.children.iter_mut().map(|child| child.set_time_format(format)).filter(|set| *set).count();
        let holds_times = in_children > 0 || self.base.is_temporal();
        self.time_format = holds_times.then(|| Box::new(format.clone()));
        holds_times
    }

    pub(crate) fn has_time_format(&self) -> bool {
        self.time_format.is_some()
    }

    pub(super) fn push_time_text(&mut self, text: &str) -> Parsed<()> {
        let moment = match &self.time_format {
            Some(format) => format.read(text, self.base.zone()),
            None => Moment::from_text(text, self.base.zone()),
        };
        self.push_moment(moment?)
    }

    /// Cuts off what is finer than the type. A date is the moment's date in UTC.
    #[inline(always)]
    pub(super) fn push_moment(&mut self, moment: Moment) -> Parsed<()> {
        match self.base {
            ColumnType::DateTime(_) => {
                let seconds = u32::try_from(moment.seconds).map_err(|_| "it is outside 1970-01-01 to 2106-02-07")?;
                self.push(i64::from(seconds));
                Ok(())
            }
            ColumnType::DateTime64 { precision, .. } => self.push_ticks(moment, precision),
            _ => self.push_days(moment.seconds.div_euclid(SECONDS_PER_DAY)),
        }
    }

    /// A small number counts days, as in ClickHouse. A larger one is `YYYYMMDD` or an epoch time.
    pub(super) fn push_date_number(&mut self, text: &str) -> Parsed<()> {
        let number = parse::scaled(text, 0)?;
        match i64::try_from(number.value) {
            Ok(days) if FOUR_DIGIT_YEAR_DAYS.contains(&days) => self.push_days(parse::whole_number(text)? as i64),
            _ => self.push_moment(Moment::from_text(text, Tz::UTC)?),
        }
    }

    fn push_ticks(&mut self, moment: Moment, precision: u8) -> Parsed<()> {
        if !FOUR_DIGIT_YEAR_DAYS.contains(&moment.seconds.div_euclid(SECONDS_PER_DAY)) {
            return Err(NOT_A_FOUR_DIGIT_YEAR);
        }
        let nanos = moment.nanos - moment.nanos % POWERS_OF_TEN[9_usize.saturating_sub(precision.into())] as u32;
        let per_second = self.base.ticks_per_second();
        let fraction = i64::from(nanos) * per_second / 1_000_000_000;
        let ticks = i128::from(moment.seconds) * i128::from(per_second) + i128::from(fraction);
        self.push(i64::try_from(ticks).map_err(|_| "it is outside 1677-09-21 to 2262-04-11")?);
        Ok(())
    }

    fn push_days(&mut self, days: i64) -> Parsed<()> {
        if matches!(self.base, ColumnType::Date) && u16::try_from(days).is_err() {
            return Err("it is outside 1970-01-01 to 2149-06-06");
        }
        if !FOUR_DIGIT_YEAR_DAYS.contains(&days) {
            return Err(NOT_A_FOUR_DIGIT_YEAR);
        }
        self.push(days as i32);
        Ok(())
    }
}
