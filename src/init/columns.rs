//! Turns a topic's fields into columns, by what the sampled rows hold in each.

use std::collections::HashSet;

use anyhow::{Result, bail};
use rollhouse_formats::{
    BlockColumn, ColumnBuilder, ColumnType, InputColumn, Mapping, NamedType, quote_identifier, text_column,
    virtual_columns,
};

use super::encoding::{Encoding, Envelope};
use super::messages::{Messages, Trial};
use super::{names, tolerated};

const MAX_COLUMNS: usize = 300;
/// With more distinct values than this in a sample, a dictionary is unlikely to pay.
const MAX_LOW_CARDINALITY: usize = 500;
/// The years 2000 to 2100, within which a number with a time's name is taken for a time.
const LIKELY_EPOCH_SECONDS: std::ops::Range<f64> = 946_684_800.0..4_102_444_800.0;

pub struct Columns {
    pub kept: Vec<Column>,
    /// Fields that get no column, and why.
    pub left_out: Vec<(String, &'static str)>,
    pub mapping: Mapping,
    pub rows: usize,
}

pub struct Column {
    pub name: String,
    pub ty: ColumnType,
    /// As text, from the rows that have one. Empty for arrays, maps and tuples.
    pub values: Vec<String>,
    pub distinct: usize,
}

pub fn infer(messages: &Messages, encoding: &Encoding) -> Result<Columns> {
    let (mut fields, mut left_out) = usable(&encoding.fields);
    let mapping = Mapping {
        root: (encoding.envelope == Envelope::Connect).then(|| "payload".to_owned()).into_iter().collect(),
        debezium_sign: (encoding.envelope == Envelope::Debezium)
            .then(|| names::unused("sign", encoding.fields.iter().map(|field| field.name.as_str()))),
        ..Mapping::default()
    };
    let trial = loop {
        if fields.is_empty() {
            bail!("the messages have no field that could be a column");
        }
        let sign = mapping.debezium_sign.iter().map(|name| NamedType::new(name, ColumnType::Int8));
        let input = |field: NamedType| InputColumn { name: field.name, ty: field.ty, has_default: true };
        let inputs: Vec<_> = fields.iter().cloned().chain(sign).map(input).collect();
        let trial = messages.decode(&encoding.format, &inputs, &mapping)?;
        match most_troublesome(&fields, &trial, messages.count()) {
            None => break trial,
            Some(index) if *fields[index].ty.base() != ColumnType::String => fields[index].ty = ColumnType::String,
            Some(index) => left_out.push((fields.remove(index).name, "its values are not text")),
        }
    };
    let rows = trial.block.rows;
    let kept = fields.into_iter().zip(&trial.block.columns).map(|(field, decoded)| Column::new(field, decoded, rows));
    Ok(Columns { kept: kept.collect::<Result<_>>()?, left_out, mapping, rows })
}

fn usable(fields: &[NamedType]) -> (Vec<NamedType>, Vec<(String, &'static str)>) {
    let (mut kept, mut left_out) = (Vec::<NamedType>::new(), Vec::new());
    let virtuals = virtual_columns();
    for field in fields {
        let first_name = field.name.split('.').next();
        if virtuals.iter().any(|column| Some(column.name.as_str()) == first_name) {
            left_out.push((field.name.clone(), "a virtual column has its name"));
        } else if field.name.split('.').any(str::is_empty) {
            left_out.push((field.name.clone(), "its name, or a part of it between dots, is empty"));
        } else if kept.len() == MAX_COLUMNS {
            left_out.push((field.name.clone(), "there are too many fields"));
        } else if kept.iter().all(|known| known.name != field.name) {
            kept.push(field.clone());
        }
    }
    (kept, left_out)
}

/// The field that spoils the most messages, if that is more than a few.
fn most_troublesome(fields: &[NamedType], trial: &Trial, messages: usize) -> Option<usize> {
    let spoiled = |field: &NamedType| {
        let blame = format!("column {}: ", quote_identifier(&field.name));
        let is_about_its_value =
            |error: &&String| error.split_once(&blame).is_some_and(|(_, why)| why.starts_with("cannot read"));
        trial.errors.iter().filter(is_about_its_value).count()
    };
    let (index, count) = fields.iter().map(spoiled).enumerate().max_by_key(|(_, count)| *count)?;
    (count > tolerated(messages)).then_some(index)
}

impl Column {
    fn new(field: NamedType, decoded: &BlockColumn, rows: usize) -> Result<Self> {
        let NamedType { name, ty } = field;
        if matches!(ty, ColumnType::Array(_) | ColumnType::Map(..) | ColumnType::Tuple(_) | ColumnType::FixedString(_))
        {
            return Ok(Self { name, ty, values: Vec::new(), distinct: 0 });
        }
        let is_given = |row: usize| decoded.missing.as_ref().is_none_or(|missing| !missing.value(row));
        let texts = text_column(&ty, &decoded.values)?;
        let given = texts.iter().enumerate().filter_map(|(row, text)| text.filter(|_| is_given(row)));
        let values: Vec<String> = given.map(str::to_owned).collect();
        let distinct = values.iter().collect::<HashSet<_>>().len();

        let base = time_type(&name, ty.base(), &values).unwrap_or_else(|| ty.base().clone());
        let repeats = (1..=MAX_LOW_CARDINALITY).contains(&distinct) && distinct * 3 <= values.len();
        let has_dictionary = base == ColumnType::String && (repeats || matches!(ty, ColumnType::LowCardinality(_)));
        let plain = if ty.is_nullable() || values.len() < rows { base.nullable() } else { base };
        let ty = if has_dictionary { ColumnType::LowCardinality(plain.into()) } else { plain };
        Ok(Self { name, ty, values, distinct })
    }

    /// For a column of a key.
    pub fn forbid_null(&mut self) {
        self.ty = match &self.ty {
            ColumnType::LowCardinality(inner) => ColumnType::LowCardinality(inner.base().clone().into()),
            other => other.base().clone(),
        };
    }
}

/// Text is a time by its form alone. A number needs both a time's name and a time's size.
fn time_type(name: &str, ty: &ColumnType, values: &[String]) -> Option<ColumnType> {
    let is_epoch = names::suggests_time(name) && (*ty == ColumnType::String || ty.is_integer() || ty.is_float());
    let precision = |text: &String| match is_epoch.then(|| epoch_precision(text)).flatten() {
        None if *ty == ColumnType::String => iso_precision(text),
        found => found,
    };
    // Zero is how a number says that a time is not set.
    let values: Vec<_> = values.iter().filter(|text| *text != "0").collect();
    let precisions: Vec<_> = values.iter().filter_map(|text| precision(text)).collect();
    let finest = precisions.iter().max().filter(|_| values.len() - precisions.len() <= tolerated(values.len()))?;
    Some(match *finest {
        Precision::Days => ColumnType::Date32,
        Precision::Digits(0) => ColumnType::DateTime(None),
        // Nanoseconds span only the years 1677 to 2262, and some languages write an unset time as the year 1.
        Precision::Digits(9) if !values.iter().all(|text| is_time(text, 9)) => {
            ColumnType::DateTime64 { precision: 6, zone: None }
        }
        Precision::Digits(precision) => ColumnType::DateTime64 { precision, zone: None },
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precision {
    Days,
    /// Of a second.
    Digits(u8),
}

fn epoch_precision(text: &str) -> Option<Precision> {
    let number: f64 = text.parse().ok()?;
    let digits =
        [0, 3, 6, 9].into_iter().find(|digits| LIKELY_EPOCH_SECONDS.contains(&(number / 10_f64.powi(*digits))))?;
    Some(Precision::Digits(if text.contains('.') { digits.max(6) } else { digits } as u8))
}

/// Writers leave out a fraction that is zero, so text gets milliseconds at least.
fn iso_precision(text: &str) -> Option<Precision> {
    let has_iso_form = text.len() >= "YYYY-MM-DD".len() && matches!(text.as_bytes()[4], b'-' | b'/');
    if !has_iso_form || !is_time(text, 3) {
        return None;
    }
    let fraction = text.split_once('.').map_or(0, |(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count());
    Some(match fraction {
        _ if text.len() == "YYYY-MM-DD".len() => Precision::Days,
        0..=3 => Precision::Digits(3),
        4..=6 => Precision::Digits(6),
        _ => Precision::Digits(9),
    })
}

fn is_time(text: &str, precision: u8) -> bool {
    ColumnBuilder::new(&ColumnType::DateTime64 { precision, zone: None }).append_text(text).is_ok()
}
