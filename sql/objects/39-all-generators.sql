--
-- The generators of every kind
--

CREATE OR REPLACE VIEW idgen.generators AS
SELECT g.kind, g.name, g.counter, pg_get_userbyid(c.relowner) AS owner, g.description
FROM (SELECT 'segment' AS kind, biz_tag AS name, counter, description FROM idgen.segment_definitions
      UNION ALL
      SELECT 'sequence', name, counter, obj_description(counter, 'pg_class')
      FROM idgen_internal.sequences() WHERE obstacle IS NULL
      UNION ALL
      SELECT 'snowflake', generator, counter, description FROM idgen.snowflake_definitions
      UNION ALL
      SELECT 'series', name, counts, description FROM idgen.series_definitions) g
LEFT JOIN pg_catalog.pg_class c ON c.oid = g.counter;
COMMENT ON VIEW idgen.generators IS 'every generator, with its kind, counter and owner';
-- once 1.1 {
GRANT SELECT ON idgen.generators TO PUBLIC;
-- }

