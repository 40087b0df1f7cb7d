//! Chooses a table's time, its key and a first rollup.

use std::cmp::Reverse;

use rollhouse_formats::{ColumnType, quote_identifier};

use super::columns::{Column, Columns};
use super::{names, tolerated};

/// The virtual column that stands in where messages carry no time of their own.
pub const KAFKA_TIME: &str = "_timestamp";
const MAX_DIMENSIONS: usize = 2;
/// A rollup has a row for each hour and each combination of its dimensions.
const MAX_COMBINATIONS: usize = 2_000;
const MAX_MEASURED_COLUMNS: usize = 3;
/// Recent events are close together. Birthdays are not, and would scatter each batch over many partitions.
const MAX_EVENT_TIME_YEARS: i32 = 1;

pub struct Design {
    pub time: String,
    /// Those with the fewest values first.
    pub dimensions: Vec<String>,
    /// The alias of the rollup's time.
    pub hour: String,
    /// Each an expression and its alias.
    pub measures: Vec<(String, String)>,
}

/// Takes `Nullable` off the columns that it puts in the key.
pub fn design(columns: &mut Columns) -> Design {
    let is_complete = |column: &&Column| columns.rows - column.values.len() <= tolerated(columns.rows);
    let times = columns.kept.iter().filter(is_complete).filter(|column| is_event_time(column));
    let time = times.min_by_key(|column| names::event_time_rank(&column.name));
    let time = time.map_or(KAFKA_TIME, |column| &column.name).to_owned();
    let dimensions = dimensions(columns);

    let mut taken: Vec<String> = columns.kept.iter().map(|column| column.name.clone()).collect();
    taken.extend(columns.mapping.debezium_sign.clone());
    let mut alias = |wanted: &str| {
        let name = names::unused(wanted, taken.iter().map(String::as_str));
        taken.push(name.clone());
        name
    };
    let hour = alias("hour");
    let measures = measures(columns).into_iter().map(|(expression, wanted)| (expression, alias(&wanted))).collect();

    let in_key = |column: &&mut Column| column.name == time || dimensions.contains(&column.name);
    columns.kept.iter_mut().filter(in_key).for_each(Column::forbid_null);
    Design { time, dimensions, hour, measures }
}

fn is_event_time(column: &Column) -> bool {
    let mut years: Vec<i32> = column.values.iter().filter_map(|text| year_of(text)).collect();
    years.sort_unstable();
    let usual = &years[years.len() / 10..years.len() - years.len() / 10];
    let is_recent = match usual {
        [] => true,
        [first, ..] => *first >= 2000 && usual[usual.len() - 1] - first <= MAX_EVENT_TIME_YEARS,
    };
    matches!(column.ty.base(), ColumnType::DateTime(_) | ColumnType::DateTime64 { .. }) && is_recent
}

/// Of an epoch number in any unit, or of ISO 8601.
fn year_of(text: &str) -> Option<i32> {
    const SECONDS_PER_YEAR: f64 = 365.2425 * 86_400.0;
    let Ok(mut seconds) = text.parse::<f64>() else { return text.get(..4)?.parse().ok() };
    while seconds.is_finite() && seconds >= 1e11 {
        seconds /= 1e3;
    }
    Some((1970.0 + seconds / SECONDS_PER_YEAR) as i32)
}

fn dimensions(columns: &Columns) -> Vec<String> {
    let suits = |column: &&Column| {
        let is_repeated_category = names::suggests_category(&column.name) && column.distinct * 3 <= columns.rows;
        let is_label = matches!(column.ty, ColumnType::LowCardinality(_))
            || ((column.ty.is_integer() || *column.ty.base() == ColumnType::String) && is_repeated_category);
        is_label && column.distinct != 1 && column.values.len() == columns.rows && !names::suggests_actor(&column.name)
    };
    let mut candidates: Vec<_> = columns.kept.iter().filter(suits).collect();
    candidates.sort_by_key(|column| Reverse(names::suggests_category(&column.name)));
    let (mut chosen, mut combinations) = (Vec::new(), 1);
    for column in candidates {
        if chosen.len() < MAX_DIMENSIONS && combinations * column.distinct <= MAX_COMBINATIONS {
            combinations *= column.distinct;
            chosen.push(column);
        }
    }
    chosen.sort_by_key(|column| column.distinct);
    chosen.into_iter().map(|column| column.name.clone()).collect()
}

/// Only sums can take back what an update or a delete removes.
fn measures(columns: &Columns) -> Vec<(String, String)> {
    let sign = columns.mapping.debezium_sign.as_deref().map(quote_identifier);
    let mut measures = vec![match &sign {
        Some(sign) => (format!("sum({sign})"), "row_count".to_owned()),
        None => ("count()".to_owned(), "events".to_owned()),
    }];
    let is_actor = |column: &&Column| names::suggests_actor(&column.name) && !column.ty.is_composite();
    if let Some(column) = columns.kept.iter().find(is_actor).filter(|_| sign.is_none()) {
        measures.push((
            format!("uniq({})", quote_identifier(&column.name)),
            format!("{}_uniq", names::plain(&column.name)),
        ));
    }
    let is_quantity = |column: &&Column| column.ty.is_number() && !names::suggests_label(&column.name);
    for column in columns.kept.iter().filter(is_quantity).take(MAX_MEASURED_COLUMNS) {
        let (name, plain) = (quote_identifier(&column.name), names::plain(&column.name));
        match &sign {
            Some(sign) => measures.push((format!("sum({name} * {sign})"), format!("{plain}_sum"))),
            None => measures
                .extend(["sum", "avg"].map(|function| (format!("{function}({name})"), format!("{plain}_{function}")))),
        }
    }
    measures
}
