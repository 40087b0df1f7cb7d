"""Confluent's own serializers. Each function here gives another, which turns a value into what `Topic.send` takes."""

import base64
import json
import tempfile
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
    prefix_schema_id_serializer,
    topic_subject_name_strategy,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, json_format, message_factory
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_tools import protoc
from servers.registry import Registry

PROTOS = Path(__file__).with_name("protos")
Serialize = Callable[[object], dict]


def record(name: str, **fields: object) -> dict:
    """An Avro record. A field is a type, or a tuple of a type and its default."""
    described = (
        dict(zip(("type", "default"), each if isinstance(each, tuple) else (each,))) for each in fields.values()
    )
    return {"type": "record", "name": name, "fields": [{"name": key} | rest for key, rest in zip(fields, described)]}


def register_avro(registry: Registry, subject: str, schema: dict, references: tuple = ()) -> SchemaReference:
    """For other schemas to refer to."""
    stored = _client(registry).register_schema_full_response(subject, _avro_schema(schema, references))
    return SchemaReference(schema["name"], subject, stored.version)


def avro(registry: Registry, schema: object, references: tuple = (), id_in: str = "payload") -> Serialize:
    return _adapt(AvroSerializer(_client(registry), _avro_schema(schema, references), conf=_settings(id_in)))


def json_schema(registry: Registry, id_in: str = "payload") -> Serialize:
    return _adapt(JSONSerializer('{"title": "Event", "type": "object"}', _client(registry), conf=_settings(id_in)))


def protobuf(registry: Registry, name: str, id_in: str = "payload") -> Serialize:
    """Takes values in Protobuf's JSON form."""
    message = protobuf_class(name)
    for file in (message.DESCRIPTOR.file, *message.DESCRIPTOR.file.dependencies):
        if (PROTOS / file.name).exists():
            registry.proto_texts[base64.b64encode(file.serialized_pb).decode()] = (PROTOS / file.name).read_text()
    serialize = _adapt(ProtobufSerializer(message, _client(registry), _settings(id_in)))
    return lambda value: serialize(json_format.ParseDict(value, message()))


def protobuf_class(name: str) -> type:
    return message_factory.GetMessageClass(_descriptors().FindMessageTypeByName(name))


def numbers(registry: Registry, format: str = "avro", id_in: str = "payload") -> Callable[[int], dict]:
    """The smallest message of each format: one field, `n`."""
    serialize = {
        "avro": lambda: avro(registry, record("Ping", n="long"), id_in=id_in),
        "protobuf": lambda: protobuf(registry, "shop.Ping", id_in),
        "json": lambda: json_schema(registry, id_in),
    }[format]()
    return lambda n: serialize({"n": n})


@cache
def _descriptors() -> DescriptorPool:
    with tempfile.NamedTemporaryFile() as output:
        includes = [f"-I{PROTOS}", f"-I{files('grpc_tools') / '_proto'}"]
        assert protoc.main(["protoc", *includes, "--include_imports", f"-o{output.name}", "order.proto"]) == 0
        compiled = descriptor_pb2.FileDescriptorSet.FromString(Path(output.name).read_bytes())
    pool = DescriptorPool()
    for file in compiled.file:
        pool.Add(file)
    return pool


def _avro_schema(schema: object, references: tuple) -> Schema:
    return Schema(json.dumps(schema), "AVRO", list(references))


def _client(registry: Registry) -> SchemaRegistryClient:
    return SchemaRegistryClient({"url": registry.url})


def _settings(id_in: str) -> dict:
    framing = {"payload": prefix_schema_id_serializer, "header": header_schema_id_serializer}[id_in]
    return {"schema.id.serializer": framing, "subject.name.strategy": topic_subject_name_strategy}


def _adapt(serializer: Callable) -> Serialize:
    def serialize(value: object) -> dict:
        headers: list = []
        payload = serializer(value, SerializationContext("events", MessageField.VALUE, headers))
        return {"value": payload, "headers": headers}

    return serialize
