
--
-- idgen.convert_column
--
-- The work is planned as a list of statements, and then run, so a dry run shows just what runs.
--

CREATE OR REPLACE FUNCTION idgen_internal.convertible_column(table_name regclass, column_name text)
    RETURNS pg_attribute
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target pg_attribute;
BEGIN
    SELECT * INTO target FROM pg_attribute
    WHERE attrelid = table_name AND attname = column_name::name AND attnum > 0 AND NOT attisdropped;
    IF NOT FOUND THEN
        RAISE undefined_column USING MESSAGE = format(
            'column "%s" of table %s does not exist', idgen_internal.shorten(column_name),
            table_name);
    ELSIF target.attinhcount > 0 THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert inherited column %s.%I', table_name, target.attname),
            HINT = 'Convert it in the parent table.';
    ELSIF idgen_internal.highest_of_type(target.atttypid, -1) IS NULL THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('cannot convert column %s.%I of type %s',
                             table_name, target.attname, target.atttypid::regtype),
            DETAIL = 'It must be smallint, integer or bigint.';
    END IF;
    RETURN target;
END
$$;
COMMENT ON FUNCTION idgen_internal.convertible_column IS 'a column that convert_column can take';

CREATE OR REPLACE FUNCTION idgen.convert_column(
    table_name regclass, column_name text, kind text, generator text = NULL,
    dry_run boolean = false) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
    SET standard_conforming_strings = on SET default_tablespace = '' AS $$
DECLARE
    -- Until the commit, nobody may store a value above the highest that the plan has seen.
    locking text := format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', table_name);
    target pg_attribute;
    sequence regclass;
    is_way_back boolean;
    is_replaced boolean;
    statement text;
BEGIN
    PERFORM idgen_internal.require_arguments(jsonb_build_object(
        'table_name', table_name, 'column_name', column_name, 'kind', kind, 'dry_run', dry_run));
    kind := lower(btrim(regexp_replace(kind, '\s+', ' ', 'g')) COLLATE "C");
    IF kind NOT IN ('sequence', 'segment', 'snowflake', 'serial', 'identity', 'identity always')
    THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('unknown kind of generator: "%s"', idgen_internal.shorten(kind)),
            HINT = 'The kinds are sequence, segment and snowflake, '
                   'and for the way back serial, identity and identity always.';
    ELSIF kind NOT IN ('segment', 'snowflake') AND generator IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('kind %s takes no generator', kind),
            DETAIL = 'The column keeps the sequence that it has.';
    ELSIF NOT EXISTS (SELECT FROM pg_class WHERE oid = table_name AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', table_name);
    ELSIF NOT idgen_internal.owns(table_name) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', table_name);
    END IF;
    IF NOT dry_run THEN
        EXECUTE locking;
    END IF;
    PERFORM idgen_internal.sweep_sequences();
    target := idgen_internal.convertible_column(table_name, column_name);

    IF kind = 'snowflake' THEN
        generator := coalesce(generator, 'default');
        PERFORM @extschema@.snowflake_layout(generator);  -- refuses one that does not exist
    END IF;
    -- First without the sequence, which an old snapshot's default may name though it is gone.
    PERFORM idgen_internal.require_unchanged(target, 0);
    is_way_back := kind IN ('serial', 'identity', 'identity always');
    sequence := CASE WHEN is_way_back THEN (idgen_internal.column_generator(target)).sequence
                     ELSE (idgen_internal.column_sequence(target)).sequence END;
    PERFORM idgen_internal.require_unchanged(target, coalesce(sequence, 0));
    RETURN NEXT locking || ';';

    is_replaced := sequence IS NOT NULL AND kind <> 'serial'
                   AND (kind <> 'sequence' OR target.attidentity <> '');
    IF is_replaced THEN
        PERFORM idgen_internal.require_replaceable(target, sequence);
    END IF;
    -- The plan must miss no nextval(). LOCK takes no sequence, so this statement, which changes
    -- nothing, stands in for it.
    IF is_replaced OR is_way_back AND sequence IS NOT NULL THEN
        SELECT format('ALTER SEQUENCE %s OWNER TO %I', sequence, pg_get_userbyid(relowner))
        INTO locking FROM pg_class WHERE oid = sequence;
        IF NOT dry_run THEN
            PERFORM idgen_internal.run_on_this_node(locking);
            PERFORM idgen_internal.require_unchanged(target, sequence);
        END IF;
        RETURN NEXT locking || ';';
    END IF;

    IF kind = 'segment' AND generator IS NULL THEN
        generator := idgen_internal.new_tag_name(target);
    END IF;
    FOREACH statement IN ARRAY ARRAY(
        SELECT idgen_internal.plan_keeping_sequence(target) WHERE kind = 'sequence'
        UNION ALL
        SELECT idgen_internal.plan_conversion(target, kind, generator, dry_run)
        WHERE kind IN ('segment', 'snowflake')
        UNION ALL
        SELECT idgen_internal.plan_way_back(target, kind) WHERE is_way_back)
    LOOP
        IF NOT dry_run THEN
            EXECUTE statement;
        END IF;
        RETURN NEXT statement || ';';
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.convert_column IS
    'move a serial or identity column to a generator, or back; returns the statements';
