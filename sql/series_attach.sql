\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
SET DateStyle = ISO;
CREATE SCHEMA attach;
SET search_path = attach, public;

SELECT series_create('inv', 'INV-{YYYY}-{N:3}', 'year', 'Europe/Berlin');
CREATE TABLE invoices (id int PRIMARY KEY, tenant int, number text NOT NULL, note text,
                       at timestamptz DEFAULT '2026-05-05');
SELECT series_attach('inv', 'invoices', 'number', 'tenant', 'at');
INSERT INTO invoices (id, tenant) VALUES (1, 1), (2, 2), (3, 1) RETURNING id, number;
INSERT INTO invoices (id, tenant, at) VALUES (4, 1, '2026-12-31 23:30+00') RETURNING number;

-- A row that is skipped uses no number, wherever it stands in the statement.
INSERT INTO invoices (id, tenant) VALUES (1, 1), (5, 1), (2, 1), (6, 1), (3, 1)
ON CONFLICT DO NOTHING RETURNING id, number;
INSERT INTO invoices (id, tenant) VALUES (1, 1), (7, 1), (3, 1)
ON CONFLICT (id) DO UPDATE SET note = 'again' RETURNING id, number;
INSERT INTO invoices (id, tenant) VALUES (1, 3) ON CONFLICT DO NOTHING;
INSERT INTO invoices (id, tenant) VALUES (1, 1)
ON CONFLICT (id) DO UPDATE SET number = excluded.number;
WITH a AS (INSERT INTO invoices (id, tenant) VALUES (1, 3), (8, 3)
           ON CONFLICT DO NOTHING RETURNING id)
INSERT INTO invoices (id, tenant) SELECT n, 3 FROM a, unnest(ARRAY[2, id + 1]) n
ON CONFLICT DO NOTHING RETURNING id, number;

-- Other triggers, before and after ours
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.note LIKE 'nest%' THEN
        INSERT INTO invoices (id, tenant) VALUES (NEW.id + 100, NEW.tenant);
    ELSIF NEW.note = 'caught' THEN
        BEGIN
            INSERT INTO invoices (id, tenant) VALUES (1, NEW.tenant);
        EXCEPTION WHEN unique_violation THEN
        END;
    END IF;
    NEW.tenant := NEW.tenant + (NEW.note IS NOT DISTINCT FROM 'move')::int;
    NEW.number := NEW.number || CASE WHEN NEW.note = 'decorate' THEN '!' ELSE '' END;
    RETURN CASE WHEN NEW.note LIKE '%skip' THEN NULL ELSE NEW END;
END $$;
CREATE TRIGGER zzz BEFORE INSERT ON invoices FOR EACH ROW EXECUTE FUNCTION meddle();
COPY invoices (id, tenant, note) FROM stdin WHERE id <> 12;
10	4	skip
11	4	\N
12	4	\N
13	4	nest
14	4	caught
15	4	skip
\.
INSERT INTO invoices (id, tenant, note) VALUES (16, 4, 'nest and skip');
INSERT INTO invoices (id, tenant, note) VALUES (16, 4, 'move');
INSERT INTO invoices (id, tenant, note) VALUES (16, 4, 'decorate');
ALTER TRIGGER zzz ON invoices RENAME TO early;
INSERT INTO invoices (id, tenant, note) VALUES (16, 4, 'nest and skip'), (17, 3, 'move');
DROP TRIGGER early ON invoices;
SELECT id, number FROM invoices WHERE tenant = 4 ORDER BY number;
SELECT * FROM idgen.series_status ORDER BY scope, period_start;

-- An attachment follows a rename, and refuses to work in part.
ALTER TABLE invoices RENAME tenant TO customer;
INSERT INTO invoices (id, customer) VALUES (20, 2) RETURNING number;
INSERT INTO invoices (id) VALUES (21);
INSERT INTO invoices (id, customer, at) VALUES (21, 2, NULL);
BEGIN;
ALTER TABLE invoices DISABLE TRIGGER zz_series_1_stored;
INSERT INTO invoices (id, customer) VALUES (21, 2);
ROLLBACK;
BEGIN;
ALTER TABLE invoices DROP number CASCADE;
SELECT severity, object, problem FROM idgen.health WHERE object LIKE 'table%';
SELECT series_detach('inv', 'invoices');
INSERT INTO invoices (id) VALUES (21) RETURNING id;
ROLLBACK;

-- Resync counts the numbers that no trigger saw. A text shows its own period.
SET session_replication_role = replica;
INSERT INTO invoices (id, customer, number) VALUES
    (30, 2, 'INV-2026-1040'), (31, 2, 'INV-2019-007'), (32, 9, 'INV-2026-005'), (33, 2, 'old/9999');
RESET session_replication_role;
SELECT * FROM idgen.resync() WHERE kind = 'series';
INSERT INTO invoices (id, customer, at) VALUES
    (34, 2, '2026-06-06'), (35, 2, '2019-06-06'), (36, 9, '2026-06-06'), (37, 1, '2026-06-06')
RETURNING number;

SELECT series_drop('inv');
SELECT series_drop('inv', force => true);
SELECT severity, object, problem FROM idgen.health WHERE object LIKE 'table%';
INSERT INTO invoices (id, customer) VALUES (40, 2);
SELECT * FROM idgen.resync();
DROP TABLE invoices;

-- Partitions, with other column orders, added later, written directly, and rows that move
SELECT series_create('n', period => 'month');
CREATE TABLE parts (id int, region char(4), day date, n smallint, UNIQUE (id, day))
    PARTITION BY RANGE (day);
CREATE TABLE early PARTITION OF parts FOR VALUES FROM (MINVALUE) TO ('2026-01-15');
SELECT series_attach('n', 'parts', 'n', 'region', 'day');
CREATE TABLE later (n smallint, day date, gone int, region char(4), id int);
ALTER TABLE later DROP gone;
ALTER TABLE parts ATTACH PARTITION later DEFAULT;
INSERT INTO parts VALUES (1, 'eu', '2026-01-01'), (1, 'eu', '2026-01-01'), (2, 'eu', '2026-01-20'),
    (2, 'eu', '2026-01-20'), (3, 'eu', '2026-01-02'), (4, 'eu', '2026-02-01')
ON CONFLICT DO NOTHING RETURNING id, n;
INSERT INTO later (id, region, day) VALUES (2, 'eu', '2026-01-20'), (5, 'eu', '2026-01-21')
ON CONFLICT DO NOTHING RETURNING id, n;
INSERT INTO parts VALUES (2, 'eu', '2026-01-20') ON CONFLICT (id, day) DO UPDATE SET n = excluded.n;
UPDATE parts SET day = '2026-01-30' WHERE id = 1 RETURNING id, n;
SELECT series_next('n', 'eu', '2026-01-10');
INSERT INTO parts VALUES (6, 'eu', '2026-01-20', 32767);
SELECT * FROM idgen.resync() WHERE kind = 'series';
INSERT INTO parts VALUES (7, 'eu', '2026-01-01');
SELECT series_attach('n', 'later', 'n');
SELECT series_detach('n', 'later', 'n');
SELECT series_detach('n', 'parts', 'n');
SELECT series_detach('n', 'parts', 'n');
INSERT INTO parts VALUES (7, 'eu', '2026-01-01') RETURNING n IS NULL;

-- Two columns from one count, other types, and a domain
SELECT series_create('两', '{SCOPE}{N:1}');
CREATE DOMAIN code AS varchar(28) CHECK (VALUE NOT LIKE '%8');
CREATE TABLE two (id int UNIQUE, who ulid, "A b" numeric(5), c code);
SELECT series_attach('两', 'two', 'A b', 'who'), series_attach('两', 'two', 'c', 'who');
INSERT INTO two SELECT id, '01ARZ3NDEKTSV4RRFFQ69G5FAV' FROM unnest('{1,1,2,2}'::int[]) id
ON CONFLICT DO NOTHING RETURNING *;
INSERT INTO two SELECT id, '01ARZ3NDEKTSV4RRFFQ69G5FAV' FROM unnest('{3,4}'::int[]) id;

-- Refusals
CREATE TABLE odd (id serial, n bigint, f float8, g int GENERATED ALWAYS AS (1) STORED, t text);
CREATE VIEW odd_view AS TABLE odd;
SELECT series_attach('missing', 'odd', 'n');
SELECT series_attach('n', 'odd_view', 'n');
SELECT series_attach('n', 'odd', 'N');
SELECT series_attach('n', 'odd', NULL);
SELECT series_attach('n', 'odd', 'id');
SELECT series_attach('n', 'odd', 'f');
SELECT series_attach('n', 'odd', 'n', 'f');
SELECT series_attach('n', 'odd', 'n', 'g');
SELECT series_attach('n', 'odd', 'n', time_column => 't');
SELECT series_attach('n', 'odd', 'n', 'n');
CREATE TYPE document AS ENUM ('invoice');
CREATE DOMAIN sent_document AS document;
ALTER TABLE odd ADD e document, ADD d sent_document;
SELECT series_attach('n', 'odd', 'n', 'e');
SELECT series_attach('n', 'odd', 'n', 'd');
SELECT series_detach(NULL, 'odd');
SELECT idgen.series_fill();
SELECT idgen.series_raise_count();
SELECT idgen.series_row_stored(), idgen.series_row_renumbered();

-- A bare number does not show its period.
SELECT series_attach('n', 'odd', 'n');
INSERT INTO odd (n) VALUES (9);
SELECT * FROM idgen.resync() WHERE name = 'n';

-- The right of the table's owner is enough, and shows the inserter no counts.
CREATE ROLE regress_clerk;
GRANT USAGE, CREATE ON SCHEMA attach TO regress_clerk;
GRANT INSERT ON odd TO regress_clerk;
SET ROLE regress_clerk;
INSERT INTO odd (id) VALUES (1);
INSERT INTO odd (id, n) VALUES (1, 20);
SELECT * FROM idgen.series_status WHERE name = 'n';
SELECT series_next('n');
SELECT series_attach('n', 'odd', 't');
SELECT series_detach('n', 'odd');

-- Triggers that were made by hand give no right, and are checked.
CREATE TABLE own (n bigint, day date);
CREATE TRIGGER t BEFORE INSERT ON own FOR EACH ROW WHEN (true OR ROW(NEW.n) IS NULL)
    EXECUTE FUNCTION idgen.series_fill('n', 'number');
INSERT INTO own DEFAULT VALUES;
CREATE TRIGGER t_stored AFTER INSERT ON own FOR EACH ROW WHEN (idgen.series_row_stored())
    EXECUTE FUNCTION idgen.series_fill('n', 'number');
INSERT INTO own DEFAULT VALUES;
INSERT INTO own VALUES (1000000);
CREATE OR REPLACE TRIGGER t BEFORE INSERT ON own FOR EACH ROW
    WHEN (true OR ROW(NEW.n, NEW.day) IS NULL)
    EXECUTE FUNCTION idgen.series_fill('n', 'number', 'only_when');
INSERT INTO own DEFAULT VALUES;
CREATE OR REPLACE TRIGGER t BEFORE INSERT ON own FOR EACH ROW
    EXECUTE FUNCTION idgen.series_fill('n', 'number');
INSERT INTO own DEFAULT VALUES;
DROP TABLE own;
RESET ROLE;
SELECT series_grant('n', 'regress_clerk');
SET ROLE regress_clerk;
SELECT series_attach('n', 'odd', 't');
RESET ROLE;

-- The owner of a partitioned table answers for partitions that another role has made.
CREATE TABLE whole (id int, c text) PARTITION BY LIST (id);
CREATE TABLE part PARTITION OF whole DEFAULT;
SELECT series_attach('两', 'whole', 'c'::name);
ALTER TABLE part OWNER TO regress_clerk;
SET ROLE regress_clerk;
INSERT INTO part VALUES (1) RETURNING c;
RESET ROLE;

-- A table whose owner may not draw does not move the series.
ALTER TABLE two OWNER TO regress_clerk;
SELECT * FROM idgen.resync();

SET client_min_messages = warning;
DROP SCHEMA attach CASCADE;
SELECT series_drop('n'), series_drop('两');
DROP ROLE regress_clerk;
