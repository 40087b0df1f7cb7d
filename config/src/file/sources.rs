//! `[[source]]` and `[[cluster]]`.

use super::connection::{self, read_connection, read_registry};
use super::definitions::table_name;
use super::error::{ConfigError, Place};
use super::messages::{FORMAT_KEYS, MAPPING_KEYS, read_format, read_mapping};
use super::section::Section;
use super::value::Value;
use crate::source::{Cluster, broker_addresses};
use crate::{Connection, Source};

type Result<T> = std::result::Result<T, ConfigError>;

const KEYS: [&str; 11] = [
    "name",
    "brokers",
    "topics",
    "table",
    "group",
    "start_at",
    "halt_on_gap",
    "flush_interval",
    "max_batch_rows",
    "max_batch_bytes",
    "consumers",
];

pub(super) fn read_cluster(section: &Section<'_>, earlier: &[Cluster]) -> Result<Cluster> {
    section.check_keys(&[&["brokers"][..], &connection::KEYS].concat())?;
    let mut brokers = Vec::new();
    for list in section.required("brokers")?.some_texts()? {
        for address in broker_addresses(&list.value).map_err(|error| list.place.error(error))? {
            if earlier.iter().any(|cluster| cluster.brokers.contains(&address)) {
                let (host, port) = address;
                return Err(list.place.error(format!("{host}:{port} is already in a [[cluster]]: remove it from one")));
            }
            brokers.push(address);
        }
    }
    Ok(Cluster {
        brokers,
        connection: read_connection(section, Connection::default())?,
        registry: read_registry(section)?,
    })
}

/// The source, and the place where it names its table.
pub(super) fn read_source(section: &Section<'_>, clusters: &[Cluster]) -> Result<(Source, Place)> {
    section.check_keys(&[&KEYS[..], &MAPPING_KEYS, &FORMAT_KEYS, &connection::KEYS].concat())?;
    let table = section.required_text("table")?;
    let name = section.text("name")?.unwrap_or_else(|| table.clone());
    if name.value.trim().is_empty() {
        return Err(name.place.error("the name is empty: give one, or leave it out to use the table's"));
    }
    let mut source = Source::new(name.value, table_name(&table)?);
    read_topics(section, &mut source)?;
    read_batching(section, &mut source)?;
    (source.format, source.mapping) = (read_format(section)?, read_mapping(section)?);

    let cluster = Cluster::of(&source, clusters);
    source.connection =
        read_connection(section, cluster.map(|cluster| cluster.connection.clone()).unwrap_or_default())?;
    source.registry = read_registry(section)?;
    if source.needs_registry() && source.registry.is_none() {
        let message = "this format needs its schemas: add `registry` or `schema_file`";
        let inherited = cluster.and_then(|cluster| cluster.registry.clone());
        let format = section.required("format")?;
        source.registry = Some(inherited.ok_or_else(|| format.place.error(message))?);
    }
    Ok((source, table.place))
}

fn read_topics(section: &Section<'_>, source: &mut Source) -> Result<()> {
    for brokers in section.required("brokers")?.some_texts()? {
        source.add_brokers(&brokers.value).map_err(|error| brokers.place.error(error))?;
    }
    for topics in section.required("topics")?.some_texts()? {
        source.add_topics(&topics.value).map_err(|error| topics.place.error(error))?;
    }
    if let Some(group) = section.text("group")? {
        source.set_group(&group.value).map_err(|error| group.place.error(error))?;
    }
    if let Some(start) = section.text("start_at")? {
        source.start_at = start.value.parse().map_err(|error| start.place.error(error))?;
    }
    source.halt_on_gap = section.read("halt_on_gap", Value::flag)?.unwrap_or_default();
    Ok(())
}

fn read_batching(section: &Section<'_>, source: &mut Source) -> Result<()> {
    if let Some(text) = section.text("flush_interval")? {
        let interval = humantime::parse_duration(&text.value).map_err(|_| {
            text.place.error(format!("{:?} is not a duration: write it like \"500ms\" or \"2s\"", text.value))
        })?;
        source.set_flush_interval(interval).map_err(|error| text.place.error(error))?;
    }
    if let Some(rows) = section.read("max_batch_rows", Value::count)? {
        source.max_batch_rows = rows;
    }
    if let Some(bytes) = section.read("max_batch_bytes", Value::count)? {
        source.max_batch_bytes = bytes;
    }
    if let Some(consumers) = section.get("consumers") {
        source.set_consumers(consumers.count()?).map_err(|error| consumers.place.error(error))?;
    }
    Ok(())
}
