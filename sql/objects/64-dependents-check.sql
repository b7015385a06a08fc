
--
-- Checking that 64-dependents-plan.sql gave back what was there
--
-- This shares no code with the plan. It takes whole rows of the catalogs and leaves out what is
-- meant to change, so a property that the plan does not know shows up as a difference.
--

CREATE OR REPLACE FUNCTION idgen_internal.column_names(relation oid, numbers jsonb) RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_agg(attname::text ORDER BY place)
    FROM jsonb_array_elements_text(nullif(numbers, 'null')) WITH ORDINALITY n (number, place)
    LEFT JOIN pg_attribute ON (attrelid, attnum) = (relation, number::int)
$$;
COMMENT ON FUNCTION idgen_internal.column_names IS 'the names of some numbered columns';

CREATE OR REPLACE FUNCTION idgen_internal.name_after_change(name name) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN regexp_replace(replace(name, 'ulid', 'uuid'), '^int[24]', 'int8');
COMMENT ON FUNCTION idgen_internal.name_after_change IS
    'one name for a type or operator class and for the one that may replace it';

-- Relations go by name, since a view that is made again has another OID. Of an expression we note
-- only that it is there: the server does not always print alike what it has read back.
CREATE OR REPLACE FUNCTION idgen_internal.catalog_facts(relations text[]) RETURNS jsonb
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE parts (classid, objid) AS (
        SELECT 'pg_class'::regclass::oid, to_regclass(name)::oid FROM unnest(relations) name
        UNION
        SELECT d.classid, d.objid
        FROM parts p JOIN pg_depend d ON (d.refclassid, d.refobjid) = (p.classid, p.objid)
        WHERE d.deptype IN ('a', 'i')
          -- The server names these by itself.
          AND NOT EXISTS (SELECT FROM pg_class WHERE (tableoid, oid) = (d.classid, d.objid)
                                                 AND relkind = 't')
          AND NOT EXISTS (SELECT FROM pg_trigger WHERE (tableoid, oid) = (d.classid, d.objid)
                                                   AND tgisinternal)
          AND NOT EXISTS (SELECT FROM pg_type WHERE (tableoid, oid) = (d.classid, d.objid)
                                                AND typelem <> 0)
          AND NOT EXISTS (SELECT FROM pg_constraint k
                          JOIN pg_constraint up ON up.oid = k.conparentid
                          WHERE (k.tableoid, k.oid) = (d.classid, d.objid)
                            AND k.confrelid <> 0 AND k.confrelid <> up.confrelid)),
    facts (classid, objid, objsubid, fact) AS (
        SELECT classid, objid, 0, coalesce(
            to_jsonb(c) - '{oid,reltype,relfilenode,relpages,reltuples,relallvisible,relallfrozen,'
                           'reltoastrelid,relhasindex,relhastriggers,relhasrules,relhassubclass,'
                           'relnatts,relchecks,relfrozenxid,relminmxid,relpartbound}'::text[]
            || jsonb_build_object(
                'relacl', ARRAY(SELECT unnest(coalesce(relacl, acldefault(
                    CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)))::text
                    ORDER BY 1),
                'parents', ARRAY(SELECT inhparent::regclass::text FROM pg_inherits
                                 WHERE inhrelid = c.oid ORDER BY inhseqno)), '{}')
            || coalesce(to_jsonb(i) - '{indexrelid,indcheckxmin}'::text[] || jsonb_build_object(
                'indkey', idgen_internal.column_names(indrelid, to_jsonb(indkey::int2[])),
                'indclass', ARRAY(SELECT idgen_internal.name_after_change(opcname)
                                  FROM unnest(indclass) WITH ORDINALITY u (id, place)
                                  JOIN pg_opclass ON oid = id ORDER BY place),
                'indexprs', indexprs IS NOT NULL, 'indpred', indpred IS NOT NULL,
                'columns', (SELECT jsonb_agg(jsonb_build_array(attstattarget, attoptions)
                                             ORDER BY attnum)
                            FROM pg_attribute WHERE attrelid = indexrelid)), '{}')
            || coalesce(to_jsonb(k) - '{oid,conindid,conpfeqop,conppeqop,conffeqop,conexclop,'
                                       'conbin}'::text[] || jsonb_build_object(
                'conparentid', conparentid <> 0,
                -- A partition keeps its own name for a NOT NULL only if that counts as local.
                'conislocal', conislocal OR contype = 'n' AND (
                    SELECT relispartition FROM pg_class WHERE oid = conrelid),
                'connoinherit', connoinherit AND contype IN ('c', 'n'),
                'conkey', idgen_internal.column_names(conrelid, to_jsonb(conkey)),
                'confkey', idgen_internal.column_names(confrelid, to_jsonb(confkey)),
                'confdelsetcols',
                idgen_internal.column_names(conrelid, to_jsonb(k) -> 'confdelsetcols')), '{}')
            || coalesce(to_jsonb(s) - 'oid' || jsonb_build_object(
                'stxexprs', stxexprs IS NOT NULL, 'stxkeys', ARRAY(
                    SELECT attname FROM pg_attribute
                    WHERE attrelid = stxrelid AND attnum = ANY (stxkeys) ORDER BY 1)), '{}')
            || coalesce(to_jsonb(q) - '{seqrelid,seqtypid,seqmin,seqmax}'::text[], '{}')
        FROM parts
        LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid)
        LEFT JOIN pg_index i ON indexrelid = c.oid
        LEFT JOIN pg_sequence q ON seqrelid = c.oid
        LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (classid, objid)
        LEFT JOIN pg_statistic_ext s ON (s.tableoid, s.oid) = (classid, objid)
        WHERE objid IS NOT NULL
        UNION ALL
        -- The types of a view's columns follow from its query.
        SELECT classid, objid, attnum,
               to_jsonb(a) - '{attrelid,attnum,atttypid,attlen,attbyval,attalign,attndims,'
                              'attcacheoff,atthasmissing,attmissingval}'::text[]
               - CASE relkind WHEN 'v' THEN '{attstorage,atttypmod}' ELSE '{}' END::text[]
               || jsonb_build_object(
                   'position', rank() OVER (PARTITION BY attrelid ORDER BY attnum),
                   'attoptions', ARRAY(SELECT o FROM unnest(attoptions) o WHERE o !~ '^pg_attver='),
                   'attacl', ARRAY(SELECT unnest(attacl)::text ORDER BY 1),
                   'type', CASE WHEN relkind <> 'v'
                                THEN idgen_internal.name_after_change(typname) END)
        FROM parts JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid)
        JOIN pg_attribute a ON attrelid = c.oid JOIN pg_type t ON t.oid = atttypid
        WHERE attnum > 0 AND relkind IN ('r', 'p', 'f', 'v'))
    SELECT coalesce(jsonb_object_agg(pg_describe_object(classid, objid, f.objsubid),
                                     fact || jsonb_build_object('comment', description)), '{}')
    FROM facts f LEFT JOIN pg_description d
        ON (d.classoid, d.objoid, d.objsubid) = (classid, objid, f.objsubid)
$$;
COMMENT ON FUNCTION idgen_internal.catalog_facts IS
    'what the catalogs say of some relations and of all that is on them, by object';

CREATE OR REPLACE FUNCTION idgen_internal.require_same_facts(
    earlier jsonb, later jsonb, allow_reorder boolean) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    differences text := (
        SELECT string_agg(key || difference, E'\n' ORDER BY key COLLATE "C")
        FROM jsonb_each(earlier) a FULL JOIN jsonb_each(later) b USING (key),
        LATERAL (SELECT CASE WHEN a.value IS NULL THEN ' would be added'
                             WHEN b.value IS NULL THEN ' would be lost'
                             ELSE (SELECT ' would differ in ' || string_agg(field, ', ')
                                   FROM jsonb_object_keys(a.value) field
                                   WHERE a.value -> field IS DISTINCT FROM b.value -> field
                                     AND NOT (allow_reorder AND field = 'position')) END
                ) d (difference));
BEGIN
    IF differences IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = 'some objects cannot be carried over exactly', DETAIL = differences,
            HINT = 'Nothing was changed. Drop these first, and make them again afterwards.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_same_facts IS
    'refuse a change that did more than was meant';
