
--
-- What idgen.eject finds in its way, and how it turns ulid columns into uuid
--

-- The extension's objects with their parts, such as the rules of its views. Each is "kept" if the
-- stand-in replaces it in place, "ulid" if uuid has the same, and otherwise "lost".
CREATE OR REPLACE FUNCTION idgen_internal.eject_members()
    RETURNS TABLE (classid oid, objid oid, fate text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE members (classid, objid) AS (
        SELECT tableoid, oid FROM pg_extension WHERE extname = 'pg_idgen'
        UNION
        SELECT d.classid, d.objid
        FROM members m JOIN pg_depend d ON (d.refclassid, d.refobjid) = (m.classid, m.objid)
        -- Before 15, a generated column depends in this way on the functions that it calls.
        WHERE d.deptype IN ('e', 'i', 'a') AND d.objsubid = 0)
    SELECT m.classid, m.objid, CASE
        WHEN m.classid = 'pg_namespace'::regclass AND m.objid = 'idgen'::regnamespace THEN 'kept'
        WHEN p.proname IN (SELECT idgen_internal.standin_names())
             AND p.pronamespace <> 'idgen_internal'::regnamespace
            THEN CASE WHEN p.proname ~ '^ulid' THEN 'ulid' ELSE 'kept' END
        WHEN p.prokind = 'a' OR t.typname IN ('ulid', '_ulid')
             OR m.classid IN ('pg_operator'::regclass, 'pg_opclass'::regclass) THEN 'ulid'
        ELSE 'lost' END
    FROM members m
    LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (m.classid, m.objid)
    LEFT JOIN pg_type t ON (t.tableoid, t.oid) = (m.classid, m.objid)
$$;
COMMENT ON FUNCTION idgen_internal.eject_members IS 'what becomes of each object of the extension';

CREATE OR REPLACE FUNCTION idgen_internal.ulid_roots() RETURNS jsonb
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_agg(jsonb_build_object('classid', classid, 'objid', objid, 'objsubid', 0))
    FROM idgen_internal.eject_members() WHERE fate = 'ulid'
$$;
COMMENT ON FUNCTION idgen_internal.ulid_roots IS 'the type ulid, its functions and its operators';

CREATE OR REPLACE FUNCTION idgen_internal.ulid_users()
    RETURNS TABLE (classid oid, objid oid, objsubid int, kind text, relation oid, obstacle text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT classid, objid, objsubid, kind, relation, obstacle
    FROM idgen_internal.dependents(idgen_internal.ulid_roots())
    WHERE (classid, objid) NOT IN (SELECT classid, objid FROM idgen_internal.eject_members())
$$;
COMMENT ON FUNCTION idgen_internal.ulid_users IS 'what must change when ulid becomes uuid';

-- Generated columns are dropped and added again, which moves them unless they are last already.
CREATE OR REPLACE FUNCTION idgen_internal.columns_that_move()
    RETURNS TABLE (relation oid, name text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH added AS MATERIALIZED (
        SELECT classid, objid, objsubid FROM idgen_internal.ulid_users() WHERE kind = 'generated')
    SELECT objid, pg_describe_object(classid, objid, objsubid) FROM added
    WHERE EXISTS (SELECT FROM pg_attribute
                  WHERE attrelid = objid AND attnum > objsubid AND NOT attisdropped
                    AND (attrelid, attnum) NOT IN (SELECT objid, objsubid FROM added))
$$;
COMMENT ON FUNCTION idgen_internal.columns_that_move IS
    'the generated columns that eject would move to the end of their tables';

-- Quoted text is matched first, so that nothing within it is taken for a cast.
CREATE OR REPLACE FUNCTION idgen_internal.with_uuid(definition text) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $body$
    SELECT string_agg(CASE
        WHEN m[3] = '::ulid[]' THEN format('%L::uuid[]', m[2]::@extschema@.ulid[]::uuid[])
        WHEN m[3] = '::ulid' THEN format('%L::uuid', m[2]::@extschema@.ulid::uuid)
        WHEN m[1] = '::ulid' THEN '::uuid'
        WHEN m[1] ~ '^ ulid_(bloom|minmax_multi)_ops$' THEN replace(m[1], 'ulid', 'uuid')
        ELSE m[1] END, '' ORDER BY n)
    FROM regexp_matches(
        definition, $re$('((?:[^']|'')*)'(::ulid\M(?:\[\])?)?|"[^"]*"|::ulid\M| ?\w+|.)$re$, 'g')
        WITH ORDINALITY tokens (m, n)
$body$;
COMMENT ON FUNCTION idgen_internal.with_uuid IS 'a definition with uuid in the place of ulid';

-- Definitions are printed, and later read, with the extension's schema on the path. So their
-- operators and functions have no schema, and will mean those of uuid. Negative places drop.
CREATE OR REPLACE FUNCTION idgen_internal.plan_ulids() RETURNS TABLE (place bigint, statement text)
    LANGUAGE sql STABLE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT place, CASE role WHEN 'make' THEN idgen_internal.with_uuid(statement) ELSE statement END
    FROM idgen_internal.plan_dependents(
        idgen_internal.ulid_roots(),
        (SELECT nspname FROM pg_namespace WHERE oid = '@extschema@'::regnamespace))
    UNION ALL
    SELECT 0, format('ALTER TABLE %s %s', objid::regclass, string_agg(
                  format('ALTER COLUMN %I TYPE uuid%s', attname,
                         CASE WHEN atttypid = '@extschema@.ulid[]'::regtype THEN '[]' END),
                  ', ' ORDER BY attnum))
    FROM idgen_internal.ulid_users() JOIN pg_attribute ON (attrelid, attnum) = (objid, objsubid)
    WHERE kind = 'column' AND attinhcount = 0 GROUP BY objid
    ORDER BY 1, 2
$$;
COMMENT ON FUNCTION idgen_internal.plan_ulids IS 'the statements that turn ulid into uuid';
