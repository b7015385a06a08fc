\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
SET DateStyle = ISO;

-- A date or timestamp is local to the series, whatever the connection's zone.
SET TimeZone = 'UTC';
SELECT series_create('ny', 'INV-{YYYY}-{N:4}', 'year', 'America/New_York');
SELECT series_next_text('ny', '', date '2027-01-01'), series_next_text('ny', at => date '2027-01-01');
SELECT series_next_text('ny', '', timestamp '2027-01-01'),
       series_next_text('ny', at => timestamp '2027-01-01');
SELECT series_next_text('ny', '', '2027-01-01'), series_next_text('ny', at => '2027-01-01');
SELECT series_advance('ny', 10, 'a', date '2027-01-01'), series_advance('ny', 20, date '2027-01-01'),
       series_advance('ny', 30, 'a', timestamp '2028-01-01'),
       series_advance('ny', 40, at => timestamp '2028-01-01');
SELECT series_next('ny', 'a', date '2027-06-01'), series_next('ny', at => date '2027-06-01'),
       series_next('ny', 'a', timestamp '2028-06-01'), series_next('ny', at => timestamp '2028-06-01');
SELECT idgen.format_id('{YYYY}-{N}', 1, date '2027-01-01', time_zone => 'America/New_York'),
       idgen.format_id('{FYE:2}-{N}', 1, timestamp '2027-01-01', time_zone => 'America/New_York');
SELECT series_next('ny', '', NULL::date);
SELECT series_next('ny', at => date 'infinity');

-- Fiscal years
SELECT series_set('ny', 'year_starts', '04-06');
SELECT series_create('fy', period => 'year');
SELECT series_set('fy', 'year_starts', '02-29');
SELECT series_set('fy', 'year_starts', '04/06');
SELECT series_set('fy', 'year_starts', '4-6');
SELECT year_starts FROM idgen.series_definitions WHERE name = 'fy';
SELECT series_next_text('fy', at => day)
FROM unnest('{2026-04-05,2026-04-06,2027-04-05,2027-04-06}'::date[]) day;
SELECT series_set('fy', 'format', '{YYYY}{MM}-{N}');
SELECT series_set('fy', 'format', '{FY:3}-{N}');
SELECT series_set('fy', 'year_starts', NULL);

-- Formats that would give one text in two scopes
SELECT series_create('x', '{SCOPE}{N}');
SELECT series_create('x', '{N}{YY}0{LABEL}');
SELECT series_create('x', '{SCOPE1}{SCOPE2}-{N}');
SELECT series_create('x', '{SCOPE}{N:1}', start => 8);
SELECT series_set('x', 'format', '{SCOPE}{N}');
SELECT series_next_text('x', '1'), series_next_text('x', '1');
SELECT series_next_text('x', '1');
SELECT severity, problem, hint FROM idgen.health WHERE object = 'series "x"';
-- This is how a dump of 1.1 restores one.
INSERT INTO idgen.series (name, format, time_zone, start) VALUES ('x', '{SCOPE}{N}', 'UTC', 8);
SELECT series_set('x', 'description', 'kept'), series_next_text('x', '1');
SELECT severity, problem FROM idgen.health WHERE object = 'series "x"';
SELECT idgen.format_id('{SCOPE2}.{SCOPE1}-{N}', 1, scope => '{a,b}');
SELECT idgen.format_id('{LABEL}-{N}', 1);

-- An approved range. Periods that are over are no concern.
SELECT series_create('range', period => 'year', start => 101);
SELECT series_set('range', 'max_value', '100');
SELECT series_set('range', 'max_value', '110');
SELECT series_advance('range', 110, at => date '2020-01-01'), series_advance('range', 107);
SELECT severity, problem FROM idgen.health WHERE object = 'series "range"';
SELECT series_next('range');
SELECT severity, problem FROM idgen.health WHERE object = 'series "range"';
SELECT series_next('range'), series_next('range');
SELECT series_next('range');
\echo :LAST_ERROR_SQLSTATE
SELECT series_set('range', 'max_value', NULL), series_next('range');

-- An UPDATE that draws for a row twice, or for one that it leaves alone
CREATE TEMP TABLE updated AS SELECT generate_series(1, 2) AS id, 0::bigint AS n, '{}'::bigint[] AS all_n;
UPDATE updated SET n = series_next('x') FROM unnest('{1,1}'::int[]) twice WHERE id = twice;
\echo :LAST_ERROR_SQLSTATE
UPDATE updated SET n = series_next('x') RETURNING n;
UPDATE updated SET all_n = ARRAY(SELECT series_next('x') FROM generate_series(1, 2)) WHERE id = 1
RETURNING all_n;
UPDATE updated SET all_n = s.drawn
FROM (SELECT array_agg(series_next('x')) FROM generate_series(1, 3)) s (drawn) WHERE id = 1
RETURNING all_n;
CREATE TEMP TABLE ruled (id int);
CREATE RULE r AS ON INSERT TO ruled DO ALSO UPDATE updated SET n = series_next('x') WHERE id = NEW.id;
INSERT INTO ruled VALUES (1);
BEGIN;
SELECT series_next('x');
UPDATE updated SET n = 0 WHERE false;
COMMIT;

SELECT series_drop(name) FROM unnest('{ny,fy,x,range}'::text[]) name;
