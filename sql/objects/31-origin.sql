
--
-- The database's origin; see src/generator/history/origin.h
--

CREATE OR REPLACE FUNCTION idgen_internal.begin_origin() RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_begin_origin' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.begin_origin IS 'note that the database has lost nothing so far';

-- once 1.2 {
CREATE SEQUENCE idgen.origin MINVALUE 0 START 0;
COMMENT ON SEQUENCE idgen.origin IS 'by which a restored database knows that it is one';
SELECT pg_catalog.pg_extension_config_dump('idgen.origin', '');
-- So that a database's owner can dump and restore it.
GRANT SELECT, UPDATE ON SEQUENCE idgen.origin TO pg_database_owner;
SELECT idgen_internal.begin_origin();
-- }

CREATE OR REPLACE FUNCTION idgen_internal.lost_node_id(accept boolean) RETURNS bigint
    AS 'MODULE_PATHNAME', 'idgen_lost_node_id' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.lost_node_id IS
    'the node number that the database had, if it now has none; it can accept 0 instead';
