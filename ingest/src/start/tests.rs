use super::*;
use crate::kafka::truncation_offset;

const LOG: Log = Log { start: 50, end: 100, topic_id: Some(TopicId(7)) };
const TRUNCATED: &str = "Partition log truncation detected at offset 90 (leader epoch 3): broker end offset is 80 \
    (offset leader epoch 3). Reset to INVALID.: Local: Partition log truncation detected (broker 1)";

fn at(offset: i64) -> Position {
    Position { offset, topic_id: LOG.topic_id }
}

fn refused(position: Position, cut_at: Option<i64>) -> Known {
    Known::Refused { position, cut_at }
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
        (refused(at(101), None), 100, Some("offset 101 is beyond the log's end, 100")),
        (refused(Position { offset: 101, topic_id: None }, None), 50, Some("cut short or made again")),
        (refused(at(100), None), 100, None),
        (refused(at(90), truncation_offset(TRUNCATED)), 80, Some("offset 90 is beyond the log's end, 80")),
        (refused(at(80), truncation_offset(TRUNCATED)), 80, None),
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
