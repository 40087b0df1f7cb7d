//! A mistake in a config, and where it is.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::redact::{secret_ranges, shown};

#[derive(Clone, Debug, thiserror::Error)]
pub struct ConfigError {
    pub path: PathBuf,
    /// The line's number, from 1, and its text. `None` if the file as a whole is at fault.
    pub line: Option<(usize, String)>,
    /// What is wrong, and what to do.
    pub message: String,
}

/// Has no `Debug`, since its text may hold secrets.
pub(crate) struct Document {
    pub path: PathBuf,
    pub text: String,
}

/// A byte of a file.
#[derive(Clone)]
pub(crate) struct Place {
    pub document: Arc<Document>,
    pub offset: usize,
}

impl ConfigError {
    pub(super) fn advising(self, remedy: &str) -> Self {
        Self { message: format!("{}; {remedy}", self.message), ..self }
    }
}

impl Document {
    pub fn new(path: &Path, text: &str) -> Arc<Self> {
        // A lone CR would not end a comment, which would swallow the rest of the file.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Arc::new(Self { path: path.to_owned(), text })
    }

    pub fn read(path: &Path) -> Result<Arc<Self>, String> {
        let bytes = std::fs::read(path).map_err(|error| format!("{error}: check the path and its permissions"))?;
        let text = str::from_utf8(&bytes).map_err(|error| {
            let line = line_number(&bytes[..error.valid_up_to()]);
            format!("line {line} is not UTF-8: save the file with that encoding")
        })?;
        Ok(Self::new(path, text))
    }

    pub fn place(self: &Arc<Self>, offset: usize) -> Place {
        Place { document: self.clone(), offset }
    }
}

impl Place {
    pub fn error(&self, message: impl Display) -> ConfigError {
        self.error_hiding(message, None)
    }

    /// For a key that is not understood, whose value may be a secret for all that is known.
    pub fn error_hiding_value(&self, message: impl Display) -> ConfigError {
        let line = self.line_range();
        let equals = self.document.text[line.clone()].find('=');
        self.error_hiding(message, equals.map(|equals| line.start + equals + 1..line.end))
    }

    pub fn is_in_secret(&self) -> bool {
        secret_ranges(&self.document.text).any(|range| range.contains(&self.offset))
    }

    fn error_hiding(&self, message: impl Display, hidden: Option<Range<usize>>) -> ConfigError {
        let text = &self.document.text;
        let line = Some((self.line(), shown(text, self.line_range(), secret_ranges(text).chain(hidden))));
        ConfigError { path: self.document.path.clone(), line, message: message.to_string() }
    }

    fn line_range(&self) -> Range<usize> {
        let mut lines = self.document.text.split('\n');
        let start = lines.by_ref().take(self.line() - 1).map(|line| line.len() + 1).sum();
        start..start + lines.next().map_or(0, str::len)
    }

    /// A mistake at the very end is on the last line that holds anything.
    fn line(&self) -> usize {
        let text = self.document.text.trim_end().as_bytes();
        line_number(&text[..self.offset.min(text.len())])
    }
}

fn line_number(before: &[u8]) -> usize {
    1 + before.iter().filter(|byte| **byte == b'\n').count()
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.document.path.display(), self.line())
    }
}

impl Display for ConfigError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (path, message) = (self.path.display(), &self.message);
        match &self.line {
            Some((number, text)) => write!(f, "{path}:{number}: {message}\n  {number} | {text}"),
            None => write!(f, "{path}: {message}"),
        }
    }
}
