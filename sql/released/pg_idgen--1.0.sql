\echo Use "CREATE EXTENSION pg_idgen" to load this file. \quit

-- The extension has to own this schema, so that dumps and DROP EXTENSION take the counters along,
-- and an extension cannot own the schema that it is installed in.
DO $$
BEGIN
    IF pg_catalog.to_regnamespace('idgen') IS NOT NULL THEN
        RAISE duplicate_schema USING
            MESSAGE = 'schema "idgen" already exists',
            DETAIL = 'pg_idgen creates that schema itself, for its catalogs and counters.',
            HINT = 'Drop or rename it. To give the functions a schema of their own, '
                   'use another name, as in CREATE EXTENSION pg_idgen SCHEMA ids.';
    END IF;
END
$$;

CREATE SCHEMA idgen;
COMMENT ON SCHEMA idgen IS 'catalogs, counters and administration of pg_idgen';
GRANT USAGE ON SCHEMA idgen TO PUBLIC;
-- With the grant option, a database owner can restore a dump that holds grants.
GRANT CREATE ON SCHEMA idgen TO pg_database_owner WITH GRANT OPTION;

CREATE FUNCTION idgen.relation_name(kind text, name text) RETURNS name
    AS 'MODULE_PATHNAME', 'idgen_relation_name' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.relation_name IS
    'name, in schema idgen, of the counter of a segment or snowflake, or the table of a key';

CREATE FUNCTION idgen.defaults(
    OUT classid regclass, OUT objid oid, OUT objsubid int, OUT kind text, OUT name text,
    OUT function regproc, OUT is_whole boolean) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_defaults' LANGUAGE c STABLE PARALLEL SAFE ROWS 100;
COMMENT ON FUNCTION idgen.defaults IS
    'every generator and key that the default of a column or domain names';

-- UUIDs (RFC 9562)

CREATE FUNCTION uuid_v1() RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v1' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v1() IS 'new version 1 UUID, with a random node';

CREATE FUNCTION uuid_v4() RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v4' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v4() IS 'new version 4 (random) UUID';

CREATE FUNCTION uuid_v6() RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v6' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v6() IS 'new version 6 UUID, above all earlier ones';

CREATE FUNCTION uuid_v7() RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v7' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7() IS 'new version 7 UUID, above all earlier ones';

CREATE FUNCTION uuid_v7_at(at timestamptz) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v7_at' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7_at(at timestamptz) IS 'random version 7 UUID in the given millisecond';

CREATE FUNCTION uuid_v7_min(at timestamptz) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v7_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7_min(at timestamptz) IS 'lowest version 7 UUID of the given millisecond';

CREATE FUNCTION uuid_v7_max(at timestamptz) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v7_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7_max(at timestamptz) IS
    'highest version 7 UUID of the given millisecond';

CREATE FUNCTION uuid_timestamp(id uuid) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'idgen_uuid_timestamp' LANGUAGE c
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION uuid_timestamp(id uuid) IS 'time in a UUID of version 1, 6 or 7, else NULL';

CREATE FUNCTION uuid_version(id uuid) RETURNS int
    AS 'MODULE_PATHNAME', 'idgen_uuid_version' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION uuid_version(id uuid) IS 'version of a UUID, or NULL if its variant has none';

CREATE FUNCTION uuid_v1_to_v6(id uuid) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v1_to_v6' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v1_to_v6(id uuid) IS 'version 6 UUID with the same fields';

CREATE FUNCTION uuid_v6_to_v1(id uuid) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v6_to_v1' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v6_to_v1(id uuid) IS 'version 1 UUID with the same fields';

-- The type ulid
--
-- A ulid is stored as a uuid is, and has the same order. So all but its text is the server's own
-- code for uuid, declared again in LANGUAGE internal, and the casts between the two do no work.

CREATE TYPE ulid;

CREATE FUNCTION ulid_in(cstring) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_in(cstring) IS 'I/O';

CREATE FUNCTION ulid_out(ulid) RETURNS cstring
    AS 'MODULE_PATHNAME', 'idgen_ulid_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_out(ulid) IS 'I/O';

CREATE FUNCTION ulid_recv(internal) RETURNS ulid
    AS 'uuid_recv' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_recv(internal) IS 'I/O';

CREATE FUNCTION ulid_send(ulid) RETURNS bytea
    AS 'uuid_send' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_send(ulid) IS 'I/O';

CREATE TYPE ulid (
    INPUT = ulid_in, OUTPUT = ulid_out, RECEIVE = ulid_recv, SEND = ulid_send,
    INTERNALLENGTH = 16, ALIGNMENT = char, STORAGE = plain);
COMMENT ON TYPE ulid IS '128-bit identifier that sorts by time, written as 26 characters';

-- Making and reading ULIDs

CREATE FUNCTION ulid() RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid() IS 'new ULID, above all earlier ones';

CREATE FUNCTION ulid_random() RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_random' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_random() IS 'new ULID with all 80 bits after the time random';

CREATE FUNCTION ulid_at(at timestamptz) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_at' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_at(at timestamptz) IS 'random ULID in the given millisecond';

CREATE FUNCTION ulid_min(at timestamptz) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_min(at timestamptz) IS 'lowest ULID of the given millisecond';

CREATE FUNCTION ulid_max(at timestamptz) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_max(at timestamptz) IS 'highest ULID of the given millisecond';

CREATE FUNCTION ulid_timestamp(id ulid) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'idgen_ulid_timestamp' LANGUAGE c
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_timestamp(id ulid) IS 'time in a ULID';

-- Casts

CREATE FUNCTION ulid_from_bytea(bytea) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_from_bytea' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_from_bytea(bytea) IS 'convert 16 bytes to ulid';

CREATE CAST (uuid AS ulid) WITHOUT FUNCTION AS ASSIGNMENT;
CREATE CAST (ulid AS uuid) WITHOUT FUNCTION AS ASSIGNMENT;
CREATE CAST (bytea AS ulid) WITH FUNCTION ulid_from_bytea(bytea);
CREATE CAST (ulid AS bytea) WITH FUNCTION ulid_send(ulid);
CREATE CAST (ulid AS timestamptz) WITH FUNCTION ulid_timestamp(ulid);

-- Comparison

CREATE FUNCTION ulid_eq(ulid, ulid) RETURNS boolean
    AS 'uuid_eq' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_eq(ulid, ulid) IS 'implementation of = operator';

CREATE FUNCTION ulid_ne(ulid, ulid) RETURNS boolean
    AS 'uuid_ne' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_ne(ulid, ulid) IS 'implementation of <> operator';

CREATE FUNCTION ulid_lt(ulid, ulid) RETURNS boolean
    AS 'uuid_lt' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_lt(ulid, ulid) IS 'implementation of < operator';

CREATE FUNCTION ulid_le(ulid, ulid) RETURNS boolean
    AS 'uuid_le' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_le(ulid, ulid) IS 'implementation of <= operator';

CREATE FUNCTION ulid_gt(ulid, ulid) RETURNS boolean
    AS 'uuid_gt' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_gt(ulid, ulid) IS 'implementation of > operator';

CREATE FUNCTION ulid_ge(ulid, ulid) RETURNS boolean
    AS 'uuid_ge' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_ge(ulid, ulid) IS 'implementation of >= operator';

CREATE OPERATOR = (
    LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_eq, COMMUTATOR = =, NEGATOR = <>,
    RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES);
COMMENT ON OPERATOR = (ulid, ulid) IS 'equal';

CREATE OPERATOR <> (
    LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_ne, COMMUTATOR = <>, NEGATOR = =,
    RESTRICT = neqsel, JOIN = neqjoinsel);
COMMENT ON OPERATOR <> (ulid, ulid) IS 'not equal';

CREATE OPERATOR < (
    LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_lt, COMMUTATOR = >, NEGATOR = >=,
    RESTRICT = scalarltsel, JOIN = scalarltjoinsel);
COMMENT ON OPERATOR < (ulid, ulid) IS 'less than';

CREATE OPERATOR <= (
    LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_le, COMMUTATOR = >=, NEGATOR = >,
    RESTRICT = scalarlesel, JOIN = scalarlejoinsel);
COMMENT ON OPERATOR <= (ulid, ulid) IS 'less than or equal';

CREATE OPERATOR > (
    LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_gt, COMMUTATOR = <, NEGATOR = <=,
    RESTRICT = scalargtsel, JOIN = scalargtjoinsel);
COMMENT ON OPERATOR > (ulid, ulid) IS 'greater than';

CREATE OPERATOR >= (
    LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_ge, COMMUTATOR = <=, NEGATOR = <,
    RESTRICT = scalargesel, JOIN = scalargejoinsel);
COMMENT ON OPERATOR >= (ulid, ulid) IS 'greater than or equal';

CREATE FUNCTION ulid_smaller(ulid, ulid) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_smaller' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_smaller(ulid, ulid) IS 'smaller of two';

CREATE FUNCTION ulid_larger(ulid, ulid) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_larger' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_larger(ulid, ulid) IS 'larger of two';

CREATE AGGREGATE min(ulid) (
    SFUNC = ulid_smaller, STYPE = ulid, COMBINEFUNC = ulid_smaller, SORTOP = <, PARALLEL = SAFE);
COMMENT ON AGGREGATE min(ulid) IS 'lowest of all input values';

CREATE AGGREGATE max(ulid) (
    SFUNC = ulid_larger, STYPE = ulid, COMBINEFUNC = ulid_larger, SORTOP = >, PARALLEL = SAFE);
COMMENT ON AGGREGATE max(ulid) IS 'highest of all input values';

-- Indexes

CREATE FUNCTION ulid_cmp(ulid, ulid) RETURNS int
    AS 'uuid_cmp' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_cmp(ulid, ulid) IS 'less-equal-greater';

CREATE FUNCTION ulid_sortsupport(internal) RETURNS void
    AS 'uuid_sortsupport' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_sortsupport(internal) IS 'sort support, with abbreviated keys';

CREATE OPERATOR CLASS ulid_ops DEFAULT FOR TYPE ulid USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 ulid_cmp(ulid, ulid),
    FUNCTION 2 ulid_sortsupport(internal),
    FUNCTION 4 btequalimage(oid);  -- allows deduplication

-- Skip scans arrived in 18.
DO $$
BEGIN
    IF pg_catalog.current_setting('server_version_num')::int >= 180000 THEN
        CREATE FUNCTION ulid_skipsupport(internal) RETURNS void
            AS 'uuid_skipsupport' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
        COMMENT ON FUNCTION ulid_skipsupport(internal) IS 'skip support';
        ALTER OPERATOR FAMILY ulid_ops USING btree
            ADD FUNCTION 6 (ulid, ulid) ulid_skipsupport(internal);
    END IF;
END
$$;

CREATE FUNCTION ulid_hash(ulid) RETURNS int
    AS 'uuid_hash' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_hash(ulid) IS 'hash';

CREATE FUNCTION ulid_hash_extended(ulid, bigint) RETURNS bigint
    AS 'uuid_hash_extended' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_hash_extended(ulid, bigint) IS 'hash with a seed';

CREATE OPERATOR CLASS ulid_ops DEFAULT FOR TYPE ulid USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 ulid_hash(ulid),
    FUNCTION 2 ulid_hash_extended(ulid, bigint);

CREATE OPERATOR CLASS ulid_minmax_ops DEFAULT FOR TYPE ulid USING brin AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 brin_minmax_opcinfo(internal),
    FUNCTION 2 brin_minmax_add_value(internal, internal, internal, internal),
    FUNCTION 3 brin_minmax_consistent(internal, internal, internal),
    FUNCTION 4 brin_minmax_union(internal, internal, internal);

CREATE OPERATOR CLASS ulid_minmax_multi_ops FOR TYPE ulid USING brin AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 brin_minmax_multi_opcinfo(internal),
    FUNCTION 2 brin_minmax_multi_add_value(internal, internal, internal, internal),
    FUNCTION 3 brin_minmax_multi_consistent(internal, internal, internal, int),
    FUNCTION 4 brin_minmax_multi_union(internal, internal, internal),
    FUNCTION 5 brin_minmax_multi_options(internal),
    FUNCTION 11 brin_minmax_multi_distance_uuid(internal, internal);

CREATE OPERATOR CLASS ulid_bloom_ops FOR TYPE ulid USING brin AS
    OPERATOR 1 =,
    FUNCTION 1 brin_bloom_opcinfo(internal),
    FUNCTION 2 brin_bloom_add_value(internal, internal, internal, internal),
    FUNCTION 3 brin_bloom_consistent(internal, internal, internal, int),
    FUNCTION 4 brin_bloom_union(internal, internal, internal),
    FUNCTION 5 brin_bloom_options(internal),
    FUNCTION 11 ulid_hash(ulid);


-- Views and SQL function bodies bind their names now. Whoever may create objects in the extension's
-- schema could have put an operator there that matches better than the built-in one. So from here
-- to the end of the script that schema is off the path, and its objects are named in full.
SET LOCAL search_path = pg_catalog, pg_temp;

--
-- What both kinds of generator share
--

CREATE FUNCTION idgen.counter(kind text, name text) RETURNS regclass
    AS 'MODULE_PATHNAME', 'idgen_counter' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.counter IS 'counter of a segment or snowflake, or null if it has none';

-- A comment is its owner's to spoil, and that must not break a view for everybody else.
CREATE FUNCTION idgen.commented_definition(template anyelement, counter regclass)
    RETURNS anyelement LANGUAGE plpgsql STABLE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    template := json_populate_record(template, obj_description(counter, 'pg_class')::json);
    PERFORM idgen.check_definition(template);
    RETURN template;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION idgen.commented_definition IS
    'internal: copy of a generator''s definition that its counter''s comment holds';

CREATE FUNCTION idgen.shared_memory(OUT generators bigint, OUT bytes bigint)
    AS 'MODULE_PATHNAME', 'idgen_shared_memory' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.shared_memory IS
    'free the shared memory of dropped generators, and report what the rest take';

CREATE FUNCTION idgen.node_id() RETURNS int
    AS 'MODULE_PATHNAME', 'idgen_node_id' LANGUAGE c VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen.node_id IS 'node number that this connection puts in Snowflake IDs';

--
-- Segments
--

CREATE TABLE idgen.segments (
    biz_tag     text COLLATE "C" PRIMARY KEY,
    step        bigint NOT NULL DEFAULT 1000,
    start       bigint NOT NULL DEFAULT 1,
    max_value   bigint,
    delta       bigint NOT NULL DEFAULT 1,
    remainder   bigint NOT NULL DEFAULT 0,
    max_step    bigint NOT NULL DEFAULT 1000000,
    prefetch_at float8 NOT NULL DEFAULT 0.1,
    cache       bigint NOT NULL DEFAULT 1,
    source      text,
    description text
);
COMMENT ON TABLE idgen.segments IS 'definitions of segment tags';
SELECT pg_catalog.pg_extension_config_dump(
    'idgen.segments', 'WHERE idgen.counter(''segment'', biz_tag) IS NOT NULL');

-- Anybody may insert, as a restore does, and the trigger lets only the counter's owner through.
GRANT SELECT, INSERT ON idgen.segments TO PUBLIC;

CREATE FUNCTION idgen.check_definition(idgen.segments) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_check_segment' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.check_definition(idgen.segments) IS
    'internal: raise an error if a tag''s options make no sense';

CREATE FUNCTION idgen.store_segment() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_store_segment' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.store_segment IS
    'internal: check a tag''s definition and put it into effect';
CREATE TRIGGER store BEFORE INSERT OR UPDATE ON idgen.segments
    FOR EACH ROW EXECUTE FUNCTION idgen.store_segment();
ALTER TABLE idgen.segments ENABLE ALWAYS TRIGGER store;

CREATE FUNCTION @extschema@.segment_create(
    tag text, step bigint = 1000, start bigint = 1, max_value bigint = NULL, delta bigint = 1,
    remainder bigint = 0, max_step bigint = 1000000, prefetch_at float8 = 0.1, cache bigint = 1,
    source text = NULL, if_not_exists boolean = false, description text = NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_create(
    text, bigint, bigint, bigint, bigint, bigint, bigint, float8, bigint, text, boolean, text) IS
    'create a segment tag';

CREATE FUNCTION @extschema@.segment_alter(
    tag text, step bigint = NULL, max_value bigint = NULL, delta bigint = NULL,
    remainder bigint = NULL, max_step bigint = NULL, prefetch_at float8 = NULL, cache bigint = NULL,
    source text = NULL, description text = NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_alter(
    text, bigint, bigint, bigint, bigint, bigint, float8, bigint, text, text) IS
    'change the given options of a segment tag';

CREATE FUNCTION @extschema@.segment_drop(
    tag text, if_exists boolean = false, force boolean = false) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_drop(text, boolean, boolean) IS
    'drop a segment tag and its counter';

CREATE FUNCTION @extschema@.segment_grant(tag text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_grant(text, text) IS
    'let a role, or public, draw from a segment tag';

CREATE FUNCTION @extschema@.segment_revoke(tag text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_revoke(text, text) IS
    'take away the right to draw from a segment tag';

CREATE FUNCTION @extschema@.segment_next(tag text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_next(text) IS 'next ID of a segment tag';

CREATE FUNCTION @extschema@.segment_currval(tag text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_currval(text) IS
    'last ID that this connection drew from a segment tag';

CREATE FUNCTION @extschema@.segment_batch(tag text, count bigint) RETURNS SETOF bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_batch(text, bigint) IS 'next IDs of a segment tag';

CREATE FUNCTION @extschema@.segment_reserve(
    tag text, count bigint, above bigint = NULL,
    OUT first_id bigint, OUT last_id bigint, OUT delta bigint)
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_reserve(text, bigint, bigint) IS
    'durable range of IDs for a client or another server';

CREATE FUNCTION @extschema@.segment_advance(tag text, past bigint) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_advance(text, bigint) IS
    'make every later ID of a segment tag come above this one';

CREATE VIEW idgen.segment_definitions AS
SELECT s.*, idgen.counter('segment', s.biz_tag) AS counter
FROM idgen.segments s
WHERE idgen.counter('segment', s.biz_tag) IS NOT NULL
UNION ALL
SELECT d.*, c.oid::regclass
FROM (SELECT oid, relname FROM pg_catalog.pg_class
      WHERE relnamespace = 'idgen'::regnamespace AND relkind = 'S' AND relname LIKE 'seg\_%'
      EXCEPT
      SELECT idgen.counter('segment', biz_tag), idgen.relation_name('segment', biz_tag)
      FROM idgen.segments) c,
     idgen.commented_definition(NULL::idgen.segments, c.oid) d
WHERE CASE WHEN length(d.biz_tag) BETWEEN 1 AND 128
           THEN idgen.relation_name('segment', d.biz_tag) = c.relname END;
COMMENT ON VIEW idgen.segment_definitions IS
    'segment tags in effect, with those whose rows a schema-only dump left out';

CREATE FUNCTION idgen.segment_state(
    tag text, OUT max_id bigint, OUT current_step bigint, OUT update_time timestamptz,
    OUT current_first bigint, OUT current_last bigint, OUT next_first bigint, OUT next_last bigint,
    OUT ids_left bigint, OUT refills bigint, OUT stalls bigint, OUT last_id bigint,
    OUT source_error text)
    AS 'MODULE_PATHNAME', 'idgen_segment_state' LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen.segment_state IS 'internal: live columns of idgen.segment_status';

CREATE VIEW idgen.segment_status AS
SELECT d.biz_tag, d.counter, s.max_id, d.step, coalesce(s.current_step, d.step) AS current_step,
       d.delta, d.remainder, d.description, s.update_time,
       s.current_first, s.current_last, s.next_first, s.next_last, s.ids_left, s.refills, s.stalls,
       CASE WHEN s.last_id >= coalesce(d.max_value, 9223372036854775807) THEN 1
            WHEN s.last_id < d.start THEN 0
            ELSE (s.last_id::numeric - d.start + 1)::float8
                 / (coalesce(d.max_value, 9223372036854775807)::numeric - d.start + 1)::float8
       END AS share_used,
       d.source, s.source_error
FROM idgen.segment_definitions d, idgen.segment_state(d.biz_tag) s;
COMMENT ON VIEW idgen.segment_status IS 'each segment tag''s counter, ring and refills';

GRANT SELECT ON idgen.segment_definitions, idgen.segment_status TO PUBLIC;

--
-- Snowflake
--

CREATE TABLE idgen.snowflakes (
    generator         text COLLATE "C" PRIMARY KEY,
    layout            text NOT NULL DEFAULT 'default',
    on_clock_rollback text NOT NULL DEFAULT 'offset',
    max_wait          interval NOT NULL DEFAULT '5 s',
    max_drift         interval,
    reserve_ahead     interval NOT NULL DEFAULT '1 s',
    spread            boolean NOT NULL DEFAULT true,
    cached            boolean NOT NULL DEFAULT false,
    ring_size         bigint NOT NULL DEFAULT 8,
    refill_below      float8 NOT NULL DEFAULT 0.5,
    refresh_after     interval NOT NULL DEFAULT '2 s',
    description       text
);
COMMENT ON TABLE idgen.snowflakes IS 'definitions of Snowflake generators, other than default';
SELECT pg_catalog.pg_extension_config_dump(
    'idgen.snowflakes', 'WHERE idgen.counter(''snowflake'', generator) IS NOT NULL');
GRANT SELECT, INSERT ON idgen.snowflakes TO PUBLIC;

CREATE FUNCTION idgen.check_definition(idgen.snowflakes) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_check_snowflake' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.check_definition(idgen.snowflakes) IS
    'internal: raise an error if a Snowflake generator''s options make no sense';

CREATE FUNCTION idgen.store_snowflake() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_store_snowflake' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.store_snowflake IS
    'internal: check a Snowflake generator''s definition and put it into effect';
CREATE TRIGGER store BEFORE INSERT OR UPDATE ON idgen.snowflakes
    FOR EACH ROW EXECUTE FUNCTION idgen.store_snowflake();
ALTER TABLE idgen.snowflakes ENABLE ALWAYS TRIGGER store;

CREATE SEQUENCE idgen.snow_default MINVALUE 0 START 1;
COMMENT ON SEQUENCE idgen.snow_default IS 'counter of the default Snowflake generator';
SELECT pg_catalog.pg_extension_config_dump('idgen.snow_default', '');
GRANT USAGE ON SEQUENCE idgen.snow_default TO PUBLIC;
-- So that a database's owner can dump and restore it.
GRANT SELECT, UPDATE ON SEQUENCE idgen.snow_default TO pg_database_owner;

CREATE FUNCTION @extschema@.snowflake_create(
    generator text, layout text = 'default', on_clock_rollback text = 'offset',
    max_wait interval = '5 s', max_drift interval = NULL, reserve_ahead interval = '1 s',
    spread boolean = true, cached boolean = false, ring_size bigint = 8, refill_below float8 = 0.5,
    refresh_after interval = '2 s', if_not_exists boolean = false, description text = NULL)
    RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_create(
    text, text, text, interval, interval, interval, boolean, boolean, bigint, float8, interval,
    boolean, text) IS 'create a Snowflake generator';

CREATE FUNCTION @extschema@.snowflake_alter(
    generator text, on_clock_rollback text = NULL, max_wait interval = NULL,
    max_drift interval = NULL, reserve_ahead interval = NULL, spread boolean = NULL,
    cached boolean = NULL, ring_size bigint = NULL, refill_below float8 = NULL,
    refresh_after interval = NULL, description text = NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_alter(
    text, text, interval, interval, interval, boolean, boolean, bigint, float8, interval, text) IS
    'change the given options of a Snowflake generator';

CREATE FUNCTION @extschema@.snowflake_drop(
    generator text, if_exists boolean = false, force boolean = false) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_drop(text, boolean, boolean) IS
    'drop a Snowflake generator and its counter';

CREATE FUNCTION @extschema@.snowflake_grant(generator text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_grant(text, text) IS
    'let a role, or public, draw from a Snowflake generator';

CREATE FUNCTION @extschema@.snowflake_revoke(generator text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_revoke(text, text) IS
    'take away the right to draw from a Snowflake generator';

CREATE FUNCTION @extschema@.snowflake_nextval(generator text = 'default') RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_nextval(text) IS 'next ID of a Snowflake generator';

CREATE FUNCTION @extschema@.snowflake_currval(generator text = 'default') RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_currval(text) IS
    'last ID that this connection drew from a Snowflake generator';

CREATE FUNCTION @extschema@.snowflake_batch(
    count bigint, generator text = 'default') RETURNS SETOF bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_batch(bigint, text) IS
    'next IDs of a Snowflake generator';

CREATE FUNCTION @extschema@.snowflake_advance(
    generator text, past bigint, force boolean = false) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_advance(text, bigint, boolean) IS
    'make every later ID of a Snowflake generator come above this one';

CREATE FUNCTION @extschema@.snowflake_layout(generator text) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_layout(text) IS 'layout of a Snowflake generator';

CREATE FUNCTION @extschema@.snowflake_decode(
    id bigint, layout text = 'default', OUT created_at timestamptz, OUT node int,
    OUT datacenter int, OUT worker int, OUT sequence int, OUT rollbacks int)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_decode(bigint, text) IS 'fields of a Snowflake ID';

CREATE FUNCTION @extschema@.snowflake_compose(
    created_at timestamptz, node bigint, sequence bigint = 0, layout text = 'default')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_compose(timestamptz, bigint, bigint, text) IS
    'Snowflake ID with these fields';

CREATE FUNCTION @extschema@.snowflake_timestamp(
    id bigint, layout text = 'default') RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_timestamp(bigint, text) IS 'time in a Snowflake ID';

CREATE FUNCTION @extschema@.snowflake_min(at timestamptz, layout text = 'default') RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_min(timestamptz, text) IS
    'lowest Snowflake ID of the tick that holds this time';

CREATE FUNCTION @extschema@.snowflake_max(at timestamptz, layout text = 'default') RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_max(timestamptz, text) IS
    'highest Snowflake ID of the tick that holds this time';

CREATE VIEW idgen.snowflake_definitions AS
SELECT s.*, idgen.counter('snowflake', s.generator) AS counter
FROM (SELECT * FROM idgen.snowflakes
      UNION ALL
      SELECT 'default', 'default', 'offset', '5 s', NULL, '1 s', true, false, 8, 0.5, '2 s', NULL) s
WHERE idgen.counter('snowflake', s.generator) IS NOT NULL
UNION ALL
SELECT d.*, c.oid::regclass
FROM (SELECT oid, relname FROM pg_catalog.pg_class
      WHERE relnamespace = 'idgen'::regnamespace AND relkind = 'S' AND relname LIKE 'snow\_%'
      EXCEPT
      SELECT idgen.counter('snowflake', generator), idgen.relation_name('snowflake', generator)
      FROM idgen.snowflakes) c,
     idgen.commented_definition(NULL::idgen.snowflakes, c.oid) d
WHERE CASE WHEN length(d.generator) BETWEEN 1 AND 128
           THEN idgen.relation_name('snowflake', d.generator) = c.relname END;
COMMENT ON VIEW idgen.snowflake_definitions IS
    'Snowflake generators in effect, with default and those whose rows a schema-only dump left out';

CREATE FUNCTION idgen.snowflake_state(
    definition idgen.snowflake_definitions, OUT node int, OUT expires_at timestamptz,
    OUT mark bigint, OUT lead interval, OUT rollbacks bigint, OUT waits bigint,
    OUT ring_fill bigint)
    AS 'MODULE_PATHNAME', 'idgen_snowflake_state' LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen.snowflake_state IS 'internal: live columns of idgen.snowflake_status';

CREATE VIEW idgen.snowflake_status AS
SELECT d.generator, d.layout, d.counter, s.node, s.expires_at, s.mark, s.lead, s.rollbacks, s.waits,
       s.ring_fill
FROM idgen.snowflake_definitions d, idgen.snowflake_state(d) s;
COMMENT ON VIEW idgen.snowflake_status IS 'each Snowflake generator''s lead, rollbacks and waits';

GRANT SELECT ON idgen.snowflake_definitions, idgen.snowflake_status TO PUBLIC;

--
-- Remote sources of ranges
--

-- The wrappers have no handlers: their servers only hold addresses, credentials and grants.

CREATE FUNCTION idgen.redis_validator(options text[], catalog oid) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_redis_validator' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.redis_validator IS 'internal: check the options of a Redis source';

CREATE FOREIGN DATA WRAPPER idgen_redis VALIDATOR idgen.redis_validator;
COMMENT ON FOREIGN DATA WRAPPER idgen_redis IS 'Redis as a source of ranges for segment tags';

CREATE FUNCTION idgen.postgres_validator(options text[], catalog oid) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_postgres_validator' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.postgres_validator IS 'internal: check the options of a hub';

CREATE FOREIGN DATA WRAPPER idgen_postgres VALIDATOR idgen.postgres_validator;
COMMENT ON FOREIGN DATA WRAPPER idgen_postgres IS
    'another PostgreSQL server as a source of ranges for segment tags';

CREATE FUNCTION idgen.source_init(tag text, past bigint = 0) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_source_init' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.source_init IS
    'create the Redis key of a segment tag, or move it forward';

--
-- The node registry: a member's side
--

CREATE FUNCTION idgen.registry_nodes(
    OUT node int, OUT name text, OUT assignment text, OUT live boolean,
    OUT last_report timestamptz, OUT horizon timestamptz) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_registry_nodes' LANGUAGE c VOLATILE PARALLEL RESTRICTED ROWS 10;
COMMENT ON FUNCTION idgen.registry_nodes IS 'internal: rows of idgen.nodes';

CREATE VIEW idgen.nodes AS
SELECT node, name, assignment, live, last_report, horizon FROM idgen.registry_nodes();
COMMENT ON VIEW idgen.nodes IS 'node numbers in this server''s registry, and their holders';
GRANT SELECT ON idgen.nodes TO PUBLIC;

CREATE FUNCTION idgen.node_release(name text) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_node_release' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.node_release IS 'free the node number of a server that is gone for good';
REVOKE EXECUTE ON FUNCTION idgen.node_release FROM PUBLIC;

CREATE FUNCTION idgen.registry_status(
    OUT state text, OUT problem text, OUT clock_skew interval, OUT last_report timestamptz)
    AS 'MODULE_PATHNAME', 'idgen_registry_status' LANGUAGE c VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen.registry_status IS
    'how this server stands with its node registry; all null if it has none';

--
-- The node registry: a hub's side
--
-- Members of any release call these functions, with times in microseconds since 1970. They run with
-- the member's rights, which must include INSERT and UPDATE on the table.
--

CREATE TABLE idgen.node_records (
    node         int PRIMARY KEY CHECK (node >= 0),
    name         text COLLATE "C" NOT NULL,
    assignment   text NOT NULL,
    last_report  timestamptz NOT NULL,
    horizon      timestamptz NOT NULL,
    holder       bigint NOT NULL,
    place        bigint NOT NULL,
    steady_since timestamptz NOT NULL,
    version      bigint NOT NULL,
    written_at   timestamptz NOT NULL,
    -- The holder is live while this process has the advisory lock of this session.
    pid          int,
    session      int
);
COMMENT ON TABLE idgen.node_records IS 'node numbers of the servers that have this hub as registry';
SELECT pg_catalog.pg_extension_config_dump('idgen.node_records', '');
GRANT SELECT ON idgen.node_records TO PUBLIC;
-- So that a database's owner can restore it, and admit members.
GRANT INSERT, UPDATE ON idgen.node_records TO pg_database_owner WITH GRANT OPTION;

CREATE FUNCTION idgen.registry_attach(session int, timeout_ms int) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pg_is_in_recovery() THEN
        RAISE 'the hub is a standby' USING ERRCODE = 'read_only_sql_transaction';
    END IF;
    -- A horizon that was acknowledged must outlive a crash or a failover of the hub.
    IF current_setting('synchronous_commit') IN ('off', 'local') THEN
        SET synchronous_commit = on;
    END IF;
    SET default_transaction_isolation = 'read committed';
    -- The kernel would keep the connection of a frozen member open.
    PERFORM set_config('idle_session_timeout', timeout_ms::text, false);
    -- A member soon gives up and connects again, which a backend that waits would never notice.
    SET lock_timeout = '3 s';
    PERFORM pg_advisory_lock_shared(x'69646765'::int, session);
END
$$;
COMMENT ON FUNCTION idgen.registry_attach IS 'begin a member''s session with this hub';

CREATE FUNCTION idgen.registry_read(
    own int, OUT clock bigint, OUT number int, OUT version bigint, OUT written_at bigint,
    OUT is_live boolean, OUT name text, OUT assignment text, OUT holder bigint, OUT place bigint,
    OUT last_report bigint, OUT steady_since bigint, OUT horizon bigint) RETURNS SETOF record
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH sessions AS MATERIALIZED (
        SELECT pid, objid::bigint AS session FROM pg_locks
        WHERE locktype = 'advisory' AND classid = x'69646765'::int::oid AND objsubid = 2 AND granted
    ), records AS (
        SELECT r.*, ((r.pid, r.session) IN (TABLE sessions)) IS TRUE AS is_live
        FROM idgen.node_records r
    )
    SELECT extract(epoch FROM statement_timestamp()) * 1000000, r.node, r.version,
           extract(epoch FROM r.written_at) * 1000000, r.is_live, r.name, r.assignment, r.holder,
           r.place, extract(epoch FROM r.last_report) * 1000000,
           extract(epoch FROM r.steady_since) * 1000000, extract(epoch FROM r.horizon) * 1000000
    FROM (SELECT) one LEFT JOIN records r ON own IS NULL OR r.is_live OR r.node = own
    ORDER BY r.node
$$;
COMMENT ON FUNCTION idgen.registry_read IS
    'this hub''s clock, with all records or else the live ones and the member''s own';

-- In two parts, since an interval is multiplied in floating point.
CREATE FUNCTION idgen.registry_time(microseconds bigint) RETURNS timestamptz
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN timestamptz 'epoch' + microseconds / 1000000 * interval '1 s'
                               + microseconds % 1000000 * interval '1 us';
COMMENT ON FUNCTION idgen.registry_time IS 'internal: instant so many microseconds after 1970';

CREATE FUNCTION idgen.registry_write(
    number int, seen_version bigint, session int, name text, assignment text, holder bigint,
    place bigint, last_report bigint, steady_since bigint, horizon bigint) RETURNS boolean
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    fresh idgen.node_records := ROW(
        number, name, assignment, idgen.registry_time(last_report), idgen.registry_time(horizon),
        holder, place, idgen.registry_time(steady_since), coalesce(seen_version, 0) + 1,
        statement_timestamp(), CASE WHEN session IS NOT NULL THEN pg_backend_pid() END, session);
BEGIN
    IF seen_version IS NULL THEN
        INSERT INTO idgen.node_records SELECT fresh.* ON CONFLICT DO NOTHING;
    ELSE
        UPDATE idgen.node_records r
        SET (node, name, assignment, last_report, horizon, holder, place, steady_since, version,
             written_at, pid, session) = ROW(fresh.*)
        WHERE r.node = number AND r.version = seen_version;
    END IF;
    RETURN FOUND;
END
$$;
COMMENT ON FUNCTION idgen.registry_write IS
    'add a member''s record, or replace the version that it saw; false if another came first';
-- Masking keys

CREATE FUNCTION idgen.key_create(
    name text, secret bytea DEFAULT NULL, if_not_exists boolean DEFAULT false,
    description text DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_key_create'
    LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.key_create IS
    'create a masking key from an AES secret or at random, or give an empty key its secret again';

CREATE FUNCTION idgen.key_drop(
    name text, if_exists boolean DEFAULT false, force boolean DEFAULT false) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_key_drop' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.key_drop IS 'drop a masking key; what it masked can no longer be decoded';

CREATE FUNCTION idgen.key_export(name text) RETURNS bytea
    AS 'MODULE_PATHNAME', 'idgen_key_export' LANGUAGE c STABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.key_export IS 'the secret of a masking key, for its owner only';

CREATE FUNCTION idgen.key_grant(name text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_key_grant'
    LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.key_grant IS
    'let a role, or public, use a masking key without seeing its secret';

CREATE FUNCTION idgen.key_revoke(name text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_key_revoke'
    LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.key_revoke IS 'take back the right to use a masking key';

CREATE FUNCTION idgen.key_replace_secret() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_key_replace_secret'
    LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.key_replace_secret IS
    'trigger on the table of a masking key: a restored secret replaces the present one';

CREATE FUNCTION idgen.key_of_table(relation regclass, OUT name text, OUT has_secret boolean)
    AS 'MODULE_PATHNAME', 'idgen_key_of_table' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.key_of_table IS 'the masking key that a table holds, or NULL';

CREATE VIEW idgen.keys AS
    SELECT k.name,
           pg_catalog.pg_get_userbyid(c.relowner) AS owner,
           k.has_secret,
           pg_catalog.obj_description(c.oid, 'pg_class') AS description,
           c.oid::pg_catalog.regclass AS relation
    FROM pg_catalog.pg_class AS c, idgen.key_of_table(c.oid) AS k
    WHERE c.relnamespace = 'idgen'::pg_catalog.regnamespace AND c.relkind = 'r'
      AND pg_catalog.starts_with(c.relname, 'key_') AND k.name IS NOT NULL;
COMMENT ON VIEW idgen.keys IS 'the masking keys, without their secrets';
GRANT SELECT ON idgen.keys TO PUBLIC;

-- Masking and short codes
--
-- What takes a key is STABLE: an index scan can use its result, yet no plan keeps it. The functions
-- with an alphabet are not strict, because a NULL alphabet stands for base 62.

CREATE FUNCTION @extschema@.id_mask(id bigint, key text, bits bigint DEFAULT 63) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.id_mask(bigint, text, bigint) IS
    'an ID of that many bits, permuted by FF1 under a masking key';

CREATE FUNCTION @extschema@.id_unmask(id bigint, key text, bits bigint DEFAULT 63) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.id_unmask(bigint, text, bigint) IS 'the inverse of id_mask';

CREATE FUNCTION @extschema@.base62_encode(id bigint, width bigint DEFAULT 0) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.base62_encode(bigint, bigint) IS
    'an ID in the digits 0-9A-Za-z, padded with zeros to a width';

CREATE FUNCTION @extschema@.base62_decode(code text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.base62_decode(text) IS 'the inverse of base62_encode';

CREATE FUNCTION @extschema@.short_code_encode(
    id bigint, key text, length bigint DEFAULT 7, alphabet text DEFAULT NULL) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.short_code_encode(bigint, text, bigint, text) IS
    'an ID as a code of that length, permuted by FF1 under a masking key';

CREATE FUNCTION @extschema@.short_code_decode(
    code text, key text, alphabet text DEFAULT NULL) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.short_code_decode(text, text, text) IS
    'the inverse of short_code_encode';

CREATE FUNCTION @extschema@.short_code_try_decode(
    code text, key text, alphabet text DEFAULT NULL) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.short_code_try_decode(text, text, text) IS
    'short_code_decode, but NULL for a malformed code';

CREATE FUNCTION @extschema@.short_code(
    tag text, key text, length bigint DEFAULT 7, alphabet text DEFAULT NULL) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10;
COMMENT ON FUNCTION @extschema@.short_code(text, text, bigint, text) IS
    'the short code of the next ID of a segment tag';


--
-- What the administration functions share
--
-- They all run with the caller's rights and a pinned search_path. Others may create functions in
-- schema idgen and in the extension's schema, so every call of a function there passes exactly the
-- declared types, which no overload can match better. That rules out polymorphic ones.
--

CREATE FUNCTION idgen.require_arguments(arguments jsonb) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    missing text := (SELECT min(key) FROM jsonb_each_text(arguments) WHERE value IS NULL);
BEGIN
    IF missing IS NOT NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = format('%s must not be null', missing);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen.require_arguments IS 'internal: refuse a null argument by its name';

CREATE FUNCTION idgen.shorten(value text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN length(value) > 128 THEN left(value, 128) || '...' ELSE value END;
COMMENT ON FUNCTION idgen.shorten IS 'internal: a user''s text, cut to fit in a message';

CREATE FUNCTION idgen.describe(kind text, name text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE kind WHEN 'segment' THEN 'segment tag' WHEN 'snowflake' THEN 'Snowflake generator'
                     ELSE 'masking key' END || ' "' || idgen.shorten(name) || '"';
COMMENT ON FUNCTION idgen.describe IS 'internal: a generator or key as messages name it';

CREATE FUNCTION idgen.owns(relation regclass) RETURNS boolean
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN (SELECT pg_has_role(relowner, 'USAGE') FROM pg_catalog.pg_class WHERE oid = relation);
COMMENT ON FUNCTION idgen.owns IS 'internal: does the caller have the rights of the owner?';

CREATE FUNCTION idgen.may_advance(counter regclass) RETURNS boolean
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN idgen.owns(counter)
        OR counter = 'idgen.snow_default'::regclass
           AND has_sequence_privilege('idgen.snow_default'::regclass, 'UPDATE');
COMMENT ON FUNCTION idgen.may_advance IS 'internal: may the caller advance this generator?';

CREATE FUNCTION idgen.table_family(root regclass) RETURNS SETOF oid
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 10
BEGIN ATOMIC
    WITH RECURSIVE family(relid) AS (
        SELECT root::oid
        UNION
        SELECT inhrelid FROM family JOIN pg_catalog.pg_inherits ON inhparent = relid)
    SELECT relid FROM family;
END;
COMMENT ON FUNCTION idgen.table_family IS 'internal: a table with all its partitions or children';

CREATE FUNCTION idgen.query_as_owner(relation regclass, query text) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'idgen_query_as_owner' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.query_as_owner IS
    'internal: run a query as a table''s owner, for a caller who may SET ROLE to that owner';

-- One table at a time, since a partition may have another owner than its parent.
CREATE FUNCTION idgen.query_each(tables oid[], query text) RETURNS SETOF bigint[]
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE ROWS 10
BEGIN ATOMIC
    SELECT idgen.query_as_owner(
        relid::regclass, format('WITH source AS (TABLE ONLY %s) %s', relid::regclass, query))
    FROM unnest(tables) relid
    WHERE NOT EXISTS (
        SELECT FROM pg_class WHERE oid = relid AND pg_is_other_temp_schema(relnamespace));
END;
COMMENT ON FUNCTION idgen.query_each IS
    'internal: run a query on each table, under the name "source", as that table''s owner';

CREATE FUNCTION idgen.highest_of_type(type_id oid, modifier int) RETURNS numeric
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    WITH RECURSIVE bases(id, typmod) AS (
        SELECT type_id, modifier
        UNION ALL
        SELECT t.typbasetype, t.typtypmod
        FROM bases JOIN pg_catalog.pg_type t ON t.oid = bases.id AND t.typtype = 'd')
    SELECT max(CASE id
        WHEN 'int2'::regtype THEN 32767
        WHEN 'int4'::regtype THEN 2147483647
        WHEN 'int8'::regtype THEN 9223372036854775807
        -- The modifier holds the precision, and the scale as an 11-bit signed number.
        WHEN 'numeric'::regtype THEN CASE WHEN typmod >= 4 THEN
            trunc(10::numeric ^ (((typmod - 4) >> 16) - (((typmod - 4) & 2047) # 1024) + 1024)) - 1
        END
        WHEN 'varchar'::regtype THEN
            CASE WHEN typmod - 4 BETWEEN 1 AND 18 THEN trunc(10::numeric ^ (typmod - 4)) - 1 END
        END)
    FROM bases;
END;
COMMENT ON FUNCTION idgen.highest_of_type IS
    'internal: the highest whole number of a type or domain, or null if it has no such limit';

CREATE FUNCTION idgen.invert_default(
    expression pg_node_tree, column_name name,
    OUT id_expression text, OUT is_permuted boolean, OUT capacity float8)
    AS 'MODULE_PATHNAME', 'idgen_invert_default' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.invert_default IS
    'internal: SQL that recovers the drawn ID from a column with this default, or null';

CREATE VIEW idgen.filled_columns AS
WITH draws AS MATERIALIZED (
    SELECT DISTINCT d.classid, d.objid, d.objsubid, d.kind, d.name, d.is_whole AND
           p.proname <> 'short_code' AS holds_id
    FROM idgen.defaults() d JOIN pg_catalog.pg_proc p ON p.oid = d.function
    WHERE d.kind <> 'key' AND p.proname IN ('segment_next', 'snowflake_nextval', 'short_code')),
columns AS (
    SELECT d.objid AS relid, d.objsubid AS attnum, d.kind, d.name, d.holds_id,
           e.adbin AS expression
    FROM draws d JOIN pg_catalog.pg_attrdef e ON (e.adrelid, e.adnum) = (d.objid, d.objsubid)
    WHERE d.classid = 'pg_catalog.pg_class'::regclass
    UNION ALL
    SELECT a.attrelid, a.attnum, d.kind, d.name, d.holds_id, t.typdefaultbin
    FROM draws d
    JOIN pg_catalog.pg_type t ON t.oid = d.objid
    JOIN pg_catalog.pg_attribute a ON a.atttypid = t.oid AND NOT a.atthasdef
    JOIN pg_catalog.pg_class r ON r.oid = a.attrelid AND r.relkind <> 'v'
    WHERE d.classid = 'pg_catalog.pg_type'::regclass)
SELECT c.kind, c.name, c.relid::regclass AS relation, a.attname AS column_name,
       a.atttypid AS type_id, a.atttypmod AS type_modifier, c.holds_id,
       i.id_expression, i.is_permuted, i.capacity
FROM columns c
JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (c.relid, c.attnum)
JOIN pg_catalog.pg_class r ON r.oid = c.relid
CROSS JOIN idgen.invert_default(c.expression, a.attname) i
WHERE r.relkind IN ('r', 'p', 'f', 'v') AND NOT pg_is_other_temp_schema(r.relnamespace);
COMMENT ON VIEW idgen.filled_columns IS
    'internal: columns whose own default, or whose domain''s, draws from a generator';
GRANT SELECT ON idgen.filled_columns TO PUBLIC;

CREATE FUNCTION idgen.highest_that_fits(filled idgen.filled_columns) RETURNS float8
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN greatest(1, least(1e19, CASE
        WHEN (filled).holds_id THEN
            least(1e19, idgen.highest_of_type((filled).type_id, (filled).type_modifier))::float8
        ELSE (filled).capacity - 1 END));
COMMENT ON FUNCTION idgen.highest_that_fits IS
    'internal: the highest ID that a column''s type, mask or short code can hold';

-- Someone who may not advance a generator can still find that there is no need to.
CREATE FUNCTION idgen.require_passed(kind text, name text, past bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF has_sequence_privilege(idgen.counter(kind, name), 'USAGE') THEN
        -- The status of a Snowflake generator has only its mark, which is above its next ID.
        IF past <= (CASE kind WHEN 'segment' THEN (idgen.segment_state(name)).last_id
                              ELSE @extschema@.snowflake_nextval(name) END) THEN
            RETURN;
        END IF;
    END IF;
    RAISE insufficient_privilege USING MESSAGE =
        format('must be owner of %s to advance it past %s', idgen.describe(kind, name), past);
END
$$;
COMMENT ON FUNCTION idgen.require_passed IS
    'internal: refuse unless the generator is already past this ID';

--
-- Plain sequences on several servers
--

CREATE FUNCTION idgen.interleave(sequence regclass, delta bigint, remainder bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    options pg_sequence;
    direction int;
    next_value numeric;
    start_value numeric;
BEGIN
    PERFORM idgen.require_arguments(
        jsonb_build_object('sequence', sequence, 'delta', delta, 'remainder', remainder));
    IF delta < 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('delta must be at least 1: %s', delta);
    ELSIF remainder NOT BETWEEN 0 AND delta - 1 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('remainder must be between 0 and %s: %s', delta - 1, remainder);
    END IF;

    SELECT * INTO options FROM pg_sequence WHERE seqrelid = sequence;
    IF NOT FOUND THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a sequence', sequence),
            HINT = 'pg_get_serial_sequence() finds that of a serial or identity column.';
    ELSIF (SELECT relnamespace FROM pg_class WHERE oid = sequence) = 'idgen'::regnamespace THEN
        RAISE wrong_object_type USING
            MESSAGE = format('%s is the counter of a generator', sequence),
            HINT = 'Give a tag its delta and remainder with segment_alter().';
    ELSIF options.seqcycle THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('sequence %s cycles, which would change its remainder', sequence),
            HINT = format('Run ALTER SEQUENCE %s NO CYCLE first.', sequence);
    END IF;

    -- First, because its lock keeps nextval() out between our reading and the restart. It also
    -- makes other connections discard the values that they have cached.
    direction := sign(options.seqincrement);
    EXECUTE format('ALTER SEQUENCE %s INCREMENT %s', sequence, direction * delta);
    EXECUTE format('SELECT last_value::numeric + $1 * is_called::int FROM %s', sequence)
        INTO next_value USING direction;

    -- The nearest value with the remainder, going in the sequence's direction.
    next_value := next_value
        + direction * mod(mod(direction * (remainder - next_value), delta) + delta, delta);
    IF next_value NOT BETWEEN options.seqmin AND options.seqmax THEN
        RAISE sequence_generator_limit_exceeded USING MESSAGE = format(
            'sequence %s has no value left with remainder %s of %s', sequence, remainder, delta);
    END IF;
    -- TRUNCATE ... RESTART IDENTITY goes back to the start, so that needs the remainder too.
    start_value := next_value - direction * delta
        * div(greatest(direction * (next_value - options.seqstart), 0), delta);
    EXECUTE format('ALTER SEQUENCE %s START %s RESTART %s', sequence, start_value, next_value);
    RETURN next_value;
END
$$;
COMMENT ON FUNCTION idgen.interleave IS
    'make a plain sequence yield only one remainder, beyond all it has given; returns its next';

--
-- Taking over from Leaf and TinyID
--

-- Spellings are compared by their letters and digits, so "BIZ_TAG", "Biz Tag" and "bizTag" are one.
CREATE FUNCTION idgen.import_column(from_table regclass, wanted text, is_required boolean)
    RETURNS text
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    names text[];
    expression text;
    -- In other encodings these numbers are letters, or parts of letters.
    space text :=
        CASE getdatabaseencoding() WHEN 'UTF8' THEN '[\s\u00a0\u3000\ufeff]' ELSE '\s' END;
BEGIN
    SELECT array_agg(quote_ident(attname) ORDER BY attnum),
           min(format(CASE coalesce(nullif(t.typbasetype, 0), t.oid)
                          WHEN 'numeric'::regtype THEN 'trim_scale(%I)::text'
                          WHEN 'bytea'::regtype THEN 'convert_from(%I, ''UTF8'')'
                          ELSE '%I::text' END, attname))
    INTO names, expression
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = from_table AND attnum > 0
      AND regexp_replace(lower(attname COLLATE "C"), '[\s_\u00a0\ufeff"`-]', '', 'g')
          = replace(wanted, '_', '');
    IF cardinality(names) > 1 THEN
        RAISE ambiguous_column USING
            MESSAGE = format('%s has more than one column "%s"', from_table, wanted),
            DETAIL = format('They are %s.', array_to_string(names, ' and '));
    ELSIF names IS NULL AND is_required THEN
        RAISE undefined_column USING MESSAGE = format('%s has no column "%s"', from_table, wanted),
            HINT = 'Format leaf needs biz_tag, max_id and step. '
                   'Format tinyid needs biz_type, max_id, step, delta and remainder.';
    END IF;
    -- Without the space around it, and null if nothing else is there.
    RETURN 'nullif(regexp_replace(' || expression || ' COLLATE "C", '
        || quote_literal(format('^%1$s+|%1$s+$', space)) || ', '''', ''g''), '''')';
END
$$;
COMMENT ON FUNCTION idgen.import_column IS
    'internal: SQL that reads a column of a Leaf or TinyID table as text, or null if it is absent';

-- An exponent is refused: a spreadsheet or a floating-point type has dropped digits by then.
CREATE FUNCTION idgen.import_number(tag text, column_name text, value text, lowest int)
    RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits text := CASE
        WHEN length(value) > 100 THEN NULL
        WHEN value ~ '^[0-9]{1,3}([, ''\u00a0\u202f][0-9]{3})+$|^[0-9]{1,3}(\.[0-9]{3}){2,}$'
            THEN regexp_replace(value, '[^0-9]', '', 'g')
        WHEN value ~ '^[0-9]{1,3}\.000$' THEN NULL  -- one, or one thousand?
        ELSE substring(value FROM '^([-+]?[0-9]+)(?:[.,]0*)?$') END;
    problem text := format('invalid %s for "%s": %s', column_name, idgen.shorten(tag),
                           coalesce(idgen.shorten(value), 'null'));
BEGIN
    IF value IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = problem;
    ELSIF digits IS NULL THEN
        RAISE invalid_text_representation USING MESSAGE = problem,
            DETAIL = 'It must be a whole number, with all its digits written out.';
    ELSIF digits::numeric < lowest THEN
        RAISE invalid_parameter_value USING MESSAGE = problem,
            DETAIL = format('It must be at least %s.', lowest);
    ELSIF digits::numeric > 9223372036854775807 THEN
        RAISE numeric_value_out_of_range USING MESSAGE = problem,
            DETAIL = 'It is out of range for type bigint.';
    END IF;
    RETURN digits;
END
$$;
COMMENT ON FUNCTION idgen.import_number IS 'internal: a number in a Leaf or TinyID table';

-- The table is read once, since a foreign one may be in use. Row security would hide tags.
CREATE FUNCTION idgen.import_rows(
    from_table regclass, is_leaf boolean, new_delta bigint, new_remainder bigint)
    RETURNS TABLE (tag text, last_id bigint, step bigint, delta bigint, remainder bigint,
                   description text)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET row_security = off SET extra_float_digits = 1 AS $$
DECLARE
    tag_column text := CASE WHEN is_leaf THEN 'biz_tag' ELSE 'biz_type' END;
    given record;
BEGIN
    FOR given IN EXECUTE format(
        'SELECT %s AS tag, %s AS max_id, %s AS step, %s AS delta, %s AS remainder, '
        '%s AS description FROM %s',
        idgen.import_column(from_table, tag_column, true),
        idgen.import_column(from_table, 'max_id', true),
        idgen.import_column(from_table, 'step', true),
        CASE WHEN is_leaf OR new_delta IS NOT NULL THEN '''1''::text'
             ELSE idgen.import_column(from_table, 'delta', true) END,
        CASE WHEN is_leaf OR new_remainder IS NOT NULL THEN '''0''::text'
             ELSE idgen.import_column(from_table, 'remainder', true) END,
        coalesce(idgen.import_column(from_table, 'description', false),
                 idgen.import_column(from_table, 'desc', false), 'NULL::text'),
        from_table)
    LOOP
        CONTINUE WHEN coalesce(given.tag, given.max_id, given.step) IS NULL;  -- a blank line
        IF given.tag IS NULL THEN
            RAISE null_value_not_allowed USING
                MESSAGE = format('%s has a row with no %s', from_table, tag_column),
                DETAIL = format('Its max_id is %s.', coalesce(idgen.shorten(given.max_id), 'null'));
        END IF;
        tag := given.tag;
        description := given.description;
        -- Leaf's max_id is the first ID not yet reserved, and TinyID's the last one reserved.
        last_id := idgen.import_number(tag, 'max_id', given.max_id, 0) - is_leaf::int;
        step := idgen.import_number(tag, 'step', given.step, 1);
        delta := coalesce(new_delta, idgen.import_number(tag, 'delta', given.delta, 1));
        remainder :=
            coalesce(new_remainder, idgen.import_number(tag, 'remainder', given.remainder, 0));
        IF remainder >= delta THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('invalid remainder for "%s": %s', idgen.shorten(tag), remainder),
                DETAIL = format('It must be below delta, which is %s.', delta);
        END IF;
        -- TinyID's step is the width of a range, and ours counts its IDs.
        IF NOT is_leaf THEN
            step := greatest(step / delta, 1);
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.import_rows IS 'internal: the rows of a Leaf or TinyID table, checked';

CREATE FUNCTION idgen.import_segments(
    from_table regclass, format text, headroom bigint = 0, delta bigint = NULL,
    remainder bigint = NULL) RETURNS TABLE (biz_tag text, past bigint, created boolean)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
#variable_conflict use_variable
DECLARE
    system text := lower(btrim(format) COLLATE "C");
    entry record;
    old_tags text[] := '{}';
    old_pasts bigint[] := '{}';
BEGIN
    PERFORM idgen.require_arguments(
        jsonb_build_object('from_table', from_table, 'format', format, 'headroom', headroom));
    IF system NOT IN ('leaf', 'tinyid') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('unknown format: "%s"', idgen.shorten(format)),
            HINT = 'The formats are leaf and tinyid.';
    ELSIF headroom < 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('headroom must not be negative: %s', headroom);
    ELSIF delta < 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('delta must be at least 1: %s', delta);
    ELSIF remainder < -1 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('remainder must be at least -1: %s', remainder);
    ELSIF NOT EXISTS (SELECT FROM pg_class
                      WHERE oid = from_table AND relkind IN ('r', 'p', 'f', 'v', 'm')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table or view', from_table);
    END IF;

    FOR entry IN
        SELECT r.*, count(*) OVER (PARTITION BY r.tag) AS versions, d.counter,
               d.delta AS old_delta, d.remainder AS old_remainder
        FROM (SELECT i.tag COLLATE "C" AS tag, i.last_id, i.step, i.delta, i.remainder,
                     max(i.description) AS description
              FROM idgen.import_rows(from_table, system = 'leaf', delta, remainder) i
              GROUP BY 1, 2, 3, 4, 5) r
        LEFT JOIN idgen.segment_definitions d ON d.biz_tag = r.tag
        ORDER BY r.tag
    LOOP
        biz_tag := entry.tag;
        created := entry.counter IS NULL;
        IF entry.versions > 1 THEN
            RAISE unique_violation USING MESSAGE =
                    format('%s has conflicting rows for "%s"', from_table, idgen.shorten(biz_tag)),
                HINT = 'Keep the one with the highest max_id.';
        ELSIF entry.last_id >= 9223372036854775807 - headroom THEN
            RAISE numeric_value_out_of_range USING MESSAGE = format(
                'no ID is left for "%s" above its max_id and the headroom', idgen.shorten(biz_tag));
        END IF;
        past := entry.last_id + headroom;

        IF created THEN
            PERFORM @extschema@.segment_create(
                biz_tag, step => entry.step, start => past + 1, delta => entry.delta,
                remainder => entry.remainder, description => entry.description);
        ELSIF NOT idgen.may_advance(entry.counter) THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('must be owner of %s', idgen.describe('segment', biz_tag));
        ELSIF delta <> entry.old_delta OR remainder <> entry.old_remainder THEN
            -- Keeping the tag's would collide with other servers, and taking ours undo an alter.
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s already has delta %s and remainder %s',
                                 idgen.describe('segment', biz_tag), entry.old_delta,
                                 entry.old_remainder),
                HINT = 'Change them with segment_alter(), or leave both arguments out.';
        ELSE
            IF entry.delta > 1
               AND (entry.delta, entry.remainder) <> (entry.old_delta, entry.old_remainder) THEN
                RAISE WARNING '% keeps its delta % and remainder %, which are not the table''s',
                    idgen.describe('segment', biz_tag), entry.old_delta, entry.old_remainder;
            END IF;
            old_tags := old_tags || biz_tag;
            old_pasts := old_pasts || past;
        END IF;
        RETURN NEXT;
    END LOOP;

    -- Last, when nothing can be refused any more: a rollback does not undo an advance.
    PERFORM @extschema@.segment_advance(o.tag, o.past)
    FROM unnest(old_tags, old_pasts) o(tag, past);
END
$$;
COMMENT ON FUNCTION idgen.import_segments IS
    'create or advance a tag for each row of a Leaf or TinyID table';

--
-- Moving generators forward after a load, a failover or a restore
--

CREATE FUNCTION idgen.highest_stored(filled idgen.filled_columns) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    id text := filled.id_expression;
    owner oid := (SELECT relowner FROM pg_class WHERE oid = filled.relation);
    counter regclass := idgen.counter(filled.kind, filled.name);
    tables oid[] := ARRAY(SELECT idgen.table_family(filled.relation));
    highest bigint;
    stored bigint;
    believable numeric;
BEGIN
    -- Anybody can name a generator in a default, and store a value that would use it up.
    IF NOT has_sequence_privilege(owner, counter, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'its owner may not draw from %s', idgen.describe(filled.kind, filled.name));
    END IF;
    IF filled.holds_id AND (SELECT typcategory <> 'N' FROM pg_type WHERE oid = filled.type_id) THEN
        id := format('substring(%s::text COLLATE "C" FROM ''^ *([0-9]{1,19}) *$'')::numeric', id);
    END IF;
    -- Unlike a partition, a child is filled by its own default, which may be another generator's.
    IF cardinality(tables) > 1
       AND (SELECT relkind = 'r' FROM pg_class WHERE oid = filled.relation) THEN
        tables := ARRAY(
            SELECT unnest(tables) EXCEPT
            SELECT relation::oid FROM idgen.filled_columns WHERE column_name = filled.column_name
            GROUP BY relation HAVING NOT bool_or((kind, name) = (filled.kind, filled.name)));
    END IF;
    IF NOT filled.is_permuted THEN
        -- No ID is negative or beyond bigint. This form lets an index give the answer.
        RETURN (SELECT max(answer[1]) FROM idgen.query_each(tables, format(
            'SELECT ARRAY[floor(max(%1$s)::numeric)::bigint] FROM source '
            'WHERE %1$s BETWEEN 0 AND 9223372036854775807', id)) answer);
    END IF;

    SELECT max(answer[1]), sum(answer[2]) INTO highest, stored
    FROM idgen.query_each(tables, format(
        'SELECT ARRAY[max(id)::bigint, count(id)] FROM (SELECT %s AS id FROM source OFFSET 0) ids',
        id)) answer;
    -- A code that the tag did not make, such as a vanity link, decodes to a random ID, and an
    -- advance past that could use up the tag. snowflake_advance() has a guard of its own.
    IF filled.kind = 'segment' THEN
        SELECT max_id + (1000000 + 100 * stored::numeric) * delta INTO believable
        FROM idgen.segment_status WHERE biz_tag = filled.name;
    END IF;
    IF highest > believable THEN
        RAISE data_exception USING MESSAGE = format(
            'a value decodes to ID %s, too far above %s to have come from it',
            highest, idgen.describe(filled.kind, filled.name));
    END IF;
    RETURN highest;
END
$$;
COMMENT ON FUNCTION idgen.highest_stored IS 'internal: the highest ID in a column';

CREATE FUNCTION idgen.advance_past(kind text, name text, past bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT idgen.may_advance(idgen.counter(kind, name)) THEN
        PERFORM idgen.require_passed(kind, name, past);
    ELSIF kind = 'segment' THEN
        PERFORM @extschema@.segment_advance(name, past);
    ELSE
        PERFORM @extschema@.snowflake_advance(name, past, false);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen.advance_past IS 'internal: see that a generator is past this ID';

CREATE FUNCTION idgen.resync()
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name, past bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    filled idgen.filled_columns;
    failures text[] := '{}';
    first_state text;
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen.resync() in a read-only transaction';
    END IF;
    FOR filled IN
        WITH everything AS MATERIALIZED (TABLE idgen.filled_columns)
        SELECT * FROM everything f
        -- A parent's rows include its children's. The planner expects few columns, and would loop
        -- over them all for each one, but it hashes a NOT IN.
        WHERE (f.relation::oid, f.kind, f.name, coalesce(f.id_expression, f.column_name)) NOT IN (
            SELECT unnest(ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = p.relation)),
                   p.kind, p.name, coalesce(p.id_expression, p.column_name)
            FROM everything p)
        ORDER BY f.kind, f.name COLLATE "C", f.relation::text COLLATE "C", f.column_name
    LOOP
        kind := filled.kind;
        name := filled.name;
        table_name := filled.relation;
        column_name := filled.column_name;
        past := NULL;
        -- A view may show only some of the rows that its default has filled.
        IF filled.id_expression IS NULL
           OR (SELECT relkind = 'v' FROM pg_class WHERE oid = filled.relation) THEN
            RAISE WARNING 'cannot tell which IDs of % are in column %.%',
                idgen.describe(kind, name), table_name, quote_ident(column_name)
                USING HINT = format('Find the highest, and pass it to %s_advance().', kind);
        ELSE
            BEGIN
                past := idgen.highest_stored(filled);
                PERFORM idgen.advance_past(kind, name, past);
            EXCEPTION WHEN OTHERS THEN
                first_state := coalesce(first_state, SQLSTATE);
                failures := failures || format('%s.%I: %s', table_name, column_name, SQLERRM);
            END;
        END IF;
        RETURN NEXT;
    END LOOP;

    -- A rollback does not undo an advance, so one bad column keeps no other from being safe.
    IF first_state IS NOT NULL THEN
        RAISE USING ERRCODE = first_state,
            MESSAGE = format('could not advance past %s of the columns', cardinality(failures)),
            DETAIL = array_to_string(failures[1:100], E'\n'),
            HINT = 'All the others are done. Correct these and run it again, or advance their '
                   'generators with segment_advance() or snowflake_advance().';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen.resync IS
    'advance every generator past the values stored in the columns that default to it';

-- The last ID of the tick that is `duration` after the mark or the clock. Null once it has expired.
CREATE FUNCTION idgen.skip_target(status idgen.snowflake_status, duration interval) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    mark bigint := greatest(status.mark, 0);
    marked_at timestamptz := @extschema@.snowflake_timestamp(mark, status.layout);
    end_of_tick bigint := @extschema@.snowflake_max(marked_at, status.layout);
    target timestamptz := greatest(marked_at, clock_timestamp()) + duration;
BEGIN
    IF clock_timestamp() >= status.expires_at THEN
        RETURN NULL;
    ELSIF target >= status.expires_at THEN
        RAISE datetime_field_overflow USING
            MESSAGE = format('cannot skip %s ahead by %s',
                             idgen.describe('snowflake', status.generator), duration),
            DETAIL = format('Its layout ends at %s.', status.expires_at);
    END IF;
    -- snowflake_max() leaves the rollbacks field, above the time, at zero; keep the mark's.
    RETURN @extschema@.snowflake_max(target, status.layout) | (mark & ~end_of_tick);
END
$$;
COMMENT ON FUNCTION idgen.skip_target IS 'internal: where skip_ahead takes a Snowflake generator';

CREATE FUNCTION idgen.skip_ahead(ids bigint = 0, duration interval = '0 s')
    RETURNS TABLE (kind text, name text, past bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    move record;
    kinds text[] := '{}';
    names text[] := '{}';
    pasts bigint[] := '{}';
    exhausted text[] := '{}';
BEGIN
    PERFORM idgen.require_arguments(jsonb_build_object('ids', ids, 'duration', duration));
    IF ids < 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('ids must not be negative: %s', ids);
    ELSIF duration < '0 s' OR now() + duration < now() THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('duration must not be negative: %s', duration);
    END IF;

    -- An advance cannot be taken back, so check every generator before any moves.
    FOR move IN
        SELECT 'segment' AS kind, d.biz_tag AS name, d.counter, d.max_value,
               s.max_id + ids::numeric * d.delta AS past
        FROM idgen.segment_definitions d, idgen.segment_state(d.biz_tag) s
        WHERE ids > 0 AND d.source IS NULL
          AND (s.max_id <= 9223372036854775807 - d.delta) IS NOT FALSE
        UNION ALL
        SELECT 'snowflake', s.generator, s.counter, NULL, idgen.skip_target(s, duration)
        FROM idgen.snowflake_status s
        -- Who owns only tags can skip those.
        WHERE duration > '0 s' OR idgen.may_advance(s.counter)
        ORDER BY 1, 2
    LOOP
        IF NOT idgen.may_advance(move.counter) THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('must be owner of %s', idgen.describe(move.kind, move.name)),
                HINT = 'Nothing was advanced. Run this as a superuser, or a member of every owner.';
        ELSIF move.past > 9223372036854775807 THEN
            RAISE numeric_value_out_of_range USING
                MESSAGE = format('cannot skip %s IDs of %s', ids,
                                 idgen.describe(move.kind, move.name)),
                DETAIL = 'That is beyond the range of type bigint.';
        ELSIF move.past >= move.max_value THEN
            exhausted := exhausted || move.name;
        END IF;
        CONTINUE WHEN move.past IS NULL;
        kinds := kinds || move.kind;
        names := names || move.name;
        pasts := pasts || move.past::bigint;
    END LOOP;

    FOR kind, name, past IN SELECT * FROM unnest(kinds, names, pasts) LOOP
        IF kind = 'segment' THEN
            PERFORM @extschema@.segment_advance(name, past);
        ELSE
            PERFORM @extschema@.snowflake_advance(name, past, true);
        END IF;
        RETURN NEXT;
    END LOOP;
    FOREACH name IN ARRAY exhausted LOOP
        RAISE WARNING '% has no ID left up to its max_value', idgen.describe('segment', name)
            USING HINT = 'Raise max_value with segment_alter().';
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.skip_ahead IS
    'after reservations were lost: advance every local tag by ids, and every Snowflake by duration';

--
-- Widening a column and those that refer to it, for convert_column
--

-- What would make ALTER TABLE ... TYPE fail, so that a dry run is refused as well.
CREATE FUNCTION idgen.widening_obstacle(target pg_attribute) RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT min(obstacle COLLATE "C") FROM (
        SELECT CASE WHEN (target).atttypid NOT IN ('int2'::regtype, 'int4'::regtype)
                    THEN format('Its type is %s.', (target).atttypid::regtype)
                    WHEN (target).attinhcount > 1 THEN 'It is inherited from several tables.'
                    WHEN reloftype <> 0 THEN 'It is in a typed table.' END
        FROM pg_catalog.pg_class WHERE oid = (target).attrelid
        UNION ALL
        SELECT 'It is in the partition key.' FROM pg_catalog.pg_depend
        WHERE classid = 'pg_class'::regclass AND deptype = 'i'
          AND (objid, objsubid) = ((target).attrelid, (target).attnum)
          AND (refobjid, refobjsubid) = ((target).attrelid, 0)
        UNION ALL
        -- The server would rebuild the parent's index without dropping this key first.
        SELECT format('Foreign key %I of %s refers to this partition alone.',
                      conname, conrelid::regclass)
        FROM pg_catalog.pg_constraint JOIN pg_catalog.pg_inherits ON inhrelid = conindid
        WHERE contype = 'f' AND conparentid = 0 AND confrelid = (target).attrelid
          AND (target).attnum = ANY (confkey)
        UNION ALL
        SELECT format('It is used by %s.', pg_describe_object(classid, objid, objsubid))
        FROM pg_catalog.pg_depend
        WHERE refclassid = 'pg_class'::regclass
          AND (refobjid, refobjsubid) = ((target).attrelid, (target).attnum)
          AND (classid IN ('pg_rewrite'::regclass, 'pg_trigger'::regclass, 'pg_policy'::regclass,
                           'pg_proc'::regclass, 'pg_publication_rel'::regclass)
               -- A generated column depends on it directly in 14, and by its expression from 15 on.
               OR classid = 'pg_class'::regclass AND objsubid > 0
               OR classid = 'pg_attrdef'::regclass AND deptype = 'n')
        UNION ALL
        SELECT format('Its table''s row type is used by %s.',
                      pg_describe_object(d.classid, d.objid, d.objsubid))
        FROM pg_catalog.pg_type t
        JOIN pg_catalog.pg_depend d
            ON d.refclassid = 'pg_type'::regclass AND d.refobjid IN (t.oid, t.typarray)
        JOIN pg_catalog.pg_class c ON d.classid = 'pg_class'::regclass AND c.oid = d.objid
        WHERE t.typrelid = (target).attrelid AND c.relkind IN ('r', 'p', 'm')) found(obstacle);
END;
COMMENT ON FUNCTION idgen.widening_obstacle IS 'internal: why a column cannot become bigint';

-- The column, those that refer to it through any chain of foreign keys, and their parents and
-- children, as far as their types end below `needed`.
CREATE FUNCTION idgen.narrow_columns(target pg_attribute, needed numeric)
    RETURNS SETOF pg_attribute LANGUAGE sql STABLE PARALLEL SAFE ROWS 10
BEGIN ATOMIC
    WITH RECURSIVE related(relid, name) AS (
        SELECT (target).attrelid, (target).attname
        UNION
        SELECT n.* FROM related r
        JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attname) = (r.relid, r.name),
        LATERAL (
            SELECT inhrelid, r.name FROM pg_catalog.pg_inherits WHERE inhparent = r.relid
            UNION ALL
            SELECT inhparent, r.name FROM pg_catalog.pg_inherits WHERE inhrelid = r.relid
            UNION ALL
            SELECT f.attrelid, f.attname
            FROM pg_catalog.pg_constraint c JOIN pg_catalog.pg_attribute f
                ON (f.attrelid, f.attnum) = (conrelid, conkey[array_position(confkey, a.attnum)])
            WHERE c.contype = 'f' AND c.confrelid = r.relid) n)
    SELECT a FROM related r
    JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attname) = (r.relid, r.name)
    WHERE idgen.highest_of_type(a.atttypid, a.atttypmod) < least(needed, 9223372036854775807);
END;
COMMENT ON FUNCTION idgen.narrow_columns IS 'internal: the columns that a conversion has to widen';

CREATE FUNCTION idgen.plan_widening(target pg_attribute, needed numeric, warn boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    narrow record;
BEGIN
    FOR narrow IN
        SELECT a.attrelid::regclass AS relation, a.attname, idgen.widening_obstacle(a) AS obstacle
        FROM idgen.narrow_columns(target, needed) a ORDER BY a.attrelid, a.attnum
    LOOP
        IF NOT idgen.owns(narrow.relation) THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('must be owner of table %s', narrow.relation),
                DETAIL = format('Its column %I has to be widened.', narrow.attname);
        ELSIF narrow.obstacle IS NOT NULL THEN
            RAISE feature_not_supported USING DETAIL = narrow.obstacle, MESSAGE =
                format('cannot widen column %s.%I to bigint', narrow.relation, narrow.attname);
        END IF;
    END LOOP;

    FOR narrow IN
        SELECT DISTINCT c.oid::regclass AS relation
        FROM idgen.narrow_columns(target, needed) a JOIN pg_class c ON c.oid = a.attrelid
        WHERE warn AND c.relkind = 'r' ORDER BY 1
    LOOP
        RAISE WARNING 'table % would be rewritten', narrow.relation
            USING DETAIL = 'Nobody can read or write it until the transaction ends.';
    END LOOP;

    -- One statement for each table, so that it is rewritten once. It reaches the children too.
    RETURN QUERY
    SELECT format('ALTER TABLE %s %s', a.attrelid::regclass, string_agg(
                      format('ALTER COLUMN %I TYPE bigint', a.attname), ', ' ORDER BY a.attnum))
    FROM idgen.narrow_columns(target, needed) a WHERE a.attinhcount = 0
    GROUP BY a.attrelid ORDER BY a.attrelid <> target.attrelid, a.attrelid;
END
$$;
COMMENT ON FUNCTION idgen.plan_widening IS 'internal: statements that widen a column';

--
-- The sequence behind a serial or identity column, for convert_column
--

CREATE FUNCTION idgen.sequence_obstacle(target pg_attribute, sequence regclass, own_default text)
    RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH children AS (
        SELECT a.attrelid, a.attnum FROM idgen.table_family((target).attrelid::regclass) relid
        JOIN pg_attribute a ON (a.attrelid, a.attname) = (relid, (target).attname)
        WHERE relid <> (target).attrelid)
    SELECT min(obstacle COLLATE "C") FROM (
        SELECT format('Table %s inherits it, but has another default.', attrelid::regclass)
        FROM children JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE pg_get_expr(adbin, adrelid) IS DISTINCT FROM own_default
        UNION ALL
        SELECT format('Table %s inherits it, but has an identity of its own.', attrelid::regclass)
        FROM children JOIN pg_depend ON (refobjid, refobjsubid) = (attrelid, attnum)
        WHERE (classid, refclassid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, 'i')
        UNION ALL
        SELECT format('Its identity''s sequence is used by %s.',
                      pg_describe_object(classid, objid, objsubid))
        FROM pg_depend WHERE (target).attidentity <> ''
          AND (refclassid, refobjid, deptype) = ('pg_class'::regclass, sequence, 'n')
        UNION ALL
        SELECT format('Keeping its identity''s sequence needs CREATE on schema %s.',
                      relnamespace::regnamespace)
        FROM pg_class WHERE (target).attidentity <> '' AND oid = sequence
          AND NOT has_schema_privilege(relnamespace, 'CREATE')) found(obstacle);
END;
COMMENT ON FUNCTION idgen.sequence_obstacle IS 'internal: why a column cannot leave its sequence';

CREATE FUNCTION idgen.column_sequence(target pg_attribute) RETURNS regclass
    LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
DECLARE
    own_default text := (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
                         WHERE (adrelid, adnum) = (target.attrelid, target.attnum));
    subject text := format('column %s.%I', target.attrelid::regclass, target.attname);
    sequence regclass;
    obstacle text;
BEGIN
    IF target.attidentity <> '' THEN
        sequence := pg_get_serial_sequence(target.attrelid::regclass::text, target.attname);
    ELSE
        sequence := replace(
            substring(own_default FROM '^nextval\(''((?:[^'']|'''')*)''::regclass\)$'),
            '''''', '''');
    END IF;
    IF sequence IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s is not a serial or identity column', subject),
            DETAIL = coalesce('Its default is ' || own_default || '.', 'It has no default.');
    END IF;

    obstacle := idgen.sequence_obstacle(target, sequence, own_default);
    IF obstacle IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert %s', subject), DETAIL = obstacle;
    END IF;
    RETURN sequence;
END
$$;
COMMENT ON FUNCTION idgen.column_sequence IS 'internal: the sequence that fills a column';

CREATE FUNCTION idgen.role_name(role oid) RETURNS text LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN CASE role WHEN 0 THEN 'public' ELSE pg_get_userbyid(role)::text END;
COMMENT ON FUNCTION idgen.role_name IS 'internal: the name of a grantee';

-- DROP IDENTITY takes the sequence with it, so leave a copy, such as a serial column has. It gets
-- the original's grants, and not those of the caller's default privileges.
CREATE FUNCTION idgen.plan_drop_identity(
    target pg_attribute, sequence regclass, last_value bigint, is_called boolean) RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT statement
    FROM pg_catalog.pg_sequence s JOIN pg_catalog.pg_class c ON c.oid = s.seqrelid, unnest(ARRAY[
        format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY',
               (target).attrelid::regclass, (target).attname),
        format('CREATE %sSEQUENCE %s AS %s INCREMENT %s MINVALUE %s MAXVALUE %s '
               'START %s CACHE %s%s',
               CASE c.relpersistence WHEN 'u' THEN 'UNLOGGED ' WHEN 't' THEN 'TEMP ' END,
               sequence, seqtypid::regtype, seqincrement, seqmin, seqmax, seqstart, seqcache,
               CASE WHEN seqcycle THEN ' CYCLE' END),
        format('SELECT pg_catalog.setval(%L, %s, %s)', sequence, last_value, is_called::text),
        format('ALTER SEQUENCE %s OWNER TO %I', sequence, pg_get_userbyid(c.relowner)),
        format('ALTER SEQUENCE %s OWNED BY %s.%I',
               sequence, (target).attrelid::regclass, (target).attname),
        format('COMMENT ON SEQUENCE %s IS ', sequence)
            || quote_literal(obj_description(c.oid, 'pg_class'))]
        || ARRAY(SELECT DISTINCT format('REVOKE ALL ON SEQUENCE %s FROM %I',
                                        sequence, idgen.role_name(grantee))
                 FROM pg_catalog.pg_default_acl, aclexplode(defaclacl)
                 WHERE pg_get_userbyid(defaclrole) = current_user AND defaclobjtype = 'S'
                   AND defaclnamespace IN (0, c.relnamespace) AND grantee <> c.relowner)
        || ARRAY(SELECT format('GRANT %s ON SEQUENCE %s TO %I%s', privilege_type, sequence,
                               idgen.role_name(grantee),
                               CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
                 FROM aclexplode(c.relacl) WHERE grantee <> c.relowner)
        ) WITH ORDINALITY statements(statement, place)
    WHERE s.seqrelid = sequence AND statement IS NOT NULL ORDER BY place;
END;
COMMENT ON FUNCTION idgen.plan_drop_identity IS
    'internal: statements that leave an identity column with an unused copy of its sequence';

-- A serial column needs a right on its sequence. An identity column needs none, so there it is
-- whoever may insert: into the table, a child, or a view of either.
CREATE FUNCTION idgen.inserting_roles(target pg_attribute, sequence regclass) RETURNS SETOF oid
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 10
BEGIN ATOMIC
    WITH RECURSIVE doors(relid) AS (
        SELECT * FROM idgen.table_family((target).attrelid::regclass)
        WHERE (target).attidentity <> ''
        UNION
        SELECT w.ev_class FROM doors
        JOIN pg_catalog.pg_depend d ON (d.refclassid, d.refobjid, d.classid)
                                       = ('pg_class'::regclass, relid, 'pg_rewrite'::regclass)
        JOIN pg_catalog.pg_rewrite w ON w.oid = d.objid
        WHERE pg_relation_is_updatable(w.ev_class, true) & 8 <> 0)
    SELECT grantee
    FROM pg_catalog.pg_class c, aclexplode(coalesce(c.relacl, acldefault('s', c.relowner)))
    WHERE c.oid = sequence AND privilege_type IN ('USAGE', 'UPDATE')
    UNION
    SELECT grantee FROM doors JOIN pg_catalog.pg_class c ON c.oid = relid,
         aclexplode(coalesce(c.relacl, acldefault('r', c.relowner)))
    WHERE privilege_type = 'INSERT'
    UNION
    SELECT grantee FROM doors JOIN pg_catalog.pg_attribute a ON a.attrelid = relid,
         aclexplode(a.attacl)
    WHERE privilege_type = 'INSERT' AND NOT a.attisdropped
    UNION
    -- Its members may call nextval() on any sequence, but have USAGE on none.
    SELECT roleid FROM pg_catalog.pg_auth_members WHERE roleid = to_regrole('pg_write_all_data');
END;
COMMENT ON FUNCTION idgen.inserting_roles IS
    'internal: the roles that may have a column filled from its sequence';

--
-- Moving a serial or identity column to a generator
--
-- The work is planned as a list of statements, and then run, so a dry run shows just what runs.
--

-- An interleaved sequence stays interleaved, and the tag goes to the owner of the table if it can.
CREATE FUNCTION idgen.plan_new_tag(
    target pg_attribute, tag text, past bigint, delta bigint, member bigint) RETURNS SETOF text
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owner name := (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = target.attrelid);
BEGIN
    IF NOT has_schema_privilege('idgen', 'CREATE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied to create %s', idgen.describe('segment', tag)),
            HINT = format('The database''s owner can run GRANT CREATE ON SCHEMA idgen TO %I.',
                          current_user);
    END IF;
    RETURN NEXT format('SELECT %s.segment_create(%L::text, start => %s::bigint%s)',
        '@extschema@', tag, past + 1, CASE WHEN delta > 1 THEN
            format(', delta => %s::bigint, remainder => %s::bigint',
                   delta, mod(mod(member, delta)::numeric + delta, delta)) END);
    IF owner <> current_user AND (current_setting('is_superuser')::boolean
                                  OR has_schema_privilege(owner, 'idgen', 'CREATE')) THEN
        RETURN NEXT format('ALTER SEQUENCE idgen.%I OWNER TO %I',
                           idgen.relation_name('segment', tag), owner);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen.plan_new_tag IS 'internal: statements that create a column''s tag';

-- An advance cannot be undone, so it must leave the tag of use to every column that it fills.
CREATE FUNCTION idgen.require_room(tag text, past bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacle text := coalesce(
        (SELECT format('Its max_value is %s.', max_value) FROM idgen.segment_definitions
         WHERE biz_tag = tag AND max_value <= past),
        (SELECT min(format('It also fills column %s.%I, which cannot hold such IDs.',
                           f.relation, f.column_name) COLLATE "C")
         FROM idgen.filled_columns f
         WHERE (f.kind, f.name) = ('segment', tag) AND idgen.highest_that_fits(f) <= past));
BEGIN
    IF obstacle IS NOT NULL THEN
        RAISE sequence_generator_limit_exceeded USING DETAIL = obstacle,
            MESSAGE = format('%s has no room above %s', idgen.describe('segment', tag), past);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen.require_room IS 'internal: refuse an advance that would use up a tag';

CREATE FUNCTION idgen.plan_advance(kind text, name text, past bigint) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT idgen.may_advance(idgen.counter(kind, name)) THEN
        PERFORM idgen.require_passed(kind, name, past);
        RETURN;
    END IF;
    IF kind = 'segment' THEN
        PERFORM idgen.require_room(name, past);
    ELSE
        -- snowflake_advance() would refuse too, but only after the tables were rewritten.
        PERFORM FROM idgen.snowflake_status s
        WHERE s.generator = name AND past > s.mark
          AND @extschema@.snowflake_timestamp(past, s.layout) > clock_timestamp() + '1 day';
        IF FOUND THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('value %s is more than a day ahead of the clock for %s',
                                 past, idgen.describe(kind, name)),
                HINT = 'Use a generator whose layout has an earlier epoch, or a segment tag.';
        END IF;
    END IF;
    RETURN NEXT
        format('SELECT %s.%s_advance(%L::text, %s::bigint)', '@extschema@', kind, name, past);
END
$$;
COMMENT ON FUNCTION idgen.plan_advance IS 'internal: statements that move a generator past an ID';

CREATE FUNCTION idgen.warn_of_conversion(target pg_attribute, sequence regclass) RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    others text := (
        SELECT string_agg(format('%s.%I', adrelid::regclass, attname), ', ' ORDER BY adrelid, adnum)
        FROM pg_depend JOIN pg_attrdef d ON d.oid = objid
        JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
        WHERE classid = 'pg_attrdef'::regclass
          AND (refclassid, refobjid) = ('pg_class'::regclass, sequence)
          AND NOT (attname = target.attname
                   AND adrelid IN (SELECT idgen.table_family(target.attrelid::regclass))));
BEGIN
    IF others IS NOT NULL THEN
        RAISE WARNING 'sequence % also fills %', sequence, others USING HINT =
            'If values must differ across them, convert all to one generator in one transaction.';
    END IF;
    IF target.attidentity = 'a' THEN
        RAISE WARNING 'column %.% will accept explicit values, which GENERATED ALWAYS refuses',
            target.attrelid::regclass, quote_ident(target.attname);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen.warn_of_conversion IS 'internal: warn of what a conversion cannot keep';

CREATE FUNCTION idgen.plan_conversion(target pg_attribute, kind text, name text, warn boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    sequence regclass := idgen.column_sequence(target);
    options pg_sequence := (SELECT s FROM pg_sequence s WHERE seqrelid = sequence);
    counter regclass := idgen.counter(kind, name);
    state record;
    tables oid[];
    stored bigint;
    past bigint;
    needed numeric := 9223372036854775807;
    advance text[];
BEGIN
    EXECUTE format('SELECT last_value, is_called FROM %s', sequence) INTO state;
    -- This way even a repeatable read sees a partition that was added while it waited for its lock.
    tables := idgen.query_as_owner(target.attrelid::regclass, format(
        'SELECT ARRAY(SELECT idgen.table_family(%s::regclass)::bigint)', target.attrelid));
    SELECT max(answer[1]) INTO stored FROM idgen.query_each(
        tables, format('SELECT ARRAY[max(%I)::bigint] FROM source', target.attname)) answer;
    -- Rows may have been deleted, so all that the sequence has given counts as well.
    past := greatest(0, stored, CASE WHEN options.seqincrement < 0 THEN options.seqstart
                                     ELSE state.last_value - (NOT state.is_called)::int END);
    IF counter IS NULL THEN
        RETURN QUERY SELECT idgen.plan_new_tag(
            target, name, past, greatest(options.seqincrement, 1), state.last_value);
    ELSE
        advance := ARRAY(SELECT idgen.plan_advance(kind, name, past));
        IF kind = 'segment' AND options.seqincrement > 1 AND NOT EXISTS (
            SELECT FROM idgen.segment_definitions d
            WHERE d.biz_tag = name AND d.delta = options.seqincrement
              AND (d.remainder = -1 OR mod(state.last_value::numeric - d.remainder, d.delta) = 0))
        THEN
            RAISE WARNING '% does not keep the increment and remainder of sequence %',
                idgen.describe(kind, name), sequence
                USING HINT = 'If they keep servers apart, give them to it with segment_alter().';
        END IF;
    END IF;

    RETURN QUERY
    SELECT format('SELECT %s.%s_grant(%L::text, %L::text)', '@extschema@', kind, name, grantee)
    FROM idgen.inserting_roles(target, sequence) role, idgen.role_name(role) grantee
    WHERE CASE WHEN counter IS NULL THEN grantee <> current_user
               ELSE NOT has_sequence_privilege(grantee::name, counter, 'USAGE') END
    ORDER BY grantee COLLATE "C";

    IF target.attidentity <> '' THEN
        RETURN QUERY
        SELECT idgen.plan_drop_identity(target, sequence, state.last_value, state.is_called);
    END IF;
    -- A tag leaves an integer column as it is until 80% of it is used. A smallint is too small for
    -- the IDs that restarts skip.
    IF kind = 'segment' THEN
        needed := greatest(past, (idgen.segment_state(name)).max_id, 32767) * 1.25;
    END IF;
    RETURN QUERY SELECT idgen.plan_widening(target, needed, warn);
    RETURN NEXT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s.%s(%L::text)',
        target.attrelid::regclass, target.attname, '@extschema@',
        CASE kind WHEN 'segment' THEN 'segment_next' ELSE 'snowflake_nextval' END, name);
    -- Last, since a rollback does not undo it.
    RETURN QUERY SELECT unnest(advance);
    PERFORM idgen.warn_of_conversion(target, sequence);
END
$$;
COMMENT ON FUNCTION idgen.plan_conversion IS 'internal: the statements of convert_column';

CREATE FUNCTION idgen.convertible_column(table_name regclass, column_name text) RETURNS pg_attribute
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target pg_attribute;
BEGIN
    SELECT * INTO target FROM pg_attribute
    WHERE attrelid = table_name AND attname = column_name::name AND attnum > 0 AND NOT attisdropped;
    IF NOT FOUND THEN
        RAISE undefined_column USING MESSAGE = format(
            'column "%s" of table %s does not exist', idgen.shorten(column_name), table_name);
    ELSIF target.attinhcount > 0 THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert inherited column %s.%I', table_name, target.attname),
            HINT = 'Convert it in the parent table.';
    ELSIF idgen.highest_of_type(target.atttypid, -1) IS NULL THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('cannot convert column %s.%I of type %s',
                             table_name, target.attname, target.atttypid::regtype),
            DETAIL = 'It must be smallint, integer or bigint.';
    END IF;
    RETURN target;
END
$$;
COMMENT ON FUNCTION idgen.convertible_column IS 'internal: a column that convert_column can take';

CREATE FUNCTION idgen.convert_column(
    table_name regclass, column_name text, kind text, generator text = NULL,
    dry_run boolean = false) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    -- Until the commit, nobody may store a value above the highest that the plan has seen.
    locking text := format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', table_name);
    target pg_attribute;
    statement text;
BEGIN
    PERFORM idgen.require_arguments(jsonb_build_object(
        'table_name', table_name, 'column_name', column_name, 'kind', kind, 'dry_run', dry_run));
    kind := lower(btrim(kind) COLLATE "C");
    IF kind NOT IN ('snowflake', 'segment') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('unknown kind of generator: "%s"', idgen.shorten(kind)),
            HINT = 'The kinds are snowflake and segment.';
    ELSIF NOT EXISTS (SELECT FROM pg_class WHERE oid = table_name AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', table_name);
    ELSIF NOT idgen.owns(table_name) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', table_name);
    END IF;
    IF NOT dry_run THEN
        EXECUTE locking;
    END IF;
    target := idgen.convertible_column(table_name, column_name);

    IF kind = 'snowflake' THEN
        generator := coalesce(generator, 'default');
        PERFORM @extschema@.snowflake_layout(generator);  -- refuses one that does not exist
    ELSIF generator IS NULL THEN
        PERFORM idgen.column_sequence(target);  -- a second run should hear that, not of the tag
        generator := (SELECT relname FROM pg_class WHERE oid = table_name) || '.' || target.attname;
        IF idgen.counter(kind, generator) IS NOT NULL THEN
            RAISE duplicate_object USING
                MESSAGE = format('%s already exists', idgen.describe(kind, generator)),
                HINT = 'Pass its name as generator to share it, or another name for a new tag.';
        END IF;
    END IF;

    RETURN NEXT locking || ';';
    FOREACH statement IN ARRAY ARRAY(SELECT idgen.plan_conversion(target, kind, generator, dry_run))
    LOOP
        IF NOT dry_run THEN
            EXECUTE statement;
        END IF;
        RETURN NEXT statement || ';';
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.convert_column IS
    'move a serial or identity column to a Snowflake or segment default; returns the statements';

--
-- idgen.health
--
-- An error means that draws fail, or soon will; a warning, that something needs attention. The
-- checks draw nothing, call no other server, and read no user's table.
--

CREATE TYPE idgen.finding AS (severity text, object text, problem text, hint text);
COMMENT ON TYPE idgen.finding IS 'internal: a row of idgen.health';

-- Reading one of these would wait for the transaction that is dropping it.
CREATE FUNCTION idgen.locked_counters() RETURNS SETOF oid
    LANGUAGE sql VOLATILE PARALLEL RESTRICTED ROWS 10
BEGIN ATOMIC
    SELECT relation FROM pg_catalog.pg_locks
    WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock'
      AND pid IS DISTINCT FROM pg_backend_pid()
      AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database());
END;
COMMENT ON FUNCTION idgen.locked_counters IS 'internal: relations that others have locked';

-- Its names are bound now, so a monitoring role needs no USAGE on the extension's schema.
CREATE FUNCTION idgen.first_id(layout text, node int) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN @extschema@.snowflake_compose(
        @extschema@.snowflake_timestamp(0::bigint, layout), node::bigint, 0::bigint, layout);
COMMENT ON FUNCTION idgen.first_id IS 'internal: the lowest ID of a node, which must fit';

CREATE FUNCTION idgen.check_snowflake(definition idgen.snowflake_definitions)
    RETURNS SETOF idgen.finding
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    object text := idgen.describe('snowflake', definition.generator);
    state record;
BEGIN
    state := idgen.snowflake_state(definition);
    IF state.expires_at < clock_timestamp() + '2 years' THEN
        RETURN QUERY SELECT
            CASE WHEN state.expires_at > clock_timestamp() THEN 'warning' ELSE 'error' END, object,
            format('its layout ends at %s', state.expires_at),
            'Move its columns to a generator whose layout lasts longer and gives higher IDs.';
    END IF;
    -- A restart resumes at the mark, so a lead of reserve_ahead is ordinary.
    IF state.lead > definition.reserve_ahead + '1 min' THEN
        RETURN QUERY SELECT 'warning', object,
            format('it is %s ahead of the clock', date_trunc('second', state.lead)),
            'Check the clock. After an advance or a burst, wait: '
            'IDs stay unique, but their times are ahead until the clock catches up.';
    END IF;
    BEGIN
        PERFORM idgen.first_id(definition.layout, state.node);
    EXCEPTION WHEN numeric_value_out_of_range THEN
        RETURN QUERY SELECT 'error', object,
            format('node number %s does not fit its layout', state.node),
            'Give this server a lower node number.';
    END;
EXCEPTION WHEN data_exception THEN
    RETURN QUERY SELECT 'error', object, SQLERRM, 'Correct its row in idgen.snowflakes.';
END
$$;
COMMENT ON FUNCTION idgen.check_snowflake IS 'internal: a part of idgen.health';

CREATE FUNCTION idgen.check_snowflakes() RETURNS SETOF idgen.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT f.* FROM idgen.snowflake_definitions d, idgen.check_snowflake(d) f
    WHERE d.counter NOT IN (SELECT idgen.locked_counters());
END;
COMMENT ON FUNCTION idgen.check_snowflakes IS 'internal: a part of idgen.health';

CREATE FUNCTION idgen.check_segments() RETURNS SETOF idgen.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH tags AS MATERIALIZED (
        SELECT * FROM idgen.segment_status WHERE counter NOT IN (SELECT idgen.locked_counters()))
    SELECT CASE WHEN share_used < 1 THEN 'warning' ELSE 'error' END,
           idgen.describe('segment', biz_tag),
           format('it has used %s%% of its range', floor(100 * share_used)),
           'Raise max_value with segment_alter(), or move to another tag.'
    FROM tags WHERE share_used > 0.8
    UNION ALL
    SELECT CASE WHEN ids_left > 0 THEN 'warning' ELSE 'error' END,
           idgen.describe('segment', biz_tag),
           format('its source is down, with %s IDs left: %s', ids_left, source_error),
           'Bring the source back, or correct its foreign server or user mapping.'
    FROM tags WHERE source_error IS NOT NULL
    UNION ALL
    SELECT CASE WHEN t.max_id < room.highest THEN 'warning' ELSE 'error' END,
           format('column %s.%I', f.relation, f.column_name),
           format('%s has reserved %s%% of the IDs that fit it', idgen.describe(f.kind, f.name),
                  floor(least(100 * t.max_id::float8 / room.highest, 100))),
           CASE WHEN f.holds_id THEN 'Widen the column, and those that refer to it, to bigint.'
                ELSE 'Give its default longer codes or more bits.' END
    FROM idgen.filled_columns f JOIN tags t ON (f.kind, f.name) = ('segment', t.biz_tag),
         idgen.highest_that_fits(f) room(highest)
    -- The tag's own row covers a column that is as wide as the tag.
    WHERE room.highest < 9223372036854775807 AND t.max_id > 0.8 * room.highest;
END;
COMMENT ON FUNCTION idgen.check_segments IS 'internal: a part of idgen.health';

CREATE FUNCTION idgen.check_defaults() RETURNS SETOF idgen.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH keys AS (
        SELECT c.relname, c.oid IN (SELECT idgen.locked_counters()) AS is_locked, c.oid
        FROM pg_catalog.pg_class c
        WHERE c.relnamespace = 'idgen'::regnamespace AND c.relkind = 'r'),
    defined(kind, name) AS (
        SELECT 'segment', biz_tag FROM idgen.segment_definitions
        UNION ALL
        SELECT 'snowflake', generator FROM idgen.snowflake_definitions),
    faults AS (
        SELECT d.*, CASE
            WHEN length(d.name) NOT BETWEEN 1 AND 128 THEN 'does not exist'
            WHEN d.kind = 'key' THEN coalesce(
                (SELECT CASE WHEN k.is_locked THEN ''
                             WHEN (idgen.key_of_table(k.oid)).has_secret THEN ''
                             ELSE 'has no secret' END
                 FROM keys k WHERE k.relname = idgen.relation_name(d.kind, d.name)),
                'does not exist')
            WHEN idgen.counter(d.kind, d.name) IS NULL THEN 'does not exist'
            ELSE 'has no definition' END AS fault
        FROM (SELECT DISTINCT classid, objid, objsubid, kind, name FROM idgen.defaults()) d
        WHERE NOT EXISTS (SELECT FROM defined WHERE (kind, name) = (d.kind, d.name)))
    SELECT 'error',
           CASE WHEN a.attname IS NULL THEN format('domain %s', objid::regtype)
                ELSE format('column %s.%I', objid::regclass, a.attname) END,
           format('its default names %s, which %s', idgen.describe(kind, name), fault),
           CASE WHEN kind = 'key' THEN 'Supply its secret with idgen.key_create().'
                WHEN fault = 'does not exist'
                    THEN format('Create it with %s_create(), and run idgen.resync().', kind)
                ELSE format('Restore its row in idgen.%ss, or insert one.', kind) END
    FROM faults LEFT JOIN pg_catalog.pg_attribute a
        ON classid = 'pg_class'::regclass AND (a.attrelid, a.attnum) = (objid, objsubid)
    WHERE fault <> '';
END;
COMMENT ON FUNCTION idgen.check_defaults IS 'internal: a part of idgen.health';

CREATE FUNCTION idgen.check_counters() RETURNS SETOF idgen.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'error', format('sequence %s', oid::regclass), 'it is a counter, but unlogged',
           'Run ALTER SEQUENCE ... SET LOGGED, and then idgen.resync().'
    FROM pg_catalog.pg_class
    WHERE relnamespace = 'idgen'::regnamespace AND relkind = 'S' AND relpersistence = 'u';
END;
COMMENT ON FUNCTION idgen.check_counters IS 'internal: a part of idgen.health';

CREATE FUNCTION idgen.check_functions() RETURNS SETOF idgen.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'warning', format('function %s', p.oid::regprocedure),
           'it is no part of pg_idgen, but could be called in place of a function that is',
           'Drop it, or move it to another schema.'
    FROM pg_catalog.pg_proc p
    WHERE pronamespace = 'idgen'::regnamespace AND NOT EXISTS (
        SELECT FROM pg_catalog.pg_depend
        WHERE (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e'));
END;
COMMENT ON FUNCTION idgen.check_functions IS 'internal: a part of idgen.health';

CREATE FUNCTION idgen.check_publications() RETURNS SETOF idgen.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'warning', format('publication %I', p.pubname),
           'it includes tables of schema idgen, whose rows can stop a subscriber',
           'Publish a list of tables or schemas that leaves idgen out.'
    FROM pg_catalog.pg_publication p
    WHERE CASE WHEN p.puballtables THEN true ELSE EXISTS (
        SELECT FROM pg_catalog.pg_depend d
        WHERE (d.refclassid = 'pg_namespace'::regclass AND d.refobjid = 'idgen'::regnamespace
               OR d.refclassid = 'pg_class'::regclass AND d.refobjid IN (
                   SELECT oid FROM pg_catalog.pg_class
                   WHERE relnamespace = 'idgen'::regnamespace AND relkind = 'r'))
          -- A table or schema is in a publication through an object that depends on both. This
          -- way of asking locks nothing, and needs no catalog that PostgreSQL 14 lacks.
          AND (d.classid, d.objid) IN (
              SELECT classid, objid FROM pg_catalog.pg_depend
              WHERE (refclassid, refobjid) = ('pg_publication'::regclass, p.oid))) END;
END;
COMMENT ON FUNCTION idgen.check_publications IS 'internal: a part of idgen.health';

CREATE FUNCTION idgen.check_node() RETURNS SETOF idgen.finding
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- This also loads the library, which defines the setting.
    node int := (SELECT s.node FROM idgen.snowflake_status s WHERE generator = 'default');
    configured bigint := (SELECT setting FROM pg_settings
                          WHERE name = 'idgen.node_id' AND source <> 'default');
    has_registry boolean := (idgen.registry_status()).state IS NOT NULL;
BEGIN
    IF node IS NULL AND NOT has_registry THEN
        RETURN QUERY SELECT 'error', 'setting idgen.node_id',
            'it has an invalid or forbidden value',
            'Correct it where it is set, and connect again.';
    ELSIF configured IS NULL AND NOT has_registry AND (
        EXISTS (SELECT FROM pg_publication)
        OR EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database())
        OR EXISTS (SELECT FROM pg_subscription s JOIN pg_database d ON d.oid = s.subdbid
                   WHERE d.datname = current_database())) THEN
        RETURN QUERY SELECT 'warning', 'setting idgen.node_id',
            'it is not set, and this database takes part in logical replication',
            'Give each server its own number, or they can make the same Snowflake IDs.';
    END IF;
    RETURN QUERY
    SELECT 'error', idgen.describe('segment', biz_tag),
           format('it takes its remainder from idgen.node_id, which is %s',
                  coalesce(configured::text, 'not set')),
           format('Set idgen.node_id to a number below %s that no other server has.', delta)
    FROM idgen.segment_definitions WHERE remainder = -1 AND (configured < delta) IS NOT TRUE;
END
$$;
COMMENT ON FUNCTION idgen.check_node IS 'internal: a part of idgen.health';

CREATE FUNCTION idgen.check_registry() RETURNS SETOF idgen.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH status AS MATERIALIZED (
        SELECT *, (SELECT node FROM idgen.snowflake_status WHERE generator = 'default')
        FROM idgen.registry_status())
    SELECT CASE WHEN state IN ('refused', 'misconfigured') OR node IS NULL THEN 'error'
                ELSE 'warning' END,
           'node registry', problem,
           CASE WHEN state IN ('offline', 'stalled')
                THEN 'Bring the registry back, or correct idgen.node_registry.'
                ELSE 'Remove the cause. The server''s log has more.' END
    FROM status WHERE problem IS NOT NULL
    UNION ALL
    -- Half of what stops draws, so that there is time to act.
    SELECT 'warning', 'clock',
           format('it is %s s from the clocks of this server''s peers',
                  round(extract(epoch FROM clock_skew), 1)),
           'Correct the clock. Beyond idgen.max_clock_skew, Snowflake draws fail.'
    FROM status, pg_catalog.pg_settings
    WHERE CASE WHEN name = 'idgen.max_clock_skew'
               THEN abs(extract(epoch FROM clock_skew)) * 1000 > setting::numeric / 2 END;
END;
COMMENT ON FUNCTION idgen.check_registry IS 'internal: a part of idgen.health';

-- A check that fails becomes a row, so that it hides no other. The JIT would take longer than they.
CREATE FUNCTION idgen.findings() RETURNS SETOF idgen.finding
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE ROWS 10
    SET search_path = pg_catalog, pg_temp SET lock_timeout = '1 s' SET jit = off AS $$
DECLARE
    subject text;
BEGIN
    FOREACH subject IN ARRAY ARRAY['snowflakes', 'segments', 'defaults', 'counters', 'functions',
                                   'publications', 'node', 'registry']
    LOOP
        BEGIN
            RETURN QUERY EXECUTE format('SELECT * FROM idgen.%I()', 'check_' || subject);
        EXCEPTION WHEN OTHERS THEN
            RETURN QUERY SELECT 'warning', 'check of ' || subject,
                'it could not run: ' || SQLERRM, 'Remove the cause, and look again.';
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.findings IS 'internal: the rows of idgen.health';

CREATE VIEW idgen.health AS
SELECT * FROM idgen.findings() ORDER BY severity, object COLLATE "C", problem COLLATE "C";
COMMENT ON VIEW idgen.health IS 'what needs attention, and what to do; empty when all is well';
GRANT SELECT ON idgen.health TO PUBLIC;
