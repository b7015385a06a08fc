-- Whoever may not drop an extension of ours may not drop it with its schema either.
\set VERBOSITY terse
SET client_min_messages = warning;
CREATE ROLE regress_resetter;
CREATE ROLE regress_bystander;
BEGIN;
\set ON_ERROR_ROLLBACK on
ALTER SCHEMA public OWNER TO regress_resetter;
CREATE SCHEMA "More IDs" AUTHORIZATION regress_resetter;
CREATE SCHEMA compat AUTHORIZATION regress_resetter;
CREATE SCHEMA plain AUTHORIZATION regress_resetter;
CREATE TABLE plain.t (id bigint DEFAULT snowflake_nextval());
CREATE EXTENSION pg_idgen_formats SCHEMA "More IDs";
CREATE EXTENSION pg_idgen_compat SCHEMA compat;

SET ROLE regress_resetter;
\set VERBOSITY default
DROP SCHEMA public CASCADE;
\set VERBOSITY terse
DROP SCHEMA IF EXISTS missing, plain, PUBLIC CASCADE;
DO $$ BEGIN EXECUTE 'DROP SCHEMA public CASCADE'; END $$;
DROP SCHEMA "More IDs" CASCADE;
DROP SCHEMA compat CASCADE;
DROP OWNED BY regress_resetter CASCADE;
DROP OWNED BY CURRENT_USER CASCADE;

-- The server's own refusals stay.
DROP SCHEMA public;
DROP SCHEMA missing CASCADE;
DROP OWNED BY regress_missing CASCADE;
SET ROLE regress_bystander;
DROP SCHEMA public CASCADE;
DROP OWNED BY regress_resetter CASCADE;

-- Other schemas and other roles' objects can be dropped.
RESET ROLE;
GRANT regress_bystander TO regress_resetter;
SET ROLE regress_resetter;
DROP SCHEMA plain CASCADE;
DROP OWNED BY regress_bystander CASCADE;
SELECT count(*) FROM pg_extension WHERE extname ~ '^pg_idgen';

RESET ROLE;
SELECT idgen_internal.guard_schema();
CREATE EVENT TRIGGER misplaced ON ddl_command_start WHEN TAG IN ('DROP TABLE')
    EXECUTE FUNCTION idgen_internal.guard_schema();
DROP TABLE IF EXISTS missing;
DROP EVENT TRIGGER misplaced;

-- A superuser can create them again.
DROP SCHEMA public CASCADE;
SELECT count(*) FROM pg_extension WHERE extname ~ '^pg_idgen';
ROLLBACK;
DROP ROLE regress_resetter, regress_bystander;
