-- The comment that holds a definition
SELECT segment_create('o', step => 7, prefetch_at => 0.123456789), snowflake_create('s'),
       series_create('inv');

-- it cannot be replaced or removed, however the relation is named
COMMENT ON SEQUENCE idgen.seg_o IS 'mine';
COMMENT ON SEQUENCE idgen.snow_s IS NULL;
COMMENT ON SEQUENCE idgen.seg_o IS '{"biz_tag": "o", "step": 8}';
SET search_path = idgen, public;
COMMENT ON TABLE ser_inv IS 'mine';
RESET search_path;
SELECT obj_description('idgen.seg_o'::regclass) AS tag, obj_description('idgen.snow_s'::regclass) AS flake \gset
COMMENT ON SEQUENCE idgen.seg_o IS :'tag';
SELECT segment_set('o', 'description', 'mine');
SELECT description FROM idgen.generators WHERE name = 'o';
SELECT segment_set('o', 'description', NULL);
SELECT idgen_internal.guard_comment();

-- other comments are as before
CREATE SEQUENCE seg_o;
COMMENT ON SEQUENCE seg_o IS 'mine';
COMMENT ON COLUMN idgen.ser_inv.scope IS 'mine';
COMMENT ON SEQUENCE missing IS 'mine';
DROP SEQUENCE seg_o;

-- its text does not depend on the connection or the server
SET IntervalStyle = iso_8601;
SET extra_float_digits = -10;
SELECT segment_alter('o', step => 7), snowflake_alter('s', spread => true), snowflake_set('s', 'spread', NULL);
SHOW IntervalStyle;
RESET IntervalStyle;
RESET extra_float_digits;
SELECT obj_description('idgen.seg_o'::regclass) = :'tag' AS tag,
       obj_description('idgen.snow_s'::regclass) = :'flake' AS flake,
       obj_description('idgen.ser_inv'::regclass)::json ->> 'lineage' AS lineage;

-- one that was lost under 1.1 comes back with the update
DELETE FROM pg_description WHERE objoid = 'idgen.seg_o'::regclass;
SELECT idgen_internal.rewrite_comment('segment', 'o'), idgen_internal.rewrite_comment('segment', 'none');
SELECT obj_description('idgen.seg_o'::regclass) = :'tag' AS tag;
SELECT idgen_internal.rewrite_comment('key', 'o'), idgen_internal.rewrite_comment('table', 'o');

-- with neither row nor comment, the owner can create it again where it stands
SELECT segment_advance('o', 500), series_next('inv');
DELETE FROM idgen.segments;
DELETE FROM idgen.series;
DELETE FROM pg_description WHERE objoid IN ('idgen.seg_o'::regclass, 'idgen.ser_inv'::regclass);
\c
SELECT series_next('inv');
CREATE ROLE regress_other;
GRANT CREATE ON SCHEMA idgen TO regress_other;
SET ROLE regress_other;
SELECT series_create('inv');
RESET ROLE;
SELECT segment_create('o'), series_create('inv', if_not_exists => true);
SELECT segment_next('o'), series_next('inv');
SELECT series_create('inv');

DROP OWNED BY regress_other;
DROP ROLE regress_other;
SELECT segment_drop('o'), snowflake_drop('s'), series_drop('inv');
