"""`init` samples a topic, and `serve` runs what it wrote, unedited."""

import datetime
import json

import pytest
import serializers
from leaks import assert_never_shown
from serializers import record
from servers.kafka import PASSWORD, USER
from servers.waiting import wait_until_equal
from servers.web import basic_authorization
from topics import Topic

ORDERS = 300
AVRO_ORDER = record(
    "Order",
    at={"type": "long", "logicalType": "timestamp-millis"},
    n="long",
    item="string",
    price=record("Money", currency="string", cents="long"),
    tags={"type": "array", "items": "string"},
)


def order(n):
    at = datetime.datetime(2027, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(minutes=n)
    price = {"currency": "EUR", "cents": n * 10}
    return {"at": at, "n": n, "item": ["tea", "cup", "pot"][n % 3], "price": price, "tags": ["new"]}


def with_time_as_text(serialize):
    return lambda order: serialize(order | {"at": order["at"].strftime("%Y-%m-%dT%H:%M:%SZ")})


ENCODINGS = {
    "plain json": lambda _: with_time_as_text(lambda order: json.dumps(order).encode()),
    "framed json": lambda registry: with_time_as_text(serializers.json_schema(registry)),
    "avro": lambda registry: serializers.avro(registry, AVRO_ORDER),
    "avro, id in a header": lambda registry: serializers.avro(registry, AVRO_ORDER, id_in="header"),
    "protobuf": lambda registry: with_time_as_text(serializers.protobuf(registry, "shop.Order")),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_serve_runs_what_init_wrote(kafka, registry, rollhouse, encoding):
    topic = Topic(kafka, partitions=3)
    topic.send(map(ENCODINGS[encoding](registry), map(order, range(ORDERS))))
    flags = [] if encoding == "plain json" else ["--registry", registry.url]
    done = rollhouse.run("init", "--brokers", kafka.address, "--topic", topic.name, *flags)
    assert done.returncode == 0, done.stderr
    print(rollhouse.config.read_text())

    rollhouse.start()
    table = rollhouse.sql("SELECT `table` FROM system.kafka_consumers")
    facts = "count(), sum(n), sum(`price.cents`), uniqExact(item), toDateTime(max(at)), max(tags[1])"
    rollhouse.wait_for_answer(f"SELECT {facts} FROM `{table}`", "300\t44850\t448500\t3\t2027-01-01 04:59:00\tnew")
    rollhouse.wait_until_caught_up_without_alarm()
    (rollup,) = json.loads(rollhouse.request("GET", "/v1/rollups")[1])["data"]
    (totals,) = json.loads(rollhouse.request("GET", f"/v1/rollups/{rollup['name']}")[1])["data"]
    assert ORDERS in totals.values()


def test_init_connects_securely_and_keeps_secrets_out_of_the_config(topic, registry, rollhouse, certificates):
    topic.send(map(serializers.numbers(registry), range(10)))
    url = registry.listen("/api", basic_authorization(USER, PASSWORD), tls=certificates)
    rollhouse.process.environment |= {"KAFKA_PASSWORD": PASSWORD, "REGISTRY_PASSWORD": PASSWORD}
    done = rollhouse.run(
        *("init", "--brokers", topic.kafka.addresses["SASLTLS"], "--topic", topic.name),
        *("--tls", "--ca-file", certificates.ca, "--sasl-mechanism", "SCRAM-SHA-512", "--sasl-user", USER),
        *("--registry", url, "--registry-user", USER, "--registry-ca-file", certificates.ca),
    )
    assert done.returncode == 0, done.stderr
    rollhouse.start()
    wait_until_equal(lambda: rollhouse.source()["counters"]["rows"], 10)
    assert_never_shown(rollhouse, PASSWORD, also=done.stdout + done.stderr + rollhouse.config.read_text())


def test_init_says_why_it_cannot_sample_and_writes_nothing(topic, registry, rollhouse):
    def complaint(name):
        done = rollhouse.run("init", "--brokers", topic.kafka.address, "--topic", name)
        assert done.returncode != 0 and not rollhouse.config.exists()
        return done.stderr

    assert f"{topic.name}-missing" in complaint(f"{topic.name}-missing")
    topic.send([serializers.numbers(registry)(1)])
    assert "--registry" in complaint(topic.name)
