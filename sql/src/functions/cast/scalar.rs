//! Conversions among numbers, and the types that are held as numbers.

use std::net::Ipv4Addr;
use std::sync::Arc;

use arrow::array::FixedSizeBinaryArray;
use rollhouse_formats::ColumnType;

use crate::expr::{Kernel, integer_array};
use crate::functions::arithmetic::float_array;
use crate::functions::supertype::width;
use crate::functions::{decimal, is_enum, is_numeric, is_whole, time};
use crate::{ErrorKind, Result};

/// `None` if there is no such conversion.
pub(super) fn kernel(from: &ColumnType, to: &ColumnType) -> Option<Kernel> {
    use ColumnType::*;
    let is_counted =
        is_whole(from) || is_enum(from) || matches!(from, Ipv4 | Interval(_) | Date | Date32 | DateTime(_));
    let target = to.clone();
    Some(match to {
        _ if to.is_temporal() && from.is_temporal() => time::casts::between(from, to),
        _ if to.is_temporal() && is_numeric(from) => time::casts::from_number(from, to),
        Ipv6 if *from == Ipv4 => Kernel::strict(|values, _| {
            let mapped = |&bits: &i64| Ipv4Addr::from_bits(bits as u32).to_ipv6_mapped().octets();
            let bytes: Vec<u8> = values[0].integers().iter().flat_map(mapped).collect();
            Ok(Arc::new(FixedSizeBinaryArray::try_new(16, bytes.into(), None)?))
        }),
        Enum(kind) if is_whole(from) => {
            let kind = kind.clone();
            Kernel::strict(move |values, _| {
                let is_known =
                    |number: i128| kind.variants.binary_search_by_key(&number, |(_, known)| (*known).into()).is_ok();
                match values[0].wide_integers().iter().find(|&&number| !is_known(number)) {
                    Some(number) => Err(ErrorKind::BadValue.error(format!("{number} is not a value of {target}"))),
                    None => Ok(integer_array(values[0].integers().to_vec(), &target)),
                }
            })
        }
        Ipv4 | Interval(_) if !is_numeric(from) => return None,
        _ if !(to.is_number() || matches!(to, Ipv4 | Interval(_))) => return None,
        _ if !(is_counted || is_numeric(from) || from.is_temporal()) => return None,
        Float32 | Float64 => {
            let ticks = from.ticks_per_second() as f64;
            Kernel::strict(move |values, _| {
                Ok(float_array(values[0].floats().iter().map(|&value| value / ticks).collect(), &target))
            })
        }
        Decimal { scale, .. } if from.is_float() => {
            let unit = decimal::unit(*scale) as f64;
            Kernel::strict(move |values, _| {
                // A NaN is made to overflow.
                let digits = |&value: &f64| if value.is_nan() { i128::MAX } else { (value * unit) as i128 };
                decimal::exact_array(values[0].floats().iter().map(digits).collect(), &target)
            })
        }
        _ if from.is_float() => {
            Kernel::strict(move |values, _| Ok(integer_array(truncate(&values[0].floats())?, &target)))
        }
        _ if is_counted && !decimal::is_decimal(to) => {
            Kernel::strict(move |values, _| Ok(integer_array(values[0].integers().to_vec(), &target)))
                .monotonic_if(is_widening(from, to))
        }
        _ => rescale(decimal::stored_scale(from), target),
    })
}

fn is_widening(from: &ColumnType, to: &ColumnType) -> bool {
    let (is_unsigned, bytes) = match from {
        ColumnType::Date => (true, 2),
        ColumnType::DateTime(_) => (true, 4),
        _ => (from.is_unsigned(), width(from)),
    };
    match (is_unsigned, to.is_signed()) {
        (true, true) => width(to) > bytes,
        (false, false) => false,
        _ => width(to) >= bytes,
    }
}

/// Digits that the target has no place for are cut off.
fn rescale(from_scale: u8, to: ColumnType) -> Kernel {
    let to_scale = decimal::stored_scale(&to);
    let factor = decimal::unit(from_scale.abs_diff(to_scale));
    Kernel::strict(move |values, _| {
        let shift =
            |&digits: &i128| if to_scale >= from_scale { digits.saturating_mul(factor) } else { digits / factor };
        decimal::exact_array(values[0].wide_integers().iter().map(shift).collect(), &to)
    })
}

/// The whole part of each float, as the bits of an `Int64` or a `UInt64`.
pub(in crate::functions) fn truncate(floats: &[f64]) -> Result<Vec<i64>> {
    if let Some(unfit) = floats.iter().find(|value| !(i64::MIN as f64..u64::MAX as f64).contains(*value)) {
        return Err(ErrorKind::BadValue.error(format!("cannot convert {unfit:?} to an integer")));
    }
    Ok(floats.iter().map(|&value| if value < 0.0 { value as i64 } else { value as u64 as i64 }).collect())
}
