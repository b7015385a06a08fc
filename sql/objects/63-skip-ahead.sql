
--
-- Moving every generator forward by figures that the caller gives
--

CREATE OR REPLACE FUNCTION idgen_internal.skip_target(
    kind text, name text, ids bigint, duration interval, OUT past bigint, OUT exhausts boolean)
    AS 'MODULE_PATHNAME', 'idgen_skip_target' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.skip_target IS
    'where skip_ahead takes a generator, or null if it leaves it alone';

CREATE OR REPLACE FUNCTION idgen.skip_ahead(ids bigint = 0, duration interval = '0 s')
    RETURNS TABLE (kind text, name text, past bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    kinds text[];
    names text[];
    pasts bigint[];
    exhausted text[];
    used_up text[];
BEGIN
    PERFORM idgen_internal.require_arguments(jsonb_build_object('ids', ids, 'duration', duration));
    IF ids < 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('ids must not be negative: %s', ids);
    ELSIF duration < '0 s' OR now() + duration < now() THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('duration must not be negative: %s', duration);
    END IF;

    -- An advance cannot be taken back, so check every generator before any moves.
    SELECT array_agg(g.kind), array_agg(g.name), array_agg(t.past),
           array_agg(idgen_internal.describe(g.kind, g.name)) FILTER (WHERE t.exhausts),
           array_agg(g.name) FILTER (WHERE t.exhausts AND g.kind = 'sequence')
    INTO kinds, names, pasts, exhausted, used_up
    FROM (SELECT * FROM idgen.generators WHERE generators.kind <> 'series' ORDER BY 1, 2) g,
         idgen_internal.skip_target(g.kind, g.name, ids, duration) t
    WHERE t.past IS NOT NULL;
    IF used_up IS NOT NULL THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = format('skipping %s IDs would use up %s of the sequences', ids,
                             cardinality(used_up)),
            DETAIL = array_to_string(used_up[1:100], E'\n'),
            HINT = 'Nothing was advanced. Widen them, skip fewer IDs, or move them by setval() '
                   'and the tags by segment_advance().';
    END IF;

    FOR kind, name, past IN SELECT * FROM unnest(kinds, names, pasts) LOOP
        PERFORM idgen_internal.advance(kind, name, past, true);
        RETURN NEXT;
    END LOOP;
    FOR name IN SELECT unnest(exhausted) LOOP
        RAISE WARNING '% has no ID left up to its max_value', name
            USING HINT = 'Raise max_value with segment_alter().';
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.skip_ahead IS
    'after reservations were lost: advance every local tag by ids, and every Snowflake by duration';
