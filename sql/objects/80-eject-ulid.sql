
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

-- All that uses the type ulid, or a column or view that has to be made again for it. The action is
-- null for what eject cannot rewrite, and "none" for what PostgreSQL rewrites or drops by itself.
CREATE OR REPLACE FUNCTION idgen_internal.ulid_users()
    RETURNS TABLE (classid oid, objid oid, objsubid int, depth int, action text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE members AS MATERIALIZED (SELECT * FROM idgen_internal.eject_members()),
    found (classid, objid, objsubid, depth) AS (
        SELECT classid, objid, 0, 0 FROM members WHERE fate = 'ulid'
        UNION
        -- A view stands for its rule and columns, and a generated column for its expression.
        SELECT CASE WHEN coalesce(v.oid, a.attrelid) IS NULL THEN d.classid
                    ELSE 'pg_class'::regclass::oid END,
               coalesce(v.oid, a.attrelid, d.objid),
               CASE WHEN v.oid IS NULL THEN coalesce(a.attnum, d.objsubid) ELSE 0 END, f.depth + 1
        FROM found f
        JOIN pg_depend d ON (d.refclassid, d.refobjid) = (f.classid, f.objid)
                        AND f.objsubid IN (0, d.refobjsubid)
        LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid) AND r.ev_type = '1'
        LEFT JOIN pg_class v ON v.relkind = 'v' AND v.oid = coalesce(
            r.ev_class, CASE d.classid WHEN 'pg_class'::regclass THEN d.objid END)
        LEFT JOIN pg_attrdef e ON (e.tableoid, e.oid) = (d.classid, d.objid)
        LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (e.adrelid, e.adnum)
                                AND a.attgenerated <> ''
        WHERE (d.classid, d.objid) NOT IN (SELECT classid, objid FROM members) AND f.depth < 100
          AND (coalesce(v.oid, a.attrelid), coalesce(a.attnum, 0))
              IS DISTINCT FROM (f.objid, f.objsubid)),
    users AS (
        SELECT classid, objid, objsubid, max(depth) AS depth, min(depth) = 1 AS is_direct
        FROM found WHERE depth > 0 GROUP BY 1, 2, 3)
    SELECT u.classid, u.objid, u.objsubid, u.depth, CASE
        WHEN c.relkind = 'v' THEN 'view'
        WHEN c.relkind IN ('r', 'p', 'f') AND u.objsubid > 0 THEN CASE
            WHEN EXISTS (SELECT FROM pg_partitioned_table
                         WHERE partrelid = c.oid AND u.objsubid = ANY (partattrs)) THEN NULL
            WHEN a.attinhcount > 0 THEN 'none'
            WHEN a.attgenerated <> '' THEN 'generated'
            WHEN a.atttypid IN (SELECT objid FROM members) THEN 'column' END
        WHEN c.relkind IN ('i', 'I') THEN CASE
            WHEN u.objsubid > 0 OR c.relispartition OR EXISTS (
                SELECT FROM pg_constraint WHERE conindid = c.oid AND contype <> 'f') THEN 'none'
            ELSE 'index' END
        WHEN k.conrelid <> 0 THEN CASE
            WHEN k.coninhcount > 0 OR k.conparentid <> 0 OR k.contype = 'n' THEN 'none'
            WHEN k.contype <> 't' THEN 'constraint' END
        WHEN u.classid = 'pg_attrdef'::regclass THEN 'default'
        WHEN EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid) = (u.classid, u.objid)
                                               AND d.deptype = 'i' AND u.objsubid = 0) THEN 'none'
        END
    FROM users u
    LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (u.classid, u.objid)
    LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, u.objsubid)
    LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (u.classid, u.objid)
$$;
COMMENT ON FUNCTION idgen_internal.ulid_users IS 'what must change when ulid becomes uuid';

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

CREATE OR REPLACE FUNCTION idgen_internal.plan_attributes(relation regclass, only_column int)
    RETURNS SETOF text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH parts (number, name, acl) AS (
        SELECT 0, NULL, coalesce(relacl, acldefault('r', relowner)) FROM pg_class
        WHERE oid = relation AND only_column = 0
        UNION ALL
        SELECT attnum, quote_ident(attname), attacl FROM pg_attribute
        WHERE attrelid = relation AND attnum > 0 AND only_column IN (0, attnum))
    SELECT format('GRANT %s%s ON %s TO %s%s', privilege_type, ' (' || name || ')', relation,
                  CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                  CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
    FROM parts, aclexplode(acl)
    UNION ALL
    SELECT format('COMMENT ON %s %s%s IS %L', CASE number WHEN 0 THEN 'VIEW' ELSE 'COLUMN' END,
                  relation, '.' || name, description)
    FROM parts JOIN pg_description
        ON (classoid, objoid, objsubid) = ('pg_class'::regclass, relation, number)
$$;
COMMENT ON FUNCTION idgen_internal.plan_attributes IS 'grants and comments of a view or a column';

-- Definitions are printed, and later read, with the extension's schema on the path. So their
-- operators and functions have no schema, and will mean those of uuid. Only built-in functions with
-- exactly the declared types are called meanwhile, which no overload there can match better.
-- The other settings print constants so that they read back the same, and ulid without quotes.
CREATE OR REPLACE FUNCTION idgen_internal.printed(action text, object oid) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, @extschema@, pg_temp
    SET datestyle = iso SET intervalstyle = postgres SET extra_float_digits = 3
    SET quote_all_identifiers = off
    RETURN idgen_internal.with_uuid(CASE action
        WHEN 'view' THEN rtrim(pg_get_viewdef(object), ';')
        WHEN 'index' THEN pg_get_indexdef(object)
        WHEN 'constraint' THEN pg_get_constraintdef(object)
        ELSE (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE oid = object) END);
COMMENT ON FUNCTION idgen_internal.printed IS 'an object''s definition, for uuid';

-- Negative stages drop, and positive ones make again.
CREATE OR REPLACE FUNCTION idgen_internal.plan_ulids() RETURNS TABLE (stage int, statement text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH users AS MATERIALIZED (SELECT * FROM idgen_internal.ulid_users()),
    plans (object, drop_stage, drops, make_stage, makes) AS (
        SELECT objid, -1000 - depth, format('DROP VIEW %s', objid::regclass), 1000 + depth,
               ARRAY[format('CREATE VIEW %s%s AS %s', objid::regclass,
                            ' WITH (' || array_to_string(reloptions, ', ') || ')',
                            idgen_internal.printed(action, objid)),
                     format('ALTER VIEW %s OWNER TO %s', objid::regclass, relowner::regrole)]
               -- The caller's default privileges must not reach the new view.
               || ARRAY(SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', objid::regclass,
                            CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
                        FROM pg_default_acl, aclexplode(defaclacl) WHERE defaclobjtype = 'r')
               || ARRAY(SELECT idgen_internal.plan_attributes(objid, 0))
        FROM users JOIN pg_class c ON c.oid = objid WHERE action = 'view'
        UNION ALL
        SELECT objid, CASE contype WHEN 'f' THEN -6 ELSE -5 END,
               format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
               CASE contype WHEN 'f' THEN 6 ELSE 4 END,
               ARRAY[format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname,
                            idgen_internal.printed(action, objid)),
                     format('COMMENT ON CONSTRAINT %I ON %s IS ', conname, conrelid::regclass)
                     || quote_literal(obj_description(objid, 'pg_constraint'))]
        FROM users JOIN pg_constraint k ON k.oid = objid WHERE action = 'constraint'
        UNION ALL
        SELECT objid, -4, format('DROP INDEX %s', objid::regclass), 4,
               ARRAY[regexp_replace(idgen_internal.printed(action, objid), ' ON ONLY ', ' ON '),
                     format('COMMENT ON INDEX %s IS ', objid::regclass)
                     || quote_literal(obj_description(objid, 'pg_class'))]
        FROM users WHERE action = 'index'
        UNION ALL
        SELECT indexrelid, NULL, NULL, 5,
               ARRAY[CASE WHEN indisreplident THEN format(
                         'ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', indrelid::regclass,
                         relname) END,
                     CASE WHEN indisclustered THEN format(
                         'ALTER TABLE %s CLUSTER ON %I', indrelid::regclass, relname) END]
        FROM users JOIN pg_index ON indexrelid = objid JOIN pg_class c ON c.oid = objid
        WHERE classid = 'pg_class'::regclass AND objsubid = 0
        UNION ALL
        SELECT objid, -3, target || ' DROP DEFAULT', 2000,
               ARRAY[target || ' SET DEFAULT ' || idgen_internal.printed(action, objid)]
        FROM users JOIN pg_attrdef e ON e.oid = objid
        JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum),
        format('ALTER TABLE ONLY %s ALTER COLUMN %I', adrelid::regclass, attname) target
        WHERE action = 'default'
        UNION ALL
        SELECT objid, -2, CASE action WHEN 'generated' THEN
                   format('ALTER TABLE %s DROP COLUMN %I', objid::regclass, attname) END,
               CASE action WHEN 'column' THEN 1 ELSE 2 END, CASE action
               WHEN 'column' THEN ARRAY[format('ALTER TABLE %s ALTER COLUMN %I TYPE %s',
                                               objid::regclass, attname, type)]
               ELSE format('ALTER TABLE %s ADD COLUMN %I %s%s GENERATED ALWAYS AS (%s) %s%s',
                           objid::regclass, attname, type,
                           ' COLLATE ' || nullif(attcollation, 0)::regcollation,
                           idgen_internal.printed(action, e.oid),
                           CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END,
                           CASE WHEN attnotnull THEN ' NOT NULL' END)
                    || ARRAY(SELECT idgen_internal.plan_attributes(objid, attnum)) END
        FROM users JOIN pg_attribute ON (attrelid, attnum) = (objid, objsubid)
        LEFT JOIN pg_attrdef e ON (adrelid, adnum) = (attrelid, attnum),
        LATERAL (SELECT CASE atttypid WHEN '@extschema@.ulid'::regtype THEN 'uuid'
                                      WHEN '@extschema@.ulid[]'::regtype THEN 'uuid[]'
                                      ELSE format_type(atttypid, atttypmod) END) t (type)
        WHERE action IN ('column', 'generated'))
    SELECT stage, statement
    FROM plans, LATERAL (SELECT drop_stage, drops, 0
                         UNION ALL
                         SELECT make_stage, * FROM unnest(makes) WITH ORDINALITY
                        ) s (stage, statement, n)
    WHERE statement IS NOT NULL ORDER BY stage, object, makes[1], n
$$;
COMMENT ON FUNCTION idgen_internal.plan_ulids IS 'the statements that turn ulid into uuid';
