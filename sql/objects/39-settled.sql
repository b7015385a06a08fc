--
-- Settled IDs
--

CREATE OR REPLACE FUNCTION @extschema@.segment_settled(tag text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION @extschema@.segment_settled(text) IS
    'highest ID of a tag up to which no row can still appear that this statement cannot see';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_settled(generator text = 'default') RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION @extschema@.snowflake_settled(text) IS
    'highest ID of a generator up to which no row can still appear that this statement cannot see';

CREATE OR REPLACE FUNCTION @extschema@.sequence_settled(sequence regclass) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION @extschema@.sequence_settled(regclass) IS
    'highest value of a sequence up to which no row can still appear that this statement misses';

CREATE OR REPLACE FUNCTION idgen_internal.writers(
    kind text, name text, OUT bound bigint, OUT pid int, OUT prepared_xid xid,
    OUT since timestamptz)
    RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_writers' LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED ROWS 1;
COMMENT ON FUNCTION idgen_internal.writers IS 'the open transactions that drew from a generator';

CREATE OR REPLACE VIEW idgen.writers AS
SELECT g.kind, g.name, w.bound, coalesce(w.since, p.prepared) AS since, w.pid,
       coalesce(w.prepared_xid, a.backend_xid) AS transaction, p.gid
FROM idgen.generators g
CROSS JOIN idgen_internal.writers(g.kind, g.name) w
LEFT JOIN pg_catalog.pg_stat_activity a ON a.pid = w.pid
LEFT JOIN pg_catalog.pg_prepared_xacts p ON p.transaction = w.prepared_xid
WHERE g.kind IN ('segment', 'snowflake');
COMMENT ON VIEW idgen.writers IS 'the open transactions that hold settled IDs back, and since when';
-- once 1.1 {
GRANT SELECT ON idgen.writers TO PUBLIC;
-- }

