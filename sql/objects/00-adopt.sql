-- once 1.0 {
-- The stand-in's counters wait under another schema name for 90-adopt.sql.
DO $$
BEGIN
    IF pg_catalog.to_regnamespace('idgen_standin') IS NOT NULL
       AND pg_catalog.to_regclass('idgen.flake_default') IS NOT NULL THEN
        ALTER SCHEMA idgen RENAME TO idgen_adopted;
    END IF;
END
$$;
-- }

