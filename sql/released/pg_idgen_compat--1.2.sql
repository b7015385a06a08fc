\echo Use "CREATE EXTENSION pg_idgen_compat" to load this file. \quit

DO $$
BEGIN
    IF pg_catalog.to_regproc('idgen_internal.draw_support') IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this version of pg_idgen_compat needs pg_idgen 1.2 or later',
            HINT = 'First run ALTER EXTENSION pg_idgen UPDATE.';
    END IF;
END
$$;

-- Names below mean pg_idgen's objects, wherever it is, and nothing that this extension's schema
-- holds. The server restores search_path after the script.
SELECT pg_catalog.set_config(
    'search_path', pg_catalog.format('%s, pg_temp', extnamespace::pg_catalog.regnamespace), true)
FROM pg_catalog.pg_extension WHERE extname OPERATOR(pg_catalog.=) 'pg_idgen';

-- pgx_ulid

CREATE OR REPLACE FUNCTION @extschema@.gen_ulid() RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_random' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION @extschema@.gen_ulid() IS 'as ulid_random';

CREATE OR REPLACE FUNCTION @extschema@.gen_monotonic_ulid() RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION @extschema@.gen_monotonic_ulid() IS 'as ulid';

CREATE OR REPLACE FUNCTION @extschema@.ulid_from_uuid(input uuid) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_compat_same_bytes' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.ulid_from_uuid(uuid) IS 'the same 16 bytes';

CREATE OR REPLACE FUNCTION @extschema@.ulid_to_uuid(input ulid) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_compat_same_bytes' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.ulid_to_uuid(ulid) IS 'the same 16 bytes';

CREATE OR REPLACE FUNCTION @extschema@.ulid_to_bytea(input ulid) RETURNS bytea
    AS 'uuid_send' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.ulid_to_bytea(ulid) IS 'the same 16 bytes';

CREATE OR REPLACE FUNCTION @extschema@.ulid_to_timestamptz(input ulid) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'idgen_ulid_timestamp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.ulid_to_timestamptz(ulid) IS 'as ulid_timestamp';

-- It depends on the time zone, but pgx_ulid's users have it in generated columns.
CREATE OR REPLACE FUNCTION @extschema@.ulid_to_timestamp(input ulid) RETURNS timestamp
    AS 'MODULE_PATHNAME', 'idgen_compat_ulid_to_timestamp' LANGUAGE c
    IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.ulid_to_timestamp(ulid) IS
    'time in a ULID, in the time zone of the session';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_to_ulid(input timestamp) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_compat_time_to_ulid' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.timestamp_to_ulid(timestamp) IS
    'lowest ULID of the given millisecond of UTC';

CREATE OR REPLACE FUNCTION @extschema@.timestamptz_to_ulid(input timestamptz) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_compat_time_to_ulid' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.timestamptz_to_ulid(timestamptz) IS
    'lowest ULID of the given millisecond';

-- pg_idgen has the other four casts. None is implicit: casts that are so in both directions make
-- every comparison between the two types ambiguous.
-- once 1.1 {
CREATE CAST (ulid AS timestamp) WITH FUNCTION @extschema@.ulid_to_timestamp(ulid) AS ASSIGNMENT;
CREATE CAST (timestamp AS ulid)
    WITH FUNCTION @extschema@.timestamp_to_ulid(timestamp) AS ASSIGNMENT;
CREATE CAST (timestamptz AS ulid)
    WITH FUNCTION @extschema@.timestamptz_to_ulid(timestamptz) AS ASSIGNMENT;
-- }

-- pg_uuidv7

CREATE OR REPLACE FUNCTION @extschema@.uuid_generate_v7() RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v7' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION @extschema@.uuid_generate_v7() IS 'as uuid_v7';

CREATE OR REPLACE FUNCTION @extschema@.uuid_v7_to_timestamptz(uuid) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'idgen_ulid_timestamp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.uuid_v7_to_timestamptz(uuid) IS
    'time in the first 48 bits of a UUID, whatever its version';

CREATE OR REPLACE FUNCTION @extschema@.uuid_v7_to_timestamp(uuid) RETURNS timestamp
    AS 'MODULE_PATHNAME', 'idgen_ulid_timestamp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.uuid_v7_to_timestamp(uuid) IS 'as uuid_v7_to_timestamptz, in UTC';

-- pg_uuidv7 declares these two STABLE, so a column that is added with one as its default gets the
-- same ID in every row. Here they are VOLATILE, and in SQL: the planner reduces a call with "zero"
-- to uuid_v7_min, which an index scan can use. STRICT would prevent that.

CREATE OR REPLACE FUNCTION @extschema@.uuid_timestamptz_to_v7(
    at timestamptz, zero boolean DEFAULT false)
    RETURNS uuid LANGUAGE sql VOLATILE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN CASE WHEN zero THEN uuid_v7_min($1) WHEN NOT zero THEN uuid_v7_at($1) END;
COMMENT ON FUNCTION @extschema@.uuid_timestamptz_to_v7(timestamptz, boolean) IS
    'as uuid_v7_at, or with zero as uuid_v7_min';

-- Beside a named argument, pg_dump prints an unnamed one as "", on which pg_upgrade fails.
CREATE OR REPLACE FUNCTION @extschema@.uuid_timestamp_to_v7(
    at timestamp, zero boolean DEFAULT false)
    RETURNS uuid LANGUAGE sql VOLATILE CALLED ON NULL INPUT PARALLEL SAFE
    RETURN @extschema@.uuid_timestamptz_to_v7($1 AT TIME ZONE interval '0', zero);
COMMENT ON FUNCTION @extschema@.uuid_timestamp_to_v7(timestamp, boolean) IS
    'as uuid_timestamptz_to_v7, for a time of UTC';

-- pg_hashids. Its optional arguments are salt, least length and alphabet. They are overloads and
-- not defaults, so that a GRANT or a dump that names a signature finds it.

CREATE OR REPLACE FUNCTION @extschema@.id_encode(bigint) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_compat_id_encode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_encode(bigint) IS 'a number as a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_encode(bigint, text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_compat_id_encode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_encode(bigint, text) IS 'a number as a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_encode(bigint, text, int) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_compat_id_encode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_encode(bigint, text, int) IS 'a number as a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_encode(bigint, text, int, text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_compat_id_encode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_encode(bigint, text, int, text) IS 'a number as a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_encode(bigint[]) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_compat_id_encode_array' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_encode(bigint[]) IS 'numbers as a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_encode(bigint[], text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_compat_id_encode_array' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_encode(bigint[], text) IS 'numbers as a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_encode(bigint[], text, int) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_compat_id_encode_array' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_encode(bigint[], text, int) IS 'numbers as a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_encode(bigint[], text, int, text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_compat_id_encode_array' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_encode(bigint[], text, int, text) IS 'numbers as a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_decode(text) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'idgen_compat_id_decode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_decode(text) IS 'numbers in a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_decode(text, text) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'idgen_compat_id_decode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_decode(text, text) IS 'numbers in a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_decode(text, text, int) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'idgen_compat_id_decode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_decode(text, text, int) IS 'numbers in a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_decode(text, text, int, text) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'idgen_compat_id_decode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_decode(text, text, int, text) IS 'numbers in a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_decode_once(text) RETURNS bigint
    AS 'MODULE_PATHNAME', 'idgen_compat_id_decode_once' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_decode_once(text) IS 'first number in a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_decode_once(text, text) RETURNS bigint
    AS 'MODULE_PATHNAME', 'idgen_compat_id_decode_once' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_decode_once(text, text) IS 'first number in a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_decode_once(text, text, int) RETURNS bigint
    AS 'MODULE_PATHNAME', 'idgen_compat_id_decode_once' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_decode_once(text, text, int) IS 'first number in a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.id_decode_once(text, text, int, text) RETURNS bigint
    AS 'MODULE_PATHNAME', 'idgen_compat_id_decode_once' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.id_decode_once(text, text, int, text) IS
    'first number in a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.hash_encode(bigint) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_compat_id_encode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.hash_encode(bigint) IS 'as id_encode';

CREATE OR REPLACE FUNCTION @extschema@.hash_encode(bigint, text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_compat_id_encode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.hash_encode(bigint, text) IS 'as id_encode';

CREATE OR REPLACE FUNCTION @extschema@.hash_encode(bigint, text, int) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_compat_id_encode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.hash_encode(bigint, text, int) IS 'as id_encode';

CREATE OR REPLACE FUNCTION @extschema@.hash_decode(text, text, int) RETURNS int
    AS 'MODULE_PATHNAME', 'idgen_compat_hash_decode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.hash_decode(text, text, int) IS 'as id_decode_once';
