"""Checks that ClickHouse finds the same rows in rollhouse's part files, and in its Parquet and Arrow answers."""

import http.client
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import chdb
from engines import Engine, SqlError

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
ROLLUP = """
CREATE MATERIALIZED VIEW daily ENGINE = AggregatingMergeTree ORDER BY (day, shop)
AS SELECT toStartOfDay(at, 'Asia/Tokyo') AS day, shop, countState() AS sold, avgState(units) AS mean
FROM sales GROUP BY day, shop"""
# An expression, and the type as which ClickHouse should read it.
TYPES = {
    "toInt8(-1)": "Int8",
    "18446744073709551615": "UInt64",
    "true": "Bool",
    "toFloat32(0.5)": "Float32",
    "CAST('-1.25' AS Decimal(20, 3))": "Decimal(20, 3)",
    "toLowCardinality('a')": "String",
    "toFixedString('a', 2)": "FixedString(2)",
    "CAST('b' AS Enum8('a' = 1, 'b' = 2))": "String",
    "CAST('61f0c404-5cb3-11e7-907b-a6006ad3dba0' AS UUID)": "UUID",
    "CAST('127.0.0.1' AS IPv4)": "String",
    "CAST('::1' AS IPv6)": "String",
    "toDate('2027-03-04')": "Date32",
    "toDateTime64('2027-03-04 05:06:07.123456', 6)": "DateTime64(6, 'UTC')",
    "CAST(NULL AS Nullable(UInt8))": "Nullable(UInt8)",
    "[CAST('b' AS Enum8('b' = 2)), NULL]": "Array(Nullable(String))",
    "map('k', [1, 2])": "Map(String, Array(UInt8))",
    "(1, CAST('61f0c404-5cb3-11e7-907b-a6006ad3dba0' AS UUID))": "Tuple(`1` UInt8, `2` UUID)",
    "uniqState(1)": "UInt64",
}
AS_WRITTEN = """
SETTINGS schema_inference_make_columns_nullable = 'auto', schema_inference_use_cache_for_file = 0,
    print_pretty_type_names = 0"""


def clickhouse(query: str) -> str:
    return str(chdb.query(f"{query} {AS_WRITTEN}", "TabSeparated"))


def get(rollhouse: Engine, path: str) -> bytes:
    with closing(http.client.HTTPConnection("127.0.0.1", rollhouse.port, timeout=300)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        body = response.read()
    if response.status != 200:
        raise SqlError(body.decode())
    return body


def answers(rollhouse: Engine, form: str, file: Path) -> Iterator[tuple[str, str, str]]:
    """For each check of a format: its name, what is expected, and what ClickHouse reads."""

    def saved(path: str) -> str:
        file.write_bytes(get(rollhouse, path))
        return f"file('{file}', '{form}')"

    def result(query: str) -> str:
        return saved("/?" + urlencode({"query": query, "default_format": form}))

    yield (
        f"{form} rows",
        rollhouse.sql(TOTALS.format("sales")),
        clickhouse(TOTALS.format(result("SELECT * FROM sales"))),
    )
    yield f"{form} empty", "0\n", clickhouse(f"SELECT count() FROM {result('SELECT * FROM sales WHERE units > 9')}")
    for value, read_as in TYPES.items():
        query = f"SELECT {value} AS x"
        expected = rollhouse.sql(query) + read_as.replace("'", r"\'") + "\n"
        table = result(query)
        yield (
            f"{form} {value}",
            expected,
            clickhouse(f"SELECT x FROM {table}") + clickhouse(f"SELECT toTypeName(x) FROM {table}"),
        )
    days = "/v1/rollups/daily?step=1d&group_by=shop&from=2027-01-18&fill=true&format="
    read = f"SELECT toDateTime(day, 'Asia/Tokyo'), shop, sold, mean FROM {saved(days + form)} ORDER BY day, shop"
    yield f"{form} rollup", get(rollhouse, days + "TSV").decode(), clickhouse(read)
    if form != "Parquet":  # Parquet itself has no place for a zone.
        yield f"{form} zone", "Asia/Tokyo\n", clickhouse(f"SELECT DISTINCT timezoneOf(day) FROM {saved(days + form)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Engine(sys.argv[1], Path(scratch, "data")) as rollhouse:
        rollhouse.sql(TABLE)
        rollhouse.sql(ROWS)
        totals = rollhouse.sql(TOTALS.format("sales"))
        checks = [
            ("shops", "5", str(len(totals.splitlines()))),
            ("parts", totals, clickhouse(TOTALS.format(f"file('{scratch}/data/**/*.parquet')"))),
        ]
        rollhouse.sql(ROLLUP)
        rollhouse.sql(ROWS)
        for form in ["Parquet", "Arrow", "ArrowStream"]:
            checks += answers(rollhouse, form, Path(scratch, form))
    failures = [(name, expected, read) for name, expected, read in checks if expected != read]
    for name, expected, read in failures:
        print(f"{name}\nexpected:\n{expected}ClickHouse read:\n{read}")
    print(f"open_files: {len(checks) - len(failures)} passed, {len(failures)} failed")
    sys.exit(bool(failures))
