//! What reading needs to know of each message type, taken from its descriptor once.

use std::collections::HashMap;

use prost_reflect::{FieldDescriptor, Kind as Declared, MessageDescriptor, Value};

use super::scalar::ScalarKind;
use super::well_known::WellKnown;
use super::wire::wire_type;
use crate::Error;

/// Field numbers below this are found by indexing, and the others by searching.
const INDEXED_NUMBERS: u32 = 256;

pub(super) struct Layout {
    pub name: String,
    /// By ascending number. A field's place here is its slot.
    pub fields: Vec<Field>,
    pub well_known: Option<WellKnown>,
    slots_by_number: Vec<Option<u8>>,
}

pub(super) struct Field {
    pub name: String,
    pub json_name: String,
    pub number: u32,
    pub kind: Kind,
    pub arity: Arity,
    pub wire: u8,
    pub absent: Absent,
    /// The slots of the other members of its `oneof`.
    pub rivals: Vec<usize>,
    /// A singular scalar outside any `oneof`, so that a later value simply replaces an earlier one.
    pub is_plain: bool,
}

pub(super) enum Kind {
    Scalar(ScalarKind),
    /// The index of its layout.
    Message(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arity {
    One,
    List,
    /// A list of messages, each a key and a value, with the index of their layout.
    Map(usize),
}

/// What it means when a message leaves a field out.
pub(super) enum Absent {
    NoValue,
    /// Writers leave out zeros and empty lists.
    Zero,
    Default(Value),
    Invalid,
}

/// The layout of `top`, and then those of all the types that it can hold.
pub(super) fn layouts_of(top: &MessageDescriptor) -> Vec<Layout> {
    let mut messages = vec![top.clone()];
    let mut indexes = HashMap::from([(top.full_name().to_owned(), 0)]);
    let mut layouts = Vec::new();
    while let Some(message) = messages.get(layouts.len()).cloned() {
        layouts.push(Layout::new(&message, &mut |inner| {
            *indexes.entry(inner.full_name().to_owned()).or_insert_with(|| {
                messages.push(inner);
                messages.len() - 1
            })
        }));
    }
    layouts
}

impl Layout {
    fn new(message: &MessageDescriptor, index_of: &mut dyn FnMut(MessageDescriptor) -> usize) -> Self {
        let mut declared: Vec<_> = message.fields().collect();
        declared.sort_by_key(FieldDescriptor::number);
        let fields: Vec<_> = declared.iter().map(|field| Field::new(field, &declared, index_of)).collect();
        let mut slots_by_number = Vec::new();
        for (slot, field) in fields.iter().enumerate().filter(|(_, field)| field.number < INDEXED_NUMBERS) {
            slots_by_number.resize(field.number as usize, None);
            slots_by_number.push(Some(slot as u8));
        }
        let well_known = WellKnown::recognize(message, &fields);
        Self { name: message.full_name().to_owned(), fields, well_known, slots_by_number }
    }

    #[inline(always)]
    pub fn slot_of(&self, number: u32) -> Option<usize> {
        match self.slots_by_number.get(number as usize) {
            Some(slot) => slot.map(usize::from),
            None => self.fields.binary_search_by_key(&number, |field| field.number).ok(),
        }
    }

    /// Matches exactly, or else ignoring case, or else by the name that the field has in JSON.
    pub fn slot_named(&self, name: &str) -> Option<usize> {
        let find = |matches: &dyn Fn(&Field) -> bool| self.fields.iter().position(matches);
        find(&|field| field.name == name)
            .or_else(|| find(&|field| field.name.eq_ignore_ascii_case(name)))
            .or_else(|| find(&|field| field.json_name.eq_ignore_ascii_case(name)))
    }
}

impl Field {
    fn new(
        field: &FieldDescriptor,
        siblings: &[FieldDescriptor],
        index_of: &mut dyn FnMut(MessageDescriptor) -> usize,
    ) -> Self {
        let kind = Kind::new(field.kind(), index_of);
        let arity = match kind {
            Kind::Message(entry) if field.is_map() && is_key_and_value(&field.kind()) => Arity::Map(entry),
            _ if field.is_list() || field.is_map() => Arity::List,
            _ => Arity::One,
        };
        let absent = if arity != Arity::One || !field.supports_presence() || field.parent_message().is_map_entry() {
            Absent::Zero
        } else if field.field_descriptor_proto().default_value.is_some() {
            Absent::Default(field.default_value())
        } else if field.is_required() {
            Absent::Invalid
        } else {
            Absent::NoValue
        };
        let oneof = field.containing_oneof();
        let is_rival = |other: &FieldDescriptor| oneof.is_some() && other != field && other.containing_oneof() == oneof;
        let rivals: Vec<_> = (0..siblings.len()).filter(|slot| is_rival(&siblings[*slot])).collect();
        Self {
            name: field.name().to_owned(),
            json_name: field.json_name().to_owned(),
            number: field.number(),
            wire: if field.is_group() { wire_type::GROUP } else { field.kind().wire_type() as u8 },
            is_plain: matches!(kind, Kind::Scalar(_)) && arity == Arity::One && rivals.is_empty(),
            kind,
            arity,
            absent,
            rivals,
        }
    }

    #[cold]
    pub fn missing(&self) -> Error {
        Error::new(format_args!("the required field `{}` is missing", self.name))
    }
}

/// Any message can claim to be a map's entry with an option.
fn is_key_and_value(entry: &Declared) -> bool {
    let fields: Vec<_> = entry.as_message().into_iter().flat_map(MessageDescriptor::fields).collect();
    fields.iter().map(FieldDescriptor::number).eq([1, 2])
        && fields[0].kind().as_message().is_none()
        && fields.iter().all(|field| !field.is_list() && !field.is_map())
}

impl Kind {
    fn new(declared: Declared, index_of: &mut dyn FnMut(MessageDescriptor) -> usize) -> Self {
        Self::Scalar(match declared {
            Declared::Message(message) => return Self::Message(index_of(message)),
            Declared::Bool => ScalarKind::Bool,
            Declared::Int32 | Declared::Sfixed32 => ScalarKind::Int32,
            Declared::Int64 | Declared::Sfixed64 => ScalarKind::Int64,
            Declared::Uint32 | Declared::Fixed32 => ScalarKind::UInt32,
            Declared::Uint64 | Declared::Fixed64 => ScalarKind::UInt64,
            Declared::Sint32 => ScalarKind::ZigZag32,
            Declared::Sint64 => ScalarKind::ZigZag64,
            Declared::Float => ScalarKind::Float,
            Declared::Double => ScalarKind::Double,
            Declared::String => ScalarKind::String,
            Declared::Bytes => ScalarKind::Bytes,
            Declared::Enum(variants) => {
                let declared = variants.enum_descriptor_proto().value.iter();
                let mut names: Vec<_> = declared.map(|value| (value.number(), value.name().to_owned())).collect();
                // Of several aliases the first is kept.
                names.sort_by_key(|(number, _)| *number);
                names.dedup_by_key(|(number, _)| *number);
                ScalarKind::Enum(names.into())
            }
        })
    }
}
