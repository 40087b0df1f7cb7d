-- What a view sees, and how targets fold.
CREATE TABLE feed (k UInt8, x Nullable(Int32), text String) ENGINE = Null;
CREATE TABLE stats (k UInt8, mean AggregateFunction(avg, Nullable(Int32)), given AggregateFunction(count, Nullable(Int32)), seen SimpleAggregateFunction(sum, UInt64),
    spread AggregateFunction(varSamp, Nullable(Int32)), cuts AggregateFunction(quantiles(0.5, 0.9), Nullable(Int32)), first AggregateFunction(argMin, String, UInt64),
    last SimpleAggregateFunction(anyLast, String), label String DEFAULT concat('k', toString(k))) ENGINE = AggregatingMergeTree ORDER BY (k, label);
CREATE MATERIALIZED VIEW to_stats TO stats AS SELECT k, countState(x) AS given, avgState(x) AS mean, count() AS seen, varSampState(x) AS spread,
    quantilesState(0.5, 0.9)(x) AS cuts, argMinState(text, length(text)) AS first, anyLast(text) AS last FROM feed GROUP BY k;
CREATE MATERIALIZED VIEW odd ENGINE = MergeTree ORDER BY doubled AS SELECT assumeNotNull(x) * 2 AS doubled FROM (SELECT * FROM feed WHERE x % 2 = 1) WHERE k IN (1, 2);
CREATE MATERIALIZED VIEW overall ENGINE = SummingMergeTree ORDER BY tuple() AS SELECT count() AS n, sum(k) AS ks FROM feed;
INSERT INTO feed VALUES (1, 1, 'one'), (2, NULL, 'no');
INSERT INTO feed VALUES (1, 3, 'three');
INSERT INTO feed VALUES (1, 3, 'three');
INSERT INTO feed (k, text) VALUES (1, 'x');
SELECT k, avgMerge(mean), countMerge(given), sum(seen), varSampMerge(spread), argMinMerge(first) FROM stats GROUP BY k ORDER BY k;
--> 1	2.3333333333333335	3	4	1.333333333333334	x
--> 2	\N	0	1	\N	no
SELECT k, finalizeAggregation(mean), finalizeAggregation(first), seen, last, label FROM stats FINAL ORDER BY k;
--> 1	2.3333333333333335	x	4	x	k1
--> 2	\N	no	1	no	k2
SELECT quantilesMerge(0.5, 0.9)(cuts), countMergeIf(given, k = 2) FROM stats;
--> [3,3]	0
SELECT avgMerge(state) FROM (SELECT k, avgMergeState(mean) AS state FROM stats GROUP BY k);
--> 2.3333333333333335
SELECT k FROM stats FINAL WHERE seen > 3;
--> 1
OPTIMIZE TABLE stats FINAL;
SELECT k, finalizeAggregation(mean), finalizeAggregation(given), seen, last FROM to_stats ORDER BY k;
--> 1	2.3333333333333335	3	4	x
--> 2	\N	0	1	no
SELECT * FROM odd ORDER BY doubled;
--> 2
--> 6
--> 6
SELECT sum(n), sum(ks) FROM overall;
--> 5	6
SELECT count() FROM feed;
--> 0
DROP VIEW to_stats;
INSERT INTO feed VALUES (3, 5, 'unseen');
SELECT sum(seen), (SELECT sum(n) FROM overall) FROM stats;
--> 5	6
CREATE TABLE daily (day Date, site UInt32, hits UInt64, cost Decimal(10, 2), version UInt8) ENGINE = SummingMergeTree((hits, cost)) PARTITION BY day ORDER BY site;
INSERT INTO daily VALUES ('2027-01-01', 1, 10, 0.5, 7), ('2027-01-01', 1, 1, 0.25, 7), ('2027-01-02', 1, 5, 1, 7);
SELECT day, sum(hits), sum(cost) FROM daily GROUP BY day ORDER BY day;
--> 2027-01-01	11	0.75
--> 2027-01-02	5	1
SELECT site, hits, cost, version FROM daily FINAL;
--> 1	16	1.75	7
CREATE TABLE like_daily AS daily ORDER BY day;
SELECT engine, sorting_key, partition_key FROM system.tables WHERE name = 'like_daily';
--> SummingMergeTree	day	day
CREATE TABLE pasted (k UInt8 DEFAULT 1 NOT NULL, x Int8 NULL, u AggregateFunction(1, uniq, UInt64)) ENGINE = MergeTree ORDER BY k;
INSERT INTO pasted (u) SELECT uniqState(number) FROM numbers(3);
SELECT k, x, finalizeAggregation(u) FROM pasted;
--> 1	\N	3
-- sketch
SELECT uniq(number), uniq(toString(number % 50000)), quantileTDigest(0.99)(number), quantileTiming(0.5)(number % 5000), median(number) FROM numbers(200000);
--> 199902	50000	197999.5	2491	99388
-- fails: the wrong state for the column
CREATE MATERIALIZED VIEW wrong TO stats AS SELECT k, uniqState(x) AS mean FROM feed GROUP BY k;
