
--
-- Carrying the generators' positions to another server
--

-- Positions are strings, since many readers of JSON round a large number.
CREATE OR REPLACE FUNCTION idgen.export_positions() RETURNS jsonb
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    positions jsonb;
    hidden text;
BEGIN
    SELECT jsonb_agg(jsonb_strip_nulls(jsonb_build_object(
               'kind', s.kind, 'name', s.name, 'past', s.past::text, 'layout', d.layout))
               ORDER BY s.kind, s.name COLLATE "C"),
           min(idgen_internal.describe(s.kind, s.name)) FILTER (WHERE s.past IS NULL)
    INTO positions, hidden
    FROM (SELECT kind, name, counter, past FROM idgen_internal.failover_states(false)
          UNION ALL
          SELECT 'sequence', name, counter, past FROM idgen_internal.other_protected_sequences()) s
    LEFT JOIN idgen.snowflake_definitions d ON d.counter = s.counter;
    IF hidden IS NOT NULL THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied for the position of %s', hidden),
            HINT = 'Run this as a member of pg_read_all_stats.';
    END IF;
    RETURN positions;
END
$$;
COMMENT ON FUNCTION idgen.export_positions IS 'how far every generator has come, as one value';

CREATE OR REPLACE FUNCTION idgen_internal.same_layout(a text, b text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_same_layout' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.same_layout IS 'do two texts spell one Snowflake layout?';

CREATE OR REPLACE FUNCTION idgen_internal.checked_position(
    entry jsonb, counter regclass, layout text, is_other boolean) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (entry ->> 'past' ~ '^-?[0-9]{1,19}$' AND entry ->> 'kind' <> ''
        AND entry ->> 'name' <> '') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid position: %s', idgen_internal.shorten(entry::text)),
            HINT = 'Pass the value of idgen.export_positions() as it is.';
    ELSIF NOT idgen_internal.same_layout(layout, entry ->> 'layout') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s has another layout here',
                             idgen_internal.describe(entry ->> 'kind', entry ->> 'name')),
            DETAIL = format('It is "%s", and the position''s is "%s".', layout, entry ->> 'layout');
    END IF;
    PERFORM idgen_internal.require_to_advance(entry ->> 'kind', entry ->> 'name', counter);
    IF entry ->> 'kind' = 'sequence' AND NOT is_other THEN
        PERFORM idgen_internal.require_drawable(counter);
    END IF;
    RETURN entry ->> 'past';
END
$$;
COMMENT ON FUNCTION idgen_internal.checked_position IS 'the ID in one exported position';

CREATE OR REPLACE FUNCTION idgen.import_positions(positions jsonb)
    RETURNS TABLE (kind text, name text, past bigint, found boolean)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET jit = off AS $$
DECLARE
    move record;
    missing text[] := '{}';
BEGIN
    IF positions IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'positions must not be null';
    ELSIF jsonb_typeof(positions) <> 'array' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'positions must be a JSON array',
            HINT = 'Pass the value of idgen.export_positions() as it is.';
    END IF;
    -- The sort checks every position before any generator moves.
    FOR move IN
        WITH targets AS (
            SELECT g.kind, g.name, g.counter FROM idgen.generators g WHERE g.kind <> 'series'
            -- A dump does not tell that segment_nextval has drawn from a sequence.
            UNION
            SELECT 'sequence', format('%I.%I', n.nspname, c.relname), c.oid::regclass
            FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid
            JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE NOT s.seqcycle AND s.seqincrement > 0 AND s.seqmax >= 0
              AND n.nspname <> 'idgen' AND c.relpersistence <> 't'
            UNION
            SELECT 'sequence', o.name, o.counter FROM idgen_internal.other_protected_sequences() o)
        SELECT e ->> 'kind' AS kind, e ->> 'name' AS name, g.counter,
               idgen_internal.checked_position(e, g.counter, d.layout, o.name IS NOT NULL) AS past,
               o.name IS NOT NULL AS is_other
        FROM jsonb_array_elements(positions) e
        LEFT JOIN targets g ON (g.kind, g.name) = (e ->> 'kind', e ->> 'name')
        LEFT JOIN idgen_internal.other_protected_sequences() o ON o.counter = g.counter
        LEFT JOIN idgen.snowflake_definitions d ON d.counter = g.counter
        ORDER BY 1, e ->> 'name' COLLATE "C", 4
    LOOP
        IF move.counter IS NULL THEN
            missing := missing || format('%s "%s"', move.kind, idgen_internal.shorten(move.name));
        ELSIF move.is_other THEN
            PERFORM idgen_internal.move_other_sequence(move.counter, move.past);
        ELSE
            PERFORM idgen_internal.advance(move.kind, move.name, move.past, true);
        END IF;
        RETURN QUERY SELECT move.kind, move.name, move.past, move.counter IS NOT NULL;
    END LOOP;
    IF missing <> '{}' THEN
        RAISE WARNING 'this database lacks % of the generators', cardinality(missing)
            USING DETAIL = array_to_string(missing[1:100], ', '),
                  HINT = 'Create them, and import the positions again.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen.import_positions IS
    'move each generator past the position that idgen.export_positions() gave on another server';
