--
-- Columns that a series fills. src/kinds/series/triggers.h describes their triggers.
--

CREATE OR REPLACE FUNCTION idgen.series_fill() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_series_fill' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.series_fill IS 'trigger of an attached column: draws its number';

CREATE OR REPLACE FUNCTION idgen.series_row_stored() RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_series_row_stored' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.series_row_stored IS
    'condition of a trigger of an attached column: notes that the number was used';

CREATE OR REPLACE FUNCTION idgen.series_row_renumbered() RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_series_row_renumbered' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.series_row_renumbered IS
    'condition of a trigger of a column that 1.1 attached: notes that the number was changed';

CREATE OR REPLACE FUNCTION idgen_internal.series_number_column(trigger_id oid) RETURNS smallint
    AS 'MODULE_PATHNAME', 'idgen_series_number_column' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.series_number_column IS 'the column that this trigger fills';

CREATE OR REPLACE VIEW idgen_internal.series_attachments AS
SELECT t.name, t.tgrelid::regclass AS relation, a.attname AS column_name, t.trigger_name,
       t.is_inherited
FROM (SELECT convert_from(substr(tgargs, 1, position('\x00' IN tgargs) - 1),
                          getdatabaseencoding()) COLLATE "C" AS name,
             tgrelid, regexp_replace(tgname, '_(stored|kept)$', '')::name AS trigger_name,
             bool_or(tgparentid <> 0) AS is_inherited,
             CASE WHEN count(*) = CASE WHEN min(tgnargs) = 1 THEN 3 ELSE 2 END
                  THEN max(coalesce(tgattr[0], idgen_internal.series_number_column(oid)))
             END AS attnum
      FROM pg_catalog.pg_trigger WHERE tgfoid = 'idgen.series_fill()'::regprocedure AND tgnargs > 0
      GROUP BY 1, 2, 3) t
JOIN pg_catalog.pg_class c ON c.oid = t.tgrelid AND NOT pg_is_other_temp_schema(c.relnamespace)
LEFT JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (t.tgrelid, t.attnum);
COMMENT ON VIEW idgen_internal.series_attachments IS
    'attached columns; the column is null if it or its trigger was dropped';
-- once 1.1 {
GRANT SELECT ON idgen_internal.series_attachments TO PUBLIC;
-- }

CREATE OR REPLACE FUNCTION @extschema@.series_attach(
    name text, table_name regclass, column_name text,
    scope_column name = NULL, time_column name = NULL, scope_columns name[] = NULL,
    label_column name = NULL, only_when text = NULL, order_by text = NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION
    @extschema@.series_attach(text, regclass, text, name, name, name[], name, text, text) IS
    'fill a column from a series, in each row that should have a number';

-- Grants in users' dumps name this signature. The type of column_name decides between the two.
CREATE OR REPLACE FUNCTION @extschema@.series_attach(
    name text, table_name regclass, column_name name,
    scope_column name = NULL, time_column name = NULL) RETURNS void
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
    RETURN @extschema@.series_attach(name, table_name, column_name::text, scope_column, time_column,
                                     NULL::name[], NULL::name, NULL::text, NULL::text);
COMMENT ON FUNCTION @extschema@.series_attach(text, regclass, name, name, name) IS
    'series_attach, for a column_name of type name';

CREATE OR REPLACE FUNCTION idgen_internal.series_alter_table() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'idgen_series_alter_table' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_alter_table IS
    'explain why an attached column keeps its type, and count the rows of a new partition';

-- once 1.2 {
CREATE EVENT TRIGGER idgen_series_column ON ddl_command_start WHEN TAG IN ('ALTER TABLE')
    EXECUTE FUNCTION idgen_internal.series_alter_table();
CREATE EVENT TRIGGER idgen_series_partition ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
    EXECUTE FUNCTION idgen_internal.series_alter_table();
-- }

CREATE OR REPLACE FUNCTION @extschema@.series_detach(
    name text, table_name regclass, column_name name = NULL) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    trigger_name text;
BEGIN
    PERFORM idgen_internal.require_arguments(
        jsonb_build_object('name', name, 'table_name', table_name));
    FOR trigger_name IN
        SELECT t.tgname FROM idgen_internal.series_attachments a
        JOIN pg_trigger t ON t.tgrelid = a.relation AND t.tgname::text IN (
            a.trigger_name::text, a.trigger_name || '_stored', a.trigger_name || '_kept')
        WHERE (a.name, a.relation) = (series_detach.name, table_name)
          AND (a.column_name = series_detach.column_name) IS NOT FALSE
    LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', trigger_name, table_name);
    END LOOP;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format(
            '%s is not attached to %s', idgen_internal.describe('series', name),
            concat_ws('.', table_name, quote_ident(column_name)));
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.series_detach(text, regclass, name) IS
    'stop filling a column, or all columns of a table, from a series';

CREATE OR REPLACE FUNCTION idgen_internal.drop_series(name text, if_exists boolean, force boolean)
    RETURNS void AS 'MODULE_PATHNAME', 'idgen_series_drop' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.drop_series IS 'drop a series, even if it is attached';

CREATE OR REPLACE FUNCTION @extschema@.series_drop(
    name text, if_exists boolean = false, force boolean = false) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    existed boolean := idgen.counter('series', name) IS NOT NULL;
    attached regclass;
BEGIN
    -- The drop comes first, since its lock waits for a series_attach() that is under way.
    PERFORM idgen_internal.drop_series(name, if_exists, force);
    SELECT a.relation INTO attached FROM idgen_internal.series_attachments a
    WHERE a.name = series_drop.name AND NOT a.is_inherited AND existed AND NOT force;
    IF FOUND THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = format('cannot drop %s because it is attached to table %s',
                             idgen_internal.describe('series', name), attached),
            HINT = 'Call series_detach() first, or pass force => true.';
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.series_drop(text, boolean, boolean) IS
    'drop a series and its counts';

