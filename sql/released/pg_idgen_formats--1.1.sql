\echo Use "CREATE EXTENSION pg_idgen_formats CASCADE" to load this file. \quit

-- TypeID

CREATE FUNCTION @extschema@.typeid_generate(prefix text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_typeid_generate' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.typeid_generate(text) IS
    'new TypeID, whose UUID is above all earlier ones';

CREATE FUNCTION @extschema@.typeid_encode(prefix text, uuid uuid) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_typeid_encode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.typeid_encode(text, uuid) IS 'a UUID as a TypeID';

CREATE FUNCTION @extschema@.typeid_decode(id text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_typeid_decode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.typeid_decode(text) IS 'UUID in a TypeID';

CREATE FUNCTION @extschema@.typeid_prefix(id text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_typeid_prefix' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.typeid_prefix(text) IS 'prefix of a TypeID';

CREATE FUNCTION @extschema@.typeid_is_valid(id text, prefix text DEFAULT NULL) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_typeid_is_valid' LANGUAGE c
    IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.typeid_is_valid(text, text) IS
    'whether a text is a TypeID, with that prefix unless it is NULL';

-- NanoID. Here and below, a NULL alphabet stands for the usual one.

CREATE FUNCTION @extschema@.nanoid(size bigint DEFAULT 21, alphabet text DEFAULT NULL) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_nanoid' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.nanoid(bigint, text) IS 'random text of that many characters';

-- KSUID

CREATE FUNCTION @extschema@.ksuid() RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_ksuid' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.ksuid() IS 'new KSUID';

CREATE FUNCTION @extschema@.ksuid_timestamp(id text) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'idgen_ksuid_timestamp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.ksuid_timestamp(text) IS 'time in a KSUID';

CREATE FUNCTION @extschema@.ksuid_min(at timestamptz) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_ksuid_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.ksuid_min(timestamptz) IS
    'lowest KSUID of the given second, in collation "C"';

CREATE FUNCTION @extschema@.ksuid_max(at timestamptz) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_ksuid_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.ksuid_max(timestamptz) IS
    'highest KSUID of the given second, in collation "C"';

-- ObjectId

CREATE FUNCTION @extschema@.object_id() RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_object_id' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.object_id() IS 'new MongoDB ObjectId';

CREATE FUNCTION @extschema@.object_id_timestamp(id text) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'idgen_object_id_timestamp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.object_id_timestamp(text) IS 'time in an ObjectId';

-- TSID

CREATE FUNCTION @extschema@.tsid_encode(id bigint) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_tsid_encode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.tsid_encode(bigint) IS
    'a Snowflake ID as the 13 characters of a TSID';

CREATE FUNCTION @extschema@.tsid_decode(id text) RETURNS bigint
    AS 'MODULE_PATHNAME', 'idgen_tsid_decode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.tsid_decode(text) IS 'the inverse of tsid_encode';

-- UUIDs by name

CREATE FUNCTION @extschema@.uuid_v3(namespace uuid, name text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v3' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.uuid_v3(uuid, text) IS 'version 3 UUID of a name, by MD5';

CREATE FUNCTION @extschema@.uuid_v5(namespace uuid, name text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v5' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.uuid_v5(uuid, text) IS 'version 5 UUID of a name, by SHA-1';

CREATE FUNCTION @extschema@.uuid_v8(namespace uuid, name text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v8' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.uuid_v8(uuid, text) IS 'version 8 UUID of a name, by SHA-256';

-- Sqids and Hashids

CREATE FUNCTION @extschema@.sqids_encode(
    numbers bigint[], alphabet text DEFAULT NULL, min_length bigint DEFAULT 0,
    blocklist text[] DEFAULT NULL) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_sqids_encode' LANGUAGE c
    IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sqids_encode(bigint[], text, bigint, text[]) IS
    'numbers as a Sqids ID';

CREATE FUNCTION @extschema@.sqids_decode(id text, alphabet text DEFAULT NULL) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'idgen_sqids_decode' LANGUAGE c
    IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.sqids_decode(text, text) IS 'numbers in a Sqids ID, or none';

CREATE FUNCTION @extschema@.hashids_encode(
    numbers bigint[], salt text DEFAULT '', min_length bigint DEFAULT 0,
    alphabet text DEFAULT NULL) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_hashids_encode' LANGUAGE c
    IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.hashids_encode(bigint[], text, bigint, text) IS
    'numbers as a Hashids ID';

CREATE FUNCTION @extschema@.hashids_decode(
    id text, salt text DEFAULT '', min_length bigint DEFAULT 0,
    alphabet text DEFAULT NULL) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'idgen_hashids_decode' LANGUAGE c
    IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.hashids_decode(text, text, bigint, text) IS
    'numbers in a Hashids ID, or none';
