use rollhouse_sql::TableName;

use super::*;

fn source(consumers: Option<usize>) -> Source {
    Source { consumers, ..Source::new("visits".into(), TableName::new("default", "visits")) }
}

/// The number of lanes after `seconds` of a steady load.
fn lanes_after(scaling: &mut Scaling, seconds: u32, partitions: usize, lag: u64, rate: u64) -> usize {
    for _ in 0..seconds {
        let before = scaling.lanes();
        let changed = scaling.observe(Load { partitions, lag, committed_messages: scaling.committed_messages + rate });
        assert_eq!(changed, scaling.lanes() != before);
    }
    scaling.lanes()
}

#[test]
fn widens_under_a_backlog_and_narrows_after_a_quiet_minute() {
    let mut scaling = Scaling::new(&source(None), 8);
    assert_eq!(lanes_after(&mut scaling, 100, 32, 10, 10), 1);
    assert_eq!(lanes_after(&mut scaling, 100, 32, 9_000_000, 0), 1, "an outage");
    assert_eq!(lanes_after(&mut scaling, 2, 32, 9_000_000, 900_000), 4);
    assert_eq!(lanes_after(&mut scaling, 100, 32, 0, 900_000), 4, "keeping up with a heavy load");
    assert_eq!(lanes_after(&mut scaling, 59, 32, 0, 10), 4);
    assert_eq!(lanes_after(&mut scaling, 1, 32, 0, 10), 1);
}

#[test]
fn partitions_memory_and_the_setting_each_bound_the_lanes() {
    let widest = |consumers, cores, partitions| {
        lanes_after(&mut Scaling::new(&source(consumers), cores), 5, partitions, 9_000_000, 900_000)
    };
    assert_eq!(widest(None, 2, 32), 1);
    assert_eq!(widest(None, 64, 3), 3);
    assert_eq!(widest(None, 64, 32), 8);
    assert_eq!(widest(Some(2), 64, 32), 2);
}
