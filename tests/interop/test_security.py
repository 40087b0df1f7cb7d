"""Each way of connecting to a secured broker works, fails plainly when wrong, and never shows its secret."""

from contextlib import closing

import pytest
from leaks import assert_never_shown
from servers.certificates import KEY_PASSWORD
from servers.identity import CLIENT_ID, CLIENT_SECRET, Identity
from servers.kafka import PASSWORD, SCRAM, USER
from servers.rollhouse import SqlError
from servers.waiting import wait_for
from servers.web import WebServer

WRONG = "wrong-secret-2b7c"
MECHANISMS = ["PLAIN", *SCRAM]


@pytest.fixture(autouse=True)
def verbose_log_and_a_first_message(rollhouse, topic):
    rollhouse.process.environment["RUST_LOG"] = "debug"
    topic.send_numbers([1])


@pytest.fixture
def trust(certificates):
    return {"ca_file": str(certificates.ca)}


def through(listener, topic, **keys):
    return topic.source(brokers=topic.kafka.addresses[listener], **keys)


def assert_reads(rollhouse, topic, *secrets):
    rollhouse.wait_for_numbers([1])
    rollhouse.wait_until_caught_up_without_alarm()
    wait_for("the group to have the offset", lambda: topic.group_offsets() == {0: 1})
    assert_never_shown(rollhouse, *secrets)


def assert_waits(rollhouse, causes, *secrets):
    rollhouse.wait_for_problem(*causes)
    rollhouse.wait_for_health("degraded")
    assert rollhouse.sql("SELECT count() FROM events") == "0"
    assert_never_shown(rollhouse, *secrets)
    rollhouse.stop()


def test_tls(topic, rollhouse, trust):
    rollhouse.read(through("TLS", topic, tls=trust))
    assert_reads(rollhouse, topic)


def test_a_broker_whose_authority_is_not_trusted_is_refused(topic, rollhouse, certificates):
    rollhouse.read(through("TLS", topic, tls={"ca_file": str(certificates.unrelated_ca)}))
    assert_waits(rollhouse, ["certificate"])


def test_a_certificate_for_another_name_is_refused_unless_the_check_is_turned_off(topic, rollhouse, trust):
    by_name = topic.kafka.addresses["TLS"].replace("127.0.0.1", "localhost")
    source = topic.source(brokers=by_name, properties={"broker.address.family": "v4"})
    rollhouse.read(source | {"tls": trust})
    assert_waits(rollhouse, ["certificate"])
    rollhouse.read(source | {"tls": trust | {"verify_hostname": False}})
    assert_reads(rollhouse, topic)


@pytest.mark.parametrize("key", ["plain", "encrypted"])
def test_mutual_tls(topic, rollhouse, certificates, trust, key):
    keys = {
        "plain": {"key_file": str(certificates.client_key)},
        "encrypted": {"key_file": str(certificates.encrypted_client_key), "key_password": KEY_PASSWORD},
    }[key]
    rollhouse.read(through("MTLS", topic, tls=trust | keys | {"cert_file": str(certificates.client_cert)}))
    assert_reads(rollhouse, topic, KEY_PASSWORD, certificates.client_key.read_text().splitlines()[2])


def test_mutual_tls_without_a_certificate_waits(topic, rollhouse, trust):
    rollhouse.read(through("MTLS", topic, tls=trust))
    assert_waits(rollhouse, ["certificate", "SSL"])


@pytest.mark.parametrize("listener", ["SASL", "SASLTLS"])
@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_sasl_with_a_password_from_the_environment(topic, rollhouse, trust, mechanism, listener):
    rollhouse.process.environment["KAFKA_PASSWORD"] = PASSWORD
    sasl = {"mechanism": mechanism, "user": USER, "password": "${KAFKA_PASSWORD}"}
    rollhouse.read(through(listener, topic, sasl=sasl, **({"tls": trust} if listener == "SASLTLS" else {})))
    assert_reads(rollhouse, topic, PASSWORD)


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_a_wrong_password_is_reported_and_a_reload_mends_it(topic, rollhouse, mechanism):
    password_file = rollhouse.folder / "password"
    password_file.write_text(f"{WRONG}\n")
    rollhouse.read(
        through("SASL", topic, sasl={"mechanism": mechanism, "user": USER, "password": {"file": "password"}})
    )
    rollhouse.wait_for_problem("authentication")
    rollhouse.wait_for_health("degraded")

    password_file.write_text(f"{PASSWORD}\n")
    rollhouse.process.reload()
    assert_reads(rollhouse, topic, WRONG, PASSWORD)


def test_oauth_with_a_fixed_token(topic, rollhouse, trust):
    token = topic.kafka.identity.token()
    rollhouse.read(through("SASLTLS", topic, tls=trust, sasl={"mechanism": "OAUTHBEARER", "token": token}))
    assert_reads(rollhouse, topic, token)


def test_oauth_with_a_token_of_another_provider_waits(topic, rollhouse):
    token = Identity().token()
    rollhouse.read(through("SASL", topic, sasl={"mechanism": "OAUTHBEARER", "token": token}))
    assert_waits(rollhouse, ["authentication"], token)


def test_oauth_reads_a_token_file_again_when_its_token_has_expired(topic, rollhouse):
    token_file, expired, fresh = rollhouse.folder / "token", *map(topic.kafka.identity.token, (-60, 3600))
    token_file.write_text(expired)
    rollhouse.read(through("SASL", topic, sasl={"mechanism": "OAUTHBEARER", "token": {"file": "token"}}))
    rollhouse.wait_for_problem("token", "authentication")
    token_file.write_text(fresh)
    assert_reads(rollhouse, topic, expired, fresh)


def client_credentials(endpoint, secret):
    return {"mechanism": "OAUTHBEARER", "token_url": endpoint.url, "client_id": CLIENT_ID, "client_secret": secret}


def test_oauth_client_credentials_outlast_their_first_tokens(topic, rollhouse):
    tokens, lifetime_seconds = [], 5

    def grant(request):
        reply = topic.kafka.identity.grant(request, lifetime_seconds)
        tokens.append(reply.body["access_token"])
        return reply

    with closing(WebServer(grant)) as endpoint:
        rollhouse.read(through("SASL", topic, sasl=client_credentials(endpoint, CLIENT_SECRET)))
        rollhouse.wait_for_numbers([1])
        last = tokens[-1]
        wait_for("the tokens so far to expire", lambda: Identity.has_expired(last))
        topic.send_numbers([2])
        rollhouse.wait_for_numbers([1, 2])
        assert_never_shown(rollhouse, CLIENT_SECRET, *tokens)


def test_oauth_with_a_wrong_client_secret_waits(topic, rollhouse):
    with closing(WebServer(lambda request: topic.kafka.identity.grant(request, 3600))) as endpoint:
        rollhouse.read(through("SASL", topic, sasl=client_credentials(endpoint, WRONG)))
        assert_waits(rollhouse, ["401", "invalid_client"], WRONG)


def kafka_table(topic, listener, settings=""):
    return f"""CREATE TABLE queue (n Int64) ENGINE = Kafka
        SETTINGS kafka_broker_list = '{topic.kafka.addresses[listener]}', kafka_topic_list = '{topic.name}',
            kafka_group_name = '{topic.group}', kafka_format = 'JSONEachRow' {settings}"""


def attach_view(rollhouse):
    rollhouse.sql("CREATE MATERIALIZED VIEW events ENGINE = MergeTree ORDER BY n AS SELECT n FROM queue")


def test_a_password_in_ddl_works_after_a_restart_and_is_never_shown(topic, rollhouse):
    rollhouse.configure()
    rollhouse.start()
    settings = f""", kafka_security_protocol = 'sasl_plaintext', kafka_sasl_mechanism = 'SCRAM-SHA-256',
        kafka_sasl_username = '{USER}', kafka_sasl_password = '{PASSWORD}'"""
    statement, errors = kafka_table(topic, "SASL", settings), []
    for mistake in (", kafka_no_such_setting = 1", " not SQL at all", " 'unclosed"):
        with pytest.raises(SqlError) as refusal:
            rollhouse.sql(statement + mistake)
        errors.append(str(refusal.value))
    rollhouse.sql(statement)
    assert "[HIDDEN]" in rollhouse.sql("SHOW CREATE TABLE queue")
    assert_never_shown(rollhouse, PASSWORD, also="\n".join(errors))

    rollhouse.restart()
    attach_view(rollhouse)
    assert_reads(rollhouse, topic, PASSWORD)


def test_a_kafka_table_gets_its_credentials_from_a_cluster_in_the_config(topic, rollhouse, trust):
    sasl = {"mechanism": "SCRAM-SHA-512", "user": USER, "password": PASSWORD}
    rollhouse.configure(cluster=[{"brokers": topic.kafka.addresses["SASLTLS"], "tls": trust, "sasl": sasl}])
    rollhouse.start()
    rollhouse.sql(kafka_table(topic, "SASLTLS"))
    attach_view(rollhouse)
    assert_reads(rollhouse, topic, PASSWORD)
