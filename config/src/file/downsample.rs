//! `downsample`, `aggregates` and `time_column`.

use super::error::ConfigError;
use super::section::Section;
use super::sql_map::SqlMap;
use super::text::Text;
use super::value::Value;
use crate::Period;
use crate::downsample::{Downsample, Level, Mention, TREATMENTS};
use crate::source::connection::choose;

pub(super) fn read_downsample(section: &Section<'_>, map: &mut SqlMap) -> Result<Option<Downsample>, ConfigError> {
    let mut levels = Vec::new();
    for level in section.sections("downsample")? {
        level.check_keys(&["after", "to"])?;
        let to = level.required_text("to")?;
        levels.push(Level { after: period(&level.required_text("after")?)?, to: period(&to)?, offset: map.add(&to) });
    }
    if levels.is_empty() {
        return section.refuse_keys(&["aggregates", "time_column"], "without `downsample`").map(|()| None);
    }
    let time_column = section.text("time_column")?.map(|text| Mention { offset: map.add(&text), name: text.value });
    let mut aggregates = Vec::new();
    for (name, text) in section.by_name("aggregates", Value::text)? {
        let treatment = choose(&name, &text.value, &TREATMENTS).map_err(|error| {
            text.place.error(format!(
                "{error}, which stay right when a late row joins its bucket. For a count or an average, sum a column \
                 with DEFAULT 1; for any other aggregate, downsample a [[view]]"
            ))
        })?;
        aggregates.push((Mention { name, offset: map.add(&text) }, treatment));
    }
    Ok(Some(Downsample { levels, time_column, aggregates }))
}

fn period(text: &Text) -> Result<Period, ConfigError> {
    Period::parse(&text.value).ok_or_else(|| {
        text.place.error(format!("{:?} is not a period: write it like \"15m\", \"1h\", \"7d\" or \"1mo\"", text.value))
    })
}
