use super::*;

const LOG: Log = Log { start: 50, end: 100, topic_id: Some(TopicId(7)) };

fn at(offset: i64) -> Position {
    Position { offset, topic_id: LOG.topic_id }
}

fn choose(known: Known, log: Log) -> Start {
    Start::choose(Partition { topic: "visits".into(), number: 0 }, known, log)
}

#[test]
fn starts_where_it_should_and_names_every_gap() {
    let of_an_older_topic = Position { offset: 70, topic_id: Some(TopicId(6)) };
    for (known, offset, gap) in [
        (Known::Nothing, 50, None),
        (Known::Given(60), 60, None),
        (Known::Given(10), 50, Some("offsets 10 to 49 were removed")),
        (Known::Own(at(50)), 50, None),
        (Known::Own(at(100)), 100, None),
        (Known::Own(at(49)), 50, Some("offsets 49 to 49 were removed")),
        (Known::Own(at(101)), 101, None),
        (Known::Refused(at(101)), 50, Some("offset 101 is beyond the log's end, 100")),
        (Known::Refused(at(100)), 100, None),
        (Known::Own(of_an_older_topic), 50, Some("deleted and made again")),
    ] {
        let start = choose(known, LOG);
        assert_eq!(start.position, at(offset));
        assert_eq!(start.gap.is_some(), gap.is_some());
        assert!(start.gap.zip(gap).is_none_or(|(found, words)| found.reason.contains(words)), "{gap:?}");
    }
}

#[test]
fn a_topic_id_that_one_side_lacks_is_no_gap_and_is_never_forgotten() {
    let learnt = choose(Known::Own(Position { offset: 70, topic_id: None }), LOG);
    assert_eq!((learnt.position, learnt.gap, learnt.is_new), (at(70), None, true));
    let kept = choose(Known::Own(at(70)), Log { topic_id: None, ..LOG });
    assert_eq!((kept.position, kept.gap, kept.is_new), (at(70), None, false));
}
