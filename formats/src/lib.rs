//! Column types, and bytes to and from Arrow.

mod block;
mod types;

pub use block::{Block, BlockColumn};
pub use types::{AggregateSignature, ColumnType, EnumType, IntervalUnit, NamedType, TupleField, Tz};
pub use types::{quote_identifier, quote_string};
