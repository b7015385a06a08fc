\set SHOW_CONTEXT never
\pset null (null)
\pset format unaligned
SET intervalstyle = postgres;

-- a tag's gap grows with it, within its step and its range
SELECT segment_create('new'), segment_create('used'), segment_create('busy'), segment_create('short', max_step => 1000),
       segment_create('small', max_value => 5000), segment_create('odd', delta => 10, remainder => 3);
SELECT segment_advance('used', 3000000), segment_advance('busy', 1000000000), segment_advance('odd', 3000000);
SELECT biz_tag, failover_gap, last_skip_at FROM idgen.segment_status ORDER BY 1;
SELECT snowflake_create('plain'), snowflake_create('cached', cached => true), snowflake_create('own');
SELECT snowflake_set('own', 'failover_gap', '1 hour'), segment_set('busy', 'failover_gap', '0'),
       segment_set('used', 'failover_gap', '7');
SELECT generator, failover_gap FROM idgen.snowflake_status ORDER BY 1;
SELECT segment_set('new', 'failover_gap', '-1');
SELECT snowflake_set('own', 'failover_gap', '-1 s');

-- a change of the gap keeps the ring
SELECT segment_next('new'), segment_set('new', 'failover_gap', '50'), segment_next('new');

-- the skip by hand, which a rollback does not undo
BEGIN;
SELECT kind, name, CASE kind WHEN 'segment' THEN past END AS past FROM idgen.skip_gaps();
ROLLBACK;
SELECT biz_tag, last_skip_at <= now() AS has_skipped, last_skip_from, last_skip_to, segment_next(biz_tag)
FROM idgen.segment_status ORDER BY 1;
SELECT generator, date_trunc('minute', snowflake_timestamp(snowflake_nextval(generator)) - now() + '30 s') AS lead,
       last_skip_to > last_skip_from AS has_skipped
FROM idgen.snowflake_status ORDER BY 1;
SELECT * FROM idgen.health;

-- positions
SELECT snowflake_drop('cached'), snowflake_drop('own'), segment_drop('used'), segment_drop('short'), segment_drop('odd');
SELECT e - CASE e ->> 'kind' WHEN 'segment' THEN '' ELSE 'past' END AS position
FROM jsonb_array_elements(idgen.export_positions()) e;
SELECT * FROM idgen.import_positions('[{"kind": "segment", "name": "new", "past": "900000"},
    {"kind": "segment", "name": "busy", "past": 5}, {"kind": "segment", "name": "it''s gone", "past": "9"},
    {"kind": "later", "name": "new", "past": "9"}]');
SELECT segment_next('new'), segment_next('busy');
SELECT count(*), bool_and(found) FROM idgen.import_positions(idgen.export_positions());
SELECT * FROM idgen.import_positions('[]');
SELECT * FROM idgen.import_positions(NULL);
SELECT * FROM idgen.import_positions('{}');
SELECT * FROM idgen.import_positions('[{"kind": "segment", "name": "busy", "past": "2000000000"}, 1]');
SELECT * FROM idgen.import_positions('[{"kind": "segment", "name": "new", "past": "1e9"}]');
SELECT * FROM idgen.import_positions('[{"kind": "segment", "name": "busy", "past": "2000000000"},
    {"kind": "snowflake", "name": "plain", "past": "9", "layout": "twitter"}]');
SELECT max_id < 2000000000 AS has_not_moved FROM idgen.segment_status WHERE biz_tag = 'busy';

-- after a restore, a sequence that no default names is like any other until its first draw
CREATE SEQUENCE "Restored" INCREMENT 5;
CREATE SEQUENCE cycles CYCLE;
SELECT * FROM idgen.import_positions('[{"kind": "sequence", "name": "public.\"Restored\"", "past": "501"},
    {"kind": "sequence", "name": "public.cycles", "past": "501"}]');
SELECT segment_nextval('"Restored"'), nextval('cycles');
CREATE SEQUENCE negative MINVALUE -5;
SELECT * FROM idgen.import_positions('[{"kind": "segment", "name": "busy", "past": "2000000000"},
    {"kind": "sequence", "name": "public.negative", "past": "501"}]');
SELECT max_id < 2000000000 AS has_not_moved FROM idgen.segment_status WHERE biz_tag = 'busy';
DROP SEQUENCE "Restored", cycles, negative;

-- a counter that somebody else has raised may have been restored
SELECT nextval('idgen.seg_new') > 0 AS is_no_restore;
SELECT count(*) FROM idgen.health;
SELECT setval('idgen.seg_new', 5000000), setval('idgen.seg_busy', 5000000000);
SELECT severity, object, problem FROM idgen.health;
SELECT segment_next('new');
SELECT problem FROM idgen.health;

-- rights
CREATE ROLE regress_other;
SET ROLE regress_other;
SELECT biz_tag, failover_gap, last_skip_to FROM idgen.segment_status WHERE biz_tag = 'new';
SELECT idgen.skip_gaps();
SELECT idgen.acknowledge();
SELECT idgen.export_positions();
SELECT idgen.import_positions('[{"kind": "segment", "name": "new", "past": "1"}]');
SELECT idgen_internal.stamp_counter('segment', 'new');
RESET ROLE;
DROP ROLE regress_other;
BEGIN READ ONLY;
SELECT idgen.acknowledge();
ROLLBACK;
SELECT idgen.acknowledge('everything');
SELECT idgen.acknowledge(NULL);
SELECT idgen.acknowledge(' Restore ');
SELECT count(*) FROM idgen.health;

SELECT count(segment_drop(biz_tag)) FROM idgen.segments;
SELECT snowflake_drop('plain');
ALTER SEQUENCE idgen.snow_default RESTART;
