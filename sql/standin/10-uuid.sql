DECLARE
    path text := pg_catalog.current_setting('search_path');
BEGIN

-- Internals bind their names now, so they are made with nobody's overloads on the path.
SET LOCAL search_path = pg_catalog, pg_temp;

-- The body of every function outside this schema names it. That is how the extension tells
-- them from a user's functions of the same names.
IF to_regnamespace('idgen_standin') IS NULL THEN
    CREATE SCHEMA idgen_standin;
    GRANT USAGE ON SCHEMA idgen_standin TO PUBLIC;
END IF;

--
-- UUIDs and ULIDs. The fraction of the millisecond follows the time, so IDs rise with the clock.
--

CREATE OR REPLACE FUNCTION idgen_standin.microseconds(at timestamptz) RETURNS numeric
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN extract(epoch FROM at AT TIME ZONE 'UTC') * 1000000;

-- Days are added apart, since a float8 cannot hold every number of microseconds.
CREATE OR REPLACE FUNCTION idgen_standin.instant(microseconds numeric) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (timestamp '1970-01-01' + div(microseconds, 86400000000)::float8 * interval '1 day'
            + mod(microseconds, 86400000000)::float8 * interval '1 us') AT TIME ZONE 'UTC';

-- In a template, which follows the millisecond, F and G stand for 3 and 4 hex digits of its
-- fraction, V for the variant and 62 random bits, and Q, R and S for 1, 3 and 16 random digits.
CREATE OR REPLACE FUNCTION idgen_standin.fill(template text, at timestamptz) RETURNS uuid
    LANGUAGE plpgsql STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    random text := encode(uuid_send(gen_random_uuid()), 'hex');
    fraction int := coalesce(mod(extract(microseconds FROM at AT TIME ZONE 'UTC'), 1000), 0);
BEGIN
    RETURN idgen_standin.bound(at, replace(replace(replace(replace(replace(replace(template,
        'F', lpad(to_hex(fraction * 4096 / 1000), 3, '0')),
        'G', lpad(to_hex(fraction * 65536 / 1000), 4, '0')),
        'V', right(random, 16)), 'Q', substr(random, 4, 1)), 'R', left(random, 3)),
        'S', substr(random, 5, 8) || right(random, 8)));
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.bound(at timestamptz, rest text) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    millisecond numeric := floor(extract(epoch FROM at) * 1000);
BEGIN
    IF millisecond NOT BETWEEN 0 AND 281474976710655 THEN
        RAISE datetime_field_overflow USING MESSAGE = format('time %s is out of range', at),
            DETAIL = 'Version 7 UUIDs and ULIDs hold times from 1970 to 10889.';
    END IF;
    RETURN lpad(to_hex(millisecond::bigint), 12, '0') || rest;
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.millisecond(id uuid) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN idgen_standin.instant(
        ('x'::text || left(encode(uuid_send(id), 'hex'), 12))::bit(48)::bigint * 1000::numeric);

CREATE OR REPLACE FUNCTION idgen_standin.version(id uuid) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE get_byte(uuid_send(id), 8) >> 6 WHEN 2 THEN get_byte(uuid_send(id), 6) >> 4 END;

CREATE OR REPLACE FUNCTION idgen_standin.reorder(id uuid, version int) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    hex text := encode(uuid_send(id), 'hex');
BEGIN
    IF idgen_standin.version(id) IS DISTINCT FROM version THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('UUID %s is not of version %s', id, version);
    END IF;
    RETURN CASE version
        WHEN 1 THEN regexp_replace(hex, '^(.{5})(...)(....)1(...)', '\4\3\16\2')
        ELSE regexp_replace(hex, '^(...)(....)(.{5})6(...)', '\3\4\21\1') END;
END $$;

-- Versions 1 and 6 count 100 ns from 1582-10-15. The node is random, with the multicast bit set.
CREATE OR REPLACE FUNCTION idgen_standin.new_v6() RETURNS uuid
    LANGUAGE plpgsql PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    stamp text := lpad(to_hex(
        idgen_standin.microseconds(clock_timestamp())::bigint * 10 + 122192928000000000), 15, '0');
    random bytea := uuid_send(gen_random_uuid());
BEGIN
    RETURN left(stamp, 12) || '6' || right(stamp, 3)
        || right(encode(set_bit(random, 80, 1), 'hex'), 16);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.uuid_time(id uuid) RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE idgen_standin.version(id)
        WHEN 1 THEN idgen_standin.uuid_time(idgen_standin.reorder(id, 1))
        WHEN 6 THEN idgen_standin.instant(
            ('x' || overlay(encode(uuid_send(id), 'hex') PLACING '' FROM 13 FOR 1))::bit(60)::bigint
            / 10 - 12219292800000000)
        WHEN 7 THEN idgen_standin.millisecond(id) END;
END $$;

PERFORM set_config('search_path', path, true);

CREATE OR REPLACE FUNCTION uuid_v1() RETURNS uuid
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.reorder(idgen_standin.new_v6(), 6) $$;

CREATE OR REPLACE FUNCTION uuid_v4() RETURNS uuid
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
    AS $$ SELECT pg_catalog.gen_random_uuid() /* idgen_standin */ $$;

CREATE OR REPLACE FUNCTION uuid_v6() RETURNS uuid
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.new_v6() $$;

CREATE OR REPLACE FUNCTION uuid_v7() RETURNS uuid
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.fill('7FV', pg_catalog.clock_timestamp()) $$;

CREATE OR REPLACE FUNCTION uuid_v7_at(at timestamptz) RETURNS uuid
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.fill('7RV', $1) $$;

CREATE OR REPLACE FUNCTION uuid_v7_min(at timestamptz) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.bound($1, '70008000000000000000') $$;

CREATE OR REPLACE FUNCTION uuid_v7_max(at timestamptz) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.bound($1, '7fffbfffffffffffffff') $$;

CREATE OR REPLACE FUNCTION uuid_timestamp(id uuid) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.uuid_time($1) $$;

CREATE OR REPLACE FUNCTION uuid_version(id uuid) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.version($1) $$;

CREATE OR REPLACE FUNCTION uuid_v1_to_v6(id uuid) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.reorder($1, 1) $$;

CREATE OR REPLACE FUNCTION uuid_v6_to_v1(id uuid) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.reorder($1, 6) $$;

CREATE OR REPLACE FUNCTION ulid() RETURNS uuid
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.fill('GS', pg_catalog.clock_timestamp()) $$;

CREATE OR REPLACE FUNCTION ulid_random() RETURNS uuid
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.fill('QRS', pg_catalog.clock_timestamp()) $$;

CREATE OR REPLACE FUNCTION ulid_at(at timestamptz) RETURNS uuid
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.fill('QRS', $1) $$;

CREATE OR REPLACE FUNCTION ulid_min(at timestamptz) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.bound($1, '00000000000000000000') $$;

CREATE OR REPLACE FUNCTION ulid_max(at timestamptz) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.bound($1, 'ffffffffffffffffffff') $$;

CREATE OR REPLACE FUNCTION ulid_timestamp(id uuid) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.millisecond($1) $$;

