
--
-- What idgen.health says of series
--

CREATE OR REPLACE FUNCTION idgen_internal.check_series() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'warning', idgen_internal.describe('series', name),
           'the server was promoted or restored, and gives the numbers of lost commits out again',
           'Unless the standby was synchronous, look for numbers that left the old primary, and '
           'enter their rows. Then run idgen.resync() and idgen.acknowledge().'
    FROM idgen_internal.series_in_doubt() name
    UNION ALL
    SELECT 'error', idgen_internal.describe('series', d.name), 'its table is unlogged',
           format('Run ALTER TABLE %s SET LOGGED, and then idgen.resync().', d.counts)
    FROM idgen.series_definitions d JOIN pg_catalog.pg_class c ON c.oid = d.counts
    WHERE c.relpersistence = 'u'
    UNION ALL
    SELECT 'error', format('table %s', a.relation),
           format('it is attached to %s, %s', idgen_internal.describe('series', a.name),
                  CASE WHEN d.name IS NULL THEN 'which does not exist or has no definition'
                       ELSE 'but a column or trigger of that attachment was dropped' END),
           CASE WHEN d.name IS NULL THEN 'Create it with series_create(), and run idgen.resync().'
                ELSE 'Call series_detach(), and series_attach() again.' END
    FROM idgen_internal.series_attachments a LEFT JOIN idgen.series_definitions d USING (name)
    WHERE NOT a.is_inherited AND (d.name IS NULL OR a.column_name IS NULL)
    UNION ALL
    SELECT 'error', format('table %s', a.relation),
           format('column %I has a default, so %s cannot fill it',
                  a.column_name, idgen_internal.describe('series', a.name)),
           format('Run ALTER TABLE %s ALTER %I DROP DEFAULT.', a.relation, a.column_name)
    FROM idgen_internal.series_attachments a
    JOIN pg_catalog.pg_attribute c ON (c.attrelid, c.attname) = (a.relation, a.column_name)
    JOIN pg_catalog.pg_attrdef d ON (d.adrelid, d.adnum) = (c.attrelid, c.attnum)
    WHERE CASE WHEN a.is_inherited THEN false ELSE pg_get_expr(d.adbin, d.adrelid) !~ '^NULL::' END
    UNION ALL
    SELECT 'error', idgen_internal.describe('series', d.name),
           'its format gives the same text in different scopes', r.ambiguity
    FROM idgen.series_definitions d, idgen_internal.series_rules(d.name) r
    WHERE r.ambiguity IS NOT NULL
    UNION ALL
    SELECT CASE WHEN c.last_number >= r.highest_number THEN 'error' ELSE 'warning' END,
           idgen_internal.describe('series', d.name),
           format('scope %L is at %s, and its numbers end at %s',
                  c.scope, c.last_number, r.highest_number),
           CASE WHEN r.highest_number = d.max_value THEN 'Raise its max_value with series_set().'
                ELSE 'Put a separator between {N} and the scope or label in its format.' END
    FROM idgen.series_definitions d, idgen_internal.series_rules(d.name) r, LATERAL (
        SELECT scope, last_number FROM idgen_internal.series_counts(d.name)
        WHERE r.highest_number IS NOT NULL AND period_start >= r.present_period
        ORDER BY last_number DESC, scope LIMIT 1) c
    WHERE c.last_number + 1.0 - r.first_number >= 0.8 * (r.highest_number + 1.0 - r.first_number);
END;
COMMENT ON FUNCTION idgen_internal.check_series IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_series_publications()
    RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH published AS MATERIALIZED (
        SELECT c.oid FROM pg_catalog.pg_publication_tables p
        JOIN pg_catalog.pg_namespace n ON n.nspname = p.schemaname
        JOIN pg_catalog.pg_class c ON (c.relnamespace, c.relname) = (n.oid, p.tablename)
        -- The view locks the published tables, so we ask it only where there is a series.
        WHERE EXISTS (SELECT FROM idgen_internal.series_attachments))
    SELECT DISTINCT 'warning', idgen_internal.describe('series', d.name),
           'a table that it fills is published, but its counts are not',
           format('Add table %s to the publication, or a subscriber starts counting again.',
                  d.counts)
    FROM idgen_internal.series_attachments a JOIN idgen.series_definitions d USING (name)
    WHERE a.relation::oid IN (TABLE published) AND d.counts::oid NOT IN (TABLE published);
END;
COMMENT ON FUNCTION idgen_internal.check_series_publications IS 'a part of idgen.health';
