
-- Views and SQL function bodies bind their names now. Whoever may create objects in the extension's
-- schema could have put an operator there that matches better than the built-in one. So from here
-- to the end of the script that schema is off the path, and its objects are named in full.
SET LOCAL search_path = pg_catalog, pg_temp;

--
-- What all kinds of generator share
--

CREATE OR REPLACE FUNCTION idgen.counter(kind text, name text) RETURNS regclass
    AS 'MODULE_PATHNAME', 'idgen_counter' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.counter IS
    'counter of a segment or snowflake, or table of a series, or null if it has none';

CREATE OR REPLACE FUNCTION idgen_internal.store_definition() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_store_definition' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.store_definition IS
    'fill in a definition''s defaults, check it, and put it into effect';

CREATE OR REPLACE FUNCTION idgen_internal.guard_comment() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'idgen_guard_comment' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.guard_comment IS
    'refuse to replace a comment that holds a definition';

-- once 1.2 {
CREATE EVENT TRIGGER idgen_guard_comment ON ddl_command_start WHEN TAG IN ('COMMENT')
    EXECUTE FUNCTION idgen_internal.guard_comment();
-- }

CREATE OR REPLACE FUNCTION idgen_internal.rewrite_comment(kind text, name text) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_rewrite_comment' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.rewrite_comment IS
    'copy a generator''s definition to its counter''s comment again';

CREATE OR REPLACE FUNCTION idgen_internal.definitions(
    catalog_row anyelement, OUT definition anyelement, OUT counter regclass) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_definitions' LANGUAGE c STABLE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.definitions IS
    'the definitions in effect of one kind: from its catalog, or else from the counters'' comments';

CREATE OR REPLACE FUNCTION idgen_internal.advance(kind text, name text, past bigint, force boolean)
    RETURNS void AS 'MODULE_PATHNAME', 'idgen_advance' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.advance IS 'move a generator of any kind past an ID';

CREATE OR REPLACE FUNCTION idgen_internal.passed_id(kind text, name text) RETURNS bigint
    AS 'MODULE_PATHNAME', 'idgen_passed_id' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.passed_id IS
    'an ID that every later draw will be above, or null if the caller may not draw';

CREATE OR REPLACE FUNCTION idgen_internal.failover_state(
    kind text, name text, OUT gap_ids bigint, OUT gap_time interval, OUT last_skip_at timestamptz,
    OUT last_skip_from bigint, OUT last_skip_to bigint, OUT past bigint, OUT is_due boolean,
    OUT can_skip boolean, OUT doubts text[], OUT is_beyond_gap boolean)
    AS 'MODULE_PATHNAME', 'idgen_failover_state' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.failover_state IS
    'a generator''s gap, its last skip, where it would go on, and what may have lost its WAL';

CREATE OR REPLACE FUNCTION idgen_internal.stamp_counter(kind text, name text) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_stamp_counter' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.stamp_counter IS
    'note in a counter that has no stamp that it has lost nothing so far';

CREATE OR REPLACE FUNCTION idgen.shared_memory(OUT generators bigint, OUT bytes bigint)
    AS 'MODULE_PATHNAME', 'idgen_shared_memory' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.shared_memory IS
    'free the shared memory of dropped generators, and report what the rest take';

CREATE OR REPLACE FUNCTION idgen.node_id() RETURNS int
    AS 'MODULE_PATHNAME', 'idgen_node_id' LANGUAGE c VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen.node_id IS 'node number that this connection puts in Snowflake IDs';

