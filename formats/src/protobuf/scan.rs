//! Finds the fields of a message before any is read.
//!
//! A field's value is known only at the end of its message: a later value replaces a scalar, extends a list, merges into
//! a message, or displaces another member of a `oneof`. So a scan notes in one slot per field where its values are.
//! Slots form a stack with a frame for each open message, which is kept between messages so that nothing allocates.

use std::ops::Range;

use super::layout::{Arity, Field, Kind, Layout};
use super::wire::{Cursor, Raw, wire_type};
use crate::error::{Error, Result};

/// One appearance of a field, and the way to those after it.
#[derive(Clone, Copy)]
pub(super) struct Occurrence {
    pub raw: Raw,
    /// An index into the links, or `LAST`.
    next: u32,
    /// `raw` spans any number of items.
    is_packed: bool,
}

impl Occurrence {
    const LAST: u32 = u32::MAX;
    /// Reads as zero, an empty string, an empty message, or a list with no items.
    pub const ZERO: Self = Self { raw: Raw(0), next: Self::LAST, is_packed: true };

    #[inline(always)]
    pub fn only(raw: Raw) -> Self {
        Self { raw, next: Self::LAST, is_packed: false }
    }
}

#[derive(Default)]
pub(super) struct Stacks {
    slots: Vec<Option<Occurrence>>,
    /// For each slot that has links, the latest of them. It only grows.
    last_links: Vec<u32>,
    links: Vec<Occurrence>,
    /// The keys of the maps that are being read, each with its entry.
    entries: Vec<(Raw, Raw)>,
    /// Holds JSON text while it is written.
    pub text: Vec<u8>,
}

/// An open message.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    slots: usize,
    links: usize,
}

pub(super) struct Scanner<'a> {
    pub body: &'a [u8],
    pub layouts: &'a [Layout],
    pub stacks: &'a mut Stacks,
    /// Those that the schema does not declare.
    pub unknown_fields: u64,
}

impl<'a> Scanner<'a> {
    #[inline(always)]
    pub fn new(body: &'a [u8], layouts: &'a [Layout], stacks: &'a mut Stacks) -> Self {
        stacks.slots.clear();
        stacks.links.clear();
        stacks.entries.clear();
        Self { body, layouts, stacks, unknown_fields: 0 }
    }

    /// Scans a message, which may have been written in several pieces.
    pub fn open(&mut self, layout: &Layout, message: Occurrence) -> Result<Frame> {
        let frame = Frame { slots: self.stacks.slots.len(), links: self.stacks.links.len() };
        self.stacks.slots.resize(frame.slots + layout.fields.len(), None);
        let mut next = Some(message);
        while let Some(piece) = next {
            let mut cursor = Cursor::new(self.body, piece.raw);
            while !cursor.is_at_end() {
                let (number, wire) = cursor.tag()?;
                let raw = cursor.value(number, wire)?;
                match layout.slot_of(number).map(|slot| (slot, &layout.fields[slot])) {
                    Some((slot, field)) if field.is_plain && field.wire == wire => {
                        self.stacks.slots[frame.slots + slot] = Some(Occurrence::only(raw));
                    }
                    Some((slot, _)) => self.stacks.note(frame, layout, slot, wire, raw)?,
                    None => self.unknown_fields += 1,
                }
            }
            next = self.after(piece);
        }
        Ok(frame)
    }

    /// Keeps a message open for as long as `read` runs.
    #[inline(always)]
    pub fn within<T>(
        &mut self,
        layout: &Layout,
        message: Occurrence,
        read: impl FnOnce(&mut Self, Frame) -> Result<T>,
    ) -> Result<T> {
        let frame = self.open(layout, message)?;
        let outcome = read(self, frame);
        self.stacks.slots.truncate(frame.slots);
        self.stacks.links.truncate(frame.links);
        outcome
    }

    #[inline(always)]
    pub fn found(&self, frame: Frame, slot: usize) -> Option<Occurrence> {
        self.stacks.slots[frame.slots + slot]
    }

    /// The values of a message's first scalars, with zero for those that it leaves out.
    pub fn scalars<const COUNT: usize>(&mut self, layout: &Layout, message: Occurrence) -> Result<[Raw; COUNT]> {
        self.within(layout, message, |scanner, frame| {
            Ok(std::array::from_fn(|slot| scanner.found(frame, slot).unwrap_or(Occurrence::ZERO).raw))
        })
    }

    pub fn for_each_item(
        &mut self,
        field: &Field,
        list: Occurrence,
        mut visit: impl FnMut(&mut Self, Occurrence) -> Result<()>,
    ) -> Result<()> {
        let mut next = Some(list);
        while let Some(run) = next {
            if run.is_packed {
                let mut cursor = Cursor::new(self.body, run.raw);
                while !cursor.is_at_end() {
                    visit(self, Occurrence::only(cursor.value(field.number, field.wire)?))?;
                }
            } else {
                visit(self, Occurrence::only(run.raw))?;
            }
            next = self.after(run);
        }
        Ok(())
    }

    /// Visits each key and value in the order written. Of entries with equal keys only the last counts.
    pub fn for_each_entry(
        &mut self,
        field: &Field,
        entry: &Layout,
        map: Occurrence,
        mut visit: impl FnMut(&mut Self, Occurrence, Occurrence) -> Result<()>,
    ) -> Result<()> {
        let distinct = self.push_distinct_entries(field, entry, map)?;
        for index in distinct.clone() {
            let (key, whole) = self.stacks.entries[index];
            self.within(entry, Occurrence::only(whole), |scanner, frame| {
                visit(scanner, Occurrence::only(key), scanner.found(frame, 1).unwrap_or(Occurrence::ZERO))
            })?;
        }
        self.stacks.entries.truncate(distinct.start);
        Ok(())
    }

    fn push_distinct_entries(&mut self, field: &Field, entry: &Layout, map: Occurrence) -> Result<Range<usize>> {
        let start = self.stacks.entries.len();
        self.for_each_item(field, map, |scanner, item| {
            let [key] = scanner.scalars(entry, item)?;
            scanner.stacks.entries.push((key, item.raw));
            Ok(())
        })?;
        let (body, entries) = (self.body, &mut self.stacks.entries);
        if let Kind::Scalar(kind) = &entry.fields[0].kind {
            let identity = |(key, _): (Raw, Raw)| kind.identity(key, body);
            entries[start..].sort_unstable_by_key(|pair| (identity(*pair), pair.1.0));
            let mut kept = start;
            for index in start..entries.len() {
                if entries.get(index + 1).is_none_or(|later| identity(*later) != identity(entries[index])) {
                    entries[kept] = entries[index];
                    kept += 1;
                }
            }
            entries.truncate(kept);
            entries[start..].sort_unstable_by_key(|(_, whole)| whole.0);
        }
        Ok(start..entries.len())
    }

    #[inline(always)]
    fn after(&self, occurrence: Occurrence) -> Option<Occurrence> {
        self.stacks.links.get(occurrence.next as usize).copied()
    }
}

impl Stacks {
    #[inline(never)]
    fn note(&mut self, frame: Frame, layout: &Layout, slot: usize, wire: u8, raw: Raw) -> Result<()> {
        let field = &layout.fields[slot];
        let is_scalar = matches!(field.kind, Kind::Scalar(_));
        let is_packed = wire != field.wire;
        if is_packed && !(wire == wire_type::DELIMITED && is_scalar && field.arity == Arity::List) {
            return Err(Error::new(format_args!(
                "field {} is not written as {} declares `{}`: the message has another type or schema",
                field.number, layout.name, field.name
            )));
        }
        field.rivals.iter().for_each(|rival| self.slots[frame.slots + rival] = None);

        let (slot, occurrence) = (frame.slots + slot, Occurrence { is_packed, ..Occurrence::only(raw) });
        let accumulates = !is_scalar || field.arity != Arity::One;
        let Some(first) = self.slots[slot].as_mut().filter(|_| accumulates) else {
            self.slots[slot] = Some(occurrence);
            return Ok(());
        };
        if self.last_links.len() <= slot {
            self.last_links.resize(slot + 1, 0);
        }
        // Each link stands for two bytes or more of a body that is under 4 GiB.
        let link = self.links.len() as u32;
        let last = if first.next == Occurrence::LAST { first } else { &mut self.links[self.last_links[slot] as usize] };
        last.next = link;
        self.last_links[slot] = link;
        self.links.push(occurrence);
        Ok(())
    }
}
