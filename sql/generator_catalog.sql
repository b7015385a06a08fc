\set SHOW_CONTEXT never
\pset null (null)

-- any text is just a name
CREATE TABLE names (tag text);
INSERT INTO names VALUES ('orders'), ('Orders'), ('订单'), ('it''s "x"; DROP TABLE names; --'), ('status'),
    (repeat('a', 56)), (repeat('a', 57)), (repeat('a', 128)), (repeat('单', 128));
SELECT count(segment_create(tag)) FROM names;
SELECT length(tag), idgen.counter('segment', tag), segment_next(tag) FROM names;
SELECT count(segment_drop(tag)) FROM names;
DROP TABLE names;
SELECT segment_create('');
\set VERBOSITY sqlstate
SELECT segment_create(repeat('a', 129));
SELECT segment_next(repeat('a', 1000000));
\set VERBOSITY default
SELECT segment_create(NULL);
SELECT idgen.relation_name('snowflake', 'a'), idgen.relation_name('key', 'a.b'), idgen.counter('segment', 'nothing');
SELECT idgen.relation_name('table', 'a');
SELECT idgen.counter('segment', '');
CREATE TABLE idgen.seg_taken ();
SELECT segment_create('taken');
DROP TABLE idgen.seg_taken;

-- creating and dropping are transactional
SELECT segment_create('t', start => 100);
SELECT segment_create('t');
SELECT segment_create('t', if_not_exists => true);
SELECT segment_create('u', if_not_exists => true);
SELECT segment_next('t');
BEGIN;
SELECT segment_drop('t');
SELECT segment_create('t', start => 7);
SELECT segment_next('t');
ROLLBACK;
SELECT segment_next('t') > 100 AS goes_on;
BEGIN;
SELECT segment_create('never');
SELECT segment_next('never');
ROLLBACK;
SELECT segment_next('never');
SELECT segment_drop('never');
SELECT segment_drop('never', if_exists => true);
SELECT segment_drop(NULL);

-- dropping frees shared memory, by the function or not
SELECT generators AS before FROM idgen.shared_memory() \gset
SELECT segment_next('u');
SELECT generators - :before AS added FROM idgen.shared_memory();
DROP SEQUENCE idgen.seg_u;
SELECT generators - :before AS added FROM idgen.shared_memory();

-- a row whose counter is gone counts as absent
SELECT segment_next('u');
SELECT biz_tag FROM idgen.segment_status;
SELECT segment_create('u', start => 5);
SELECT segment_next('u');

-- what a default names is not dropped by accident
CREATE DOMAIN numbered AS bigint DEFAULT segment_next('u');
CREATE TABLE uses (a int DEFAULT segment_next(tag => 't'::varchar), b bigint DEFAULT 1 + snowflake_nextval());
SELECT pg_describe_object(classid, objid, objsubid), kind, name, function, is_whole FROM idgen.defaults() ORDER BY 1;
SELECT segment_drop('t');
SELECT segment_drop('u');
SELECT segment_drop('u', force => true);
DROP TABLE uses;
DROP DOMAIN numbered;

-- rows changed by hand
UPDATE idgen.segments SET step = 0;
UPDATE idgen.segments SET biz_tag = 'v';
UPDATE idgen.segments SET start = 1;
UPDATE idgen.segments SET delta = 1000, remainder = 3;
SELECT segment_next('t');
INSERT INTO idgen.segments (biz_tag) VALUES ('no_counter');
INSERT INTO idgen.segments (biz_tag, start, step) VALUES ('t', 100, 1), ('t', 100, 2);
SELECT biz_tag, step FROM idgen.segments;
ALTER TABLE idgen.segments DISABLE TRIGGER store;
UPDATE idgen.segments SET delta = 0;
ALTER TABLE idgen.segments ENABLE ALWAYS TRIGGER store;
\c
SELECT segment_next('t');
SELECT segment_alter('t', delta => 10, remainder => 9);
CREATE TABLE impostor (LIKE idgen.segments);
CREATE TRIGGER store BEFORE INSERT ON impostor FOR EACH ROW EXECUTE FUNCTION idgen_internal.store_definition();
INSERT INTO impostor (biz_tag) VALUES ('t');
DROP TABLE impostor;
SELECT idgen_internal.store_definition();

-- without its row, the counter's comment defines a generator
SELECT snowflake_create('s', 'js', max_wait => '1 min');
ALTER EVENT TRIGGER idgen_guard_comment DISABLE;  -- a dump can bring any comment
DELETE FROM idgen.segments;
DELETE FROM idgen.snowflakes;
\c
SELECT segment_next('t') % 10 AS remainder, snowflake_nextval('s') < 2 ^ 53 AS is_js;
SELECT biz_tag, step, delta, remainder FROM idgen.segment_status;
SELECT generator, layout, max_wait FROM idgen.snowflake_definitions;
INSERT INTO idgen.snowflakes (generator, layout) VALUES ('s', 'twitter');
COMMENT ON SEQUENCE idgen.snow_s IS '{"generator": "s", "layout": "js", "added_later": 1}';
SELECT generator, layout, max_wait FROM idgen.snowflake_definitions;
COMMENT ON SEQUENCE idgen.snow_s IS '{"generator": "s", "ring_size": 0}';
SELECT generator FROM idgen.snowflake_status;
COMMENT ON SEQUENCE idgen.snow_s IS '{"generator": "default"}';
SELECT generator FROM idgen.snowflake_status;
SELECT idgen_internal.definitions(1);
SELECT snowflake_drop('s');
COMMENT ON SEQUENCE idgen.seg_t IS 'my counter';
\c
SELECT segment_next('t');
COMMENT ON SEQUENCE idgen.seg_t IS '{todo}';
SELECT segment_next('t');
SELECT count(*) FROM idgen.segment_status;
INSERT INTO idgen.segments (biz_tag) VALUES ('t');

-- a counter set by hand counts if it went forward, and is put right if it went back
SELECT setval('idgen.seg_t', 1000000000);
SELECT segment_next('t');
SELECT setval('idgen.seg_t', 1);
SELECT segment_next('t');
SELECT last_value FROM idgen.seg_t;
BEGIN;
ALTER SEQUENCE idgen.seg_t RESTART 2000000000;
SAVEPOINT s;
SELECT segment_next('t');
ROLLBACK TO s;
COMMIT;
SELECT segment_next('t');
SELECT segment_drop('t');
BEGIN;
SELECT segment_create('t');
SAVEPOINT s;
ALTER SEQUENCE idgen.seg_t CACHE 1;
SELECT segment_next('t');
ROLLBACK;

-- the right to draw is no right to push a generator ahead
DO $$
BEGIN
    FOR i IN 1..100 LOOP
        PERFORM snowflake_nextval(), nextval('idgen.snow_default');
        COMMIT;
    END LOOP;
END
$$;
SELECT lead < '10 s' AS is_near FROM idgen.snowflake_status;
ALTER EVENT TRIGGER idgen_guard_comment ENABLE;
