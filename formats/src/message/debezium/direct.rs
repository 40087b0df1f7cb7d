//! Reads the images of a change event in JSON straight into rows, trusting that `op` will call for just those.

use super::{Image, images_of};
use crate::json::{JsonReader, Members};
use crate::message::Rows;

/// If it gives `false` nothing is appended, and staging decides what the message means or what is wrong with it.
pub(in crate::message) fn read_directly(
    reader: &mut JsonReader,
    json: &[u8],
    rows: &mut Rows,
    signs: &mut Vec<i8>,
) -> bool {
    let start = rows.checkpoint();
    let is_read = read_images(reader, json, rows, signs) == Some(true);
    if !is_read {
        rows.roll_back(start);
        signs.clear();
    }
    is_read
}

fn read_images(reader: &mut JsonReader, json: &[u8], rows: &mut Rows, signs: &mut Vec<i8>) -> Option<bool> {
    let (mut members, mut wanted) = (Members::of(json)?, None);
    while let Some(key) = members.next_key().ok()? {
        let image = match key {
            "before" => Image::Before,
            "after" => Image::After,
            "op" if wanted.is_none() => {
                wanted = Some(images_of(members.raw_value().ok()?.trim_matches('"').as_bytes()).ok()?);
                continue;
            }
            _ => {
                members.raw_value().ok()?;
                continue;
            }
        };
        match members.read_row(reader, rows).ok()? {
            Some(0) => return None,
            Some(_) => signs.push(image.sign()),
            None => {}
        }
    }
    Some(wanted?.iter().map(|image| image.sign()).eq(signs.iter().copied()))
}
