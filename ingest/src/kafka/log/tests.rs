use super::*;

#[test]
fn each_facility_warns_once_a_minute() {
    let log = ClientLog::new("visits");
    let start = Instant::now();
    let at = |seconds| start + Duration::from_secs(seconds);
    assert!(log.may_warn("FAIL", at(0)));
    assert!(!log.may_warn("FAIL", at(59)));
    assert!(log.may_warn("COMMITFAIL", at(59)));
    assert!(log.may_warn("FAIL", at(60)));
}

#[test]
fn the_last_connection_failure_is_kept_without_the_thread_name() {
    let log = ClientLog::new("visits");
    log.record("FAIL", "[thrd:broker:9092/1]: broker:9092/1: Connection refused");
    log.record("ERROR", "1/1 brokers are down");
    assert_eq!(log.connection_failure().as_deref(), Some("broker:9092/1: Connection refused"));
}
