use super::IndexKind::{Bloom, MinMax, NgramBloom, Set, Text, TokenBloom};
use crate::Schema;
use crate::testing::{assert_refused, name, restarted, schema, table};

const COLUMNS: &str = "n UInt32, s String, tags Array(String), m Map(String, String), u AggregateFunction(uniq, UInt8)";

#[test]
fn each_type_is_read_with_the_defaults_of_clickhouse() {
    for (index, kind, granularity) in [
        ("(n, s) TYPE MINMAX GRANULARITY 4", MinMax, 4),
        ("s TYPE set(0)", Set { max_values: 0 }, 1),
        ("tags TYPE bloom_filter", Bloom { false_positives: 0.025 }, 1),
        ("mapKeys(m) TYPE bloom_filter(0.01)", Bloom { false_positives: 0.01 }, 1),
        ("s TYPE tokenbf_v1(4096, 3, 7)", TokenBloom { bytes: 4096, hashes: 3, seed: 7 }, 1),
        ("lower(s) TYPE ngrambf_v1(3, 512, 2, 0)", NgramBloom { n: 3, bytes: 512, hashes: 2, seed: 0 }, 1),
        ("s TYPE text(tokenizer = splitByNonAlpha)", Text, 100_000_000),
        ("tags TYPE text(tokenizer = 'splitByNonAlpha') GRANULARITY 2", Text, 2),
    ] {
        let stored = restarted(&schema(&format!("CREATE TABLE t ({COLUMNS}, INDEX i {index})")));
        let declared = &stored.table(&name("t")).unwrap().indexes[0];
        assert_eq!((declared.kind, declared.granularity), (kind, granularity), "{index}");
    }
    assert_eq!(table(&format!("({COLUMNS}, INDEX i (n, s) TYPE minmax)")).indexes[0].exprs.len(), 2);
}

#[test]
fn an_index_that_cannot_work_is_refused() {
    for (index, expected) in [
        ("n TYPE bloomfilter", "did you mean `bloom_filter`"),
        ("n TYPE minmax(1)", "with none"),
        ("n TYPE set", "set(100)"),
        ("n TYPE set(99999999)", "from 0 to"),
        ("n TYPE bloom_filter(1)", "false positive rate"),
        ("n TYPE bloom_filter(1e-300)", "false positive rate"),
        ("s TYPE tokenbf_v1(4096, 3)", "hash functions, seed"),
        ("s TYPE tokenbf_v1(99999999999, 3, 0)", "size in bytes"),
        ("s TYPE tokenbf_v1(4096, 0, 0)", "hash functions must"),
        ("s TYPE ngrambf_v1(0, 4096, 3, 0)", "n-gram"),
        ("s TYPE text", "tokenizer = splitByNonAlpha"),
        ("s TYPE text(tokenizer = ngrams(3))", "`ngrams(3)` is not supported"),
        ("s TYPE text(tokenizer = 'splitByNonAlpha', preprocessor = lower(s))", "`preprocessor`"),
        ("n TYPE tokenbf_v1(4096, 3, 0)", "for text"),
        ("m TYPE bloom_filter", "mapKeys"),
        ("u TYPE minmax", "aggregate state"),
        ("1 TYPE minmax", "reads no column"),
        ("n + rand() TYPE minmax", "another value each time"),
        ("nn TYPE minmax", "`nn`"),
        ("n TYPE minmax GRANULARITY 999999999999", "GRANULARITY must"),
        ("n TYPE minmax, INDEX i s TYPE minmax", "already has one"),
    ] {
        assert_refused(&Schema::new(), &format!("CREATE TABLE t ({COLUMNS}, INDEX i {index})"), expected);
    }
}

#[test]
fn indexes_and_column_ttls_are_kept_or_refused_wherever_they_are_written() {
    let columns = "(at DateTime, s String TTL at + INTERVAL 1 DAY, INDEX i s TYPE set(5))";
    let stored = restarted(&schema(&format!(
        "CREATE TABLE t {columns} ORDER BY at; CREATE TABLE copy AS t; CREATE TABLE sink AS t ENGINE = Null;
         CREATE MATERIALIZED VIEW v {columns} ENGINE = MergeTree ORDER BY at AS SELECT * FROM t"
    )));
    for (table, count) in [("t", 1), ("copy", 1), ("v", 1), ("sink", 0)] {
        let table = stored.table(&name(table)).unwrap();
        assert_eq!((table.indexes.len(), table.ttl.len()), (count, count), "{}", table.name);
    }
    assert_refused(&stored, &format!("CREATE TABLE u {columns} ENGINE = Null"), "stores no rows");
    assert_refused(&stored, &format!("CREATE MATERIALIZED VIEW w TO copy {columns} AS SELECT * FROM t"), "its target");
}
