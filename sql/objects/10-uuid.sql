-- UUIDs (RFC 9562)

CREATE OR REPLACE FUNCTION uuid_v1() RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v1' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION uuid_v1() IS 'new version 1 UUID, with a random node';

CREATE OR REPLACE FUNCTION uuid_v4() RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v4' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION uuid_v4() IS 'new version 4 (random) UUID';

CREATE OR REPLACE FUNCTION uuid_v6() RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v6' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION uuid_v6() IS 'new version 6 UUID, above all earlier ones';

CREATE OR REPLACE FUNCTION uuid_v7() RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v7' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION uuid_v7() IS 'new version 7 UUID, above all earlier ones';

CREATE OR REPLACE FUNCTION uuid_v7_at(at timestamptz) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v7_at' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION uuid_v7_at(at timestamptz) IS 'random version 7 UUID in the given millisecond';

CREATE OR REPLACE FUNCTION uuid_v7_min(at timestamptz) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v7_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7_min(at timestamptz) IS 'lowest version 7 UUID of the given millisecond';

CREATE OR REPLACE FUNCTION uuid_v7_max(at timestamptz) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v7_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7_max(at timestamptz) IS
    'highest version 7 UUID of the given millisecond';

CREATE OR REPLACE FUNCTION uuid_timestamp(id uuid) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'idgen_uuid_timestamp' LANGUAGE c
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION uuid_timestamp(id uuid) IS 'time in a UUID of version 1, 6 or 7, else NULL';

CREATE OR REPLACE FUNCTION uuid_version(id uuid) RETURNS int
    AS 'MODULE_PATHNAME', 'idgen_uuid_version' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION uuid_version(id uuid) IS 'version of a UUID, or NULL if its variant has none';

CREATE OR REPLACE FUNCTION uuid_v1_to_v6(id uuid) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v1_to_v6' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v1_to_v6(id uuid) IS 'version 6 UUID with the same fields';

CREATE OR REPLACE FUNCTION uuid_v6_to_v1(id uuid) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v6_to_v1' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v6_to_v1(id uuid) IS 'version 1 UUID with the same fields';

