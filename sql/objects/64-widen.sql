
--
-- Widening a column and those that refer to it, for convert_column. idgen.widen shares the search.
--

-- Those whose types end below `needed`.
-- Its body is a string. A parsed one would name every column of pg_attribute, which changes from
-- one major version to the next, and pg_upgrade would fail on it.
CREATE OR REPLACE FUNCTION idgen_internal.narrow_columns(target pg_attribute, needed numeric)
    RETURNS SETOF pg_attribute LANGUAGE sql STABLE PARALLEL SAFE ROWS 10
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM idgen_internal.related_columns(target) a
    WHERE idgen_internal.highest_of_type(a.atttypid, a.atttypmod)
          < least(needed, 9223372036854775807);
$$;
COMMENT ON FUNCTION idgen_internal.narrow_columns IS 'the columns that a conversion has to widen';

CREATE OR REPLACE FUNCTION idgen_internal.narrow_roots(target pg_attribute, needed numeric)
    RETURNS jsonb LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(jsonb_agg(jsonb_build_object(
        'classid', 'pg_class'::regclass::oid, 'objid', attrelid, 'objsubid', attnum)), '[]')
    FROM idgen_internal.narrow_columns(target, needed)
$$;
COMMENT ON FUNCTION idgen_internal.narrow_roots IS 'the addresses of the columns to widen';

CREATE OR REPLACE FUNCTION idgen_internal.widening_obstacles(roots jsonb) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT line
    FROM idgen_internal.dependents(roots) d
    LEFT JOIN pg_attribute ON (attrelid, attnum) = (relation, objsubid),
    coalesce(obstacle, pg_describe_object(classid, objid, objsubid) || CASE
        WHEN kind = 'generated' THEN ' is generated from a column that changes'
        WHEN atttypid NOT IN ('int2'::regtype, 'int4'::regtype)
            THEN format(' has type %s', atttypid::regtype) END) line
    WHERE line IS NOT NULL
$$;
COMMENT ON FUNCTION idgen_internal.widening_obstacles IS 'why some columns cannot become bigint';

CREATE OR REPLACE FUNCTION idgen_internal.refuse_widening(target pg_attribute, obstacles text[])
    RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF obstacles <> '{}' THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot widen column %s.%I to bigint', target.attrelid::regclass,
                             target.attname),
            DETAIL = (SELECT string_agg(DISTINCT o COLLATE "C", E'\n' ORDER BY o COLLATE "C")
                      FROM unnest(obstacles) o),
            HINT = 'Drop or change these first.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.refuse_widening IS 'raise one error for all obstacles, if any';

CREATE OR REPLACE FUNCTION idgen_internal.widening_mark(roots jsonb) RETURNS bigint[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[jsonb_hash_extended(idgen_internal.catalog_facts(ARRAY(
        SELECT relation::regclass::text FROM idgen_internal.dependents(roots))), 0)]
$$;
COMMENT ON FUNCTION idgen_internal.widening_mark IS
    'a number that changes with what depends on some columns';

-- For the conversions that keep a column's type.
CREATE OR REPLACE FUNCTION idgen_internal.warn_if_nearly_full(
    target pg_attribute, next_id bigint, sequence_limit bigint) RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    type_limit numeric := (SELECT min(idgen_internal.highest_of_type(atttypid, atttypmod))
                           FROM idgen_internal.related_columns(target));
    highest numeric := least(type_limit, sequence_limit);
BEGIN
    IF highest > 0 AND next_id >= 0.8 * highest THEN
        RAISE WARNING 'column %.% is % full, and this conversion does not change that',
            target.attrelid::regclass, quote_ident(target.attname),
            floor(100 * next_id::numeric / highest) || '%'
            USING DETAIL = format('Its IDs end at %s.', highest),
                  HINT = CASE WHEN highest IN (32767, 2147483647)
                              THEN 'Make it bigint with idgen.widen().'
                              ELSE 'Raise that limit.' END;
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.warn_if_nearly_full IS 'warn of a key that will soon run out';

CREATE OR REPLACE FUNCTION idgen_internal.plan_widening(
    target pg_attribute, needed numeric, warn boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    roots jsonb := idgen_internal.narrow_roots(target, needed);
    narrow record;
BEGIN
    IF roots = '[]' THEN
        RETURN;
    END IF;
    FOR narrow IN
        SELECT attrelid::regclass AS relation, attname
        FROM idgen_internal.narrow_columns(target, needed)
        WHERE NOT idgen_internal.owns(attrelid::regclass) ORDER BY attrelid, attnum
    LOOP
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', narrow.relation),
            DETAIL = format('Its column %I has to be widened.', narrow.attname);
    END LOOP;
    IF NOT warn THEN
        PERFORM idgen_internal.lock_relations(ARRAY(
            SELECT relation FROM idgen_internal.dependents(roots) WHERE kind <> 'sequence'));
    END IF;
    PERFORM idgen_internal.refuse_widening(
        target, ARRAY(SELECT idgen_internal.widening_obstacles(roots)));
    -- An old snapshot would restore grants and comments as they once were.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable')
       AND idgen_internal.widening_mark(roots) <> idgen_internal.query_as_owner(
           target.attrelid::regclass, format('SELECT idgen_internal.widening_mark(%L)', roots),
           true) THEN
        RAISE serialization_failure USING
            MESSAGE = format('what depends on column %s.%I has changed during this transaction',
                             target.attrelid::regclass, target.attname),
            HINT = 'Run the conversion again in a new transaction.';
    END IF;

    FOR narrow IN
        SELECT DISTINCT c.oid::regclass AS relation
        FROM idgen_internal.narrow_columns(target, needed) a JOIN pg_class c ON c.oid = a.attrelid
        WHERE warn AND c.relkind = 'r' ORDER BY 1
    LOOP
        RAISE WARNING 'table % would be rewritten', narrow.relation
            USING DETAIL = 'Nobody can read or write it until the transaction ends.';
    END LOOP;

    -- About what is rewritten in a second.
    IF (SELECT sum(pg_relation_size(attrelid)) > 10 * 1024 * 1024
        FROM (SELECT DISTINCT attrelid FROM idgen_internal.narrow_columns(target, needed)) t) THEN
        RAISE WARNING 'widening column %.% rewrites large tables, and stops their users meanwhile',
            target.attrelid::regclass, quote_ident(target.attname)
            USING HINT = format('To avoid that, first run the statements of idgen.widen(%L, %L).',
                                target.attrelid::regclass, target.attname);
    END IF;

    RETURN QUERY
    SELECT statement FROM (
        -- A table's default survives the change of type.
        SELECT place, 0::oid, statement
        FROM idgen_internal.plan_dependents(roots) JOIN pg_class c ON c.oid = relation
        WHERE kind <> 'default' OR relkind = 'v'
        UNION ALL
        -- One statement for each table, so that it is rewritten once. It reaches the children too.
        SELECT 0, nullif(a.attrelid, target.attrelid),
               format('ALTER TABLE %s %s', a.attrelid::regclass, string_agg(
                   format('ALTER COLUMN %I TYPE bigint', a.attname), ', ' ORDER BY a.attnum))
        FROM idgen_internal.narrow_columns(target, needed) a WHERE a.attinhcount = 0
        GROUP BY a.attrelid) steps (place, relation, statement)
    ORDER BY place, relation NULLS FIRST;
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_widening IS 'statements that widen a column';
