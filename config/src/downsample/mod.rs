//! Lowers `downsample = [...]` to `TTL ... GROUP BY` rules, which are then validated like written ones.

use rollhouse_sql::ast::{Expr, Offset, TtlAction, TtlRule};
use rollhouse_sql::{ErrorKind, Result};

use crate::table::is_state;
use crate::{Period, Schema, Table};

pub(crate) const TREATMENTS: [&str; 5] = ["sum", "min", "max", "first", "key"];

#[derive(Clone, Debug)]
pub(crate) struct Downsample {
    /// At least one.
    pub levels: Vec<Level>,
    pub time_column: Option<Mention>,
    /// Each with one of `TREATMENTS`.
    pub aggregates: Vec<(Mention, &'static str)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Level {
    pub after: Period,
    pub to: Period,
    pub offset: usize,
}

/// A column's name, and where it was written.
#[derive(Clone, Debug)]
pub(crate) struct Mention {
    pub name: String,
    pub offset: usize,
}

impl Downsample {
    /// The views of `schema` say how finely the table's times are told apart to begin with.
    pub fn rules(&self, table: &Table, schema: &Schema) -> Result<Vec<TtlRule>> {
        let start = self.levels.first().map_or(0, |level| level.offset);
        let time = self.time_column(table, schema).map_err(|error| error.at(start))?;
        self.check_levels(schema.resolution(table, time).period)?;
        let treatments = self.treatments(table, time).map_err(|error| error.at(start))?;
        Ok(self.levels.iter().map(|level| level.rule(&table.columns[time].name, &treatments)).collect())
    }

    fn time_column(&self, table: &Table, schema: &Schema) -> Result<usize> {
        let is_time = |column: &usize| table.columns[*column].ty.is_temporal();
        if let Some(mention) = &self.time_column {
            let message = format!("`{}` is not a date or time: name a column that is", mention.name);
            return Some(mention.resolve(table)?)
                .filter(is_time)
                .ok_or_else(|| ErrorKind::Type.error(message).at(mention.offset));
        }
        let times = (0..table.columns.len()).filter(|column| is_time(column) && table.is_in_key(*column));
        let mut times: Vec<_> = times.map(|column| (schema.resolution(table, column).period, column)).collect();
        times.sort();
        match times[..] {
            [(_, only)] => Ok(only),
            [(finest, column), (next, _), ..] if finest < next => Ok(column),
            _ => Err(ErrorKind::Invalid.error("the keys do not say which column is the time: add `time_column`")),
        }
    }

    fn check_levels(&self, stored: Period) -> Result<()> {
        let (mut finer, mut earlier) = (stored, 0);
        for Level { after, to, offset } in &self.levels {
            let mistake = if after.nominal_seconds() <= earlier {
                format!("{after} is no later than the level before: list the levels from young to old")
            } else if to.nominal_seconds() <= finer.nominal_seconds() {
                format!("by then the rows are in buckets of {finer}, so {to} gains nothing: choose wider ones")
            } else if !to.is_made_of(finer) {
                format!("a bucket of {to} is not made of whole buckets of {finer}: choose widths that nest")
            } else {
                (finer, earlier) = (*to, after.nominal_seconds());
                continue;
            };
            return Err(ErrorKind::Invalid.error(mistake).at(*offset));
        }
        Ok(())
    }

    /// For each column but the time, one of `TREATMENTS`. Those that the rule need not name are left out.
    fn treatments<'a>(&self, table: &'a Table, time: usize) -> Result<Vec<(&'a str, &'static str)>> {
        for (mention, treatment) in &self.aggregates {
            let column = mention.resolve(table)?;
            let mistake = match *treatment {
                _ if column == time => "is the time, which becomes the start of its bucket",
                "first" | "key" if table.folded_by(column).is_some() || is_state(&table.columns[column].ty) => {
                    "is merged by its type or by the engine"
                }
                _ => continue,
            };
            let message = format!("`{}` {mistake}: take it out of `aggregates`", mention.name);
            return Err(ErrorKind::Invalid.error(message).at(mention.offset));
        }
        let mut treatments = Vec::new();
        for (index, column) in table.columns.iter().enumerate().filter(|(index, _)| *index != time) {
            match self.aggregates.iter().find(|(mention, _)| mention.name == column.name) {
                Some((_, treatment)) => treatments.push((column.name.as_str(), *treatment)),
                None if table.is_in_key(index) => treatments.push((&column.name, "key")),
                None if table.folds_rows() || is_state(&column.ty) || column.is_materialized() => {}
                None => {
                    return Err(ErrorKind::Invalid.error(format!(
                        "downsampling has to know what becomes of `{}`: add it to `aggregates`, \
                         as one of {TREATMENTS:?}",
                        column.name
                    )));
                }
            }
        }
        Ok(treatments)
    }
}

impl Level {
    fn rule(&self, time: &str, treatments: &[(&str, &str)]) -> TtlRule {
        let column = |name: &str| Expr::Name(vec![name.to_owned()], Offset(self.offset));
        let bucket = Expr::call("toStartOfInterval", vec![column(time), self.to.interval()]);
        // From the bucket's end, so that all its rows are due together and it is rewritten once.
        let end = Expr::call("plus", vec![bucket.clone(), self.to.interval()]);
        let expires = Expr::call("plus", vec![end, self.after.interval()]);

        let keys = treatments.iter().filter(|(_, treatment)| *treatment == "key").map(|(name, _)| column(name));
        let keys = keys.chain([bucket.clone()]).collect();
        let aggregated = treatments.iter().filter(|(_, treatment)| !matches!(*treatment, "key" | "first"));
        let set = aggregated.map(|&(name, function)| (name.to_owned(), Expr::call(function, vec![column(name)])));
        let set = [(time.to_owned(), bucket)].into_iter().chain(set).collect();
        TtlRule { expires, action: TtlAction::GroupBy { keys, set }, filter: None }
    }
}

impl Mention {
    fn resolve(&self, table: &Table) -> Result<usize> {
        table.column_index(&self.name).ok_or_else(|| {
            let message = format!("there is no column `{}`{}", self.name, table.column_suggestion(&self.name));
            ErrorKind::UnknownColumn.error(message).at(self.offset)
        })
    }
}

#[cfg(test)]
mod tests;
