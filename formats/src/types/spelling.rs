//! How types, names and strings are spelled in SQL.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

use super::{AggregateSignature, ColumnType, TupleField};

/// `text` as a SQL string literal.
pub fn quote_string(text: &str) -> String {
    quote(text, '\'')
}

/// `name` as it is if it is a plain word, or else in backticks.
pub fn quote_identifier(name: &str) -> Cow<'_, str> {
    // Words that would be read as something else where a name may stand.
    const RESERVED: [&str; 16] = [
        "all", "case", "distinct", "false", "from", "index", "inf", "infinity", "interval", "nan", "not", "null",
        "select", "table", "true", "with",
    ];
    let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_word && !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(name)) {
        return name.into();
    }
    quote(name, '`').into()
}

fn quote(text: &str, mark: char) -> String {
    let mut quoted = String::from(mark);
    for character in text.chars() {
        match character {
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            '\0' => quoted.push_str("\\0"),
            _ if character == mark || character == '\\' => quoted.extend(['\\', character]),
            _ => quoted.push(character),
        }
    }
    quoted.push(mark);
    quoted
}

fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for ColumnType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "Decimal({precision}, {scale})"),
            Self::FixedString(bytes) => write!(f, "FixedString({bytes})"),
            Self::Uuid => f.write_str("UUID"),
            Self::Enum(kind) => {
                let variants = kind.variants.iter().map(|(name, number)| format!("{} = {number}", quote_string(name)));
                write!(f, "Enum{}({})", if kind.wide { 16 } else { 8 }, joined(variants))
            }
            Self::Ipv4 => f.write_str("IPv4"),
            Self::Ipv6 => f.write_str("IPv6"),
            Self::DateTime(None) => f.write_str("DateTime"),
            Self::DateTime(Some(zone)) => write!(f, "DateTime('{zone}')"),
            Self::DateTime64 { precision, zone: None } => write!(f, "DateTime64({precision})"),
            Self::DateTime64 { precision, zone: Some(zone) } => write!(f, "DateTime64({precision}, '{zone}')"),
            Self::Interval(unit) => write!(f, "Interval{unit:?}"),
            Self::Nullable(inner) => write!(f, "Nullable({inner})"),
            Self::LowCardinality(inner) => write!(f, "LowCardinality({inner})"),
            Self::Array(item) => write!(f, "Array({item})"),
            Self::Map(key, value) => write!(f, "Map({key}, {value})"),
            Self::Tuple(members) => write!(f, "Tuple({})", joined(members)),
            Self::AggregateFunction(signature) => write!(f, "AggregateFunction({signature})"),
            Self::SimpleAggregateFunction { function, value } => {
                write!(f, "SimpleAggregateFunction({function}, {value})")
            }
            spelled_as_declared => write!(f, "{spelled_as_declared:?}"),
        }
    }
}

impl Display for TupleField {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{} {}", quote_identifier(name), self.ty),
            None => self.ty.fmt(f),
        }
    }
}

impl Display for AggregateSignature {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.function)?;
        if !self.parameters.is_empty() {
            write!(f, "({})", joined(&self.parameters))?;
        }
        self.arguments.iter().try_for_each(|argument| write!(f, ", {argument}"))
    }
}
