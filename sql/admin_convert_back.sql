\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA back;
SET search_path = back, public;
CREATE ROLE regress_writer;
GRANT USAGE ON SCHEMA back TO regress_writer;

-- from its sequence, which administration then leaves alone
CREATE TABLE a (id serial);
SELECT count(*) FROM idgen.convert_column('a', 'id', 'sequence');
INSERT INTO a SELECT FROM generate_series(1, 100);
BEGIN;
SELECT count(*) FROM idgen.convert_column('a', 'id', 'serial');
ALTER TABLE a ALTER id DROP DEFAULT;
ROLLBACK;
ALTER TABLE a ALTER id SET DEFAULT nextval('a_id_seq');
SELECT name FROM idgen.generators WHERE kind = 'sequence';
ALTER TABLE a ALTER id SET DEFAULT segment_nextval('a_id_seq');
SELECT idgen.convert_column('a', 'id', ' Serial ');
SELECT count(*) FROM idgen.generators WHERE kind = 'sequence';
SELECT count(*) FROM idgen.skip_ahead(1000) WHERE kind = 'sequence';
INSERT INTO a DEFAULT VALUES RETURNING id;
SELECT idgen.convert_column('a', 'id', 'serial');

-- an identity there and back keeps its options, comment and grants
CREATE TABLE b (id int GENERATED ALWAYS AS IDENTITY (INCREMENT 5 START 3));
COMMENT ON SEQUENCE b_id_seq IS 'kept';
GRANT SELECT ON b_id_seq TO regress_writer;
SELECT count(*) FROM idgen.convert_column('b', 'id', 'sequence');
INSERT INTO b VALUES (DEFAULT), (500);
SELECT idgen.convert_column('b', 'id', 'identity  always');
INSERT INTO b DEFAULT VALUES RETURNING id;
INSERT INTO b VALUES (1);

-- from a tag: above all that it has reserved, with its remainder, for those who may insert
SELECT segment_create('t', delta => 10, remainder => 7);
CREATE TABLE c (id bigint DEFAULT segment_next('t'));
CREATE TABLE d (id int DEFAULT segment_next('t'));
CREATE TABLE c_id_seq ();
GRANT INSERT ON c TO regress_writer;
INSERT INTO c DEFAULT VALUES;
SELECT idgen.convert_column('c', 'id', 'serial', dry_run => true);
SELECT count(*) FROM idgen.convert_column('c', 'id', 'serial');
SET ROLE regress_writer;
INSERT INTO c DEFAULT VALUES;
SELECT currval('c_id_seq1');
SELECT idgen.convert_column('d', 'id', 'serial');
RESET ROLE;
SELECT idgen.convert_column('d', 'id', 'identity');
INSERT INTO d VALUES (DEFAULT), (1) RETURNING id;

-- from Snowflake, with partitions; the old sequence is widened
CREATE TABLE e (id serial, k int DEFAULT 0) PARTITION BY LIST (k);
CREATE TABLE e0 PARTITION OF e DEFAULT;
SELECT count(*) > 0 FROM idgen.convert_column('e', 'id', 'snowflake');
SELECT snowflake_nextval() AS unstored \gset
SELECT count(*) FROM idgen.convert_column('e', 'id', 'serial');
INSERT INTO e0 DEFAULT VALUES RETURNING id > :unstored;

-- refusals
SELECT idgen.convert_column('c', 'id', 'serial', 't');
CREATE TABLE f (masked bigint DEFAULT segment_next('t') + 1, small smallint DEFAULT segment_next('t'),
                lost bigint DEFAULT segment_next('missing'), id bigint DEFAULT segment_next('t'));
CREATE TABLE f1 () INHERITS (f);
SELECT segment_advance('t', 40000);
SELECT idgen.convert_column('f', 'masked', 'serial');
SELECT idgen.convert_column('f', 'small', 'serial');
SELECT idgen.convert_column('f', 'lost', 'serial');
SELECT idgen.convert_column('f', 'id', 'identity');
CREATE SERVER hub FOREIGN DATA WRAPPER idgen_postgres OPTIONS (host '/nonexistent');
SELECT segment_set('t', 'source', 'hub');
SELECT idgen.convert_column('f', 'id', 'serial');
SELECT segment_set('t', 'source', NULL);
DROP SERVER hub;
CREATE TABLE g (id bigint DEFAULT segment_nextval('a_id_seq'));
SELECT idgen.convert_column('g', 'id', 'identity');
SET ROLE regress_writer;
SELECT idgen_internal.release_sequence('a_id_seq');
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA back CASCADE;
DROP ROLE regress_writer;
SELECT segment_drop('t');
