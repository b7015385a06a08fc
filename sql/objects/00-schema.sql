-- once 1.0 {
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
-- }

-- Only the extension's owner may create objects here, so nobody can add an overload.
-- once 1.1 {
CREATE SCHEMA idgen_internal;
GRANT USAGE ON SCHEMA idgen_internal TO PUBLIC;
-- }
COMMENT ON SCHEMA idgen_internal IS 'internals of pg_idgen, which may change in any release';

CREATE OR REPLACE FUNCTION idgen.relation_name(kind text, name text) RETURNS name
    AS 'MODULE_PATHNAME', 'idgen_relation_name' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.relation_name IS
    'name in schema idgen of a segment''s or snowflake''s counter, or a key''s or series'' table';

CREATE OR REPLACE FUNCTION idgen.defaults(
    OUT classid regclass, OUT objid oid, OUT objsubid int, OUT kind text, OUT name text,
    OUT function regproc, OUT is_whole boolean) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_defaults' LANGUAGE c STABLE PARALLEL SAFE ROWS 100;
COMMENT ON FUNCTION idgen.defaults IS
    'every generator and key that the default of a column or domain names';

CREATE OR REPLACE FUNCTION idgen_internal.defaults(
    OUT classid regclass, OUT objid oid, OUT objsubid int, OUT kind text, OUT name text,
    OUT function regproc, OUT is_whole boolean, OUT own_name text) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_defaults' LANGUAGE c STABLE PARALLEL SAFE ROWS 100;
COMMENT ON FUNCTION idgen_internal.defaults IS
    'idgen.defaults(), with the name that each function has in this extension';

CREATE OR REPLACE FUNCTION idgen_internal.describe(kind text, name text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_describe' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.describe IS 'a generator or key as messages name it';

