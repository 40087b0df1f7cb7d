//! A table's `TTL` clause.

use std::fmt::{self, Display, Formatter};

use rollhouse_formats::{quote_identifier, quote_string};

use super::{Codec, Commas, Expr, list_clause, optional_clause};

#[derive(Clone, Debug, PartialEq)]
pub struct TtlRule {
    pub expires: Expr,
    pub action: TtlAction,
    /// `WHERE`, which `DELETE` and `GROUP BY` may have.
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TtlAction {
    Delete,
    Move(Destination),
    Recompress(Vec<Codec>),
    GroupBy { keys: Vec<Expr>, set: Vec<(String, Expr)> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Disk(String),
    Volume(String),
}

impl Display for TtlRule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.expires.fmt(f)?;
        optional_clause(f, "WHERE", self.filter.as_ref())?;
        match &self.action {
            // Spelled out, so that it cannot be read as one more key of a `GROUP BY` rule before it.
            TtlAction::Delete if self.filter.is_none() => f.write_str(" DELETE"),
            TtlAction::Delete => Ok(()),
            TtlAction::Move(destination) => write!(f, " TO {destination}"),
            TtlAction::Recompress(codecs) => write!(f, " RECOMPRESS CODEC({})", Commas(codecs)),
            TtlAction::GroupBy { keys, set } => {
                let set: Vec<_> =
                    set.iter().map(|(name, value)| format!("{} = {value}", quote_identifier(name))).collect();
                list_clause(f, "GROUP BY", keys)?;
                list_clause(f, "SET", &set)
            }
        }
    }
}

impl Display for Destination {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disk(name) => write!(f, "DISK {}", quote_string(name)),
            Self::Volume(name) => write!(f, "VOLUME {}", quote_string(name)),
        }
    }
}
