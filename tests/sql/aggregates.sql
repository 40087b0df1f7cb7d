-- Aggregates of arrays, maps and pairs, more sketches, and the combinators -Array, -OrNull and -SimpleState.
CREATE TABLE t (id UInt32, k UInt8, s LowCardinality(String), x Float64, n Nullable(Int32), tags Array(String), sizes Array(UInt16), m Map(String, Int32))
ENGINE = MergeTree ORDER BY id;
CREATE TABLE states (
    k UInt8, combined AggregateFunction(uniqCombined(14), UInt32), wide AggregateFunction(uniqCombined64, String), hll AggregateFunction(uniqHLL12, Nullable(Int32)),
    dd AggregateFunction(quantilesDD(0.01, 0.5, 0.9), Float64), weighted AggregateFunction(avgWeighted, Float64, Float64),
    top AggregateFunction(topK(2), String), by_tag AggregateFunction(sumMap, Array(String), Array(UInt16)), by_key AggregateFunction(sumMap, Map(String, Int32)),
    ids AggregateFunction(groupArray, UInt32), first AggregateFunction(groupArray(3), UInt32), names AggregateFunction(groupUniqArray, String),
    r AggregateFunction(corr, Float64, UInt32), pop AggregateFunction(covarPop, Float64, Nullable(Int32)), samp AggregateFunction(covarSamp, Float64, UInt32),
    tag_count AggregateFunction(uniqArrayIf, Array(String), UInt8), big AggregateFunction(maxOrNullIf, UInt32, UInt8),
    all_sizes SimpleAggregateFunction(groupArrayArray, Array(UInt16)), all_tags SimpleAggregateFunction(groupUniqArrayArray, Array(String)),
    tag_sums SimpleAggregateFunction(sumMap, Tuple(Array(String), Array(UInt64))), key_sums SimpleAggregateFunction(sumMap, Map(String, Int64))
) ENGINE = AggregatingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW to_states TO states AS
SELECT k, uniqCombinedState(14)(id) AS combined, uniqCombined64State(s) AS wide, uniqHLL12State(n) AS hll,
       quantilesDDState(0.01, 0.5, 0.9)(x) AS dd, avgWeightedState(x, id / 2) AS weighted,
       topKState(2)(s) AS top, sumMapState(tags, sizes) AS by_tag, sumMapState(m) AS by_key,
       groupArrayState(id) AS ids, groupArrayState(3)(id) AS first, groupUniqArrayState(s) AS names,
       corrState(x, id) AS r, covarPopState(x, n) AS pop, covarSampState(x, id) AS samp,
       uniqArrayIfState(tags, id > 1) AS tag_count, maxOrNullIfState(id, id > 8) AS big,
       groupArrayArray(sizes) AS all_sizes, groupUniqArrayArraySimpleState(tags) AS all_tags, sumMap(tags, sizes) AS tag_sums, sumMapSimpleState(m) AS key_sums
FROM t GROUP BY k;
CREATE MATERIALIZED VIEW implied ENGINE = AggregatingMergeTree ORDER BY k AS
SELECT k, sumSimpleState(id) AS total, maxSimpleState(n) AS most, sumSimpleStateIf(id, x > 2) AS some, sumMapSimpleState(m) AS key_sums FROM t GROUP BY k;
INSERT INTO t VALUES (1, 1, 'a', 1.5, 4, ['p', 'q'], [1, 2], {'u': 1, 'v': -2}), (2, 1, 'b', 20, NULL, [], [], {}), (3, 2, 'é', -3, NULL, ['z'], [0], {'w': 0}), (4, 1, 'a', 7, -1, ['q', 'q'], [3, 4], {'v': 2});
INSERT INTO t VALUES (5, 1, 'c', 0, 9, ['r', 'p'], [60000, 60000], {'u': 5}), (6, 1, 'a', 300.25, 4, ['r'], [60000], {'t': 1}), (7, 2, 'é', 8, NULL, ['y'], [5], {}), (9, 1, 'b', 2, 0, [], [], {});
-- Values and their types.
SELECT k, uniqCombined(id), uniqCombined64(12)(s, n), uniqHLL12(n), avgWeighted(x, id / 2), avgWeighted(id, n), corr(x, id), covarPop(x, n), covarSamp(x, id) FROM t GROUP BY k ORDER BY k;
--> 1	6	4	4	69.96296296296296	4.3125	0.2311673820577813	41.120000000000005	80.125
--> 2	2	\N	0	4.7	\N	1	\N	22
SELECT k, topK(2)(s), topK(1, 5)(n), length(groupArray(n)), length(groupUniqArray(s)), hasAll(groupUniqArray(s), ['a', 'b', 'c']), sumMap(tags, sizes), sumMap((tags, sizes, sizes)), sumMap(m) FROM t GROUP BY k ORDER BY k;
--> 1	['a','b']	[4]	5	3	1	(['p','q','r'],[60001,9,120000])	(['p','q','r'],[60001,9,120000],[60001,9,120000])	{'t':1,'u':6,'v':0}
--> 2	['é']	[]	0	1	0	(['y'],[5])	(['y'],[5],[5])	{'w':0}
SELECT quantileDD(0.01, 0)(x), medianDD(0.01)(x), quantileDD(0.05, 0.9)(n), quantilesDD(0.001, 0.2, 1)(x)[2], quantileDD(0.01, 1)(if(id = 1, 5, nan)) FROM t;
--> -2.9742334234767016	1.9936617014173448	3.856943866340614	300.36590106140784	5.002829575110705
SELECT toTypeName(uniqHLL12(n)), toTypeName(medianDD(0.01)(n)), toTypeName(avgWeighted(n, id)), toTypeName(corr(toFloat32(x), toFloat32(x))), toTypeName(covarPop(toFloat32(x), id)), toTypeName(topK(s)), toTypeName(groupArray(n)), toTypeName(sumMap(tags, sizes)), toTypeName(sumMap(m)) FROM t;
--> UInt64	Nullable(Float64)	Nullable(Float64)	Float32	Float64	Array(String)	Array(Int32)	Tuple(Array(String), Array(UInt64))	Map(String, Int64)
SELECT uniqCombined(n), medianDD(0.01)(x), medianDD(0.01)(n), avgWeighted(x, id), corr(x, id), covarPop(x, n), covarSamp(x, x), topK(n), groupArray(n), groupUniqArray(s), sumMap(tags, sizes), sumMap(m) FROM t WHERE id > 100;
--> \N	nan	\N	nan	nan	\N	nan	[]	[]	[]	([],[])	{}
SELECT corr(x, id), covarPop(x, id), COVAR_SAMP(x, id), avgWeighted(x, 0), groupArray(NULL), groupArray((s, tags, m)) FROM t WHERE id = 1;
--> nan	0	nan	nan	\N	[('a',['p','q'],{'u':1,'v':-2})]
SELECT groupArray(number), groupArray(2)(number), groupUniqArray(nan), length(groupUniqArray(3)(number)), avgWeighted(number, if(number % 2, 1, -1)) FROM numbers(4);
--> [0,1,2,3]	[0,1]	[nan]	3	inf
SELECT sumMap(map('none', if(id > 100, n, NULL), 'some', n)), sumMap([k], [n]), sumMap([k], [toDecimal64(id, 2) / 4], [x]) FROM t;
--> {'none':NULL,'some':16}	([1],[16])	([1,2],[6.75,2.5],[330.75,5])
SELECT groupArray(id), groupArray(2)(s) FROM (SELECT id, s FROM t ORDER BY x DESC);
--> [6,2,7,4,9,1,5,3]	['a','b']
SELECT groupArray(5)(number), groupArray(number)[150000] FROM (SELECT number FROM numbers(300000) ORDER BY number DESC);
--> [299999,299998,299997,299996,299995]	150000
SELECT number % 3 AS k, groupArray(3)(number), groupArray(number)[90000] FROM (SELECT number FROM numbers(300000) ORDER BY number DESC) GROUP BY k ORDER BY k;
--> 0	[299997,299994,299991]	30000
--> 1	[299998,299995,299992]	30001
--> 2	[299999,299996,299993]	30002
-- sketch
SELECT uniqCombined(number), uniqCombined64(toString(number)), uniqHLL12(number), quantileDD(0.01, 0.99)(number), topK(1)(if(number % 10 = 0, 7, number)) FROM numbers(200000);
--> 200241	200241	201271	196881.3132234952	[7]
-- Combinators.
SELECT sumArray(sizes), countArray([n, 1]), uniqArray(tags), minArray([n]), sumArrayIf(sizes, k = 2), sumIfArray([id, 100], [1, 0]), argMinArray(tags, sizes), sumArrayArray([sizes, [1]]), quantileExactArray(0.5)(sizes) FROM t;
--> 180015	13	5	-1	5	37	z	180023	4
SELECT sumArray(sizes), sumOrNullArray(sizes), avgArray(sizes), maxArray([n]), groupArrayArray(tags) FROM t WHERE id = 2;
--> 0	\N	nan	\N	[]
SELECT k, sumOrNull(id), countOrNull(n), uniqOrNull(n), sumOrNullIf(id, id > 8), sumIfOrNull(id, id > 8), avgIfOrNull(id, id > 8), countOrNullIf(id > 8) FROM t GROUP BY k ORDER BY k;
--> 1	27	5	4	9	9	9	1
--> 2	10	\N	\N	\N	\N	\N	\N
SELECT countOrNull(), anyOrNull(s), groupArrayOrNull(id), toTypeName(minOrNull(s)), toTypeName(sumOrNullState(id)), toTypeName(sumArrayState(sizes)), toTypeName(sumStateArray(sizes)) FROM t WHERE id > 100;
--> \N	\N	[]	Nullable(String)	AggregateFunction(sumOrNull, UInt32)	AggregateFunction(sumArray, Array(UInt16))	AggregateFunction(sum, UInt16)
SELECT toTypeName(sumSimpleState(n)), toTypeName(anySimpleState(s)), toTypeName(groupArrayArraySimpleState(tags)), sumSimpleState(id) + 1 FROM t;
--> SimpleAggregateFunction(sum, Nullable(Int64))	SimpleAggregateFunction(any, String)	SimpleAggregateFunction(groupArrayArray, Array(String))	38
SELECT sumMerge(state), any(toTypeName(state)), sumIfMerge(nullable) FROM (SELECT sumStateIf(n, id > 100) AS state, sumIfState(n, id > 100) AS nullable FROM t);
--> 0	AggregateFunction(sum, Int32)	\N
SELECT sumMerge(state) FROM (SELECT k, sumStateIf(n, id > 1) AS state FROM t GROUP BY k);
--> 12
-- States, before and after their parts merge.
SELECT k, uniqCombinedMerge(14)(combined), uniqCombined64Merge(wide), uniqHLL12Merge(hll), quantileDDMerge(0.01, 0.9)(dd), avgWeightedMerge(weighted), corrMerge(r), covarPopMerge(pop), covarSampMerge(samp), uniqArrayIfMerge(tag_count), maxOrNullIfMerge(big) FROM states GROUP BY k ORDER BY k;
--> 1	6	3	4	19.886670240866184	69.96296296296296	0.2311673820577813	41.120000000000005	80.125	3	9
--> 2	2	1	0	-2.9742334234767016	4.7	1	\N	22	2	\N
SELECT k, topKMerge(2)(top), sumMapMerge(by_tag), sumMapMerge(by_key), length(groupArrayMerge(ids)), length(groupArrayMerge(3)(first)), length(groupUniqArrayMerge(names) AS all_names), hasAll(all_names, ['a', 'b', 'c']) FROM states GROUP BY k ORDER BY k;
--> 1	['a','b']	(['p','q','r'],[60001,9,120000])	{'t':1,'u':6,'v':0}	6	3	3	1
--> 2	['é']	(['y'],[5])	{'w':0}	2	2	1	0
SELECT k, length(groupArrayArray(all_sizes)), length(groupUniqArrayArray(all_tags)), sumMap(tag_sums), sumMap(key_sums) FROM states GROUP BY k ORDER BY k;
--> 1	7	3	(['p','q','r'],[60001,9,120000])	{'t':1,'u':6,'v':0}
--> 2	2	2	(['y'],[5])	{'w':0}
SELECT k, sum(total), max(most), sum(some), sumMap(key_sums) FROM implied GROUP BY k ORDER BY k;
--> 1	27	9	12	{'t':1,'u':6,'v':0}
--> 2	10	\N	7	{'w':0}
OPTIMIZE TABLE states FINAL;
OPTIMIZE TABLE implied FINAL;
SELECT k, uniqCombinedMerge(14)(combined), uniqCombined64Merge(wide), uniqHLL12Merge(hll), quantileDDMerge(0.01, 0.9)(dd), avgWeightedMerge(weighted), corrMerge(r), covarPopMerge(pop), covarSampMerge(samp), uniqArrayIfMerge(tag_count), maxOrNullIfMerge(big) FROM states GROUP BY k ORDER BY k;
--> 1	6	3	4	19.886670240866184	69.96296296296296	0.2311673820577813	41.120000000000005	80.125	3	9
--> 2	2	1	0	-2.9742334234767016	4.7	1	\N	22	2	\N
SELECT k, topKMerge(2)(top), sumMapMerge(by_tag), sumMapMerge(by_key), length(groupArrayMerge(ids)), length(groupArrayMerge(3)(first)), length(groupUniqArrayMerge(names) AS all_names), hasAll(all_names, ['a', 'b', 'c']) FROM states GROUP BY k ORDER BY k;
--> 1	['a','b']	(['p','q','r'],[60001,9,120000])	{'t':1,'u':6,'v':0}	6	3	3	1
--> 2	['é']	(['y'],[5])	{'w':0}	2	2	1	0
SELECT k, length(groupArrayArray(all_sizes)), length(groupUniqArrayArray(all_tags)), sumMap(tag_sums), sumMap(key_sums) FROM states GROUP BY k ORDER BY k;
--> 1	7	3	(['p','q','r'],[60001,9,120000])	{'t':1,'u':6,'v':0}
--> 2	2	2	(['y'],[5])	{'w':0}
SELECT k, sum(total), max(most), sum(some), sumMap(key_sums) FROM implied GROUP BY k ORDER BY k;
--> 1	27	9	12	{'t':1,'u':6,'v':0}
--> 2	10	\N	7	{'w':0}
SELECT k, finalizeAggregation(top), finalizeAggregation(first), finalizeAggregation(by_key), finalizeAggregation(big), all_sizes, length(all_tags), tag_sums, key_sums FROM states ORDER BY k;
--> 1	['a','b']	[1,2,4]	{'t':1,'u':6,'v':0}	9	[1,2,3,4,60000,60000,60000]	3	(['p','q','r'],[60001,9,120000])	{'t':1,'u':6,'v':0}
--> 2	['é']	[3,7]	{'w':0}	\N	[0,5]	2	(['y'],[5])	{'w':0}
SELECT topKMerge(2)(top), sumMapMerge(by_tag), corrMerge(r) FROM (SELECT topKMergeState(2)(top) AS top, sumMapMergeState(by_tag) AS by_tag, corrMergeState(r) AS r FROM states WHERE k = 1);
--> ['a','b']	(['p','q','r'],[60001,9,120000])	0.2311673820577813
SELECT type FROM system.columns WHERE table = 'implied' ORDER BY position;
--> UInt8
--> SimpleAggregateFunction(sum, UInt64)
--> SimpleAggregateFunction(max, Nullable(Int32))
--> SimpleAggregateFunction(sum, UInt64)
--> SimpleAggregateFunction(sumMap, Map(String, Int64))
-- fails
SELECT topKMerge(3)(top) FROM states;
-- fails
SELECT groupArrayMerge(first) FROM states;
-- fails
SELECT sumMap(tags, [1]) FROM t;
-- fails
SELECT argMaxArray(tags, [1]) FROM t;
-- fails
SELECT quantileDD(0.01, 0.5)(1 / (id - 1)) FROM t;
-- fails
SELECT quantileDD(x) FROM t;
-- fails
SELECT uniqCombined(11)(x) FROM t;
-- fails
SELECT topK(0)(x) FROM t;
-- fails
SELECT groupArray(0)(x) FROM t;
-- fails
SELECT sumArray(x) FROM t;
-- fails
SELECT countSimpleState() FROM t;
-- fails
CREATE TABLE narrow (k UInt8, m SimpleAggregateFunction(sumMap, Map(String, UInt8))) ENGINE = AggregatingMergeTree ORDER BY k;
