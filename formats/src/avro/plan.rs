//! What to do with each part of a value of one writer's schema. Every name is resolved; `run.rs` only follows it.
//!
//! A plan is as deep as the columns' paths and types, however recursive the schema.

use super::scalar::Scalar;
use super::schema::TypeId;
use crate::error::Error;

/// How a whole message makes rows.
pub(super) enum Top {
    Row(Steps),
    /// Like `Row`, but the keys of a map are known only once it is read, and some key must match.
    RowOfEntries(Steps, Error),
    NoRow,
    Union(Vec<Top>),
    /// An array of rows.
    Items {
        least_bytes: usize,
        item: Box<Top>,
    },
    /// A record on the way to the root. The fields before and after the one that leads there are skipped.
    Field {
        before: Steps,
        inner: Box<Top>,
        after: Steps,
    },
    /// A map on the way to the root.
    Entry {
        key: String,
        value: TypeId,
        inner: Box<Top>,
    },
    Refuse(Error),
}

/// Shares a value out among slots, which are the columns of a row or the members of a tuple.
#[derive(Default)]
pub(super) struct Steps {
    pub steps: Vec<Step>,
    /// The fields that these steps skip because nothing reads them.
    pub unknown_fields: u64,
}

#[repr(u8)]
pub(super) enum Step {
    /// The usual field, in one dispatch. If it is in a union with null, `is_null` says which branch is which.
    FillScalar {
        slot: usize,
        scalar: Scalar,
        is_null: Option<[bool; 2]>,
    },
    Fill(usize, Read),
    Skip(TypeId),
    SkipBytes(usize),
    Union(Vec<Steps>),
    /// Each of these reads the same value from its start.
    Together(Vec<Steps>),
    /// Picks keys out of a map.
    Entries {
        value: TypeId,
        keys: Vec<Key>,
    },
}

pub(super) struct Key {
    pub name: String,
    pub steps: Steps,
    /// Those that `steps` may fill.
    pub slots: Vec<usize>,
}

/// Reads a value into one builder.
pub(super) enum Read {
    Null,
    Scalar(Scalar),
    /// An enum's symbols, each with its number in the `Enum` column if it has one.
    Symbol(Vec<(String, Option<i16>)>),
    Json(TypeId),
    Union(Vec<Read>),
    Array {
        least_bytes: usize,
        item: Box<Read>,
    },
    /// A map, or an array of keys and values, which is encoded alike.
    Map {
        least_bytes: usize,
        key: Box<Read>,
        value: Box<Read>,
    },
    RecordAsMap(Vec<(String, Read)>),
    /// The slots are the tuple's members.
    Tuple(Steps),
    ArrayAsTuple {
        least_bytes: usize,
        members: Vec<Read>,
    },
    /// One field of an array's item. The only slot is the builder itself.
    Part(Steps),
    /// A value that the column cannot take. Other branches of its union may still be good.
    Refuse(Error),
}

impl Steps {
    pub fn of(step: Step) -> Self {
        Self { steps: vec![step], unknown_fields: 0 }
    }

    pub fn fill(slot: usize, read: Read) -> Self {
        let (scalar, is_null) = match &read {
            Read::Scalar(scalar) => (*scalar, None),
            Read::Union(branches) if let [Read::Null, Read::Scalar(scalar)] = branches[..] => {
                (scalar, Some([true, false]))
            }
            Read::Union(branches) if let [Read::Scalar(scalar), Read::Null] = branches[..] => {
                (scalar, Some([false, true]))
            }
            _ => return Self::of(Step::Fill(slot, read)),
        };
        Self::of(Step::FillScalar { slot, scalar, is_null })
    }

    pub fn append(&mut self, other: Self) {
        self.unknown_fields += other.unknown_fields;
        for step in other.steps {
            match (self.steps.last_mut(), step) {
                (Some(Step::SkipBytes(before)), Step::SkipBytes(bytes)) => *before = before.saturating_add(bytes),
                (_, step) => self.steps.push(step),
            }
        }
    }
}
