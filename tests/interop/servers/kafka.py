"""Apache Kafka: one node in KRaft mode, with a listener for each way of connecting."""

import base64
import subprocess
import uuid
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from .certificates import Certificates
from .identity import AUDIENCE, ISSUER, Identity
from .installation import kafka_classpath
from .process import Process, clean_environment, free_port

USER, PASSWORD = "rollhouse", "broker/pass+word-9f3a"
PROTOCOLS = {"PLAINTEXT": "PLAINTEXT", "TLS": "SSL", "MTLS": "SSL", "SASL": "SASL_PLAINTEXT", "SASLTLS": "SASL_SSL"}
QUICK_START = ["-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
SECURITY = "org.apache.kafka.common.security"
SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")
LOGGING = """
rootLogger = WARN, console
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d %p %c{1} %m%n
"""


class Kafka:
    def __init__(self, folder: Path, certificates: Certificates, java_flags: list[str] = QUICK_START) -> None:
        self.identity = Identity()
        self.addresses = {listener: f"127.0.0.1:{free_port()}" for listener in PROTOCOLS}
        self.address = self.addresses["PLAINTEXT"]
        keys, logging, config = folder / "keys.json", folder / "log4j2.properties", folder / "server.properties"
        keys.write_text(self.identity.public_keys())
        logging.write_text(LOGGING)
        settings = self._node(folder) | _tls(certificates) | _sasl("sasl", keys) | _sasl("sasltls", keys)
        config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))

        # Kafka's own start script is what turns on remote JMX, on every interface. Without it there is none.
        java = [
            "java",
            *java_flags,
            "-Djava.net.preferIPv4Stack=true",
            f"-Djava.io.tmpdir={folder}",
            f"-Dlog4j2.configurationFile={logging}",
            f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys.as_uri()}",
            f"--class-path={kafka_classpath()}",
        ]
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        users = [f"--add-scram={mechanism}=[name={USER},password={PASSWORD}]" for mechanism in SCRAM]
        formatting = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", f"--config={config}", *users]
        subprocess.run(java + formatting, check=True, env=clean_environment(), stdout=subprocess.DEVNULL)
        self.process = Process([*java, "kafka.Kafka", config], folder / "kafka.log")

    def _node(self, folder: Path) -> dict[str, object]:
        controller = f"127.0.0.1:{free_port()}"
        listeners = ",".join(f"{name}://{address}" for name, address in self.addresses.items())
        protocols = PROTOCOLS | {"CONTROLLER": "PLAINTEXT"}
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": folder / "data",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": f"{listeners},CONTROLLER://{controller}",
            "listener.security.protocol.map": ",".join(f"{name}:{protocol}" for name, protocol in protocols.items()),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{controller}",
            "inter.broker.listener.name": "PLAINTEXT",
            "num.network.threads": 2,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            # Retention and compaction within a second, and not within five minutes.
            "log.initial.task.delay.ms": 0,
            "log.retention.check.interval.ms": 500,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
        }

    def admin(self) -> AdminClient:
        return AdminClient(self.client_settings())

    def client_settings(self) -> dict[str, object]:
        return {"bootstrap.servers": self.address, "log_level": 2, "reconnect.backoff.max.ms": 200}

    def start(self) -> None:
        admin = self.admin()

        def serves_clients() -> bool:
            try:
                return bool(admin.list_topics(timeout=1).brokers)
            except KafkaException:
                return False

        self.process.start(serves_clients)

    def stop(self) -> None:
        self.process.terminate()


def _tls(certificates: Certificates) -> dict[str, object]:
    return {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates.server_key_and_cert,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates.ca,
        "listener.name.mtls.ssl.client.auth": "required",
    }


def _sasl(listener: str, keys: Path) -> dict[str, object]:
    settings = {
        "sasl.enabled.mechanisms": ",".join(["PLAIN", *SCRAM, "OAUTHBEARER"]),
        "plain.sasl.jaas.config": f'{SECURITY}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";',
        **{f"{name.lower()}.sasl.jaas.config": f"{SECURITY}.scram.ScramLoginModule required;" for name in SCRAM},
        "oauthbearer.sasl.jaas.config": f"{SECURITY}.oauthbearer.OAuthBearerLoginModule required;",
        "oauthbearer.sasl.server.callback.handler.class": f"{SECURITY}.oauthbearer.OAuthBearerValidatorCallbackHandler",
        # With this set, a connection also ends when its token does.
        "oauthbearer.connections.max.reauth.ms": 3_600_000,
        "sasl.oauthbearer.jwks.endpoint.url": keys.as_uri(),
        "sasl.oauthbearer.expected.audience": AUDIENCE,
        "sasl.oauthbearer.expected.issuer": ISSUER,
        "sasl.oauthbearer.clock.skew.seconds": 0,
    }
    return {f"listener.name.{listener}.{name}": value for name, value in settings.items()}
