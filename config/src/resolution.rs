//! How finely a stored time column tells times apart.

use chrono::{Duration, Offset, TimeZone, Utc};
use rollhouse_formats::{ColumnType, Tz};
use rollhouse_sql::{Expr, ExprKind};

use crate::time_bucket::TimeBucket;
use crate::{Period, Schema, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resolution {
    pub period: Period,
    pub zone: Tz,
}

impl Schema {
    /// The widest rounding that any view gives the column on its way into `table`, or else what its type implies.
    pub fn resolution(&self, table: &Table, column: usize) -> Resolution {
        let column = &table.columns[column];
        let from_views = self.views().filter(|view| view.target == table.name).filter_map(|view| {
            let position = view.query.columns.iter().position(|output| output.name == column.name)?;
            self.rounding(self.table(&view.source).ok()?, &view.query.plan.over_table(position)?)
        });
        let is_date = matches!(column.ty.base(), ColumnType::Date | ColumnType::Date32);
        let by_type = Resolution { period: if is_date { Period::DAY } else { Period::SECOND }, zone: column.ty.zone() };
        from_views.fold(by_type, Resolution::widest)
    }

    fn rounding(&self, source: &Table, time: &Expr) -> Option<Resolution> {
        let inner = match time.kind() {
            // Beyond the table's own columns are virtual ones, which nothing has rounded.
            ExprKind::Column(column) if time.ty().is_temporal() && *column < source.columns.len() => {
                Some(self.resolution(source, *column))
            }
            ExprKind::Call { arguments, .. } => arguments.iter().find_map(|argument| self.rounding(source, argument)),
            _ => None,
        };
        // A date has no zone of its own: it keeps the one in which it was made.
        let zone = |bucket: &TimeBucket| {
            inner.filter(|inner| inner.period >= Period::DAY).map_or(bucket.zone, |inner| inner.zone)
        };
        let own = TimeBucket::of(time).map(|bucket| Resolution { period: bucket.period, zone: zone(&bucket) });
        inner.into_iter().chain(own).reduce(Resolution::widest)
    }
}

impl Resolution {
    fn widest(self, other: Self) -> Self {
        if other.period >= self.period { other } else { self }
    }

    /// Whether `zone`'s hours and midnights fall on the edges of these buckets, in every season of the last ten years.
    pub fn aligns_with(&self, zone: Tz) -> bool {
        let now = Utc::now().naive_utc();
        let offset = |zone: Tz, moment| i64::from(zone.offset_from_utc_datetime(&moment).fix().local_minus_utc());
        let moments = (0..120).map(|months| now - Duration::days(30 * months));
        let mut shifts = moments.map(|moment| (offset(zone, moment) - offset(self.zone, moment)).unsigned_abs());
        shifts.all(|shift| shift.is_multiple_of(self.period.nominal_seconds()))
    }
}
