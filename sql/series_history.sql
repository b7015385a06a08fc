\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
SET DateStyle = ISO;
CREATE SCHEMA history;
SET search_path = history, public;

-- A supplied number raises its count, if its row is stored.
SELECT series_create('s');
CREATE TABLE t (id int UNIQUE, tenant text DEFAULT 'a', n bigint, UNIQUE (tenant, n));
SELECT series_attach('s', 't', 'n', 'tenant');
INSERT INTO t (n) VALUES (5);
INSERT INTO t (id) SELECT generate_series(1, 1000) ON CONFLICT DO NOTHING;
SELECT count(*), min(n), max(n) FROM t;
INSERT INTO t VALUES (1, 'a', 5000) ON CONFLICT DO NOTHING;
INSERT INTO t (tenant, n) VALUES ('a', NULL), ('b', 7), ('b', 3), ('b', NULL), ('b', 20), ('b', NULL),
    ('c', -4), (NULL, 9) RETURNING tenant, n;
BEGIN;
INSERT INTO t (tenant, n) VALUES ('d', 10);
SAVEPOINT early;
INSERT INTO t (tenant, n) VALUES ('d', 99), ('e', 99), ('b', 99);
SELECT scope, last_number FROM idgen.series_status ORDER BY 1;
ROLLBACK TO early;
SELECT count(*) FROM idgen.ser_s WHERE scope = 'd';
COMMIT;
UPDATE t SET n = 12 WHERE tenant = 'd';
UPDATE t SET tenant = 'f' WHERE tenant = 'd';
SELECT scope, last_number FROM idgen.ser_s ORDER BY 1;

-- Holes, and a reset after a mistyped number
DELETE FROM t WHERE n IN (100, 101, 1006) OR tenant IS NULL OR n < 0;
SELECT * FROM series_holes('s');
SELECT series_reset('s', 'd');
SELECT scope, last_number FROM idgen.ser_s ORDER BY 1;
BEGIN;
INSERT INTO t (tenant, n) VALUES ('b', NULL), ('b', 22000), ('g', 5);
DELETE FROM t WHERE n = 22000 OR tenant = 'g';
SELECT series_reset('s');
INSERT INTO t (tenant) VALUES ('a'), ('b'), ('g') RETURNING tenant, n;
COMMIT;
SELECT scope, last_number FROM idgen.ser_s ORDER BY 1;

-- An auditor sees what policies and grants allow.
CREATE ROLE regress_auditor;
GRANT USAGE ON SCHEMA history TO regress_auditor;
SELECT series_grant('s', 'regress_auditor');
SET ROLE regress_auditor;
SELECT * FROM series_holes('s');
SELECT series_reset('s');
RESET ROLE;
GRANT SELECT (tenant, n) ON t TO regress_auditor;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON t USING (tenant = 'a');
SET ROLE regress_auditor;
SELECT * FROM series_holes('s');
RESET ROLE;
TRUNCATE t;
SELECT series_reset('s');
INSERT INTO t DEFAULT VALUES RETURNING n;
SELECT * FROM series_holes('missing');
SELECT * FROM series_holes(NULL);
SELECT series_reset('missing');
SELECT series_reset(NULL);

-- A default would pass for a supplied number.
ALTER TABLE t ALTER n SET DEFAULT 0;
INSERT INTO t DEFAULT VALUES;
SELECT severity, object, problem FROM idgen.health WHERE object LIKE 'table%';
DROP TABLE t;
SELECT series_reset('s');

-- Attaching counts the rows that are there, as people have typed them.
SELECT series_create('inv', 'INV-{YYYY}-{N:4}', 'year');
CREATE TABLE old (id int, "Day" date, number varchar(20) DEFAULT NULL, is_draft bool DEFAULT false)
    PARTITION BY RANGE (id);
CREATE TABLE old_1 PARTITION OF old FOR VALUES FROM (0) TO (5);
CREATE TABLE old_2 PARTITION OF old FOR VALUES FROM (5) TO (100);
INSERT INTO old VALUES (1, '2026-01-01', 'INV-2026-0001'), (2, '2026-01-01', ' inv-2026-2 '),
    (3, '2025-01-01', 'legacy'), (4, '2026-03-01', NULL), (5, '2026-02-01', NULL),
    (6, '2026-04-01', NULL);
INSERT INTO old (id, is_draft) VALUES (7, true);
SELECT series_attach('inv', 'old', 'number', time_column => 'Day', only_when => 'NOT is_draft');
SELECT series_attach('inv', 'old', 'number', order_by => 'id; DROP TABLE old');
SELECT series_attach('inv', 'old', 'number', order_by => 'id LIMIT 1');
SELECT series_attach('inv', 'old', 'number', order_by => 'random()');
SELECT series_attach('inv', 'old', 'number', order_by => 'day');
SELECT series_attach('inv', 'old', 'number', time_column => 'Day', only_when => 'NOT is_draft',
                     order_by => '"Day", ID desc');
SELECT id, number FROM old ORDER BY id;
SELECT * FROM series_holes('inv');
SELECT series_advance('inv', 3, at => date '2025-06-01');
SELECT series_reset('inv');

-- So does a new partition. A default of the parent alone is noticed too.
CREATE TABLE old_3 (LIKE old INCLUDING DEFAULTS);
INSERT INTO old_3 VALUES (100, '2026-05-01', 'INV-2026-0040'), (101, '2026-05-01', NULL);
ALTER TABLE old ATTACH PARTITION old_3 DEFAULT;
DELETE FROM old_3 WHERE id = 101;
ALTER TABLE old ATTACH PARTITION old_3 DEFAULT;
INSERT INTO old VALUES (8, '2026-06-01') RETURNING number;
ALTER TABLE ONLY old ALTER number SET DEFAULT '';
INSERT INTO old VALUES (9, '2026-06-01');

-- A bare number without a time is of the present period, unless its scope has known another.
SELECT series_create('bare', period => 'year');
CREATE TABLE bare AS SELECT generate_series(1, 3) AS n;
SELECT series_attach('bare', 'bare', 'n');
INSERT INTO bare DEFAULT VALUES RETURNING n;
SELECT series_advance('bare', 900, at => date '2020-01-01');
INSERT INTO bare VALUES (900);
SELECT series_detach('bare', 'bare'), series_attach('bare', 'bare', 'n');

-- Nobody is believed whose table may not draw.
ALTER TABLE bare OWNER TO regress_auditor;
SELECT * FROM series_holes('bare');
SELECT series_reset('bare');

-- The name of a client changes nothing, except in an attachment as 1.1 made it.
CREATE TABLE earlier (id int UNIQUE, tenant text DEFAULT 'x', n bigint);
CREATE TRIGGER zz_series_1 BEFORE INSERT ON earlier FOR EACH ROW
    EXECUTE FUNCTION idgen.series_fill('s');
CREATE TRIGGER zz_series_1_stored AFTER INSERT ON earlier FOR EACH ROW
    WHEN (idgen.series_row_stored()) EXECUTE FUNCTION idgen.series_fill('s');
CREATE TRIGGER zz_series_1_kept AFTER UPDATE OF n, tenant ON earlier FOR EACH ROW
    WHEN (OLD.n IS DISTINCT FROM NEW.n AND idgen.series_row_renumbered())
    EXECUTE FUNCTION idgen.series_fill('s');
SET application_name = pg_restore;
INSERT INTO bare DEFAULT VALUES RETURNING n;
INSERT INTO earlier (id) VALUES (1) RETURNING n IS NULL;
RESET application_name;
INSERT INTO earlier (id, n) VALUES (2, 5), (2, NULL), (3, NULL) ON CONFLICT DO NOTHING RETURNING n;
UPDATE earlier SET n = 10 WHERE id = 3;
INSERT INTO earlier (id) VALUES (4) ON CONFLICT (id) DO UPDATE SET n = excluded.n RETURNING n;
INSERT INTO earlier (id) VALUES (4) ON CONFLICT (id) DO UPDATE SET n = excluded.n;
-- The same beside a new attachment, and when another trigger makes the server reread the table's.
ALTER TABLE earlier ADD m int;
SELECT series_attach('bare', 'earlier', 'm', only_when => 'false');
INSERT INTO earlier (id) VALUES (4) ON CONFLICT (id) DO UPDATE SET n = excluded.n;
CREATE FUNCTION stir() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN GRANT SELECT ON earlier TO PUBLIC; RETURN NULL; END';
CREATE TRIGGER stir AFTER UPDATE ON earlier FOR EACH ROW EXECUTE FUNCTION stir();
UPDATE earlier SET n = n + 100;
ALTER TABLE earlier ALTER n TYPE numeric(30);
SELECT series_detach('s', 'earlier', 'n');
SELECT series_attach('s', 'earlier', 'n', 'tenant', order_by => '{id}');
SELECT id, n FROM earlier ORDER BY id;

SET client_min_messages = warning;
DROP SCHEMA history CASCADE;
SELECT series_drop('s'), series_drop('inv'), series_drop('bare');
DROP ROLE regress_auditor;
