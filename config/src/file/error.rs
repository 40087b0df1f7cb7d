//! A mistake in a config, and where it is.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Debug, thiserror::Error)]
pub struct ConfigError {
    pub path: PathBuf,
    /// The line's number, from 1, and its text. `None` if the file as a whole is at fault.
    pub line: Option<(usize, String)>,
    /// What is wrong, and what to do.
    pub message: String,
}

#[derive(Debug)]
pub(crate) struct Document {
    pub path: PathBuf,
    pub text: String,
}

/// A byte of a file.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub document: Arc<Document>,
    pub offset: usize,
}

impl Document {
    pub fn new(path: &Path, text: &str) -> Arc<Self> {
        Arc::new(Self { path: path.to_owned(), text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n") })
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
        let number = self.line();
        let text = self.document.text.lines().nth(number - 1).unwrap_or_default();
        let line = Some((number, without_secret(text)));
        ConfigError { path: self.document.path.clone(), line, message: message.to_string() }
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

/// Errors end up in logs, and a pasted Kafka table may well hold a password.
fn without_secret(line: &str) -> String {
    let lowercase = line.to_ascii_lowercase();
    let word = ["password", "secret", "token", "registry_url"].iter().filter_map(|word| lowercase.find(word)).min();
    match word.and_then(|word| Some(word + line[word..].find('=')?)) {
        Some(equals) => format!("{} [hidden]", &line[..=equals]),
        None => line.to_owned(),
    }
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
