//! The narrowest type that holds the values of several.

use rollhouse_formats::{ColumnType, TupleField};

use super::{decimal, has_time_of_day, is_enum, is_nothing, is_numeric, is_text, nullable_if, time};
use crate::expr::Expr;
use crate::{ErrorKind, Result};

/// ClickHouse's least supertype. It is never `LowCardinality`.
pub fn common_type(types: &[ColumnType]) -> Result<ColumnType> {
    supertype(&types.iter().collect::<Vec<_>>()).ok_or_else(|| {
        let names: Vec<_> = types.iter().map(ColumnType::to_string).collect();
        ErrorKind::Type.error(format!("there is no common type for {}; convert with CAST", names.join(", ")))
    })
}

/// Like [`common_type`], but a `UInt64` constant that fits an `Int64` may stand beside signed integers.
pub(super) fn common_type_of<'a>(exprs: impl Iterator<Item = &'a Expr> + Clone) -> Result<ColumnType> {
    let signed = |expr: &Expr| match expr.as_u64() {
        Some(value) if *expr.ty() == ColumnType::UInt64 && i64::try_from(value).is_ok() => ColumnType::Int64,
        _ => expr.ty().clone(),
    };
    common_type(&exprs.clone().map(|expr| expr.ty().clone()).collect::<Vec<_>>())
        .or_else(|error| common_type(&exprs.map(signed).collect::<Vec<_>>()).map_err(|_| error))
}

/// The bytes that ClickHouse gives to a number.
pub(super) fn width(ty: &ColumnType) -> usize {
    ty.arrow_type().primitive_width().unwrap_or(1)
}

/// The integer type of `bytes` bytes, or the widest.
pub(super) fn integer_type(is_signed: bool, bytes: usize) -> ColumnType {
    use ColumnType::*;
    let types = if is_signed { [Int8, Int16, Int32, Int64] } else { [UInt8, UInt16, UInt32, UInt64] };
    types[bytes.ilog2().min(3) as usize].clone()
}

fn supertype(types: &[&ColumnType]) -> Option<ColumnType> {
    let bases: Vec<_> = types.iter().map(|ty| ty.base()).filter(|ty| !is_nothing(ty)).collect();
    let is_nullable = types.iter().any(|ty| ty.is_nullable());
    let ty = nullable_if(is_nullable, base_supertype(&bases)?);
    (ty.is_nullable() == is_nullable).then_some(ty)
}

fn base_supertype(types: &[&ColumnType]) -> Option<ColumnType> {
    use ColumnType::*;
    let Some(&first) = types.first() else { return Some(Nothing) };
    let all = |test: fn(&ColumnType) -> bool| types.iter().all(|ty| test(ty));
    let inner = |part: &dyn Fn(&ColumnType) -> Option<&ColumnType>| {
        supertype(&types.iter().map(|ty| part(ty)).collect::<Option<Vec<_>>>()?)
    };
    match first {
        _ if types.iter().all(|ty| *ty == first) => Some(first.clone()),
        _ if all(is_numeric) => number_supertype(types),
        _ if all(ColumnType::is_temporal) => Some(temporal_supertype(types)),
        _ if all(|ty| is_text(ty) || is_enum(ty)) => Some(String),
        _ if all(|ty| matches!(ty, Ipv4 | Ipv6)) => Some(Ipv6),
        Array(_) => Some(Array(inner(&|ty| if let Array(item) = ty { Some(item) } else { None })?.into())),
        Map(..) => Some(Map(
            inner(&|ty| if let Map(key, _) = ty { Some(key) } else { None })?.into(),
            inner(&|ty| if let Map(_, value) = ty { Some(value) } else { None })?.into(),
        )),
        Tuple(members) => {
            let member = |index: usize| {
                let ty = inner(&|ty| match ty {
                    Tuple(others) if others.len() == members.len() => Some(&others[index].ty),
                    _ => None,
                })?;
                Some(TupleField { name: None, ty })
            };
            (0..members.len()).map(member).collect::<Option<_>>().map(Tuple)
        }
        _ => None,
    }
}

fn number_supertype(types: &[&ColumnType]) -> Option<ColumnType> {
    let widest = |test: fn(&ColumnType) -> bool| types.iter().filter(|ty| test(ty)).map(|ty| width(ty)).max();
    let unsigned = widest(|ty| ty.is_unsigned() || *ty == ColumnType::Bool).unwrap_or(0);
    let signed = widest(ColumnType::is_signed);
    let has_decimal = types.iter().any(|ty| decimal::is_decimal(ty));
    match (widest(ColumnType::is_float), signed) {
        (Some(4), _) if !has_decimal && unsigned.max(signed.unwrap_or(0)) <= 2 => Some(ColumnType::Float32),
        (Some(_), _) => Some(ColumnType::Float64),
        _ if has_decimal => Some(decimal::supertype(types)),
        (_, None) => Some(integer_type(false, unsigned)),
        (_, Some(signed)) => (unsigned < 8).then(|| integer_type(true, signed.max(unsigned * 2))),
    }
}

fn temporal_supertype(types: &[&ColumnType]) -> ColumnType {
    // Of those that are the most precise, the first gives the zone.
    let times = types.iter().rev().filter(|ty| has_time_of_day(ty));
    match times.max_by_key(|ty| (matches!(ty, ColumnType::DateTime64 { .. }), time::precision(ty))) {
        None => ColumnType::Date32,
        Some(ColumnType::DateTime(zone)) if types.contains(&&ColumnType::Date32) => {
            ColumnType::DateTime64 { precision: 0, zone: *zone }
        }
        Some(finest) => (*finest).clone(),
    }
}
