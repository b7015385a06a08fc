
--
-- The columns that any sequence or generator fills, and those that refer to them
--

CREATE OR REPLACE FUNCTION idgen_internal.capacity_in_type(
    expression pg_node_tree, type_id oid, modifier int) RETURNS float8
    AS 'MODULE_PATHNAME', 'idgen_capacity_in_type' LANGUAGE c STABLE PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.capacity_in_type IS
    'how many IDs fit a column of this type that holds the values of this default';

CREATE OR REPLACE FUNCTION idgen_internal.lowest_of_type(type_id oid, modifier int) RETURNS numeric
    AS 'MODULE_PATHNAME', 'idgen_lowest_of_type' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.lowest_of_type IS 'the lowest bigint that fits a type or domain';

CREATE OR REPLACE VIEW idgen_internal.numbered_columns AS
WITH filled AS MATERIALIZED (
    SELECT *, CASE WHEN kind = 'sequence' OR length(name) BETWEEN 1 AND 128
                   THEN idgen.counter(kind, name) END AS counter
    FROM idgen_internal.filled_columns),
dependents AS MATERIALIZED (
    SELECT refobjid AS sequence, classid, objid
    FROM pg_catalog.pg_depend JOIN pg_catalog.pg_sequence ON seqrelid = refobjid
    WHERE refclassid = 'pg_catalog.pg_class'::regclass),
draws(sequence, relid, attnum, expression) AS (
    SELECT d.sequence, e.adrelid, e.adnum::int, e.adbin
    FROM dependents d JOIN pg_catalog.pg_attrdef e ON e.oid = d.objid
    WHERE d.classid = 'pg_catalog.pg_attrdef'::regclass
    UNION ALL
    SELECT d.sequence, a.attrelid, a.attnum, t.typdefaultbin
    FROM dependents d JOIN pg_catalog.pg_type t ON t.oid = d.objid
    JOIN pg_catalog.pg_attribute a ON a.atttypid = t.oid AND NOT a.atthasdef
    WHERE d.classid = 'pg_catalog.pg_type'::regclass
    UNION ALL
    -- An identity, or the OWNED BY of a column that a trigger or the application fills.
    SELECT d.objid, a.attrelid, a.attnum, NULL
    FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_sequence ON seqrelid = d.objid
    JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
    JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
    WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.refclassid = d.classid
      AND (d.deptype = 'i' OR NOT a.atthasdef AND t.typdefaultbin IS NULL AND t.typcategory = 'N'))
TABLE filled
UNION ALL
SELECT 'sequence', format('%I.%I', n.nspname, s.relname) COLLATE "default", d.relid::regclass,
       a.attname, a.atttypid, a.atttypmod, id.expression = quote_ident(a.attname) IS TRUE,
       id.expression, coalesce(i.is_permuted, false),
       idgen_internal.capacity_in_type(d.expression, a.atttypid, a.atttypmod), d.sequence::regclass
FROM draws d
JOIN pg_catalog.pg_class s ON s.oid = d.sequence AND s.relnamespace <> 'idgen'::regnamespace
JOIN pg_catalog.pg_namespace n ON n.oid = s.relnamespace
JOIN pg_catalog.pg_class r ON r.oid = d.relid AND r.relkind IN ('r', 'p')
JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (d.relid, d.attnum),
     idgen_internal.invert_default(d.expression, a.attname) i,
     LATERAL (SELECT CASE WHEN d.expression IS NULL THEN quote_ident(a.attname) COLLATE "default"
                          ELSE i.id_expression END) id(expression)
-- Deparsing a default would lock its table, so its stored form says whether it calls nextval().
WHERE coalesce(d.expression::text ~ (SELECT format(':funcid %s ', 'nextval'::regproc::oid)), true)
  AND NOT pg_is_other_temp_schema(r.relnamespace)
  AND NOT EXISTS (SELECT FROM filled f WHERE (f.relation::oid, f.column_name, f.counter::oid)
                                             = (d.relid, a.attname, d.sequence));
COMMENT ON VIEW idgen_internal.numbered_columns IS
    'filled_columns and the columns of plain sequences, each with its counter';
-- once 1.2 {
GRANT SELECT ON idgen_internal.numbered_columns TO PUBLIC;
-- }

CREATE OR REPLACE FUNCTION idgen_internal.partition_root(relation oid) RETURNS oid
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN coalesce(pg_partition_root(relation)::oid, relation);
COMMENT ON FUNCTION idgen_internal.partition_root IS
    'the top of a partition''s tree, or any other table itself';

-- Along a chain of foreign keys, a type can only become narrower where it changes. So we begin at
-- those columns, which are few, and climb to every key above them.
CREATE OR REPLACE VIEW idgen_internal.referring_columns AS
WITH RECURSIVE links AS MATERIALIZED (
    SELECT idgen_internal.partition_root(c.confrelid) AS key_table, k.attname AS key_column,
           idgen_internal.partition_root(c.conrelid) AS relid, a.attname, a.atttypid, a.atttypmod,
           (a.atttypid, a.atttypmod) <> (k.atttypid, k.atttypmod) AS changes_type
    FROM (SELECT conrelid, confrelid, unnest(conkey) AS attnum, unnest(confkey) AS key_attnum
          FROM pg_catalog.pg_constraint WHERE contype = 'f' AND conparentid = 0) c
    JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (c.conrelid, c.attnum)
    JOIN pg_catalog.pg_attribute k ON (k.attrelid, k.attnum) = (c.confrelid, c.key_attnum)),
chains(key_table, key_column, relid, column_name, type_id, type_modifier) AS (
    SELECT key_table, key_column, relid, attname, atttypid, atttypmod FROM links WHERE changes_type
    UNION
    SELECT l.key_table, l.key_column, c.relid, c.column_name, c.type_id, c.type_modifier
    FROM chains c JOIN links l ON (l.relid, l.attname) = (c.key_table, c.key_column))
TABLE chains;
COMMENT ON VIEW idgen_internal.referring_columns IS
    'for each key, the columns that refer to it through foreign keys and may be narrower';
-- once 1.2 {
GRANT SELECT ON idgen_internal.referring_columns TO PUBLIC;
-- }
