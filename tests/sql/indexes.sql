-- An index may skip granules, never rows that match.
CREATE TABLE lines (n UInt32, id String, kind String, score Nullable(Float64), text String, tags Array(String), attrs Map(String, String),
    INDEX by_id id TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_kind kind TYPE set(10) GRANULARITY 2,
    INDEX by_score score TYPE minmax GRANULARITY 1,
    INDEX by_token text TYPE tokenbf_v1(4096, 3, 0) GRANULARITY 1,
    INDEX by_gram lower(text) TYPE ngrambf_v1(3, 8192, 3, 0) GRANULARITY 1,
    INDEX by_tag tags TYPE bloom_filter GRANULARITY 1,
    INDEX by_key mapKeys(attrs) TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_value mapValues(attrs) TYPE bloom_filter(0.01) GRANULARITY 1
) ENGINE = MergeTree ORDER BY n SETTINGS index_granularity = 256;
INSERT INTO lines SELECT number, concat('id', toString(number * 7919 % 20011)), concat('k', toString(intDiv(number, 3000))), number / 10,
    concat('request ', toString(number), ' served by api-', toString(number % 9)), [concat('t', toString(intDiv(number, 500)))], map('host', toString(number % 50))
FROM numbers(20000);
INSERT INTO lines VALUES (20001, '', 'odd', nan, 'Disk 100% FULL_now, 磁盘已满', [], {'code': '503'}), (20002, 'x', 'odd', NULL, 'db timeout', ['a', 'b'], {}), (20003, 'y', 'odd', 1.5, '', ['b'], {'code': ''});
SELECT n FROM lines WHERE id IN ('id77', 'id78', '') ORDER BY n;
--> 374
--> 19354
--> 20001
SELECT count() FROM lines WHERE kind = 'k3' OR id = 'x';
--> 3001
SELECT count() FROM lines WHERE kind NOT IN ('k0', 'k1');
--> 14003
SELECT count() FROM lines WHERE score BETWEEN 100 AND 101;
--> 11
SELECT n FROM lines WHERE n > 20000 AND score != 1.5;
--> 20001
SELECT n FROM lines WHERE n > 20000 AND NOT (score < 100) SETTINGS use_skip_indexes = 0;
--> 20001
SELECT n FROM lines WHERE n > 20000 AND score > 1 ORDER BY n;
--> 20003
SELECT n FROM lines WHERE score IS NULL;
--> 20002
SELECT n FROM lines WHERE hasToken(text, 'timeout');
--> 20002
SELECT n FROM lines WHERE text LIKE '%timeo%';
--> 20002
SELECT n FROM lines WHERE text LIKE '%100\\% FULL\\_now%';
--> 20001
SELECT n FROM lines WHERE lower(text) LIKE '%full_now%' AND text LIKE '%已满%';
--> 20001
SELECT count() FROM lines WHERE lower(text) LIKE '%q%';
--> 20000
SELECT count() FROM lines WHERE text NOT LIKE '%served%';
--> 3
SELECT count(), countIf(hasAll(tags, ['a', 'b'])) FROM lines WHERE hasAny(tags, ['b', 't3']);
--> 502	1
SELECT count() FROM lines WHERE has(tags, 't7');
--> 500
SELECT n FROM lines WHERE attrs['code'] = '503';
--> 20001
SELECT count() FROM lines WHERE attrs['code'] = '';
--> 20002
SELECT count() FROM lines WHERE mapContains(attrs, 'code');
--> 2
SELECT count() FROM lines WHERE n = 17.0 OR n = 18.5;
--> 1
ALTER TABLE lines ADD INDEX by_length length(text) TYPE minmax GRANULARITY 4;
SELECT count() FROM lines WHERE length(text) < 12;
--> 2
ALTER TABLE lines MATERIALIZE INDEX by_length SETTINGS mutations_sync = 1;
SELECT count() FROM lines WHERE length(text) < 12;
--> 2
SELECT name, type, granularity FROM system.data_skipping_indices WHERE table = 'lines' ORDER BY name;
--> by_gram	ngrambf_v1	1
--> by_id	bloom_filter	1
--> by_key	bloom_filter	1
--> by_kind	set	2
--> by_length	minmax	4
--> by_score	minmax	1
--> by_tag	bloom_filter	1
--> by_token	tokenbf_v1	1
--> by_value	bloom_filter	1
