use rollhouse_sql::ast::Statement;
use rollhouse_sql::{TableName, parse_statement};

use crate::Config;
use crate::Schema;
use crate::testing::{apply, assert_refused, name, restarted, schema};

const QUEUE: &str = "CREATE TABLE queue (a UInt32) ENGINE = Kafka('localhost:9092', 't', 'g', 'JSONEachRow')";

fn pipeline() -> Schema {
    schema(&format!(
        "{QUEUE}; CREATE TABLE raw (a UInt64) ORDER BY a; CREATE MATERIALIZED VIEW mv TO raw AS SELECT a FROM queue"
    ))
}

#[test]
fn built_ins_are_not_stored_and_cannot_be_changed() {
    let schema = Schema::new();
    assert_eq!(schema.dead_letters().columns.len(), 11);
    assert_eq!(schema.table_by_id(schema.dead_letters().id).unwrap().name, TableName::new("system", "dead_letters"));
    assert_eq!(schema.stored(), []);
    assert_refused(&schema, "CREATE TABLE system.t (a UInt8)", "nothing can be created");
    assert_refused(&schema, "DROP TABLE system.dead_letters", "built in");
    assert_refused(&schema, "DROP DATABASE default", "built in");
}

#[test]
fn awkward_names_and_values_survive_a_restart() {
    let schema = schema(
        r"CREATE DATABASE `my db`;
          CREATE TABLE `my db`.`a;b\`` (`index` String DEFAULT 'it\'s -- \n' COMMENT 'é', `n.x` DEFAULT -1.5, `to` Date)
          ORDER BY `index` TTL `to` + INTERVAL 1 MONTH;
          CREATE TABLE copy AS `my db`.`a;b\``;
          CREATE TABLE made ENGINE = Null AS SELECT 1 AS `select`, 1 + 1;
          CREATE MATERIALIZED VIEW `to` TO copy AS SELECT * FROM `my db`.`a;b\``",
    );
    let restored = restarted(&schema);
    for table in schema.tables() {
        let other = restored.table_by_id(table.id).unwrap();
        assert_eq!((&table.name, &table.columns, &table.ttl), (&other.name, &other.columns, &other.ttl));
    }
    assert_eq!(restored.table(&name("copy")).unwrap().ttl.len(), 1);
    assert_eq!(restored.view(&name("to")).unwrap().query.columns.len(), 3);
}

#[test]
fn ids_are_never_reused() {
    let first = schema("CREATE TABLE t (a UInt8)");
    let second = apply(&restarted(&apply(&first, "DROP TABLE t")), "CREATE TABLE t (a UInt8)");
    assert!(second.table(&name("t")).unwrap().id > first.table(&name("t")).unwrap().id);
}

#[test]
fn existing_and_missing_names_are_errors_unless_excused() {
    let schema = pipeline();
    assert_refused(&schema, "CREATE TABLE mv (a UInt8)", "already exists");
    assert_refused(&schema, "DROP TABLE qeue", "did you mean `queue`");
    assert_refused(&schema, "DROP VIEW raw", "not a view");
    assert_refused(&schema, "CREATE TABLE nowhere.t (a UInt8)", "no database");
    let excused = "CREATE TABLE IF NOT EXISTS raw (z String); DROP TABLE IF EXISTS x.y; DROP DATABASE IF EXISTS x";
    assert_eq!(apply(&schema, excused).stored(), schema.stored());
}

#[test]
fn a_kafka_table_reads_only_while_a_view_is_attached() {
    assert_eq!(Config::default().all_sources(&pipeline()).len(), 1);
    assert_eq!(Config::default().all_sources(&apply(&pipeline(), "DROP VIEW mv")), []);
    assert_refused(&pipeline(), "CREATE MATERIALIZED VIEW out TO queue AS SELECT a FROM raw", "writing to the Kafka");
}

#[test]
fn two_kafka_tables_cannot_share_offsets() {
    let other = |arguments: &str| format!("CREATE TABLE other (a UInt8) ENGINE = Kafka({arguments}, 'JSONEachRow')");
    assert_refused(&pipeline(), &other("'localhost:1,LOCALHOST', 'u,t', 'g'"), "another group");
    for arguments in ["'localhost:1', 't', 'g'", "'localhost', 'u', 'g'", "'localhost', 't', 'h'"] {
        apply(&pipeline(), &other(arguments));
    }
}

#[test]
fn a_view_waits_for_its_dropped_source() {
    let waiting = restarted(&apply(&pipeline(), "DROP TABLE queue"));
    assert!(waiting.view(&name("mv")).is_some());
    assert_eq!(waiting.views_on(&name("queue")).count(), 0);
    assert_refused(&waiting, "CREATE TABLE queue (b UInt8)", "DROP VIEW default.mv");
    assert_refused(&waiting, "DROP TABLE raw", "DROP VIEW default.mv");
    assert_refused(&waiting, "CREATE MATERIALIZED VIEW queue ORDER BY a AS SELECT a FROM raw", "come back");

    let resumed = apply(&waiting, &QUEUE.replace("(a UInt32)", "(first String, a UInt8)"));
    let query = format!("{:?}", resumed.views_on(&name("queue")).next().unwrap().query);
    assert!(query.contains("columns: [1], types: [UInt8]"), "{query}");
}

#[test]
fn a_database_is_dropped_whole_unless_a_view_outside_writes_to_it() {
    let schema = schema(
        "CREATE DATABASE d; CREATE TABLE d.a (x UInt8); CREATE TABLE d.b (x UInt8); CREATE TABLE t (x UInt8);
         CREATE MATERIALIZED VIEW d.z TO d.b AS SELECT x FROM d.a; CREATE MATERIALIZED VIEW v TO d.a AS \
         SELECT x FROM t",
    );
    assert_refused(&schema, "DROP DATABASE d", "DROP VIEW default.v");
    assert_eq!(apply(&schema, "DROP TABLE v; DROP DATABASE d; DROP TABLE t").stored(), []);
}

#[test]
fn a_damaged_definition_is_an_error() {
    let schema = pipeline();
    let mut stored = schema.stored();
    stored[1].sql.truncate(30);
    assert!(Schema::restore(&stored, schema.next_id()).unwrap_err().message.contains("cannot be loaded"));
}

#[test]
fn a_table_made_like_another_gets_the_keys_that_it_leaves_out() {
    let model = schema(
        "CREATE TABLE m (d Date, s String, n UInt8) ENGINE = SummingMergeTree(n) PARTITION BY d ORDER BY s \
         TTL d + 1 SETTINGS index_granularity = 8",
    );
    let engine = |schema: &Schema| schema.table(&name("t")).unwrap().declaration.engine.as_ref().unwrap().to_string();
    for (clauses, expected) in [
        ("ENGINE = MergeTree", "MergeTree PARTITION BY d ORDER BY s"),
        ("ENGINE = SummingMergeTree ORDER BY d", "SummingMergeTree PARTITION BY d ORDER BY d"),
        ("ENGINE = Null", "Null"),
    ] {
        assert_eq!(engine(&restarted(&apply(&model, &format!("CREATE TABLE t AS m {clauses}")))), expected);
    }

    let mut unnamed = parse_statement("CREATE TABLE t AS m ORDER BY d").unwrap().statement;
    let Statement::CreateTable(written) = &mut unnamed else { unreachable!() };
    written.engine.as_mut().unwrap().name.clear();
    let expected = engine(&apply(&model, "CREATE TABLE t AS m")).replace("ORDER BY s", "ORDER BY d");
    assert_eq!(engine(&model.apply(&unnamed, "default").unwrap().schema), expected);
}
