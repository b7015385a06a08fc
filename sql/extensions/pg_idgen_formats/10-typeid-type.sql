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

