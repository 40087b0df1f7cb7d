use rollhouse_sql::ast::Destination;

use crate::testing::{assert_refused, downsampled, name, restarted, schema, table};
use crate::{Compression, Schema, TtlAction};

const POWER: &str = "(at DateTime, meter UInt32, watts UInt64, peak UInt32, n UInt64, mean Float64, note String) \
    PARTITION BY toYYYYMM(at) ORDER BY (meter, at) TTL at + INTERVAL 1 DAY";
const STATES: &str = "(at DateTime, k UInt8, users AggregateFunction(uniq, UInt64), n UInt64, s String) ENGINE";

#[test]
fn a_table_has_several_rules_of_any_action() {
    let stored = restarted(&schema(
        "CREATE TABLE t (at DateTime, kind String, note String TTL at + INTERVAL 10 DAY) ORDER BY at \
         TTL at + INTERVAL 5 DAY RECOMPRESS CODEC(ZSTD(9)), at + INTERVAL 6 DAY TO VOLUME 'cold', \
         at + INTERVAL 20 DAY DELETE WHERE kind = 'debug', at + INTERVAL 60 DAY",
    ));
    let rules = &stored.table(&name("t")).unwrap().ttl;
    assert_eq!(
        rules.iter().map(|rule| (rule.action.clone(), rule.filter.is_some())).collect::<Vec<_>>(),
        [
            (TtlAction::Recompress(Compression::Zstd(9)), false),
            (TtlAction::Move(Destination::Volume("cold".into())), false),
            (TtlAction::Delete, true),
            (TtlAction::Delete, false),
            (TtlAction::ResetColumn(2), false),
        ]
    );
    assert_eq!(rules[4].text, "note TTL at + toIntervalDay(10)");
}

#[test]
fn grouping_in_two_steps_gives_what_one_step_does() {
    const EARLY: &str = "('2027-01-02 10:20:00', 1, 10, 10, 1, 0, 'a'), ('2027-01-02 10:30:00', 1, 1, 1, 1, 0, 'b')";
    const LATE: &str = "('2027-01-02 10:05:00', 1, 1, 70, 1, 0, 'c'), ('2027-01-02 10:59:59', 1, 1, 1, 1, 0, 'd')";
    for (time, expected) in [
        ("min(at)", "10:05:00"),
        ("max(at)", "10:59:59"),
        ("toStartOfHour(at)", "10:00:00"),
        ("toStartOfHour(any(at))", "10:00:00"),
        ("min(toStartOfHour(at))", "10:00:00"),
    ] {
        let power = table(&format!(
            "{POWER} GROUP BY toStartOfHour(at), meter \
             SET at = {time}, watts = sum(watts), peak = max(peak), n = sum(n), mean = sum(watts) / sum(n)"
        ));
        let at_once = downsampled(&power, 0, &format!("{EARLY}, {LATE}"));
        assert_eq!(at_once, format!("('2027-01-02 {expected}', '1', '13', '70', '4', '3.25', 'a')"));
        assert_eq!(downsampled(&power, 0, &format!("{}, {LATE}", downsampled(&power, 0, EARLY))), at_once);
    }
}

#[test]
fn a_column_that_is_not_set_folds_by_the_engine_or_keeps_its_first_value() {
    for (engine, expected) in [
        ("MergeTree", ["any", "uniqMergeState", "any", "any"]),
        ("SummingMergeTree", ["any", "uniqMergeState", "sumWithOverflow", "any"]),
    ] {
        let states = table(&format!("{STATES} = {engine} ORDER BY (k, at) TTL at GROUP BY k"));
        let TtlAction::GroupBy(grouping) = &states.ttl[0].action else { panic!("not a grouping") };
        assert_eq!(grouping.calls.iter().map(|call| call.function.name()).collect::<Vec<_>>(), expected);
    }
    table(&format!(
        "{STATES} = AggregatingMergeTree ORDER BY (k, at) TTL at GROUP BY k SET users = uniqMergeState(users)"
    ));
    table(&format!("{STATES} = SummingMergeTree ORDER BY (k, at) TTL at GROUP BY k SET n = sum(n)"));

    let sparse =
        table("(at Date, tags Array(String), m Map(String, UInt8), s LowCardinality(String)) TTL at GROUP BY at");
    let rows = "('2027-01-02', [], {}, 'a'), ('2027-01-02', [], {}, 'b')";
    assert_eq!(downsampled(&sparse, 0, rows), "('2027-01-02', '[]', '{}', 'a')");
}

#[test]
fn sets_and_maps_are_grouped_by_their_own_aggregates() {
    let tagged = table(
        "(at Date, a Array(UInt8), m Map(UInt8, UInt64)) TTL at GROUP BY at \
         SET a = groupUniqArrayArray(a), m = sumMap(m)",
    );
    let rows = "('2027-01-02', [2,1], {1:5}), ('2027-01-02', [2], {1:1,2:3})";
    assert_eq!(downsampled(&tagged, 0, rows), "('2027-01-02', '[1,2]', '{1:6,2:3}')");
}

#[test]
fn the_time_bucket_is_recognised() {
    for (keys, expected) in [
        ("meter, toStartOfDay(at)", Some("1d UTC")),
        ("toYYYYMM(at), toStartOfInterval(at, INTERVAL 5 MINUTE)", Some("5m UTC")),
        ("toDate(at, 'Asia/Kolkata')", Some("1d Asia/Kolkata")),
        ("toStartOfDay(at), at", None),
        ("meter", None),
    ] {
        let power = table(&format!("{POWER} GROUP BY {keys}"));
        let TtlAction::GroupBy(grouping) = &power.ttl[0].action else { panic!("not a grouping") };
        let shown =
            grouping.bucket.map(|(column, resolution)| (column, format!("{} {}", resolution.period, resolution.zone)));
        assert_eq!(shown, expected.map(|expected| (0, expected.to_owned())), "{keys}");
    }
}

#[test]
fn a_rule_that_cannot_be_right_is_refused_with_the_remedy() {
    let set = |set: &str| format!("{POWER} GROUP BY meter, toStartOfHour(at) SET {set}");
    for (definition, expected) in [
        (set("note = any(note)"), "order of the rows"),
        (set("note = anyLast(note)"), "order of the rows"),
        (set("note = argMax(note, at)"), "order of the rows"),
        ("(at Date, a Array(UInt8)) TTL at GROUP BY at SET a = groupArrayArray(a)".to_owned(), "order of the rows"),
        (
            "(at Date, a Array(UInt8)) TTL at GROUP BY at SET a = groupUniqArrayArray(2)(a)".to_owned(),
            "order of the rows",
        ),
        (set("mean = avg(mean)"), "keep a sum and a count"),
        (set("n = count()"), "DEFAULT 1"),
        (set("n = uniq(note)"), "uniqState"),
        (set("watts = sum(watts), peak = max(watts)"), "x = max(x)"),
        (set("watts = sum(watts) * 2"), "x = sum(x)"),
        (set("watts = sumIf(watts, peak > 1)"), "x = sum(x)"),
        (set("watts = watts"), "GROUP BY"),
        (set("wats = sum(watts)"), "did you mean `watts`"),
        (set("n = sum(n), n = sum(n)"), "twice"),
        (set("at = now()"), "another value each time"),
        (set("meter = sum(meter)"), "would not find its group"),
        (set("at = toStartOfHour(at) + 3600"), "another partition"),
        (format!("{POWER} GROUP BY toMonday(at) SET at = toMonday(at)"), "another partition"),
        (format!("{POWER} WHERE watts < 9 GROUP BY meter SET watts = sum(watts)"), "would not find its group"),
        (format!("{POWER} + n GROUP BY meter SET n = sum(n)"), "when the row is due"),
        (format!("{POWER} GROUP BY 1"), "plain columns"),
        (format!("{POWER} RECOMPRESS CODEC(Delta, ZSTD)"), "give one of"),
        (
            format!("{STATES} = SummingMergeTree ORDER BY at TTL at GROUP BY k SET n = max(n)"),
            "disagrees with the engine",
        ),
        (format!("{STATES} = SummingMergeTree ORDER BY at TTL at GROUP BY s, k % 2"), "folding `k`"),
        ("(at DateTime, k UInt8 TTL at) ORDER BY k + 1".to_owned(), "take it out of the key"),
        ("(at DateTime, k UInt8 TTL at) PARTITION BY k".to_owned(), "take it out of the key"),
        ("(at DateTime, k UInt32 DEFAULT rand() TTL at)".to_owned(), "a constant one"),
        ("(at DateTime, k UInt8 TTL k)".to_owned(), "date or time"),
    ] {
        assert_refused(&Schema::new(), &format!("CREATE TABLE t {definition}"), expected);
    }
}
