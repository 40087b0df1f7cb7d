//! A store in a temporary directory, and ways to look at what reached it.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::util::display::array_value_to_string;
use futures::TryStreamExt;
use rollhouse_config::{Config, Source, Table, Tiers};
use rollhouse_ingest::{SourceState, SourceStatus, Sources};
use rollhouse_sql::{TableName, parse_script};
use rollhouse_storage::{Commit, Folding, Scan, Store};
use tempfile::TempDir;

use crate::brokers::{Brokers, GROUP, PATIENCE, TOPIC};

pub const EVENTS: &str = "CREATE TABLE events (n Int64) ENGINE = MergeTree ORDER BY n";
pub const DEAD_LETTERS: &str = "system.dead_letters";

pub struct Node {
    pub store: Store,
    pub directory: TempDir,
}

impl Node {
    pub async fn new(script: &str) -> Self {
        crate::recorder::install();
        let directory = tempfile::tempdir().unwrap();
        let node = Self { store: Store::open(directory.path(), &Tiers::default()).await.unwrap(), directory };
        node.define(script).await;
        node
    }

    pub async fn define(&self, script: &str) {
        for request in parse_script(script).unwrap() {
            let snapshot = self.store.snapshot();
            let schema = snapshot.schema.apply(&request.statement, "default").unwrap().schema;
            self.store.commit(Commit { schema: Some(schema), ..Commit::new(&snapshot) }).await.unwrap();
        }
    }

    pub fn start(&self, source: Source) -> Sources {
        Sources::start(self.store.clone(), config(source))
    }

    /// Runs `source` until it has committed that many messages.
    pub async fn ingest(&self, source: Source, messages: u64) -> SourceStatus {
        let sources = self.start(source);
        committed(&sources, messages).await;
        sources.shutdown().await;
        sources.status().remove(0)
    }

    /// Each row's values with spaces between, sorted.
    pub async fn rows(&self, table: &str, columns: &[&str]) -> Vec<String> {
        let table = self.table(table);
        let columns = columns.iter().map(|name| table.column_index(name).unwrap()).collect();
        let scan = Scan { columns, folding: Folding::Final, ..Scan::all(table) };
        let mut rows = Vec::new();
        for mut stream in self.store.snapshot().scan(scan).unwrap() {
            while let Some(batch) = stream.try_next().await.unwrap() {
                for row in 0..batch.num_rows() {
                    let values = batch.columns().iter().map(|column| array_value_to_string(column, row).unwrap());
                    rows.push(values.collect::<Vec<_>>().join(" "));
                }
            }
        }
        rows.sort();
        rows
    }

    /// Column `n` of `events`, sorted.
    pub async fn numbers(&self) -> Vec<i64> {
        let mut numbers: Vec<i64> = self.rows("events", &["n"]).await.iter().map(|n| n.parse().unwrap()).collect();
        numbers.sort_unstable();
        numbers
    }

    /// The rows of each part of `events`, in the order written. Nothing merges them in these tests.
    pub fn part_rows(&self) -> Vec<u64> {
        self.store.snapshot().parts(self.table("events").id).iter().map(|part| part.rows).collect()
    }

    pub fn table(&self, name: &str) -> Arc<Table> {
        let (database, name) = name.split_once('.').unwrap_or(("default", name));
        self.store.snapshot().schema.table(&TableName { database: database.into(), name: name.into() }).unwrap().clone()
    }
}

/// Reads `TOPIC` into `events`.
pub fn source(brokers: &Brokers) -> Source {
    Source {
        brokers: brokers.address.clone(),
        topics: vec![TOPIC.into()],
        group: GROUP.into(),
        flush_interval: Duration::from_millis(40),
        ..Source::new("events".into(), TableName::new("default", "events"))
    }
}

pub fn config(source: Source) -> Arc<Config> {
    let mut config = Config::default();
    config.sources.push(source);
    Arc::new(config)
}

pub fn all(ranges: impl IntoIterator<Item = Range<i64>>) -> Vec<i64> {
    ranges.into_iter().flatten().collect()
}

pub async fn until(mut condition: impl FnMut() -> Result<(), String>) {
    let began = Instant::now();
    while let Err(state) = condition() {
        assert!(began.elapsed() < PATIENCE, "gave up waiting: {state}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// Waits until the only source is as wanted.
pub async fn status(sources: &Sources, mut is_wanted: impl FnMut(&SourceStatus) -> bool) -> SourceStatus {
    let mut found = None;
    until(|| {
        let all = sources.status();
        found = all.first().filter(|status| all.len() == 1 && is_wanted(status)).cloned();
        found.as_ref().map(drop).ok_or_else(|| format!("{all:#?}"))
    })
    .await;
    found.unwrap()
}

/// Waits until that many messages are committed, none is left, and nothing is wrong.
pub async fn committed(sources: &Sources, messages: u64) -> SourceStatus {
    status(sources, |status| {
        status.counters.messages >= messages && status.lag == 0 && status.state == SourceState::Running
    })
    .await
}

pub async fn problem(sources: &Sources, words: &str) -> SourceStatus {
    status(sources, |status| status.problem.as_ref().is_some_and(|problem| problem.contains(words))).await
}
