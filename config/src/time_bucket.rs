//! Recognises keys such as `toStartOfHour(at)`.

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use rollhouse_formats::{ColumnType, IntervalUnit};
use rollhouse_sql::{Expr, ExprKind};

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
pub(crate) const DAY: u64 = 24 * HOUR;
/// With this length, one calendar unit divides another exactly where its buckets nest in the other's.
const MONTH: u64 = 30 * DAY;

pub(crate) struct TimeBucket<'a> {
    /// Nominal; 0 for a fraction of a second.
    pub seconds: u64,
    /// The time, and the zone if one is given. `None` where the period is an argument too.
    calendar_arguments: Option<&'a [Expr]>,
}

impl<'a> TimeBucket<'a> {
    pub fn of(key: &'a Expr) -> Option<Self> {
        let ExprKind::Call { name, arguments, .. } = key.kind() else { return None };
        let seconds = match *name {
            "toStartOfInterval" => {
                return Some(Self { seconds: interval_seconds(arguments.get(1)?)?, calendar_arguments: None });
            }
            "dateTrunc" => {
                let unit = arguments.iter().find_map(|argument| IntervalUnit::from_name(argument.as_str()?))?;
                return Some(Self { seconds: unit_seconds(unit), calendar_arguments: None });
            }
            "toStartOfSecond" => 1,
            "toStartOfMinute" => MINUTE,
            "toStartOfFiveMinutes" => 5 * MINUTE,
            "toStartOfTenMinutes" => 10 * MINUTE,
            "toStartOfFifteenMinutes" => 15 * MINUTE,
            "toStartOfHour" => HOUR,
            "toStartOfDay" | "toYYYYMMDD" => DAY,
            // `toDate`.
            "CAST" if matches!(key.ty().base(), ColumnType::Date | ColumnType::Date32) => DAY,
            "toStartOfWeek" | "toMonday" => 7 * DAY,
            "toStartOfMonth" | "toYYYYMM" => MONTH,
            "toStartOfQuarter" => 3 * MONTH,
            "toStartOfYear" | "toYear" => 12 * MONTH,
            _ => return None,
        };
        Some(Self { seconds, calendar_arguments: Some(arguments) })
    }

    /// Whether rows that share this bucket always share the other.
    pub fn nests_in(&self, other: &Self) -> bool {
        // Weeks start on different days.
        self.seconds != 7 * DAY
            && self.calendar_arguments.is_some()
            && self.calendar_arguments == other.calendar_arguments
            && other.seconds.is_multiple_of(self.seconds)
    }
}

fn interval_seconds(interval: &Expr) -> Option<u64> {
    let ColumnType::Interval(unit) = interval.ty() else { return None };
    let count = *interval.as_constant()?.as_primitive_opt::<Int64Type>()?.values().first()?;
    Some(u64::try_from(count).ok()?.saturating_mul(unit_seconds(*unit)))
}

fn unit_seconds(unit: IntervalUnit) -> u64 {
    match unit {
        IntervalUnit::Nanosecond | IntervalUnit::Microsecond | IntervalUnit::Millisecond => 0,
        IntervalUnit::Second => 1,
        IntervalUnit::Minute => MINUTE,
        IntervalUnit::Hour => HOUR,
        IntervalUnit::Day => DAY,
        IntervalUnit::Week => 7 * DAY,
        IntervalUnit::Month => MONTH,
        IntervalUnit::Quarter => 3 * MONTH,
        IntervalUnit::Year => 12 * MONTH,
    }
}
