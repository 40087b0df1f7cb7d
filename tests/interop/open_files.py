"""Checks that ClickHouse reads rollhouse's part files as plain Parquet, and finds the same rows in them."""

import sys
import tempfile
from pathlib import Path

import chdb
from engines import Engine

TABLE = """
CREATE TABLE sales (at DateTime, exact DateTime64(3), shop LowCardinality(String), item String, units UInt32,
                    price Decimal(10, 2), share Float64 CODEC(Gorilla, LZ4), tags Array(String), rating Nullable(UInt8))
ENGINE = MergeTree PARTITION BY toYYYYMM(at) ORDER BY (shop, at)"""
ROWS = """
INSERT INTO sales
SELECT toDateTime('2027-01-20 00:00:00') + number * 30 AS at, at, concat('shop-', toString(number % 5)),
    toString(number * 7919), number % 9, number % 1000 / 4, number / 8, [toString(number % 3)],
    if(number % 2, NULL, number % 5) FROM numbers(100000)"""
TOTALS = """
SELECT shop, count(), sum(toUInt32(at)), toUnixTimestamp(max(exact)), max(item), sum(units), sum(price), sum(share),
    max(tags[1]), count(rating) FROM {} GROUP BY shop ORDER BY shop"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Engine(sys.argv[1], Path(scratch, "data")) as rollhouse:
        rollhouse.sql(TABLE)
        rollhouse.sql(ROWS)
        ours = rollhouse.sql(TOTALS.format("sales"))
        theirs = str(chdb.query(TOTALS.format(f"file('{scratch}/data/**/*.parquet')"), "TabSeparated"))
    same = ours == theirs and len(ours.splitlines()) == 5
    if not same:
        print(f"rollhouse:\n{ours}ClickHouse:\n{theirs}")
    print(f"open_files: {int(same)} passed, {int(not same)} failed")
    sys.exit(not same)
