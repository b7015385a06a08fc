
--
-- Moving generators past the values in their columns
--

-- One pass for all columns. The planner expects few rows of our functions, and would join them in
-- nested loops.
CREATE OR REPLACE FUNCTION idgen_internal.columns_to_resync()
    RETURNS TABLE (filled idgen_internal.filled_columns, tables oid[], delta bigint)
    LANGUAGE sql STABLE PARALLEL UNSAFE SET enable_nestloop = off SET jit = off
BEGIN ATOMIC
    WITH RECURSIVE everything AS MATERIALIZED (
        SELECT f AS filled, f.*, coalesce(id_expression, column_name) AS id,
               row_number() OVER () AS number
        FROM idgen_internal.filled_columns f),
    -- A parent's rows include its children's.
    roots AS MATERIALIZED (
        SELECT * FROM everything f WHERE NOT EXISTS (
            SELECT FROM pg_catalog.pg_inherits JOIN everything p ON p.relation = inhparent
            WHERE (inhrelid, p.kind, p.name, p.id) = (f.relation, f.kind, f.name, f.id))),
    family(number, relid, column_name, kind, name) AS (
        SELECT number, relation::oid, column_name, kind, name FROM roots
        UNION
        SELECT number, inhrelid, column_name, kind, name
        FROM family JOIN pg_catalog.pg_inherits ON inhparent = relid),
    defaults AS (
        SELECT relation::oid AS relid, column_name, array_agg(kind || ' ' || name) AS generators
        FROM everything GROUP BY 1, 2),
    -- Unlike a partition, a child is filled by its own default, which may be another generator's.
    members AS (
        SELECT number, array_agg(relid) AS tables
        FROM family JOIN pg_catalog.pg_class c ON c.oid = relid
        LEFT JOIN defaults USING (relid, column_name)
        WHERE c.relispartition OR generators IS NULL OR kind || ' ' || name = ANY (generators)
        GROUP BY number)
    SELECT r.filled, m.tables, coalesce(d.delta, s.seqincrement)
    FROM roots r JOIN members m USING (number)
    LEFT JOIN idgen.segment_definitions d ON ('segment', d.biz_tag) = (r.kind, r.name)
    LEFT JOIN pg_catalog.pg_sequence s
        ON s.seqrelid = CASE r.kind WHEN 'sequence' THEN idgen.counter(r.kind, r.name) END
    ORDER BY r.kind, r.name COLLATE "C", r.relation::text COLLATE "C", r.column_name;
END;
COMMENT ON FUNCTION idgen_internal.columns_to_resync IS
    'each filled column, with the tables that hold its values and its generator''s delta';

CREATE OR REPLACE FUNCTION idgen_internal.highest_stored(
    filled idgen_internal.filled_columns, tables oid[], delta bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    id text := filled.id_expression;
    owner oid := (SELECT relowner FROM pg_class WHERE oid = filled.relation);
    counter regclass := idgen.counter(filled.kind, filled.name);
    highest bigint;
    stored bigint;
    believable numeric;
BEGIN
    -- Anybody can name a generator in a default, and store a value that would use it up.
    IF NOT has_sequence_privilege(owner, counter, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'its owner may not draw from %s', idgen_internal.describe(filled.kind, filled.name));
    END IF;
    IF filled.holds_id AND (SELECT typcategory <> 'N' FROM pg_type WHERE oid = filled.type_id) THEN
        id := format('substring(%s::text COLLATE "C" FROM ''^ *([0-9]{1,19}) *$'')::numeric', id);
    END IF;
    IF NOT filled.is_permuted THEN
        -- No ID is negative or beyond bigint. This form lets an index give the answer.
        RETURN (SELECT max(answer[1]) FROM idgen_internal.query_each(tables, format(
            'SELECT ARRAY[floor(max(%1$s)::numeric)::bigint] FROM source '
            'WHERE %1$s BETWEEN 0 AND %2$s',
            id, idgen_internal.highest_own_id(filled.kind, filled.relation))) answer);
    END IF;

    -- The caller may be the one who reads, and the advance would show the owner a decoded ID.
    IF idgen_internal.is_citus_table(filled.relation) AND EXISTS (
        SELECT FROM idgen_internal.defaults() d
        WHERE d.kind = 'key'
          AND (d.classid, d.objid) IN (('pg_class'::regclass, filled.relation::oid),
                                       ('pg_type'::regclass, filled.type_id))
          AND NOT has_table_privilege(owner, to_regclass(
              format('idgen.%I', idgen.relation_name(d.kind, d.name))), 'SELECT'))
    THEN
        RAISE insufficient_privilege USING MESSAGE = 'its owner may not use a key of its table';
    END IF;
    SELECT max(answer[1]), sum(answer[2]) INTO highest, stored
    FROM idgen_internal.query_each(tables, format(
        'SELECT ARRAY[max(id)::bigint, count(id)] FROM (SELECT %s AS id FROM source OFFSET 0) ids',
        id)) answer;
    -- A code that the tag did not make, such as a vanity link, decodes to a random ID, and an
    -- advance past that could use up the tag. snowflake_advance() has a guard of its own.
    IF filled.kind IN ('segment', 'sequence') THEN
        SELECT max_id + (1000000 + 100 * stored::numeric) * delta INTO believable
        FROM idgen_internal.segment_state(filled.name, filled.kind);
    END IF;
    IF highest > believable THEN
        RAISE data_exception USING MESSAGE = format(
            'a value decodes to ID %s, too far above %s to have come from it',
            highest, idgen_internal.describe(filled.kind, filled.name));
    END IF;
    RETURN highest;
END
$$;
COMMENT ON FUNCTION idgen_internal.highest_stored IS 'the highest ID in a column';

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

CREATE OR REPLACE FUNCTION idgen.resync()
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name, past bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    entry record;
    filled idgen_internal.filled_columns;
    attached idgen_internal.series_attachments;
    failures text[] := '{}';
    first_state text;
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen.resync() in a read-only transaction';
    END IF;
    FOR entry IN SELECT * FROM idgen_internal.columns_to_resync() LOOP
        filled := entry.filled;
        kind := filled.kind;
        name := filled.name;
        table_name := filled.relation;
        column_name := filled.column_name;
        past := NULL;
        -- A view may show only some of the rows that its default has filled.
        IF filled.id_expression IS NULL
           OR (SELECT relkind = 'v' FROM pg_class WHERE oid = filled.relation) THEN
            RAISE WARNING 'cannot tell which IDs of % are in column %.%',
                idgen_internal.describe(kind, name), table_name, quote_ident(column_name)
                USING HINT = format('Find the highest, and pass it to %s.', CASE kind
                                        WHEN 'segment' THEN 'segment_advance()'
                                        WHEN 'snowflake' THEN 'snowflake_advance()'
                                        ELSE 'setval()' END);
        ELSE
            BEGIN
                past := idgen_internal.highest_stored(filled, entry.tables, entry.delta);
                PERFORM idgen_internal.advance_past(kind, name, past);
            EXCEPTION WHEN OTHERS THEN
                first_state := coalesce(first_state, SQLSTATE);
                failures := failures || format('%s.%I: %s', table_name, column_name, SQLERRM);
            END;
        END IF;
        RETURN NEXT;
    END LOOP;

    FOR entry IN
        SELECT s.name, s.counter, c.relid::regclass, a.attname, o.seqincrement > 0 AS rises
        FROM idgen_internal.other_protected_sequences() s
        JOIN pg_sequence o ON o.seqrelid = s.counter
        JOIN idgen_internal.plain_columns() c ON c.sequence = s.counter
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.relid, c.attnum)
        JOIN pg_class r ON r.oid = c.relid AND r.relkind IN ('r', 'p') AND NOT r.relispartition
        WHERE has_sequence_privilege(r.relowner, s.counter, 'USAGE')
        ORDER BY s.name COLLATE "C", c.relid
    LOOP
        SELECT 'sequence', entry.name, entry.relid, entry.attname
        INTO kind, name, table_name, column_name;
        BEGIN
            SELECT CASE WHEN entry.rises THEN max(answer[1]) ELSE min(answer[1]) END INTO past
            FROM idgen_internal.query_each(
                ARRAY(SELECT idgen_internal.table_family(table_name)),
                format('SELECT ARRAY[%s(%I)::bigint] FROM source',
                       CASE WHEN entry.rises THEN 'max' ELSE 'min' END, column_name)) answer;
            PERFORM idgen_internal.move_other_sequence(entry.counter, past) WHERE past IS NOT NULL;
            RETURN NEXT;
        EXCEPTION WHEN OTHERS THEN
            first_state := coalesce(first_state, SQLSTATE);
            failures := failures || format('%s.%I: %s', table_name, column_name, SQLERRM);
        END;
    END LOOP;

    FOR attached IN
        SELECT * FROM idgen_internal.series_attachments a WHERE NOT a.is_inherited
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
COMMENT ON FUNCTION idgen.resync IS
    'advance every generator past the values stored in the columns that it fills';
