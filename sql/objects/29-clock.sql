
--
-- The clock of Snowflake generators and node registries
--

CREATE OR REPLACE FUNCTION idgen_internal.steady_clock(OUT now timestamptz, OUT jump interval)
    AS 'MODULE_PATHNAME', 'idgen_steady_clock' LANGUAGE c VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.steady_clock IS
    'the time without any jump above idgen.max_clock_jump, and the size of that jump';

CREATE OR REPLACE FUNCTION idgen_internal.accept_clock() RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_accept_clock' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.accept_clock IS
    'let Snowflake generators in all databases follow the clock after a jump';
-- once 1.1 {
REVOKE EXECUTE ON FUNCTION idgen_internal.accept_clock FROM PUBLIC;
-- }
