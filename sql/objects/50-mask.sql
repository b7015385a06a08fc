-- Masking keys

CREATE OR REPLACE FUNCTION idgen.key_create(
    name text, secret bytea DEFAULT NULL, if_not_exists boolean DEFAULT false,
    description text DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_key_create'
    LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.key_create IS
    'create a masking key from an AES secret or at random, or give an empty key its secret again';

CREATE OR REPLACE FUNCTION idgen.key_drop(
    name text, if_exists boolean DEFAULT false, force boolean DEFAULT false) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_key_drop' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.key_drop IS 'drop a masking key; what it masked can no longer be decoded';

CREATE OR REPLACE FUNCTION idgen.key_export(name text) RETURNS bytea
    AS 'MODULE_PATHNAME', 'idgen_key_export' LANGUAGE c STABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.key_export IS 'the secret of a masking key, for its owner only';

CREATE OR REPLACE FUNCTION idgen.key_grant(name text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_key_grant'
    LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.key_grant IS
    'let a role, or public, use a masking key without seeing its secret';

CREATE OR REPLACE FUNCTION idgen.key_revoke(name text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_key_revoke'
    LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.key_revoke IS 'take back the right to use a masking key';

CREATE OR REPLACE FUNCTION idgen.key_replace_secret() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_key_replace_secret'
    LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.key_replace_secret IS
    'trigger on the table of a masking key: a restore replaces the secret, a subscription does not';

CREATE OR REPLACE FUNCTION idgen.key_of_table(
    relation regclass, OUT name text, OUT has_secret boolean)
    AS 'MODULE_PATHNAME', 'idgen_key_of_table' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.key_of_table IS 'the masking key that a table holds, or NULL';

CREATE OR REPLACE VIEW idgen.keys AS
    SELECT k.name,
           pg_catalog.pg_get_userbyid(c.relowner) AS owner,
           k.has_secret,
           pg_catalog.obj_description(c.oid, 'pg_class') AS description,
           c.oid::pg_catalog.regclass AS relation
    FROM pg_catalog.pg_class AS c, idgen.key_of_table(c.oid) AS k
    WHERE c.relnamespace = 'idgen'::pg_catalog.regnamespace AND c.relkind = 'r'
      AND pg_catalog.starts_with(c.relname, 'key_') AND k.name IS NOT NULL;
COMMENT ON VIEW idgen.keys IS 'the masking keys, without their secrets';
-- once 1.0 {
GRANT SELECT ON idgen.keys TO PUBLIC;
-- }

-- Masking and short codes
--
-- What takes a key is STABLE: an index scan can use its result, yet no plan keeps it. The functions
-- with an alphabet are not strict, because a NULL alphabet stands for base 62.

CREATE OR REPLACE FUNCTION @extschema@.id_mask(id bigint, key text, bits bigint DEFAULT 63)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.id_mask(bigint, text, bigint) IS
    'an ID of that many bits, permuted by FF1 under a masking key';

CREATE OR REPLACE FUNCTION @extschema@.id_unmask(id bigint, key text, bits bigint DEFAULT 63)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.id_unmask(bigint, text, bigint) IS 'the inverse of id_mask';

CREATE OR REPLACE FUNCTION @extschema@.base62_encode(id bigint, width bigint DEFAULT 0) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.base62_encode(bigint, bigint) IS
    'an ID in the digits 0-9A-Za-z, padded with zeros to a width';

CREATE OR REPLACE FUNCTION @extschema@.base62_decode(code text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.base62_decode(text) IS 'the inverse of base62_encode';

CREATE OR REPLACE FUNCTION @extschema@.short_code_encode(
    id bigint, key text, length bigint DEFAULT 7, alphabet text DEFAULT NULL) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.short_code_encode(bigint, text, bigint, text) IS
    'an ID as a code of that length, permuted by FF1 under a masking key';

CREATE OR REPLACE FUNCTION @extschema@.short_code_decode(
    code text, key text, alphabet text DEFAULT NULL) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.short_code_decode(text, text, text) IS
    'the inverse of short_code_encode';

CREATE OR REPLACE FUNCTION @extschema@.short_code_try_decode(
    code text, key text, alphabet text DEFAULT NULL) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE CALLED ON NULL INPUT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.short_code_try_decode(text, text, text) IS
    'short_code_decode, but NULL for a malformed code';

CREATE OR REPLACE FUNCTION @extschema@.short_code(
    tag text, key text, length bigint DEFAULT 7, alphabet text DEFAULT NULL) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION @extschema@.short_code(text, text, bigint, text) IS
    'the short code of the next ID of a segment tag';

