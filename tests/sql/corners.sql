-- Corners of SELECT and INSERT where an answer can be wrong and still look right.
CREATE TABLE t (k UInt8, n Nullable(UInt8), at DateTime) ENGINE = MergeTree ORDER BY k;
INSERT INTO t VALUES (1, 3, '2027-01-02 10:00:00'), (2, NULL, '2027-01-02 10:00:01'), (3, 3, '2027-01-03 00:00:00');
-- Positions count from the end when negative, and ALL never means a position.
SELECT n, k FROM t ORDER BY -1 DESC;
--> 3	3
--> \N	2
--> 3	1
SELECT n, count() FROM t GROUP BY -2 ORDER BY 1;
--> 3	2
--> \N	1
SELECT 7, k FROM t ORDER BY ALL DESC;
--> 7	3
--> 7	2
--> 7	1
SELECT * FROM t ORDER BY ALL DESC LIMIT 1;
--> 3	3	2027-01-03 00:00:00
SELECT 1 FROM t GROUP BY ();
--> 1
SELECT count() FROM t WHERE k > 9 GROUP BY ();
-- LIMIT 0 reads nothing.
SELECT sum(intDiv(1, number)) FROM numbers(3) LIMIT 0;
-- Every NaN ties, and so do the zeros.
SELECT number FROM numbers(8) ORDER BY [0., -0., nan, 0 / 0][number % 4 + 1], number;
--> 0
--> 1
--> 4
--> 5
--> 2
--> 3
--> 6
--> 7
SELECT number FROM numbers(3) ORDER BY (1, [0 / 0, 2, 1][number + 1]);
--> 2
--> 1
--> 0
-- A row draws each random call once.
SELECT countIf(a = b), countIf(a = c) FROM (SELECT rand64() AS a, a AS b, rand64(1) AS c FROM numbers(100));
--> 100	0
SELECT max(coin), count() > 0 FROM (SELECT rand() % 2 AS coin FROM numbers(1000) WHERE coin = 0 AND number > 5);
--> 0	1
SELECT rand() % 2 AS coin, max(coin) FROM numbers(1000) GROUP BY coin ORDER BY coin;
--> 0	0
--> 1	1
SELECT countIf(a = b) FROM (SELECT count(), rand64() AS a, a AS b FROM numbers(100) GROUP BY number % 10);
--> 10
-- IN
SELECT k IN (n, 1), k NOT IN (n, 1), n IN (k, 1) FROM t ORDER BY k;
--> 1	0	0
--> 0	1	\N
--> 1	0	1
WITH ((1, 3), (2, 5)) AS pairs SELECT k FROM t WHERE (k, k + 2) IN pairs;
--> 1
SELECT toTypeName((1,)), 1 IN (1,), (1, 2) IN ((1, 2),);
--> Tuple(UInt8)	1	1
SELECT CASE n WHEN NULL THEN 'none' WHEN 3 THEN 'three' END FROM t ORDER BY k;
--> three
--> none
--> three
-- A decimal is made from a literal's digits.
SELECT CAST(0.29 AS Decimal(9, 2)), CAST([19.99, 1] AS Array(Decimal(9, 2))), [0.29]::Array(Decimal(9, 2));
--> 0.29	[19.99,1]	[0.29]
CREATE TABLE prices (k UInt8, one Decimal(9, 2), many Array(Decimal(38, 2)), named Map(String, Decimal(9, 2))) ENGINE = MergeTree ORDER BY k;
INSERT INTO prices VALUES (1, 0.29, [0.29, 19.99, 12345678901234567890.12], {'a': 1.15}), (2, -0.29, [], map('b', 2));
SELECT * FROM prices ORDER BY k;
--> 1	0.29	[0.29,19.99,12345678901234567890.12]	{'a':1.15}
--> 2	-0.29	[]	{'b':2}
-- A NULL that a column cannot hold takes its DEFAULT.
CREATE TABLE filled (k UInt8, plain UInt8 DEFAULT k + 10, optional Nullable(UInt8) DEFAULT 5) ENGINE = MergeTree ORDER BY k;
INSERT INTO filled SELECT k, n, n FROM t;
INSERT INTO filled SELECT 4, NULL, NULL;
INSERT INTO filled VALUES (5, nullIf(1, 1), nullIf(1, 1));
SELECT * FROM filled ORDER BY k;
--> 1	3	3
--> 2	12	\N
--> 3	3	3
--> 4	14	\N
--> 5	15	\N
-- A number in the place of a date counts days, inside an array too.
CREATE TABLE calendars (days Array(Date)) ENGINE = MergeTree ORDER BY tuple();
INSERT INTO calendars VALUES ([19000]), (['2027-01-02']);
SELECT * FROM calendars ORDER BY days;
--> ['2022-01-08']
--> ['2027-01-02']
