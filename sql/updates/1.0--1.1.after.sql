
-- Only what happens from now on makes a generator skip.
SELECT idgen_internal.stamp_counter(kind, name) FROM idgen.generators;

-- The validators are the same under another name, so the server's warning does not apply.
SET LOCAL client_min_messages = error;
ALTER FOREIGN DATA WRAPPER idgen_redis VALIDATOR idgen_internal.redis_validator;
ALTER FOREIGN DATA WRAPPER idgen_postgres VALIDATOR idgen_internal.postgres_validator;

-- 1.0 kept its internals in schema idgen, marked by their comments. Nothing public uses them now.
-- They go in two commands, since the functions depend on each other, on the view and on the type.
DO $$
DECLARE
    dependents text;
BEGIN
    EXECUTE (
        SELECT 'DROP FUNCTION ' || string_agg(p.oid::regprocedure::text, ', ')
        FROM pg_proc p JOIN pg_depend d ON (d.classid, d.objid) = ('pg_proc'::regclass, p.oid)
        WHERE p.pronamespace = 'idgen'::regnamespace AND d.deptype = 'e'
          AND d.refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_idgen')
          AND obj_description(p.oid, 'pg_proc') LIKE 'internal:%'
          AND p.proname <> 'invert_default');
    DROP VIEW idgen.filled_columns;
    DROP FUNCTION idgen.invert_default(pg_node_tree, name);
    DROP TYPE idgen.finding;
EXCEPTION WHEN dependent_objects_still_exist THEN
    -- The server's own hint is CASCADE, which an update does not take.
    GET STACKED DIAGNOSTICS dependents = PG_EXCEPTION_DETAIL;
    RAISE dependent_objects_still_exist USING
        MESSAGE = 'cannot update pg_idgen, since other objects depend on internals of 1.0',
        DETAIL = dependents,
        HINT = 'Nothing was changed. Drop or change those objects, and run the update again.';
END
$$;
