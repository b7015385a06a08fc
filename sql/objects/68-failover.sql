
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
        SELECT s.* FROM (
            SELECT f.kind, f.name, f.counter, f.is_due FROM idgen_internal.failover_states(false) f
            WHERE f.can_skip
            UNION ALL
            SELECT 'sequence', o.name, o.counter, NULL
            FROM idgen_internal.other_protected_sequences() o) s,
            idgen_internal.require_to_advance(s.kind, s.name, s.counter)
        ORDER BY s.kind, s.name COLLATE "C"
    LOOP
        kind := generator.kind;
        name := generator.name;
        past := CASE WHEN generator.is_due IS NULL
                     THEN idgen_internal.move_other_sequence(generator.counter, NULL)
                     ELSE idgen_internal.skip_gap(kind, name, generator.is_due) END;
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
        PERFORM idgen_internal.lost_node_id(true);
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
