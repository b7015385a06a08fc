-- The operator classes are valid, and there is one for each of uuid's
SELECT amname, opcname, opcdefault, amvalidate(c.oid)
FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod
WHERE opcintype = 'ulid'::regtype ORDER BY 1, 2;

-- No support function of uuid, on this version of the server, is missing
SELECT opfmethod, amprocnum, prosrc
FROM pg_amproc JOIN pg_opfamily f ON f.oid = amprocfamily JOIN pg_proc p ON p.oid = amproc
WHERE amproclefttype = 'uuid'::regtype
EXCEPT
SELECT opfmethod, amprocnum, prosrc
FROM pg_amproc JOIN pg_opfamily f ON f.oid = amprocfamily JOIN pg_proc p ON p.oid = amproc
WHERE amproclefttype = 'ulid'::regtype;

SELECT o.oprname, c.oprname AS commutator, n.oprname AS negator, o.oprrest, o.oprjoin,
       o.oprcanhash, o.oprcanmerge, proleakproof
FROM pg_operator o JOIN pg_operator c ON c.oid = o.oprcom JOIN pg_operator n ON n.oid = o.oprnegate
     JOIN pg_proc p ON p.oid = o.oprcode
WHERE o.oprleft = 'ulid'::regtype ORDER BY 1;

CREATE TABLE parent (id ulid PRIMARY KEY, n int);
INSERT INTO parent SELECT md5(n::text)::uuid, n FROM generate_series(1, 10000) AS n;
CREATE TABLE child (id ulid REFERENCES parent ON DELETE CASCADE);
INSERT INTO child SELECT id FROM parent, generate_series(1, 100) WHERE n <= 100 ORDER BY id;
ANALYZE parent, child;

-- Keys
INSERT INTO parent SELECT id FROM parent WHERE n = 1;
INSERT INTO child VALUES ('01FZ4Q3YSJH9X8HRXW4E7JKX4N');

-- Sorting agrees with the bytes and with the text, also where the abbreviated keys are equal
SELECT array_agg(id ORDER BY id) = array_agg(id ORDER BY id::bytea) AS as_bytes,
       array_agg(id ORDER BY id) = array_agg(id ORDER BY id::text COLLATE "C") AS as_text
FROM (SELECT id FROM parent
      UNION ALL
      SELECT overlay(id::text PLACING repeat('0', 14) FROM 1)::ulid FROM parent) AS ids;

-- For plans that versions of the server print differently
CREATE FUNCTION pg_temp.plan(query text, OUT plan jsonb) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
END
$$;

-- min and max: by index, by scan, and of nothing
SELECT jsonb_path_query_array(pg_temp.plan('SELECT min(id), max(id) FROM parent'),
                              'strict $.**."Scan Direction"') AS index_scans;
SELECT min(id), max(id) FROM parent;
SELECT min(id), max(id), count(*) FROM parent;
SELECT min(id), max(id) FROM parent WHERE n < 0;

-- Estimates come from the statistics: an eighth of the rows begin with 0
SELECT pg_temp.plan($$SELECT FROM parent WHERE id < '10000000000000000000000000'$$)
       @@ '$.Plan."Plan Rows" > 1100 && $.Plan."Plan Rows" < 1400' AS close;

-- Joins
SET enable_nestloop = off;
SET enable_mergejoin = off;
EXPLAIN (COSTS OFF) SELECT count(*) FROM child a JOIN child b USING (id);
SELECT count(*) FROM parent JOIN child USING (id);
SET enable_mergejoin = on;
SET enable_hashjoin = off;
EXPLAIN (COSTS OFF) SELECT count(*) FROM child a JOIN child b USING (id);
SELECT count(*) FROM parent JOIN child USING (id);

-- Deduplication
CREATE INDEX deduplicated ON child (id);
CREATE INDEX plain ON child (id) WITH (deduplicate_items = off);
SELECT pg_relation_size('deduplicated') * 2 < pg_relation_size('plain') AS smaller;
DROP INDEX deduplicated, plain;

-- Each kind of index finds the same rows
SET enable_seqscan = off;
SET enable_indexscan = off;
SELECT id FROM parent WHERE n = 1 \gset
PREPARE equal AS SELECT count(*) FROM child WHERE id = :'id';
PREPARE below AS SELECT count(*) FROM child WHERE NOT :'id' <= id;
EXECUTE below;

CREATE INDEX by_hash ON child USING hash (id);
EXPLAIN (COSTS OFF) EXECUTE equal;
EXECUTE equal;
DROP INDEX by_hash;

CREATE INDEX by_minmax ON child USING brin (id) WITH (pages_per_range = 2);
EXPLAIN (COSTS OFF) EXECUTE below;
EXECUTE below;
DROP INDEX by_minmax;

CREATE INDEX by_multi ON child USING brin (id ulid_minmax_multi_ops (values_per_range = 8));
EXPLAIN (COSTS OFF) EXECUTE below;
EXECUTE below;
DROP INDEX by_multi;

CREATE INDEX by_bloom ON child USING brin (id ulid_bloom_ops) WITH (pages_per_range = 2);
EXPLAIN (COSTS OFF) EXECUTE equal;
EXECUTE equal;
RESET ALL;

-- Arrays
CREATE TABLE lists AS SELECT array_agg(id) AS ids FROM parent GROUP BY n % 100;
CREATE INDEX ON lists USING gin (ids);
SELECT cardinality(ids), :'id' = ANY (ids) AS found FROM lists WHERE ids @> ARRAY[ulid :'id'];

-- Hash partitions. The hashes are on disk, and so must never change.
SELECT ulid_hash(:'id') = uuid_hash(ulid :'id'::uuid) AS hash,
       ulid_hash_extended(:'id', 7) = uuid_hash_extended(ulid :'id'::uuid, 7) AS extended;
CREATE TABLE sharded (id ulid) PARTITION BY HASH (id);
CREATE TABLE shard_0 PARTITION OF sharded FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE shard_1 PARTITION OF sharded FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO sharded SELECT id FROM parent;
SELECT tableoid::regclass, count(*) BETWEEN 4800 AND 5200 AS half
FROM sharded GROUP BY 1 ORDER BY 1;
SELECT count(*) FROM sharded WHERE id = :'id';

-- With the extension's schema off the path
SET search_path = '';
DELETE FROM public.parent WHERE id OPERATOR(public.=) :'id';
SELECT count(*), count(DISTINCT id), public.max(id) FROM public.child;
CREATE TABLE public.off_path (
    id public.ulid PRIMARY KEY DEFAULT public.ulid(),
    parent public.ulid REFERENCES public.parent);
INSERT INTO public.off_path (parent) SELECT id FROM public.child GROUP BY id ORDER BY id;
INSERT INTO public.off_path (parent) VALUES (:'id');
RESET search_path;

DROP TABLE parent, child, lists, sharded, off_path;
