"""Debezium's change events become signed rows."""

import json

import pytest
import serializers
from serializers import record

ROW = record("shop.accounts.Value", id="int", v="long")
ENVELOPE = record(
    "shop.accounts.Envelope",
    before=(["null", ROW], None),
    after=(["null", ROW["name"]], None),
    source=record("io.debezium.connector.postgresql.Source", connector="string", table="string"),
    op="string",
    ts_ms=(["null", "long"], None),
)
TABLE = {"name": "events", "columns": {"id": "Int32", "v": "Int64", "sign": "Int8"}, "order_by": "id"}


@pytest.fixture(params=["json", "json with its schema", "avro"])
def changes(request, topic, registry):
    """The source that reads them, and a function that sends one."""
    serialize = {
        "json": lambda event: {"value": json.dumps(event)},
        "json with its schema": lambda event: {"value": json.dumps({"schema": {"type": "struct"}, "payload": event})},
        "avro": serializers.avro(registry, ENVELOPE),
    }[request.param]

    def send(op, before=None, after=None):
        images = {name: v and {"id": 1, "v": v} for name, v in (("before", before), ("after", after))}
        origin = {"connector": "postgresql", "table": "accounts"}
        topic.send([serialize(images | {"source": origin, "op": op, "ts_ms": 1_798_761_600_000})], key="1")

    keys = {"format": "avro", "registry": registry.url} if request.param == "avro" else {}
    return topic.source(**keys), send


def test_a_summing_view_follows_a_create_an_update_and_a_delete(changes, topic, rollhouse):
    source, send = changes
    totals = {"name": "totals", "select": "SELECT id, sum(v * sign) AS total FROM events GROUP BY id"}
    rollhouse.read(source | {"debezium_sign": "sign"}, TABLE, view=[totals])
    send("c", after=10)
    rollhouse.wait_for_answer("SELECT sumMerge(total) FROM totals", 10)
    send("u", before=10, after=15)
    rollhouse.wait_for_answer("SELECT sumMerge(total) FROM totals", 15)
    send("d", before=15)
    topic.send([{"key": "1", "value": None}])
    rollhouse.wait_for_answer("SELECT sumMerge(total) FROM totals", 0)
    assert rollhouse.sql("SELECT v, sign FROM events ORDER BY v, sign") == "10\t-1\n10\t1\n15\t-1\n15\t1"
    rollhouse.wait_until_caught_up_without_alarm()


def test_an_envelope_that_is_not_expected_is_a_dead_letter_that_names_the_option(changes, rollhouse):
    source, send = changes
    send("c", after=10)
    rollhouse.read(source, TABLE)
    rollhouse.wait_for_answer("SELECT count() FROM system.dead_letters", 1)
    assert "debezium_sign" in rollhouse.dead_letters()[0]["reason"]
    assert rollhouse.sql("SELECT count() FROM events") == "0"


@pytest.mark.parametrize("function", ["min", "max", "uniq"])
def test_a_view_that_cannot_take_a_row_back_is_refused(topic, rollhouse, function):
    view = {"name": "extremes", "select": f"SELECT id, {function}(v) AS result FROM events GROUP BY id"}
    rollhouse.configure(source=[topic.source(table="events", debezium_sign="sign")], table=[TABLE], view=[view])
    checked = rollhouse.run("check", "--config", rollhouse.config)
    assert checked.returncode != 0
    assert function in checked.stderr and "sign" in checked.stderr
