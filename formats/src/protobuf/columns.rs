//! The columns that suit a message type.

use super::layout::{Absent, Arity, Field, Kind, Layout};
use super::scalar::ScalarKind;
use super::well_known::{Compound, WellKnown};
use crate::{ColumnType, NamedType, TupleField};

/// Messages nested deeper are kept as JSON text, as are those that hold themselves.
const MAX_FLATTENED_DEPTH: usize = 4;
/// Types that use each other many times over would otherwise multiply without bound.
const MAX_FLATTENED_FIELDS: usize = 500;

pub(super) fn columns_of(layouts: &[Layout]) -> Vec<NamedType> {
    let mut columns = Vec::new();
    Walk { layouts, open: vec![0], fields: 0 }.flatten(0, "", &mut columns);
    columns
}

struct Walk<'a> {
    layouts: &'a [Layout],
    /// The messages on the way to the field in hand.
    open: Vec<usize>,
    fields: usize,
}

impl Walk<'_> {
    fn flatten(&mut self, layout: usize, prefix: &str, columns: &mut Vec<NamedType>) {
        for field in &self.layouts[layout].fields {
            let name = format!("{prefix}{}", field.name);
            match field.kind {
                Kind::Message(inner) if field.arity == Arity::One && self.enter(inner) => {
                    self.flatten(inner, &format!("{name}."), columns);
                    self.open.pop();
                }
                _ => columns.push(NamedType::new(name, self.field_type(field))),
            }
        }
    }

    fn enter(&mut self, index: usize) -> bool {
        let layout = &self.layouts[index];
        let has_room = self.open.len() <= MAX_FLATTENED_DEPTH && self.fields < MAX_FLATTENED_FIELDS;
        let enters =
            has_room && layout.well_known.is_none() && !layout.fields.is_empty() && !self.open.contains(&index);
        if enters {
            self.open.push(index);
            self.fields += layout.fields.len();
        }
        enters
    }

    fn field_type(&mut self, field: &Field) -> ColumnType {
        match field.arity {
            Arity::List => ColumnType::Array(self.value_type(field).into()),
            Arity::Map(entry) => {
                let [key, value] = [0, 1].map(|slot| self.value_type(&self.layouts[entry].fields[slot]));
                ColumnType::Map(key.into(), value.base().clone().into())
            }
            Arity::One if matches!(field.absent, Absent::NoValue) => self.value_type(field).nullable(),
            Arity::One => self.value_type(field),
        }
    }

    fn value_type(&mut self, field: &Field) -> ColumnType {
        let index = match &field.kind {
            Kind::Scalar(kind) => return scalar_type(kind),
            Kind::Message(index) => *index,
        };
        let layout = &self.layouts[index];
        match layout.well_known {
            // Nanoseconds would leave out the far dates that stand for "never".
            Some(WellKnown::Compound(Compound::Timestamp)) => ColumnType::DateTime64 { precision: 6, zone: None },
            Some(WellKnown::Compound(Compound::Duration)) => ColumnType::Float64,
            Some(WellKnown::Compound(Compound::Date)) => ColumnType::Date32,
            Some(WellKnown::Compound(Compound::Decimal)) => ColumnType::Decimal { precision: 38, scale: 18 },
            Some(WellKnown::Wrapper) if layout.fields[0].is_plain => self.value_type(&layout.fields[0]),
            _ if self.enter(index) => {
                let member = |field: &Field| TupleField { name: Some(field.name.clone()), ty: self.field_type(field) };
                let members = layout.fields.iter().map(member).collect();
                self.open.pop();
                ColumnType::Tuple(members)
            }
            _ => ColumnType::String,
        }
    }
}

fn scalar_type(kind: &ScalarKind) -> ColumnType {
    match kind {
        ScalarKind::Bool => ColumnType::Bool,
        ScalarKind::Int32 | ScalarKind::ZigZag32 => ColumnType::Int32,
        ScalarKind::Int64 | ScalarKind::ZigZag64 => ColumnType::Int64,
        ScalarKind::UInt32 => ColumnType::UInt32,
        ScalarKind::UInt64 => ColumnType::UInt64,
        ScalarKind::Float => ColumnType::Float32,
        ScalarKind::Double => ColumnType::Float64,
        ScalarKind::String => ColumnType::String,
        ScalarKind::Bytes => ColumnType::byte_array(),
        // Unlike an `Enum`, it takes the values that a later schema adds.
        ScalarKind::Enum(_) => ColumnType::LowCardinality(ColumnType::String.into()),
    }
}
