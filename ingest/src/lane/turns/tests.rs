use super::*;

/// Partitions 0 to 2 are on one broker, and 3 on another.
fn turns() -> Turns {
    let mut turns = Turns::default();
    (0..4).for_each(|partition| turns.join(partition, partition as i32 / 3));
    turns
}

fn share(partition: usize) -> BTreeMap<usize, usize> {
    BTreeMap::from([(partition, SHARE_BYTES)])
}

fn changes(pause: &[usize], resume: &[usize]) -> Changes {
    Changes { pause: pause.into(), resume: resume.into() }
}

#[test]
fn each_partition_of_a_broker_has_one_turn_in_a_round() {
    let (mut turns, now) = (turns(), Instant::now());
    for _ in 0..2 {
        assert_eq!(turns.served(&share(0), |_| true, now), changes(&[0], &[]));
        assert_eq!(turns.served(&share(3), |_| true, now), changes(&[], &[]));
        assert_eq!(turns.served(&share(1), |_| true, now), changes(&[1], &[]));
        assert_eq!(turns.served(&share(2), |_| true, now), changes(&[], &[0, 1]));
        assert_eq!(turns.deadline(), None);
    }
}

#[test]
fn nothing_is_paused_for_a_trickle_or_for_partitions_with_nothing_to_read() {
    let (mut turns, now) = (turns(), Instant::now());
    assert_eq!(turns.served(&BTreeMap::from([(0, 100)]), |_| true, now), changes(&[], &[]));
    assert_eq!(turns.served(&share(0), |partition| partition == 0, now), changes(&[], &[]));
}

#[test]
fn a_partition_that_never_delivers_holds_the_others_up_only_once_in_a_while() {
    let (mut turns, start) = (turns(), Instant::now());
    let is_behind = |partition| partition < 2;
    assert_eq!(turns.served(&share(0), is_behind, start), changes(&[0], &[]));
    let later = turns.deadline().unwrap();
    assert_eq!(turns.served(&BTreeMap::new(), is_behind, later), changes(&[], &[0]));
    assert_eq!(turns.served(&share(0), is_behind, later), changes(&[], &[]));
    assert_eq!(turns.served(&share(0), is_behind, later + EXCUSED_TIME), changes(&[0], &[]));
    assert!(turns.leave(0) && !turns.leave(1));
}
