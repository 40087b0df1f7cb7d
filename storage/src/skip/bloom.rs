//! `bloom_filter`: whole values, in Parquet's split-block filter, sized for the distinct values of each block.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use bytes::Bytes;
use hashbrown::HashTable;
use parquet::bloom_filter::Sbbf;
use rollhouse_sql::Expr;

use super::search::{Sought, searchable, sought_in};
use super::sized_filter::{append_filter, split_filters};
use super::terms::{hash_term, items, unsuitable};
use super::{Builder, IndexType, Probe, Summaries, probe};
use crate::Result;

/// A value sets one bit in each of the eight 32-bit words of one bucket.
const BUCKET_BYTES: usize = 32;
/// Filters are sized for this share of the rate asked for, so that a single lookup seldom does worse than asked.
const RATE_MARGIN: f64 = 0.5;
/// A long list is checked in pieces, since one hit settles a block.
const HASHES_AT_ONCE: usize = 64;

pub(super) struct Bloom {
    keys: Vec<Expr>,
    false_positives: f64,
}

struct BloomBuilder {
    values_per_bucket: f64,
    distinct: HashTable<u64>,
    segment: Vec<u8>,
}

impl Bloom {
    pub fn new(keys: &[Expr], false_positives: f64) -> Self {
        Self { keys: keys.iter().map(searchable).collect(), false_positives }
    }
}

impl IndexType for Bloom {
    fn keys(&self) -> &[Expr] {
        &self.keys
    }

    fn builder(&self) -> Box<dyn Builder> {
        let values_per_bucket = values_per_bucket(self.false_positives * RATE_MARGIN);
        Box::new(BloomBuilder { values_per_bucket, distinct: HashTable::new(), segment: Vec::new() })
    }

    fn decode(&self, segment: Bytes, blocks: usize) -> Result<Summaries, Box<dyn std::error::Error>> {
        let filters: Vec<_> = split_filters(&segment, blocks)?.iter().map(|bits| Sbbf::new(bits)).collect();
        Ok(Summaries { memory_bytes: segment.len() + size_of_val(filters.as_slice()), content: Arc::new(filters) })
    }

    fn probe(&self, condition: &Expr) -> Option<Probe> {
        let Sought::Values { values, needs_all } = sought_in(&self.keys, condition)? else { return None };
        let mut hashes = Vec::new();
        for_each_hash(&values, |hash| hashes.push(hash)).ok()?;
        let may_match = move |filter: &Sbbf| {
            let mut found = hashes.chunks(HASHES_AT_ONCE).map(|hashes| filter.check_hashes(hashes));
            match needs_all {
                true => found.all(|found| found.count_set_bits() == found.len()),
                false => found.any(|found| found.count_set_bits() > 0),
            }
        };
        Some(probe(move |filters: &Vec<Sbbf>| Some(filters.iter().map(&may_match).collect::<BooleanBuffer>())))
    }
}

impl Builder for BloomBuilder {
    fn add(&mut self, keys: &[ArrayRef]) -> Result<()> {
        keys.iter().try_for_each(|key| {
            for_each_hash(&items(key)?, |hash| {
                if self.distinct.find(hash, |&other| other == hash).is_none() {
                    self.distinct.insert_unique(hash, hash, |&hash| hash);
                }
            })
        })
    }

    fn end_block(&mut self) -> bool {
        let buckets = (self.distinct.len() as f64 / self.values_per_bucket).ceil() as usize;
        let mut bits = vec![0; buckets.max(1) * BUCKET_BYTES];
        let mut filter = Sbbf::new(&bits);
        self.distinct.drain().for_each(|hash| filter.insert_hash(hash));
        let is_written = filter.write_bitset(bits.as_mut_slice()).is_ok();
        append_filter(&mut self.segment, &bits);
        is_written
    }

    fn memory_bytes(&self) -> usize {
        self.segment.len() + self.distinct.len() * size_of::<u64>()
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        Ok(self.segment)
    }
}

/// Values that compare equal get equal hashes. Adding zero turns -0 into 0.
fn for_each_hash(values: &ArrayRef, mut visit: impl FnMut(u64)) -> Result<()> {
    let mut visit_number = |bits: u64| visit(hash_term(&bits.to_le_bytes(), 0..size_of::<u64>(), 0));
    match values.data_type() {
        DataType::Boolean => values.as_boolean().values().iter().for_each(|value| visit_number(value.into())),
        DataType::Float32 => {
            let floats = values.as_primitive::<Float32Type>().values();
            floats.iter().for_each(|value| visit_number((value + 0.0).to_bits().into()));
        }
        DataType::Float64 => {
            let floats = values.as_primitive::<Float64Type>().values();
            floats.iter().for_each(|value| visit_number((value + 0.0).to_bits()));
        }
        DataType::Utf8 => {
            let texts = values.as_string::<i32>();
            for ends in texts.value_offsets().windows(2) {
                visit(hash_term(texts.value_data(), ends[0] as usize..ends[1] as usize, 0));
            }
        }
        other => {
            let width = if let DataType::FixedSizeBinary(width) = other { Some(*width as usize) } else { None };
            let width = width.or(other.primitive_width()).ok_or_else(|| unsuitable(values))?;
            let data = values.to_data();
            let bytes = &data.buffers()[0][data.offset() * width..];
            (0..values.len()).for_each(|row| visit(hash_term(bytes, row * width..(row + 1) * width, 0)));
        }
    }
    Ok(())
}

/// The greatest load at which a filter keeps to the rate. The textbook formula is too hopeful for split blocks, as
/// some buckets get more than their share; here their loads follow a Poisson distribution.
fn values_per_bucket(false_positives: f64) -> f64 {
    let rate_at = |load: f64| {
        let (mut chance, mut bit_is_clear, mut rate) = ((-load).exp(), 1.0_f64, 0.0);
        for values in 1..=(2.0 * load) as u32 + 32 {
            chance *= load / f64::from(values);
            bit_is_clear *= 31.0 / 32.0;
            rate += chance * (1.0 - bit_is_clear).powi(8);
        }
        rate
    };
    let (mut fits, mut too_many) = (1.0, 128.0);
    for _ in 0..12 {
        let load = f64::midpoint(fits, too_many);
        if rate_at(load) <= false_positives { fits = load } else { too_many = load }
    }
    fits
}
