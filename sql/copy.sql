-- COPY stores rows in batches although their defaults draw, and every row still gets its own ID
CREATE EXTENSION pg_idgen_formats;
CREATE EXTENSION pg_idgen_compat;
CREATE SCHEMA copying;
SET search_path = copying, public;
SELECT segment_create('copied'), segment_create('copied too', start => 1000000),
       series_create('copied'), idgen.key_create('copied');
CREATE SEQUENCE numbers;
CREATE TABLE seen (id text);

-- The volatile functions that give a value and do not batch
SELECT DISTINCT proname FROM pg_proc p JOIN pg_depend ON (classid, objid) = (p.tableoid, p.oid)
WHERE deptype = 'e' AND pronamespace = 'public'::regnamespace AND provolatile = 'v'
  AND prosupport = 0 AND NOT proretset AND prorettype NOT IN ('void'::regtype, 'record'::regtype)
ORDER BY 1;

-- While rows wait for their batch, the table has no page
CREATE FUNCTION is_empty(t text) RETURNS boolean LANGUAGE plpgsql STABLE
    AS $$ BEGIN RETURN pg_relation_size(t::regclass) = 0; END $$;
-- Different IDs among 5 rows, after each way to fill a column
CREATE FUNCTION try(type text, draw text, OUT batches boolean, OUT copied int, OUT added int,
                    OUT retyped int) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($f$CREATE TEMP TABLE t (
        n int, id %s %s, waited boolean DEFAULT is_empty('t'))$f$, type, 'DEFAULT ' || draw);
    COPY t (n) FROM PROGRAM 'seq 5';
    EXECUTE format('ALTER TABLE t ADD later %s %s', type, 'DEFAULT ' || draw);
    EXECUTE format('ALTER TABLE t ALTER n TYPE %s USING %s', type, coalesce(draw, 'id'));
    EXECUTE 'SELECT bool_and(waited), count(DISTINCT t.id), count(DISTINCT later),
                    count(DISTINCT n) FROM t' INTO batches, copied, added, retyped;
    DROP TABLE t;
END $$;

-- Every draw, after two of the server's for comparison
SELECT draw, try.* FROM (VALUES
    ('bigint', $$nextval('numbers')$$), ('uuid', 'gen_random_uuid()'),
    ('bigint', $$segment_next('copied')$$), ('bigint', $$segment_nextval('numbers')$$),
    ('bigint', 'snowflake_nextval()'), ('text', $$short_code('copied', 'copied')$$),
    ('uuid', 'uuid_v1()'), ('uuid', 'uuid_v4()'), ('uuid', 'uuid_v6()'), ('uuid', 'uuid_v7()'),
    ('uuid', $$uuid_v7_at('2020-01-01 UTC')$$),
    ('ulid', 'ulid()'), ('ulid', 'ulid_random()'), ('ulid', 'ulid_at(now())'),
    ('typeid', $$typeid_new('cus')$$), ('text', $$typeid_generate('cus')$$),
    ('text', 'nanoid()'), ('text', 'ksuid()'), ('text', 'object_id()'),
    ('ulid', 'gen_ulid()'), ('ulid', 'gen_monotonic_ulid()'), ('uuid', 'uuid_generate_v7()'),
    ('uuid', 'uuid_timestamptz_to_v7(now())'), ('uuid', 'uuid_timestamp_to_v7(localtimestamp)'),
    -- A series writes to its table of counts, whose owner's triggers may read any table
    ('bigint', $$series_next('copied')$$), ('text', $$series_next_text('copied')$$)
) v (type, draw), try(type, draw);

-- Draws within expressions, some of which are simplified more than once
CREATE FUNCTION inlined() RETURNS bigint LANGUAGE sql RETURN segment_next('copied');
CREATE FUNCTION prefixed(id bigint) RETURNS text LANGUAGE sql RETURN 'INV-' || id;
CREATE FUNCTION twice(id bigint) RETURNS bigint LANGUAGE sql RETURN id - id;
CREATE FUNCTION opaque() RETURNS bigint LANGUAGE plpgsql
    AS $$ BEGIN RETURN segment_next('copied'); END $$;
CREATE FUNCTION tag() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN 'copied'; END $$;
CREATE FUNCTION nothing() RETURNS text LANGUAGE plpgsql STABLE AS $$ BEGIN RETURN NULL; END $$;
CREATE DOMAIN plain AS bigint DEFAULT segment_next('copied');
CREATE DOMAIN positive AS bigint DEFAULT segment_next('copied') CHECK (VALUE > 0);
CREATE OPERATOR !!! (RIGHTARG = text, FUNCTION = segment_next);
SELECT type, draw, try.* FROM (VALUES
    ('text', $$'INV-' || segment_next('copied')$$), ('int', $$segment_next('copied')$$),
    ('text', 'uuid_v7()'), ('uuid', 'ulid()'), ('varchar(30)', $$nanoid() COLLATE "C"$$),
    ('text', $$nanoid(alphabet => 'abcdefgh')$$), ('bigint', $$!!! 'copied'$$),
    ('bigint', 'inlined()'), ('text', 'prefixed(inlined())'), ('text', 'prefixed(inlined() + 1)'),
    ('plain', NULL), ('positive', NULL), ('positive', 'snowflake_nextval()'),
    ('bigint', $$id_mask(segment_next('copied'), 'copied')$$), ('uuid[]', 'ARRAY[uuid_v7()]'),
    ('bigint', 'coalesce(NULL, inlined(), 0)'), ('bigint', 'CASE WHEN true THEN inlined() END'),
    ('ulid', 'ulid_at(uuid_timestamp(uuid_v7()))'),
    -- An argument that is used twice is drawn once
    ('bigint', 'twice(inlined())'),
    -- Whatever else is volatile may read the table
    ('bigint', 'opaque()'), ('bigint', 'segment_next(tag())'),
    -- Draws that give NULL
    ('bigint', 'segment_next(NULL)'), ('bigint', 'segment_next(nothing())'),
    ('text', 'nanoid(nothing()::bigint)'), ('uuid', 'uuid_v7_at(nothing()::timestamptz)')
) v (type, draw), try(type, draw);

-- COPY draws in the order of its rows, also for partitions, and sets currval
CREATE TABLE parts (n int, id bigint DEFAULT segment_next('copied too')) PARTITION BY HASH (n);
CREATE TABLE part_0 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE part_1 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
COPY parts (n) FROM PROGRAM 'seq 2500';
SELECT count(*), bool_and(id = 999999 + n), segment_currval('copied too') FROM parts;

-- An argument that differs from row to row
CREATE TABLE t AS SELECT n, (ARRAY['copied', 'copied too', NULL])[n % 3 + 1] AS id
    FROM generate_series(1, 6) n;
ALTER TABLE t ALTER id TYPE bigint USING segment_next(id);
SELECT count(DISTINCT id), array_agg(id > 1000000 ORDER BY n) FROM t;
DROP TABLE t;

-- A draw's error is its own
CREATE TABLE t (n int, id bigint DEFAULT segment_next('no such tag'));
COPY t (n) FROM PROGRAM 'seq 5';
DROP TABLE t;

-- Conditions draw each time that they are checked
CREATE FUNCTION note(id anyelement) RETURNS boolean LANGUAGE sql
    AS 'INSERT INTO seen VALUES (id) RETURNING true';
CREATE FUNCTION noted(OUT calls bigint, OUT ids bigint) LANGUAGE sql
    AS 'WITH gone AS (DELETE FROM seen RETURNING id) SELECT count(*), count(DISTINCT id) FROM gone';
CREATE TABLE t (n int);
COPY t FROM PROGRAM 'seq 5' WHERE note(uuid_v7());
SELECT * FROM noted();
ALTER TABLE t ADD CONSTRAINT checked CHECK (note(inlined()));
INSERT INTO t VALUES (6), (7);
SELECT * FROM noted();
ALTER TABLE t DROP CONSTRAINT checked;
CREATE DOMAIN checked AS int CHECK (note(ulid()));
SELECT count(n::checked) FROM t;
SELECT * FROM noted();
CREATE TRIGGER fired BEFORE UPDATE ON t FOR EACH ROW WHEN (note(snowflake_nextval()))
    EXECUTE FUNCTION suppress_redundant_updates_trigger();
UPDATE t SET n = n;
SELECT * FROM noted();
DROP TRIGGER fired ON t;

-- Arguments of CALL and EXECUTE, and PL/pgSQL's simple expressions and casts
CREATE PROCEDURE two(a bigint, b bigint) LANGUAGE sql AS 'INSERT INTO seen VALUES (a), (b)';
PREPARE two (bigint, bigint) AS INSERT INTO seen VALUES ($1), ($2);
CALL two(segment_next('copied'), segment_next('copied'));
EXECUTE two(segment_next('copied'), segment_next('copied'));
EXECUTE two(segment_next('copied'), segment_next('copied'));
SELECT * FROM noted();
CREATE CAST (timestamptz AS uuid) WITH FUNCTION uuid_v7_at AS ASSIGNMENT;
DO $$
DECLARE
    simple bigint;
    cast_to uuid;
BEGIN
    FOR n IN 1..10 LOOP
        simple := segment_next('copied');
        cast_to := now();
        PERFORM note(cast_to);
        CALL two(simple, segment_next('copied'));
    END LOOP;
END $$;
SELECT * FROM noted();
DROP CAST (timestamptz AS uuid);

-- Partition bounds
CREATE TABLE ranges (id bigint) PARTITION BY RANGE (id);
CREATE TABLE range_0 PARTITION OF ranges
    FOR VALUES FROM (segment_next('copied too')) TO (segment_next('copied too'));
SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE oid = 'range_0'::regclass;

-- What must be immutable is refused as before
CREATE INDEX ON t ((n + segment_next('copied')));
CREATE INDEX ON t (n) WHERE n > inlined();
ALTER TABLE t ADD id uuid GENERATED ALWAYS AS (uuid_v7()) STORED;
CREATE TABLE refused (n int) PARTITION BY RANGE ((n + inlined()));

-- Queries and stored expressions keep the draw itself
ALTER TABLE t ADD id bigint DEFAULT segment_next('copied'), ADD UNIQUE (n);
SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 't'::regclass;
EXPLAIN (VERBOSE, COSTS OFF) SELECT segment_next('copied');
INSERT INTO t SELECT generate_series(1, 9) ON CONFLICT (n) DO UPDATE SET id = DEFAULT;
SELECT count(*), count(DISTINCT id) FROM t;
CREATE STATISTICS drawn ON (n + segment_next('copied')) FROM t;
ANALYZE t;
SELECT n_distinct FROM pg_stats_ext_exprs WHERE statistics_name = 'drawn';
SELECT segment_next('copied') AS last \gset
DO $$ BEGIN EXECUTE 'EXPLAIN SELECT FROM t WHERE n + segment_next(''copied'') = 1'; END $$;
SELECT segment_currval('copied') - :last AS drawn_by_planning;

CREATE ROLE regress_loader;
GRANT USAGE ON SCHEMA copying TO regress_loader;
GRANT ALL ON t, seen TO regress_loader;
SELECT segment_grant('copied', 'regress_loader');

-- Policies
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY drawing ON t USING (note(uuid_v7())) WITH CHECK (note(uuid_v7()));
SET ROLE regress_loader;
SELECT count(*) FROM t;
INSERT INTO t VALUES (10), (11);
SELECT * FROM noted();
RESET ROLE;
ALTER TABLE t DISABLE ROW LEVEL SECURITY;

-- The right to call the draw is checked, even with no rows
REVOKE EXECUTE ON FUNCTION segment_next, ulid() FROM PUBLIC;
SET ROLE regress_loader;
\copy t (n) FROM PROGRAM 'true'
RESET ROLE;
-- The same for a constraint that the server prepared for another role
SELECT 1::checked;
SET ROLE regress_loader;
SELECT 1::checked;
RESET ROLE;
GRANT EXECUTE ON FUNCTION segment_next, ulid() TO PUBLIC;

-- A role that may not call the twin loads row by row
REVOKE EXECUTE ON FUNCTION idgen_internal.draw_twin FROM PUBLIC;
SET ROLE regress_loader;
\copy t (n) FROM PROGRAM 'seq 12 13'
RESET ROLE;
SELECT count(*), count(DISTINCT id) FROM t;
GRANT EXECUTE ON FUNCTION idgen_internal.draw_twin TO PUBLIC;

-- SQL cannot call either function. Which error it gets depends on the server's minor version.
CREATE FUNCTION is_refused(call text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT idgen_internal.' || call;
    RETURN false;
EXCEPTION WHEN undefined_function OR feature_not_supported THEN
    RETURN true;
END $$;
SELECT is_refused($$draw_twin(NULL, 'uuid_v7()'::regprocedure, 0)$$),
       is_refused($$draw_support('')$$);

SET client_min_messages = error;
DROP SCHEMA copying CASCADE;
SELECT segment_drop('copied'), segment_drop('copied too'), series_drop('copied'),
       idgen.key_drop('copied');
DROP ROLE regress_loader;
DROP EXTENSION pg_idgen_formats, pg_idgen_compat;
