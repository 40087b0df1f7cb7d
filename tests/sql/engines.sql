-- The engines that replace and cancel rows.
CREATE TABLE accounts (id UInt32, plan String, version UInt32, INDEX plans plan TYPE set(0)) ENGINE = ReplacingMergeTree(version) ORDER BY id;
CREATE MATERIALIZED VIEW changes ENGINE = SummingMergeTree ORDER BY id AS SELECT id, count() AS n FROM accounts GROUP BY id;
INSERT INTO accounts VALUES (1, 'free', 1), (2, 'free', 1), (3, 'team', 5);
INSERT INTO accounts VALUES (1, 'pro', 2), (3, 'free', 4);
INSERT INTO accounts VALUES (2, 'trial', 1);
SELECT * FROM accounts FINAL ORDER BY id;
--> 1	pro	2
--> 2	trial	1
--> 3	team	5
SELECT count() FROM accounts FINAL WHERE plan = 'free';
--> 0
SELECT id, sum(n) FROM changes GROUP BY id ORDER BY id;
--> 1	2
--> 2	2
--> 3	2
OPTIMIZE TABLE accounts FINAL;
SELECT count(), max(version) FROM accounts;
--> 3	5
CREATE TABLE seen (id UInt32, day Date, place String) ENGINE = ReplacingMergeTree PARTITION BY day ORDER BY id;
INSERT INTO seen VALUES (1, '2027-01-01', 'a'), (1, '2027-01-01', 'b'), (2, '2027-01-01', 'c');
INSERT INTO seen VALUES (1, '2027-01-02', 'd');
SELECT * FROM seen FINAL ORDER BY id;
--> 1	2027-01-02	d
--> 2	2027-01-01	c
SELECT id FROM seen FINAL WHERE place = 'b';
OPTIMIZE TABLE seen FINAL;
SELECT * FROM seen ORDER BY id, day;
--> 1	2027-01-01	b
--> 1	2027-01-02	d
--> 2	2027-01-01	c
CREATE TABLE carts (id UInt32, total Int64, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id;
INSERT INTO carts VALUES (1, 10, 1), (2, 7, 1);
INSERT INTO carts VALUES (1, 10, -1), (1, 15, 1), (2, 7, -1), (9, 17, -1);
INSERT INTO carts VALUES (3, 1, 1), (3, 2, 1), (3, 1, -1), (4, 5, -1), (4, 6, 1);
SELECT * FROM carts FINAL ORDER BY id;
--> 1	15	1
--> 3	2	1
--> 4	6	1
SELECT sum(total * sign) FROM carts WHERE id != 3;
--> -1
OPTIMIZE TABLE carts FINAL;
SELECT * FROM carts ORDER BY id, sign;
--> 1	15	1
--> 3	2	1
--> 4	5	-1
--> 4	6	1
--> 9	17	-1
-- fails
INSERT INTO carts VALUES (5, 1, 1), (6, 1, 0);
SELECT count() FROM carts;
--> 5
CREATE TABLE stock (id UInt32, units Int64, sign Int8, version UInt32) ENGINE = VersionedCollapsingMergeTree(sign, version) ORDER BY id;
INSERT INTO stock VALUES (1, 4, -1, 1), (1, 9, 1, 2), (2, 3, -1, 1);
INSERT INTO stock VALUES (1, 4, 1, 1), (2, 8, 1, 2);
SELECT * FROM stock FINAL ORDER BY id, version;
--> 1	9	1	2
--> 2	3	-1	1
--> 2	8	1	2
SELECT id, sum(units * sign) FROM stock GROUP BY id ORDER BY id;
--> 1	9
--> 2	5
SELECT sorting_key, primary_key FROM system.tables WHERE name = 'stock';
--> id, version	id
-- Deletion.
CREATE TABLE orders (day Date, id UInt32, note Nullable(String)) ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY id;
CREATE MATERIALIZED VIEW ordered ENGINE = SummingMergeTree ORDER BY tuple() AS SELECT count() AS n FROM orders;
INSERT INTO orders VALUES ('2020-01-01', 1, 'a'), ('2020-01-02', 2, NULL), ('2020-02-01', 3, 'a'), ('2020-02-02', 4, 'b');
ALTER TABLE orders DELETE IN PARTITION 202001 WHERE note = 'a' SETTINGS mutations_sync = 1;
SELECT id FROM orders ORDER BY id;
--> 2
--> 3
--> 4
DELETE FROM orders WHERE note != 'a' AND day < today();
DELETE FROM orders WHERE 0;
SELECT id FROM orders ORDER BY id;
--> 2
--> 3
-- fails
DELETE FROM orders;
DELETE FROM orders WHERE 1;
SELECT count() FROM orders;
--> 0
SELECT sum(n) FROM ordered;
--> 4
DELETE FROM accounts WHERE plan = 'pro';
SELECT * FROM accounts FINAL ORDER BY id;
--> 2	trial	1
--> 3	team	5
