-- Retention: delete, delete where, column expiry, recompression and downsampling.
CREATE TABLE readings (at DateTime, sensor UInt32, kind String, note String TTL at + INTERVAL 10 DAY)
ENGINE = MergeTree PARTITION BY toYYYYMM(at) ORDER BY (sensor, at)
TTL at + INTERVAL 5 DAY RECOMPRESS CODEC(ZSTD(9)), at + INTERVAL 20 DAY DELETE WHERE kind = 'debug', at + INTERVAL 60 DAY DELETE;
INSERT INTO readings SELECT now() - toIntervalDay(number % 100) - INTERVAL 12 HOUR, number % 3, if(number % 7 = 0, 'debug', 'value'), 'kept' FROM numbers(7000);
OPTIMIZE TABLE readings FINAL;
SELECT kind, note, count() FROM readings GROUP BY kind, note ORDER BY kind, note;
--> debug		100
--> debug	kept	100
--> value		3000
--> value	kept	600
ALTER TABLE readings MODIFY TTL at + INTERVAL 3 DAY SETTINGS mutations_sync = 1;
ALTER TABLE readings MATERIALIZE TTL SETTINGS mutations_sync = 1;
SELECT count() FROM readings;
--> 210
CREATE TABLE power (at DateTime, meter UInt32, watts UInt64, peak UInt32, samples UInt64 DEFAULT 1)
ENGINE = MergeTree PARTITION BY toYYYYMM(at) ORDER BY (meter, toStartOfDay(at), at)
TTL at + INTERVAL 30 DAY GROUP BY meter, toStartOfDay(at) SET at = min(at), watts = sum(watts), peak = max(peak), samples = sum(samples);
INSERT INTO power (at, meter, watts, peak) SELECT toDateTime('2025-03-01 00:00:00') + number * 60, number % 2, number % 97, number % 1009 FROM numbers(6000);
INSERT INTO power (at, meter, watts, peak) SELECT toDateTime('2099-03-01 00:00:00') + number * 60, number % 2, 1, 1 FROM numbers(10);
OPTIMIZE TABLE power FINAL;
SELECT * FROM power ORDER BY meter, at;
--> 2025-03-01 00:00:00	0	34232	1008	720
--> 2025-03-02 00:00:00	0	34393	1007	720
--> 2025-03-03 00:00:00	0	34457	1008	720
--> 2025-03-04 00:00:00	0	34618	1008	720
--> 2025-03-05 00:00:00	0	6013	953	120
--> 2099-03-01 00:00:00	0	1	1	1
--> 2099-03-01 00:02:00	0	1	1	1
--> 2099-03-01 00:04:00	0	1	1	1
--> 2099-03-01 00:06:00	0	1	1	1
--> 2099-03-01 00:08:00	0	1	1	1
--> 2025-03-01 00:01:00	1	34273	1007	720
--> 2025-03-02 00:01:00	1	34337	1008	720
--> 2025-03-03 00:01:00	1	34498	1008	720
--> 2025-03-04 00:01:00	1	34562	1007	720
--> 2025-03-05 00:01:00	1	6036	954	120
--> 2099-03-01 00:01:00	1	1	1	1
--> 2099-03-01 00:03:00	1	1	1	1
--> 2099-03-01 00:05:00	1	1	1	1
--> 2099-03-01 00:07:00	1	1	1	1
--> 2099-03-01 00:09:00	1	1	1	1
-- A late row joins its bucket, and a second pass changes nothing else.
INSERT INTO power (at, meter, watts, peak) VALUES ('2025-03-02 12:00:30', 1, 1000, 5000);
OPTIMIZE TABLE power FINAL;
SELECT * FROM power WHERE meter = 1 ORDER BY at;
--> 2025-03-01 00:01:00	1	34273	1007	720
--> 2025-03-02 00:01:00	1	35337	5000	721
--> 2025-03-03 00:01:00	1	34498	1008	720
--> 2025-03-04 00:01:00	1	34562	1007	720
--> 2025-03-05 00:01:00	1	6036	954	120
--> 2099-03-01 00:01:00	1	1	1	1
--> 2099-03-01 00:03:00	1	1	1	1
--> 2099-03-01 00:05:00	1	1	1	1
--> 2099-03-01 00:07:00	1	1	1	1
--> 2099-03-01 00:09:00	1	1	1	1
-- A row already past the raw table's TTL still reaches the rollup.
CREATE TABLE pings (at DateTime) ENGINE = MergeTree ORDER BY at TTL at + INTERVAL 1 DAY;
CREATE TABLE ping_years (year UInt16, pings UInt64) ENGINE = SummingMergeTree ORDER BY year;
CREATE MATERIALIZED VIEW to_ping_years TO ping_years AS SELECT toYear(at) AS year, count() AS pings FROM pings GROUP BY year;
INSERT INTO pings VALUES ('2025-06-01 00:00:00'), ('2099-06-01 00:00:00');
OPTIMIZE TABLE pings FINAL;
SELECT toYear(at) AS year, count() FROM pings GROUP BY year ORDER BY year;
--> 2099	1
SELECT year, sum(pings) FROM ping_years GROUP BY year ORDER BY year;
--> 2025	1
--> 2099	1
-- fails: no such disk
ALTER TABLE pings MODIFY TTL at + INTERVAL 1 DAY TO DISK 'mistyped';
