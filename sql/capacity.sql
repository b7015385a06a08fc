\set SHOW_CONTEXT never
\pset format unaligned
CREATE VIEW shown AS
SELECT table_name, column_name, kind, name, last_value, limit_value,
       round(share_used::numeric, 3) AS share, limited_by
FROM idgen.capacity WHERE kind <> 'snowflake' ORDER BY name COLLATE "C", table_name::text COLLATE "C", 2;
CREATE SCHEMA s;
SET search_path = s, public;

-- Each way in which a sequence fills a column, and each limit of the column itself
SELECT idgen.key_create('k'), segment_create('tag'), segment_create('idle', max_value => 99, delta => 10, remainder => 3);
CREATE SEQUENCE big;
CREATE SEQUENCE "No column" MAXVALUE 1000;
CREATE DOMAIN ref AS int DEFAULT nextval('big');
CREATE TABLE t (
    serial serial, identity smallint GENERATED ALWAYS AS IDENTITY, narrow int DEFAULT nextval('big'),
    wide bigint DEFAULT nextval('big'), domain ref, "cast" bigint DEFAULT nextval('big')::int,
    digits numeric(10) DEFAULT nextval('big'), prefixed text DEFAULT 'A-' || nextval('big'),
    code text DEFAULT short_code_encode(nextval('big'), 'k', 6), no_draw int DEFAULT currval('big'),
    converted int DEFAULT segment_nextval('big'), tagged int DEFAULT segment_next('tag'),
    tag_code text DEFAULT short_code('tag', 'k', 4), by_trigger int);
CREATE SEQUENCE owned OWNED BY t.by_trigger;
TABLE shown;
TABLE idgen.health;
SELECT setval('big', 2083059138), setval('t_serial_seq', 2147483647), setval('"No column"', 800),
       segment_advance('tag', 14000000), segment_advance('idle', 93);
ALTER TABLE t ALTER identity RESTART WITH 30001;
TABLE shown;
TABLE idgen.health;
-- Widening the column leaves its sequence as it was.
ALTER TABLE t ALTER serial TYPE bigint;
SELECT * FROM shown WHERE column_name = 'serial';
SELECT severity, object, problem FROM idgen.health WHERE object ~ 'serial';
DROP TABLE t;
DROP DOMAIN ref;
DROP SEQUENCE big, "No column";
SELECT segment_drop('idle');

-- Columns that refer to the key: through a chain, a part of a key, a cycle and partitions
CREATE TABLE orders (id bigserial PRIMARY KEY, tenant int, parent bigint REFERENCES orders, UNIQUE (tenant, id))
    PARTITION BY HASH (id);
CREATE TABLE orders0 PARTITION OF orders FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE orders1 PARTITION OF orders FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE invoices (id bigint PRIMARY KEY REFERENCES orders);
CREATE TABLE payments (invoice int UNIQUE REFERENCES invoices) PARTITION BY LIST (invoice);
CREATE TABLE payments0 PARTITION OF payments DEFAULT;
ALTER TABLE invoices ADD FOREIGN KEY (id) REFERENCES payments (invoice);
CREATE TABLE lines (tenant smallint, "order" bigint, FOREIGN KEY (tenant, "order") REFERENCES orders (tenant, id));
SELECT setval('orders_id_seq', 2141041196);
SELECT * FROM shown WHERE kind = 'sequence';
TABLE idgen.health;
CREATE TABLE notes ("order" smallint REFERENCES orders1);
SELECT * FROM shown WHERE kind = 'sequence';
SELECT severity, object, problem FROM idgen.health;
DROP TABLE notes, lines, payments, invoices, orders;
CREATE TABLE links (code text PRIMARY KEY DEFAULT short_code('tag', 'k'), flake bigint UNIQUE DEFAULT snowflake_nextval());
CREATE TABLE clicks (fits varchar(7) REFERENCES links);
TABLE idgen.health;
ALTER TABLE clicks ADD short varchar(6) REFERENCES links, ADD flake int REFERENCES links (flake);
TABLE idgen.health;
DROP TABLE clicks;
SELECT column_name, name, share_used BETWEEN 0 AND 0.9 AS has_room, limited_by, per_day,
       expires_at - runs_out_at AS before_expiry
FROM idgen.capacity JOIN idgen.snowflake_status ON generator = name;
DROP TABLE links;
SELECT segment_drop('tag'), idgen.key_drop('k');

-- Sequences that descend, cycle, stride, span all of bigint, or were restarted below zero
CREATE SEQUENCE down INCREMENT -1;
CREATE SEQUENCE countdown INCREMENT -1 MINVALUE 1 MAXVALUE 100;
CREATE SEQUENCE turned INCREMENT -1 MINVALUE -2147483648 MAXVALUE 2147483647 START 1;
CREATE SEQUENCE round MAXVALUE 32767 CYCLE;
CREATE SEQUENCE too_round MAXVALUE 40000 CYCLE;
CREATE SEQUENCE stride INCREMENT 1000;
CREATE SEQUENCE whole MINVALUE -9223372036854775808;
CREATE SEQUENCE almost;
CREATE TABLE t (a smallint DEFAULT nextval('down'), b numeric(5) DEFAULT nextval('down'),
                c varchar(6) DEFAULT nextval('down'), d bigint DEFAULT nextval('down'),
                e smallint DEFAULT nextval('round'), f smallint DEFAULT nextval('too_round'),
                g smallint DEFAULT nextval('stride'), again serial);
ALTER SEQUENCE t_again_seq MINVALUE -2147483648 RESTART WITH -400000000;
SELECT setval('down', -30000), setval('countdown', 11), setval('turned', -1073741824), setval('round', 32767),
       setval('too_round', 30000), setval('stride', 32001), setval('almost', 9223372036854775806);
TABLE shown;
SELECT severity, object, problem FROM idgen.health;
DROP TABLE t;
DROP SEQUENCE down, countdown, turned, round, too_round, stride, whole, almost;

-- The sequence that a conversion leaves behind has no limit to meet.
CREATE TABLE t (id serial);
SELECT setval('t_id_seq', 2100000000);
SELECT count(*) FROM idgen.health;
SELECT count(*) > 0 FROM idgen.convert_column('t', 'id', 'snowflake');
TABLE shown;
TABLE idgen.health;
DROP TABLE t;

-- Samples, and who sees what
CREATE TABLE t (id serial);
CREATE ROLE regress_watcher;
SET ROLE regress_watcher;
SELECT name, last_value, limit_value, share_used FROM idgen.capacity WHERE kind = 'sequence';
TABLE idgen.health;
SELECT idgen.sample_capacity();
TABLE idgen_internal.capacity_samples;
RESET ROLE;
SELECT per_day, runs_out_at FROM idgen.capacity WHERE kind = 'sequence';
GRANT pg_read_all_stats TO regress_watcher;
SET ROLE regress_watcher;
SELECT idgen.sample_capacity(), idgen.sample_capacity();
SELECT per_day, runs_out_at FROM idgen.capacity WHERE kind = 'sequence';
RESET ROLE;
SELECT setval('t_id_seq', 1000000);
SET ROLE regress_watcher;
SELECT last_value, per_day, date_trunc('day', runs_out_at - now()) FROM idgen.capacity WHERE kind = 'sequence';
TABLE idgen.health;
RESET ROLE;
REVOKE pg_read_all_stats FROM regress_watcher;
SET ROLE regress_watcher;
TABLE idgen_internal.visible_samples;
RESET ROLE;
GRANT USAGE ON SEQUENCE t_id_seq TO regress_watcher;
SET ROLE regress_watcher;
SELECT last_value, per_day FROM idgen.capacity WHERE kind = 'sequence';
RESET ROLE;
BEGIN READ ONLY;
SELECT idgen.sample_capacity();
ROLLBACK;
DROP TABLE t;
SELECT idgen.sample_capacity();
TABLE idgen_internal.capacity_samples;
DROP ROLE regress_watcher;
DROP VIEW shown;
DROP SCHEMA s;
