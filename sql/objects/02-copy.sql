-- With this support function on a draw, COPY stores rows in batches; see src/copy/twin.cpp. It is
-- only for functions that read no table of the user's and run none of the user's code.

CREATE OR REPLACE FUNCTION idgen_internal.draw_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'idgen_draw_support' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.draw_support IS
    'planner support for draws: outside a query, call them through draw_twin';

CREATE OR REPLACE FUNCTION idgen_internal.draw_twin(internal, VARIADIC "any") RETURNS "any"
    AS 'MODULE_PATHNAME', 'idgen_draw_twin' LANGUAGE c STABLE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.draw_twin IS 'calls a draw in a way that lets COPY use batches';
-- Whatever the default privileges are. The twin checks the right to call the draw.
-- once 1.2 {
GRANT EXECUTE ON FUNCTION idgen_internal.draw_twin TO PUBLIC;
-- }

