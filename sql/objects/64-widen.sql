
--
-- Widening a column and those that refer to it, for convert_column
--

-- What would make ALTER TABLE ... TYPE fail, so that a dry run is refused as well.
CREATE OR REPLACE FUNCTION idgen_internal.widening_obstacle(target pg_attribute) RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT min(obstacle COLLATE "C") FROM (
        SELECT CASE WHEN (target).atttypid NOT IN ('int2'::regtype, 'int4'::regtype)
                    THEN format('Its type is %s.', (target).atttypid::regtype)
                    WHEN (target).attinhcount > 1 THEN 'It is inherited from several tables.'
                    WHEN reloftype <> 0 THEN 'It is in a typed table.' END
        FROM pg_catalog.pg_class WHERE oid = (target).attrelid
        UNION ALL
        SELECT 'It is in the partition key.' FROM pg_catalog.pg_depend
        WHERE classid = 'pg_class'::regclass AND deptype = 'i'
          AND (objid, objsubid) = ((target).attrelid, (target).attnum)
          AND (refobjid, refobjsubid) = ((target).attrelid, 0)
        UNION ALL
        -- The server would rebuild the parent's index without dropping this key first.
        SELECT format('Foreign key %I of %s refers to this partition alone.',
                      conname, conrelid::regclass)
        FROM pg_catalog.pg_constraint JOIN pg_catalog.pg_inherits ON inhrelid = conindid
        WHERE contype = 'f' AND conparentid = 0 AND confrelid = (target).attrelid
          AND (target).attnum = ANY (confkey)
        UNION ALL
        SELECT format('It is used by %s.', pg_describe_object(classid, objid, objsubid))
        FROM pg_catalog.pg_depend
        WHERE refclassid = 'pg_class'::regclass
          AND (refobjid, refobjsubid) = ((target).attrelid, (target).attnum)
          AND (classid IN ('pg_rewrite'::regclass, 'pg_trigger'::regclass, 'pg_policy'::regclass,
                           'pg_proc'::regclass, 'pg_publication_rel'::regclass)
               -- A generated column depends on it directly in 14, and by its expression from 15 on.
               OR classid = 'pg_class'::regclass AND objsubid > 0
               OR classid = 'pg_attrdef'::regclass AND deptype = 'n')
        UNION ALL
        SELECT format('Its table''s row type is used by %s.',
                      pg_describe_object(d.classid, d.objid, d.objsubid))
        FROM pg_catalog.pg_type t
        JOIN pg_catalog.pg_depend d
            ON d.refclassid = 'pg_type'::regclass AND d.refobjid IN (t.oid, t.typarray)
        JOIN pg_catalog.pg_class c ON d.classid = 'pg_class'::regclass AND c.oid = d.objid
        WHERE t.typrelid = (target).attrelid AND c.relkind IN ('r', 'p', 'm')) found(obstacle);
END;
COMMENT ON FUNCTION idgen_internal.widening_obstacle IS 'why a column cannot become bigint';

-- Those whose types end below `needed`.
-- Its body is a string. A parsed one would name every column of pg_attribute, which changes from
-- one major version to the next, and pg_upgrade would fail on it.
CREATE OR REPLACE FUNCTION idgen_internal.narrow_columns(target pg_attribute, needed numeric)
    RETURNS SETOF pg_attribute LANGUAGE sql STABLE PARALLEL SAFE ROWS 10
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM idgen_internal.related_columns(target) a
    WHERE idgen_internal.highest_of_type(a.atttypid, a.atttypmod)
          < least(needed, 9223372036854775807);
$$;
COMMENT ON FUNCTION idgen_internal.narrow_columns IS 'the columns that a conversion has to widen';

CREATE OR REPLACE FUNCTION idgen_internal.plan_widening(
    target pg_attribute, needed numeric, warn boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    narrow record;
BEGIN
    FOR narrow IN
        SELECT a.attrelid::regclass AS relation, a.attname,
               idgen_internal.widening_obstacle(a) AS obstacle
        FROM idgen_internal.narrow_columns(target, needed) a ORDER BY a.attrelid, a.attnum
    LOOP
        IF NOT idgen_internal.owns(narrow.relation) THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('must be owner of table %s', narrow.relation),
                DETAIL = format('Its column %I has to be widened.', narrow.attname);
        ELSIF narrow.obstacle IS NOT NULL THEN
            RAISE feature_not_supported USING DETAIL = narrow.obstacle, MESSAGE =
                format('cannot widen column %s.%I to bigint', narrow.relation, narrow.attname);
        END IF;
    END LOOP;

    FOR narrow IN
        SELECT DISTINCT c.oid::regclass AS relation
        FROM idgen_internal.narrow_columns(target, needed) a JOIN pg_class c ON c.oid = a.attrelid
        WHERE warn AND c.relkind = 'r' ORDER BY 1
    LOOP
        RAISE WARNING 'table % would be rewritten', narrow.relation
            USING DETAIL = 'Nobody can read or write it until the transaction ends.';
    END LOOP;

    -- One statement for each table, so that it is rewritten once. It reaches the children too.
    RETURN QUERY
    SELECT format('ALTER TABLE %s %s', a.attrelid::regclass, string_agg(
                      format('ALTER COLUMN %I TYPE bigint', a.attname), ', ' ORDER BY a.attnum))
    FROM idgen_internal.narrow_columns(target, needed) a WHERE a.attinhcount = 0
    GROUP BY a.attrelid ORDER BY a.attrelid <> target.attrelid, a.attrelid;
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_widening IS 'statements that widen a column';
