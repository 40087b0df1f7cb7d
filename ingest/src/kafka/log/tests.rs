use super::*;

#[test]
fn each_facility_warns_once_a_minute() {
    let log = ClientLog::new("visits", &Connection::default());
    let start = Instant::now();
    let at = |seconds| start + Duration::from_secs(seconds);
    assert!(log.may_warn("FAIL", at(0)));
    assert!(!log.may_warn("FAIL", at(59)));
    assert!(log.may_warn("COMMITFAIL", at(59)));
    assert!(log.may_warn("FAIL", at(60)));
}

#[test]
fn the_last_connection_failure_is_kept_without_the_thread_name() {
    let log = ClientLog::new("visits", &Connection::default());
    log.record("FAIL", "[thrd:broker:9092/1]: broker:9092/1: Connection refused");
    log.record("ERROR", "1/1 brokers are down");
    assert_eq!(log.connection_failure().as_deref(), Some("broker:9092/1: Connection refused"));
}

#[test]
fn a_refused_login_is_kept_without_the_password_and_outlasts_the_hang_up() {
    let connection = Connection { properties: vec![("sasl.password".into(), "hunter2".into())], oauth: None };
    let log = ClientLog::new("visits", &connection);
    log.record("FAIL", "hunter2 is wrong");
    log.record_at(INFO, "FAIL", "Disconnected");
    assert_eq!(log.connection_failure().as_deref(), Some("[HIDDEN] is wrong"));
}
