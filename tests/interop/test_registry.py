"""Reaching a schema registry. While it fails, messages wait: an outage is never taken for a bad message."""

import pytest
import serializers
from leaks import assert_never_shown
from servers.registry import failure
from servers.waiting import wait_for
from servers.web import Reply, basic_authorization
from topics import Topic

USER, PASSWORD, TOKEN = "reader", "registry/pass+word-6d0e", "registry-token-a81f"


@pytest.fixture
def read(topic, registry, rollhouse):
    """Starts on one Avro message, with the given `registry` key."""

    def read(registry_key):
        topic.send([serializers.numbers(registry)(1)])
        rollhouse.process.environment |= {"RUST_LOG": "debug", "REGISTRY_PASSWORD": PASSWORD}
        rollhouse.read(topic.source(format="avro", registry=registry_key))

    return read


def assert_waits(rollhouse, *causes):
    rollhouse.wait_for_problem(*causes)
    rollhouse.wait_for_health("degraded")
    assert rollhouse.dead_letters() == []


@pytest.mark.parametrize("password_in", ["its own key", "the url", "the url, escaped"])
def test_a_path_prefix_and_a_password_that_holds_a_slash_and_a_plus(registry, rollhouse, read, password_in):
    url = registry.listen("/api/registry", basic_authorization(USER, PASSWORD))
    read(
        {
            "its own key": {"url": url, "user": USER, "password": "${REGISTRY_PASSWORD}"},
            "the url": url.replace("://", f"://{USER}:${{REGISTRY_PASSWORD}}@") + "/",
            "the url, escaped": url.replace("://", f"://{USER}:registry%2Fpass%2Bword-6d0e@"),
        }[password_in]
    )
    rollhouse.wait_for_numbers([1])
    assert_never_shown(rollhouse, PASSWORD, f"{USER}:{PASSWORD}")


def test_a_password_in_a_kafka_tables_url_is_used_and_never_shown(topic, registry, rollhouse):
    topic.send([serializers.numbers(registry)(1)])
    url = registry.listen("/api", basic_authorization(USER, PASSWORD)).replace("://", f"://{USER}:{PASSWORD}@")
    rollhouse.configure()
    rollhouse.start()
    rollhouse.sql(f"""CREATE TABLE queue (n Int64)
        ENGINE = Kafka('{topic.kafka.address}', '{topic.name}', '{topic.group}', 'AvroConfluent')
        SETTINGS format_avro_schema_registry_url = '{url}'""")
    rollhouse.sql("CREATE MATERIALIZED VIEW events ENGINE = MergeTree ORDER BY n AS SELECT n FROM queue")
    rollhouse.wait_for_numbers([1])
    assert_never_shown(rollhouse, *PASSWORD.split("/")[1:])


def test_a_bearer_token_over_tls(registry, rollhouse, read, certificates):
    url = registry.listen(authorization=f"Bearer {TOKEN}", tls=certificates)
    read({"url": url, "token": TOKEN, "ca_file": str(certificates.ca)})
    rollhouse.wait_for_numbers([1])
    assert_never_shown(rollhouse, TOKEN)


def test_mutual_tls(registry, rollhouse, read, certificates):
    files = {"ca_file": certificates.ca, "cert_file": certificates.client_cert, "key_file": certificates.client_key}
    read({"url": registry.listen(tls=certificates, mutual=True)} | {key: str(path) for key, path in files.items()})
    rollhouse.wait_for_numbers([1])


def test_a_registry_whose_authority_is_not_trusted_is_waited_for(registry, rollhouse, read, certificates):
    read({"url": registry.listen(tls=certificates), "ca_file": str(certificates.unrelated_ca)})
    assert_waits(rollhouse, "certificate")


def test_a_wrong_password_is_waited_out_and_never_shown(registry, rollhouse, read):
    url = registry.listen(authorization=basic_authorization(USER, "another"))
    read(url.replace("://", f"://{USER}:{PASSWORD}@"))
    assert_waits(rollhouse, "401")
    assert_never_shown(rollhouse, PASSWORD, f"{USER}:{PASSWORD}")


def test_a_404_for_a_wrong_prefix_is_not_taken_for_a_missing_schema(registry, rollhouse, read):
    read(registry.listen("/api").removesuffix("/api"))
    assert_waits(rollhouse, "404")


def test_503_then_401_then_html_make_only_that_partition_wait(kafka, registry, rollhouse):
    topic, known = Topic(kafka, partitions=2), serializers.numbers(registry)
    newer = serializers.avro(registry, serializers.record("Ping", n="long", note="string"))({"n": -1, "note": ""})
    topic.send([known(0)])
    rollhouse.read(topic.source(format="avro", registry=registry.url))
    rollhouse.wait_for_numbers([0])

    outages = [failure(503, "Unavailable"), failure(401, "Unauthorized"), Reply(200, "<h1>Sign in</h1>", "text/html")]
    registry.outage = outages[0]
    topic.send([newer, known(-2)], partition=0)
    for step, outage in enumerate(outages, 1):
        registry.outage = outage
        registry.history.clear()
        wait_for("another try", lambda outage=outage: outage.status in dict(registry.history).values())
        assert_waits(rollhouse, "registry")
        topic.send([known(step)], partition=1)
        rollhouse.wait_for_numbers(range(step + 1))

    registry.outage = None
    rollhouse.wait_for_numbers(range(-2, 4))
    rollhouse.wait_until_caught_up_without_alarm()


def test_a_restart_while_the_registry_is_down_loses_nothing(topic, registry, rollhouse):
    topic.send(map(serializers.numbers(registry), range(10)))
    registry.outage = failure(50001, "Error in the backend data store")
    rollhouse.read(topic.source(format="avro", registry=registry.url))
    assert_waits(rollhouse, "500")
    rollhouse.restart()
    registry.outage = None
    rollhouse.wait_for_numbers(range(10))
    rollhouse.wait_until_caught_up_without_alarm()
