CREATE EXTENSION pg_idgen_formats;

SELECT amname, opcname, opcdefault, amvalidate(c.oid)
FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod
WHERE opcintype = 'typeid'::regtype ORDER BY 1, 2;

SELECT o.oprname, c.oprname AS commutator, n.oprname AS negator, o.oprrest, o.oprjoin,
       o.oprcanhash, o.oprcanmerge, proleakproof
FROM pg_operator o JOIN pg_operator c ON c.oid = o.oprcom JOIN pg_operator n ON n.oid = o.oprnegate
     JOIN pg_proc p ON p.oid = o.oprcode
WHERE o.oprleft = 'typeid'::regtype ORDER BY 1;

CREATE TABLE customers (
    id typeid PRIMARY KEY DEFAULT typeid_new('cus') CHECK (typeid_prefix(id) = 'cus'), n int);
INSERT INTO customers
SELECT typeid_encode('cus', md5(n::text)::uuid), n FROM generate_series(1, 10000) AS n;
CREATE TABLE orders (customer typeid REFERENCES customers);
INSERT INTO orders SELECT id FROM customers, generate_series(1, 100) WHERE n <= 100 ORDER BY id;
ANALYZE customers, orders;
SELECT id, typeid_encode('inv', id::uuid) AS other FROM customers WHERE n = 2 \gset

-- The prefix is part of the key
INSERT INTO customers VALUES (:'id');
INSERT INTO customers VALUES (:'other');
INSERT INTO orders VALUES (:'other');
SELECT n FROM customers WHERE id = :'other';

-- Row security and security barriers do not keep a query from the index
CREATE ROLE regress_reader;
CREATE VIEW even WITH (security_barrier) AS SELECT * FROM customers WHERE n % 2 = 0;
GRANT SELECT ON customers, even TO regress_reader;
ALTER TABLE customers ENABLE ROW LEVEL SECURITY;
CREATE POLICY even ON customers USING (n % 2 = 0);
SET ROLE regress_reader;
EXPLAIN (COSTS OFF) SELECT n FROM customers WHERE id = :'id';
SELECT n FROM customers WHERE id = :'id';
EXPLAIN (COSTS OFF) SELECT n FROM even WHERE id = :'id';
SET enable_bitmapscan = off;
EXPLAIN (COSTS OFF) SELECT n FROM customers
WHERE id BETWEEN typeid_min('cus', '2026-01-01 UTC') AND typeid_max('cus', '2026-02-01 UTC');
RESET enable_bitmapscan;
RESET ROLE;

-- Sorting agrees with the text: with more prefixes than get keys of their own, with UUIDs that
-- differ only at the end, and with duplicates; in memory, and on disk
CREATE TABLE mixed AS
SELECT typeid_encode(btrim(translate(left(md5(n::text), n % 4), '0123456789', '__aaabbzzz'), '_'),
                     CASE WHEN n % 3 = 0 THEN lpad(to_hex(n % 999), 32, '0')
                          ELSE md5((-n)::text) END::uuid)::typeid AS id
FROM generate_series(1, 20000) AS n;
PREPARE sorted AS
SELECT count(DISTINCT typeid_prefix(id)) AS prefixes,
       count(DISTINCT id) = count(DISTINCT id::text) AS same_distinct,
       array_agg(id ORDER BY id) = array_agg(id ORDER BY id::text COLLATE "C") AS rising,
       ARRAY(SELECT id FROM mixed ORDER BY id DESC)
           = array_agg(id ORDER BY id::text COLLATE "C" DESC) AS falling
FROM mixed;
EXECUTE sorted;
SET work_mem = '64kB';
EXECUTE sorted;
RESET work_mem;

-- Each worker of a parallel build meets the prefixes in another order
ALTER TABLE mixed SET (parallel_workers = 2);
CREATE INDEX ON mixed (id);
SET enable_sort = off;
EXPLAIN (COSTS OFF) SELECT id FROM mixed ORDER BY id;
SELECT ARRAY(SELECT id FROM mixed ORDER BY id)
       = array_agg(id ORDER BY id::text COLLATE "C") AS in_order FROM mixed;
RESET enable_sort;

-- min and max: by index, by scan, and of nothing
SELECT min(id), max(id) FROM customers;
SELECT min(id), max(id), count(*) FROM customers;
SELECT min(id), max(id) FROM customers WHERE n < 0;

-- Joins
SET enable_nestloop = off;
SET enable_mergejoin = off;
EXPLAIN (COSTS OFF) SELECT count(*) FROM orders a JOIN orders b USING (customer);
SELECT count(*) FROM customers JOIN orders ON customer = id;
SET enable_mergejoin = on;
SET enable_hashjoin = off;
EXPLAIN (COSTS OFF) SELECT count(*) FROM orders a JOIN orders b USING (customer);
SELECT count(*) FROM customers JOIN orders ON customer = id;

-- Deduplication
CREATE INDEX deduplicated ON orders (customer);
CREATE INDEX plain ON orders (customer) WITH (deduplicate_items = off);
SELECT pg_relation_size('deduplicated') * 2 < pg_relation_size('plain') AS smaller;
DROP INDEX deduplicated, plain;

-- Each kind of index finds the same rows
SET enable_seqscan = off;
SET enable_indexscan = off;
PREPARE equal AS SELECT count(*) FROM orders WHERE customer = :'id';
PREPARE below AS SELECT count(*) FROM orders WHERE NOT :'id' <= customer;
EXECUTE below;

CREATE INDEX by_hash ON orders USING hash (customer);
EXPLAIN (COSTS OFF) EXECUTE equal;
EXECUTE equal;
DROP INDEX by_hash;

CREATE INDEX by_minmax ON orders USING brin (customer) WITH (pages_per_range = 2);
EXPLAIN (COSTS OFF) EXECUTE below;
EXECUTE below;
DROP INDEX by_minmax;

CREATE INDEX by_bloom ON orders USING brin (customer typeid_bloom_ops) WITH (pages_per_range = 2);
EXPLAIN (COSTS OFF) EXECUTE equal;
EXECUTE equal;
RESET ALL;

-- Partitions. The hashes are on disk, and so must never change: they are those of the stored bytes.
SELECT typeid_hash_extended('ab_31c5gp2rb1c5gp2rb1c5gp2rb1', 7)
           = hashtextextended('ab' || repeat('a', 16), 7) AS extended,
       typeid_hash('ab_31c5gp2rb1c5gp2rb1c5gp2rb1') = hashtext('ab' || repeat('a', 16)) AS hash;
CREATE TABLE sharded (id typeid) PARTITION BY HASH (id);
CREATE TABLE shard_0 PARTITION OF sharded FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE shard_1 PARTITION OF sharded FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO sharded SELECT id FROM customers;
SELECT tableoid::regclass, count(*) BETWEEN 4800 AND 5200 AS half
FROM sharded GROUP BY 1 ORDER BY 1;
SELECT count(*) FROM sharded WHERE id = :'id';

CREATE TABLE events (id typeid) PARTITION BY RANGE (id);
CREATE TABLE earlier PARTITION OF events
    FOR VALUES FROM (MINVALUE) TO (typeid_min('evt', '2020-01-01 UTC'));
CREATE TABLE later PARTITION OF events
    FOR VALUES FROM (typeid_min('evt', '2020-01-01 UTC')) TO (MAXVALUE);
INSERT INTO events VALUES (typeid_max('evt', '2019-12-31 23:59:59.999 UTC')), (typeid_new('evt'))
    RETURNING tableoid::regclass;

DROP VIEW even;
DROP TABLE customers, orders, mixed, sharded, events;
DROP ROLE regress_reader;
DROP EXTENSION pg_idgen_formats;
