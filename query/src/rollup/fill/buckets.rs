//! The buckets that a filled answer has.

use arrow::array::ArrayRef;
use rollhouse_config::{Column, Downsampling, Period, Resolution, TtlAction};
use rollhouse_formats::{ColumnType, IntervalUnit, text_column};
use rollhouse_sql::Expr;
use rollhouse_sql::ast::{self, Literal, Select};

use super::timeline::{Clock, Instant, Timeline};
use super::{MAX_FILLED_ROWS, too_many_rows};
use crate::rollup::RollupRequest;
use crate::rollup::shape::Rollup;
use crate::session::Session;
use crate::{Error, Result};

pub(super) struct Buckets<'a> {
    pub clock: Clock,
    pub step: Period,
    rollup: &'a Rollup<'a>,
    column: &'a Column,
    steps: Timeline,
    /// The start of the first stored bucket that `from` lets in.
    from: Option<Instant>,
    to: Option<Instant>,
}

impl<'a> Buckets<'a> {
    pub async fn new(session: &Session<'_>, rollup: &'a Rollup<'a>, request: &RollupRequest) -> Result<Self> {
        let step = request.step.ok_or_else(|| Error::invalid("`fill` needs a `step`, such as step=1h"))?;
        let (column, resolution, zone) = request.time(rollup)?;
        let clock = Clock(zone);
        let instant = |text: &Option<String>| -> Result<Option<Instant>> {
            let Some(text) = text else { return Ok(None) };
            let time = Expr::literal(&Literal::String(text.clone())).cast(&clock.ty())?;
            Ok(clock.read(&time.evaluate(&[], 1)?, &clock.ty())?.pop())
        };
        let stored = stored_timeline(session, rollup, column, resolution).await?;
        let first_stored = |from: Instant| -> Result<Instant> {
            let ample_ms = resolution.period.nominal_seconds().saturating_mul(3 * 1000);
            let near = from..from.saturating_add_unsigned(ample_ms);
            Ok(stored.starts(near, 2)?.into_iter().find(|start| *start >= from).unwrap_or(from))
        };
        let (from, to) = (instant(&request.from)?.map(first_stored).transpose()?, instant(&request.to)?);
        let steps = if step == resolution.period { stored } else { Timeline::new(step, zone)? };
        Ok(Self { clock, step, rollup, column, steps, from, to })
    }

    pub fn are_bounded(&self) -> bool {
        self.from.is_some() && self.to.is_some()
    }

    /// Their starts, in order. A bound that was not given is taken from `with_data`.
    pub fn starts(&self, with_data: &[Instant]) -> Result<Vec<Instant>> {
        let from = self.from.or(with_data.iter().min().copied());
        let to = self.to.or(with_data.iter().max().map(|last| last.saturating_add(1)));
        let Some((from, to)) = from.zip(to).filter(|(from, to)| from < to) else { return Ok(Vec::new()) };
        self.refuse_if_downsampled(from)?;
        // Months and years are a little longer than their nominal length, so near the limit only a count will do.
        if to.abs_diff(from) / 1000 / self.step.nominal_seconds() > MAX_FILLED_ROWS as u64 * 11 / 10 {
            return Err(too_many_rows());
        }
        let starts = self.steps.starts(from..to, MAX_FILLED_ROWS + 1)?;
        if starts.len() > MAX_FILLED_ROWS { Err(too_many_rows()) } else { Ok(starts) }
    }

    /// The starts as the answer's time column.
    pub fn column(&self, starts: &[Instant], ty: &ColumnType) -> Result<ArrayRef> {
        let values = self.clock.write(starts, ty)?;
        if self.clock.read(&values, ty)? != starts {
            return Err(Error::invalid(format!("`fill` reaches times that {ty} cannot hold; narrow `from` and `to`")));
        }
        Ok(values)
    }

    pub fn misplaced(&self, time: &ArrayRef, ty: &ColumnType) -> Result<Error> {
        let (name, step, time) = (self.rollup.name(), self.step, text_column(ty, time)?);
        let time = time.iter().flatten().next().unwrap_or("NULL");
        Ok(Error::invalid(format!(
            "{name} has a row at {time}, where no bucket of {step} starts, so it cannot be filled; use a wider `step`"
        )))
    }

    /// Steps inside a wider stored bucket are not empty, and filling would say that they are.
    fn refuse_if_downsampled(&self, oldest: Instant) -> Result<()> {
        let table = self.rollup.table;
        for rule in &table.ttl {
            let TtlAction::GroupBy(Downsampling { bucket: Some((_, coarse)), .. }) = &rule.action else { continue };
            if coarse.aligns_with(self.clock.0) && (self.step == coarse.period || self.step.is_made_of(coarse.period)) {
                continue;
            }
            let goes_by_time = rule.expires.columns().into_iter().eq(table.column_index(&self.column.name));
            let is_due = || -> Result<bool> {
                let expires = rule.expires.map_columns(&|_| 0);
                let expiry = expires.evaluate(&[self.clock.write(&[oldest], &self.column.ty)?], 1)?;
                let now = chrono::Utc::now().timestamp_millis();
                Ok(self.clock.read(&expiry, expires.ty())?.iter().any(|expiry| *expiry <= now))
            };
            if !goes_by_time || is_due()? {
                let (name, step, Resolution { period, zone }) = (self.rollup.name(), self.step, coarse);
                return Err(Error::invalid(format!(
                    "{name} keeps its older rows in buckets of {period} in {zone}, so steps of {step} cannot be filled \
                     that far back; use a later `from`, or a `step` and `tz` that those buckets fit"
                )));
            }
        }
        Ok(())
    }
}

async fn stored_timeline(
    session: &Session<'_>,
    rollup: &Rollup<'_>,
    column: &Column,
    Resolution { period, zone }: Resolution,
) -> Result<Timeline> {
    // Only the rows tell on which day the stored weeks start.
    if Some(period) == Period::new(1, IntervalUnit::Week) {
        const SUNDAY: u64 = 7;
        let number = |value| ast::Expr::Literal(Literal::UInt(value));
        let weekday = ast::Expr::call("toDayOfWeek", vec![rollup.reference(column)]);
        let filter = Some(ast::Expr::call("equals", vec![weekday, number(SUNDAY)]));
        let sundays = Select { items: vec![number(1)], filter, limit: Some(number(1)), ..rollup.select() };
        if session.select(&sundays.into()).await?.collect().await?.num_rows() > 0 {
            return Timeline::of_weeks_from_sunday(zone);
        }
    }
    Timeline::new(period, zone)
}
