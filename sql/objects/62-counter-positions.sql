
--
-- How far each sequence and generator has come
--

-- Reading one of these would wait for the transaction that is dropping it.
CREATE OR REPLACE FUNCTION idgen_internal.locked_counters() RETURNS SETOF oid
    LANGUAGE sql VOLATILE PARALLEL RESTRICTED ROWS 10
BEGIN ATOMIC
    SELECT relation FROM pg_catalog.pg_locks
    WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock'
      AND pid IS DISTINCT FROM pg_backend_pid()
      AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database());
END;
COMMENT ON FUNCTION idgen_internal.locked_counters IS 'relations that others have locked';

CREATE OR REPLACE FUNCTION idgen_internal.counter_position(
    counter regclass,
    OUT is_hidden boolean, OUT last_value bigint, OUT is_called boolean, OUT daily_use bigint)
    AS 'MODULE_PATHNAME', 'idgen_counter_position' LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen_internal.counter_position IS
    'a sequence''s value and draws in a day, or that the caller may not see them';

CREATE OR REPLACE FUNCTION idgen_internal.id_at(layout text, expires_at timestamptz, at timestamptz)
    RETURNS bigint
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN @extschema@.snowflake_max(
        least(greatest(at, @extschema@.snowflake_timestamp(0::bigint, layout)),
              expires_at - interval '1 microsecond'), layout);
COMMENT ON FUNCTION idgen_internal.id_at IS 'the highest Snowflake ID that the clock gives by then';

CREATE OR REPLACE FUNCTION idgen_internal.snowflake_position(
    definition idgen.snowflake_definitions, OUT last_value bigint, OUT mark bigint,
    OUT last_id bigint, OUT foreseen bigint)
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    state record;
BEGIN
    state := idgen_internal.snowflake_state(definition);
    mark := state.mark;
    last_value := idgen_internal.id_at(
        definition.layout, state.expires_at,
        (idgen_internal.steady_clock()).now + coalesce(state.lead, '0 s'));
    last_id := CASE WHEN isfinite(state.expires_at)
                    THEN idgen_internal.id_at(definition.layout, state.expires_at, state.expires_at)
                    ELSE 9223372036854775807 END;
    foreseen := idgen_internal.id_at(definition.layout, state.expires_at, now() + '1000 years');
EXCEPTION WHEN data_exception THEN
    NULL;  -- check_snowflake() reports a spoiled definition
END
$$;
COMMENT ON FUNCTION idgen_internal.snowflake_position IS
    'a Snowflake generator''s ID now, its mark, its layout''s last ID, and its ID in 1000 years';

-- A sequence that waits at the lowest bigint has passed a value that is none.
CREATE OR REPLACE FUNCTION idgen_internal.as_bigint(value numeric) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN value BETWEEN -9223372036854775808 AND 9223372036854775807
                THEN value::bigint END;
COMMENT ON FUNCTION idgen_internal.as_bigint IS 'a position as a bigint, or null if it is none';

CREATE OR REPLACE FUNCTION idgen_internal.has_value_up_to(
    bound numeric, last_value numeric, increment numeric, remainder numeric) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN sign(increment) * (bound - last_value) > coalesce(
        mod(mod(sign(increment) * (bound - remainder), nullif(increment, 0)) + abs(increment),
            nullif(increment, 0)), 0);
COMMENT ON FUNCTION idgen_internal.has_value_up_to IS
    'will a counter give a value after its last one, and not beyond this bound?';

-- A counter runs by "increment" from "first_value" to "end_value", and its values leave the same
-- remainder as "remainder" does. It has passed "last_value", and a restart would take it to
-- "reserved". Those two are null if the caller may not see them, or if reading them would wait.
CREATE OR REPLACE FUNCTION idgen_internal.counter_positions()
    RETURNS TABLE (kind text, name text, counter regclass, is_hidden boolean, last_value numeric,
                   reserved numeric, increment numeric, remainder numeric, first_value numeric,
                   end_value numeric, end_name text, cycles boolean, daily_use numeric, layout text,
                   foreseen bigint)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET enable_nestloop = off SET jit = off
BEGIN ATOMIC
    WITH counters AS MATERIALIZED (
        SELECT seqrelid, seqstart, seqincrement, seqmin, seqmax, seqcycle, nspname, relname, p.*
        FROM pg_catalog.pg_sequence s
        JOIN pg_catalog.pg_class c ON c.oid = s.seqrelid
        JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace,
             idgen_internal.counter_position(
                 CASE WHEN s.seqrelid NOT IN (SELECT idgen_internal.locked_counters())
                      THEN s.seqrelid END) p
        WHERE NOT pg_is_other_temp_schema(c.relnamespace))
    SELECT 'sequence', format('%I.%I', nspname, relname) COLLATE "default", seqrelid, is_hidden,
           passed, passed, seqincrement, last_value,
           -- A MINVALUE far below zero is no part of the way from a start above it.
           CASE WHEN is_restarted THEN seqmin
                WHEN seqincrement > 0 THEN greatest(seqmin, least(seqstart, 0))
                ELSE least(seqmax, greatest(seqstart, 0)) END,
           CASE WHEN is_restarted THEN seqstart - 1
                WHEN seqincrement > 0 THEN seqmax ELSE seqmin END,
           CASE WHEN is_restarted THEN 'the sequence''s start, from which it would repeat'
                WHEN seqincrement > 0 THEN 'the sequence''s maximum'
                ELSE 'the sequence''s minimum' END,
           seqcycle, daily_use * abs(seqincrement::numeric), NULL, NULL::bigint
    FROM counters, LATERAL (
        SELECT last_value - CASE WHEN is_called THEN 0 ELSE sign(seqincrement::numeric) END,
               -- The usual first aid for a full key is to restart it below zero.
               seqincrement > 0 AND last_value < 0 AND seqstart >= 0) derived(passed, is_restarted)
    WHERE nspname <> 'idgen'
    UNION ALL
    SELECT 'segment', d.biz_tag, d.counter, c.is_hidden, s.last_id, s.max_id, d.delta,
           CASE d.remainder WHEN -1 THEN s.node_id ELSE d.remainder END, d.start,
           coalesce(d.max_value, 9223372036854775807), 'the tag''s maximum', false,
           c.daily_use * d.delta::numeric, NULL, NULL
    FROM idgen.segment_definitions d JOIN counters c ON c.seqrelid = d.counter::oid,
         idgen_internal.segment_state(CASE WHEN NOT c.is_hidden THEN d.biz_tag END) s
    UNION ALL
    SELECT 'snowflake', d.generator, d.counter, c.is_hidden, s.last_value,
           greatest(s.last_value, s.mark), 1, 0, 0, s.last_id, 'the end of the layout', false, NULL,
           d.layout, s.foreseen
    FROM idgen.snowflake_definitions d JOIN counters c ON c.seqrelid = d.counter::oid,
         idgen_internal.snowflake_position(CASE WHEN c.is_hidden IS NOT NULL THEN d END) s;
END;
COMMENT ON FUNCTION idgen_internal.counter_positions IS
    'the range and position of every sequence, tag and Snowflake generator';
