//! A folding table seen as a time column, dimensions and measures.

use rollhouse_config::{Column, DEFAULT_DATABASE, Engine, Fold, Resolution, Schema, Table};
use rollhouse_formats::ColumnType;
use rollhouse_sql::ast::{Call, Expr, FromClause, Literal, Offset, Relation, Select};

pub(super) struct Rollup<'a> {
    pub table: &'a Table,
    pub time: Option<(&'a Column, Resolution)>,
    pub dimensions: Vec<&'a Column>,
    pub measures: Vec<Measure<'a>>,
}

pub(super) struct Measure<'a> {
    pub column: &'a Column,
    /// The aggregate that the column holds, such as `uniq` or `sum`.
    pub function: String,
}

impl<'a> Rollup<'a> {
    pub fn of(schema: &Schema, table: &'a Table) -> Option<Self> {
        let Engine::MergeTree(Fold::Summing(folds) | Fold::Aggregating(folds)) = &table.engine else { return None };
        let (mut dimensions, mut measures) = (Vec::new(), Vec::new());
        for (column, fold) in table.columns.iter().zip(folds) {
            let function = match &column.ty {
                _ if fold.is_none() => None,
                ColumnType::AggregateFunction(signature) => Some(signature.function.as_str()),
                ColumnType::SimpleAggregateFunction { function, .. } => Some(function.trim_end_matches("WithOverflow")),
                _ => Some("sum"),
            };
            match function {
                Some(function) => measures.push(Measure { column, function: function.to_owned() }),
                None => dimensions.push(column),
            }
        }
        let times = table
            .columns
            .iter()
            .enumerate()
            .filter(|(index, column)| folds[*index].is_none() && column.ty.is_temporal());
        let times = times.map(|(index, column)| (column, schema.resolution(table, index)));
        let time = times.min_by_key(|(_, resolution)| resolution.period);
        dimensions.retain(|column| time.as_ref().is_none_or(|(time, _)| time.name != column.name));
        (!measures.is_empty()).then_some(Self { table, time, dimensions, measures })
    }

    pub fn name(&self) -> String {
        let name = &self.table.name;
        if name.database == DEFAULT_DATABASE { name.name.clone() } else { format!("{}.{}", name.database, name.name) }
    }

    /// A `SELECT` of nothing yet.
    pub fn select(&self) -> Select {
        let relation = Relation::Table((&self.table.name).into());
        let from = FromClause { relation, alias: None, is_final: false, offset: Offset::default() };
        Select { from: Some(from), ..Select::default() }
    }

    /// Qualified, so that it means the stored column and never the result column of the same name.
    pub fn reference(&self, column: &Column) -> Expr {
        Expr::Name(vec![self.table.name.name.clone(), column.name.clone()], Offset::default())
    }

    pub fn finished(&self, measure: &Measure) -> Expr {
        let (name, parameters) = match &measure.column.ty {
            ColumnType::AggregateFunction(signature) => {
                (format!("{}Merge", measure.function), signature.parameters.clone())
            }
            _ => (measure.function.clone(), Vec::new()),
        };
        let parameters = parameters.into_iter().map(|value| Expr::Literal(Literal::Float(value))).collect();
        let call =
            Call { name, parameters, arguments: vec![self.reference(measure.column)], offset: Offset::default() };
        Expr::Call(call).aliased(&measure.column.name)
    }
}
