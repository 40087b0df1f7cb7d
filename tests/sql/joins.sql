-- Joins: defaults for unmatched rows, keys, names, and conditions that move towards the scans.
CREATE TABLE a (id UInt32, x String, v Int32) ENGINE = MergeTree ORDER BY id;
CREATE TABLE b (id Int64, y LowCardinality(String), v Int32) ENGINE = MergeTree ORDER BY id;
CREATE TABLE c (id UInt8, z Enum8('p' = 3, 'q' = 4), v Nullable(Int32), y String) ENGINE = MergeTree ORDER BY id;
INSERT INTO a VALUES (1, 'a', 1), (2, 'b', 2), (2, 'c', 5);
INSERT INTO b VALUES (2, 'b', 20), (2, 'e', 3), (3, 'c', 30);
INSERT INTO c VALUES (3, 'q', 1, 'c'), (4, 'q', NULL, 'd');

-- Kinds, and the names and types of their columns.
SELECT * FROM a JOIN b ON a.id = b.id ORDER BY ALL FORMAT TSVWithNamesAndTypes;
--> id	x	v	b.id	y	b.v
--> UInt32	String	Int32	Int64	LowCardinality(String)	Int32
--> 2	b	2	2	b	20
--> 2	b	2	2	e	3
--> 2	c	5	2	b	20
--> 2	c	5	2	e	3
SELECT * FROM a LEFT OUTER JOIN b ON b.id = a.id ORDER BY ALL;
--> 1	a	1	0		0
--> 2	b	2	2	b	20
--> 2	b	2	2	e	3
--> 2	c	5	2	b	20
--> 2	c	5	2	e	3
SELECT * FROM a ALL RIGHT JOIN b ON a.id = b.id ORDER BY ALL FORMAT TSVWithNamesAndTypes;
--> id	x	v	b.id	y	b.v
--> UInt32	String	Int32	Int64	LowCardinality(String)	Int32
--> 0		0	3	c	30
--> 2	b	2	2	b	20
--> 2	b	2	2	e	3
--> 2	c	5	2	b	20
--> 2	c	5	2	e	3
SELECT * FROM a AS t FULL JOIN b AS u ON t.id = u.id ORDER BY ALL FORMAT TSVWithNamesAndTypes;
--> id	x	v	u.id	y	u.v
--> UInt32	String	Int32	Int64	LowCardinality(String)	Int32
--> 0		0	3	c	30
--> 1	a	1	0		0
--> 2	b	2	2	b	20
--> 2	b	2	2	e	3
--> 2	c	5	2	b	20
--> 2	c	5	2	e	3
SELECT a.x, b.* FROM a CROSS JOIN b ORDER BY ALL LIMIT 2 FORMAT TSVWithNamesAndTypes;
--> x	b.id	y	b.v
--> String	Int64	LowCardinality(String)	Int32
--> a	2	b	20
--> a	2	e	3
SELECT count() FROM a, b, c;
--> 18
SELECT id, v, a.x, u.y, u.v, toString(a.v), sum(u.v + a.v) FROM a, b u WHERE a.id = u.id GROUP BY ALL ORDER BY ALL FORMAT TSVWithNamesAndTypes;
--> id	v	x	y	u.v	toString(v)	sum(plus(u.v, v))
--> UInt32	Int32	String	LowCardinality(String)	Int32	String	Int64
--> 2	2	b	b	20	2	22
--> 2	2	b	e	3	2	5
--> 2	5	c	b	20	5	25
--> 2	5	c	e	3	5	8
SELECT * EXCEPT (v) FROM a JOIN b ON a.id = b.id ORDER BY ALL LIMIT 1 FORMAT TSVWithNamesAndTypes;
--> id	x	b.id	y
--> UInt32	String	Int64	LowCardinality(String)
--> 2	b	2	b
SELECT * FROM a FULL JOIN b ON a.id = b.id FULL JOIN c ON b.id = c.id ORDER BY ALL FORMAT TSVWithNamesAndTypes;
--> a.id	x	a.v	b.id	b.y	b.v	c.id	z	c.v	c.y
--> UInt32	String	Int32	Int64	LowCardinality(String)	Int32	UInt8	Enum8(\'p\' = 3, \'q\' = 4)	Nullable(Int32)	String
--> 0		0	0		0	4	q	\N	d
--> 0		0	3	c	30	3	q	1	c
--> 1	a	1	0		0	0	p	\N	
--> 2	b	2	2	b	20	0	p	\N	
--> 2	b	2	2	e	3	0	p	\N	
--> 2	c	5	2	b	20	0	p	\N	
--> 2	c	5	2	e	3	0	p	\N	
SELECT a.id + 1 AS k, b.y, b.v AS y FROM a JOIN b ON k = b.id ORDER BY ALL FORMAT TSVWithNamesAndTypes;
--> k	b.y	y
--> UInt64	LowCardinality(String)	Int32
--> 2	b	20
--> 2	e	3
--> 3	c	30
--> 3	c	30
SELECT b.id FROM (SELECT * FROM a JOIN b ON a.id = b.id) ORDER BY ALL;
--> 2
--> 2
--> 2
--> 2
WITH w AS (SELECT 2 AS id, 7 AS k) SELECT * FROM a LEFT JOIN w ON a.id = w.id ORDER BY ALL FORMAT TSVWithNamesAndTypes;
--> id	x	v	w.id	k
--> UInt32	String	Int32	UInt8	UInt8
--> 1	a	1	0	0
--> 2	b	2	2	7
--> 2	c	5	2	7
-- fails: more than two tables, and all have the name
SELECT id FROM a JOIN b ON a.id = b.id JOIN c ON b.id = c.id;
-- fails: the subquery has no name
SELECT * FROM a, (SELECT 1 AS id);
-- fails: no condition
SELECT * FROM a LEFT JOIN b;

-- USING.
SELECT * FROM a JOIN b USING id ORDER BY ALL FORMAT TSVWithNamesAndTypes;
--> id	x	v	y	b.v
--> Int64	String	Int32	LowCardinality(String)	Int32
--> 2	b	2	b	20
--> 2	b	2	e	3
--> 2	c	5	b	20
--> 2	c	5	e	3
SELECT * FROM a RIGHT JOIN b USING id ORDER BY ALL FORMAT TSVWithNamesAndTypes;
--> id	x	v	y	b.v
--> Int64	String	Int32	LowCardinality(String)	Int32
--> 2	b	2	b	20
--> 2	b	2	e	3
--> 2	c	5	b	20
--> 2	c	5	e	3
--> 3		0	c	30
SELECT * FROM a FULL JOIN b USING (v, id) ORDER BY ALL FORMAT TSVWithNamesAndTypes;
--> v	id	x	y
--> Int32	Int64	String	LowCardinality(String)
--> 1	1	a	
--> 2	2	b	
--> 3	2		e
--> 5	2	c	
--> 20	2		b
--> 30	3		c
SELECT id, a.id, b.id FROM a LEFT JOIN b USING id ORDER BY ALL;
--> 1	1	0
--> 2	2	2
--> 2	2	2
--> 2	2	2
--> 2	2	2
SELECT id, a.id, b.id, a.v FROM a RIGHT JOIN b USING id ORDER BY ALL FORMAT TSVWithNamesAndTypes;
--> id	a.id	b.id	v
--> Int64	Int64	Int64	Int32
--> 2	2	2	2
--> 2	2	2	2
--> 2	2	2	5
--> 2	2	2	5
--> 3	0	3	0
SELECT id, a.id, b.id FROM a FULL JOIN b USING id WHERE id != 2 ORDER BY ALL;
--> 1	1	0
--> 3	0	3
SELECT * FROM a FULL JOIN b USING id FULL JOIN c USING id ORDER BY ALL FORMAT TSVWithNamesAndTypes;
--> id	x	a.v	b.y	b.v	z	c.v	c.y
--> Int64	String	Int32	LowCardinality(String)	Int32	Enum8(\'p\' = 3, \'q\' = 4)	Nullable(Int32)	String
--> 1	a	1		0	p	\N	
--> 2	b	2	b	20	p	\N	
--> 2	b	2	e	3	p	\N	
--> 2	c	5	b	20	p	\N	
--> 2	c	5	e	3	p	\N	
--> 3		0	c	30	q	1	c
--> 4		0		0	q	\N	d
SELECT * FROM b FULL JOIN c USING y ORDER BY ALL FORMAT TSVWithNamesAndTypes;
--> y	id	v	c.id	z	c.v
--> String	Int64	Int32	UInt8	Enum8(\'p\' = 3, \'q\' = 4)	Nullable(Int32)
--> b	2	20	0	p	\N
--> c	3	30	3	q	1
--> d	0	0	4	q	\N
--> e	2	3	0	p	\N
SELECT v, a.v, c.v FROM a FULL JOIN c USING v ORDER BY ALL;
--> 1	1	1
--> 2	2	\N
--> 5	5	\N
--> \N	\N	\N
SELECT y, count() FROM b l FULL JOIN (SELECT y FROM b WHERE v > 5) r USING y GROUP BY y ORDER BY y FORMAT TSVWithNamesAndTypes;
--> y	count()
--> LowCardinality(String)	UInt64
--> b	1
--> c	1
--> e	1
-- fails: only one side has the column
SELECT * FROM a JOIN b USING y;

-- Keys.
SELECT l.id, r.id FROM c l FULL JOIN c r ON l.v = r.v ORDER BY ALL;
--> 0	4
--> 3	3
--> 4	0
SELECT x, y FROM a LEFT JOIN b ON x = y ORDER BY ALL;
--> a	
--> b	b
--> c	c
SELECT * FROM (SELECT arrayElement([1, 18446744073709551615], number + 1) AS k FROM numbers(2)) l
FULL JOIN (SELECT toInt64(number) * 2 - 1 AS k FROM numbers(2)) r ON l.k = r.k ORDER BY ALL;
--> 0	-1
--> 1	1
--> 18446744073709551615	0
SELECT x, y FROM a JOIN b ON (a.id, x) = (b.id, y);
--> b	b
SELECT * FROM (SELECT toDate('2027-01-02') AS k) l JOIN (SELECT toDateTime('2027-01-02 00:00:00') AS k) r ON l.k = r.k;
--> 2027-01-02	2027-01-02 00:00:00
WITH f AS (SELECT number AS n, number / number AS k FROM numbers(2)) SELECT l.n FROM f l JOIN f r ON l.n = r.n WHERE l.k = r.k;
--> 1
-- fails: the keys cannot be compared
SELECT * FROM a JOIN b ON a.x = b.id;

-- Other conditions decide what matches, and WHERE sees the defaults.
SELECT x, y FROM a FULL JOIN b ON a.id = b.id AND a.v < b.v AND y != 'b' ORDER BY ALL;
--> 	b
--> 	c
--> a	
--> b	e
--> c	
SELECT x, y FROM a LEFT JOIN b ON a.id = b.id AND x = 'b' AND b.v > 5 ORDER BY ALL;
--> a	
--> b	b
--> c	
SELECT x, y FROM a RIGHT JOIN b ON a.id = b.id AND x = 'b' AND b.v > 5 ORDER BY ALL;
--> 	c
--> 	e
--> b	b
SELECT x, y FROM a FULL JOIN b ON a.id = b.id OR x = y ORDER BY ALL;
--> a	
--> b	b
--> b	e
--> c	b
--> c	c
--> c	e
SELECT x, y FROM a JOIN b ON a.v > b.v ORDER BY ALL;
--> c	e
SELECT x, y FROM a LEFT JOIN b ON 0 ORDER BY ALL;
--> a	
--> b	
--> c	
SELECT x, y FROM a LEFT JOIN b ON a.id = b.id WHERE b.v < 10 AND a.v < 5 ORDER BY ALL;
--> a	
--> b	e
SELECT x, y FROM a RIGHT JOIN b ON a.id = b.id WHERE a.v < 5 AND b.v > 5 ORDER BY ALL;
--> 	c
--> b	b
SELECT x, y FROM a FULL JOIN b ON a.id = b.id WHERE a.id = 0 OR b.id = 0 ORDER BY ALL;
--> 	c
--> a	
SELECT x, k FROM a LEFT JOIN (SELECT id, v + 1 AS k FROM b) r USING id WHERE k = 0;
--> a	0
SELECT x, k FROM a JOIN (SELECT id, v AS k FROM b ORDER BY v LIMIT 1) r USING id WHERE k > 3;

-- The default of each kind of type, FINAL, and an empty side.
CREATE TABLE wide (id UInt32, n UInt64, d Date, t DateTime64(3), m Decimal(9, 2), u UUID, f FixedString(2), ok Bool, xs Array(String),
    kv Map(String, UInt8), p Tuple(UInt8, String), s LowCardinality(Nullable(String))) ENGINE = SummingMergeTree(n) ORDER BY id;
SELECT * FROM a LEFT JOIN wide USING id ORDER BY x LIMIT 1;
--> 1	a	1	0	1970-01-01	1970-01-01 00:00:00.000	0	00000000-0000-0000-0000-000000000000	\0\0	false	[]	{}	(0,'')	\N
INSERT INTO wide (id, n, xs, kv, p, s) VALUES (1, 1, ['x'], {'k': 1}, (1, 'p'), 's');
INSERT INTO wide (id, n, xs, kv, p, s) VALUES (1, 2, ['x'], {'k': 1}, (1, 'p'), 's');
SELECT * FROM a LEFT JOIN wide AS w FINAL USING id ORDER BY x;
--> 1	a	1	3	1970-01-01	1970-01-01 00:00:00.000	0	00000000-0000-0000-0000-000000000000	\0\0	false	['x']	{'k':1}	(1,'p')	s
--> 2	b	2	0	1970-01-01	1970-01-01 00:00:00.000	0	00000000-0000-0000-0000-000000000000	\0\0	false	[]	{}	(0,'')	\N
--> 2	c	5	0	1970-01-01	1970-01-01 00:00:00.000	0	00000000-0000-0000-0000-000000000000	\0\0	false	[]	{}	(0,'')	\N
SELECT * FROM wide AS w FINAL RIGHT JOIN a ON a.id = w.id OR a.v < w.n ORDER BY x;
--> 1	3	1970-01-01	1970-01-01 00:00:00.000	0	00000000-0000-0000-0000-000000000000	\0\0	false	['x']	{'k':1}	(1,'p')	s	1	a	1
--> 1	3	1970-01-01	1970-01-01 00:00:00.000	0	00000000-0000-0000-0000-000000000000	\0\0	false	['x']	{'k':1}	(1,'p')	s	2	b	2
--> 0	0	1970-01-01	1970-01-01 00:00:00.000	0	00000000-0000-0000-0000-000000000000	\0\0	false	[]	{}	(0,'')	\N	2	c	5
SELECT * FROM a FULL JOIN wide AS w FINAL ON a.id = w.id OR a.v < w.n ORDER BY x;
--> 1	a	1	1	3	1970-01-01	1970-01-01 00:00:00.000	0	00000000-0000-0000-0000-000000000000	\0\0	false	['x']	{'k':1}	(1,'p')	s
--> 2	b	2	1	3	1970-01-01	1970-01-01 00:00:00.000	0	00000000-0000-0000-0000-000000000000	\0\0	false	['x']	{'k':1}	(1,'p')	s
--> 2	c	5	0	0	1970-01-01	1970-01-01 00:00:00.000	0	00000000-0000-0000-0000-000000000000	\0\0	false	[]	{}	(0,'')	\N
SELECT x, uniqMerge(s), avgMerge(m) FROM a LEFT JOIN (SELECT id, uniqState(y) AS s, avgState(v) AS m FROM b GROUP BY id) r USING id GROUP BY x ORDER BY x;
--> a	0	nan
--> b	2	11.5
--> c	2	11.5

-- Enough rows for several streams on each side.
CREATE TABLE big (id UInt64, k UInt32, s LowCardinality(String)) ENGINE = MergeTree PARTITION BY id % 4 ORDER BY id;
INSERT INTO big SELECT number, number % 1000, toString(number % 7) FROM numbers(300000);
SELECT count(), sum(l.id), sum(r.id), countIf(l.s = ''), countIf(r.s = '') FROM big l FULL JOIN big r ON l.id = r.id * 2;
--> 450000	44999850000	44999850000	150000	150000
SELECT l.s, count(), sum(r.k) FROM big l RIGHT JOIN big r ON l.id = r.id + 100000 AND l.k + r.k < 900 GROUP BY l.s ORDER BY l.s;
--> 	210000	129645000
--> 0	12856	2886044
--> 1	12856	2886300
--> 2	12857	2886556
--> 3	12858	2886813
--> 4	12858	2886621
--> 5	12858	2886429
--> 6	12857	2886237
SELECT y, count(), sum(big.id) FROM big LEFT JOIN b ON k = b.id WHERE big.id >= 1000 GROUP BY y ORDER BY y;
--> 	298402	44909649005
--> b	299	44850598
--> c	299	44850897
--> e	299	44850598
SELECT x, count(), sum(k) FROM big FULL JOIN a ON k + 2 = a.v OR k + 1000 < a.id GROUP BY x ORDER BY x;
--> 	299400	149849100
--> a	1	0
--> b	300	0
--> c	300	900
SELECT l.id, r.id FROM big l JOIN big r ON l.id = r.id + 1 ORDER BY l.id DESC LIMIT 2;
--> 299999	299998
--> 299998	299997
SELECT count() FROM big, a;
--> 900000
