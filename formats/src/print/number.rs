//! Numbers to text.

use std::num::NonZeroI32;

use lexical_core::format::STANDARD;
use lexical_core::{ToLexicalWithOptions, WriteFloatOptions};

use super::Style;

/// The shortest digits that read back exactly, with an exponent only below 1e-6 and from 1e21.
const FLOAT_OPTIONS: WriteFloatOptions = WriteFloatOptions::builder()
    .trim_floats(true)
    .negative_exponent_break(NonZeroI32::new(-6))
    .positive_exponent_break(NonZeroI32::new(20))
    .nan_string(Some(b"nan"))
    .build_strict();
const FLOAT_BUFFER_BYTES: usize = FLOAT_OPTIONS.buffer_size_const::<f64, STANDARD>();

pub(super) fn write_integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

pub(super) fn write_float<F>(value: F, style: Style, out: &mut Vec<u8>)
where
    F: ToLexicalWithOptions<Options = WriteFloatOptions> + Into<f64> + Copy,
{
    if style.is_json() && !value.into().is_finite() {
        return out.extend_from_slice(style.null());
    }
    let mut buffer = [0; FLOAT_BUFFER_BYTES];
    out.extend_from_slice(lexical_core::write_with_options::<F, STANDARD>(value, &mut buffer, &FLOAT_OPTIONS));
}

/// Without trailing zeros.
pub(super) fn write_decimal(value: i128, scale: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value.unsigned_abs());
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    if value < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole.as_bytes() });
    let significant = fraction.trim_end_matches('0');
    if !significant.is_empty() {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(significant.as_bytes());
    }
}
