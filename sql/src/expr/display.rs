//! Expressions as text, for plans and messages. Column 2 is `#2`.

use std::fmt::{self, Debug, Display, Formatter};

use arrow::array::Array;
use rollhouse_formats::{ColumnType, quote_string, text_column};

use super::{Expr, ExprKind};
use crate::functions;

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.kind() {
            ExprKind::Column(index) => write!(f, "#{index}"),
            ExprKind::Constant(value) => {
                let is_nested = matches!(self.ty(), ColumnType::Array(_) | ColumnType::Map(..) | ColumnType::Tuple(_));
                match text_column(self.ty(), value) {
                    Ok(text) if text.is_null(0) => f.write_str("NULL"),
                    Ok(text) if is_nested || functions::is_numeric(self.ty()) => f.write_str(text.value(0)),
                    Ok(text) => f.write_str(&quote_string(text.value(0))),
                    Err(_) => write!(f, "<{}>", self.ty()),
                }
            }
            ExprKind::Call { name: functions::TRUTH, arguments, .. } => Display::fmt(&arguments[0], f),
            ExprKind::Call { name: name @ ("CAST" | "tryCast" | "assign"), arguments, .. } => {
                write!(f, "{name}({} AS {})", arguments[0], self.ty())
            }
            ExprKind::Call { name, arguments, .. } => {
                write!(f, "{name}({})", arguments.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl Debug for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{self}: {}", self.ty())
    }
}
