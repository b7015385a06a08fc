
--
-- Snowflake generators
--
-- The counter holds an ID without its node: the tick above the sequence field. So a full field
-- carries into the next tick, and never wraps. When the counter is behind the clock, setval moves
-- it up. That could move it back if others drew meanwhile, so every draw holds an advisory lock.
--

SET LOCAL search_path = pg_catalog, pg_temp;

-- Those who may draw may not call setval. Anybody may call this, since it only moves a counter up
-- to the clock.
CREATE OR REPLACE FUNCTION idgen_standin.catch_up(generator text) RETURNS bigint
    LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter regclass := idgen_standin.counter('snowflake', generator);
    options jsonb := idgen_standin.options(counter);
    l idgen_standin.layout := jsonb_populate_record(NULL::idgen_standin.layout,
                                                    options -> 'fields');
    spread bigint := CASE WHEN (options ->> 'spread')::boolean IS NOT FALSE
                          THEN least(256, (1::bigint << l.sequence) / 4) ELSE 0 END;
    stamp bigint;
    present bigint;
BEGIN
    PERFORM pg_advisory_xact_lock('pg_class'::regclass::int, counter::int);
    stamp := nextval(counter);
    -- The rollbacks field stays as the extension left it.
    present := (stamp & ~idgen_standin.ones(l.time + l.sequence))
             | (idgen_standin.tick(clock_timestamp(), l) << l.sequence);
    RETURN CASE WHEN stamp >= present THEN stamp
                ELSE setval(counter, present + floor(random() * spread)::bigint) END;
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.id_of(stamp bigint, l idgen_standin.layout) RETURNS bigint
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN idgen_standin.compose(stamp >> l.sequence, coalesce(idgen_standin.node_id(), 0),
                                 stamp & idgen_standin.ones(l.sequence), l);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.layout_of(counter regclass) RETURNS idgen_standin.layout
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN jsonb_populate_record(NULL::idgen_standin.layout,
                                 idgen_standin.options(counter) -> 'fields');

CREATE OR REPLACE FUNCTION idgen_standin.next_snowflake(generator text) RETURNS bigint
    LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter regclass := idgen_standin.counter('snowflake', generator);
    l idgen_standin.layout := idgen_standin.layout_of(counter);
    -- This takes the counter's own lock, so that nobody waits for that with the advisory lock held.
    stamp bigint := pg_sequence_last_value(counter);
BEGIN
    -- Rolling the block back releases the lock, as any error or cancel does. The counter stays.
    BEGIN
        PERFORM pg_advisory_xact_lock('pg_class'::regclass::int, counter::int);
        stamp := nextval(counter);
        IF idgen_standin.field(stamp, l.time, l.sequence)
           < idgen_standin.tick(clock_timestamp(), l) THEN
            stamp := idgen_standin.catch_up(generator);
        END IF;
        RAISE SQLSTATE 'UNDO0';
    EXCEPTION
        WHEN SQLSTATE 'UNDO0' THEN NULL;
        WHEN datetime_field_overflow THEN
            RAISE sequence_generator_limit_exceeded USING MESSAGE =
                format('the present time does not fit the layout of snowflake "%s"', generator);
    END;
    RETURN idgen_standin.id_of(stamp, l);
END $$;

-- The public functions call these with the user's rights, whatever the default privileges are.
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA idgen_standin TO PUBLIC;

PERFORM set_config('search_path', path, true);

CREATE OR REPLACE FUNCTION snowflake_nextval(generator text = 'default') RETURNS bigint
    LANGUAGE sql STRICT AS $$ SELECT idgen_standin.next_snowflake($1) $$;

CREATE OR REPLACE FUNCTION snowflake_currval(generator text = 'default') RETURNS bigint
    LANGUAGE sql STRICT AS $$
    SELECT idgen_standin.id_of(pg_catalog.currval(c), idgen_standin.layout_of(c))
    FROM idgen_standin.counter('snowflake', $1) c $$;

CREATE OR REPLACE FUNCTION snowflake_batch(count bigint, generator text = 'default')
    RETURNS SETOF bigint LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT idgen_standin.require($1 >= 0, 'count must not be negative');
    SELECT idgen_standin.next_snowflake($2) FROM generate_series(1, $1) $$;

CREATE OR REPLACE FUNCTION snowflake_layout(generator text) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(idgen_standin.options(idgen_standin.counter('snowflake', $1)) ->> 'layout',
                    'default') $$;

CREATE OR REPLACE FUNCTION snowflake_advance(generator text, past bigint, force boolean = false)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l idgen_standin.layout := idgen_standin.layout_of(
        idgen_standin.counter('snowflake', generator));
BEGIN
    IF past IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'past must not be null';
    END IF;
    PERFORM idgen_standin.require(
        idgen_standin.created_at(greatest(past, 0), l) <= clock_timestamp() + interval '1 day'
        OR force, format('ID %s is more than a day ahead; pass force => true to go there', past));
    PERFORM idgen_standin.define('snowflake', generator, '{}', past);
END $$;

CREATE OR REPLACE FUNCTION snowflake_create(
    generator text, layout text = 'default', on_clock_rollback text = 'offset',
    max_wait interval = '5 s', max_drift interval = NULL, reserve_ahead interval = '1 s',
    spread boolean = true, cached boolean = false, ring_size bigint = 8, refill_below float8 = 0.5,
    refresh_after interval = '2 s', if_not_exists boolean = false, description text = NULL)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM idgen_standin.create_generator('snowflake', generator, to_jsonb(o), if_not_exists)
    FROM (SELECT layout, on_clock_rollback, max_wait, max_drift, reserve_ahead, spread, cached,
                 ring_size, refill_below, refresh_after, description) o;
END $$;

CREATE OR REPLACE FUNCTION snowflake_alter(
    generator text, on_clock_rollback text = NULL, max_wait interval = NULL,
    max_drift interval = NULL, reserve_ahead interval = NULL, spread boolean = NULL,
    cached boolean = NULL, ring_size bigint = NULL, refill_below float8 = NULL,
    refresh_after interval = NULL, description text = NULL) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM idgen_standin.alter_generator('snowflake', generator, jsonb_strip_nulls(to_jsonb(o)))
    FROM (SELECT on_clock_rollback, max_wait, max_drift, reserve_ahead, spread, cached, ring_size,
                 refill_below, refresh_after, description) o;
END $$;

CREATE OR REPLACE FUNCTION snowflake_set(generator text, option text, value text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM idgen_standin.alter_generator(
        'snowflake', $1, jsonb_build_object(lower(btrim($2) COLLATE "C"), $3));
END $$;

CREATE OR REPLACE FUNCTION snowflake_drop(
    generator text, if_exists boolean = false, force boolean = false) RETURNS void
    LANGUAGE sql AS $$ SELECT idgen_standin.drop_generator('snowflake', $1, $2, $3) $$;

CREATE OR REPLACE FUNCTION snowflake_grant(generator text, grantee text) RETURNS void
    LANGUAGE sql AS $$ SELECT idgen_standin.set_right('snowflake', $1, $2, true) $$;

CREATE OR REPLACE FUNCTION snowflake_revoke(generator text, grantee text) RETURNS void
    LANGUAGE sql AS $$ SELECT idgen_standin.set_right('snowflake', $1, $2, false) $$;

END;
