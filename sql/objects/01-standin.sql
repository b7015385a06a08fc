--
-- The stand-in
--

-- make puts the numbered files of sql/standin after the marked line.
CREATE OR REPLACE FUNCTION idgen_internal.standin() RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN $text$DO $standin$ BEGIN
-- The functions of the stand-in
END $standin$$text$;
COMMENT ON FUNCTION idgen_internal.standin IS 'the statement that makes the stand-in''s functions';

CREATE OR REPLACE FUNCTION idgen_internal.standin_names() RETURNS SETOF text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 40 SET search_path = pg_catalog, pg_temp AS $$
    SELECT m[1]
    FROM regexp_matches(idgen_internal.standin(), 'CREATE OR REPLACE FUNCTION (\w+)\(', 'g') m
$$;
COMMENT ON FUNCTION idgen_internal.standin_names IS 'the functions that the stand-in has too';

-- A connection keeps the expressions of indexes and partition keys with SQL functions inlined, so
-- it would go on calling internals of the stand-in that are gone. A rename makes it read them anew.
CREATE OR REPLACE FUNCTION idgen_internal.plan_rereading() RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE %1$s.%2$I RENAME TO %3$I; ALTER TABLE %1$s.%3$I RENAME TO %2$I',
                  relnamespace::regnamespace, relname, 'idgen_' || oid)
    FROM pg_class
    WHERE relpersistence <> 't' AND oid IN (
        SELECT objid FROM pg_depend JOIN pg_proc p ON (p.tableoid, p.oid) = (refclassid, refobjid)
        WHERE classid = 'pg_class'::regclass AND objsubid = 0 AND prosrc ~ 'idgen_standin')
    ORDER BY oid
$$;
COMMENT ON FUNCTION idgen_internal.plan_rereading IS 'statements to run before internals go';

-- once 1.0 {
-- The stand-in's functions join the extension, and the rest of this script replaces them in place,
-- so nothing that uses them has to change. Those for ULIDs have other types, and step aside.
DO $$
DECLARE
    path text := pg_catalog.current_setting('search_path');
    f record;
    statement text;
BEGIN
    IF pg_catalog.to_regnamespace('idgen_adopted') IS NULL THEN
        RETURN;
    END IF;
    SET LOCAL search_path = pg_catalog, pg_temp;
    FOR statement IN SELECT idgen_internal.plan_rereading() LOOP
        EXECUTE statement;
    END LOOP;
    FOR f IN
        SELECT p.oid::regprocedure AS name, proname, pronamespace::regnamespace AS schema,
               pronamespace = extnamespace AS is_in_place
        FROM pg_proc p, pg_extension
        WHERE proname IN (SELECT idgen_internal.standin_names()) AND prosrc ~ 'idgen_standin'
          AND extname = 'pg_idgen'
    LOOP
        IF NOT f.is_in_place THEN
            RAISE invalid_schema_name USING
                MESSAGE = format('the stand-in for pg_idgen is in schema %s', f.schema),
                HINT = format('Use CREATE EXTENSION pg_idgen SCHEMA %s.', f.schema);
        ELSIF f.proname ~ '^ulid' THEN
            EXECUTE format('ALTER FUNCTION %s SET SCHEMA idgen_standin', f.name);
        ELSE
            EXECUTE format('ALTER FUNCTION %s OWNER TO CURRENT_USER', f.name);
            EXECUTE format('ALTER EXTENSION pg_idgen ADD FUNCTION %s', f.name);
        END IF;
    END LOOP;
    PERFORM set_config('search_path', path, true);
END
$$;
-- }

