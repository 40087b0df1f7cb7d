//! `CODEC(...)`, as the nearest Parquet encoding and compression.

use rollhouse_formats::ColumnType;
use rollhouse_sql::ast::{self, Literal};
use rollhouse_sql::{ErrorKind, Result, suggestion};

const COMPRESSIONS: [&str; 5] = ["LZ4", "LZ4HC", "ZSTD", "NONE", "Default"];
const ENCODINGS: [&str; 6] = ["Delta", "DoubleDelta", "T64", "GCD", "Gorilla", "FPC"];
/// Parquet keeps wider decimals as bytes, which have no delta encoding.
const MAX_INTEGER_DECIMAL_DIGITS: u8 = 18;

/// `None` leaves the choice to storage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Codec {
    pub encoding: Option<Encoding>,
    pub compression: Option<Compression>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Delta,
    ByteStreamSplit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Lz4,
    Zstd(i32),
}

impl Codec {
    pub(super) fn declare(steps: &[ast::Codec], ty: &ColumnType) -> Result<Self> {
        let mut codec = Self::default();
        let mut is_compressed = false;
        for step in steps {
            let known = || COMPRESSIONS.into_iter().chain(ENCODINGS);
            let Some(name) = known().find(|name| name.eq_ignore_ascii_case(&step.name)) else {
                return Err(ErrorKind::Unsupported.error(format!(
                    "the codec `{}` is not supported: use one of {}{}",
                    step.name,
                    known().collect::<Vec<_>>().join(", "),
                    suggestion(&step.name, known())
                )));
            };
            if is_compressed {
                let message =
                    format!("the codec {step} comes after a compression: give one compression, and give it last");
                return Err(ErrorKind::Invalid.error(message));
            }
            if COMPRESSIONS.contains(&name) {
                codec.compression = compression(name, step)?;
                is_compressed = true;
            } else {
                codec.encoding = encoding(name, ty)?;
            }
        }
        Ok(codec)
    }
}

impl Compression {
    /// That of `RECOMPRESS`, which applies to columns of every type.
    pub(super) fn declare(steps: &[ast::Codec]) -> Result<Self> {
        let chosen = match steps {
            [step] => COMPRESSIONS.iter().find(|name| name.eq_ignore_ascii_case(&step.name)).map(|name| (name, step)),
            _ => None,
        };
        chosen.map(|(name, step)| compression(name, step)).transpose()?.flatten().ok_or_else(|| {
            ErrorKind::Unsupported.error(format!(
                "RECOMPRESS CODEC({}) is not supported: give one of ZSTD(level), LZ4, LZ4HC and NONE",
                ast::Commas(steps)
            ))
        })
    }
}

fn compression(name: &str, step: &ast::Codec) -> Result<Option<Compression>> {
    Ok(match (name, step.arguments.as_slice()) {
        ("Default", []) => None,
        ("NONE", []) => Some(Compression::None),
        ("LZ4", []) | ("LZ4HC", [] | [Literal::UInt(0..=12)]) => Some(Compression::Lz4),
        ("ZSTD", []) => Some(Compression::Zstd(1)),
        ("ZSTD", [Literal::UInt(level @ 1..=22)]) => Some(Compression::Zstd(*level as i32)),
        _ => {
            return Err(ErrorKind::Invalid.error(format!(
                "{step} has the wrong arguments: ZSTD takes a level from 1 to 22, LZ4HC one up to 12, the others none"
            )));
        }
    })
}

fn encoding(name: &str, ty: &ColumnType) -> Result<Option<Encoding>> {
    match ty.base() {
        ColumnType::Array(item) => encoding(name, item),
        float if float.is_float() && !matches!(name, "T64" | "GCD") => Ok(Some(Encoding::ByteStreamSplit)),
        // Already one bit each.
        ColumnType::Bool if name != "FPC" => Ok(None),
        ColumnType::Decimal { precision, .. } if name != "FPC" => {
            Ok((*precision <= MAX_INTEGER_DECIMAL_DIGITS).then_some(Encoding::Delta))
        }
        ColumnType::Enum(_) | ColumnType::Ipv4 if name != "FPC" => Ok(Some(Encoding::Delta)),
        whole if (whole.is_integer() || whole.is_temporal()) && name != "FPC" => Ok(Some(Encoding::Delta)),
        other => Err(ErrorKind::Type.error(format!("the codec {name} does not apply to {other}: remove it"))),
    }
}
