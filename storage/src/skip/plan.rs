//! Turns a scan's conditions into probes of its table's indexes, and applies them to a part.
//!
//! `NOT` is pushed down to the leaves of the conditions. Each leaf starts out possible in every granule, and each
//! index in turn rules out some. So the sides of an `OR` may be served by different indexes, or by the primary key.

use futures::{StreamExt, TryStreamExt, stream};
use rollhouse_config::Table;
use rollhouse_sql::Expr;

use super::search::{as_call, without_negations};
use super::{Access, IndexType, Probe, fingerprint, granules_per_block, index_type};
use crate::part::{PartIndex, ZoneKeys};
use crate::{Part, Result};

const SEGMENT_READS_AT_ONCE: usize = 4;

pub(crate) struct SkipPlan {
    /// One for each of the table's indexes.
    indexes: Vec<Index>,
    leaves: Vec<Leaf>,
    required: Vec<Node>,
}

struct Index {
    name: String,
    fingerprint: u64,
    granules_per_block: usize,
    kind: Box<dyn IndexType>,
}

struct Leaf {
    /// The condition, if it is one of several alternatives and the primary index bears on it.
    for_primary_index: Option<Expr>,
    /// Each with the position of its index.
    probes: Vec<(usize, Probe)>,
}

enum Node {
    Leaf(usize),
    All(Vec<Node>),
    Any(Vec<Node>),
}

/// What one index did to one part.
pub(crate) struct Narrowing {
    /// Among the table's indexes.
    pub position: usize,
    pub before: usize,
    pub after: usize,
}

impl SkipPlan {
    pub fn new(table: &Table, primary: &ZoneKeys, conditions: &[Expr]) -> Self {
        let indexes = table.indexes.iter().filter(|_| !conditions.is_empty()).map(|index| Index {
            name: index.name.clone(),
            fingerprint: fingerprint(table, index),
            granules_per_block: granules_per_block(index),
            kind: index_type(index),
        });
        let mut plan = Self { indexes: indexes.collect(), leaves: Vec::new(), required: Vec::new() };
        if !plan.indexes.is_empty() {
            plan.required = plan.all_of(conditions, primary, false);
        }
        plan
    }

    pub fn uses(&self, position: usize) -> bool {
        self.probes(position).next().is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.leaves.iter().all(|leaf| leaf.probes.is_empty())
    }

    /// Leaves in `granules` those that may hold a match. A segment is read only if one of its granules is still there.
    pub async fn narrow(
        &self,
        part: &Part,
        layout: &PartIndex,
        granules: &mut Vec<usize>,
        access: Access,
    ) -> Result<Vec<Narrowing>> {
        let by_primary_index = |leaf: &Leaf| layout.may_match(leaf.for_primary_index.as_slice()).iter().collect();
        let mut possible: Vec<Vec<bool>> = self.leaves.iter().map(by_primary_index).collect();
        let mut narrowings = Vec::new();
        for (position, index) in self.indexes.iter().enumerate().filter(|(position, _)| self.uses(*position)) {
            let Some(segments) = layout.skip_indexes.of(index.fingerprint) else { continue };
            let mut reads = Vec::new();
            for (segment, covered) in segments.iter().zip(&layout.row_groups) {
                let next = granules.get(granules.partition_point(|&granule| granule < covered.start));
                if next.is_some_and(|granule| covered.contains(granule)) && !segment.bytes.is_empty() {
                    let load = layout.skip_indexes.load(part, (&index.name, &*index.kind), segment, access);
                    reads.push(async move { load.await.map(|summaries| (summaries, segment, covered)) });
                }
            }
            let mut reads = stream::iter(reads).buffer_unordered(SEGMENT_READS_AT_ONCE);
            while let Some((summaries, segment, covered)) = reads.try_next().await? {
                for (leaf, probe) in self.probes(position) {
                    let blocks = possible[leaf][covered.clone()].chunks_mut(index.granules_per_block);
                    for (block, (granules, may_match)) in blocks.zip(probe(&summaries).iter().flatten()).enumerate() {
                        if !may_match && segment.unsummarised.binary_search(&block).is_err() {
                            granules.fill(false);
                        }
                    }
                }
            }
            let before = granules.len();
            granules.retain(|&granule| self.required.iter().all(|node| node.may_hold(&possible, granule)));
            narrowings.push(Narrowing { position, before, after: granules.len() });
        }
        Ok(narrowings)
    }

    /// Each with the number of its leaf.
    fn probes(&self, position: usize) -> impl Iterator<Item = (usize, &Probe)> {
        self.leaves.iter().enumerate().filter_map(move |(number, leaf)| {
            leaf.probes.iter().find(|(index, _)| *index == position).map(|(_, probe)| (number, probe))
        })
    }

    fn all_of(&mut self, conditions: &[Expr], primary: &ZoneKeys, is_alternative: bool) -> Vec<Node> {
        let mut nodes: Vec<_> = conditions.iter().filter_map(|one| self.node(one, primary, is_alternative)).collect();
        for position in 0..self.indexes.len() {
            let index = &self.indexes[position].kind;
            let is_served = |one: &&Expr| index.gains_from_conjunctions() && index.probe(one).is_some();
            let served: Vec<_> = conditions.iter().filter(is_served).cloned().collect();
            if served.len() > 1
                && let Some(probe) = Expr::call("and", served).ok().and_then(|joint| index.probe(&joint))
            {
                nodes.push(self.add_leaf(Leaf { for_primary_index: None, probes: vec![(position, probe)] }));
            }
        }
        nodes
    }

    /// `None` if nothing could rule the condition out.
    fn node(&mut self, condition: &Expr, primary: &ZoneKeys, is_alternative: bool) -> Option<Node> {
        let (inner, truth) = without_negations(condition);
        let Some((connective @ ("and" | "or"), operands)) = as_call(inner) else {
            let condition = condition.clone().condition().ok()?;
            let probe = |(position, index): (usize, &Index)| Some((position, index.kind.probe(&condition)?));
            let probes: Vec<_> = self.indexes.iter().enumerate().filter_map(probe).collect();
            let for_primary_index = (is_alternative && primary.bear_on(&condition)).then_some(condition);
            let is_useful = !probes.is_empty() || for_primary_index.is_some();
            return is_useful.then(|| self.add_leaf(Leaf { for_primary_index, probes }));
        };
        let signed =
            |operand: &Expr| if truth { Ok(operand.clone()) } else { Expr::call("not", vec![operand.clone()]) };
        let operands = operands.iter().map(signed).collect::<Result<Vec<_>, _>>().ok()?;
        if (connective == "and") == truth {
            let nodes = self.all_of(&operands, primary, is_alternative);
            return (!nodes.is_empty()).then_some(Node::All(nodes));
        }
        let earlier_leaves = self.leaves.len();
        let nodes: Option<_> = operands.iter().map(|operand| self.node(operand, primary, true)).collect();
        if nodes.is_none() {
            self.leaves.truncate(earlier_leaves);
        }
        nodes.map(Node::Any)
    }

    fn add_leaf(&mut self, leaf: Leaf) -> Node {
        self.leaves.push(leaf);
        Node::Leaf(self.leaves.len() - 1)
    }
}

impl Node {
    fn may_hold(&self, possible: &[Vec<bool>], granule: usize) -> bool {
        match self {
            Self::Leaf(leaf) => possible[*leaf][granule],
            Self::All(nodes) => nodes.iter().all(|node| node.may_hold(possible, granule)),
            Self::Any(nodes) => nodes.iter().any(|node| node.may_hold(possible, granule)),
        }
    }
}
