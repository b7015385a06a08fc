
--
-- idgen.health
--
-- An error means that draws fail, or soon will; a warning, that something needs attention. The
-- checks draw nothing, read no user's table, and call no other server but Citus' workers.
--

-- once 1.1 {
CREATE TYPE idgen_internal.finding AS (severity text, object text, problem text, hint text);
-- }
COMMENT ON TYPE idgen_internal.finding IS 'a row of idgen.health';

-- Its names are bound now, so a monitoring role needs no USAGE on the extension's schema.
CREATE OR REPLACE FUNCTION idgen_internal.first_id(layout text, node int) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN @extschema@.snowflake_compose(
        @extschema@.snowflake_timestamp(0::bigint, layout), node::bigint, 0::bigint, layout);
COMMENT ON FUNCTION idgen_internal.first_id IS 'the lowest ID of a node, which must fit';

CREATE OR REPLACE FUNCTION idgen_internal.is_lead_from_skip(
    definition idgen.snowflake_definitions, lead interval) RETURNS boolean
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT ((idgen_internal.steady_clock()).now + lead - usual
                < @extschema@.snowflake_timestamp(last_skip_to, (definition).layout)
            AND @extschema@.snowflake_timestamp(greatest(last_skip_from, 0), (definition).layout)
                < last_skip_at + usual) IS TRUE
    FROM idgen_internal.failover_state('snowflake', (definition).generator),
         (SELECT (definition).reserve_ahead + interval '1 min') ordinary(usual);
END;
COMMENT ON FUNCTION idgen_internal.is_lead_from_skip IS
    'does the last skip after a failover explain this lead over the clock?';

CREATE OR REPLACE FUNCTION idgen_internal.check_snowflake(definition idgen.snowflake_definitions)
    RETURNS SETOF idgen_internal.finding
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    object text := idgen_internal.describe('snowflake', definition.generator);
    now timestamptz := (idgen_internal.steady_clock()).now;
    state record;
BEGIN
    state := idgen_internal.snowflake_state(definition);
    IF state.expires_at < now + '2 years' THEN
        RETURN QUERY SELECT
            CASE WHEN state.expires_at > now THEN 'warning' ELSE 'error' END, object,
            format('its layout ends at %s', state.expires_at),
            'Move its columns to a generator whose layout lasts longer and gives higher IDs.';
    END IF;
    -- A restart resumes at the mark, so a lead of reserve_ahead is ordinary.
    IF state.lead > definition.reserve_ahead + '1 min'
       AND NOT idgen_internal.is_lead_from_skip(definition, state.lead) THEN
        RETURN QUERY SELECT 'warning', object,
            format('it is %s ahead of the clock', date_trunc('second', state.lead)),
            'Check the clock. After an advance or a burst, wait: '
            'IDs stay unique, but their times are ahead until the clock catches up.';
    END IF;
    BEGIN
        PERFORM idgen_internal.first_id(definition.layout, state.node);
    EXCEPTION WHEN numeric_value_out_of_range THEN
        RETURN QUERY SELECT 'error', object,
            format('node number %s does not fit its layout', state.node),
            'Give this server a lower node number.';
    END;
EXCEPTION WHEN data_exception THEN
    RETURN QUERY SELECT 'error', object, SQLERRM, 'Correct its row in idgen.snowflakes.';
END
$$;
COMMENT ON FUNCTION idgen_internal.check_snowflake IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_snowflakes() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT f.* FROM idgen.snowflake_definitions d, idgen_internal.check_snowflake(d) f
    WHERE d.counter NOT IN (SELECT idgen_internal.locked_counters());
END;
COMMENT ON FUNCTION idgen_internal.check_snowflakes IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_segments() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH tags AS MATERIALIZED (
        SELECT * FROM idgen.segment_status
        WHERE counter NOT IN (SELECT idgen_internal.locked_counters()))
    SELECT CASE WHEN ids_left > 0 THEN 'warning' ELSE 'error' END,
           idgen_internal.describe('segment', biz_tag),
           format('its source is down, with %s IDs left: %s', ids_left, source_error),
           'Bring the source back, or correct its foreign server or user mapping.'
    FROM tags WHERE source_error IS NOT NULL;
END;
COMMENT ON FUNCTION idgen_internal.check_segments IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_defaults() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH keys AS (
        SELECT c.relname, c.oid IN (SELECT idgen_internal.locked_counters()) AS is_locked, c.oid
        FROM pg_catalog.pg_class c
        WHERE c.relnamespace = 'idgen'::regnamespace AND c.relkind = 'r'),
    faults AS (
        SELECT d.*, CASE
            WHEN length(d.name) NOT BETWEEN 1 AND 128 THEN 'does not exist'
            WHEN d.kind = 'key' THEN coalesce(
                (SELECT CASE WHEN k.is_locked THEN ''
                             WHEN (idgen.key_of_table(k.oid)).has_secret THEN ''
                             ELSE 'has no secret' END
                 FROM keys k WHERE k.relname = idgen.relation_name(d.kind, d.name)),
                'does not exist')
            WHEN idgen.counter(d.kind, d.name) IS NULL THEN 'does not exist'
            ELSE 'has no definition' END AS fault
        FROM (SELECT DISTINCT classid, objid, objsubid, kind, name FROM idgen.defaults()) d
        WHERE d.kind <> 'sequence'
          AND NOT EXISTS (SELECT FROM idgen.generators WHERE (kind, name) = (d.kind, d.name)))
    SELECT 'error',
           CASE WHEN a.attname IS NULL THEN format('domain %s', objid::regtype)
                ELSE format('column %s.%I', objid::regclass, a.attname) END,
           format('its default names %s, which %s', idgen_internal.describe(kind, name), fault),
           CASE WHEN kind = 'key' THEN 'Supply its secret with idgen.key_create().'
                ELSE format('Create it with %s, and run idgen.resync().', CASE kind
                            WHEN 'segment' THEN 'segment_create()'
                            WHEN 'snowflake' THEN 'snowflake_create()'
                            WHEN 'series' THEN 'series_create()' END) END
    FROM faults LEFT JOIN pg_catalog.pg_attribute a
        ON classid = 'pg_class'::regclass AND (a.attrelid, a.attnum) = (objid, objsubid)
    WHERE fault <> '';
END;
COMMENT ON FUNCTION idgen_internal.check_defaults IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_sequences() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'error', idgen_internal.describe('sequence', name),
           'a default passes it to segment_nextval, which refuses it',
           obstacle || ' Alter the sequence, or use nextval().'
    FROM idgen_internal.sequences() WHERE obstacle IS NOT NULL;
END;
COMMENT ON FUNCTION idgen_internal.check_sequences IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_counters() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'error', format('sequence %s', oid::regclass), 'it is a counter, but unlogged',
           'Run ALTER SEQUENCE ... SET LOGGED, and then idgen.resync().'
    FROM pg_catalog.pg_class
    WHERE relnamespace = 'idgen'::regnamespace AND relkind = 'S' AND relpersistence = 'u';
END;
COMMENT ON FUNCTION idgen_internal.check_counters IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_functions() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'warning', format('function %s', p.oid::regprocedure),
           'it is no part of pg_idgen, but could be called in place of a function that is',
           'Drop it, or move it to another schema.'
    FROM pg_catalog.pg_proc p
    WHERE pronamespace = 'idgen'::regnamespace AND NOT EXISTS (
        SELECT FROM pg_catalog.pg_depend
        WHERE (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e'));
END;
COMMENT ON FUNCTION idgen_internal.check_functions IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_clock() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'warning', 'clock',
           format('it has jumped %s ahead, and Snowflake IDs have not followed',
                  date_trunc('second', jump + '0.5 s')),
           'Correct the clock before the server restarts. '
           'If it is right, run idgen.acknowledge(''clock'').'
    FROM idgen_internal.steady_clock() WHERE jump > '0 s';
END;
COMMENT ON FUNCTION idgen_internal.check_clock IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_node() RETURNS SETOF idgen_internal.finding
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- This also loads the library, which defines the setting.
    node int := (SELECT s.node FROM idgen.snowflake_status s WHERE generator = 'default');
    configured bigint := (SELECT setting FROM pg_settings
                          WHERE name = 'idgen.node_id' AND source <> 'default');
    has_registry boolean := (idgen.registry_status()).state IS NOT NULL;
BEGIN
    IF node IS NULL AND NOT has_registry THEN
        RETURN QUERY SELECT 'error', 'setting idgen.node_id',
            'it has an invalid or forbidden value',
            'Correct it where it is set, and connect again.';
    -- A Citus worker has its group's number, and shards move by logical replication.
    ELSIF configured IS NULL AND NOT has_registry AND node = 0 AND (
        EXISTS (SELECT FROM pg_publication)
        OR EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database())
        OR EXISTS (SELECT FROM pg_subscription s JOIN pg_database d ON d.oid = s.subdbid
                   WHERE d.datname = current_database())) THEN
        RETURN QUERY SELECT 'warning', 'setting idgen.node_id',
            'it is not set, and this database takes part in logical replication',
            'Give each server its own number, or they can make the same Snowflake IDs.';
    END IF;
    RETURN QUERY
    SELECT 'error', idgen_internal.describe('segment', biz_tag),
           format('it takes its remainder from idgen.node_id, which is %s',
                  coalesce(configured::text, 'not set')),
           format('Set idgen.node_id to a number below %s that no other server has.', delta)
    FROM idgen.segment_definitions WHERE remainder = -1 AND (configured < delta) IS NOT TRUE;
END
$$;
COMMENT ON FUNCTION idgen_internal.check_node IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_registry() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH status AS MATERIALIZED (
        SELECT *, (SELECT node FROM idgen.snowflake_status WHERE generator = 'default')
        FROM idgen.registry_status())
    SELECT CASE WHEN state IN ('refused', 'misconfigured') OR node IS NULL THEN 'error'
                ELSE 'warning' END,
           'node registry', problem,
           CASE WHEN state IN ('offline', 'stalled')
                THEN 'Bring the registry back, or correct idgen.node_registry.'
                ELSE 'Remove the cause. The server''s log has more.' END
    FROM status WHERE problem IS NOT NULL
    UNION ALL
    -- Half of what stops draws, so that there is time to act.
    SELECT 'warning', 'clock',
           format('it is %s s from the clocks of this server''s peers',
                  round(extract(epoch FROM clock_skew), 1)),
           'Correct the clock. Beyond idgen.max_clock_skew, Snowflake draws fail.'
    FROM status, pg_catalog.pg_settings
    WHERE CASE WHEN name = 'idgen.max_clock_skew'
               THEN abs(extract(epoch FROM clock_skew)) * 1000 > setting::numeric / 2 END;
END;
COMMENT ON FUNCTION idgen_internal.check_registry IS 'a part of idgen.health';

-- Each function check_SUBJECT() of this schema is a check. One that fails becomes a row, so that it
-- hides no other. The JIT would take longer than they. The planner expects few rows of our
-- functions, and would join them in nested loops.
CREATE OR REPLACE FUNCTION idgen_internal.findings() RETURNS SETOF idgen_internal.finding
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE ROWS 10
    SET search_path = pg_catalog, pg_temp SET lock_timeout = '1 s' SET jit = off
    SET enable_nestloop = off AS $$
DECLARE
    subject text;
BEGIN
    FOR subject IN
        SELECT substr(proname, length('check_') + 1) FROM pg_proc
        WHERE pronamespace = 'idgen_internal'::regnamespace AND starts_with(proname, 'check_')
          AND pronargs = 0 ORDER BY 1
    LOOP
        BEGIN
            RETURN QUERY EXECUTE format('SELECT * FROM idgen_internal.%I()', 'check_' || subject);
        EXCEPTION WHEN OTHERS THEN
            RETURN QUERY SELECT 'warning', 'check of ' || subject,
                'it could not run: ' || SQLERRM, 'Remove the cause, and look again.';
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.findings IS 'the rows of idgen.health';

CREATE OR REPLACE VIEW idgen.health AS
SELECT * FROM idgen_internal.findings() ORDER BY severity, object COLLATE "C", problem COLLATE "C";
COMMENT ON VIEW idgen.health IS 'what needs attention, and what to do; empty when all is well';
-- once 1.0 {
GRANT SELECT ON idgen.health TO PUBLIC;
-- }
