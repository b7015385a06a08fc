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

-- Until the swap, a join by name and a key that is deferred by name work as before.
CREATE TABLE shops (shop int PRIMARY KEY);
CREATE TABLE tills (shop int CONSTRAINT in_shop REFERENCES shops DEFERRABLE);
CREATE TABLE visits (at_shop bigint CONSTRAINT to_shop REFERENCES shops ON DELETE CASCADE);
INSERT INTO shops VALUES (1), (2);
INSERT INTO tills VALUES (1);
INSERT INTO visits VALUES (2);
CALL idgen_internal.widen_step('shops', 'shop', 'add shadows');
SELECT shop FROM shops NATURAL JOIN tills;
\set ECHO none
SELECT s FROM idgen.widen('shops', 'shop', true) s WHERE s !~ 'swap' \gexec
SET quote_all_identifiers = on;
SELECT idgen.widen_cancel('shops', 'shop');
RESET quote_all_identifiers;
SELECT s FROM idgen.widen('shops', 'shop', true) s WHERE s !~ 'swap' \gexec
\set ECHO all
BEGIN;
SET CONSTRAINTS in_shop DEFERRED;
INSERT INTO tills VALUES (3);
INSERT INTO shops VALUES (3);
COMMIT;
INSERT INTO tills VALUES (4);
-- A foreign key that is dropped in the meantime does not come back.
ALTER TABLE visits DROP CONSTRAINT to_shop;
CALL idgen_internal.widen_step('shops', 'shop', 'swap');
SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE confrelid = 'shops'::regclass;
DELETE FROM shops WHERE shop = 2;
TABLE visits;

-- A partition that is detached loses its trigger.
CREATE TABLE sales (shop int REFERENCES shops, day int) PARTITION BY LIST (day);
CREATE TABLE old_sales PARTITION OF sales DEFAULT;
CALL idgen_internal.widen_step('shops', 'shop', 'add shadows');
ALTER TABLE sales DETACH PARTITION old_sales;
SELECT idgen.widen('shops', 'shop', true);
SELECT idgen.widen_cancel('shops', 'shop');
INSERT INTO old_sales VALUES (1, 1);

-- Rows that are made by position, and an action that another role's table sets off
RESET ROLE;
CREATE TABLE theirs (id bigint PRIMARY KEY);
GRANT REFERENCES ON theirs TO regress_widener;
SET ROLE regress_widener;
CREATE TABLE pair (id int REFERENCES theirs ON DELETE SET NULL, note text);
CREATE VIEW built AS SELECT ROW(1, 'a')::pair::text;
CREATE FUNCTION constant() RETURNS pair RETURN '(1,a)'::pair;
CREATE VIEW harmless AS SELECT pair, jsonb_populate_record(NULL::pair, '{}') FROM pair;
SELECT idgen.widen('pair', 'id', true);

-- Columns that a series uses
RESET ROLE;
SELECT series_create('regress_widen');
CREATE TABLE bills (shop int, number int);
SELECT series_attach('regress_widen', 'bills', 'number', scope_column => 'shop');
INSERT INTO bills (shop) VALUES (1);
SELECT idgen.widen('bills', 'number', true);
SELECT idgen.widen('bills', 'shop', true);
ALTER TABLE bills ALTER number TYPE bigint;
SELECT series_detach('regress_widen', 'bills');
\set ECHO none
SELECT idgen.widen('bills', 'number', true) \gexec
\set ECHO all
SELECT series_attach('regress_widen', 'bills', 'number', scope_column => 'shop');
INSERT INTO bills (shop) VALUES (1) RETURNING number, pg_typeof(number);
DROP TABLE bills;
SELECT series_drop('regress_widen');
SET ROLE regress_widener;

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
