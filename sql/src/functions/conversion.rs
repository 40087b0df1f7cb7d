//! The functions that spell a cast, and those about types.

use rollhouse_formats::ColumnType::{self, *};
use rollhouse_formats::Tz;

use super::cast::parse_or_null;
use super::time::{declared_zone, in_zone, last_day};
use super::{Call, Function, has_time_of_day, is_text};
use crate::ast::Literal;
use crate::expr::{Expr, Kernel, Purity, Value};
use crate::{ErrorKind, Result};

/// `toX`, `toXOrNull` and `toXOrZero` for each type, and then the other functions.
macro_rules! conversions {
    ($($name:literal $arity:expr => $target:expr,)* ; $($other:expr,)*) => {&[
        $(
            Function::new($name, $arity, |call| convert(call, $target)),
            Function::new(concat!($name, "OrNull"), $arity, |call| or_null(&call, $target)),
            Function::new(concat!($name, "OrZero"), $arity, |call| or_zero(call, $target)),
        )*
        $($other,)*
    ]};
}

pub(super) const FUNCTIONS: &[Function] = conversions! {
    "toUInt8" 1..=1 => |_| Ok(UInt8),
    "toUInt16" 1..=1 => |_| Ok(UInt16),
    "toUInt32" 1..=1 => |_| Ok(UInt32),
    "toUInt64" 1..=1 => |_| Ok(UInt64),
    "toInt8" 1..=1 => |_| Ok(Int8),
    "toInt16" 1..=1 => |_| Ok(Int16),
    "toInt32" 1..=1 => |_| Ok(Int32),
    "toInt64" 1..=1 => |_| Ok(Int64),
    "toFloat32" 1..=1 => |_| Ok(Float32),
    "toFloat64" 1..=1 => |_| Ok(Float64),
    "toDecimal32" 2..=2 => |call| decimal(call, 9),
    "toDecimal64" 2..=2 => |call| decimal(call, 18),
    "toDecimal128" 2..=2 => |call| decimal(call, 38),
    "toUUID" 1..=1 => |_| Ok(Uuid),
    "toIPv4" 1..=1 => |_| Ok(Ipv4),
    "toIPv6" 1..=1 => |_| Ok(Ipv6),
    "toDate" 1..=2 => |_| Ok(Date),
    "toDate32" 1..=2 => |_| Ok(Date32),
    "toDateTime" 1..=3 => date_time,
    "toDateTime64" 2..=3 => date_time_64,
    ;
    Function::new("DATE", 1..=1, |call| convert(call, |_| Ok(Date))).any_case(),
    Function::new("toBool", 1..=1, |call| convert(call, |_| Ok(Bool))),
    Function::new("toString", 1..=2, |call| convert(call, |_| Ok(String))),
    Function::new("toFixedString", 2..=2, |call| convert(call, fixed_string)),
    Function::new("toNullable", 1..=1, |call| call.argument(0).cast(&call.base(0).nullable())),
    Function::new("toLowCardinality", 1..=1, low_cardinality),
    Function::new("toTypeName", 1..=1, |call| Ok(Expr::string(&call.arguments[0].ty().to_string()))).sees_nulls(),
    Function::new("materialize", 1..=1, materialize).sees_nulls(),
    Function::new("finalizeAggregation", 1..=1, finalize),
};

/// The type that a call asks for.
type Target = fn(&Call) -> Result<ColumnType>;

fn decimal(call: &Call, precision: u8) -> Result<ColumnType> {
    Ok(Decimal { precision, scale: call.constant_integer(1, 0, precision.into())?.unwrap_or(0) as u8 })
}

fn fixed_string(call: &Call) -> Result<ColumnType> {
    call.require(0, is_text, "a string")?;
    Ok(FixedString(call.constant_integer(1, 1, 256)?.unwrap_or(1) as usize))
}

fn date_time(call: &Call) -> Result<ColumnType> {
    if call.arguments.len() == 3 || call.arguments.get(1).is_some_and(|second| second.ty().is_integer()) {
        return date_time_64(call);
    }
    Ok(DateTime(call.zone(1)?.or(declared_zone(&call.base(0)))))
}

fn date_time_64(call: &Call) -> Result<ColumnType> {
    let precision = call.constant_integer(1, 0, 9)?.unwrap_or(0) as u8;
    Ok(DateTime64 { precision, zone: call.zone(2)?.or(declared_zone(&call.base(0))) })
}

fn convert(call: Call, target: Target) -> Result<Expr> {
    let to = target(&call)?;
    let mut value = call.argument(0);
    if matches!(to, Date | Date32 | String)
        && let Some(zone) = call.zone(1)?
    {
        if value.ty().is_number() && to != String {
            return call.defined_as(|call| date_of_number(call.argument(0), &to, zone));
        }
        if has_time_of_day(value.ty()) {
            value = in_zone(value, zone)?;
        }
    }
    let converted = value.convert(&to)?;
    let plain = converted.ty().plain().clone();
    converted.cast(&plain)
}

/// The zone matters only to a number that is too large to be a count of days.
fn date_of_number(number: Expr, to: &ColumnType, zone: Tz) -> Result<Expr> {
    let last_day = Expr::literal(&Literal::UInt(last_day(to) as u64));
    let counts_days = Expr::call("lessOrEquals", vec![number.clone(), last_day])?;
    let of_seconds = number.clone().convert(&DateTime64 { precision: 0, zone: Some(zone) })?.convert(to)?;
    Expr::call("if", vec![counts_days, number.convert(to)?, of_seconds])
}

fn or_null(call: &Call, target: Target) -> Result<Expr> {
    call.require(0, is_text, "a string")?;
    parse_or_null(call.argument(0), &target(call)?)
}

fn or_zero(call: Call, target: Target) -> Result<Expr> {
    let parse = |call: &Call| or_null(call, target)?.assign(&target(call)?);
    if !call.has_nullable_argument() {
        return parse(&call);
    }
    call.defined_as(|call| {
        let is_null = Expr::call("isNull", vec![call.argument(0)])?;
        Expr::call("if", vec![is_null, Expr::literal(&Literal::Null), parse(&call)?])
    })
}

fn low_cardinality(call: Call) -> Result<Expr> {
    call.require(0, |ty| ty.nullable().is_nullable(), "a single value")?;
    call.argument(0).cast(&LowCardinality(Box::new(call.arguments[0].ty().plain().clone())))
}

fn materialize(call: Call) -> Result<Expr> {
    let ty = call.arguments[0].ty().clone();
    let kernel =
        Kernel::control(|arguments, rows| Ok(Value::column(rows.evaluate(&arguments[0])?.broadcast(rows.count)?)));
    call.build(ty, kernel.with_purity(Purity::Opaque))
}

fn finalize(call: Call) -> Result<Expr> {
    let column = call.require(0, |ty| matches!(ty, AggregateFunction(_)), "an aggregate state")?;
    let aggregate = rollhouse_aggregates::Aggregate::finalizing(&column);
    let ty = aggregate.map_err(|error| ErrorKind::Type.error(error.to_string()))?.result_type().clone();
    let kernel = Kernel::strict(move |values, _| {
        rollhouse_aggregates::finalize(&column, &values[0].array)
            .map_err(|error| ErrorKind::BadValue.error(error.to_string()))
    });
    call.build(ty, kernel)
}
