//! Writes a value as JSON text, for a `String` column. A union is written as the value of its branch, with no label.

use super::cursor::Cursor;
use super::schema::{Type, TypeId, WriterSchema, deeper};
use crate::error::{Error, Result};
use crate::json::writing::{enclose, write_string};

/// Names are repeated for every record, so the size of a message does not bound the size of its text.
const MAX_TEXT_BYTES: usize = 64 << 20;

impl WriterSchema {
    pub fn write_json(&self, ty: TypeId, cursor: &mut Cursor, out: &mut Vec<u8>) -> Result<()> {
        self.write_json_at(ty, cursor, out, 0)
    }

    fn write_json_at(&self, ty: TypeId, cursor: &mut Cursor, out: &mut Vec<u8>, depth: usize) -> Result<()> {
        if out.len() > MAX_TEXT_BYTES {
            return Err(Error::new(format_args!("the value is more than {} MiB as JSON", MAX_TEXT_BYTES >> 20)));
        }
        match &self[ty] {
            Type::Null => out.extend_from_slice(b"null"),
            Type::Scalar(scalar) => scalar.write_json(cursor, out)?,
            Type::Enum(symbols) => write_string(cursor.choice(symbols)?, out),
            Type::Union(branches) => self.write_json_at(*cursor.choice(branches)?, cursor, out, depth)?,
            Type::Array(item) => {
                let depth = deeper(depth)?;
                let least_bytes = self.size(*item).least_bytes;
                enclose(*b"[]", out, |out| {
                    cursor.items(least_bytes, |cursor| self.write_item(None, *item, cursor, out, depth))
                })?;
            }
            Type::Map(value) => {
                let depth = deeper(depth)?;
                enclose(*b"{}", out, |out| {
                    cursor.items(self.least_entry_bytes(*value), |cursor| {
                        self.write_item(Some(cursor.string()?), *value, cursor, out, depth)
                    })
                })?;
            }
            Type::Record(fields) => {
                let depth = deeper(depth)?;
                // Records that take no bytes can still nest into a tree of any size.
                if self.size(ty).least_bytes == 0 && !fields.is_empty() {
                    cursor.expect_room_for(1, 0)?;
                }
                enclose(*b"{}", out, |out| {
                    fields.iter().try_for_each(|field| self.write_item(Some(&field.name), field.ty, cursor, out, depth))
                })?;
            }
        }
        Ok(())
    }

    fn write_item(
        &self,
        key: Option<&str>,
        ty: TypeId,
        cursor: &mut Cursor,
        out: &mut Vec<u8>,
        depth: usize,
    ) -> Result<()> {
        if let Some(key) = key {
            write_string(key, out);
            out.push(b':');
        }
        self.write_json_at(ty, cursor, out, depth)?;
        out.push(b',');
        Ok(())
    }
}
