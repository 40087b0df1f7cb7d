//! Reads one TOML value as a type, and says where a wrong one is.

use toml::Spanned;
use toml::de::DeValue;

use super::error::{ConfigError, Place};
use super::section::Section;
use super::text::{Environment, Text};
use crate::Secret;

type Result<T> = std::result::Result<T, ConfigError>;

pub(super) struct Value<'a> {
    pub key: String,
    pub place: Place,
    pub written: &'a DeValue<'a>,
    pub environment: Environment<'a>,
}

impl<'a> Value<'a> {
    pub fn text(&self) -> Result<Text> {
        let written = self.written.as_str().ok_or_else(|| self.wrong("a string, in quotes"))?;
        Text::expand(written, self.place.clone(), self.environment)
    }

    /// A list of strings, or one string.
    pub fn texts(&self) -> Result<Vec<Text>> {
        self.items().map_or_else(|| Ok(vec![self.text()?]), |items| items.iter().map(Self::text).collect())
    }

    /// The same, but never none.
    pub fn some_texts(&self) -> Result<Vec<Text>> {
        Some(self.texts()?).filter(|texts| !texts.is_empty()).ok_or_else(|| self.wrong("a list of at least one"))
    }

    /// A string, a number or a flag, as it is spelled.
    pub fn scalar(&self) -> Result<Text> {
        match self.written {
            DeValue::String(_) => self.text(),
            _ => {
                let spelling = self.spelling()?.ok_or_else(|| self.wrong("a string, a number, true or false"))?;
                Text::expand(&spelling, self.place.clone(), self.environment)
            }
        }
    }

    pub fn count(&self) -> Result<usize> {
        self.parsed(|count| *count > 0, "a whole number above 0")
    }

    pub fn share(&self) -> Result<f64> {
        self.parsed(|share| (0.0..=1.0).contains(share), "a number from 0 to 1")
    }

    pub fn flag(&self) -> Result<bool> {
        self.parsed(|_| true, "true or false")
    }

    /// `"a.b"` or `["a", "b"]`.
    pub fn field_path(&self) -> Result<Vec<String>> {
        let names: Vec<String> = match self.written {
            DeValue::Array(_) => self.texts()?.into_iter().map(|name| name.value).collect(),
            _ => self.text()?.value.split('.').map(str::to_owned).collect(),
        };
        let is_path = !names.is_empty() && !names.iter().any(String::is_empty);
        is_path.then_some(names).ok_or_else(|| self.wrong("a path such as \"user.address.city\""))
    }

    /// A single value, or `{ file = "path" }`.
    pub fn secret(&self) -> Result<Secret> {
        let secret = match self.table(format!("`{}`", self.key)) {
            // An editor or `echo` ends the file with a line break.
            Some(table) => Some(table.secret_file()?.file_contents()?.trim_end_matches(['\r', '\n']).to_owned()),
            None => self.spelling()?,
        };
        // librdkafka would cut the value at a zero byte.
        let usable = secret.filter(|secret| !secret.is_empty() && !secret.contains('\0'));
        usable.map(Secret::new).ok_or_else(|| self.wrong("a string or { file = \"path\" }, and not empty"))
    }

    pub fn table(&self, title: String) -> Option<Section<'a>> {
        Some(Section::new(title, self.place.clone(), self.written.as_table()?, self.environment))
    }

    pub fn items(&self) -> Option<Vec<Self>> {
        let item = |item: &'a Spanned<DeValue<'a>>| Self {
            key: self.key.clone(),
            place: self.place.document.place(item.span().start),
            written: item.get_ref(),
            environment: self.environment,
        };
        Some(self.written.as_array()?.iter().map(item).collect())
    }

    pub fn wrong(&self, expected: &str) -> ConfigError {
        self.place.error(format!("`{}` must be {expected}", self.key))
    }

    /// A number or a flag may be in quotes, so that it can come from the environment.
    fn parsed<T: std::str::FromStr>(&self, fits: impl Fn(&T) -> bool, expected: &str) -> Result<T> {
        self.spelling()?.and_then(|text| text.trim().parse().ok()).filter(fits).ok_or_else(|| self.wrong(expected))
    }

    /// Of a single value.
    fn spelling(&self) -> Result<Option<String>> {
        Ok(match self.written {
            DeValue::String(_) => Some(self.text()?.value),
            DeValue::Integer(whole) => i64::from_str_radix(whole.as_str(), whole.radix()).ok().map(|n| n.to_string()),
            DeValue::Float(float) => Some(float.as_str().to_owned()),
            DeValue::Boolean(flag) => Some(flag.to_string()),
            _ => None,
        })
    }
}
