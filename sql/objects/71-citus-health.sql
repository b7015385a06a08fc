
--
-- Citus in idgen.health. The coordinator asks each worker, as the role that reads the view.
--

-- Only a key's owner can compare its secret.
CREATE OR REPLACE FUNCTION idgen_internal.citus_digests() RETURNS jsonb
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT jsonb_object_agg(idgen_internal.describe(kind, name), encode(sha256(
        convert_to(concat(idgen_internal.citus_relation(relation),
                          idgen_internal.citus_definition(kind, name) - 'start'), 'UTF8')
        || CASE WHEN kind = 'key' AND idgen_internal.owns(to_regclass(format('idgen.%I', relation)))
                THEN idgen.key_export(name) ELSE '' END), 'base64'))
    FROM idgen_internal.citus_names(), idgen.relation_name(kind, name) relation;
END;
COMMENT ON FUNCTION idgen_internal.citus_digests IS 'a hash of each object that every node has';

CREATE OR REPLACE FUNCTION idgen_internal.citus_report(with_findings boolean) RETURNS jsonb
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE SET lock_timeout = '1 s' SET jit = off
    RETURN jsonb_build_object(
        'node', (SELECT node FROM idgen.snowflake_status WHERE generator = 'default'),
        'digests', idgen_internal.citus_digests(),
        'findings', CASE WHEN with_findings
                         THEN to_jsonb(ARRAY(SELECT f FROM idgen_internal.findings() f)) END);
COMMENT ON FUNCTION idgen_internal.citus_report IS 'what the coordinator''s health asks of a node';

CREATE OR REPLACE FUNCTION idgen_internal.has_foreign_part(sequence regclass) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_has_foreign_part' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.has_foreign_part IS
    'has this worker''s copy of a sequence the bounds of another node?';

CREATE OR REPLACE FUNCTION idgen_internal.check_citus() RETURNS SETOF idgen_internal.finding
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET citus.node_connection_timeout = 5000 AS $$
DECLARE
    own jsonb;
BEGIN
    IF idgen_internal.citus_group() > 0 THEN
        RETURN QUERY
        SELECT 'error', idgen_internal.describe('sequence', name), 'it has another node''s values',
               'Call start_metadata_sync_to_node() for that worker on the coordinator.'
        FROM idgen_internal.sequences() WHERE idgen_internal.has_foreign_part(counter);
    END IF;
    IF idgen_internal.citus_group() IS DISTINCT FROM 0 THEN
        RETURN;
    END IF;
    own := idgen_internal.citus_report(false);
    RETURN QUERY
    WITH answers AS MATERIALIZED (
        SELECT format('worker %s:%s', nodename, nodeport) AS worker, success, result,
               CASE WHEN success THEN result::jsonb END AS report
        FROM run_command_on_workers('SELECT idgen_internal.citus_report(true)')),
    numbers(node, number) AS (
        SELECT 'the coordinator', own ->> 'node'
        UNION ALL
        SELECT worker, report ->> 'node' FROM answers),
    differences AS (
        SELECT worker, object, CASE WHEN theirs IS NULL THEN 'it is missing on %s'
                                    WHEN ours IS NULL THEN 'it exists on %s, but not here'
                                    ELSE 'it differs on %s' END AS problem, ours
        FROM answers, jsonb_object_keys((own -> 'digests') || (report -> 'digests')) object,
             jsonb_extract_path_text(own, 'digests', object) ours,
             jsonb_extract_path_text(report, 'digests', object) theirs
        WHERE ours IS DISTINCT FROM theirs)
    SELECT 'warning', worker, 'it could not be asked: ' || result,
           'Bring it back, or let this role connect to it.'
    FROM answers WHERE NOT success
    UNION ALL
    SELECT 'error', format('node number %s', number),
           format('%s have it, and can make the same Snowflake IDs',
                  string_agg(node, ' and ' ORDER BY node COLLATE "C")),
           'Reset idgen.node_id on every node, or give each its own. '
           'Citus copies ALTER ROLE and ALTER DATABASE settings to the workers.'
    FROM numbers WHERE number IS NOT NULL GROUP BY number HAVING count(*) > 1
    UNION ALL
    SELECT 'warning', format('database %I', current_database()),
           'its generators and keys are not distributed, so workers lack them or repeat their IDs',
           'Run idgen.distribute().'
    WHERE NOT idgen_internal.is_distributed() AND EXISTS (
        SELECT FROM answers, jsonb_object_keys((own -> 'digests') || (report -> 'digests')) object
        WHERE object <> idgen_internal.describe('snowflake', 'default'))
    UNION ALL
    SELECT 'error', object, format(problem, worker),
           CASE WHEN ours IS NULL THEN 'Drop it there, with citus.enable_ddl_propagation off.'
                ELSE 'Run idgen.distribute() again.' END
    FROM differences WHERE idgen_internal.is_distributed()
    UNION ALL
    SELECT f.severity, format('%s on %s', f.object, worker), f.problem, f.hint
    FROM answers, jsonb_populate_recordset(NULL::idgen_internal.finding, report -> 'findings') f
    -- Columns are the coordinator's, once more for each shard. And Citus itself uses up a worker's
    -- copy of a sequence that is narrower than bigint.
    WHERE f.object NOT LIKE 'column %'
      AND NOT (f.object LIKE 'sequence %' AND f.problem LIKE 'it has used 100%');
END
$$;
COMMENT ON FUNCTION idgen_internal.check_citus IS 'a part of idgen.health';
