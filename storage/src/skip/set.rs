//! `set`: the distinct rows of the keys. A condition is simply evaluated on them, so any function can use it.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{cast, concat_batches, take, take_record_batch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt32Type};
use bytes::Bytes;
use rollhouse_aggregates::group_rows;
use rollhouse_sql::Expr;

use super::{Builder, IndexType, Probe, Summaries, probe};
use crate::Result;
use crate::part::{batch_bytes, decode_columns, encode_columns, unpack, unpacked_type};

/// Bounds a block's set whatever limit was declared: a larger one costs as much to read as the rows do.
const MOST_SET_BYTES: usize = 1 << 20;

pub(super) struct Set {
    keys: Vec<Expr>,
    max_values: usize,
}

/// Its rows hold the keys, and then the number of their block.
struct SetBuilder {
    schema: SchemaRef,
    max_values: usize,
    /// `None` once it has too many values.
    open: Option<RecordBatch>,
    blocks: Vec<RecordBatch>,
    blocks_bytes: usize,
}

struct Sets {
    keys: Vec<ArrayRef>,
    block_of_row: UInt32Array,
    blocks: usize,
}

impl Set {
    /// A `max_values` of 0 sets no limit.
    pub fn new(keys: &[Expr], max_values: usize) -> Self {
        Self { keys: keys.to_vec(), max_values: if max_values == 0 { usize::MAX } else { max_values } }
    }

    fn schema(&self) -> SchemaRef {
        let field = |(position, key): (usize, &Expr)| {
            Field::new(format!("key_{position}"), unpacked_type(&key.ty().arrow_type()), true)
        };
        let fields = self.keys.iter().enumerate().map(field).chain([Field::new("block", DataType::UInt32, false)]);
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }
}

impl IndexType for Set {
    fn keys(&self) -> &[Expr] {
        &self.keys
    }

    fn builder(&self) -> Box<dyn Builder> {
        let schema = self.schema();
        let open = Some(RecordBatch::new_empty(schema.clone()));
        Box::new(SetBuilder { schema, max_values: self.max_values, open, blocks: Vec::new(), blocks_bytes: 0 })
    }

    fn decode(&self, segment: Bytes, blocks: usize) -> Result<Summaries, Box<dyn std::error::Error>> {
        let rows = decode_columns(self.schema(), segment)?;
        let keys = self.keys.iter().zip(rows.columns()).map(|(key, values)| cast(values, &key.ty().arrow_type()));
        let block_of_row = rows.column(self.keys.len()).as_primitive::<UInt32Type>().clone();
        let sets = Sets { keys: keys.collect::<Result<_, _>>()?, block_of_row, blocks };
        Ok(Summaries { content: Arc::new(sets), memory_bytes: rows.get_array_memory_size() })
    }

    fn probe(&self, condition: &Expr) -> Option<Probe> {
        if condition.columns().is_empty() || !condition.follows_from(&self.keys) {
            return None;
        }
        let as_key = |part: &Expr| Some(Expr::column(self.keys.iter().position(|key| key == part)?, part.ty().clone()));
        let condition = condition.rewrite(&mut |part| as_key(part)).condition().ok()?;
        Some(probe(move |sets: &Sets| {
            let matches = condition.evaluate(&sets.keys, sets.block_of_row.len()).ok()?;
            let mut may_match = vec![false; sets.blocks];
            for (holds, &block) in matches.as_boolean().iter().zip(sets.block_of_row.values()) {
                *may_match.get_mut(block as usize)? |= holds == Some(true);
            }
            Some(BooleanBuffer::from(may_match))
        }))
    }

    fn gains_from_conjunctions(&self) -> bool {
        true
    }
}

impl Builder for SetBuilder {
    fn add(&mut self, keys: &[ArrayRef]) -> Result<()> {
        let Some(earlier) = self.open.take() else { return Ok(()) };
        let first_rows = UInt32Array::from(group_rows(keys, keys.first().map_or(0, |key| key.len()))?.first_rows);
        if first_rows.len() > self.max_values {
            return Ok(());
        }
        let distinct = keys.iter().map(|values| unpack(&take(values, &first_rows, None)?));
        let block: ArrayRef = Arc::new(UInt32Array::from_value(self.blocks.len() as u32, first_rows.len()));
        let columns = distinct.chain([Ok(block)]).collect::<Result<_, _>>()?;
        let mut rows = RecordBatch::try_new(self.schema.clone(), columns)?;
        if earlier.num_rows() > 0 {
            let both = concat_batches(&self.schema, [&earlier, &rows])?;
            let first_rows = group_rows(&both.columns()[..keys.len()], both.num_rows())?.first_rows;
            rows = take_record_batch(&both, &UInt32Array::from(first_rows))?;
        }
        self.open = (rows.num_rows() <= self.max_values && batch_bytes(&rows) <= MOST_SET_BYTES).then_some(rows);
        Ok(())
    }

    fn end_block(&mut self) -> bool {
        let empty = RecordBatch::new_empty(self.schema.clone());
        let set = self.open.replace(empty.clone());
        let is_complete = set.is_some();
        self.blocks_bytes += set.as_ref().map_or(0, batch_bytes);
        self.blocks.push(set.unwrap_or(empty));
        is_complete
    }

    fn memory_bytes(&self) -> usize {
        self.blocks_bytes
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        encode_columns(&concat_batches(&self.schema, &self.blocks)?)
    }
}
