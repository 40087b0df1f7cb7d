-- Name resolution, clauses and subqueries.
CREATE TABLE t (at DateTime, k LowCardinality(String), v Int32, f Nullable(Float64), xs Array(UInt32), pair Tuple(a UInt8, b String), `n.x` UInt8, day Date MATERIALIZED toDate(at)) ENGINE = MergeTree ORDER BY at;
INSERT INTO t VALUES ('2027-03-13 23:30:00', 'a', 1, 1.5, [1, 2], (1, 'x'), 1), ('2027-03-14 07:30:00', 'a', 4, nan, [], (2, 'y'), 2);
INSERT INTO t VALUES ('2027-03-14 10:00:00', 'b', -7, NULL, [3], (1, 'x'), 3), ('2027-03-16 00:00:00', 'é', 5 + 5, -2, [4, 5], (3, 'z'), 4);
SELECT * FROM t ORDER BY at;
--> 2027-03-13 23:30:00	a	1	1.5	[1,2]	(1,'x')	1
--> 2027-03-14 07:30:00	a	4	nan	[]	(2,'y')	2
--> 2027-03-14 10:00:00	b	-7	\N	[3]	(1,'x')	3
--> 2027-03-16 00:00:00	é	10	-2	[4,5]	(3,'z')	4
SELECT * EXCEPT (at, xs), day FROM t ORDER BY at LIMIT 1 FORMAT TSVWithNamesAndTypes;
--> k	v	f	pair	n.x	day
--> LowCardinality(String)	Int32	Nullable(Float64)	Tuple(a UInt8, b String)	UInt8	Date
--> a	1	1.5	(1,'x')	1	2027-03-13
SELECT count(), sum(v) AS total, 1, -1.5, 'a', [1, 2], (1, 'b'), max(v + 1), quantileExact(0.9)(v), NULL FROM t FORMAT TSVWithNamesAndTypes;
--> count()	total	1	-1.5	\'a\'	[1, 2]	(1, \'b\')	max(plus(v, 1))	quantileExact(0.9)(v)	NULL
--> UInt64	Int64	UInt8	Float64	String	Array(UInt8)	Tuple(UInt8, String)	Int64	Int32	Nullable(Nothing)
--> 4	8	1	-1.5	a	[1,2]	(1,'b')	11	10	\N
SELECT t.v, x.k, pair.a, pair.2, n.x FROM t AS x ORDER BY at;
--> 1	a	1	x	1
--> 4	a	2	y	2
--> -7	b	1	x	3
--> 10	é	3	z	4
SELECT v * 2 AS twice, twice + 1 FROM t WHERE twice > 3 ORDER BY twice;
--> 8	9
--> 20	21
SELECT v + 100 AS v FROM t WHERE v > 100 ORDER BY v;
--> 101
--> 104
--> 110
SELECT v + 100 AS v FROM t WHERE t.v > 1 ORDER BY v;
--> 104
--> 110
SELECT (v + 1 AS next) * next square FROM t ORDER BY square;
--> 4
--> 25
--> 36
--> 121
WITH 3 AS floor SELECT k, sum(v) AS total FROM t GROUP BY k HAVING total > floor ORDER BY total DESC;
--> é	10
--> a	5
WITH big AS (SELECT * FROM t WHERE v > 1), bigger AS (SELECT v FROM big WHERE v > 4) SELECT sum(v) FROM bigger;
--> 10
WITH 4 AS edge SELECT count() FROM (SELECT v FROM t WHERE v >= edge);
--> 2
SELECT count() FROM t PREWHERE v > 1 WHERE k = 'a';
--> 1
SELECT v > 0, v = 4 OR k = 'b', NOT v BETWEEN 2 AND 5, v > 0 ? 'up' : 'down' FROM t WHERE `n.x` ORDER BY at;
--> 1	0	1	up
--> 1	1	0	up
--> 0	1	1	down
--> 1	0	1	up
SELECT CASE k WHEN 'a' THEN 1 WHEN 'b' THEN 2 ELSE 0 END, CASE WHEN v > 1 THEN v END FROM t ORDER BY at;
--> 1	\N
--> 1	4
--> 2	\N
--> 0	10
-- Grouping.
SELECT k, count(*), count(f), count(DISTINCT pair), sum(v) FILTER (WHERE v > 1) FROM t GROUP BY 1 ORDER BY 1;
--> a	2	2	2	4
--> b	1	0	1	0
--> é	1	1	1	10
SELECT upper(k), sum(v) + length(k) FROM t WHERE k != 'é' GROUP BY ALL ORDER BY ALL;
--> A	6
--> B	-6
SELECT toDate(at) AS d, d + 1, max(v) FROM t GROUP BY d ORDER BY max(v), d;
--> 2027-03-13	2027-03-14	1
--> 2027-03-14	2027-03-15	4
--> 2027-03-16	2027-03-17	10
SELECT pair, count() FROM t GROUP BY pair ORDER BY pair DESC;
--> (3,'z')	1
--> (2,'y')	1
--> (1,'x')	2
SELECT xs, count() FROM t GROUP BY xs ORDER BY xs;
--> []	1
--> [1,2]	1
--> [3]	1
--> [4,5]	1
SELECT f IS NULL AS missing, count() FROM t GROUP BY (missing) ORDER BY missing;
--> 0	3
--> 1	1
SELECT 'all' AS label, count() FROM t GROUP BY label;
--> all	4
SELECT 'all' AS label, count() FROM t WHERE v > 100 GROUP BY label;
SELECT sum(v), count(), min(v), max(k), avg(v), sum(f), any(xs) FROM t WHERE v > 100;
--> 0	0	0		nan	\N	[]
SELECT count() FROM t HAVING count() > 100;
SELECT k FROM t GROUP BY k HAVING count() > 1;
--> a
SELECT DISTINCT k FROM t ORDER BY k DESC;
--> é
--> b
--> a
SELECT DISTINCT v > 0, 1 FROM t ORDER BY 1;
--> 0	1
--> 1	1
SELECT count() FROM (SELECT sum(v) FROM t);
--> 1
SELECT count() FROM (SELECT DISTINCT k, pair.a FROM t);
--> 4
SELECT n, sum(m), uniqExact(m) FROM (SELECT intDiv(number, 5000) AS n, number AS m FROM numbers(20000) ORDER BY n) GROUP BY n ORDER BY n;
--> 0	12497500	5000
--> 1	37497500	5000
--> 2	62497500	5000
--> 3	87497500	5000
SELECT n, count() FROM (SELECT m % 3 AS n FROM (SELECT number AS m FROM numbers(30000) ORDER BY m % 3) ) GROUP BY n ORDER BY n;
--> 0	10000
--> 1	10000
--> 2	10000
SELECT count(), sum(c) FROM (SELECT number % 300000 AS n, count() AS c FROM (SELECT number FROM numbers(400000) UNION ALL SELECT number FROM numbers(400000)) GROUP BY n);
--> 300000	800000
-- Ordering and limits.
SELECT f FROM t ORDER BY f;
--> -2
--> 1.5
--> nan
--> \N
SELECT f FROM t ORDER BY f DESC;
--> 1.5
--> -2
--> nan
--> \N
SELECT f FROM t ORDER BY f DESC NULLS FIRST LIMIT 3;
--> \N
--> nan
--> 1.5
SELECT v FROM t ORDER BY k DESC, -v LIMIT 1, 2;
--> -7
--> 4
SELECT v FROM t ORDER BY pair, xs LIMIT 2 OFFSET 1;
--> -7
--> 4
SELECT v FROM t ORDER BY v LIMIT 0;
SELECT v FROM t ORDER BY v OFFSET 3;
--> 10
SELECT number FROM numbers(100000) ORDER BY number % 1000 DESC, toString(number) LIMIT 3;
--> 10999
--> 11999
--> 12999
SELECT number FROM numbers(10, 1000000000000) LIMIT 2;
--> 10
--> 11
SELECT v FROM t ORDER BY v LIMIT 18446744073709551615;
--> -7
--> 1
--> 4
--> 10
SELECT count() FROM (SELECT v FROM t ORDER BY v LIMIT 3);
--> 3
-- Sets and subqueries.
SELECT v FROM t WHERE k IN ('a', 'z') AND v NOT IN (4) ORDER BY v;
--> 1
SELECT v FROM t WHERE v IN [1, 10, 300000000000] ORDER BY v;
--> 1
--> 10
SELECT v FROM t WHERE (k, v) IN (('a', 1), ('b', 1)) OR (k, v) IN ('b', -7) ORDER BY v;
--> -7
--> 1
SELECT v IN (`n.x`, 10) FROM t ORDER BY at;
--> 1
--> 0
--> 0
--> 1
WITH (1, 4) AS wanted SELECT count() FROM t WHERE v IN wanted;
--> 2
SELECT count() FROM t WHERE v IN (SELECT number FROM numbers(5));
--> 2
SELECT count() FROM t WHERE k NOT IN (SELECT k FROM t WHERE v < 0);
--> 3
SELECT count() FROM t WHERE (k, v) IN (SELECT k, max(v) FROM t GROUP BY k);
--> 3
WITH small AS (SELECT toInt32(number) FROM numbers(2)) SELECT v FROM t WHERE v IN small;
--> 1
SELECT v, v / (SELECT sum(v) FROM t) FROM t WHERE v > (SELECT min(v) FROM t) ORDER BY v;
--> 1	0.125
--> 4	0.5
--> 10	1.25
SELECT (SELECT v FROM t WHERE v > 100), (SELECT min(v), max(v) FROM t), (SELECT k FROM t WHERE v = 10);
--> \N	(-7,10)	é
SELECT * FROM (SELECT k, v FROM t WHERE v > 4 UNION ALL SELECT 'z', 1.5 UNION ALL SELECT NULL, NULL) ORDER BY k;
--> z	1.5
--> é	10
--> \N	\N
SELECT 1 FROM system.one;
--> 1
SELECT count() FROM t WHERE at > now() - INTERVAL 50 YEAR AND toDate(at) IN (toDate('2027-03-14'), today() - 10000);
--> 2
SELECT now() = now(), count() FROM numbers(3) WHERE 0;
--> 1	0
-- fails: not grouped
SELECT k, v FROM t GROUP BY k;
-- fails: an aggregate in WHERE
SELECT sum(v) AS v FROM t WHERE v > 1;
-- fails: nested aggregates
SELECT sum(count()) FROM t;
-- fails: two meanings for one alias
SELECT v AS a, k AS a FROM t;
-- fails: more than one row
SELECT (SELECT v FROM t);
-- fails: no such position
SELECT k FROM t ORDER BY 2;
-- fails: names keep their case
SELECT K FROM t;
-- fails: no such setting
SELECT 1 SETTINGS no_such_setting = 1;
-- fails: not a number
SELECT toInt32(k) FROM t;
-- With no keys, over several streams of several batches.
SELECT min(n), max(n) FROM (SELECT number + 5 AS n FROM numbers(30000) UNION ALL SELECT number + 60000 FROM numbers(30000));
--> 5	89999
-- A narrow filter on wide rows: matches that are rare at first and then common, over many granules.
CREATE TABLE wide (n UInt32, flag UInt8, text String, born DateTime) ENGINE = MergeTree ORDER BY n SETTINGS index_granularity = 16;
INSERT INTO wide SELECT number, number % 500 = 7 OR number BETWEEN 3000 AND 9000, concat('row number ', toString(number)), 0 FROM numbers(20000);
INSERT INTO wide VALUES (20000, 1, 'last', 1798761600);
SELECT count(), sum(n), sum(length(text)), max(text), max(born) FROM wide WHERE flag = 1;
--> 6030	36347196	90455	row number 9507	2027-01-01 00:00:00
SELECT count(), max(text) FROM wide WHERE flag = 2;
--> 0	
-- The first rows of a large table, with ties at the cut.
CREATE TABLE large (n UInt32, at DateTime, kind UInt8, text String, other String, more String) ENGINE = MergeTree ORDER BY kind;
INSERT INTO large SELECT number, 1798761600 + intDiv(number * 7 % 120000, 3), number % 4, toString(number), 'x', 'y' FROM numbers(120000);
SELECT * FROM large ORDER BY at DESC, n LIMIT 4;
--> 68571	2027-01-01 11:06:39	3	68571	x	y
--> 85714	2027-01-01 11:06:39	2	85714	x	y
--> 102857	2027-01-01 11:06:39	1	102857	x	y
--> 17142	2027-01-01 11:06:38	2	17142	x	y
SELECT * FROM large WHERE kind != 0 ORDER BY intDiv(n, kind), text DESC LIMIT 2 OFFSET 3;
--> 7	2027-01-01 00:00:16	3	7	x	y
--> 6	2027-01-01 00:00:14	2	6	x	y
SELECT * FROM large WHERE n < 2 ORDER BY at DESC LIMIT 5;
--> 1	2027-01-01 00:00:02	1	1	x	y
--> 0	2027-01-01 00:00:00	0	0	x	y
SELECT * FROM large WHERE n > 500000 ORDER BY at LIMIT 5;
SELECT * FROM large ORDER BY n > 7 DESC, n LIMIT 2;
--> 8	2027-01-01 00:00:18	0	8	x	y
--> 9	2027-01-01 00:00:21	1	9	x	y
