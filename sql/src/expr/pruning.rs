//! Which zones of rows may hold a match for a condition, given the bounds of some expressions in each.
//!
//! The question asked of every subexpression is whether it may have a given truth value. A NULL has neither, so
//! `NOT` just asks for the other one, and rows that the bounds leave out for being NULL need no care.

use arrow::array::{Array, ArrayRef, AsArray, make_comparator};
use arrow::buffer::BooleanBuffer;
use arrow::compute::SortOptions;
use rollhouse_formats::{ColumnType, Tz};

use super::{Expr, ExprKind, Value, fill_nulls};
use crate::Result;
use crate::ast::Literal;
use crate::functions::{self, Comparison, LikePrefix, WallClock};

/// For each zone, the least and the greatest value of `expr` that is not NULL, in Arrow's order. NULL means unknown.
#[derive(Clone, Debug)]
pub struct Bounds {
    pub expr: Expr,
    pub min: ArrayRef,
    pub max: ArrayRef,
}

impl Expr {
    /// For a condition: per zone, may a row of it match? Never false for a zone that holds a match.
    pub fn may_match(&self, bounds: &[Bounds], zones: usize) -> BooleanBuffer {
        Zones { bounds, count: zones }.may_be(self, true)
    }
}

struct Zones<'a> {
    bounds: &'a [Bounds],
    count: usize,
}

struct Range {
    min: Limit,
    max: Limit,
}

/// One end of a range, in every zone.
struct Limit {
    /// Flat and without NULLs.
    values: ArrayRef,
    ty: ColumnType,
    known: BooleanBuffer,
}

impl Zones<'_> {
    fn all(&self) -> BooleanBuffer {
        BooleanBuffer::new_set(self.count)
    }

    fn may_be(&self, condition: &Expr, truth: bool) -> BooleanBuffer {
        if condition.as_constant().is_some() {
            let holds = condition.as_f64().is_some_and(|number| (number != 0.0) == truth);
            return BooleanBuffer::collect_bool(self.count, |_| holds);
        }
        match condition.as_call() {
            Some((functions::TRUTH, [inner])) => self.may_be(inner, truth),
            Some(("not", [inner])) => self.may_be(inner, !truth),
            Some((name @ ("and" | "or"), operands)) => {
                let each = operands.iter().map(|operand| self.may_be(operand, truth));
                let needs_all = (name == "and") == truth;
                each.reduce(|left, right| if needs_all { &left & &right } else { &left | &right })
                    .unwrap_or_else(|| self.all())
            }
            Some((name, [left, right])) => self.may_relate(name, left, right, truth),
            _ => self.may_relate("notEquals", condition, &Expr::literal(&Literal::UInt(0)), truth),
        }
    }

    fn may_relate(&self, name: &str, left: &Expr, right: &Expr, truth: bool) -> BooleanBuffer {
        let comparison = Comparison::from_name(name);
        if let (Some(comparison), Some(_), None) = (comparison, left.as_constant(), right.as_constant()) {
            return self.may_relate(comparison.mirrored().name(), right, left, truth);
        }
        let Some(constant) = right.as_constant() else { return self.all() };
        let excluded = |range: &Range| match (comparison, name, right.as_str()) {
            (Some(comparison), ..) => range.excludes(comparison, right, truth).ok(),
            (_, "in", _) => range.excludes_members(&constant.as_list::<i32>().value(0), truth).ok(),
            (_, "startsWith", Some(prefix)) => Some(range.excludes_prefix(prefix, truth)),
            (_, "like", Some(pattern)) => {
                let prefix = LikePrefix::of(pattern);
                (truth || prefix.is_sufficient).then(|| range.excludes_prefix(&prefix.text, truth))
            }
            _ => None,
        };
        self.ranges(left).iter().filter_map(excluded).fold(self.all(), |possible, excluded| &possible & &!&excluded)
    }

    /// All that is known of `expr`: its own bounds, and those that follow from its argument's.
    fn ranges(&self, expr: &Expr) -> Vec<Range> {
        let given = self.bounds.iter().filter(|bounds| bounds.expr == *expr);
        let mut ranges: Vec<_> = given.filter_map(|bounds| Range::new(bounds).ok()).collect();
        if let ExprKind::Call { arguments, kernel, .. } = expr.kind()
            && let (Some(zone), [first, others @ ..]) = (kernel.monotonic_in, &arguments[..])
            && others.iter().all(|other| other.as_constant().is_some())
        {
            let call = expr.rewrite(&mut |inner| (inner == first).then(|| Expr::column(0, first.ty().clone())));
            let through = |range: &Range| {
                Some(Range { min: range.min.through(&call, zone).ok()?, max: range.max.through(&call, zone).ok()? })
            };
            ranges.extend(self.ranges(first).iter().filter_map(through));
        }
        ranges
    }
}

/// Each `excludes` gives the zones in which no row can have the truth value.
impl Range {
    fn new(bounds: &Bounds) -> Result<Self> {
        let ty = bounds.expr.ty();
        let (mut min, mut max) = (Limit::new(&bounds.min, ty)?, Limit::new(&bounds.max, ty)?);
        if ty.is_float() {
            // A NaN sorts at one end or the other, and compares as if it were at neither.
            let ordinary =
                &min.is(Comparison::Equal, &min.column(), true)? & &max.is(Comparison::Equal, &max.column(), true)?;
            (min.known, max.known) = (ordinary.clone(), ordinary);
        }
        Ok(Self { min, max })
    }

    fn excludes(&self, comparison: Comparison, constant: &Expr, truth: bool) -> Result<BooleanBuffer> {
        use Comparison::*;
        let Self { min, max } = self;
        Ok(match (comparison, truth) {
            (NotEqual, _) => self.excludes(Equal, constant, !truth)?,
            (Equal, true) => &min.is(LessOrEqual, constant, false)? | &max.is(GreaterOrEqual, constant, false)?,
            (Equal, false) => &min.is(Equal, constant, true)? & &max.is(Equal, constant, true)?,
            (Less | LessOrEqual, true) | (Greater | GreaterOrEqual, false) => min.is(comparison, constant, !truth)?,
            (Less | LessOrEqual, false) | (Greater | GreaterOrEqual, true) => max.is(comparison, constant, !truth)?,
        })
    }

    /// `members` are sorted, and of the range's type.
    fn excludes_members(&self, members: &ArrayRef, truth: bool) -> Result<BooleanBuffer> {
        let Self { min, max } = self;
        let to_min = make_comparator(members, &min.values, SortOptions::default())?;
        let to_max = make_comparator(members, &max.values, SortOptions::default())?;
        Ok(BooleanBuffer::collect_bool(min.known.len(), |zone| {
            let (has_min, has_max) = (min.known.value(zone), max.known.value(zone));
            let (mut first, mut end) = (0, if has_min { members.len() } else { 0 });
            while first < end {
                let middle = first.midpoint(end);
                if to_min(middle, zone).is_lt() { first = middle + 1 } else { end = middle }
            }
            match (truth, first < members.len()) {
                (_, false) => truth,
                (true, true) => has_max && to_max(first, zone).is_gt(),
                (false, true) => has_min && has_max && to_min(first, zone).is_eq() && to_max(first, zone).is_eq(),
            }
        }))
    }

    fn excludes_prefix(&self, prefix: &str, truth: bool) -> BooleanBuffer {
        BooleanBuffer::collect_bool(self.min.known.len(), |zone| {
            let (min, max) = (self.min.text(zone), self.max.text(zone));
            if truth {
                max.is_some_and(|max| max < prefix) || min.is_some_and(|min| min > prefix && !min.starts_with(prefix))
            } else {
                [min, max].iter().all(|limit| limit.is_some_and(|text| text.starts_with(prefix)))
            }
        })
    }
}

impl Limit {
    fn new(bound: &ArrayRef, ty: &ColumnType) -> Result<Self> {
        let bound = Value::column(bound.clone()).flat(ty)?;
        let zones = bound.array.len();
        let values = fill_nulls(&bound.array, bound.nulls(zones).as_ref(), ty)?;
        Ok(Self { values, ty: ty.base().clone(), known: bound.present(zones) })
    }

    fn column(&self) -> Expr {
        Expr::column(0, self.ty.clone())
    }

    fn evaluate(&self, expr: &Expr) -> Result<ArrayRef> {
        expr.evaluate(std::slice::from_ref(&self.values), self.known.len())
    }

    fn text(&self, zone: usize) -> Option<&str> {
        self.values.as_string_opt::<i32>().filter(|_| self.known.value(zone)).map(|texts| texts.value(zone))
    }

    /// The zones in which comparing the limit with `other` is known to give `outcome`.
    fn is(&self, comparison: Comparison, other: &Expr, outcome: bool) -> Result<BooleanBuffer> {
        let results =
            self.evaluate(&Expr::call(comparison.name(), vec![self.column(), other.clone()])?.condition()?)?;
        let holds = results.as_boolean().values();
        Ok(&self.known & &if outcome { holds.clone() } else { !holds })
    }

    /// The limit of a monotonic `call` on column 0.
    fn through(&self, call: &Expr, zone: Tz) -> Result<Self> {
        let mut result = Self::new(&self.evaluate(call)?, call.ty())?;
        result.known &= &self.known;
        if zone != Tz::UTC && functions::has_time_of_day(&self.ty) {
            let mut clock = WallClock::new(zone);
            let seconds = functions::whole_seconds(&Value::column(self.values.clone()));
            result.known &= &seconds.iter().map(|&instant| !clock.changes_near(instant)).collect();
        }
        Ok(result)
    }
}

#[cfg(test)]
mod tests;
