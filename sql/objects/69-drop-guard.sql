--
-- Keeping the owner of the extension's schema from dropping the extension with it
--

CREATE OR REPLACE FUNCTION idgen_internal.guard_schema() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'idgen_guard_schema' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.guard_schema IS
    'refuse to drop the schema of an extension that the caller may not drop';

-- once 1.2 {
CREATE EVENT TRIGGER idgen_guard_schema ON ddl_command_start
    WHEN TAG IN ('DROP SCHEMA', 'DROP OWNED') EXECUTE FUNCTION idgen_internal.guard_schema();
-- }
