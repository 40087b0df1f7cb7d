"""Each message counts once, whatever a real broker does to its log."""

import time

import pytest
from confluent_kafka import Consumer, TopicPartition
from servers.waiting import wait_for, wait_until_equal
from topics import Topic, number


def gap_records(rollhouse):
    return [letter for letter in rollhouse.dead_letters() if letter["reason"].startswith("gap:")]


def gaps(statuses):
    return [(gap["expected"], gap["resumed_at"]) for gap in statuses]


def transactional_producer(topic):
    producer = topic.producer({"transactional.id": topic.name})
    producer.init_transactions(60)
    return producer


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_batches_are_read(kafka, rollhouse, codec):
    # Set on the topic too, since a producer sends a batch plain when it sees no gain.
    topic = Topic(kafka, config={"compression.type": codec})
    topic.send_numbers(range(2000), topic.producer({"compression.type": codec, "linger.ms": 100}))
    rollhouse.read(topic.source())
    rollhouse.wait_for_numbers(range(2000))
    rollhouse.wait_until_caught_up_without_alarm()


def test_one_message_then_silence_then_a_restart_and_one_more_are_two_rows(topic, rollhouse):
    rollhouse.read(topic.source())
    topic.send_numbers([0])
    rollhouse.wait_for_numbers([0])
    rollhouse.restart()
    topic.send_numbers([1])
    rollhouse.wait_for_numbers([0, 1])
    rollhouse.wait_until_caught_up_without_alarm()


def test_a_committed_transaction_is_read_and_an_aborted_one_is_not(topic, rollhouse):
    rollhouse.read(topic.source())
    producer = transactional_producer(topic)
    for numbers, end in [([1, 2, 3], producer.commit_transaction), ([4, 5], producer.abort_transaction)]:
        producer.begin_transaction()
        topic.send_numbers(numbers, producer)
        end(60)
    rollhouse.wait_for_numbers([1, 2, 3])
    # Five messages and two markers.
    wait_until_equal(lambda: rollhouse.source()["partitions"][0]["offset"], 7)
    rollhouse.wait_until_caught_up_without_alarm()

    rollhouse.restart()
    topic.send_numbers([6])
    rollhouse.wait_for_numbers([1, 2, 3, 6])
    rollhouse.wait_until_caught_up_without_alarm()


def test_an_open_transaction_is_not_skipped_by_a_restart(kafka, rollhouse):
    topic = Topic(kafka, partitions=2)
    producer = transactional_producer(topic)
    producer.begin_transaction()
    topic.send_numbers([1, 2], producer, partition=0)
    topic.send_numbers([3], partition=0)
    topic.send_numbers([4], partition=1)
    rollhouse.read(topic.source())
    rollhouse.wait_for_numbers([4])
    rollhouse.restart()
    producer.commit_transaction(60)
    rollhouse.wait_for_numbers([1, 2, 3, 4])
    rollhouse.wait_until_caught_up_without_alarm()


def test_offsets_that_compaction_removed_are_neither_lag_nor_a_gap(kafka, rollhouse):
    config = {"cleanup.policy": "compact", "segment.ms": "60000", "min.cleanable.dirty.ratio": "0"}
    topic, an_hour_ago = Topic(kafka, config=config), int(time.time() - 3600) * 1000
    topic.send_numbers([0], key="a", timestamp=an_hour_ago)
    rollhouse.read(topic.source())
    rollhouse.wait_for_numbers([0])
    rollhouse.stop()

    topic.send({"key": "ab"[n % 2], "value": number(n), "timestamp": an_hour_ago} for n in range(1, 100))
    # Its later time closes the segment, and only closed ones are compacted.
    topic.send_numbers([100], key="c")
    reader = Consumer(kafka.client_settings() | {"group.id": "unused", "enable.auto.commit": False})

    def first_offset():
        reader.assign([TopicPartition(topic.name, 0, 0)])
        return (message := reader.poll(10)) is not None and message.offset()

    wait_until_equal(first_offset, 98)
    reader.close()

    rollhouse.start()
    rollhouse.wait_for_numbers([0, 98, 99, 100])
    rollhouse.wait_until_caught_up_without_alarm()


def test_offsets_that_retention_removed_are_recorded_and_reading_resumes_at_the_logs_start(topic, rollhouse):
    topic.send_numbers(range(10))
    rollhouse.read(topic.source())
    rollhouse.wait_for_numbers(range(10))
    rollhouse.stop()

    topic.send_numbers(range(10, 50))
    topic.expire_all()
    topic.send_numbers(range(50, 100))
    assert topic.log_start() == 50

    rollhouse.start()
    rollhouse.wait_for_numbers(range(10), range(50, 100))
    wait_until_equal(lambda: gaps(rollhouse.health()["gaps"]), [(10, 50)])
    wait_until_equal(lambda: rollhouse.metric("rollhouse_source_gaps_total"), 1)
    (record,) = gap_records(rollhouse)
    assert "10" in record["reason"] and "49" in record["reason"]
    assert record["reason"].removeprefix("gap: ") in rollhouse.log()

    rollhouse.restart()
    topic.send_numbers([100])
    rollhouse.wait_for_numbers(range(10), range(50, 101))
    assert gap_records(rollhouse) == [record]


def test_a_source_told_to_halt_at_a_gap_waits_for_a_seek(topic, rollhouse):
    topic.send_numbers(range(10))
    rollhouse.read(topic.source(halt_on_gap=True))
    rollhouse.wait_for_numbers(range(10))
    rollhouse.stop()
    topic.send_numbers(range(10, 100))
    topic.delete_before(50)

    rollhouse.start()
    rollhouse.wait_for_problem("gap")
    rollhouse.wait_for_health("degraded")
    rollhouse.wait_for_numbers(range(10))
    rollhouse.control("seek?to=earliest")
    rollhouse.wait_for_numbers(range(10), range(50, 100))
    rollhouse.wait_for_health("ok")


@pytest.mark.parametrize("meanwhile", ["stopped", "running"])
def test_a_topic_made_again_is_reported_and_read_from_its_beginning(topic, rollhouse, meanwhile):
    topic.send_numbers(range(10))
    rollhouse.read(topic.source())
    rollhouse.wait_for_numbers(range(10))
    if meanwhile == "stopped":
        rollhouse.stop()

    topic.delete()
    topic.create()
    # More than before, so that the stored offset looks valid.
    topic.send_numbers(range(100, 130))
    if meanwhile == "stopped":
        rollhouse.start()
    rollhouse.wait_for_numbers(range(10), range(100, 130))
    wait_for("health to show the gap", lambda: rollhouse.health()["gaps"])
    wait_until_equal(lambda: rollhouse.metric("rollhouse_source_gaps_total"), 1)

    rollhouse.restart()
    topic.send_numbers([130])
    rollhouse.wait_for_numbers(range(10), range(100, 131))
    assert len(gap_records(rollhouse)) == 1


@pytest.mark.parametrize("meanwhile", ["stopped", "running"])
def test_a_partition_added_after_a_start_at_latest_is_read_from_its_beginning(topic, rollhouse, meanwhile):
    topic.send_numbers(range(10))
    rollhouse.read(topic.source(start_at="latest"))
    wait_until_equal(lambda: [each["offset"] for each in rollhouse.source()["partitions"]], [10])
    if meanwhile == "stopped":
        rollhouse.stop()

    topic.send_numbers([10])
    topic.grow_to(2)
    topic.send_numbers(range(11, 20), partition=1)
    if meanwhile == "stopped":
        rollhouse.start()
    rollhouse.wait_for_numbers(range(10, 20))
    rollhouse.wait_until_caught_up_without_alarm()


def test_a_start_at_a_time_skips_only_what_is_older(kafka, rollhouse):
    topic, new_year_ms = Topic(kafka, partitions=2, config={"retention.ms": "-1"}), 1_767_225_600_000
    topic.send({"value": number(n), "timestamp": new_year_ms + n, "partition": 0} for n in range(-5, 5))
    topic.send_numbers([-100], timestamp=new_year_ms - 100, partition=1)
    rollhouse.read(topic.source(start_at="2026-01-01T00:00:00Z"))
    rollhouse.wait_for_numbers(range(5))
    wait_until_equal(lambda: [each["offset"] for each in rollhouse.source()["partitions"]], [10, 1])
    topic.send_numbers([5], partition=1)
    rollhouse.wait_for_numbers(range(6))


def test_reading_takes_over_from_the_groups_last_consumer_and_keeps_the_group_current(kafka, rollhouse):
    topic = Topic(kafka, partitions=2)
    topic.send_numbers(range(20))
    predecessor = Consumer(kafka.client_settings() | {"group.id": topic.group})
    predecessor.commit(offsets=[TopicPartition(topic.name, each, 4) for each in (0, 1)], asynchronous=False)
    predecessor.close()

    rollhouse.read(topic.source())
    rollhouse.wait_for_numbers(range(8, 20))
    wait_until_equal(topic.group_offsets, {0: 10, 1: 10})


def test_a_kafka_table_waits_for_its_view_and_resumes_when_made_again(topic, rollhouse):
    kafka_table = f"""CREATE TABLE queue (n Int64)
        ENGINE = Kafka('{topic.kafka.address}', '{topic.name}', '{topic.group}', 'JSONEachRow')"""
    rollhouse.configure()
    rollhouse.start()
    rollhouse.sql("CREATE TABLE events (n Int64) ORDER BY n")
    for end in (10, 20):
        rollhouse.sql(kafka_table)
        topic.send_numbers(range(end - 10, end))
        rollhouse.sql("CREATE MATERIALIZED VIEW feed TO events AS SELECT n FROM queue")
        rollhouse.wait_for_numbers(range(end))
        rollhouse.sql("DROP VIEW feed")
        rollhouse.sql("DROP TABLE queue")
