//! Text to numbers and times. A failure is a short reason, which the caller sets beside the value and its type.

mod escape;
mod number;
mod time;
mod time_format;

pub(crate) use escape::backslash_escape;
pub(crate) use number::{NOT_A_NUMBER, OUT_OF_RANGE, boolean, float, integer, scaled, twos_complement, whole_number};
pub(crate) use time::{Moment, may_be_a_year};
pub(crate) use time_format::TimeFormat;

pub(crate) type Parsed<T> = Result<T, &'static str>;

/// The powers of ten that fit in 64 bits.
pub(crate) const POWERS_OF_TEN: [u64; 20] = {
    let mut powers = [1; 20];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};
