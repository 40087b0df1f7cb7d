"""Looks up single ids among 20 million rows through `bloom_filter(0.01)`, and prints the share of granules read."""

import argparse
import random
import re
import statistics
import tempfile
from pathlib import Path

from engines import Engine

ROWS = 20_000_000
LOOKUPS = 20
TABLE = """
CREATE TABLE spans (n UInt64, id String, INDEX by_id id TYPE bloom_filter(0.01) GRANULARITY 1)
ENGINE = MergeTree ORDER BY n SETTINGS storage_policy = '{}'"""
SCATTER = 0x9E3779B97F4A7C15


def measure(engine: Engine, place: str) -> None:
    rng, shares, rows, times = random.Random(1), [], [], []
    for _ in range(LOOKUPS):
        n = rng.randrange(ROWS)
        query = f"SELECT n FROM spans WHERE id = '{n * SCATTER % 2**64}'"
        answer, seconds = engine.timed(query)
        if answer != f"{n}\n":
            raise RuntimeError(f"{query} gave {answer!r}")
        rows.append(
            int(engine.sql(f"SELECT read_rows FROM system.query_log WHERE query LIKE '%{n * SCATTER % 2**64}_'"))
        )
        kept, granules = re.findall(r"Granules: (\d+)/(\d+)", engine.sql(f"EXPLAIN indexes = 1 {query}"))[-1]
        shares.append(int(kept) / int(granules))
        times.append(seconds * 1000)
    print(f"{place}: {statistics.mean(shares):.2%} of {granules} granules on average, {max(shares):.2%} at worst")
    print(f"  at most {max(rows) / ROWS:.2%} of the rows were read")
    print(f"  {times[0]:.0f} ms for the first, {statistics.median(times):.1f} ms median")


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--binary", required=True, help="absolute path of a release build")
    options.add_argument("--config", help="absolute path of a config whose policy `tiered` has a volume `cold`")
    given = options.parse_args()
    flags = ["--config", given.config] if given.config else []
    with tempfile.TemporaryDirectory() as scratch, Engine(given.binary, Path(scratch, "data"), flags) as server:
        server.sql(TABLE.format("tiered" if given.config else "default"))
        server.sql(f"INSERT INTO spans SELECT number, toString(number * {SCATTER}) FROM numbers({ROWS})")
        server.sql("OPTIMIZE TABLE spans FINAL")
        measure(server, "local")
        if given.config:
            server.sql("ALTER TABLE spans MOVE PARTITION tuple() TO VOLUME 'cold'")
            server.kill()
            server.start()
            measure(server, f"on {server.sql('SELECT DISTINCT disk_name FROM system.parts').strip()}, after a restart")
