//! Skip indexes.

use std::ops::RangeInclusive;

use rollhouse_formats::{ColumnType, NamedType};
use rollhouse_sql::ast::{self, Literal};
use rollhouse_sql::{Error, ErrorKind, Expr, Result, bind_expression, suggestion};

use super::types::layers;
use crate::schema::check_name;

const KINDS: [&str; 6] = ["minmax", "set", "bloom_filter", "tokenbf_v1", "ngrambf_v1", "text"];
const DEFAULT_FALSE_POSITIVES: f64 = 0.025;
/// ClickHouse's, which makes one text index for a whole part.
const TEXT_GRANULARITY: u64 = 100_000_000;
const TOKENIZER: &str = "splitByNonAlpha";

// Every part that is written builds each index in memory, however few its rows.
const MAX_INDEXES: usize = 64;
const MAX_FILTER_BYTES: u64 = 8 << 20;
const MAX_HASHES: u64 = 32;
const MAX_NGRAM_CHARACTERS: u64 = 32;
const MAX_SET_VALUES: u64 = 1 << 20;
const MIN_FALSE_POSITIVES: f64 = 1e-9;

#[derive(Clone, Debug, PartialEq)]
pub struct SkipIndex {
    pub name: String,
    /// At least one. Deterministic, and over the table's columns by position.
    pub exprs: Vec<Expr>,
    pub kind: IndexKind,
    /// How many granules each entry covers.
    pub granularity: usize,
    /// With the granularity spelled out.
    pub declaration: ast::IndexDefinition,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IndexKind {
    MinMax,
    /// `max_values` is 0 for no limit.
    Set {
        max_values: usize,
    },
    Bloom {
        false_positives: f64,
    },
    TokenBloom {
        bytes: usize,
        hashes: u32,
        seed: u64,
    },
    NgramBloom {
        n: usize,
        bytes: usize,
        hashes: u32,
        seed: u64,
    },
    Text,
}

pub(super) fn declare(written: &[ast::IndexDefinition], columns: &[NamedType]) -> Result<Vec<SkipIndex>> {
    let mut indexes: Vec<SkipIndex> = Vec::new();
    for index in written {
        let declared = if indexes.iter().any(|known| known.name == index.name) {
            Err(ErrorKind::AlreadyExists.error("the table already has one of this name: choose another"))
        } else if indexes.len() == MAX_INDEXES {
            Err(ErrorKind::Invalid.error(format!("a table has at most {MAX_INDEXES} indexes: remove one")))
        } else {
            SkipIndex::declare(index, columns)
        };
        indexes.push(declared.map_err(|error| {
            Error { message: format!("index `{}`: {error}", index.name), ..error }.at(index.offset.0)
        })?);
    }
    Ok(indexes)
}

impl SkipIndex {
    fn declare(written: &ast::IndexDefinition, columns: &[NamedType]) -> Result<Self> {
        check_name(&written.name)?;
        let name = written.kind.to_ascii_lowercase();
        let kind = IndexKind::declare(&name, &written.arguments)?;
        let members = written.expr.tuple_members();
        if members.is_empty() || (kind == IndexKind::Text && members.len() > 1) {
            return Err(ErrorKind::Invalid.error(format!("`{}` cannot be indexed: give one column", written.expr)));
        }
        let exprs = members.iter().map(|member| kind.bind(member, columns)).collect::<Result<_>>()?;
        let granules = written.granularity.unwrap_or(if kind == IndexKind::Text { TEXT_GRANULARITY } else { 1 });
        let granularity = within("GRANULARITY", granules, 1..=TEXT_GRANULARITY)? as usize;
        let declaration = ast::IndexDefinition { kind: name, granularity: Some(granules), ..written.clone() };
        Ok(Self { name: written.name.clone(), exprs, kind, granularity, declaration })
    }

    /// Whether the two hold the same, however they are spelled.
    pub(crate) fn means(&self, other: &Self) -> bool {
        (&self.exprs, self.kind, self.granularity) == (&other.exprs, other.kind, other.granularity)
    }
}

impl IndexKind {
    fn declare(name: &str, arguments: &[ast::Expr]) -> Result<Self> {
        let whole = |argument: &ast::Expr| match argument {
            ast::Expr::Literal(Literal::UInt(number)) => Some(*number),
            _ => None,
        };
        let numbers: Option<Vec<u64>> = arguments.iter().map(whole).collect();
        let size = |bytes| within("the filter's size in bytes", bytes, 1..=MAX_FILTER_BYTES).map(|size| size as usize);
        let count = |hashes| within("the number of hash functions", hashes, 1..=MAX_HASHES).map(|count| count as u32);
        let usage =
            |usage: &str| Err(ErrorKind::Invalid.error(format!("{name} has the wrong arguments: write {usage}")));
        match (name, numbers.as_deref()) {
            ("minmax", Some([])) => Ok(Self::MinMax),
            ("minmax", _) => usage("minmax, with none"),
            ("set", Some(&[values])) => {
                Ok(Self::Set { max_values: within("the number of values", values, 0..=MAX_SET_VALUES)? as usize })
            }
            ("set", _) => usage("set(100) to keep up to 100 values for each block, or set(0) for no limit"),
            ("bloom_filter", _) => match arguments {
                [] => Ok(Self::Bloom { false_positives: DEFAULT_FALSE_POSITIVES }),
                [ast::Expr::Literal(Literal::Float(rate))] if (MIN_FALSE_POSITIVES..1.0).contains(rate) => {
                    Ok(Self::Bloom { false_positives: *rate })
                }
                _ => usage(&format!(
                    "bloom_filter(0.01), with a false positive rate from {MIN_FALSE_POSITIVES:e} to under 1"
                )),
            },
            ("tokenbf_v1", Some(&[bytes, hashes, seed])) => {
                Ok(Self::TokenBloom { bytes: size(bytes)?, hashes: count(hashes)?, seed })
            }
            ("tokenbf_v1", _) => usage("tokenbf_v1(bytes, hash functions, seed), such as tokenbf_v1(32768, 3, 0)"),
            ("ngrambf_v1", Some(&[n, bytes, hashes, seed])) => {
                let n = within("the length of an n-gram", n, 1..=MAX_NGRAM_CHARACTERS)? as usize;
                Ok(Self::NgramBloom { n, bytes: size(bytes)?, hashes: count(hashes)?, seed })
            }
            ("ngrambf_v1", _) => {
                usage("ngrambf_v1(n, bytes, hash functions, seed), such as ngrambf_v1(3, 65536, 3, 0)")
            }
            ("text", _) if arguments.is_empty() => usage(&format!("text(tokenizer = {TOKENIZER})")),
            ("text", _) => arguments.iter().try_for_each(check_text_argument).map(|()| Self::Text),
            _ => Err(ErrorKind::Unsupported.error(format!(
                "the index type `{name}` is not supported: use one of {}{}",
                KINDS.join(", "),
                suggestion(name, KINDS)
            ))),
        }
    }

    fn bind(self, written: &ast::Expr, columns: &[NamedType]) -> Result<Expr> {
        let expr = bind_expression(written, columns)?;
        let mistake = if !expr.is_deterministic() {
            "it may give another value each time, so compute it from the row's columns alone"
        } else if expr.columns().is_empty() {
            "it reads no column, so name one"
        } else if expr.columns().iter().any(|column| holds_state(&columns[*column].ty)) {
            "it reads an aggregate state, so index a plain column"
        } else {
            match self.misfit(expr.ty()) {
                Some(mistake) => mistake,
                None => return Ok(expr),
            }
        };
        Err(ErrorKind::Type.error(format!("`{written}` ({}) cannot be indexed: {mistake}", expr.ty())))
    }

    fn misfit(self, ty: &ColumnType) -> Option<&'static str> {
        use ColumnType::{Array, FixedString, Interval, Map, Nothing, Tuple};
        let (item, is_array) = match ty.base() {
            Array(item) => (item.base(), true),
            single => (single, false),
        };
        Some(match (self, item) {
            (_, Map(..)) => "index mapKeys(...) or mapValues(...) of a map",
            (_, Array(_) | Tuple(_) | Interval(_) | Nothing) => "index a single value, or an array of single values",
            (Self::MinMax | Self::Set { .. }, _) if is_array => {
                "minmax and set take single values here, so use bloom_filter for an array"
            }
            (Self::MinMax | Self::Set { .. } | Self::Bloom { .. }, _) => return None,
            (_, ColumnType::String | FixedString(_)) => return None,
            _ => "this type of index is for text, so use bloom_filter or minmax",
        })
    }
}

fn holds_state(ty: &ColumnType) -> bool {
    layers(ty).any(|layer| matches!(layer, ColumnType::AggregateFunction(_)))
}

fn check_text_argument(argument: &ast::Expr) -> Result<()> {
    let refuse = |what: String| {
        Err(ErrorKind::Unsupported.error(format!("{what} is not supported: write text(tokenizer = {TOKENIZER})")))
    };
    let (name, value) = match argument {
        ast::Expr::Call(call) if call.name == "equals" && call.arguments.len() == 2 => {
            (call.arguments[0].column_name(), &call.arguments[1])
        }
        _ => return refuse(format!("the argument `{argument}`")),
    };
    let tokenizer = match value {
        _ if name != "tokenizer" => return refuse(format!("the argument `{name}`")),
        ast::Expr::Literal(Literal::String(tokenizer)) => tokenizer.clone(),
        ast::Expr::Call(call) if call.arguments.is_empty() => call.name.clone(),
        other => other.column_name(),
    };
    if tokenizer == TOKENIZER { Ok(()) } else { refuse(format!("the tokenizer `{tokenizer}`")) }
}

fn within(what: &str, value: u64, range: RangeInclusive<u64>) -> Result<u64> {
    if range.contains(&value) {
        return Ok(value);
    }
    Err(ErrorKind::Invalid.error(format!("{what} must be from {} to {}, not {value}", range.start(), range.end())))
}

#[cfg(test)]
mod tests;
