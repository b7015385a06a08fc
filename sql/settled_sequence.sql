\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE TABLE t (id bigint GENERATED ALWAYS AS IDENTITY);
SELECT sequence_settled('t_id_seq'), sequence_settled(NULL);
INSERT INTO t SELECT FROM generate_series(1, 5);
SELECT sequence_settled('t_id_seq');

-- the caller's own draws hold it back
BEGIN;
INSERT INTO t DEFAULT VALUES;
SELECT sequence_settled('t_id_seq');
COMMIT;
SELECT sequence_settled('t_id_seq');

-- a setval back voids it
SELECT setval('t_id_seq', 2);
SELECT sequence_settled('t_id_seq');
CREATE SEQUENCE s MINVALUE -10 START -10;
SELECT sequence_settled('s');
SELECT nextval('s');
SELECT sequence_settled('s');

-- refusals
ALTER SEQUENCE s CACHE 2;
SELECT sequence_settled('s');
ALTER SEQUENCE s CACHE 1 CYCLE;
SELECT sequence_settled('s');
ALTER SEQUENCE s NO CYCLE INCREMENT -1;
SELECT sequence_settled('s');
SELECT sequence_settled('idgen.snow_default');
SELECT sequence_settled('t');
SELECT segment_settled('public.t_id_seq');
SELECT segment_settled('t_id_seq');
BEGIN;
CREATE ACCESS METHOD orioledb TYPE TABLE HANDLER heap_tableam_handler;
SELECT sequence_settled('t_id_seq');
ROLLBACK;
CREATE ROLE regress_other;
SET ROLE regress_other;
SELECT sequence_settled('t_id_seq');
RESET ROLE;
DROP ROLE regress_other;
DROP TABLE t;
DROP SEQUENCE s;
