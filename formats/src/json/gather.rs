//! Follows a column's path through an array of objects: `items.sku` is the `sku` of every item.

use super::cursor::Cursor;
use super::value::ValueReader;
use crate::error::Result;
use crate::letter_case::same_but_for_case;
use crate::{ColumnBuilder, ColumnType};

impl ValueReader {
    /// Passes a value, and appends what `path` leads to within it, if anything. Recursion follows the path and the type.
    pub fn gather(&mut self, cursor: &mut Cursor, path: &str, builder: &mut ColumnBuilder) -> Result<()> {
        match (cursor.peek(), builder.base()) {
            (b'[', ColumnType::Array(_)) => {
                let mut more = cursor.open(b']');
                while more {
                    let items = builder.child(0);
                    let position = items.rows();
                    self.gather(cursor, path, items)?;
                    if items.rows() == position {
                        items.append_default();
                    }
                    more = cursor.next_item(b']')?;
                }
                builder.close_list()
            }
            (b'{', _) => {
                let (position, mut more) = (builder.rows(), cursor.open(b'}'));
                while more {
                    match path_after(cursor.key(&mut self.scratch)?, path).filter(|_| builder.rows() == position) {
                        Some("") => _ = self.read(cursor, builder)?,
                        Some(rest) => self.gather(cursor, rest, builder)?,
                        None => cursor.skip_value()?,
                    }
                    more = cursor.next_item(b'}')?;
                }
                Ok(())
            }
            _ => cursor.skip_value(),
        }
    }
}

/// What is left of a path that starts with `key`, which may itself hold dots.
fn path_after<'a>(key: &str, path: &'a str) -> Option<&'a str> {
    let splits = path.match_indices('.').map(|(dot, _)| (&path[..dot], &path[dot + 1..]));
    splits.chain([(path, "")]).find(|(name, _)| same_but_for_case(name, key)).map(|(_, rest)| rest)
}
