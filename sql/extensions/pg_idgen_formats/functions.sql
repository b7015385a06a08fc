-- NanoID. Here and below, a NULL alphabet stands for the usual one.

CREATE OR REPLACE FUNCTION @extschema@.nanoid(size bigint DEFAULT 21, alphabet text DEFAULT NULL)
    RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_nanoid' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION @extschema@.nanoid(bigint, text) IS 'random text of that many characters';

-- KSUID

CREATE OR REPLACE FUNCTION @extschema@.ksuid() RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_ksuid' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION @extschema@.ksuid() IS 'new KSUID';

CREATE OR REPLACE FUNCTION @extschema@.ksuid_timestamp(id text) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'idgen_ksuid_timestamp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.ksuid_timestamp(text) IS 'time in a KSUID';

CREATE OR REPLACE FUNCTION @extschema@.ksuid_min(at timestamptz) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_ksuid_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.ksuid_min(timestamptz) IS
    'lowest KSUID of the given second, in collation "C"';

CREATE OR REPLACE FUNCTION @extschema@.ksuid_max(at timestamptz) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_ksuid_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.ksuid_max(timestamptz) IS
    'highest KSUID of the given second, in collation "C"';

-- ObjectId

CREATE OR REPLACE FUNCTION @extschema@.object_id() RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_object_id' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION @extschema@.object_id() IS 'new MongoDB ObjectId';

CREATE OR REPLACE FUNCTION @extschema@.object_id_timestamp(id text) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'idgen_object_id_timestamp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.object_id_timestamp(text) IS 'time in an ObjectId';

-- TSID

CREATE OR REPLACE FUNCTION @extschema@.tsid_encode(id bigint) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_tsid_encode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.tsid_encode(bigint) IS
    'a Snowflake ID as the 13 characters of a TSID';

CREATE OR REPLACE FUNCTION @extschema@.tsid_decode(id text) RETURNS bigint
    AS 'MODULE_PATHNAME', 'idgen_tsid_decode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.tsid_decode(text) IS 'the inverse of tsid_encode';

-- UUIDs by name

CREATE OR REPLACE FUNCTION @extschema@.uuid_v3(namespace uuid, name text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v3' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.uuid_v3(uuid, text) IS 'version 3 UUID of a name, by MD5';

CREATE OR REPLACE FUNCTION @extschema@.uuid_v5(namespace uuid, name text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v5' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.uuid_v5(uuid, text) IS 'version 5 UUID of a name, by SHA-1';

CREATE OR REPLACE FUNCTION @extschema@.uuid_v8(namespace uuid, name text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v8' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.uuid_v8(uuid, text) IS 'version 8 UUID of a name, by SHA-256';

-- Sqids and Hashids

CREATE OR REPLACE FUNCTION @extschema@.sqids_encode(
    numbers bigint[], alphabet text DEFAULT NULL, min_length bigint DEFAULT 0,
    blocklist text[] DEFAULT NULL) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_sqids_encode' LANGUAGE c
    IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sqids_encode(bigint[], text, bigint, text[]) IS
    'numbers as a Sqids ID';

CREATE OR REPLACE FUNCTION @extschema@.sqids_decode(id text, alphabet text DEFAULT NULL)
    RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'idgen_sqids_decode' LANGUAGE c
    IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sqids_decode(text, text) IS 'numbers in a Sqids ID, or none';

CREATE OR REPLACE FUNCTION @extschema@.hashids_encode(
    numbers bigint[], salt text DEFAULT '', min_length bigint DEFAULT 0,
    alphabet text DEFAULT NULL) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_hashids_encode' LANGUAGE c
    IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.hashids_encode(bigint[], text, bigint, text) IS
    'numbers as a Hashids ID';

CREATE OR REPLACE FUNCTION @extschema@.hashids_decode(
    id text, salt text DEFAULT '', min_length bigint DEFAULT 0,
    alphabet text DEFAULT NULL) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'idgen_hashids_decode' LANGUAGE c
    IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.hashids_decode(text, text, bigint, text) IS
    'numbers in a Hashids ID, or none';
