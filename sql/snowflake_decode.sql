\set SHOW_CONTEXT never
\pset null (null)
SET timezone = 'UTC';
SET datestyle = 'ISO';

SELECT * FROM snowflake_decode(1050118621198921728, 'twitter');
SELECT * FROM snowflake_decode(175928847299117063, 'discord');
SELECT * FROM snowflake_decode(180363646902239241, 'time=29,node=21,sequence=13,tick=1s,epoch=2016-09-19T16:00:00Z');
SELECT * FROM snowflake_decode(282372624875585794, 'sonyflake');
SELECT snowflake_min('2026-01-01'), snowflake_max('2026-01-01 00:00:00.000999');

-- every preset from end to end; the layout may differ from row to row
SELECT layout, snowflake_timestamp(0, layout) AS first, d.*
FROM unnest('{default,twitter,leaf,pgedge,discord,instagram,sonyflake,baidu,tagged}'::text[]) layout,
     snowflake_decode(9223372036854775807, layout) d;
SELECT * FROM snowflake_decode(9007199254740991, 'js');
SELECT * FROM snowflake_decode(86400, 'time=20,tick=1s,epoch=0');

SELECT snowflake_compose('2018-10-10 20:19:24.211', 347, layout => 'twitter'),
       snowflake_compose('2020-01-01', 258, 1, 'sonyflake'),
       snowflake_compose('2020-01-01', 0);

-- the time zone changes nothing
SET timezone = 'Asia/Tokyo';
SELECT snowflake_timestamp(0, ' Baidu , EPOCH = 2026-01-01 ');
SET timezone = 'UTC';
CREATE TEMP TABLE stamped (id bigint, at timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id)) STORED);
INSERT INTO stamped VALUES (794354201395200000) RETURNING at;

SELECT snowflake_decode(NULL), snowflake_timestamp(1, NULL), snowflake_min(NULL), snowflake_compose(now(), NULL);

-- values that do not fit
SELECT snowflake_decode(-1);
SELECT snowflake_timestamp(9007199254740992, 'js');
SELECT snowflake_timestamp(9223372036854775807, 'time=63');
SELECT snowflake_compose('2026-01-01', 1024);
SELECT snowflake_compose('2026-01-01', 1, 4096);
SELECT snowflake_compose('2026-01-01', -1);
SELECT snowflake_compose('2019-12-31 23:59:59.9999', 1);
SELECT snowflake_min('2026-01-01', 'baidu');
SELECT snowflake_min('-infinity');
SELECT snowflake_max('infinity', 'time=63');

-- texts that are no layout
SELECT snowflake_decode(1, '');
SELECT snowflake_decode(1, 'twiter');
SELECT snowflake_decode(1, 'time=42,node=10,sequence=12');
SELECT snowflake_timestamp(1, 'leaf,epoch=01/02/2024');
SELECT snowflake_max(now(), 'leaf,tick=1');
