
--
-- Keeping secrets in their tables and in backups
--

CREATE OR REPLACE FUNCTION idgen.key_refuse_read(name text) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE insufficient_privilege USING
        MESSAGE = format('permission denied to read the secret of %s',
                         idgen_internal.describe('key', name)),
        HINT = format('For a backup, a superuser can run ALTER ROLE %I BYPASSRLS. To leave the '
                      'secrets out, give pg_dump --exclude-table-data=''idgen.key_*''.',
                      current_user);
END
$$;
COMMENT ON FUNCTION idgen.key_refuse_read IS
    'policy on the table of a masking key: an error, so that no dump lacks the secret unnoticed';

-- pg_dump turns row_security off, and the server then refuses a key's table without saying what
-- would help. So an empty table, whose name sorts before every key's, has this as its dump's
-- condition. pg_dump allows no view there.
CREATE OR REPLACE FUNCTION idgen_internal.may_dump_keys() RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN current_setting('row_security')::boolean OR (
        SELECT idgen.key_refuse_read(min((idgen.key_of_table(oid)).name COLLATE "C")) IS NULL
        FROM pg_catalog.pg_class
        WHERE relnamespace = 'idgen'::regnamespace AND row_security_active(oid));
COMMENT ON FUNCTION idgen_internal.may_dump_keys IS 'true, or an error that names what is needed';

CREATE OR REPLACE FUNCTION idgen_internal.before_drop_table() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'idgen_before_drop_table' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.before_drop_table IS 'refuse to drop a table with a secret';

CREATE OR REPLACE FUNCTION idgen_internal.after_key_command() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'idgen_after_key_command' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.after_key_command IS
    'refuse to publish a key, and update one that comes from a dump of 1.0 or 1.1';

-- Each node of a Citus cluster updates its own tables.
CREATE OR REPLACE FUNCTION idgen_internal.update_key_table(relation regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_update_key_table' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE
    SET citus.enable_ddl_propagation = off;
COMMENT ON FUNCTION idgen_internal.update_key_table IS 'give a key of 1.0 or 1.1 the guards of 1.2';

-- once 1.2 {
-- pglogical takes no table without a primary key.
CREATE TABLE idgen.key_ (
    no_row boolean CONSTRAINT pkey_ PRIMARY KEY CONSTRAINT no_row CHECK (false));
COMMENT ON TABLE idgen.key_ IS 'empty; dumping it checks that the role may read the secrets';
SELECT pg_catalog.pg_extension_config_dump('idgen.key_', 'WHERE idgen_internal.may_dump_keys()');
-- So that any role can dump and restore it.
GRANT SELECT, INSERT ON idgen.key_ TO PUBLIC;

CREATE EVENT TRIGGER idgen_guard_key_drop ON ddl_command_start WHEN TAG IN ('DROP TABLE')
    EXECUTE FUNCTION idgen_internal.before_drop_table();
ALTER EVENT TRIGGER idgen_guard_key_drop ENABLE ALWAYS;
CREATE EVENT TRIGGER idgen_guard_keys ON ddl_command_end
    WHEN TAG IN ('CREATE PUBLICATION', 'ALTER PUBLICATION', 'CREATE TABLE', 'CREATE TRIGGER')
    EXECUTE FUNCTION idgen_internal.after_key_command();
ALTER EVENT TRIGGER idgen_guard_keys ENABLE ALWAYS;
-- }
