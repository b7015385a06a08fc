\pset format unaligned
TABLE idgen.health;

-- A tag, and each column that it fills, up to 80% and beyond
SELECT segment_create('limited', max_value => 1000), segment_create('wide'), idgen.key_create('k');
CREATE DOMAIN small AS int DEFAULT segment_next('wide');
CREATE TABLE t (
    big bigint DEFAULT segment_next('wide'), "Int" int DEFAULT segment_next('wide'), domain small,
    digits numeric(10) DEFAULT segment_next('wide'), text text DEFAULT segment_next('wide'),
    ten varchar(10) DEFAULT segment_next('wide'),
    masked bigint DEFAULT id_mask(segment_next('wide'), 'k', 31),
    code text DEFAULT short_code_encode(segment_next('wide'), 'k', 6));
SELECT segment_advance('limited', 799), segment_advance('wide', 1717986917);
TABLE idgen.health;
SELECT segment_advance('limited', 800), segment_advance('wide', 1717986918);
TABLE idgen.health;
SELECT segment_advance('limited', 1000), segment_advance('wide', 50000000000);
SELECT severity, object, problem FROM idgen.health;

-- Positions are for those who may see them.
CREATE ROLE regress_watcher;
SET ROLE regress_watcher;
TABLE idgen.health;
RESET ROLE;
GRANT pg_monitor TO regress_watcher;
SET ROLE regress_watcher;
SELECT count(*) FROM idgen.health;
RESET ROLE;
DROP ROLE regress_watcher;
DROP TABLE t;
DROP DOMAIN small;
SELECT segment_drop('limited');

-- Columns that Snowflake IDs do not fit, or soon will not, and codes that are too long for any ID
SELECT snowflake_create('js', 'js'), snowflake_create('young',
    'time=41,node=2,sequence=12,epoch=' || to_char(now() - interval '2 days', 'YYYY-MM-DD'));
CREATE DOMAIN small AS int;
CREATE TABLE t (
    no_int int DEFAULT snowflake_nextval(), no_domain small DEFAULT snowflake_nextval(),
    no_cast bigint DEFAULT snowflake_nextval()::int, no_double float8 DEFAULT snowflake_nextval(),
    no_digits numeric(17, 2) DEFAULT snowflake_nextval(),
    no_char char(12) DEFAULT snowflake_nextval(),
    no_mask bigint DEFAULT id_mask(snowflake_nextval(), 'k', 53),
    no_code text DEFAULT short_code_encode(snowflake_nextval(), 'k'),
    no_width text DEFAULT base62_encode(snowflake_nextval(), 8),
    no_base62 varchar(8) DEFAULT base62_encode(snowflake_nextval()),
    long_mask int DEFAULT id_mask(segment_next('wide'), 'k', 40),
    long_code varchar(6) DEFAULT short_code('wide', 'k'),
    long_width varchar(8) DEFAULT base62_encode(segment_next('wide'), 9),
    long_nested text DEFAULT base62_encode(id_mask(segment_next('wide'), 'k'), 8),
    full_width text DEFAULT base62_encode(segment_next('wide'), 5),
    soon numeric(14) DEFAULT snowflake_nextval('young'),
    ok_double float8 DEFAULT snowflake_nextval('js'),
    ok_text varchar(19) DEFAULT snowflake_nextval(),
    ok_mask bigint DEFAULT id_mask(snowflake_nextval(), 'k'),
    ok_base62 char(11) DEFAULT base62_encode(id_mask(snowflake_nextval(), 'k'), 11),
    ok_rest int DEFAULT snowflake_nextval() % 1000);
SELECT severity, object, problem FROM idgen.health;
ALTER TABLE t ALTER no_int TYPE bigint, ALTER no_char TYPE char(19);
SELECT count(*) FROM idgen.health WHERE object ~ 'no_int|no_char';
DROP TABLE t;
DROP DOMAIN small;
SELECT snowflake_drop('js'), snowflake_drop('young');

-- Defaults that name what is missing or has no definition
CREATE DOMAIN lost AS bigint DEFAULT snowflake_nextval('lost');
CREATE TABLE t (
    a bigint DEFAULT segment_next('missing'), b bigint DEFAULT segment_next('wide'),
    c bigint DEFAULT id_mask(1, 'k'), d bigint DEFAULT id_mask(1, 'no key'),
    e bigint DEFAULT segment_next(''));
DELETE FROM idgen.segments WHERE biz_tag = 'wide';
SELECT object FROM idgen.health;
ALTER EVENT TRIGGER idgen_guard_comment DISABLE;  -- a dump can bring any comment
COMMENT ON SEQUENCE idgen.seg_wide IS '{spoiled';
DELETE FROM idgen.key_k;
TABLE idgen.health;
DROP TABLE t;
DROP DOMAIN lost;
SELECT segment_drop('wide'), idgen.key_drop('k');

-- Layouts near their end, leads, and node numbers. 35 bits of milliseconds last 397 days.
SELECT snowflake_create('short', 'time=35,node=2,sequence=12,epoch=' || to_char(now() - interval '2 days', 'YYYY-MM-DD')),
       snowflake_create('ahead'), snowflake_create('spoiled'),
       segment_create('by node', delta => 3, remainder => -1);
SELECT snowflake_advance('ahead', snowflake_min(now() + '30 s'));
SELECT object FROM idgen.health;
SELECT snowflake_advance('ahead', snowflake_min(now() + '2 hours'));
ALTER TABLE idgen.snowflakes DISABLE TRIGGER store;
UPDATE idgen.snowflakes SET layout = 'nonsense' WHERE generator = 'spoiled';
ALTER TABLE idgen.snowflakes ENABLE ALWAYS TRIGGER store;
SET idgen.node_id = 4;
SELECT severity, object, regexp_replace(problem, '(ends at|is) [^s]*[0-9]{2}.*', '\1 ...'), hint
FROM idgen.health;
SET idgen.node_id = 2;
SELECT snowflake_drop('short'), snowflake_drop('ahead'), snowflake_drop('spoiled');
TABLE idgen.health;
RESET idgen.node_id;
SELECT segment_drop('by node');

-- A function that could stand in for one of ours
CREATE FUNCTION idgen.skip_ahead(ids int, duration text) RETURNS int RETURN 0;
TABLE idgen.health;
DROP FUNCTION idgen.skip_ahead(int, text);

-- Logical replication
SET client_min_messages = error;
CREATE PUBLICATION regress_none;
TABLE idgen.health;
SET idgen.node_id = 0;
TABLE idgen.health;
DROP PUBLICATION regress_none;

-- A check that fails hides no other.
BEGIN;
CREATE FUNCTION idgen_internal.check_broken() RETURNS SETOF idgen_internal.finding
    LANGUAGE plpgsql AS $$ BEGIN RAISE 'on purpose'; END $$;
SELECT segment_create('full', max_value => 1), segment_next('full');
SELECT severity, object, problem FROM idgen.health
WHERE object IN ('check of broken', 'segment tag "full"');
ROLLBACK;
ALTER EVENT TRIGGER idgen_guard_comment ENABLE;
