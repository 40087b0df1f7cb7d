//! Folds a sorted stream in which the rows of a key may span batches.

use arrow::array::RecordBatch;
use arrow::compute::{concat_batches, partition};
use futures::{StreamExt, TryStreamExt, stream};
use rollhouse_sql::Expr;

use super::{Folds, combine};
use crate::sort::evaluate;
use crate::{Batches, Result};

/// No batch of `sorted` is empty, and none of the result.
pub(super) fn fold(sorted: Batches, keys: Vec<Expr>, folds: Folds) -> Batches {
    let mut last_key = None;
    let ended = sorted.map_ok(Some).chain(stream::iter([Ok(None)]));
    let folded = ended.map(move |next| {
        let Some(rows) = take_whole_keys(&mut last_key, next?, &keys)? else { return Ok(None) };
        let rows = combine(std::slice::from_ref(&rows), &evaluate(&keys, &rows)?, Some(&folds))?;
        Ok((rows.num_rows() > 0).then_some(rows))
    });
    folded.try_filter_map(|rows| std::future::ready(Ok(rows))).boxed()
}

/// Holds back the rows of the last key, until another key or the end shows that they are complete.
fn take_whole_keys(
    held: &mut Option<RecordBatch>,
    next: Option<RecordBatch>,
    keys: &[Expr],
) -> Result<Option<RecordBatch>> {
    let Some(next) = next else { return Ok(held.take()) };
    let rows = concat_batches(next.schema_ref(), held.iter().chain([&next]))?;
    let whole = match keys {
        [] => 0,
        _ => partition(&evaluate(keys, &rows)?)?.ranges().last().map_or(0, |last| last.start),
    };
    *held = Some(rows.slice(whole, rows.num_rows() - whole));
    Ok((whole > 0).then(|| rows.slice(0, whole)))
}
