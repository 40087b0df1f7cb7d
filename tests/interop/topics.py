"""A topic on the real broker, seen from the side of its producers and its administrator."""

import uuid
from collections.abc import Iterable

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions, NewTopic, OffsetSpec
from servers.kafka import Kafka
from servers.waiting import PATIENCE_SECONDS, wait_for, wait_until_equal


def number(n: int) -> bytes:
    return b'{"n":%d}' % n


class Topic:
    def __init__(self, kafka: Kafka, partitions: int = 1, config: dict | None = None, name: str | None = None) -> None:
        self.kafka, self.partitions, self.config = kafka, partitions, config or {}
        self.name = name or f"topic-{uuid.uuid4().hex[:12]}"
        self.group = f"readers-of-{self.name}"
        self.admin = kafka.admin()
        self.create()

    def source(self, **keys: object) -> dict:
        """A `[[source]]` that reads it."""
        return {"brokers": self.kafka.address, "topics": [self.name], "group": self.group} | keys

    def create(self) -> None:
        self.admin.create_topics([NewTopic(self.name, self.partitions, 1, config=self.config)])[self.name].result()
        self._wait_for_leaders()

    def delete(self) -> None:
        self.admin.delete_topics([self.name])[self.name].result()
        wait_for("the topic to go", lambda: self.name not in self.admin.list_topics(timeout=10).topics)

    def grow_to(self, partitions: int) -> None:
        self.admin.create_partitions([NewPartitions(self.name, partitions)])[self.name].result()
        self.partitions = partitions
        self._wait_for_leaders()

    def _wait_for_leaders(self) -> None:
        def led() -> bool:
            topic = self.admin.list_topics(timeout=10).topics.get(self.name)
            try:
                known = topic and len(topic.partitions) == self.partitions
                return known and all(self.log_start(partition) >= 0 for partition in topic.partitions)
            except KafkaException:
                return False

        wait_for("every partition to have a leader", led)

    def producer(self, settings: dict | None = None) -> Producer:
        return Producer(self.kafka.client_settings() | (settings or {}))

    def send(self, messages: Iterable[bytes | dict], producer: Producer | None = None, **fields: object) -> None:
        """Each is a payload, or the arguments of `produce`. They go to the partitions in turn, unless one is given."""
        producer, errors = self.producer() if producer is None else producer, []
        for index, message in enumerate(messages):
            arguments = {"partition": index % self.partitions} | fields
            arguments |= message if isinstance(message, dict) else {"value": message}
            producer.produce(self.name, on_delivery=lambda error, _: error and errors.append(error), **arguments)
        assert producer.flush(PATIENCE_SECONDS) == 0 and not errors, errors[:1]

    def send_numbers(self, numbers: Iterable[int], producer: Producer | None = None, **fields: object) -> None:
        self.send(map(number, numbers), producer, **fields)

    def log_start(self, partition: int = 0) -> int:
        return self._offset(partition, OffsetSpec.earliest())

    def _offset(self, partition: int, which: OffsetSpec) -> int:
        (answer,) = self.admin.list_offsets({TopicPartition(self.name, partition): which}).values()
        return answer.result().offset

    def expire_all(self) -> None:
        """Lets the broker's own retention empty the log."""
        self._set_retention("1")
        wait_until_equal(self.log_start, self._offset(0, OffsetSpec.latest()))
        self._set_retention("-1")

    def _set_retention(self, milliseconds: str) -> None:
        entry = ConfigEntry("retention.ms", milliseconds, incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", self.name, incremental_configs=[entry])
        self.admin.incremental_alter_configs([resource])[resource].result()
        described = self.admin.describe_configs
        wait_until_equal(lambda: described([resource])[resource].result()["retention.ms"].value, milliseconds)

    def delete_before(self, offset: int) -> None:
        (answer,) = self.admin.delete_records([TopicPartition(self.name, 0, offset)]).values()
        assert answer.result().low_watermark == offset

    def group_offsets(self) -> dict[int, int]:
        """What a lag tool sees, by partition."""
        answer = self.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(self.group)])[self.group]
        return {each.partition: each.offset for each in answer.result().topic_partitions}
