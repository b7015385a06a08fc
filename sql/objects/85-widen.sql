
--
-- idgen.widen and idgen.widen_cancel
--

CREATE OR REPLACE FUNCTION idgen.widen(
    table_name regclass, column_name text, allow_reorder boolean = false) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    target pg_attribute := idgen_internal.widening_target(table_name, column_name);
    roots jsonb := idgen_internal.widening_roots(target);
    call text := format('CALL idgen_internal.widen_step(%L, %L, ', table_name, target.attname);
    twins jsonb := (SELECT jsonb_agg(t) FROM idgen_internal.plan_twins(roots) t);
    listed text;
BEGIN
    PERFORM idgen_internal.require_arguments(jsonb_build_object('allow_reorder', allow_reorder));
    PERFORM idgen_internal.refuse_widening(target, ARRAY(
        SELECT idgen_internal.online_obstacles(target, roots)
        UNION ALL
        SELECT obstacle FROM jsonb_to_recordset(twins) t (obstacle text)
        WHERE obstacle IS NOT NULL));
    listed := (SELECT string_agg(format('%s.%I', attrelid::regclass, attname), E'\n')
               FROM idgen_internal.root_columns(roots) WHERE attinhcount = 0);
    IF listed IS NOT NULL AND NOT allow_reorder THEN
        RAISE feature_not_supported USING
            MESSAGE = 'widening would move columns to the end of their tables', DETAIL = listed,
            HINT = 'That misplaces the values of an INSERT or COPY without a column list. To '
                   'accept it, pass allow_reorder => true.';
    END IF;
    listed := (SELECT string_agg(c, E'\n') FROM idgen_internal.likely_references(target) c);
    IF listed IS NOT NULL THEN
        RAISE NOTICE 'some columns look like references to %.%, but have no foreign key',
            table_name, quote_ident(target.attname)
            USING DETAIL = listed, HINT = 'They stay as they are. Widen each that holds this key.';
    END IF;
    IF roots = '[]' AND NOT EXISTS (SELECT FROM idgen_internal.widening_sequences(target, roots)
                                    WHERE is_narrow) THEN
        RETURN;
    END IF;

    RETURN QUERY
    WITH narrow AS MATERIALIZED (
        SELECT attrelid::regclass AS relation, attinhcount = 0 AS is_top, is_filled,
               idgen_internal.shadow_of(attrelid, attname) AS shadow
        FROM idgen_internal.root_columns(roots)
        LEFT JOIN idgen_internal.shadows() ON (relation, column_number) = (attrelid, attnum)),
    missing AS MATERIALIZED (
        SELECT t.*, relnamespace::regnamespace AS schema
        FROM ROWS FROM (jsonb_to_recordset(twins) AS (
                 kind text, relation regclass, twin name, is_ready boolean,
                 needs_validation boolean, statement text)) WITH ORDINALITY t
        JOIN pg_class c ON c.oid = relation),
    steps (stage, place, statement) AS (
        SELECT 1, 0, call || '''add shadows'')' FROM narrow WHERE is_filled IS NULL
        UNION
        SELECT 2, 0, call || '''fill'')' FROM narrow WHERE is_filled IS NOT TRUE
        UNION
        SELECT 3, 0, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, shadow)
        FROM narrow WHERE is_top AND is_filled IS NOT TRUE
        UNION
        -- A build that was stopped leaves an invalid index.
        SELECT 4, ordinality, format('DROP INDEX CONCURRENTLY IF EXISTS %s.%I', schema, twin)
        FROM missing WHERE kind = 'index' AND NOT is_ready
        UNION
        SELECT 5, ordinality, statement FROM missing WHERE kind = 'index'
        UNION
        SELECT 6, 0, call || '''add constraints'')'
        FROM missing WHERE kind <> 'index' AND is_ready IS NULL
        UNION
        SELECT 7, ordinality, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, twin)
        FROM missing WHERE needs_validation
        UNION
        SELECT 8, 0, format('ANALYZE %s', relation) FROM narrow WHERE is_top
        UNION
        SELECT 9, 0, call || '''swap'')'
        UNION
        SELECT 10, 0, format('ANALYZE %s', relation::regclass)
        FROM idgen_internal.dependents(roots) WHERE kind = 'statistics')
    SELECT statement || ';' FROM steps ORDER BY stage, place, statement COLLATE "C";
END
$$;
COMMENT ON FUNCTION idgen.widen IS
    'the statements that make a key and its references bigint while reads and writes go on';

-- A column whose foreign key was dropped in the meantime is found by its shadow's comment.
CREATE OR REPLACE FUNCTION idgen.widen_cancel(table_name regclass, column_name text) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target pg_attribute := idgen_internal.widening_target(table_name, column_name);
    addresses jsonb;
    drops text[];
    relations oid[];
BEGIN
    SELECT jsonb_agg(jsonb_build_object('classid', 'pg_class'::regclass::oid, 'objid', relid,
                                        'objsubid', attnum)),
           array_agg(format('DROP TRIGGER IF EXISTS %2$I ON %1$s; ALTER TABLE %1$s DROP %3$I',
                            relation::regclass, '~' || shadow, shadow))
               FILTER (WHERE relid = relation)
    INTO addresses, drops
    FROM idgen_internal.shadows(), idgen_internal.table_family(relation) relid, pg_attribute
    WHERE NOT is_inherited AND (attrelid, attname) = (relid, shadow)
      AND idgen_internal.owns(relation)
      AND (started_by = format('idgen.widen(%L, %L)', table_name, target.attname)
           OR (relation, column_number) IN (
               SELECT attrelid, attnum FROM idgen_internal.related_columns(target)));
    IF drops IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I is not being widened', table_name, target.attname),
            DETAIL = 'A widening cannot be undone after its swap.';
    END IF;
    relations := idgen_internal.widening_relations(addresses);
    -- The other twins go with their shadows.
    PERFORM idgen_internal.run_locked(relations, format(
        'SELECT idgen_internal.run_all(%L)',
        ARRAY(SELECT statement FROM idgen_internal.plan_dependents(addresses)
              WHERE kind = 'foreign key' AND role = 'drop' AND statement ~ 'idgen_wide_\w+"?$')
        || drops));
    DELETE FROM idgen_internal.backfills WHERE relation = ANY (relations);
END
$$;
COMMENT ON FUNCTION idgen.widen_cancel IS 'undo all that widen has done before its swap';
