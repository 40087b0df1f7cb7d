//! Exact arithmetic on decimals, which are digits in an `i128` and a scale in the type.

use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array};
use rollhouse_formats::ColumnType;

use super::Call;
use super::arithmetic::{Operator, division_by_zero};
use super::call::try_pairwise;
use super::supertype::{integer_type, width};
use crate::expr::{Expr, Kernel, integer_array};
use crate::{Error, ErrorKind, Result};

pub(super) fn is_decimal(ty: &ColumnType) -> bool {
    matches!(ty.base(), ColumnType::Decimal { .. })
}

/// The stored number that means 1 at a scale.
pub(super) fn unit(scale: u8) -> i128 {
    10_i128.pow(scale.into())
}

/// How many of the stored digits are a fraction: of one for a number, of a second for a time.
pub(super) fn stored_scale(ty: &ColumnType) -> u8 {
    match ty.base() {
        ColumnType::Decimal { scale, .. } => *scale,
        other => other.ticks_per_second().ilog10() as u8,
    }
}

/// The precision of the first of `Decimal32`, `Decimal64` and `Decimal128` that has room for `digits`.
fn size_class(digits: u8) -> u8 {
    [9, 18].into_iter().find(|&precision| digits <= precision).unwrap_or(38)
}

fn declared_precision(ty: &ColumnType) -> u8 {
    if let ColumnType::Decimal { precision, .. } = ty { *precision } else { 0 }
}

/// Of decimals and integers.
pub(super) fn supertype(types: &[&ColumnType]) -> ColumnType {
    let scale = types.iter().map(|ty| stored_scale(ty)).max().unwrap_or(0);
    let digits = |ty: &&ColumnType| match (declared_precision(ty), width(ty)) {
        (0, 1) => 3 + scale,
        (0, 2) => 5 + scale,
        (0, 4) => 10 + scale,
        (0, _) => 20 + scale,
        (precision, _) => precision,
    };
    ColumnType::Decimal { precision: size_class(types.iter().map(digits).max().unwrap_or(0)), scale }
}

pub(super) fn overflow(ty: &ColumnType) -> Error {
    ErrorKind::BadValue.error(format!("a value does not fit {ty}; convert to a wider decimal or to Float64"))
}

/// A column of decimals, which must fit, or of integers, which keep their low bits.
pub(super) fn exact_array(digits: Vec<i128>, ty: &ColumnType) -> Result<ArrayRef> {
    let ColumnType::Decimal { precision, .. } = ty else {
        return Ok(integer_array(digits.iter().map(|&value| value as i64).collect(), ty));
    };
    let limit = unit(*precision).unsigned_abs();
    if digits.iter().any(|value| value.unsigned_abs() >= limit) {
        return Err(overflow(ty));
    }
    Ok(Arc::new(Decimal128Array::from(digits).with_data_type(ty.arrow_type())))
}

/// One side is a decimal, and the other a decimal or an integer.
pub(super) fn arithmetic(call: Call, operator: Operator) -> Result<Expr> {
    let (left, right) = (call.base(0), call.base(1));
    let precision = size_class(declared_precision(&left).max(declared_precision(&right)));
    let (left_scale, right_scale) = (stored_scale(&left), stored_scale(&right));
    let finer = left_scale.max(right_scale);
    // The result's scale, and by how many digits each side is shifted first.
    let (scale, left_shift, right_shift) = match operator {
        Operator::Multiply => (left_scale + right_scale, 0, 0),
        Operator::Divide if is_decimal(&left) => (left_scale, right_scale, 0),
        Operator::Divide => (right_scale, 2 * right_scale, 0),
        _ => (finer, finer - left_scale, finer - right_scale),
    };
    if scale > precision || left_shift > 38 {
        let message = format!("`{}` of {left} and {right} needs too many decimal places; lower a scale", call.name);
        return Err(ErrorKind::Type.error(message));
    }
    let ty = match operator {
        Operator::IntDiv => integer_type(true, if precision == 9 { 4 } else { 8 }),
        _ => ColumnType::Decimal { precision, scale },
    };
    let (left_factor, right_factor, result) = (unit(left_shift), unit(right_shift), ty.clone());
    let kernel = Kernel::strict(move |sides, _| {
        let (left, right) = (sides[0].wide_integers(), sides[1].wide_integers());
        let digits = try_pairwise(&left, &right, |left, right| {
            let (left, right) = (left.checked_mul(left_factor)?, right.checked_mul(right_factor)?);
            match operator {
                Operator::Plus => left.checked_add(right),
                Operator::Minus => left.checked_sub(right),
                Operator::Multiply => left.checked_mul(right),
                Operator::Divide => left.checked_div(right),
                Operator::IntDiv => left.checked_div(right).filter(|&whole| i64::try_from(whole).is_ok()),
                Operator::Modulo => left.checked_rem(right),
            }
        });
        let divides = matches!(operator, Operator::Divide | Operator::IntDiv | Operator::Modulo);
        let failure = || if divides && right.contains(&0) { division_by_zero() } else { overflow(&result) };
        exact_array(digits.ok_or_else(failure)?, &result)
    });
    call.returning(ty, kernel.fails_late())
}
