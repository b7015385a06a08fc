\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA cv;
SET search_path = cv, public;

-- on its sequence, a column goes on setting currval and lastval
CREATE TABLE parent (id serial PRIMARY KEY);
CREATE TABLE child (parent_id int REFERENCES parent);
CREATE TABLE elsewhere (id serial);
CREATE FUNCTION insert_both() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO parent DEFAULT VALUES;
    INSERT INTO child VALUES (CURRVAL ('Parent_id_seq'));
END $$;
SELECT insert_both();
SELECT idgen.convert_column('parent', 'id', 'sequence');
SELECT count(insert_both()) FROM generate_series(1, 1000);
SELECT count(*), count(DISTINCT parent_id), max(parent_id) FROM child;
INSERT INTO elsewhere SELECT FROM generate_series(1, 77);
INSERT INTO parent DEFAULT VALUES;
SELECT lastval();

-- all that uses the sequence is named, and nothing else
CREATE FUNCTION by_column() RETURNS bigint LANGUAGE sql
    AS $$SELECT currval(pg_get_serial_sequence('cv.parent', 'id'))$$;
CREATE FUNCTION dynamic() RETURNS void LANGUAGE plpgsql
    AS $$BEGIN EXECUTE 'SELECT nextval(''"cv"."parent_id_seq"''::regclass)'; END$$;
CREATE FUNCTION parsed() RETURNS bigint RETURN nextval('parent_id_seq');
CREATE FUNCTION by_argument() RETURNS trigger LANGUAGE plpgsql
    AS $$BEGIN PERFORM currval(TG_ARGV[0]); RETURN NEW; END$$;
CREATE TRIGGER ours BEFORE INSERT ON child FOR EACH ROW EXECUTE FUNCTION by_argument('x', 'parent_id_seq');
CREATE TRIGGER theirs BEFORE INSERT ON child FOR EACH ROW EXECUTE FUNCTION by_argument('elsewhere_id_seq');
CREATE FUNCTION by_table() RETURNS trigger LANGUAGE plpgsql
    AS $$BEGIN PERFORM currval(pg_get_serial_sequence(TG_TABLE_NAME, 'id')); RETURN NEW; END$$;
CREATE TRIGGER ours_too AFTER INSERT ON parent FOR EACH ROW EXECUTE FUNCTION by_table();
CREATE TRIGGER theirs_too AFTER INSERT ON elsewhere FOR EACH ROW EXECUTE FUNCTION by_table();
CREATE TABLE sharer (a bigint DEFAULT currval('parent_id_seq'), b bigint DEFAULT nextval('parent_id_seq'::text));
CREATE FUNCTION innocent() RETURNS bigint LANGUAGE sql AS $$
    -- no longer currval('parent_id_seq')
    SELECT /* nor nextval('parent_id_seq') */ currval('elsewhere_id_seq') $$;
SELECT idgen.convert_column('parent', 'id', 'segment');
DROP FUNCTION insert_both, by_column, dynamic, parsed;
DROP TRIGGER ours ON child;
DROP TRIGGER ours_too ON parent;
DROP TABLE sharer;

-- callers of lastval are named, and currval fails although this connection had one
CREATE FUNCTION last() RETURNS bigint RETURN lastval();
CREATE TABLE follower (id bigint DEFAULT lastval());
SELECT idgen.convert_column('parent', 'id', 'segment');
DROP FUNCTION last;
DROP TABLE follower;
INSERT INTO parent DEFAULT VALUES RETURNING id;
SELECT currval('parent_id_seq');
SELECT lastval();
SELECT last_value, is_called, pg_get_serial_sequence('parent', 'id') FROM parent_id_seq;
SELECT idgen_internal.set_sequence('parent_id_seq', 1, true);

-- a sequence that was turned does not tell how far it had come
CREATE TABLE turned (id serial);
INSERT INTO turned SELECT FROM generate_series(1, 1000);
DELETE FROM turned WHERE id > 500;
ALTER SEQUENCE turned_id_seq INCREMENT -1 MINVALUE -2147483648 RESTART -1;
SELECT idgen.convert_column('turned', 'id', 'segment');
ALTER SEQUENCE turned_id_seq INCREMENT 1 RESTART -2147483648;
SELECT idgen.convert_column('turned', 'id', 'segment', 'named');
SELECT segment_create('named', start => 1001);
SELECT count(*) FROM idgen.convert_column('turned', 'id', 'segment', 'named');
INSERT INTO turned DEFAULT VALUES RETURNING id;

SET client_min_messages = warning;
DROP SCHEMA cv CASCADE;
SELECT segment_drop('parent.id'), segment_drop('named');
