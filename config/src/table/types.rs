//! Which types a column may have.

use rollhouse_aggregates::Aggregate;
use rollhouse_formats::ColumnType;
use rollhouse_sql::{ErrorKind, Result};

pub(super) fn check_storable(ty: &ColumnType) -> Result<()> {
    if is_state(ty) {
        Aggregate::merging(ty).map_err(|error| ErrorKind::Type.error(error.to_string()))?;
    }
    let value = match ty {
        ColumnType::AggregateFunction(_) => return Ok(()),
        ColumnType::SimpleAggregateFunction { value, .. } => value,
        other => other,
    };
    match layers(value).find_map(flaw) {
        Some(remedy) => Err(ErrorKind::Type.error(format!("the type {ty} cannot be stored: {remedy}"))),
        None => Ok(()),
    }
}

pub(crate) fn is_state(ty: &ColumnType) -> bool {
    matches!(ty, ColumnType::AggregateFunction(_) | ColumnType::SimpleAggregateFunction { .. })
}

pub(crate) fn holds_nullable(ty: &ColumnType) -> bool {
    layers(ty).any(ColumnType::is_nullable)
}

/// The type and every type inside it.
pub(super) fn layers(ty: &ColumnType) -> impl Iterator<Item = &ColumnType> {
    let mut pending = vec![ty];
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        match next {
            ColumnType::Nullable(inner) | ColumnType::LowCardinality(inner) | ColumnType::Array(inner) => {
                pending.push(inner);
            }
            ColumnType::Map(key, value) => pending.extend([&**key, &**value]),
            ColumnType::Tuple(members) => pending.extend(members.iter().map(|member| &member.ty)),
            _ => {}
        }
        Some(next)
    })
}

fn flaw(layer: &ColumnType) -> Option<&'static str> {
    let is_composite =
        |ty: &ColumnType| matches!(ty.base(), ColumnType::Array(_) | ColumnType::Map(..) | ColumnType::Tuple(_));
    Some(match layer {
        ColumnType::Nothing => "give NULL and [] a type, as in CAST(NULL AS Nullable(String))",
        ColumnType::Interval(_) => "store the number of units as an integer",
        ColumnType::Tuple(members) if members.is_empty() => "a Tuple needs a member",
        ColumnType::Nullable(inner) | ColumnType::LowCardinality(inner) if is_composite(inner) => {
            "put Nullable and LowCardinality on the items, not on an Array, Map or Tuple"
        }
        ColumnType::Nullable(inner) if matches!(**inner, ColumnType::Nullable(_) | ColumnType::LowCardinality(_)) => {
            "write Nullable once, and inside LowCardinality"
        }
        ColumnType::Map(key, _) if key.is_nullable() || is_composite(key) => {
            "the key of a Map must be a single value that is never NULL"
        }
        state if is_state(state) => "give the aggregate state a column of its own",
        _ => return None,
    })
}
