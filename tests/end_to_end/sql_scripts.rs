//! Runs `tests/sql/*.sql`, whose answers were recorded from ClickHouse by `tests/interop/scripts.py`.

use std::fs;
use std::path::Path;

use crate::server::Server;

struct Case {
    statement: String,
    answer: Vec<String>,
}

/// A statement ends with `;` at the end of a line, and the `-->` lines after it are its answer.
fn cases(script: &str) -> Vec<Case> {
    let (mut cases, mut statement) = (Vec::<Case>::new(), String::new());
    for line in script.lines() {
        match line.strip_prefix("-->") {
            Some(row) => cases.last_mut().unwrap().answer.push(row.strip_prefix(' ').unwrap_or(row).to_owned()),
            None => statement.extend([line, "\n"]),
        }
        if line.ends_with(';') && !line.starts_with("--") {
            cases.push(Case { statement: std::mem::take(&mut statement), answer: Vec::new() });
        }
    }
    cases
}

/// Fractions may differ in their last digits, and under `-- sketch` any number may differ by 5%.
fn same_value(expected: &str, actual: &str, is_sketch: bool) -> bool {
    let tolerance = match is_sketch {
        true => 0.05,
        false if expected.contains('.') && expected.len() > 12 => 1e-9,
        false => return expected == actual,
    };
    let close = |(expected, actual): (f64, f64)| (expected - actual).abs() <= expected.abs() * tolerance;
    expected == actual || expected.parse().ok().zip(actual.parse().ok()).is_some_and(close)
}

fn difference(server: &Server, case: &Case) -> Option<String> {
    let (status, body) = server.post("/", &case.statement);
    let is_marked = |mark: &str| case.statement.lines().any(|line| line.starts_with(mark));
    let expected = case.answer.join("\n");
    let agrees = if is_marked("-- fails") {
        (400..500).contains(&status)
    } else {
        let values = |text: &str| text.split(['\t', '\n']).map(str::to_owned).collect::<Vec<_>>();
        let (expected, actual) = (values(&expected), values(body.strip_suffix('\n').unwrap_or(&body)));
        let same = |(expected, actual): (&String, &String)| same_value(expected, actual, is_marked("-- sketch"));
        status == 200
            && body.lines().count() == case.answer.len()
            && expected.len() == actual.len()
            && expected.iter().zip(&actual).all(same)
    };
    (!agrees).then(|| format!("{}ClickHouse:\n{expected}\nrollhouse ({status}):\n{body}", case.statement))
}

#[test]
fn every_script_gives_clickhouses_answers() {
    let (mut statements, mut differences) = (0, Vec::new());
    for script in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sql")).unwrap() {
        let (server, cases) = (Server::empty(), cases(&fs::read_to_string(script.unwrap().path()).unwrap()));
        statements += cases.len();
        differences.extend(cases.iter().filter_map(|case| difference(&server, case)));
    }
    assert!(
        statements > 0 && differences.is_empty(),
        "{} of {statements} differ:\n\n{}",
        differences.len(),
        differences.join("\n")
    );
}
