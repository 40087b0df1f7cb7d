//! Ascending keys, each with a count of at least 1.
//!
//! The layout is two sorted lists: the keys, and a running total of how far the counts exceed 1. Small counts so take
//! about two bits each.

use super::{Reader, SortedList, write_sorted_list};
use crate::error::{Damaged, ensure};

pub(crate) fn write_counted_list(entries: &[(u16, u64)], out: &mut Vec<u8>) {
    let mut total = 0_u64;
    let running_total = |(_, count): &(u16, u64)| {
        total = total.saturating_add(count - 1);
        total
    };
    write_sorted_list(&entries.iter().map(|(key, _)| *key).collect::<Vec<_>>(), out);
    write_sorted_list(&entries.iter().map(running_total).collect::<Vec<_>>(), out);
}

#[inline]
pub(crate) fn read_counted_list(
    stored: &mut Reader<'_>,
    mut visit: impl FnMut(u64, u64) -> Result<(), Damaged>,
) -> Result<(), Damaged> {
    let (keys, mut totals) = (SortedList::read(stored)?, SortedList::read(stored)?);
    ensure(keys.len() == totals.len())?;
    let mut previous = 0;
    for key in keys {
        let total = totals.next().ok_or(Damaged)?;
        visit(key, total.checked_sub(previous).ok_or(Damaged)?.saturating_add(1))?;
        previous = total;
    }
    Ok(())
}
