
--
-- What idgen.widen has to change, and what stands in its way
--

CREATE OR REPLACE FUNCTION idgen_internal.widening_target(table_name regclass, column_name text)
    RETURNS pg_attribute
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target pg_attribute;
BEGIN
    PERFORM idgen_internal.require_arguments(
        jsonb_build_object('table_name', table_name, 'column_name', column_name));
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = table_name AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', table_name);
    ELSIF NOT idgen_internal.owns(table_name) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', table_name);
    END IF;
    SELECT * INTO target FROM pg_attribute
    WHERE attrelid = table_name AND attname = column_name::name AND attnum > 0 AND NOT attisdropped;
    IF NOT FOUND THEN
        RAISE undefined_column USING MESSAGE = format(
            'column "%s" of table %s does not exist', idgen_internal.shorten(column_name),
            table_name);
    ELSIF idgen_internal.highest_of_type(target.atttypid, -1) IS NULL THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('cannot widen column %s.%I of type %s',
                             table_name, target.attname, target.atttypid::regtype),
            DETAIL = 'It must be smallint, integer or bigint.';
    END IF;
    RETURN target;
END
$$;
COMMENT ON FUNCTION idgen_internal.widening_target IS 'a column that widen can take';

CREATE OR REPLACE FUNCTION idgen_internal.widening_roots(target pg_attribute) RETURNS jsonb
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN idgen_internal.narrow_roots(target, 9223372036854775807);
COMMENT ON FUNCTION idgen_internal.widening_roots IS 'the columns that widen makes bigint';

-- Those that the key or a narrow column owns, or has in its default. owned_by is null unless the
-- column that owns the sequence is about to be replaced.
CREATE OR REPLACE FUNCTION idgen_internal.widening_sequences(target pg_attribute, roots jsonb)
    RETURNS TABLE (sequence regclass, is_narrow boolean, is_identity boolean, owned_by text)
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
    WITH columns (relation, number, name, is_replaced) AS (
        SELECT attrelid, attnum, attname, true FROM idgen_internal.root_columns(roots)
        UNION ALL
        SELECT target.attrelid, target.attnum, target.attname, false)
    SELECT seqrelid, seqtypid <> 'int8'::regtype, bool_or(deptype = 'i'),
           min(format('%s.%I', relation::regclass, name))
               FILTER (WHERE is_replaced AND deptype <> 'n')
    FROM columns, LATERAL (
        SELECT objid, deptype FROM pg_depend
        WHERE (classid, refclassid) = ('pg_class'::regclass, 'pg_class'::regclass)
          AND (refobjid, refobjsubid) = (relation, number)
        UNION ALL
        SELECT refobjid, deptype
        FROM pg_attrdef e JOIN pg_depend ON (classid, objid) = (e.tableoid, e.oid)
        WHERE (adrelid, adnum, refclassid) = (relation, number, 'pg_class'::regclass)
    ) d (id, deptype) JOIN pg_sequence ON seqrelid = id
    GROUP BY 1, 2 ORDER BY 1
$$;
COMMENT ON FUNCTION idgen_internal.widening_sequences IS 'the sequences that widen changes';

-- Dropping a foreign key locks the table at its other end too.
CREATE OR REPLACE FUNCTION idgen_internal.widening_relations(roots jsonb) RETURNS oid[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(array_agg(DISTINCT id), '{}')
    FROM idgen_internal.dependents(roots)
    LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (classid, objid),
    unnest(ARRAY[relation, confrelid]) id
    WHERE id <> 0 AND kind <> 'sequence'
$$;
COMMENT ON FUNCTION idgen_internal.widening_relations IS 'the tables and views that widen locks';

-- The list of a foreign key's columns, as the server prints it, with or without shadows.
CREATE OR REPLACE FUNCTION idgen_internal.key_list(relation oid, numbers jsonb, roots jsonb)
    RETURNS text LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    SELECT '(' || string_agg(quote_ident(CASE WHEN attname IS NULL THEN name
                                              ELSE idgen_internal.shadow_of(relation, attname) END),
                             ', ' ORDER BY place) || ')'
    FROM unnest(idgen_internal.column_names(relation, numbers)) WITH ORDINALITY n (name, place)
    LEFT JOIN idgen_internal.root_columns(roots) ON (attrelid, attname) = (relation, name)
$$;
COMMENT ON FUNCTION idgen_internal.key_list IS 'some columns, with shadows for the narrow ones';

-- SET CONSTRAINTS with the original's name does not reach the twin, so it is deferred if it can be.
CREATE OR REPLACE FUNCTION idgen_internal.twin_foreign_key(object oid, roots jsonb) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    WITH lists AS (
        SELECT format('FOREIGN KEY %s REFERENCES %s%s',
                      idgen_internal.key_list(conrelid, to_jsonb(conkey), r), confrelid::regclass,
                      idgen_internal.key_list(confrelid, to_jsonb(confkey), r)) AS head,
               concat(idgen_internal.key_list(conrelid, to_jsonb(k) -> 'confdelsetcols', r))
                   AS nulled, is_twin
        FROM pg_constraint k, (VALUES ('[]', false), (roots, true)) v (r, is_twin)
        WHERE oid = object AND contype = 'f')
    SELECT new.head || regexp_replace(
        replace(substr(idgen_internal.definition_of('constraint', object), length(old.head) + 1),
                old.nulled, new.nulled),
        ' DEFERRABLE(?=( NOT [A-Z]+)?$)', ' DEFERRABLE INITIALLY DEFERRED')
    FROM lists old, lists new WHERE new.is_twin AND NOT old.is_twin
$$;
COMMENT ON FUNCTION idgen_internal.twin_foreign_key IS 'a foreign key''s definition for its twin';

CREATE OR REPLACE FUNCTION idgen_internal.from_access_method(definition text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN regexp_replace(definition, '^CREATE (UNIQUE )?INDEX ("[^"]*"|[^" ])+ ON '
                                      '("[^"]*"|[^" ])+ ', '');
COMMENT ON FUNCTION idgen_internal.from_access_method IS 'an index''s definition from USING on';

-- The server rewrites the expressions for us. Each index and check is made on an empty copy of the
-- table with the new types, and printed after the columns have got their shadows' names. That also
-- shows what does not work for bigint. The copy is rolled back.
CREATE OR REPLACE FUNCTION idgen_internal.plan_twins(roots jsonb)
    RETURNS TABLE (kind text, relation regclass, twin name, is_ready boolean,
                   needs_validation boolean, statement text, obstacle text)
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE ROWS 10 SET search_path = pg_catalog, pg_temp
    SET client_min_messages = warning SET standard_conforming_strings = on AS $$
DECLARE
    one record;
    narrow name[];
    name name;
    definition text;
    condition text;
BEGIN
    FOR one IN SELECT * FROM idgen_internal.twins(roots) t WHERE t.is_ready IS NOT TRUE LOOP
        SELECT one.kind, one.relation, one.twin, one.is_ready, one.needs_validation, NULL, NULL
        INTO kind, relation, twin, is_ready, needs_validation, statement, obstacle;
        narrow := ARRAY(SELECT attname FROM idgen_internal.root_columns(roots)
                        WHERE attrelid = relation);
        BEGIN
            IF kind = 'foreign key' THEN
                definition := idgen_internal.twin_foreign_key(one.object, roots);
                RAISE SQLSTATE 'UNDO0';
            END IF;
            EXECUTE format('CREATE TEMP TABLE idgen_wide_copy (LIKE %s)', relation);
            FOREACH name IN ARRAY narrow LOOP
                EXECUTE format('ALTER TABLE pg_temp.idgen_wide_copy DROP IF EXISTS %I, '
                               'ALTER %I TYPE bigint',
                               idgen_internal.shadow_of(relation, name), name);
            END LOOP;
            EXECUTE CASE kind WHEN 'check'
                THEN format('ALTER TABLE pg_temp.idgen_wide_copy ADD %s', one.definition)
                ELSE format('CREATE %sINDEX ON pg_temp.idgen_wide_copy %s',
                            substring(one.definition, '^CREATE (UNIQUE )'),
                            idgen_internal.from_access_method(one.definition)) END;
            FOREACH name IN ARRAY narrow LOOP
                EXECUTE format('ALTER TABLE pg_temp.idgen_wide_copy RENAME %I TO %I',
                               name, idgen_internal.shadow_of(relation, name));
            END LOOP;
            SELECT idgen_internal.definition_of('constraint', oid), NULL FROM pg_constraint
            WHERE conrelid = to_regclass('pg_temp.idgen_wide_copy') AND contype = 'c'
            UNION ALL
            SELECT idgen_internal.from_access_method(
                       idgen_internal.definition_of('index', indexrelid)),
                   ' WHERE ' || idgen_internal.definition_of('predicate', indexrelid)
            FROM pg_index WHERE indrelid = to_regclass('pg_temp.idgen_wide_copy')
            INTO STRICT definition, condition;
            RAISE SQLSTATE 'UNDO0';
        EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
            statement := CASE kind WHEN 'index' THEN format(
                'CREATE %sINDEX CONCURRENTLY %I ON %s %s%s%s',
                substring(one.definition, '^CREATE (UNIQUE )'), twin, relation,
                left(definition, length(definition) - coalesce(length(condition), 0)),
                (SELECT ' TABLESPACE ' || quote_ident(spcname)
                 FROM pg_index JOIN pg_class i ON i.oid = indexrelid, pg_database d, pg_tablespace s
                 WHERE (indrelid, relname, datname) = (relation, one.original, current_database())
                   AND s.oid = coalesce(nullif(reltablespace, 0), dattablespace)
                   AND (reltablespace <> 0 OR current_setting('default_tablespace') <> '')),
                condition)
            ELSE format('ALTER TABLE %s ADD CONSTRAINT %I %s NOT VALID', relation, twin,
                        regexp_replace(definition, ' NOT VALID$', '')) END;
        WHEN undefined_function OR ambiguous_function OR undefined_object OR undefined_column
             OR undefined_table OR datatype_mismatch OR cannot_coerce THEN
            obstacle := format('%s %I of table %s cannot be made for bigint: %s',
                               kind, one.original, relation, SQLERRM);
        END;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_twins IS 'the statement for each twin that is not ready';

-- What ALTER COLUMN TYPE could do, but shadows and twins cannot.
CREATE OR REPLACE FUNCTION idgen_internal.online_obstacles(target pg_attribute, roots jsonb)
    RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH narrow AS MATERIALIZED (SELECT * FROM idgen_internal.root_columns(roots)),
    shadows AS MATERIALIZED (SELECT * FROM idgen_internal.shadows()),
    objects AS MATERIALIZED (SELECT * FROM idgen_internal.dependents(roots)),
    published AS MATERIALIZED (
        SELECT coalesce(part.relid, p.relid)::oid
        FROM pg_publication, pg_get_publication_tables(pubname::text) p
        LEFT JOIN pg_partition_tree(p.relid) part ON true),
    reasons (classid, objid, objsubid, reason) AS (
        SELECT c.tableoid, c.oid, 0, CASE
            WHEN c.oid IN (TABLE published) THEN 'is published'
            WHEN idgen_internal.is_citus_table(c.oid) THEN 'is distributed'
            WHEN relkind <> 'p' AND relam NOT IN (SELECT oid FROM pg_am WHERE amname = 'heap')
                THEN 'is not an ordinary table'
            WHEN relkind = 'r' AND NOT relispartition AND idgen_internal.has_relatives(c.oid)
                THEN 'uses inheritance'
            -- It would find rows by all their columns, and so none that has a shadow.
            WHEN relkind = 'r'
                 AND EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid
                             OR srrelid IN (SELECT pg_partition_ancestors(c.oid)))
                 AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indimmediate
                                                        AND (indisprimary OR indisreplident))
                THEN 'is in a subscription, and has no primary key or replica identity index' END
        FROM pg_class c WHERE c.oid IN (SELECT attrelid FROM narrow)
        UNION ALL
        SELECT 'pg_class'::regclass, attrelid, attnum, CASE
            WHEN attgenerated <> '' THEN 'is generated'
            WHEN attnotnull <> s.is_not_null
                THEN 'has gained or lost NOT NULL since its widening began, so cancel that'
            -- As a partition does that is detached.
            WHEN shadow IS NOT NULL AND NOT EXISTS (
                SELECT FROM pg_trigger WHERE tgrelid = attrelid AND tgname = '~' || shadow)
                THEN 'has lost the trigger that fills its shadow, so cancel its widening'
            WHEN attnotnull AND EXISTS (
                SELECT FROM pg_inherits JOIN narrow p ON p.attrelid = inhparent
                WHERE inhrelid = n.attrelid AND p.attname = n.attname AND NOT p.attnotnull)
                THEN 'is NOT NULL, which its parent''s is not'
            WHEN EXISTS (SELECT FROM pg_seclabel WHERE (classoid, objoid, objsubid)
                                                     = ('pg_class'::regclass, attrelid, attnum))
                THEN 'has a security label'
            WHEN EXISTS (SELECT FROM aclexplode(attacl), pg_class c
                         WHERE c.oid = attrelid AND grantor <> relowner)
                THEN 'has a privilege that someone other than its owner granted' END
        FROM narrow n LEFT JOIN shadows s ON (relation, column_number) = (attrelid, attnum)
        UNION ALL
        SELECT 'pg_class'::regclass, relation, column_number,
               'has a widening of its own, which must be finished or cancelled first'
        FROM shadows WHERE relation IN (SELECT unnest(idgen_internal.widening_relations(roots)))
          AND (relation, column_number) NOT IN (SELECT attrelid, attnum FROM narrow)
        UNION ALL
        SELECT classid, objid, 0, CASE
            WHEN contype = 'x' OR to_jsonb(k) -> 'conperiod' = 'true' THEN 'cannot be built apart'
            WHEN contype IN ('p', 'u') AND condeferrable THEN 'is a deferrable key'
            WHEN contype = 'n' AND NOT convalidated THEN 'is not valid'
            WHEN contype <> 'f' THEN NULL
            WHEN 'd' IN (confupdtype, confdeltype) THEN 'has the action SET DEFAULT'
            WHEN (SELECT relkind = 'p' FROM pg_class WHERE oid = confrelid)
                THEN 'refers to a partitioned table'
            WHEN (confupdtype IN ('c', 'n') OR confdeltype = 'n')
                 AND NOT idgen_internal.owns(confrelid)
                THEN 'updates rows when a table of another role changes'
            WHEN conindid IN (SELECT objid FROM objects) AND NOT EXISTS (
                SELECT FROM narrow WHERE attrelid = confrelid AND attnum = ANY (confkey))
                THEN 'relies on an index that only includes a narrow column' END
        FROM objects JOIN pg_constraint k ON (k.tableoid, k.oid) = (classid, objid)
        UNION ALL
        SELECT tableoid, oid, 0, 'would fire after the one that fills the shadow column'
        FROM pg_trigger
        WHERE tgrelid IN (SELECT attrelid FROM narrow) AND tgtype & 3 = 3
          AND tgname >= '~idgen_wide_' AND tgname !~ '^~idgen_wide_'
        UNION ALL
        SELECT 'pg_class'::regclass, sequence, 0, CASE
            WHEN is_narrow AND NOT idgen_internal.owns(sequence) THEN 'belongs to another role'
            WHEN is_identity AND owned_by IS NOT NULL THEN (
                SELECT 'is an identity''s, and is used by '
                       || min(pg_describe_object(classid, objid, objsubid))
                FROM pg_depend WHERE (refclassid, refobjid) = ('pg_class'::regclass, sequence)) END
        FROM idgen_internal.widening_sequences(target, roots)
        UNION ALL
        -- Such as a view that was made with SELECT * in the meantime.
        SELECT classid, objid, objsubid, 'uses a shadow column'
        FROM shadows JOIN narrow ON (relation, column_number) = (attrelid, attnum)
        JOIN pg_depend ON (refclassid, refobjid, refobjsubid)
                          = ('pg_class'::regclass, relation, shadow_number)
        WHERE pg_describe_object(classid, objid, objsubid) !~ 'idgen_wide_')
    SELECT pg_describe_object(classid, objid, objsubid) || ' ' || reason
    FROM reasons WHERE reason IS NOT NULL
    UNION ALL
    SELECT o FROM idgen_internal.widening_obstacles(roots) o WHERE o !~ '^trigger "?~idgen_wide_'
    UNION ALL
    SELECT idgen_internal.reorder_obstacles(roots, ARRAY(SELECT attrelid FROM narrow))
$$;
COMMENT ON FUNCTION idgen_internal.online_obstacles IS 'why widen cannot take a column';

-- For the key orders.id these are order_id, orders_id, parent_order_id and "orderId".
CREATE OR REPLACE FUNCTION idgen_internal.likely_references(target pg_attribute) RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH names AS MATERIALIZED (
        SELECT ARRAY[t || c, regexp_replace(t, 's$', '') || c, regexp_replace(t, 'es$', '') || c,
                     regexp_replace(t, 'ies$', 'y') || c, CASE WHEN c ~ '.id$' THEN c END] AS list
        FROM pg_class, replace(lower(relname), '_', '') t, replace(lower(target.attname), '_', '') c
        WHERE oid = target.attrelid)
    SELECT format('%s.%I', attrelid::regclass, attname)
    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
    WHERE relkind IN ('r', 'p', 'f') AND attinhcount = 0 AND c.oid >= 16384
      AND atttypid IN ('int2'::regtype, 'int4'::regtype)
      AND NOT pg_is_other_temp_schema(relnamespace)
      AND relnamespace NOT IN ('idgen'::regnamespace, 'idgen_internal'::regnamespace)
      AND EXISTS (SELECT FROM names, unnest(list) name WHERE name IN (
              replace(lower(attname), '_', ''),
              replace(substr(lower(attname), strpos(attname, '_') + 1), '_', '')))
      AND (attrelid, attnum) <> (target.attrelid, target.attnum)
      AND NOT EXISTS (SELECT FROM pg_constraint
                      WHERE conrelid = attrelid AND contype = 'f' AND attnum = ANY (conkey))
    ORDER BY 1
$$;
COMMENT ON FUNCTION idgen_internal.likely_references IS
    'narrow columns that are named after a key, but have no foreign key';
