
--
-- Samples of the positions, which tell how fast a plain sequence is used
--

-- Not dumped, since a restored database is used at a pace of its own.
-- once 1.2 {
CREATE TABLE idgen_internal.capacity_samples (
    counter    oid,
    day        date,
    sampled_at timestamptz NOT NULL,
    last_value numeric NOT NULL,
    PRIMARY KEY (counter, day)
);
-- }
COMMENT ON TABLE idgen_internal.capacity_samples IS 'the first sample of each day, by UTC';

CREATE OR REPLACE TRIGGER ignore_replicated
    BEFORE INSERT OR UPDATE OR DELETE ON idgen_internal.capacity_samples
    FOR EACH ROW EXECUTE FUNCTION idgen_internal.ignore_replicated();
ALTER TABLE idgen_internal.capacity_samples ENABLE REPLICA TRIGGER ignore_replicated;

CREATE OR REPLACE VIEW idgen_internal.visible_samples WITH (security_barrier) AS
SELECT counter, min(sampled_at) AS since, min(last_value) AS lowest, max(last_value) AS highest
FROM idgen_internal.capacity_samples
WHERE pg_has_role('pg_read_all_stats', 'USAGE')
   OR CASE WHEN (SELECT true FROM pg_catalog.pg_sequence WHERE seqrelid = counter)
           THEN has_sequence_privilege(counter, 'USAGE, SELECT') END
GROUP BY counter;
COMMENT ON VIEW idgen_internal.visible_samples IS
    'the span of the samples of each counter whose position the caller may see';
-- once 1.2 {
GRANT SELECT ON idgen_internal.visible_samples TO PUBLIC;
-- }

-- It runs as the extension's owner, so that it covers every sequence whoever schedules it, and
-- nobody needs the right to read or write the samples.
CREATE OR REPLACE FUNCTION idgen.sample_capacity() RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET jit = off AS $$
DECLARE
    now timestamptz := clock_timestamp();
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen.sample_capacity() in a read-only transaction';
    END IF;
    -- We keep a week, or else the latest sample. Nothing is of use from before a counter or the
    -- clock was set back.
    DELETE FROM idgen_internal.capacity_samples s
    USING (SELECT counter, max(day) FILTER (WHERE sampled_at <= now - interval '7 days') AS oldest,
                  bool_or(p.kind IS NULL OR sampled_at > now
                          OR sign(p.increment) * (p.last_value - c.last_value) < 0) AS is_void
           FROM idgen_internal.capacity_samples c
           LEFT JOIN idgen_internal.counter_positions() p USING (counter) GROUP BY counter) kept
    WHERE s.counter = kept.counter AND (kept.is_void OR s.day < kept.oldest);

    INSERT INTO idgen_internal.capacity_samples
    SELECT counter, now AT TIME ZONE 'UTC', now, last_value FROM idgen_internal.counter_positions()
    WHERE kind <> 'snowflake' AND last_value IS NOT NULL
    ORDER BY counter ON CONFLICT DO NOTHING;
END
$$;
COMMENT ON FUNCTION idgen.sample_capacity IS
    'note how far each sequence has come, so that idgen.capacity can tell when it runs out';
-- once 1.2 {
REVOKE EXECUTE ON FUNCTION idgen.sample_capacity FROM PUBLIC;
GRANT EXECUTE ON FUNCTION idgen.sample_capacity TO pg_database_owner, pg_read_all_stats;
-- }
