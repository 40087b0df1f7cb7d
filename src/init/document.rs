//! The text of the config.

use rollhouse_formats::quote_identifier;

use super::columns::Columns;
use super::design::{Design, KAFKA_TIME};
use super::toml::{key, lines, one_line, string};

/// Where the comments that follow settings start.
const COMMENT_COLUMN: usize = 44;
const MAX_LISTED_LEFT_OUT: usize = 20;

pub struct Document<'a> {
    pub table: &'a str,
    /// What the columns were inferred from.
    pub evidence: String,
    /// The `[[source]]` section.
    pub source: Vec<String>,
    pub columns: &'a Columns,
    pub design: &'a Design,
}

pub fn rollup_name(table: &str) -> String {
    format!("{table}_hourly")
}

pub fn commented(setting: &str, comment: &str) -> String {
    format!("{setting:<0$} # {1}", COMMENT_COLUMN - 1, one_line(comment))
}

impl Document<'_> {
    pub fn text(&self) -> String {
        let sections = [self.opening(), self.source.clone(), self.table(), self.column_list(), self.rollup()];
        sections.map(|lines| lines.join("\n") + "\n").join("\n")
    }

    fn opening(&self) -> Vec<String> {
        vec![
            format!("# Written by `rollhouse init`. {}", one_line(&self.evidence)),
            "# It runs as it is, but the types, the key and the rollup are guesses. They are easiest to change now."
                .into(),
            String::new(),
            "[server]".into(),
            "listen = \"127.0.0.1:8123\"".into(),
            String::new(),
            "[storage]".into(),
            commented("data_dir = \"data\"", "relative to this file"),
        ]
    }

    fn table(&self) -> Vec<String> {
        let time = quote_identifier(&self.design.time);
        let key = self.design.dimensions.iter().chain([&self.design.time]).map(|name| string(&quote_identifier(name)));
        vec![
            "# The raw rows.".into(),
            "[[table]]".into(),
            format!("name = {}", string(self.table)),
            commented(
                &format!("order_by = [{}]", key.collect::<Vec<_>>().join(", ")),
                "queries that filter on the first of these read the least",
            ),
            format!("partition_by = {}", string(&format!("toYYYYMM({time})"))),
            commented(
                &format!("# ttl = {}", string(&format!("{time} + INTERVAL 90 DAY"))),
                "without this, rows are kept for ever",
            ),
        ]
    }

    fn column_list(&self) -> Vec<String> {
        let Columns { kept, left_out, mapping, rows } = self.columns;
        let column = |name: &str, ty: &str| format!("{} = {}", key(name), string(ty));
        let mut list = vec!["[table.columns]".to_owned()];
        if self.design.time == KAFKA_TIME {
            list.push(commented(
                &column(KAFKA_TIME, "DateTime64(3)"),
                "Kafka's timestamp, for want of a field with the time",
            ));
        }
        for kept in kept {
            let (line, given) = (column(&kept.name, &kept.ty.to_string()), kept.values.len());
            list.push(match kept.distinct {
                0 => line,
                distinct if given == *rows => commented(&line, &format!("{distinct} distinct")),
                distinct => commented(&line, &format!("{distinct} distinct, in {given} of {rows} rows")),
            });
        }
        list.extend(mapping.debezium_sign.iter().map(|sign| {
            commented(&column(sign, "Int8"), "1 for a row that came, and -1 for one that was changed or deleted")
        }));
        let listed = left_out.iter().take(MAX_LISTED_LEFT_OUT);
        list.extend(listed.map(|(name, reason)| format!("# The field {} is left out: {reason}.", key(name))));
        if left_out.len() > MAX_LISTED_LEFT_OUT {
            list.push(format!("# So are {} more.", left_out.len() - MAX_LISTED_LEFT_OUT));
        }
        list
    }

    fn rollup(&self) -> Vec<String> {
        let Design { time, dimensions, hour, measures } = self.design;
        let dimensions = || dimensions.iter().map(|name| format!(", {}", quote_identifier(name))).collect::<String>();
        let mut select = vec![format!("SELECT toStartOfHour({}) AS {hour}{},", quote_identifier(time), dimensions())];
        for (index, (expression, alias)) in measures.iter().enumerate() {
            select.push(format!("       {expression} AS {alias}{}", if index + 1 < measures.len() { "," } else { "" }));
        }
        select.push(format!("FROM {}", quote_identifier(self.table)));
        select.push(format!("GROUP BY {hour}{}", dimensions()));
        let name = rollup_name(self.table);
        vec![
            format!(
                "# A rollup is kept current as rows arrive, and outlives them. Read it at /v1/rollups/{name}?step=1h"
            ),
            "[[view]]".into(),
            format!("name = {}", string(&name)),
            format!("select = {}", lines(&select)),
            format!("# ttl = \"{hour} + INTERVAL 2 YEAR\""),
        ]
    }
}
