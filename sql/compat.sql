-- pg_idgen alone takes none of these names.
SELECT count(*) FROM pg_proc
WHERE proname IN ('gen_ulid', 'uuid_generate_v7', 'id_encode', 'nanoid');
CREATE EXTENSION pg_idgen_compat;
SET timezone = 'Asia/Tokyo';
SET datestyle = 'ISO';
\pset null (null)

-- pgx_ulid
\set id '''01FZ4Q3YSJH9X8HRXW4E7JKX4N''::ulid'
SELECT ulid_to_uuid(:id), ulid_from_uuid(ulid_to_uuid(:id)), ulid_to_bytea(:id);
SELECT :id::timestamp, ulid_to_timestamp(:id), ulid_to_timestamptz(:id);
SELECT '2023-09-15'::timestamp::ulid, '2023-09-15 09:00:00.0009'::timestamptz::ulid,
       timestamp_to_ulid('1969-01-01'), timestamptz_to_ulid('-infinity');
SELECT timestamp_to_ulid('infinity');
SELECT gen_monotonic_ulid() < gen_monotonic_ulid() AS rises,
       gen_ulid()::timestamptz BETWEEN now() - interval '1 ms' AND clock_timestamp() AS is_now;
CREATE TEMP TABLE users (
    id ulid PRIMARY KEY DEFAULT gen_ulid(),
    created_at timestamp GENERATED ALWAYS AS (id::timestamp) STORED);
INSERT INTO users VALUES (:id), (DEFAULT);
SELECT * FROM users
WHERE id BETWEEN '2022-03-27'::timestamp::ulid AND '2022-03-28'::timestamp::ulid;
-- A comparison has one meaning.
SELECT count(*) FROM users WHERE id = '01FZ4Q3YSJH9X8HRXW4E7JKX4N';
SELECT count(*) FROM pg_cast
WHERE 'ulid'::regtype IN (castsource, casttarget) AND castcontext = 'i';

-- pg_uuidv7
SELECT uuid_version(uuid_generate_v7());
SELECT uuid_v7_to_timestamptz(u), uuid_v7_to_timestamp(u)
FROM unnest('{017f22e2-79b0-7cc3-98c4-dc0c0c07398f,
              017f22e2-79b0-4cc3-98c4-dc0c0c07398f}'::uuid[]) u;
SELECT uuid_timestamptz_to_v7('2022-02-23 04:22:22', true),
       uuid_timestamp_to_v7('2022-02-22 19:22:22', zero => true),
       uuid_timestamp_to_v7(NULL), uuid_timestamptz_to_v7(now(), NULL);
\set VERBOSITY terse
SELECT uuid_timestamptz_to_v7('1969-01-01');
SELECT uuid_timestamp_to_v7('infinity', true);
\set VERBOSITY default
-- Each row gets an ID of its own, and yet a bound can use the index.
ALTER TABLE users ADD trace uuid UNIQUE DEFAULT uuid_timestamp_to_v7('2022-02-22 19:22:22');
SELECT left(trace::text, 15) FROM users;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
EXPLAIN (COSTS OFF) SELECT id FROM users WHERE trace >= uuid_timestamptz_to_v7(now(), true);

-- pg_hashids
\set letters '''0123456789abcdefghij'''
SELECT id_encode(1001), id_encode(1001, 'pepper'), id_encode(1001, 'pepper', 8),
       id_encode(1001, 'pepper', 8, :letters);
SELECT id_encode(n), id_encode(n, 'pepper'), id_encode(n, 'pepper', 8),
       id_encode(n, 'pepper', 8, :letters)
FROM CAST('{1001,7}' AS bigint[]) n;
SELECT id_decode(id_encode(n)), id_decode(id_encode(n, 'pepper'), 'pepper'),
       id_decode(id_encode(n, 'pepper', 8), 'pepper', 8),
       id_decode(id_encode(n, 'pepper', 8, :letters), 'pepper', 8, :letters),
       id_decode_once(id_encode(n)), id_decode_once(id_encode(n, 'pepper'), 'pepper'),
       id_decode_once(id_encode(n, 'pepper', 8), 'pepper', 8),
       id_decode_once(id_encode(n, 'pepper', 8, :letters), 'pepper', 8, :letters)
FROM CAST('{1001,7}' AS bigint[]) n;
SELECT hash_encode(1001), hash_encode(1001, 'pepper'), hash_encode(1001, 'pepper', 8),
       hash_decode(hash_encode(1001, 'pepper', 8), 'pepper', 8);
-- Unlike hashids_encode and hashids_decode, these take negative numbers, and any salt decodes.
SELECT id_encode(-1), id_decode_once(id_encode(-1)), id_decode('jNl', 'pepper');
SELECT id_decode('jN!');
SELECT id_decode_once('');
SELECT id_encode('{1,NULL}'::bigint[]);
SELECT id_encode(1, '', -1);
SELECT id_encode(1, '', 0, 'abc');
SELECT hash_decode(hash_encode(2147483648), '', 0);

DROP TABLE users;
DROP EXTENSION pg_idgen_compat;
