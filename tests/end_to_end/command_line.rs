//! `demo`, `check`, and how `serve` treats its config and its data directory.

use std::fs;

use tempfile::TempDir;

use crate::server::{Server, read, rollhouse, wait_for};

const TABLE: &str =
    "[[table]]\nname = \"sales\"\ncolumns = { shop = \"UInt8\", cents = \"UInt64\" }\norder_by = \"shop\"\n";
const VIEW: &str =
    "[[view]]\nname = \"shops\"\nselect = \"SELECT shop, sum(cents) AS total FROM sales GROUP BY shop\"\n";

#[test]
fn each_line_that_the_demo_prints_gives_growing_numbers() {
    let mut demo = Server::run(vec!["demo"], None);
    let printed = wait_for("the instructions", || Some(demo.log()).filter(|log| log.contains("Ctrl-C")));
    let commands: Vec<Vec<_>> =
        printed.lines().filter(|line| line.contains("curl ")).map(|line| line.split('\'').collect()).collect();
    assert_eq!(commands.len(), 4);
    for words in commands {
        let ask = || {
            let (status, body) = read(match words.get(3) {
                Some(statement) => demo.agent.post(words[1]).send(*statement),
                None => demo.agent.get(words[1]).call(),
            });
            assert_eq!(status, 200, "{body}");
            body.split("statistics").next().unwrap().to_owned()
        };
        let first = ask();
        wait_for("the answer to change", || (ask() != first).then_some(()));
    }
    assert!(demo.terminate().success());
    assert_eq!(fs::read_dir(demo.path("")).unwrap().count(), 1, "only the log is left");
}

#[test]
fn a_mistake_in_the_config_is_placed_and_changes_nothing() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("rollhouse.toml"), [TABLE, &VIEW.replace("(cents)", "(cent)")].concat()).unwrap();
    for arguments in [&["check"][..], &["serve", "--config", "rollhouse.toml", "--listen", "127.0.0.1:0"]] {
        let output = rollhouse(folder.path()).args(arguments).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            !output.status.success() && message.contains("rollhouse.toml:7") && message.contains("`cents`"),
            "{message}"
        );
        assert!(!folder.path().join("data").exists());
    }
}

#[test]
fn a_reload_does_what_check_said_and_a_bad_one_does_nothing() {
    let server = Server::with_config(TABLE);
    server.sql("INSERT INTO sales VALUES (1, 250), (1, 100)");
    server.write_config(&[TABLE, VIEW].concat());
    let plan = String::from_utf8(rollhouse(&server.path("")).arg("check").output().unwrap().stdout).unwrap();
    assert!(plan.contains("shops") && !plan.contains("table default.sales"), "{plan}");

    server.signal("HUP");
    server.wait_for_answer("EXISTS shops", "1");
    server.write_config("[[table]]\nname = 5");
    server.signal("HUP");
    wait_for("the refusal", || server.log().contains("config not reloaded").then_some(()));
    server.sql("INSERT INTO sales VALUES (2, 1)");
    assert_eq!(server.sql("SELECT sumMerge(total) FROM shops"), "351");
    server.assert_refused("DROP TABLE shops", "config");
}

#[test]
fn a_second_process_on_the_same_directory_is_refused() {
    let server = Server::empty();
    let output = rollhouse(&server.path("")).args(["serve", "--listen", "127.0.0.1:0"]).output().unwrap();
    assert!(!output.status.success() && String::from_utf8(output.stderr).unwrap().contains("another process"));
}
