use crate::testing::{downsampled, name, plan, restarted, steps, try_plan};
use crate::{Schema, TtlAction};

const LEVELS: &str = "downsample = [{ after = '7d', to = '1h' }, { after = '90d', to = '1d' }]\n";
const POWER: &str = "[[table]]\nname = 'power'\norder_by = 'meter, at'\npartition_by = 'toYYYYMM(at)'\n\
    columns = { at = \"DateTime('Asia/Kolkata')\", meter = 'UInt32', watts = 'UInt64', phase = 'UInt8' }\n";
const AGGREGATES: &str = "aggregates = { watts = 'sum', phase = 'first' }\n";
const VIEW: &str = "[[view]]\nname = 'v'\nselect = '''SELECT toStartOfFiveMinutes(at) AS time, toDate(at) AS day, \
    meter, avg(watts) AS mean, uniq(phase) AS phases FROM power GROUP BY time, day, meter'''\n";

#[test]
fn the_time_becomes_the_start_of_its_bucket_in_the_zone_of_the_column() {
    let levels = LEVELS.replace("}]", "}, { after = '1y', to = '1mo' }]");
    let stored = restarted(&plan(&[POWER, &levels, AGGREGATES].concat(), &Schema::new()).schema);
    let power = stored.table(&name("power")).unwrap();
    let rows = "('2027-01-02 00:10:00', 1, 5, 3), ('2027-01-02 00:50:00', 1, 6, 2), ('2027-01-02 23:50:00', 1, 7, 1)";
    assert_eq!(
        downsampled(power, 0, rows),
        "('2027-01-02 00:00:00', '1', '11', '3'), ('2027-01-02 23:00:00', '1', '7', '1')"
    );
    assert_eq!(downsampled(power, 1, rows), "('2027-01-02 00:00:00', '1', '18', '3')");
    assert_eq!(downsampled(power, 2, rows), "('2027-01-01 00:00:00', '1', '18', '3')");
}

#[test]
fn a_view_keeps_its_other_keys_and_merges_its_states() {
    let before = plan(&[POWER, VIEW].concat(), &Schema::new()).schema;
    let change = plan(&[POWER, VIEW, LEVELS].concat(), &before);
    assert_eq!(
        steps(&change)[0],
        "downsample view default.v to 1h buckets: `(toStartOfInterval(time, toIntervalHour(1)) + toIntervalHour(1)) + \
         toIntervalDay(7) GROUP BY day, meter, toStartOfInterval(time, toIntervalHour(1)) \
         SET time = toStartOfInterval(time, toIntervalHour(1))`"
    );
    assert_eq!((change.steps.len(), change.populate.len()), (2, 0));

    let stored = restarted(&change.schema);
    let TtlAction::GroupBy(daily) = &stored.table(&name("v")).unwrap().ttl[1].action else { panic!("not a grouping") };
    assert_eq!(
        daily.calls.iter().map(|call| call.function.name()).collect::<Vec<_>>(),
        ["avgMergeState", "uniqMergeState"]
    );
    assert_eq!(
        daily.bucket.map(|(column, resolution)| (column, resolution.period.to_string())),
        Some((0, "1d".into()))
    );
    assert_eq!(plan(&[POWER, VIEW, LEVELS].concat(), &stored).steps, []);
    assert!(steps(&plan(&[POWER, VIEW].concat(), &stored))[1].starts_with("stop downsampling view default.v to 1d"));
}

#[test]
fn levels_that_cannot_be_right_are_refused_on_their_line() {
    let table = |levels: &str, rest: &str| [POWER, levels, rest].concat();
    let with = |from: &str, to: &str| table(&LEVELS.replace(from, to), AGGREGATES);
    for (toml, line, expected) in [
        (with("'90d'", "'2d'"), "downsample", "from young to old"),
        (with("'1d'", "'90m'"), "downsample", "widths that nest"),
        (with("'1d'", "'1w'"), "downsample", "another partition"),
        (with("'1d'", "'1h'"), "downsample", "gains nothing"),
        (with("'1d'", "'daily'"), "downsample", "not a period"),
        (table(LEVELS, ""), "downsample", "what becomes of `watts`"),
        (table("", AGGREGATES), "aggregates", "without `downsample`"),
        (table(LEVELS, &AGGREGATES.replace("'sum'", "'avg'")), "aggregates", "DEFAULT 1"),
        (table(LEVELS, &AGGREGATES.replace("watts", "wats")), "aggregates", "did you mean `watts`"),
        (table(LEVELS, &AGGREGATES.replace("phase", "at")), "aggregates", "is the time"),
        (table(LEVELS, "time_column = 'meter'"), "time_column", "not a date or time"),
        (table(LEVELS, AGGREGATES).replace("meter, at'\npartition", "meter'\n#"), "downsample", "`time_column`"),
        ([POWER, VIEW, &LEVELS.replace("1h", "6m")].concat(), "downsample", "whole buckets of 5m"),
    ] {
        let error = try_plan(&toml, &Schema::new()).expect_err(&toml);
        assert!(error.message.contains(expected) && error.line.as_ref().unwrap().1.starts_with(line), "{error}");
    }
}
