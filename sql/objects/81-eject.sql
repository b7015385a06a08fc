
--
-- Leaving the extension for the stand-in
--
-- The stand-in's functions replace ours in place, so what uses them needs no change. All of it is
-- transactional, and a failure at any point leaves the database as it was.
--

-- Before the work, only what is lost counts. After it, nothing may be left.
CREATE OR REPLACE FUNCTION idgen_internal.extension_users()
    RETURNS TABLE (fate text, description text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH members AS MATERIALIZED (SELECT * FROM idgen_internal.eject_members())
    SELECT DISTINCT m.fate, format('%s uses %s', pg_describe_object(d.classid, d.objid, d.objsubid),
                                   pg_describe_object(m.classid, m.objid, 0))
    FROM members m JOIN pg_depend d ON (d.refclassid, d.refobjid) = (m.classid, m.objid)
    WHERE (d.classid, d.objid) NOT IN (SELECT classid, objid FROM members)
$$;
COMMENT ON FUNCTION idgen_internal.extension_users IS 'what depends on an object of the extension';

CREATE OR REPLACE FUNCTION idgen_internal.require_no_users() RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    listed text := (SELECT string_agg(description, E'\n' ORDER BY description COLLATE "C")
                    FROM idgen_internal.extension_users());
BEGIN
    IF listed IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = 'cannot eject pg_idgen, since some things would still depend on it',
            DETAIL = listed, HINT = 'Nothing was changed. Drop or change these first.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_no_users IS 'the last step of eject';

CREATE OR REPLACE FUNCTION idgen_internal.eject_obstacles() RETURNS SETOF text
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH members AS MATERIALIZED (SELECT * FROM idgen_internal.eject_members()),
    -- pg_depend does not tell a cast from another use, but the parsed expression does.
    uses AS NOT MATERIALIZED (
        SELECT d.refclassid, d.refobjid,
               pg_describe_object(d.classid, d.objid, d.objsubid) AS name, concat(
            (SELECT ev_action FROM pg_rewrite WHERE (tableoid, oid) = (d.classid, d.objid)),
            (SELECT adbin FROM pg_attrdef WHERE (tableoid, oid) = (d.classid, d.objid)),
            -- Before 15, a generated column stands for its expression.
            (SELECT adbin FROM pg_attrdef WHERE (adrelid, adnum) = (d.objid, d.objsubid)),
            (SELECT conbin FROM pg_constraint WHERE (tableoid, oid) = (d.classid, d.objid)),
            (SELECT concat(indexprs, indpred) FROM pg_index WHERE indexrelid = d.objid)) AS tree
        FROM members m JOIN pg_depend d ON (d.refclassid, d.refobjid) = (m.classid, m.objid)
        WHERE m.fate = 'ulid' AND d.deptype = 'n'),
    lost_names AS (
        SELECT '\m(' || string_agg(DISTINCT proname::text, '|') || ')\s*\(|\midgen\.(?!node_id\M'
               '[''"])\w|'
               -- The type, in a cast, before a literal, or in the declaration of a variable.
               '::\s*(\w+\.)?"?ulid\M|\mas\s+(\w+\.)?"?ulid"?[][\s]*\)|'
               '(?<![\w''])ulid\s+''\w{26}''|'
               '(\mdeclare\s|;)\s*(?!select|return|perform|update)\w+\s+(constant\s+)?'
               '(\w+\.)?"?ulid\M(?!\s*[(.])' AS pattern
        FROM members JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid)
        WHERE fate = 'lost'
          AND pronamespace NOT IN ('idgen'::regnamespace, 'idgen_internal'::regnamespace))
    SELECT description FROM idgen_internal.extension_users() WHERE fate = 'lost'
    UNION
    SELECT obstacle FROM idgen_internal.ulid_users() WHERE obstacle IS NOT NULL
    UNION
    SELECT idgen_internal.reorder_obstacles(idgen_internal.ulid_roots(), ARRAY(
        SELECT relation FROM idgen_internal.columns_that_move()))
    UNION
    -- There the type is printed as a bare word, which with_uuid cannot tell from a column's name.
    SELECT format('%s names ulid in a column definition list or a RETURNING clause', name)
    FROM uses
    WHERE refclassid = 'pg_type'::regclass AND tree ~ format(
        '(:funccoltypes|:colnames [(][^{}]*[)] :coltypes) [(]o[ 0-9]* %1$s[ )]|:typid %1$s ',
        refobjid)
    UNION
    -- uuid has no such cast, and no min or max.
    SELECT format('%s uses %s', name, CASE p.prokind WHEN 'a' THEN p.oid::regprocedure::text
                                                     ELSE 'the cast from ulid to timestamptz' END)
    FROM uses JOIN pg_proc p ON (p.tableoid, p.oid) = (refclassid, refobjid)
    WHERE p.prokind = 'a' OR p.proname = 'ulid_timestamp'
                             AND tree ~ format(':funcid %s [^{]*:funcformat 1', p.oid)
    UNION
    -- As a cast to uuid it would be accepted, and then fail on each ULID.
    SELECT format('%s uses the cast from text to ulid', name)
    FROM uses
    WHERE refclassid = 'pg_type'::regclass
      AND tree ~ format(':resulttype %s :resultcollid 0 :coerceformat', refobjid)
    UNION
    -- A uuid's text is longer than a ULID's, and sorts differently.
    SELECT format('%s stores a ULID as text', pg_describe_object(d.classid, d.objid, 0))
    FROM members m JOIN pg_depend d ON (d.refclassid, d.refobjid) = (m.classid, m.objid)
    JOIN pg_attrdef e ON (e.tableoid, e.oid) = (d.classid, d.objid)
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (e.adrelid, e.adnum) AND a.attgenerated = ''
    JOIN pg_type t ON t.oid = a.atttypid
    WHERE m.fate = 'ulid' AND t.typcategory = 'S'
    UNION
    -- A body that is a string has no recorded dependencies.
    SELECT format('the body of function %s has "%s"', p.oid::regprocedure, found)
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang, lost_names,
         substring(lower(prosrc COLLATE "C"), '(' || pattern || ')') found
    WHERE lanname NOT IN ('c', 'internal') AND found IS NOT NULL
      AND NOT EXISTS (SELECT FROM pg_depend
                      WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e'))
    UNION
    SELECT format('function %s is in the library of pg_idgen', p.oid::regprocedure)
    FROM pg_proc p
    WHERE probin ~ '(^|/)pg_idgen([.]\w+)?$'
      AND NOT EXISTS (SELECT FROM pg_depend
                      WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e'))
    UNION
    SELECT format('%s has a source', idgen_internal.describe('segment', biz_tag))
    FROM idgen.segment_definitions WHERE source IS NOT NULL
    UNION
    SELECT format('%s exists', idgen_internal.describe('series', name))
    FROM idgen.series_definitions
    UNION
    SELECT format('%s exists', idgen_internal.describe('key', name)) FROM idgen.keys
    UNION
    SELECT 'the node number comes from idgen.node_registry'
    WHERE current_setting('idgen.node_registry', true) <> ''
    UNION
    -- Its other nodes would keep the extension, and their own counters.
    SELECT 'extension citus is installed' FROM pg_extension WHERE extname = 'citus'
    UNION
    SELECT 'this database is the registry of other servers' FROM idgen.node_records
$$;
COMMENT ON FUNCTION idgen_internal.eject_obstacles IS 'what has no equivalent in the stand-in';

-- It reads the position when it runs, so the statements of a dry run stay right. The position
-- includes a skip that is due.
CREATE OR REPLACE FUNCTION idgen_internal.hand_over(kind text, name text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter regclass := idgen.counter(kind, name);
    state record;
    options jsonb;
BEGIN
    IF counter IS NULL OR NOT idgen_internal.owns(counter)
       OR to_regprocedure('idgen_internal.ulid()') IS NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'this is a step of idgen.eject()';
    END IF;
    -- This changes nothing, but waits for all who have drawn and keeps others out.
    EXECUTE format('ALTER SEQUENCE %s OWNER TO %s', counter,
                   (SELECT relowner::regrole FROM pg_class WHERE oid = counter));
    state := idgen_internal.failover_state(kind, name);
    IF kind = 'sequence' THEN
        PERFORM idgen_internal.skip_gap(kind, name, true);
        PERFORM idgen_internal.release_sequence(counter);
        RETURN;
    END IF;
    EXECUTE format('SELECT to_jsonb(d) - ''{counter,biz_tag,generator}''::text[] '
                   'FROM idgen.%s_definitions d WHERE counter = $1', kind)
        INTO STRICT options USING counter;
    EXECUTE format('ALTER SEQUENCE %s RENAME TO %I', counter,
                   idgen_standin.counter_name(kind, name));
    EXECUTE format('COMMENT ON SEQUENCE %s IS ''{}''', counter);
    PERFORM idgen_standin.define(kind, name, options, state.past);
END
$$;
COMMENT ON FUNCTION idgen_internal.hand_over IS 'make a generator one of the stand-in''s';

-- The first alternative of the pattern takes each string literal, and puts it back as it was.
CREATE OR REPLACE FUNCTION idgen_internal.plan_nextval_defaults() RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT coalesce(
               'ALTER DOMAIN ' || t.oid::regtype,
               format('ALTER TABLE ONLY %s ALTER COLUMN %I', adrelid::regclass, attname))
           || ' SET DEFAULT ' || regexp_replace(
               coalesce(pg_get_expr(t.typdefaultbin, 0), pg_get_expr(adbin, adrelid)),
               $r$('[^']*')|$r$ || regexp_replace(
                   format('%s.segment_', p.pronamespace::regnamespace), '(\W)', '\\\1', 'g')
               || '(nextval\()', '\1\2', 'g')
    FROM pg_depend d JOIN pg_proc p ON (p.tableoid, p.oid) = (refclassid, refobjid)
    LEFT JOIN pg_attrdef e ON (e.tableoid, e.oid) = (classid, objid)
    LEFT JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
    LEFT JOIN pg_type t ON (t.tableoid, t.oid) = (classid, objid)
    WHERE p.oid = '@extschema@.segment_nextval(regclass)'::regprocedure
      AND (e.oid IS NOT NULL OR t.oid IS NOT NULL)
    ORDER BY 1
$$;
COMMENT ON FUNCTION idgen_internal.plan_nextval_defaults IS
    'statements that give the defaults that call segment_nextval back to nextval';

CREATE OR REPLACE FUNCTION idgen_internal.plan_eject() RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    heir regrole := (SELECT datdba FROM pg_database WHERE datname = current_database());
    functions regprocedure[] := ARRAY(
        SELECT objid FROM idgen_internal.eject_members()
        WHERE classid = 'pg_proc'::regclass AND fate <> 'lost' ORDER BY 1);
    old_schema oid := to_regnamespace('idgen_standin');
BEGIN
    RETURN QUERY SELECT idgen_internal.plan_nextval_defaults();
    RETURN QUERY SELECT idgen_internal.plan_rereading();
    RETURN NEXT format('SET LOCAL search_path = %s, pg_temp', '@extschema@');
    RETURN QUERY SELECT statement FROM idgen_internal.plan_ulids() WHERE place < 0;
    RETURN QUERY
    SELECT format(CASE WHEN proname ~ '^ulid' THEN 'ALTER FUNCTION %s SET SCHEMA idgen_internal'
                       ELSE 'ALTER EXTENSION pg_idgen DROP FUNCTION %s' END, f)
    FROM unnest(functions) f JOIN pg_proc ON oid = f WHERE prokind = 'f';
    RETURN NEXT 'ALTER EXTENSION pg_idgen DROP SEQUENCE idgen.snow_default';
    RETURN NEXT 'ALTER EXTENSION pg_idgen DROP SCHEMA idgen';
    -- What an earlier stand-in left, since its ULID functions were in use.
    IF old_schema IS NOT NULL THEN
        RETURN QUERY
        SELECT format(CASE WHEN proname ~ '^ulid' THEN 'ALTER FUNCTION %s SET SCHEMA %s'
                           ELSE 'DROP FUNCTION %s' END, oid::regprocedure, '@extschema@')
        FROM pg_proc WHERE pronamespace = old_schema ORDER BY oid DESC;
        RETURN NEXT 'DROP SCHEMA idgen_standin';
    END IF;
    RETURN NEXT idgen_internal.standin();
    RETURN QUERY SELECT statement FROM idgen_internal.plan_ulids() WHERE place >= 0;

    RETURN NEXT 'SET LOCAL search_path = pg_catalog, pg_temp';
    RETURN NEXT format('ALTER SCHEMA idgen_standin OWNER TO %s', heir);
    RETURN QUERY SELECT format('SELECT idgen_internal.hand_over(%L, %L)', kind, name)
    FROM idgen.generators ORDER BY kind, name COLLATE "C";
    -- A dump can then be made and restored without the role that installed the extension.
    RETURN NEXT format('ALTER SCHEMA idgen OWNER TO %s', heir);
    RETURN NEXT format('ALTER SEQUENCE idgen.flake_default OWNER TO %s', heir);
    RETURN NEXT format('ALTER TYPE idgen_standin.layout OWNER TO %s', heir);
    RETURN QUERY
    SELECT format('ALTER FUNCTION idgen_standin.%s OWNER TO %s', m[1], heir)
    FROM regexp_matches(idgen_internal.standin(), 'FUNCTION idgen_standin[.]([a-z0-9_]+)', 'g') m;
    RETURN QUERY
    SELECT format('ALTER FUNCTION %s.%I(%s) OWNER TO %s', pronamespace::regnamespace, proname,
                  CASE proname WHEN 'ulid_timestamp' THEN 'uuid' ELSE oidvectortypes(proargtypes)
                  END, heir)
    FROM unnest(functions) f JOIN pg_proc ON oid = f WHERE prokind = 'f';
    -- The ULID functions are new ones, so their grants are copied.
    RETURN QUERY
    SELECT format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', name) || coalesce(
               (SELECT string_agg(format(
                           '; GRANT EXECUTE ON FUNCTION %s TO %s%s', name,
                           CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                           CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), '')
                FROM aclexplode(coalesce(proacl, acldefault('f', proowner)))
                WHERE grantee <> proowner), '')
    FROM unnest(functions) f JOIN pg_proc ON oid = f,
         format('%s.%I(%s)', pronamespace::regnamespace, proname,
                CASE proname WHEN 'ulid_timestamp' THEN 'uuid' ELSE oidvectortypes(proargtypes)
                END) name
    WHERE prokind = 'f' AND proname ~ '^ulid';
    RETURN NEXT 'SELECT idgen_internal.require_no_users()';
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_eject IS 'the statements of eject';

-- Defaults here would make the calls of the form with one argument ambiguous.
CREATE OR REPLACE FUNCTION idgen.eject(dry_run boolean, allow_reorder boolean) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
    SET standard_conforming_strings = on SET default_tablespace = '' AS $$
DECLARE
    relations text[];
    facts jsonb;
    listed text;
    statement text;
BEGIN
    PERFORM idgen_internal.require_arguments(
        jsonb_build_object('dry_run', dry_run, 'allow_reorder', allow_reorder));
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        RAISE insufficient_privilege USING MESSAGE = 'must be superuser to eject pg_idgen';
    ELSIF NOT EXISTS (SELECT FROM idgen_internal.eject_members() WHERE fate = 'kept') THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'pg_idgen is already ejected',
            HINT = 'Run DROP EXTENSION pg_idgen.';
    ELSIF NOT dry_run AND current_setting('transaction_isolation') <> 'read committed' THEN
        -- An older snapshot could hide a generator.
        RAISE invalid_transaction_state USING MESSAGE = 'eject needs isolation READ COMMITTED';
    END IF;
    IF NOT dry_run THEN
        LOCK TABLE idgen.segments, idgen.snowflakes, idgen.series IN SHARE MODE;
        PERFORM idgen_internal.lock_relations(ARRAY(
            SELECT relation FROM idgen_internal.ulid_users()));
    END IF;
    listed := (SELECT string_agg(o, E'\n' ORDER BY o COLLATE "C")
               FROM idgen_internal.eject_obstacles() o);
    IF listed IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = 'cannot eject pg_idgen, since some things have no equivalent without it',
            DETAIL = listed, HINT = 'Nothing was changed. Drop or change these first.';
    END IF;
    listed := (SELECT string_agg(name, E'\n' ORDER BY name COLLATE "C")
               FROM idgen_internal.columns_that_move());
    IF listed IS NOT NULL AND NOT allow_reorder THEN
        RAISE feature_not_supported USING
            MESSAGE = 'generated columns that use ulid would move to the end of their tables',
            DETAIL = listed,
            HINT = 'That misplaces the values of an INSERT or COPY without a column list. To '
                   'accept it, call idgen.eject(dry_run => false, allow_reorder => true).';
    END IF;
    SELECT string_agg(pg_describe_object(classid, objid, objsubid), E'\n' ORDER BY objid, objsubid)
               FILTER (WHERE kind = 'column'),
           coalesce(array_agg(DISTINCT relation::regclass::text), '{}')
    INTO listed, relations FROM idgen_internal.ulid_users() WHERE relation IS NOT NULL;
    IF listed IS NOT NULL THEN
        RAISE WARNING 'ulid columns become uuid: their bytes stay, but their text changes'
            USING DETAIL = listed;
    END IF;

    facts := idgen_internal.catalog_facts(relations);
    FOREACH statement IN ARRAY ARRAY(SELECT idgen_internal.plan_eject()) LOOP
        IF NOT dry_run THEN
            EXECUTE statement;
        END IF;
        RETURN NEXT pg_catalog.textcat(statement, ';');
    END LOOP;
    IF NOT dry_run THEN
        PERFORM idgen_internal.require_same_facts(
            facts, idgen_internal.catalog_facts(relations), allow_reorder);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen.eject(boolean, boolean) IS
    'eject, with or without consent to moving generated columns';

CREATE OR REPLACE FUNCTION idgen.eject(dry_run boolean = false) RETURNS SETOF text
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT idgen.eject(dry_run, false)
$$;
COMMENT ON FUNCTION idgen.eject(boolean) IS
    'rewrite the database so that nothing depends on the extension; returns the statements';
