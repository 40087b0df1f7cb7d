//! A string value, with `${NAME}` filled in, that still knows where each part of it was written.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::error::{ConfigError, Place};

/// Looks up an environment variable.
pub(crate) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Clone)]
pub(crate) struct Text {
    pub value: String,
    /// Of the opening quote, or of a number or a flag.
    pub place: Place,
    /// Before variables are filled in.
    written: String,
    /// Where each variable is, in `value` and in `written`.
    variables: Vec<(Range<usize>, Range<usize>)>,
}

impl Text {
    pub fn expand(written: &str, place: Place, environment: Environment<'_>) -> Result<Self, ConfigError> {
        let mut text = Self { value: String::new(), place, written: written.to_owned(), variables: Vec::new() };
        let mut done = 0;
        while let Some(start) = written[done..].find("${").map(|start| done + start) {
            text.value.push_str(&written[done..start]);
            let filled_from = text.value.len();
            if written[done..start].ends_with('$') {
                // `$${` is a literal `${`.
                text.value.push('{');
                done = start + 2;
            } else {
                let name =
                    written[start + 2..].split_once('}').map(|(name, _)| name).filter(|name| is_variable_name(name));
                let mistake = |message: &str| text.place_of_written(start).error(message);
                let name = name.ok_or_else(|| mistake("write a variable as `${NAME}`, or `$${` for a literal `${`"))?;
                let unset =
                    || mistake(&format!("the environment variable {name} is not set: set it, or write the value"));
                text.value += &environment(name).ok_or_else(unset)?;
                done = start + name.len() + 3;
            }
            text.variables.push((filled_from..text.value.len(), start..done));
        }
        text.value.push_str(&written[done..]);
        Ok(text)
    }

    /// Joined to the config's folder, so that a config means the same from any working directory.
    pub fn path(&self) -> Result<PathBuf, ConfigError> {
        if self.value.is_empty() {
            return Err(self.place.error("the path is empty: give one, or remove the key"));
        }
        if self.value.starts_with("~/") {
            return Err(self.place.error("`~` is not expanded here: write `${HOME}`"));
        }
        Ok(self.place.document.path.parent().unwrap_or(Path::new("")).join(&self.value))
    }

    /// The path of a file that is read later, so that `check` finds a wrong one.
    pub fn readable_file(&self) -> Result<PathBuf, ConfigError> {
        self.file_contents().and_then(|_| self.path())
    }

    /// The error leaves the path out, since a key or a token may have been written in its place.
    pub fn file_contents(&self) -> Result<String, ConfigError> {
        std::fs::read_to_string(self.path()?).map_err(|error| {
            self.place.error(format!("cannot read this file ({error}): check its path, from the config's folder"))
        })
    }

    /// Where a byte of `value` comes from.
    pub fn place_of(&self, offset: usize) -> Place {
        self.place_of_written(match self.variables.iter().rfind(|(filled, _)| filled.start <= offset) {
            Some((filled, written)) if offset < filled.end => written.start,
            Some((filled, written)) => written.end + (offset - filled.end),
            None => offset,
        })
    }

    /// TOML's escapes only ever add characters, so the visible ASCII ones are found again in order.
    fn place_of_written(&self, offset: usize) -> Place {
        let file = self.place.document.text.as_bytes();
        if !matches!(file.get(self.place.offset), Some(b'"' | b'\'')) {
            return self.place.clone();
        }
        let mut found = self.place.offset;
        for byte in self.written.bytes().take(offset + 1).filter(u8::is_ascii_graphic) {
            found += file.iter().skip(found + 1).position(|other| *other == byte).map_or(0, |gap| gap + 1);
        }
        self.place.document.place(found)
    }
}

/// Whether `${name}` can be written in a config.
pub fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
