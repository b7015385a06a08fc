
--
-- What depends on a column whose type changes, for eject, convert_column and widen
--
-- This file finds those objects, 64-dependents-plan.sql saves and restores them, and
-- 64-dependents-check.sql compares the result with what was there. An object of a kind that is not
-- named here is an obstacle.
--
-- The roots of a search are a JSON array of addresses, with the fields classid, objid and objsubid
-- of pg_depend. Each is a column, or a type, function or operator that is going away.
--

CREATE OR REPLACE FUNCTION idgen_internal.reached_from(roots jsonb)
    RETURNS TABLE (classid oid, objid oid, objsubid int)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 100
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE found (classid, objid, objsubid) AS (
        SELECT * FROM jsonb_to_recordset(roots) r (classid oid, objid oid, objsubid int)
        UNION
        -- A view stands for its rule and columns, and a generated column for its expression.
        SELECT coalesce(c.tableoid, d.classid), coalesce(c.oid, d.objid),
               CASE WHEN c.relkind IN ('r', 'p', 'f', 'c') THEN coalesce(a.attnum, d.objsubid)
                    ELSE 0 END
        FROM found f CROSS JOIN LATERAL (
            SELECT classid, objid, objsubid FROM pg_depend
            WHERE (refclassid, refobjid) = (f.classid, f.objid) AND f.objsubid IN (0, refobjsubid)
              -- A sequence stays, and a whole table is an obstacle, whatever depends on them.
              AND NOT EXISTS (SELECT FROM pg_class
                              WHERE (tableoid, oid, 0) = (f.classid, f.objid, f.objsubid)
                                AND relkind NOT IN ('v', 'i', 'I'))
            UNION ALL
            -- An index cannot go without its constraint.
            SELECT refclassid, refobjid, 0 FROM pg_depend
            WHERE (classid, objid, deptype) = (f.classid, f.objid, 'i')
              AND (classid, refclassid) = ('pg_class'::regclass, 'pg_constraint'::regclass)) d
        LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid) AND r.ev_type = '1'
        LEFT JOIN pg_attrdef e ON (e.tableoid, e.oid) = (d.classid, d.objid)
        LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (e.adrelid, e.adnum)
                                AND a.attgenerated <> ''
        LEFT JOIN pg_class c ON c.oid = coalesce(
            r.ev_class, a.attrelid, CASE d.classid WHEN 'pg_class'::regclass THEN d.objid END))
    TABLE found
$$;
COMMENT ON FUNCTION idgen_internal.reached_from IS 'some objects, and all that depends on them';

CREATE OR REPLACE FUNCTION idgen_internal.has_relatives(relation oid) RETURNS boolean
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = relation)
           OR EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhparent = relation);
COMMENT ON FUNCTION idgen_internal.has_relatives IS 'has this table a parent or a child?';

-- What makes ALTER COLUMN TYPE fail, or would not survive the adding of a generated column.
CREATE OR REPLACE FUNCTION idgen_internal.column_obstacle(target pg_attribute, is_added boolean)
    RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE
        WHEN target.attinhcount > 1 THEN 'is inherited from several tables'
        WHEN c.reloftype <> 0 THEN 'is in a typed table'
        WHEN EXISTS (SELECT FROM pg_depend
                     WHERE (classid, objid, objsubid) = (c.tableoid, c.oid, target.attnum)
                       AND (refobjid, refobjsubid, deptype) = (c.oid, 0, 'i'))
            THEN 'is in the partition key'
        WHEN is_added AND (c.relkind <> 'r' OR idgen_internal.has_relatives(c.oid))
            THEN 'is generated, in a table that is foreign, partitioned or inherited'
        ELSE (SELECT 'is in a table whose row type is used by '
                     || min(pg_describe_object(classid, objid, objsubid) COLLATE "C")
              FROM pg_depend
              WHERE refclassid = 'pg_type'::regclass AND deptype = 'n' AND refobjid IN (
                        c.reltype, (SELECT typarray FROM pg_type WHERE oid = c.reltype))
                AND (classid = refclassid OR classid = c.tableoid
                     AND (SELECT relkind <> 'v' FROM pg_class WHERE oid = objid))) END
    FROM pg_class c WHERE c.oid = target.attrelid
$$;
COMMENT ON FUNCTION idgen_internal.column_obstacle IS 'why a column''s type cannot change';

-- The kinds are column, generated, view, default, index, constraint, foreign key, not null,
-- statistics, sequence, and part, which comes and goes with another object. The relation is the
-- table or view that the object is, or is on. Objects of a kind can be made in the order of their
-- depth: a view after those that it reads, and a parent's index or constraint after its children's.
CREATE OR REPLACE FUNCTION idgen_internal.dependents(roots jsonb)
    RETURNS TABLE (classid oid, objid oid, objsubid int, kind text, relation oid, depth int,
                   obstacle text)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 100
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE given AS MATERIALIZED (
        SELECT * FROM jsonb_to_recordset(roots) r (classid oid, objid oid, objsubid int)),
    objects AS MATERIALIZED (
        SELECT f.*, a AS attribute, coalesce(a.attacl, c.relacl) AS acl, s.stxowner, t.tgfoid,
               coalesce(i.indrelid, c.oid, nullif(k.conrelid, 0), e.adrelid, s.stxrelid)
                   AS relation,
               CASE WHEN c.relkind IN ('v', 'i', 'I') THEN c.relnamespace
                    ELSE s.stxnamespace END AS schema,
               CASE WHEN c.relkind = 'v' THEN 'view'
                    WHEN c.relkind = 'S' THEN 'sequence'
                    WHEN c.relkind IN ('r', 'p', 'f') AND f.objsubid > 0 THEN CASE
                        WHEN (f.classid, f.objid, f.objsubid) IN (TABLE given) THEN 'column'
                        WHEN a.attgenerated <> '' THEN 'generated'
                        WHEN ('pg_type'::regclass::oid, a.atttypid, 0) IN (TABLE given)
                            THEN 'column' END
                    -- From 18 on. ALTER COLUMN TYPE would give a child's the name of its parent's.
                    WHEN k.contype = 'n' AND k.conrelid <> 0 THEN CASE
                        WHEN idgen_internal.has_relatives(k.conrelid) THEN 'not null'
                        ELSE 'part' END
                    WHEN k.contype = 'f' THEN 'foreign key'
                    WHEN k.contype IN ('c', 'p', 'u', 'x') AND k.conrelid <> 0 THEN 'constraint'
                    WHEN e.oid IS NOT NULL THEN 'default'
                    WHEN s.oid IS NOT NULL THEN 'statistics'
                    WHEN is_internal THEN CASE WHEN c.oid IS NULL OR c.relkind IN ('i', 'I')
                                               THEN 'part' END
                    WHEN c.relkind IN ('i', 'I') THEN 'index' END AS kind,
               CASE WHEN c.relkind = 'i' AND NOT i.indisvalid THEN 'is invalid'
                    WHEN t.tgisinternal AND t.tgenabled <> 'O' THEN 'is not enabled as usual'
                    WHEN k.contype <> 'f' AND k.conparentid = 0
                         AND (SELECT relispartition FROM pg_class WHERE oid = k.conindid)
                        THEN 'has its index attached to an index that is no constraint'
               END AS oddity
        FROM idgen_internal.reached_from(roots) f
        LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (f.classid, f.objid)
        LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, f.objsubid)
        LEFT JOIN pg_index i ON i.indexrelid = c.oid
        LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (f.classid, f.objid)
        LEFT JOIN pg_attrdef e ON (e.tableoid, e.oid) = (f.classid, f.objid)
        LEFT JOIN pg_statistic_ext s ON (s.tableoid, s.oid) = (f.classid, f.objid)
        LEFT JOIN pg_trigger t ON (t.tableoid, t.oid) = (f.classid, f.objid),
        LATERAL (SELECT EXISTS (SELECT FROM pg_depend d WHERE d.deptype = 'i' AND
                     (d.classid, d.objid, d.objsubid) = (f.classid, f.objid, 0))) x (is_internal)),
    -- CREATE OR REPLACE can make views read each other, so this needs an end.
    nesting (relation, depth) AS (
        SELECT objid, 0 FROM objects WHERE kind = 'view'
        UNION
        SELECT r.ev_class, n.depth + 1
        FROM nesting n
        JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, n.relation)
        JOIN pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid)
        WHERE r.ev_type = '1' AND r.ev_class <> n.relation AND n.depth < 100),
    ancestry (relation, ancestor, depth) AS (
        SELECT relation, relation, 0 FROM objects WHERE kind <> 'view'
        UNION
        SELECT relation, inhparent, depth - 1
        FROM ancestry JOIN pg_inherits ON inhrelid = ancestor),
    depths AS (SELECT relation, max(depth) AS depth FROM nesting GROUP BY 1
               UNION ALL
               SELECT relation, min(depth) FROM ancestry
               WHERE relation NOT IN (SELECT relation FROM nesting) GROUP BY 1)
    SELECT o.classid, o.objid, o.objsubid, kind, relation, depth,
           pg_describe_object(o.classid, o.objid, o.objsubid) || ' ' || reason
    FROM objects o LEFT JOIN depths USING (relation) LEFT JOIN pg_class r ON r.oid = relation,
    LATERAL (SELECT CASE
        WHEN tgfoid = 'idgen.series_fill()'::regprocedure
            THEN 'belongs to a series, so call series_detach() first and series_attach() afterwards'
        WHEN kind IS NULL THEN 'cannot be carried over'
        WHEN oddity IS NOT NULL THEN oddity
        WHEN relation IS NULL OR kind = 'sequence' THEN NULL
        WHEN pg_is_other_temp_schema(r.relnamespace) THEN 'is temporary, in another session'
        WHEN NOT pg_has_role(coalesce(stxowner, r.relowner), 'USAGE')
            THEN 'belongs to another role'
        WHEN NOT has_schema_privilege(schema, 'CREATE')
             OR kind = 'view' AND current_setting('is_superuser') = 'off'
                AND NOT has_schema_privilege(r.relowner, schema, 'CREATE')
            THEN format('cannot be made again without CREATE on schema %s', schema::regnamespace)
        WHEN kind = 'column' THEN idgen_internal.column_obstacle(attribute, false)
        WHEN depth = 100 THEN 'reads itself'
        WHEN EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid) = (o.classid, o.objid)
                                               AND d.deptype IN ('e', 'x'))
            THEN 'is tied to an extension'
        WHEN kind IN ('view', 'generated') THEN coalesce(
            (SELECT 'has a security label' FROM pg_seclabel l
             WHERE (classoid, objoid) = (o.classid, o.objid) AND o.objsubid IN (0, l.objsubid)
             LIMIT 1),
            (SELECT format('has a privilege that %s granted, who is not its owner',
                           min(grantor)::regrole)
             FROM (SELECT o.acl UNION ALL
                   SELECT attacl FROM pg_attribute WHERE attrelid = relation AND kind = 'view'
                  ) acls (list), aclexplode(list)
             WHERE grantor <> r.relowner HAVING count(*) > 0),
            CASE kind WHEN 'generated' THEN idgen_internal.column_obstacle(attribute, true) END)
        END) verdict (reason)
$$;
COMMENT ON FUNCTION idgen_internal.dependents IS
    'what changes with some columns or types, and why any of it cannot be carried over';

-- Aliases, and the values of a row that is cast to a table's type, are given by position. So they
-- would stand for other columns once one has moved.
CREATE OR REPLACE FUNCTION idgen_internal.reorder_obstacles(roots jsonb, moved oid[])
    RETURNS SETOF text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT format('view %s gives aliases to the columns of a join or of table %s',
                           ev_class::regclass, d.refobjid::regclass)
    FROM idgen_internal.dependents(roots) v JOIN pg_rewrite r ON ev_class = v.objid
    JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = (r.tableoid, r.oid, v.classid)
    WHERE v.kind = 'view' AND d.refobjid = ANY (moved) AND ev_action::text ~ format(
        ':alias [{]ALIAS[^{}]*([}] :eref [{][^{}]*[}] :rtekind 2 '
        '|:colnames [(][^{}]*[}] :eref [{][^{}]*[}] :rtekind 0 :relid %s )', d.refobjid)
    UNION
    SELECT format('%s makes a row of type %s from values by position',
                  pg_describe_object(classid, objid, objsubid), reltype::regtype)
    FROM pg_class c JOIN pg_depend ON (refclassid, refobjid) = ('pg_type'::regclass, reltype),
    LATERAL (SELECT ev_action::text FROM pg_rewrite WHERE (tableoid, oid) = (classid, objid)
             UNION ALL
             SELECT prosqlbody::text FROM pg_proc WHERE (tableoid, oid) = (classid, objid)
             UNION ALL
             SELECT conbin::text FROM pg_constraint WHERE (tableoid, oid) = (classid, objid)
             UNION ALL
             SELECT adbin::text FROM pg_attrdef WHERE (tableoid, oid) = (classid, objid)
             UNION ALL
             SELECT tgqual::text FROM pg_trigger WHERE (tableoid, oid) = (classid, objid)
             UNION ALL
             SELECT concat(polqual, polwithcheck) FROM pg_policy
             WHERE (tableoid, oid) = (classid, objid)
             UNION ALL
             SELECT concat(indexprs, indpred) FROM pg_index
             WHERE (c.tableoid, indexrelid) = (classid, objid)) e (tree)
    WHERE c.oid = ANY (moved)
      AND tree ~ format(':row_typeid %1$s |:consttype %1$s [^{}]*:constisnull false', reltype)
$$;
COMMENT ON FUNCTION idgen_internal.reorder_obstacles IS
    'what would change its meaning once columns of these tables have moved';

-- LOCK takes no sequence, and with a view it takes all that the view reads. Giving a relation to
-- its owner changes nothing, and locks just that one.
CREATE OR REPLACE FUNCTION idgen_internal.lock_relations(relations oid[]) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT CASE WHEN relkind IN ('r', 'p') THEN format('LOCK TABLE ONLY %s', oid::regclass)
                    ELSE format('ALTER TABLE %s OWNER TO %s', oid::regclass, relowner::regrole) END
        FROM pg_class
        WHERE oid = ANY (relations) AND relkind IN ('r', 'p', 'f', 'v', 'S')
          AND pg_has_role(relowner, 'USAGE') AND NOT pg_is_other_temp_schema(relnamespace)
        ORDER BY relkind <> 'v', oid
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.lock_relations IS
    'lock those of these relations that the caller owns, against all other use';
