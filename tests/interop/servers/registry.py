"""A stand-in for Confluent Schema Registry, written from its API reference. It checks no compatibility."""

import json
import re
import threading
import uuid
from urllib.parse import parse_qs, unquote, urlsplit

from .certificates import Certificates
from .web import Reply, Request, WebServer

CONTENT_TYPE = "application/vnd.schemaregistry.v1+json"
NO_SCHEMA, NO_SUBJECT, NO_VERSION = 40403, 40401, 40402


def failure(code: int, message: str) -> Reply:
    """An error code is an HTTP status, or one with two more digits."""
    return Reply(int(str(code)[:3]), {"error_code": code, "message": message}, CONTENT_TYPE)


class Registry:
    """Producers register through `url`. `listen` opens more doors to the same schemas, each with its own rules."""

    def __init__(self) -> None:
        # While set, this is the answer to every request.
        self.outage: Reply | None = None
        # The path and the status of each request so far.
        self.history: list[tuple[str, int]] = []
        # Serializers register a base64 descriptor. A real registry prints .proto text from it; this one is told.
        self.proto_texts: dict[str, str] = {}
        self._schemas: list[dict] = []
        self._subjects: dict[str, list[int]] = {}
        self._lock = threading.Lock()
        self._servers: list[WebServer] = []
        self.url = self.listen()

    def listen(
        self, prefix: str = "", authorization: str | None = None, tls: Certificates | None = None, mutual: bool = False
    ) -> str:
        def answer(request: Request) -> Reply:
            target = urlsplit(request.target)
            with self._lock:
                if self.outage:
                    reply = self.outage
                elif not target.path.startswith(prefix + "/"):
                    reply = failure(404, "HTTP 404 Not Found")
                elif request.authorization != authorization:
                    reply = failure(401, "Unauthorized")
                else:
                    serialized = parse_qs(target.query).get("format") == ["serialized"]
                    reply = self._route(request, target.path.removeprefix(prefix), serialized)
                self.history.append((target.path, reply.status))
            return reply

        self._servers.append(WebServer(answer, tls, mutual))
        return self._servers[-1].url + prefix

    def close(self) -> None:
        for server in self._servers:
            server.close()

    def _route(self, request: Request, path: str, serialized: bool) -> Reply:
        match request.method, [unquote(segment) for segment in path.split("/")[1:]]:
            case "GET", ["schemas", "ids", number] if re.fullmatch(r"-?\d+", number):
                return self._show(int(number), serialized)
            case "GET", ["schemas", "guids", guid]:
                numbers = {_guid(schema): number for number, schema in enumerate(self._schemas, 1)}
                return self._show(numbers.get(guid, 0), serialized)
            case "GET", ["subjects", subject, "versions", version]:
                return self._version(subject, version, serialized)
            case "POST", ["subjects", subject, "versions"]:
                return self._register(subject, _schema(request))
            case "POST", ["subjects", subject]:
                return self._look_up(subject, _schema(request))
        return failure(404, "HTTP 404 Not Found")

    def _show(self, number: int, serialized: bool, **more: object) -> Reply:
        if not 1 <= number <= len(self._schemas):
            return failure(NO_SCHEMA, f"Schema {number} not found")
        schema = self._schemas[number - 1]
        body = schema | {"guid": _guid(schema)} | more
        if not serialized:
            body["schema"] = self.proto_texts.get(schema["schema"], schema["schema"])
        return Reply(200, body, CONTENT_TYPE)

    def _version(self, subject: str, version: str, serialized: bool) -> Reply:
        if not (numbers := self._subjects.get(subject)):
            return failure(NO_SUBJECT, f"Subject '{subject}' not found.")
        position = len(numbers) if version in ("latest", "-1") else int(version)
        if not 1 <= position <= len(numbers):
            return failure(NO_VERSION, f"Version {version} not found.")
        number = numbers[position - 1]
        return self._show(number, serialized, subject=subject, version=position, id=number)

    def _register(self, subject: str, schema: dict) -> Reply:
        if schema not in self._schemas:
            self._schemas.append(schema)
        number, numbers = self._schemas.index(schema) + 1, self._subjects.setdefault(subject, [])
        if number not in numbers:
            numbers.append(number)
        return self._look_up(subject, schema)

    def _look_up(self, subject: str, schema: dict) -> Reply:
        for position, number in enumerate(self._subjects.get(subject, []), 1):
            if self._schemas[number - 1] == schema:
                return self._version(subject, str(position), serialized=False)
        return failure(NO_SCHEMA, "Schema not found")


def _schema(request: Request) -> dict:
    """Without the type if it is Avro, and without references if there are none, as a registry answers."""
    given = json.loads(request.body)
    return {
        key: given[key] for key in ("schema", "schemaType", "references") if given.get(key) not in (None, [], "AVRO")
    }


def _guid(schema: dict) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(schema)))
