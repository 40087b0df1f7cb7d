"""Running a source: its controls, and what it shows of itself."""

import json
from contextlib import closing

import pytest
import serializers
from servers.registry import Registry
from servers.waiting import wait_for, wait_until_equal
from topics import Topic, number

CONSUMERS = """SELECT lag, `assignments.topic`, `assignments.partition_id`, `assignments.current_offset`
    FROM system.kafka_consumers"""


def test_a_paused_source_stores_nothing_shows_its_lag_and_resumes_where_it_was(kafka, rollhouse):
    topic = Topic(kafka, partitions=2)
    topic.send_numbers(range(10))
    rollhouse.read(topic.source())
    rollhouse.wait_for_numbers(range(10))
    rollhouse.control("pause")

    topic.send_numbers(range(10, 17))
    wait_until_equal(lambda: [each["lag"] for each in rollhouse.source()["partitions"]], [4, 3])
    assert (rollhouse.source()["state"], rollhouse.source()["lag"]) == ("paused", 7)
    assert rollhouse.sql(CONSUMERS) == f"7\t['{topic.name}','{topic.name}']\t[0,1]\t[5,5]"
    wait_until_equal(lambda: rollhouse.metric("rollhouse_source_lag"), 7)
    wait_until_equal(topic.group_offsets, {0: 5, 1: 5})
    rollhouse.wait_for_numbers(range(10))

    rollhouse.control("resume")
    rollhouse.wait_for_numbers(range(17))
    rollhouse.wait_until_caught_up_without_alarm()
    rollhouse.wait_for_answer(CONSUMERS, f"0\t['{topic.name}','{topic.name}']\t[0,1]\t[9,8]")
    wait_until_equal(topic.group_offsets, {0: 9, 1: 8})


def test_a_pause_holds_across_a_restart(topic, rollhouse):
    topic.send_numbers([0])
    rollhouse.read(topic.source())
    rollhouse.wait_for_numbers([0])
    rollhouse.control("pause")
    topic.send_numbers([1])
    rollhouse.restart()
    wait_until_equal(lambda: (rollhouse.source()["state"], rollhouse.source()["lag"]), ("paused", 1))
    rollhouse.wait_for_numbers([0])
    rollhouse.control("resume")
    rollhouse.wait_for_numbers([0, 1])


@pytest.mark.parametrize(("to", "first_repeated"), [("earliest", 0), ("6", 6), ("2026-01-01T00:00:04Z", 4)])
def test_a_seek_backwards_says_that_it_repeats_rows_and_does(kafka, rollhouse, to, first_repeated):
    topic, new_year_ms = Topic(kafka, partitions=2, config={"retention.ms": "-1"}), 1_767_225_600_000
    topic.send({"value": number(n), "timestamp": new_year_ms + n * 1000, "partition": 0} for n in range(10))
    topic.send_numbers([100], partition=1)
    rollhouse.read(topic.source())
    rollhouse.wait_for_numbers(range(10), [100])

    report = rollhouse.control(f"seek?to={to}&topic={topic.name}&partition=0")
    assert [(each["partition"], each["from"], each["to"]) for each in report["partitions"]] == [(0, 10, first_repeated)]
    assert report["warning"]
    rollhouse.wait_for_numbers(range(10), range(first_repeated, 10), [100])


def test_a_seek_forwards_skips_for_good(topic, rollhouse):
    topic.send_numbers([0])
    rollhouse.read(topic.source())
    rollhouse.wait_for_numbers([0])
    rollhouse.control("pause")
    topic.send_numbers(range(1, 10))
    rollhouse.control("seek?to=latest")
    rollhouse.process.kill()
    rollhouse.start()
    rollhouse.control("resume")
    topic.send_numbers([10])
    rollhouse.wait_for_numbers([0, 10])


def test_controls_refuse_what_they_cannot_do(topic, rollhouse):
    topic.send_numbers(range(3))
    rollhouse.read(topic.source())
    rollhouse.wait_for_numbers(range(3))
    assert rollhouse.request("POST", "/v1/sources/other/pause")[0] == 404
    for query in ("to=1000", "to=soon", "to=0&partition=9", "to=0&topic=other"):
        status, text = rollhouse.request("POST", f"/v1/sources/events/seek?{query}")
        assert status == 400 and json.loads(text)["error"], query
    topic.send_numbers([3])
    rollhouse.wait_for_numbers(range(4))


def test_dead_letters_are_replayed_after_a_fix_each_once(topic, rollhouse):
    topic.send([b'{"body":{"n":1}}', b"not JSON", b'{"body":{"n":2}}'])
    rollhouse.read(topic.source())
    rollhouse.wait_for_answer("SELECT count() FROM system.dead_letters", 3)
    rollhouse.stop()

    rollhouse.read(topic.source(root="body"))
    assert rollhouse.control("replay")["replayed"] == 2
    rollhouse.wait_for_numbers([1, 2])
    rollhouse.process.kill()
    rollhouse.start()
    assert rollhouse.control("replay")["replayed"] == 0
    rollhouse.wait_for_numbers([1, 2])
    assert [letter["payload"] for letter in rollhouse.dead_letters()] == ["not JSON"]


@pytest.mark.parametrize("id_in", ["payload", "header"])
def test_dead_letters_are_replayed_once_the_registry_has_their_schema(topic, registry, rollhouse, id_in):
    with closing(Registry()) as elsewhere:
        topic.send(map(serializers.numbers(elsewhere, id_in=id_in), range(3)))
    rollhouse.read(topic.source(format="avro", registry=registry.url))
    rollhouse.wait_for_answer("SELECT count() FROM system.dead_letters", 3)

    late = serializers.numbers(registry, id_in=id_in)(3)
    assert rollhouse.control("replay")["replayed"] == 3
    assert rollhouse.dead_letters() == []
    topic.send([late])
    rollhouse.wait_for_numbers(range(4))


def test_a_pattern_reads_the_topics_that_match_it_now_or_later(topic, rollhouse):
    early, unrelated = (Topic(topic.kafka, name=name) for name in (f"{topic.name}-1", f"not-{topic.name}-1"))
    early.send_numbers([1])
    unrelated.send_numbers([-1])
    topic.send_numbers([-2])
    rollhouse.read(topic.source(topics=[f"^{topic.name}-[0-9]+$"]))
    rollhouse.wait_for_numbers([1])
    Topic(topic.kafka, partitions=2, name=f"{topic.name}-2").send_numbers([2, 3])
    rollhouse.wait_for_numbers([1, 2, 3])
    rollhouse.wait_until_caught_up_without_alarm()


def test_a_pattern_that_starts_at_latest_reads_all_of_a_later_topic_and_forgets_a_deleted_one(topic, rollhouse):
    topic.send_numbers([-1])
    rollhouse.read(topic.source(topics=[f"^{topic.name}"], start_at="latest"))
    wait_until_equal(lambda: [each["offset"] for each in rollhouse.source()["partitions"]], [1])
    later = Topic(topic.kafka, name=f"{topic.name}-later")
    later.send_numbers(range(5))
    rollhouse.wait_for_numbers(range(5))

    topic.delete()
    wait_until_equal(lambda: [each["topic"] for each in rollhouse.source()["partitions"]], [later.name])
    later.send_numbers([5])
    rollhouse.wait_for_numbers(range(6))
    rollhouse.wait_until_caught_up_without_alarm()


def test_a_missing_topic_degrades_health_and_is_not_created(topic, rollhouse):
    missing = f"{topic.name}-later"
    topic.send_numbers([1])
    rollhouse.read(topic.source(topics=[topic.name, missing]))
    rollhouse.wait_for_numbers([1])
    rollhouse.wait_for_problem(missing)
    rollhouse.wait_for_health("degraded")
    # Creating it would fail if it existed, and this broker does make a topic for any client that asks it to.
    Topic(topic.kafka, name=missing).send_numbers([2])
    rollhouse.wait_for_numbers([1, 2])
    rollhouse.wait_until_caught_up_without_alarm()


def test_health_is_degraded_while_a_source_mostly_yields_dead_letters(topic, rollhouse):
    topic.send([b"not JSON"] * 500)
    rollhouse.read(topic.source())
    (problem,) = rollhouse.wait_for_health("degraded")["problems"]
    assert "dead letter" in problem

    def recovers():
        topic.send_numbers(range(1000))
        return rollhouse.health()["status"] == "ok"

    wait_for("health to recover on good messages", recovers)
