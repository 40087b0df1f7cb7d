//! Which state types hold the same bytes.

use rollhouse_formats::{AggregateSignature, ColumnType};

use crate::name::Name;
use crate::number::decimal_bits;

/// Whether states of type `from` may be stored, unchanged, as type `to`.
///
/// Levels, `-If` conditions, `LowCardinality`, time zones and what `count` counted leave no trace in a state.
pub fn states_compatible(from: &AggregateSignature, to: &AggregateSignature) -> bool {
    match (state_of(from), state_of(to)) {
        (Some((from_name, from_arguments)), Some((to_name, to_arguments))) => {
            from_name == to_name && (from_name == "count" || all_alike(from_arguments.iter(), to_arguments.iter()))
        }
        _ => false,
    }
}

/// The function that defines the bytes, and the arguments that it sees.
fn state_of(signature: &AggregateSignature) -> Option<(&'static str, &[ColumnType])> {
    let name = Name::parse(&signature.function).filter(Name::names_a_state)?;
    let values = signature.arguments.len().checked_sub(name.combinators.len())?;
    Some((name.definition.state_name(), &signature.arguments[..values]))
}

fn all_alike<'a>(
    left: impl ExactSizeIterator<Item = &'a ColumnType>,
    right: impl ExactSizeIterator<Item = &'a ColumnType>,
) -> bool {
    left.len() == right.len() && left.zip(right).all(|(left, right)| alike(left, right))
}

fn alike(left: &ColumnType, right: &ColumnType) -> bool {
    use ColumnType::{Array, Bool, DateTime, DateTime64, Decimal, Map, Nullable, Tuple, UInt8};
    match (left.plain(), right.plain()) {
        (Bool | UInt8, Bool | UInt8) | (DateTime(_), DateTime(_)) => true,
        (DateTime64 { precision: left, .. }, DateTime64 { precision: right, .. }) => left == right,
        (Decimal { precision: left, scale: left_scale }, Decimal { precision: right, scale: right_scale }) => {
            left_scale == right_scale && decimal_bits(*left) == decimal_bits(*right)
        }
        (Nullable(left), Nullable(right)) | (Array(left), Array(right)) => alike(left, right),
        (Map(left_key, left), Map(right_key, right)) => alike(left_key, right_key) && alike(left, right),
        (Tuple(left), Tuple(right)) => {
            all_alike(left.iter().map(|member| &member.ty), right.iter().map(|member| &member.ty))
        }
        (left, right) => left == right,
    }
}
