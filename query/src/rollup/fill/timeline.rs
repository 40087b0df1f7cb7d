//! Where the buckets of a period start. It asks the function that groups the rows, so the two cannot disagree.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, TimestampMillisecondArray};
use arrow::datatypes::TimestampMillisecondType;
use rollhouse_config::Period;
use rollhouse_formats::{ColumnType, IntervalUnit, NamedType, Tz};
use rollhouse_sql::{Expr, ast, bind_expression};

use crate::Result;

/// Milliseconds from the epoch.
pub(super) type Instant = i64;

/// Converts between instants and other types. A date stands for its first instant in the zone.
#[derive(Clone, Copy)]
pub(super) struct Clock(pub Tz);

impl Clock {
    pub fn ty(self) -> ColumnType {
        ColumnType::DateTime64 { precision: 3, zone: Some(self.0) }
    }

    pub fn read(self, values: &ArrayRef, ty: &ColumnType) -> Result<Vec<Instant>> {
        let instants = Expr::column(0, ty.clone()).cast(&self.ty())?;
        let instants = instants.evaluate(std::slice::from_ref(values), values.len())?;
        Ok(instants.as_primitive::<TimestampMillisecondType>().values().to_vec())
    }

    pub fn write(self, instants: &[Instant], ty: &ColumnType) -> Result<ArrayRef> {
        let values: ArrayRef = Arc::new(TimestampMillisecondArray::from(instants.to_vec()).with_timezone("UTC"));
        Ok(Expr::column(0, self.ty()).cast(ty)?.evaluate(&[values], instants.len())?)
    }
}

pub(super) struct Timeline {
    clock: Clock,
    start_of_bucket: Expr,
    /// No bucket is shorter than this, even on a day when the clocks change.
    stride_ms: usize,
}

impl Timeline {
    pub fn new(period: Period, zone: Tz) -> Result<Self> {
        // Steps of hours count from each local midnight, and a change of the clocks can cut one to 15 minutes.
        let seconds = period.nominal_seconds();
        let is_in_hours = Period::new(seconds / 3600, IntervalUnit::Hour) == Some(period);
        let stride_seconds = if is_in_hours { 15 * 60 } else { seconds.div_ceil(2) };
        Self::of("toStartOfInterval", Some(period.interval()), zone, stride_seconds as usize)
    }

    pub fn of_weeks_from_sunday(zone: Tz) -> Result<Self> {
        Self::of("toStartOfWeek", None, zone, 24 * 3600)
    }

    fn of(function: &str, argument: Option<ast::Expr>, zone: Tz, stride_seconds: usize) -> Result<Self> {
        let clock = Clock(zone);
        let call = ast::Expr::call(function, [ast::Expr::name("time")].into_iter().chain(argument).collect());
        let start_of_bucket = bind_expression(&call, &[NamedType::new("time", clock.ty())])?;
        Ok(Self { clock, start_of_bucket, stride_ms: stride_seconds.saturating_mul(1000) })
    }

    /// The starts of the buckets that overlap `range`, in order, but no more than `most`.
    pub fn starts(&self, range: Range<Instant>, most: usize) -> Result<Vec<Instant>> {
        const PROBES_AT_ONCE: usize = 4096;
        let mut probes = range.clone().step_by(self.stride_ms).chain(range.clone().next_back());
        let mut starts = Vec::new();
        while starts.len() < most {
            let some: Vec<_> = probes.by_ref().take(PROBES_AT_ONCE).collect();
            if some.is_empty() {
                break;
            }
            let found = self.start_of_bucket.evaluate(&[self.clock.write(&some, &self.clock.ty())?], some.len())?;
            for start in self.clock.read(&found, self.start_of_bucket.ty())? {
                if starts.last().is_none_or(|last| start > *last) {
                    starts.push(start);
                }
            }
        }
        starts.truncate(most);
        Ok(starts)
    }
}
