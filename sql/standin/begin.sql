-- The stand-in for pg_idgen: its everyday functions in plain SQL, for PostgreSQL 14 and later.
-- See "Without the extension" in the manual.
--
-- It is one statement, so that it loads whole or not at all. The functions go in the first schema
-- of search_path, counters in schema idgen, and internals in schema idgen_standin.
DO $standin$
BEGIN

-- An earlier stand-in keeps its counters and grants, and has its functions replaced in place.
IF pg_catalog.to_regclass('idgen.flake_default') IS NULL THEN
    CREATE SCHEMA idgen;
    GRANT USAGE ON SCHEMA idgen TO PUBLIC;
    GRANT CREATE ON SCHEMA idgen TO pg_database_owner WITH GRANT OPTION;
ELSIF pg_catalog.to_regprocedure(
          pg_catalog.format('%I.segment_next(text)', pg_catalog.current_schema())) IS NULL THEN
    RAISE invalid_schema_name USING
        MESSAGE = 'the stand-in for pg_idgen is in another schema',
        HINT = 'Put the schema of its segment_next() first in search_path.';
END IF;

