
IF pg_catalog.to_regclass('idgen.flake_default') IS NULL THEN
    CREATE SEQUENCE idgen.flake_default;
    COMMENT ON SEQUENCE idgen.flake_default IS '{}';
    GRANT USAGE ON SEQUENCE idgen.flake_default TO PUBLIC;
    PERFORM idgen_standin.define('snowflake', 'default', '{}', 0);
END IF;

END
$standin$;
