//! The plan that turns one message of one type into one row.

use prost_reflect::MessageDescriptor;

use super::layout::{Absent, Arity, Kind, Layout, layouts_of};
use super::scan::{Frame, Occurrence, Scanner, Stacks};
use super::shape::{Member, Shape, Shapes};
use super::wire::Raw;
use crate::error::{Error, Result, shorten};
use crate::message::Rows;

pub(super) struct RowPlan {
    layouts: Vec<Layout>,
    /// Each message on the way to the root, and the slot in it that leads on.
    way: Vec<(usize, usize)>,
    top: Branch,
    stacks: Stacks,
}

/// The columns that one message fills, so that it is scanned once however many they are.
struct Branch {
    layout: usize,
    columns: Vec<(usize, Member)>,
    /// By slot.
    branches: Vec<(usize, Branch)>,
    unused_slots: Vec<usize>,
}

impl RowPlan {
    pub fn new(message: &MessageDescriptor, rows: &Rows) -> Result<Self> {
        let layouts = layouts_of(message);
        let (way, layout) = way_to_root(&layouts, &rows.root)?;
        let mut top = Branch::new(layout, &layouts);
        for (index, column) in rows.columns.iter().enumerate() {
            let path = [&rows.root[way.len()..], &column.path].concat();
            let member = Shapes(&layouts).member(layout, &path, column.builder.base());
            if let Some(member) = member.map_err(|error| column.blame(error))? {
                top.add(index, member, &layouts);
            }
        }
        if top.columns.is_empty() && top.branches.is_empty() && !rows.columns.is_empty() {
            return Err(nothing_matches(&layouts[layout], rows));
        }
        Ok(Self { layouts, way, top, stacks: Stacks::default() })
    }

    /// Reads the message that is `span` of `body`.
    pub fn decode(&mut self, body: &[u8], span: Raw, rows: &mut Rows) -> Result<()> {
        let layout = &self.layouts[0];
        let mut scanner = Scanner::new(body, &self.layouts, &mut self.stacks);
        let frame = scanner.open(layout, Occurrence::only(span))?;
        // Much that is not this type, or not Protobuf at all, parses as fields with other numbers.
        if scanner.unknown_fields > 0 && (0..layout.fields.len()).all(|slot| scanner.found(frame, slot).is_none()) {
            return Err(Error::new(format_args!("none of the message's fields is one that {} declares", layout.name)));
        }
        self.top.fill_rows(&self.way, &mut scanner, frame, rows)?;
        rows.unknown_keys += scanner.unknown_fields;
        Ok(())
    }
}

/// Also gives the layout that the way ends at. It ends early at a map or a `Struct`, which only paths can look into.
fn way_to_root(layouts: &[Layout], root: &[String]) -> Result<(Vec<(usize, usize)>, usize)> {
    let (mut way, mut layout) = (Vec::new(), 0);
    for name in root {
        let message = &layouts[layout];
        let no_row = || Error::new(format_args!("the root {} leads to no row in {}", root.join("."), message.name));
        let slot = message.slot_named(name).ok_or_else(no_row)?;
        match (&message.fields[slot].kind, message.fields[slot].arity) {
            (_, Arity::Map(_)) => break,
            (Kind::Message(inner), _) if layouts[*inner].well_known.is_some() => break,
            (Kind::Message(inner), _) => way.push((std::mem::replace(&mut layout, *inner), slot)),
            (Kind::Scalar(_), _) => return Err(no_row()),
        }
    }
    Ok((way, layout))
}

impl Branch {
    fn new(layout: usize, layouts: &[Layout]) -> Self {
        let unused_slots = (0..layouts[layout].fields.len()).collect();
        Self { layout, columns: Vec::new(), branches: Vec::new(), unused_slots }
    }

    fn add(&mut self, column: usize, member: Member, layouts: &[Layout]) {
        self.unused_slots.retain(|slot| *slot != member.slot);
        let Shape::Pick { layout, member: inner } = member.shape else { return self.columns.push((column, member)) };
        let index = self.branches.iter().position(|(slot, _)| *slot == member.slot).unwrap_or_else(|| {
            self.branches.push((member.slot, Self::new(layout, layouts)));
            self.branches.len() - 1
        });
        self.branches[index].1.add(column, *inner, layouts);
    }

    /// Follows `way` from the open message, and makes a row of each message at its end.
    fn fill_rows(&self, way: &[(usize, usize)], scanner: &mut Scanner, frame: Frame, rows: &mut Rows) -> Result<()> {
        let Some((&(layout, slot), rest)) = way.split_first() else {
            return self.fill(scanner, frame, rows).map(|()| rows.end_row());
        };
        let layouts = scanner.layouts;
        let field = &layouts[layout].fields[slot];
        let inner = &layouts[rest.first().map_or(self.layout, |(layout, _)| *layout)];
        let found = scanner.found(frame, slot);
        if found.is_none() && field.arity == Arity::One {
            return Err(rows.no_root());
        }
        let mut enter = |scanner: &mut Scanner, message| {
            scanner.within(inner, message, |scanner, frame| self.fill_rows(rest, scanner, frame, rows))
        };
        match found {
            Some(message) if field.arity == Arity::One => enter(scanner, message),
            Some(list) => scanner.for_each_item(field, list, enter),
            None => Ok(()),
        }
    }

    fn fill(&self, scanner: &mut Scanner, frame: Frame, rows: &mut Rows) -> Result<()> {
        let layouts = scanner.layouts;
        let layout = &layouts[self.layout];
        for (column, member) in &self.columns {
            let column = &mut rows.columns[*column];
            scanner.read_member(layout, frame, member, &mut column.builder).map_err(|error| column.blame(error))?;
        }
        for (slot, branch) in &self.branches {
            match (scanner.found(frame, *slot), &layout.fields[*slot]) {
                (Some(message), _) => {
                    scanner
                        .within(&layouts[branch.layout], message, |scanner, frame| branch.fill(scanner, frame, rows))?;
                }
                (None, field) if matches!(field.absent, Absent::Invalid) => return Err(field.missing()),
                (None, _) => {}
            }
        }
        rows.unknown_keys +=
            self.unused_slots.iter().filter(|slot| scanner.found(frame, **slot).is_some()).count() as u64;
        Ok(())
    }
}

fn nothing_matches(layout: &Layout, rows: &Rows) -> Error {
    let fields: Vec<_> = layout.fields.iter().map(|field| field.name.as_str()).collect();
    let (fields, paths) = (shorten(&fields.join(", ")), rows.field_names());
    Error::new(format_args!("no field of {} ({fields}) matches a column ({paths})", layout.name))
}
