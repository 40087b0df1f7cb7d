//! The `[[source]]` section.

use anyhow::{Context, Result, anyhow};
use rollhouse_config::{Config, Source};
use rollhouse_formats::{AvroFormat, Mapping, MessageFormat, ProtobufFormat};

use super::document::commented;
use super::toml::{path_from, string};
use super::{Arguments, names};

/// The source as `serve` will see it, but for its format.
pub fn for_sampling(arguments: &Arguments) -> Result<Source> {
    let text = section(arguments, &MessageFormat::Json, &Mapping::default())?.join("\n");
    // The error's place would be in a file that the user has never seen.
    let config = Config::parse(&text, &arguments.output)
        .map_err(|error| anyhow!("the flags give a source that is not valid: {}", error.message))?;
    config.sources.into_iter().next().context("the flags describe no source")
}

pub fn section(arguments: &Arguments, format: &MessageFormat, mapping: &Mapping) -> Result<Vec<String>> {
    let mut lines = vec![
        "[[source]]".to_owned(),
        format!("topics = [{}]", string(&arguments.topic)),
        format!("table = {}", string(&names::plain(&arguments.topic))),
        format!("brokers = {}", string(&arguments.brokers)),
    ];
    lines.extend(arguments.connection.broker_keys(&arguments.output)?);
    lines.extend(format_keys(arguments, format)?);
    if !mapping.root.is_empty() {
        lines.push(commented(&format!("root = {}", string(&mapping.root.join("."))), "the field that holds the row"));
    }
    if let Some(sign) = &mapping.debezium_sign {
        lines
            .push(commented(&format!("debezium_sign = {}", string(sign)), "the messages are Debezium's change events"));
    }
    lines.push(commented("# start_at = \"latest\"", "without this, the topic is read from its beginning"));
    Ok(lines)
}

fn format_keys(arguments: &Arguments, format: &MessageFormat) -> Result<Vec<String>> {
    let registry = arguments.registry.iter().map(|url| arguments.connection.registry_keys(url, &arguments.output));
    let registry = registry.collect::<Result<Vec<_>>>()?.concat();
    let (name, keys) = match (format, &arguments.proto) {
        (MessageFormat::Protobuf(ProtobufFormat::Files { message, length_delimited, .. }), Some(file)) => {
            let mut keys = vec![
                format!("schema_file = {}", path_from(&arguments.output, file)?),
                format!("message = {}", string(message)),
            ];
            keys.extend(length_delimited.then(|| "length_delimited = true".to_owned()));
            ("protobuf", keys)
        }
        (MessageFormat::Protobuf(_), _) => ("protobuf", registry),
        (MessageFormat::Avro(AvroFormat::Container), _) => ("avro", vec!["container = true".to_owned()]),
        (MessageFormat::Avro(_), _) => ("avro", registry),
        (MessageFormat::Raw(_), _) => ("raw", Vec::new()),
        _ => ("json", registry),
    };
    Ok([vec![format!("format = \"{name}\"")], keys].concat())
}
