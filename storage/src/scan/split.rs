//! Shares a scan's work evenly among streams, without reading anything.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use futures::{StreamExt, stream};
use rollhouse_config::Table;
use rollhouse_sql::Expr;

use super::layout::Layout;
use crate::part::Read;
use crate::{Batches, Part, Result};

/// Less decoding than this is not worth another stream.
const STREAM_BYTES: usize = 2 << 20;
/// The most rows that a batch with no columns stands for, since a reader may compute a value for each.
const COUNTED_BATCH_ROWS: usize = 1 << 16;

/// The granules of a part that survive pruning, or a share of them.
#[derive(Clone)]
pub(super) struct Selection {
    pub table: Arc<Table>,
    pub part: Arc<Part>,
    pruning: Arc<[Expr]>,
    /// Known if the part's index was in memory.
    granules: Option<Vec<usize>>,
    /// Out of `whole`.
    share: Range<usize>,
    whole: usize,
}

/// One selection, or several that must be folded together.
pub(super) struct Piece {
    pub selections: Vec<Selection>,
    pub layout: Arc<Layout>,
    /// About how much there is to decode.
    pub bytes: usize,
}

impl Selection {
    pub fn new(table: &Arc<Table>, part: Arc<Part>, pruning: &Arc<[Expr]>) -> Self {
        let granules = part.loaded_index().map(|index| index.select(pruning));
        Self { table: table.clone(), part, pruning: pruning.clone(), granules, share: 0..1, whole: 1 }
    }

    pub fn is_empty(&self) -> bool {
        self.granules.as_ref().is_some_and(Vec::is_empty)
    }

    /// The rows, filtered by the conditions that come before the fold.
    pub async fn read(mut self, layout: Arc<Layout>, memory_bytes: usize) -> Result<Batches> {
        let rows = if layout.columns.is_empty() {
            let (schema, rows) = (layout.schema.clone(), self.share_of(self.part.rows as usize).len());
            let counts = (0..rows).step_by(COUNTED_BATCH_ROWS).map(move |start| {
                let options = RecordBatchOptions::new().with_row_count(Some(COUNTED_BATCH_ROWS.min(rows - start)));
                Ok(RecordBatch::try_new_with_options(schema.clone(), Vec::new(), &options)?)
            });
            stream::iter(counts).boxed()
        } else {
            let index = self.part.index(&self.table).await?.clone();
            let granules = self.granules.take().unwrap_or_else(|| index.select(&self.pruning));
            let granules = granules[self.share_of(granules.len())].to_vec();
            let (columns, coded_strings) = (layout.columns.clone(), layout.filters_before_fold());
            Read { part: self.part, index, granules, columns, coded_strings, memory_bytes }.start().await?
        };
        let mut filter = layout.filter_before_fold();
        Ok(rows.map(move |rows| filter.apply(rows?)).boxed())
    }

    fn share_of(&self, items: usize) -> Range<usize> {
        let scaled = |point: usize| (items as u128 * point as u128 / self.whole as u128) as usize;
        scaled(self.share.start)..scaled(self.share.end)
    }

    fn bytes(&self, columns: &[usize]) -> usize {
        match self.granules.as_ref().zip(self.part.loaded_index()) {
            Some((granules, index)) => granules.iter().map(|&granule| index.decoded_bytes(granule, columns)).sum(),
            None => {
                let stored_per_column = self.part.bytes as usize / self.table.columns.len();
                stored_per_column.max(self.part.rows as usize * size_of::<u32>()) * columns.len()
            }
        }
    }
}

impl Piece {
    pub fn new(selections: Vec<Selection>, layout: Arc<Layout>) -> Self {
        let bytes = selections.iter().map(|selection| selection.bytes(&layout.columns)).sum();
        Self { selections, layout, bytes }
    }
}

/// Keeps the order. The pieces are laid end to end, and one that is a single selection is cut where a stream ends.
pub(super) fn split(pieces: Vec<Piece>, max_streams: usize) -> Vec<Vec<Piece>> {
    let total: usize = pieces.iter().map(|piece| piece.bytes).sum();
    let count = (total / STREAM_BYTES).min(max_streams);
    if count <= 1 {
        return vec![pieces];
    }
    let stream_bytes = total / count + 1;
    let mut streams: Vec<Vec<Piece>> = (0..count).map(|_| Vec::new()).collect();
    let mut start = 0;
    for piece in pieces {
        let (whole, end) = (piece.bytes, start + piece.bytes);
        match piece.selections.as_slice() {
            [selection] if whole > 0 => {
                let mut from = start;
                while from < end {
                    let number = from / stream_bytes;
                    let to = end.min((number + 1) * stream_bytes);
                    let selections = vec![Selection { share: from - start..to - start, whole, ..selection.clone() }];
                    streams[number].push(Piece { selections, layout: piece.layout.clone(), bytes: to - from });
                    from = to;
                }
            }
            _ => streams[start.midpoint(end) / stream_bytes].push(piece),
        }
        start = end;
    }
    streams.retain(|pieces| !pieces.is_empty());
    streams
}
