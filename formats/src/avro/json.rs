//! Writes a value as JSON text, for a `String` column. A union is written as the value of its branch, with no label.

use super::cursor::Cursor;
use super::schema::{Type, TypeId, WriterSchema, deeper};
use crate::error::{Error, Result};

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
                out.push(b'[');
                cursor
                    .items(self.size(*item).least_bytes, |cursor| self.write_item(None, *item, cursor, out, depth))?;
                close(b']', out);
            }
            Type::Map(value) => {
                let depth = deeper(depth)?;
                out.push(b'{');
                cursor.items(self.least_entry_bytes(*value), |cursor| {
                    self.write_item(Some(cursor.string()?), *value, cursor, out, depth)
                })?;
                close(b'}', out);
            }
            Type::Record(fields) => {
                let depth = deeper(depth)?;
                // Records that take no bytes can still nest into a tree of any size.
                if self.size(ty).least_bytes == 0 && !fields.is_empty() {
                    cursor.expect_room_for(1, 0)?;
                }
                out.push(b'{');
                fields.iter().try_for_each(|field| self.write_item(Some(&field.name), field.ty, cursor, out, depth))?;
                close(b'}', out);
            }
        }
        Ok(())
    }

    /// Ends with a comma, which `close` takes back from the last item.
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

fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

pub(super) fn write_string(text: &str, out: &mut Vec<u8>) {
    // Writing a string to a vector cannot fail.
    _ = serde_json::to_writer(out, text);
}

/// JSON has no number for what is not finite, so that is a string.
pub(super) fn write_float(value: impl zmij::Float + Into<f64> + Copy, out: &mut Vec<u8>) {
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format(value);
    if value.into().is_finite() { out.extend_from_slice(text.as_bytes()) } else { write_string(text, out) }
}
