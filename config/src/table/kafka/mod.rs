//! `ENGINE = Kafka`.

mod format;

use std::time::Duration;

use format::{DeclaredFormat, FormatSettings};
use rollhouse_sql::ast::{self, Literal, Setting};
use rollhouse_sql::{ErrorKind, Result, TableName};

use crate::secret::HIDDEN;
use crate::settings::{KAFKA_TUNING, check_tuning, count_value, flag_value, text_value, wrong_value};
use crate::source::connection::{MECHANISM, MECHANISMS, PASSWORD, PROTOCOL, PROTOCOLS, USER, choose};
use crate::source::{Cluster, SchemaFolder, csv_delimiter};
use crate::syntax::invalid_at;
use crate::{Registry, Secret, Source};

/// The first `POSITIONAL` may also be given as the engine's arguments, in this order.
const HONOURED: [&str; 18] = [
    "kafka_broker_list",
    "kafka_topic_list",
    "kafka_group_name",
    "kafka_format",
    "kafka_row_delimiter",
    "kafka_schema",
    "kafka_num_consumers",
    "kafka_max_block_size",
    "kafka_skip_broken_messages",
    "kafka_flush_interval_ms",
    "kafka_handle_error_mode",
    "format_schema",
    "format_csv_delimiter",
    REGISTRY_SETTING,
    "kafka_security_protocol",
    "kafka_sasl_mechanism",
    "kafka_sasl_username",
    PASSWORD_SETTING,
];
const POSITIONAL: usize = 9;
/// Flags that ask for what is always done.
pub(super) const ALWAYS_ON: [&str; 10] = [
    "input_format_avro_allow_missing_fields",
    "input_format_defaults_for_omitted_fields",
    "input_format_import_nested_json",
    "input_format_json_read_arrays_as_strings",
    "input_format_json_read_bools_as_numbers",
    "input_format_json_read_bools_as_strings",
    "input_format_json_read_numbers_as_strings",
    "input_format_json_read_objects_as_strings",
    "input_format_null_as_default",
    "input_format_skip_unknown_fields",
];
const REGISTRY_SETTING: &str = "format_avro_schema_registry_url";
const PASSWORD_SETTING: &str = "kafka_sasl_password";

/// What the statement alone says, which depends on no file and no variable. A config makes a `Source` of it.
#[derive(Clone, Debug, PartialEq)]
pub struct KafkaTable {
    /// Without its format, and without what a `[[cluster]]` adds.
    pub(crate) partial: Source,
    format: DeclaredFormat,
    /// What the table's declaration leaves out, by the position of its setting.
    secrets: Vec<(usize, Secret)>,
}

impl KafkaTable {
    pub(super) fn declare(table: &TableName, engine: &ast::Engine) -> Result<Self> {
        let (mut partial, mut format) = (Source::new(table.to_string(), table.clone()), FormatSettings::default());
        for setting in positional_settings(engine)?.iter().chain(&engine.settings) {
            apply(&mut partial, &mut format, setting).map_err(|error| error.at(setting.offset.0))?;
        }
        let secrets = engine.settings.iter().enumerate().filter_map(|(at, setting)| Some((at, secret_in(setting)?)));
        let missing = match &partial {
            Source { brokers, .. } if brokers.is_empty() => "kafka_broker_list = 'host:9092'",
            Source { topics, .. } if topics.is_empty() => "kafka_topic_list = 'topic'",
            _ => return Ok(Self { partial, format: format.finish()?, secrets: secrets.collect() }),
        };
        Err(ErrorKind::Invalid.error(format!("a Kafka table needs its brokers and topics: add SETTINGS {missing}")))
    }

    /// Puts a mark, or else the secret, where the table's `engine` has its secrets.
    pub(super) fn write_secrets(&self, engine: &mut ast::Engine, hidden: bool) {
        for (position, secret) in &self.secrets {
            let value = if hidden { HIDDEN } else { secret.expose() };
            engine.settings[*position].value = Literal::String(value.to_owned());
        }
    }

    pub(crate) fn complete(&self, clusters: &[Cluster], folder: &SchemaFolder) -> Result<Source> {
        let format = match &self.format {
            DeclaredFormat::Complete(format) => format.clone(),
            DeclaredFormat::InFile(file) => folder.load(file)?,
        };
        let mut source = Source { format, ..self.partial.clone() };
        if let Some(cluster) = Cluster::of(&source, clusters) {
            cluster.complete(&mut source)?;
        }
        source.connection.check()?;
        if source.needs_registry() && source.registry.is_none() {
            let message = format!("its format needs a registry: set {REGISTRY_SETTING}, or give its [[cluster]] one");
            return Err(ErrorKind::Invalid.error(message));
        }
        Ok(source)
    }
}

fn positional_settings(engine: &ast::Engine) -> Result<Vec<Setting>> {
    let setting = |(index, argument): (usize, &ast::Expr)| {
        let value = match argument {
            ast::Expr::Literal(value) if index < POSITIONAL => value.clone(),
            // The format may be a bare word.
            ast::Expr::Name(..) if HONOURED.get(index) == Some(&"kafka_format") => {
                Literal::String(argument.column_name())
            }
            _ => {
                let message =
                    "Kafka takes the arguments ('brokers', 'topics', 'group', 'format'): give all else as SETTINGS";
                return Err(invalid_at(argument, message));
            }
        };
        Ok(Setting { name: HONOURED[index].to_owned(), value, offset: engine.offset })
    };
    engine.arguments.iter().enumerate().map(setting).collect()
}

fn secret_in(setting: &Setting) -> Option<Secret> {
    let Literal::String(value) = &setting.value else { return None };
    let is_secret = setting.name == PASSWORD_SETTING || (setting.name == REGISTRY_SETTING && value.contains('@'));
    is_secret.then(|| Secret::new(value))
}

/// Unlike `text_value`, it never repeats the value.
fn secret_value(setting: &Setting) -> Result<&str> {
    let mistake = match &setting.value {
        Literal::String(value) if !value.contains(HIDDEN) => return Ok(value),
        Literal::String(_) => "is as SHOW CREATE prints it: write the real value",
        _ => "must be a string in single quotes",
    };
    Err(ErrorKind::Invalid.error(format!("`{}` {mistake}", setting.name)))
}

fn apply(source: &mut Source, format: &mut FormatSettings, setting: &Setting) -> Result<()> {
    let name = setting.name.as_str();
    let one_of = |accepted: &[&str]| {
        let value = text_value(setting)?;
        let is_accepted = accepted.iter().any(|accepted| accepted.eq_ignore_ascii_case(value));
        is_accepted.then_some(()).ok_or_else(|| wrong_value(setting, &format!("one of {accepted:?}")))
    };
    match name {
        "kafka_broker_list" => {
            source.brokers.clear();
            source.add_brokers(text_value(setting)?)?;
        }
        "kafka_topic_list" => {
            source.topics.clear();
            source.add_topics(text_value(setting)?)?;
        }
        "kafka_group_name" => source.set_group(text_value(setting)?)?,
        "kafka_num_consumers" => source.set_consumers(count_value(setting)?)?,
        // To ClickHouse, 0 and the empty string mean the default.
        "kafka_flush_interval_ms" | "kafka_max_block_size" if count_value(setting)? == 0 => {}
        "kafka_schema" | "format_schema" | REGISTRY_SETTING if secret_value(setting)?.is_empty() => {}
        "kafka_flush_interval_ms" => source.set_flush_interval(Duration::from_millis(count_value(setting)? as u64))?,
        "kafka_max_block_size" => source.max_batch_rows = count_value(setting)?,

        "kafka_format" => format.set_name(text_value(setting)?)?,
        "kafka_schema" | "format_schema" => format.schema = Some(text_value(setting)?.to_owned()),
        "format_csv_delimiter" => format.delimiter = Some(csv_delimiter(text_value(setting)?)?),
        REGISTRY_SETTING => source.registry = Some(Registry::from_url(secret_value(setting)?)?),

        "kafka_security_protocol" => source.connection.set(PROTOCOL, choose(name, secret_value(setting)?, &PROTOCOLS)?),
        "kafka_sasl_mechanism" => source.connection.set(MECHANISM, choose(name, secret_value(setting)?, &MECHANISMS)?),
        "kafka_sasl_username" => source.connection.set(USER, secret_value(setting)?),
        PASSWORD_SETTING => source.connection.set(PASSWORD, secret_value(setting)?),
        _ if name.starts_with("kafka_ssl_") => {
            let message = format!("the setting `{name}` is not supported: give `tls` to a [[cluster]] in the config");
            return Err(ErrorKind::Unsupported.error(message));
        }

        // Whatever these say, a bad message becomes a dead letter.
        "kafka_skip_broken_messages" | "input_format_allow_errors_num" => _ = count_value(setting)?,
        "kafka_handle_error_mode" => one_of(&["default", "stream", "dead_letter_queue"])?,
        // These are accepted where they ask for what is done anyway.
        "kafka_row_delimiter" => one_of(&["\n", "\0", ""])?,
        "date_time_input_format" => one_of(&["basic", "best_effort"])?,
        _ if ALWAYS_ON.contains(&name) => {
            flag_value(setting)?.then_some(()).ok_or_else(|| wrong_value(setting, "1"))?;
        }
        _ => check_tuning(setting, KAFKA_TUNING, &HONOURED)?,
    }
    Ok(())
}

#[cfg(test)]
mod tests;
