//! Follows a plan through a message. After an error the columns may hold part of a row, which the caller takes back.

use super::cursor::Cursor;
use super::plan::{Key, Read, Step, Steps, Top};
use super::schema::{TypeId, WriterSchema};
use crate::ColumnBuilder;
use crate::error::{Error, Result};
use crate::message::Rows;

/// Bounds the rows of one message. A row costs memory in every column, however few bytes it packs into.
pub(super) const MAX_ROWS: usize = 1_000_000;

pub(super) struct Runner<'a> {
    pub schema: &'a WriterSchema,
    /// Holds a value while it is written as JSON.
    pub scratch: &'a mut Vec<u8>,
    pub unknown_fields: u64,
    /// The count of rows at which the message has given `MAX_ROWS`.
    pub row_limit: usize,
}

/// The builders that `Steps` fill, each with at most one value.
trait Slots {
    fn builder(&mut self, slot: usize) -> &mut ColumnBuilder;

    /// How many values a builder holds until it is filled.
    fn position(&self) -> usize;

    fn blame(&self, _slot: usize, error: Error) -> Error {
        error
    }
}

impl Slots for Rows {
    #[inline(always)]
    fn builder(&mut self, slot: usize) -> &mut ColumnBuilder {
        &mut self.columns[slot].builder
    }

    #[inline(always)]
    fn position(&self) -> usize {
        self.count()
    }

    fn blame(&self, slot: usize, error: Error) -> Error {
        self.columns[slot].blame(error)
    }
}

struct Members<'a>(&'a mut ColumnBuilder);

impl Slots for Members<'_> {
    fn builder(&mut self, slot: usize) -> &mut ColumnBuilder {
        self.0.child(slot)
    }

    fn position(&self) -> usize {
        self.0.rows()
    }
}

struct Single<'a> {
    builder: &'a mut ColumnBuilder,
    position: usize,
}

impl Slots for Single<'_> {
    fn builder(&mut self, _: usize) -> &mut ColumnBuilder {
        self.builder
    }

    fn position(&self) -> usize {
        self.position
    }
}

impl Runner<'_> {
    #[inline]
    pub fn rows(&mut self, top: &Top, cursor: &mut Cursor, rows: &mut Rows) -> Result<()> {
        match top {
            _ if rows.count() >= self.row_limit => {
                return Err(Error::new(format_args!("the message has more than {MAX_ROWS} rows; send smaller ones")));
            }
            Top::Row(steps) => self.steps(steps, cursor, rows)?,
            Top::RowOfEntries(steps, nothing_matches) => {
                let unknown_fields = self.unknown_fields;
                self.steps(steps, cursor, rows)?;
                let is_empty = rows.columns.iter().all(|column| column.builder.rows() == rows.count());
                if is_empty && self.unknown_fields > unknown_fields {
                    return Err(nothing_matches.clone());
                }
            }
            Top::NoRow => return Ok(()),
            Top::Union(branches) => return self.rows(cursor.choice(branches)?, cursor, rows),
            Top::Items { least_bytes, item } => {
                return cursor.items(*least_bytes, |cursor| self.rows(item, cursor, rows));
            }
            Top::Field { before, inner, after } => {
                self.steps(before, cursor, rows)?;
                self.rows(inner, cursor, rows)?;
                return self.steps(after, cursor, rows);
            }
            Top::Entry { key, value, inner } => return self.rows_at_key(key, *value, inner, cursor, rows),
            Top::Refuse(error) => return Err(error.clone()),
        }
        rows.end_row();
        Ok(())
    }

    #[inline(never)]
    fn rows_at_key(
        &mut self,
        key: &str,
        value: TypeId,
        inner: &Top,
        cursor: &mut Cursor,
        rows: &mut Rows,
    ) -> Result<()> {
        let mut found = false;
        cursor.items(self.schema.least_entry_bytes(value), |cursor| {
            if cursor.bytes()? != key.as_bytes() || found {
                return self.schema.skip(value, cursor);
            }
            found = true;
            self.rows(inner, cursor, rows)
        })?;
        if found { Ok(()) } else { Err(rows.no_root()) }
    }

    fn steps(&mut self, steps: &Steps, cursor: &mut Cursor, slots: &mut impl Slots) -> Result<()> {
        self.unknown_fields += steps.unknown_fields;
        for step in &steps.steps {
            match step {
                Step::FillScalar { slot, scalar, is_null } => {
                    if let Some(is_null) = is_null
                        && *cursor.choice(is_null)?
                    {
                        continue;
                    }
                    scalar.read(cursor, slots.builder(*slot)).map_err(|error| slots.blame(*slot, error))?;
                }
                Step::Fill(slot, read) => {
                    self.read(read, cursor, slots.builder(*slot)).map_err(|error| slots.blame(*slot, error))?;
                }
                Step::Skip(ty) => self.schema.skip(*ty, cursor)?,
                Step::SkipBytes(bytes) => _ = cursor.fixed(*bytes)?,
                Step::Union(branches) => self.steps(cursor.choice(branches)?, cursor, slots)?,
                Step::Together(readers) => {
                    let start = *cursor;
                    for steps in readers {
                        cursor.go_back_to(&start);
                        self.steps(steps, cursor, slots)?;
                    }
                }
                Step::Entries { value, keys } => self.entries(*value, keys, cursor, slots)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn entries(&mut self, value: TypeId, keys: &[Key], cursor: &mut Cursor, slots: &mut impl Slots) -> Result<()> {
        cursor.items(self.schema.least_entry_bytes(value), |cursor| {
            let name = cursor.bytes()?;
            let Some(key) = keys.iter().find(|key| key.name.as_bytes() == name) else {
                self.unknown_fields += 1;
                return self.schema.skip(value, cursor);
            };
            // A key may be repeated. The first value wins, as in JSON.
            let position = slots.position();
            self.steps(&key.steps, cursor, slots)?;
            for slot in &key.slots {
                let builder = slots.builder(*slot);
                if builder.rows() > position + 1 {
                    builder.truncate(position + 1);
                }
            }
            Ok(())
        })
    }

    /// Appends nothing for a null.
    #[inline(never)]
    fn read(&mut self, read: &Read, cursor: &mut Cursor, builder: &mut ColumnBuilder) -> Result<()> {
        match read {
            Read::Null => Ok(()),
            Read::Scalar(scalar) => scalar.read(cursor, builder),
            Read::Symbol(symbols) => match cursor.choice(symbols)? {
                (_, Some(number)) => builder.append_i64((*number).into()),
                (symbol, None) => builder.append_quoted(symbol),
            },
            Read::Json(ty) => {
                self.scratch.clear();
                self.schema.write_json(*ty, cursor, self.scratch)?;
                builder.append_bytes(self.scratch)
            }
            Read::Union(branches) => self.read(cursor.choice(branches)?, cursor, builder),
            Read::Array { least_bytes, item } => {
                cursor.items(*least_bytes, |cursor| self.read_or_default(item, cursor, builder.child(0)))?;
                builder.close_list()
            }
            Read::Map { least_bytes, key, value } => {
                cursor.items(*least_bytes, |cursor| {
                    self.read_or_default(key, cursor, builder.child(0))?;
                    self.read_or_default(value, cursor, builder.child(1))
                })?;
                builder.close_list()
            }
            Read::RecordAsMap(fields) => {
                for (name, value) in fields {
                    builder.child(0).append_quoted(name)?;
                    self.read_or_default(value, cursor, builder.child(1))?;
                }
                builder.close_list()
            }
            Read::Tuple(steps) => self.steps(steps, cursor, &mut Members(builder)).map(|()| builder.close_tuple()),
            Read::ArrayAsTuple { least_bytes, members } => self.read_in_order(*least_bytes, members, cursor, builder),
            Read::Part(steps) => self.steps(steps, cursor, &mut Single { position: builder.rows(), builder }),
            Read::Refuse(error) => Err(error.clone()),
        }
    }

    #[inline]
    fn read_or_default(&mut self, read: &Read, cursor: &mut Cursor, builder: &mut ColumnBuilder) -> Result<()> {
        let position = builder.rows();
        self.read(read, cursor, builder)?;
        if builder.rows() == position {
            builder.append_default();
        }
        Ok(())
    }

    fn read_in_order(
        &mut self,
        least_bytes: usize,
        members: &[Read],
        cursor: &mut Cursor,
        tuple: &mut ColumnBuilder,
    ) -> Result<()> {
        let wrong_count = || Error::new(format_args!("expected {} values in the array, for a tuple", members.len()));
        let mut unread = members.iter().enumerate();
        cursor.items(least_bytes, |cursor| {
            let (slot, member) = unread.next().ok_or_else(wrong_count)?;
            self.read(member, cursor, tuple.child(slot))
        })?;
        if unread.next().is_some() {
            return Err(wrong_count());
        }
        tuple.close_tuple();
        Ok(())
    }
}
