//! What a `[[source]]` says of its messages: their format, and which field fills which column.

use rollhouse_formats::{AvroFormat, Mapping, MessageFormat, ProtobufFormat, TextUnit};

use super::error::ConfigError;
use super::section::Section;
use super::text::Text;
use super::value::Value;
use crate::source::{SchemaEncoding, SchemaFile, csv_delimiter};

type Result<T> = std::result::Result<T, ConfigError>;

pub(super) const MAPPING_KEYS: [&str; 5] = ["format", "root", "paths", "time_formats", "debezium_sign"];
pub(super) const FORMAT_KEYS: [&str; 6] =
    ["schema_file", "message", "length_delimited", "container", "header", "delimiter"];

/// Each format, with the keys that it takes. JSON in a registry's framing needs no registry, but may name it.
const FORMATS: [(&str, &[&str]); 8] = [
    ("json", &["registry"]),
    ("avro", &["registry", "schema_file", "container"]),
    ("protobuf", &["registry", "schema_file", "message", "length_delimited"]),
    ("csv", &["header", "delimiter"]),
    ("tsv", &["header"]),
    ("raw", &[]),
    ("lines", &[]),
    ("json_text", &[]),
];

pub(super) fn read_format(section: &Section<'_>) -> Result<MessageFormat> {
    let (name, own_keys) = section.text("format")?.as_ref().map_or(Ok(FORMATS[0]), format_named)?;
    let foreign: Vec<_> = FORMAT_KEYS.into_iter().chain(["registry"]).filter(|key| !own_keys.contains(key)).collect();
    section.refuse_keys(&foreign, &format!("with the format {name}"))?;

    let flag = |key| section.read(key, Value::flag).map(Option::unwrap_or_default);
    if flag("container")? {
        section.refuse_keys(&["registry", "schema_file"], "with `container`")?;
        return Ok(MessageFormat::Avro(AvroFormat::Container));
    }
    if let Some(file) = section.text("schema_file")? {
        section.refuse_keys(&["registry"], "with `schema_file`")?;
        let (message, length_delimited) = (section.text("message")?.map(|text| text.value), flag("length_delimited")?);
        let encoding =
            if name == "avro" { SchemaEncoding::Avro } else { SchemaEncoding::Protobuf { message, length_delimited } };
        return SchemaFile { path: file.path()?, encoding }.load().map_err(|error| file.place.error(error));
    }
    section.refuse_keys(&["message", "length_delimited"], "without `schema_file`")?;
    let delimiter = |text: Text| csv_delimiter(&text.value).map_err(|error| text.place.error(error));
    Ok(match name {
        "avro" => MessageFormat::Avro(AvroFormat::Registry),
        "protobuf" => MessageFormat::Protobuf(ProtobufFormat::Registry),
        "csv" => MessageFormat::Csv {
            has_header: flag("header")?,
            delimiter: section.text("delimiter")?.map(delimiter).transpose()?,
        },
        "tsv" => MessageFormat::Tsv { has_header: flag("header")? },
        "raw" => MessageFormat::Raw(TextUnit::Message),
        "lines" => MessageFormat::Raw(TextUnit::Line),
        "json_text" => MessageFormat::Raw(TextUnit::JsonObject),
        _ => MessageFormat::Json,
    })
}

fn format_named(text: &Text) -> Result<(&'static str, &'static [&'static str])> {
    FORMATS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(&text.value)).ok_or_else(|| {
        let known = FORMATS.map(|(name, _)| name).join(", ");
        text.place.error(format!("the message format `{}` is not supported: use one of {known}", text.value))
    })
}

pub(super) fn read_mapping(section: &Section<'_>) -> Result<Mapping> {
    let time_formats = section.by_name("time_formats", Value::text)?;
    Ok(Mapping {
        root: section.read("root", Value::field_path)?.unwrap_or_default(),
        paths: section.by_name("paths", Value::field_path)?,
        time_formats: time_formats.into_iter().map(|(column, format)| (column, format.value)).collect(),
        debezium_sign: section.text("debezium_sign")?.map(|column| column.value),
    })
}
