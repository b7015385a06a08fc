\echo Use "CREATE EXTENSION pg_idgen_formats" to load this file. \quit

DO $$
BEGIN
    IF pg_catalog.to_regproc('idgen_internal.draw_support') IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this version of pg_idgen_formats needs pg_idgen 1.2 or later',
            HINT = 'First run ALTER EXTENSION pg_idgen UPDATE.';
    END IF;
END
$$;

-- The type typeid

-- once 1.2 {
-- Our type cannot give way and take another name: a dump creates the extension before the user's
-- type, and would not restore.
DO $$
BEGIN
    CREATE TYPE typeid;
EXCEPTION WHEN duplicate_object THEN
    RAISE duplicate_object USING
        MESSAGE = 'type "typeid" already exists in schema @extschema@',
        DETAIL = 'pg_idgen_formats has a type of that name.',
        HINT = 'Rename yours, as in ALTER TYPE @extschema@.typeid RENAME TO old_typeid, or move it '
               'to another schema, and try again. Its columns keep their values.';
END
$$;
-- }

CREATE OR REPLACE FUNCTION typeid_in(cstring) RETURNS typeid
    AS 'MODULE_PATHNAME', 'idgen_typeid_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_in(cstring) IS 'I/O';

CREATE OR REPLACE FUNCTION typeid_out(typeid) RETURNS cstring
    AS 'MODULE_PATHNAME', 'idgen_typeid_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_out(typeid) IS 'I/O';

CREATE OR REPLACE FUNCTION typeid_recv(internal) RETURNS typeid
    AS 'MODULE_PATHNAME', 'idgen_typeid_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_recv(internal) IS 'I/O';

CREATE OR REPLACE FUNCTION typeid_send(typeid) RETURNS bytea
    AS 'MODULE_PATHNAME', 'idgen_typeid_send' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_send(typeid) IS 'I/O';

-- once 1.2 {
-- With plain storage, each value would have a header of four bytes, not one, and be aligned.
CREATE TYPE typeid (
    INPUT = typeid_in, OUTPUT = typeid_out, RECEIVE = typeid_recv, SEND = typeid_send,
    INTERNALLENGTH = VARIABLE, STORAGE = main);
-- }
COMMENT ON TYPE typeid IS 'a prefix and a UUID, written as a TypeID';

-- Comparison

CREATE OR REPLACE FUNCTION typeid_eq(typeid, typeid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_typeid_eq' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_eq(typeid, typeid) IS 'implementation of = operator';

CREATE OR REPLACE FUNCTION typeid_ne(typeid, typeid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_typeid_ne' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_ne(typeid, typeid) IS 'implementation of <> operator';

CREATE OR REPLACE FUNCTION typeid_lt(typeid, typeid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_typeid_lt' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_lt(typeid, typeid) IS 'implementation of < operator';

CREATE OR REPLACE FUNCTION typeid_le(typeid, typeid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_typeid_le' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_le(typeid, typeid) IS 'implementation of <= operator';

CREATE OR REPLACE FUNCTION typeid_gt(typeid, typeid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_typeid_gt' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_gt(typeid, typeid) IS 'implementation of > operator';

CREATE OR REPLACE FUNCTION typeid_ge(typeid, typeid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_typeid_ge' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_ge(typeid, typeid) IS 'implementation of >= operator';

-- once 1.2 {
CREATE OPERATOR = (
    LEFTARG = typeid, RIGHTARG = typeid, FUNCTION = typeid_eq, COMMUTATOR = =, NEGATOR = <>,
    RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES);
COMMENT ON OPERATOR = (typeid, typeid) IS 'equal';

CREATE OPERATOR <> (
    LEFTARG = typeid, RIGHTARG = typeid, FUNCTION = typeid_ne, COMMUTATOR = <>, NEGATOR = =,
    RESTRICT = neqsel, JOIN = neqjoinsel);
COMMENT ON OPERATOR <> (typeid, typeid) IS 'not equal';

CREATE OPERATOR < (
    LEFTARG = typeid, RIGHTARG = typeid, FUNCTION = typeid_lt, COMMUTATOR = >, NEGATOR = >=,
    RESTRICT = scalarltsel, JOIN = scalarltjoinsel);
COMMENT ON OPERATOR < (typeid, typeid) IS 'less than';

CREATE OPERATOR <= (
    LEFTARG = typeid, RIGHTARG = typeid, FUNCTION = typeid_le, COMMUTATOR = >=, NEGATOR = >,
    RESTRICT = scalarlesel, JOIN = scalarlejoinsel);
COMMENT ON OPERATOR <= (typeid, typeid) IS 'less than or equal';

CREATE OPERATOR > (
    LEFTARG = typeid, RIGHTARG = typeid, FUNCTION = typeid_gt, COMMUTATOR = <, NEGATOR = <=,
    RESTRICT = scalargtsel, JOIN = scalargtjoinsel);
COMMENT ON OPERATOR > (typeid, typeid) IS 'greater than';

CREATE OPERATOR >= (
    LEFTARG = typeid, RIGHTARG = typeid, FUNCTION = typeid_ge, COMMUTATOR = <=, NEGATOR = <,
    RESTRICT = scalargesel, JOIN = scalargejoinsel);
COMMENT ON OPERATOR >= (typeid, typeid) IS 'greater than or equal';
-- }

CREATE OR REPLACE FUNCTION typeid_smaller(typeid, typeid) RETURNS typeid
    AS 'MODULE_PATHNAME', 'idgen_typeid_smaller' LANGUAGE c
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_smaller(typeid, typeid) IS 'smaller of two';

CREATE OR REPLACE FUNCTION typeid_larger(typeid, typeid) RETURNS typeid
    AS 'MODULE_PATHNAME', 'idgen_typeid_larger' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_larger(typeid, typeid) IS 'larger of two';

CREATE OR REPLACE AGGREGATE min(typeid) (
    SFUNC = typeid_smaller, STYPE = typeid, COMBINEFUNC = typeid_smaller, SORTOP = <,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE min(typeid) IS 'lowest of all input values';

CREATE OR REPLACE AGGREGATE max(typeid) (
    SFUNC = typeid_larger, STYPE = typeid, COMBINEFUNC = typeid_larger, SORTOP = >,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE max(typeid) IS 'highest of all input values';

-- Indexes

CREATE OR REPLACE FUNCTION typeid_cmp(typeid, typeid) RETURNS int
    AS 'MODULE_PATHNAME', 'idgen_typeid_cmp' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_cmp(typeid, typeid) IS 'less-equal-greater';

CREATE OR REPLACE FUNCTION typeid_sortsupport(internal) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_typeid_sortsupport' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_sortsupport(internal) IS 'sort support, with abbreviated keys';

CREATE OR REPLACE FUNCTION typeid_hash(typeid) RETURNS int
    AS 'hashvarlena' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_hash(typeid) IS 'hash';

CREATE OR REPLACE FUNCTION typeid_hash_extended(typeid, bigint) RETURNS bigint
    AS 'hashvarlenaextended' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_hash_extended(typeid, bigint) IS 'hash with a seed';

-- once 1.2 {
CREATE OPERATOR CLASS typeid_ops DEFAULT FOR TYPE typeid USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 typeid_cmp(typeid, typeid),
    FUNCTION 2 typeid_sortsupport(internal),
    FUNCTION 4 btequalimage(oid);  -- allows deduplication

CREATE OPERATOR CLASS typeid_ops DEFAULT FOR TYPE typeid USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 typeid_hash(typeid),
    FUNCTION 2 typeid_hash_extended(typeid, bigint);

CREATE OPERATOR CLASS typeid_minmax_ops DEFAULT FOR TYPE typeid USING brin AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 brin_minmax_opcinfo(internal),
    FUNCTION 2 brin_minmax_add_value(internal, internal, internal, internal),
    FUNCTION 3 brin_minmax_consistent(internal, internal, internal),
    FUNCTION 4 brin_minmax_union(internal, internal, internal);

CREATE OPERATOR CLASS typeid_bloom_ops FOR TYPE typeid USING brin AS
    OPERATOR 1 =,
    FUNCTION 1 brin_bloom_opcinfo(internal),
    FUNCTION 2 brin_bloom_add_value(internal, internal, internal, internal),
    FUNCTION 3 brin_bloom_consistent(internal, internal, internal, int),
    FUNCTION 4 brin_bloom_union(internal, internal, internal),
    FUNCTION 5 brin_bloom_options(internal),
    FUNCTION 11 typeid_hash(typeid);
-- }

-- Making TypeIDs

CREATE OR REPLACE FUNCTION typeid_new(prefix text) RETURNS typeid
    AS 'MODULE_PATHNAME', 'idgen_typeid_new' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION typeid_new(text) IS 'new TypeID, whose UUID is above all earlier ones';

CREATE OR REPLACE FUNCTION typeid_generate(prefix text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_typeid_generate' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION typeid_generate(text) IS 'typeid_new, as text';

CREATE OR REPLACE FUNCTION typeid_encode(prefix text, uuid uuid) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_typeid_encode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_encode(text, uuid) IS 'a UUID as a TypeID';

CREATE OR REPLACE FUNCTION typeid_min(prefix text, at timestamptz) RETURNS typeid
    AS 'MODULE_PATHNAME', 'idgen_typeid_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_min(text, timestamptz) IS 'lowest TypeID of the given millisecond';

CREATE OR REPLACE FUNCTION typeid_max(prefix text, at timestamptz) RETURNS typeid
    AS 'MODULE_PATHNAME', 'idgen_typeid_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_max(text, timestamptz) IS 'highest TypeID of the given millisecond';

-- Reading them
--
-- Each of these takes text or a typeid. The server resolves a literal, or a parameter of no type,
-- to the one for text.

CREATE OR REPLACE FUNCTION typeid_decode(id text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_typeid_decode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_decode(text) IS 'UUID in a TypeID';

CREATE OR REPLACE FUNCTION typeid_decode(id typeid) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_stored_typeid_decode' LANGUAGE c
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_decode(typeid) IS 'UUID in a TypeID';

CREATE OR REPLACE FUNCTION typeid_decode(id text, prefix text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_typeid_decode_with_prefix' LANGUAGE c
    IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_decode(text, text) IS 'UUID in a TypeID that must have that prefix';

CREATE OR REPLACE FUNCTION typeid_decode(id typeid, prefix text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_stored_typeid_decode_with_prefix' LANGUAGE c
    IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_decode(typeid, text) IS 'UUID in a TypeID that must have that prefix';

CREATE OR REPLACE FUNCTION typeid_try_decode(id text, prefix text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_typeid_try_decode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_try_decode(text, text) IS
    'UUID in a TypeID with that prefix, or NULL for anything else';

CREATE OR REPLACE FUNCTION typeid_try_decode(id typeid, prefix text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_stored_typeid_try_decode' LANGUAGE c
    IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_try_decode(typeid, text) IS
    'UUID in a TypeID with that prefix, or NULL for anything else';

CREATE OR REPLACE FUNCTION typeid_prefix(id text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_typeid_prefix' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_prefix(text) IS 'prefix of a TypeID';

CREATE OR REPLACE FUNCTION typeid_prefix(id typeid) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_stored_typeid_prefix' LANGUAGE c
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_prefix(typeid) IS 'prefix of a TypeID';

CREATE OR REPLACE FUNCTION typeid_timestamp(id text) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'idgen_typeid_timestamp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_timestamp(text) IS 'time in a TypeID, or NULL if its UUID has none';

CREATE OR REPLACE FUNCTION typeid_timestamp(id typeid) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'idgen_stored_typeid_timestamp' LANGUAGE c
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_timestamp(typeid) IS 'time in a TypeID, or NULL if its UUID has none';

CREATE OR REPLACE FUNCTION typeid_is_valid(id text, prefix text DEFAULT NULL) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_typeid_is_valid' LANGUAGE c
    IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_is_valid(text, text) IS
    'whether it is a TypeID, with that prefix unless that is NULL';

CREATE OR REPLACE FUNCTION typeid_is_valid(id typeid, prefix text DEFAULT NULL) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_stored_typeid_is_valid' LANGUAGE c
    IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_is_valid(typeid, text) IS
    'whether it is a TypeID, with that prefix unless that is NULL';

-- Casts
--
-- Every type has one to text, on assignment. Those from text let a typeid column take what a text
-- column took: typeid_generate(), and the strings that some drivers send as varchar.

-- once 1.2 {
CREATE CAST (typeid AS uuid) WITH FUNCTION typeid_decode(typeid) AS ASSIGNMENT;
CREATE CAST (text AS typeid) WITH INOUT AS ASSIGNMENT;
CREATE CAST (varchar AS typeid) WITH INOUT AS ASSIGNMENT;
-- }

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
