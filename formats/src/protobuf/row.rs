//! The plan that turns one message of one type into one row.

use prost_reflect::MessageDescriptor;

use super::layout::{Absent, Layout, layouts_of};
use super::scan::{Frame, Occurrence, Scanner, Stacks};
use super::shape::{Member, Shape, Shapes};
use super::wire::Raw;
use crate::error::{Error, Result, shorten};
use crate::message::Rows;

pub(super) struct RowPlan {
    layouts: Vec<Layout>,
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
        let mut top = Branch::new(0, &layouts);
        for (index, column) in rows.columns.iter().enumerate() {
            let member = Shapes(&layouts).member(0, &column.path, column.builder.base());
            if let Some(member) = member.map_err(|error| column.blame(error))? {
                top.add(index, member, &layouts);
            }
        }
        if top.columns.is_empty() && top.branches.is_empty() && !rows.columns.is_empty() {
            return Err(nothing_matches(&layouts[0], rows));
        }
        Ok(Self { layouts, top, stacks: Stacks::default() })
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
        self.top.fill(&mut scanner, frame, rows)?;
        rows.unknown_keys += scanner.unknown_fields;
        rows.end_row();
        Ok(())
    }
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
    let paths: Vec<_> = rows.columns.iter().map(|column| column.path.join(".")).collect();
    let (fields, paths) = (shorten(&fields.join(", ")), shorten(&paths.join(", ")));
    Error::new(format_args!("no field of {} ({fields}) matches a column ({paths})", layout.name))
}
