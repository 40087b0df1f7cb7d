use super::Stored;
use crate::error::{Damaged, ensure};

/// The unread part of a state.
pub(crate) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8, Damaged> {
        self.0.split_off_first().copied().ok_or(Damaged)
    }

    #[inline]
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8], Damaged> {
        self.0.split_off(..count).ok_or(Damaged)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Damaged> {
        self.bytes(N)?.try_into().map_err(|_| Damaged)
    }

    /// What `write_prefixed_bytes` wrote.
    pub fn prefixed_bytes(&mut self) -> Result<&'a [u8], Damaged> {
        let length = self.length()?;
        self.bytes(length)
    }

    pub fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }

    /// A count of things that each take at least a byte, so that a damaged one cannot ask for much memory.
    #[inline]
    pub fn length(&mut self) -> Result<usize, Damaged> {
        usize::try_from(u64::read(self)?).ok().filter(|length| *length <= self.0.len()).ok_or(Damaged)
    }

    pub fn expect_end(&self) -> Result<(), Damaged> {
        ensure(self.0.is_empty())
    }
}
