//! `ENGINE = Kafka`.

use std::time::Duration;

use rollhouse_sql::ast::{self, Literal, Setting};
use rollhouse_sql::{Error, ErrorKind, Result, TableName};

use crate::Source;
use crate::settings::{KAFKA_TUNING, check_tuning, count_value, flag_value, text_value, wrong_value};
use crate::syntax::invalid_at;

/// The first four may also be given as the engine's arguments, in this order.
const HONOURED: [&str; 9] = [
    "kafka_broker_list",
    "kafka_topic_list",
    "kafka_group_name",
    "kafka_format",
    "kafka_flush_interval_ms",
    "kafka_max_block_size",
    "kafka_num_consumers",
    "kafka_skip_broken_messages",
    "kafka_handle_error_mode",
];
const POSITIONAL: usize = 4;

pub(super) fn declare(table: &TableName, engine: &ast::Engine) -> Result<Source> {
    let mut source = Source::new(table.to_string(), table.clone());
    for setting in positional_settings(engine)?.iter().chain(&engine.settings) {
        apply(&mut source, setting).map_err(|error| error.at(setting.offset.0))?;
    }
    let missing = match &source {
        Source { brokers, .. } if brokers.is_empty() => "kafka_broker_list = 'host:9092'",
        Source { topics, .. } if topics.is_empty() => "kafka_topic_list = 'topic'",
        _ => return Ok(source),
    };
    Err(ErrorKind::Invalid.error(format!("a Kafka table needs its brokers and topics: add SETTINGS {missing}")))
}

fn positional_settings(engine: &ast::Engine) -> Result<Vec<Setting>> {
    let setting = |(index, argument): (usize, &ast::Expr)| {
        let value = match argument {
            ast::Expr::Literal(value) if index < POSITIONAL => value.clone(),
            // The format may be a bare word.
            ast::Expr::Name(..) if index + 1 == POSITIONAL => Literal::String(argument.column_name()),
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

fn apply(source: &mut Source, setting: &Setting) -> Result<()> {
    let one_of = |accepted: &[&str]| {
        let value = text_value(setting)?;
        let is_accepted = accepted.iter().any(|accepted| accepted.eq_ignore_ascii_case(value));
        is_accepted.then_some(()).ok_or_else(|| wrong_value(setting, &format!("one of {accepted:?}")))
    };
    match setting.name.as_str() {
        "kafka_broker_list" => {
            source.brokers.clear();
            source.add_brokers(text_value(setting)?)
        }
        "kafka_topic_list" => {
            source.topics.clear();
            source.add_topics(text_value(setting)?)
        }
        "kafka_group_name" => source.set_group(text_value(setting)?),
        "kafka_format" => Source::check_format(text_value(setting)?),
        "kafka_num_consumers" => source.set_consumers(count_value(setting)?),
        // To ClickHouse, 0 means the default.
        "kafka_flush_interval_ms" | "kafka_max_block_size" if count_value(setting)? == 0 => Ok(()),
        "kafka_flush_interval_ms" => source.set_flush_interval(Duration::from_millis(count_value(setting)? as u64)),
        "kafka_max_block_size" => count_value(setting).map(|rows| source.max_batch_rows = rows),
        // Whatever these say, a bad message becomes a dead letter.
        "kafka_skip_broken_messages" => count_value(setting).map(drop),
        "kafka_handle_error_mode" => one_of(&["default", "stream", "dead_letter_queue"]),
        // These are accepted where they ask for what is done anyway.
        "kafka_row_delimiter" => one_of(&["\n", ""]),
        "date_time_input_format" => one_of(&["basic", "best_effort"]),
        "input_format_skip_unknown_fields" | "input_format_null_as_default" => {
            flag_value(setting)?.then_some(()).ok_or_else(|| wrong_value(setting, "1"))
        }
        "kafka_security_protocol" => one_of(&["plaintext"]).map_err(|_| unsupported(setting, SECURITY)),
        name if name.starts_with("kafka_sasl_") || name.starts_with("kafka_ssl_") => {
            Err(unsupported(setting, SECURITY))
        }
        "format_avro_schema_registry_url" | "kafka_schema" => Err(unsupported(setting, "only JSON messages are read")),
        _ => check_tuning(setting, KAFKA_TUNING, &HONOURED),
    }
}

const SECURITY: &str = "brokers are reached without TLS or SASL, so use a plaintext listener";

/// Leaves the value out, since it may be a secret.
fn unsupported(setting: &Setting, reason: &str) -> Error {
    ErrorKind::Unsupported.error(format!("the setting `{}` is not supported: {reason}", setting.name))
}
