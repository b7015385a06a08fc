\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
SET DateStyle = ISO;
CREATE SCHEMA drafts;
SET search_path = drafts, public;

SELECT series_create('inv', '{SCOPE2}/{FY:2}-{FYE:2}/{N:5}', 'year');
SELECT series_set('inv', 'year_starts', '04-01');
CREATE TYPE state AS ENUM ('draft', 'booked', 'paid');
CREATE TABLE invoices (id int PRIMARY KEY, entity int DEFAULT 1, kind text DEFAULT 'INV',
                       status state DEFAULT 'draft', booked_on date, number text);
SELECT series_attach('inv', 'invoices', 'number', scope_columns => '{entity,kind}',
                     time_column => 'booked_on', only_when => $$status <> 'draft'$$);

-- A row gets its number when the condition first holds, and keeps it.
INSERT INTO invoices (id) SELECT generate_series(1, 6) RETURNING number IS NULL;
UPDATE invoices SET status = 'booked' WHERE id = 2;
UPDATE invoices SET status = 'booked', booked_on = '2027-03-31' WHERE id = 2 RETURNING number;
UPDATE invoices SET status = 'paid', booked_on = '2027-04-01' WHERE id = 1 RETURNING number;
INSERT INTO invoices VALUES (7, 1, 'CN', 'booked', '2026-04-01'), (8, 1, 'INV', NULL, NULL),
    (9, 2, 'INV', 'booked', '2026-04-01'), (10, 1, 'INV', 'booked', '2026-04-01') RETURNING number;
UPDATE invoices SET status = 'draft' WHERE id = 2 RETURNING number;
UPDATE invoices SET status = 'paid' WHERE id = 2 RETURNING number;
UPDATE invoices SET number = NULL WHERE id = 2;
UPDATE invoices SET number = NULL, status = 'draft' WHERE id = 2;

-- An upsert books a draft, also as an ORM writes it. The proposed row's number goes back.
INSERT INTO invoices VALUES (3, 1, 'INV', 'booked', '2026-05-01')
ON CONFLICT (id) DO UPDATE SET status = excluded.status, booked_on = excluded.booked_on
RETURNING number;
INSERT INTO invoices VALUES (4, 5, 'other', 'booked', '2026-05-01') ON CONFLICT (id)
DO UPDATE SET status = excluded.status, booked_on = excluded.booked_on, number = excluded.number
RETURNING number;
INSERT INTO invoices VALUES (5, 1, 'INV', 'booked', '2026-05-01')
ON CONFLICT (id) DO UPDATE SET number = excluded.number RETURNING number IS NULL;
INSERT INTO invoices VALUES (4, 1, 'INV', 'booked', '2026-05-01')
ON CONFLICT (id) DO UPDATE SET number = excluded.number;

-- Other triggers, before and after ours
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.status := CASE WHEN NEW.booked_on IS NULL THEN NEW.status ELSE 'booked' END;
    NEW.number := nullif(NEW.number, 'INV/26-27/00001');
    RETURN CASE WHEN NEW.id <> 5 THEN NEW END;
END $$;
CREATE TRIGGER zzz BEFORE UPDATE ON invoices FOR EACH ROW EXECUTE FUNCTION meddle();
UPDATE invoices SET booked_on = '2026-06-01' WHERE id = 6;
UPDATE invoices SET status = 'draft', booked_on = NULL WHERE id = 2;
UPDATE invoices SET status = 'booked', booked_on = '2026-06-01' WHERE id = 5;
ALTER TRIGGER zzz ON invoices RENAME TO early;
UPDATE invoices SET booked_on = '2026-06-01' WHERE id = 6 RETURNING number;
DROP TRIGGER early ON invoices;

-- The condition follows renames, and its columns keep their types.
ALTER TABLE invoices RENAME status TO phase;
ALTER TYPE state RENAME VALUE 'draft' TO 'open';
INSERT INTO invoices (id, phase, booked_on) VALUES (11, 'open', NULL), (12, 'paid', '2026-06-01')
RETURNING id, number;
ALTER TABLE invoices ALTER phase TYPE text;
ALTER TABLE invoices ALTER number TYPE varchar(30);
ALTER TABLE invoices DROP kind CASCADE;
ALTER TABLE invoices ALTER id TYPE bigint;

-- Scopes that would be one if their parts were merely joined; the same scopes in calls
INSERT INTO invoices VALUES (13, 1, '1,"x"', 'paid', '2026-06-01'), (14, 11, '', 'paid', '2026-06-01'),
    (15, 1, '1', 'paid', '2026-06-01'), (16, 1, 'NULL', 'paid', '2026-06-01') RETURNING number;
INSERT INTO invoices VALUES (17, 1, NULL, 'paid', '2026-06-01');
SELECT series_next_text('inv', ' { 1, CN }', date '2026-06-01');
SELECT series_next_text('inv', 'CN');
SELECT series_next_text('inv', '{1,NULL}');
SELECT scope, period_start, last_number FROM idgen.series_status ORDER BY 1, 2;
SELECT * FROM series_holes('inv');
SELECT series_set('inv', 'year_starts', '07-01');
SELECT series_set('inv', 'year_starts', ' 4-1 ');
SELECT series_set('inv', 'format', '{SCOPE3}-{FY}-{N}');
INSERT INTO invoices VALUES (17, 1, 'INV', 'paid', '2026-06-01');
DROP TABLE invoices;

-- A label is printed, and not counted by.
SELECT series_create('ticket', '{LABEL}-{N}');
CREATE TABLE tickets (project int, key text, ref text);
SELECT series_attach('ticket', 'tickets', 'ref', 'project');
SELECT series_attach('ticket', 'tickets', 'ref', 'project', label_column => 'key');
INSERT INTO tickets VALUES (1, 'OLD'), (2, 'WEB'), (1, 'NEW') RETURNING ref;
INSERT INTO tickets VALUES (1, 'NEW', 'A-1-40'), (1, 'NEW', NULL) RETURNING ref;
INSERT INTO tickets VALUES (1, NULL);
SELECT series_next_text('ticket');

-- Booking moves a row to another partition, which may have other column numbers.
SELECT series_create('n', period => 'year');
CREATE TABLE parts (id int, status text, n int) PARTITION BY LIST (status);
CREATE TABLE open PARTITION OF parts FOR VALUES IN ('draft');
CREATE TABLE sent PARTITION OF parts FOR VALUES IN ('sent');
CREATE TABLE paid (n int, status text, id int);
ALTER TABLE parts ATTACH PARTITION paid FOR VALUES IN ('paid');
SELECT series_attach('n', 'parts', 'n', only_when => $$parts.status != 'draft'$$);
INSERT INTO parts SELECT generate_series(1, 4), 'draft';
UPDATE parts SET status = CASE WHEN id % 2 = 0 THEN 'sent' ELSE 'paid' END RETURNING id, n;
-- A row moves without raising its count.
SET session_replication_role = replica;
INSERT INTO parts VALUES (5, 'sent', 900), (6, 'paid', 901);
RESET session_replication_role;
UPDATE parts SET status = CASE status WHEN 'sent' THEN 'paid' ELSE 'sent' END WHERE id > 4;
INSERT INTO parts VALUES (7, 'sent') RETURNING n;

-- Two numbers, and a row that the new partition's trigger skips
ALTER TABLE parts ADD m int;
SELECT series_attach('n', 'parts', 'm', only_when => $$status = 'paid' AND id > 7$$);
CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER zzz BEFORE INSERT ON paid FOR EACH ROW WHEN (NEW.id = 9) EXECUTE FUNCTION skip();
INSERT INTO parts SELECT generate_series(8, 10), 'draft';
UPDATE parts SET status = 'paid' WHERE id > 7 RETURNING id, n, m;
CREATE FUNCTION clear() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.n := NULL; RETURN NEW; END';
CREATE TRIGGER early BEFORE INSERT ON sent FOR EACH ROW EXECUTE FUNCTION clear();
INSERT INTO parts VALUES (11, 'draft');
UPDATE parts SET status = 'sent' WHERE id = 11;
ALTER TABLE parts ADD o int;
SELECT series_attach('n', 'open', 'o', only_when => $$status = 'sent'$$);

-- Conditions that are refused
CREATE TABLE odd (n int, a int, at timestamptz, g int GENERATED ALWAYS AS (a) STORED);
SELECT series_attach('n', 'odd', 'n', only_when => 'a');
SELECT series_attach('n', 'odd', 'n', only_when => 'b > 0');
SELECT series_attach('n', 'odd', 'n', only_when => '');
SELECT series_attach('n', 'odd', 'n', only_when => 'true) EXECUTE FUNCTION f(); --');
SELECT series_attach('n', 'odd', 'n', only_when => 'true FROM odd');
SELECT series_attach('n', 'odd', 'n', only_when => 'true, false');
SELECT series_attach('n', 'odd', 'n', only_when => 'at <= now()');
SELECT series_attach('n', 'odd', 'n', only_when => 'a IN (SELECT 1)');
SELECT series_attach('n', 'odd', 'n', only_when => 'n IS NULL');
SELECT series_attach('n', 'odd', 'n', only_when => 'odd IS NOT NULL');
SELECT series_attach('n', 'odd', 'n', only_when => 'g > 0');
SELECT series_attach('n', 'odd', 'n', 'a', scope_columns => '{a}');
SELECT series_attach('n', 'odd', 'n', scope_columns => '{a,a}');
SELECT series_attach('n', 'odd', 'n', scope_columns => '{a,NULL}');
SELECT series_attach('n', 'odd', 'n', scope_columns => '{a,a,a,a,a,a,a,a,a,a}');
SELECT series_attach('n', 'odd', 'n', label_column => 'at');

-- A condition runs with the rights of whoever writes the row.
CREATE FUNCTION is_due(int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE
    AS $$ BEGIN RAISE NOTICE 'asked by %', current_user; RETURN true; END $$;
SELECT series_attach('n', 'odd', 'n', only_when => 'IS_DUE(A) -- a comment');
CREATE ROLE regress_booker;
GRANT USAGE ON SCHEMA drafts TO regress_booker;
GRANT INSERT ON odd TO regress_booker;
SET ROLE regress_booker;
INSERT INTO odd (a) VALUES (1);
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA drafts CASCADE;
SELECT series_drop('inv'), series_drop('ticket'), series_drop('n');
DROP ROLE regress_booker;
