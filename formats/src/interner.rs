//! Numbers distinct strings from zero, in the order in which they arrive.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Strings up to this long are told apart by their `Outline` alone.
const OUTLINE_BYTES: usize = 16;

#[derive(Default)]
pub(crate) struct Interner {
    table: HashTable<(Outline, usize)>,
    hasher: RandomState,
    texts: Texts,
}

impl Interner {
    pub fn len(&self) -> usize {
        self.texts.ends.len()
    }

    pub fn text_bytes(&self) -> usize {
        self.texts.joined.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|code| self.texts.get(code))
    }

    #[inline(always)]
    pub fn find(&self, text: &str) -> Option<usize> {
        let outline = Outline::of(text);
        let is_text = |(other, code): &(Outline, usize)| {
            *other == outline && (text.len() <= OUTLINE_BYTES || self.texts.get(*code) == text)
        };
        self.table.find(hash(&self.hasher, outline, text), is_text).map(|(_, code)| *code)
    }

    /// Adds a string that `find` does not know.
    pub fn add(&mut self, text: &str) -> usize {
        let (outline, code) = (Outline::of(text), self.len());
        let rehash = |(outline, code): &(Outline, usize)| hash(&self.hasher, *outline, self.texts.get(*code));
        self.table.insert_unique(hash(&self.hasher, outline, text), (outline, code), rehash);
        self.texts.joined.push_str(text);
        self.texts.ends.push(self.texts.joined.len());
        code
    }

    /// Forgets every code from `len` on, at a cost that depends only on how many those are.
    pub fn truncate(&mut self, len: usize) {
        for code in (len..self.len()).rev() {
            let text = self.texts.get(code);
            let hash = hash(&self.hasher, Outline::of(text), text);
            if let Ok(entry) = self.table.find_entry(hash, |(_, other)| *other == code) {
                entry.remove();
            }
            self.texts.joined.truncate(self.texts.joined.len() - text.len());
            self.texts.ends.pop();
        }
    }
}

#[derive(Default)]
struct Texts {
    joined: String,
    ends: Vec<usize>,
}

impl Texts {
    fn get(&self, code: usize) -> &str {
        let start = code.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.joined[start..self.ends[code]]
    }
}

/// A string's length and its first and last bytes, which overlap to cover the whole of a short one.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Outline {
    head: u64,
    tail: u64,
    len: usize,
}

impl Outline {
    #[inline(always)]
    fn of(text: &str) -> Self {
        let (bytes, len) = (text.as_bytes(), text.len());
        let (head, tail) = if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
            (u64::from_le_bytes(*head), u64::from_le_bytes(*tail))
        } else if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
            (u32::from_le_bytes(*head).into(), u32::from_le_bytes(*tail).into())
        } else if len > 0 {
            (u16::from_le_bytes([bytes[0], bytes[len / 2]]).into(), bytes[len - 1].into())
        } else {
            (0, 0)
        };
        Self { head, tail, len }
    }
}

#[inline(always)]
fn hash(hasher: &RandomState, outline: Outline, text: &str) -> u64 {
    if outline.len <= OUTLINE_BYTES { hasher.hash_one((outline.head, outline.tail)) } else { hasher.hash_one(text) }
}
