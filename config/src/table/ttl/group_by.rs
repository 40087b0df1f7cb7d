//! `TTL ... GROUP BY ... SET`, as the aggregation that gives one whole row for each group.

use rollhouse_aggregates::Aggregate;
use rollhouse_formats::NamedType;
use rollhouse_sql::{
    AggregateCall, Context, ErrorKind, Expr, Result, TableName, VisibleColumn, ast, bind_query, parse_query,
};

use crate::syntax::{invalid_at, place};
use crate::table::types::is_state;
use crate::time_bucket::TimeBucket;
use crate::view::{Grouping, follows_from};
use crate::{DEFAULT_DATABASE, Resolution, Table};

/// Aggregates whose result is the value of one of the rows.
pub(super) const PICKING: [&str; 4] = ["min", "max", "any", "anyLast"];

/// Grouping a group's row again, alone or with late rows, gives what grouping all the original rows would.
#[derive(Clone, Debug, PartialEq)]
pub struct Downsampling {
    /// Over the table's columns, as the arguments of `calls` are.
    pub keys: Vec<Expr>,
    pub calls: Vec<AggregateCall>,
    /// One for each column of the table, and of its type, over the keys and then the calls.
    pub outputs: Vec<Expr>,
    /// The time column that the keys round, and how finely they tell its times apart.
    pub bucket: Option<(usize, Resolution)>,
}

impl Downsampling {
    pub(super) fn declare(table: &Table, keys: &[ast::Expr], set: &[(String, ast::Expr)]) -> Result<Self> {
        let columns = table.named_types();
        let mut downsampling = Self { keys: Vec::new(), calls: Vec::new(), outputs: Vec::new(), bucket: None };
        for written in keys {
            let key = super::bind(written, &columns)?;
            if key.columns().is_empty() || key.columns().iter().any(|column| is_state(&columns[*column].ty)) {
                return Err(invalid_at(written, format!("TTL cannot group by `{written}`: use plain columns")));
            }
            downsampling.keys.push(key);
        }
        for (position, (name, value)) in set.iter().enumerate() {
            if table.column_index(name).is_none() {
                let message = format!("SET names `{name}`, which is not a column{}", table.column_suggestion(name));
                return Err(place(ErrorKind::UnknownColumn.error(message), value));
            }
            if set[..position].iter().any(|(earlier, _)| earlier == name) {
                return Err(invalid_at(value, format!("SET names `{name}` twice: remove one")));
            }
        }
        for (index, column) in columns.iter().enumerate() {
            let output = match set.iter().find(|(name, _)| *name == column.name) {
                Some((_, value)) => (downsampling.assigned(value, keys, &columns))
                    .and_then(|output| output.assign(&column.ty))
                    .map_err(|error| place(error, value)),
                None => downsampling.unassigned(table, index)?.assign(&column.ty),
            };
            downsampling.outputs.push(output?);
        }
        downsampling.bucket = downsampling.finest_bucket();
        Ok(downsampling)
    }

    /// The aggregate that an output, or a part of one, is.
    pub(crate) fn as_call(&self, output: &Expr) -> Option<&AggregateCall> {
        self.calls.get(output.as_column()?.checked_sub(self.keys.len())?)
    }

    /// Whether an expression over the table's columns is the same for all the rows of a group.
    pub(super) fn is_shared(&self, expr: &Expr) -> bool {
        follows_from(expr, &self.keys.iter().collect::<Vec<_>>())
    }

    fn unassigned(&mut self, table: &Table, index: usize) -> Result<Expr> {
        let ty = &table.columns[index].ty;
        let column = Expr::column(index, ty.clone());
        if let Some(key) = self.key(&column) {
            return Ok(key);
        }
        let function = match table.fold_function(index) {
            Some(function) => Ok(function.clone()),
            // Whatever the engine, since keeping one state would lose the rows behind the others.
            None if is_state(ty) => Aggregate::merging(ty),
            None => Aggregate::resolve("any", &[], std::slice::from_ref(ty)),
        };
        let function = function.map_err(|error| ErrorKind::Type.error(error.to_string()))?;
        Ok(self.call(AggregateCall { function, arguments: vec![column] }))
    }

    /// Binds `value` as the result of a query that groups by `keys`.
    fn assigned(&mut self, value: &ast::Expr, keys: &[ast::Expr], columns: &[NamedType]) -> Result<Expr> {
        let mut query = parse_query("SELECT 1 FROM t")?;
        for select in &mut query.selects {
            (select.items, select.group_by) = (vec![value.clone()], keys.to_vec());
        }
        let plan = bind_query(&query, &OneTable(columns))?.plan;
        let unfit = || ErrorKind::Invalid.error(format!("`{value}` cannot be SET: write an aggregate, such as sum(x)"));
        let grouping = Grouping::of(&plan).ok_or_else(unfit)?;
        let [output] = grouping.outputs.as_slice() else { return Err(unfit()) };
        let over_table = |expr: &Expr| expr.rewrite(&mut |part| grouping.input.over_table(part.as_column()?));
        let calls = grouping.calls.iter().map(|call| AggregateCall {
            function: call.function.clone(),
            arguments: call.arguments.iter().map(over_table).collect(),
        });
        let calls: Vec<_> = calls.collect();
        if !output.is_deterministic() || calls.iter().flat_map(|call| &call.arguments).any(|x| !x.is_deterministic()) {
            let message = format!("`{value}` may give another value each time: compute it from the rows alone");
            return Err(ErrorKind::Invalid.error(message));
        }

        let call_at = |index: usize| calls.get(index.checked_sub(grouping.keys.len())?);
        // What a slot is for one of the rows, if it is a key or is picked from one of them.
        let of_one_row = |index: usize| match call_at(index) {
            Some(call) => call.arguments.first().filter(|_| PICKING.contains(&call.function.name())).cloned(),
            None => grouping.keys.get(index).map(over_table),
        };
        Ok(output.rewrite(&mut |part| {
            // `toStartOfDay(any(at))` and `min(toStartOfDay(at))` are both the key `toStartOfDay(at)`.
            if let [slot] = Vec::from_iter(part.columns())[..]
                && let Some(picked) = of_one_row(slot)
                && let Some(key) = self.key(&part.rewrite(&mut |leaf| leaf.as_column().map(|_| picked.clone())))
                && key.ty() == part.ty()
            {
                return Some(key);
            }
            Some(self.call(call_at(part.as_column()?)?.clone()))
        }))
    }

    fn key(&self, expr: &Expr) -> Option<Expr> {
        self.keys.iter().position(|key| key == expr).map(|index| Expr::column(index, expr.ty().clone()))
    }

    fn call(&mut self, call: AggregateCall) -> Expr {
        let ty = call.function.result_type().clone();
        let index = self.calls.iter().position(|known| *known == call).unwrap_or_else(|| {
            self.calls.push(call);
            self.calls.len() - 1
        });
        Expr::column(self.keys.len() + index, ty)
    }

    fn finest_bucket(&self) -> Option<(usize, Resolution)> {
        let buckets = self.keys.iter().filter_map(TimeBucket::of);
        let coarsening = buckets.filter(|bucket| bucket.time.ty().is_temporal() && !self.keys.contains(bucket.time));
        let of_columns = coarsening.filter_map(|bucket| {
            Some((bucket.time.as_column()?, Resolution { period: bucket.period, zone: bucket.zone }))
        });
        of_columns.min_by_key(|(_, resolution)| resolution.period)
    }
}

struct OneTable<'a>(&'a [NamedType]);

impl Context for OneTable<'_> {
    fn database(&self) -> &str {
        DEFAULT_DATABASE
    }

    fn columns(&self, _: &TableName) -> Result<Vec<VisibleColumn>> {
        Ok(self.0.iter().cloned().map(VisibleColumn::from).collect())
    }
}
