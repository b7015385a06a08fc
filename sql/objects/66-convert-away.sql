
--
-- Moving a serial or identity column to a generator
--

CREATE OR REPLACE FUNCTION idgen_internal.warn_of_conversion(target pg_attribute, kind text)
    RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    callers text := (
        SELECT string_agg(name, E'\n' ORDER BY name COLLATE "C")
        FROM idgen_internal.code_that_calls('\mlastval\s*\('),
             pg_describe_object(classid, objid, 0) name
        WHERE kind <> 'sequence');
BEGIN
    IF callers IS NOT NULL THEN
        RAISE WARNING 'inserts into % will no longer set lastval(), which some code calls',
            target.attrelid::regclass
            USING DETAIL = callers, HINT = 'Where it follows such an insert, use RETURNING.';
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
    PERFORM idgen_internal.warn_if_nearly_full(target, next_id, options.seqmax);

    IF target.attidentity <> '' THEN
        RETURN QUERY SELECT idgen_internal.plan_sequence_copy(target, sequence, state.last_value,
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
    PERFORM idgen_internal.warn_of_conversion(target, 'sequence');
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
    is_dropped boolean;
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
    IF counter IS NULL AND (options.seqincrement < 0 OR state.last_value < 0) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot tell the highest ID that sequence %s has given', sequence),
            DETAIL = 'It runs downward or below zero, and may have run upward before.',
            HINT = format('Name the position with segment_create(%L, start => ...), '
                          'and pass that tag as generator.', name);
    ELSIF counter IS NULL THEN
        RETURN QUERY SELECT idgen_internal.plan_new_tag(
            target, name, past, options.seqincrement, state.last_value);
        next_id := idgen_internal.next_in_step(past, options.seqincrement, state.last_value);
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
        SELECT idgen_internal.plan_sequence_copy(target, sequence, state.last_value,
                                                 state.is_called);
    END IF;
    -- A tag leaves an integer column as it is until 80% of it is used. A smallint is too small for
    -- the IDs that restarts skip.
    IF kind = 'segment' THEN
        needed := greatest(past, (idgen_internal.segment_state(name)).max_id, 32767) * 1.25;
    END IF;
    IF idgen_internal.highest_of_type(target.atttypid, -1) < least(needed, 9223372036854775807) THEN
        RETURN QUERY SELECT idgen_internal.plan_citus_widening(target);
        is_dropped := FOUND AND sequence = pg_get_serial_sequence(
            target.attrelid::regclass::text, target.attname)::regclass;
    END IF;
    RETURN QUERY SELECT idgen_internal.plan_widening(target, needed, warn);
    PERFORM idgen_internal.require_place(
        target, next_id, idgen_internal.usual_value(options, state.last_value, state.is_called));
    -- SQLAlchemy takes any default with the text nextval('...') for a sequence's, so the argument
    -- is named. But Citus parses the default of its tables twice, which a named one cannot survive.
    RETURN NEXT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s.%s%L::text)',
        target.attrelid::regclass, target.attname, '@extschema@',
        CASE WHEN kind = 'segment' THEN 'segment_next('
             WHEN idgen_internal.is_citus_table(target.attrelid::regclass) THEN 'snowflake_nextval('
             ELSE 'snowflake_nextval(generator => ' END,
        name);
    IF target.attidentity = '' AND is_dropped IS NOT TRUE THEN
        RETURN QUERY
        SELECT idgen_internal.plan_sequence_copy(target, sequence, state.last_value,
                                                 state.is_called);
    END IF;
    -- Last, since a rollback does not undo it.
    RETURN QUERY SELECT unnest(advance);
    PERFORM idgen_internal.warn_of_conversion(target, kind);
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_conversion IS 'the statements of convert_column';
