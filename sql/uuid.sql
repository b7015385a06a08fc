SET timezone = 'UTC';
SET datestyle = 'ISO';

-- The examples of RFC 9562, appendix A, and the variants that have no version
SELECT id, uuid_version(id), uuid_timestamp(id)
FROM unnest('{c232ab00-9414-11ec-b3c8-9f6bdeced846, 919108f7-52d1-4320-9bac-f847db4148a8,
              1ec9414c-232a-6b00-b3c8-9f6bdeced846, 017f22e2-79b0-7cc3-98c4-dc0c0c07398f,
              2489e9ad-2ee2-8e00-8ec9-32d5f69181c0, 017f22e2-79b0-7cc3-c8c4-dc0c0c07398f,
              00000000-0000-0000-0000-000000000000, ffffffff-ffff-ffff-ffff-ffffffffffff,
              NULL}'::uuid[]) AS id;

-- The ends of each format; 100 ns on either side of 1970 round down
SELECT id, uuid_timestamp(id)
FROM unnest('{00000000-0000-1000-8000-000000000000, ffffffff-ffff-1fff-bfff-ffffffffffff,
              13813fff-1dd2-11b2-8000-000000000000, 13814001-1dd2-11b2-8000-000000000000,
              00000000-0000-6000-8000-000000000000, ffffffff-ffff-6fff-bfff-ffffffffffff,
              00000000-0000-7000-8000-000000000000, ffffffff-ffff-7fff-bfff-ffffffffffff}'::uuid[])
     AS id;

-- Conversion
SELECT uuid_v1_to_v6('c232ab00-9414-11ec-b3c8-9f6bdeced846'),
       uuid_v6_to_v1('1ec9414c-232a-6b00-b3c8-9f6bdeced846');
SELECT uuid_v1_to_v6('1ec9414c-232a-6b00-b3c8-9f6bdeced846');
SELECT uuid_v6_to_v1('00000000-0000-6000-0000-000000000000');
\echo :LAST_ERROR_SQLSTATE

-- New IDs
CREATE TEMP TABLE drawn AS
SELECT n, clock_timestamp() AS before, uuid_v1() AS v1, uuid_v4() AS v4, uuid_v6() AS v6,
       uuid_v7() AS v7, uuid_v7_at('2026-01-01') AS given, clock_timestamp() AS after
FROM generate_series(1, 10000) AS n;

-- Which bits were ever 1, and which always: only version, variant and multicast are fixed
SELECT kind, count(DISTINCT id), min(uuid_version(id)) AS version,
       to_hex(bit_or(low)::bigint) AS ever, to_hex(bit_and(low)::bigint) AS always
FROM drawn,
     LATERAL (VALUES ('v1', v1), ('v4', v4), ('v6', v6), ('v7', v7), ('given', given)) v(kind, id),
     LATERAL (SELECT ('x' || right(replace(id::text, '-', ''), 16))::bit(64)) b(low)
GROUP BY kind ORDER BY kind;

-- They rise
SELECT bool_and(v6 > last_v6) AS v6, bool_and(v7 > last_v7) AS v7
FROM (SELECT v6, v7, lag(v6) OVER w AS last_v6, lag(v7) OVER w AS last_v7
      FROM drawn WINDOW w AS (ORDER BY n)) AS pairs;

-- They carry the time of the call
SELECT bool_and(uuid_timestamp(v1) BETWEEN before AND after) AS v1,
       bool_and(uuid_timestamp(v6) BETWEEN before AND after) AS v6,
       bool_and(v7 BETWEEN uuid_v7_min(before) AND uuid_v7_max(after)) AS v7,
       bool_and(uuid_timestamp(given) = '2026-01-01') AS given
FROM drawn;
DROP TABLE drawn;

-- An ID for a given time does not move the order
SELECT uuid_timestamp(uuid_v7_at('9000-01-01'));
SELECT uuid_v7() < uuid_v7_min('9000-01-01') AS unmoved;

-- Bounds round down to the millisecond
SELECT at, uuid_v7_min(at), uuid_v7_max(at)
FROM unnest('{1970-01-01, 2025-12-31 23:59:59.999999, 2026-01-01, 2026-01-01 00:00:00.000999,
              10889-08-02 05:31:50.655999, NULL}'::timestamptz[]) AS at;

SELECT uuid_v7_min('1969-12-31 23:59:59.999999');
SELECT uuid_v7_max('10889-08-02 05:31:50.656');
SELECT uuid_v7_at('294276-12-31 23:59:59');
SELECT uuid_v7_at('4713-01-01 BC');
SELECT uuid_v7_at('infinity');
SELECT uuid_v7_min('-infinity');
\echo :LAST_ERROR_SQLSTATE

-- The time zone makes no difference
SET timezone = 'Asia/Kathmandu';
SELECT uuid_v7_min(at => '2026-01-01 05:45'),
       uuid_timestamp('017f22e2-79b0-7cc3-98c4-dc0c0c07398f');
SET timezone = 'UTC';

-- Generated columns, partition bounds and pruning
CREATE TABLE events (
    id uuid PRIMARY KEY,
    created_at timestamptz GENERATED ALWAYS AS (uuid_timestamp(id)) STORED
) PARTITION BY RANGE (id);
CREATE TABLE events_2025 PARTITION OF events
    FOR VALUES FROM (uuid_v7_min('2025-01-01')) TO (uuid_v7_min('2026-01-01'));
CREATE TABLE events_2026 PARTITION OF events
    FOR VALUES FROM (uuid_v7_min('2026-01-01')) TO (uuid_v7_min('2027-01-01'));
INSERT INTO events VALUES (uuid_v7_at('2025-12-31 23:59:59.9999')), (uuid_v7_at('2026-01-01'));
SELECT tableoid::regclass, created_at FROM events ORDER BY id;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
EXPLAIN (COSTS OFF) SELECT * FROM events WHERE id >= uuid_v7_min('2026-01-01');
DROP TABLE events;
