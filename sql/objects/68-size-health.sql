
--
-- Columns and databases that their generators outgrow, in idgen.health
--

CREATE OR REPLACE FUNCTION idgen_internal.id_at(layout text, expires_at timestamptz, at timestamptz)
    RETURNS bigint
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN @extschema@.snowflake_max(
        least(greatest(at, @extschema@.snowflake_timestamp(0::bigint, layout)),
              expires_at - interval '1 microsecond'), layout);
COMMENT ON FUNCTION idgen_internal.id_at IS 'the highest Snowflake ID that the clock gives by then';

CREATE OR REPLACE FUNCTION idgen_internal.check_columns() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH filled AS MATERIALIZED (
        SELECT f.*, format('column %s.%I', relation, column_name) AS object,
               idgen_internal.describe(kind, name) AS generator,
               idgen_internal.highest_that_fits(f) AS highest,
               CASE WHEN holds_id THEN 'Widen the column, and those that refer to it, to bigint.'
                    ELSE 'Give its default longer codes or more bits.' END AS remedy
        FROM idgen_internal.filled_columns f),
    unlocked AS MATERIALIZED (
        SELECT kind, name FROM idgen.generators
        WHERE (kind, name) IN (SELECT kind, name FROM filled)
          AND counter NOT IN (SELECT idgen_internal.locked_counters())),
    -- Every later ID will be above "passed".
    positions AS MATERIALIZED (
        SELECT kind, name, s.last_id AS passed, s.max_id, NULL::bigint AS in_two_years
        FROM unlocked, idgen_internal.segment_state(name, kind) s WHERE kind <> 'snowflake'
        UNION ALL
        SELECT kind, name,
               greatest(s.mark, idgen_internal.id_at(d.layout, s.expires_at, clock_timestamp())),
               s.mark,
               idgen_internal.id_at(d.layout, s.expires_at, clock_timestamp() + '2 years')
        FROM idgen.snowflake_definitions d
        JOIN unlocked ON (kind, name) = ('snowflake', d.generator),
             idgen_internal.snowflake_state(d) s),
    columns AS MATERIALIZED (SELECT * FROM filled JOIN positions USING (kind, name))
    SELECT 'error', object, 'its default makes masks or codes that are too long for it',
           'Widen the column, or give its default shorter codes or fewer bits.'
    FROM filled WHERE capacity = 0
    UNION ALL
    SELECT CASE WHEN max_id < highest THEN 'warning' ELSE 'error' END, object,
           format('%s has reserved %s%% of the IDs that fit it', generator,
                  floor(least(100 * max_id::float8 / highest, 100))), remedy
    -- The tag's own row covers a column that is as wide as the tag.
    FROM columns WHERE kind <> 'snowflake' AND capacity > 0 AND max_id > 0.8 * highest
    UNION ALL
    SELECT CASE WHEN passed < highest THEN 'warning' ELSE 'error' END, object,
           format('the IDs of %s %s', generator, CASE WHEN passed < highest
                  THEN 'will outgrow it within two years' ELSE 'are too large for it' END), remedy
    FROM columns WHERE kind = 'snowflake' AND capacity > 0
                   AND greatest(passed, in_two_years) >= highest
    UNION ALL
    -- Frameworks set the sequence that a column owns after they load rows with their IDs.
    SELECT 'warning', object,
           format('its old sequence %s was set to %s, above %s, so IDs may repeat',
                  s.oid::regclass, old.max_id, generator),
           format(CASE kind WHEN 'segment' THEN 'Run segment_advance(%L, %s).'
                            ELSE 'Run snowflake_advance(%L, %s).' END, name, old.max_id)
           || ' A column of kind ''sequence'' follows its sequence.'
    FROM columns c
    JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attname) = (c.relation, c.column_name)
    JOIN pg_catalog.pg_depend d ON (d.refobjid, d.refobjsubid) = (a.attrelid, a.attnum)
    JOIN pg_catalog.pg_class s ON s.oid = d.objid AND s.relkind = 'S',
    LATERAL (SELECT CASE WHEN s.oid NOT IN (SELECT idgen_internal.locked_counters()) THEN
        (idgen_internal.segment_state(idgen_internal.sequence_name(s.oid), 'sequence')).max_id
        END OFFSET 0) old(max_id)
    WHERE (d.classid, d.refclassid, d.deptype) = ('pg_class'::regclass, 'pg_class'::regclass, 'a')
      AND kind <> 'sequence' AND holds_id AND c.max_id IS NOT NULL
      AND old.max_id > greatest(passed, 0);
END;
COMMENT ON FUNCTION idgen_internal.check_columns IS 'a part of idgen.health';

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
