
--
-- The tag or Snowflake generator that a column moves to, for convert_column
--

-- An interleaved sequence stays interleaved, and the tag goes to the owner of the table if it can.
CREATE OR REPLACE FUNCTION idgen_internal.plan_new_tag(
    target pg_attribute, tag text, past bigint, delta bigint, member bigint) RETURNS SETOF text
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owner name := (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = target.attrelid);
BEGIN
    IF NOT has_schema_privilege('idgen', 'CREATE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied to create %s',
                             idgen_internal.describe('segment', tag)),
            HINT = format('The database''s owner can run GRANT CREATE ON SCHEMA idgen TO %I.',
                          current_user);
    END IF;
    RETURN NEXT format('SELECT %s.segment_create(%L::text, start => %s::bigint%s)',
        '@extschema@', tag, past + 1, CASE WHEN delta > 1 THEN
            format(', delta => %s::bigint, remainder => %s::bigint',
                   delta, mod(mod(member, delta)::numeric + delta, delta)) END);
    IF owner <> current_user AND (current_setting('is_superuser')::boolean
                                  OR has_schema_privilege(owner, 'idgen', 'CREATE')) THEN
        RETURN NEXT format('ALTER SEQUENCE idgen.%I OWNER TO %I',
                           idgen.relation_name('segment', tag), owner);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_new_tag IS 'statements that create a column''s tag';

-- An advance cannot be undone, so it must leave the tag of use to every column that it fills.
CREATE OR REPLACE FUNCTION idgen_internal.require_room(tag text, past bigint, next_id bigint)
    RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacle text := coalesce(
        (SELECT format('Its max_value is %s.', max_value) FROM idgen.segment_definitions
         WHERE biz_tag = tag AND max_value < next_id),
        (SELECT min(format('It also fills column %s.%I, which cannot hold such IDs.',
                           f.relation, f.column_name) COLLATE "C")
         FROM idgen_internal.filled_columns f
         WHERE (f.kind, f.name) = ('segment', tag)
           AND idgen_internal.highest_that_fits(f) <= past));
BEGIN
    IF obstacle IS NOT NULL THEN
        RAISE sequence_generator_limit_exceeded USING DETAIL = obstacle,
            MESSAGE = format('%s has no room above %s', idgen_internal.describe('segment', tag),
                             next_id - 1);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_room IS 'refuse an advance that would use up a tag';

CREATE OR REPLACE FUNCTION idgen_internal.plan_advance(kind text, name text, past bigint)
    RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT idgen_internal.may_advance(idgen.counter(kind, name)) THEN
        PERFORM idgen_internal.require_passed(kind, name, past);
        RETURN;
    END IF;
    IF kind = 'snowflake' THEN
        -- snowflake_advance() would refuse too, but only after the tables were rewritten.
        PERFORM FROM idgen.snowflake_status s
        WHERE s.generator = name AND past > s.mark
          AND @extschema@.snowflake_timestamp(past, s.layout)
              > (idgen_internal.steady_clock()).now + '1 day';
        IF FOUND THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('value %s is more than a day ahead of the clock for %s',
                                 past, idgen_internal.describe(kind, name)),
                HINT = 'Use a generator whose layout has an earlier epoch, or a segment tag.';
        END IF;
    END IF;
    RETURN NEXT
        format('SELECT %s.%s_advance(%L::text, %s::bigint)', '@extschema@', kind, name, past);
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_advance IS 'statements that move a generator past an ID';

CREATE OR REPLACE FUNCTION idgen_internal.fills_a_column(tag text) RETURNS boolean
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN EXISTS (SELECT FROM idgen_internal.defaults() WHERE (kind, name) = ('segment', tag));
COMMENT ON FUNCTION idgen_internal.fills_a_column IS 'does any default name this tag?';

-- A tag that exists is never taken up unasked: its table may be gone, or be another one.
CREATE OR REPLACE FUNCTION idgen_internal.new_tag_name(target pg_attribute) RETURNS text
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation pg_class := (SELECT c FROM pg_class c WHERE oid = target.attrelid);
    tag text := relation.relname || '.' || target.attname;
    qualified text := (SELECT nspname || '.' || tag FROM pg_namespace
                       WHERE oid = relation.relnamespace);
BEGIN
    IF idgen.counter('segment', tag) IS NULL THEN
        RETURN tag;
    ELSIF length(qualified) <= 128 AND idgen_internal.fills_a_column(tag) THEN
        IF idgen.counter('segment', qualified) IS NULL THEN
            RAISE NOTICE '% fills another column, so the new tag is "%"',
                idgen_internal.describe('segment', tag), qualified;
            RETURN qualified;
        END IF;
        tag := qualified;
    END IF;
    RAISE duplicate_object USING
        MESSAGE = format('%s already exists', idgen_internal.describe('segment', tag)),
        DETAIL = CASE WHEN idgen_internal.fills_a_column(tag) THEN 'It fills another column.'
                      ELSE 'It fills no column, and may have outlived a dropped table.' END,
        HINT = 'Pass its name as generator to share it, or another name for a new tag.';
END
$$;
COMMENT ON FUNCTION idgen_internal.new_tag_name IS 'the name for a column''s own tag';

CREATE OR REPLACE FUNCTION idgen_internal.join_tag(
    tag text, past bigint, options pg_sequence, last_value bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    definition idgen.segment_definitions :=
        (SELECT d FROM idgen.segment_definitions d WHERE biz_tag = tag);
    state record := idgen_internal.segment_state(tag);
    next_id bigint := coalesce(
        idgen_internal.next_in_step(greatest(past, state.last_id), definition.delta,
                                    coalesce(nullif(definition.remainder, -1), state.node_id)),
        past + 1);
BEGIN
    PERFORM idgen_internal.require_room(tag, past, next_id);
    IF options.seqincrement > 1 AND (definition.delta = options.seqincrement AND (
        definition.remainder = -1
        OR mod(last_value::numeric - definition.remainder, definition.delta) = 0)) IS NOT TRUE THEN
        RAISE WARNING '% does not keep the increment and remainder of sequence %',
            idgen_internal.describe('segment', tag), options.seqrelid::regclass
            USING HINT = 'If they keep servers apart, give them to it with segment_alter().';
    END IF;
    IF state.last_id >= definition.start AND NOT idgen_internal.fills_a_column(tag) THEN
        RAISE WARNING '% has been used before, and goes on above %',
            idgen_internal.describe('segment', tag), greatest(past, state.last_id)
            USING DETAIL = 'It fills no column, and may have outlived a dropped table.';
    END IF;
    RETURN next_id;
END
$$;
COMMENT ON FUNCTION idgen_internal.join_tag IS
    'warn of how a tag differs from a column''s sequence; returns the column''s next ID';
