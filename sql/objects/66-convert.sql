
--
-- Moving a serial or identity column to a generator
--
-- The work is planned as a list of statements, and then run, so a dry run shows just what runs.
--

CREATE OR REPLACE FUNCTION idgen_internal.warn_of_conversion(
    target pg_attribute, kind text, sequence regclass) RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    others text := (
        SELECT string_agg(format('%s.%I', adrelid::regclass, attname), ', ' ORDER BY adrelid, adnum)
        FROM pg_depend JOIN pg_attrdef d ON d.oid = objid
        JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
        WHERE classid = 'pg_attrdef'::regclass
          AND (refclassid, refobjid) = ('pg_class'::regclass, sequence)
          AND NOT (attname = target.attname
                   AND adrelid IN (SELECT idgen_internal.table_family(target.attrelid::regclass))));
BEGIN
    IF kind = 'sequence' THEN
        RAISE WARNING 'inserts into % will no longer set currval() and lastval()',
            target.attrelid::regclass USING HINT = 'Read the new ID with RETURNING.';
    ELSIF others IS NOT NULL THEN
        RAISE WARNING 'sequence % also fills %', sequence, others USING HINT =
            'If values must differ across them, convert all to one generator in one transaction.';
    END IF;
    IF target.attidentity = 'a' THEN
        RAISE WARNING 'column %.% will accept explicit values, which GENERATED ALWAYS refuses',
            target.attrelid::regclass, quote_ident(target.attname);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.warn_of_conversion IS 'warn of what a conversion cannot keep';

CREATE OR REPLACE FUNCTION idgen_internal.highest_in_column(target pg_attribute, kind text)
    RETURNS bigint LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    -- This way even a repeatable read sees a partition that was added while it waited for its lock.
    tables oid[] := idgen_internal.query_as_owner(target.attrelid::regclass, format(
        'SELECT ARRAY(SELECT idgen_internal.table_family(%s::regclass)::bigint)', target.attrelid));
BEGIN
    RETURN (SELECT max(answer[1]) FROM idgen_internal.query_each(
        tables, format('SELECT ARRAY[max(%1$I)::bigint] FROM source WHERE %1$I <= %2$s',
                       target.attname,
                       idgen_internal.highest_own_id(kind, target.attrelid::regclass))) answer);
END
$$;
COMMENT ON FUNCTION idgen_internal.highest_in_column IS 'the highest value of an integer column';

-- The column keeps its sequence and its type, which is what frameworks expect to find.
CREATE OR REPLACE FUNCTION idgen_internal.plan_keeping_sequence(target pg_attribute)
    RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence regclass := (idgen_internal.column_sequence(target)).sequence;
    options pg_sequence := (SELECT s FROM pg_sequence s WHERE seqrelid = sequence);
    name text := idgen_internal.sequence_name(sequence);
    draw text := format('%s.segment_nextval(%L::regclass)', '@extschema@', sequence);
    state record;
    past bigint;
    next_id bigint;
    usual bigint;
BEGIN
    PERFORM idgen_internal.require_drawable(sequence);
    EXECUTE format('SELECT last_value, is_called FROM %s', sequence) INTO state;
    past := greatest(idgen_internal.highest_in_column(target, 'sequence'),
                     state.last_value - (NOT state.is_called)::int);
    next_id := idgen_internal.next_in_step(past, options.seqincrement, state.last_value);
    usual := idgen_internal.usual_value(options, state.last_value, state.is_called);
    PERFORM idgen_internal.require_sequence_room(target, options, past, next_id, usual);
    PERFORM idgen_internal.require_place(target, next_id, usual);

    IF target.attidentity <> '' THEN
        RETURN QUERY SELECT idgen_internal.plan_drop_identity(target, sequence, state.last_value,
                                                              state.is_called);
        RETURN QUERY SELECT format('GRANT USAGE ON SEQUENCE %s TO %I', sequence, grantee)
        FROM idgen_internal.inserting_roles(target, sequence) role,
             idgen_internal.role_name(role) grantee
        WHERE grantee <> 'pg_write_all_data' AND role NOT IN (
            SELECT a.grantee FROM pg_class c,
                                  aclexplode(coalesce(relacl, acldefault('s', relowner))) a
            WHERE c.oid = sequence AND privilege_type IN ('USAGE', 'UPDATE'))
        ORDER BY grantee COLLATE "C";
    END IF;
    RETURN NEXT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s',
                       target.attrelid::regclass, target.attname, draw);
    -- Either stamps the sequence, so that a failover before the first insert is noticed.
    IF idgen_internal.may_advance(sequence) THEN
        RETURN NEXT format('SELECT idgen_internal.advance(''sequence'', %L, %s, false)',
                           name, past);
    ELSE
        PERFORM idgen_internal.require_passed('sequence', name, past);
        RETURN NEXT 'SELECT ' || draw;
    END IF;
    PERFORM idgen_internal.warn_of_conversion(target, 'sequence', sequence);
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_keeping_sequence IS
    'the statements of convert_column for segment_nextval';

CREATE OR REPLACE FUNCTION idgen_internal.plan_conversion(
    target pg_attribute, kind text, name text, warn boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    filler record := idgen_internal.column_sequence(target);
    sequence regclass := filler.sequence;
    options pg_sequence := (SELECT s FROM pg_sequence s WHERE seqrelid = sequence);
    counter regclass := idgen.counter(kind, name);
    state record;
    past bigint;
    next_id bigint;
    needed numeric := 9223372036854775807;
    advance text[];
BEGIN
    EXECUTE format('SELECT last_value, is_called FROM %s', sequence) INTO state;
    -- Rows may have been deleted, so all that the sequence has given counts as well, and so does a
    -- skip that it has yet to make.
    past := greatest(
        0, idgen_internal.highest_in_column(target, kind),
        idgen_internal.highest_on_workers(target.attrelid::regclass, sequence),
        CASE WHEN options.seqincrement < 0 THEN greatest(options.seqstart, state.last_value)
             ELSE state.last_value - (NOT state.is_called)::int END,
        (SELECT f.past FROM idgen_internal.failover_state(
            'sequence', idgen_internal.sequence_name(sequence)) f WHERE filler.is_on_segments));
    IF counter IS NULL THEN
        RETURN QUERY SELECT idgen_internal.plan_new_tag(
            target, name, past, greatest(options.seqincrement, 1), state.last_value);
        next_id := idgen_internal.next_in_step(past, greatest(options.seqincrement, 1),
                                               state.last_value);
    ELSE
        advance := ARRAY(SELECT idgen_internal.plan_advance(kind, name, past));
        next_id := CASE kind
            WHEN 'segment' THEN idgen_internal.join_tag(name, past, options, state.last_value)
            ELSE (SELECT greatest(past + 1, mark,
                                  idgen_internal.id_at(layout, expires_at, clock_timestamp()))
                  FROM idgen.snowflake_status WHERE generator = name) END;
    END IF;

    RETURN QUERY
    SELECT format('SELECT %s.%s_grant(%L::text, %L::text)', '@extschema@', kind, name, grantee)
    FROM idgen_internal.inserting_roles(target, sequence) role,
         idgen_internal.role_name(role) grantee
    WHERE CASE WHEN counter IS NULL THEN grantee <> current_user
               ELSE NOT has_sequence_privilege(grantee::name, counter, 'USAGE') END
    ORDER BY grantee COLLATE "C";
    IF FOUND AND NOT idgen_internal.owns(counter) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of %s', idgen_internal.describe(kind, name)),
            DETAIL = 'It has to be granted to the roles that fill the column.';
    END IF;

    IF target.attidentity <> '' THEN
        RETURN QUERY
        SELECT idgen_internal.plan_drop_identity(target, sequence, state.last_value,
                                                 state.is_called);
    END IF;
    -- A tag leaves an integer column as it is until 80% of it is used. A smallint is too small for
    -- the IDs that restarts skip.
    IF kind = 'segment' THEN
        needed := greatest(past, (idgen_internal.segment_state(name)).max_id, 32767) * 1.25;
    END IF;
    IF idgen_internal.highest_of_type(target.atttypid, -1) < least(needed, 9223372036854775807) THEN
        RETURN QUERY SELECT idgen_internal.plan_citus_widening(target);
    END IF;
    RETURN QUERY SELECT idgen_internal.plan_widening(target, needed, warn);
    PERFORM idgen_internal.require_place(
        target, next_id, idgen_internal.usual_value(options, state.last_value, state.is_called));
    RETURN NEXT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s.%s(%L::text)',
        target.attrelid::regclass, target.attname, '@extschema@',
        CASE kind WHEN 'segment' THEN 'segment_next' ELSE 'snowflake_nextval' END, name);
    -- Last, since a rollback does not undo it.
    RETURN QUERY SELECT unnest(advance);
    PERFORM idgen_internal.warn_of_conversion(target, kind, sequence);
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_conversion IS 'the statements of convert_column';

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
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    -- Until the commit, nobody may store a value above the highest that the plan has seen.
    locking text := format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', table_name);
    target pg_attribute;
    sequence regclass;
    statement text;
BEGIN
    PERFORM idgen_internal.require_arguments(jsonb_build_object(
        'table_name', table_name, 'column_name', column_name, 'kind', kind, 'dry_run', dry_run));
    kind := lower(btrim(kind) COLLATE "C");
    IF kind NOT IN ('sequence', 'segment', 'snowflake') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('unknown kind of generator: "%s"', idgen_internal.shorten(kind)),
            HINT = 'The kinds are sequence, segment and snowflake.';
    ELSIF kind = 'sequence' AND generator IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'kind sequence takes no generator',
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
    target := idgen_internal.convertible_column(table_name, column_name);

    IF kind = 'snowflake' THEN
        generator := coalesce(generator, 'default');
        PERFORM @extschema@.snowflake_layout(generator);  -- refuses one that does not exist
    END IF;
    sequence := (idgen_internal.column_sequence(target)).sequence;
    PERFORM idgen_internal.require_unchanged(target, sequence);
    RETURN NEXT locking || ';';

    -- The copy of an identity's sequence must miss no nextval(). LOCK takes no sequence, so this
    -- statement, which changes nothing, stands in for it.
    IF target.attidentity <> '' THEN
        SELECT format('ALTER SEQUENCE %s OWNER TO %I', sequence, pg_get_userbyid(relowner))
        INTO locking FROM pg_class WHERE oid = sequence;
        IF NOT dry_run THEN
            EXECUTE locking;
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
        WHERE kind <> 'sequence')
    LOOP
        IF NOT dry_run THEN
            EXECUTE statement;
        END IF;
        RETURN NEXT statement || ';';
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.convert_column IS
    'move a serial or identity column to segments or Snowflake; returns the statements';
