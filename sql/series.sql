\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
SET DateStyle = ISO;

-- Each scope and period counts alone. The zone is the series', never the session's.
SELECT series_create('invoices', format => 'INV-{YYYY}-{N:4}', period => ' Year ',
                     time_zone => 'europe/berlin', description => 'by tenant');
SET TimeZone = 'Pacific/Honolulu';
SELECT series_next_text('invoices', scope, at) FROM (VALUES
    ('a', timestamptz '2025-12-31 22:59:59+00'), ('a', '2025-12-31 23:00+00'),
    ('a', '2026-06-01'), ('A', '2026-06-01'), ('a', '2025-01-01')) v(scope, at);
RESET TimeZone;
SELECT * FROM idgen.series_status ORDER BY scope COLLATE "C", period_start;
TABLE idgen.series_definitions;
SELECT kind, name, counter, description FROM idgen.generators WHERE kind = 'series';

-- Without a format, each period has one that does not repeat.
SELECT count(series_create(p, period => p, start => 0))
FROM unnest('{none,year,month,day}'::text[]) p;
SELECT series_next_text(p, at => '2024-02-28 12:00Z'), series_next_text(p, '', '2024-02-29 12:00Z'),
       series_next_text(p, at => '2024-03-01 12:00Z')
FROM unnest('{none,year,month,day}'::text[]) p;
SELECT count(series_drop(p)) FROM unnest('{none,year,month,day}'::text[]) p;

-- Numbers roll back with transactions and savepoints.
SELECT series_create('s');
SELECT * FROM idgen.series_status WHERE name = 's';
BEGIN; SELECT series_next('s'), series_next('s'); ROLLBACK;
BEGIN;
SAVEPOINT first; SELECT series_next('s'), series_next('s'); ROLLBACK TO first;
SELECT series_next('s'), series_next('s');
SAVEPOINT outer_one; SAVEPOINT inner_one; SELECT series_next('s'); RELEASE inner_one;
SELECT series_next('s');
SAVEPOINT inner_one; SELECT series_next('s'); ROLLBACK TO inner_one;
SELECT last_number AS four FROM idgen.series_status WHERE name = 's';
ROLLBACK TO outer_one;
SELECT series_next('s') AS three;
SET TRANSACTION READ ONLY;
COMMIT;
TABLE idgen.ser_s;

-- A deferred trigger draws after the last statement, and a procedure commits in the middle of one.
CREATE TABLE late (n bigint);
CREATE FUNCTION draw_late() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN PERFORM series_next('s', 'late'); RETURN NULL; END $$;
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON late INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION draw_late();
INSERT INTO late SELECT series_next('s', 'late') FROM generate_series(1, 3);
DO $$ BEGIN
    PERFORM series_next('s', 'late'), series_next('s', 'late'); COMMIT;
    PERFORM series_next('s', 'late'), series_next('s', 'late'); ROLLBACK;
END $$;
SELECT last_number AS eight FROM idgen.ser_s WHERE scope = 'late';
DROP TABLE late; DROP FUNCTION draw_late;

-- Advancing never moves back, and rolls back.
SELECT series_advance('s', 100), series_advance('s', 50), series_next('s');
BEGIN; SELECT series_advance('s', 500); ROLLBACK;
SELECT series_next('s');
INSERT INTO idgen.ser_s VALUES ('', '-infinity', 7), ('new', '-infinity', 7);
SELECT series_next('s'), series_next('s', 'new');
SELECT series_advance('s', -5, 'low'), series_next('s', 'low');
SELECT series_advance('s', 9223372036854775806, 'top'), series_next('s', 'top');
SELECT series_next('s', 'top');
SELECT series_advance('s', 9223372036854775807, 'top2'), series_next('s', 'top2');
BEGIN;
SELECT series_next('s'), series_next('s');
UPDATE idgen.ser_s SET last_number = 1000 WHERE scope = '';
COMMIT;

-- A series can be made, changed, dropped and made again in one transaction.
BEGIN;
SELECT series_create('brief'), series_next('brief'), series_next_text('brief');
SELECT series_set('brief', 'format', '{SCOPE}/{N}'), series_next_text('brief');
SAVEPOINT dropped; SELECT series_drop('brief'); ROLLBACK TO dropped;
SELECT series_next_text('brief'), series_next_text('brief', '{N}%s');
SELECT series_drop('brief'), series_create('brief'), series_next('brief'), series_next('brief');
COMMIT;
SELECT series_next('brief'), series_drop('brief');

-- Skipping and the failover machinery leave a series alone.
BEGIN;
SELECT count(*) FROM idgen.skip_ahead(ids => 1000) WHERE kind = 'series';
SELECT jsonb_path_exists(idgen.export_positions(), '$[*] ? (@.kind == "series")');
SELECT series_next('s');
ROLLBACK;
SELECT idgen_internal.advance('series', 's', 5000, true);

-- Refusals
SELECT series_create('s');
SELECT series_create('s', if_not_exists => true);
SELECT series_create('bad', '{MM}-{N}', 'day');
SELECT series_create('bad', '{YY}{MM}-{N}', 'day');
SELECT series_create('bad', period => 'week');
SELECT series_create('bad', time_zone => 'Mars/Olympus');
SELECT series_create('bad', time_zone => 'UTC+2');
SELECT series_create('bad', start => -1);
SELECT series_set('invoices', 'format', '{N}');
SELECT series_set('invoices', 'period', 'month');
SELECT series_set('invoices', 'start', '5');
SELECT series_next(NULL) IS NULL, series_next_text(NULL) IS NULL;
SELECT series_next('missing');
SELECT series_next('s', NULL);
SELECT series_next_text('s', at => NULL);
SELECT series_next('s', at => 'infinity');
SELECT series_next('s', repeat('x', 513));
SELECT series_advance('s', NULL);
SELECT series_drop('missing');
SELECT series_drop('missing', if_exists => true);
BEGIN READ ONLY; SELECT series_next('s'); ROLLBACK;
BEGIN;
ALTER TABLE idgen.ser_s SET UNLOGGED;
SELECT severity, problem FROM idgen.health WHERE object LIKE 'series%';
SELECT series_next('s');
ROLLBACK;
CREATE TABLE by_default (n bigint DEFAULT series_next('s'));
SELECT series_drop('s');
DROP TABLE by_default;

-- A grant gives the right to draw and to look, and no other power over the counts.
CREATE ROLE regress_clerk;
SET ROLE regress_clerk;
SELECT series_next('s');
SELECT * FROM idgen.series_status WHERE name = 's';
SELECT series_create('mine');
SELECT series_grant('s', 'regress_clerk');
RESET ROLE;
SELECT series_grant('s', 'regress_clerk');
SET ROLE regress_clerk;
SELECT series_next('s'), series_next('s');
SELECT last_number FROM idgen.series_status WHERE (name, scope) = ('s', '');
INSERT INTO idgen.ser_s VALUES ('theirs', '-infinity', 99);
UPDATE idgen.ser_s SET last_number = 0;
DELETE FROM idgen.ser_s;
INSERT INTO idgen.series (name, format) VALUES ('s', 'X{N}');
SELECT series_advance('s', 999);
SELECT series_set('s', 'format', 'X{N}');
SELECT series_revoke('s', 'regress_clerk');
SELECT series_drop('s');
RESET ROLE;
SELECT series_revoke('s', 'regress_clerk');
SET ROLE regress_clerk;
SELECT series_next('s');
RESET ROLE;
DROP ROLE regress_clerk;
SELECT series_drop('s'), series_drop('invoices');

-- The formatter alone
SELECT idgen.format_id(f, n, '2026-02-03 23:30+00', 'x7') FROM (VALUES
    ('{N}', 0), ('{N:4}', 42), ('{N:2}', 12345), ('{YYYY}{YY}{MM}{DD}-{SCOPE}-{N}', 1),
    ('{ yyyy }/{n : 03}', 7), ('{{{N}}} №', 1), ('{N}{LUHN}', 7992739871)) v(f, n);
SELECT idgen.format_id('{DD}/{N}', 1, '2026-02-03 23:30+00', time_zone => 'Asia/Tokyo');
SELECT idgen.format_id(NULL, 1) IS NULL;
SELECT idgen.format_id('none', 1);
SELECT idgen.format_id('{N}{N}', 1);
SELECT idgen.format_id('{N', 1);
SELECT idgen.format_id('{N:0}', 1);
SELECT idgen.format_id('{N}{WEEK}', 1);
SELECT idgen.format_id('{LUHN}{N}', 1);
SELECT idgen.format_id('{N}', -1);
SELECT idgen.format_id('{N}', 1, '10000-01-02');
SELECT idgen.format_id('{N}', 1, time_zone => '+02');
SELECT v, idgen.luhn_valid(v)
FROM unnest(ARRAY['79927398713', 'A-7992 7398 713', '79927398710', '0', 'none', NULL]) v;
