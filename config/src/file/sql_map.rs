//! Leads from an offset in a syntax tree back to a place in a file.

use rollhouse_sql::ErrorKind;

use super::error::{ConfigError, Place};
use super::text::Text;

#[derive(Clone)]
pub(crate) enum SqlMap {
    /// A statement of the schema file, which starts here. Offsets are into that file.
    Statement(Place),
    /// A TOML section, whose strings make one tree. Each is parsed at an offset of its own, beyond all before it.
    Section { header: Place, strings: Vec<(usize, Text)> },
}

impl SqlMap {
    pub fn section(header: Place) -> Self {
        Self::Section { header, strings: Vec::new() }
    }

    /// Gives a string of the section its offset. 0 is never given: it is that of nodes that were not parsed.
    pub fn add(&mut self, text: &Text) -> usize {
        let Self::Section { strings, .. } = self else { return 0 };
        let offset = strings.last().map_or(1, |(offset, text)| offset + text.value.len() + 1);
        strings.push((offset, text.clone()));
        offset
    }

    pub fn parse<T>(
        &mut self,
        text: &Text,
        parse: impl FnOnce(&str) -> rollhouse_sql::Result<T>,
    ) -> Result<T, ConfigError> {
        let offset = self.add(text);
        parse(&(" ".repeat(offset) + &text.value)).map_err(|error| self.error(error.at(offset)))
    }

    pub fn start(&self) -> &Place {
        match self {
            Self::Statement(start) | Self::Section { header: start, .. } => start,
        }
    }

    pub fn error(&self, error: rollhouse_sql::Error) -> ConfigError {
        let offset = error.offset.unwrap_or(0);
        let place = match self {
            Self::Statement(start) => start.document.place(offset.max(start.offset)),
            Self::Section { header, strings } => match strings.iter().rfind(|(start, _)| *start <= offset) {
                Some((start, text)) => text.place_of(offset - start),
                None => header.clone(),
            },
        };
        // A syntax error quotes what it found.
        if error.kind == ErrorKind::Syntax && matches!(self, Self::Statement(_)) && place.is_in_secret() {
            return place.error("this is not valid SQL: write settings as name = 'value', with commas between");
        }
        place.error(error)
    }
}
