//! The topics that a source's names and patterns stand for. Every call here blocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use regex::Regex;

use crate::kafka::{Cluster, Partition, TopicId, TopicTrouble};

/// What Kafka's own topics start with. A pattern takes them only if it starts so too.
const INTERNAL_PREFIX: &str = "__";

#[derive(Default)]
pub struct Topics {
    /// Each with the number that its partitions are dealt to lanes from, which other topics' coming does not change.
    pub names: BTreeMap<Arc<str>, usize>,
    pub unmatched_patterns: Vec<String>,
}

impl Topics {
    pub fn resolve(cluster: &Cluster, written: &[String]) -> Result<Self, String> {
        let is_pattern = |entry: &String| entry.starts_with('^');
        let existing = if written.iter().any(is_pattern) { cluster.topic_names()? } else { Vec::new() };
        let mut topics = Self::default();
        for entry in written.iter().filter(|entry| is_pattern(entry)) {
            let pattern = Regex::new(entry).map_err(|error| format!("`{entry}` is not a pattern: {error}"))?;
            let is_visible = |name: &str| !name.starts_with(INTERNAL_PREFIX) || entry[1..].starts_with(INTERNAL_PREFIX);
            let mut matches = existing.iter().filter(|name| is_visible(name) && pattern.is_match(name)).peekable();
            if matches.peek().is_none() {
                topics.unmatched_patterns.push(entry.clone());
            }
            topics.names.extend(matches.map(|name| (name.clone(), name.bytes().map(usize::from).sum())));
        }
        let named = written.iter().enumerate().filter(|(_, entry)| !is_pattern(entry));
        topics.names.extend(named.map(|(index, name)| (name.as_str().into(), index)));
        Ok(topics)
    }

    /// Those that exist now. Fails unless all of them are known.
    pub fn partitions(&self, cluster: &Cluster) -> Result<Vec<(Partition, Option<TopicId>)>, String> {
        let mut all = Vec::new();
        for name in self.names.keys() {
            match cluster.topic(name)? {
                Ok(layout) => all.extend(layout.partitions.into_iter().map(|(partition, _)| (partition, layout.id))),
                Err(TopicTrouble::Missing) => {}
                Err(TopicTrouble::Failed(problem)) => return Err(problem),
            }
        }
        Ok(all)
    }
}
