--
-- Segment tags: the counter is a sequence that steps by delta.
--

CREATE OR REPLACE FUNCTION idgen_standin.next_of_tag(tag text) RETURNS bigint
    LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter regclass := idgen_standin.counter('segment', tag);
    id bigint := nextval(counter);
    options jsonb := idgen_standin.options(counter);
BEGIN
    -- Otherwise a copy with another node number would repeat the original's IDs.
    IF id % coalesce((options ->> 'delta')::bigint, 1)
       IS DISTINCT FROM idgen_standin.remainder(options) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the counter of segment "%s" does not have its remainder', tag),
            HINT = format('If that is -1, set idgen.node_id below delta. Then call '
                          'segment_alter(%L).', tag);
    END IF;
    RETURN id;
END $$;

PERFORM set_config('search_path', path, true);

CREATE OR REPLACE FUNCTION segment_next(tag text) RETURNS bigint
    LANGUAGE sql STRICT AS $$ SELECT idgen_standin.next_of_tag($1) $$;

CREATE OR REPLACE FUNCTION segment_nextval(sequence regclass) RETURNS bigint
    LANGUAGE sql STRICT AS $$ SELECT pg_catalog.nextval($1) /* idgen_standin */ $$;

CREATE OR REPLACE FUNCTION segment_currval(tag text) RETURNS bigint
    LANGUAGE sql STRICT AS $$ SELECT pg_catalog.currval(idgen_standin.counter('segment', $1)) $$;

CREATE OR REPLACE FUNCTION segment_batch(tag text, count bigint) RETURNS SETOF bigint
    LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT idgen_standin.require($2 >= 0, 'count must not be negative');
    SELECT idgen_standin.next_of_tag($1) FROM generate_series(1, $2) $$;

CREATE OR REPLACE FUNCTION segment_advance(tag text, past bigint) RETURNS void
    LANGUAGE plpgsql AS $$
BEGIN
    IF past IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'past must not be null';
    END IF;
    PERFORM idgen_standin.define('segment', tag, '{}', past);
END $$;

CREATE OR REPLACE FUNCTION segment_create(
    tag text, step bigint = 1000, start bigint = 1, max_value bigint = NULL, delta bigint = 1,
    remainder bigint = 0, max_step bigint = 1000000, prefetch_at float8 = 0.1, cache bigint = 1,
    source text = NULL, if_not_exists boolean = false, description text = NULL) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM idgen_standin.create_generator('segment', tag, to_jsonb(o), if_not_exists)
    FROM (SELECT step, start, max_value, delta, remainder, max_step, prefetch_at, cache, source,
                 description) o;
END $$;

CREATE OR REPLACE FUNCTION segment_alter(
    tag text, step bigint = NULL, max_value bigint = NULL, delta bigint = NULL,
    remainder bigint = NULL, max_step bigint = NULL, prefetch_at float8 = NULL, cache bigint = NULL,
    source text = NULL, description text = NULL) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM idgen_standin.alter_generator('segment', tag, jsonb_strip_nulls(to_jsonb(o)))
    FROM (SELECT step, max_value, delta, remainder, max_step, prefetch_at, cache, source,
                 description) o;
END $$;

CREATE OR REPLACE FUNCTION segment_set(tag text, option text, value text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM idgen_standin.alter_generator(
        'segment', $1, jsonb_build_object(lower(btrim($2) COLLATE "C"), $3));
END $$;

CREATE OR REPLACE FUNCTION segment_drop(
    tag text, if_exists boolean = false, force boolean = false) RETURNS void
    LANGUAGE sql AS $$ SELECT idgen_standin.drop_generator('segment', $1, $2, $3) $$;

CREATE OR REPLACE FUNCTION segment_grant(tag text, grantee text) RETURNS void
    LANGUAGE sql AS $$ SELECT idgen_standin.set_right('segment', $1, $2, true) $$;

CREATE OR REPLACE FUNCTION segment_revoke(tag text, grantee text) RETURNS void
    LANGUAGE sql AS $$ SELECT idgen_standin.set_right('segment', $1, $2, false) $$;
