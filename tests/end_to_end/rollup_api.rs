//! `/v1/rollups`.

use serde_json::json;

use crate::server::Server;

/// One visit a minute, from the midnight that begins New York's 25-hour day, for two days.
fn with_visits() -> Server {
    let server = Server::with_config(
        r#"
        [[table]]
        name = "visits"
        columns = { at = "DateTime", site = "UInt32", page = "String", ms = "UInt32" }
        order_by = ["site", "at"]

        [[view]]
        name = "hourly"
        select = """SELECT toStartOfHour(at) AS hour, site, page, count() AS hits, avg(ms) AS mean, quantileExact(0.9)(ms) AS p90
                    FROM visits GROUP BY hour, site, page"""
        "#,
    );
    server.sql("INSERT INTO visits SELECT toDateTime('2026-11-01 04:00:00') + number * 60, number % 3, if(number % 2, 'it''s, odd', '/'), number % 10 FROM numbers(2940)");
    server
}

fn rows(server: &Server, parameters: &str) -> String {
    let (status, body) = server.get(&format!("/v1/rollups/hourly?format=TSV&{parameters}"));
    assert_eq!(status, 200, "{parameters}: {body}");
    body.trim_end().to_owned()
}

#[test]
fn lists_each_rollup_with_its_range() {
    let server = with_visits();
    let listed = &server.get_json("/v1/rollups")["data"];
    assert_eq!(listed.as_array().unwrap().len(), 1);
    let (first, last) = ("2026-11-01 04:00:00", "2026-11-03 04:00:00");
    assert_eq!(
        listed[0]["time"],
        json!({"column": "hour", "resolution": "1h", "tz": "UTC", "first": first, "last": last})
    );
    assert_eq!(
        listed[0]["dimensions"],
        json!([{"name": "site", "type": "UInt32"}, {"name": "page", "type": "String"}])
    );
    assert_eq!(listed[0]["measures"][1], json!({"name": "mean", "type": "Float64", "function": "avg"}));
}

#[test]
fn gives_totals_groups_and_ranges() {
    let server = with_visits();
    assert_eq!(server.get_json("/v1/rollups/hourly")["data"], json!([{"hits": 2940, "mean": 4.5, "p90": 9}]));
    assert_eq!(rows(&server, "group_by=site&measures=hits&where.site=0&where.site=2"), "0\t980\n2\t980");
    assert_eq!(rows(&server, "group_by=page&measures=mean&order_by=-mean&limit=1"), "it\\'s, odd\t5");
    assert_eq!(rows(&server, "measures=hits&where.page=it's,+odd"), "1470");
    assert_eq!(rows(&server, "measures=hits&where.page='+OR+1%3D1+--"), "0");
    assert_eq!(
        rows(&server, "measures=hits&step=1d&from=2026-11-01T22:00:00Z&to=2026-11-02+03:00:00"),
        "2026-11-01 00:00:00\t120\n2026-11-02 00:00:00\t180"
    );
}

#[test]
fn a_local_day_may_have_25_hours() {
    let server = with_visits();
    assert_eq!(
        rows(&server, "measures=hits&step=1d&tz=America/New_York"),
        "2026-11-01 00:00:00\t1500\n2026-11-02 00:00:00\t1440"
    );
    let hours = rows(&server, "measures=hits&step=1h&tz=America/New_York&to=2026-11-02");
    assert_eq!(hours.lines().map(|line| line.split_once('\t').unwrap().1).collect::<Vec<_>>(), ["60"; 25]);
}

#[test]
fn a_time_used_as_a_dimension_is_read_and_shown_in_the_zone_asked_for() {
    let parameters = "measures=hits&group_by=hour&where.hour=2026-11-01+13:00:00&tz=Asia/Tokyo";
    assert_eq!(rows(&with_visits(), parameters), "2026-11-01 13:00:00\t60");
}

#[test]
fn refuses_what_the_rollup_cannot_answer() {
    let server = with_visits();
    for (path, status, reason) in [
        ("hourly?step=1d&tz=Asia/Kolkata", 400, "do not line up"),
        ("hourly?step=90m", 400, "buckets of 1h"),
        ("hourly?group_by=country", 400, "choose from: site, page"),
        ("hourly?where.site=-1", 400, "-1"),
        ("hourly?groupby=site", 400, "did you mean `group_by`"),
        ("hourly?from=03/04/2027", 400, "03/04/2027"),
        ("hourli", 404, "did you mean `hourly`"),
        ("visits", 404, "no rollup"),
    ] {
        let answer = server.get(&format!("/v1/rollups/{path}"));
        assert!(answer.0 == status && answer.1.contains(reason), "{path}: {answer:?}");
    }
}
