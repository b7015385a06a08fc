\set SHOW_CONTEXT never
\pset null (null)
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET intervalstyle = 'postgres';

SELECT snowflake_currval();
SELECT clock_timestamp() AS before, snowflake_nextval() AS id \gset
SELECT snowflake_currval() = :id AS is_current, idgen.node_id(), node,
       created_at BETWEEN :'before'::timestamptz - interval '1 ms' AND clock_timestamp() + '5 s' AS is_now
FROM snowflake_decode(:id);
SELECT count(*), count(DISTINCT id), bool_and(id > previous) AS rising
FROM (SELECT id, lag(id, 1, :id) OVER () AS previous FROM snowflake_batch(20000) id) s;
SELECT snowflake_nextval(NULL), snowflake_currval(NULL), snowflake_layout(NULL), array(SELECT snowflake_batch(0));
SELECT snowflake_batch(-1);

-- every preset generates, under a node number that changes back and forth
CREATE TEMP TABLE presets AS
SELECT unnest('{twitter,leaf,pgedge,discord,instagram,sonyflake,"baidu,epoch=2024-01-01",tagged,js}'::text[]) AS name;
SELECT count(snowflake_create(name, name)) FROM presets;
CREATE TEMP TABLE drawn (n serial, name text, node int, id bigint);
BEGIN;
SET idgen.node_id = 13;
INSERT INTO drawn (name, node, id) SELECT name, 13, snowflake_batch(300, name) FROM presets;
SET idgen.node_id = 2;
INSERT INTO drawn (name, node, id) SELECT name, 2, snowflake_batch(300, name) FROM presets;
COMMIT;
SELECT name, snowflake_layout(name) = name AS has_layout, count(*), bool_and(id > previous) AS rising,
       bool_and(d.node = s.node) AS has_node,
       bool_and(d.created_at BETWEEN now() - interval '5 min' AND now() + interval '5 s') AS is_now
FROM (SELECT *, lag(id, 1, 0::bigint) OVER (PARTITION BY name ORDER BY n) AS previous FROM drawn) s,
     snowflake_decode(id, name) d
GROUP BY name ORDER BY name;
SELECT generator, layout, counter, node, expires_at, rollbacks, waits, ring_fill
FROM idgen.snowflake_status WHERE generator IN ('default', 'js') ORDER BY 1;
SET idgen.node_id = 16;
SELECT snowflake_nextval('js');
SET idgen.node_id = -1;
RESET idgen.node_id;
SELECT count(snowflake_drop(name)) FROM presets;

-- options
SELECT snowflake_create('g', 'tagged', on_clock_rollback => 'error', cached => true, description => 'stays');
SELECT snowflake_alter('g', on_clock_rollback => 'tag', max_drift => '1 min', ring_size => 16);
SELECT * FROM idgen.snowflakes \gx
SELECT ring_fill FROM idgen.snowflake_status WHERE generator = 'g';
SELECT snowflake_alter('g', refresh_after => '1 day', on_clock_rollback => 'error');
SELECT snowflake_nextval('g') > 0 AS drew;
SELECT ring_fill FROM idgen.snowflake_status WHERE generator = 'g';

-- an advance is an offset, and not a rollback
SELECT snowflake_max(now() + '1 hour', 'tagged') AS past \gset
SELECT snowflake_advance('g', :past), snowflake_advance('g', 1), snowflake_advance('g', -1);
SELECT min(id) > :past AS above FROM snowflake_batch(10000, 'g') id;
SELECT lead BETWEEN '50 min' AND '61 min' AS leads, rollbacks, waits FROM idgen.snowflake_status WHERE generator = 'g';
\set VERBOSITY sqlstate
SELECT snowflake_advance('g', snowflake_max('2080-01-01', 'tagged'));
\set VERBOSITY default
SELECT snowflake_advance('g', snowflake_max('2080-01-01', 'tagged'), force => true);
SELECT snowflake_timestamp(snowflake_nextval('g'), 'tagged');
SELECT snowflake_advance('g', 9223372036854775807, force => true);
SELECT snowflake_advance('g', NULL);

-- the time field runs out, and never carries into the next field
SELECT snowflake_advance('g', snowflake_max('2089-09-06 15:47:35.550', 'tagged'), force => true);
SELECT count(*), snowflake_timestamp(max(id), 'tagged') FROM snowflake_batch(4096, 'g') id;
SELECT snowflake_nextval('g');
\echo :LAST_ERROR_SQLSTATE
SELECT snowflake_drop('g');

-- refusals
SELECT snowflake_create('bad', 'baidu');
SELECT snowflake_create('bad', 'leaf,epoch=2999-01-01');
SELECT snowflake_create('bad', 'node=10,time=41,sequence=12');
SELECT snowflake_create('bad', 'sequence=4,time=41,rollbacks=4,node=10');
SELECT snowflake_create('bad', 'time=41,node=10');
SELECT snowflake_create('bad', 'time=41,node=11,sequence=12');
SELECT snowflake_create('bad', NULL);
SELECT snowflake_create('bad', on_clock_rollback => 'tag');
SELECT snowflake_create('bad', on_clock_rollback => 'panic');
SELECT snowflake_create('bad', max_wait => '-1 s');
SELECT snowflake_create('bad', max_drift => '1000000 years');
SELECT snowflake_create('bad', reserve_ahead => '2 days');
SELECT snowflake_create('bad', ring_size => 0);
SELECT snowflake_create('bad', refill_below => 2);
SELECT snowflake_create('default');
SELECT snowflake_alter('default', spread => false);
SELECT snowflake_drop('default');
SELECT snowflake_nextval('nothing');
SELECT snowflake_layout('nothing');
SELECT snowflake_alter('nothing');
SELECT snowflake_drop('nothing');
SELECT snowflake_drop('nothing', if_exists => true);
BEGIN;
SELECT snowflake_nextval() > 0 AS drew;
SET TRANSACTION READ ONLY;
SELECT snowflake_nextval();
ROLLBACK;
