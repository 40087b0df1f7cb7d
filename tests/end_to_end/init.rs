//! `init` on a topic, and then `serve` on what it wrote.

use std::fs;

use tempfile::TempDir;

use crate::kafka::Topic;
use crate::server::{Server, rollhouse};

#[test]
fn serve_runs_what_init_wrote_and_a_second_init_leaves_it_alone() {
    let topic = Topic::new(2);
    let visit = |n: u64| {
        format!(r#"{{"at":"2027-01-02T03:{:02}:00Z","country":"C{}","page":{{"load ms":{n}}}}}"#, n % 60, n % 3)
    };
    topic.produce((0..100).map(visit).chain(["{\"at\":".to_owned()]));
    let folder = TempDir::new().unwrap();
    let init =
        || rollhouse(folder.path()).args(["init", "--brokers", &topic.brokers(), "--topic", Topic::NAME]).output();

    let first = init().unwrap();
    assert!(String::from_utf8_lossy(&first.stdout).contains("100 of the 101"), "{first:?}");
    let path = folder.path().join("rollhouse.toml");
    let server = Server::with_config(&fs::read_to_string(&path).unwrap());
    server.wait_for_answer("SELECT count(), sum(`page.load ms`) FROM events", "100\t4950");
    server.wait_for_answer("SELECT count() FROM system.dead_letters", "1");
    let totals = server.get_json("/v1/rollups/events_hourly?step=1h&where.country=C0");
    assert_eq!(totals["data"][0]["events"], 34, "{totals}");

    fs::write(&path, "# edited").unwrap();
    let second = init().unwrap();
    assert!(!second.status.success() && String::from_utf8_lossy(&second.stderr).contains("exists already"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "# edited");
}
