//! Steps through a message that is one object, for a caller that decides by each key what its value is.

use super::cursor::Cursor;
use super::reader::JsonReader;
use crate::error::Result;
use crate::message::Rows;

/// After each key, its value must be read.
pub(crate) struct Members<'a> {
    cursor: Cursor<'a>,
    is_open: bool,
    scratch: String,
}

impl<'a> Members<'a> {
    #[inline]
    pub fn of(message: &'a [u8]) -> Option<Self> {
        let mut cursor = Cursor::new(message);
        (cursor.peek() == b'{').then_some(Self { cursor, is_open: false, scratch: String::new() })
    }

    /// Gives `None` at the end of the object, which must be the end of the message.
    #[inline(always)]
    pub fn next_key(&mut self) -> Result<Option<&str>> {
        let was_open = std::mem::replace(&mut self.is_open, true);
        let more = if was_open { self.cursor.next_item(b'}')? } else { self.cursor.open(b'}') };
        if more { self.cursor.key(&mut self.scratch).map(Some) } else { self.cursor.expect_end().map(|()| None) }
    }

    #[inline]
    pub fn raw_value(&mut self) -> Result<&'a str> {
        self.cursor.raw_value()
    }

    /// Reads an object as a row and counts the columns that it gave values, or else passes `null`.
    #[inline]
    pub fn read_row(&mut self, reader: &mut JsonReader, rows: &mut Rows) -> Result<Option<usize>> {
        match self.cursor.peek() {
            b'{' => reader.read_one_row(&mut self.cursor, rows).map(Some),
            _ => self.cursor.keyword("null").map(|()| None),
        }
    }
}
