//! Short ways for tests to make definitions.

use std::path::Path;
use std::sync::Arc;

use rollhouse_sql::{Result, TableName, parse_script};

use crate::{Change, Config, ConfigError, DEFAULT_DATABASE, Schema, Table};

pub fn name(name: &str) -> TableName {
    TableName::new(DEFAULT_DATABASE, name)
}

pub fn try_apply(schema: &Schema, script: &str) -> Result<Schema> {
    let requests = parse_script(script).unwrap_or_else(|error| panic!("{script}: {error}"));
    requests
        .iter()
        .try_fold(schema.clone(), |schema, request| Ok(schema.apply(&request.statement, DEFAULT_DATABASE)?.schema))
}

#[track_caller]
pub fn apply(schema: &Schema, script: &str) -> Schema {
    try_apply(schema, script).unwrap_or_else(|error| panic!("{script}: {error}"))
}

#[track_caller]
pub fn schema(script: &str) -> Schema {
    apply(&Schema::new(), script)
}

#[track_caller]
pub fn table(definition: &str) -> Arc<Table> {
    schema(&format!("CREATE TABLE t {definition}")).table(&name("t")).unwrap().clone()
}

#[track_caller]
pub fn assert_refused(schema: &Schema, script: &str, expected: &str) {
    match try_apply(schema, script) {
        Ok(_) => panic!("{script}: accepted, but expected `{expected}`"),
        Err(error) => assert!(error.message.contains(expected), "{script}: `{error}` lacks `{expected}`"),
    }
}

/// What a restart leaves of a schema.
#[track_caller]
pub fn restarted(schema: &Schema) -> Schema {
    let restored = Schema::restore(&schema.stored(), schema.next_id()).unwrap();
    assert_eq!(restored.stored(), schema.stored());
    restored
}

pub fn try_plan(toml: &str, stored: &Schema) -> Result<Change, ConfigError> {
    Config::parse(toml, Path::new("rollhouse.toml"))?.plan(stored)
}

#[track_caller]
pub fn plan(toml: &str, stored: &Schema) -> Change {
    try_plan(toml, stored).unwrap_or_else(|error| panic!("{error}"))
}

/// Plans a config that holds nothing but this schema file.
pub fn try_plan_script(script: &str, stored: &Schema) -> Result<Change, ConfigError> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("schema.sql"), script).unwrap();
    Config::parse("schema = 'schema.sql'", &folder.path().join("rollhouse.toml"))?.plan(stored)
}

pub fn steps(change: &Change) -> Vec<String> {
    change.steps.iter().map(ToString::to_string).collect()
}
