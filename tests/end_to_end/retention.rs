//! TTL and downsampling as the config, `check` and the rollup API show them.

use crate::server::{Server, rollhouse, wait_for};

const READINGS: &str = r#"
    [[table]]
    name = "readings"
    columns = { at = "DateTime", meter = "UInt8", watts = "UInt32" }
    order_by = ["meter", "at"]
"#;

#[test]
fn a_new_ttl_says_how_many_rows_it_deletes_and_reaches_an_idle_table() {
    let server = Server::with_config(READINGS);
    server.sql("INSERT INTO readings SELECT now() - toIntervalDay(number) - 3600, 1, 1 FROM numbers(100)");
    server.write_config(&format!("{READINGS}ttl = 'at + INTERVAL 30 DAY'"));
    let plan = String::from_utf8(rollhouse(&server.path("")).arg("check").output().unwrap().stdout).unwrap();
    let warning = "delete 70 of the 100 stored rows of default.readings";
    assert!(plan.contains(warning), "{plan}");
    assert_eq!(server.sql("SELECT count() FROM readings"), "100");

    server.signal("HUP");
    wait_for("the warning", || server.log().contains(warning).then_some(()));
    server.wait_for_answer("SELECT count() FROM readings", "30");
    let part =
        "SELECT delete_ttl_info_min > now(), ttl_info.min[1] > now(), move_ttl_info.min, disk_name FROM system.parts";
    assert_eq!(server.sql(part), "1\t1\t[]\tdefault");
}

#[test]
fn downsampled_answers_stay_right_and_give_their_real_resolution() {
    let server = Server::with_config(&format!(
        r#"{READINGS}
        [[view]]
        name = "power"
        select = """SELECT toStartOfMinute(at) AS minute, meter, avg(watts) AS mean, uniq(watts) AS levels
                    FROM readings GROUP BY minute, meter"""
        downsample = [{{ after = "7d", to = "1h" }}, {{ after = "90d", to = "1d" }}]"#
    ));
    // The same four readings, in two minutes of one hour, at three ages.
    for days in [1, 30, 200] {
        let noon = format!("toStartOfDay(now()) - INTERVAL {days} DAY + INTERVAL 12 HOUR");
        server.sql(&format!(
            "INSERT INTO readings SELECT {noon} + 60 * (number > 0), 1, if(number = 0, 10, 1) FROM numbers(4)"
        ));
    }
    server.wait_for_answer("SELECT count() FROM power", "4");
    let rows = |step: &str| {
        let (_, body) = server.get(&format!("/v1/rollups/power?format=CSV&step={step}"));
        body.lines().map(|line| line.split_once(' ').unwrap().1.replace('"', "")).collect::<Vec<_>>()
    };
    assert_eq!(rows("1m"), ["00:00:00,3.25,2,1d", "12:00:00,3.25,2,1h", "12:00:00,10,1,1m", "12:01:00,1,1,1m"]);
    assert_eq!(rows("2h"), ["00:00:00,3.25,2,1d", "12:00:00,3.25,2,2h", "12:00:00,3.25,2,2h"]);
}
