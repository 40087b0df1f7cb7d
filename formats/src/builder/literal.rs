//! Appends arrays, maps and tuples from SQL literals: `[1,2]`, `{'a':1}`, `(1,'a')`.

use super::ColumnBuilder;
use crate::ColumnType;
use crate::error::{Error, Result};
use crate::parse::backslash_escape;

impl ColumnBuilder {
    pub(super) fn append_literal(&mut self, text: &str) -> Result<()> {
        let (rows, mut literal) = (self.rows, Literal(text));
        let appended = literal.value(self).and_then(|()| match literal.0.trim_ascii() {
            "" => Ok(()),
            _ => Err(Error::new("there is more after its end")),
        });
        appended.map_err(|reason| {
            self.truncate(rows);
            self.text_error(text, reason)
        })
    }
}

/// The text that has not been read yet. Recursion follows the type, so the text cannot deepen it.
struct Literal<'a>(&'a str);

impl<'a> Literal<'a> {
    fn value(&mut self, builder: &mut ColumnBuilder) -> Result<()> {
        match builder.base {
            ColumnType::Array(_) => {
                self.sequence('[', ']', |literal| literal.value(builder.child(0)))?;
                builder.close_list()
            }
            ColumnType::Map(..) => {
                self.sequence('{', '}', |literal| {
                    literal.scalar_or_value(builder.child(0), &[':'])?;
                    literal.expect(':')?;
                    literal.value(builder.child(1))
                })?;
                builder.close_list()
            }
            ColumnType::Tuple(_) => self.tuple(builder),
            _ => self.scalar_or_value(builder, &[',', ']', '}', ')']),
        }
    }

    fn tuple(&mut self, builder: &mut ColumnBuilder) -> Result<()> {
        let count = builder.children.len();
        let wrong_count = || Error::new(format_args!("expected {count} values in the tuple"));
        let mut members = builder.children.iter_mut();
        self.sequence('(', ')', |literal| literal.value(members.next().ok_or_else(wrong_count)?))?;
        if members.next().is_some() {
            return Err(wrong_count());
        }
        builder.close_tuple();
        Ok(())
    }

    /// A bare scalar runs up to the first of `ends`.
    fn scalar_or_value(&mut self, builder: &mut ColumnBuilder, ends: &[char]) -> Result<()> {
        if builder.base.is_composite() {
            return self.value(builder);
        }
        if self.take('\'') {
            return builder.append_text(&self.rest_of_string()?);
        }
        let word = self.bare_word(ends);
        if word.eq_ignore_ascii_case("NULL") {
            builder.append_default();
            Ok(())
        } else if matches!(builder.base, ColumnType::String | ColumnType::FixedString(_)) {
            Err(Error::new("expected a string in single quotes"))
        } else {
            builder.append_text(word)
        }
    }

    fn sequence(&mut self, open: char, close: char, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(open)?;
        while !self.take(close) {
            item(self)?;
            if !self.take(',') {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn bare_word(&mut self, ends: &[char]) -> &'a str {
        let (word, rest) = self.0.split_at(self.0.find(ends).unwrap_or(self.0.len()));
        self.0 = rest;
        word.trim_ascii()
    }

    fn rest_of_string(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        let mut rest = self.0.as_bytes();
        loop {
            let (byte, width) = match rest {
                [] | [b'\\'] => return Err(Error::new("a string is not closed")),
                [b'\'', b'\'', ..] => (b'\'', 2),
                [b'\'', after @ ..] => {
                    self.0 = &self.0[self.0.len() - after.len()..];
                    return String::from_utf8(bytes).map_err(|_| Error::new("a string is not valid UTF-8"));
                }
                [byte, ..] => backslash_escape(rest).unwrap_or((*byte, 1)),
            };
            bytes.push(byte);
            rest = &rest[width..];
        }
    }

    fn take(&mut self, mark: char) -> bool {
        self.0.trim_ascii_start().strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, mark: char) -> Result<()> {
        if self.take(mark) { Ok(()) } else { Err(Error::new(format_args!("expected `{mark}`"))) }
    }
}
