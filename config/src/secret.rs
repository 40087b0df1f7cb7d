//! A password, a token or a key.

use std::fmt::{self, Debug, Formatter};

/// What stands in for a secret wherever it would be shown.
pub(crate) const HIDDEN: &str = "[HIDDEN]";

/// Has no `Display`, so that it cannot end up in a message by accident.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String> + AsRef<str>> From<T> for Secret {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl Debug for Secret {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(HIDDEN)
    }
}
