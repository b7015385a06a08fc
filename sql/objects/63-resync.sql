
--
-- Sequences and generators that are below the values in their columns: finding and moving them
--

CREATE OR REPLACE FUNCTION idgen_internal.behind(only_table regclass)
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name,
                   last_value bigint, stored_value bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    filled idgen_internal.column_to_read;
    columns idgen_internal.column_to_read[] := '{}';
    stored bigint[] := '{}';
    failures text[] := '{}';
    furthest bigint;
BEGIN
    FOR filled IN SELECT * FROM idgen_internal.columns_to_read(only_table) LOOP
        CONTINUE WHEN NOT idgen_internal.tells_its_ids(filled);
        BEGIN
            furthest := idgen_internal.furthest_stored(filled);
            CONTINUE WHEN furthest IS NULL;
        EXCEPTION WHEN OTHERS THEN
            furthest := NULL;
            failures := failures || format('%s.%I: %s', filled.relation, filled.column_name,
                                           SQLERRM);
        END;
        columns := columns || filled;
        stored := stored || furthest;
    END LOOP;

    -- The positions come last, so that they cover the rows which were inserted meanwhile.
    RETURN QUERY
    SELECT c.kind, c.name, c.relation, c.column_name, idgen_internal.as_bigint(p.last_value), c.id
    FROM ROWS FROM (unnest(stored), unnest(columns)) c(id)
    -- A full join cannot be a nested loop, whatever the planner guesses of these functions.
    FULL JOIN idgen_internal.counter_positions() p ON p.counter = c.counter
    WHERE coalesce(idgen_internal.has_value_up_to(
              c.id, CASE p.kind WHEN 'snowflake' THEN p.reserved ELSE p.last_value END,
              p.increment, p.remainder), c.kind IS NOT NULL)
    ORDER BY c.kind, c.name COLLATE "C", c.relation::text COLLATE "C", c.column_name;
    IF failures <> '{}' THEN
        RAISE WARNING 'could not read % of the columns', cardinality(failures)
            USING DETAIL = array_to_string(failures[1:100], E'\n');
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.behind IS 'idgen.behind, for one table or with null for all';

CREATE OR REPLACE FUNCTION idgen.behind()
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name,
                   last_value bigint, stored_value bigint)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT * FROM idgen_internal.behind(NULL);
END;
COMMENT ON FUNCTION idgen.behind() IS
    'the sequences and generators that have not passed a value in a column that they fill';

CREATE OR REPLACE FUNCTION idgen.behind(table_name regclass)
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name,
                   last_value bigint, stored_value bigint)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT * FROM idgen_internal.behind(idgen_internal.require_table(behind.table_name));
END;
COMMENT ON FUNCTION idgen.behind(regclass) IS 'idgen.behind(), for one table';

CREATE OR REPLACE FUNCTION idgen_internal.advance_past(kind text, name text, past bigint)
    RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF idgen_internal.may_advance(idgen.counter(kind, name)) THEN
        PERFORM idgen_internal.advance(kind, name, past, false);
    ELSE
        PERFORM idgen_internal.require_passed(kind, name, past);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.advance_past IS 'see that a generator is past this ID';

CREATE OR REPLACE FUNCTION idgen_internal.move_plain_past(
    filled idgen_internal.column_to_read, past bigint) RETURNS void
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    -- Only a sequence that is behind is written to, or needs the right to set it.
    SELECT idgen_internal.move_other_sequence((filled).counter, past)
    FROM idgen_internal.counter_position((filled).counter)
    WHERE past IS NOT NULL AND idgen_internal.has_value_up_to(
        past, last_value - CASE WHEN is_called THEN 0 ELSE sign((filled).increment::numeric) END,
        (filled).increment, last_value) IS NOT FALSE;
END;
COMMENT ON FUNCTION idgen_internal.move_plain_past IS 'see that a plain sequence is past this ID';

CREATE OR REPLACE FUNCTION idgen_internal.resync(only_table regclass)
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name, past bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    filled idgen_internal.column_to_read;
    attached idgen_internal.series_attachments;
    failure text;
    failures text[] := '{}';
    not_ours text[] := '{}';
    first_state text;
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen.resync() in a read-only transaction';
    END IF;
    FOR filled IN SELECT * FROM idgen_internal.columns_to_read(only_table) LOOP
        kind := filled.kind;
        name := filled.name;
        table_name := filled.relation;
        column_name := filled.column_name;
        past := NULL;
        BEGIN
            IF idgen_internal.tells_its_ids(filled) THEN
                past := idgen_internal.furthest_stored(filled);
                IF filled.is_plain THEN
                    PERFORM idgen_internal.move_plain_past(filled, past);
                ELSE
                    PERFORM idgen_internal.advance_past(kind, name, past);
                END IF;
            END IF;
            RETURN NEXT;
        EXCEPTION WHEN OTHERS THEN
            failure := format('%s.%I: %s', table_name, column_name, SQLERRM);
            -- Most databases have plain sequences of other roles, which are those roles' concern.
            IF filled.is_plain AND only_table IS NULL AND SQLSTATE = '42501' THEN
                not_ours := not_ours || failure;
            ELSE
                first_state := coalesce(first_state, SQLSTATE);
                failures := failures || failure;
            END IF;
        END;
    END LOOP;
    IF not_ours <> '{}' THEN
        RAISE WARNING 'left out % of the columns of plain sequences', cardinality(not_ours)
            USING DETAIL = array_to_string(not_ours[1:100], E'\n');
    END IF;

    FOR attached IN
        SELECT * FROM idgen_internal.series_attachments a
        WHERE NOT a.is_inherited AND (only_table IS NULL OR a.relation::oid IN (
            SELECT idgen_internal.table_family(only_table)
            UNION SELECT pg_partition_ancestors(only_table)::oid))
        ORDER BY a.name, a.relation::text COLLATE "C", a.column_name
    LOOP
        SELECT 'series', attached.name, attached.relation, attached.column_name
        INTO kind, name, table_name, column_name;
        BEGIN
            past := idgen_internal.resync_series(attached);
            RETURN NEXT;
        EXCEPTION WHEN OTHERS THEN
            first_state := coalesce(first_state, SQLSTATE);
            failures := failures || format('%s.%s: %s', table_name, quote_ident(column_name),
                                           SQLERRM);
        END;
    END LOOP;

    -- A rollback does not undo an advance, so one bad column keeps no other from being safe.
    IF first_state IS NOT NULL THEN
        RAISE USING ERRCODE = first_state,
            MESSAGE = format('could not advance past %s of the columns', cardinality(failures)),
            DETAIL = array_to_string(failures[1:100], E'\n'),
            HINT = 'All the others are done. Correct these and run it again, or advance their '
                   'generators with segment_advance(), snowflake_advance() or setval().'
                   || CASE WHEN attached.name IS NULL THEN ''
                           ELSE ' But this error has rolled back the advances of series.' END;
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.resync IS 'idgen.resync, for one table or with null for all';

CREATE OR REPLACE FUNCTION idgen.resync()
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name, past bigint)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT * FROM idgen_internal.resync(NULL);
END;
COMMENT ON FUNCTION idgen.resync() IS
    'advance every sequence and generator past the values stored in the columns that it fills';

CREATE OR REPLACE FUNCTION idgen.resync(table_name regclass)
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name, past bigint)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT * FROM idgen_internal.resync(idgen_internal.require_table(resync.table_name));
END;
COMMENT ON FUNCTION idgen.resync(regclass) IS 'idgen.resync(), for one table';
