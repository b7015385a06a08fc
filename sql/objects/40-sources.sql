--
-- Remote sources of ranges
--

-- The wrappers have no handlers: their servers only hold addresses, credentials and grants.

CREATE OR REPLACE FUNCTION idgen_internal.redis_validator(options text[], catalog oid) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_redis_validator' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.redis_validator IS 'check the options of a Redis source';

-- once 1.0 {
CREATE FOREIGN DATA WRAPPER idgen_redis VALIDATOR idgen_internal.redis_validator;
-- }
COMMENT ON FOREIGN DATA WRAPPER idgen_redis IS 'Redis as a source of ranges for segment tags';

CREATE OR REPLACE FUNCTION idgen_internal.postgres_validator(options text[], catalog oid)
    RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_postgres_validator' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.postgres_validator IS 'check the options of a hub';

-- once 1.0 {
CREATE FOREIGN DATA WRAPPER idgen_postgres VALIDATOR idgen_internal.postgres_validator;
-- }
COMMENT ON FOREIGN DATA WRAPPER idgen_postgres IS
    'another PostgreSQL server as a source of ranges for segment tags';

CREATE OR REPLACE FUNCTION idgen_internal.etcd_validator(options text[], catalog oid) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_etcd_validator' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.etcd_validator IS 'check the options of an etcd source';

-- once 1.1 {
CREATE FOREIGN DATA WRAPPER idgen_etcd VALIDATOR idgen_internal.etcd_validator;
-- }
COMMENT ON FOREIGN DATA WRAPPER idgen_etcd IS 'etcd as a source of ranges for segment tags';

CREATE OR REPLACE FUNCTION idgen.source_init(tag text, past bigint = 0) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_source_init' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.source_init IS
    'create the Redis or etcd key of a segment tag, or move it forward';

