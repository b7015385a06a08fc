--
-- What tags and Snowflake generators share
--
-- A generator is a sequence in schema idgen, with its options as JSON in the comment. These hold
-- other values than the extension's counters do, so they have other names.
--

SET LOCAL search_path = pg_catalog, pg_temp;

CREATE OR REPLACE FUNCTION idgen_standin.counter_name(kind text, name text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF name IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'the name must not be null';
    ELSIF length(name) NOT BETWEEN 1 AND 128 THEN
        RAISE USING ERRCODE = CASE name WHEN '' THEN 'invalid_name' ELSE 'name_too_long' END,
            MESSAGE = 'a name has 1 to 128 characters';
    END IF;
    RETURN CASE kind WHEN 'segment' THEN 'tag_' ELSE 'flake_' END || CASE
        WHEN length(name) <= 56 AND name COLLATE "C" !~ '[^a-z0-9_]' THEN name
        ELSE left(substring(name COLLATE "C", '^[a-z0-9_]*'), 24) || '$'
             || left(encode(sha256(convert_to(name, 'UTF8')), 'hex'), 32) END;
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.counter(kind text, name text, missing_ok boolean = false)
    RETURNS regclass LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter regclass := to_regclass('idgen.' || idgen_standin.counter_name(kind, name));
BEGIN
    IF counter IS NULL AND missing_ok IS NOT TRUE THEN
        RAISE undefined_object USING MESSAGE = format('%s "%s" does not exist', kind, name),
            HINT = format('Create it with %s_create(%L).', kind, name);
    END IF;
    RETURN counter;
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.options(counter regclass) RETURNS jsonb
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    options jsonb := (SELECT description FROM pg_description
                      WHERE (objoid, classoid, objsubid) = (counter, 'pg_class'::regclass, 0));
BEGIN
    IF options IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('sequence %s lacks the comment that holds its options', counter),
            HINT = 'If it is newer than this transaction, try again. Else restore the comment.';
    END IF;
    RETURN options;
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.node_id() RETURNS bigint
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    setting text := nullif(btrim(current_setting('idgen.node_id', true)), '');
BEGIN
    IF starts_with(setting, '0') AND setting::bigint > 7 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('idgen.node_id "%s" is ambiguous', setting),
            DETAIL = 'Once the extension is loaded, the server reads a leading zero as octal.',
            HINT = 'Write it without the zero.';
    END IF;
    RETURN nullif(setting::bigint, -1);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.remainder(options jsonb) RETURNS bigint
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE (options ->> 'remainder')::bigint WHEN -1 THEN idgen_standin.node_id()
                ELSE coalesce((options ->> 'remainder')::bigint, 0) END;
END $$;

-- Stores a generator's options, and moves it past an ID. ALTER SEQUENCE checks the owner, and keeps
-- draws out until the commit, so that none falls between reading the counter and setting it.
-- A new counter has the comment {}. One with no comment in sight may be in use, and is refused.
CREATE OR REPLACE FUNCTION idgen_standin.define(kind text, name text, changes jsonb, past bigint)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter regclass := idgen_standin.counter(kind, name);
    options jsonb;
    o record;
    l idgen_standin.layout;
    reached numeric;
    first numeric := 1;
    next numeric;
    highest bigint;
    delta bigint := 1;
BEGIN
    EXECUTE format('ALTER SEQUENCE %s NO CYCLE', counter);
    options := idgen_standin.options(counter);
    EXECUTE format('SELECT last_value - (NOT is_called)::int FROM %s', counter) INTO reached;
    reached := CASE WHEN options = '{}' THEN -1 ELSE reached END;
    options := jsonb_strip_nulls(options || changes || jsonb_build_object('name', name));
    -- Options that have no effect here are kept for the extension, so their types must be right.
    SELECT * INTO o FROM jsonb_to_record(options) AS (
        step bigint, start bigint, max_value bigint, delta bigint, remainder bigint,
        max_step bigint, prefetch_at float8, cache bigint, source text, layout text,
        on_clock_rollback text, max_wait interval, max_drift interval, reserve_ahead interval,
        spread boolean, cached boolean, ring_size bigint, refill_below float8,
        refresh_after interval, failover_gap text);
    PERFORM idgen_standin.require(
                holds IS NOT FALSE,
                format('invalid %s for "%s": %s', option, name, options ->> option))
    FROM (VALUES ('step', o.step > 0), ('start', o.start >= 0), ('delta', o.delta > 0),
                 ('max_value', o.max_value >= coalesce(o.start, 1)), ('cache', o.cache > 0),
                 ('remainder', o.remainder BETWEEN -1 AND coalesce(o.delta, 1) - 1),
                 ('max_step', o.max_step > 0), ('prefetch_at', o.prefetch_at BETWEEN 0 AND 1),
                 ('ring_size', o.ring_size > 0), ('refill_below', o.refill_below BETWEEN 0 AND 1),
                 ('max_wait', o.max_wait >= '0'), ('max_drift', o.max_drift >= '0'),
                 ('reserve_ahead', o.reserve_ahead >= '0'),
                 ('refresh_after', o.refresh_after >= '0'),
                 ('failover_gap', CASE kind WHEN 'segment' THEN o.failover_gap::bigint >= 0
                                            ELSE o.failover_gap::interval >= '0' END),
                 ('on_clock_rollback',
                  lower(btrim(o.on_clock_rollback)) IN ('offset', 'wait', 'tag', 'error'))
         ) checks (option, holds);

    IF o.source <> '' THEN
        RAISE feature_not_supported USING MESSAGE = 'a source needs the extension pg_idgen';
    ELSIF kind = 'segment' THEN
        delta := coalesce(o.delta, 1);
        highest := coalesce(o.max_value, 9223372036854775807);
        first := coalesce(o.start, 1);
        reached := greatest(reached, past, first - 1);
        first := first + mod(
            mod(coalesce(idgen_standin.remainder(options), 0) - first, delta) + delta, delta);
        next := reached + 1 + mod(mod(first - reached - 1, delta) + delta, delta);
    ELSE
        l := idgen_standin.parse(coalesce(o.layout, 'default'));
        PERFORM idgen_standin.require(
            l.sequence > 0 AND l.time_at = l.datacenter + l.worker + l.sequence
            AND (l.rollbacks = 0 OR l.rollbacks_at > l.time_at),
            'to generate, a layout needs a sequence, and time as its highest field');
        options := options || jsonb_build_object('fields', l);
        highest := idgen_standin.ones(l.rollbacks + l.time + l.sequence);
        reached := greatest(reached, 0,
                            (past >> l.time_at << l.sequence) | idgen_standin.ones(l.sequence));
        next := reached + 1;
        EXECUTE format('GRANT UPDATE ON SEQUENCE %s TO %s', counter,
                       (SELECT nspowner::regrole FROM pg_namespace
                        WHERE nspname = 'idgen_standin'));
    END IF;
    -- A counter from a dump without data begins at START.
    EXECUTE format('ALTER SEQUENCE %s INCREMENT %s MINVALUE -1 MAXVALUE %s START %s RESTART %s',
                   counter, delta, greatest(highest, reached), least(first, highest),
                   CASE WHEN next > highest THEN 0 ELSE next END);
    IF next > highest THEN
        PERFORM setval(counter, greatest(highest, reached)::bigint);
    END IF;
    EXECUTE format('COMMENT ON SEQUENCE %s IS %L', counter, options);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.create_generator(
    kind text, name text, options jsonb, if_not_exists boolean) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    BEGIN
        EXECUTE format('CREATE SEQUENCE idgen.%I', idgen_standin.counter_name(kind, name));
    EXCEPTION WHEN duplicate_table OR unique_violation THEN
        IF if_not_exists THEN
            RAISE NOTICE '% "%" already exists, skipping', kind, name;
            RETURN;
        END IF;
        RAISE duplicate_object USING MESSAGE = format('%s "%s" already exists', kind, name);
    END;
    EXECUTE format('COMMENT ON SEQUENCE %s IS ''{}''', idgen_standin.counter(kind, name));
    PERFORM idgen_standin.define(kind, name, options, NULL);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.alter_generator(kind text, name text, changes jsonb)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (kind, name) = ('snowflake', 'default') THEN
        RAISE reserved_name USING MESSAGE = 'the default generator cannot be changed';
    END IF;
    PERFORM idgen_standin.require(
        option IN ('description', 'failover_gap') OR option = ANY (CASE kind
            WHEN 'segment'
            THEN '{step,max_value,delta,remainder,max_step,prefetch_at,cache,source}'::text[]
            ELSE '{on_clock_rollback,max_wait,max_drift,reserve_ahead,spread,cached,ring_size,
                   refill_below,refresh_after}' END),
        format('"%s" is no option that can be changed', left(option, 128)))
    FROM jsonb_object_keys(changes) option;
    PERFORM idgen_standin.define(kind, name, changes, NULL);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.drop_generator(
    kind text, name text, if_exists boolean, force boolean)
    RETURNS void LANGUAGE plpgsql
    SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    counter regclass := idgen_standin.counter(kind, name, if_exists);
    draw text := CASE kind WHEN 'segment' THEN 'segment_next' ELSE 'snowflake_nextval' END;
BEGIN
    IF counter IS NULL THEN
        RAISE NOTICE '% "%" does not exist, skipping', kind, name;
        RETURN;
    END IF;
    PERFORM idgen_standin.alter_generator(kind, name, '{}');
    IF force IS NOT TRUE AND EXISTS (
        SELECT FROM (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
                     UNION ALL SELECT pg_get_expr(typdefaultbin, 0) FROM pg_type) d (expression)
        WHERE strpos(regexp_replace(expression, '\((tag|generator) => ', '(', 'g'),
                     format('%s(''%s''::text)', draw, replace(name, '''', ''''''))) > 0)
    THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = format('cannot drop %s "%s" because a default names it', kind, name),
            HINT = 'Change that default first, or pass force => true.';
    END IF;
    EXECUTE format('DROP SEQUENCE %s', counter);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.set_right(
    kind text, name text, grantee text, may_draw boolean)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter regclass := idgen_standin.counter(kind, name);
BEGIN
    IF NOT has_sequence_privilege(counter, 'USAGE WITH GRANT OPTION') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of %s "%s"', kind, name);
    ELSIF NOT EXISTS (SELECT FROM pg_roles WHERE rolname::text = grantee) THEN
        IF lower(grantee) <> 'public' THEN
            RAISE undefined_object USING
                MESSAGE = format('role "%s" does not exist', left(grantee, 128));
        END IF;
        grantee := lower(grantee);
    END IF;
    EXECUTE format(CASE WHEN may_draw THEN 'GRANT USAGE ON SEQUENCE %s TO %I'
                        ELSE 'REVOKE USAGE ON SEQUENCE %s FROM %I' END, counter, grantee);
END $$;

