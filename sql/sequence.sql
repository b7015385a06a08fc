\set SHOW_CONTEXT never
\pset null (null)
\pset format unaligned
\pset tuples_only on

-- it follows the sequence, and sets currval and lastval
CREATE SEQUENCE s;
CREATE SEQUENCE other START 70;
SELECT nextval('other');
SELECT segment_nextval('s'), segment_nextval('s'), lastval(), segment_nextval(NULL);
SELECT currval('s');
SELECT count(DISTINCT id), min(id), max(id) FROM (SELECT segment_nextval('s') FROM generate_series(1, 10000)) ids(id);
SELECT last_value, log_cnt > 32 AS logs_far_ahead FROM s;

-- setval either way, also within a statement and a function
SELECT setval('s', 50000), segment_nextval('s');
SELECT count(segment_nextval('s')) FROM generate_series(1, 1000);
SELECT setval('s', 5), segment_nextval('s'), setval('s', 1, false), segment_nextval('s');
DO $$
DECLARE
    id bigint;
BEGIN
    FOR round IN 1..2 LOOP
        PERFORM setval('s', 100);
        FOR i IN 1..500 LOOP
            id := segment_nextval('s');
        END LOOP;
        RAISE NOTICE '%', id;
    END LOOP;
END
$$;
-- rows may have been loaded up to the very value that was reserved
SELECT setval('s', last_value) + 1 = segment_nextval('s') FROM s;

-- beside nextval, which burns nothing
SELECT setval('s', 1, false);
SELECT count(DISTINCT id), max(id) FROM (
    SELECT CASE i % 2 WHEN 0 THEN nextval('s') ELSE segment_nextval('s') END FROM generate_series(1, 200) i) ids(id);
SELECT setval('s', 1, false);
SELECT count(DISTINCT id), max(id) FROM (
    SELECT CASE i % 1000 WHEN 0 THEN nextval('s') ELSE segment_nextval('s') END FROM generate_series(1, 6000) i) ids(id);

-- increment, type and bounds
ALTER SEQUENCE s AS smallint INCREMENT 10 RESTART 32743;
SELECT segment_nextval('s'), segment_nextval('s');
SELECT setval('s', 32747), segment_nextval('s'), segment_nextval('s');
SELECT segment_nextval('s');
SELECT kind, biz_tag, counter, max_id, delta, share_used FROM idgen.segment_status;
SELECT severity, object, problem FROM idgen.health;
ALTER SEQUENCE s AS integer;
SELECT segment_nextval('s');
ALTER SEQUENCE s MINVALUE 0 MAXVALUE 5 START 0 RESTART;
SELECT segment_nextval('s');
SELECT segment_nextval('s');
ALTER SEQUENCE s AS bigint NO MAXVALUE INCREMENT 1 RESTART 9223372036854775807;
SELECT segment_nextval('s');
SELECT segment_nextval('s');

-- TRUNCATE ... RESTART IDENTITY, also within a transaction that rolls back
CREATE TABLE t (id serial PRIMARY KEY);
ALTER TABLE t ALTER id SET DEFAULT segment_nextval('t_id_seq');
INSERT INTO t SELECT FROM generate_series(1, 1000);
BEGIN;
SAVEPOINT a;
TRUNCATE t RESTART IDENTITY;
INSERT INTO t DEFAULT VALUES RETURNING id;
SELECT generators > 0 FROM idgen.shared_memory();
ROLLBACK TO a;
INSERT INTO t DEFAULT VALUES RETURNING id;
TRUNCATE t RESTART IDENTITY;
INSERT INTO t DEFAULT VALUES RETURNING id;
ROLLBACK;
INSERT INTO t DEFAULT VALUES RETURNING id;
TRUNCATE t RESTART IDENTITY;
INSERT INTO t DEFAULT VALUES RETURNING id;

-- renames, resync, skips and drops
CREATE SCHEMA "Odd. Schema";
ALTER SEQUENCE t_id_seq RENAME TO "It's";
ALTER TABLE t SET SCHEMA "Odd. Schema";
SELECT pg_get_serial_sequence('"Odd. Schema".t', 'id');
ALTER SEQUENCE "Odd. Schema"."It's" INCREMENT 10;
INSERT INTO "Odd. Schema".t VALUES (DEFAULT), (5004) RETURNING id;
SELECT * FROM idgen.resync();
INSERT INTO "Odd. Schema".t DEFAULT VALUES RETURNING id;
DROP SEQUENCE s;
SELECT kind, name, counter FROM idgen.generators WHERE kind = 'sequence';
SELECT * FROM idgen.skip_ahead(5) WHERE kind = 'sequence';
SELECT * FROM idgen.skip_gaps() WHERE kind = 'sequence';
INSERT INTO "Odd. Schema".t DEFAULT VALUES RETURNING id;
DROP SEQUENCE "Odd. Schema"."It's";
SELECT '"Odd. Schema"."It''s"'::regclass::oid AS gone \gset
DROP SCHEMA "Odd. Schema" CASCADE;
\set VERBOSITY sqlstate
SELECT segment_nextval(:gone);
SELECT segment_nextval(0);
\set VERBOSITY default

-- grants
CREATE ROLE regress_other;
SET ROLE regress_other;
SELECT segment_nextval('other');
RESET ROLE;
GRANT UPDATE ON SEQUENCE other TO regress_other;
SET ROLE regress_other;
SELECT segment_nextval('other');
RESET ROLE;
REVOKE UPDATE ON SEQUENCE other FROM regress_other;
DROP ROLE regress_other;
BEGIN READ ONLY;
SELECT segment_nextval('other');
ROLLBACK;

-- a temporary sequence works
CREATE TEMP SEQUENCE brief;
SELECT count(segment_nextval('brief')) FROM generate_series(1, 500);
SELECT last_value, setval('brief', 7), segment_nextval('brief') FROM brief;
DROP SEQUENCE brief;

-- refusals
CREATE TABLE u (id bigint DEFAULT segment_nextval('other'));
SELECT segment_nextval('u');
SELECT segment_nextval('idgen.snow_default');
ALTER SEQUENCE other CYCLE;
INSERT INTO u DEFAULT VALUES;
SELECT * FROM idgen.health;
ALTER SEQUENCE other NO CYCLE INCREMENT -1;
SELECT segment_nextval('other');
ALTER SEQUENCE other INCREMENT 1 MINVALUE -10 RESTART -5;
SELECT segment_nextval('other');
SELECT idgen.relation_name('sequence', 'public.other');
DROP TABLE u;
DROP SEQUENCE other;
ALTER SEQUENCE idgen.snow_default RESTART;
