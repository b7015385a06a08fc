
--
-- Saving and restoring what 64-dependents.sql finds
--

-- The settings print constants so that they read back the same. Names in the given schema are
-- printed without it. Only built-in functions with exactly the declared types are called while it
-- is on the path, which no overload there can match better.
CREATE OR REPLACE FUNCTION idgen_internal.definition_of(kind text, object oid, schema name = NULL)
    RETURNS text
    LANGUAGE plpgsql STABLE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
    SET datestyle = iso SET intervalstyle = postgres SET extra_float_digits = 3 SET timezone = utc
    SET quote_all_identifiers = off SET standard_conforming_strings = on AS $$
DECLARE
    expression pg_attrdef := (SELECT e FROM pg_attrdef e WHERE oid = object AND kind = 'default');
    index pg_index := (SELECT i FROM pg_index i WHERE indexrelid = object AND kind = 'predicate');
BEGIN
    IF schema IS NOT NULL THEN
        PERFORM set_config('search_path', format('pg_catalog, %I, pg_temp', schema), true);
    END IF;
    RETURN CASE kind WHEN 'view' THEN rtrim(pg_get_viewdef(object), ';')
                     WHEN 'index' THEN pg_get_indexdef(object)
                     WHEN 'predicate' THEN pg_get_expr(index.indpred, index.indrelid)
                     WHEN 'statistics' THEN pg_get_statisticsobjdef(object)
                     WHEN 'default' THEN pg_get_expr(expression.adbin, expression.adrelid)
                     ELSE pg_get_constraintdef(object) END;
END
$$;
COMMENT ON FUNCTION idgen_internal.definition_of IS 'an object''s definition, as SQL';

-- Some releases keep a column's version among its options. The server sets it, and no dump has it.
CREATE OR REPLACE FUNCTION idgen_internal.option_list(options text[]) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT '(' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')'
    FROM pg_options_to_table(array_remove(options, NULL)) WHERE option_name <> 'pg_attver'
$$;
COMMENT ON FUNCTION idgen_internal.option_list IS 'stored options, as SQL';

-- A new view or sequence has the caller's default privileges, which must go first.
CREATE OR REPLACE FUNCTION idgen_internal.plan_grants(relation regclass, column_number int)
    RETURNS SETOF text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    WITH target AS (
        SELECT c.*, type, ARRAY(
            SELECT grantee
            FROM pg_default_acl, aclexplode(defaclacl || acldefault(type, defaclrole))
            WHERE pg_get_userbyid(defaclrole) = current_user
              AND defaclnamespace IN (0, relnamespace)
              AND defaclobjtype = CASE relkind WHEN 'S' THEN 'S' ELSE 'r' END) AS favoured
        FROM pg_class c, CAST(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END AS "char") type
        WHERE oid = relation),
    lists (name, acl) AS (
        SELECT NULL, coalesce(relacl, acldefault(type, relowner)) FROM target
        WHERE column_number = 0 AND (relacl IS NOT NULL OR favoured <> '{}')
        UNION ALL
        SELECT quote_ident(attname), attacl FROM pg_attribute
        WHERE (attrelid, attnum) = (relation, column_number))
    SELECT statement FROM (
        SELECT 0, format('REVOKE ALL ON %s FROM %s', relation,
                         string_agg(DISTINCT quote_ident(idgen_internal.role_name(role)), ', '))
        FROM target, lists, unnest(favoured || relowner) role
        WHERE name IS NULL HAVING count(*) > 0
        UNION ALL
        SELECT min(place),
               format('GRANT %s ON %s TO %I%s',
                      string_agg(concat(privilege, ' (' || name || ')'), ', ' ORDER BY place),
                      relation, idgen_internal.role_name(grantee),
                      CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
        FROM lists, aclexplode(acl) WITH ORDINALITY a (grantor, grantee, privilege, is_grantable,
                                                       place)
        GROUP BY grantee, is_grantable) statements (place, statement)
    ORDER BY place
$$;
COMMENT ON FUNCTION idgen_internal.plan_grants IS
    'statements that give a new relation or column of this name the privileges of this one';

-- A column that only changes its type keeps all but its storage and compression.
CREATE OR REPLACE FUNCTION idgen_internal.plan_column(target pg_attribute, is_new boolean)
    RETURNS text[]
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
        alter_it || ' SET STORAGE ' || CASE nullif(target.attstorage, t.typstorage)
            WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN'
            WHEN 'x' THEN 'EXTENDED' END,
        alter_it || ' SET COMPRESSION ' || CASE target.attcompression WHEN 'p' THEN 'pglz'
                                                                      WHEN 'l' THEN 'lz4' END]
        || CASE WHEN is_new THEN ARRAY[
            -- From 18 on, NOT NULL is a constraint with a name.
            -- plan_constraint sees to inherited ones.
            CASE WHEN k.oid IS NULL AND target.attnotnull THEN alter_it || ' SET NOT NULL' END,
            'ALTER TABLE ' || relation || ' ADD ' || own_constraint || ' '
                || pg_get_constraintdef(k.oid),
            'COMMENT ON ' || own_constraint || ' ON ' || relation || ' IS '
                || quote_literal(obj_description(k.oid, 'pg_constraint')),
            alter_it || ' SET STATISTICS ' || nullif(target.attstattarget, -1),
            alter_it || ' SET ' || idgen_internal.option_list(target.attoptions),
            'COMMENT ON COLUMN ' || relation || '.' || quote_ident(target.attname) || ' IS '
                || quote_literal(col_description(relation, target.attnum))]
            || ARRAY(SELECT idgen_internal.plan_grants(relation, target.attnum)) END
    FROM pg_type t
    LEFT JOIN pg_constraint k
        ON (conrelid, contype, conkey) = (target.attrelid, 'n', ARRAY[target.attnum]),
    CAST(target.attrelid AS regclass) relation,
    concat('ALTER TABLE ONLY ', relation, ' ALTER COLUMN ', quote_ident(target.attname)) alter_it,
    LATERAL (SELECT CASE WHEN NOT idgen_internal.has_relatives(relation)
                         THEN 'CONSTRAINT ' || quote_ident(conname) END) named (own_constraint)
    WHERE t.oid = target.atttypid
$$;
COMMENT ON FUNCTION idgen_internal.plan_column IS 'statements that restore a column''s properties';

CREATE OR REPLACE FUNCTION idgen_internal.plan_index(index regclass) RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('ALTER INDEX %s ATTACH PARTITION %s', index, inhrelid::regclass)
                 FROM pg_inherits WHERE inhparent = index ORDER BY inhrelid)
        || ARRAY(SELECT format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s',
                               index, attnum, attstattarget)
                 FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0 ORDER BY attnum)
        || ARRAY[
            (SELECT format('ALTER INDEX %s SET TABLESPACE %I', index, spcname)
             FROM pg_tablespace WHERE oid = reltablespace),
            CASE WHEN indisreplident THEN format(
                'ALTER TABLE ONLY %s REPLICA IDENTITY USING INDEX %I', indrelid::regclass, relname)
            END,
            CASE WHEN indisclustered
                 THEN format('ALTER TABLE %s CLUSTER ON %I', indrelid::regclass, relname) END,
            format('COMMENT ON INDEX %s IS ', index)
                || quote_literal(obj_description(index, 'pg_class'))]
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indexrelid = index
$$;
COMMENT ON FUNCTION idgen_internal.plan_index IS
    'statements that restore what an index''s definition leaves out';

-- As in a dump, each partition gets its own index or key, which is then attached. A check or
-- foreign key reaches the children by itself, and takes over one that a child already has.
CREATE OR REPLACE FUNCTION idgen_internal.plan_constraint(
    object oid, schema name, OUT drops text, OUT makes text, OUT restores text[])
    LANGUAGE sql STABLE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN k.conislocal AND k.conparentid = 0
                THEN format('ALTER TABLE %s DROP CONSTRAINT %I', relation, k.conname) END,
           CASE WHEN k.contype IN ('p', 'u', 'x') THEN format(
                    'ALTER TABLE ONLY %s ADD CONSTRAINT %I %s%s%s', relation, k.conname,
                    left(definition, length(definition) - length(timing)),
                    CASE WHEN k.contype <> 'x'
                         THEN ' WITH ' || idgen_internal.option_list(i.reloptions) END, timing)
                WHEN k.conislocal OR k.conrelid <> parent.conrelid AND k.conname <> parent.conname
                     OR k.contype = 'n' AND namesake.is_valid IS NULL
                THEN format('ALTER TABLE %s ADD CONSTRAINT %I %s', relation, k.conname, definition)
           END,
           ARRAY[CASE WHEN k.convalidated AND NOT k.conislocal AND NOT namesake.is_valid
                      THEN format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, k.conname) END,
                 format('COMMENT ON CONSTRAINT %I ON %s IS ', k.conname, relation)
                     || quote_literal(obj_description(k.oid, 'pg_constraint'))]
           || idgen_internal.plan_index(i.oid)
    FROM pg_constraint k LEFT JOIN pg_constraint parent ON parent.oid = k.conparentid
    LEFT JOIN pg_class i ON i.oid = k.conindid AND k.contype <> 'f',
    CAST(k.conrelid AS regclass) relation,
    idgen_internal.definition_of('constraint', k.oid, schema) definition,
    concat(CASE WHEN k.condeferrable THEN ' DEFERRABLE' END,
           CASE WHEN k.condeferred THEN ' INITIALLY DEFERRED' END) timing,
    LATERAL (SELECT bool_and(p.convalidated)
             FROM pg_inherits JOIN pg_constraint p ON p.conrelid = inhparent
             WHERE inhrelid = k.conrelid AND p.conname = k.conname) namesake (is_valid)
    WHERE k.oid = object
$$;
COMMENT ON FUNCTION idgen_internal.plan_constraint IS 'statements that save a constraint';

-- The statements to run in the order of their place. Those that drop have negative places, and the
-- caller changes the columns at place 0. The role of each is drop, make, or restore, which gives
-- back what a definition leaves out. Definitions are printed for a search_path with this schema.
CREATE OR REPLACE FUNCTION idgen_internal.plan_dependents(roots jsonb, schema name = NULL)
    RETURNS TABLE (place bigint, kind text, object oid, relation oid, role text, statement text)
    LANGUAGE sql STABLE PARALLEL UNSAFE ROWS 100
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH objects AS MATERIALIZED (SELECT * FROM idgen_internal.dependents(roots)),
    plans (kind, object, number, relation, depth, stage, drops, makes, restores) AS (
        SELECT kind, objid, objsubid, relation, depth, 1,
               CASE kind WHEN 'generated' THEN
                   format('ALTER TABLE %s DROP COLUMN %I', objid::regclass, attname) END,
               CASE kind WHEN 'generated' THEN format(
                   'ALTER TABLE %s ADD COLUMN %I %s%s GENERATED ALWAYS AS (%s) %s',
                   objid::regclass, attname,
                   -- Only eject adds generated columns again.
                   CASE atttypid WHEN '@extschema@.ulid'::regtype THEN 'uuid'
                                 WHEN '@extschema@.ulid[]'::regtype THEN 'uuid[]'
                                 ELSE format_type(atttypid, atttypmod) END,
                   ' COLLATE ' || nullif(attcollation, 0)::regcollation,
                   idgen_internal.definition_of('default', e.oid, schema),
                   CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END) END,
               idgen_internal.plan_column(a, kind = 'generated')
        FROM objects JOIN pg_attribute a ON (attrelid, attnum) = (objid, objsubid)
        LEFT JOIN pg_attrdef e ON (adrelid, adnum) = (attrelid, attnum)
        WHERE kind IN ('column', 'generated')
        UNION ALL
        SELECT kind, objid, 0, relation, depth, 3,
               CASE WHEN NOT relispartition THEN format('DROP INDEX %s', objid::regclass) END,
               idgen_internal.definition_of(kind, objid, schema), idgen_internal.plan_index(objid)
        FROM objects JOIN pg_class c ON c.oid = objid WHERE kind = 'index'
        UNION ALL
        SELECT kind, objid, 0, relation, depth,
               CASE kind WHEN 'not null' THEN 2 WHEN 'constraint' THEN 3 ELSE 4 END, p.*
        FROM objects, idgen_internal.plan_constraint(objid, schema) p
        WHERE kind IN ('not null', 'constraint', 'foreign key')
        UNION ALL
        SELECT kind, objid, 0, relation, depth, 5, 'DROP ' || name,
               idgen_internal.definition_of(kind, objid, schema),
               ARRAY[format('ALTER %s OWNER TO %s', name, stxowner::regrole),
                     format('ALTER %s SET STATISTICS ', name) || nullif(stxstattarget, -1),
                     format('COMMENT ON %s IS ', name)
                         || quote_literal(obj_description(objid, 'pg_statistic_ext'))]
        FROM objects JOIN pg_statistic_ext s ON s.oid = objid,
             format('STATISTICS %s.%I', stxnamespace::regnamespace, stxname) name
        WHERE kind = 'statistics'
        UNION ALL
        SELECT kind, objid, 0, relation, depth, 6, format('DROP VIEW %s', objid::regclass),
               format('CREATE VIEW %s%s AS%s', objid::regclass,
                      ' WITH ' || idgen_internal.option_list(reloptions),
                      idgen_internal.definition_of(kind, objid, schema)),
               ARRAY[format('ALTER VIEW %s OWNER TO %s', objid::regclass, relowner::regrole),
                     format('COMMENT ON VIEW %s IS ', objid::regclass)
                         || quote_literal(obj_description(objid, 'pg_class'))]
               || ARRAY(SELECT idgen_internal.plan_grants(objid, 0))
               || ARRAY(SELECT s FROM pg_attribute a, unnest(idgen_internal.plan_column(a, true)) s
                        WHERE attrelid = objid AND s !~ '^ALTER')
        FROM objects JOIN pg_class c ON c.oid = objid WHERE kind = 'view'
        UNION ALL
        SELECT kind, objid, 0, relation, depth, 7, alter_it || ' DROP DEFAULT',
               alter_it || ' SET DEFAULT ' || idgen_internal.definition_of(kind, objid, schema),
               '{}'
        FROM objects JOIN pg_attrdef e ON e.oid = objid
        JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum),
        format('ALTER TABLE ONLY %s ALTER COLUMN %I', adrelid::regclass, attname) alter_it
        WHERE kind = 'default')
    SELECT row_number() OVER (PARTITION BY role = 'drop'
                              ORDER BY stage, role, depth, object, number, n)
               * CASE role WHEN 'drop' THEN -1 ELSE 1 END,
           kind, object, relation, role, statement
    FROM plans, LATERAL (VALUES ('drop', drops, 0), ('make', makes, 0)
                         UNION ALL
                         SELECT 'restore', * FROM unnest(restores) WITH ORDINALITY
                        ) s (role, statement, n)
    WHERE statement IS NOT NULL ORDER BY 1
$$;
COMMENT ON FUNCTION idgen_internal.plan_dependents IS
    'the statements that drop what depends on some columns or types, and make it again';
