use arrow::error::ArrowError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A call that does not fit its function, or a state that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self(error.to_string())
    }
}

/// Bytes that are not a state of the function reading them. It carries nothing, so that decoding loops stay cheap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Damaged;

impl From<Damaged> for Error {
    fn from(Damaged: Damaged) -> Self {
        Self::new("an aggregate state is damaged, or was made by another function; rebuild it from the raw rows")
    }
}

pub(crate) fn ensure(intact: bool) -> Result<(), Damaged> {
    if intact { Ok(()) } else { Err(Damaged) }
}
