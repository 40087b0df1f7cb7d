//! Summaries of bounded size. They are written here, not taken from a crate, because their bytes are a stored format
//! and are merged in place, without being turned into an object first.

mod buckets;
mod digest;
mod distinct;
mod frequent;
mod registers;
mod timings;

pub(crate) use buckets::{Buckets, Scale};
pub(crate) use digest::Digest;
pub(crate) use distinct::Distinct;
pub(crate) use frequent::Frequent;
pub(crate) use registers::INDEX_BITS;
pub(crate) use timings::Timings;
