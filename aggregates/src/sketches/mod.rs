//! Summaries of bounded size. They are written here, not taken from a crate, because their bytes are a stored format
//! and are merged in place, without being turned into an object first.

mod digest;
mod distinct;
mod registers;
mod timings;

pub(crate) use digest::Digest;
pub(crate) use distinct::Distinct;
pub(crate) use timings::Timings;
