-- Making TypeIDs

CREATE OR REPLACE FUNCTION typeid_new(prefix text) RETURNS typeid
    AS 'MODULE_PATHNAME', 'idgen_typeid_new' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION typeid_new(text) IS 'new TypeID, whose UUID is above all earlier ones';

CREATE OR REPLACE FUNCTION typeid_generate(prefix text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_typeid_generate' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION typeid_generate(text) IS 'typeid_new, as text';

CREATE OR REPLACE FUNCTION typeid_encode(prefix text, uuid uuid) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_typeid_encode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_encode(text, uuid) IS 'a UUID as a TypeID';

CREATE OR REPLACE FUNCTION typeid_min(prefix text, at timestamptz) RETURNS typeid
    AS 'MODULE_PATHNAME', 'idgen_typeid_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_min(text, timestamptz) IS 'lowest TypeID of the given millisecond';

CREATE OR REPLACE FUNCTION typeid_max(prefix text, at timestamptz) RETURNS typeid
    AS 'MODULE_PATHNAME', 'idgen_typeid_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_max(text, timestamptz) IS 'highest TypeID of the given millisecond';

-- Reading them
--
-- Each of these takes text or a typeid. The server resolves a literal, or a parameter of no type,
-- to the one for text.

CREATE OR REPLACE FUNCTION typeid_decode(id text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_typeid_decode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_decode(text) IS 'UUID in a TypeID';

CREATE OR REPLACE FUNCTION typeid_decode(id typeid) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_stored_typeid_decode' LANGUAGE c
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_decode(typeid) IS 'UUID in a TypeID';

CREATE OR REPLACE FUNCTION typeid_decode(id text, prefix text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_typeid_decode_with_prefix' LANGUAGE c
    IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_decode(text, text) IS 'UUID in a TypeID that must have that prefix';

CREATE OR REPLACE FUNCTION typeid_decode(id typeid, prefix text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_stored_typeid_decode_with_prefix' LANGUAGE c
    IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_decode(typeid, text) IS 'UUID in a TypeID that must have that prefix';

CREATE OR REPLACE FUNCTION typeid_try_decode(id text, prefix text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_typeid_try_decode' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_try_decode(text, text) IS
    'UUID in a TypeID with that prefix, or NULL for anything else';

CREATE OR REPLACE FUNCTION typeid_try_decode(id typeid, prefix text) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_stored_typeid_try_decode' LANGUAGE c
    IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_try_decode(typeid, text) IS
    'UUID in a TypeID with that prefix, or NULL for anything else';

CREATE OR REPLACE FUNCTION typeid_prefix(id text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_typeid_prefix' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_prefix(text) IS 'prefix of a TypeID';

CREATE OR REPLACE FUNCTION typeid_prefix(id typeid) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_stored_typeid_prefix' LANGUAGE c
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_prefix(typeid) IS 'prefix of a TypeID';

CREATE OR REPLACE FUNCTION typeid_timestamp(id text) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'idgen_typeid_timestamp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_timestamp(text) IS 'time in a TypeID, or NULL if its UUID has none';

CREATE OR REPLACE FUNCTION typeid_timestamp(id typeid) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'idgen_stored_typeid_timestamp' LANGUAGE c
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION typeid_timestamp(typeid) IS 'time in a TypeID, or NULL if its UUID has none';

CREATE OR REPLACE FUNCTION typeid_is_valid(id text, prefix text DEFAULT NULL) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_typeid_is_valid' LANGUAGE c
    IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_is_valid(text, text) IS
    'whether it is a TypeID, with that prefix unless that is NULL';

CREATE OR REPLACE FUNCTION typeid_is_valid(id typeid, prefix text DEFAULT NULL) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_stored_typeid_is_valid' LANGUAGE c
    IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE;
COMMENT ON FUNCTION typeid_is_valid(typeid, text) IS
    'whether it is a TypeID, with that prefix unless that is NULL';

-- Casts
--
-- Every type has one to text, on assignment. Those from text let a typeid column take what a text
-- column took: typeid_generate(), and the strings that some drivers send as varchar.

-- once 1.2 {
CREATE CAST (typeid AS uuid) WITH FUNCTION typeid_decode(typeid) AS ASSIGNMENT;
CREATE CAST (text AS typeid) WITH INOUT AS ASSIGNMENT;
CREATE CAST (varchar AS typeid) WITH INOUT AS ASSIGNMENT;
-- }

