//! The pieces of the JSON text that a `String` column gets for a nested value of a binary format.

use crate::error::Result;

/// `write` ends each member with a comma, which is taken back from the last.
pub(crate) fn enclose(
    [open, close]: [u8; 2],
    out: &mut Vec<u8>,
    write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    out.push(open);
    write(out)?;
    out.pop_if(|last| *last == b',');
    out.push(close);
    Ok(())
}

pub(crate) fn write_string(text: &str, out: &mut Vec<u8>) {
    // Writing a string to a vector cannot fail.
    _ = serde_json::to_writer(out, text);
}

/// JSON has no number for what is not finite, so that is a string.
pub(crate) fn write_float(value: impl zmij::Float + Into<f64> + Copy, out: &mut Vec<u8>) {
    match value.into() {
        f64::INFINITY => write_string("Infinity", out),
        f64::NEG_INFINITY => write_string("-Infinity", out),
        wide if wide.is_nan() => write_string("NaN", out),
        _ => out.extend_from_slice(zmij::Buffer::new().format(value).as_bytes()),
    }
}
