
--
-- Whether constraints and partitions have a place for an ID, for convert_column
--

-- Nothing is run. The planner folds what it can, and the rest of a row stays unknown to it.
CREATE OR REPLACE FUNCTION idgen_internal.query_is_empty(query text) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN (plan -> 0 -> 'Plan' ->> 'One-Time Filter' = 'false') IS TRUE;
END
$$;
COMMENT ON FUNCTION idgen_internal.query_is_empty IS 'does the planner see that no row matches?';

-- Folding runs the functions that the table's owner has chosen, so it is done as that owner.
CREATE OR REPLACE FUNCTION idgen_internal.rules_out(condition text, target pg_attribute, id bigint)
    RETURNS boolean
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    highest numeric := idgen_internal.highest_of_type(target.atttypid, -1);
    -- The type that the column has, or will have once it is widened.
    type text := CASE WHEN id <= highest AND highest = 32767 THEN 'smallint'
                      WHEN id <= highest AND highest = 2147483647 THEN 'integer' ELSE 'bigint' END;
    query text;
BEGIN
    IF (strpos(condition, quote_ident(target.attname)) > 0
        AND idgen_internal.owns(target.attrelid::regclass)) IS NOT TRUE THEN
        RETURN false;
    END IF;
    SELECT format('SELECT FROM (SELECT %s FROM unnest(''{}''::%s[]) other) new '
                  'WHERE (%s) IS NOT FALSE',
                  string_agg(CASE attname WHEN target.attname
                                 THEN format('%L::%s AS %I', id, type, attname)
                                 ELSE format('other.%I', attname) END, ', '),
                  target.attrelid::regclass, condition)
    INTO query
    FROM pg_attribute WHERE attrelid = target.attrelid AND attnum > 0 AND NOT attisdropped;
    RETURN (idgen_internal.query_as_owner(target.attrelid::regclass, format(
        'SELECT ARRAY[idgen_internal.query_is_empty(%L)::int::bigint]', query)))[1] = 1;
EXCEPTION WHEN data_exception THEN
    RETURN true;  -- an overflow, say, which an insert would meet as well
END
$$;
COMMENT ON FUNCTION idgen_internal.rules_out IS 'is a condition false for every row with this ID?';

CREATE OR REPLACE FUNCTION idgen_internal.constraint_obstacle(target pg_attribute, id bigint)
    RETURNS text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation regclass := target.attrelid;
    own record;
    name text;
BEGIN
    FOR own IN
        SELECT conname, pg_get_expr(conbin, conrelid) AS condition FROM pg_constraint c
        WHERE conrelid = relation AND contype = 'c' AND target.attnum = ANY (conkey)
          AND 0 < ALL (conkey) AND to_jsonb(c) -> 'conenforced' IS DISTINCT FROM 'false'
        ORDER BY conname
    LOOP
        IF idgen_internal.rules_out(own.condition, target, id) THEN
            RETURN format('Constraint %I of table %s rules it out.', own.conname, relation);
        END IF;
    END LOOP;

    IF idgen_internal.owns(relation)
       AND EXISTS (SELECT FROM pg_type WHERE oid = target.atttypid AND typtype = 'd') THEN
        BEGIN
            PERFORM idgen_internal.query_as_owner(relation, format(
                'SELECT ARRAY[length(%L::%s::text)::bigint]', id, target.atttypid::regtype));
        EXCEPTION WHEN check_violation OR data_exception THEN
            GET STACKED DIAGNOSTICS name = CONSTRAINT_NAME;
            RETURN format('%s %s of column %s.%I rules it out.',
                          coalesce('Constraint ' || quote_ident(nullif(name, '')) || ' of domain',
                                   'Domain'),
                          target.atttypid::regtype, relation, target.attname);
        END;
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION idgen_internal.constraint_obstacle IS
    'the constraint of a table or domain that refuses an ID';

-- Null if `id` has a place. Some children may refuse it: those that refuse `usual`, the value that
-- inserts get today, are closed anyway, and rows may pass from one child to another as IDs rise.
CREATE OR REPLACE FUNCTION idgen_internal.place_obstacle(
    target pg_attribute, id bigint, usual bigint) RETURNS text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacle text := idgen_internal.constraint_obstacle(target, id);
    is_partitioned boolean := (SELECT relkind = 'p' FROM pg_class WHERE oid = target.attrelid);
    children record;
BEGIN
    IF obstacle IS NOT NULL
       OR (SELECT NOT relhassubclass FROM pg_class WHERE oid = target.attrelid) THEN
        RETURN obstacle;
    END IF;
    WITH bounds AS MATERIALIZED (
        SELECT a AS child, pg_get_partition_constraintdef(inhrelid) AS bound
        FROM pg_inherits JOIN pg_attribute a ON (attrelid, attname) = (inhrelid, target.attname)
        JOIN pg_class c ON c.oid = inhrelid
        WHERE inhparent = target.attrelid AND NOT pg_is_other_temp_schema(relnamespace)),
    -- An empty text stands for a partition that the ID is outside of.
    verdicts AS MATERIALIZED (
        SELECT CASE WHEN idgen_internal.rules_out(bound, child, id) THEN ''
                    ELSE idgen_internal.place_obstacle(child, id, usual) END AS later,
               CASE WHEN usual IS NULL OR idgen_internal.rules_out(bound, child, usual) THEN false
                    ELSE idgen_internal.place_obstacle(child, usual, NULL) IS NULL END AS is_open
        FROM bounds)
    SELECT is_partitioned AND bool_and(later IS NOT NULL) AS all_refuse,
           min(nullif(later, '') COLLATE "C") AS any_obstacle,
           min(nullif(later, '') COLLATE "C") FILTER (WHERE is_open) AS new_obstacle,
           bool_or(later IS NULL AND NOT is_open) AS has_successor
    INTO children FROM verdicts;

    RETURN CASE WHEN children.all_refuse THEN coalesce(
                    children.new_obstacle, children.any_obstacle,
                    format('No partition of table %s takes it.', target.attrelid::regclass))
                WHEN NOT children.has_successor THEN children.new_obstacle END;
END
$$;
COMMENT ON FUNCTION idgen_internal.place_obstacle IS 'why a table could not store an ID';

-- The column, those that refer to it through any chain of foreign keys, and their parents and
-- children.
CREATE OR REPLACE FUNCTION idgen_internal.related_columns(target pg_attribute)
    RETURNS SETOF pg_attribute LANGUAGE sql STABLE PARALLEL SAFE ROWS 10
BEGIN ATOMIC
    WITH RECURSIVE related(relid, name) AS (
        SELECT (target).attrelid, (target).attname
        UNION
        SELECT n.* FROM related r
        JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attname) = (r.relid, r.name),
        LATERAL (
            SELECT inhrelid, r.name FROM pg_catalog.pg_inherits WHERE inhparent = r.relid
            UNION ALL
            SELECT inhparent, r.name FROM pg_catalog.pg_inherits WHERE inhrelid = r.relid
            UNION ALL
            SELECT f.attrelid, f.attname
            FROM pg_catalog.pg_constraint c JOIN pg_catalog.pg_attribute f
                ON (f.attrelid, f.attnum) = (conrelid, conkey[array_position(confkey, a.attnum)])
            WHERE c.contype = 'f' AND c.confrelid = r.relid) n)
    SELECT a FROM related r
    JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attname) = (r.relid, r.name);
END;
COMMENT ON FUNCTION idgen_internal.related_columns IS 'the columns that hold a column''s values';

CREATE OR REPLACE FUNCTION idgen_internal.next_in_step(
    past numeric, delta bigint, member bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN least(past + 1 + mod(mod(member - past - 1, delta::numeric) + delta, delta::numeric),
                 9223372036854775807);
COMMENT ON FUNCTION idgen_internal.next_in_step IS
    'the first number above past that has the remainder of member';

-- A table that refers to the column counts only if it takes today's values: it may be an archive.
CREATE OR REPLACE FUNCTION idgen_internal.require_place(
    target pg_attribute, id bigint, usual bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacle text := idgen_internal.place_obstacle(target, id, usual);
    related pg_attribute;
BEGIN
    FOR related IN
        SELECT * FROM idgen_internal.related_columns(target)
        WHERE attinhcount = 0 AND (attrelid, attnum) <> (target.attrelid, target.attnum)
        ORDER BY attrelid, attnum
    LOOP
        EXIT WHEN obstacle IS NOT NULL;
        IF idgen_internal.place_obstacle(related, usual, NULL) IS NULL THEN
            obstacle := idgen_internal.place_obstacle(related, id, usual);
        END IF;
    END LOOP;
    IF obstacle IS NOT NULL THEN
        RAISE check_violation USING DETAIL = obstacle,
            MESSAGE = format('the next ID of column %s.%I, about %s, would have no place',
                             target.attrelid::regclass, target.attname, id),
            HINT = 'Make room for it first, or convert to another kind or generator.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_place IS
    'refuse a conversion after which inserts would fail';
