--
-- Snowflake
--

-- once 1.0 {
CREATE TABLE idgen.snowflakes (
    generator         text COLLATE "C" PRIMARY KEY,
    layout            text NOT NULL,
    on_clock_rollback text NOT NULL,
    max_wait          interval NOT NULL,
    max_drift         interval,
    reserve_ahead     interval NOT NULL,
    spread            boolean NOT NULL,
    cached            boolean NOT NULL,
    ring_size         bigint NOT NULL,
    refill_below      float8 NOT NULL,
    refresh_after     interval NOT NULL,
    description       text
);
COMMENT ON TABLE idgen.snowflakes IS 'definitions of Snowflake generators, other than default';
SELECT pg_catalog.pg_extension_config_dump(
    'idgen.snowflakes', 'WHERE idgen.counter(''snowflake'', generator) IS NOT NULL');
GRANT SELECT, INSERT ON idgen.snowflakes TO PUBLIC;
-- }

-- once 1.1 {
ALTER TABLE idgen.snowflakes ADD failover_gap interval;
-- }

CREATE OR REPLACE TRIGGER store BEFORE INSERT OR UPDATE ON idgen.snowflakes
    FOR EACH ROW EXECUTE FUNCTION idgen_internal.store_definition();
ALTER TABLE idgen.snowflakes ENABLE ALWAYS TRIGGER store;

-- once 1.0 {
CREATE SEQUENCE idgen.snow_default MINVALUE 0 START 1;
COMMENT ON SEQUENCE idgen.snow_default IS 'counter of the default Snowflake generator';
SELECT pg_catalog.pg_extension_config_dump('idgen.snow_default', '');
GRANT USAGE ON SEQUENCE idgen.snow_default TO PUBLIC;
-- So that a database's owner can dump and restore it.
GRANT SELECT, UPDATE ON SEQUENCE idgen.snow_default TO pg_database_owner;
SELECT idgen_internal.stamp_counter('snowflake', 'default');
-- }

CREATE OR REPLACE FUNCTION @extschema@.snowflake_create(
    generator text, layout text = 'default', on_clock_rollback text = 'offset',
    max_wait interval = '5 s', max_drift interval = NULL, reserve_ahead interval = '1 s',
    spread boolean = true, cached boolean = false, ring_size bigint = 8, refill_below float8 = 0.5,
    refresh_after interval = '2 s', if_not_exists boolean = false, description text = NULL)
    RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_create(
    text, text, text, interval, interval, interval, boolean, boolean, bigint, float8, interval,
    boolean, text) IS 'create a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_alter(
    generator text, on_clock_rollback text = NULL, max_wait interval = NULL,
    max_drift interval = NULL, reserve_ahead interval = NULL, spread boolean = NULL,
    cached boolean = NULL, ring_size bigint = NULL, refill_below float8 = NULL,
    refresh_after interval = NULL, description text = NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_alter(
    text, text, interval, interval, interval, boolean, boolean, bigint, float8, interval, text) IS
    'change the given options of a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_set(generator text, option text, value text)
    RETURNS void AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_set(text, text, text) IS
    'set an option of a Snowflake generator, or with null reset it';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_drop(
    generator text, if_exists boolean = false, force boolean = false) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_drop(text, boolean, boolean) IS
    'drop a Snowflake generator and its counter';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_grant(generator text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_grant(text, text) IS
    'let a role, or public, draw from a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_revoke(generator text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_revoke(text, text) IS
    'take away the right to draw from a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextval(generator text = 'default') RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION @extschema@.snowflake_nextval(text) IS 'next ID of a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_currval(generator text = 'default') RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_currval(text) IS
    'last ID that this connection drew from a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_batch(
    count bigint, generator text = 'default') RETURNS SETOF bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_batch(bigint, text) IS
    'next IDs of a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(
    generator text, past bigint, force boolean = false) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_advance(text, bigint, boolean) IS
    'make every later ID of a Snowflake generator come above this one';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout(generator text) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_layout(text) IS 'layout of a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_decode(
    id bigint, layout text = 'default', OUT created_at timestamptz, OUT node int,
    OUT datacenter int, OUT worker int, OUT sequence int, OUT rollbacks int)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_decode(bigint, text) IS 'fields of a Snowflake ID';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_compose(
    created_at timestamptz, node bigint, sequence bigint = 0, layout text = 'default')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_compose(timestamptz, bigint, bigint, text) IS
    'Snowflake ID with these fields';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_timestamp(
    id bigint, layout text = 'default') RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_timestamp(bigint, text) IS 'time in a Snowflake ID';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(at timestamptz, layout text = 'default')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_min(timestamptz, text) IS
    'lowest Snowflake ID of the tick that holds this time';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_max(at timestamptz, layout text = 'default')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_max(timestamptz, text) IS
    'highest Snowflake ID of the tick that holds this time';

CREATE OR REPLACE VIEW idgen.snowflake_definitions AS
SELECT d.generator, d.layout, d.on_clock_rollback, d.max_wait, d.max_drift, d.reserve_ahead,
       d.spread, d.cached, d.ring_size, d.refill_below, d.refresh_after, d.description, e.counter,
       d.failover_gap
FROM idgen_internal.definitions(NULL::idgen.snowflakes) e, LATERAL (SELECT (e.definition).*) d;
COMMENT ON VIEW idgen.snowflake_definitions IS
    'Snowflake generators in effect, with default and those whose rows a schema-only dump left out';

CREATE OR REPLACE FUNCTION idgen_internal.snowflake_state(
    definition idgen.snowflake_definitions, OUT node int, OUT expires_at timestamptz,
    OUT mark bigint, OUT lead interval, OUT rollbacks bigint, OUT waits bigint,
    OUT ring_fill bigint)
    AS 'MODULE_PATHNAME', 'idgen_snowflake_state' LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen_internal.snowflake_state IS 'live columns of idgen.snowflake_status';

CREATE OR REPLACE VIEW idgen.snowflake_status AS
SELECT d.generator, d.layout, d.counter, s.node, s.expires_at, s.mark, s.lead, s.rollbacks, s.waits,
       s.ring_fill, f.gap_time AS failover_gap, f.last_skip_at, f.last_skip_from, f.last_skip_to
FROM idgen.snowflake_definitions d, idgen_internal.snowflake_state(d) s,
     idgen_internal.failover_state('snowflake', d.generator) f;
COMMENT ON VIEW idgen.snowflake_status IS 'each Snowflake generator''s lead, rollbacks and waits';

-- once 1.0 {
GRANT SELECT ON idgen.snowflake_definitions, idgen.snowflake_status TO PUBLIC;
-- }

