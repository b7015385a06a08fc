\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE DOMAIN below_trillion AS bigint CHECK (VALUE < 1e12);
CREATE DOMAIN order_id AS below_trillion;
CREATE SEQUENCE s;
SELECT segment_create('high', start => 5000000),
       segment_create('odd', delta => 2, remainder => 1, start => 10);

-- Converts t.id, in a dry run and then in earnest, and takes it all back.
CREATE FUNCTION try(setup text, kind text = 'snowflake', generator text = NULL) RETURNS text
LANGUAGE plpgsql SET client_min_messages = error AS $$
DECLARE
    stage text := 'dry run';
    detail text;
BEGIN
    EXECUTE setup;
    PERFORM idgen.convert_column('t', 'id', kind, generator, dry_run => true);
    stage := 'conversion';
    PERFORM idgen.convert_column('t', 'id', kind, generator);
    stage := 'insert';
    INSERT INTO t DEFAULT VALUES;
    RAISE 'works';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN concat_ws(' ', stage || ':', nullif(SQLSTATE, 'P0001'),
                     coalesce(nullif(detail, ''), SQLERRM));
END
$$;

-- Constraints that refuse the next ID
SELECT try(setup) FROM unnest(ARRAY[
    'CREATE TABLE t (id bigserial CHECK (id < 1e12))',
    'CREATE TABLE t (id serial, "It''s" text, CHECK (id <= 2147483647 AND "It''s" <> ''%s''))',
    'CREATE TABLE t (id bigserial CHECK (id::int > 0))',
    'CREATE TABLE t (id bigserial); ALTER TABLE t ADD CHECK (length(id::text) < 12) NOT VALID',
    'CREATE TABLE t (id order_id DEFAULT nextval(''s''))',
    'CREATE TABLE t (id bigserial); CREATE TABLE child () INHERITS (t);
     CREATE TABLE grandchild (CHECK (id < 1e6)) INHERITS (child)',
    'CREATE TABLE t (id serial PRIMARY KEY); CREATE TABLE u (t_id order_id REFERENCES t)',
    'CREATE TABLE t (id bigserial PRIMARY KEY);
     CREATE TABLE u (t_id bigint REFERENCES t) PARTITION BY RANGE (t_id);
     CREATE TABLE u1 PARTITION OF u FOR VALUES FROM (0) TO (1000000)']) setup;

-- Those that do not, or that leave it to the rest of the row
SELECT try(setup) FROM unnest(ARRAY[
    'CREATE TABLE t (id serial CHECK (id > 0), a text DEFAULT '''',
                     CHECK (id < 9 OR a IS NOT NULL))',
    'CREATE TABLE t (id bigserial, CHECK (t IS NOT NULL AND id > 0))',
    'CREATE TABLE t (id bigserial); CREATE TABLE old (CHECK (id < 0)) INHERITS (t)',
    'CREATE TABLE t (id bigserial); CREATE TABLE low (CHECK (id < 1e6)) INHERITS (t);
     CREATE TABLE high (CHECK (id >= 1e6)) INHERITS (t)',
    'CREATE TABLE t (id serial PRIMARY KEY);
     CREATE TABLE old (t_id int REFERENCES t CHECK (t_id < 0))'
    ]) setup;

-- Partitions, each without a place and with one
SELECT try(setup), try(setup || ';' || place) FROM (VALUES
    ('CREATE TABLE t (id bigserial) PARTITION BY RANGE (id);
      CREATE TABLE p PARTITION OF t FOR VALUES FROM (0) TO (1000000)',
     'CREATE TABLE q PARTITION OF t FOR VALUES FROM (1000000) TO (MAXVALUE)'),
    ('CREATE TABLE t (id bigserial) PARTITION BY LIST ((id / 1000000));
      CREATE TABLE p PARTITION OF t FOR VALUES IN (0, 1)',
     'CREATE TABLE q PARTITION OF t DEFAULT'),
    ('CREATE TABLE t (k int DEFAULT 1, id bigserial) PARTITION BY RANGE (k, id);
      CREATE TABLE p PARTITION OF t FOR VALUES FROM (1, 0) TO (1, 1000000)',
     'CREATE TABLE q PARTITION OF t FOR VALUES FROM (1, 1000000) TO (2, 0)'),
    ('CREATE TABLE t (k int DEFAULT 1, id bigserial) PARTITION BY LIST (k);
      CREATE TABLE other PARTITION OF t DEFAULT;
      CREATE TABLE one PARTITION OF t FOR VALUES IN (1) PARTITION BY RANGE (id);
      CREATE TABLE p PARTITION OF one FOR VALUES FROM (0) TO (1000000)',
     'CREATE TABLE q PARTITION OF one DEFAULT'),
    ('CREATE TABLE t (id bigserial) PARTITION BY HASH (id);
      CREATE TABLE p PARTITION OF t (CONSTRAINT c CHECK (id < 1e6))
          FOR VALUES WITH (MODULUS 1, REMAINDER 0)',
     'ALTER TABLE p DROP CONSTRAINT c')) cases(setup, place);
-- Partitions may be created afterwards.
SELECT left(try('CREATE TABLE t (id bigserial) PARTITION BY RANGE (id)'), 13);

-- The other kinds
SELECT try('CREATE TABLE t (id serial CHECK (id < 1e6))', 'segment', tag)
FROM unnest(ARRAY[NULL, 'high']) tag;
SELECT try('CREATE TABLE t (id serial CHECK (id % 2 = 1))', 'segment', 'odd');
SELECT try('CREATE TABLE t (id serial CHECK (id % 2 = 1)); ALTER SEQUENCE t_id_seq INCREMENT 2;
            INSERT INTO t VALUES (7)', kind),
       try('CREATE TABLE t (id serial CHECK (id < 100)); INSERT INTO t VALUES (99)', kind),
       try('CREATE TABLE t (id serial) PARTITION BY HASH (id);
            CREATE TABLE p PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0)', kind)
FROM unnest(ARRAY['segment', 'sequence']) kind;
CREATE TABLE t (id serial CHECK (id < 1e6));
SELECT idgen.convert_column('t', 'id', 'segment', 'high');

-- A constraint's function runs as the table's owner, whoever converts.
CREATE ROLE regress_owner;
CREATE FUNCTION is_owner(id bigint) RETURNS boolean LANGUAGE plpgsql IMMUTABLE
    AS $$ BEGIN RAISE NOTICE 'run by %', current_user; RETURN true; END $$;
CREATE TABLE theirs (id bigserial CHECK (is_owner(id)));
ALTER TABLE theirs OWNER TO regress_owner;
SELECT count(*) FROM idgen.convert_column('theirs', 'id', 'snowflake');
DROP TABLE theirs;
DROP FUNCTION is_owner;
DROP ROLE regress_owner;

-- Tables of one name get a tag each, and one that outlived its table is not taken up in silence.
CREATE SCHEMA x CREATE TABLE z (id serial);
CREATE SCHEMA y CREATE TABLE z (id serial);
SELECT idgen.convert_column('x.z', 'id', 'segment');
SELECT idgen.convert_column('y.z', 'id', 'segment');
INSERT INTO y.z SELECT FROM generate_series(1, 5);
DROP TABLE y.z;
CREATE TABLE y.z (id serial);
SELECT idgen.convert_column('y.z', 'id', 'segment');
SELECT count(*) FROM idgen.convert_column('y.z', 'id', 'segment', 'y.z.id');

-- The old sequence is set above the generator, as a framework does after it loads fixtures.
CREATE TABLE flakes (id bigserial);
SELECT count(*) FROM idgen.convert_column('flakes', 'id', 'snowflake');
SELECT setval('y.z_id_seq', 5), setval('flakes_id_seq', snowflake_min(now() - interval '1 s')) > 0;
TABLE idgen.health;
SELECT setval('y.z_id_seq', 6), setval('flakes_id_seq', 9000000000000000000);
TABLE idgen.health;
DROP TABLE flakes;
SELECT segment_advance('y.z.id', 6);
TABLE idgen.health;

SET client_min_messages = warning;
DROP SCHEMA x, y CASCADE;
DROP TABLE t;
DROP FUNCTION try;
DROP SEQUENCE s;
DROP DOMAIN order_id, below_trillion;
SELECT count(segment_drop(biz_tag)) FROM idgen.segments;
