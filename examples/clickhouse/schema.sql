-- Shop orders: a Kafka table, the raw rows, an hourly rollup of states and daily totals.
-- A message looks like this:
--   {"at": "2027-01-30T12:00:00Z", "shop": 7, "customer": 81234, "item": "kettle", "units": 2, "price": 24.50}

CREATE DATABASE IF NOT EXISTS shop;

-- Reading starts at the group's committed offsets, which is where ClickHouse stopped.
CREATE TABLE shop.orders_queue
(
    `at` DateTime,
    `shop` UInt32,
    `customer` UInt64,
    `item` String,
    `units` UInt32,
    `price` Decimal(10, 2)
)
ENGINE = Kafka
SETTINGS kafka_broker_list = 'localhost:9092',
         kafka_topic_list = 'orders',
         kafka_group_name = 'clickhouse-orders',
         kafka_format = 'JSONEachRow',
         kafka_flush_interval_ms = 1000,
         kafka_thread_per_consumer = 1,
         kafka_skip_broken_messages = 100; -- a bad message goes to system.dead_letters, whatever this says

CREATE TABLE shop.orders
(
    `at` DateTime CODEC(DoubleDelta, ZSTD(1)),
    `shop` UInt32,
    `customer` UInt64,
    `item` LowCardinality(String),
    `units` UInt32 CODEC(T64, LZ4),
    `price` Decimal(10, 2),
    `day` Date MATERIALIZED toDate(at)
)
ENGINE = MergeTree
PARTITION BY toYYYYMM(at)
ORDER BY (shop, at)
TTL at + toIntervalDay(90)
SETTINGS index_granularity = 8192, ttl_only_drop_parts = 1;

CREATE MATERIALIZED VIEW shop.to_orders TO shop.orders AS
SELECT * FROM shop.orders_queue;

CREATE TABLE shop.orders_hourly
(
    `hour` DateTime,
    `shop` UInt32,
    `orders` AggregateFunction(count),
    `customers` AggregateFunction(uniq, UInt64),
    `largest` SimpleAggregateFunction(max, UInt32)
)
ENGINE = AggregatingMergeTree
PARTITION BY toYYYYMM(hour)
ORDER BY (shop, hour);

CREATE MATERIALIZED VIEW shop.to_orders_hourly TO shop.orders_hourly AS
SELECT toStartOfHour(at) AS hour, shop, countState() AS orders, uniqState(customer) AS customers, max(units) AS largest
FROM shop.orders
GROUP BY hour, shop;

CREATE MATERIALIZED VIEW shop.items_daily
ENGINE = SummingMergeTree
ORDER BY (day, item)
POPULATE AS
SELECT day, item, sum(units) AS sold, sum(price * units) AS revenue
FROM shop.orders
GROUP BY day, item;
