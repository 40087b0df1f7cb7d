use crate::Schema;
use crate::testing::{config, try_apply, try_plan};

const SIGNED: &str = "[[source]]\ntable = 't'\nbrokers = 'localhost'\ntopics = 't'\ndebezium_sign = 'sign'\n\
    [[table]]\nname = 't'\ncolumns = { at = 'DateTime', k = 'UInt8', v = 'UInt32', sign = 'Int8' }\n";

fn view(measure: &str) -> String {
    format!("{SIGNED}[[view]]\nname = 'v'\nselect = 'SELECT k, {measure} AS m FROM t GROUP BY k'\n")
}

#[test]
fn only_aggregates_that_heed_the_sign_are_accepted() {
    for measure in ["sum(v * sign)", "sum(sign)", "sumIf(sign * v, k > 1)", "countIf(sign = -1)", "sumArray([sign])"] {
        let above = "[[view]]\nname = 'w'\nselect = 'SELECT sum(m) AS total FROM v'";
        try_plan(&(view(measure) + above), &Schema::new()).unwrap_or_else(|error| panic!("{error}"));
    }
    try_plan(&view("sumMap(map(k, v * sign))"), &Schema::new()).unwrap();
    for (toml, expected) in [
        (view("sum(v)"), "write sum(v * sign)"),
        (view("count()"), "write sum(sign)"),
        (view("count(sign)"), "write sum(sign)"),
        (view("countOrNull(sign)"), "write sum(sign)"),
        (view("sumMap(map(k, v))"), "write sum(v * sign)"),
        (view("groupArray(sign)"), "groupArray, which cannot"),
        (view("max(v * sign)"), "max, which cannot take a row back"),
        (view("uniq(v)"), "uniq, which cannot"),
        (view("avg(v * sign)"), "avg, which cannot"),
        (
            view("sum(sign)") + "[[view]]\nname = 'w'\nselect = 'SELECT uniq(k) AS keys FROM v'",
            "default.w cannot use uniq",
        ),
        (format!("{SIGNED}engine = 'SummingMergeTree'\norder_by = 'k'"), "cannot add up `v`"),
        (format!("{SIGNED}ttl = 'at GROUP BY k'"), "cannot be downsampled"),
    ] {
        let error = try_plan(&toml, &Schema::new()).expect_err(&toml);
        assert!(error.message.contains(expected), "{error}");
    }
}

#[test]
fn the_sign_is_followed_through_views_made_over_http() {
    let config = config(SIGNED);
    let stored = config.plan(&Schema::new()).unwrap().schema;
    let check = |script: &str| config.check_schema(&try_apply(&stored, script).unwrap()).map_err(|error| error.message);
    let summing = "CREATE MATERIALIZED VIEW s ENGINE = SummingMergeTree ORDER BY k AS SELECT k,";
    assert_eq!(check(&format!("{summing} v * sign AS total FROM t")), Ok(()));
    let collapsing = "CREATE MATERIALIZED VIEW c ENGINE = CollapsingMergeTree(s) ORDER BY k AS SELECT k,";
    assert_eq!(check(&format!("{collapsing} sign AS s FROM t")), Ok(()));
    assert!(check(&format!("{collapsing} toInt8(1) AS s FROM t")).unwrap_err().contains("cannot collapse rows by `s`"));
    assert!(check(&format!("{summing} v FROM t")).unwrap_err().contains("cannot add up `v`"));

    let copy = "CREATE MATERIALIZED VIEW c ENGINE = MergeTree ORDER BY k AS SELECT k, v, sign AS weight FROM t;";
    assert_eq!(check(&format!("{copy} {summing} sum(v * weight) AS total FROM c GROUP BY k")), Ok(()));
    assert!(check(&format!("{copy} {summing} sum(v) AS total FROM c GROUP BY k")).unwrap_err().contains("default.s"));
}
