"""Runs Apache Kafka on loopback until interrupted, or for one command, whose `{brokers}` becomes its address."""

import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from servers.certificates import Certificates
from servers.kafka import Kafka

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="kafka-") as scratch:
        kafka = Kafka(Path(scratch), Certificates(Path(scratch)), java_flags=["-Xmx1g"])
        try:
            kafka.start()
            if command := [word.replace("{brokers}", kafka.address) for word in sys.argv[1:]]:
                sys.exit(subprocess.run(command).returncode)
            print(kafka.address, flush=True)
            signal.pause()
        finally:
            kafka.process.kill()
