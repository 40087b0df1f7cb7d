//! Turns Debezium's change events into signed rows, whatever their format.
//!
//! Only `op` says which of `before` and `after` are rows, and it comes after them. So the format reads each event as one
//! wide row of a staging area, from which the rows are then copied. The usual event in JSON needs no staging (`direct`).

mod direct;
mod encoding;
mod recognize;

use serde_json::Value;

pub(super) use self::direct::read_directly;
use self::encoding::{Encoding, append_base64_decimal};
pub(super) use self::recognize::{EnvelopeWatch, expects_envelopes, has_envelope_fields, unexpected_envelope};
use super::rows::Checkpoint;
use super::{RowColumn, Rows};
use crate::error::{Error, Result, shorten};
use crate::{ColumnBuilder, ColumnType};

/// Starts a path that leads into the event, not into its row.
pub(super) const ENVELOPE: &str = "_envelope";
const OPERATION: usize = 0;
/// Emptying the staging area costs as much as filling it with one event, so it is not done for each.
const MAX_SPENT_EVENTS: usize = 16;

pub(super) struct ChangeEvents {
    pub staged: Rows,
    /// One for each of the source's columns.
    copies: Vec<Staged>,
    /// The event is the whole message, and each column takes a field of its row just as it is written.
    pub is_direct: bool,
}

/// Where a column's values wait.
struct Staged {
    before: usize,
    /// The same as `before` for a field of the event itself.
    after: usize,
    /// They are decimals of this scale, in base64.
    base64_scale: Option<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Image {
    Before,
    After,
}

impl Image {
    fn sign(self) -> i8 {
        match self {
            Self::Before => -1,
            Self::After => 1,
        }
    }
}

impl ChangeEvents {
    /// `schema` is the event's, as Avro or Kafka Connect writes it, or null.
    pub fn new(rows: &Rows, schema: &Value) -> Self {
        let text = || ColumnBuilder::new(&ColumnType::String);
        let mut columns = vec![RowColumn::staging("op", vec!["op".to_owned()], text())];
        let (mut copies, mut is_direct) = (Vec::new(), rows.root.is_empty());
        for column in &rows.columns {
            let paths = match &column.path[..] {
                [first, rest @ ..] if first == ENVELOPE && !rest.is_empty() => vec![rest.to_vec()],
                path => ["before", "after"].map(|image| [&[image.to_owned()], path].concat()).into(),
            };
            // Avro defines the row's record where it first appears, and afterwards only names it.
            let encoding = paths.iter().find_map(|path| Encoding::at(schema, &[&rows.root[..], path].concat()));
            is_direct &= paths.len() == 2 && encoding.is_none();
            let base64_scale = match encoding {
                Some(Encoding::Base64Decimal { scale }) => Some(scale),
                _ => None,
            };
            copies.push(Staged { before: columns.len(), after: columns.len() + paths.len() - 1, base64_scale });
            for path in paths {
                let mut builder = if base64_scale.is_some() { text() } else { column.builder.staging() };
                if let Some(Encoding::Time(format)) = &encoding
                    && !builder.has_time_format()
                {
                    builder.set_time_format(format);
                }
                columns.push(RowColumn::staging(&column.name, path, builder));
            }
        }
        Self { staged: Rows::of(columns).under(&rows.root), copies, is_direct }
    }

    /// `stage` reads a message into the staging area. After an error the caller rolls `rows` back.
    pub fn decode(
        &mut self,
        stage: impl FnOnce(&mut Rows) -> Result<()>,
        rows: &mut Rows,
        signs: &mut Vec<i8>,
    ) -> Result<()> {
        if self.staged.count() >= MAX_SPENT_EVENTS {
            self.staged.roll_back(Checkpoint::default());
        }
        let spent = self.staged.checkpoint();
        stage(&mut self.staged).inspect_err(|_| self.staged.roll_back(spent)).map_err(with_decimal_advice)?;
        for event in spent.count..self.staged.count() {
            for image in images_of(self.staged.columns[OPERATION].builder.staged_bytes(event))? {
                self.copy(event, *image, rows)?;
                signs.push(image.sign());
            }
        }
        Ok(())
    }

    fn copy(&self, event: usize, image: Image, rows: &mut Rows) -> Result<()> {
        let (mut row_fields, mut given) = (0, 0);
        for (column, copy) in rows.columns.iter_mut().zip(&self.copies) {
            let staged = &self.staged.columns[match image {
                Image::Before => copy.before,
                Image::After => copy.after,
            }];
            let is_of_row = usize::from(copy.before != copy.after);
            row_fields += is_of_row;
            if staged.is_missing(event) {
                continue;
            }
            given += is_of_row;
            let appended = match copy.base64_scale {
                Some(scale) => append_base64_decimal(&mut column.builder, staged.builder.staged_bytes(event), scale),
                None => column.builder.append_staged(&staged.builder, event),
            };
            appended.map_err(|error| column.blame(error))?;
        }
        if given == 0 && row_fields > 0 {
            return Err(Error::new(match image {
                Image::Before => {
                    "the change event has no `before` with a value for any column, so the old row cannot be taken \
                     away; in PostgreSQL run ALTER TABLE ... REPLICA IDENTITY FULL, in MySQL set binlog_row_image to FULL"
                }
                Image::After => "the change event has no `after` with a value for any column",
            }));
        }
        rows.end_row();
        Ok(())
    }
}

#[inline]
fn images_of(operation: &[u8]) -> Result<&'static [Image]> {
    match operation {
        b"c" | b"r" => Ok(&[Image::After]),
        b"u" => Ok(&[Image::Before, Image::After]),
        b"d" => Ok(&[Image::Before]),
        b"t" => Err(Error::new(
            "the source table was truncated, and the event does not say which rows went; truncate this table and \
             its views by hand",
        )),
        b"" => Err(Error::new("debezium_sign is set, but the message has no `op`, so it is not a change event")),
        other => Err(Error::new(format_args!(
            "the change event's `op` is {:?}, not c, r, u or d",
            shorten(&String::from_utf8_lossy(other))
        ))),
    }
}

/// By default Debezium sends a decimal as bytes, which mean nothing without the scale from its schema.
#[cold]
fn with_decimal_advice(error: Error) -> Error {
    let text = error.to_string();
    let is_for_a_fraction = text.contains(" as Decimal") || text.contains(" as Float");
    if is_for_a_fraction && (text.ends_with("it is not a number") || text.contains(": it is a")) {
        return Error::new(format_args!("{text}; set the connector's decimal.handling.mode to string"));
    }
    error
}

#[cfg(test)]
mod tests;
