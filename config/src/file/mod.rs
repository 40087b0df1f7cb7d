//! `rollhouse.toml` and its schema file.

mod definitions;
mod error;
mod section;
mod sources;
mod sql_map;
mod text;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use definitions::{Definition, Wanted};
pub use error::ConfigError;
use error::{Document, Place};
use section::Section;
use text::{Environment, Text};
use toml::de::DeTable;

use crate::{Change, Schema, Source};

/// The default stands for no file at all, whose plan changes nothing. An empty file, in contrast, wants nothing.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub listen: Option<SocketAddr>,
    /// A relative path has been joined to the file's folder.
    pub data_dir: Option<PathBuf>,
    pub sources: Vec<Source>,
    source_places: Vec<Place>,
    wanted: Option<Vec<Wanted>>,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let document =
            Document::read(path).map_err(|message| ConfigError { path: path.into(), line: None, message })?;
        Self::read(&document, &process_environment)
    }

    /// Finds the mistakes that do not depend on what is stored; `plan` finds the rest.
    /// `path` names the file in errors, and other paths are relative to its folder.
    pub fn parse(text: &str, path: &Path) -> Result<Self, ConfigError> {
        Self::read(&Document::new(path, text), &process_environment)
    }

    /// What it takes to get from the stored definitions to the wanted ones.
    pub fn plan(&self, stored: &Schema) -> Result<Change, ConfigError> {
        let Some(wanted) = &self.wanted else { return Ok(Change::none(stored)) };
        let change = crate::plan::plan(wanted, stored)?;
        for (source, place) in self.sources.iter().zip(&self.source_places) {
            change.schema.check_source(source).map_err(|error| place.error(error))?;
        }
        Ok(change)
    }

    fn read(document: &Arc<Document>, environment: Environment<'_>) -> Result<Self, ConfigError> {
        let entries = DeTable::parse(&document.text).map_err(|error| {
            let place = document.place(error.span().map_or(0, |span| span.start));
            place.error(format!("this is not valid TOML: {}", error.message()))
        })?;
        let root = Section::root(document.place(0), entries.get_ref(), environment);
        root.check_keys(&["schema", "server", "storage", "source", "table", "view"])?;

        let mut config = Self::default();
        if let Some(server) = root.section("server")? {
            server.check_keys(&["listen"])?;
            config.listen = server.text("listen")?.as_ref().map(listen_address).transpose()?;
        }
        if let Some(storage) = root.section("storage")? {
            storage.check_keys(&["data_dir"])?;
            config.data_dir = storage.text("data_dir")?.as_ref().map(path_beside).transpose()?;
        }
        for section in root.sections("source")? {
            let (source, place) = sources::read_source(&section)?;
            source.check_against(&config.sources).map_err(|error| section.place.error(error))?;
            config.sources.push(source);
            config.source_places.push(place);
        }
        config.wanted = Some(read_definitions(&root)?);
        Ok(config)
    }
}

fn read_definitions(root: &Section<'_>) -> Result<Vec<Wanted>, ConfigError> {
    let mut wanted = Vec::new();
    if let Some(text) = root.text("schema")? {
        let path = path_beside(&text)?;
        let unreadable = |reason| text.place.error(format!("cannot read {}: {reason}", path.display()));
        wanted = definitions::read_schema_file(&Document::read(&path).map_err(unreadable)?)?;
    }
    for section in root.sections("table")? {
        wanted.push(definitions::read_table(&section)?);
    }
    for section in root.sections("view")? {
        wanted.push(definitions::read_view(&section)?);
    }
    Ok(wanted)
}

fn process_environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

fn listen_address(text: &Text) -> Result<SocketAddr, ConfigError> {
    let numeric = text.value.strip_prefix("localhost:").map(|port| format!("127.0.0.1:{port}"));
    numeric.as_ref().unwrap_or(&text.value).parse().map_err(|_| {
        text.place.error(format!("{:?} is not an IP address and port: write it like \"127.0.0.1:8123\"", text.value))
    })
}

/// So that a config means the same from any working directory.
fn path_beside(text: &Text) -> Result<PathBuf, ConfigError> {
    if text.value.is_empty() {
        return Err(text.place.error("the path is empty: give one, or remove the key"));
    }
    Ok(text.place.document.path.parent().unwrap_or(Path::new("")).join(&text.value))
}

#[cfg(test)]
mod tests;
