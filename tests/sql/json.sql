-- Taking JSON apart in SQL, and searching by words.
CREATE TABLE docs (n UInt8, doc String) ENGINE = MergeTree ORDER BY n;
INSERT INTO docs VALUES (1, '{"a": 5, "b": {"c": [1, "two", {"d": null}], "e": "x \\" y"}, "f": -2.75, "g": true}'), (2, '[1, 2, 300]'), (3, '{"a": "7", "f": "1.5"}'), (4, '{"a": 1,'), (5, '');
SELECT JSONExtractInt(doc, 'a'), JSONExtractUInt(doc, 'f'), JSONExtractInt(doc, 'f'), JSONExtractFloat(doc, 'f'), JSONExtractBool(doc, 'g'), JSONExtractInt(doc, 'g'), JSONExtractInt(doc, -1), JSONExtractInt(doc, n) FROM docs ORDER BY n;
--> 5	0	-2	-2.75	1	0	0	5
--> 0	0	0	0	0	0	300	2
--> 7	1	1	1.5	0	0	1	0
--> 0	0	0	0	0	0	0	0
--> 0	0	0	0	0	0	0	0
SELECT JSONExtractString(doc, 'b', 'c', 2), JSONExtractString(doc, 'b', 'e'), JSONExtractString(doc, 'a'), JSONExtractString(doc, 'b', 'c'), JSONExtractRaw(doc, 'b') FROM docs ORDER BY n;
--> two	x " y	5	[1,"two",{"d":null}]	{"c":[1,"two",{"d":null}],"e":"x \\" y"}
--> 				
--> 		7		
--> 				
--> 				
SELECT JSONHas(doc, 'b', 'c', 3, 'd'), isValidJSON(doc), JSONLength(doc), JSONType(doc), JSONType(doc, 'a'), JSONType(doc, 'f'), JSONExtractKeys(doc), JSONExtractArrayRaw(doc, 'b', 'c') FROM docs ORDER BY n;
--> 1	1	4	Object	Int64	Double	['a','b','f','g']	['1','"two"','{"d":null}']
--> 0	1	3	Array	Null	Null	[]	[]
--> 0	1	2	Object	String	String	['a','f']	[]
--> 0	0	0	Null	Null	Null	[]	[]
--> 0	0	0	Null	Null	Null	[]	[]
SELECT JSONExtract(doc, 'Array(UInt8)'), JSONExtract(doc, 'a', 'Nullable(Int8)'), JSONExtract(doc, 'Tuple(f Float64, a UInt8)'), JSONExtract(doc, 'b', 'c', 'Array(Nullable(Int8))'), JSONExtract(doc, 'b', 'Map(String, String)') FROM docs ORDER BY n;
--> []	5	(-2.75,5)	[1,NULL,NULL]	{'c':'[1,"two",{"d":null}]','e':'x " y'}
--> [1,2,0]	\N	(1,2)	[]	{}
--> []	7	(1.5,7)	[]	{}
--> []	\N	(0,0)	[]	{}
--> []	\N	(0,0)	[]	{}
SELECT JSONExtractKeysAndValuesRaw(doc, 'b'), JSONExtractKeysAndValues('{"a": 1, "b": "x"}', 'Int8'), JSONExtractString(if(n = 1, doc, NULL), 'a') FROM docs ORDER BY n;
--> [('c','[1,"two",{"d":null}]'),('e','"x \\" y"')]	[('a',1)]	5
--> []	[('a',1)]	\N
--> []	[('a',1)]	\N
--> []	[('a',1)]	\N
--> []	[('a',1)]	\N
CREATE MATERIALIZED VIEW shaped ENGINE = MergeTree ORDER BY a AS SELECT JSONExtractInt(doc, 'a') AS a FROM docs WHERE JSONHas(doc, 'a');
INSERT INTO docs VALUES (6, '{"a": 9}'), (7, '{}');
SELECT * FROM shaped;
--> 9
SELECT n, hasToken(doc, 'two'), hasToken(doc, 'tw'), hasToken(doc, '1'), hasTokenCaseInsensitive(doc, 'TRUE'), hasAnyTokens(doc, '300 9'), hasAllTokens(doc, ['a', 'f']), hasAllTokens(doc, ['a f']), hasAllTokens(doc, ''), hasAllTokens([doc, 'z'], 'z, a') FROM docs ORDER BY n;
--> 1	1	0	1	1	0	1	0	0	1
--> 2	0	0	1	0	1	0	0	0	0
--> 3	0	0	1	0	0	1	0	0	1
--> 4	0	0	1	0	0	0	0	0	1
--> 5	0	0	0	0	0	0	0	0	0
--> 6	0	0	0	0	1	0	0	0	1
--> 7	0	0	0	0	0	0	0	0	0
SELECT tokens('a_b é-c'), hasToken('aéb', 'a'), hasAny([1, 2], []), hasAll([1], []), hasAll([1, NULL], [NULL]), hasAny([1.0], [1]), hasAll([n, 2], [2, 1]), hasAny([3, 4], [n]) FROM docs ORDER BY n LIMIT 3;
--> ['a','b','é','c']	0	0	1	1	1	1	0
--> ['a','b','é','c']	0	0	1	1	1	0	0
--> ['a','b','é','c']	0	0	1	1	1	0	1
SELECT formatReadableSize(5), formatReadableSize(1536), formatReadableSize(-3495000), formatReadableQuantity(1234567);
--> 5.00 B	1.50 KiB	-3.33 MiB	1.23 million
-- fails: not one word
SELECT hasToken(doc, 'a b') FROM docs;
