--
-- Columns that a series fills. src/kinds/series/attachment.h describes their triggers.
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
    'condition of a trigger of an attached column: keeps ON CONFLICT from changing the number';

CREATE OR REPLACE VIEW idgen_internal.series_attachments AS
SELECT convert_from(rtrim(t.tgargs, '\x00'), getdatabaseencoding()) COLLATE "C" AS name,
       t.tgrelid::regclass AS relation, a.attname AS column_name, t.tgname AS trigger_name,
       t.tgparentid <> 0 AS is_inherited
FROM pg_catalog.pg_trigger t
JOIN pg_catalog.pg_class c ON c.oid = t.tgrelid AND NOT pg_is_other_temp_schema(c.relnamespace)
LEFT JOIN pg_catalog.pg_trigger kept
    ON kept.tgrelid = t.tgrelid AND kept.tgname = t.tgname || '_kept'
LEFT JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (t.tgrelid, kept.tgattr[0])
WHERE t.tgfoid = 'idgen.series_fill()'::regprocedure AND t.tgnargs = 1 AND t.tgqual IS NULL;
COMMENT ON VIEW idgen_internal.series_attachments IS
    'attached columns; the column is null if it or its trigger was dropped';
-- once 1.1 {
GRANT SELECT ON idgen_internal.series_attachments TO PUBLIC;
-- }

CREATE OR REPLACE FUNCTION idgen_internal.series_check_attachment(
    name text, table_name regclass, column_name name, scope_column name, time_column name)
    RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_series_check_attachment' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_check_attachment IS
    'lock a table, and refuse columns that a series cannot use';

CREATE OR REPLACE FUNCTION @extschema@.series_attach(
    name text, table_name regclass, column_name name,
    scope_column name = NULL, time_column name = NULL) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables regclass[];
    taken text;
    stem text;
BEGIN
    PERFORM idgen_internal.series_check_attachment(
        name, table_name, column_name, scope_column, time_column);
    tables := table_name || ARRAY(SELECT relid FROM pg_partition_tree(table_name));
    SELECT format('column %s.%I is already attached to %s', a.relation, a.column_name,
                  idgen_internal.describe('series', a.name))
    INTO taken FROM idgen_internal.series_attachments a
    WHERE a.relation = ANY (tables) AND a.column_name = series_attach.column_name
    ORDER BY a.is_inherited;
    IF FOUND THEN
        RAISE duplicate_object USING MESSAGE = taken, HINT = 'Call series_detach() first.';
    END IF;

    -- Triggers fire in the order of their names, and this one should see the row as it is stored.
    FOR n IN 1..2147483647 LOOP
        stem := 'zz_series_' || n;
        EXIT WHEN NOT EXISTS (
            SELECT FROM pg_trigger WHERE tgrelid = ANY (tables::oid[])
            AND tgname::text IN (stem, stem || '_stored', stem || '_kept'));
    END LOOP;
    EXECUTE format(
        'CREATE TRIGGER %1$s BEFORE INSERT ON %2$s FOR EACH ROW %3$s; '
        'CREATE TRIGGER %1$s_stored AFTER INSERT ON %2$s FOR EACH ROW '
        '    WHEN (idgen.series_row_stored()) %3$s; '
        'CREATE TRIGGER %1$s_kept AFTER UPDATE OF %4$s ON %2$s FOR EACH ROW '
        '    WHEN (OLD.%5$I IS DISTINCT FROM NEW.%5$I AND idgen.series_row_renumbered()) %3$s',
        stem, table_name, format('EXECUTE FUNCTION idgen.series_fill(%L)', name),
        concat_ws(', ', quote_ident(column_name), quote_ident(scope_column),
                  quote_ident(time_column)),
        column_name);
END
$$;
COMMENT ON FUNCTION @extschema@.series_attach(text, regclass, name, name, name) IS
    'fill a column from a series, in each inserted row that leaves it null';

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

