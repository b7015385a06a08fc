-- The stand-in for pg_idgen: its everyday functions in plain SQL, for PostgreSQL 14 and later.
-- See "Without the extension" in the manual.
--
-- It is one statement, so that it loads whole or not at all. The functions go in the first schema
-- of search_path, counters in schema idgen, and internals in schema idgen_standin.
DO $standin$
BEGIN

CREATE SCHEMA idgen;
GRANT USAGE ON SCHEMA idgen TO PUBLIC;
GRANT CREATE ON SCHEMA idgen TO pg_database_owner WITH GRANT OPTION;

