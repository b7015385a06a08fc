\set SHOW_CONTEXT never
\pset null (null)

-- the defaults in the signatures of *_create are those of a row that gives none
SELECT segment_create('t'), snowflake_create('g');
CREATE TEMP TABLE created AS
    SELECT to_jsonb(s) AS definition FROM idgen.segments s UNION ALL SELECT to_jsonb(s) FROM idgen.snowflakes s;
INSERT INTO idgen.segments (biz_tag, step) VALUES ('t', NULL);
INSERT INTO idgen.snowflakes (generator) VALUES ('g');
SELECT count(*) AS same FROM created
WHERE definition IN (SELECT to_jsonb(s) FROM idgen.segments s UNION ALL SELECT to_jsonb(s) FROM idgen.snowflakes s);
SELECT kind, name, counter, owner = current_user AS is_mine, description FROM idgen.generators ORDER BY 1, 2;

-- every option that can change, as people type them
SELECT count(segment_set('t', option, value)) FROM (VALUES
    (' Step ', ' 10 '), ('MAX_VALUE', '500'), ('delta', '+2'), ('remainder', '1'), ('max_step', '20'),
    ('prefetch_at', '.5'), ('cache', E'1\r\n'), ('source', ' '), ('description', 'it''s; --')) v(option, value);
SELECT * FROM idgen.segment_definitions;
SELECT segment_next('t'), segment_next('t');
SELECT count(snowflake_set('g', option, value)) FROM (VALUES
    ('on_clock_rollback', 'Wait'), ('max_wait', '1 Minute'), ('max_drift', '00:00:03'), ('reserve_ahead', 'PT2S'),
    ('spread', ' No '), ('cached', 'TRUE'), ('ring_size', '4'), ('refill_below', '0.25'), ('refresh_after', '1s'),
    ('description', '')) v(option, value);
SELECT * FROM idgen.snowflake_definitions WHERE generator = 'g';

-- NULL resets an option
SELECT segment_advance('t', 500);
SELECT segment_next('t');
SELECT segment_set('t', 'max_value', NULL), segment_set('t', 'max_step', NULL), segment_set('t', 'step', NULL);
SELECT step, max_step, max_value, segment_next('t') FROM idgen.segment_definitions;
SELECT snowflake_set('g', 'max_drift', NULL), snowflake_set('g', 'cached', NULL);
SELECT max_drift, cached FROM idgen.snowflake_definitions WHERE generator = 'g';

-- refusals, which change nothing
SELECT segment_set('t', 'stride', '1');
SELECT snowflake_set('g', 'step', '1');
SELECT segment_set('t', 'start', '5');
SELECT snowflake_set('g', 'layout', 'js');
\set SHOW_CONTEXT errors
SELECT segment_set('t', 'step', '1,000');
\set SHOW_CONTEXT never
SELECT segment_set('t', 'step', '0');
SELECT segment_set('t', 'delta', NULL);
SELECT segment_set('t', 'source', 'nowhere');
SELECT snowflake_set('g', 'max_wait', '-1 s');
SELECT snowflake_set('default', 'spread', 'off');
SELECT segment_set('missing', 'step', '1');
SELECT segment_set(NULL, 'step', '1');
SELECT segment_set('t', NULL, '1');
CREATE ROLE regress_other;
SET ROLE regress_other;
SELECT segment_set('t', 'step', '1');
RESET ROLE;
DROP ROLE regress_other;
BEGIN READ ONLY;
SELECT snowflake_set('g', 'spread', 'off');
ROLLBACK;
SELECT step, delta, source FROM idgen.segment_definitions;

-- a spoiled comment does not help to change what cannot, and is in nobody's way
ALTER EVENT TRIGGER idgen_guard_comment DISABLE;  -- a dump can bring any comment
COMMENT ON SEQUENCE idgen.snow_g IS 'mine';
INSERT INTO idgen.snowflakes (generator, layout) VALUES ('g', 'sonyflake');
UPDATE idgen.snowflakes SET layout = 'sonyflake';
UPDATE idgen.snowflakes SET layout = ' Default ';
COMMENT ON SEQUENCE idgen.seg_t IS 'mine';
UPDATE idgen.segments SET start = 7;
COMMENT ON SEQUENCE idgen.snow_g IS '{todo}';
SELECT snowflake_alter('g', spread => true);
SELECT obj_description('idgen.snow_g'::regclass)::json ->> 'spread' AS spread;

-- a restore may replace the start that a migration chose, but no layout
INSERT INTO idgen.segments (biz_tag, start) VALUES ('t', 7);
INSERT INTO idgen.snowflakes (generator, layout) VALUES ('g', 'sonyflake');
SELECT start FROM idgen.segments;

-- a row that outlived its counter binds nobody
DROP SEQUENCE idgen.snow_g;
SELECT snowflake_create('g', 'sonyflake');

-- a counter that is set to where it was
SELECT segment_create('b', start => 0);
SELECT segment_batch('b', 0);
SELECT setval('idgen.seg_b', 0, false);
SELECT segment_next('b');

-- a tag is used up when no ID with its remainder is left
SELECT segment_create('d', max_value => 100, delta => 50, remainder => 1),
       segment_create('n', max_value => 100, delta => 50, remainder => -1);
SET idgen.node_id = 2;
SELECT segment_next('d'), segment_next('n');
SELECT biz_tag, share_used FROM idgen.segment_status WHERE biz_tag IN ('d', 'n') ORDER BY 1;
SELECT segment_next('d'), segment_next('n');
SELECT biz_tag, share_used FROM idgen.segment_status WHERE biz_tag IN ('d', 'n') ORDER BY 1;
SELECT severity, object, problem FROM idgen.health;
RESET idgen.node_id;

-- another SQL name for one of the C functions is found like the function itself
CREATE FUNCTION next_number(name text = 'b') RETURNS bigint AS '$libdir/pg_idgen', 'segment_next' LANGUAGE c STRICT;
CREATE FUNCTION short(bigint, bigint) RETURNS text AS 'pg_idgen', 'base62_encode' LANGUAGE c STRICT;
CREATE TABLE aliased (id bigint DEFAULT next_number(), code text DEFAULT short(next_number('t'), 0));
INSERT INTO aliased VALUES (5000, base62_encode(6000));
SELECT name, function, is_whole FROM idgen.defaults() ORDER BY 1;
SELECT * FROM idgen.resync();
SELECT segment_next('b'), segment_next('t');
SELECT segment_drop('b');
DROP TABLE aliased;
DROP FUNCTION next_number, short;

SELECT idgen_internal.advance('key', 'k', 1, false);
SELECT count(segment_drop(biz_tag)) FROM idgen.segments;
SELECT snowflake_drop('g');
ALTER EVENT TRIGGER idgen_guard_comment ENABLE;
