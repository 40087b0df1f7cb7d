//! Reads of stored tables, with their filters handed to storage.

use std::sync::Arc;

use arrow::datatypes::Schema;
use futures::{StreamExt, TryStreamExt};
use rollhouse_config::Engine;
use rollhouse_sql::{AggregateCall, ErrorKind, Expr, Plan, TableName};
use rollhouse_storage::{Folding, Scan};

use super::{Operator, folding, streams};
use crate::session::Session;
use crate::{Error, Result, system};

/// A scan of a stored table and the filters directly above it.
pub(super) struct TableRead<'a> {
    table: &'a TableName,
    pub columns: &'a [usize],
    is_final: bool,
    /// Over the scan's columns, innermost first.
    pub conditions: Vec<&'a Expr>,
}

impl<'a> TableRead<'a> {
    pub fn of(plan: &'a Plan) -> Option<Self> {
        match plan {
            Plan::Scan { table, columns, is_final, .. } if system::find(table).is_none() => {
                Some(Self { table, columns, is_final: *is_final, conditions: Vec::new() })
            }
            Plan::Filter { input, condition } => Self::of(input).map(|mut read| {
                read.conditions.push(condition);
                read
            }),
            _ => None,
        }
    }

    /// `expr` over the table's columns instead of the scan's.
    pub fn over_table(&self, expr: &Expr) -> Expr {
        expr.map_columns(&|column| self.columns[column])
    }
}

impl Session<'_> {
    /// `aggregation` is what the query does with the rows, if it groups them at once.
    pub(super) fn read(&self, read: &TableRead, aggregation: Option<(&[Expr], &[AggregateCall])>) -> Result<Operator> {
        let table = self.snapshot.schema.table(read.table)?;
        if let Engine::Kafka(_) = table.engine {
            let message =
                format!("{} is a Kafka table and stores nothing; query the table that its view fills", table.name);
            return Err(ErrorKind::Invalid.error(message).into());
        }
        let folding = match aggregation {
            _ if read.is_final => Folding::Final,
            Some((keys, calls)) if folding::is_redundant(table, read, keys, calls) => Folding::None,
            _ => Folding::WithinPartitions,
        };
        let mut conditions: Vec<_> = read.conditions.iter().map(|condition| read.over_table(condition)).collect();
        let filter =
            if conditions.len() > 1 { Some(Expr::call("and", conditions)?.condition()?) } else { conditions.pop() };
        let scan =
            Scan { table: table.clone(), columns: read.columns.to_vec(), filter, folding, max_streams: self.cores() };
        let batches = self.snapshot.scan(scan)?.into_iter().map(|batches| batches.map_err(Error::from).boxed());
        streams::leaf(Arc::new(table.arrow_schema.project(read.columns)?), batches)
    }

    pub(super) fn system_table(&self, table: &TableName, columns: &[usize]) -> Result<Operator> {
        let system = system::find(table).ok_or_else(|| Error::Execution(format!("{table} is not a system table")))?;
        let rows = (system.read)(&self.snapshot)?;
        let schema = Schema::new(columns.iter().map(|column| rows.columns[*column].arrow_field()).collect::<Vec<_>>());
        let columns = columns.to_vec();
        streams::leaf(Arc::new(schema), [rows.batches.map(move |batch| Ok(batch?.project(&columns)?)).boxed()])
    }
}
