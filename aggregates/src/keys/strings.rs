//! Numbers the distinct strings of a column, so that each is hashed once and only the distinct ones are compared.

use std::hash::{BuildHasher, Hasher};

use hashbrown::HashTable;

use super::digits::{Digit, Need, bits_for};

pub(super) fn number_strings<'a>(rows: usize, string: impl Fn(usize) -> &'a [u8], need: Need) -> Digit {
    let seed = foldhash::fast::RandomState::default();
    let hash = |string: &[u8]| {
        let mut hasher = seed.build_hasher();
        hasher.write(string);
        hasher.finish()
    };
    let mut distinct: Vec<&[u8]> = Vec::new();
    let mut table = HashTable::<u32>::with_capacity(rows / 8);
    let number = |row| {
        let string = string(row);
        let string_hash = hash(string);
        if let Some(code) = table.find(string_hash, |code| distinct[*code as usize] == string) {
            return *code;
        }
        let code = distinct.len() as u32;
        distinct.push(string);
        table.insert_unique(string_hash, code, |code| hash(distinct[*code as usize]));
        code
    };
    let mut codes: Vec<u32> = (0..rows).map(number).collect();
    if need == Need::Order {
        let ranks = ranks_of(&distinct);
        codes.iter_mut().for_each(|code| *code = ranks[*code as usize]);
    }
    Digit { codes, bits: bits_for(distinct.len().saturating_sub(1) as u128) }
}

/// Sorts by eight bytes at a time, held as an integer, and reads further only where those tie.
fn ranks_of(distinct: &[&[u8]]) -> Vec<u32> {
    let mut entries: Vec<(u64, u32)> = (0..distinct.len() as u32).map(|code| (0, code)).collect();
    let mut ties = vec![(0..entries.len(), 0)];
    while let Some((range, depth)) = ties.pop() {
        let mut start = range.start;
        let tied = &mut entries[range];
        let string = |code: u32| distinct[code as usize];
        if tied.iter().all(|(_, code)| string(*code).len() <= depth) {
            // They differ only in how many zero bytes end them.
            tied.sort_unstable_by_key(|(_, code)| string(*code).len());
            continue;
        }
        tied.iter_mut().for_each(|(word, code)| *word = word_at(string(*code), depth));
        tied.sort_unstable_by_key(|(word, _)| *word);
        for run in tied.chunk_by(|left, right| left.0 == right.0) {
            if run.len() > 1 {
                ties.push((start..start + run.len(), depth + 8));
            }
            start += run.len();
        }
    }
    let mut ranks = vec![0; entries.len()];
    entries.iter().zip(0..).for_each(|((_, code), rank)| ranks[*code as usize] = rank);
    ranks
}

/// Padded with zeros.
fn word_at(string: &[u8], start: usize) -> u64 {
    let rest = string.get(start..).unwrap_or_default();
    match rest.first_chunk() {
        Some(word) => u64::from_be_bytes(*word),
        None => rest.iter().zip(1..).fold(0, |word, (byte, place)| word | u64::from(*byte) << (64 - 8 * place)),
    }
}
