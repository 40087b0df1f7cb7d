//! Decodes JSON messages straight into columns, in one pass and with no tree.
//!
//! Between messages every column holds exactly `rows` values. Within a row a column holds one more once its key has
//! been read, which is how repeated and missing keys are told.

mod cursor;
mod keys;
mod number;
mod string;
mod value;

use self::cursor::Cursor;
use self::keys::{Scope, Target, scopes_of};
use self::value::ValueReader;
use crate::error::{Error, Result, shorten};
use crate::row_set::RowSet;
use crate::{Block, BlockColumn, ColumnBuilder, ColumnType, quote_identifier};

/// A column that messages may fill.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputColumn {
    pub name: String,
    pub ty: ColumnType,
    /// Rows that give no value are marked as missing, for the caller to fill with the column's `DEFAULT`.
    pub has_default: bool,
}

pub struct JsonDecoder {
    columns: Vec<Column>,
    scopes: Vec<Scope>,
    reader: ValueReader,
    rows: usize,
    /// The columns that the current row has filled.
    filled: usize,
}

struct Column {
    builder: ColumnBuilder,
    name: String,
    has_default: bool,
    missing: RowSet,
    /// The latest value came from a key in another case, and gives way to an exact one.
    case_was_ignored: bool,
}

impl JsonDecoder {
    pub fn new(columns: &[InputColumn]) -> Self {
        let names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
        let columns = columns.iter().map(|column| Column {
            builder: ColumnBuilder::new(&column.ty),
            name: column.name.clone(),
            has_default: column.has_default,
            missing: RowSet::default(),
            case_was_ignored: false,
        });
        Self {
            columns: columns.collect(),
            scopes: scopes_of(&names),
            reader: ValueReader::default(),
            rows: 0,
            filled: 0,
        }
    }

    /// Appends all the rows of a message and counts them, or else appends none.
    pub fn decode(&mut self, message: &[u8]) -> Result<usize> {
        let (rows_before, unknown_keys_before) = (self.rows, self.reader.unknown_keys);
        let start = Cursor::new(message);
        let Err(error) = self.read_message(start) else { return Ok(self.rows - rows_before) };

        let row = self.rows - rows_before + 1;
        self.rows = rows_before;
        self.reader.unknown_keys = unknown_keys_before;
        for column in &mut self.columns {
            column.builder.truncate(rows_before);
            column.missing.truncate(rows_before);
        }
        Err(if row > 1 || has_several_rows(start) { error.within(format_args!("row {row}")) } else { error })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// About the size of the block that `finish` would give. Costs an addition for each column.
    pub fn bytes(&self) -> usize {
        self.columns.iter().map(|column| column.builder.bytes()).sum()
    }

    /// The keys that good messages had and no column took, since the last call.
    pub fn take_unknown_keys(&mut self) -> u64 {
        std::mem::take(&mut self.reader.unknown_keys)
    }

    /// Gives the rows so far, and starts afresh.
    pub fn finish(&mut self) -> Block {
        let rows = std::mem::take(&mut self.rows);
        self.scopes.iter_mut().for_each(Scope::forget_learned_keys);
        self.reader.scratch = String::new();
        let columns = self.columns.iter_mut().map(|column| BlockColumn {
            name: column.name.clone(),
            values: column.builder.finish(),
            missing: column.missing.take(rows),
        });
        Block { rows, columns: columns.collect() }
    }

    fn read_message(&mut self, mut cursor: Cursor) -> Result<()> {
        loop {
            if cursor.peek() == b'[' {
                let mut more = cursor.open(b']');
                while more {
                    self.read_row(&mut cursor)?;
                    more = cursor.next_item(b']')?;
                }
            } else {
                self.read_row(&mut cursor)?;
            }
            if cursor.is_at_end() {
                return Ok(());
            }
            cursor.take(b',');
        }
    }

    #[inline(always)]
    fn read_row(&mut self, cursor: &mut Cursor) -> Result<()> {
        if cursor.peek() != b'{' {
            return Err(cursor.unexpected("an object"));
        }
        self.filled = 0;
        let start = *cursor;
        if !self.read_object(cursor, 0, false)? {
            let object = shorten(&start.text[start.position..cursor.position]);
            let names = self.columns.iter().map(|column| quote_identifier(&column.name)).collect::<Vec<_>>().join(", ");
            return Err(Error::new(format_args!("no key of {object} matches a column ({})", shorten(&names))));
        }
        if self.filled < self.columns.len() {
            for column in self.columns.iter_mut().filter(|column| column.builder.rows() == self.rows) {
                column.builder.append_default();
                if column.has_default {
                    column.missing.insert(self.rows);
                }
            }
        }
        self.rows += 1;
        Ok(())
    }

    /// Gives `false` if the object has keys and none of them leads to a column.
    #[inline(never)]
    fn read_object(&mut self, outer: &mut Cursor, scope: usize, ignores_case: bool) -> Result<bool> {
        // A copy whose address is never taken can live in registers.
        let mut cursor = *outer;
        let mut more = cursor.open(b'}');
        let (mut matched, mut place) = (!more, 0);
        while more {
            let target = self.scopes[scope].read_key(&mut cursor, &mut place, &mut self.reader.scratch)?;
            let ignores_case = ignores_case || target.ignores_case;
            match *target {
                Target { column: Some(column), scope: None, .. }
                    if self.columns[column as usize].builder.rows() == self.rows =>
                {
                    self.read_column(&mut cursor, column as usize, ignores_case)?;
                    matched = true;
                }
                target => {
                    let mut copy = cursor;
                    matched |= self.read_irregular(&mut copy, Target { ignores_case, ..target })?;
                    cursor.position = copy.position;
                }
            }
            more = cursor.next_item(b'}')?;
        }
        outer.position = cursor.position;
        Ok(matched)
    }

    #[inline(always)]
    fn read_column(&mut self, cursor: &mut Cursor, column: usize, ignores_case: bool) -> Result<()> {
        let column = &mut self.columns[column];
        column.case_was_ignored = ignores_case;
        match self.reader.read(cursor, &mut column.builder) {
            Ok(has_value) => self.filled += usize::from(has_value),
            Err(error) => return Err(error.within(format_args!("column {}", quote_identifier(&column.name)))),
        }
        Ok(())
    }

    /// Reads the value of a key that is unknown, repeated, or the way to nested columns. Did it lead to a column?
    #[inline(never)]
    fn read_irregular(&mut self, cursor: &mut Cursor, target: Target) -> Result<bool> {
        let (first, start) = (cursor.peek(), *cursor);
        let mut matched = false;
        if let Some(column) = target.column
            && self.make_way(column as usize, target.ignores_case)
        {
            self.read_column(cursor, column as usize, target.ignores_case)?;
            matched = true;
        }
        match target.scope {
            Some(scope) if first == b'{' => {
                let unknown_keys = self.reader.unknown_keys;
                *cursor = start;
                let matched_within = self.read_object(cursor, scope as usize, target.ignores_case)?;
                if matched {
                    // The column that took the whole object has lost none of its keys.
                    self.reader.unknown_keys = unknown_keys;
                }
                Ok(matched || matched_within)
            }
            _ if matched => Ok(true),
            Some(_) if first == b'n' => cursor.keyword("null").map(|()| true),
            _ => {
                self.reader.unknown_keys += 1;
                cursor.skip_value().map(|()| false)
            }
        }
    }

    /// May a key fill this column? The first value wins, except that an exact key displaces one in another case.
    fn make_way(&mut self, column: usize, ignores_case: bool) -> bool {
        let column = &mut self.columns[column];
        if column.builder.rows() > self.rows && column.case_was_ignored && !ignores_case {
            column.builder.truncate(self.rows);
            self.filled -= 1;
            self.reader.unknown_keys += 1;
        }
        column.builder.rows() == self.rows
    }
}

/// Is it worth saying that an error is in the first row?
fn has_several_rows(mut cursor: Cursor) -> bool {
    if cursor.peek() == b'[' {
        return true;
    }
    match cursor.skip_value() {
        Ok(()) => matches!(cursor.peek(), b'{' | b'[' | b','),
        Err(_) => cursor.text.trim_ascii_start().contains("\n{"),
    }
}

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
