\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE ROLE regress_widener;
CREATE SCHEMA wide AUTHORIZATION regress_widener;
SET ROLE regress_widener;
SET search_path = wide, public;

CREATE TABLE orders (id serial PRIMARY KEY, note text, updates int NOT NULL DEFAULT 0);
CREATE TABLE lines (order_id int NOT NULL REFERENCES orders CHECK (order_id > 0), n int);
CREATE INDEX big_lines ON lines (n) WHERE order_id % 2 = 0;
CREATE TABLE unlinked (order_id int, "orderId" smallint, first_order_id int, border_id int);
CREATE VIEW numbers AS SELECT id FROM orders;
CREATE FUNCTION count_update() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN NEW.updates := OLD.updates + 1; RETURN NEW; END';
CREATE TRIGGER counting BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION count_update();
ALTER TABLE orders ENABLE ALWAYS TRIGGER counting;
INSERT INTO orders (note) VALUES ('old'), (NULL);
INSERT INTO lines VALUES (1, 10), (2, 20);
-- The filling is subject to neither of these.
ALTER TABLE orders ADD CHECK (note IS NOT NULL) NOT VALID;
ALTER TABLE lines ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;

SELECT idgen.widen('orders', 'id');
SELECT regexp_replace(idgen.widen('orders', 'id', allow_reorder => true), '[0-9a-f]{32}', 'HASH');
DROP TABLE unlinked;

-- Steps out of turn, the progress, and cancelling
BEGIN;
CALL idgen_internal.widen_step('orders', 'id', 'add shadows');
ROLLBACK;
CALL idgen_internal.widen_step('orders', 'id', 'swap');
CALL idgen_internal.widen_step('orders', 'id', 'dance');
SELECT idgen.widen_cancel('orders', 'id');
CALL idgen_internal.widen_step('orders', 'id', 'add shadows');
CALL idgen_internal.widen_step('orders', 'id', 'add constraints');
INSERT INTO orders (note) VALUES ('new');
TABLE orders;
TABLE idgen.widen_progress;
SELECT object, problem FROM idgen.health WHERE problem ~ 'widening';
CALL idgen_internal.widen_step('orders', 'id', 'fill');
TABLE orders;
TABLE idgen.widen_progress;
CREATE VIEW everything AS TABLE orders;
SELECT idgen.widen('orders', 'id', true);
DROP VIEW everything;
SELECT idgen.widen_cancel('orders', 'id');
TABLE orders;
TABLE idgen.widen_progress;

-- The whole way, and past the old limit
SELECT setval('orders_id_seq', 2147483640);
SELECT count(*) > 0 FROM idgen.convert_column('orders', 'id', 'sequence');
\set ECHO none
SELECT idgen.widen('orders', 'id', true) \gexec
\set ECHO all
SELECT idgen.widen('orders', 'id', true);
SELECT idgen.widen_cancel('orders', 'id');
SELECT setval('orders_id_seq', 2147483647);
INSERT INTO orders (note) VALUES ('wide');
SELECT * FROM orders ORDER BY id;
SELECT pg_typeof(id), max(id) FROM numbers GROUP BY 1;
ALTER TABLE lines DISABLE ROW LEVEL SECURITY;
INSERT INTO lines (order_id) VALUES (2147483648);
INSERT INTO lines (order_id) VALUES (2147483649);
SELECT attname FROM pg_attribute WHERE attrelid = 'orders_pkey'::regclass;

-- A key that is bigint already, with a narrow sequence and then a narrow reference
ALTER SEQUENCE orders_id_seq AS integer RESTART 100;
SELECT idgen.widen('orders', 'id') \gexec
SELECT seqtypid::regtype FROM pg_sequence WHERE seqrelid = 'orders_id_seq'::regclass;
CREATE TABLE notes (about smallint REFERENCES orders);
INSERT INTO notes VALUES (1), (NULL);
\set ECHO none
SELECT idgen.widen('orders', 'id', true) \gexec
\set ECHO all
SELECT about, pg_typeof(about) FROM notes;

-- convert_column points here for a large table.
CREATE TABLE large (id serial, filler char(900)) WITH (fillfactor = 10);
INSERT INTO large (filler) SELECT '' FROM generate_series(1, 1400);
SELECT count(*) > 0 FROM idgen.convert_column('large', 'id', 'snowflake', dry_run => true);

-- All obstacles come in one list.
CREATE FUNCTION only_int(int) RETURNS int IMMUTABLE RETURN $1;
CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, k int, UNIQUE (k, id) DEFERRABLE,
                EXCLUDE (id WITH =), twice int GENERATED ALWAYS AS (id * 2) STORED);
CREATE INDEX picky ON t (only_int(id));
CREATE TABLE split (t_id int REFERENCES t) PARTITION BY RANGE (t_id);
CREATE TABLE sent (t_id int REFERENCES t ON DELETE SET DEFAULT);
CREATE TABLE heir () INHERITS (sent);
CREATE TRIGGER "~last" BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION count_update();
CREATE VIEW aliased AS SELECT a, nextval('t_id_seq') FROM t x (a);
CREATE MATERIALIZED VIEW frozen AS SELECT id FROM t;
RESET ROLE;
CREATE TABLE foreign_owned (t_id int REFERENCES t);
SET client_min_messages = error;
CREATE PUBLICATION regress_widen FOR TABLE ONLY sent;
RESET client_min_messages;
SET ROLE regress_widener;
SELECT idgen.widen('t', 'id', true);

-- A view that cannot take bigint stops the first step.
CREATE TABLE u (id int);
CREATE VIEW narrow AS SELECT only_int(id) FROM u;
CALL idgen_internal.widen_step('u', 'id', 'add shadows');
TABLE idgen.widen_progress;

-- Bad arguments
SELECT idgen.widen(NULL, 'id');
SELECT idgen.widen('u', 'id', NULL);
SELECT idgen.widen('u', 'ID');
SELECT idgen.widen('numbers', 'id');
SELECT idgen.widen('orders', 'note');
SELECT idgen.widen('foreign_owned', 't_id');
SELECT idgen.widen_cancel('foreign_owned', 't_id');
SELECT idgen_internal.fill_shadows('foreign_owned', 0, 1);
INSERT INTO idgen_internal.backfills VALUES ('foreign_owned'::regclass, 0, 0, 0);
CREATE TRIGGER wrong BEFORE INSERT ON u
    FOR EACH ROW EXECUTE FUNCTION idgen_internal.copy_to_shadow();
INSERT INTO u VALUES (1);

RESET ROLE;
SET client_min_messages = warning;
DROP PUBLICATION regress_widen;
DROP SCHEMA wide CASCADE;
DROP ROLE regress_widener;
