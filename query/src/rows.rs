//! A result, streamed.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::Schema;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use rollhouse_formats::{ColumnBuilder, NamedType};
use rollhouse_sql::parse_type;

use crate::Result;

pub struct Rows {
    pub columns: Vec<NamedType>,
    /// Dropping it stops the query.
    pub batches: BoxStream<'static, Result<RecordBatch>>,
}

impl Rows {
    /// A small result whose types and values are given as text.
    pub(crate) fn from_text<const N: usize>(
        columns: &[(&str, &str); N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Result<Self> {
        let columns = named(columns)?;
        let mut builders: Vec<_> = columns.iter().map(|column| ColumnBuilder::new(&column.ty)).collect();
        for row in rows {
            builders.iter_mut().zip(row).try_for_each(|(builder, text)| builder.append_text(&text))?;
        }
        let schema = Arc::new(Schema::new(columns.iter().map(NamedType::arrow_field).collect::<Vec<_>>()));
        let batch = RecordBatch::try_new(schema, builders.iter_mut().map(ColumnBuilder::finish).collect())?;
        Ok(Self { columns, batches: stream::iter([Ok(batch)]).boxed() })
    }

    pub(crate) async fn collect(self) -> Result<RecordBatch> {
        let fields = self.columns.iter().map(|column| column.arrow_field().with_nullable(true));
        let batches: Vec<_> = self.batches.try_collect().await?;
        Ok(concat_batches(&Arc::new(Schema::new(fields.collect::<Vec<_>>())), &batches)?)
    }
}

pub(crate) fn named(columns: &[(&str, &str)]) -> rollhouse_sql::Result<Vec<NamedType>> {
    columns.iter().map(|(name, ty)| Ok(NamedType::new(*name, parse_type(ty)?))).collect()
}
