
--
-- Keys that run out, in idgen.health
--

CREATE OR REPLACE FUNCTION idgen_internal.check_capacity() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH keys AS MATERIALIZED (
        SELECT *, idgen_internal.describe(kind, name) AS generator,
               CASE WHEN share_used < 1 AND runs_out_at <= clock_timestamp() + '90 days'
                    THEN replace(format(', and runs out within %s days', greatest(1, ceil(
                             extract(epoch FROM runs_out_at - clock_timestamp()) / 86400))),
                         ' 1 days', ' a day')
                    END AS forecast
        FROM idgen_internal.capacities()),
    columns AS (
        SELECT *, CASE WHEN is_reference THEN format('it refers to %s.%I, and ', table_name,
                                                     column_name) END AS reference,
               CASE WHEN holds_id THEN 'Make it and its references bigint, with idgen.widen().'
                    WHEN is_reference THEN 'Give it the type of the column that it refers to.'
                    WHEN fits_none
                    THEN 'Widen the column, or give its default shorter codes or fewer bits.'
                    ELSE 'Give its default longer codes or more bits.' END AS remedy
        FROM keys WHERE narrow_column IS NOT NULL)
    -- check_snowflake() looks at the end of a layout.
    SELECT DISTINCT CASE WHEN share_used < 1 THEN 'warning' ELSE 'error' END, generator,
           concat('it has used ', floor(100 * share_used), '% of its range', forecast),
           CASE WHEN kind = 'segment'
                THEN 'Raise max_value with segment_alter(), or move to another tag.'
                ELSE 'Give it and its columns a wider type, or move its MAXVALUE or MINVALUE.' END
    FROM keys
    WHERE kind <> 'snowflake' AND narrow_column IS NULL
      AND (share_used >= 0.8 OR forecast IS NOT NULL)
    UNION ALL
    SELECT 'error', narrow_column,
           concat(reference, CASE WHEN is_reference THEN 'that column''s' ELSE 'its' END,
                  ' default makes masks or codes that are too long for it'), remedy
    FROM columns WHERE fits_none
    UNION ALL
    -- A restart would take a tag to the end of what it has reserved.
    SELECT CASE WHEN share_reserved < 1 THEN 'warning' ELSE 'error' END, narrow_column,
           concat(reference, generator, CASE kind WHEN 'segment' THEN ' has reserved '
                                                  ELSE ' has used ' END,
                  floor(100 * share_reserved), '% of the IDs that fit it', forecast), remedy
    FROM columns
    WHERE kind <> 'snowflake' AND NOT fits_none AND (share_reserved >= 0.8 OR forecast IS NOT NULL)
    UNION ALL
    SELECT CASE WHEN share_reserved < 1 THEN 'warning' ELSE 'error' END, narrow_column,
           concat(reference, 'the IDs of ', generator, CASE WHEN share_reserved < 1
                  THEN ' will outgrow it within two years' ELSE ' are too large for it' END), remedy
    FROM columns WHERE kind = 'snowflake' AND NOT fits_none
                   AND (share_reserved = 1 OR runs_out_at < clock_timestamp() + '2 years')
    UNION ALL
    SELECT 'warning', format('role %I', current_user),
           format('it may not see how far %s of the sequences and generators have come',
                  count(DISTINCT counter)),
           'Read this view as a member of pg_read_all_stats or pg_monitor.'
    FROM keys WHERE is_hidden HAVING count(*) > 0
    UNION ALL
    -- Frameworks set the sequence that a column owns after they load rows with their IDs.
    SELECT DISTINCT 'warning', format('column %s.%I', c.table_name, c.column_name),
           format('its old sequence %s was set to %s, above %s, so IDs may repeat',
                  old.name, old.last_value, c.generator),
           format(CASE c.kind WHEN 'segment' THEN 'Run segment_advance(%L, %s).'
                              ELSE 'Run snowflake_advance(%L, %s).' END, c.name, old.last_value)
           || ' A column of kind ''sequence'' follows its sequence.'
    FROM keys c
    JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attname) = (c.table_name, c.column_name)
    JOIN pg_catalog.pg_depend d ON (d.refobjid, d.refobjsubid) = (a.attrelid, a.attnum)
    JOIN keys old ON old.counter::oid = d.objid
    WHERE (d.classid, d.refclassid, d.deptype) = ('pg_class'::regclass, 'pg_class'::regclass, 'a')
      AND c.kind <> 'sequence' AND c.holds_id AND NOT c.is_hidden
      AND old.last_value > greatest(CASE c.kind WHEN 'segment' THEN c.last_value
                                                ELSE c.reserved END, 0);
END;
COMMENT ON FUNCTION idgen_internal.check_capacity IS 'a part of idgen.health';
