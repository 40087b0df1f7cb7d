//! The text that a format puts around values.

use std::time::Duration;

use super::OutputFormat;
use crate::print::{Style, write_string};
use crate::{ColumnType, NamedType};

pub(super) struct Frame {
    pub style: Style,
    pub header: Vec<u8>,
    /// What comes before each column's value.
    pub labels: Vec<Vec<u8>>,
    pub row_end: &'static [u8],
    pub between_rows: &'static [u8],
    /// The whole output is one JSON object, with a footer.
    pub is_document: bool,
}

impl Frame {
    /// `None` for a format that writes no text.
    pub fn new(format: OutputFormat, columns: &[NamedType]) -> Option<Self> {
        Some(match format {
            OutputFormat::TabSeparated => Self::separated(Style::Escaped, "\t", 0, columns),
            OutputFormat::TabSeparatedWithNames => Self::separated(Style::Escaped, "\t", 1, columns),
            OutputFormat::TabSeparatedWithNamesAndTypes => Self::separated(Style::Escaped, "\t", 2, columns),
            OutputFormat::TabSeparatedRaw => Self::separated(Style::Raw, "\t", 0, columns),
            OutputFormat::Csv => Self::separated(Style::Csv, ",", 0, columns),
            OutputFormat::CsvWithNames => Self::separated(Style::Csv, ",", 1, columns),
            OutputFormat::CsvWithNamesAndTypes => Self::separated(Style::Csv, ",", 2, columns),
            OutputFormat::JsonEachRow => Self::lines(Style::Json, labels("{", ",", Some(":"), columns), b"}\n"),
            OutputFormat::JsonCompact => {
                Self::document(Style::Json, labels("\t\t[", ", ", None, columns), b"]", columns)
            }
            OutputFormat::Json => {
                let labels = labels("\t\t{\n\t\t\t", ",\n\t\t\t", Some(": "), columns);
                Self::document(Style::IndentedJson(3), labels, b"\n\t\t}", columns)
            }
            OutputFormat::Parquet | OutputFormat::Arrow | OutputFormat::ArrowStream | OutputFormat::Null => {
                return None;
            }
        })
    }

    pub fn write_footer(&self, rows: usize, elapsed: Duration, out: &mut Vec<u8>) {
        if self.is_document {
            let seconds = elapsed.as_nanos() as f64 / 1e9;
            let statistics = format!("\"statistics\":\n\t{{\n\t\t\"elapsed\": {seconds}\n\t}}");
            out.extend_from_slice(format!("\n\t],\n\n\t\"rows\": {rows},\n\n\t{statistics}\n}}\n").as_bytes());
        }
    }

    fn lines(style: Style, labels: Vec<Vec<u8>>, row_end: &'static [u8]) -> Self {
        Self { style, header: Vec::new(), labels, row_end, between_rows: b"", is_document: false }
    }

    /// The header lines are the names, and then the types.
    fn separated(style: Style, separator: &str, header_lines: usize, columns: &[NamedType]) -> Self {
        let mut fields = Vec::new();
        for column in columns {
            add_header_fields(column.name.clone(), &column.ty, style, &mut fields);
        }
        let mut header = Vec::new();
        for line in 0..header_lines {
            let texts: Vec<_> = fields.iter().map(|field| styled(&field[line], style)).collect();
            header.extend(texts.join(separator.as_bytes()));
            header.push(b'\n');
        }
        Self { header, ..Self::lines(style, labels("", separator, None, columns), b"\n") }
    }

    fn document(style: Style, labels: Vec<Vec<u8>>, row_end: &'static [u8], columns: &[NamedType]) -> Self {
        let describe = |column: &NamedType| {
            let (name, ty) = (styled(&column.name, style), styled(&column.ty.to_string(), style));
            [&b"\t\t{\n\t\t\t\"name\": "[..], &name, b",\n\t\t\t\"type\": ", &ty, b"\n\t\t}"].concat()
        };
        let meta = columns.iter().map(describe).collect::<Vec<_>>().join(&b",\n"[..]);
        let header = [&b"{\n\t\"meta\":\n\t[\n"[..], &meta, b"\n\t],\n\n\t\"data\":\n\t[\n"].concat();
        Self { style, header, labels, row_end, between_rows: b",\n", is_document: true }
    }
}

/// With a `colon`, each label ends with the column's name as a JSON key.
fn labels(row_start: &str, separator: &str, colon: Option<&str>, columns: &[NamedType]) -> Vec<Vec<u8>> {
    let label = |(index, column): (usize, &NamedType)| {
        let mut label = Vec::from(if index == 0 { row_start } else { separator });
        if let Some(colon) = colon {
            write_string(column.name.as_bytes(), Style::Json, &mut label);
            label.extend_from_slice(colon.as_bytes());
        }
        label
    };
    columns.iter().enumerate().map(label).collect()
}

/// CSV spreads a tuple over a field for each member.
fn add_header_fields(name: String, ty: &ColumnType, style: Style, fields: &mut Vec<[String; 2]>) {
    match ty.base() {
        ColumnType::Tuple(members) if style == Style::Csv && !members.is_empty() => {
            for (member, field) in members.iter().zip(&ColumnType::arrow_members(members)) {
                add_header_fields(format!("{name}.{}", field.name()), &member.ty, style, fields);
            }
        }
        _ => fields.push([name, ty.to_string()]),
    }
}

fn styled(text: &str, style: Style) -> Vec<u8> {
    let mut out = Vec::new();
    write_string(text.as_bytes(), style, &mut out);
    out
}
