//! Aggregates batch after batch of rows under a `GROUP BY` rule.

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, UInt32Array};
use arrow::compute::{concat, filter_record_batch, take_arrays};
use arrow::row::{RowConverter, SortField};
use foldhash::HashMap;
use rollhouse_aggregates::{Accumulator, group_rows};
use rollhouse_config::Downsampling;
use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::sort::evaluate;

/// What a group costs beyond its key and its states.
const ENTRY_BYTES: usize = 48;

/// The groups whose key has a hash that leaves this remainder.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Share {
    remainder: u64,
    divisor: u64,
}

impl Share {
    pub const ALL: Self = Self { remainder: 0, divisor: 1 };
    /// More than two, since each reading that ends in a split is wasted.
    const SPLIT: u64 = 4;

    pub fn split(self) -> Option<impl Iterator<Item = Self>> {
        let divisor = self.divisor.checked_mul(Self::SPLIT)?;
        Some((0..Self::SPLIT).map(move |step| Self { remainder: self.remainder + step * self.divisor, divisor }))
    }
}

pub(super) struct OpenGroups<'a> {
    rule: &'a Downsampling,
    converter: RowConverter,
    /// Each group's number, by its encoded key.
    numbers: HashMap<Box<[u8]>, usize>,
    /// For each batch, the keys of the groups that it began.
    keys: Vec<Vec<ArrayRef>>,
    key_bytes: usize,
    accumulators: Vec<Box<dyn Accumulator>>,
}

impl<'a> OpenGroups<'a> {
    pub fn new(rule: &'a Downsampling) -> Result<Self> {
        Ok(Self {
            rule,
            converter: RowConverter::new(rule.keys.iter().map(|key| SortField::new(key.ty().arrow_type())).collect())?,
            numbers: HashMap::default(),
            keys: Vec::new(),
            key_bytes: 0,
            accumulators: rule.calls.iter().map(|call| call.function.accumulator()).collect(),
        })
    }

    pub fn rows_in(&self, share: Share, rows: RecordBatch) -> Result<RecordBatch> {
        if share == Share::ALL {
            return Ok(rows);
        }
        let keys = self.converter.convert_columns(&evaluate(&self.rule.keys, &rows)?)?;
        let belongs = keys.iter().map(|key| xxh3_64(key.data()) % share.divisor == share.remainder);
        Ok(filter_record_batch(&rows, &BooleanArray::from(belongs.collect::<Vec<_>>()))?)
    }

    pub fn add(&mut self, rows: &RecordBatch) -> Result<()> {
        if rows.num_rows() == 0 {
            return Ok(());
        }
        // The batch is grouped by itself first, so that only one key for each of its groups is encoded.
        let keys = evaluate(&self.rule.keys, rows)?;
        let local = group_rows(&keys, rows.num_rows())?;
        let distinct = take_arrays(&keys, &UInt32Array::from(local.first_rows.clone()), None)?;
        let encoded = self.converter.convert_columns(&distinct)?;
        let (mut numbers, mut new_rows) = (Vec::new(), Vec::new());
        for (group, &row) in local.first_rows.iter().enumerate() {
            let key = if keys.is_empty() { &[] } else { encoded.row(group).data() };
            let next = self.numbers.len();
            numbers.push(self.numbers.get(key).copied().unwrap_or_else(|| {
                self.numbers.insert(key.into(), next);
                self.key_bytes += 2 * key.len() + ENTRY_BYTES;
                new_rows.push(row);
                next
            }));
        }
        if !new_rows.is_empty() {
            self.keys.push(take_arrays(&keys, &UInt32Array::from(new_rows), None)?);
        }
        let groups: Vec<_> = local.ids.iter().map(|&group| numbers[group]).collect();
        for (call, accumulator) in self.rule.calls.iter().zip(&mut self.accumulators) {
            accumulator.update(&evaluate(&call.arguments, rows)?, &groups, self.numbers.len())?;
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.numbers.len()
    }

    pub fn memory_bytes(&self) -> usize {
        self.key_bytes + self.accumulators.iter().map(|accumulator| accumulator.memory_bytes()).sum::<usize>()
    }

    /// The table's columns, with a row for each group. There must be at least one.
    pub fn finish(mut self) -> Result<Vec<ArrayRef>> {
        let count = self.numbers.len();
        let mut inputs = Vec::new();
        for key in 0..self.rule.keys.len() {
            inputs.push(concat(&self.keys.iter().map(|keys| keys[key].as_ref()).collect::<Vec<_>>())?);
        }
        for accumulator in &mut self.accumulators {
            inputs.push(accumulator.finish(count)?);
        }
        self.rule.outputs.iter().map(|output| Ok(output.evaluate(&inputs, count)?)).collect()
    }
}
