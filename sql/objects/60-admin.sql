
--
-- What the administration functions share
--
-- They all run with the caller's rights and a pinned search_path. Others may create functions in
-- schema idgen and in the extension's schema, so every call of a function there passes exactly the
-- declared types, which no overload can match better. That rules out polymorphic ones.
--

CREATE OR REPLACE FUNCTION idgen_internal.require_arguments(arguments jsonb) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    missing text := (SELECT min(key) FROM jsonb_each_text(arguments) WHERE value IS NULL);
BEGIN
    IF missing IS NOT NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = format('%s must not be null', missing);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_arguments IS 'refuse a null argument by its name';

CREATE OR REPLACE FUNCTION idgen_internal.shorten(value text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN length(value) > 128 THEN left(value, 128) || '...' ELSE value END;
COMMENT ON FUNCTION idgen_internal.shorten IS 'a user''s text, cut to fit in a message';

CREATE OR REPLACE FUNCTION idgen_internal.owns(relation regclass) RETURNS boolean
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN (SELECT pg_has_role(relowner, 'USAGE') FROM pg_catalog.pg_class WHERE oid = relation);
COMMENT ON FUNCTION idgen_internal.owns IS 'does the caller have the rights of the owner?';

CREATE OR REPLACE FUNCTION idgen_internal.may_advance(counter regclass) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_may_advance' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.may_advance IS 'may the caller advance this generator?';

CREATE OR REPLACE FUNCTION idgen_internal.table_family(root regclass) RETURNS SETOF oid
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 10
BEGIN ATOMIC
    WITH RECURSIVE family(relid) AS (
        SELECT root::oid
        UNION
        -- Asking first spares a table with no children a pass over pg_inherits.
        SELECT inhrelid FROM family JOIN pg_catalog.pg_inherits ON inhparent = relid
        WHERE (SELECT relhassubclass FROM pg_catalog.pg_class WHERE oid = root))
    SELECT relid FROM family;
END;
COMMENT ON FUNCTION idgen_internal.table_family IS 'a table with all its partitions or children';

CREATE OR REPLACE FUNCTION idgen_internal.query_as_owner(
    relation regclass, query text, as_caller boolean = false) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'idgen_query_as_owner' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.query_as_owner IS
    'run a query as a table''s owner, for a caller who may SET ROLE to that owner';

-- One table at a time, since a partition may have another owner than its parent. Rolling each query
-- back releases its locks, for the lock table has no room for all tables of a large database.
CREATE OR REPLACE FUNCTION idgen_internal.query_each(tables oid[], query text)
    RETURNS SETOF bigint[]
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE ROWS 10
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation regclass;
    answer bigint[];
BEGIN
    FOREACH relation IN ARRAY tables LOOP
        CONTINUE WHEN (SELECT pg_is_other_temp_schema(relnamespace) FROM pg_class
                       WHERE oid = relation);
        answer := NULL;
        BEGIN
            answer := idgen_internal.query_as_owner(
                relation, format('WITH source AS (TABLE ONLY %s) %s', relation, query),
                idgen_internal.is_read_as_caller(relation));
            RAISE SQLSTATE 'UNDO0';
        EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
            RETURN NEXT answer;
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.query_each IS
    'run a query on each table, under the name "source", as that table''s owner';

CREATE OR REPLACE FUNCTION idgen_internal.highest_of_type(type_id oid, modifier int) RETURNS numeric
    AS 'MODULE_PATHNAME', 'idgen_highest_of_type' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.highest_of_type IS
    'the highest whole number of a type or domain, or null if it has no such limit';

CREATE OR REPLACE FUNCTION idgen_internal.invert_default(
    expression pg_node_tree, column_name name,
    OUT id_expression text, OUT is_permuted boolean, OUT capacity float8)
    AS 'MODULE_PATHNAME', 'idgen_invert_default' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.invert_default IS
    'SQL that recovers the drawn ID from a column with this default, and how many IDs fit it';

CREATE OR REPLACE VIEW idgen_internal.filled_columns AS
WITH draws AS MATERIALIZED (
    SELECT DISTINCT d.classid, d.objid, d.objsubid, d.kind, d.name, d.is_whole AND
           d.own_name <> 'short_code' AS holds_id
    FROM idgen_internal.defaults() d
    WHERE d.kind <> 'key'
      AND d.own_name IN ('segment_next', 'segment_nextval', 'snowflake_nextval', 'short_code')),
columns AS (
    SELECT d.objid AS relid, d.objsubid AS attnum, d.kind, d.name, d.holds_id,
           e.adbin AS expression
    FROM draws d JOIN pg_catalog.pg_attrdef e ON (e.adrelid, e.adnum) = (d.objid, d.objsubid)
    WHERE d.classid = 'pg_catalog.pg_class'::regclass
    UNION ALL
    SELECT a.attrelid, a.attnum, d.kind, d.name, d.holds_id, t.typdefaultbin
    FROM draws d
    JOIN pg_catalog.pg_type t ON t.oid = d.objid
    JOIN pg_catalog.pg_attribute a ON a.atttypid = t.oid AND NOT a.atthasdef
    JOIN pg_catalog.pg_class r ON r.oid = a.attrelid AND r.relkind <> 'v'
    WHERE d.classid = 'pg_catalog.pg_type'::regclass)
SELECT c.kind, c.name, c.relid::regclass AS relation, a.attname AS column_name,
       a.atttypid AS type_id, a.atttypmod AS type_modifier, c.holds_id,
       i.id_expression, i.is_permuted, i.capacity
FROM columns c
JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (c.relid, c.attnum)
JOIN pg_catalog.pg_class r ON r.oid = c.relid
CROSS JOIN idgen_internal.invert_default(c.expression, a.attname) i
WHERE r.relkind IN ('r', 'p', 'f', 'v') AND NOT pg_is_other_temp_schema(r.relnamespace)
UNION ALL
SELECT 'sequence', s.name, c.relid::regclass, a.attname, a.atttypid, a.atttypmod, true,
       quote_ident(a.attname) COLLATE "default", false,
       (idgen_internal.highest_of_type(a.atttypid, a.atttypmod) + 1)::float8
FROM idgen_internal.plain_columns() c
JOIN idgen_internal.sequences() s ON s.counter::oid = c.sequence AND s.obstacle IS NULL
JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (c.relid, c.attnum)
JOIN pg_catalog.pg_class r ON r.oid = c.relid AND r.relkind IN ('r', 'p')
WHERE (SELECT is_on FROM idgen_internal.protection())
  AND NOT pg_is_other_temp_schema(r.relnamespace);
COMMENT ON VIEW idgen_internal.filled_columns IS
    'columns whose own default, or whose domain''s, draws from a generator or protected sequence';
-- once 1.1 {
GRANT SELECT ON idgen_internal.filled_columns TO PUBLIC;
-- }

CREATE OR REPLACE FUNCTION idgen_internal.highest_that_fits(filled idgen_internal.filled_columns)
    RETURNS float8
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN greatest(1, least(1e19, (filled).capacity - 1));
COMMENT ON FUNCTION idgen_internal.highest_that_fits IS
    'the highest ID that a column''s type, mask or short code can hold';

-- Someone who may not advance a generator can still find that there is no need to.
CREATE OR REPLACE FUNCTION idgen_internal.require_passed(kind text, name text, past bigint)
    RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF past <= idgen_internal.passed_id(kind, name) THEN
        RETURN;
    END IF;
    RAISE insufficient_privilege USING MESSAGE =
        format('must be owner of %s to advance it past %s', idgen_internal.describe(kind, name),
               past);
END
$$;
COMMENT ON FUNCTION idgen_internal.require_passed IS
    'refuse unless the generator is already past this ID';
