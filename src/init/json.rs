//! The fields that JSON messages have, and the widest type that each seems to need.

use std::collections::HashMap;

use rollhouse_formats::{ColumnType, NamedType, TupleField};
use serde_json::Value;

use super::names::suggests_fraction;
use super::tolerated;

/// Whatever lies deeper is kept as JSON text.
const MAX_DEPTH: usize = 4;
/// An object with more keys than this is a `Map`.
const MAX_FIXED_KEYS: usize = 100;
/// So is one with this many, if it usually lacks most of them.
const MIN_VARYING_KEYS: usize = 8;

/// The objects of a message, or `None` if it holds anything else.
pub fn objects_of(message: &[u8]) -> Option<Vec<Value>> {
    let text = String::from_utf8_lossy(message);
    let mut objects = Vec::new();
    for value in serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter() {
        match value.ok()? {
            Value::Array(items) => objects.extend(items),
            other => objects.push(other),
        }
    }
    (!objects.is_empty() && objects.iter().all(Value::is_object)).then_some(objects)
}

/// Nested objects give fields named `a.b`. Whether a field is `Nullable` is left open.
pub fn fields_of(objects: &[&Value]) -> Vec<NamedType> {
    let mut fields = Vec::new();
    flatten(&members_of(objects), "", 1, &mut fields);
    fields
}

/// Each key, in the order first seen, with its values.
type Members<'a> = Vec<(&'a str, Vec<&'a Value>)>;

fn members_of<'a>(objects: &[&'a Value]) -> Members<'a> {
    let (mut members, mut places) = (Members::new(), HashMap::new());
    for (key, value) in objects.iter().filter_map(|object| object.as_object()).flatten() {
        let place = *places.entry(key).or_insert_with(|| {
            members.push((key, Vec::new()));
            members.len() - 1
        });
        members[place].1.push(value);
    }
    members
}

fn flatten(members: &Members, prefix: &str, depth: usize, fields: &mut Vec<NamedType>) {
    for (key, values) in members {
        let name = format!("{prefix}{key}");
        let nested = usual(values, Value::is_object).filter(|_| depth < MAX_DEPTH);
        match nested.map(|objects| (members_of(&objects), objects.len())) {
            Some((members, count)) if !keys_vary(&members, count) => {
                flatten(&members, &format!("{name}."), depth + 1, fields);
            }
            _ => fields.push(NamedType::new(name, type_of(key, values, depth))),
        }
    }
}

fn keys_vary(members: &Members, objects: usize) -> bool {
    let present: usize = members.iter().map(|(_, values)| values.len()).sum();
    members.len() > MAX_FIXED_KEYS
        || (members.len() >= MIN_VARYING_KEYS && present * 3 < members.len() * objects)
        || members.iter().all(|(key, _)| key.parse::<i64>().is_ok())
        || members.iter().any(|(key, _)| key.is_empty())
}

/// The values of one kind, if all but a few of those that are not null are of it.
fn usual<'a>(values: &[&'a Value], is_of_kind: fn(&Value) -> bool) -> Option<Vec<&'a Value>> {
    let (kept, others): (Vec<&Value>, Vec<_>) =
        values.iter().filter(|value| !value.is_null()).partition(|value| is_of_kind(value));
    (!kept.is_empty() && others.len() <= tolerated(kept.len() + others.len())).then_some(kept)
}

/// `String` takes any value, so it is the type of whatever is mixed or unknown.
fn type_of(key: &str, values: &[&Value], depth: usize) -> ColumnType {
    if let Some(numbers) = usual(values, Value::is_number) {
        number_type(key, &numbers)
    } else if usual(values, Value::is_boolean).is_some() {
        ColumnType::Bool
    } else if depth > MAX_DEPTH {
        ColumnType::String
    } else if let Some(arrays) = usual(values, Value::is_array) {
        let items: Vec<_> = arrays.iter().filter_map(|array| array.as_array()).flatten().collect();
        ColumnType::Array(inner_type(key, &items, items.len(), depth).into())
    } else if let Some(objects) = usual(values, Value::is_object) {
        object_type(key, &objects, depth)
    } else {
        ColumnType::String
    }
}

fn object_type(key: &str, objects: &[&Value], depth: usize) -> ColumnType {
    let members = members_of(objects);
    if keys_vary(&members, objects.len()) {
        let values: Vec<_> = members.into_iter().flat_map(|(_, values)| values).collect();
        return ColumnType::Map(ColumnType::String.into(), inner_type(key, &values, values.len(), depth).into());
    }
    let member = |(key, values): (&str, Vec<&Value>)| TupleField {
        name: Some(key.to_owned()),
        ty: inner_type(key, &values, objects.len(), depth),
    };
    ColumnType::Tuple(members.into_iter().map(member).collect())
}

/// The type of a part of an array, a map or a tuple, which had `places` to fill.
fn inner_type(key: &str, values: &[&Value], places: usize, depth: usize) -> ColumnType {
    let ty = type_of(key, values, depth + 1);
    if values.iter().filter(|value| !value.is_null()).count() < places { ty.nullable() } else { ty }
}

fn number_type(key: &str, numbers: &[&Value]) -> ColumnType {
    // A hash that has stayed below 2^63 in a small sample will not stay so.
    const HASH_LIKE: u64 = 1 << 62;
    let unsigned: Option<Vec<u64>> = numbers.iter().map(|number| number.as_u64()).collect();
    let is_whole = |number: &&Value| number.as_f64().is_some_and(|number| number.fract() == 0.0);
    let is_huge = |number: &&Value| number.as_f64().is_some_and(|number| number.abs() >= i64::MAX as f64);
    if unsigned.is_some_and(|unsigned| unsigned.iter().any(|number| *number >= HASH_LIKE)) {
        ColumnType::UInt64
    } else if numbers.iter().all(|number| number.is_i64()) && !suggests_fraction(key) {
        ColumnType::Int64
    } else if numbers.iter().all(is_whole) && numbers.iter().any(is_huge) {
        // A float would lose digits.
        ColumnType::String
    } else {
        ColumnType::Float64
    }
}
