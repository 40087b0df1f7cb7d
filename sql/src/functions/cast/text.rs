//! Conversions to and from `String`, in the same spellings as input and output formats use.

use std::sync::Arc;

use rollhouse_formats::{ColumnBuilder, ColumnType, text_column};

use crate::expr::{Expr, Kernel};
use crate::functions::Call;
use crate::{ErrorKind, Result};

pub(super) fn print(from: &ColumnType) -> Kernel {
    let from = from.clone();
    Kernel::strict(move |values, _| match text_column(&from, &values[0].array) {
        Ok(texts) => Ok(Arc::new(texts)),
        Err(error) => Err(ErrorKind::BadValue.error(error.to_string())),
    })
}

/// If `is_lenient`, text that cannot be read gives the default of `to`.
pub(super) fn parse(to: &ColumnType, is_lenient: bool) -> Kernel {
    let to = to.clone();
    Kernel::strict(move |values, rows| {
        let (texts, mut builder) = (values[0].texts(), ColumnBuilder::new(&to));
        for row in 0..rows {
            match builder.append_text(texts(row)) {
                Ok(()) => {}
                Err(_) if is_lenient => builder.append_default(),
                Err(error) => return Err(ErrorKind::BadValue.error(error.to_string())),
            }
        }
        Ok(builder.finish())
    })
}

pub(in crate::functions) fn parse_or_null(text: Expr, to: &ColumnType) -> Result<Expr> {
    let ty = to.nullable();
    let kernel = parse(&ty, true);
    Call::new("tryCast", [text.convert(&ColumnType::String)?]).build(ty, kernel)
}
