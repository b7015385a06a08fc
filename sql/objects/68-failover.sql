
--
-- After a failover, a restore or a copy
--

-- Reading a counter would wait for a transaction that is dropping it. Health leaves those out.
CREATE OR REPLACE FUNCTION idgen_internal.failover_states(skips_locked boolean)
    RETURNS TABLE (kind text, name text, counter regclass, past bigint, is_due boolean,
                   can_skip boolean, doubts text[], is_beyond_gap boolean)
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
BEGIN ATOMIC
    WITH generators AS MATERIALIZED (
        SELECT * FROM idgen.generators
        WHERE kind <> 'series'
          AND (NOT skips_locked OR counter NOT IN (SELECT idgen_internal.locked_counters())))
    SELECT g.kind, g.name, g.counter, s.past, s.is_due, s.can_skip, s.doubts, s.is_beyond_gap
    FROM generators g, idgen_internal.failover_state(g.kind, g.name) s
    WHERE s.doubts IS NOT NULL ORDER BY g.kind, g.name COLLATE "C";
END;
COMMENT ON FUNCTION idgen_internal.failover_states IS 'failover_state of every generator';

-- What cannot be taken back must not stop halfway.
CREATE OR REPLACE FUNCTION idgen_internal.require_to_advance(
    kind text, name text, counter regclass) RETURNS void
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT idgen_internal.may_advance(counter) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of %s', idgen_internal.describe(kind, name)),
            HINT = 'Nothing was changed. Run this as a superuser, or a member of every owner.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_to_advance IS 'refuse a caller who may not advance it';

CREATE OR REPLACE FUNCTION idgen_internal.skip_gap(kind text, name text, is_due boolean)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'idgen_skip_gap' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.skip_gap IS 'make the skip that is due, or else another';

CREATE OR REPLACE FUNCTION idgen.skip_gaps() RETURNS TABLE (kind text, name text, past bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    generator record;
BEGIN
    FOR generator IN
        SELECT s.* FROM idgen_internal.failover_states(false) s,
                        idgen_internal.require_to_advance(s.kind, s.name, s.counter)
        WHERE s.can_skip ORDER BY s.kind, s.name COLLATE "C"
    LOOP
        kind := generator.kind;
        name := generator.name;
        past := idgen_internal.skip_gap(kind, name, generator.is_due);
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.skip_gaps IS 'move every generator on by its gap, as a promotion does';

CREATE OR REPLACE FUNCTION idgen_internal.clear_doubts(kind text, name text) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_clear_doubts' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.clear_doubts IS
    'make a skip that is due, and forget that the generator was restored or copied';

CREATE OR REPLACE FUNCTION idgen.acknowledge(what text = 'restore') RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    generator record;
BEGIN
    PERFORM idgen_internal.require_arguments(jsonb_build_object('what', what));
    CASE lower(btrim(what, E' \t\r\n') COLLATE "C")
    WHEN 'restore' THEN
        -- First, since a failure further on can take this back.
        PERFORM idgen_internal.acknowledge_series();
        FOR generator IN
            SELECT s.* FROM idgen_internal.failover_states(false) s,
                            idgen_internal.require_to_advance(s.kind, s.name, s.counter)
            WHERE s.doubts <> '{}' ORDER BY s.kind, s.name COLLATE "C"
        LOOP
            PERFORM idgen_internal.clear_doubts(generator.kind, generator.name);
        END LOOP;
    WHEN 'source' THEN
        PERFORM idgen_internal.clear_source_losses(array_agg(d.biz_tag))
        FROM idgen.segment_definitions d, idgen_internal.source_warnings(d.biz_tag, d.source) w
        WHERE w.is_loss;
    WHEN 'clock' THEN
        PERFORM idgen_internal.accept_clock();
    ELSE
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot acknowledge "%s"', idgen_internal.shorten(what)),
            HINT = 'The choices are restore, source and clock.';
    END CASE;
END
$$;
COMMENT ON FUNCTION idgen.acknowledge IS
    'clear the warnings of a restore, a copy or a source, or accept a jump of the clock';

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
    FROM idgen_internal.failover_states(false) s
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
    entry jsonb, counter regclass, layout text) RETURNS bigint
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
    IF entry ->> 'kind' = 'sequence' THEN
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
              AND n.nspname <> 'idgen' AND c.relpersistence <> 't')
        SELECT e ->> 'kind' AS kind, e ->> 'name' AS name, g.counter,
               idgen_internal.checked_position(e, g.counter, d.layout) AS past
        FROM jsonb_array_elements(positions) e
        LEFT JOIN targets g ON (g.kind, g.name) = (e ->> 'kind', e ->> 'name')
        LEFT JOIN idgen.snowflake_definitions d ON d.counter = g.counter
        ORDER BY 1, e ->> 'name' COLLATE "C", 4
    LOOP
        IF move.counter IS NULL THEN
            missing := missing || format('%s "%s"', move.kind, idgen_internal.shorten(move.name));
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

CREATE OR REPLACE FUNCTION idgen_internal.listed_slots() RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 2
BEGIN ATOMIC
    SELECT lower(btrim(name, E' \t"') COLLATE "C")
    FROM string_to_table(nullif(btrim(current_setting('idgen.wait_for_slots', true)), ''),
                         ',') name;
END;
COMMENT ON FUNCTION idgen_internal.listed_slots IS 'the names in idgen.wait_for_slots';

CREATE OR REPLACE FUNCTION idgen_internal.check_failover() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH states AS MATERIALIZED (
        SELECT *, idgen_internal.describe(kind, name) AS object
        FROM idgen_internal.failover_states(true))
    SELECT 'warning', object,
           'it has reserved more than its gap beyond what a standby has confirmed',
           'If that standby were promoted now, IDs could repeat. '
           'Let it catch up, raise failover_gap, or set idgen.wait_for_slots.'
    FROM states WHERE is_beyond_gap
    UNION ALL
    SELECT 'warning', format('database %I', current_database()),
           format('%s, so IDs of %s%s may repeat', CASE doubt
                      WHEN 'base backup' THEN 'the server was started from a base backup'
                      WHEN 'point in time' THEN 'the server was recovered to a point in time'
                      WHEN 'setval' THEN 'counters were restored from a dump, or set by setval'
                      WHEN 'template' THEN 'it was copied from a template'
                      WHEN 'no skip' THEN 'WAL may have been lost while skipping was off' END,
                  min(object COLLATE "C"),
                  CASE WHEN count(*) > 1 THEN format(' and %s more', count(*) - 1) END),
           CASE doubt WHEN 'no skip'
           THEN 'Run idgen.skip_gaps() or idgen.skip_ahead(), and then idgen.acknowledge().'
           ELSE 'If the original went on, run idgen.import_positions() with its positions, or else '
                'idgen.skip_gaps(). If it still runs, give this one another idgen.node_id. '
                'Then run idgen.acknowledge().' END
    FROM states, unnest(doubts) doubt GROUP BY doubt
    UNION ALL
    SELECT 'error', format('replication slot %s', wanted),
           CASE WHEN s.slot_name IS NULL THEN 'it is no physical slot of this server'
                ELSE 'its standby is not connected' END
           || ', and draws will wait for it',
           'Bring the standby back, or take the slot out of idgen.wait_for_slots.'
    FROM idgen_internal.listed_slots() wanted
    LEFT JOIN pg_catalog.pg_replication_slots s ON (s.slot_name, s.slot_type) = (wanted, 'physical')
    WHERE s.active IS NOT TRUE AND NOT pg_is_in_recovery();
END;
COMMENT ON FUNCTION idgen_internal.check_failover IS 'a part of idgen.health';
