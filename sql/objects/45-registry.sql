--
-- The node registry: a member's side
--

CREATE OR REPLACE FUNCTION idgen_internal.registry_nodes(
    OUT node int, OUT name text, OUT assignment text, OUT live boolean,
    OUT last_report timestamptz, OUT horizon timestamptz) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_registry_nodes' LANGUAGE c VOLATILE PARALLEL RESTRICTED ROWS 10;
COMMENT ON FUNCTION idgen_internal.registry_nodes IS 'rows of idgen.nodes';

CREATE OR REPLACE VIEW idgen.nodes AS
SELECT node, name, assignment, live, last_report, horizon FROM idgen_internal.registry_nodes();
COMMENT ON VIEW idgen.nodes IS 'node numbers in this server''s registry, and their holders';
-- once 1.0 {
GRANT SELECT ON idgen.nodes TO PUBLIC;
-- }

CREATE OR REPLACE FUNCTION idgen.node_release(name text) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_node_release' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.node_release IS 'free the node number of a server that is gone for good';
-- once 1.0 {
REVOKE EXECUTE ON FUNCTION idgen.node_release FROM PUBLIC;
-- }

CREATE OR REPLACE FUNCTION idgen.registry_status(
    OUT state text, OUT problem text, OUT clock_skew interval, OUT last_report timestamptz)
    AS 'MODULE_PATHNAME', 'idgen_registry_status' LANGUAGE c VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen.registry_status IS
    'how this server stands with its node registry; all null if it has none';

--
-- The node registry: a hub's side
--
-- Members of any release call these functions, with times in microseconds since 1970. They run with
-- the member's rights, which must include INSERT and UPDATE on the table.
--

-- once 1.0 {
CREATE TABLE idgen.node_records (
    node         int PRIMARY KEY CHECK (node >= 0),
    name         text COLLATE "C" NOT NULL,
    assignment   text NOT NULL,
    last_report  timestamptz NOT NULL,
    horizon      timestamptz NOT NULL,
    holder       bigint NOT NULL,
    place        bigint NOT NULL,
    steady_since timestamptz NOT NULL,
    version      bigint NOT NULL,
    written_at   timestamptz NOT NULL,
    -- The holder is live while this process has the advisory lock of this session.
    pid          int,
    session      int
);
COMMENT ON TABLE idgen.node_records IS 'node numbers of the servers that have this hub as registry';
SELECT pg_catalog.pg_extension_config_dump('idgen.node_records', '');
GRANT SELECT ON idgen.node_records TO PUBLIC;
-- So that a database's owner can restore it, and admit members.
GRANT INSERT, UPDATE ON idgen.node_records TO pg_database_owner WITH GRANT OPTION;
-- }

CREATE OR REPLACE FUNCTION idgen.registry_attach(session int, timeout_ms int) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pg_is_in_recovery() THEN
        RAISE 'the hub is a standby' USING ERRCODE = 'read_only_sql_transaction';
    END IF;
    -- A horizon that was acknowledged must outlive a crash or a failover of the hub.
    IF current_setting('synchronous_commit') IN ('off', 'local') THEN
        SET synchronous_commit = on;
    END IF;
    SET default_transaction_isolation = 'read committed';
    -- The kernel would keep the connection of a frozen member open.
    PERFORM set_config('idle_session_timeout', timeout_ms::text, false);
    -- A member soon gives up and connects again, which a backend that waits would never notice.
    SET lock_timeout = '3 s';
    PERFORM pg_advisory_lock_shared(x'69646765'::int, session);
END
$$;
COMMENT ON FUNCTION idgen.registry_attach IS 'begin a member''s session with this hub';

CREATE OR REPLACE FUNCTION idgen.registry_read(
    own int, OUT clock bigint, OUT number int, OUT version bigint, OUT written_at bigint,
    OUT is_live boolean, OUT name text, OUT assignment text, OUT holder bigint, OUT place bigint,
    OUT last_report bigint, OUT steady_since bigint, OUT horizon bigint) RETURNS SETOF record
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH sessions AS MATERIALIZED (
        SELECT pid, objid::bigint AS session FROM pg_locks
        WHERE locktype = 'advisory' AND classid = x'69646765'::int::oid AND objsubid = 2 AND granted
    ), records AS (
        SELECT r.*, ((r.pid, r.session) IN (TABLE sessions)) IS TRUE AS is_live
        FROM idgen.node_records r
    )
    SELECT extract(epoch FROM hub.now) * 1000000, r.node, r.version,
           extract(epoch FROM r.written_at) * 1000000, r.is_live, r.name, r.assignment, r.holder,
           r.place, extract(epoch FROM r.last_report) * 1000000,
           extract(epoch FROM r.steady_since) * 1000000, extract(epoch FROM r.horizon) * 1000000
    FROM idgen_internal.steady_clock() hub
    LEFT JOIN records r ON own IS NULL OR r.is_live OR r.node = own
    ORDER BY r.node
$$;
COMMENT ON FUNCTION idgen.registry_read IS
    'this hub''s clock, with all records or else the live ones and the member''s own';

-- In two parts, since an interval is multiplied in floating point.
CREATE OR REPLACE FUNCTION idgen_internal.registry_time(microseconds bigint) RETURNS timestamptz
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN timestamptz 'epoch' + microseconds / 1000000 * interval '1 s'
                               + microseconds % 1000000 * interval '1 us';
COMMENT ON FUNCTION idgen_internal.registry_time IS 'instant so many microseconds after 1970';

CREATE OR REPLACE FUNCTION idgen.registry_write(
    number int, seen_version bigint, session int, name text, assignment text, holder bigint,
    place bigint, last_report bigint, steady_since bigint, horizon bigint) RETURNS boolean
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    fresh idgen.node_records := ROW(
        number, name, assignment, idgen_internal.registry_time(last_report),
        idgen_internal.registry_time(horizon),
        holder, place, idgen_internal.registry_time(steady_since), coalesce(seen_version, 0) + 1,
        (idgen_internal.steady_clock()).now,
        CASE WHEN session IS NOT NULL THEN pg_backend_pid() END, session);
BEGIN
    IF seen_version IS NULL THEN
        INSERT INTO idgen.node_records SELECT fresh.* ON CONFLICT DO NOTHING;
    ELSE
        UPDATE idgen.node_records r
        SET (node, name, assignment, last_report, horizon, holder, place, steady_since, version,
             written_at, pid, session) = ROW(fresh.*)
        WHERE r.node = number AND r.version = seen_version;
    END IF;
    RETURN FOUND;
END
$$;
COMMENT ON FUNCTION idgen.registry_write IS
    'add a member''s record, or replace the version that it saw; false if another came first';
