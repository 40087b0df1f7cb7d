//! The arguments of the engines that keep or drop whole rows: a version, a sign, or both.

use rollhouse_formats::ColumnType;
use rollhouse_sql::{ErrorKind, Result, ast};

use super::types::is_state;
use super::{Fold, Table};
use crate::syntax::invalid_at;

/// `None` for any other engine.
pub(super) fn declare(table: &Table, engine: &ast::Engine) -> Result<Option<Fold>> {
    let usage = |form: &str| Err(ErrorKind::Invalid.error(format!("write the engine as {}({form})", engine.name)));
    Ok(Some(match (engine.name.as_str(), engine.arguments.as_slice()) {
        ("ReplacingMergeTree", []) => Fold::Replacing { version: None },
        ("ReplacingMergeTree", [version]) => Fold::Replacing { version: Some(version_column(table, version)?) },
        ("ReplacingMergeTree", [_, _]) => {
            return Err(ErrorKind::Unsupported.error(
                "the `is_deleted` argument of ReplacingMergeTree is not supported: leave it out, and test that \
                 column in WHERE",
            ));
        }
        ("ReplacingMergeTree", _) => return usage("version"),
        ("CollapsingMergeTree", [sign]) => Fold::Collapsing { sign: sign_column(table, sign)? },
        ("CollapsingMergeTree", _) => return usage("sign"),
        ("VersionedCollapsingMergeTree", [sign, version]) if sign.column_name() != version.column_name() => {
            Fold::VersionedCollapsing { sign: sign_column(table, sign)?, version: version_column(table, version)? }
        }
        ("VersionedCollapsingMergeTree", _) => return usage("sign, version"),
        _ => return Ok(None),
    }))
}

fn sign_column(table: &Table, written: &ast::Expr) -> Result<usize> {
    column(table, written, "sign", "Int8", |ty| *ty == ColumnType::Int8)
}

fn version_column(table: &Table, written: &ast::Expr) -> Result<usize> {
    let fits = |ty: &ColumnType| (ty.is_integer() || ty.is_temporal()) && !ty.is_nullable() && !is_state(ty);
    column(table, written, "version", "an integer, a date or a time that is not Nullable", fits)
}

fn column(
    table: &Table,
    written: &ast::Expr,
    role: &str,
    wanted: &str,
    fits: fn(&ColumnType) -> bool,
) -> Result<usize> {
    let name = written.column_name();
    let mistake = match table.column_index(&name) {
        Some(index) if fits(&table.columns[index].ty) => return Ok(index),
        Some(index) => format!("is of type {}: make it {wanted}", table.columns[index].ty),
        None => format!("is not a column of the table{}", table.column_suggestion(&name)),
    };
    Err(invalid_at(written, format!("the {role} `{name}` {mistake}")))
}
