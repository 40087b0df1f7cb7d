//! `[[source]]`.

use super::definitions::table_name;
use super::error::{ConfigError, Place};
use super::section::Section;
use crate::Source;

const KEYS: [&str; 10] = [
    "name",
    "brokers",
    "topics",
    "table",
    "format",
    "group",
    "flush_interval",
    "max_batch_rows",
    "max_batch_bytes",
    "consumers",
];

/// The source, and the place where it names its table.
pub(super) fn read_source(section: &Section<'_>) -> Result<(Source, Place), ConfigError> {
    section.check_keys(&KEYS)?;
    let table = section.required_text("table")?;
    let name = section.text("name")?.unwrap_or_else(|| table.clone());
    if name.value.trim().is_empty() {
        return Err(name.place.error("the name is empty: give one, or leave it out to use the table's"));
    }
    let mut source = Source::new(name.value, table_name(&table)?);
    let list = |key| section.texts(key)?.filter(|list| !list.is_empty()).ok_or_else(|| section.missing(key));
    for brokers in list("brokers")? {
        source.add_brokers(&brokers.value).map_err(|error| brokers.place.error(error))?;
    }
    for topics in list("topics")? {
        source.add_topics(&topics.value).map_err(|error| topics.place.error(error))?;
    }
    if let Some(format) = section.text("format")? {
        Source::check_format(&format.value).map_err(|error| format.place.error(error))?;
    }
    if let Some(group) = section.text("group")? {
        source.set_group(&group.value).map_err(|error| group.place.error(error))?;
    }
    if let Some(text) = section.text("flush_interval")? {
        let interval = humantime::parse_duration(&text.value).map_err(|_| {
            text.place.error(format!("{:?} is not a duration: write it like \"500ms\" or \"2s\"", text.value))
        })?;
        source.set_flush_interval(interval).map_err(|error| text.place.error(error))?;
    }
    if let Some((rows, _)) = section.count("max_batch_rows")? {
        source.max_batch_rows = rows;
    }
    if let Some((bytes, _)) = section.count("max_batch_bytes")? {
        source.max_batch_bytes = bytes;
    }
    if let Some((consumers, place)) = section.count("consumers")? {
        source.set_consumers(consumers).map_err(|error| place.error(error))?;
    }
    Ok((source, table.place))
}
