\set SHOW_CONTEXT never
\pset null (null)

-- create and use in one transaction, leaving lastval() alone
CREATE SEQUENCE plain START 42;
SELECT nextval('plain');
BEGIN;
SELECT segment_create('orders', step => 10, max_step => 10, prefetch_at => 0.3, description => 'order numbers');
SELECT segment_next('orders'), segment_next('orders'), segment_currval('orders'), lastval();
COMMIT;
DROP SEQUENCE plain;
SELECT * FROM idgen.segments;

-- the next range is reserved once prefetch_at of this one is used
CREATE VIEW ring AS
SELECT biz_tag, counter, max_id, current_first, current_last, next_first, next_last, ids_left, refills
FROM idgen.segment_status;
SELECT * FROM ring;
SELECT segment_next('orders');
SELECT * FROM ring;
SELECT array_agg(id) FROM segment_batch('orders', 9) id;
SELECT * FROM ring;
DROP VIEW ring;

-- a rollback takes nothing back
BEGIN;
SELECT segment_next('orders');
SAVEPOINT s;
SELECT max(id) FROM segment_batch('orders', 30) id;
ROLLBACK TO s;
SELECT segment_next('orders');
ROLLBACK;
SELECT segment_next('orders');

-- the step doubles up to max_step
SELECT segment_create('busy', step => 2, max_step => 20);
SELECT count(*), max(id) FROM segment_batch('busy', 5) id;
SELECT step, current_step, update_time <= clock_timestamp() AS updated FROM idgen.segment_status WHERE biz_tag = 'busy';
SELECT count(*), max(id) FROM segment_batch('busy', 200) id;
SELECT step, current_step FROM idgen.segment_status WHERE biz_tag = 'busy';

-- residues
SELECT segment_create('r' || r, start => 3001, step => 2, delta => 3, remainder => r) FROM generate_series(0, 2) r;
SELECT r, array(SELECT segment_batch('r' || r, 6)) FROM generate_series(0, 2) r;

-- the tag may differ from row to row, and from call to call in PL/pgSQL
SELECT tag, segment_next(tag) FROM unnest('{r0,r1,NULL,r0,r2}'::text[]) tag;
DO $$
DECLARE
    tag text;
    id bigint;
BEGIN
    FOREACH tag IN ARRAY '{r0,r1,r2}'::text[] LOOP
        id := segment_next(tag);
        RAISE NOTICE '% %', tag, id;
    END LOOP;
END
$$;

-- a remainder from the node number
SELECT segment_create('by_node', delta => 3, remainder => -1, step => 5, max_step => 5);
SELECT segment_next('by_node');
SET idgen.node_id = 3;
SELECT segment_next('by_node');
BEGIN;
SET idgen.node_id = 2;
SELECT array(SELECT segment_batch('by_node', 3));
SET idgen.node_id = 0;
SELECT array(SELECT segment_batch('by_node', 3));
COMMIT;
RESET idgen.node_id;

-- reserve and advance
SELECT * FROM segment_reserve('r1', 4);
SELECT segment_next('r1');
SELECT * FROM segment_reserve('r1', 2, above => 5000);
SELECT segment_advance('r1', 10);
SELECT segment_next('r1');
SELECT segment_advance('r1', 5012);
SELECT segment_next('r1'), segment_next('r1');
SELECT segment_advance('r1', 1000000);
SELECT segment_next('r1');
SELECT segment_reserve(NULL, 1), segment_currval(NULL), array(SELECT segment_batch(NULL, 1));
SELECT segment_reserve('r1', 0);
SELECT segment_reserve('r1', NULL);
SELECT segment_advance('r1', NULL);
SELECT segment_advance(NULL, 1);
SELECT count(*) FROM segment_batch('r1', 0);
SELECT segment_batch('r1', -1);
SELECT segment_batch('nothing', 0);

-- a connection's cache does not outlive an advance
SELECT segment_create('cached', cache => 50);
SELECT segment_next('cached'), segment_next('cached');
SELECT ids_left FROM idgen.segment_status WHERE biz_tag = 'cached';
SELECT segment_advance('cached', 20);
SELECT segment_next('cached');

-- the last ID is handed out, and then no more
SELECT segment_create('short', start => 0, max_value => 4, delta => 2);
SELECT array(SELECT segment_batch('short', 3));
SELECT segment_next('short');
\echo :LAST_ERROR_SQLSTATE
SELECT share_used FROM idgen.segment_status WHERE biz_tag = 'short';
SELECT segment_alter('short', max_value => 9);
SELECT * FROM segment_reserve('short', 100);
SELECT * FROM segment_reserve('short', 1);
SELECT segment_create('top', start => 9223372036854775805, step => 9223372036854775807);
SELECT array(SELECT segment_batch('top', 3));
SELECT segment_next('top');
\echo :LAST_ERROR_SQLSTATE

-- alter, and an alter that rolls back
SELECT segment_create('altered', step => 10, max_step => 10, description => 'stays');
SELECT segment_next('altered');
BEGIN;
SELECT segment_alter('altered', delta => 10, remainder => 7);
SELECT segment_next('altered'), segment_next('altered');
ROLLBACK;
SELECT segment_next('altered');
SELECT segment_alter('altered', step => 5);
SELECT step, max_step, delta, description FROM idgen.segments WHERE biz_tag = 'altered';
SELECT segment_alter('altered', step => 11);
SELECT segment_alter('altered', remainder => 1);
SELECT segment_alter('nothing', step => 1);
SELECT segment_alter(NULL);

-- options that make no sense
SELECT segment_create('bad', step => 0);
SELECT segment_create('bad', step => NULL);
SELECT segment_create('bad', step => 10, max_step => 9);
SELECT segment_create('bad', start => -1);
SELECT segment_create('bad', start => 10, max_value => 9);
SELECT segment_create('bad', delta => 0);
SELECT segment_create('bad', delta => 3, remainder => 3);
SELECT segment_create('bad', delta => 3, remainder => -2);
SELECT segment_create('bad', delta => 10, remainder => 7, max_value => 5);
SELECT segment_create('bad', prefetch_at => 1.5);
SELECT segment_create('bad', prefetch_at => 'NaN');
SELECT segment_create('bad', cache => 0);
SELECT segment_create('bad', if_not_exists => NULL);

-- refusals
SELECT segment_next('nothing');
SELECT segment_currval('nothing');
SELECT segment_create('unused');
SELECT segment_currval('unused');
BEGIN;
SELECT segment_next('orders');
SET TRANSACTION READ ONLY;
SELECT segment_currval('orders');
SELECT segment_next('orders');
ROLLBACK;
SET default_transaction_read_only = on;
SELECT segment_reserve('orders', 1);
SELECT segment_advance('orders', 1);
SELECT segment_create('new');
SELECT segment_alter('orders');
SELECT segment_drop('orders');
RESET default_transaction_read_only;

SELECT count(segment_drop(biz_tag)) FROM idgen.segments;
