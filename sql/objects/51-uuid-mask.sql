-- Masked UUIDs. Like all that takes a key, these are STABLE.

CREATE OR REPLACE FUNCTION @extschema@.uuid_mask(id uuid, key text) RETURNS uuid
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.uuid_mask(uuid, text) IS
    'a version 7 UUID as one of version 4, permuted by FF1 under a masking key';

CREATE OR REPLACE FUNCTION @extschema@.uuid_unmask(id uuid, key text) RETURNS uuid
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.uuid_unmask(uuid, text) IS 'the inverse of uuid_mask';

