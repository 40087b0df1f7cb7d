//! Passes over a value that no column reads. Only what decides its length is checked.

use super::cursor::Cursor;
use super::schema::{Type, TypeId, WriterSchema, deeper};
use crate::error::Result;

impl WriterSchema {
    #[inline]
    pub fn skip(&self, ty: TypeId, cursor: &mut Cursor) -> Result<()> {
        self.skip_at(ty, cursor, 0)
    }

    #[inline(always)]
    fn skip_at(&self, ty: TypeId, cursor: &mut Cursor, depth: usize) -> Result<()> {
        let ty = match &self[ty] {
            Type::Union(branches) => *cursor.choice(branches)?,
            _ => ty,
        };
        let size = self.size(ty);
        match &self[ty] {
            _ if size.is_fixed => cursor.fixed(size.least_bytes).map(drop),
            Type::Scalar(scalar) => scalar.skip(cursor),
            Type::Enum(symbols) => cursor.choice(symbols).map(drop),
            _ => self.skip_composite(ty, cursor, deeper(depth)?),
        }
    }

    fn skip_composite(&self, ty: TypeId, cursor: &mut Cursor, depth: usize) -> Result<()> {
        match self[ty] {
            Type::Record(ref fields) => fields.iter().try_for_each(|field| self.skip_at(field.ty, cursor, depth)),
            Type::Array(item) => {
                skip_blocks(cursor, self.size(item).least_bytes, |cursor| self.skip_at(item, cursor, depth))
            }
            Type::Map(value) => skip_blocks(cursor, self.least_entry_bytes(value), |cursor| {
                cursor.bytes()?;
                self.skip_at(value, cursor, depth)
            }),
            _ => self.skip_at(ty, cursor, depth),
        }
    }
}

fn skip_blocks(cursor: &mut Cursor, least_bytes: usize, skip_item: impl Fn(&mut Cursor) -> Result<()>) -> Result<()> {
    while let Some(block) = cursor.block(least_bytes)? {
        match block.bytes {
            Some(bytes) => _ = cursor.fixed(bytes)?,
            None => (0..block.count).try_for_each(|_| skip_item(cursor))?,
        }
    }
    Ok(())
}
