//! Appends the values that a scan found. Every method appends one value, or nothing if there is none.

use super::layout::{Absent, Field, Kind, Layout};
use super::scalar::Scalar;
use super::scan::{Frame, Occurrence, Scanner};
use super::shape::{Member, Shape};
use super::well_known::NULL_CHOICE;
use crate::ColumnBuilder;
use crate::error::{Error, Result};

impl Scanner<'_> {
    #[inline(always)]
    pub fn read_member(
        &mut self,
        layout: &Layout,
        frame: Frame,
        member: &Member,
        to: &mut ColumnBuilder,
    ) -> Result<()> {
        let field = &layout.fields[member.slot];
        let found = match (self.found(frame, member.slot), &field.absent) {
            (Some(found), _) => found,
            (None, Absent::Zero) => Occurrence::ZERO,
            (None, Absent::NoValue) => return Ok(()),
            (None, _) => return append_absent(field, to),
        };
        match (&member.shape, &field.kind) {
            (Shape::Scalar, Kind::Scalar(kind)) => kind.read(found.raw, self.body)?.append_to(to),
            (shape, _) => self.read(field, shape, found, to),
        }
    }

    #[inline(never)]
    fn read(&mut self, field: &Field, shape: &Shape, found: Occurrence, to: &mut ColumnBuilder) -> Result<()> {
        let layouts = self.layouts;
        match shape {
            Shape::Scalar => match &field.kind {
                Kind::Scalar(kind) => kind.read(found.raw, self.body)?.append_to(to),
                Kind::Message(_) => Ok(()),
            },
            &Shape::Compound { layout, compound } => {
                self.quantity(compound, &layouts[layout], found)?.map_or(Ok(()), |quantity| quantity.append_to(to))
            }
            Shape::Pick { layout, member } => self.within(&layouts[*layout], found, |scanner, frame| {
                scanner.read_member(&layouts[*layout], frame, member, to)
            }),
            Shape::Tuple { layout, members } => self.read_tuple(&layouts[*layout], members, found, to),
            Shape::Choice { layout, shapes } => self.read_choice(&layouts[*layout], shapes, found, to),
            Shape::List(shape) => {
                self.for_each_item(field, found, |scanner, item| scanner.read_item(field, shape, item, to.child(0)))?;
                to.close_list()
            }
            Shape::Map { layout, value: shape } => {
                let entry = &layouts[*layout];
                self.for_each_entry(field, entry, found, |scanner, key, value| {
                    scanner.read_item(&entry.fields[0], &Shape::Scalar, key, to.child(0))?;
                    scanner.read_item(&entry.fields[1], shape, value, to.child(1))
                })?;
                to.close_list()
            }
            Shape::Lookup { layout, key: wanted, value: shape } => {
                let entry = &layouts[*layout];
                self.for_each_entry(field, entry, found, |scanner, key, value| match &entry.fields[0].kind {
                    Kind::Scalar(kind) if is_spelled(kind.read(key.raw, scanner.body)?, wanted) => {
                        scanner.read(&entry.fields[1], shape, value, to)
                    }
                    _ => Ok(()),
                })
            }
            Shape::FieldAsJson => self.append_json(to, |scanner, out| scanner.write_field(field, found, 0, out)),
            &Shape::MessageAsJson { layout } => {
                self.append_json(to, |scanner, out| scanner.write_message(&layouts[layout], found, 0, out))
            }
        }
    }

    /// Lists and maps have no gaps, so an item without a value takes the type's default.
    #[inline]
    fn read_item(&mut self, field: &Field, shape: &Shape, item: Occurrence, to: &mut ColumnBuilder) -> Result<()> {
        let rows = to.rows();
        self.read(field, shape, item, to)?;
        if to.rows() == rows {
            to.append_default();
        }
        Ok(())
    }

    fn read_tuple(
        &mut self,
        layout: &Layout,
        members: &[Option<Member>],
        message: Occurrence,
        to: &mut ColumnBuilder,
    ) -> Result<()> {
        self.within(layout, message, |scanner, frame| {
            for (index, member) in members.iter().enumerate() {
                if let Some(member) = member {
                    scanner.read_member(layout, frame, member, to.child(index))?;
                }
            }
            to.close_tuple();
            Ok(())
        })
    }

    fn read_choice(
        &mut self,
        layout: &Layout,
        shapes: &[Result<Option<Shape>>],
        message: Occurrence,
        to: &mut ColumnBuilder,
    ) -> Result<()> {
        self.within(layout, message, |scanner, frame| {
            let Some((slot, found)) = scanner.choice(layout, frame) else { return Ok(()) };
            match shapes[slot].as_ref().map_err(Error::clone)? {
                Some(shape) => scanner.read(&layout.fields[slot], shape, found, to),
                None => Ok(()),
            }
        })
    }

    /// The field that a `google.protobuf.Value` has set, unless it is null.
    pub fn choice(&self, layout: &Layout, frame: Frame) -> Option<(usize, Occurrence)> {
        (NULL_CHOICE + 1..layout.fields.len()).find_map(|slot| Some((slot, self.found(frame, slot)?)))
    }

    fn append_json(
        &mut self,
        to: &mut ColumnBuilder,
        write: impl FnOnce(&mut Self, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let mut text = std::mem::take(&mut self.stacks.text);
        text.clear();
        write(self, &mut text)?;
        to.append_bytes(&text)?;
        self.stacks.text = text;
        Ok(())
    }
}

#[inline(never)]
fn append_absent(field: &Field, to: &mut ColumnBuilder) -> Result<()> {
    match (&field.absent, &field.kind) {
        (Absent::Default(value), Kind::Scalar(kind)) => {
            kind.constant(value).map_or(Ok(()), |value| value.append_to(to))
        }
        _ => Err(field.missing()),
    }
}

fn is_spelled(key: Scalar, text: &str) -> bool {
    match key {
        Scalar::Text(key) => key == text,
        Scalar::Signed(key) => text.parse() == Ok(key),
        Scalar::Unsigned(key) => text.parse() == Ok(key),
        Scalar::Bool(key) => text.parse() == Ok(key),
        _ => false,
    }
}
