\set SHOW_CONTEXT never
\pset format unaligned
SELECT count(segment_create(tag))
FROM unnest('{plain,shared,domain,parted,child,text,numeric,prefixed,empty}'::text[]) tag;

-- resync: every kind of column
CREATE DOMAIN ref AS bigint DEFAULT segment_next('domain');
CREATE TABLE "A ""t""" (
    "Plain Id" int DEFAULT segment_next('plain'), shared bigint DEFAULT segment_next('shared'),
    domain ref, not_domain ref DEFAULT 0, text varchar(30) DEFAULT segment_next('text'),
    numeric numeric DEFAULT segment_next('numeric'), empty bigint DEFAULT segment_next('empty'),
    prefixed text DEFAULT 'INV-' || segment_next('prefixed'));
INSERT INTO "A ""t""" VALUES (100, 200, 300, 999999, '400', 500.5, NULL, 'INV-1'),
                             (-5, NULL, 1, 1, 'old-9999', 'NaN', NULL, NULL),
                             (1, 1, 1, 1, '99', 1e30, NULL, NULL);
CREATE TABLE parted (id bigint DEFAULT segment_next('parted'), shared bigint) PARTITION BY HASH (id);
CREATE TABLE part0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE part1 (id bigint, shared bigint DEFAULT segment_next('shared'));
ALTER TABLE parted ATTACH PARTITION part1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted SELECT n, 250 FROM generate_series(591, 600) n;
SELECT * FROM idgen.resync();
SELECT biz_tag, segment_next(biz_tag) FROM (SELECT * FROM idgen.segments ORDER BY 1) s;
DROP TABLE "A ""t""", parted;
DROP DOMAIN ref;

-- It never moves back.
CREATE TABLE t (id bigint DEFAULT segment_next('plain'));
INSERT INTO t VALUES (7);
SELECT past, segment_next('plain') FROM idgen.resync();
DROP TABLE t;

-- Encoded IDs are decoded.
SELECT idgen.key_create('k', '\x2B7E151628AED2A6ABF7158809CF4F3C');
CREATE TABLE encoded (
    masked bigint DEFAULT id_mask(segment_next('plain'), 'k', bits => 53),
    base62 text DEFAULT base62_encode(id_mask(segment_next('shared'), 'k')),
    code text DEFAULT short_code('text', 'k', alphabet => '0123456789''\', length => 8),
    default_code text DEFAULT short_code('numeric', 'k'));
INSERT INTO encoded SELECT id_mask(n, 'k', 53), base62_encode(id_mask(n + 1000, 'k')),
                           short_code_encode(n + 2000, 'k', 8, '0123456789''\'),
                           short_code_encode(n + 3000, 'k')
FROM generate_series(5001, 5100) n;
INSERT INTO encoded VALUES (NULL, NULL, 'not a code');
SELECT * FROM idgen.resync();
-- A value that the tag never made must not use the tag up.
INSERT INTO encoded VALUES (42, NULL, NULL);
SELECT * FROM idgen.resync();
SELECT segment_next('plain'), segment_next('shared'), segment_next('text');
DROP TABLE encoded;

-- An ID of another node whose clock is ahead, and one of another layout
SELECT snowflake_create('flake');
CREATE TABLE flakes (id bigint DEFAULT snowflake_nextval('flake'), n int DEFAULT segment_next('empty'));
INSERT INTO flakes VALUES (snowflake_compose(now() + '1 hour', 900), 1);
SELECT name, past = (SELECT max(id) FROM flakes) FROM idgen.resync() WHERE kind = 'snowflake';
SELECT snowflake_nextval('flake') > max(id) FROM flakes;
INSERT INTO flakes VALUES (9000000000000000000, 7000);
SELECT * FROM idgen.resync();
SELECT segment_next('empty');
DROP TABLE flakes;

-- What the caller cannot read or advance is reported, and all else is done.
CREATE ROLE regress_user;
GRANT CREATE ON SCHEMA idgen TO regress_user;
SELECT segment_grant('plain', 'regress_user'), segment_grant('child', 'regress_user');
CREATE TABLE unreadable (id bigint DEFAULT segment_next('plain'));
CREATE TABLE secured (id bigint DEFAULT segment_next('plain'));
INSERT INTO secured VALUES (9000);
ALTER TABLE secured ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY, OWNER TO regress_user;
CREATE TABLE readable (
    passed bigint DEFAULT segment_next('plain'), not_passed bigint DEFAULT segment_next('child'),
    own bigint DEFAULT segment_next('own'), missing bigint DEFAULT segment_next('missing'),
    flake bigint DEFAULT snowflake_nextval());
INSERT INTO readable VALUES (1, 5000, 60, 1, 1);
ALTER TABLE readable OWNER TO regress_user;
SET ROLE regress_user;
SELECT segment_create('own');
SELECT * FROM idgen.resync();
SELECT segment_next('own');
SELECT idgen_internal.query_as_owner('unreadable', 'SELECT ARRAY[1::bigint]');
RESET ROLE;
SELECT idgen_internal.query_as_owner('readable', 'SELECT ARRAY[length(current_user)::bigint]');
SELECT idgen_internal.query_as_owner('readable', 'SELECT 1');
DROP TABLE unreadable, secured, readable;

-- A child counts for its parent, unless another generator fills it.
SELECT segment_create('parent'), segment_create('own ids');
CREATE TABLE parent (id bigint DEFAULT segment_next('parent'));
CREATE TABLE other_default (id bigint DEFAULT segment_next('own ids')) INHERITS (parent);
CREATE TABLE no_default (id bigint);
ALTER TABLE no_default INHERIT parent;
INSERT INTO other_default VALUES (9000);
INSERT INTO no_default VALUES (30);
SELECT * FROM idgen.resync();
DROP TABLE no_default, other_default, parent;

BEGIN READ ONLY;
SELECT * FROM idgen.resync();
ROLLBACK;
SELECT count(segment_drop(biz_tag)) FROM idgen.segments WHERE biz_tag <> 'own';

-- skip_ahead counts IDs from the highest reserved one.
SELECT segment_create('thirds', step => 10, delta => 3, remainder => 1), segment_next('thirds'),
       segment_create('unused', start => 500), segment_create('small', max_value => 50),
       segment_create('spent', start => 9223372036854775807), segment_next('spent');
CREATE TEMP TABLE before AS SELECT biz_tag, max_id FROM idgen.segment_status;
SELECT name, past - max_id AS moved FROM idgen.skip_ahead(100) JOIN before ON biz_tag = name
WHERE kind = 'segment' ORDER BY 1;
SELECT segment_next('unused'), segment_next('thirds') - max_id FROM before WHERE biz_tag = 'thirds';
SELECT segment_next('small');

-- A refusal moves nothing.
TRUNCATE before;
INSERT INTO before SELECT biz_tag, max_id FROM idgen.segment_status;
SELECT idgen.skip_ahead(4000000000000000000);
DO $$ BEGIN PERFORM idgen.skip_ahead(1, '100 years');
      EXCEPTION WHEN datetime_field_overflow THEN RAISE NOTICE 'refused'; END $$;
SELECT idgen.skip_ahead(-1);
SELECT idgen.skip_ahead(NULL);
SET intervalstyle = postgres;
SELECT idgen.skip_ahead(1, '-1 s');
SELECT idgen.skip_ahead(1, NULL);
SET ROLE regress_user;
SELECT idgen.skip_ahead(1);
RESET ROLE;
SELECT bool_and(s.max_id = b.max_id) FROM idgen.segment_status s JOIN before b USING (biz_tag);

-- Who owns all tags needs no right on the Snowflake generators to skip the tags.
SELECT count(segment_drop(biz_tag)) FROM idgen.segments WHERE biz_tag <> 'own';
SET ROLE regress_user;
SELECT kind, name FROM idgen.skip_ahead(1);
SELECT idgen.skip_ahead(1, '1 s');
RESET ROLE;

SELECT segment_drop('own'), snowflake_drop('flake'), idgen.key_drop('k');
DROP OWNED BY regress_user;
DROP ROLE regress_user;
