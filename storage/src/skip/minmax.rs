//! `minmax`: the least and the greatest value of each key, stored and judged as the primary index's bounds are.

use std::sync::Arc;

use arrow::array::ArrayRef;
use bytes::Bytes;
use rollhouse_sql::{Bounds, Expr};

use super::{Builder, IndexType, Probe, Summaries, probe};
use crate::Result;
use crate::part::{ZoneKeys, Zones};

/// Two arrays of one value.
const KEY_BOUNDS_BYTES: usize = 512;

pub(super) struct MinMax(Arc<ZoneKeys>);

struct MinMaxBuilder {
    keys: Arc<ZoneKeys>,
    granules: Vec<Zones>,
    blocks: Vec<Zones>,
}

impl MinMax {
    pub fn new(keys: &[Expr]) -> Self {
        Self(Arc::new(ZoneKeys::unsorted(keys)))
    }
}

impl IndexType for MinMax {
    fn keys(&self) -> &[Expr] {
        self.0.exprs()
    }

    fn builder(&self) -> Box<dyn Builder> {
        Box::new(MinMaxBuilder { keys: self.0.clone(), granules: Vec::new(), blocks: Vec::new() })
    }

    fn decode(&self, segment: Bytes, blocks: usize) -> Result<Summaries, Box<dyn std::error::Error>> {
        let bounds = Zones::decode(&self.0, segment)?.to_bounds(&self.0)?;
        let memory_bytes = bounds.iter().flat_map(|key| [&key.min, &key.max]).map(|end| end.get_array_memory_size());
        Ok(Summaries { memory_bytes: memory_bytes.sum(), content: Arc::new((bounds, blocks)) })
    }

    fn probe(&self, condition: &Expr) -> Option<Probe> {
        let mut mentions_key = false;
        condition.rewrite(&mut |part| {
            mentions_key |= self.keys().contains(part);
            None
        });
        let condition = mentions_key.then(|| condition.clone())?;
        Some(probe(move |(bounds, blocks): &(Vec<Bounds>, usize)| Some(condition.may_match(bounds, *blocks))))
    }
}

impl Builder for MinMaxBuilder {
    fn add(&mut self, keys: &[ArrayRef]) -> Result<()> {
        self.granules.push(Zones::of_present_values(keys)?);
        Ok(())
    }

    fn end_block(&mut self) -> bool {
        let granules = std::mem::take(&mut self.granules);
        let block = Zones::concat(&self.keys, &granules.iter().collect::<Vec<_>>()).and_then(|all| all.envelope());
        self.blocks.push(block.unwrap_or_else(|_| Zones::unknown(&self.keys)));
        true
    }

    fn memory_bytes(&self) -> usize {
        (self.granules.len() + self.blocks.len()) * self.keys.exprs().len() * KEY_BOUNDS_BYTES
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        Zones::concat(&self.keys, &self.blocks.iter().collect::<Vec<_>>())?.encode(&self.keys)
    }
}
