
--
-- Databases with too many generators, in idgen.health
--

-- pg_dump locks every counter and table in one transaction.
CREATE OR REPLACE FUNCTION idgen_internal.check_size() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'warning', format('database %I', current_database()),
           format('it has %s generators, and pg_dump can fail beyond %s', generators, locks),
           'For a number per tenant or per day, use one series in place of many tags. '
           'Or raise max_locks_per_transaction.'
    FROM (SELECT count(*) FROM pg_catalog.pg_class
          WHERE relnamespace = 'idgen'::regnamespace AND relkind = 'S'
            AND relname <> 'origin') counted(generators),
         (SELECT current_setting('max_locks_per_transaction')::bigint
                 * (current_setting('max_connections')::int
                    + current_setting('max_prepared_transactions')::int)) room(locks)
    WHERE generators > locks / 2;
END;
COMMENT ON FUNCTION idgen_internal.check_size IS 'a part of idgen.health';
