//! The sort and partition keys of a rollup, where the user has chosen none.

use std::cmp::Reverse;

use rollhouse_formats::{ColumnType, NamedType};
use rollhouse_sql::ast::{self, Literal, Setting};
use rollhouse_sql::{ErrorKind, Result};

use crate::Period;
use crate::syntax::key_of;
use crate::time_bucket::TimeBucket;
use crate::view::Grouping;

struct Key<'a> {
    column: &'a NamedType,
    period: Option<Period>,
}

pub(super) fn complete(mut engine: ast::Engine, grouping: &Grouping<'_>, columns: &[NamedType]) -> Result<ast::Engine> {
    let mut keys = Vec::new();
    for (index, key) in grouping.keys.iter().enumerate().filter(|(_, key)| key.as_constant().is_none()) {
        let Some(position) = grouping.outputs.iter().position(|output| output.as_column() == Some(index)) else {
            return Err(ErrorKind::Invalid.error(format!(
                "key {} of GROUP BY is not selected: add it to SELECT with a name, or take it out of GROUP BY",
                index + 1
            )));
        };
        keys.push(Key { column: &columns[position], period: TimeBucket::of(key).map(|bucket| bucket.period) });
    }
    // Queries pick a dimension's value and a range of time, which this order makes one run of rows.
    // Among times, buckets go last and the finest of them at the very end.
    keys.sort_by_key(|key| key.column.ty.is_temporal().then_some(key.period.map(Reverse)));

    engine.name = "AggregatingMergeTree".to_owned();
    engine.order_by.get_or_insert_with(|| key_of(keys.iter().map(|key| ast::Expr::name(&key.column.name)).collect()));
    // A daily rollup is small enough to stay in one partition.
    if let Some(time) = keys.last().filter(|key| key.is_finer_than_a_day()) {
        engine
            .partition_by
            .get_or_insert_with(|| ast::Expr::call("toYYYYMM", vec![ast::Expr::name(&time.column.name)]));
    }
    if keys.iter().any(|key| crate::table::holds_nullable(&key.column.ty)) {
        let name = "allow_nullable_key".to_owned();
        engine.settings.push(Setting { name, value: Literal::UInt(1), offset: ast::Offset::default() });
    }
    Ok(engine)
}

impl Key<'_> {
    fn is_finer_than_a_day(&self) -> bool {
        matches!(self.column.ty.plain(), ColumnType::DateTime(_) | ColumnType::DateTime64 { .. })
            && self.period.is_none_or(|period| period.nominal_seconds() < Period::DAY.nominal_seconds())
    }
}
