
-- Views and SQL function bodies bind their names now. Whoever may create objects in the extension's
-- schema could have put an operator there that matches better than the built-in one. So from here
-- to the end of the script that schema is off the path, and its objects are named in full.
SET LOCAL search_path = pg_catalog, pg_temp;

--
-- What both kinds of generator share
--

CREATE OR REPLACE FUNCTION idgen.counter(kind text, name text) RETURNS regclass
    AS 'MODULE_PATHNAME', 'idgen_counter' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.counter IS 'counter of a segment or snowflake, or null if it has none';

-- A comment is its owner's to spoil, and that must not break a view for everybody else.
CREATE OR REPLACE FUNCTION idgen_internal.commented_definition(template anyelement, counter regclass)
    RETURNS anyelement LANGUAGE plpgsql STABLE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    template := json_populate_record(template, obj_description(counter, 'pg_class')::json);
    PERFORM idgen_internal.check_definition(template);
    RETURN template;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION idgen_internal.commented_definition IS
    'copy of a generator''s definition that its counter''s comment holds';

CREATE OR REPLACE FUNCTION idgen.shared_memory(OUT generators bigint, OUT bytes bigint)
    AS 'MODULE_PATHNAME', 'idgen_shared_memory' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.shared_memory IS
    'free the shared memory of dropped generators, and report what the rest take';

CREATE OR REPLACE FUNCTION idgen.node_id() RETURNS int
    AS 'MODULE_PATHNAME', 'idgen_node_id' LANGUAGE c VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen.node_id IS 'node number that this connection puts in Snowflake IDs';

