"""Measures an idle server with default settings: the CPU it uses, and how soon a lone message is in its rollup."""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import confluent_kafka
import events
import orjson
from engines import Engine, statements
from kafka import Brokers
from race import PARTITIONS, WORKLOADS_DIR, attach_topic

IDLE_SECONDS = 30
MESSAGES = 30


def measure(engine: Engine, brokers: Brokers) -> None:
    for statement in statements((WORKLOADS_DIR / "visits.sql").read_text()):
        engine.sql(statement)
    settings = {"broker_list": brokers.address, "topic_list": "idle", "format": "JSONEachRow", "group_name": "idle"}
    attach_topic(engine, "visits", {f"kafka_{name}": value for name, value in settings.items()})
    producer = confluent_kafka.Producer({"bootstrap.servers": brokers.address, "linger.ms": 0})
    rng, delays = random.Random(1), []
    for number, event in enumerate(events.visits(MESSAGES, 1), 1):
        time.sleep(rng.uniform(0, 2))
        began = time.monotonic()
        producer.produce("idle", orjson.dumps(event), partition=rng.randrange(PARTITIONS))
        producer.flush()
        while int(engine.sql("SELECT countMerge(hits) FROM visits_hourly")) < number:
            if time.monotonic() - began > 30:
                raise RuntimeError(f"message {number} never arrived")
            time.sleep(0.005)
        delays.append(time.monotonic() - began)
    print(
        f"produce to rollup, {MESSAGES} messages: median {statistics.median(delays):.2f} s, worst {max(delays):.2f} s"
    )
    cpu = engine.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    print(f"idle for {IDLE_SECONDS} s: {(engine.cpu_seconds() - cpu) / IDLE_SECONDS:.2%} of a core")


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--binary", required=True, help="absolute path of a release build")
    binary = options.parse_args().binary
    cluster = Brokers()
    cluster.create("idle", PARTITIONS)
    with tempfile.TemporaryDirectory() as scratch, Engine(binary, Path(scratch, "data")) as server:
        measure(server, cluster)
    sys.stdout.flush()
    os._exit(0)  # the built-in cluster's threads never end by themselves
