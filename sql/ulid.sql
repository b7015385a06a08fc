SET timezone = 'UTC';
SET datestyle = 'ISO';

-- Known values
SELECT id, id::uuid AS uuid, id::bytea AS bytea, ulid_timestamp(id)
FROM unnest('{00000000000000000000000000, 01FWHE4YDGFK1SHH6W1G60EECF, 01FZ4Q3YSJH9X8HRXW4E7JKX4N,
              7ZZZZZZZZZZZZZZZZZZZZZZZZZ, NULL}'::ulid[]) AS id;

-- One value, as people type and paste it
SELECT input::ulid, count(*)
FROM (VALUES ('01fz4q3ysjh9x8hrxw4e7jkx4n'), ('OIFZ4Q3YSJH9X8HRXW4E7JKX4N'),
             ('olFZ4Q3YSJH9X8HRXW4E7JKX4N'), (E' \t01FZ4Q3YSJH9X8HRXW4E7JKX4N\r\n'),
             (U&'\FEFF01FZ4Q3YSJH9X8HRXW4E7JKX4N\00A0\200B'),
             ('017fc971-fb32-8a7a-88e3-bc238f29f495'), ('017FC971FB328A7A88E3BC238F29F495'),
             (' {017FC971-FB32-8A7A-88E3-BC238F29F495} '),
             ('urn:uuid:017fc971-fb32-8a7a-88e3-bc238f29f495'),
             (' URN:UUID:017FC971-FB32-8A7A-88E3-BC238F29F495 '),
             ('017f-c971-fb32-8a7a-88e3-bc23-8f29-f495')) AS v(input)
GROUP BY 1;

-- Bad text
SELECT ''::ulid;
SELECT 'urn:uuid:01FZ4Q3YSJH9X8HRXW4E7JKX4N'::ulid;
SELECT '01FZ4Q3YSJH9X8HRXW4E7JKX4'::ulid;
SELECT '01FZ4Q3YSJH9X8HRXW4E7JKX4NN'::ulid;
SELECT '01FZ4Q3YSJH9X8HRXW4E7JKX4U'::ulid;
SELECT '"01FZ4Q3YSJH9X8HRXW4E7JKX4N"'::ulid;
SELECT '01FZ4Q3YSJ-H9X8HRXW4E7JKX4N'::ulid;
SELECT U&'01FZ4Q3YSJ\041D9X8HRXW4E7JKX4N'::ulid;  -- a Cyrillic letter that looks like H
SELECT '017fc971-fb32-8a7a-88e3-bc238f'::ulid;  -- 26 digits, but of a UUID
\echo :LAST_ERROR_SQLSTATE
SELECT '80000000000000000000000000'::ulid;
\echo :LAST_ERROR_SQLSTATE

-- A huge input makes no huge message
DO $$
DECLARE
    detail text;
BEGIN
    PERFORM repeat('0', 10000000)::ulid;
EXCEPTION WHEN invalid_text_representation THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RAISE NOTICE 'short: %. %', length(SQLERRM) < 600, detail;
END
$$;

-- Casts
SELECT '017f22e2-79b0-7cc3-98c4-dc0c0c07398f'::uuid::ulid AS from_uuid,
       '\x017f22e279b07cc398c4dc0c0c07398f'::bytea::ulid AS from_bytea,
       '01FWHE4YDGFK1SHH6W1G60EECF'::ulid::timestamptz;
SELECT '\x'::bytea::ulid;
SELECT '01FWHE4YDGFK1SHH6W1G60EECF'::bytea::ulid;
\echo :LAST_ERROR_SQLSTATE
SELECT castsource::regtype, casttarget::regtype, castcontext
FROM pg_cast WHERE 'ulid'::regtype IN (castsource, casttarget)
ORDER BY castsource::regtype::text, casttarget::regtype::text;

-- A uuid column becomes a ulid column without a rewrite
CREATE TABLE converted (id uuid PRIMARY KEY);
INSERT INTO converted VALUES (ulid '01FWHE4YDGFK1SHH6W1G60EECF');
SELECT pg_relation_filenode('converted') AS filenode \gset
ALTER TABLE converted ALTER id TYPE ulid;
SELECT id, pg_relation_filenode('converted') = :filenode AS same_file FROM converted;

-- JSON
SELECT to_json(id), to_jsonb(ARRAY[id]), jsonb_build_object(id, 1) FROM converted;
SELECT * FROM jsonb_populate_record(NULL::converted, '{"id": "01fwhe4ydgfk1shh6w1g60eecf"}');
DROP TABLE converted;

-- Comparison is unsigned, in both halves
SELECT a, b, a < b AS lt, a <= b AS le, a = b AS eq, a <> b AS ne, a >= b AS ge, a > b AS gt,
       sign(ulid_cmp(a, b)) AS cmp, ulid_smaller(a, b) = least(a, b) AS smaller,
       ulid_larger(a, b) = greatest(a, b) AS larger
FROM (VALUES (ulid '00000000000007ZZZZZZZZZZZZ', ulid '00000000000008000000000000'),
             ('40000000000000000000000000', '3ZZZZZZZZZZZZZZZZZZZZZZZZZ'),
             ('7ZZZZZZZZZZZZZZZZZZZZZZZZZ', '7ZZZZZZZZZZZZZZZZZZZZZZZZZ')) AS v(a, b);

-- New IDs
CREATE TEMP TABLE drawn AS
SELECT n, clock_timestamp() AS before, ulid() AS rising, ulid_random() AS random,
       ulid_at('2026-01-01 00:00:00.0009') AS given, clock_timestamp() AS after
FROM generate_series(1, 10000) AS n;

-- How many of the 80 bits after the time are 1 in about half of the IDs
SELECT kind, count(*) AS random_bits
FROM (SELECT kind
      FROM drawn,
           LATERAL (VALUES ('rising', rising, 64), ('random', random, 48), ('given', given, 48))
               AS v(kind, id, first_bit),
           generate_series(first_bit, 127) AS bit
      GROUP BY kind, bit HAVING avg(get_bit(id::bytea, bit)) BETWEEN 0.45 AND 0.55) AS bits
GROUP BY kind ORDER BY kind;

SELECT bool_and(rising > last) AS rises, bool_and(rising::text > last::text COLLATE "C") AS as_text
FROM (SELECT rising, lag(rising) OVER (ORDER BY n) AS last FROM drawn) AS pairs;

SELECT bool_and(rising BETWEEN ulid_min(before) AND ulid_max(after)) AS rising,
       bool_and(random BETWEEN ulid_min(before) AND ulid_max(after)) AS random,
       bool_and(ulid_timestamp(given) = '2026-01-01') AS given
FROM drawn;
DROP TABLE drawn;

-- An ID for a given time does not move the order
SELECT ulid_timestamp(ulid_at('9000-01-01'));
SELECT ulid() < ulid_min('9000-01-01') AS unmoved;

-- Bounds round down to the millisecond
SELECT at, ulid_min(at), ulid_max(at)
FROM unnest('{1970-01-01, 2025-12-31 23:59:59.999999, 2026-01-01, 2026-01-01 00:00:00.000999,
              10889-08-02 05:31:50.655999, NULL}'::timestamptz[]) AS at;

SELECT ulid_at('1969-12-31 23:59:59.999999');
SELECT ulid_min('10889-08-02 05:31:50.656');
SELECT ulid_max('infinity');
\echo :LAST_ERROR_SQLSTATE
