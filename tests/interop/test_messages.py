"""What Confluent's serializers write is read exactly, and a bad message harms only itself."""

import base64
import io
import re
from decimal import Decimal
from pathlib import Path

import fastavro
import pytest
import serializers
from serializers import PROTOS, record
from servers.waiting import wait_until_equal
from topics import Topic

FORMATS = ["avro", "protobuf", "json"]
BEYOND_A_DOUBLE = 9007199254740993


def source(topic, registry, format="avro", **keys):
    return topic.source(format=format, registry=registry.url, **keys)


def table(**columns):
    return {"name": "events", "columns": {"n": "Int64"} | columns, "order_by": "n"}


def payload_of(letter):
    return base64.b64decode(letter["payload"]) if letter["encoding"] == "base64" else letter["payload"].encode()


def peak_memory_bytes(rollhouse):
    status = Path(f"/proc/{rollhouse.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024


@pytest.mark.parametrize("id_in", ["payload", "header"])
@pytest.mark.parametrize("format", FORMATS)
def test_framed_messages_are_read_exactly(topic, registry, rollhouse, format, id_in):
    # An Avro 0 is one zero byte, which is also how framing begins. A Protobuf 0 is no bytes at all.
    values = [0, 1, -1, BEYOND_A_DOUBLE, -(2**63), *range(100, 1100)]
    topic.send(map(serializers.numbers(registry, format, id_in), values))
    registry.history.clear()
    rollhouse.read(source(topic, registry, format))
    rollhouse.wait_for_numbers(values)
    rollhouse.wait_until_caught_up_without_alarm()
    assert len(registry.history) == len(set(registry.history)), "a schema was fetched twice"


@pytest.mark.parametrize("format", ["avro", "json"])
def test_a_message_cut_off_at_any_byte_is_one_dead_letter_and_stays_one(topic, registry, rollhouse, format):
    schema = record("Note", n="long", text="string", tags={"type": "array", "items": "string"})
    serialize = serializers.avro(registry, schema) if format == "avro" else serializers.json_schema(registry)

    def note(n):
        return serialize({"n": n, "text": f"é{n}", "tags": ["a", "b"]})["value"]

    whole = note(-1_000_000)
    cuts = range(1, len(whole))
    topic.send([note(0), *(message for cut in cuts for message in (whole[:cut], note(cut)))])
    rollhouse.read(source(topic, registry, format), table(text="String", tags="Array(String)"))
    rollhouse.wait_for_numbers([0], cuts)

    rollhouse.restart()
    topic.send([note(len(whole))])
    rollhouse.wait_for_numbers([0], cuts, [len(whole)])
    assert (
        rollhouse.sql("SELECT count() FROM events WHERE text != concat('é', toString(n)) OR length(tags) != 2") == "0"
    )
    assert [payload_of(letter) for letter in rollhouse.dead_letters()] == [whole[:cut] for cut in cuts]


def test_avro_versions_that_alternate_match_by_name_with_defaults_and_promotion(topic, registry, rollhouse):
    old = serializers.avro(registry, record("Visit", n="int", load="float", dropped="string"))
    new = serializers.avro(registry, record("Visit", site=("string", "none"), load="double", n="long"))
    topic.send(
        new({"n": n, "load": 0.25, "site": "new"}) if n % 2 else old({"n": n, "load": 1.5, "dropped": "x"})
        for n in range(2000)
    )
    registry.history.clear()
    rollhouse.read(source(topic, registry), table(load="Float64", site="String DEFAULT 'none'"))
    rollhouse.wait_for_numbers(range(2000))
    by_version = (
        "SELECT n % 2 AS version, site, load, count() FROM events GROUP BY version, site, load ORDER BY version"
    )
    assert rollhouse.sql(by_version) == "0\tnone\t1.5\t1000\n1\tnew\t0.25\t1000"
    assert len(registry.history) == 2


def test_avro_references_a_union_at_the_top_and_a_negative_fixed_decimal(topic, registry, rollhouse):
    amount = {"type": "fixed", "name": "shop.Amount", "size": 6, "logicalType": "decimal", "precision": 12, "scale": 2}
    to_amount = serializers.register_avro(registry, "shop/amount", amount)
    to_money = serializers.register_avro(registry, "money", record("shop.Money", amount="shop.Amount"), [to_amount])
    sale, refund = record("shop.Sale", n="long", price="shop.Money"), record("shop.Refund", why="string", n="long")
    members = [
        serializers.register_avro(registry, "sale", sale, [to_money]),
        serializers.register_avro(registry, "refund", refund),
    ]
    serialize = serializers.avro(registry, ["shop.Sale", "shop.Refund"], members)
    topic.send(map(serialize, [{"n": 1, "price": {"amount": Decimal("-1234.56")}}, {"n": 2, "why": "late"}]))

    rollhouse.read(source(topic, registry), table(**{"price.amount": "Decimal(12, 2)", "why": "String"}))
    rollhouse.wait_for_answer("SELECT * FROM events ORDER BY n", "1\t-1234.56\t\n2\t0\tlate")


def test_plain_text_and_an_id_that_does_not_exist_are_a_dead_letter_each(topic, registry, rollhouse):
    number = serializers.numbers(registry)
    unknown_id = b"\0" + (4242).to_bytes(4, "big") + b"\2"
    topic.send([number(1), b"hello", number(2), unknown_id, number(3)])
    rollhouse.read(source(topic, registry))
    rollhouse.wait_for_numbers([1, 2, 3])
    text, unknown = rollhouse.dead_letters()
    assert (payload_of(text), payload_of(unknown)) == (b"hello", unknown_id)
    assert "4242" in unknown["reason"]


@pytest.mark.parametrize("items", ["long", "null"])
def test_an_avro_array_that_claims_ten_million_items_is_a_dead_letter(topic, registry, rollhouse, items):
    serialize = serializers.avro(registry, record("List", values={"type": "array", "items": items}, n="long"))
    topic.send([first := serialize({"values": [], "n": 1})])
    rollhouse.read(source(topic, registry), table(values="Array(Nullable(Int64))"))
    rollhouse.wait_for_numbers([1])
    memory_before = peak_memory_bytes(rollhouse)

    claim = io.BytesIO()
    fastavro.schemaless_writer(claim, "long", 10_000_000)
    topic.send([first["value"][:5] + claim.getvalue() + b"\0", serialize({"values": [], "n": 2})])
    rollhouse.wait_for_numbers([1, 2])
    assert len(rollhouse.dead_letters()) == 1
    # The items would take 80 MB.
    assert peak_memory_bytes(rollhouse) - memory_before < 60 << 20


def test_protobuf_imports_well_known_types_and_any_message_of_a_file(topic, registry, rollhouse):
    order = {"n": 1, "at": "2027-01-02T03:04:05.678Z", "item": "tea", "price": {"cents": -250}, "state": "PAID"}
    topic.send(
        [
            serializers.protobuf(registry, "shop.Order")(order | {"tags": ["a", "b"], "stock": {"york": 3}}),
            serializers.protobuf(registry, "shop.Order.Line")({"n": 2, "item": "cup"}),
        ]
    )
    columns = {"at": "DateTime64(3)", "item": "String", "price.cents": "Int64", "state": "String"}
    rollhouse.read(
        source(topic, registry, "protobuf"), table(**columns, tags="Array(String)", stock="Map(String, Int32)")
    )
    rollhouse.wait_for_answer(
        "SELECT * FROM events ORDER BY n",
        "1\t2027-01-02 03:04:05.678\ttea\t-250\tPAID\t['a','b']\t{'york':3}\n"
        "2\t1970-01-01 00:00:00.000\tcup\t0\t\t[]\t{}",
    )


def test_protobuf_is_read_with_a_proto_file_and_no_registry(topic, rollhouse):
    topic.send([serializers.protobuf_class("shop.Order")(n=7, item="tea").SerializeToString()])
    rollhouse.read(
        topic.source(format="protobuf", schema_file=str(PROTOS / "order.proto"), message="shop.Order"),
        table(item="String"),
    )
    rollhouse.wait_for_answer("SELECT * FROM events", "7\ttea")


def test_framed_json_needs_no_registry(topic, registry, rollhouse):
    topic.send([serializers.numbers(registry, "json")(1), b'{"n":2}'])
    rollhouse.read(topic.source())
    rollhouse.wait_for_numbers([1, 2])


@pytest.mark.parametrize("codec", ["null", "deflate"])
def test_an_avro_container_file_is_a_message_of_many_rows(topic, rollhouse, codec):
    file = io.BytesIO()
    fastavro.writer(file, record("Ping", n="long"), ({"n": n} for n in range(5000)), codec=codec, sync_interval=1000)
    topic.send([file.getvalue()[:-20], file.getvalue()])
    rollhouse.read(topic.source(format="avro", container=True))
    rollhouse.wait_for_numbers(range(5000))
    assert len(rollhouse.dead_letters()) == 1


def test_a_kafka_table_reads_confluent_avro_with_the_virtual_columns(kafka, registry, rollhouse):
    topic = Topic(kafka, config={"retention.ms": "-1"})
    fields = {"key": "k1", "timestamp": 1_767_225_600_123, "headers": [("trace", b"abc")]}
    topic.send([serializers.numbers(registry)(7) | fields])
    rollhouse.configure()
    rollhouse.start()
    rollhouse.sql(f"""CREATE TABLE queue (n Int64) ENGINE = Kafka
        SETTINGS kafka_broker_list = '{topic.kafka.address}', kafka_topic_list = '{topic.name}',
            kafka_group_name = '{topic.group}', kafka_format = 'AvroConfluent',
            format_avro_schema_registry_url = '{registry.url}'""")
    rollhouse.sql("""CREATE MATERIALIZED VIEW events ENGINE = MergeTree ORDER BY n AS
        SELECT n, _topic AS topic, _partition AS part, _offset AS position, _key AS key, _timestamp_ms AS sent,
            `_headers.name` AS names, `_headers.value` AS contents FROM queue""")
    expected = f"7\t{topic.name}\t0\t0\tk1\t2026-01-01 00:00:00.123\t['trace']\t['abc']"
    rollhouse.wait_for_answer("SELECT * FROM events", expected)


def test_a_tombstone_is_counted_and_skipped(topic, registry, rollhouse):
    topic.send([{"key": "gone", "value": None}, serializers.numbers(registry)(1)])
    rollhouse.read(source(topic, registry))
    rollhouse.wait_for_numbers([1])
    wait_until_equal(lambda: rollhouse.source()["counters"]["tombstones"], 1)
    rollhouse.wait_until_caught_up_without_alarm()
