//! Folds a sorted stream in which the rows of a key may span batches.

use std::mem;

use arrow::array::RecordBatch;
use arrow::compute::{concat_batches, partition};
use futures::{StreamExt, TryStreamExt, stream};
use rollhouse_sql::Expr;

use super::{Folds, combine};
use crate::sort::evaluate;
use crate::{Batches, Result};

/// No batch of `sorted` is empty, and none of the result.
pub(super) fn fold(sorted: Batches, keys: Vec<Expr>, folds: Folds) -> Batches {
    let mut last_key = Vec::new();
    let ended = sorted.map_ok(Some).chain(stream::iter([Ok(None)]));
    let folded = ended.map(move |next| {
        let Some(rows) = take_whole_keys(&mut last_key, next?, &keys)? else { return Ok(None) };
        let rows = combine(std::slice::from_ref(&rows), &evaluate(&keys, &rows)?, Some(&folds))?;
        Ok((rows.num_rows() > 0).then_some(rows))
    });
    folded.try_filter_map(|rows| std::future::ready(Ok(rows))).boxed()
}

/// Holds back the rows of the last key, until another key or the end shows that they are complete. They are joined
/// only then, so a key that spans many batches is copied once.
fn take_whole_keys(
    held: &mut Vec<RecordBatch>,
    next: Option<RecordBatch>,
    keys: &[Expr],
) -> Result<Option<RecordBatch>> {
    let mut whole = Vec::new();
    match next {
        None => whole = mem::take(held),
        Some(next) => {
            let start = last_key_start(&next, keys)?;
            if start > 0 || starts_another_key(held, &next, keys)? {
                whole = mem::take(held);
                whole.push(next.slice(0, start));
            }
            held.push(next.slice(start, next.num_rows() - start));
        }
    }
    Ok(whole.first().map(|first| concat_batches(first.schema_ref(), &whole)).transpose()?)
}

fn starts_another_key(held: &[RecordBatch], next: &RecordBatch, keys: &[Expr]) -> Result<bool> {
    let Some(last) = held.last() else { return Ok(false) };
    Ok(last_key_start(&concat_batches(next.schema_ref(), &[last.slice(0, 1), next.slice(0, 1)])?, keys)? > 0)
}

fn last_key_start(rows: &RecordBatch, keys: &[Expr]) -> Result<usize> {
    if keys.is_empty() {
        return Ok(0);
    }
    Ok(partition(&evaluate(keys, rows)?)?.ranges().last().map_or(0, |last| last.start))
}
