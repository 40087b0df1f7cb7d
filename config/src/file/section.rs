//! Reads typed values out of a TOML table, and says where a wrong one is.

use rollhouse_sql::suggestion;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::error::{ConfigError, Place};
use super::text::{Environment, Text};

type Result<T> = std::result::Result<T, ConfigError>;

#[derive(Clone)]
pub(super) struct Section<'a> {
    /// Such as `[[table]]`.
    title: String,
    pub place: Place,
    entries: &'a DeTable<'a>,
    environment: Environment<'a>,
}

impl<'a> Section<'a> {
    pub fn root(place: Place, entries: &'a DeTable<'a>, environment: Environment<'a>) -> Self {
        Self { title: "the top of the file".to_owned(), place, entries, environment }
    }

    pub fn check_keys(&self, known: &[&str]) -> Result<()> {
        let Some(key) = self.entries.keys().find(|key| !known.contains(&key.get_ref().as_ref())) else { return Ok(()) };
        let remedy = match key.get_ref().as_ref() {
            "schema" => "; move it above the first section".to_owned(),
            typed => suggestion(typed, known),
        };
        let (title, known) = (&self.title, known.join(", "));
        Err(self.place_of(key).error(format!("unknown key `{}`: {title} takes {known}{remedy}", key.get_ref())))
    }

    /// `[key]`.
    pub fn section(&self, key: &str) -> Result<Option<Self>> {
        let section = |value| self.child(format!("[{key}]"), value).ok_or_else(|| self.wrong(key, value, "a table"));
        self.entries.get(key).map(section).transpose()
    }

    /// Each `[[key]]`.
    pub fn sections(&self, key: &str) -> Result<Vec<Self>> {
        let Some(value) = self.entries.get(key) else { return Ok(Vec::new()) };
        let wrong = |value| self.wrong(key, value, &format!("written as [[{key}]], with double brackets"));
        let items = value.get_ref().as_array().ok_or_else(|| wrong(value))?;
        items.iter().map(|item| self.child(format!("[[{key}]]"), item).ok_or_else(|| wrong(item))).collect()
    }

    pub fn text(&self, key: &str) -> Result<Option<Text>> {
        self.entries.get(key).map(|value| self.expand(key, value)).transpose()
    }

    pub fn required_text(&self, key: &str) -> Result<Text> {
        self.text(key)?.ok_or_else(|| self.missing(key))
    }

    /// A list of strings, or one string.
    pub fn texts(&self, key: &str) -> Result<Option<Vec<Text>>> {
        let texts = |value: &Spanned<DeValue<'_>>| match value.get_ref() {
            DeValue::Array(items) => items.iter().map(|item| self.expand(key, item)).collect(),
            _ => Ok(vec![self.expand(key, value)?]),
        };
        self.entries.get(key).map(texts).transpose()
    }

    /// A number above 0. It may be in quotes, so that it can come from the environment.
    pub fn count(&self, key: &str) -> Result<Option<(usize, Place)>> {
        let Some(value) = self.entries.get(key) else { return Ok(None) };
        let count = match value.get_ref() {
            DeValue::Integer(integer) => usize::from_str_radix(integer.as_str(), integer.radix()).ok(),
            DeValue::String(_) => self.expand(key, value)?.value.trim().parse().ok(),
            _ => None,
        };
        let count = count.filter(|count| *count > 0).ok_or_else(|| self.wrong(key, value, "a whole number above 0"))?;
        Ok(Some((count, self.place_of(value))))
    }

    /// Every key with its string, in written order. TOML reads the key `a.b` as a nested table; it is `a.b` again here.
    pub fn named_texts(&self) -> Result<Vec<(String, Text)>> {
        let mut named = Vec::new();
        for (key, value) in self.entries {
            let key = key.get_ref();
            match self.child(self.title.clone(), value) {
                // The span of an inline table starts at its brace, and that is no dotted key.
                Some(nested) if !self.place.document.text[value.span().start..].starts_with('{') => {
                    named.extend(nested.named_texts()?.into_iter().map(|(name, text)| (format!("{key}.{name}"), text)));
                }
                _ => named.push((key.to_string(), self.expand(key, value)?)),
            }
        }
        named.sort_by_key(|(_, text)| text.place.offset);
        Ok(named)
    }

    pub fn missing(&self, key: &str) -> ConfigError {
        self.place.error(format!("this {} has no `{key}`: add it", self.title))
    }

    fn child(&self, title: String, value: &'a Spanned<DeValue<'a>>) -> Option<Self> {
        let entries = value.get_ref().as_table()?;
        Some(Self { title, place: self.place_of(value), entries, environment: self.environment })
    }

    fn expand(&self, key: &str, value: &Spanned<DeValue<'_>>) -> Result<Text> {
        let written = value.get_ref().as_str().ok_or_else(|| self.wrong(key, value, "a string, in quotes"))?;
        Text::expand(written, self.place_of(value), self.environment)
    }

    fn wrong(&self, key: &str, value: &Spanned<DeValue<'_>>, expected: &str) -> ConfigError {
        self.place_of(value).error(format!("`{key}` must be {expected}"))
    }

    fn place_of<T>(&self, spanned: &Spanned<T>) -> Place {
        self.place.document.place(spanned.span().start)
    }
}
