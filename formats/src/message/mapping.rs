//! Checks a source's mapping, and works out where each column's values come from.

use super::debezium::ENVELOPE;
use super::virtuals::Origin;
use super::{InputColumn, Mapping, MessageFormat, RowColumn};
use crate::error::{Error, Result};
use crate::parse::TimeFormat;
use crate::{ColumnType, quote_identifier};

/// Each column with its path and time format, and with its origin unless that is the payload.
pub(super) fn mapped_columns(
    format: &MessageFormat,
    columns: &[InputColumn],
    mapping: &Mapping,
) -> Result<Vec<(RowColumn, Option<Origin>)>> {
    check_names("a path", mapping.paths.iter().map(|(name, _)| name), columns)?;
    check_names("a time format", mapping.time_formats.iter().map(|(name, _)| name), columns)?;
    check_names("debezium_sign", mapping.debezium_sign.iter(), columns)?;
    if matches!(format, MessageFormat::Csv { .. } | MessageFormat::Tsv { .. } | MessageFormat::Raw(_)) {
        let options = [("root", !mapping.root.is_empty()), ("debezium_sign", mapping.debezium_sign.is_some())];
        if let Some((option, _)) = options.into_iter().find(|(_, is_set)| *is_set) {
            return Err(Error::new(format_args!("{option} needs nested messages: JSON, Avro or Protobuf")));
        }
    }
    let mapped = |input: &InputColumn| {
        let mut column = RowColumn::new(input);
        let origin = apply(format, mapping, &mut column).map_err(|error| column.blame(error))?;
        Ok((column, origin))
    };
    columns.iter().map(mapped).collect()
}

fn apply(format: &MessageFormat, mapping: &Mapping, column: &mut RowColumn) -> Result<Option<Origin>> {
    if let Some((_, spelling)) = mapping.time_formats.iter().find(|(name, _)| *name == column.name)
        && !column.builder.set_time_format(&TimeFormat::new(spelling)?)
    {
        return Err(Error::new("it has a time format, but holds no dates or times"));
    }
    let given = mapping.paths.iter().find(|(name, _)| *name == column.name).map(|(_, path)| path);
    if mapping.debezium_sign.as_ref() == Some(&column.name) {
        if *column.builder.base() != ColumnType::Int8 || given.is_some() {
            return Err(Error::new("as the debezium_sign it must be an Int8, with no path"));
        }
        return Ok(Some(Origin::Sign));
    }
    if let Some(path) = given {
        if path.is_empty() || path.iter().any(String::is_empty) {
            return Err(Error::new("its path has an empty name; write it as in user.address.city"));
        }
        column.path.clone_from(path);
    }
    if let Some(origin) = Origin::at(&column.path, column.builder.base())? {
        return Ok(Some(origin));
    }
    let has_no_names = matches!(
        format,
        MessageFormat::Csv { has_header: false, .. } | MessageFormat::Tsv { has_header: false } | MessageFormat::Raw(_)
    );
    if given.is_some() && has_no_names {
        return Err(Error::new("it has a path, but the fields of this format have no names"));
    }
    if column.path[0] == ENVELOPE && given.is_some() && (mapping.debezium_sign.is_none() || column.path.len() == 1) {
        return Err(Error::new(format_args!("a path such as {ENVELOPE}.ts_ms needs debezium_sign, and names a field")));
    }
    Ok(None)
}

fn check_names<'a>(option: &str, names: impl Iterator<Item = &'a String>, columns: &[InputColumn]) -> Result<()> {
    let mut seen = Vec::new();
    for name in names {
        let shown = quote_identifier(name);
        if !columns.iter().any(|column| column.name == *name) {
            return Err(Error::new(format_args!(
                "{option} is given for {shown}, which is not a column that messages fill"
            )));
        }
        if seen.contains(&name) {
            return Err(Error::new(format_args!("{option} is given twice for {shown}")));
        }
        seen.push(name);
    }
    Ok(())
}
