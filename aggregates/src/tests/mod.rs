//! Tests through the public interface. Expected answers and types are those of ClickHouse.

mod answers;
mod resolution;
mod sketches;
mod stored_format;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, LargeBinaryArray};
use rollhouse_formats::{ColumnBuilder, ColumnType, TupleField, text_column};

use crate::{Aggregate, Error};

/// A type and its values as text, with `NULL` for NULL.
type Argument<'a> = (ColumnType, &'a [&'a str]);

fn array_of(item: ColumnType) -> ColumnType {
    ColumnType::Array(Box::new(item))
}

fn tuple_of(members: &[ColumnType]) -> ColumnType {
    ColumnType::Tuple(members.iter().map(|ty| TupleField { name: None, ty: ty.clone() }).collect())
}

fn low_cardinality(inner: ColumnType) -> ColumnType {
    ColumnType::LowCardinality(Box::new(inner))
}

/// A slice, so that code which forgets offsets fails.
fn column((ty, values): &Argument<'_>) -> ArrayRef {
    let mut builder = ColumnBuilder::new(ty);
    builder.append_default();
    for value in *values {
        match *value {
            "NULL" => builder.append_default(),
            text => builder.append_text(text).unwrap(),
        }
    }
    builder.finish().slice(1, values.len())
}

fn text(ty: &ColumnType, values: &ArrayRef) -> Vec<String> {
    assert_eq!(*values.data_type(), ty.arrow_type());
    text_column(ty, values).unwrap().iter().map(|value| value.unwrap_or("NULL").to_owned()).collect()
}

/// `call` is a name, then any parameters, separated by spaces.
fn resolve(call: &str, arguments: &[ColumnType]) -> Result<Aggregate, Error> {
    let mut words = call.split(' ');
    let name = words.next().unwrap();
    Aggregate::resolve(name, &words.map(|word| word.parse().unwrap()).collect::<Vec<_>>(), arguments)
}

fn resolve_for(call: &str, arguments: &[Argument<'_>]) -> (Aggregate, Vec<ArrayRef>) {
    let types: Vec<_> = arguments.iter().map(|(ty, _)| ty.clone()).collect();
    (resolve(call, &types).unwrap(), arguments.iter().map(column).collect())
}

/// The states of rows dealt into `parts` runs of about equal length.
fn partial_states(aggregate: &Aggregate, columns: &[ArrayRef], parts: usize) -> LargeBinaryArray {
    let rows = columns[0].len();
    let mut accumulator = aggregate.accumulator();
    accumulator.update(columns, &(0..rows).map(|row| row * parts / rows).collect::<Vec<_>>(), parts).unwrap();
    accumulator.states(parts).unwrap()
}

/// The result over all rows, after being split into `parts` states and merged again.
fn merged(aggregate: &Aggregate, columns: &[ArrayRef], parts: usize) -> ArrayRef {
    let mut accumulator = aggregate.accumulator();
    accumulator.merge(&partial_states(aggregate, columns, parts), &vec![0; parts], 1).unwrap();
    accumulator.finish(1).unwrap()
}

fn state_bytes(aggregate: &Aggregate, columns: &[ArrayRef]) -> Vec<u8> {
    partial_states(aggregate, columns, 1).value(0).to_vec()
}

fn states_column(states: &[&[u8]]) -> ArrayRef {
    Arc::new(LargeBinaryArray::from_iter_values(states))
}

fn only_state(states: &ArrayRef) -> &[u8] {
    states.as_binary::<i64>().value(0)
}
