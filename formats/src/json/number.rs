//! Reads JSON numbers, eight digits at a time, so that their length costs no mispredicted branch.

use super::cursor::{Cursor, repeated};
use crate::builder::Digits;
use crate::error::Result;
use crate::parse::POWERS_OF_TEN;

impl Cursor<'_> {
    /// Checks and passes a number. Gives its digits, unless they overflow or there is an exponent.
    #[inline(always)]
    pub fn number(&mut self) -> Result<Option<Digits>> {
        let negative = self.byte() == b'-';
        if negative {
            self.position += 1;
        }
        let (mut value, mut overflowed, mut scale) = (0, false, 0);
        if self.byte() == b'0' {
            self.position += 1;
        } else if self.digits(&mut value, &mut overflowed) == 0 {
            return Err(self.unexpected("a value"));
        }
        if self.byte() == b'.' {
            self.position += 1;
            scale = self.digits(&mut value, &mut overflowed);
            if scale == 0 {
                return Err(self.unexpected("a digit"));
            }
        }
        if matches!(self.byte(), b'e' | b'E') {
            self.position = self.end_of_exponent()?;
            return Ok(None);
        }
        Ok((!overflowed).then_some(Digits { negative, value, scale }))
    }

    fn end_of_exponent(mut self) -> Result<usize> {
        self.position += 1;
        self.position += usize::from(matches!(self.byte(), b'+' | b'-'));
        if self.digits(&mut 0, &mut false) == 0 { Err(self.unexpected("a digit")) } else { Ok(self.position) }
    }

    /// Passes digits, appending them to `value`, and counts them.
    #[inline(always)]
    fn digits(&mut self, value: &mut u64, overflowed: &mut bool) -> usize {
        let start = self.position;
        loop {
            let word = self.word_at(self.position) ^ repeated(b'0');
            // A digit is now at most 9, and adding 0x76 carries anything larger into its top bit.
            let others = (word.wrapping_add(repeated(0x76)) | word) & repeated(0x80);
            let count = others.trailing_zeros() as usize / 8;
            let (shifted, too_large) = value.overflowing_mul(POWERS_OF_TEN[count]);
            let (sum, carried) = shifted.overflowing_add(eight_digits(word.unbounded_shl(64 - 8 * count as u32)));
            *value = sum;
            *overflowed |= too_large | carried;
            if others != 0 {
                self.position += count;
                return self.position - start;
            }
            self.position += 8;
        }
    }
}

/// The number whose digits are the bytes of `word`, the most significant in the low byte: joins pairs, fours, eights.
#[inline(always)]
fn eight_digits(word: u64) -> u64 {
    let pairs = (word.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_FFFF_0000_FFFF;
    fours.wrapping_mul(1 + (10_000 << 32)) >> 32
}

/// The digits of the unsigned number that starts at `position`, if there is one, and where it ends.
#[inline(always)]
pub(crate) fn number_at(text: &str, position: usize) -> Option<(Digits, usize)> {
    let mut cursor = Cursor { position, ..Cursor::of_text(text) };
    let digits = if cursor.byte().is_ascii_digit() { cursor.number().ok()?? } else { return None };
    Some((digits, cursor.position))
}
