//! Numbers from text. Integers and decimals are read exactly, never through a float.

use std::num::IntErrorKind;
use std::str::FromStr;

use super::Parsed;

pub(crate) const NOT_A_NUMBER: &str = "it is not a number";
pub(crate) const OUT_OF_RANGE: &str = "it is out of range";

/// A number times a power of ten, cut towards zero.
pub(crate) struct Scaled {
    pub value: i128,
    /// Nothing but zeros was cut.
    pub exact: bool,
}

/// Reads `-12.5e3`, and multiplies it by ten to the power of `scale`.
pub(crate) fn scaled(text: &str, scale: u8) -> Parsed<Scaled> {
    let (negative, rest) = split_sign(text.as_bytes());
    let (whole, rest) = split_digits(rest);
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
    if whole.is_empty() && fraction.is_empty() {
        return Err(NOT_A_NUMBER);
    }
    let mut digits_to_keep = whole.len() as i64 + i64::from(scale) + i64::from(exponent(rest)?);
    let (mut value, mut exact) = (0_i128, true);
    for digit in whole.iter().chain(fraction).map(|digit| i128::from(digit - b'0')) {
        if digits_to_keep > 0 {
            value = value.checked_mul(10).and_then(|tens| tens.checked_add(digit)).ok_or(OUT_OF_RANGE)?;
            digits_to_keep -= 1;
        } else {
            exact &= digit == 0;
        }
    }
    if value != 0 && digits_to_keep > 0 {
        let power = u32::try_from(digits_to_keep).ok().and_then(|zeros| 10_i128.checked_pow(zeros));
        value = power.and_then(|power| value.checked_mul(power)).ok_or(OUT_OF_RANGE)?;
    }
    Ok(Scaled { value: if negative { -value } else { value }, exact })
}

/// Any spelling of an integer: `5`, `5.0` or `0.5e1`.
pub(crate) fn whole_number(text: &str) -> Parsed<i128> {
    if let Ok(plain) = text.parse::<i64>() {
        return Ok(plain.into());
    }
    let number = scaled(text, 0)?;
    if number.exact { Ok(number.value) } else { Err("it has a fraction") }
}

/// A sign and digits, and nothing else.
pub(crate) fn integer(text: &str) -> Parsed<i128> {
    text.parse::<i128>().map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => OUT_OF_RANGE,
        _ => "it is not an integer",
    })
}

/// Takes `nan` and `inf` when they are spelled out, but not digits that overflow to infinity.
pub(crate) fn float<F: FromStr + Into<f64> + Copy>(text: &str) -> Parsed<F> {
    let value: F = text.parse().map_err(|_| NOT_A_NUMBER)?;
    if value.into().is_infinite() && text.bytes().any(|byte| byte.is_ascii_digit()) {
        return Err(OUT_OF_RANGE);
    }
    Ok(value)
}

pub(crate) fn boolean(text: &str) -> Parsed<bool> {
    let is_among = |words: [&str; 8]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_among(["true", "1", "t", "yes", "y", "on", "enable", "enabled"]) {
        Ok(true)
    } else if is_among(["false", "0", "f", "no", "n", "off", "disable", "disabled"]) {
        Ok(false)
    } else {
        Err("expected true or false")
    }
}

/// An integer with its highest byte first, as Avro, Protobuf and Kafka Connect write the digits of a decimal.
#[inline]
pub(crate) fn twos_complement(bytes: &[u8]) -> Option<i128> {
    let sign = if bytes.first().is_some_and(|first| *first >= 0x80) { -1 } else { 0 };
    bytes.iter().try_fold(sign, |value: i128, byte| (value << 8 >> 8 == value).then(|| value << 8 | i128::from(*byte)))
}

/// Saturates, since any exponent near the limit means overflow or zero.
fn exponent(text: &[u8]) -> Parsed<i32> {
    let (negative, rest) = match text {
        [] => return Ok(0),
        [b'e' | b'E', rest @ ..] => split_sign(rest),
        _ => return Err(NOT_A_NUMBER),
    };
    let (digits @ [_, ..], []) = split_digits(rest) else { return Err(NOT_A_NUMBER) };
    let size = digits.iter().fold(0_i32, |size, digit| size.saturating_mul(10).saturating_add(i32::from(digit - b'0')));
    Ok(if negative { -size } else { size })
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

pub(super) fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}
