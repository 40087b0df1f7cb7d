//! Decodes CSV and TSV messages, whose fields go to columns by position or by a header line.

mod fields;

use self::fields::{Dialect, Field, Fields};
use crate::error::{Error, Result, shorten};
use crate::json::number_at;
use crate::message::{RowColumn, Rows};
use crate::{ColumnBuilder, ColumnType};

const COMMON_DELIMITERS: [(u8, &str); 4] =
    [(b',', "commas (,)"), (b';', "semicolons (;)"), (b'\t', "tabs"), (b'|', "bars (|)")];

pub(crate) struct DelimitedReader {
    dialect: Dialect,
    has_header: bool,
    /// Header lines that need no reading: the latest, or with no `has_header` the columns' own names, which
    /// ClickHouse skips too.
    known_headers: Vec<String>,
    /// For each field of a line, the columns that it fills.
    targets: Vec<Vec<usize>>,
    scratch: Vec<u8>,
}

impl DelimitedReader {
    pub fn csv(rows: &Rows, has_header: bool, delimiter: u8) -> Result<Self> {
        if !delimiter.is_ascii() || delimiter.is_ascii_alphanumeric() || b"\"\n\r.-".contains(&delimiter) {
            let shown = delimiter.escape_ascii();
            return Err(Error::new(format_args!("'{shown}' cannot be a delimiter; use a mark such as , or ; or |")));
        }
        Ok(Self::new(rows, has_header, Dialect::Csv { delimiter }))
    }

    pub fn tsv(rows: &Rows, has_header: bool) -> Self {
        Self::new(rows, has_header, Dialect::Tsv)
    }

    fn new(rows: &Rows, has_header: bool, dialect: Dialect) -> Self {
        let own_header = |quote: &str| {
            let names = rows.columns.iter().map(|column| format!("{quote}{}{quote}", column.name));
            names.collect::<Vec<_>>().join(&char::from(dialect.delimiter()).to_string())
        };
        // A lone name could as well be a value.
        let known_headers =
            if rows.columns.len() > 1 && !has_header { vec![own_header(""), own_header("\"")] } else { vec![] };
        let targets = (0..rows.columns.len()).map(|column| vec![column]).collect();
        Self { dialect, has_header, known_headers, targets, scratch: Vec::new() }
    }

    /// After an error the caller rolls `rows` back.
    pub fn decode(&mut self, message: &[u8], rows: &mut Rows) -> Result<()> {
        let text = simdutf8::basic::from_utf8(message).map_err(|_| Error::new("the message is not UTF-8 text"))?;
        let mut fields = Fields::new(text, self.dialect);
        if !fields.next_line() {
            return Err(Error::new("the message is blank"));
        }
        self.read_lines(fields, rows).map_err(|error| match self.likelier_delimiter(&fields.text[fields.position..]) {
            Some(name) => Error::new(format_args!(
                "{error}; the fields seem to be separated by {name}, so set the source's format or delimiter to match"
            )),
            None => error,
        })
    }

    #[inline(always)]
    fn read_lines(&mut self, mut fields: Fields, rows: &mut Rows) -> Result<()> {
        let rest = &fields.text[fields.position..];
        let is_next = |line: &&String| {
            rest.as_bytes().first() == line.as_bytes().first()
                && rest.strip_prefix(*line).is_some_and(|after| after.is_empty() || after.starts_with(['\n', '\r']))
        };
        match self.known_headers.iter().find(is_next) {
            Some(header) => fields.position += header.len(),
            None if self.has_header => fields.position = self.read_header(fields, rows)?,
            None => {}
        }
        while fields.next_line() {
            let start = fields.position;
            self.read_row(&mut fields, rows).map_err(|error| {
                error.within(format_args!("line {}", fields.text[..start].matches('\n').count() + 1))
            })?;
        }
        Ok(())
    }

    /// Gives the position after the header.
    #[inline(never)]
    fn read_header(&mut self, mut fields: Fields, rows: &Rows) -> Result<usize> {
        let (start, mut names) = (fields.position, Vec::new());
        while names.is_empty() || fields.next_field() {
            let name = fields.field().and_then(|field| field.text(&mut self.scratch).map(str::to_owned));
            names.push(name.map_err(|error| error.within("the header"))?);
        }
        let wanted: Vec<String> = rows.columns.iter().map(|column| column.path.join(".")).collect();
        let mut targets = vec![Vec::new(); names.len()];
        for (column, path) in wanted.iter().enumerate() {
            let is_alike = |name: &String| !wanted.contains(name) && name.to_lowercase() == path.to_lowercase();
            if let Some(field) = names.iter().position(|name| name == path).or_else(|| names.iter().position(is_alike))
            {
                targets[field].push(column);
            }
        }
        let line = &fields.text[start..fields.position];
        if targets.iter().all(Vec::is_empty) && !wanted.is_empty() {
            let (line, wanted) = (shorten(line), rows.field_names(0));
            return Err(Error::new(format_args!("no name in the header {line:?} matches a column ({wanted})")));
        }
        (self.known_headers, self.targets) = (vec![line.to_owned()], targets);
        Ok(fields.position)
    }

    #[inline(always)]
    fn read_row(&mut self, fields: &mut Fields, rows: &mut Rows) -> Result<()> {
        let (start, mut more) = (*fields, true);
        for columns in &self.targets {
            if !more {
                return Err(self.wrong_count(start));
            }
            match columns[..] {
                [column] if try_append_number(fields, &mut rows.columns[column].builder) => {}
                [] => rows.unknown_keys += fields.field().map(|_| 1)?,
                _ => {
                    let field = fields.field()?;
                    for column in columns {
                        let column = &mut rows.columns[*column];
                        append(field, column, &mut self.scratch).map_err(|error| column.blame(error))?;
                    }
                }
            }
            more = fields.next_field();
        }
        // As in ClickHouse, a line of CSV may end with a delimiter.
        let is_trailing = |mut fields: Fields| fields.ends_field(fields.position) && !fields.next_field();
        if more && (self.dialect == Dialect::Tsv || !is_trailing(*fields)) {
            return Err(self.wrong_count(start));
        }
        rows.end_row();
        Ok(())
    }

    #[cold]
    fn wrong_count(&self, mut line: Fields) -> Error {
        let mut found = 1;
        while line.field().is_ok() && line.next_field() {
            found += 1;
        }
        let per = if self.has_header { "name in the header" } else { "column" };
        Error::new(format_args!("expected {} fields, one for each {per}, but found {found}", self.targets.len()))
    }

    /// A delimiter that splits the first line more often than ours does.
    #[cold]
    fn likelier_delimiter(&self, text: &str) -> Option<&'static str> {
        let line = text.lines().next()?;
        let outside_quotes = || line.split('"').step_by(2).flat_map(str::bytes);
        let count = |delimiter: u8| outside_quotes().filter(|byte| *byte == delimiter).count();
        let (delimiter, name) = COMMON_DELIMITERS.into_iter().max_by_key(|(delimiter, _)| count(*delimiter))?;
        let own = count(self.dialect.delimiter());
        (count(delimiter) > own && (self.has_header || own + 1 != self.targets.len())).then_some(name)
    }
}

/// The quick way for a bare number. If it gives `false`, nothing is read or appended.
#[inline(always)]
fn try_append_number(fields: &mut Fields, builder: &mut ColumnBuilder) -> bool {
    if matches!(builder.base(), ColumnType::String) {
        return false;
    }
    let Some((digits, end)) = number_at(fields.text, fields.position) else { return false };
    let may_be_a_date = matches!(end - fields.position, 8 | 14) && !builder.base().is_number();
    let appended = fields.ends_field(end) && !may_be_a_date && builder.try_append_digits(digits);
    if appended {
        fields.position = end;
    }
    appended
}

#[inline(always)]
fn append(field: Field, column: &mut RowColumn, scratch: &mut Vec<u8>) -> Result<()> {
    match (field, column.builder.base()) {
        (Field::Absent, _) => Ok(()),
        (Field::Plain(""), ty) if ty.is_integer() => column.builder.append_number("0"),
        // In TSV a literal's own escapes are the only ones.
        (Field::Escaped(literal), ty) if ty.is_composite() => column.builder.append_text(literal),
        (_, ty) if ty.is_composite() => column.builder.append_text(field.text(scratch)?),
        _ => column.append_text(field.text(scratch)?),
    }
}

#[cfg(test)]
mod tests;
