
--
-- Comparing the counts of a series with the numbers that its columns hold
--

CREATE OR REPLACE FUNCTION idgen_internal.series_visible_numbers(
    table_name regclass, trigger_name name,
    OUT scope text, OUT period_start date, OUT number bigint) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_series_visible_numbers' LANGUAGE c STABLE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_visible_numbers IS
    'the numbers in an attached column that the caller may read';

-- Anybody can name a series in a trigger on a table of their own, which is not to be believed.
CREATE OR REPLACE FUNCTION idgen_internal.series_columns(name text)
    RETURNS SETOF idgen_internal.series_attachments ROWS 2
    LANGUAGE plpgsql STABLE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    attached idgen_internal.series_attachments;
BEGIN
    FOR attached IN
        SELECT * FROM idgen_internal.series_attachments a
        WHERE a.name = series_columns.name AND NOT a.is_inherited
    LOOP
        IF NOT (SELECT has_table_privilege(relowner, idgen.counter('series', name), 'INSERT')
                FROM pg_class WHERE oid = attached.relation) THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('the owner of table %s may not draw from %s', attached.relation,
                                 idgen_internal.describe('series', name)),
                HINT = 'If its numbers count, call series_grant(). Otherwise detach it.';
        END IF;
        RETURN NEXT attached;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.series_columns IS 'the columns that hold a series'' numbers';

-- It keeps the caller's search_path, for the tables' policies.
CREATE OR REPLACE FUNCTION @extschema@.series_holes(name text)
    RETURNS TABLE (scope text, period_start date, first_missing bigint, last_missing bigint)
    LANGUAGE sql STABLE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT h.scope, nullif(h.period_start, '-infinity'), h.reached + 1, h.upto
    FROM idgen_internal.series_rules(name) rules, LATERAL (
        SELECT m.scope, m.period_start, m.upto,
               greatest(lag(m.number) OVER (PARTITION BY m.scope, m.period_start
                                            ORDER BY m.number, m.upto),
                        rules.first_number - 1) AS reached
        FROM (SELECT n.scope COLLATE "C", n.period_start, n.number, n.number - 1 AS upto
              FROM idgen_internal.series_columns(name) a,
                   idgen_internal.series_visible_numbers(a.relation, a.trigger_name) n
              UNION ALL
              -- A count shows the holes at the end, unless its last rows may only be hidden.
              SELECT c.scope COLLATE "C", c.period_start, c.last_number, c.last_number
              FROM idgen_internal.series_counts(name) c
              WHERE NOT EXISTS (SELECT FROM idgen_internal.series_columns(name) a
                                WHERE row_security_active(a.relation::oid))) m) h
    WHERE h.upto > h.reached ORDER BY 1, 2, 3;
END;
COMMENT ON FUNCTION @extschema@.series_holes(text) IS
    'each run of numbers that is missing from the attached columns of a series';

CREATE OR REPLACE FUNCTION idgen_internal.series_begin_reset(name text, scope text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_series_begin_reset' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_begin_reset IS
    'keep out all draws from a series, and return a scope as it is counted';

CREATE OR REPLACE FUNCTION idgen_internal.series_forget_period(
    name text, scope text, period_start date) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_series_forget_period' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_forget_period IS 'delete one count of a series';

CREATE OR REPLACE FUNCTION @extschema@.series_reset(name text, scope text = NULL) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted text := idgen_internal.series_begin_reset(name, scope);
    series text := idgen_internal.describe('series', name);
    ahead record;
BEGIN
    IF NOT EXISTS (SELECT FROM idgen_internal.series_columns(name)) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot reset %s, which is attached to no table', series),
            DETAIL = 'Nothing tells which of its numbers are in use.',
            HINT = 'Drop it and create it again.';
    END IF;
    FOR ahead IN
        WITH held AS (
            SELECT n.scope, n.period_start, max(n.number) AS number,
                   bool_or(n.number IS NULL) AS has_unread
            FROM idgen_internal.series_columns(name) a, idgen_internal.series_highest_numbers(a) n
            GROUP BY 1, 2)
        SELECT * FROM (
            -- An unread value with no period may belong to any count of its scope.
            SELECT c.scope, c.period_start, c.last_number, h.number,
                   h.has_unread OR bool_or(h.has_unread AND h.period_start IS NULL)
                                   OVER (PARTITION BY coalesce(c.scope, h.scope)) AS has_unread
            -- A full join cannot be a nested loop, whatever the planner guesses.
            FROM idgen_internal.series_counts(name) c
            FULL JOIN held h ON (h.scope, h.period_start) = (c.scope, c.period_start)) j
        WHERE j.scope = coalesce(wanted, j.scope) AND (j.last_number <= j.number) IS NOT TRUE
    LOOP
        IF ahead.has_unread THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('cannot tell the highest number of %s in scope %L',
                                 series, ahead.scope),
                DETAIL = 'Some of its rows have another format, or no time.',
                HINT = format('Set that count in table %s yourself.',
                              idgen.counter('series', name));
        END IF;
        PERFORM idgen_internal.series_forget_period(name, ahead.scope, ahead.period_start);
        PERFORM idgen_internal.series_advance_period(
            name, ahead.number, ahead.scope, ahead.period_start);
    END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@.series_reset(text, text) IS
    'lower the counts of a series to the highest numbers that its attached columns hold';
