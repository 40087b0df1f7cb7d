use crate::Schema;
use crate::testing::{plan, restarted, schema, try_plan};

const HOURLY: &str = r#"
[[view]]
name = "hourly"
select = """SELECT toStartOfHour(at) AS hour, site, COUNT(*) AS hits, uniq(visitor) AS visitors, avg(ms) AS mean,
            quantileTiming(0.95)(ms) AS p95, sumIf(ms, ms > 9) AS slow, max(ms) AS worst FROM raw GROUP BY hour, site"""
"#;

fn stored() -> Schema {
    schema(
        "CREATE TABLE raw (at DateTime, site UInt32, tag Nullable(String), visitor UInt64, ms UInt32) ORDER BY at;
         CREATE TABLE totals (site UInt32, n UInt64) ENGINE = SummingMergeTree ORDER BY site;
         CREATE TABLE lists (site UInt32, ids SimpleAggregateFunction(groupArrayArray, Array(UInt8)),
             top AggregateFunction(topK(3), UInt8)) ENGINE = AggregatingMergeTree ORDER BY site",
    )
}

fn config(select: &str, more: &str) -> String {
    format!("[[view]]\nname = 'v'\nselect = '''{select}'''\n{more}\n{HOURLY}")
}

fn derived(select: &str, more: &str) -> String {
    let schema = restarted(&plan(&config(select, more), &stored()).schema);
    schema.view(&crate::testing::name("v")).unwrap().declaration.to_string()
}

#[test]
fn measures_become_states() {
    assert_eq!(
        derived("SELECT toStartOfHour(at) AS hour, site, count(*) AS n, avg(ms) AS mean FROM raw GROUP BY ALL", ""),
        "CREATE MATERIALIZED VIEW default.v (`hour` DateTime, `site` UInt32, `n` AggregateFunction(count), \
         `mean` AggregateFunction(avg, UInt32)) ENGINE = AggregatingMergeTree PARTITION BY toYYYYMM(hour) \
         ORDER BY (site, hour) AS SELECT toStartOfHour(at) AS hour, site, countState() AS n, avgState(ms) AS mean \
         FROM default.raw GROUP BY ALL"
    );
    assert!(derived("SELECT count(DISTINCT ms) AS n FROM raw", "").contains("AggregateFunction(uniqExact, UInt32)"));
}

#[test]
fn keys_follow_from_group_by_unless_chosen() {
    for (keys, more, expected) in [
        ("toDate(at) AS t, site", "", "Tree ORDER BY (site, t) AS"),
        ("toStartOfDay(at) AS t", "", "Tree ORDER BY t AS"),
        ("toStartOfInterval(at, INTERVAL 5 MINUTE) AS t", "", "Tree PARTITION BY toYYYYMM(t) ORDER BY t AS"),
        ("toStartOfInterval(at, INTERVAL 24 HOUR) AS t", "", "Tree ORDER BY t AS"),
        ("toStartOfHour(at) AS t, toDate(at) AS d, site", "", "toYYYYMM(t) ORDER BY (site, d, t) AS"),
        ("dateTrunc('day', at) AS t", "", "Tree ORDER BY t AS"),
        ("tag", "", "ORDER BY tag SETTINGS allow_nullable_key = 1 AS"),
        ("at, site", "order_by = 'at, site'\npartition_by = 'toDate(at)'", "BY toDate(at) ORDER BY (at, site) AS"),
        ("at", "partition_by = []", "PARTITION BY tuple() ORDER BY at AS"),
        ("sum(ms) AS total", "", "Tree ORDER BY tuple() AS"),
    ] {
        let sql = derived(&format!("SELECT {keys}, count() AS n FROM raw GROUP BY ALL"), more);
        assert!(sql.contains(expected), "{sql}");
    }
}

#[test]
fn a_rollup_of_a_rollup_merges_states() {
    for (measure, table, expected) in [
        ("sum(hits)", "hourly", "countMergeState(hits)"),
        ("countMerge(hits)", "hourly", "countMergeState(hits)"),
        ("uniq(visitors)", "hourly", "uniqMergeState(visitors)"),
        ("avg(mean)", "hourly", "avgMergeState(mean)"),
        ("quantileTiming(p95)", "hourly", "quantileTimingMergeState(0.95)(p95)"),
        ("medianTiming(p95)", "hourly", "quantileTimingMergeState(0.5)(p95)"),
        ("quantileTiming(0.99)(p95)", "hourly", "quantileTimingMergeState(0.99)(p95)"),
        ("sum(slow)", "hourly", "sumIfMergeState(slow)"),
        ("max(worst)", "hourly", "maxMergeState(worst)"),
        ("uniqExact(hour)", "hourly", "uniqExactState(hour)"),
        ("uniqCombined(hour)", "hourly", "uniqCombinedState(hour)"),
        ("sumSimpleState(n)", "totals", "sumState(n)"),
        ("groupArrayArray(ids)", "lists", "groupArrayArrayState(ids)"),
        ("topK(top)", "lists", "topKMergeState(3.)(top)"),
        ("sumIf(n, site > 1)", "totals", "sumIfState(n, site > 1)"),
    ] {
        let sql = derived(&format!("SELECT site, {measure} AS m FROM {table} GROUP BY site"), "");
        assert!(sql.contains(expected), "{sql}");
    }
}

#[test]
fn what_cannot_be_rolled_up_exactly_is_refused_with_a_remedy() {
    for (select, expected) in [
        ("SELECT sum(ms) / count() AS mean FROM raw", "do the arithmetic"),
        ("SELECT sum(ms) AS s, count() AS n, s / n AS mean FROM raw", "do the arithmetic"),
        ("WITH count() AS c SELECT c + 1 AS n FROM raw", "do the arithmetic"),
        ("SELECT site, count() AS n FROM raw GROUP BY site HAVING n > 1", "HAVING"),
        ("SELECT site, count() FROM raw GROUP BY site", "needs a name"),
        ("SELECT count() AS n FROM raw GROUP BY site", "not selected"),
        ("SELECT * FROM raw", "list its keys"),
        ("SELECT site FROM raw", "aggregates or a GROUP BY"),
        ("SELECT sum(visitors) AS n FROM hourly", "write uniq(visitors)"),
        ("SELECT count(hits) AS n FROM hourly", "write sum(hits)"),
        ("SELECT max(hits) AS n FROM hourly", "write sum(hits)"),
        ("SELECT sumIf(hits, site = 1) AS n FROM hourly", "WHERE"),
        ("SELECT count() AS n FROM hourly", "batched"),
        ("SELECT topK(site) AS n FROM hourly", "batched"),
        ("SELECT groupArray(ids) AS n FROM lists", "write groupArrayArray(ids)"),
        ("SELECT avg(n) AS mean FROM totals", "write sum(n)"),
        ("SELECT sum(n) AS total FROM totals WHERE n > 5", "batch by batch"),
        ("SELECT count() AS n FROM (SELECT site FROM hourly)", "subquery"),
        ("SELECT count() AS n FROM (SELECT site FROM raw GROUP BY site)", "batch"),
    ] {
        let error = try_plan(&config(select, ""), &stored()).expect_err(select);
        assert!(error.message.contains(expected), "{select}: {error}");
    }
    let chosen_key = config("SELECT site, ms, count() AS n FROM raw GROUP BY site, ms", "order_by = 'site'");
    assert!(try_plan(&chosen_key, &stored()).unwrap_err().message.contains("column `ms`"));
}

#[test]
fn a_table_that_replaces_rows_has_no_rollup() {
    let stored = schema("CREATE TABLE latest (k UInt8) ENGINE = ReplacingMergeTree ORDER BY k");
    let error = try_plan("[[view]]\nname = 'v'\nselect = 'SELECT count() AS n FROM latest'", &stored).unwrap_err();
    assert!(error.message.contains("replaces rows"), "{error}");
}

#[test]
fn a_rollup_of_a_collapsing_table_must_heed_the_sign() {
    let stored = schema("CREATE TABLE carts (k UInt8, s Int8) ENGINE = CollapsingMergeTree(s) ORDER BY k");
    let rollup = |measure: &str| format!("[[view]]\nname = 'v'\nselect = 'SELECT {measure} AS n FROM carts'");
    plan(&rollup("sum(s)"), &stored);
    let error = try_plan(&rollup("count()"), &stored).unwrap_err();
    assert!(error.message.contains("write sum(s)"), "{error}");
}
