
--
-- Series after a load, a cutover or a failover
--

CREATE OR REPLACE FUNCTION idgen_internal.series_stored_numbers(
    table_name regclass, trigger_name name,
    OUT scope text, OUT period_start date, OUT number bigint) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_series_stored_numbers' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_stored_numbers IS
    'the numbers in an attached column of one table or partition, with nulls for the unknown';

-- Like query_each(), it rolls each read back to release the table's lock.
CREATE OR REPLACE FUNCTION idgen_internal.series_highest_numbers(
    attached idgen_internal.series_attachments)
    RETURNS TABLE (scope text, period_start date, number bigint, total bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    leaf regclass;
BEGIN
    FOR leaf IN
        SELECT relid FROM idgen_internal.table_family(attached.relation) relid
        WHERE (SELECT relkind <> 'p' AND (relispartition OR oid = attached.relation)
               FROM pg_class WHERE oid = relid)
    LOOP
        BEGIN
            RETURN QUERY SELECT n.scope, n.period_start, max(n.number), count(*)
            FROM idgen_internal.series_stored_numbers(leaf, attached.trigger_name) n
            GROUP BY 1, 2, n.number IS NULL;
            RAISE SQLSTATE 'UNDO0';
        EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
            NULL;
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.series_highest_numbers IS
    'the highest number of each scope and period, in each partition of an attached table';

CREATE OR REPLACE FUNCTION idgen_internal.series_advance_period(
    name text, past bigint, scope text, period_start date) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_series_advance_period' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_advance_period IS
    'series_advance, for the period that starts on this day';

CREATE OR REPLACE FUNCTION idgen_internal.resync_series(attached idgen_internal.series_attachments)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    series text := idgen_internal.describe('series', attached.name);
    counts regclass := idgen.counter('series', attached.name);
    stored record;
    highest bigint;
BEGIN
    IF counts IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('%s does not exist', series);
    END IF;
    -- Anybody can name a series in a trigger, and store a value that would use it up.
    IF NOT (SELECT has_table_privilege(relowner, counts, 'INSERT')
            FROM pg_class WHERE oid = attached.relation) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('its owner may not draw from %s', series);
    END IF;
    FOR stored IN
        SELECT s.*, c.last_number
        FROM (SELECT CASE WHEN n.number IS NOT NULL THEN n.scope END AS scope,
                     CASE WHEN n.number IS NOT NULL THEN n.period_start END AS period_start,
                     max(n.number) AS number, sum(n.total) AS total
              FROM idgen_internal.series_highest_numbers(attached) n GROUP BY 1, 2) s
        -- A full join cannot be a nested loop, whatever the planner guesses of these functions.
        FULL JOIN idgen_internal.series_counts(attached.name) c USING (scope, period_start)
        ORDER BY s.scope COLLATE "C", s.period_start
    LOOP
        highest := greatest(highest, stored.number);
        IF stored.number IS NULL AND stored.total > 0 THEN
            RAISE WARNING 'cannot tell which numbers of % are in % of the rows of %',
                series, stored.total, attached.relation
                USING DETAIL = 'They have another format, or no scope or time.',
                      HINT = 'If they count, pass the highest of each scope and period to '
                             'series_advance().';
        -- Only a count that is behind is locked, or needs the rights of the series' owner.
        ELSIF stored.number > coalesce(stored.last_number, -1) THEN
            PERFORM idgen_internal.series_advance_period(
                attached.name, stored.number, stored.scope, stored.period_start);
        END IF;
    END LOOP;
    RETURN highest;
END
$$;
COMMENT ON FUNCTION idgen_internal.resync_series IS
    'advance a series past the numbers in one attached column, and return the highest';

CREATE OR REPLACE FUNCTION idgen_internal.may_have_lost_wal(lineage text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_series_may_have_lost_wal' LANGUAGE c STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen_internal.may_have_lost_wal IS
    'has the server been promoted or restored since a series noted this lineage?';

CREATE OR REPLACE FUNCTION idgen_internal.series_in_doubt() RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL UNSAFE ROWS 10
BEGIN ATOMIC
    SELECT (definition).name FROM idgen_internal.definitions(NULL::idgen.series)
    WHERE idgen_internal.may_have_lost_wal((definition).lineage) ORDER BY 1;
END;
COMMENT ON FUNCTION idgen_internal.series_in_doubt IS 'the series that may have lost draws';

CREATE OR REPLACE FUNCTION idgen_internal.acknowledge_series() RETURNS void
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT count(@extschema@.series_set(name, 'lineage'::text, NULL::text))
    FROM idgen_internal.series_in_doubt() name;
END;
COMMENT ON FUNCTION idgen_internal.acknowledge_series IS 'a part of idgen.acknowledge';
