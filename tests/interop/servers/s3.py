"""A real S3 server: MinIO, on one folder."""

import http.client
import uuid
from pathlib import Path

from minio import Minio

from .installation import minio_program
from .process import Process, free_port

ACCESS_KEY, SECRET_KEY, REGION = "rollhouse", "s3/secret+key-51b8", "us-east-1"


class S3:
    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        address = f"127.0.0.1:{self.port}"
        environment = {
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            # By default it serves a console on every interface, and asks its makers for updates.
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            # Accepts a folder on the system's own disk, and reserves little memory.
            "MINIO_CI_CD": "on",
        }
        command = [minio_program(), "server", "--address", address, "--certs-dir", folder / "certs", folder / "data"]
        self.process = Process(command, folder / "minio.log", environment)
        self._client = Minio(address, access_key=ACCESS_KEY, secret_key=SECRET_KEY, region=REGION, secure=False)

    def start(self) -> None:
        self.process.start(self._takes_writes)

    def _takes_writes(self) -> bool:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=5)
        try:
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == 200
        except OSError:
            return False
        finally:
            connection.close()

    def new_bucket(self) -> str:
        bucket = uuid.uuid4().hex
        self._client.make_bucket(bucket)
        return bucket

    def objects(self, bucket: str) -> dict[str, int]:
        """The size of each object, by its key."""
        return {each.object_name: each.size for each in self._client.list_objects(bucket, recursive=True)}
