//! The JSON text of a message, a list or a map, for a `String` column. It holds the fields that were written.

use std::io::Write;

use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;

use super::layout::{Arity, Field, Kind, Layout};
use super::scalar::Scalar;
use super::scan::{Occurrence, Scanner};
use super::well_known::{Quantity, WellKnown};
use super::wire::{MAX_DEPTH, too_deep};
use crate::builder::{DecimalText, TimeText};
use crate::error::{Error, Result};
use crate::json::writing::{enclose, write_float, write_string};

impl Scanner<'_> {
    pub fn write_field(&mut self, field: &Field, found: Occurrence, depth: usize, out: &mut Vec<u8>) -> Result<()> {
        match field.arity {
            Arity::One => self.write_value(field, found, depth, out),
            Arity::List => enclose(*b"[]", out, |out| {
                self.for_each_item(field, found, |scanner, item| {
                    scanner.write_value(field, item, depth, out).map(|()| out.push(b','))
                })
            }),
            Arity::Map(entry) => enclose(*b"{}", out, |out| {
                let entry = &self.layouts[entry];
                self.for_each_entry(field, entry, found, |scanner, key, value| {
                    let start = out.len();
                    scanner.write_value(&entry.fields[0], key, depth, out)?;
                    if out[start] != b'"' {
                        out.insert(start, b'"');
                        out.push(b'"');
                    }
                    out.push(b':');
                    scanner.write_value(&entry.fields[1], value, depth, out).map(|()| out.push(b','))
                })
            }),
        }
    }

    pub fn write_message(
        &mut self,
        layout: &Layout,
        message: Occurrence,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if depth >= MAX_DEPTH {
            return Err(too_deep());
        }
        if let Some(WellKnown::Compound(compound)) = layout.well_known {
            return write_quantity(self.quantity(compound, layout, message)?, out).map_err(Error::new);
        }
        self.within(layout, message, |scanner, frame| {
            let content = match layout.well_known {
                Some(WellKnown::Wrapper) => Some((0, scanner.found(frame, 0).unwrap_or(Occurrence::ZERO))),
                Some(_) => scanner.choice(layout, frame),
                None => {
                    return enclose(*b"{}", out, |out| {
                        for (slot, field) in layout.fields.iter().enumerate() {
                            let Some(found) = scanner.found(frame, slot) else { continue };
                            write_string(&field.name, out);
                            out.push(b':');
                            scanner.write_field(field, found, depth + 1, out)?;
                            out.push(b',');
                        }
                        Ok(())
                    });
                }
            };
            match content {
                Some((slot, found)) => scanner.write_field(&layout.fields[slot], found, depth + 1, out),
                None => out.write_all(b"null").map_err(Error::new),
            }
        })
    }

    fn write_value(&mut self, field: &Field, found: Occurrence, depth: usize, out: &mut Vec<u8>) -> Result<()> {
        match &field.kind {
            Kind::Scalar(kind) => kind.read(found.raw, self.body).map(|scalar| write_scalar(scalar, out)),
            Kind::Message(layout) => self.write_message(&self.layouts[*layout], found, depth, out),
        }
    }
}

fn write_scalar(scalar: Scalar, out: &mut Vec<u8>) {
    // Writing to a vector cannot fail.
    match scalar {
        Scalar::Bool(value) => _ = write!(out, "{value}"),
        Scalar::Signed(value) => _ = write!(out, "{value}"),
        Scalar::Unsigned(value) => _ = write!(out, "{value}"),
        Scalar::Float(value) => write_float(value, out),
        Scalar::Double(value) => write_float(value, out),
        Scalar::Text(text) | Scalar::Variant(_, Some(text)) => write_string(text, out),
        Scalar::Bytes(bytes) => _ = write!(out, "\"{}\"", Base64Display::new(bytes, &BASE64_STANDARD)),
        Scalar::Variant(number, None) => _ = write!(out, "{number}"),
    }
    // A `google.protobuf.Struct` holds its integers as doubles, and they should read back as integers.
    if out.ends_with(b".0") {
        out.truncate(out.len() - ".0".len());
    }
}

fn write_quantity(quantity: Option<Quantity>, out: &mut Vec<u8>) -> std::io::Result<()> {
    match quantity {
        None => out.write_all(b"null"),
        Some(Quantity::Days(days)) => write!(out, "\"{}\"", TimeText::Date { days }),
        Some(Quantity::Instant { ticks, ticks_per_second }) => {
            write!(out, "\"{}\"", TimeText::Instant { ticks, ticks_per_second })
        }
        Some(Quantity::Decimal { value, scale }) => {
            let mut buffer = itoa::Buffer::new();
            let digits = buffer.format(value.unsigned_abs());
            write!(out, "{}", DecimalText { negative: value < 0, digits, scale: scale.into() })
        }
    }
}
