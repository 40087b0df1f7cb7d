//! Decides, once per schema, how a field fills a column. Recursion follows the column's path and type, so it ends.

use super::layout::{Arity, Field, Kind, Layout};
use super::scalar::ScalarKind;
use super::well_known::{Compound, WellKnown};
use crate::error::{Error, Result};
use crate::{ColumnType, TupleField};

/// How one field of a message is read.
pub(super) struct Member {
    pub slot: usize,
    pub shape: Shape,
}

/// `layout` is that of the message in hand, or of the entries of the map in hand.
pub(super) enum Shape {
    Scalar,
    Compound {
        layout: usize,
        compound: Compound,
    },
    /// One field of a message.
    Pick {
        layout: usize,
        member: Box<Member>,
    },
    /// For each member of the tuple, the field that fills it.
    Tuple {
        layout: usize,
        members: Vec<Option<Member>>,
    },
    /// For each slot of a `google.protobuf.Value`, how it is read, or why the column cannot take it.
    Choice {
        layout: usize,
        shapes: Vec<Result<Option<Shape>>>,
    },
    List(Box<Shape>),
    Map {
        layout: usize,
        value: Box<Shape>,
    },
    /// The value that a map has for one key.
    Lookup {
        layout: usize,
        key: String,
        value: Box<Shape>,
    },
    /// A whole list or map, as text.
    FieldAsJson,
    MessageAsJson {
        layout: usize,
    },
}

/// Each method gives `None` if `path` leads to no field, and an error if it leads to one that `ty` cannot hold.
#[derive(Clone, Copy)]
pub(super) struct Shapes<'a>(pub &'a [Layout]);

impl Shapes<'_> {
    pub fn member(self, layout: usize, path: &[String], ty: &ColumnType) -> Result<Option<Member>> {
        let Some((name, rest)) = path.split_first() else { return Ok(None) };
        self.0[layout].slot_named(name).map_or(Ok(None), |slot| self.member_at(layout, slot, rest, ty))
    }

    fn member_at(self, layout: usize, slot: usize, path: &[String], ty: &ColumnType) -> Result<Option<Member>> {
        Ok(self.field(&self.0[layout].fields[slot], path, ty.base())?.map(|shape| Member { slot, shape }))
    }

    fn field(self, field: &Field, path: &[String], ty: &ColumnType) -> Result<Option<Shape>> {
        match (field.arity, ty) {
            (Arity::One, _) => self.value(field, path, ty),
            _ if path.is_empty() && ty.is_text() => Ok(Some(Shape::FieldAsJson)),
            (Arity::Map(layout), _) if !path.is_empty() => {
                let value = &self.0[layout].fields[1];
                // Nothing lies within a scalar, so any further dots belong to the key.
                let (key, rest) = path.split_at(if matches!(value.kind, Kind::Scalar(_)) { path.len() } else { 1 });
                let value = self.value(value, rest, ty)?;
                Ok(value.map(|value| Shape::Lookup { layout, key: key.join("."), value: value.into() }))
            }
            (Arity::Map(layout), ColumnType::Map(_, value)) => {
                let value = self.value(&self.0[layout].fields[1], &[], value.base())?;
                Ok(value.map(|value| Shape::Map { layout, value: value.into() }))
            }
            (_, ColumnType::Array(item)) => {
                Ok(self.value(field, path, item.base())?.map(|item| Shape::List(item.into())))
            }
            (Arity::Map(_), _) => Err(mismatch(field, "is a map", "a Map, or String for its JSON")),
            (Arity::List, _) if path.is_empty() => {
                Err(mismatch(field, "is repeated", "an Array, or String for its JSON"))
            }
            (Arity::List, _) => match field.kind {
                Kind::Message(item) if self.0[item].slot_named(&path[0]).is_some() => {
                    Err(mismatch(field, "is repeated", "an Array"))
                }
                _ => Ok(None),
            },
        }
    }

    /// One value of `field`: an item, if it is repeated.
    fn value(self, field: &Field, path: &[String], ty: &ColumnType) -> Result<Option<Shape>> {
        let layout = match field.kind {
            Kind::Message(layout) => layout,
            Kind::Scalar(_) if !path.is_empty() => return Ok(None),
            Kind::Scalar(ScalarKind::Bytes) if ty.is_byte_array() => return Ok(Some(Shape::Scalar)),
            Kind::Scalar(_) if ty.is_composite() => {
                return Err(mismatch(field, "holds single values", "of a simple type"));
            }
            Kind::Scalar(_) => return Ok(Some(Shape::Scalar)),
        };
        let pick = |member: Option<Member>| member.map(|member| Shape::Pick { layout, member: member.into() });
        match (self.0[layout].well_known, ty) {
            (_, ColumnType::Tuple(members)) if path.is_empty() => self.tuple(field, layout, members).map(Some),
            (Some(WellKnown::Wrapper), _) => match self.member_at(layout, 0, path, ty)? {
                Some(content) => Ok(pick(Some(content))),
                None => self.member(layout, path, ty).map(pick),
            },
            (Some(WellKnown::Choice), _) => {
                let shapes = self.0[layout].fields.iter().map(|choice| self.value(choice, path, ty)).collect();
                Ok(Some(Shape::Choice { layout, shapes }))
            }
            _ if !path.is_empty() => self.member(layout, path, ty).map(pick),
            (Some(WellKnown::Compound(compound)), _) if !ty.is_composite() => {
                Ok(Some(Shape::Compound { layout, compound }))
            }
            _ if ty.is_text() => Ok(Some(Shape::MessageAsJson { layout })),
            _ => Err(mismatch(field, "is a message", "a Tuple, or String for its JSON, or read one of its fields")),
        }
    }

    /// Members without names take the fields in the order of their numbers.
    fn tuple(self, field: &Field, layout: usize, wanted: &[TupleField]) -> Result<Shape> {
        let declared = &self.0[layout];
        let member = |(position, wanted): (usize, &TupleField)| {
            let slot = match &wanted.name {
                Some(name) => declared.slot_named(name),
                None => (position < declared.fields.len()).then_some(position),
            };
            slot.map_or(Ok(None), |slot| self.member_at(layout, slot, &[], &wanted.ty))
        };
        let members: Vec<_> = wanted.iter().enumerate().map(member).collect::<Result<_>>()?;
        if members.iter().all(Option::is_none) {
            return Err(mismatch(field, &format!("is a {}", declared.name), "a Tuple that names some of its fields"));
        }
        Ok(Shape::Tuple { layout, members })
    }
}

fn mismatch(field: &Field, what_it_is: &str, remedy: &str) -> Error {
    Error::new(format_args!("the field `{}` {what_it_is}: make the column {remedy}", field.name))
}
