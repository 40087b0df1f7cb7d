//! Puts each condition of a join as near to a scan as it can go without changing the answer.

use rollhouse_formats::ColumnType;

use crate::ast::JoinKind;
use crate::{Expr, Join, Plan, Result, common_type, functions};

/// `plan`'s rows that meet `condition`.
pub(super) fn push_filter(plan: Plan, condition: Expr) -> Result<Plan> {
    if !condition.is_deterministic() {
        return Ok(plan.filter(condition));
    }
    Ok(match plan {
        Plan::Join(join) if join.kind == JoinKind::Inner => match join.key_pair(&condition) {
            // As keys two NaNs match, though they are not equal.
            Some((_, ty)) if ty.base().is_float() => Plan::from(join.on(condition.clone())?).filter(condition),
            _ => join.on(condition)?.into(),
        },
        Plan::Join(join) => match join.within_one_side(&condition) {
            // Otherwise the condition must also see the defaults that stand in for this side.
            Some((side, within)) if !join.kind.keeps_unmatched()[1 - side] => join.filter_side(side, within)?.into(),
            _ => Plan::Join(join).filter(condition),
        },
        Plan::Filter { input, condition: earlier } if is_joined(&input) => {
            push_filter(*input, condition)?.filter(earlier)
        }
        Plan::Project { input, outputs } if condition.columns().iter().all(|read| can_inline(&outputs[*read])) => {
            let inlined = condition.rewrite(&mut |part| Some(outputs[part.as_column()?].clone()));
            push_filter(*input, inlined)?.project(outputs)
        }
        other => other.filter(condition),
    })
}

fn is_joined(plan: &Plan) -> bool {
    match plan {
        Plan::Filter { input, .. } => is_joined(input),
        other => matches!(other, Plan::Join(_)),
    }
}

/// An output that reads several columns could double a condition's size at each level.
fn can_inline(output: &Expr) -> bool {
    let mut reads = 0;
    output.rewrite(&mut |part| {
        reads += usize::from(part.as_column().is_some());
        None
    });
    reads == 1 && output.is_deterministic()
}

impl Join {
    /// Adds a condition that a pair of rows must meet to match.
    pub(super) fn on(mut self, condition: Expr) -> Result<Self> {
        if let Some((side, within)) = self.within_one_side(&condition)
            && !self.kind.keeps_unmatched()[side]
        {
            return self.filter_side(side, within);
        }
        match self.key_pair(&condition) {
            Some(([left, right], ty)) => self.keys.push([left.cast(&ty)?, right.cast(&ty)?]),
            None => self.conditions.push(condition),
        }
        Ok(self)
    }

    fn filter_side(self, side: usize, condition: Expr) -> Result<Self> {
        let sides = match (side, self.sides) {
            (0, [left, right]) => [push_filter(left, condition)?, right],
            (_, [left, right]) => [left, push_filter(right, condition)?],
        };
        Ok(Self { sides, ..self })
    }

    /// The one side that decides `expr`, and `expr` over that side's columns.
    fn within_one_side(&self, expr: &Expr) -> Option<(usize, Expr)> {
        let (width, reads) = (self.sides[0].types().len(), expr.columns());
        match (*reads.first()? < width, *reads.last()? < width) {
            _ if !expr.is_deterministic() => None,
            (true, true) => Some((0, expr.clone())),
            (false, false) => Some((1, expr.map_columns(&|column| column - width))),
            _ => None,
        }
    }

    /// The two halves of an equality between the sides, and the type in which to hash them.
    fn key_pair(&self, condition: &Expr) -> Option<([Expr; 2], ColumnType)> {
        let (first, second) = match condition.as_call()? {
            (functions::TRUTH, [inner]) => return self.key_pair(inner),
            ("equals", [first, second]) => (self.within_one_side(first)?, self.within_one_side(second)?),
            _ => return None,
        };
        let pair = match (first, second) {
            ((0, left), (1, right)) | ((1, right), (0, left)) => [left, right],
            _ => return None,
        };
        let ty = match common_type(&pair.each_ref().map(|key| key.ty().clone())) {
            Ok(ty) if *ty.base() != ColumnType::Nothing => ty,
            // No integer type holds both a UInt64 and a signed number.
            Err(_) if pair.iter().all(|key| functions::is_whole(key.ty().base())) => {
                ColumnType::Decimal { precision: 38, scale: 0 }.nullable()
            }
            _ => return None,
        };
        Some((pair, ty))
    }
}

#[cfg(test)]
mod tests;
