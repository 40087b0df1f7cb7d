//! Where reading starts.

use std::str::FromStr;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use rollhouse_sql::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StartAt {
    #[default]
    Earliest,
    Latest,
    /// In milliseconds since the epoch.
    Time(i64),
}

impl FromStr for StartAt {
    type Err = Error;

    /// A bare number is no time here, since it could as well be an offset.
    fn from_str(text: &str) -> Result<Self> {
        match text.trim() {
            word if word.eq_ignore_ascii_case("earliest") => Ok(Self::Earliest),
            word if word.eq_ignore_ascii_case("latest") => Ok(Self::Latest),
            // To Kafka, negative times stand for the ends of the log.
            time => epoch_millis(time).filter(|millis| *millis >= 0).map(Self::Time).ok_or_else(|| {
                ErrorKind::Invalid.error(format!(
                    "{text:?} is not a place to start: write earliest, latest or a time such as 2027-01-30T12:00:00Z"
                ))
            }),
        }
    }
}

/// A time with no offset is in UTC.
fn epoch_millis(text: &str) -> Option<i64> {
    let zoned = DateTime::parse_from_rfc3339(text).map(|time| time.naive_utc());
    let time = zoned
        .or_else(|_| text.replacen(' ', "T", 1).parse::<NaiveDateTime>())
        .or_else(|_| text.parse::<NaiveDate>().map(|day| day.and_time(NaiveTime::MIN)));
    Some(time.ok()?.and_utc().timestamp_millis())
}
