//! Looks into JSON text without building a tree, for the `JSONExtract` functions and for envelopes.

use super::cursor::Cursor;
use super::value::ValueReader;
use crate::ColumnBuilder;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonStep<'a> {
    /// The first member of an object with exactly this key.
    Key(&'a str),
    /// An item of an array or a member of an object, counted from 1, or from -1 at the end.
    Index(i64),
}

/// The text of the value at `path`. As in ClickHouse there is none unless the whole of `text` is valid JSON.
pub fn json_at<'a>(text: &'a str, path: &[JsonStep]) -> Option<&'a str> {
    let mut cursor = Cursor::of_text(text);
    let found = find(&mut cursor, path, &mut String::new()).ok()?;
    found.filter(|_| cursor.is_at_end())
}

/// The keys and the values of an object, or the items of an array. `None` for anything else.
pub fn json_members(raw: &str) -> Option<Vec<(Option<String>, &str)>> {
    let (mut cursor, mut members) = (Cursor::of_text(raw), Vec::new());
    let close = closing_bracket(cursor.peek())?;
    let (mut more, mut scratch) = (cursor.open(close), String::new());
    while more {
        let key = if close == b'}' { Some(cursor.key(&mut scratch).ok()?.to_owned()) } else { None };
        members.push((key, cursor.raw_value().ok()?));
        more = cursor.next_item(close).ok()?;
    }
    cursor.is_at_end().then_some(members)
}

/// Checks and passes one value, and gives what is at `path` within it.
fn find<'a>(cursor: &mut Cursor<'a>, path: &[JsonStep], scratch: &mut String) -> Result<Option<&'a str>> {
    let Some((&step, rest)) = path.split_first() else { return cursor.raw_value().map(Some) };
    let Some(close) = closing_bracket(cursor.peek()) else { return cursor.skip_value().map(|()| None) };
    let step = match step {
        JsonStep::Index(from_end @ ..0) => JsonStep::Index(count_members(*cursor, close)? + from_end + 1),
        other => other,
    };
    let (mut more, mut index, mut found) = (cursor.open(close), 1, None);
    while more {
        let has_key = close == b'}' && step == JsonStep::Key(cursor.key(scratch)?);
        if found.is_none() && (has_key || step == JsonStep::Index(index)) {
            found = Some(find(cursor, rest, scratch)?);
        } else {
            cursor.skip_value()?;
        }
        index += 1;
        more = cursor.next_item(close)?;
    }
    Ok(found.flatten())
}

fn count_members(mut cursor: Cursor, close: u8) -> Result<i64> {
    let (mut more, mut count) = (cursor.open(close), 0);
    while more {
        if close == b'}' {
            cursor.skip_key()?;
        }
        cursor.skip_value()?;
        count += 1;
        more = cursor.next_item(close)?;
    }
    Ok(count)
}

fn closing_bracket(first: u8) -> Option<u8> {
    match first {
        b'{' => Some(b'}'),
        b'[' => Some(b']'),
        _ => None,
    }
}

impl ColumnBuilder {
    /// Appends one JSON value by the rules for messages, and the default for `null`. After an error it is as it was.
    pub fn append_json(&mut self, raw: &str) -> Result<()> {
        let (rows, mut cursor) = (self.rows(), Cursor::of_text(raw));
        let read = ValueReader::default().read_or_default(&mut cursor, self);
        read.and_then(|()| cursor.expect_end()).inspect_err(|_| self.truncate(rows))
    }
}

/// The schema and the payload of Kafka Connect's `{"schema": ..., "payload": ...}`, or `None` for anything else.
/// The schema is most of the text, so one of `known_schemas` is only compared, not parsed again.
pub(crate) fn connect_wrapper<'a, 'k>(
    json: &'a [u8],
    known_schemas: impl Iterator<Item = &'k str> + Clone,
) -> Option<(&'a str, &'a str)> {
    let (mut cursor, mut scratch) = (Cursor::new(json), String::new());
    let (mut schema, mut payload) = (None, None);
    let mut more = cursor.peek() == b'{' && cursor.open(b'}');
    while more {
        match cursor.key(&mut scratch).ok()? {
            // Connect writes the payload last. Whoever reads it will check it, so it is not scanned here too.
            "payload" if schema.is_some() && cursor.peek() == b'{' && !cursor.ends_at_bad_bytes => {
                return schema.zip(cursor.text[cursor.position..].trim_ascii_end().strip_suffix('}'));
            }
            "payload" => payload = Some(cursor.raw_value().ok()?),
            "schema" => {
                cursor.peek();
                let rest = &cursor.text[cursor.position..];
                schema = Some(match known_schemas.clone().find(|known| rest.starts_with(known)) {
                    Some(known) => {
                        cursor.position += known.len();
                        &rest[..known.len()]
                    }
                    None => cursor.raw_value().ok()?,
                });
            }
            _ => return None,
        }
        more = cursor.next_item(b'}').ok()?;
    }
    Some((schema.unwrap_or("null"), payload.filter(|_| cursor.is_at_end())?))
}
