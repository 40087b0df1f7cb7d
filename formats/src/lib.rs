//! Column types, and bytes to and from Arrow.

mod block;
mod builder;
mod error;
mod interner;
mod json;
mod output;
mod parse;
mod print;
mod row_set;
#[cfg(test)]
mod samples;
mod types;

pub use block::{Block, BlockColumn};
pub use builder::{ColumnBuilder, default_column};
pub use error::Error;
pub use json::{InputColumn, JsonDecoder};
pub use output::{OutputFormat, OutputWriter};
pub use print::text_column;
pub use types::{AggregateSignature, ColumnType, EnumType, IntervalUnit, NamedType, TupleField, Tz};
pub use types::{quote_identifier, quote_string};
