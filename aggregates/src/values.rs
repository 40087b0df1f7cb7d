//! Many values of one group, each as `ValueWriter` wrote it, in one buffer.

use std::hash::BuildHasher;

use arrow::array::ArrayRef;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rollhouse_formats::ColumnType;

use crate::encoding::{Missing, ValueWriter, read_values};
use crate::error::Result;
use crate::items::{arrays, offsets_of};

#[derive(Default)]
pub(crate) struct ValueList {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl ValueList {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, position: usize) -> &[u8] {
        &self.bytes[position.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[position]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|position| self.get(position))
    }

    pub fn push(&mut self, value: &[u8]) {
        self.bytes.extend_from_slice(value);
        self.ends.push(self.bytes.len());
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.capacity() + self.ends.capacity() * size_of::<usize>()
    }
}

/// Distinct values, at positions that count up from 0.
#[derive(Default)]
pub(crate) struct ValueSet {
    values: ValueList,
    positions: HashTable<usize>,
    hasher: RandomState,
}

impl ValueSet {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The position of the value, whether or not it is new.
    pub fn insert(&mut self, value: &[u8]) -> usize {
        let Self { values, positions, hasher } = self;
        let hash = hasher.hash_one(value);
        if let Some(position) = positions.find(hash, |position| values.get(*position) == value) {
            return *position;
        }
        positions.insert_unique(hash, values.len(), |position| hasher.hash_one(values.get(*position)));
        values.push(value);
        values.len() - 1
    }

    pub fn by_position(&self) -> &ValueList {
        &self.values
    }

    /// Each value with its position.
    pub fn ascending(&self) -> Vec<(&[u8], usize)> {
        let mut entries: Vec<_> = self.values.iter().zip(0..).collect();
        entries.sort_unstable();
        entries
    }

    pub fn heap_bytes(&self) -> usize {
        self.values.heap_bytes() + self.positions.allocation_size()
    }
}

/// Calls `add` with each row's state and value.
pub(crate) fn for_each_value<State>(
    states: &mut [State],
    columns: &[ArrayRef],
    groups: &[usize],
    mut add: impl FnMut(&mut State, &[u8]),
) -> Result<()> {
    let values = ValueWriter::new(columns, Missing::Last)?;
    let mut scratch = Vec::new();
    for (row, &group) in groups.iter().enumerate() {
        add(&mut states[group], values.bytes(row, &mut scratch));
    }
    Ok(())
}

/// An array for each group.
pub(crate) fn read_arrays(item: &ColumnType, groups: &[Vec<&[u8]>]) -> Result<ArrayRef> {
    let items = read_values(item, groups.iter().flatten().copied().map(Some))?;
    arrays(item, offsets_of(groups.iter().map(Vec::len))?, items)
}
