--
-- Remote sources of ranges
--

-- The wrappers have no handlers: their servers only hold addresses, credentials and grants.

CREATE FUNCTION idgen.redis_validator(options text[], catalog oid) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_redis_validator' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.redis_validator IS 'internal: check the options of a Redis source';

CREATE FOREIGN DATA WRAPPER idgen_redis VALIDATOR idgen.redis_validator;
COMMENT ON FOREIGN DATA WRAPPER idgen_redis IS 'Redis as a source of ranges for segment tags';

CREATE FUNCTION idgen.postgres_validator(options text[], catalog oid) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_postgres_validator' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.postgres_validator IS 'internal: check the options of a hub';

CREATE FOREIGN DATA WRAPPER idgen_postgres VALIDATOR idgen.postgres_validator;
COMMENT ON FOREIGN DATA WRAPPER idgen_postgres IS
    'another PostgreSQL server as a source of ranges for segment tags';

CREATE FUNCTION idgen.source_init(tag text, past bigint = 0) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_source_init' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.source_init IS
    'create the Redis key of a segment tag, or move it forward';

