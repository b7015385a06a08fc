\echo Use "CREATE EXTENSION pg_idgen" to load this file. \quit

-- once 1.0 {
-- The stand-in's counters wait under another schema name for 90-adopt.sql.
DO $$
BEGIN
    IF pg_catalog.to_regnamespace('idgen_standin') IS NOT NULL
       AND pg_catalog.to_regclass('idgen.flake_default') IS NOT NULL THEN
        ALTER SCHEMA idgen RENAME TO idgen_adopted;
    END IF;
END
$$;
-- }

-- once 1.0 {
-- The extension has to own this schema, so that dumps and DROP EXTENSION take the counters along,
-- and an extension cannot own the schema that it is installed in.
DO $$
BEGIN
    IF pg_catalog.to_regnamespace('idgen') IS NOT NULL THEN
        RAISE duplicate_schema USING
            MESSAGE = 'schema "idgen" already exists',
            DETAIL = 'pg_idgen creates that schema itself, for its catalogs and counters.',
            HINT = 'Drop or rename it. To give the functions a schema of their own, '
                   'use another name, as in CREATE EXTENSION pg_idgen SCHEMA ids.';
    END IF;
END
$$;

CREATE SCHEMA idgen;
COMMENT ON SCHEMA idgen IS 'catalogs, counters and administration of pg_idgen';
GRANT USAGE ON SCHEMA idgen TO PUBLIC;
-- With the grant option, a database owner can restore a dump that holds grants.
GRANT CREATE ON SCHEMA idgen TO pg_database_owner WITH GRANT OPTION;
-- }

-- Only the extension's owner may create objects here, so nobody can add an overload.
-- once 1.1 {
CREATE SCHEMA idgen_internal;
GRANT USAGE ON SCHEMA idgen_internal TO PUBLIC;
-- }
COMMENT ON SCHEMA idgen_internal IS 'internals of pg_idgen, which may change in any release';

CREATE OR REPLACE FUNCTION idgen.relation_name(kind text, name text) RETURNS name
    AS 'MODULE_PATHNAME', 'idgen_relation_name' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.relation_name IS
    'name in schema idgen of a segment''s or snowflake''s counter, or a key''s or series'' table';

CREATE OR REPLACE FUNCTION idgen.defaults(
    OUT classid regclass, OUT objid oid, OUT objsubid int, OUT kind text, OUT name text,
    OUT function regproc, OUT is_whole boolean) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_defaults' LANGUAGE c STABLE PARALLEL SAFE ROWS 100;
COMMENT ON FUNCTION idgen.defaults IS
    'every generator and key that the default of a column or domain names';

CREATE OR REPLACE FUNCTION idgen_internal.defaults(
    OUT classid regclass, OUT objid oid, OUT objsubid int, OUT kind text, OUT name text,
    OUT function regproc, OUT is_whole boolean, OUT own_name text) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_defaults' LANGUAGE c STABLE PARALLEL SAFE ROWS 100;
COMMENT ON FUNCTION idgen_internal.defaults IS
    'idgen.defaults(), with the name that each function has in this extension';

CREATE OR REPLACE FUNCTION idgen_internal.describe(kind text, name text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_describe' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.describe IS 'a generator or key as messages name it';

--
-- The stand-in
--

-- make puts the numbered files of sql/standin after the marked line.
CREATE OR REPLACE FUNCTION idgen_internal.standin() RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN $text$DO $standin$ BEGIN
-- The functions of the stand-in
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

--
-- Snowflake layouts. The planner inlines the public functions, and so parses a literal layout once.
--

SET LOCAL search_path = pg_catalog, pg_temp;

CREATE OR REPLACE FUNCTION idgen_standin.require(holds boolean, problem text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF holds IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = problem;
    END IF;
END $$;

-- Each field has its width and its shift. The tick and the epoch are in microseconds.
IF to_regtype('idgen_standin.layout') IS NULL THEN
    CREATE TYPE idgen_standin.layout AS (
        rollbacks int, rollbacks_at int, time int, time_at int, datacenter int, datacenter_at int,
        worker int, worker_at int, sequence int, sequence_at int, names_worker boolean,
        tick bigint, epoch bigint);
END IF;

CREATE OR REPLACE FUNCTION idgen_standin.parse(layout text) RETURNS idgen_standin.layout
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
DECLARE
    keys CONSTANT text[] := '{rollbacks,time,datacenter,node,worker,sequence,tick,epoch}';
    problem CONSTANT text := format('invalid Snowflake layout: "%s"', left(layout, 128));
    -- Year, month, day, hour, minute, second, and the zone's sign, hours and minutes.
    instant CONSTANT text := '^(\d{4})-(\d\d?)-(\d\d?)'
        '(?:[t \t][ \t]*(\d\d?):(\d\d?)(?::(\d\d?(?:[.]\d{1,6}0*)?))?)?'
        '\s*(?:z|utc|gmt|([-+])(\d\d?)(?::?(\d\d?))?)?$';
    items text[] := regexp_split_to_array(btrim(lower(layout COLLATE "C"), E' \t\r\n\f\013'),
                                          '\s*,\s*');
    preset text[] := string_to_array(CASE items[1]
        WHEN 'default' THEN 'time=41,datacenter=5,worker=5,sequence=12'
        WHEN 'twitter' THEN 'time=41,datacenter=5,worker=5,sequence=12,epoch=1288834974657'
        WHEN 'leaf' THEN 'time=41,node=10,sequence=12,epoch=1288834974657'
        WHEN 'pgedge' THEN 'time=41,node=10,sequence=12,epoch=1672531200000'
        WHEN 'discord' THEN 'time=42,datacenter=5,worker=5,sequence=12,epoch=1420070400000'
        WHEN 'instagram' THEN 'time=41,node=13,sequence=10,epoch=1314220021721'
        WHEN 'sonyflake' THEN 'time=39,sequence=8,node=16,tick=10ms,epoch=1409529600000'
        WHEN 'baidu' THEN 'time=28,node=22,sequence=13,tick=1s,epoch=1463673600000'
        WHEN 'tagged' THEN 'rollbacks=2,time=41,node=8,sequence=12'
        WHEN 'js' THEN 'time=41,node=4,sequence=8' END, ',');
    max_bits int := CASE WHEN items[1] IN ('discord', 'instagram') THEN 64 ELSE 63 END;
    bits int[] := '{0,0,0,0,0,0}';
    ranks int[] := bits;
    shifts int[] := bits;
    given int[] := '{}';
    tick numeric := 1000;
    epoch numeric := 1577836800000000;
    total int := 0;
    item text[];
    part numeric[];
    key int;
BEGIN
    items := array_remove(CASE WHEN preset IS NULL THEN items ELSE preset || items[2:] END, '');
    FOR i IN 1 .. cardinality(items) LOOP
        item := regexp_match(items[i], '^(\w+)\s*=\s*(.+)$');
        key := array_position(keys, item[1]);
        PERFORM idgen_standin.require(key <> ALL (given) AND item[2] ~ CASE
            WHEN key < 7 THEN '^0*[0-9]{1,2}$'
            WHEN key = 7 THEN '^0*[0-9]{1,12}\s*([um]?s(ec)?|(micro|milli)?seconds?|min(ute)?s?)$'
            WHEN key = 8 THEN '^(0+|[0-9]{12,13})$|' || instant
            END, problem);
        IF i > coalesce(cardinality(preset), 0) THEN
            given := given || key;
        END IF;
        IF key = 7 THEN
            tick := substring(item[2], '[0-9]+')::numeric * CASE
                WHEN item[2] ~ 'us|micro' THEN 1 WHEN item[2] ~ 'ms|milli' THEN 1e3
                WHEN item[2] ~ 'min' THEN 6e7 ELSE 1e6 END;
        ELSIF key = 8 AND item[2] ~ '^[0-9]+$' THEN
            epoch := item[2]::numeric * 1000;
        ELSIF key = 8 THEN
            part := array_replace(array_replace(array_replace(
                regexp_match(item[2], instant), '+', '1'), '-', '-1'), NULL, '0');
            PERFORM idgen_standin.require(
                part[4] < 24 AND part[8] < 16 AND greatest(part[5], part[6], part[9]) < 60,
                problem);
            epoch := idgen_standin.microseconds(make_date(part[1]::int, part[2]::int, part[3]::int))
                + ((part[4] - part[7] * part[8]) * 3600 + (part[5] - part[7] * part[9]) * 60
                   + part[6]) * 1000000;
        ELSE
            -- One way to write the node takes the place of the other.
            IF key = 4 THEN
                bits[3] := 0;
                bits[5] := 0;
            ELSIF key IN (3, 5) THEN
                bits[4] := 0;
            END IF;
            bits[key] := item[2];
            -- A field that the preset lacks goes on top if it is rollbacks, else where the node is.
            ranks[key] := CASE WHEN ranks[key] <> 0 THEN ranks[key]
                               WHEN preset IS NULL OR i <= cardinality(preset) THEN i
                               WHEN key = 1 THEN -1 ELSE greatest(ranks[4], ranks[5]) END;
        END IF;
    END LOOP;
    PERFORM idgen_standin.require(
        greatest(bits[1], bits[3] + bits[4] + bits[5], bits[6]) <= 31 AND bits[2] <= 63
        AND tick BETWEEN 1 AND 864e8 AND NOT (4 = ANY (given) AND given && '{3,5}'), problem);
    FOR key IN SELECT k FROM generate_series(1, 6) k ORDER BY ranks[k] DESC, k DESC LOOP
        shifts[key] := total;
        total := total + bits[key];
        bits[key] := greatest(0, least(bits[key], 63 - shifts[key]));
    END LOOP;
    PERFORM idgen_standin.require(total <= max_bits AND bits[2] > 0, problem);
    key := CASE WHEN bits[5] > 0 THEN 5 ELSE 4 END;
    RETURN (bits[1], shifts[1], bits[2], shifts[2], bits[3], shifts[3], bits[key], shifts[key],
            bits[6], shifts[6], key = 5, tick::bigint, epoch::bigint);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.ones(bits int) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN 9223372036854775807 >> (63 - bits);

CREATE OR REPLACE FUNCTION idgen_standin.fitted(what text, value bigint, bits int) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF value NOT BETWEEN 0 AND idgen_standin.ones(bits) THEN
        RAISE numeric_value_out_of_range USING
            MESSAGE = format('%s %s does not fit the layout', what, value);
    END IF;
    RETURN value;
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.tick(at timestamptz, l idgen_standin.layout) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    elapsed numeric := idgen_standin.microseconds(at) - l.epoch;
BEGIN
    IF elapsed < 0 OR div(elapsed, l.tick) > idgen_standin.ones(l.time) THEN
        RAISE datetime_field_overflow USING MESSAGE = format('time %s does not fit the layout', at);
    END IF;
    RETURN div(elapsed, l.tick);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.compose(
    tick bigint, node bigint, sequence bigint, l idgen_standin.layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (tick << (l).time_at)
         | (idgen_standin.fitted('node number', node, (l).datacenter + (l).worker)
            >> (l).worker << (l).datacenter_at)
         | ((node & idgen_standin.ones((l).worker)) << (l).worker_at)
         | (idgen_standin.fitted('sequence', sequence, (l).sequence) << (l).sequence_at);

CREATE OR REPLACE FUNCTION idgen_standin.compose_at(
    at timestamptz, node bigint, sequence bigint, l idgen_standin.layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN idgen_standin.compose(idgen_standin.tick(at, l), node, sequence, l);

CREATE OR REPLACE FUNCTION idgen_standin.last_at(at timestamptz, l idgen_standin.layout)
    RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN idgen_standin.compose_at(at, idgen_standin.ones((l).datacenter + (l).worker),
                                    idgen_standin.ones((l).sequence), l);

CREATE OR REPLACE FUNCTION idgen_standin.field(id bigint, bits int, shift int) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN bits > 0 THEN (id >> shift) & idgen_standin.ones(bits) END;

CREATE OR REPLACE FUNCTION idgen_standin.created_at(id bigint, l idgen_standin.layout)
    RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    id := idgen_standin.fitted('ID', id,
                               l.rollbacks + l.time + l.datacenter + l.worker + l.sequence);
    RETURN idgen_standin.instant(
        l.epoch + idgen_standin.field(id, l.time, l.time_at)::numeric * l.tick);
END $$;

PERFORM set_config('search_path', path, true);

CREATE OR REPLACE FUNCTION snowflake_decode(
    id bigint, layout text = 'default', OUT created_at timestamptz, OUT node int,
    OUT datacenter int, OUT worker int, OUT sequence int, OUT rollbacks int)
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l idgen_standin.layout := idgen_standin.parse(layout);
BEGIN
    created_at := idgen_standin.created_at(id, l);
    datacenter := idgen_standin.field(id, l.datacenter, l.datacenter_at);
    worker := idgen_standin.field(id, l.worker, l.worker_at);
    node := coalesce((datacenter << l.worker) | worker, datacenter, worker);
    worker := CASE WHEN l.names_worker THEN worker END;
    sequence := idgen_standin.field(id, l.sequence, l.sequence_at);
    rollbacks := idgen_standin.field(id, l.rollbacks, l.rollbacks_at);
END $$;

CREATE OR REPLACE FUNCTION snowflake_timestamp(id bigint, layout text = 'default')
    RETURNS timestamptz LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.created_at($1, idgen_standin.parse($2)) $$;

CREATE OR REPLACE FUNCTION snowflake_compose(
    created_at timestamptz, node bigint, sequence bigint = 0, layout text = 'default')
    RETURNS bigint LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.compose_at($1, $2, $3, idgen_standin.parse($4)) $$;

CREATE OR REPLACE FUNCTION snowflake_min(at timestamptz, layout text = 'default')
    RETURNS bigint LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.compose_at($1, 0, 0, idgen_standin.parse($2)) $$;

CREATE OR REPLACE FUNCTION snowflake_max(at timestamptz, layout text = 'default')
    RETURNS bigint LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$ SELECT idgen_standin.last_at($1, idgen_standin.parse($2)) $$;

--
-- What tags and Snowflake generators share
--
-- A generator is a sequence in schema idgen, with its options as JSON in the comment. These hold
-- other values than the extension's counters do, so they have other names.
--

SET LOCAL search_path = pg_catalog, pg_temp;

CREATE OR REPLACE FUNCTION idgen_standin.counter_name(kind text, name text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF name IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'the name must not be null';
    ELSIF length(name) NOT BETWEEN 1 AND 128 THEN
        RAISE USING ERRCODE = CASE name WHEN '' THEN 'invalid_name' ELSE 'name_too_long' END,
            MESSAGE = 'a name has 1 to 128 characters';
    END IF;
    RETURN CASE kind WHEN 'segment' THEN 'tag_' ELSE 'flake_' END || CASE
        WHEN length(name) <= 56 AND name COLLATE "C" !~ '[^a-z0-9_]' THEN name
        ELSE left(substring(name COLLATE "C", '^[a-z0-9_]*'), 24) || '$'
             || left(encode(sha256(convert_to(name, 'UTF8')), 'hex'), 32) END;
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.counter(kind text, name text, missing_ok boolean = false)
    RETURNS regclass LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter regclass := to_regclass('idgen.' || idgen_standin.counter_name(kind, name));
BEGIN
    IF counter IS NULL AND missing_ok IS NOT TRUE THEN
        RAISE undefined_object USING MESSAGE = format('%s "%s" does not exist', kind, name),
            HINT = format('Create it with %s_create(%L).', kind, name);
    END IF;
    RETURN counter;
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.options(counter regclass) RETURNS jsonb
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    options jsonb := (SELECT description FROM pg_description
                      WHERE (objoid, classoid, objsubid) = (counter, 'pg_class'::regclass, 0));
BEGIN
    IF options IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('sequence %s lacks the comment that holds its options', counter),
            HINT = 'If it is newer than this transaction, try again. Else restore the comment.';
    END IF;
    RETURN options;
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.node_id() RETURNS bigint
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    setting text := nullif(btrim(current_setting('idgen.node_id', true)), '');
BEGIN
    IF starts_with(setting, '0') AND setting::bigint > 7 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('idgen.node_id "%s" is ambiguous', setting),
            DETAIL = 'Once the extension is loaded, the server reads a leading zero as octal.',
            HINT = 'Write it without the zero.';
    END IF;
    RETURN nullif(setting::bigint, -1);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.remainder(options jsonb) RETURNS bigint
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE (options ->> 'remainder')::bigint WHEN -1 THEN idgen_standin.node_id()
                ELSE coalesce((options ->> 'remainder')::bigint, 0) END;
END $$;

-- Stores a generator's options, and moves it past an ID. ALTER SEQUENCE checks the owner, and keeps
-- draws out until the commit, so that none falls between reading the counter and setting it.
-- A new counter has the comment {}. One with no comment in sight may be in use, and is refused.
CREATE OR REPLACE FUNCTION idgen_standin.define(kind text, name text, changes jsonb, past bigint)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter regclass := idgen_standin.counter(kind, name);
    options jsonb;
    o record;
    l idgen_standin.layout;
    reached numeric;
    first numeric := 1;
    next numeric;
    highest bigint;
    delta bigint := 1;
BEGIN
    EXECUTE format('ALTER SEQUENCE %s NO CYCLE', counter);
    options := idgen_standin.options(counter);
    EXECUTE format('SELECT last_value - (NOT is_called)::int FROM %s', counter) INTO reached;
    reached := CASE WHEN options = '{}' THEN -1 ELSE reached END;
    options := jsonb_strip_nulls(options || changes || jsonb_build_object('name', name));
    -- Options that have no effect here are kept for the extension, so their types must be right.
    SELECT * INTO o FROM jsonb_to_record(options) AS (
        step bigint, start bigint, max_value bigint, delta bigint, remainder bigint,
        max_step bigint, prefetch_at float8, cache bigint, source text, layout text,
        on_clock_rollback text, max_wait interval, max_drift interval, reserve_ahead interval,
        spread boolean, cached boolean, ring_size bigint, refill_below float8,
        refresh_after interval, failover_gap text);
    PERFORM idgen_standin.require(
                holds IS NOT FALSE,
                format('invalid %s for "%s": %s', option, name, options ->> option))
    FROM (VALUES ('step', o.step > 0), ('start', o.start >= 0), ('delta', o.delta > 0),
                 ('max_value', o.max_value >= coalesce(o.start, 1)), ('cache', o.cache > 0),
                 ('remainder', o.remainder BETWEEN -1 AND coalesce(o.delta, 1) - 1),
                 ('max_step', o.max_step > 0), ('prefetch_at', o.prefetch_at BETWEEN 0 AND 1),
                 ('ring_size', o.ring_size > 0), ('refill_below', o.refill_below BETWEEN 0 AND 1),
                 ('max_wait', o.max_wait >= '0'), ('max_drift', o.max_drift >= '0'),
                 ('reserve_ahead', o.reserve_ahead >= '0'),
                 ('refresh_after', o.refresh_after >= '0'),
                 ('failover_gap', CASE kind WHEN 'segment' THEN o.failover_gap::bigint >= 0
                                            ELSE o.failover_gap::interval >= '0' END),
                 ('on_clock_rollback',
                  lower(btrim(o.on_clock_rollback)) IN ('offset', 'wait', 'tag', 'error'))
         ) checks (option, holds);

    IF o.source <> '' THEN
        RAISE feature_not_supported USING MESSAGE = 'a source needs the extension pg_idgen';
    ELSIF kind = 'segment' THEN
        delta := coalesce(o.delta, 1);
        highest := coalesce(o.max_value, 9223372036854775807);
        first := coalesce(o.start, 1);
        reached := greatest(reached, past, first - 1);
        first := first + mod(
            mod(coalesce(idgen_standin.remainder(options), 0) - first, delta) + delta, delta);
        next := reached + 1 + mod(mod(first - reached - 1, delta) + delta, delta);
    ELSE
        l := idgen_standin.parse(coalesce(o.layout, 'default'));
        PERFORM idgen_standin.require(
            l.sequence > 0 AND l.time_at = l.datacenter + l.worker + l.sequence
            AND (l.rollbacks = 0 OR l.rollbacks_at > l.time_at),
            'to generate, a layout needs a sequence, and time as its highest field');
        options := options || jsonb_build_object('fields', l);
        highest := idgen_standin.ones(l.rollbacks + l.time + l.sequence);
        reached := greatest(reached, 0,
                            (past >> l.time_at << l.sequence) | idgen_standin.ones(l.sequence));
        next := reached + 1;
        EXECUTE format('GRANT UPDATE ON SEQUENCE %s TO %s', counter,
                       (SELECT nspowner::regrole FROM pg_namespace
                        WHERE nspname = 'idgen_standin'));
    END IF;
    -- A counter from a dump without data begins at START.
    EXECUTE format('ALTER SEQUENCE %s INCREMENT %s MINVALUE -1 MAXVALUE %s START %s RESTART %s',
                   counter, delta, greatest(highest, reached), least(first, highest),
                   CASE WHEN next > highest THEN 0 ELSE next END);
    IF next > highest THEN
        PERFORM setval(counter, greatest(highest, reached)::bigint);
    END IF;
    EXECUTE format('COMMENT ON SEQUENCE %s IS %L', counter, options);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.create_generator(
    kind text, name text, options jsonb, if_not_exists boolean) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    BEGIN
        EXECUTE format('CREATE SEQUENCE idgen.%I', idgen_standin.counter_name(kind, name));
    EXCEPTION WHEN duplicate_table OR unique_violation THEN
        IF if_not_exists THEN
            RAISE NOTICE '% "%" already exists, skipping', kind, name;
            RETURN;
        END IF;
        RAISE duplicate_object USING MESSAGE = format('%s "%s" already exists', kind, name);
    END;
    EXECUTE format('COMMENT ON SEQUENCE %s IS ''{}''', idgen_standin.counter(kind, name));
    PERFORM idgen_standin.define(kind, name, options, NULL);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.alter_generator(kind text, name text, changes jsonb)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (kind, name) = ('snowflake', 'default') THEN
        RAISE reserved_name USING MESSAGE = 'the default generator cannot be changed';
    END IF;
    PERFORM idgen_standin.require(
        option IN ('description', 'failover_gap') OR option = ANY (CASE kind
            WHEN 'segment'
            THEN '{step,max_value,delta,remainder,max_step,prefetch_at,cache,source}'::text[]
            ELSE '{on_clock_rollback,max_wait,max_drift,reserve_ahead,spread,cached,ring_size,
                   refill_below,refresh_after}' END),
        format('"%s" is no option that can be changed', left(option, 128)))
    FROM jsonb_object_keys(changes) option;
    PERFORM idgen_standin.define(kind, name, changes, NULL);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.drop_generator(
    kind text, name text, if_exists boolean, force boolean)
    RETURNS void LANGUAGE plpgsql
    SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    counter regclass := idgen_standin.counter(kind, name, if_exists);
    draw text := CASE kind WHEN 'segment' THEN 'segment_next' ELSE 'snowflake_nextval' END;
BEGIN
    IF counter IS NULL THEN
        RAISE NOTICE '% "%" does not exist, skipping', kind, name;
        RETURN;
    END IF;
    PERFORM idgen_standin.alter_generator(kind, name, '{}');
    IF force IS NOT TRUE AND EXISTS (
        SELECT FROM (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
                     UNION ALL SELECT pg_get_expr(typdefaultbin, 0) FROM pg_type) d (expression)
        WHERE strpos(regexp_replace(expression, '\((tag|generator) => ', '(', 'g'),
                     format('%s(''%s''::text)', draw, replace(name, '''', ''''''))) > 0)
    THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = format('cannot drop %s "%s" because a default names it', kind, name),
            HINT = 'Change that default first, or pass force => true.';
    END IF;
    EXECUTE format('DROP SEQUENCE %s', counter);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.set_right(
    kind text, name text, grantee text, may_draw boolean)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter regclass := idgen_standin.counter(kind, name);
BEGIN
    IF NOT has_sequence_privilege(counter, 'USAGE WITH GRANT OPTION') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of %s "%s"', kind, name);
    ELSIF NOT EXISTS (SELECT FROM pg_roles WHERE rolname::text = grantee) THEN
        IF lower(grantee) <> 'public' THEN
            RAISE undefined_object USING
                MESSAGE = format('role "%s" does not exist', left(grantee, 128));
        END IF;
        grantee := lower(grantee);
    END IF;
    EXECUTE format(CASE WHEN may_draw THEN 'GRANT USAGE ON SEQUENCE %s TO %I'
                        ELSE 'REVOKE USAGE ON SEQUENCE %s FROM %I' END, counter, grantee);
END $$;

--
-- Segment tags: the counter is a sequence that steps by delta.
--

CREATE OR REPLACE FUNCTION idgen_standin.next_of_tag(tag text) RETURNS bigint
    LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter regclass := idgen_standin.counter('segment', tag);
    id bigint := nextval(counter);
    options jsonb := idgen_standin.options(counter);
BEGIN
    -- Otherwise a copy with another node number would repeat the original's IDs.
    IF id % coalesce((options ->> 'delta')::bigint, 1)
       IS DISTINCT FROM idgen_standin.remainder(options) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the counter of segment "%s" does not have its remainder', tag),
            HINT = format('If that is -1, set idgen.node_id below delta. Then call '
                          'segment_alter(%L).', tag);
    END IF;
    RETURN id;
END $$;

PERFORM set_config('search_path', path, true);

CREATE OR REPLACE FUNCTION segment_next(tag text) RETURNS bigint
    LANGUAGE sql STRICT AS $$ SELECT idgen_standin.next_of_tag($1) $$;

CREATE OR REPLACE FUNCTION segment_nextval(sequence regclass) RETURNS bigint
    LANGUAGE sql STRICT AS $$ SELECT pg_catalog.nextval($1) /* idgen_standin */ $$;

CREATE OR REPLACE FUNCTION segment_currval(tag text) RETURNS bigint
    LANGUAGE sql STRICT AS $$ SELECT pg_catalog.currval(idgen_standin.counter('segment', $1)) $$;

CREATE OR REPLACE FUNCTION segment_batch(tag text, count bigint) RETURNS SETOF bigint
    LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT idgen_standin.require($2 >= 0, 'count must not be negative');
    SELECT idgen_standin.next_of_tag($1) FROM generate_series(1, $2) $$;

CREATE OR REPLACE FUNCTION segment_advance(tag text, past bigint) RETURNS void
    LANGUAGE plpgsql AS $$
BEGIN
    IF past IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'past must not be null';
    END IF;
    PERFORM idgen_standin.define('segment', tag, '{}', past);
END $$;

CREATE OR REPLACE FUNCTION segment_create(
    tag text, step bigint = 1000, start bigint = 1, max_value bigint = NULL, delta bigint = 1,
    remainder bigint = 0, max_step bigint = 1000000, prefetch_at float8 = 0.1, cache bigint = 1,
    source text = NULL, if_not_exists boolean = false, description text = NULL) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM idgen_standin.create_generator('segment', tag, to_jsonb(o), if_not_exists)
    FROM (SELECT step, start, max_value, delta, remainder, max_step, prefetch_at, cache, source,
                 description) o;
END $$;

CREATE OR REPLACE FUNCTION segment_alter(
    tag text, step bigint = NULL, max_value bigint = NULL, delta bigint = NULL,
    remainder bigint = NULL, max_step bigint = NULL, prefetch_at float8 = NULL, cache bigint = NULL,
    source text = NULL, description text = NULL) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM idgen_standin.alter_generator('segment', tag, jsonb_strip_nulls(to_jsonb(o)))
    FROM (SELECT step, max_value, delta, remainder, max_step, prefetch_at, cache, source,
                 description) o;
END $$;

CREATE OR REPLACE FUNCTION segment_set(tag text, option text, value text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM idgen_standin.alter_generator(
        'segment', $1, jsonb_build_object(lower(btrim($2) COLLATE "C"), $3));
END $$;

CREATE OR REPLACE FUNCTION segment_drop(
    tag text, if_exists boolean = false, force boolean = false) RETURNS void
    LANGUAGE sql AS $$ SELECT idgen_standin.drop_generator('segment', $1, $2, $3) $$;

CREATE OR REPLACE FUNCTION segment_grant(tag text, grantee text) RETURNS void
    LANGUAGE sql AS $$ SELECT idgen_standin.set_right('segment', $1, $2, true) $$;

CREATE OR REPLACE FUNCTION segment_revoke(tag text, grantee text) RETURNS void
    LANGUAGE sql AS $$ SELECT idgen_standin.set_right('segment', $1, $2, false) $$;

--
-- Snowflake generators
--
-- The counter holds an ID without its node: the tick above the sequence field. So a full field
-- carries into the next tick, and never wraps. When the counter is behind the clock, setval moves
-- it up. That could move it back if others drew meanwhile, so every draw holds an advisory lock.
--

SET LOCAL search_path = pg_catalog, pg_temp;

-- Those who may draw may not call setval. Anybody may call this, since it only moves a counter up
-- to the clock.
CREATE OR REPLACE FUNCTION idgen_standin.catch_up(generator text) RETURNS bigint
    LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter regclass := idgen_standin.counter('snowflake', generator);
    options jsonb := idgen_standin.options(counter);
    l idgen_standin.layout := jsonb_populate_record(NULL::idgen_standin.layout,
                                                    options -> 'fields');
    spread bigint := CASE WHEN (options ->> 'spread')::boolean IS NOT FALSE
                          THEN least(256, (1::bigint << l.sequence) / 4) ELSE 0 END;
    stamp bigint;
    present bigint;
BEGIN
    PERFORM pg_advisory_xact_lock('pg_class'::regclass::int, counter::int);
    stamp := nextval(counter);
    -- The rollbacks field stays as the extension left it.
    present := (stamp & ~idgen_standin.ones(l.time + l.sequence))
             | (idgen_standin.tick(clock_timestamp(), l) << l.sequence);
    RETURN CASE WHEN stamp >= present THEN stamp
                ELSE setval(counter, present + floor(random() * spread)::bigint) END;
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.id_of(stamp bigint, l idgen_standin.layout) RETURNS bigint
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN idgen_standin.compose(stamp >> l.sequence, coalesce(idgen_standin.node_id(), 0),
                                 stamp & idgen_standin.ones(l.sequence), l);
END $$;

CREATE OR REPLACE FUNCTION idgen_standin.layout_of(counter regclass) RETURNS idgen_standin.layout
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN jsonb_populate_record(NULL::idgen_standin.layout,
                                 idgen_standin.options(counter) -> 'fields');

CREATE OR REPLACE FUNCTION idgen_standin.next_snowflake(generator text) RETURNS bigint
    LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter regclass := idgen_standin.counter('snowflake', generator);
    l idgen_standin.layout := idgen_standin.layout_of(counter);
    -- This takes the counter's own lock, so that nobody waits for that with the advisory lock held.
    stamp bigint := pg_sequence_last_value(counter);
BEGIN
    -- Rolling the block back releases the lock, as any error or cancel does. The counter stays.
    BEGIN
        PERFORM pg_advisory_xact_lock('pg_class'::regclass::int, counter::int);
        stamp := nextval(counter);
        IF idgen_standin.field(stamp, l.time, l.sequence)
           < idgen_standin.tick(clock_timestamp(), l) THEN
            stamp := idgen_standin.catch_up(generator);
        END IF;
        RAISE SQLSTATE 'UNDO0';
    EXCEPTION
        WHEN SQLSTATE 'UNDO0' THEN NULL;
        WHEN datetime_field_overflow THEN
            RAISE sequence_generator_limit_exceeded USING MESSAGE =
                format('the present time does not fit the layout of snowflake "%s"', generator);
    END;
    RETURN idgen_standin.id_of(stamp, l);
END $$;

-- The public functions call these with the user's rights, whatever the default privileges are.
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA idgen_standin TO PUBLIC;

PERFORM set_config('search_path', path, true);

CREATE OR REPLACE FUNCTION snowflake_nextval(generator text = 'default') RETURNS bigint
    LANGUAGE sql STRICT AS $$ SELECT idgen_standin.next_snowflake($1) $$;

CREATE OR REPLACE FUNCTION snowflake_currval(generator text = 'default') RETURNS bigint
    LANGUAGE sql STRICT AS $$
    SELECT idgen_standin.id_of(pg_catalog.currval(c), idgen_standin.layout_of(c))
    FROM idgen_standin.counter('snowflake', $1) c $$;

CREATE OR REPLACE FUNCTION snowflake_batch(count bigint, generator text = 'default')
    RETURNS SETOF bigint LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT idgen_standin.require($1 >= 0, 'count must not be negative');
    SELECT idgen_standin.next_snowflake($2) FROM generate_series(1, $1) $$;

CREATE OR REPLACE FUNCTION snowflake_layout(generator text) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(idgen_standin.options(idgen_standin.counter('snowflake', $1)) ->> 'layout',
                    'default') $$;

CREATE OR REPLACE FUNCTION snowflake_advance(generator text, past bigint, force boolean = false)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l idgen_standin.layout := idgen_standin.layout_of(
        idgen_standin.counter('snowflake', generator));
BEGIN
    IF past IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'past must not be null';
    END IF;
    PERFORM idgen_standin.require(
        idgen_standin.created_at(greatest(past, 0), l) <= clock_timestamp() + interval '1 day'
        OR force, format('ID %s is more than a day ahead; pass force => true to go there', past));
    PERFORM idgen_standin.define('snowflake', generator, '{}', past);
END $$;

CREATE OR REPLACE FUNCTION snowflake_create(
    generator text, layout text = 'default', on_clock_rollback text = 'offset',
    max_wait interval = '5 s', max_drift interval = NULL, reserve_ahead interval = '1 s',
    spread boolean = true, cached boolean = false, ring_size bigint = 8, refill_below float8 = 0.5,
    refresh_after interval = '2 s', if_not_exists boolean = false, description text = NULL)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM idgen_standin.create_generator('snowflake', generator, to_jsonb(o), if_not_exists)
    FROM (SELECT layout, on_clock_rollback, max_wait, max_drift, reserve_ahead, spread, cached,
                 ring_size, refill_below, refresh_after, description) o;
END $$;

CREATE OR REPLACE FUNCTION snowflake_alter(
    generator text, on_clock_rollback text = NULL, max_wait interval = NULL,
    max_drift interval = NULL, reserve_ahead interval = NULL, spread boolean = NULL,
    cached boolean = NULL, ring_size bigint = NULL, refill_below float8 = NULL,
    refresh_after interval = NULL, description text = NULL) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM idgen_standin.alter_generator('snowflake', generator, jsonb_strip_nulls(to_jsonb(o)))
    FROM (SELECT on_clock_rollback, max_wait, max_drift, reserve_ahead, spread, cached, ring_size,
                 refill_below, refresh_after, description) o;
END $$;

CREATE OR REPLACE FUNCTION snowflake_set(generator text, option text, value text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM idgen_standin.alter_generator(
        'snowflake', $1, jsonb_build_object(lower(btrim($2) COLLATE "C"), $3));
END $$;

CREATE OR REPLACE FUNCTION snowflake_drop(
    generator text, if_exists boolean = false, force boolean = false) RETURNS void
    LANGUAGE sql AS $$ SELECT idgen_standin.drop_generator('snowflake', $1, $2, $3) $$;

CREATE OR REPLACE FUNCTION snowflake_grant(generator text, grantee text) RETURNS void
    LANGUAGE sql AS $$ SELECT idgen_standin.set_right('snowflake', $1, $2, true) $$;

CREATE OR REPLACE FUNCTION snowflake_revoke(generator text, grantee text) RETURNS void
    LANGUAGE sql AS $$ SELECT idgen_standin.set_right('snowflake', $1, $2, false) $$;

END;
END $standin$$text$;
COMMENT ON FUNCTION idgen_internal.standin IS 'the statement that makes the stand-in''s functions';

CREATE OR REPLACE FUNCTION idgen_internal.standin_names() RETURNS SETOF text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 40 SET search_path = pg_catalog, pg_temp AS $$
    SELECT m[1]
    FROM regexp_matches(idgen_internal.standin(), 'CREATE OR REPLACE FUNCTION (\w+)\(', 'g') m
$$;
COMMENT ON FUNCTION idgen_internal.standin_names IS 'the functions that the stand-in has too';

-- A connection keeps the expressions of indexes and partition keys with SQL functions inlined, so
-- it would go on calling internals of the stand-in that are gone. A rename makes it read them anew.
CREATE OR REPLACE FUNCTION idgen_internal.plan_rereading() RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE %1$s.%2$I RENAME TO %3$I; ALTER TABLE %1$s.%3$I RENAME TO %2$I',
                  relnamespace::regnamespace, relname, 'idgen_' || oid)
    FROM pg_class
    WHERE relpersistence <> 't' AND oid IN (
        SELECT objid FROM pg_depend JOIN pg_proc p ON (p.tableoid, p.oid) = (refclassid, refobjid)
        WHERE classid = 'pg_class'::regclass AND objsubid = 0 AND prosrc ~ 'idgen_standin')
    ORDER BY oid
$$;
COMMENT ON FUNCTION idgen_internal.plan_rereading IS 'statements to run before internals go';

-- once 1.0 {
-- The stand-in's functions join the extension, and the rest of this script replaces them in place,
-- so nothing that uses them has to change. Those for ULIDs have other types, and step aside.
DO $$
DECLARE
    path text := pg_catalog.current_setting('search_path');
    f record;
    statement text;
BEGIN
    IF pg_catalog.to_regnamespace('idgen_adopted') IS NULL THEN
        RETURN;
    END IF;
    SET LOCAL search_path = pg_catalog, pg_temp;
    FOR statement IN SELECT idgen_internal.plan_rereading() LOOP
        EXECUTE statement;
    END LOOP;
    FOR f IN
        SELECT p.oid::regprocedure AS name, proname, pronamespace::regnamespace AS schema,
               pronamespace = extnamespace AS is_in_place
        FROM pg_proc p, pg_extension
        WHERE proname IN (SELECT idgen_internal.standin_names()) AND prosrc ~ 'idgen_standin'
          AND extname = 'pg_idgen'
    LOOP
        IF NOT f.is_in_place THEN
            RAISE invalid_schema_name USING
                MESSAGE = format('the stand-in for pg_idgen is in schema %s', f.schema),
                HINT = format('Use CREATE EXTENSION pg_idgen SCHEMA %s.', f.schema);
        ELSIF f.proname ~ '^ulid' THEN
            EXECUTE format('ALTER FUNCTION %s SET SCHEMA idgen_standin', f.name);
        ELSE
            EXECUTE format('ALTER FUNCTION %s OWNER TO CURRENT_USER', f.name);
            EXECUTE format('ALTER EXTENSION pg_idgen ADD FUNCTION %s', f.name);
        END IF;
    END LOOP;
    PERFORM set_config('search_path', path, true);
END
$$;
-- }

-- With this support function on a draw, COPY stores rows in batches; see src/copy/twin.cpp. It is
-- only for functions that read no table of the user's and run none of the user's code.

CREATE OR REPLACE FUNCTION idgen_internal.draw_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'idgen_draw_support' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.draw_support IS
    'planner support for draws: outside a query, call them through draw_twin';

CREATE OR REPLACE FUNCTION idgen_internal.draw_twin(internal, VARIADIC "any") RETURNS "any"
    AS 'MODULE_PATHNAME', 'idgen_draw_twin' LANGUAGE c STABLE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.draw_twin IS 'calls a draw in a way that lets COPY use batches';
-- Whatever the default privileges are. The twin checks the right to call the draw.
-- once 1.2 {
GRANT EXECUTE ON FUNCTION idgen_internal.draw_twin TO PUBLIC;
-- }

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

-- The type ulid
--
-- A ulid is stored as a uuid is, and has the same order. So all but its text is the server's own
-- code for uuid, declared again in LANGUAGE internal, and the casts between the two do no work.

-- once 1.0 {
CREATE TYPE ulid;
-- }

CREATE OR REPLACE FUNCTION ulid_in(cstring) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_in(cstring) IS 'I/O';

CREATE OR REPLACE FUNCTION ulid_out(ulid) RETURNS cstring
    AS 'MODULE_PATHNAME', 'idgen_ulid_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_out(ulid) IS 'I/O';

CREATE OR REPLACE FUNCTION ulid_recv(internal) RETURNS ulid
    AS 'uuid_recv' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_recv(internal) IS 'I/O';

CREATE OR REPLACE FUNCTION ulid_send(ulid) RETURNS bytea
    AS 'uuid_send' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_send(ulid) IS 'I/O';

-- once 1.0 {
CREATE TYPE ulid (
    INPUT = ulid_in, OUTPUT = ulid_out, RECEIVE = ulid_recv, SEND = ulid_send,
    INTERNALLENGTH = 16, ALIGNMENT = char, STORAGE = plain);
-- }
COMMENT ON TYPE ulid IS '128-bit identifier that sorts by time, written as 26 characters';

-- Making and reading ULIDs

CREATE OR REPLACE FUNCTION ulid() RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION ulid() IS 'new ULID, above all earlier ones';

CREATE OR REPLACE FUNCTION ulid_random() RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_random' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION ulid_random() IS 'new ULID with all 80 bits after the time random';

CREATE OR REPLACE FUNCTION ulid_at(at timestamptz) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_at' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION ulid_at(at timestamptz) IS 'random ULID in the given millisecond';

CREATE OR REPLACE FUNCTION ulid_min(at timestamptz) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_min(at timestamptz) IS 'lowest ULID of the given millisecond';

CREATE OR REPLACE FUNCTION ulid_max(at timestamptz) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_max(at timestamptz) IS 'highest ULID of the given millisecond';

CREATE OR REPLACE FUNCTION ulid_timestamp(id ulid) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'idgen_ulid_timestamp' LANGUAGE c
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_timestamp(id ulid) IS 'time in a ULID';

-- Casts

CREATE OR REPLACE FUNCTION ulid_from_bytea(bytea) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_from_bytea' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_from_bytea(bytea) IS 'convert 16 bytes to ulid';

-- once 1.0 {
CREATE CAST (uuid AS ulid) WITHOUT FUNCTION AS ASSIGNMENT;
CREATE CAST (ulid AS uuid) WITHOUT FUNCTION AS ASSIGNMENT;
CREATE CAST (bytea AS ulid) WITH FUNCTION ulid_from_bytea(bytea);
CREATE CAST (ulid AS bytea) WITH FUNCTION ulid_send(ulid);
CREATE CAST (ulid AS timestamptz) WITH FUNCTION ulid_timestamp(ulid);
-- }

-- Comparison

CREATE OR REPLACE FUNCTION ulid_eq(ulid, ulid) RETURNS boolean
    AS 'uuid_eq' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_eq(ulid, ulid) IS 'implementation of = operator';

CREATE OR REPLACE FUNCTION ulid_ne(ulid, ulid) RETURNS boolean
    AS 'uuid_ne' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_ne(ulid, ulid) IS 'implementation of <> operator';

CREATE OR REPLACE FUNCTION ulid_lt(ulid, ulid) RETURNS boolean
    AS 'uuid_lt' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_lt(ulid, ulid) IS 'implementation of < operator';

CREATE OR REPLACE FUNCTION ulid_le(ulid, ulid) RETURNS boolean
    AS 'uuid_le' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_le(ulid, ulid) IS 'implementation of <= operator';

CREATE OR REPLACE FUNCTION ulid_gt(ulid, ulid) RETURNS boolean
    AS 'uuid_gt' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_gt(ulid, ulid) IS 'implementation of > operator';

CREATE OR REPLACE FUNCTION ulid_ge(ulid, ulid) RETURNS boolean
    AS 'uuid_ge' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_ge(ulid, ulid) IS 'implementation of >= operator';

-- once 1.0 {
CREATE OPERATOR = (
    LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_eq, COMMUTATOR = =, NEGATOR = <>,
    RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES);
COMMENT ON OPERATOR = (ulid, ulid) IS 'equal';

CREATE OPERATOR <> (
    LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_ne, COMMUTATOR = <>, NEGATOR = =,
    RESTRICT = neqsel, JOIN = neqjoinsel);
COMMENT ON OPERATOR <> (ulid, ulid) IS 'not equal';

CREATE OPERATOR < (
    LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_lt, COMMUTATOR = >, NEGATOR = >=,
    RESTRICT = scalarltsel, JOIN = scalarltjoinsel);
COMMENT ON OPERATOR < (ulid, ulid) IS 'less than';

CREATE OPERATOR <= (
    LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_le, COMMUTATOR = >=, NEGATOR = >,
    RESTRICT = scalarlesel, JOIN = scalarlejoinsel);
COMMENT ON OPERATOR <= (ulid, ulid) IS 'less than or equal';

CREATE OPERATOR > (
    LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_gt, COMMUTATOR = <, NEGATOR = <=,
    RESTRICT = scalargtsel, JOIN = scalargtjoinsel);
COMMENT ON OPERATOR > (ulid, ulid) IS 'greater than';

CREATE OPERATOR >= (
    LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_ge, COMMUTATOR = <=, NEGATOR = <,
    RESTRICT = scalargesel, JOIN = scalargejoinsel);
COMMENT ON OPERATOR >= (ulid, ulid) IS 'greater than or equal';
-- }

CREATE OR REPLACE FUNCTION ulid_smaller(ulid, ulid) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_smaller' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_smaller(ulid, ulid) IS 'smaller of two';

CREATE OR REPLACE FUNCTION ulid_larger(ulid, ulid) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_larger' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_larger(ulid, ulid) IS 'larger of two';

CREATE OR REPLACE AGGREGATE min(ulid) (
    SFUNC = ulid_smaller, STYPE = ulid, COMBINEFUNC = ulid_smaller, SORTOP = <, PARALLEL = SAFE);
COMMENT ON AGGREGATE min(ulid) IS 'lowest of all input values';

CREATE OR REPLACE AGGREGATE max(ulid) (
    SFUNC = ulid_larger, STYPE = ulid, COMBINEFUNC = ulid_larger, SORTOP = >, PARALLEL = SAFE);
COMMENT ON AGGREGATE max(ulid) IS 'highest of all input values';

-- Indexes

CREATE OR REPLACE FUNCTION ulid_cmp(ulid, ulid) RETURNS int
    AS 'uuid_cmp' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_cmp(ulid, ulid) IS 'less-equal-greater';

CREATE OR REPLACE FUNCTION ulid_sortsupport(internal) RETURNS void
    AS 'uuid_sortsupport' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_sortsupport(internal) IS 'sort support, with abbreviated keys';

-- once 1.0 {
CREATE OPERATOR CLASS ulid_ops DEFAULT FOR TYPE ulid USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 ulid_cmp(ulid, ulid),
    FUNCTION 2 ulid_sortsupport(internal),
    FUNCTION 4 btequalimage(oid);  -- allows deduplication

-- Skip scans arrived in 18.
DO $$
BEGIN
    IF pg_catalog.current_setting('server_version_num')::int >= 180000 THEN
        CREATE FUNCTION ulid_skipsupport(internal) RETURNS void
            AS 'uuid_skipsupport' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
        COMMENT ON FUNCTION ulid_skipsupport(internal) IS 'skip support';
        ALTER OPERATOR FAMILY ulid_ops USING btree
            ADD FUNCTION 6 (ulid, ulid) ulid_skipsupport(internal);
    END IF;
END
$$;
-- }

CREATE OR REPLACE FUNCTION ulid_hash(ulid) RETURNS int
    AS 'uuid_hash' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_hash(ulid) IS 'hash';

CREATE OR REPLACE FUNCTION ulid_hash_extended(ulid, bigint) RETURNS bigint
    AS 'uuid_hash_extended' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_hash_extended(ulid, bigint) IS 'hash with a seed';

-- once 1.0 {
CREATE OPERATOR CLASS ulid_ops DEFAULT FOR TYPE ulid USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 ulid_hash(ulid),
    FUNCTION 2 ulid_hash_extended(ulid, bigint);

CREATE OPERATOR CLASS ulid_minmax_ops DEFAULT FOR TYPE ulid USING brin AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 brin_minmax_opcinfo(internal),
    FUNCTION 2 brin_minmax_add_value(internal, internal, internal, internal),
    FUNCTION 3 brin_minmax_consistent(internal, internal, internal),
    FUNCTION 4 brin_minmax_union(internal, internal, internal);

CREATE OPERATOR CLASS ulid_minmax_multi_ops FOR TYPE ulid USING brin AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 brin_minmax_multi_opcinfo(internal),
    FUNCTION 2 brin_minmax_multi_add_value(internal, internal, internal, internal),
    FUNCTION 3 brin_minmax_multi_consistent(internal, internal, internal, int),
    FUNCTION 4 brin_minmax_multi_union(internal, internal, internal),
    FUNCTION 5 brin_minmax_multi_options(internal),
    FUNCTION 11 brin_minmax_multi_distance_uuid(internal, internal);

CREATE OPERATOR CLASS ulid_bloom_ops FOR TYPE ulid USING brin AS
    OPERATOR 1 =,
    FUNCTION 1 brin_bloom_opcinfo(internal),
    FUNCTION 2 brin_bloom_add_value(internal, internal, internal, internal),
    FUNCTION 3 brin_bloom_consistent(internal, internal, internal, int),
    FUNCTION 4 brin_bloom_union(internal, internal, internal),
    FUNCTION 5 brin_bloom_options(internal),
    FUNCTION 11 ulid_hash(ulid);
-- }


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

--
-- Segments
--

-- once 1.0 {
CREATE TABLE idgen.segments (
    biz_tag     text COLLATE "C" PRIMARY KEY,
    step        bigint NOT NULL,
    start       bigint NOT NULL,
    max_value   bigint,
    delta       bigint NOT NULL,
    remainder   bigint NOT NULL,
    max_step    bigint NOT NULL,
    prefetch_at float8 NOT NULL,
    cache       bigint NOT NULL,
    source      text,
    description text
);
COMMENT ON TABLE idgen.segments IS 'definitions of segment tags';
SELECT pg_catalog.pg_extension_config_dump(
    'idgen.segments', 'WHERE idgen.counter(''segment'', biz_tag) IS NOT NULL');

-- Anybody may insert, as a restore does, and the trigger lets only the counter's owner through.
GRANT SELECT, INSERT ON idgen.segments TO PUBLIC;
-- }

-- once 1.1 {
ALTER TABLE idgen.segments ADD failover_gap bigint;
-- }

CREATE OR REPLACE TRIGGER store BEFORE INSERT OR UPDATE ON idgen.segments
    FOR EACH ROW EXECUTE FUNCTION idgen_internal.store_definition();
ALTER TABLE idgen.segments ENABLE ALWAYS TRIGGER store;

CREATE OR REPLACE FUNCTION @extschema@.segment_create(
    tag text, step bigint = 1000, start bigint = 1, max_value bigint = NULL, delta bigint = 1,
    remainder bigint = 0, max_step bigint = 1000000, prefetch_at float8 = 0.1, cache bigint = 1,
    source text = NULL, if_not_exists boolean = false, description text = NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_create(
    text, bigint, bigint, bigint, bigint, bigint, bigint, float8, bigint, text, boolean, text) IS
    'create a segment tag';

CREATE OR REPLACE FUNCTION @extschema@.segment_alter(
    tag text, step bigint = NULL, max_value bigint = NULL, delta bigint = NULL,
    remainder bigint = NULL, max_step bigint = NULL, prefetch_at float8 = NULL, cache bigint = NULL,
    source text = NULL, description text = NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_alter(
    text, bigint, bigint, bigint, bigint, bigint, float8, bigint, text, text) IS
    'change the given options of a segment tag';

CREATE OR REPLACE FUNCTION @extschema@.segment_set(tag text, option text, value text)
    RETURNS void AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_set(text, text, text) IS
    'set an option of a segment tag, or with null reset it';

CREATE OR REPLACE FUNCTION @extschema@.segment_drop(
    tag text, if_exists boolean = false, force boolean = false) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_drop(text, boolean, boolean) IS
    'drop a segment tag and its counter';

CREATE OR REPLACE FUNCTION @extschema@.segment_grant(tag text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_grant(text, text) IS
    'let a role, or public, draw from a segment tag';

CREATE OR REPLACE FUNCTION @extschema@.segment_revoke(tag text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_revoke(text, text) IS
    'take away the right to draw from a segment tag';

CREATE OR REPLACE FUNCTION @extschema@.segment_next(tag text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION @extschema@.segment_next(text) IS 'next ID of a segment tag';

CREATE OR REPLACE FUNCTION @extschema@.segment_nextval(sequence regclass) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION @extschema@.segment_nextval(regclass) IS
    'nextval, but never the same value again after a crash or a failover';

CREATE OR REPLACE FUNCTION @extschema@.segment_currval(tag text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_currval(text) IS
    'last ID that this connection drew from a segment tag';

CREATE OR REPLACE FUNCTION @extschema@.segment_batch(tag text, count bigint) RETURNS SETOF bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_batch(text, bigint) IS 'next IDs of a segment tag';

CREATE OR REPLACE FUNCTION @extschema@.segment_reserve(
    tag text, count bigint, above bigint = NULL,
    OUT first_id bigint, OUT last_id bigint, OUT delta bigint)
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_reserve(text, bigint, bigint) IS
    'durable range of IDs for a client or another server';

CREATE OR REPLACE FUNCTION @extschema@.segment_advance(tag text, past bigint) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_advance(text, bigint) IS
    'make every later ID of a segment tag come above this one';

CREATE OR REPLACE VIEW idgen.segment_definitions AS
SELECT d.biz_tag, d.step, d.start, d.max_value, d.delta, d.remainder, d.max_step, d.prefetch_at,
       d.cache, d.source, d.description, e.counter, d.failover_gap
FROM idgen_internal.definitions(NULL::idgen.segments) e, LATERAL (SELECT (e.definition).*) d;
COMMENT ON VIEW idgen.segment_definitions IS
    'segment tags in effect, with those whose rows a schema-only dump left out';

CREATE OR REPLACE FUNCTION idgen_internal.sequences(
    OUT name text, OUT counter regclass, OUT obstacle text) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_sequences' LANGUAGE c STABLE PARALLEL RESTRICTED ROWS 100;
COMMENT ON FUNCTION idgen_internal.sequences IS
    'the sequences that segment_nextval has drawn from, or that a default passes to it';

CREATE OR REPLACE FUNCTION idgen_internal.segment_state(
    tag text, kind text = 'segment',
    OUT max_id bigint, OUT current_step bigint, OUT update_time timestamptz,
    OUT current_first bigint, OUT current_last bigint, OUT next_first bigint, OUT next_last bigint,
    OUT ids_left bigint, OUT refills bigint, OUT stalls bigint, OUT last_id bigint,
    OUT source_error text, OUT node_id bigint)
    AS 'MODULE_PATHNAME', 'idgen_segment_state' LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen_internal.segment_state IS 'live columns of idgen.segment_status';

CREATE OR REPLACE VIEW idgen.segment_status AS
SELECT d.biz_tag, d.counter, s.max_id, d.step, coalesce(s.current_step, d.step) AS current_step,
       d.delta, d.remainder, d.description, s.update_time,
       s.current_first, s.current_last, s.next_first, s.next_last, s.ids_left, s.refills, s.stalls,
       CASE WHEN s.last_id >= limits.max_value - coalesce(unusable, 0) THEN 1
            WHEN s.last_id < d.start THEN 0
            ELSE (s.last_id::numeric - d.start + 1)::float8
                 / (limits.max_value - d.start + 1)::float8
       END AS share_used,
       d.source, s.source_error,
       f.gap_ids AS failover_gap, f.last_skip_at, f.last_skip_from, f.last_skip_to, d.kind
FROM (SELECT 'segment' AS kind, biz_tag, counter, step, start, max_value, delta, remainder,
             description, source
      FROM idgen.segment_definitions
      UNION ALL
      SELECT 'sequence', name, counter, 1, greatest(seqmin, 0), seqmax, seqincrement, NULL,
             NULL, NULL
      FROM idgen_internal.sequences() JOIN pg_catalog.pg_sequence ON seqrelid = counter
      WHERE obstacle IS NULL) d,
     idgen_internal.segment_state(d.biz_tag, d.kind) s,
     idgen_internal.failover_state(d.kind, d.biz_tag) f,
     LATERAL (SELECT coalesce(d.max_value, 9223372036854775807)::numeric AS max_value,
                     CASE d.remainder WHEN -1 THEN s.node_id
                                      ELSE coalesce(d.remainder,
                                                    s.last_id) END AS remainder) limits,
     -- The numbers at the top of the range that lack the remainder.
     mod(limits.max_value - limits.remainder + d.delta, nullif(d.delta, 0)::numeric) unusable;
COMMENT ON VIEW idgen.segment_status IS
    'the counter, ring and refills of each segment tag, and each sequence behind segment_nextval';

-- once 1.0 {
GRANT SELECT ON idgen.segment_definitions, idgen.segment_status TO PUBLIC;
-- }


--
-- The clock of Snowflake generators and node registries
--

CREATE OR REPLACE FUNCTION idgen_internal.steady_clock(OUT now timestamptz, OUT jump interval)
    AS 'MODULE_PATHNAME', 'idgen_steady_clock' LANGUAGE c VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.steady_clock IS
    'the time without any jump above idgen.max_clock_jump, and the size of that jump';

CREATE OR REPLACE FUNCTION idgen_internal.accept_clock() RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_accept_clock' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.accept_clock IS
    'let Snowflake generators in all databases follow the clock after a jump';
-- once 1.1 {
REVOKE EXECUTE ON FUNCTION idgen_internal.accept_clock FROM PUBLIC;
-- }
--
-- Snowflake
--

-- once 1.0 {
CREATE TABLE idgen.snowflakes (
    generator         text COLLATE "C" PRIMARY KEY,
    layout            text NOT NULL,
    on_clock_rollback text NOT NULL,
    max_wait          interval NOT NULL,
    max_drift         interval,
    reserve_ahead     interval NOT NULL,
    spread            boolean NOT NULL,
    cached            boolean NOT NULL,
    ring_size         bigint NOT NULL,
    refill_below      float8 NOT NULL,
    refresh_after     interval NOT NULL,
    description       text
);
COMMENT ON TABLE idgen.snowflakes IS 'definitions of Snowflake generators, other than default';
SELECT pg_catalog.pg_extension_config_dump(
    'idgen.snowflakes', 'WHERE idgen.counter(''snowflake'', generator) IS NOT NULL');
GRANT SELECT, INSERT ON idgen.snowflakes TO PUBLIC;
-- }

-- once 1.1 {
ALTER TABLE idgen.snowflakes ADD failover_gap interval;
-- }

CREATE OR REPLACE TRIGGER store BEFORE INSERT OR UPDATE ON idgen.snowflakes
    FOR EACH ROW EXECUTE FUNCTION idgen_internal.store_definition();
ALTER TABLE idgen.snowflakes ENABLE ALWAYS TRIGGER store;

-- once 1.0 {
CREATE SEQUENCE idgen.snow_default MINVALUE 0 START 1;
COMMENT ON SEQUENCE idgen.snow_default IS 'counter of the default Snowflake generator';
SELECT pg_catalog.pg_extension_config_dump('idgen.snow_default', '');
GRANT USAGE ON SEQUENCE idgen.snow_default TO PUBLIC;
-- So that a database's owner can dump and restore it.
GRANT SELECT, UPDATE ON SEQUENCE idgen.snow_default TO pg_database_owner;
SELECT idgen_internal.stamp_counter('snowflake', 'default');
-- }

CREATE OR REPLACE FUNCTION @extschema@.snowflake_create(
    generator text, layout text = 'default', on_clock_rollback text = 'offset',
    max_wait interval = '5 s', max_drift interval = NULL, reserve_ahead interval = '1 s',
    spread boolean = true, cached boolean = false, ring_size bigint = 8, refill_below float8 = 0.5,
    refresh_after interval = '2 s', if_not_exists boolean = false, description text = NULL)
    RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_create(
    text, text, text, interval, interval, interval, boolean, boolean, bigint, float8, interval,
    boolean, text) IS 'create a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_alter(
    generator text, on_clock_rollback text = NULL, max_wait interval = NULL,
    max_drift interval = NULL, reserve_ahead interval = NULL, spread boolean = NULL,
    cached boolean = NULL, ring_size bigint = NULL, refill_below float8 = NULL,
    refresh_after interval = NULL, description text = NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_alter(
    text, text, interval, interval, interval, boolean, boolean, bigint, float8, interval, text) IS
    'change the given options of a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_set(generator text, option text, value text)
    RETURNS void AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_set(text, text, text) IS
    'set an option of a Snowflake generator, or with null reset it';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_drop(
    generator text, if_exists boolean = false, force boolean = false) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_drop(text, boolean, boolean) IS
    'drop a Snowflake generator and its counter';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_grant(generator text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_grant(text, text) IS
    'let a role, or public, draw from a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_revoke(generator text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_revoke(text, text) IS
    'take away the right to draw from a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextval(generator text = 'default') RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE
    SUPPORT idgen_internal.draw_support;
COMMENT ON FUNCTION @extschema@.snowflake_nextval(text) IS 'next ID of a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_currval(generator text = 'default') RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_currval(text) IS
    'last ID that this connection drew from a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_batch(
    count bigint, generator text = 'default') RETURNS SETOF bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_batch(bigint, text) IS
    'next IDs of a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(
    generator text, past bigint, force boolean = false) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_advance(text, bigint, boolean) IS
    'make every later ID of a Snowflake generator come above this one';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout(generator text) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_layout(text) IS 'layout of a Snowflake generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_decode(
    id bigint, layout text = 'default', OUT created_at timestamptz, OUT node int,
    OUT datacenter int, OUT worker int, OUT sequence int, OUT rollbacks int)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_decode(bigint, text) IS 'fields of a Snowflake ID';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_compose(
    created_at timestamptz, node bigint, sequence bigint = 0, layout text = 'default')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_compose(timestamptz, bigint, bigint, text) IS
    'Snowflake ID with these fields';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_timestamp(
    id bigint, layout text = 'default') RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_timestamp(bigint, text) IS 'time in a Snowflake ID';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(at timestamptz, layout text = 'default')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_min(timestamptz, text) IS
    'lowest Snowflake ID of the tick that holds this time';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_max(at timestamptz, layout text = 'default')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_max(timestamptz, text) IS
    'highest Snowflake ID of the tick that holds this time';

CREATE OR REPLACE VIEW idgen.snowflake_definitions AS
SELECT d.generator, d.layout, d.on_clock_rollback, d.max_wait, d.max_drift, d.reserve_ahead,
       d.spread, d.cached, d.ring_size, d.refill_below, d.refresh_after, d.description, e.counter,
       d.failover_gap
FROM idgen_internal.definitions(NULL::idgen.snowflakes) e, LATERAL (SELECT (e.definition).*) d;
COMMENT ON VIEW idgen.snowflake_definitions IS
    'Snowflake generators in effect, with default and those whose rows a schema-only dump left out';

CREATE OR REPLACE FUNCTION idgen_internal.snowflake_state(
    definition idgen.snowflake_definitions, OUT node int, OUT expires_at timestamptz,
    OUT mark bigint, OUT lead interval, OUT rollbacks bigint, OUT waits bigint,
    OUT ring_fill bigint)
    AS 'MODULE_PATHNAME', 'idgen_snowflake_state' LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen_internal.snowflake_state IS 'live columns of idgen.snowflake_status';

CREATE OR REPLACE VIEW idgen.snowflake_status AS
SELECT d.generator, d.layout, d.counter, s.node, s.expires_at, s.mark, s.lead, s.rollbacks, s.waits,
       s.ring_fill, f.gap_time AS failover_gap, f.last_skip_at, f.last_skip_from, f.last_skip_to
FROM idgen.snowflake_definitions d, idgen_internal.snowflake_state(d) s,
     idgen_internal.failover_state('snowflake', d.generator) f;
COMMENT ON VIEW idgen.snowflake_status IS 'each Snowflake generator''s lead, rollbacks and waits';

-- once 1.0 {
GRANT SELECT ON idgen.snowflake_definitions, idgen.snowflake_status TO PUBLIC;
-- }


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

--
-- Protected sequences
--

CREATE OR REPLACE FUNCTION idgen.protect_sequences(enable boolean = true) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_protect_sequences' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.protect_sequences IS
    'make every sequence of this database skip its gap after a promotion, a restore or a copy';

CREATE OR REPLACE FUNCTION idgen_internal.protection(OUT is_on boolean, OUT is_preloaded boolean)
    AS 'MODULE_PATHNAME', 'idgen_protection' LANGUAGE c STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen_internal.protection IS 'are sequences protected, and can they be?';

CREATE OR REPLACE FUNCTION idgen_internal.sweep_sequences() RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_sweep_sequences' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.sweep_sequences IS 'make the protected sequences'' due skips';

CREATE OR REPLACE FUNCTION idgen_internal.other_protected_sequences(
    OUT name text, OUT counter regclass, OUT past bigint) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_other_protected_sequences'
    LANGUAGE c STABLE PARALLEL RESTRICTED ROWS 10;
COMMENT ON FUNCTION idgen_internal.other_protected_sequences IS
    'the protected sequences that descend or are negative, and so are no generators';

CREATE OR REPLACE FUNCTION idgen_internal.move_other_sequence(sequence regclass, past bigint)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'idgen_move_other_sequence' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.move_other_sequence IS
    'move a plain sequence past a value, or with null by its gap';

-- An identity's sequence depends on its column, and a default on its sequence. Deparsing a default
-- would lock its table, so the stored form says whether it is a bare nextval() under casts.
CREATE OR REPLACE FUNCTION idgen_internal.plain_columns()
    RETURNS TABLE (sequence oid, relid oid, attnum int)
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 1000 SET search_path = pg_catalog, pg_temp AS $$
    SELECT objid, refobjid, refobjsubid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
    WHERE (classid, refclassid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, 'i')
    UNION ALL
    SELECT refobjid, adrelid, adnum
    FROM pg_depend JOIN pg_attrdef d ON d.oid = objid JOIN pg_sequence ON seqrelid = refobjid
    WHERE (classid, refclassid) = ('pg_attrdef'::regclass, 'pg_class'::regclass)
      AND adbin::text ~ (SELECT format(
          '^({(FUNCEXPR [^{]*:funcformat [12]|COERCETODOMAIN) [^{]*)*{FUNCEXPR :funcid %s [^{]*'
          '{CONST [^{]*$', 'nextval'::regproc::oid))
$$;
COMMENT ON FUNCTION idgen_internal.plain_columns IS 'the serial and identity columns';
--
-- Series
--

-- once 1.1 {
CREATE TABLE idgen.series (
    name        text COLLATE "C" PRIMARY KEY,
    format      text,
    period      text,
    time_zone   text NOT NULL,
    start       bigint NOT NULL,
    description text,
    lineage     text,
    year_starts text,
    max_value   bigint
);
SELECT pg_catalog.pg_extension_config_dump(
    'idgen.series', 'WHERE idgen.counter(''series'', name) IS NOT NULL');

-- Anybody may insert, as a restore does, and the trigger lets only the series' owner through.
GRANT SELECT, INSERT ON idgen.series TO PUBLIC;
-- }
COMMENT ON TABLE idgen.series IS 'definitions of series';

CREATE OR REPLACE TRIGGER store BEFORE INSERT OR UPDATE ON idgen.series
    FOR EACH ROW EXECUTE FUNCTION idgen_internal.store_definition();
ALTER TABLE idgen.series ENABLE ALWAYS TRIGGER store;

CREATE OR REPLACE FUNCTION @extschema@.series_create(
    name text, format text = NULL, period text = NULL, time_zone text = 'UTC', start bigint = 1,
    if_not_exists boolean = false, description text = NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.series_create(text, text, text, text, bigint, boolean, text) IS
    'create a series';

CREATE OR REPLACE FUNCTION @extschema@.series_set(name text, option text, value text)
    RETURNS void AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.series_set(text, text, text) IS
    'set an option of a series, or with null reset it';

CREATE OR REPLACE FUNCTION @extschema@.series_grant(name text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.series_grant(text, text) IS
    'let a role, or public, draw from a series';

CREATE OR REPLACE FUNCTION @extschema@.series_revoke(name text, grantee text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.series_revoke(text, text) IS
    'take away the right to draw from a series';

CREATE OR REPLACE FUNCTION @extschema@.series_next(
    name text, scope text = '', at timestamptz = now()) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.series_next(text, text, timestamptz) IS
    'next number of a scope of a series, in the period that holds this time';

CREATE OR REPLACE FUNCTION @extschema@.series_next_text(
    name text, scope text = '', at timestamptz = now()) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.series_next_text(text, text, timestamptz) IS
    'next number of a scope of a series, in the format of that series';

CREATE OR REPLACE FUNCTION @extschema@.series_advance(
    name text, past bigint, scope text = '', at timestamptz = now()) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.series_advance(text, bigint, text, timestamptz) IS
    'make every later number of one scope and period come above this one';

CREATE OR REPLACE FUNCTION idgen.format_id(
    format text, n bigint, at timestamptz = now(), scope text = '', time_zone text = 'UTC')
    RETURNS text AS 'MODULE_PATHNAME', 'idgen_format_id' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.format_id(text, bigint, timestamptz, text, text) IS
    'a number in a format such as INV-{YYYY}-{N:4}';

-- A date or timestamp would be cast in the connection's zone, so each of those functions takes them
-- as they are. There the time has no default, or a call without it would be ambiguous, and so a
-- call that names it and leaves out the scope needs a form of its own.
DO $$
DECLARE
    f record;
    signature text;
BEGIN
    FOR f IN
        SELECT * FROM unnest('{date,timestamp}'::text[]) local_time, (VALUES
            ('series_next', 'name text', 'name', 'bigint'),
            ('series_next_text', 'name text', 'name', 'text'),
            ('series_advance', 'name text, past bigint', 'name, past', 'void'))
            v (name, parameters, arguments, result)
    LOOP
        signature := format('%s.%s(%s, scope text, at %s)',
                            '@extschema@', f.name, f.parameters, f.local_time);
        EXECUTE format($f$CREATE OR REPLACE FUNCTION %s RETURNS %s
                          AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE$f$,
                       signature, f.result);
        EXECUTE format('COMMENT ON FUNCTION %s IS %L',
                       signature, f.name || ', for a time in the zone of the series');
        signature := format('%s.%s(%s, at %s)', '@extschema@', f.name, f.parameters, f.local_time);
        EXECUTE format($f$CREATE OR REPLACE FUNCTION %s RETURNS %s
                          LANGUAGE sql VOLATILE PARALLEL UNSAFE
                          RETURN %s.%s(%s, ''::text, at)$f$,
                       signature, f.result, '@extschema@', f.name, f.arguments);
        EXECUTE format('COMMENT ON FUNCTION %s IS %L',
                       signature, f.name || ', for a time in the zone of the series, and no scope');
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION idgen.format_id(
    format text, n bigint, at date, scope text = '', time_zone text = 'UTC')
    RETURNS text AS 'MODULE_PATHNAME', 'idgen_format_id' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.format_id(text, bigint, date, text, text) IS
    'a number in a format, with this date';

CREATE OR REPLACE FUNCTION idgen.format_id(
    format text, n bigint, at timestamp, scope text = '', time_zone text = 'UTC')
    RETURNS text AS 'MODULE_PATHNAME', 'idgen_format_id' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.format_id(text, bigint, timestamp, text, text) IS
    'a number in a format, with the date of this local time';

CREATE OR REPLACE FUNCTION idgen.luhn_valid(value text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_luhn_valid' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.luhn_valid IS 'is the last digit the check digit of those before it?';

-- Users' dumps name the trigger functions here and in the next file, so they are not internal.
CREATE OR REPLACE FUNCTION idgen.series_raise_count() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_series_raise_count' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.series_raise_count IS
    'trigger of the table of a series: turns the owner''s INSERT into an advance';

CREATE OR REPLACE VIEW idgen.series_definitions AS
SELECT d.name, d.format, d.period, d.time_zone, d.start, d.description, e.counter AS counts,
       d.year_starts, d.max_value
FROM idgen_internal.definitions(NULL::idgen.series) e, LATERAL (SELECT (e.definition).*) d;
COMMENT ON VIEW idgen.series_definitions IS
    'series in effect, with those whose rows a schema-only dump left out';

CREATE OR REPLACE FUNCTION idgen_internal.series_counts(
    name text, OUT scope text, OUT period_start date, OUT last_number bigint) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_series_counts' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen_internal.series_counts IS
    'the counts of a series, with this transaction''s draws';

CREATE OR REPLACE FUNCTION idgen_internal.series_rules(
    name text, OUT first_number bigint, OUT highest_number bigint, OUT present_period date,
    OUT ambiguity text)
    AS 'MODULE_PATHNAME', 'idgen_series_rules' LANGUAGE c STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen_internal.series_rules IS 'what follows from the options of a series';

CREATE OR REPLACE VIEW idgen.series_status AS
SELECT d.name, c.scope, nullif(c.period_start, '-infinity') AS period_start, c.last_number
FROM idgen.series_definitions d LEFT JOIN idgen_internal.series_counts(d.name) c ON true;
COMMENT ON VIEW idgen.series_status IS 'the last number of each series, scope and period';

-- once 1.1 {
GRANT SELECT ON idgen.series_definitions, idgen.series_status TO PUBLIC;
-- }

--
-- Columns that a series fills. src/kinds/series/triggers.h describes their triggers.
--

CREATE OR REPLACE FUNCTION idgen.series_fill() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_series_fill' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.series_fill IS 'trigger of an attached column: draws its number';

CREATE OR REPLACE FUNCTION idgen.series_row_stored() RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_series_row_stored' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.series_row_stored IS
    'condition of a trigger of an attached column: notes that the number was used';

CREATE OR REPLACE FUNCTION idgen.series_row_renumbered() RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_series_row_renumbered' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.series_row_renumbered IS
    'condition of a trigger of a column that 1.1 attached: notes that the number was changed';

CREATE OR REPLACE FUNCTION idgen_internal.series_number_column(trigger_id oid) RETURNS smallint
    AS 'MODULE_PATHNAME', 'idgen_series_number_column' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.series_number_column IS 'the column that this trigger fills';

CREATE OR REPLACE VIEW idgen_internal.series_attachments AS
SELECT t.name, t.tgrelid::regclass AS relation, a.attname AS column_name, t.trigger_name,
       t.is_inherited
FROM (SELECT convert_from(substr(tgargs, 1, position('\x00' IN tgargs) - 1),
                          getdatabaseencoding()) COLLATE "C" AS name,
             tgrelid, regexp_replace(tgname, '_(stored|kept)$', '')::name AS trigger_name,
             bool_or(tgparentid <> 0) AS is_inherited,
             CASE WHEN count(*) = CASE WHEN min(tgnargs) = 1 THEN 3 ELSE 2 END
                  THEN max(coalesce(tgattr[0], idgen_internal.series_number_column(oid)))
             END AS attnum
      FROM pg_catalog.pg_trigger WHERE tgfoid = 'idgen.series_fill()'::regprocedure AND tgnargs > 0
      GROUP BY 1, 2, 3) t
JOIN pg_catalog.pg_class c ON c.oid = t.tgrelid AND NOT pg_is_other_temp_schema(c.relnamespace)
LEFT JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (t.tgrelid, t.attnum);
COMMENT ON VIEW idgen_internal.series_attachments IS
    'attached columns; the column is null if it or its trigger was dropped';
-- once 1.1 {
GRANT SELECT ON idgen_internal.series_attachments TO PUBLIC;
-- }

CREATE OR REPLACE FUNCTION @extschema@.series_attach(
    name text, table_name regclass, column_name text,
    scope_column name = NULL, time_column name = NULL, scope_columns name[] = NULL,
    label_column name = NULL, only_when text = NULL, order_by text = NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION
    @extschema@.series_attach(text, regclass, text, name, name, name[], name, text, text) IS
    'fill a column from a series, in each row that should have a number';

-- Grants in users' dumps name this signature. The type of column_name decides between the two.
CREATE OR REPLACE FUNCTION @extschema@.series_attach(
    name text, table_name regclass, column_name name,
    scope_column name = NULL, time_column name = NULL) RETURNS void
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
    RETURN @extschema@.series_attach(name, table_name, column_name::text, scope_column, time_column,
                                     NULL::name[], NULL::name, NULL::text, NULL::text);
COMMENT ON FUNCTION @extschema@.series_attach(text, regclass, name, name, name) IS
    'series_attach, for a column_name of type name';

CREATE OR REPLACE FUNCTION idgen_internal.series_alter_table() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'idgen_series_alter_table' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_alter_table IS
    'explain why an attached column keeps its type, and count the rows of a new partition';

-- once 1.2 {
CREATE EVENT TRIGGER idgen_series_column ON ddl_command_start WHEN TAG IN ('ALTER TABLE')
    EXECUTE FUNCTION idgen_internal.series_alter_table();
CREATE EVENT TRIGGER idgen_series_partition ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
    EXECUTE FUNCTION idgen_internal.series_alter_table();
-- }

CREATE OR REPLACE FUNCTION @extschema@.series_detach(
    name text, table_name regclass, column_name name = NULL) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    trigger_name text;
BEGIN
    PERFORM idgen_internal.require_arguments(
        jsonb_build_object('name', name, 'table_name', table_name));
    FOR trigger_name IN
        SELECT t.tgname FROM idgen_internal.series_attachments a
        JOIN pg_trigger t ON t.tgrelid = a.relation AND t.tgname::text IN (
            a.trigger_name::text, a.trigger_name || '_stored', a.trigger_name || '_kept')
        WHERE (a.name, a.relation) = (series_detach.name, table_name)
          AND (a.column_name = series_detach.column_name) IS NOT FALSE
    LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', trigger_name, table_name);
    END LOOP;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format(
            '%s is not attached to %s', idgen_internal.describe('series', name),
            concat_ws('.', table_name, quote_ident(column_name)));
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.series_detach(text, regclass, name) IS
    'stop filling a column, or all columns of a table, from a series';

CREATE OR REPLACE FUNCTION idgen_internal.drop_series(name text, if_exists boolean, force boolean)
    RETURNS void AS 'MODULE_PATHNAME', 'idgen_series_drop' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.drop_series IS 'drop a series, even if it is attached';

CREATE OR REPLACE FUNCTION @extschema@.series_drop(
    name text, if_exists boolean = false, force boolean = false) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    existed boolean := idgen.counter('series', name) IS NOT NULL;
    attached regclass;
BEGIN
    -- The drop comes first, since its lock waits for a series_attach() that is under way.
    PERFORM idgen_internal.drop_series(name, if_exists, force);
    SELECT a.relation INTO attached FROM idgen_internal.series_attachments a
    WHERE a.name = series_drop.name AND NOT a.is_inherited AND existed AND NOT force;
    IF FOUND THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = format('cannot drop %s because it is attached to table %s',
                             idgen_internal.describe('series', name), attached),
            HINT = 'Call series_detach() first, or pass force => true.';
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.series_drop(text, boolean, boolean) IS
    'drop a series and its counts';

--
-- The generators of every kind
--

CREATE OR REPLACE VIEW idgen.generators AS
SELECT g.kind, g.name, g.counter, pg_get_userbyid(c.relowner) AS owner, g.description
FROM (SELECT 'segment' AS kind, biz_tag AS name, counter, description FROM idgen.segment_definitions
      UNION ALL
      SELECT 'sequence', name, counter, obj_description(counter, 'pg_class')
      FROM idgen_internal.sequences() WHERE obstacle IS NULL
      UNION ALL
      SELECT 'snowflake', generator, counter, description FROM idgen.snowflake_definitions
      UNION ALL
      SELECT 'series', name, counts, description FROM idgen.series_definitions) g
LEFT JOIN pg_catalog.pg_class c ON c.oid = g.counter;
COMMENT ON VIEW idgen.generators IS 'every generator, with its kind, counter and owner';
-- once 1.1 {
GRANT SELECT ON idgen.generators TO PUBLIC;
-- }

--
-- Settled IDs
--

CREATE OR REPLACE FUNCTION @extschema@.segment_settled(tag text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION @extschema@.segment_settled(text) IS
    'highest ID of a tag up to which no row can still appear that this statement cannot see';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_settled(generator text = 'default') RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION @extschema@.snowflake_settled(text) IS
    'highest ID of a generator up to which no row can still appear that this statement cannot see';

CREATE OR REPLACE FUNCTION @extschema@.sequence_settled(sequence regclass) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION @extschema@.sequence_settled(regclass) IS
    'highest value of a sequence up to which no row can still appear that this statement misses';

CREATE OR REPLACE FUNCTION idgen_internal.writers(
    kind text, name text, OUT bound bigint, OUT pid int, OUT prepared_xid xid,
    OUT since timestamptz)
    RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_writers' LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED ROWS 1;
COMMENT ON FUNCTION idgen_internal.writers IS 'the open transactions that drew from a generator';

CREATE OR REPLACE VIEW idgen.writers AS
SELECT g.kind, g.name, w.bound, coalesce(w.since, p.prepared) AS since, w.pid,
       coalesce(w.prepared_xid, a.backend_xid) AS transaction, p.gid
FROM idgen.generators g
CROSS JOIN idgen_internal.writers(g.kind, g.name) w
LEFT JOIN pg_catalog.pg_stat_activity a ON a.pid = w.pid
LEFT JOIN pg_catalog.pg_prepared_xacts p ON p.transaction = w.prepared_xid
WHERE g.kind IN ('segment', 'snowflake');
COMMENT ON VIEW idgen.writers IS 'the open transactions that hold settled IDs back, and since when';
-- once 1.1 {
GRANT SELECT ON idgen.writers TO PUBLIC;
-- }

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

--
-- The node registry: a member's side
--

CREATE OR REPLACE FUNCTION idgen_internal.registry_nodes(
    OUT node int, OUT name text, OUT assignment text, OUT live boolean,
    OUT last_report timestamptz, OUT horizon timestamptz) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_registry_nodes' LANGUAGE c VOLATILE PARALLEL RESTRICTED ROWS 10;
COMMENT ON FUNCTION idgen_internal.registry_nodes IS 'rows of idgen.nodes';

CREATE OR REPLACE VIEW idgen.nodes AS
SELECT node, name, assignment, live, last_report, horizon FROM idgen_internal.registry_nodes();
COMMENT ON VIEW idgen.nodes IS 'node numbers in this server''s registry, and their holders';
-- once 1.0 {
GRANT SELECT ON idgen.nodes TO PUBLIC;
-- }

CREATE OR REPLACE FUNCTION idgen.node_release(name text) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_node_release' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.node_release IS 'free the node number of a server that is gone for good';
-- once 1.0 {
REVOKE EXECUTE ON FUNCTION idgen.node_release FROM PUBLIC;
-- }

CREATE OR REPLACE FUNCTION idgen.registry_status(
    OUT state text, OUT problem text, OUT clock_skew interval, OUT last_report timestamptz)
    AS 'MODULE_PATHNAME', 'idgen_registry_status' LANGUAGE c VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen.registry_status IS
    'how this server stands with its node registry; all null if it has none';

--
-- The node registry: a hub's side
--
-- Members of any release call these functions, with times in microseconds since 1970. They run with
-- the member's rights, which must include INSERT and UPDATE on the table.
--

-- once 1.0 {
CREATE TABLE idgen.node_records (
    node         int PRIMARY KEY CHECK (node >= 0),
    name         text COLLATE "C" NOT NULL,
    assignment   text NOT NULL,
    last_report  timestamptz NOT NULL,
    horizon      timestamptz NOT NULL,
    holder       bigint NOT NULL,
    place        bigint NOT NULL,
    steady_since timestamptz NOT NULL,
    version      bigint NOT NULL,
    written_at   timestamptz NOT NULL,
    -- The holder is live while this process has the advisory lock of this session.
    pid          int,
    session      int
);
COMMENT ON TABLE idgen.node_records IS 'node numbers of the servers that have this hub as registry';
SELECT pg_catalog.pg_extension_config_dump('idgen.node_records', '');
GRANT SELECT ON idgen.node_records TO PUBLIC;
-- So that a database's owner can restore it, and admit members.
GRANT INSERT, UPDATE ON idgen.node_records TO pg_database_owner WITH GRANT OPTION;
-- }

CREATE OR REPLACE FUNCTION idgen.registry_attach(session int, timeout_ms int) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pg_is_in_recovery() THEN
        RAISE 'the hub is a standby' USING ERRCODE = 'read_only_sql_transaction';
    END IF;
    -- A horizon that was acknowledged must outlive a crash or a failover of the hub.
    IF current_setting('synchronous_commit') IN ('off', 'local') THEN
        SET synchronous_commit = on;
    END IF;
    SET default_transaction_isolation = 'read committed';
    -- The kernel would keep the connection of a frozen member open.
    PERFORM set_config('idle_session_timeout', timeout_ms::text, false);
    -- A member soon gives up and connects again, which a backend that waits would never notice.
    SET lock_timeout = '3 s';
    PERFORM pg_advisory_lock_shared(x'69646765'::int, session);
END
$$;
COMMENT ON FUNCTION idgen.registry_attach IS 'begin a member''s session with this hub';

CREATE OR REPLACE FUNCTION idgen.registry_read(
    own int, OUT clock bigint, OUT number int, OUT version bigint, OUT written_at bigint,
    OUT is_live boolean, OUT name text, OUT assignment text, OUT holder bigint, OUT place bigint,
    OUT last_report bigint, OUT steady_since bigint, OUT horizon bigint) RETURNS SETOF record
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH sessions AS MATERIALIZED (
        SELECT pid, objid::bigint AS session FROM pg_locks
        WHERE locktype = 'advisory' AND classid = x'69646765'::int::oid AND objsubid = 2 AND granted
    ), records AS (
        SELECT r.*, ((r.pid, r.session) IN (TABLE sessions)) IS TRUE AS is_live
        FROM idgen.node_records r
    )
    SELECT extract(epoch FROM hub.now) * 1000000, r.node, r.version,
           extract(epoch FROM r.written_at) * 1000000, r.is_live, r.name, r.assignment, r.holder,
           r.place, extract(epoch FROM r.last_report) * 1000000,
           extract(epoch FROM r.steady_since) * 1000000, extract(epoch FROM r.horizon) * 1000000
    FROM idgen_internal.steady_clock() hub
    LEFT JOIN records r ON own IS NULL OR r.is_live OR r.node = own
    ORDER BY r.node
$$;
COMMENT ON FUNCTION idgen.registry_read IS
    'this hub''s clock, with all records or else the live ones and the member''s own';

-- In two parts, since an interval is multiplied in floating point.
CREATE OR REPLACE FUNCTION idgen_internal.registry_time(microseconds bigint) RETURNS timestamptz
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN timestamptz 'epoch' + microseconds / 1000000 * interval '1 s'
                               + microseconds % 1000000 * interval '1 us';
COMMENT ON FUNCTION idgen_internal.registry_time IS 'instant so many microseconds after 1970';

CREATE OR REPLACE FUNCTION idgen.registry_write(
    number int, seen_version bigint, session int, name text, assignment text, holder bigint,
    place bigint, last_report bigint, steady_since bigint, horizon bigint) RETURNS boolean
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    fresh idgen.node_records := ROW(
        number, name, assignment, idgen_internal.registry_time(last_report),
        idgen_internal.registry_time(horizon),
        holder, place, idgen_internal.registry_time(steady_since), coalesce(seen_version, 0) + 1,
        (idgen_internal.steady_clock()).now,
        CASE WHEN session IS NOT NULL THEN pg_backend_pid() END, session);
BEGIN
    IF seen_version IS NULL THEN
        INSERT INTO idgen.node_records SELECT fresh.* ON CONFLICT DO NOTHING;
    ELSE
        UPDATE idgen.node_records r
        SET (node, name, assignment, last_report, horizon, holder, place, steady_since, version,
             written_at, pid, session) = ROW(fresh.*)
        WHERE r.node = number AND r.version = seen_version;
    END IF;
    RETURN FOUND;
END
$$;
COMMENT ON FUNCTION idgen.registry_write IS
    'add a member''s record, or replace the version that it saw; false if another came first';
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

-- Masked UUIDs. Like all that takes a key, these are STABLE.

CREATE OR REPLACE FUNCTION @extschema@.uuid_mask(id uuid, key text) RETURNS uuid
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.uuid_mask(uuid, text) IS
    'a version 7 UUID as one of version 4, permuted by FF1 under a masking key';

CREATE OR REPLACE FUNCTION @extschema@.uuid_unmask(id uuid, key text) RETURNS uuid
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.uuid_unmask(uuid, text) IS 'the inverse of uuid_mask';


--
-- What the administration functions need to know of Citus
--
-- Only PL/pgSQL may name Citus' objects, since it looks them up when it runs.
--

CREATE OR REPLACE FUNCTION idgen_internal.citus_group() RETURNS int
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_local_group') IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT groupid FROM pg_catalog.pg_dist_local_group);
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_group IS '0 on the coordinator, and null without Citus';

CREATE OR REPLACE FUNCTION idgen_internal.is_citus_table(relation regclass) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_partition') IS NULL THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM pg_catalog.pg_dist_partition WHERE logicalrelid = relation);
END
$$;
COMMENT ON FUNCTION idgen_internal.is_citus_table IS 'is it a distributed or reference table?';

-- The planner evaluates the expressions of indexes, checks, statistics and partition keys, and a
-- query may cast a column. Defaults and triggers play no part in a read.
CREATE OR REPLACE FUNCTION idgen_internal.has_untrusted_code(tables text[]) RETURNS boolean
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET jit = off
BEGIN ATOMIC
    WITH RECURSIVE parts(catalog, id) AS (
        SELECT 'pg_catalog.pg_class'::regclass::oid, to_regclass(name)::oid FROM unnest(tables) name
        UNION
        SELECT next.* FROM parts, LATERAL (
            SELECT classid, objid FROM pg_catalog.pg_depend
            WHERE (refclassid, refobjid) = (catalog, id) AND catalog <> 'pg_proc'::regclass
              AND (classid = 'pg_cast'::regclass
                   OR deptype <> 'n' AND classid IN (
                       'pg_class'::regclass, 'pg_constraint'::regclass,
                       'pg_statistic_ext'::regclass))
            UNION ALL
            SELECT refclassid, refobjid FROM pg_catalog.pg_depend
            WHERE (classid, objid) = (catalog, id)
              AND refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass, 'pg_type'::regclass)
        ) next)
    SELECT EXISTS (SELECT FROM parts JOIN pg_catalog.pg_proc p ON p.oid = id
                   WHERE catalog = 'pg_proc'::regclass
                     AND NOT pg_has_role(p.proowner, current_user, 'USAGE'));
END;
COMMENT ON FUNCTION idgen_internal.has_untrusted_code IS
    'could reading these tables call a function whose owner lacks the caller''s rights?';

-- To read as the owner, Citus logs in to the workers as that role, who may have no right to, and
-- does not see the caller's transaction there. So we do that only for a table with code to fear.
CREATE OR REPLACE FUNCTION idgen_internal.is_read_as_caller(relation regclass) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables text[];
BEGIN
    IF NOT idgen_internal.is_citus_table(relation) THEN
        RETURN false;
    END IF;
    tables := relation::text || ARRAY(
        SELECT shard_name(relation, shardid) FROM pg_dist_shard WHERE logicalrelid = relation);
    -- An owner can also give an index to a shard alone.
    RETURN NOT idgen_internal.has_untrusted_code(tables) AND NOT EXISTS (
        SELECT FROM run_command_on_workers(
            format('SELECT idgen_internal.has_untrusted_code(%L)', tables))
        WHERE NOT success OR result <> 'f');
END
$$;
COMMENT ON FUNCTION idgen_internal.is_read_as_caller IS
    'is it a Citus table that the caller can safely read in place of its owner?';

-- Citus gives each node 48 bits of a table's sequence. An advance past a value that a later node
-- has stored would take this node's sequence into that node's part.
CREATE OR REPLACE FUNCTION idgen_internal.highest_own_id(kind text, relation regclass)
    RETURNS bigint LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN kind = 'sequence' AND idgen_internal.is_citus_table(relation)
                THEN (idgen_internal.citus_group() + 1)::bigint << 48
                ELSE 9223372036854775807 END;
COMMENT ON FUNCTION idgen_internal.highest_own_id IS
    'the highest value in a table that this node''s generator could ever give';

CREATE OR REPLACE FUNCTION idgen_internal.run_on_this_node(statement text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET citus.enable_ddl_propagation = off AS $$
BEGIN
    EXECUTE statement;
END
$$;
COMMENT ON FUNCTION idgen_internal.run_on_this_node IS
    'run a statement that would otherwise lock a sequence against highest_on_workers()';

-- Each worker draws from its own copy of a bigint sequence. It is asked through another connection,
-- which would wait for ever for a lock of the caller's transaction.
CREATE OR REPLACE FUNCTION idgen_internal.highest_on_workers(relation regclass, sequence regclass)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    answer record;
    highest bigint;
BEGIN
    IF NOT idgen_internal.is_citus_table(relation)
       OR (SELECT seqtypid FROM pg_sequence WHERE seqrelid = sequence) <> 'int8'::regtype THEN
        RETURN NULL;
    END IF;
    FOR answer IN SELECT * FROM run_command_on_workers(format(
        'SELECT pg_catalog.pg_sequence_last_value(pg_catalog.to_regclass(%L)) '
        'FROM pg_catalog.set_config(''lock_timeout'', ''5 s'', true)', sequence))
    LOOP
        IF NOT answer.success THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('could not read sequence %s on worker %s:%s',
                                 sequence, answer.nodename, answer.nodeport),
                DETAIL = answer.result,
                HINT = 'If this transaction has altered the sequence or its owner, commit first.';
        END IF;
        highest := greatest(highest, nullif(answer.result, '')::bigint);
    END LOOP;
    RETURN highest;
END
$$;
COMMENT ON FUNCTION idgen_internal.highest_on_workers IS
    'the highest value that a table''s sequence has given on any Citus worker';

-- Citus cannot change the type of a column that uses or owns a sequence, nor disown a sequence.
CREATE OR REPLACE FUNCTION idgen_internal.plan_citus_widening(target pg_attribute)
    RETURNS SETOF text LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT statement FROM unnest(ARRAY[
        format('ALTER TABLE %s ALTER COLUMN %I DROP DEFAULT',
               (target).attrelid::regclass, (target).attname),
        'DROP SEQUENCE ' || pg_get_serial_sequence((target).attrelid::regclass::text,
                                                   (target).attname)]) statement
    WHERE statement IS NOT NULL AND idgen_internal.is_citus_table((target).attrelid::regclass);
END;
COMMENT ON FUNCTION idgen_internal.plan_citus_widening IS
    'statements that must come before a column of a Citus table is widened';

--
-- What the administration functions share
--
-- They all run with the caller's rights and a pinned search_path. Others may create functions in
-- schema idgen and in the extension's schema, so every call of a function there passes exactly the
-- declared types, which no overload can match better. That rules out polymorphic ones.
--

CREATE OR REPLACE FUNCTION idgen_internal.require_arguments(arguments jsonb) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    missing text := (SELECT min(key) FROM jsonb_each_text(arguments) WHERE value IS NULL);
BEGIN
    IF missing IS NOT NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = format('%s must not be null', missing);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_arguments IS 'refuse a null argument by its name';

CREATE OR REPLACE FUNCTION idgen_internal.shorten(value text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN length(value) > 128 THEN left(value, 128) || '...' ELSE value END;
COMMENT ON FUNCTION idgen_internal.shorten IS 'a user''s text, cut to fit in a message';

CREATE OR REPLACE FUNCTION idgen_internal.owns(relation regclass) RETURNS boolean
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN (SELECT pg_has_role(relowner, 'USAGE') FROM pg_catalog.pg_class WHERE oid = relation);
COMMENT ON FUNCTION idgen_internal.owns IS 'does the caller have the rights of the owner?';

CREATE OR REPLACE FUNCTION idgen_internal.may_advance(counter regclass) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_may_advance' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.may_advance IS 'may the caller advance this generator?';

CREATE OR REPLACE FUNCTION idgen_internal.table_family(root regclass) RETURNS SETOF oid
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 10
BEGIN ATOMIC
    WITH RECURSIVE family(relid) AS (
        SELECT root::oid
        UNION
        -- Asking first spares a table with no children a pass over pg_inherits.
        SELECT inhrelid FROM family JOIN pg_catalog.pg_inherits ON inhparent = relid
        WHERE (SELECT relhassubclass FROM pg_catalog.pg_class WHERE oid = root))
    SELECT relid FROM family;
END;
COMMENT ON FUNCTION idgen_internal.table_family IS 'a table with all its partitions or children';

CREATE OR REPLACE FUNCTION idgen_internal.query_as_owner(
    relation regclass, query text, as_caller boolean = false) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'idgen_query_as_owner' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.query_as_owner IS
    'run a query as a table''s owner, for a caller who may SET ROLE to that owner';

-- One table at a time, since a partition may have another owner than its parent. Rolling each query
-- back releases its locks, for the lock table has no room for all tables of a large database.
CREATE OR REPLACE FUNCTION idgen_internal.query_each(tables oid[], query text)
    RETURNS SETOF bigint[]
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE ROWS 10
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation regclass;
    answer bigint[];
BEGIN
    FOREACH relation IN ARRAY tables LOOP
        CONTINUE WHEN (SELECT pg_is_other_temp_schema(relnamespace) FROM pg_class
                       WHERE oid = relation);
        answer := NULL;
        BEGIN
            answer := idgen_internal.query_as_owner(
                relation, format('WITH source AS (TABLE ONLY %s) %s', relation, query),
                idgen_internal.is_read_as_caller(relation));
            RAISE SQLSTATE 'UNDO0';
        EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
            RETURN NEXT answer;
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.query_each IS
    'run a query on each table, under the name "source", as that table''s owner';

CREATE OR REPLACE FUNCTION idgen_internal.highest_of_type(type_id oid, modifier int) RETURNS numeric
    AS 'MODULE_PATHNAME', 'idgen_highest_of_type' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.highest_of_type IS
    'the highest whole number of a type or domain, or null if it has no such limit';

CREATE OR REPLACE FUNCTION idgen_internal.invert_default(
    expression pg_node_tree, column_name name,
    OUT id_expression text, OUT is_permuted boolean, OUT capacity float8)
    AS 'MODULE_PATHNAME', 'idgen_invert_default' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.invert_default IS
    'SQL that recovers the drawn ID from a column with this default, and how many IDs fit it';

CREATE OR REPLACE VIEW idgen_internal.filled_columns AS
WITH draws AS MATERIALIZED (
    SELECT DISTINCT d.classid, d.objid, d.objsubid, d.kind, d.name, d.is_whole AND
           d.own_name <> 'short_code' AS holds_id
    FROM idgen_internal.defaults() d
    WHERE d.kind <> 'key'
      AND d.own_name IN ('segment_next', 'segment_nextval', 'snowflake_nextval', 'short_code')),
columns AS (
    SELECT d.objid AS relid, d.objsubid AS attnum, d.kind, d.name, d.holds_id,
           e.adbin AS expression
    FROM draws d JOIN pg_catalog.pg_attrdef e ON (e.adrelid, e.adnum) = (d.objid, d.objsubid)
    WHERE d.classid = 'pg_catalog.pg_class'::regclass
    UNION ALL
    SELECT a.attrelid, a.attnum, d.kind, d.name, d.holds_id, t.typdefaultbin
    FROM draws d
    JOIN pg_catalog.pg_type t ON t.oid = d.objid
    JOIN pg_catalog.pg_attribute a ON a.atttypid = t.oid AND NOT a.atthasdef
    JOIN pg_catalog.pg_class r ON r.oid = a.attrelid AND r.relkind <> 'v'
    WHERE d.classid = 'pg_catalog.pg_type'::regclass)
SELECT c.kind, c.name, c.relid::regclass AS relation, a.attname AS column_name,
       a.atttypid AS type_id, a.atttypmod AS type_modifier, c.holds_id,
       i.id_expression, i.is_permuted, i.capacity
FROM columns c
JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (c.relid, c.attnum)
JOIN pg_catalog.pg_class r ON r.oid = c.relid
CROSS JOIN idgen_internal.invert_default(c.expression, a.attname) i
WHERE r.relkind IN ('r', 'p', 'f', 'v') AND NOT pg_is_other_temp_schema(r.relnamespace)
UNION ALL
SELECT 'sequence', s.name, c.relid::regclass, a.attname, a.atttypid, a.atttypmod, true,
       quote_ident(a.attname) COLLATE "default", false,
       (idgen_internal.highest_of_type(a.atttypid, a.atttypmod) + 1)::float8
FROM idgen_internal.plain_columns() c
JOIN idgen_internal.sequences() s ON s.counter::oid = c.sequence AND s.obstacle IS NULL
JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (c.relid, c.attnum)
JOIN pg_catalog.pg_class r ON r.oid = c.relid AND r.relkind IN ('r', 'p')
WHERE (SELECT is_on FROM idgen_internal.protection())
  AND NOT pg_is_other_temp_schema(r.relnamespace);
COMMENT ON VIEW idgen_internal.filled_columns IS
    'columns whose own default, or whose domain''s, draws from a generator or protected sequence';
-- once 1.1 {
GRANT SELECT ON idgen_internal.filled_columns TO PUBLIC;
-- }

CREATE OR REPLACE FUNCTION idgen_internal.highest_that_fits(filled idgen_internal.filled_columns)
    RETURNS float8
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN greatest(1, least(1e19, (filled).capacity - 1));
COMMENT ON FUNCTION idgen_internal.highest_that_fits IS
    'the highest ID that a column''s type, mask or short code can hold';

-- Someone who may not advance a generator can still find that there is no need to.
CREATE OR REPLACE FUNCTION idgen_internal.require_passed(kind text, name text, past bigint)
    RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF past <= idgen_internal.passed_id(kind, name) THEN
        RETURN;
    END IF;
    RAISE insufficient_privilege USING MESSAGE =
        format('must be owner of %s to advance it past %s', idgen_internal.describe(kind, name),
               past);
END
$$;
COMMENT ON FUNCTION idgen_internal.require_passed IS
    'refuse unless the generator is already past this ID';

--
-- Plain sequences on several servers
--

CREATE OR REPLACE FUNCTION idgen.interleave(sequence regclass, delta bigint, remainder bigint)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    options pg_sequence;
    direction int;
    next_value numeric;
    start_value numeric;
BEGIN
    PERFORM idgen_internal.require_arguments(
        jsonb_build_object('sequence', sequence, 'delta', delta, 'remainder', remainder));
    IF delta < 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('delta must be at least 1: %s', delta);
    ELSIF remainder NOT BETWEEN 0 AND delta - 1 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('remainder must be between 0 and %s: %s', delta - 1, remainder);
    END IF;

    SELECT * INTO options FROM pg_sequence WHERE seqrelid = sequence;
    IF NOT FOUND THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a sequence', sequence),
            HINT = 'pg_get_serial_sequence() finds that of a serial or identity column.';
    ELSIF (SELECT relnamespace FROM pg_class WHERE oid = sequence) = 'idgen'::regnamespace THEN
        RAISE wrong_object_type USING
            MESSAGE = format('%s is the counter of a generator', sequence),
            HINT = 'Give a tag its delta and remainder with segment_alter().';
    ELSIF options.seqcycle THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('sequence %s cycles, which would change its remainder', sequence),
            HINT = format('Run ALTER SEQUENCE %s NO CYCLE first.', sequence);
    END IF;

    -- First, because its lock keeps nextval() out between our reading and the restart. It also
    -- makes other connections discard the values that they have cached.
    direction := sign(options.seqincrement);
    EXECUTE format('ALTER SEQUENCE %s INCREMENT %s', sequence, direction * delta);
    EXECUTE format('SELECT last_value::numeric + $1 * is_called::int FROM %s', sequence)
        INTO next_value USING direction;

    -- The nearest value with the remainder, going in the sequence's direction.
    next_value := next_value
        + direction * mod(mod(direction * (remainder - next_value), delta) + delta, delta);
    IF next_value NOT BETWEEN options.seqmin AND options.seqmax THEN
        RAISE sequence_generator_limit_exceeded USING MESSAGE = format(
            'sequence %s has no value left with remainder %s of %s', sequence, remainder, delta);
    END IF;
    -- TRUNCATE ... RESTART IDENTITY goes back to the start, so that needs the remainder too.
    start_value := next_value - direction * delta
        * div(greatest(direction * (next_value - options.seqstart), 0), delta);
    EXECUTE format('ALTER SEQUENCE %s START %s RESTART %s', sequence, start_value, next_value);
    RETURN next_value;
END
$$;
COMMENT ON FUNCTION idgen.interleave IS
    'make a plain sequence yield only one remainder, beyond all it has given; returns its next';

--
-- How far each sequence and generator has come
--

-- Reading one of these would wait for the transaction that is dropping it.
CREATE OR REPLACE FUNCTION idgen_internal.locked_counters() RETURNS SETOF oid
    LANGUAGE sql VOLATILE PARALLEL RESTRICTED ROWS 10
BEGIN ATOMIC
    SELECT relation FROM pg_catalog.pg_locks
    WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock'
      AND pid IS DISTINCT FROM pg_backend_pid()
      AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database());
END;
COMMENT ON FUNCTION idgen_internal.locked_counters IS 'relations that others have locked';

CREATE OR REPLACE FUNCTION idgen_internal.counter_position(
    counter regclass,
    OUT is_hidden boolean, OUT last_value bigint, OUT is_called boolean, OUT daily_use bigint)
    AS 'MODULE_PATHNAME', 'idgen_counter_position' LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen_internal.counter_position IS
    'a sequence''s value and draws in a day, or that the caller may not see them';

CREATE OR REPLACE FUNCTION idgen_internal.id_at(layout text, expires_at timestamptz, at timestamptz)
    RETURNS bigint
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN @extschema@.snowflake_max(
        least(greatest(at, @extschema@.snowflake_timestamp(0::bigint, layout)),
              expires_at - interval '1 microsecond'), layout);
COMMENT ON FUNCTION idgen_internal.id_at IS 'the highest Snowflake ID that the clock gives by then';

CREATE OR REPLACE FUNCTION idgen_internal.snowflake_position(
    definition idgen.snowflake_definitions, OUT last_value bigint, OUT mark bigint,
    OUT last_id bigint, OUT foreseen bigint)
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    state record;
BEGIN
    state := idgen_internal.snowflake_state(definition);
    mark := state.mark;
    last_value := idgen_internal.id_at(
        definition.layout, state.expires_at,
        (idgen_internal.steady_clock()).now + coalesce(state.lead, '0 s'));
    last_id := CASE WHEN isfinite(state.expires_at)
                    THEN idgen_internal.id_at(definition.layout, state.expires_at, state.expires_at)
                    ELSE 9223372036854775807 END;
    foreseen := idgen_internal.id_at(definition.layout, state.expires_at, now() + '1000 years');
EXCEPTION WHEN data_exception THEN
    NULL;  -- check_snowflake() reports a spoiled definition
END
$$;
COMMENT ON FUNCTION idgen_internal.snowflake_position IS
    'a Snowflake generator''s ID now, its mark, its layout''s last ID, and its ID in 1000 years';

-- A sequence that waits at the lowest bigint has passed a value that is none.
CREATE OR REPLACE FUNCTION idgen_internal.as_bigint(value numeric) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN value BETWEEN -9223372036854775808 AND 9223372036854775807
                THEN value::bigint END;
COMMENT ON FUNCTION idgen_internal.as_bigint IS 'a position as a bigint, or null if it is none';

CREATE OR REPLACE FUNCTION idgen_internal.has_value_up_to(
    bound numeric, last_value numeric, increment numeric, remainder numeric) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN sign(increment) * (bound - last_value) > coalesce(
        mod(mod(sign(increment) * (bound - remainder), nullif(increment, 0)) + abs(increment),
            nullif(increment, 0)), 0);
COMMENT ON FUNCTION idgen_internal.has_value_up_to IS
    'will a counter give a value after its last one, and not beyond this bound?';

-- A counter runs by "increment" from "first_value" to "end_value", and its values leave the same
-- remainder as "remainder" does. It has passed "last_value", and a restart would take it to
-- "reserved". Those two are null if the caller may not see them, or if reading them would wait.
CREATE OR REPLACE FUNCTION idgen_internal.counter_positions()
    RETURNS TABLE (kind text, name text, counter regclass, is_hidden boolean, last_value numeric,
                   reserved numeric, increment numeric, remainder numeric, first_value numeric,
                   end_value numeric, end_name text, cycles boolean, daily_use numeric, layout text,
                   foreseen bigint)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET enable_nestloop = off SET jit = off
BEGIN ATOMIC
    WITH counters AS MATERIALIZED (
        SELECT seqrelid, seqstart, seqincrement, seqmin, seqmax, seqcycle, nspname, relname, p.*
        FROM pg_catalog.pg_sequence s
        JOIN pg_catalog.pg_class c ON c.oid = s.seqrelid
        JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace,
             idgen_internal.counter_position(
                 CASE WHEN s.seqrelid NOT IN (SELECT idgen_internal.locked_counters())
                      THEN s.seqrelid END) p
        WHERE NOT pg_is_other_temp_schema(c.relnamespace))
    SELECT 'sequence', format('%I.%I', nspname, relname) COLLATE "default", seqrelid, is_hidden,
           passed, passed, seqincrement, last_value,
           -- A MINVALUE far below zero is no part of the way from a start above it.
           CASE WHEN is_restarted THEN seqmin
                WHEN seqincrement > 0 THEN greatest(seqmin, least(seqstart, 0))
                ELSE least(seqmax, greatest(seqstart, 0)) END,
           CASE WHEN is_restarted THEN seqstart - 1
                WHEN seqincrement > 0 THEN seqmax ELSE seqmin END,
           CASE WHEN is_restarted THEN 'the sequence''s start, from which it would repeat'
                WHEN seqincrement > 0 THEN 'the sequence''s maximum'
                ELSE 'the sequence''s minimum' END,
           seqcycle, daily_use * abs(seqincrement::numeric), NULL, NULL::bigint
    FROM counters, LATERAL (
        SELECT last_value - CASE WHEN is_called THEN 0 ELSE sign(seqincrement::numeric) END,
               -- The usual first aid for a full key is to restart it below zero.
               seqincrement > 0 AND last_value < 0 AND seqstart >= 0) derived(passed, is_restarted)
    WHERE nspname <> 'idgen'
    UNION ALL
    SELECT 'segment', d.biz_tag, d.counter, c.is_hidden, s.last_id, s.max_id, d.delta,
           CASE d.remainder WHEN -1 THEN s.node_id ELSE d.remainder END, d.start,
           coalesce(d.max_value, 9223372036854775807), 'the tag''s maximum', false,
           c.daily_use * d.delta::numeric, NULL, NULL
    FROM idgen.segment_definitions d JOIN counters c ON c.seqrelid = d.counter::oid,
         idgen_internal.segment_state(CASE WHEN NOT c.is_hidden THEN d.biz_tag END) s
    UNION ALL
    SELECT 'snowflake', d.generator, d.counter, c.is_hidden, s.last_value,
           greatest(s.last_value, s.mark), 1, 0, 0, s.last_id, 'the end of the layout', false, NULL,
           d.layout, s.foreseen
    FROM idgen.snowflake_definitions d JOIN counters c ON c.seqrelid = d.counter::oid,
         idgen_internal.snowflake_position(CASE WHEN c.is_hidden IS NOT NULL THEN d END) s;
END;
COMMENT ON FUNCTION idgen_internal.counter_positions IS
    'the range and position of every sequence, tag and Snowflake generator';

--
-- Taking over from Leaf, TinyID and CosId
--

-- Spellings are compared by their letters and digits, so "BIZ_TAG", "Biz Tag" and "bizTag" are one.
CREATE OR REPLACE FUNCTION idgen_internal.import_column(
    from_table regclass, wanted text, is_required boolean)
    RETURNS text
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    names text[];
    expression text;
    -- In other encodings these numbers are letters, or parts of letters.
    space text :=
        CASE getdatabaseencoding() WHEN 'UTF8' THEN '[\s\u00a0\u3000\ufeff]' ELSE '\s' END;
BEGIN
    SELECT array_agg(quote_ident(attname) ORDER BY attnum),
           min(format(CASE coalesce(nullif(t.typbasetype, 0), t.oid)
                          WHEN 'numeric'::regtype THEN 'trim_scale(%I)::text'
                          WHEN 'bytea'::regtype THEN 'convert_from(%I, ''UTF8'')'
                          ELSE '%I::text' END, attname))
    INTO names, expression
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = from_table AND attnum > 0
      AND regexp_replace(lower(attname COLLATE "C"), '[\s_\u00a0\ufeff"`-]', '', 'g')
          = replace(wanted, '_', '');
    IF cardinality(names) > 1 THEN
        RAISE ambiguous_column USING
            MESSAGE = format('%s has more than one column "%s"', from_table, wanted),
            DETAIL = format('They are %s.', array_to_string(names, ' and '));
    ELSIF names IS NULL AND is_required THEN
        RAISE undefined_column USING MESSAGE = format('%s has no column "%s"', from_table, wanted),
            HINT = 'Format leaf needs biz_tag, max_id and step. '
                   'Format tinyid needs biz_type, max_id, step, delta and remainder. '
                   'Format cosid needs name and last_max_id.';
    END IF;
    -- Without the space around it, and null if nothing else is there.
    RETURN 'nullif(regexp_replace(' || expression || ' COLLATE "C", '
        || quote_literal(format('^%1$s+|%1$s+$', space)) || ', '''', ''g''), '''')';
END
$$;
COMMENT ON FUNCTION idgen_internal.import_column IS
    'SQL that reads a column of an imported table as text, or null if it is absent';

-- An exponent is refused: a spreadsheet or a floating-point type has dropped digits by then.
CREATE OR REPLACE FUNCTION idgen_internal.import_number(
    tag text, column_name text, value text, lowest int)
    RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits text := CASE
        WHEN length(value) > 100 THEN NULL
        WHEN value ~ '^[0-9]{1,3}([, ''\u00a0\u202f][0-9]{3})+$|^[0-9]{1,3}(\.[0-9]{3}){2,}$'
            THEN regexp_replace(value, '[^0-9]', '', 'g')
        WHEN value ~ '^[0-9]{1,3}\.000$' THEN NULL  -- one, or one thousand?
        ELSE substring(value FROM '^([-+]?[0-9]+)(?:[.,]0*)?$') END;
    problem text := format('invalid %s for "%s": %s', column_name, idgen_internal.shorten(tag),
                           coalesce(idgen_internal.shorten(value), 'null'));
BEGIN
    IF value IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = problem;
    ELSIF digits IS NULL THEN
        RAISE invalid_text_representation USING MESSAGE = problem,
            DETAIL = 'It must be a whole number, with all its digits written out.';
    ELSIF digits::numeric < lowest THEN
        RAISE invalid_parameter_value USING MESSAGE = problem,
            DETAIL = format('It must be at least %s.', lowest);
    ELSIF digits::numeric > 9223372036854775807 THEN
        RAISE numeric_value_out_of_range USING MESSAGE = problem,
            DETAIL = 'It is out of range for type bigint.';
    END IF;
    RETURN digits;
END
$$;
COMMENT ON FUNCTION idgen_internal.import_number IS 'a number in an imported table';

-- The table is read once, since a foreign one may be in use. Row security would hide tags.
CREATE OR REPLACE FUNCTION idgen_internal.import_rows(
    from_table regclass, system text, new_delta bigint, new_remainder bigint)
    RETURNS TABLE (tag text, last_id bigint, step bigint, delta bigint, remainder bigint,
                   description text)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET row_security = off SET extra_float_digits = 1 AS $$
DECLARE
    tag_column text :=
        CASE system WHEN 'leaf' THEN 'biz_tag' WHEN 'tinyid' THEN 'biz_type' ELSE 'name' END;
    id_column text := CASE system WHEN 'cosid' THEN 'last_max_id' ELSE 'max_id' END;
    given record;
BEGIN
    FOR given IN EXECUTE format(
        'SELECT %s AS tag, %s AS max_id, %s AS step, %s AS delta, %s AS remainder, '
        '%s AS description FROM %s',
        idgen_internal.import_column(from_table, tag_column, true),
        idgen_internal.import_column(from_table, id_column, true),
        CASE system WHEN 'cosid' THEN 'NULL::text'
                    ELSE idgen_internal.import_column(from_table, 'step', true) END,
        CASE WHEN system <> 'tinyid' OR new_delta IS NOT NULL THEN '''1''::text'
             ELSE idgen_internal.import_column(from_table, 'delta', true) END,
        CASE WHEN system <> 'tinyid' OR new_remainder IS NOT NULL THEN '''0''::text'
             ELSE idgen_internal.import_column(from_table, 'remainder', true) END,
        coalesce(idgen_internal.import_column(from_table, 'description', false),
                 idgen_internal.import_column(from_table, 'desc', false), 'NULL::text'),
        from_table)
    LOOP
        CONTINUE WHEN coalesce(given.tag, given.max_id, given.step) IS NULL;  -- a blank line
        IF given.tag IS NULL THEN
            RAISE null_value_not_allowed USING
                MESSAGE = format('%s has a row with no %s', from_table, tag_column),
                DETAIL = format('Its %s is %s.', id_column,
                                coalesce(idgen_internal.shorten(given.max_id), 'null'));
        END IF;
        tag := given.tag;
        description := given.description;
        -- Leaf stores the first ID not yet reserved, and the others the last one reserved.
        last_id := idgen_internal.import_number(tag, id_column, given.max_id, 0)
                   - (system = 'leaf')::int;
        -- CosId keeps its step in the application, so the tag gets the default.
        step := CASE system WHEN 'cosid' THEN 1000
                            ELSE idgen_internal.import_number(tag, 'step', given.step, 1) END;
        delta := coalesce(new_delta, idgen_internal.import_number(tag, 'delta', given.delta, 1));
        remainder :=
            coalesce(new_remainder,
                     idgen_internal.import_number(tag, 'remainder', given.remainder, 0));
        IF remainder >= delta THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('invalid remainder for "%s": %s', idgen_internal.shorten(tag),
                                 remainder),
                DETAIL = format('It must be below delta, which is %s.', delta);
        END IF;
        -- TinyID's step is the width of a range, and ours counts its IDs.
        IF system = 'tinyid' THEN
            step := greatest(step / delta, 1);
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.import_rows IS 'the rows of an imported table, checked';

CREATE OR REPLACE FUNCTION idgen.import_segments(
    from_table regclass, format text, headroom bigint = 0, delta bigint = NULL,
    remainder bigint = NULL) RETURNS TABLE (biz_tag text, past bigint, created boolean)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
#variable_conflict use_variable
DECLARE
    system text := lower(btrim(format) COLLATE "C");
    entry record;
    old_tags text[] := '{}';
    old_pasts bigint[] := '{}';
BEGIN
    PERFORM idgen_internal.require_arguments(
        jsonb_build_object('from_table', from_table, 'format', format, 'headroom', headroom));
    IF system NOT IN ('leaf', 'tinyid', 'cosid') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('unknown format: "%s"', idgen_internal.shorten(format)),
            HINT = 'The formats are leaf, tinyid and cosid.';
    ELSIF headroom < 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('headroom must not be negative: %s', headroom);
    ELSIF delta < 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('delta must be at least 1: %s', delta);
    ELSIF remainder < -1 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('remainder must be at least -1: %s', remainder);
    ELSIF NOT EXISTS (SELECT FROM pg_class
                      WHERE oid = from_table AND relkind IN ('r', 'p', 'f', 'v', 'm')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table or view', from_table);
    END IF;

    FOR entry IN
        SELECT r.*, count(*) OVER (PARTITION BY r.tag) AS versions, d.counter,
               d.delta AS old_delta, d.remainder AS old_remainder
        FROM (SELECT i.tag COLLATE "C" AS tag, i.last_id, i.step, i.delta, i.remainder,
                     max(i.description) AS description
              FROM idgen_internal.import_rows(from_table, system, delta, remainder) i
              GROUP BY 1, 2, 3, 4, 5) r
        LEFT JOIN idgen.segment_definitions d ON d.biz_tag = r.tag
        ORDER BY r.tag
    LOOP
        biz_tag := entry.tag;
        created := entry.counter IS NULL;
        IF entry.versions > 1 THEN
            RAISE unique_violation USING MESSAGE =
                    format('%s has conflicting rows for "%s"', from_table,
                           idgen_internal.shorten(biz_tag)),
                HINT = 'Keep the one with the highest max_id.';
        ELSIF entry.last_id >= 9223372036854775807 - headroom THEN
            RAISE numeric_value_out_of_range USING MESSAGE = format(
                'no ID is left for "%s" above its max_id and the headroom',
                idgen_internal.shorten(biz_tag));
        END IF;
        past := entry.last_id + headroom;

        IF created THEN
            PERFORM @extschema@.segment_create(
                biz_tag, step => entry.step, start => past + 1, delta => entry.delta,
                remainder => entry.remainder, description => entry.description);
        ELSIF NOT idgen_internal.may_advance(entry.counter) THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('must be owner of %s',
                                 idgen_internal.describe('segment', biz_tag));
        ELSIF delta <> entry.old_delta OR remainder <> entry.old_remainder THEN
            -- Keeping the tag's would collide with other servers, and taking ours undo an alter.
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s already has delta %s and remainder %s',
                                 idgen_internal.describe('segment', biz_tag), entry.old_delta,
                                 entry.old_remainder),
                HINT = 'Change them with segment_alter(), or leave both arguments out.';
        ELSE
            IF entry.delta > 1
               AND (entry.delta, entry.remainder) <> (entry.old_delta, entry.old_remainder) THEN
                RAISE WARNING '% keeps its delta % and remainder %, which are not the table''s',
                    idgen_internal.describe('segment', biz_tag), entry.old_delta,
                    entry.old_remainder;
            END IF;
            old_tags := old_tags || biz_tag;
            old_pasts := old_pasts || past;
        END IF;
        RETURN NEXT;
    END LOOP;

    -- Last, when nothing can be refused any more: a rollback does not undo an advance.
    PERFORM @extschema@.segment_advance(o.tag, o.past)
    FROM unnest(old_tags, old_pasts) o(tag, past);
END
$$;
COMMENT ON FUNCTION idgen.import_segments IS
    'create or advance a tag for each row of a Leaf, TinyID or CosId table';

--
-- The columns that any sequence or generator fills, and those that refer to them
--

CREATE OR REPLACE FUNCTION idgen_internal.capacity_in_type(
    expression pg_node_tree, type_id oid, modifier int) RETURNS float8
    AS 'MODULE_PATHNAME', 'idgen_capacity_in_type' LANGUAGE c STABLE PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.capacity_in_type IS
    'how many IDs fit a column of this type that holds the values of this default';

CREATE OR REPLACE FUNCTION idgen_internal.lowest_of_type(type_id oid, modifier int) RETURNS numeric
    AS 'MODULE_PATHNAME', 'idgen_lowest_of_type' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.lowest_of_type IS 'the lowest bigint that fits a type or domain';

CREATE OR REPLACE VIEW idgen_internal.numbered_columns AS
WITH filled AS MATERIALIZED (
    SELECT *, CASE WHEN kind = 'sequence' OR length(name) BETWEEN 1 AND 128
                   THEN idgen.counter(kind, name) END AS counter
    FROM idgen_internal.filled_columns),
dependents AS MATERIALIZED (
    SELECT refobjid AS sequence, classid, objid
    FROM pg_catalog.pg_depend JOIN pg_catalog.pg_sequence ON seqrelid = refobjid
    WHERE refclassid = 'pg_catalog.pg_class'::regclass),
draws(sequence, relid, attnum, expression) AS (
    SELECT d.sequence, e.adrelid, e.adnum::int, e.adbin
    FROM dependents d JOIN pg_catalog.pg_attrdef e ON e.oid = d.objid
    WHERE d.classid = 'pg_catalog.pg_attrdef'::regclass
    UNION ALL
    SELECT d.sequence, a.attrelid, a.attnum, t.typdefaultbin
    FROM dependents d JOIN pg_catalog.pg_type t ON t.oid = d.objid
    JOIN pg_catalog.pg_attribute a ON a.atttypid = t.oid AND NOT a.atthasdef
    WHERE d.classid = 'pg_catalog.pg_type'::regclass
    UNION ALL
    -- An identity, or the OWNED BY of a column that a trigger or the application fills.
    SELECT d.objid, a.attrelid, a.attnum, NULL
    FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_sequence ON seqrelid = d.objid
    JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
    JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
    WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.refclassid = d.classid
      AND (d.deptype = 'i' OR NOT a.atthasdef AND t.typdefaultbin IS NULL AND t.typcategory = 'N'))
TABLE filled
UNION ALL
SELECT 'sequence', format('%I.%I', n.nspname, s.relname) COLLATE "default", d.relid::regclass,
       a.attname, a.atttypid, a.atttypmod, id.expression = quote_ident(a.attname) IS TRUE,
       id.expression, coalesce(i.is_permuted, false),
       idgen_internal.capacity_in_type(d.expression, a.atttypid, a.atttypmod), d.sequence::regclass
FROM draws d
JOIN pg_catalog.pg_class s ON s.oid = d.sequence AND s.relnamespace <> 'idgen'::regnamespace
JOIN pg_catalog.pg_namespace n ON n.oid = s.relnamespace
JOIN pg_catalog.pg_class r ON r.oid = d.relid AND r.relkind IN ('r', 'p')
JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (d.relid, d.attnum),
     idgen_internal.invert_default(d.expression, a.attname) i,
     LATERAL (SELECT CASE WHEN d.expression IS NULL THEN quote_ident(a.attname) COLLATE "default"
                          ELSE i.id_expression END) id(expression)
-- Deparsing a default would lock its table, so its stored form says whether it calls nextval().
WHERE coalesce(d.expression::text ~ (SELECT format(':funcid %s ', 'nextval'::regproc::oid)), true)
  AND NOT pg_is_other_temp_schema(r.relnamespace)
  AND NOT EXISTS (SELECT FROM filled f WHERE (f.relation::oid, f.column_name, f.counter::oid)
                                             = (d.relid, a.attname, d.sequence));
COMMENT ON VIEW idgen_internal.numbered_columns IS
    'filled_columns and the columns of plain sequences, each with its counter';
-- once 1.2 {
GRANT SELECT ON idgen_internal.numbered_columns TO PUBLIC;
-- }

CREATE OR REPLACE FUNCTION idgen_internal.partition_root(relation oid) RETURNS oid
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN coalesce(pg_partition_root(relation)::oid, relation);
COMMENT ON FUNCTION idgen_internal.partition_root IS
    'the top of a partition''s tree, or any other table itself';

-- Along a chain of foreign keys, a type can only become narrower where it changes. So we begin at
-- those columns, which are few, and climb to every key above them.
CREATE OR REPLACE VIEW idgen_internal.referring_columns AS
WITH RECURSIVE links AS MATERIALIZED (
    SELECT idgen_internal.partition_root(c.confrelid) AS key_table, k.attname AS key_column,
           idgen_internal.partition_root(c.conrelid) AS relid, a.attname, a.atttypid, a.atttypmod,
           (a.atttypid, a.atttypmod) <> (k.atttypid, k.atttypmod) AS changes_type
    FROM (SELECT conrelid, confrelid, unnest(conkey) AS attnum, unnest(confkey) AS key_attnum
          FROM pg_catalog.pg_constraint WHERE contype = 'f' AND conparentid = 0) c
    JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (c.conrelid, c.attnum)
    JOIN pg_catalog.pg_attribute k ON (k.attrelid, k.attnum) = (c.confrelid, c.key_attnum)),
chains(key_table, key_column, relid, column_name, type_id, type_modifier) AS (
    SELECT key_table, key_column, relid, attname, atttypid, atttypmod FROM links WHERE changes_type
    UNION
    SELECT l.key_table, l.key_column, c.relid, c.column_name, c.type_id, c.type_modifier
    FROM chains c JOIN links l ON (l.relid, l.attname) = (c.key_table, c.key_column))
TABLE chains;
COMMENT ON VIEW idgen_internal.referring_columns IS
    'for each key, the columns that refer to it through foreign keys and may be narrower';
-- once 1.2 {
GRANT SELECT ON idgen_internal.referring_columns TO PUBLIC;
-- }

--
-- Reading the IDs that are stored in columns, for idgen.resync() and idgen.behind()
--

-- "tables" hold the column's values. A plain sequence is one that is no generator.
-- once 1.2 {
CREATE TYPE idgen_internal.column_to_read AS (
    kind text, name text, counter regclass, is_plain boolean,
    increment bigint, min_value bigint, max_value bigint,
    relation regclass, column_name name, type_id oid, holds_id boolean, id_expression text,
    is_permuted boolean, tables oid[]);
-- }
COMMENT ON TYPE idgen_internal.column_to_read IS 'a column whose IDs resync looks for';

CREATE OR REPLACE FUNCTION idgen_internal.require_table(table_name regclass) RETURNS regclass
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    kind "char" := (SELECT relkind FROM pg_class WHERE oid = table_name);
BEGIN
    IF table_name IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'table_name must not be null';
    ELSIF kind IS NULL THEN
        RAISE undefined_table USING
            MESSAGE = format('relation with OID %s does not exist', table_name::oid);
    ELSIF kind NOT IN ('r', 'p', 'f') THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', table_name);
    END IF;
    RETURN table_name;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_table IS 'its argument, unless that is no table';

-- One pass for all columns. The planner expects few rows of our functions, and would join them in
-- nested loops.
CREATE OR REPLACE FUNCTION idgen_internal.columns_to_read(only_table regclass)
    RETURNS SETOF idgen_internal.column_to_read
    LANGUAGE sql STABLE PARALLEL UNSAFE SET enable_nestloop = off SET jit = off
BEGIN ATOMIC
    WITH RECURSIVE everything AS MATERIALIZED (
        SELECT *, coalesce(id_expression, column_name) AS id, row_number() OVER () AS number
        FROM idgen_internal.numbered_columns),
    -- A parent's rows include its children's.
    roots AS MATERIALIZED (
        SELECT * FROM everything f WHERE NOT EXISTS (
            SELECT FROM pg_catalog.pg_inherits JOIN everything p ON p.relation = inhparent
            WHERE (inhrelid, p.kind, p.name, p.id) = (f.relation, f.kind, f.name, f.id))),
    family(number, relid, column_name, kind, name) AS (
        SELECT number, relation::oid, column_name, kind, name FROM roots
        UNION
        SELECT number, inhrelid, column_name, kind, name
        FROM family JOIN pg_catalog.pg_inherits ON inhparent = relid),
    defaults AS (
        SELECT relation::oid AS relid, column_name, array_agg(kind || ' ' || name) AS generators
        FROM everything GROUP BY 1, 2),
    -- Unlike a partition, a child is filled by its own default, which may be another generator's.
    members AS (
        SELECT number, array_agg(relid) AS tables
        FROM family JOIN pg_catalog.pg_class c ON c.oid = relid
        LEFT JOIN defaults USING (relid, column_name)
        WHERE (c.relispartition OR generators IS NULL OR kind || ' ' || name = ANY (generators))
          AND (only_table IS NULL OR relid IN (SELECT idgen_internal.table_family(only_table)))
        GROUP BY number)
    SELECT r.kind, r.name, r.counter, is_plain, coalesce(d.delta, s.seqincrement),
           s.seqmin, s.seqmax, r.relation, r.column_name, r.type_id, r.holds_id,
           CASE WHEN r.holds_id OR (s.seqincrement < 0) IS NOT TRUE THEN r.id_expression END,
           r.is_permuted, m.tables
    FROM roots r JOIN members m USING (number)
    LEFT JOIN idgen.segment_definitions d ON ('segment', d.biz_tag) = (r.kind, r.name)
    LEFT JOIN pg_catalog.pg_sequence s ON s.seqrelid = r.counter::oid
    LEFT JOIN idgen_internal.sequences() g ON g.counter = r.counter AND g.obstacle IS NULL
    LEFT JOIN pg_catalog.pg_depend member
        ON (member.classid, member.objid, member.deptype) = ('pg_class'::regclass, s.seqrelid, 'e'),
    LATERAL (SELECT r.kind = 'sequence' AND g.name IS NULL) derived(is_plain)
    -- A cycling sequence repeats by design, and an extension's may mean more than IDs.
    WHERE NOT (is_plain AND (s.seqcycle OR member.objid IS NOT NULL))
    ORDER BY r.kind, r.name COLLATE "C", r.relation::text COLLATE "C", r.column_name;
END;
COMMENT ON FUNCTION idgen_internal.columns_to_read IS
    'each column that a sequence or generator fills: in one table and its children, or in all';

CREATE OR REPLACE FUNCTION idgen_internal.tells_its_ids(filled idgen_internal.column_to_read)
    RETURNS boolean
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A view may show only some of the rows that its default has filled.
    IF filled.id_expression IS NOT NULL
       AND (SELECT relkind <> 'v' FROM pg_class WHERE oid = filled.relation) THEN
        RETURN true;
    END IF;
    RAISE WARNING 'cannot tell which IDs of % are in column %.%',
        idgen_internal.describe(filled.kind, filled.name), filled.relation,
        quote_ident(filled.column_name)
        USING HINT = format('Find the highest, and pass it to %s.', CASE filled.kind
                                WHEN 'segment' THEN 'segment_advance()'
                                WHEN 'snowflake' THEN 'snowflake_advance()' ELSE 'setval()' END);
    RETURN false;
END
$$;
COMMENT ON FUNCTION idgen_internal.tells_its_ids IS 'can its IDs be recovered? If not, it warns';

-- This form lets an index give the answer.
CREATE OR REPLACE FUNCTION idgen_internal.furthest_between(
    filled idgen_internal.column_to_read, lowest bigint, highest bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    id text := filled.id_expression;
    rises boolean := filled.increment > 0 IS NOT FALSE;
BEGIN
    IF filled.holds_id AND (SELECT typcategory <> 'N' FROM pg_type WHERE oid = filled.type_id) THEN
        id := format('substring(%s::text COLLATE "C" FROM ''^ *(-?[0-9]{1,19}) *$'')::numeric', id);
    END IF;
    RETURN (SELECT CASE WHEN rises THEN max(answer[1]) ELSE min(answer[1]) END
            FROM idgen_internal.query_each(filled.tables, format(
                'SELECT ARRAY[%1$s(%2$s)::numeric)::bigint] FROM source '
                'WHERE %2$s BETWEEN %3$L::bigint AND %4$L::bigint',
                CASE WHEN rises THEN 'floor(max' ELSE 'ceil(min' END, id, lowest, highest)) answer);
END
$$;
COMMENT ON FUNCTION idgen_internal.furthest_between IS 'furthest_stored, among a range of values';

CREATE OR REPLACE FUNCTION idgen_internal.furthest_stored(filled idgen_internal.column_to_read)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    id text := filled.id_expression;
    owner oid := (SELECT relowner FROM pg_class WHERE oid = filled.relation);
    own_limit bigint := idgen_internal.highest_own_id(filled.kind, filled.relation);
    highest bigint;
    stored bigint;
    believable numeric;
BEGIN
    -- Anybody can name a generator in a default, and store a value that would use it up.
    IF NOT has_sequence_privilege(owner, filled.counter, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'its owner may not draw from %s', idgen_internal.describe(filled.kind, filled.name));
    END IF;
    IF NOT filled.is_permuted AND NOT filled.is_plain THEN
        RETURN idgen_internal.furthest_between(filled, 0, own_limit);
    ELSIF NOT filled.is_permuted THEN
        -- A full key is often restarted below zero. Its old values would use it up again, so they
        -- count only once it has no negative value left.
        IF filled.increment > 0
           AND (idgen_internal.counter_position(filled.counter)).last_value < 0 THEN
            highest := idgen_internal.furthest_between(filled, filled.min_value,
                                                       least(filled.max_value, -1));
            IF (highest + filled.increment >= 0) IS NOT TRUE THEN
                RETURN highest;
            END IF;
        END IF;
        RETURN idgen_internal.furthest_between(filled, filled.min_value,
                                               least(filled.max_value, own_limit));
    END IF;

    -- The caller may be the one who reads, and the advance would show the owner a decoded ID.
    IF idgen_internal.is_citus_table(filled.relation) AND EXISTS (
        SELECT FROM idgen_internal.defaults() d
        WHERE d.kind = 'key'
          AND (d.classid, d.objid) IN (('pg_class'::regclass, filled.relation::oid),
                                       ('pg_type'::regclass, filled.type_id))
          AND NOT has_table_privilege(owner, to_regclass(
              format('idgen.%I', idgen.relation_name(d.kind, d.name))), 'SELECT'))
    THEN
        RAISE insufficient_privilege USING MESSAGE = 'its owner may not use a key of its table';
    END IF;
    SELECT max(answer[1]), sum(answer[2]) INTO highest, stored
    FROM idgen_internal.query_each(filled.tables, format(
        'SELECT ARRAY[max(id)::bigint, count(id)] FROM (SELECT %s AS id FROM source OFFSET 0) ids',
        id)) answer;
    -- A code that the tag did not make, such as a vanity link, decodes to a random ID, and an
    -- advance past that could use up the tag. snowflake_advance() has a guard of its own.
    IF filled.kind IN ('segment', 'sequence') THEN
        SELECT max_id + (1000000 + 100 * stored::numeric) * filled.increment INTO believable
        FROM idgen_internal.segment_state(filled.name, filled.kind);
    END IF;
    IF highest > believable THEN
        RAISE data_exception USING MESSAGE = format(
            'a value decodes to ID %s, too far above %s to have come from it',
            highest, idgen_internal.describe(filled.kind, filled.name));
    END IF;
    RETURN highest;
END
$$;
COMMENT ON FUNCTION idgen_internal.furthest_stored IS
    'the ID in a column that its counter would reach last';

--
-- Series after a load, a cutover or a failover
--

CREATE OR REPLACE FUNCTION idgen_internal.series_stored_numbers(
    table_name regclass, trigger_name name,
    OUT scope text, OUT period_start date, OUT number bigint) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_series_stored_numbers' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_stored_numbers IS
    'the numbers in an attached column of one table or partition, with nulls for the unknown';

-- Like query_each(), it rolls each read back to release the table's lock.
CREATE OR REPLACE FUNCTION idgen_internal.series_highest_numbers(
    attached idgen_internal.series_attachments)
    RETURNS TABLE (scope text, period_start date, number bigint, total bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    leaf regclass;
BEGIN
    FOR leaf IN
        SELECT relid FROM idgen_internal.table_family(attached.relation) relid
        WHERE (SELECT relkind <> 'p' AND (relispartition OR oid = attached.relation)
               FROM pg_class WHERE oid = relid)
    LOOP
        BEGIN
            RETURN QUERY SELECT n.scope, n.period_start, max(n.number), count(*)
            FROM idgen_internal.series_stored_numbers(leaf, attached.trigger_name) n
            GROUP BY 1, 2, n.number IS NULL;
            RAISE SQLSTATE 'UNDO0';
        EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
            NULL;
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.series_highest_numbers IS
    'the highest number of each scope and period, in each partition of an attached table';

CREATE OR REPLACE FUNCTION idgen_internal.series_advance_period(
    name text, past bigint, scope text, period_start date) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_series_advance_period' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_advance_period IS
    'series_advance, for the period that starts on this day';

CREATE OR REPLACE FUNCTION idgen_internal.resync_series(attached idgen_internal.series_attachments)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    series text := idgen_internal.describe('series', attached.name);
    counts regclass := idgen.counter('series', attached.name);
    stored record;
    highest bigint;
BEGIN
    IF counts IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('%s does not exist', series);
    END IF;
    -- Anybody can name a series in a trigger, and store a value that would use it up.
    IF NOT (SELECT has_table_privilege(relowner, counts, 'INSERT')
            FROM pg_class WHERE oid = attached.relation) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('its owner may not draw from %s', series);
    END IF;
    FOR stored IN
        SELECT s.*, c.last_number
        FROM (SELECT CASE WHEN n.number IS NOT NULL THEN n.scope END AS scope,
                     CASE WHEN n.number IS NOT NULL THEN n.period_start END AS period_start,
                     max(n.number) AS number, sum(n.total) AS total
              FROM idgen_internal.series_highest_numbers(attached) n GROUP BY 1, 2) s
        -- A full join cannot be a nested loop, whatever the planner guesses of these functions.
        FULL JOIN idgen_internal.series_counts(attached.name) c USING (scope, period_start)
        ORDER BY s.scope COLLATE "C", s.period_start
    LOOP
        highest := greatest(highest, stored.number);
        IF stored.number IS NULL AND stored.total > 0 THEN
            RAISE WARNING 'cannot tell which numbers of % are in % of the rows of %',
                series, stored.total, attached.relation
                USING DETAIL = 'They have another format, or no scope or time.',
                      HINT = 'If they count, pass the highest of each scope and period to '
                             'series_advance().';
        -- Only a count that is behind is locked, or needs the rights of the series' owner.
        ELSIF stored.number > coalesce(stored.last_number, -1) THEN
            PERFORM idgen_internal.series_advance_period(
                attached.name, stored.number, stored.scope, stored.period_start);
        END IF;
    END LOOP;
    RETURN highest;
END
$$;
COMMENT ON FUNCTION idgen_internal.resync_series IS
    'advance a series past the numbers in one attached column, and return the highest';

CREATE OR REPLACE FUNCTION idgen_internal.may_have_lost_wal(lineage text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_series_may_have_lost_wal' LANGUAGE c STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen_internal.may_have_lost_wal IS
    'has the server been promoted or restored since a series noted this lineage?';

CREATE OR REPLACE FUNCTION idgen_internal.series_in_doubt() RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL UNSAFE ROWS 10
BEGIN ATOMIC
    SELECT (definition).name FROM idgen_internal.definitions(NULL::idgen.series)
    WHERE idgen_internal.may_have_lost_wal((definition).lineage) ORDER BY 1;
END;
COMMENT ON FUNCTION idgen_internal.series_in_doubt IS 'the series that may have lost draws';

CREATE OR REPLACE FUNCTION idgen_internal.acknowledge_series() RETURNS void
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT count(@extschema@.series_set(name, 'lineage'::text, NULL::text))
    FROM idgen_internal.series_in_doubt() name;
END;
COMMENT ON FUNCTION idgen_internal.acknowledge_series IS 'a part of idgen.acknowledge';

--
-- Sequences and generators that are below the values in their columns: finding and moving them
--

CREATE OR REPLACE FUNCTION idgen_internal.behind(only_table regclass)
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name,
                   last_value bigint, stored_value bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    filled idgen_internal.column_to_read;
    columns idgen_internal.column_to_read[] := '{}';
    stored bigint[] := '{}';
    failures text[] := '{}';
    furthest bigint;
BEGIN
    FOR filled IN SELECT * FROM idgen_internal.columns_to_read(only_table) LOOP
        CONTINUE WHEN NOT idgen_internal.tells_its_ids(filled);
        BEGIN
            furthest := idgen_internal.furthest_stored(filled);
            CONTINUE WHEN furthest IS NULL;
        EXCEPTION WHEN OTHERS THEN
            furthest := NULL;
            failures := failures || format('%s.%I: %s', filled.relation, filled.column_name,
                                           SQLERRM);
        END;
        columns := columns || filled;
        stored := stored || furthest;
    END LOOP;

    -- The positions come last, so that they cover the rows which were inserted meanwhile.
    RETURN QUERY
    SELECT c.kind, c.name, c.relation, c.column_name, idgen_internal.as_bigint(p.last_value), c.id
    FROM ROWS FROM (unnest(stored), unnest(columns)) c(id)
    -- A full join cannot be a nested loop, whatever the planner guesses of these functions.
    FULL JOIN idgen_internal.counter_positions() p ON p.counter = c.counter
    WHERE coalesce(idgen_internal.has_value_up_to(
              c.id, CASE p.kind WHEN 'snowflake' THEN p.reserved ELSE p.last_value END,
              p.increment, p.remainder), c.kind IS NOT NULL)
    ORDER BY c.kind, c.name COLLATE "C", c.relation::text COLLATE "C", c.column_name;
    IF failures <> '{}' THEN
        RAISE WARNING 'could not read % of the columns', cardinality(failures)
            USING DETAIL = array_to_string(failures[1:100], E'\n');
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.behind IS 'idgen.behind, for one table or with null for all';

CREATE OR REPLACE FUNCTION idgen.behind()
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name,
                   last_value bigint, stored_value bigint)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT * FROM idgen_internal.behind(NULL);
END;
COMMENT ON FUNCTION idgen.behind() IS
    'the sequences and generators that have not passed a value in a column that they fill';

CREATE OR REPLACE FUNCTION idgen.behind(table_name regclass)
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name,
                   last_value bigint, stored_value bigint)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT * FROM idgen_internal.behind(idgen_internal.require_table(behind.table_name));
END;
COMMENT ON FUNCTION idgen.behind(regclass) IS 'idgen.behind(), for one table';

CREATE OR REPLACE FUNCTION idgen_internal.advance_past(kind text, name text, past bigint)
    RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF idgen_internal.may_advance(idgen.counter(kind, name)) THEN
        PERFORM idgen_internal.advance(kind, name, past, false);
    ELSE
        PERFORM idgen_internal.require_passed(kind, name, past);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.advance_past IS 'see that a generator is past this ID';

CREATE OR REPLACE FUNCTION idgen_internal.move_plain_past(
    filled idgen_internal.column_to_read, past bigint) RETURNS void
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    -- Only a sequence that is behind is written to, or needs the right to set it.
    SELECT idgen_internal.move_other_sequence((filled).counter, past)
    FROM idgen_internal.counter_position((filled).counter)
    WHERE past IS NOT NULL AND idgen_internal.has_value_up_to(
        past, last_value - CASE WHEN is_called THEN 0 ELSE sign((filled).increment::numeric) END,
        (filled).increment, last_value) IS NOT FALSE;
END;
COMMENT ON FUNCTION idgen_internal.move_plain_past IS 'see that a plain sequence is past this ID';

CREATE OR REPLACE FUNCTION idgen_internal.resync(only_table regclass)
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name, past bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    filled idgen_internal.column_to_read;
    attached idgen_internal.series_attachments;
    failure text;
    failures text[] := '{}';
    not_ours text[] := '{}';
    first_state text;
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen.resync() in a read-only transaction';
    END IF;
    FOR filled IN SELECT * FROM idgen_internal.columns_to_read(only_table) LOOP
        kind := filled.kind;
        name := filled.name;
        table_name := filled.relation;
        column_name := filled.column_name;
        past := NULL;
        BEGIN
            IF idgen_internal.tells_its_ids(filled) THEN
                past := idgen_internal.furthest_stored(filled);
                IF filled.is_plain THEN
                    PERFORM idgen_internal.move_plain_past(filled, past);
                ELSE
                    PERFORM idgen_internal.advance_past(kind, name, past);
                END IF;
            END IF;
            RETURN NEXT;
        EXCEPTION WHEN OTHERS THEN
            failure := format('%s.%I: %s', table_name, column_name, SQLERRM);
            -- Most databases have plain sequences of other roles, which are those roles' concern.
            IF filled.is_plain AND only_table IS NULL AND SQLSTATE = '42501' THEN
                not_ours := not_ours || failure;
            ELSE
                first_state := coalesce(first_state, SQLSTATE);
                failures := failures || failure;
            END IF;
        END;
    END LOOP;
    IF not_ours <> '{}' THEN
        RAISE WARNING 'left out % of the columns of plain sequences', cardinality(not_ours)
            USING DETAIL = array_to_string(not_ours[1:100], E'\n');
    END IF;

    FOR attached IN
        SELECT * FROM idgen_internal.series_attachments a
        WHERE NOT a.is_inherited AND (only_table IS NULL OR a.relation::oid IN (
            SELECT idgen_internal.table_family(only_table)
            UNION SELECT pg_partition_ancestors(only_table)::oid))
        ORDER BY a.name, a.relation::text COLLATE "C", a.column_name
    LOOP
        SELECT 'series', attached.name, attached.relation, attached.column_name
        INTO kind, name, table_name, column_name;
        BEGIN
            past := idgen_internal.resync_series(attached);
            RETURN NEXT;
        EXCEPTION WHEN OTHERS THEN
            first_state := coalesce(first_state, SQLSTATE);
            failures := failures || format('%s.%s: %s', table_name, quote_ident(column_name),
                                           SQLERRM);
        END;
    END LOOP;

    -- A rollback does not undo an advance, so one bad column keeps no other from being safe.
    IF first_state IS NOT NULL THEN
        RAISE USING ERRCODE = first_state,
            MESSAGE = format('could not advance past %s of the columns', cardinality(failures)),
            DETAIL = array_to_string(failures[1:100], E'\n'),
            HINT = 'All the others are done. Correct these and run it again, or advance their '
                   'generators with segment_advance(), snowflake_advance() or setval().'
                   || CASE WHEN attached.name IS NULL THEN ''
                           ELSE ' But this error has rolled back the advances of series.' END;
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.resync IS 'idgen.resync, for one table or with null for all';

CREATE OR REPLACE FUNCTION idgen.resync()
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name, past bigint)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT * FROM idgen_internal.resync(NULL);
END;
COMMENT ON FUNCTION idgen.resync() IS
    'advance every sequence and generator past the values stored in the columns that it fills';

CREATE OR REPLACE FUNCTION idgen.resync(table_name regclass)
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name, past bigint)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT * FROM idgen_internal.resync(idgen_internal.require_table(resync.table_name));
END;
COMMENT ON FUNCTION idgen.resync(regclass) IS 'idgen.resync(), for one table';

--
-- Comparing the counts of a series with the numbers that its columns hold
--

CREATE OR REPLACE FUNCTION idgen_internal.series_visible_numbers(
    table_name regclass, trigger_name name,
    OUT scope text, OUT period_start date, OUT number bigint) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_series_visible_numbers' LANGUAGE c STABLE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_visible_numbers IS
    'the numbers in an attached column that the caller may read';

-- Anybody can name a series in a trigger on a table of their own, which is not to be believed.
CREATE OR REPLACE FUNCTION idgen_internal.series_columns(name text)
    RETURNS SETOF idgen_internal.series_attachments ROWS 2
    LANGUAGE plpgsql STABLE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    attached idgen_internal.series_attachments;
BEGIN
    FOR attached IN
        SELECT * FROM idgen_internal.series_attachments a
        WHERE a.name = series_columns.name AND NOT a.is_inherited
    LOOP
        IF NOT (SELECT has_table_privilege(relowner, idgen.counter('series', name), 'INSERT')
                FROM pg_class WHERE oid = attached.relation) THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('the owner of table %s may not draw from %s', attached.relation,
                                 idgen_internal.describe('series', name)),
                HINT = 'If its numbers count, call series_grant(). Otherwise detach it.';
        END IF;
        RETURN NEXT attached;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.series_columns IS 'the columns that hold a series'' numbers';

-- It keeps the caller's search_path, for the tables' policies.
CREATE OR REPLACE FUNCTION @extschema@.series_holes(name text)
    RETURNS TABLE (scope text, period_start date, first_missing bigint, last_missing bigint)
    LANGUAGE sql STABLE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT h.scope, nullif(h.period_start, '-infinity'), h.reached + 1, h.upto
    FROM idgen_internal.series_rules(name) rules, LATERAL (
        SELECT m.scope, m.period_start, m.upto,
               greatest(lag(m.number) OVER (PARTITION BY m.scope, m.period_start
                                            ORDER BY m.number, m.upto),
                        rules.first_number - 1) AS reached
        FROM (SELECT n.scope COLLATE "C", n.period_start, n.number, n.number - 1 AS upto
              FROM idgen_internal.series_columns(name) a,
                   idgen_internal.series_visible_numbers(a.relation, a.trigger_name) n
              UNION ALL
              -- A count shows the holes at the end, unless its last rows may only be hidden.
              SELECT c.scope COLLATE "C", c.period_start, c.last_number, c.last_number
              FROM idgen_internal.series_counts(name) c
              WHERE NOT EXISTS (SELECT FROM idgen_internal.series_columns(name) a
                                WHERE row_security_active(a.relation::oid))) m) h
    WHERE h.upto > h.reached ORDER BY 1, 2, 3;
END;
COMMENT ON FUNCTION @extschema@.series_holes(text) IS
    'each run of numbers that is missing from the attached columns of a series';

CREATE OR REPLACE FUNCTION idgen_internal.series_begin_reset(name text, scope text) RETURNS text
    AS 'MODULE_PATHNAME', 'idgen_series_begin_reset' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_begin_reset IS
    'keep out all draws from a series, and return a scope as it is counted';

CREATE OR REPLACE FUNCTION idgen_internal.series_forget_period(
    name text, scope text, period_start date) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_series_forget_period' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_forget_period IS 'delete one count of a series';

CREATE OR REPLACE FUNCTION @extschema@.series_reset(name text, scope text = NULL) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted text := idgen_internal.series_begin_reset(name, scope);
    series text := idgen_internal.describe('series', name);
    ahead record;
BEGIN
    IF NOT EXISTS (SELECT FROM idgen_internal.series_columns(name)) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot reset %s, which is attached to no table', series),
            DETAIL = 'Nothing tells which of its numbers are in use.',
            HINT = 'Drop it and create it again.';
    END IF;
    FOR ahead IN
        WITH held AS (
            SELECT n.scope, n.period_start, max(n.number) AS number,
                   bool_or(n.number IS NULL) AS has_unread
            FROM idgen_internal.series_columns(name) a, idgen_internal.series_highest_numbers(a) n
            GROUP BY 1, 2)
        SELECT * FROM (
            -- An unread value with no period may belong to any count of its scope.
            SELECT c.scope, c.period_start, c.last_number, h.number,
                   h.has_unread OR bool_or(h.has_unread AND h.period_start IS NULL)
                                   OVER (PARTITION BY coalesce(c.scope, h.scope)) AS has_unread
            -- A full join cannot be a nested loop, whatever the planner guesses.
            FROM idgen_internal.series_counts(name) c
            FULL JOIN held h ON (h.scope, h.period_start) = (c.scope, c.period_start)) j
        WHERE j.scope = coalesce(wanted, j.scope) AND (j.last_number <= j.number) IS NOT TRUE
    LOOP
        IF ahead.has_unread THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('cannot tell the highest number of %s in scope %L',
                                 series, ahead.scope),
                DETAIL = 'Some of its rows have another format, or no time.',
                HINT = format('Set that count in table %s yourself.',
                              idgen.counter('series', name));
        END IF;
        PERFORM idgen_internal.series_forget_period(name, ahead.scope, ahead.period_start);
        PERFORM idgen_internal.series_advance_period(
            name, ahead.number, ahead.scope, ahead.period_start);
    END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@.series_reset(text, text) IS
    'lower the counts of a series to the highest numbers that its attached columns hold';

--
-- Moving every generator forward by figures that the caller gives
--

CREATE OR REPLACE FUNCTION idgen_internal.skip_target(
    kind text, name text, ids bigint, duration interval, OUT past bigint, OUT exhausts boolean)
    AS 'MODULE_PATHNAME', 'idgen_skip_target' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.skip_target IS
    'where skip_ahead takes a generator, or null if it leaves it alone';

CREATE OR REPLACE FUNCTION idgen.skip_ahead(ids bigint = 0, duration interval = '0 s')
    RETURNS TABLE (kind text, name text, past bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    kinds text[];
    names text[];
    pasts bigint[];
    exhausted text[];
    used_up text[];
BEGIN
    PERFORM idgen_internal.require_arguments(jsonb_build_object('ids', ids, 'duration', duration));
    IF ids < 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('ids must not be negative: %s', ids);
    ELSIF duration < '0 s' OR now() + duration < now() THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('duration must not be negative: %s', duration);
    END IF;

    -- An advance cannot be taken back, so check every generator before any moves.
    SELECT array_agg(g.kind), array_agg(g.name), array_agg(t.past),
           array_agg(idgen_internal.describe(g.kind, g.name)) FILTER (WHERE t.exhausts),
           array_agg(g.name) FILTER (WHERE t.exhausts AND g.kind = 'sequence')
    INTO kinds, names, pasts, exhausted, used_up
    FROM (SELECT * FROM idgen.generators WHERE generators.kind <> 'series' ORDER BY 1, 2) g,
         idgen_internal.skip_target(g.kind, g.name, ids, duration) t
    WHERE t.past IS NOT NULL;
    IF used_up IS NOT NULL THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = format('skipping %s IDs would use up %s of the sequences', ids,
                             cardinality(used_up)),
            DETAIL = array_to_string(used_up[1:100], E'\n'),
            HINT = 'Nothing was advanced. Widen them, skip fewer IDs, or move them by setval() '
                   'and the tags by segment_advance().';
    END IF;

    FOR kind, name, past IN SELECT * FROM unnest(kinds, names, pasts) LOOP
        PERFORM idgen_internal.advance(kind, name, past, true);
        RETURN NEXT;
    END LOOP;
    FOR name IN SELECT unnest(exhausted) LOOP
        RAISE WARNING '% has no ID left up to its max_value', name
            USING HINT = 'Raise max_value with segment_alter().';
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.skip_ahead IS
    'after reservations were lost: advance every local tag by ids, and every Snowflake by duration';

--
-- Checking that 64-dependents-plan.sql gave back what was there
--
-- This shares no code with the plan. It takes whole rows of the catalogs and leaves out what is
-- meant to change, so a property that the plan does not know shows up as a difference.
--

CREATE OR REPLACE FUNCTION idgen_internal.column_names(relation oid, numbers jsonb) RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_agg(attname::text ORDER BY place)
    FROM jsonb_array_elements_text(nullif(numbers, 'null')) WITH ORDINALITY n (number, place)
    LEFT JOIN pg_attribute ON (attrelid, attnum) = (relation, number::int)
$$;
COMMENT ON FUNCTION idgen_internal.column_names IS 'the names of some numbered columns';

CREATE OR REPLACE FUNCTION idgen_internal.name_after_change(name name) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN regexp_replace(replace(name, 'ulid', 'uuid'), '^int[24]', 'int8');
COMMENT ON FUNCTION idgen_internal.name_after_change IS
    'one name for a type or operator class and for the one that may replace it';

-- Relations go by name, since a view that is made again has another OID. Of an expression we note
-- only that it is there: the server does not always print alike what it has read back.
CREATE OR REPLACE FUNCTION idgen_internal.catalog_facts(relations text[]) RETURNS jsonb
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE parts (classid, objid) AS (
        SELECT 'pg_class'::regclass::oid, to_regclass(name)::oid FROM unnest(relations) name
        UNION
        SELECT d.classid, d.objid
        FROM parts p JOIN pg_depend d ON (d.refclassid, d.refobjid) = (p.classid, p.objid)
        WHERE d.deptype IN ('a', 'i')
          -- The server names these by itself.
          AND NOT EXISTS (SELECT FROM pg_class WHERE (tableoid, oid) = (d.classid, d.objid)
                                                 AND relkind = 't')
          AND NOT EXISTS (SELECT FROM pg_trigger WHERE (tableoid, oid) = (d.classid, d.objid)
                                                   AND tgisinternal)
          AND NOT EXISTS (SELECT FROM pg_type WHERE (tableoid, oid) = (d.classid, d.objid)
                                                AND typelem <> 0)
          AND NOT EXISTS (SELECT FROM pg_constraint k
                          JOIN pg_constraint up ON up.oid = k.conparentid
                          WHERE (k.tableoid, k.oid) = (d.classid, d.objid)
                            AND k.confrelid <> 0 AND k.confrelid <> up.confrelid)),
    facts (classid, objid, objsubid, fact) AS (
        SELECT classid, objid, 0, coalesce(
            to_jsonb(c) - '{oid,reltype,relfilenode,relpages,reltuples,relallvisible,relallfrozen,'
                           'reltoastrelid,relhasindex,relhastriggers,relhasrules,relhassubclass,'
                           'relnatts,relchecks,relfrozenxid,relminmxid,relpartbound}'::text[]
            || jsonb_build_object(
                'relacl', ARRAY(SELECT unnest(coalesce(relacl, acldefault(
                    CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)))::text
                    ORDER BY 1),
                'parents', ARRAY(SELECT inhparent::regclass::text FROM pg_inherits
                                 WHERE inhrelid = c.oid ORDER BY inhseqno)), '{}')
            || coalesce(to_jsonb(i) - '{indexrelid,indcheckxmin}'::text[] || jsonb_build_object(
                'indkey', idgen_internal.column_names(indrelid, to_jsonb(indkey::int2[])),
                'indclass', ARRAY(SELECT idgen_internal.name_after_change(opcname)
                                  FROM unnest(indclass) WITH ORDINALITY u (id, place)
                                  JOIN pg_opclass ON oid = id ORDER BY place),
                'indexprs', indexprs IS NOT NULL, 'indpred', indpred IS NOT NULL,
                'columns', (SELECT jsonb_agg(jsonb_build_array(attstattarget, attoptions)
                                             ORDER BY attnum)
                            FROM pg_attribute WHERE attrelid = indexrelid)), '{}')
            || coalesce(to_jsonb(k) - '{oid,conindid,conpfeqop,conppeqop,conffeqop,conexclop,'
                                       'conbin}'::text[] || jsonb_build_object(
                'conparentid', conparentid <> 0,
                -- A partition keeps its own name for a NOT NULL only if that counts as local.
                'conislocal', conislocal OR contype = 'n' AND (
                    SELECT relispartition FROM pg_class WHERE oid = conrelid),
                'connoinherit', connoinherit AND contype IN ('c', 'n'),
                'conkey', idgen_internal.column_names(conrelid, to_jsonb(conkey)),
                'confkey', idgen_internal.column_names(confrelid, to_jsonb(confkey)),
                'confdelsetcols',
                idgen_internal.column_names(conrelid, to_jsonb(k) -> 'confdelsetcols')), '{}')
            || coalesce(to_jsonb(s) - 'oid' || jsonb_build_object(
                'stxexprs', stxexprs IS NOT NULL, 'stxkeys', ARRAY(
                    SELECT attname FROM pg_attribute
                    WHERE attrelid = stxrelid AND attnum = ANY (stxkeys) ORDER BY 1)), '{}')
            || coalesce(to_jsonb(q) - '{seqrelid,seqtypid,seqmin,seqmax}'::text[], '{}')
        FROM parts
        LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid)
        LEFT JOIN pg_index i ON indexrelid = c.oid
        LEFT JOIN pg_sequence q ON seqrelid = c.oid
        LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (classid, objid)
        LEFT JOIN pg_statistic_ext s ON (s.tableoid, s.oid) = (classid, objid)
        WHERE objid IS NOT NULL
        UNION ALL
        -- The types of a view's columns follow from its query.
        SELECT classid, objid, attnum,
               to_jsonb(a) - '{attrelid,attnum,atttypid,attlen,attbyval,attalign,attndims,'
                              'attcacheoff,atthasmissing,attmissingval}'::text[]
               - CASE relkind WHEN 'v' THEN '{attstorage,atttypmod}' ELSE '{}' END::text[]
               || jsonb_build_object(
                   'position', rank() OVER (PARTITION BY attrelid ORDER BY attnum),
                   'attoptions', ARRAY(SELECT o FROM unnest(attoptions) o WHERE o !~ '^pg_attver='),
                   'attacl', ARRAY(SELECT unnest(attacl)::text ORDER BY 1),
                   'type', CASE WHEN relkind <> 'v'
                                THEN idgen_internal.name_after_change(typname) END)
        FROM parts JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid)
        JOIN pg_attribute a ON attrelid = c.oid JOIN pg_type t ON t.oid = atttypid
        WHERE attnum > 0 AND relkind IN ('r', 'p', 'f', 'v'))
    SELECT coalesce(jsonb_object_agg(pg_describe_object(classid, objid, f.objsubid),
                                     fact || jsonb_build_object('comment', description)), '{}')
    FROM facts f LEFT JOIN pg_description d
        ON (d.classoid, d.objoid, d.objsubid) = (classid, objid, f.objsubid)
$$;
COMMENT ON FUNCTION idgen_internal.catalog_facts IS
    'what the catalogs say of some relations and of all that is on them, by object';

CREATE OR REPLACE FUNCTION idgen_internal.require_same_facts(
    earlier jsonb, later jsonb, allow_reorder boolean) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    differences text := (
        SELECT string_agg(key || difference, E'\n' ORDER BY key COLLATE "C")
        FROM jsonb_each(earlier) a FULL JOIN jsonb_each(later) b USING (key),
        LATERAL (SELECT CASE WHEN a.value IS NULL THEN ' would be added'
                             WHEN b.value IS NULL THEN ' would be lost'
                             ELSE (SELECT ' would differ in ' || string_agg(field, ', ')
                                   FROM jsonb_object_keys(a.value) field
                                   WHERE a.value -> field IS DISTINCT FROM b.value -> field
                                     AND NOT (allow_reorder AND field = 'position')) END
                ) d (difference));
BEGIN
    IF differences IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = 'some objects cannot be carried over exactly', DETAIL = differences,
            HINT = 'Nothing was changed. Drop these first, and make them again afterwards.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_same_facts IS
    'refuse a change that did more than was meant';

--
-- Saving and restoring what 64-dependents.sql finds
--

-- The settings print constants so that they read back the same. Names in the given schema are
-- printed without it. Only built-in functions with exactly the declared types are called while it
-- is on the path, which no overload there can match better.
CREATE OR REPLACE FUNCTION idgen_internal.definition_of(kind text, object oid, schema name = NULL)
    RETURNS text
    LANGUAGE plpgsql STABLE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
    SET datestyle = iso SET intervalstyle = postgres SET extra_float_digits = 3 SET timezone = utc
    SET quote_all_identifiers = off SET standard_conforming_strings = on AS $$
DECLARE
    expression pg_attrdef := (SELECT e FROM pg_attrdef e WHERE oid = object AND kind = 'default');
    index pg_index := (SELECT i FROM pg_index i WHERE indexrelid = object AND kind = 'predicate');
BEGIN
    IF schema IS NOT NULL THEN
        PERFORM set_config('search_path', format('pg_catalog, %I, pg_temp', schema), true);
    END IF;
    RETURN CASE kind WHEN 'view' THEN rtrim(pg_get_viewdef(object), ';')
                     WHEN 'index' THEN pg_get_indexdef(object)
                     WHEN 'predicate' THEN pg_get_expr(index.indpred, index.indrelid)
                     WHEN 'statistics' THEN pg_get_statisticsobjdef(object)
                     WHEN 'default' THEN pg_get_expr(expression.adbin, expression.adrelid)
                     ELSE pg_get_constraintdef(object) END;
END
$$;
COMMENT ON FUNCTION idgen_internal.definition_of IS 'an object''s definition, as SQL';

-- Some releases keep a column's version among its options. The server sets it, and no dump has it.
CREATE OR REPLACE FUNCTION idgen_internal.option_list(options text[]) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT '(' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')'
    FROM pg_options_to_table(array_remove(options, NULL)) WHERE option_name <> 'pg_attver'
$$;
COMMENT ON FUNCTION idgen_internal.option_list IS 'stored options, as SQL';

-- A new view or sequence has the caller's default privileges, which must go first.
CREATE OR REPLACE FUNCTION idgen_internal.plan_grants(relation regclass, column_number int)
    RETURNS SETOF text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    WITH target AS (
        SELECT c.*, type, ARRAY(
            SELECT grantee
            FROM pg_default_acl, aclexplode(defaclacl || acldefault(type, defaclrole))
            WHERE pg_get_userbyid(defaclrole) = current_user
              AND defaclnamespace IN (0, relnamespace)
              AND defaclobjtype = CASE relkind WHEN 'S' THEN 'S' ELSE 'r' END) AS favoured
        FROM pg_class c, CAST(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END AS "char") type
        WHERE oid = relation),
    lists (name, acl) AS (
        SELECT NULL, coalesce(relacl, acldefault(type, relowner)) FROM target
        WHERE column_number = 0 AND (relacl IS NOT NULL OR favoured <> '{}')
        UNION ALL
        SELECT quote_ident(attname), attacl FROM pg_attribute
        WHERE (attrelid, attnum) = (relation, column_number))
    SELECT statement FROM (
        SELECT 0, format('REVOKE ALL ON %s FROM %s', relation,
                         string_agg(DISTINCT quote_ident(idgen_internal.role_name(role)), ', '))
        FROM target, lists, unnest(favoured || relowner) role
        WHERE name IS NULL HAVING count(*) > 0
        UNION ALL
        SELECT min(place),
               format('GRANT %s ON %s TO %I%s',
                      string_agg(concat(privilege, ' (' || name || ')'), ', ' ORDER BY place),
                      relation, idgen_internal.role_name(grantee),
                      CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
        FROM lists, aclexplode(acl) WITH ORDINALITY a (grantor, grantee, privilege, is_grantable,
                                                       place)
        GROUP BY grantee, is_grantable) statements (place, statement)
    ORDER BY place
$$;
COMMENT ON FUNCTION idgen_internal.plan_grants IS
    'statements that give a new relation or column of this name the privileges of this one';

-- A column that only changes its type keeps all but its storage and compression.
CREATE OR REPLACE FUNCTION idgen_internal.plan_column(target pg_attribute, is_new boolean)
    RETURNS text[]
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
        alter_it || ' SET STORAGE ' || CASE nullif(target.attstorage, t.typstorage)
            WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN'
            WHEN 'x' THEN 'EXTENDED' END,
        alter_it || ' SET COMPRESSION ' || CASE target.attcompression WHEN 'p' THEN 'pglz'
                                                                      WHEN 'l' THEN 'lz4' END]
        || CASE WHEN is_new THEN ARRAY[
            -- From 18 on, NOT NULL is a constraint with a name.
            -- plan_constraint sees to inherited ones.
            CASE WHEN k.oid IS NULL AND target.attnotnull THEN alter_it || ' SET NOT NULL' END,
            'ALTER TABLE ' || relation || ' ADD ' || own_constraint || ' '
                || pg_get_constraintdef(k.oid),
            'COMMENT ON ' || own_constraint || ' ON ' || relation || ' IS '
                || quote_literal(obj_description(k.oid, 'pg_constraint')),
            alter_it || ' SET STATISTICS ' || nullif(target.attstattarget, -1),
            alter_it || ' SET ' || idgen_internal.option_list(target.attoptions),
            'COMMENT ON COLUMN ' || relation || '.' || quote_ident(target.attname) || ' IS '
                || quote_literal(col_description(relation, target.attnum))]
            || ARRAY(SELECT idgen_internal.plan_grants(relation, target.attnum)) END
    FROM pg_type t
    LEFT JOIN pg_constraint k
        ON (conrelid, contype, conkey) = (target.attrelid, 'n', ARRAY[target.attnum]),
    CAST(target.attrelid AS regclass) relation,
    concat('ALTER TABLE ONLY ', relation, ' ALTER COLUMN ', quote_ident(target.attname)) alter_it,
    LATERAL (SELECT CASE WHEN NOT idgen_internal.has_relatives(relation)
                         THEN 'CONSTRAINT ' || quote_ident(conname) END) named (own_constraint)
    WHERE t.oid = target.atttypid
$$;
COMMENT ON FUNCTION idgen_internal.plan_column IS 'statements that restore a column''s properties';

CREATE OR REPLACE FUNCTION idgen_internal.plan_index(index regclass) RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('ALTER INDEX %s ATTACH PARTITION %s', index, inhrelid::regclass)
                 FROM pg_inherits WHERE inhparent = index ORDER BY inhrelid)
        || ARRAY(SELECT format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s',
                               index, attnum, attstattarget)
                 FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0 ORDER BY attnum)
        || ARRAY[
            (SELECT format('ALTER INDEX %s SET TABLESPACE %I', index, spcname)
             FROM pg_tablespace WHERE oid = reltablespace),
            CASE WHEN indisreplident THEN format(
                'ALTER TABLE ONLY %s REPLICA IDENTITY USING INDEX %I', indrelid::regclass, relname)
            END,
            CASE WHEN indisclustered
                 THEN format('ALTER TABLE %s CLUSTER ON %I', indrelid::regclass, relname) END,
            format('COMMENT ON INDEX %s IS ', index)
                || quote_literal(obj_description(index, 'pg_class'))]
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indexrelid = index
$$;
COMMENT ON FUNCTION idgen_internal.plan_index IS
    'statements that restore what an index''s definition leaves out';

-- As in a dump, each partition gets its own index or key, which is then attached. A check or
-- foreign key reaches the children by itself, and takes over one that a child already has.
CREATE OR REPLACE FUNCTION idgen_internal.plan_constraint(
    object oid, schema name, OUT drops text, OUT makes text, OUT restores text[])
    LANGUAGE sql STABLE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN k.conislocal AND k.conparentid = 0
                THEN format('ALTER TABLE %s DROP CONSTRAINT %I', relation, k.conname) END,
           CASE WHEN k.contype IN ('p', 'u', 'x') THEN format(
                    'ALTER TABLE ONLY %s ADD CONSTRAINT %I %s%s%s', relation, k.conname,
                    left(definition, length(definition) - length(timing)),
                    CASE WHEN k.contype <> 'x'
                         THEN ' WITH ' || idgen_internal.option_list(i.reloptions) END, timing)
                WHEN k.conislocal OR k.conrelid <> parent.conrelid AND k.conname <> parent.conname
                     OR k.contype = 'n' AND namesake.is_valid IS NULL
                THEN format('ALTER TABLE %s ADD CONSTRAINT %I %s', relation, k.conname, definition)
           END,
           ARRAY[CASE WHEN k.convalidated AND NOT k.conislocal AND NOT namesake.is_valid
                      THEN format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, k.conname) END,
                 format('COMMENT ON CONSTRAINT %I ON %s IS ', k.conname, relation)
                     || quote_literal(obj_description(k.oid, 'pg_constraint'))]
           || idgen_internal.plan_index(i.oid)
    FROM pg_constraint k LEFT JOIN pg_constraint parent ON parent.oid = k.conparentid
    LEFT JOIN pg_class i ON i.oid = k.conindid AND k.contype <> 'f',
    CAST(k.conrelid AS regclass) relation,
    idgen_internal.definition_of('constraint', k.oid, schema) definition,
    concat(CASE WHEN k.condeferrable THEN ' DEFERRABLE' END,
           CASE WHEN k.condeferred THEN ' INITIALLY DEFERRED' END) timing,
    LATERAL (SELECT bool_and(p.convalidated)
             FROM pg_inherits JOIN pg_constraint p ON p.conrelid = inhparent
             WHERE inhrelid = k.conrelid AND p.conname = k.conname) namesake (is_valid)
    WHERE k.oid = object
$$;
COMMENT ON FUNCTION idgen_internal.plan_constraint IS 'statements that save a constraint';

-- The statements to run in the order of their place. Those that drop have negative places, and the
-- caller changes the columns at place 0. The role of each is drop, make, or restore, which gives
-- back what a definition leaves out. Definitions are printed for a search_path with this schema.
CREATE OR REPLACE FUNCTION idgen_internal.plan_dependents(roots jsonb, schema name = NULL)
    RETURNS TABLE (place bigint, kind text, object oid, relation oid, role text, statement text)
    LANGUAGE sql STABLE PARALLEL UNSAFE ROWS 100
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH objects AS MATERIALIZED (SELECT * FROM idgen_internal.dependents(roots)),
    plans (kind, object, number, relation, depth, stage, drops, makes, restores) AS (
        SELECT kind, objid, objsubid, relation, depth, 1,
               CASE kind WHEN 'generated' THEN
                   format('ALTER TABLE %s DROP COLUMN %I', objid::regclass, attname) END,
               CASE kind WHEN 'generated' THEN format(
                   'ALTER TABLE %s ADD COLUMN %I %s%s GENERATED ALWAYS AS (%s) %s',
                   objid::regclass, attname,
                   -- Only eject adds generated columns again.
                   CASE atttypid WHEN '@extschema@.ulid'::regtype THEN 'uuid'
                                 WHEN '@extschema@.ulid[]'::regtype THEN 'uuid[]'
                                 ELSE format_type(atttypid, atttypmod) END,
                   ' COLLATE ' || nullif(attcollation, 0)::regcollation,
                   idgen_internal.definition_of('default', e.oid, schema),
                   CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END) END,
               idgen_internal.plan_column(a, kind = 'generated')
        FROM objects JOIN pg_attribute a ON (attrelid, attnum) = (objid, objsubid)
        LEFT JOIN pg_attrdef e ON (adrelid, adnum) = (attrelid, attnum)
        WHERE kind IN ('column', 'generated')
        UNION ALL
        SELECT kind, objid, 0, relation, depth, 3,
               CASE WHEN NOT relispartition THEN format('DROP INDEX %s', objid::regclass) END,
               idgen_internal.definition_of(kind, objid, schema), idgen_internal.plan_index(objid)
        FROM objects JOIN pg_class c ON c.oid = objid WHERE kind = 'index'
        UNION ALL
        SELECT kind, objid, 0, relation, depth,
               CASE kind WHEN 'not null' THEN 2 WHEN 'constraint' THEN 3 ELSE 4 END, p.*
        FROM objects, idgen_internal.plan_constraint(objid, schema) p
        WHERE kind IN ('not null', 'constraint', 'foreign key')
        UNION ALL
        SELECT kind, objid, 0, relation, depth, 5, 'DROP ' || name,
               idgen_internal.definition_of(kind, objid, schema),
               ARRAY[format('ALTER %s OWNER TO %s', name, stxowner::regrole),
                     format('ALTER %s SET STATISTICS ', name) || nullif(stxstattarget, -1),
                     format('COMMENT ON %s IS ', name)
                         || quote_literal(obj_description(objid, 'pg_statistic_ext'))]
        FROM objects JOIN pg_statistic_ext s ON s.oid = objid,
             format('STATISTICS %s.%I', stxnamespace::regnamespace, stxname) name
        WHERE kind = 'statistics'
        UNION ALL
        SELECT kind, objid, 0, relation, depth, 6, format('DROP VIEW %s', objid::regclass),
               format('CREATE VIEW %s%s AS%s', objid::regclass,
                      ' WITH ' || idgen_internal.option_list(reloptions),
                      idgen_internal.definition_of(kind, objid, schema)),
               ARRAY[format('ALTER VIEW %s OWNER TO %s', objid::regclass, relowner::regrole),
                     format('COMMENT ON VIEW %s IS ', objid::regclass)
                         || quote_literal(obj_description(objid, 'pg_class'))]
               || ARRAY(SELECT idgen_internal.plan_grants(objid, 0))
               || ARRAY(SELECT s FROM pg_attribute a, unnest(idgen_internal.plan_column(a, true)) s
                        WHERE attrelid = objid AND s !~ '^ALTER')
        FROM objects JOIN pg_class c ON c.oid = objid WHERE kind = 'view'
        UNION ALL
        SELECT kind, objid, 0, relation, depth, 7, alter_it || ' DROP DEFAULT',
               alter_it || ' SET DEFAULT ' || idgen_internal.definition_of(kind, objid, schema),
               '{}'
        FROM objects JOIN pg_attrdef e ON e.oid = objid
        JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum),
        format('ALTER TABLE ONLY %s ALTER COLUMN %I', adrelid::regclass, attname) alter_it
        WHERE kind = 'default')
    SELECT row_number() OVER (PARTITION BY role = 'drop'
                              ORDER BY stage, role, depth, object, number, n)
               * CASE role WHEN 'drop' THEN -1 ELSE 1 END,
           kind, object, relation, role, statement
    FROM plans, LATERAL (VALUES ('drop', drops, 0), ('make', makes, 0)
                         UNION ALL
                         SELECT 'restore', * FROM unnest(restores) WITH ORDINALITY
                        ) s (role, statement, n)
    WHERE statement IS NOT NULL ORDER BY 1
$$;
COMMENT ON FUNCTION idgen_internal.plan_dependents IS
    'the statements that drop what depends on some columns or types, and make it again';

--
-- What depends on a column whose type changes, for eject, convert_column and widen
--
-- This file finds those objects, 64-dependents-plan.sql saves and restores them, and
-- 64-dependents-check.sql compares the result with what was there. An object of a kind that is not
-- named here is an obstacle.
--
-- The roots of a search are a JSON array of addresses, with the fields classid, objid and objsubid
-- of pg_depend. Each is a column, or a type, function or operator that is going away.
--

CREATE OR REPLACE FUNCTION idgen_internal.reached_from(roots jsonb)
    RETURNS TABLE (classid oid, objid oid, objsubid int)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 100
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE found (classid, objid, objsubid) AS (
        SELECT * FROM jsonb_to_recordset(roots) r (classid oid, objid oid, objsubid int)
        UNION
        -- A view stands for its rule and columns, and a generated column for its expression.
        SELECT coalesce(c.tableoid, d.classid), coalesce(c.oid, d.objid),
               CASE WHEN c.relkind IN ('r', 'p', 'f', 'c') THEN coalesce(a.attnum, d.objsubid)
                    ELSE 0 END
        FROM found f CROSS JOIN LATERAL (
            SELECT classid, objid, objsubid FROM pg_depend
            WHERE (refclassid, refobjid) = (f.classid, f.objid) AND f.objsubid IN (0, refobjsubid)
              -- A sequence stays, and a whole table is an obstacle, whatever depends on them.
              AND NOT EXISTS (SELECT FROM pg_class
                              WHERE (tableoid, oid, 0) = (f.classid, f.objid, f.objsubid)
                                AND relkind NOT IN ('v', 'i', 'I'))
            UNION ALL
            -- An index cannot go without its constraint.
            SELECT refclassid, refobjid, 0 FROM pg_depend
            WHERE (classid, objid, deptype) = (f.classid, f.objid, 'i')
              AND (classid, refclassid) = ('pg_class'::regclass, 'pg_constraint'::regclass)) d
        LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid) AND r.ev_type = '1'
        LEFT JOIN pg_attrdef e ON (e.tableoid, e.oid) = (d.classid, d.objid)
        LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (e.adrelid, e.adnum)
                                AND a.attgenerated <> ''
        LEFT JOIN pg_class c ON c.oid = coalesce(
            r.ev_class, a.attrelid, CASE d.classid WHEN 'pg_class'::regclass THEN d.objid END))
    TABLE found
$$;
COMMENT ON FUNCTION idgen_internal.reached_from IS 'some objects, and all that depends on them';

CREATE OR REPLACE FUNCTION idgen_internal.has_relatives(relation oid) RETURNS boolean
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = relation)
           OR EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhparent = relation);
COMMENT ON FUNCTION idgen_internal.has_relatives IS 'has this table a parent or a child?';

-- What makes ALTER COLUMN TYPE fail, or would not survive the adding of a generated column.
CREATE OR REPLACE FUNCTION idgen_internal.column_obstacle(target pg_attribute, is_added boolean)
    RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE
        WHEN target.attinhcount > 1 THEN 'is inherited from several tables'
        WHEN c.reloftype <> 0 THEN 'is in a typed table'
        WHEN EXISTS (SELECT FROM pg_depend
                     WHERE (classid, objid, objsubid) = (c.tableoid, c.oid, target.attnum)
                       AND (refobjid, refobjsubid, deptype) = (c.oid, 0, 'i'))
            THEN 'is in the partition key'
        WHEN is_added AND (c.relkind <> 'r' OR idgen_internal.has_relatives(c.oid))
            THEN 'is generated, in a table that is foreign, partitioned or inherited'
        ELSE (SELECT 'is in a table whose row type is used by '
                     || min(pg_describe_object(classid, objid, objsubid) COLLATE "C")
              FROM pg_depend
              WHERE refclassid = 'pg_type'::regclass AND deptype = 'n' AND refobjid IN (
                        c.reltype, (SELECT typarray FROM pg_type WHERE oid = c.reltype))
                AND (classid = refclassid OR classid = c.tableoid
                     AND (SELECT relkind <> 'v' FROM pg_class WHERE oid = objid))) END
    FROM pg_class c WHERE c.oid = target.attrelid
$$;
COMMENT ON FUNCTION idgen_internal.column_obstacle IS 'why a column''s type cannot change';

-- The kinds are column, generated, view, default, index, constraint, foreign key, not null,
-- statistics, sequence, and part, which comes and goes with another object. The relation is the
-- table or view that the object is, or is on. Objects of a kind can be made in the order of their
-- depth: a view after those that it reads, and a parent's index or constraint after its children's.
CREATE OR REPLACE FUNCTION idgen_internal.dependents(roots jsonb)
    RETURNS TABLE (classid oid, objid oid, objsubid int, kind text, relation oid, depth int,
                   obstacle text)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 100
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE given AS MATERIALIZED (
        SELECT * FROM jsonb_to_recordset(roots) r (classid oid, objid oid, objsubid int)),
    objects AS MATERIALIZED (
        SELECT f.*, a AS attribute, coalesce(a.attacl, c.relacl) AS acl, s.stxowner, t.tgfoid,
               coalesce(i.indrelid, c.oid, nullif(k.conrelid, 0), e.adrelid, s.stxrelid)
                   AS relation,
               CASE WHEN c.relkind IN ('v', 'i', 'I') THEN c.relnamespace
                    ELSE s.stxnamespace END AS schema,
               CASE WHEN c.relkind = 'v' THEN 'view'
                    WHEN c.relkind = 'S' THEN 'sequence'
                    WHEN c.relkind IN ('r', 'p', 'f') AND f.objsubid > 0 THEN CASE
                        WHEN (f.classid, f.objid, f.objsubid) IN (TABLE given) THEN 'column'
                        WHEN a.attgenerated <> '' THEN 'generated'
                        WHEN ('pg_type'::regclass::oid, a.atttypid, 0) IN (TABLE given)
                            THEN 'column' END
                    -- From 18 on. ALTER COLUMN TYPE would give a child's the name of its parent's.
                    WHEN k.contype = 'n' AND k.conrelid <> 0 THEN CASE
                        WHEN idgen_internal.has_relatives(k.conrelid) THEN 'not null'
                        ELSE 'part' END
                    WHEN k.contype = 'f' THEN 'foreign key'
                    WHEN k.contype IN ('c', 'p', 'u', 'x') AND k.conrelid <> 0 THEN 'constraint'
                    WHEN e.oid IS NOT NULL THEN 'default'
                    WHEN s.oid IS NOT NULL THEN 'statistics'
                    WHEN is_internal THEN CASE WHEN c.oid IS NULL OR c.relkind IN ('i', 'I')
                                               THEN 'part' END
                    WHEN c.relkind IN ('i', 'I') THEN 'index' END AS kind,
               CASE WHEN c.relkind = 'i' AND NOT i.indisvalid THEN 'is invalid'
                    WHEN t.tgisinternal AND t.tgenabled <> 'O' THEN 'is not enabled as usual'
                    WHEN k.contype <> 'f' AND k.conparentid = 0
                         AND (SELECT relispartition FROM pg_class WHERE oid = k.conindid)
                        THEN 'has its index attached to an index that is no constraint'
               END AS oddity
        FROM idgen_internal.reached_from(roots) f
        LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (f.classid, f.objid)
        LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, f.objsubid)
        LEFT JOIN pg_index i ON i.indexrelid = c.oid
        LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (f.classid, f.objid)
        LEFT JOIN pg_attrdef e ON (e.tableoid, e.oid) = (f.classid, f.objid)
        LEFT JOIN pg_statistic_ext s ON (s.tableoid, s.oid) = (f.classid, f.objid)
        LEFT JOIN pg_trigger t ON (t.tableoid, t.oid) = (f.classid, f.objid),
        LATERAL (SELECT EXISTS (SELECT FROM pg_depend d WHERE d.deptype = 'i' AND
                     (d.classid, d.objid, d.objsubid) = (f.classid, f.objid, 0))) x (is_internal)),
    -- CREATE OR REPLACE can make views read each other, so this needs an end.
    nesting (relation, depth) AS (
        SELECT objid, 0 FROM objects WHERE kind = 'view'
        UNION
        SELECT r.ev_class, n.depth + 1
        FROM nesting n
        JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, n.relation)
        JOIN pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid)
        WHERE r.ev_type = '1' AND r.ev_class <> n.relation AND n.depth < 100),
    ancestry (relation, ancestor, depth) AS (
        SELECT relation, relation, 0 FROM objects WHERE kind <> 'view'
        UNION
        SELECT relation, inhparent, depth - 1
        FROM ancestry JOIN pg_inherits ON inhrelid = ancestor),
    depths AS (SELECT relation, max(depth) AS depth FROM nesting GROUP BY 1
               UNION ALL
               SELECT relation, min(depth) FROM ancestry
               WHERE relation NOT IN (SELECT relation FROM nesting) GROUP BY 1)
    SELECT o.classid, o.objid, o.objsubid, kind, relation, depth,
           pg_describe_object(o.classid, o.objid, o.objsubid) || ' ' || reason
    FROM objects o LEFT JOIN depths USING (relation) LEFT JOIN pg_class r ON r.oid = relation,
    LATERAL (SELECT CASE
        WHEN tgfoid = 'idgen.series_fill()'::regprocedure
            THEN 'belongs to a series, so call series_detach() first and series_attach() afterwards'
        WHEN kind IS NULL THEN 'cannot be carried over'
        WHEN oddity IS NOT NULL THEN oddity
        WHEN relation IS NULL OR kind = 'sequence' THEN NULL
        WHEN pg_is_other_temp_schema(r.relnamespace) THEN 'is temporary, in another session'
        WHEN NOT pg_has_role(coalesce(stxowner, r.relowner), 'USAGE')
            THEN 'belongs to another role'
        WHEN NOT has_schema_privilege(schema, 'CREATE')
             OR kind = 'view' AND current_setting('is_superuser') = 'off'
                AND NOT has_schema_privilege(r.relowner, schema, 'CREATE')
            THEN format('cannot be made again without CREATE on schema %s', schema::regnamespace)
        WHEN kind = 'column' THEN idgen_internal.column_obstacle(attribute, false)
        WHEN depth = 100 THEN 'reads itself'
        WHEN EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid) = (o.classid, o.objid)
                                               AND d.deptype IN ('e', 'x'))
            THEN 'is tied to an extension'
        WHEN kind IN ('view', 'generated') THEN coalesce(
            (SELECT 'has a security label' FROM pg_seclabel l
             WHERE (classoid, objoid) = (o.classid, o.objid) AND o.objsubid IN (0, l.objsubid)
             LIMIT 1),
            (SELECT format('has a privilege that %s granted, who is not its owner',
                           min(grantor)::regrole)
             FROM (SELECT o.acl UNION ALL
                   SELECT attacl FROM pg_attribute WHERE attrelid = relation AND kind = 'view'
                  ) acls (list), aclexplode(list)
             WHERE grantor <> r.relowner HAVING count(*) > 0),
            CASE kind WHEN 'generated' THEN idgen_internal.column_obstacle(attribute, true) END)
        END) verdict (reason)
$$;
COMMENT ON FUNCTION idgen_internal.dependents IS
    'what changes with some columns or types, and why any of it cannot be carried over';

-- Aliases, and the values of a row that is cast to a table's type, are given by position. So they
-- would stand for other columns once one has moved.
CREATE OR REPLACE FUNCTION idgen_internal.reorder_obstacles(roots jsonb, moved oid[])
    RETURNS SETOF text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT format('view %s gives aliases to the columns of a join or of table %s',
                           ev_class::regclass, d.refobjid::regclass)
    FROM idgen_internal.dependents(roots) v JOIN pg_rewrite r ON ev_class = v.objid
    JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = (r.tableoid, r.oid, v.classid)
    WHERE v.kind = 'view' AND d.refobjid = ANY (moved) AND ev_action::text ~ format(
        ':alias [{]ALIAS[^{}]*([}] :eref [{][^{}]*[}] :rtekind 2 '
        '|:colnames [(][^{}]*[}] :eref [{][^{}]*[}] :rtekind 0 :relid %s )', d.refobjid)
    UNION
    SELECT format('%s makes a row of type %s from values by position',
                  pg_describe_object(classid, objid, objsubid), reltype::regtype)
    FROM pg_class c JOIN pg_depend ON (refclassid, refobjid) = ('pg_type'::regclass, reltype),
    LATERAL (SELECT ev_action::text FROM pg_rewrite WHERE (tableoid, oid) = (classid, objid)
             UNION ALL
             SELECT prosqlbody::text FROM pg_proc WHERE (tableoid, oid) = (classid, objid)
             UNION ALL
             SELECT conbin::text FROM pg_constraint WHERE (tableoid, oid) = (classid, objid)
             UNION ALL
             SELECT adbin::text FROM pg_attrdef WHERE (tableoid, oid) = (classid, objid)
             UNION ALL
             SELECT tgqual::text FROM pg_trigger WHERE (tableoid, oid) = (classid, objid)
             UNION ALL
             SELECT concat(polqual, polwithcheck) FROM pg_policy
             WHERE (tableoid, oid) = (classid, objid)
             UNION ALL
             SELECT concat(indexprs, indpred) FROM pg_index
             WHERE (c.tableoid, indexrelid) = (classid, objid)) e (tree)
    WHERE c.oid = ANY (moved)
      AND tree ~ format(':row_typeid %1$s |:consttype %1$s [^{}]*:constisnull false', reltype)
$$;
COMMENT ON FUNCTION idgen_internal.reorder_obstacles IS
    'what would change its meaning once columns of these tables have moved';

-- LOCK takes no sequence, and with a view it takes all that the view reads. Giving a relation to
-- its owner changes nothing, and locks just that one.
CREATE OR REPLACE FUNCTION idgen_internal.lock_relations(relations oid[]) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT CASE WHEN relkind IN ('r', 'p') THEN format('LOCK TABLE ONLY %s', oid::regclass)
                    ELSE format('ALTER TABLE %s OWNER TO %s', oid::regclass, relowner::regrole) END
        FROM pg_class
        WHERE oid = ANY (relations) AND relkind IN ('r', 'p', 'f', 'v', 'S')
          AND pg_has_role(relowner, 'USAGE') AND NOT pg_is_other_temp_schema(relnamespace)
        ORDER BY relkind <> 'v', oid
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.lock_relations IS
    'lock those of these relations that the caller owns, against all other use';

--
-- Whether constraints and partitions have a place for an ID, for convert_column
--

-- Nothing is run. The planner folds what it can, and the rest of a row stays unknown to it.
CREATE OR REPLACE FUNCTION idgen_internal.query_is_empty(query text) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN (plan -> 0 -> 'Plan' ->> 'One-Time Filter' = 'false') IS TRUE;
END
$$;
COMMENT ON FUNCTION idgen_internal.query_is_empty IS 'does the planner see that no row matches?';

-- Folding runs the functions that the table's owner has chosen, so it is done as that owner.
CREATE OR REPLACE FUNCTION idgen_internal.rules_out(condition text, target pg_attribute, id bigint)
    RETURNS boolean
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    highest numeric := idgen_internal.highest_of_type(target.atttypid, -1);
    -- The type that the column has, or will have once it is widened.
    type text := CASE WHEN id <= highest AND highest = 32767 THEN 'smallint'
                      WHEN id <= highest AND highest = 2147483647 THEN 'integer' ELSE 'bigint' END;
    query text;
BEGIN
    IF (strpos(condition, quote_ident(target.attname)) > 0
        AND idgen_internal.owns(target.attrelid::regclass)) IS NOT TRUE THEN
        RETURN false;
    END IF;
    SELECT format('SELECT FROM (SELECT %s FROM unnest(''{}''::%s[]) other) new '
                  'WHERE (%s) IS NOT FALSE',
                  string_agg(CASE attname WHEN target.attname
                                 THEN format('%L::%s AS %I', id, type, attname)
                                 ELSE format('other.%I', attname) END, ', '),
                  target.attrelid::regclass, condition)
    INTO query
    FROM pg_attribute WHERE attrelid = target.attrelid AND attnum > 0 AND NOT attisdropped;
    RETURN (idgen_internal.query_as_owner(target.attrelid::regclass, format(
        'SELECT ARRAY[idgen_internal.query_is_empty(%L)::int::bigint]', query)))[1] = 1;
EXCEPTION WHEN data_exception THEN
    RETURN true;  -- an overflow, say, which an insert would meet as well
END
$$;
COMMENT ON FUNCTION idgen_internal.rules_out IS 'is a condition false for every row with this ID?';

CREATE OR REPLACE FUNCTION idgen_internal.constraint_obstacle(target pg_attribute, id bigint)
    RETURNS text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation regclass := target.attrelid;
    own record;
    name text;
BEGIN
    FOR own IN
        SELECT conname, pg_get_expr(conbin, conrelid) AS condition FROM pg_constraint c
        WHERE conrelid = relation AND contype = 'c' AND target.attnum = ANY (conkey)
          AND 0 < ALL (conkey) AND to_jsonb(c) -> 'conenforced' IS DISTINCT FROM 'false'
        ORDER BY conname
    LOOP
        IF idgen_internal.rules_out(own.condition, target, id) THEN
            RETURN format('Constraint %I of table %s rules it out.', own.conname, relation);
        END IF;
    END LOOP;

    IF idgen_internal.owns(relation)
       AND EXISTS (SELECT FROM pg_type WHERE oid = target.atttypid AND typtype = 'd') THEN
        BEGIN
            PERFORM idgen_internal.query_as_owner(relation, format(
                'SELECT ARRAY[length(%L::%s::text)::bigint]', id, target.atttypid::regtype));
        EXCEPTION WHEN check_violation OR data_exception THEN
            GET STACKED DIAGNOSTICS name = CONSTRAINT_NAME;
            RETURN format('%s %s of column %s.%I rules it out.',
                          coalesce('Constraint ' || quote_ident(nullif(name, '')) || ' of domain',
                                   'Domain'),
                          target.atttypid::regtype, relation, target.attname);
        END;
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION idgen_internal.constraint_obstacle IS
    'the constraint of a table or domain that refuses an ID';

-- Null if `id` has a place. Some children may refuse it: those that refuse `usual`, the value that
-- inserts get today, are closed anyway, and rows may pass from one child to another as IDs rise.
CREATE OR REPLACE FUNCTION idgen_internal.place_obstacle(
    target pg_attribute, id bigint, usual bigint) RETURNS text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacle text := idgen_internal.constraint_obstacle(target, id);
    is_partitioned boolean := (SELECT relkind = 'p' FROM pg_class WHERE oid = target.attrelid);
    children record;
BEGIN
    IF obstacle IS NOT NULL
       OR (SELECT NOT relhassubclass FROM pg_class WHERE oid = target.attrelid) THEN
        RETURN obstacle;
    END IF;
    WITH bounds AS MATERIALIZED (
        SELECT a AS child, pg_get_partition_constraintdef(inhrelid) AS bound
        FROM pg_inherits JOIN pg_attribute a ON (attrelid, attname) = (inhrelid, target.attname)
        JOIN pg_class c ON c.oid = inhrelid
        WHERE inhparent = target.attrelid AND NOT pg_is_other_temp_schema(relnamespace)),
    -- An empty text stands for a partition that the ID is outside of.
    verdicts AS MATERIALIZED (
        SELECT CASE WHEN idgen_internal.rules_out(bound, child, id) THEN ''
                    ELSE idgen_internal.place_obstacle(child, id, usual) END AS later,
               CASE WHEN usual IS NULL OR idgen_internal.rules_out(bound, child, usual) THEN false
                    ELSE idgen_internal.place_obstacle(child, usual, NULL) IS NULL END AS is_open
        FROM bounds)
    SELECT is_partitioned AND bool_and(later IS NOT NULL) AS all_refuse,
           min(nullif(later, '') COLLATE "C") AS any_obstacle,
           min(nullif(later, '') COLLATE "C") FILTER (WHERE is_open) AS new_obstacle,
           bool_or(later IS NULL AND NOT is_open) AS has_successor
    INTO children FROM verdicts;

    RETURN CASE WHEN children.all_refuse THEN coalesce(
                    children.new_obstacle, children.any_obstacle,
                    format('No partition of table %s takes it.', target.attrelid::regclass))
                WHEN NOT children.has_successor THEN children.new_obstacle END;
END
$$;
COMMENT ON FUNCTION idgen_internal.place_obstacle IS 'why a table could not store an ID';

-- The column, those that refer to it through any chain of foreign keys, and their parents and
-- children.
CREATE OR REPLACE FUNCTION idgen_internal.related_columns(target pg_attribute)
    RETURNS SETOF pg_attribute LANGUAGE sql STABLE PARALLEL SAFE ROWS 10
BEGIN ATOMIC
    WITH RECURSIVE related(relid, name) AS (
        SELECT (target).attrelid, (target).attname
        UNION
        SELECT n.* FROM related r
        JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attname) = (r.relid, r.name),
        LATERAL (
            SELECT inhrelid, r.name FROM pg_catalog.pg_inherits WHERE inhparent = r.relid
            UNION ALL
            SELECT inhparent, r.name FROM pg_catalog.pg_inherits WHERE inhrelid = r.relid
            UNION ALL
            SELECT f.attrelid, f.attname
            FROM pg_catalog.pg_constraint c JOIN pg_catalog.pg_attribute f
                ON (f.attrelid, f.attnum) = (conrelid, conkey[array_position(confkey, a.attnum)])
            WHERE c.contype = 'f' AND c.confrelid = r.relid) n)
    SELECT a FROM related r
    JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attname) = (r.relid, r.name);
END;
COMMENT ON FUNCTION idgen_internal.related_columns IS 'the columns that hold a column''s values';

CREATE OR REPLACE FUNCTION idgen_internal.next_in_step(
    past numeric, delta bigint, member bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN least(past + 1 + mod(mod(member - past - 1, delta::numeric) + delta, delta::numeric),
                 9223372036854775807);
COMMENT ON FUNCTION idgen_internal.next_in_step IS
    'the first number above past that has the remainder of member';

-- A table that refers to the column counts only if it takes today's values: it may be an archive.
CREATE OR REPLACE FUNCTION idgen_internal.require_place(
    target pg_attribute, id bigint, usual bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacle text := idgen_internal.place_obstacle(target, id, usual);
    related pg_attribute;
BEGIN
    FOR related IN
        SELECT * FROM idgen_internal.related_columns(target)
        WHERE attinhcount = 0 AND (attrelid, attnum) <> (target.attrelid, target.attnum)
        ORDER BY attrelid, attnum
    LOOP
        EXIT WHEN obstacle IS NOT NULL;
        IF idgen_internal.place_obstacle(related, usual, NULL) IS NULL THEN
            obstacle := idgen_internal.place_obstacle(related, id, usual);
        END IF;
    END LOOP;
    IF obstacle IS NOT NULL THEN
        RAISE check_violation USING DETAIL = obstacle,
            MESSAGE = format('the next ID of column %s.%I, about %s, would have no place',
                             target.attrelid::regclass, target.attname, id),
            HINT = 'Make room for it first, or convert to another kind or generator.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_place IS
    'refuse a conversion after which inserts would fail';

--
-- Widening a column and those that refer to it, for convert_column. idgen.widen shares the search.
--

-- Those whose types end below `needed`.
-- Its body is a string. A parsed one would name every column of pg_attribute, which changes from
-- one major version to the next, and pg_upgrade would fail on it.
CREATE OR REPLACE FUNCTION idgen_internal.narrow_columns(target pg_attribute, needed numeric)
    RETURNS SETOF pg_attribute LANGUAGE sql STABLE PARALLEL SAFE ROWS 10
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM idgen_internal.related_columns(target) a
    WHERE idgen_internal.highest_of_type(a.atttypid, a.atttypmod)
          < least(needed, 9223372036854775807);
$$;
COMMENT ON FUNCTION idgen_internal.narrow_columns IS 'the columns that a conversion has to widen';

CREATE OR REPLACE FUNCTION idgen_internal.narrow_roots(target pg_attribute, needed numeric)
    RETURNS jsonb LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(jsonb_agg(jsonb_build_object(
        'classid', 'pg_class'::regclass::oid, 'objid', attrelid, 'objsubid', attnum)), '[]')
    FROM idgen_internal.narrow_columns(target, needed)
$$;
COMMENT ON FUNCTION idgen_internal.narrow_roots IS 'the addresses of the columns to widen';

CREATE OR REPLACE FUNCTION idgen_internal.widening_obstacles(roots jsonb) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT line
    FROM idgen_internal.dependents(roots) d
    LEFT JOIN pg_attribute ON (attrelid, attnum) = (relation, objsubid),
    coalesce(obstacle, pg_describe_object(classid, objid, objsubid) || CASE
        WHEN kind = 'generated' THEN ' is generated from a column that changes'
        WHEN atttypid NOT IN ('int2'::regtype, 'int4'::regtype)
            THEN format(' has type %s', atttypid::regtype) END) line
    WHERE line IS NOT NULL
$$;
COMMENT ON FUNCTION idgen_internal.widening_obstacles IS 'why some columns cannot become bigint';

CREATE OR REPLACE FUNCTION idgen_internal.refuse_widening(target pg_attribute, obstacles text[])
    RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF obstacles <> '{}' THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot widen column %s.%I to bigint', target.attrelid::regclass,
                             target.attname),
            DETAIL = (SELECT string_agg(DISTINCT o COLLATE "C", E'\n' ORDER BY o COLLATE "C")
                      FROM unnest(obstacles) o),
            HINT = 'Drop or change these first.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.refuse_widening IS 'raise one error for all obstacles, if any';

CREATE OR REPLACE FUNCTION idgen_internal.widening_mark(roots jsonb) RETURNS bigint[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[jsonb_hash_extended(idgen_internal.catalog_facts(ARRAY(
        SELECT relation::regclass::text FROM idgen_internal.dependents(roots))), 0)]
$$;
COMMENT ON FUNCTION idgen_internal.widening_mark IS
    'a number that changes with what depends on some columns';

-- For the conversions that keep a column's type.
CREATE OR REPLACE FUNCTION idgen_internal.warn_if_nearly_full(
    target pg_attribute, next_id bigint, sequence_limit bigint) RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    type_limit numeric := (SELECT min(idgen_internal.highest_of_type(atttypid, atttypmod))
                           FROM idgen_internal.related_columns(target));
    highest numeric := least(type_limit, sequence_limit);
BEGIN
    IF highest > 0 AND next_id >= 0.8 * highest THEN
        RAISE WARNING 'column %.% is % full, and this conversion does not change that',
            target.attrelid::regclass, quote_ident(target.attname),
            floor(100 * next_id::numeric / highest) || '%'
            USING DETAIL = format('Its IDs end at %s.', highest),
                  HINT = CASE WHEN highest IN (32767, 2147483647)
                              THEN 'Make it bigint with idgen.widen().'
                              ELSE 'Raise that limit.' END;
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.warn_if_nearly_full IS 'warn of a key that will soon run out';

CREATE OR REPLACE FUNCTION idgen_internal.plan_widening(
    target pg_attribute, needed numeric, warn boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    roots jsonb := idgen_internal.narrow_roots(target, needed);
    narrow record;
BEGIN
    IF roots = '[]' THEN
        RETURN;
    END IF;
    FOR narrow IN
        SELECT attrelid::regclass AS relation, attname
        FROM idgen_internal.narrow_columns(target, needed)
        WHERE NOT idgen_internal.owns(attrelid::regclass) ORDER BY attrelid, attnum
    LOOP
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', narrow.relation),
            DETAIL = format('Its column %I has to be widened.', narrow.attname);
    END LOOP;
    IF NOT warn THEN
        PERFORM idgen_internal.lock_relations(ARRAY(
            SELECT relation FROM idgen_internal.dependents(roots) WHERE kind <> 'sequence'));
    END IF;
    PERFORM idgen_internal.refuse_widening(
        target, ARRAY(SELECT idgen_internal.widening_obstacles(roots)));
    -- An old snapshot would restore grants and comments as they once were.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable')
       AND idgen_internal.widening_mark(roots) <> idgen_internal.query_as_owner(
           target.attrelid::regclass, format('SELECT idgen_internal.widening_mark(%L)', roots),
           true) THEN
        RAISE serialization_failure USING
            MESSAGE = format('what depends on column %s.%I has changed during this transaction',
                             target.attrelid::regclass, target.attname),
            HINT = 'Run the conversion again in a new transaction.';
    END IF;

    FOR narrow IN
        SELECT DISTINCT c.oid::regclass AS relation
        FROM idgen_internal.narrow_columns(target, needed) a JOIN pg_class c ON c.oid = a.attrelid
        WHERE warn AND c.relkind = 'r' ORDER BY 1
    LOOP
        RAISE WARNING 'table % would be rewritten', narrow.relation
            USING DETAIL = 'Nobody can read or write it until the transaction ends.';
    END LOOP;

    -- About what is rewritten in a second.
    IF (SELECT sum(pg_relation_size(attrelid)) > 10 * 1024 * 1024
        FROM (SELECT DISTINCT attrelid FROM idgen_internal.narrow_columns(target, needed)) t) THEN
        RAISE WARNING 'widening column %.% rewrites large tables, and stops their users meanwhile',
            target.attrelid::regclass, quote_ident(target.attname)
            USING HINT = format('To avoid that, first run the statements of idgen.widen(%L, %L).',
                                target.attrelid::regclass, target.attname);
    END IF;

    RETURN QUERY
    SELECT statement FROM (
        -- A table's default survives the change of type.
        SELECT place, 0::oid, statement
        FROM idgen_internal.plan_dependents(roots) JOIN pg_class c ON c.oid = relation
        WHERE kind <> 'default' OR relkind = 'v'
        UNION ALL
        -- One statement for each table, so that it is rewritten once. It reaches the children too.
        SELECT 0, nullif(a.attrelid, target.attrelid),
               format('ALTER TABLE %s %s', a.attrelid::regclass, string_agg(
                   format('ALTER COLUMN %I TYPE bigint', a.attname), ', ' ORDER BY a.attnum))
        FROM idgen_internal.narrow_columns(target, needed) a WHERE a.attinhcount = 0
        GROUP BY a.attrelid) steps (place, relation, statement)
    ORDER BY place, relation NULLS FIRST;
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_widening IS 'statements that widen a column';

--
-- The tag or Snowflake generator that a column moves to, for convert_column
--

-- An interleaved sequence stays interleaved, and the tag goes to the owner of the table if it can.
CREATE OR REPLACE FUNCTION idgen_internal.plan_new_tag(
    target pg_attribute, tag text, past bigint, delta bigint, member bigint) RETURNS SETOF text
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owner name := (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = target.attrelid);
BEGIN
    IF NOT has_schema_privilege('idgen', 'CREATE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied to create %s',
                             idgen_internal.describe('segment', tag)),
            HINT = format('The database''s owner can run GRANT CREATE ON SCHEMA idgen TO %I.',
                          current_user);
    END IF;
    RETURN NEXT format('SELECT %s.segment_create(%L::text, start => %s::bigint%s)',
        '@extschema@', tag, past + 1, CASE WHEN delta > 1 THEN
            format(', delta => %s::bigint, remainder => %s::bigint',
                   delta, mod(mod(member, delta)::numeric + delta, delta)) END);
    IF owner <> current_user AND (current_setting('is_superuser')::boolean
                                  OR has_schema_privilege(owner, 'idgen', 'CREATE')) THEN
        RETURN NEXT format('ALTER SEQUENCE idgen.%I OWNER TO %I',
                           idgen.relation_name('segment', tag), owner);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_new_tag IS 'statements that create a column''s tag';

-- An advance cannot be undone, so it must leave the tag of use to every column that it fills.
CREATE OR REPLACE FUNCTION idgen_internal.require_room(tag text, past bigint, next_id bigint)
    RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacle text := coalesce(
        (SELECT format('Its max_value is %s.', max_value) FROM idgen.segment_definitions
         WHERE biz_tag = tag AND max_value < next_id),
        (SELECT min(format('It also fills column %s.%I, which cannot hold such IDs.',
                           f.relation, f.column_name) COLLATE "C")
         FROM idgen_internal.filled_columns f
         WHERE (f.kind, f.name) = ('segment', tag)
           AND idgen_internal.highest_that_fits(f) <= past));
BEGIN
    IF obstacle IS NOT NULL THEN
        RAISE sequence_generator_limit_exceeded USING DETAIL = obstacle,
            MESSAGE = format('%s has no room above %s', idgen_internal.describe('segment', tag),
                             next_id - 1);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_room IS 'refuse an advance that would use up a tag';

CREATE OR REPLACE FUNCTION idgen_internal.plan_advance(kind text, name text, past bigint)
    RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT idgen_internal.may_advance(idgen.counter(kind, name)) THEN
        PERFORM idgen_internal.require_passed(kind, name, past);
        RETURN;
    END IF;
    IF kind = 'snowflake' THEN
        -- snowflake_advance() would refuse too, but only after the tables were rewritten.
        PERFORM FROM idgen.snowflake_status s
        WHERE s.generator = name AND past > s.mark
          AND @extschema@.snowflake_timestamp(past, s.layout)
              > (idgen_internal.steady_clock()).now + '1 day';
        IF FOUND THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('value %s is more than a day ahead of the clock for %s',
                                 past, idgen_internal.describe(kind, name)),
                HINT = 'Use a generator whose layout has an earlier epoch, or a segment tag.';
        END IF;
    END IF;
    RETURN NEXT
        format('SELECT %s.%s_advance(%L::text, %s::bigint)', '@extschema@', kind, name, past);
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_advance IS 'statements that move a generator past an ID';

CREATE OR REPLACE FUNCTION idgen_internal.fills_a_column(tag text) RETURNS boolean
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN EXISTS (SELECT FROM idgen_internal.defaults() WHERE (kind, name) = ('segment', tag));
COMMENT ON FUNCTION idgen_internal.fills_a_column IS 'does any default name this tag?';

-- A tag that exists is never taken up unasked: its table may be gone, or be another one.
CREATE OR REPLACE FUNCTION idgen_internal.new_tag_name(target pg_attribute) RETURNS text
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation pg_class := (SELECT c FROM pg_class c WHERE oid = target.attrelid);
    tag text := relation.relname || '.' || target.attname;
    qualified text := (SELECT nspname || '.' || tag FROM pg_namespace
                       WHERE oid = relation.relnamespace);
BEGIN
    IF idgen.counter('segment', tag) IS NULL THEN
        RETURN tag;
    ELSIF length(qualified) <= 128 AND idgen_internal.fills_a_column(tag) THEN
        IF idgen.counter('segment', qualified) IS NULL THEN
            RAISE NOTICE '% fills another column, so the new tag is "%"',
                idgen_internal.describe('segment', tag), qualified;
            RETURN qualified;
        END IF;
        tag := qualified;
    END IF;
    RAISE duplicate_object USING
        MESSAGE = format('%s already exists', idgen_internal.describe('segment', tag)),
        DETAIL = CASE WHEN idgen_internal.fills_a_column(tag) THEN 'It fills another column.'
                      ELSE 'It fills no column, and may have outlived a dropped table.' END,
        HINT = 'Pass its name as generator to share it, or another name for a new tag.';
END
$$;
COMMENT ON FUNCTION idgen_internal.new_tag_name IS 'the name for a column''s own tag';

CREATE OR REPLACE FUNCTION idgen_internal.join_tag(
    tag text, past bigint, options pg_sequence, last_value bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    definition idgen.segment_definitions :=
        (SELECT d FROM idgen.segment_definitions d WHERE biz_tag = tag);
    state record := idgen_internal.segment_state(tag);
    next_id bigint := coalesce(
        idgen_internal.next_in_step(greatest(past, state.last_id), definition.delta,
                                    coalesce(nullif(definition.remainder, -1), state.node_id)),
        past + 1);
BEGIN
    PERFORM idgen_internal.require_room(tag, past, next_id);
    IF options.seqincrement > 1 AND (definition.delta = options.seqincrement AND (
        definition.remainder = -1
        OR mod(last_value::numeric - definition.remainder, definition.delta) = 0)) IS NOT TRUE THEN
        RAISE WARNING '% does not keep the increment and remainder of sequence %',
            idgen_internal.describe('segment', tag), options.seqrelid::regclass
            USING HINT = 'If they keep servers apart, give them to it with segment_alter().';
    END IF;
    IF state.last_id >= definition.start AND NOT idgen_internal.fills_a_column(tag) THEN
        RAISE WARNING '% has been used before, and goes on above %',
            idgen_internal.describe('segment', tag), greatest(past, state.last_id)
            USING DETAIL = 'It fills no column, and may have outlived a dropped table.';
    END IF;
    RETURN next_id;
END
$$;
COMMENT ON FUNCTION idgen_internal.join_tag IS
    'warn of how a tag differs from a column''s sequence; returns the column''s next ID';

--
-- The sequence behind a serial or identity column, for convert_column
--

CREATE OR REPLACE FUNCTION idgen_internal.sequence_obstacle(
    target pg_attribute, own_default text)
    RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH children AS (
        SELECT a.attrelid, a.attnum
        FROM idgen_internal.table_family((target).attrelid::regclass) relid
        JOIN pg_attribute a ON (a.attrelid, a.attname) = (relid, (target).attname)
        WHERE relid <> (target).attrelid)
    SELECT min(obstacle COLLATE "C") FROM (
        SELECT format('Table %s inherits it, but has another default.', attrelid::regclass)
        FROM children JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE pg_get_expr(adbin, adrelid) IS DISTINCT FROM own_default
        UNION ALL
        SELECT format('Table %s inherits it, but has an identity of its own.', attrelid::regclass)
        FROM children JOIN pg_depend ON (refobjid, refobjsubid) = (attrelid, attnum)
        WHERE (classid, refclassid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, 'i')
        UNION ALL
        SELECT 'Citus cannot drop the identity of a column.'
        WHERE (target).attidentity <> ''
          AND idgen_internal.is_citus_table((target).attrelid::regclass)) found(obstacle);
END;
COMMENT ON FUNCTION idgen_internal.sequence_obstacle IS 'why a column cannot leave its sequence';

-- The text of a regclass would lack the schema of a temporary sequence.
CREATE OR REPLACE FUNCTION idgen_internal.sequence_name(sequence regclass) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN (SELECT format('%s.%I', relnamespace::regnamespace, relname)
            FROM pg_catalog.pg_class WHERE oid = sequence);
COMMENT ON FUNCTION idgen_internal.sequence_name IS 'a sequence''s name as a generator';

CREATE OR REPLACE FUNCTION idgen_internal.require_drawable(sequence regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_require_drawable' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.require_drawable IS 'refuse what segment_nextval would';

CREATE OR REPLACE FUNCTION idgen_internal.set_sequence(
    sequence regclass, last_value bigint, is_called boolean) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_set_sequence' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.set_sequence IS
    'setval for a new sequence of the caller''s, which leaves currval undefined';

CREATE OR REPLACE FUNCTION idgen_internal.release_sequence(sequence regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_release_sequence' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.release_sequence IS
    'forget that segment_nextval has drawn from a sequence';

CREATE OR REPLACE FUNCTION idgen_internal.column_sequence(
    target pg_attribute, OUT sequence regclass, OUT is_on_segments boolean)
    LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
DECLARE
    own_default text := (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
                         WHERE (adrelid, adnum) = (target.attrelid, target.attnum));
    subject text := format('column %s.%I', target.attrelid::regclass, target.attname);
    -- The function and its argument.
    call text[] := regexp_match(own_default, '^(.*nextval)\(''((?:[^'']|'''')*)''::regclass\)$');
    obstacle text;
BEGIN
    is_on_segments := (call[1] || '(regclass)'
                       = '@extschema@.segment_nextval(regclass)'::regprocedure::text) IS TRUE;
    IF target.attidentity <> '' THEN
        -- pg_get_serial_sequence() may find one that the column still owns from its time as serial.
        SELECT objid INTO sequence FROM pg_depend JOIN pg_sequence ON seqrelid = objid
        WHERE (classid, refclassid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, 'i')
          AND (refobjid, refobjsubid) = (target.attrelid, target.attnum);
    ELSIF call[1] = 'nextval' OR is_on_segments THEN
        sequence := replace(call[2], '''''', '''');
    END IF;
    IF sequence IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s is not a serial or identity column', subject),
            DETAIL = coalesce('Its default is ' || own_default || '.', 'It has no default.');
    END IF;

    obstacle := idgen_internal.sequence_obstacle(target, own_default);
    IF obstacle IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert %s', subject), DETAIL = obstacle;
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.column_sequence IS 'the sequence that fills a column';

CREATE OR REPLACE FUNCTION idgen_internal.definition_marks(
    relation oid, column_number int, sequence oid) RETURNS bigint[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN ARRAY(
        SELECT objid::bigint FROM pg_catalog.pg_depend
        WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, relation, column_number)
        UNION ALL
        SELECT xmin::text::bigint FROM pg_catalog.pg_sequence WHERE seqrelid = sequence
        UNION ALL
        SELECT hashtext(concat(relowner, relacl)) FROM pg_catalog.pg_class
        WHERE oid IN (relation, sequence)
        ORDER BY 1);
COMMENT ON FUNCTION idgen_internal.definition_marks IS
    'numbers that change with a column''s default, constraints, sequence and grants';

-- Under repeatable read our queries see the catalogs of the transaction's start, while the planned
-- statements would act on those of the present.
CREATE OR REPLACE FUNCTION idgen_internal.require_unchanged(target pg_attribute, sequence regclass)
    RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_isolation') NOT IN ('repeatable read', 'serializable') THEN
        RETURN;
    ELSIF idgen_internal.definition_marks(target.attrelid, target.attnum::int, sequence::oid)
          <> idgen_internal.query_as_owner(target.attrelid::regclass, format(
              'SELECT idgen_internal.definition_marks(%s::oid, %s, %s::oid)',
              target.attrelid, target.attnum, sequence::oid)) THEN
        RAISE serialization_failure USING
            MESSAGE = format('column %s.%I has changed since this transaction began',
                             target.attrelid::regclass, target.attname),
            HINT = 'Run the conversion again in a new transaction.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_unchanged IS 'refuse to plan from an old snapshot';

-- A stored value may lie beyond what the sequence, or a column that gets its values, can follow.
CREATE OR REPLACE FUNCTION idgen_internal.require_sequence_room(
    target pg_attribute, options pg_sequence, past bigint, next_id bigint, usual bigint)
    RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacle text;
BEGIN
    IF past >= options.seqmax OR next_id > options.seqmax THEN
        obstacle := format('Its MAXVALUE is %s.', options.seqmax);
    ELSE
        SELECT min(format('Column %s.%I cannot hold such IDs.', attrelid::regclass, attname)
                   COLLATE "C")
        INTO obstacle
        FROM (SELECT attrelid, attnum FROM idgen_internal.related_columns(target)
              UNION
              SELECT adrelid, adnum FROM pg_depend JOIN pg_attrdef d ON d.oid = objid
              WHERE classid = 'pg_attrdef'::regclass
                AND (refclassid, refobjid) = ('pg_class'::regclass, options.seqrelid)) filled
        JOIN pg_attribute USING (attrelid, attnum),
        idgen_internal.highest_of_type(atttypid, atttypmod) highest
        WHERE highest < next_id
          AND (highest >= usual OR (attrelid, attnum) = (target.attrelid, target.attnum));
    END IF;
    IF obstacle IS NOT NULL THEN
        RAISE sequence_generator_limit_exceeded USING DETAIL = obstacle, MESSAGE =
            format('sequence %s has no room above %s', options.seqrelid::regclass, past);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_sequence_room IS
    'refuse an advance that would use up a sequence';

CREATE OR REPLACE FUNCTION idgen_internal.usual_value(
    options pg_sequence, last_value bigint, is_called boolean) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN greatest((options).seqmin, least(
        (options).seqmax, last_value::numeric + (options).seqincrement * is_called::int));
COMMENT ON FUNCTION idgen_internal.usual_value IS 'the value that a sequence would give next';

CREATE OR REPLACE FUNCTION idgen_internal.role_name(role oid) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN CASE role WHEN 0 THEN 'public' ELSE pg_get_userbyid(role)::text END;
COMMENT ON FUNCTION idgen_internal.role_name IS 'the name of a grantee';

-- A serial column needs a right on its sequence. An identity column needs none, so there it is
-- whoever may insert: into the table, a child, or a view of either. Anybody can create a view, so
-- one counts only if its owner may insert.
CREATE OR REPLACE FUNCTION idgen_internal.inserting_roles(target pg_attribute, sequence regclass)
    RETURNS SETOF oid
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 10
BEGIN ATOMIC
    WITH RECURSIVE doors(relid) AS (
        SELECT * FROM idgen_internal.table_family((target).attrelid::regclass)
        WHERE (target).attidentity <> ''
        UNION
        SELECT w.ev_class FROM doors
        JOIN pg_catalog.pg_depend d ON (d.refclassid, d.refobjid, d.classid)
                                       = ('pg_class'::regclass, relid, 'pg_rewrite'::regclass)
        JOIN pg_catalog.pg_rewrite w ON w.oid = d.objid
        JOIN pg_catalog.pg_class v ON v.oid = w.ev_class
        WHERE has_any_column_privilege(v.relowner, relid, 'INSERT')
          AND pg_relation_is_updatable(w.ev_class, true) & 8 <> 0)
    SELECT grantee
    FROM pg_catalog.pg_class c, aclexplode(coalesce(c.relacl, acldefault('s', c.relowner)))
    WHERE c.oid = sequence AND privilege_type IN ('USAGE', 'UPDATE')
    UNION
    SELECT grantee FROM doors JOIN pg_catalog.pg_class c ON c.oid = relid,
         aclexplode(coalesce(c.relacl, acldefault('r', c.relowner)))
    WHERE privilege_type = 'INSERT'
    UNION
    SELECT grantee FROM doors JOIN pg_catalog.pg_attribute a ON a.attrelid = relid,
         aclexplode(a.attacl)
    WHERE privilege_type = 'INSERT' AND NOT a.attisdropped
    UNION
    -- Its members may call nextval() on any sequence, but have USAGE on none.
    SELECT roleid FROM pg_catalog.pg_auth_members WHERE roleid = to_regrole('pg_write_all_data');
END;
COMMENT ON FUNCTION idgen_internal.inserting_roles IS
    'the roles that may have a column filled from its sequence';

--
-- Putting a copy in the place of a column's sequence, for convert_column
--
-- DROP IDENTITY takes the sequence with it. And a connection remembers a sequence's currval() by
-- its OID, so only a new one makes that fail once the sequence no longer fills the column.
--

CREATE OR REPLACE FUNCTION idgen_internal.sequence_clauses(options pg_sequence) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN format('INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s%s',
                  (options).seqincrement, (options).seqmin, (options).seqmax, (options).seqstart,
                  (options).seqcache, CASE WHEN (options).seqcycle THEN ' CYCLE' END);
COMMENT ON FUNCTION idgen_internal.sequence_clauses IS 'a sequence''s options as SQL';

-- The copy gets the original's grants, and not those of the caller's default privileges.
CREATE OR REPLACE FUNCTION idgen_internal.plan_sequence_grants(sequence regclass) RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT statement
    FROM pg_catalog.pg_class c, unnest(
        ARRAY[format('COMMENT ON SEQUENCE %s IS ', sequence)
              || quote_literal(obj_description(c.oid, 'pg_class'))]
        || ARRAY(SELECT DISTINCT format('REVOKE ALL ON SEQUENCE %s FROM %I',
                                        sequence, idgen_internal.role_name(grantee))
                 FROM pg_catalog.pg_default_acl, aclexplode(defaclacl)
                 WHERE pg_get_userbyid(defaclrole) = current_user AND defaclobjtype = 'S'
                   AND defaclnamespace IN (0, c.relnamespace) AND grantee <> c.relowner)
        || ARRAY(SELECT format('GRANT %s ON SEQUENCE %s TO %I%s', privilege_type, sequence,
                               idgen_internal.role_name(grantee),
                               CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
                 FROM aclexplode(c.relacl) WHERE grantee <> c.relowner)
        ) WITH ORDINALITY statements(statement, place)
    WHERE c.oid = sequence AND statement IS NOT NULL ORDER BY place;
END;
COMMENT ON FUNCTION idgen_internal.plan_sequence_grants IS
    'statements that give a new sequence of this name the comment and grants of this one';

CREATE OR REPLACE FUNCTION idgen_internal.plan_sequence_copy(
    target pg_attribute, sequence regclass, last_value bigint, is_called boolean) RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT statement
    FROM pg_catalog.pg_sequence s JOIN pg_catalog.pg_class c ON c.oid = s.seqrelid, unnest(ARRAY[
        CASE (target).attidentity WHEN '' THEN format('DROP SEQUENCE %s', sequence)
            ELSE format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY',
                        (target).attrelid::regclass, (target).attname) END,
        format('CREATE %sSEQUENCE %s AS %s %s',
               CASE c.relpersistence WHEN 'u' THEN 'UNLOGGED ' WHEN 't' THEN 'TEMP ' END,
               sequence, seqtypid::regtype, idgen_internal.sequence_clauses(s)),
        -- setval() would define currval() in this connection.
        format('SELECT idgen_internal.set_sequence(%L, %s, %s)', sequence, last_value,
               is_called::text),
        format('ALTER SEQUENCE %s OWNER TO %I', sequence, pg_get_userbyid(c.relowner)),
        (SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence, attrelid::regclass, attname)
         FROM pg_catalog.pg_depend
         JOIN pg_catalog.pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
         WHERE (classid, objid, refclassid) = (c.tableoid, c.oid, c.tableoid))]
        || ARRAY(SELECT idgen_internal.plan_sequence_grants(sequence))
        ) WITH ORDINALITY statements(statement, place)
    WHERE s.seqrelid = sequence AND statement IS NOT NULL ORDER BY place;
END;
COMMENT ON FUNCTION idgen_internal.plan_sequence_copy IS
    'statements that replace a column''s sequence, or its identity, by a copy of that sequence';

-- The code of users' functions, triggers and defaults, without its comments.
CREATE OR REPLACE FUNCTION idgen_internal.code_that_calls(pattern name)
    RETURNS TABLE (classid oid, objid oid, schema_id oid, relation oid, code text)
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    WITH functions AS MATERIALIZED (
        SELECT p.tableoid, p.oid, pronamespace,
               regexp_replace(body, $r$('[^']*')|--[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/$r$, '\1', 'g')
                   AS body
        FROM pg_proc p, concat(prosrc, CASE WHEN prosqlbody IS NOT NULL
                                            THEN pg_get_function_sqlbody(p.oid) END) body
        WHERE p.oid >= 16384 AND body ~* pattern AND NOT EXISTS (
            SELECT FROM pg_depend d WHERE (d.classid, d.objid, deptype) = (p.tableoid, p.oid, 'e')))
    SELECT tableoid, oid, pronamespace, 0::oid, body FROM functions WHERE body ~* pattern
    UNION ALL
    -- A trigger's arguments are written as a call would have them.
    SELECT t.tableoid, t.oid, relnamespace, tgrelid, body || regexp_replace(
               encode(tgargs, 'escape'), '(.*?)\\000', ' nextval(''\1'')', 'g')
    FROM pg_trigger t JOIN functions f ON f.oid = tgfoid JOIN pg_class c ON c.oid = tgrelid
    WHERE body ~* pattern AND tgparentid = 0
    UNION ALL
    -- Deparsing locks the table, so the stored form is asked first.
    SELECT d.tableoid, d.oid, relnamespace, adrelid, pg_get_expr(adbin, adrelid)
    FROM pg_attrdef d JOIN pg_class c ON c.oid = adrelid
    WHERE CASE WHEN adbin::text ~ (SELECT ':funcid (' || string_agg(oid::text, '|') || ') '
                                   FROM pg_proc WHERE proname || '(' ~* pattern)
                    AND adbin::text !~ '^({FUNCEXPR [^{]*)+{CONST :consttype 2205 [^{]*$'
               THEN pg_get_expr(adbin, adrelid) ~* pattern END
$$;
COMMENT ON FUNCTION idgen_internal.code_that_calls IS
    'the functions, triggers and defaults with a call that matches this pattern';

-- A body that is a string records no dependency, so it is read. What that misses is safe: currval()
-- fails on the copy.
CREATE OR REPLACE FUNCTION idgen_internal.sequence_users(target pg_attribute, sequence regclass)
    RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    WITH calls AS (
        SELECT c.*, m[1] IS NOT NULL AS names_table,
               translate(lower(m[2]), '"', '') AS name, lower(m[3]) AS column_name
        FROM idgen_internal.code_that_calls('(curr|next)val\s*\(') c, regexp_matches(
            code, $r$(?:curr|next)val[\s(]+(?:pg_catalog\.)?(pg_get_serial_sequence[\s(]+)?$r$
                  || $r$(?:'+([^']+)'+(?:[^,()]*,\s*'+([^']+))?|tg_table_name)$r$, 'gi') m),
    users (classid, objid) AS (
        SELECT classid, objid FROM pg_depend
        WHERE (refclassid, refobjid, deptype) = ('pg_class'::regclass, sequence, 'n')
        UNION
        SELECT classid, objid
        FROM calls JOIN pg_class r
            ON r.oid = CASE WHEN names_table THEN target.attrelid ELSE sequence::oid END
        JOIN pg_namespace n ON n.oid = r.relnamespace
        WHERE CASE WHEN name IS NULL THEN relation = target.attrelid
                   WHEN names_table AND column_name <> lower(target.attname) THEN false
                   -- A name without a schema may mean a namesake beside the code.
                   ELSE name = lower(nspname || '.' || relname)
                        OR name = lower(relname) AND NOT EXISTS (
                            SELECT FROM pg_class o WHERE o.oid <> r.oid
                              AND (o.relname, o.relnamespace) = (r.relname, schema_id)) END)
    SELECT pg_describe_object(classid, objid, 0) FROM users
    WHERE NOT EXISTS (
        SELECT FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
        WHERE (d.tableoid, d.oid) = (classid, objid) AND attname = target.attname
          AND adrelid IN (SELECT idgen_internal.table_family(target.attrelid::regclass)))
$$;
COMMENT ON FUNCTION idgen_internal.sequence_users IS
    'what uses a column''s sequence, besides that column';

CREATE OR REPLACE FUNCTION idgen_internal.require_replaceable(
    target pg_attribute, sequence regclass) RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    subject text := format('cannot convert column %s.%I', target.attrelid::regclass,
                           target.attname);
    schema regnamespace := (SELECT relnamespace FROM pg_class WHERE oid = sequence);
    users text := (SELECT string_agg(u, E'\n' ORDER BY u COLLATE "C")
                   FROM idgen_internal.sequence_users(target, sequence) u);
BEGIN
    IF users IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('%s, since its sequence %s has other users', subject, sequence),
            DETAIL = users,
            HINT = 'Change them first, in the same transaction: currval() to RETURNING, and '
                   'nextval() to the new generator. Or leave the column on its sequence.';
    ELSIF NOT idgen_internal.owns(sequence) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of sequence %s', sequence);
    ELSIF NOT has_schema_privilege(schema, 'CREATE') THEN
        RAISE feature_not_supported USING MESSAGE = subject,
            DETAIL = format('Keeping its sequence needs CREATE on schema %s.', schema);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_replaceable IS
    'refuse to replace a sequence that something else relies on';

--
-- Moving a serial or identity column to a generator
--

CREATE OR REPLACE FUNCTION idgen_internal.warn_of_conversion(target pg_attribute, kind text)
    RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    callers text := (
        SELECT string_agg(name, E'\n' ORDER BY name COLLATE "C")
        FROM idgen_internal.code_that_calls('\mlastval\s*\('),
             pg_describe_object(classid, objid, 0) name
        WHERE kind <> 'sequence');
BEGIN
    IF callers IS NOT NULL THEN
        RAISE WARNING 'inserts into % will no longer set lastval(), which some code calls',
            target.attrelid::regclass
            USING DETAIL = callers, HINT = 'Where it follows such an insert, use RETURNING.';
    END IF;
    IF target.attidentity = 'a' THEN
        RAISE WARNING 'column %.% will accept explicit values, which GENERATED ALWAYS refuses',
            target.attrelid::regclass, quote_ident(target.attname);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.warn_of_conversion IS 'warn of what a conversion cannot keep';

CREATE OR REPLACE FUNCTION idgen_internal.highest_in_column(target pg_attribute, kind text)
    RETURNS bigint LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    -- This way even a repeatable read sees a partition that was added while it waited for its lock.
    tables oid[] := idgen_internal.query_as_owner(target.attrelid::regclass, format(
        'SELECT ARRAY(SELECT idgen_internal.table_family(%s::regclass)::bigint)', target.attrelid));
BEGIN
    RETURN (SELECT max(answer[1]) FROM idgen_internal.query_each(
        tables, format('SELECT ARRAY[max(%1$I)::bigint] FROM source WHERE %1$I <= %2$s',
                       target.attname,
                       idgen_internal.highest_own_id(kind, target.attrelid::regclass))) answer);
END
$$;
COMMENT ON FUNCTION idgen_internal.highest_in_column IS 'the highest value of an integer column';

-- The column keeps its sequence and its type, which is what frameworks expect to find.
CREATE OR REPLACE FUNCTION idgen_internal.plan_keeping_sequence(target pg_attribute)
    RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence regclass := (idgen_internal.column_sequence(target)).sequence;
    options pg_sequence := (SELECT s FROM pg_sequence s WHERE seqrelid = sequence);
    name text := idgen_internal.sequence_name(sequence);
    draw text := format('%s.segment_nextval(%L::regclass)', '@extschema@', sequence);
    state record;
    past bigint;
    next_id bigint;
    usual bigint;
BEGIN
    PERFORM idgen_internal.require_drawable(sequence);
    EXECUTE format('SELECT last_value, is_called FROM %s', sequence) INTO state;
    past := greatest(idgen_internal.highest_in_column(target, 'sequence'),
                     state.last_value - (NOT state.is_called)::int);
    next_id := idgen_internal.next_in_step(past, options.seqincrement, state.last_value);
    usual := idgen_internal.usual_value(options, state.last_value, state.is_called);
    PERFORM idgen_internal.require_sequence_room(target, options, past, next_id, usual);
    PERFORM idgen_internal.require_place(target, next_id, usual);
    PERFORM idgen_internal.warn_if_nearly_full(target, next_id, options.seqmax);

    IF target.attidentity <> '' THEN
        RETURN QUERY SELECT idgen_internal.plan_sequence_copy(target, sequence, state.last_value,
                                                              state.is_called);
        RETURN QUERY SELECT format('GRANT USAGE ON SEQUENCE %s TO %I', sequence, grantee)
        FROM idgen_internal.inserting_roles(target, sequence) role,
             idgen_internal.role_name(role) grantee
        WHERE grantee <> 'pg_write_all_data' AND role NOT IN (
            SELECT a.grantee FROM pg_class c,
                                  aclexplode(coalesce(relacl, acldefault('s', relowner))) a
            WHERE c.oid = sequence AND privilege_type IN ('USAGE', 'UPDATE'))
        ORDER BY grantee COLLATE "C";
    END IF;
    RETURN NEXT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s',
                       target.attrelid::regclass, target.attname, draw);
    -- Either stamps the sequence, so that a failover before the first insert is noticed.
    IF idgen_internal.may_advance(sequence) THEN
        RETURN NEXT format('SELECT idgen_internal.advance(''sequence'', %L, %s, false)',
                           name, past);
    ELSE
        PERFORM idgen_internal.require_passed('sequence', name, past);
        RETURN NEXT 'SELECT ' || draw;
    END IF;
    PERFORM idgen_internal.warn_of_conversion(target, 'sequence');
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_keeping_sequence IS
    'the statements of convert_column for segment_nextval';

CREATE OR REPLACE FUNCTION idgen_internal.plan_conversion(
    target pg_attribute, kind text, name text, warn boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    filler record := idgen_internal.column_sequence(target);
    sequence regclass := filler.sequence;
    options pg_sequence := (SELECT s FROM pg_sequence s WHERE seqrelid = sequence);
    counter regclass := idgen.counter(kind, name);
    state record;
    past bigint;
    next_id bigint;
    needed numeric := 9223372036854775807;
    advance text[];
    is_dropped boolean;
BEGIN
    EXECUTE format('SELECT last_value, is_called FROM %s', sequence) INTO state;
    -- Rows may have been deleted, so all that the sequence has given counts as well, and so does a
    -- skip that it has yet to make.
    past := greatest(
        0, idgen_internal.highest_in_column(target, kind),
        idgen_internal.highest_on_workers(target.attrelid::regclass, sequence),
        CASE WHEN options.seqincrement < 0 THEN greatest(options.seqstart, state.last_value)
             ELSE state.last_value - (NOT state.is_called)::int END,
        (SELECT f.past FROM idgen_internal.failover_state(
            'sequence', idgen_internal.sequence_name(sequence)) f WHERE filler.is_on_segments));
    IF counter IS NULL AND (options.seqincrement < 0 OR state.last_value < 0) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot tell the highest ID that sequence %s has given', sequence),
            DETAIL = 'It runs downward or below zero, and may have run upward before.',
            HINT = format('Name the position with segment_create(%L, start => ...), '
                          'and pass that tag as generator.', name);
    ELSIF counter IS NULL THEN
        RETURN QUERY SELECT idgen_internal.plan_new_tag(
            target, name, past, options.seqincrement, state.last_value);
        next_id := idgen_internal.next_in_step(past, options.seqincrement, state.last_value);
    ELSE
        advance := ARRAY(SELECT idgen_internal.plan_advance(kind, name, past));
        next_id := CASE kind
            WHEN 'segment' THEN idgen_internal.join_tag(name, past, options, state.last_value)
            ELSE (SELECT greatest(past + 1, mark,
                                  idgen_internal.id_at(layout, expires_at, clock_timestamp()))
                  FROM idgen.snowflake_status WHERE generator = name) END;
    END IF;

    RETURN QUERY
    SELECT format('SELECT %s.%s_grant(%L::text, %L::text)', '@extschema@', kind, name, grantee)
    FROM idgen_internal.inserting_roles(target, sequence) role,
         idgen_internal.role_name(role) grantee
    WHERE CASE WHEN counter IS NULL THEN grantee <> current_user
               ELSE NOT has_sequence_privilege(grantee::name, counter, 'USAGE') END
    ORDER BY grantee COLLATE "C";
    IF FOUND AND NOT idgen_internal.owns(counter) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of %s', idgen_internal.describe(kind, name)),
            DETAIL = 'It has to be granted to the roles that fill the column.';
    END IF;

    IF target.attidentity <> '' THEN
        RETURN QUERY
        SELECT idgen_internal.plan_sequence_copy(target, sequence, state.last_value,
                                                 state.is_called);
    END IF;
    -- A tag leaves an integer column as it is until 80% of it is used. A smallint is too small for
    -- the IDs that restarts skip.
    IF kind = 'segment' THEN
        needed := greatest(past, (idgen_internal.segment_state(name)).max_id, 32767) * 1.25;
    END IF;
    IF idgen_internal.highest_of_type(target.atttypid, -1) < least(needed, 9223372036854775807) THEN
        RETURN QUERY SELECT idgen_internal.plan_citus_widening(target);
        is_dropped := FOUND AND sequence = pg_get_serial_sequence(
            target.attrelid::regclass::text, target.attname)::regclass;
    END IF;
    RETURN QUERY SELECT idgen_internal.plan_widening(target, needed, warn);
    PERFORM idgen_internal.require_place(
        target, next_id, idgen_internal.usual_value(options, state.last_value, state.is_called));
    -- SQLAlchemy takes any default with the text nextval('...') for a sequence's, so the argument
    -- is named. But Citus parses the default of its tables twice, which a named one cannot survive.
    RETURN NEXT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s.%s%L::text)',
        target.attrelid::regclass, target.attname, '@extschema@',
        CASE WHEN kind = 'segment' THEN 'segment_next('
             WHEN idgen_internal.is_citus_table(target.attrelid::regclass) THEN 'snowflake_nextval('
             ELSE 'snowflake_nextval(generator => ' END,
        name);
    IF target.attidentity = '' AND is_dropped IS NOT TRUE THEN
        RETURN QUERY
        SELECT idgen_internal.plan_sequence_copy(target, sequence, state.last_value,
                                                 state.is_called);
    END IF;
    -- Last, since a rollback does not undo it.
    RETURN QUERY SELECT unnest(advance);
    PERFORM idgen_internal.warn_of_conversion(target, kind);
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_conversion IS 'the statements of convert_column';

--
-- Giving a column back to PostgreSQL's own serial or identity, for convert_column
--

CREATE OR REPLACE FUNCTION idgen_internal.column_generator(
    target pg_attribute, OUT kind text, OUT name text, OUT sequence regclass)
    LANGUAGE plpgsql STABLE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    own_default text := (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
                         WHERE (adrelid, adnum) = (target.attrelid, target.attnum));
    subject text := format('column %s.%I', target.attrelid::regclass, target.attname);
    obstacle text := idgen_internal.sequence_obstacle(target, own_default);
BEGIN
    SELECT f.kind, f.name INTO kind, name FROM idgen_internal.filled_columns f
    WHERE (f.relation::oid, f.column_name) = (target.attrelid, target.attname) AND f.holds_id
      AND NOT EXISTS (SELECT FROM idgen_internal.plain_columns()
                      WHERE (relid, attnum) = (target.attrelid, target.attnum));
    IF NOT FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s does not hold the plain IDs of a generator', subject),
            DETAIL = coalesce('Its default is ' || own_default || '.', 'It has no default.');
    ELSIF idgen.counter(kind, name) IS NULL THEN
        RAISE undefined_object USING
            MESSAGE = format('%s does not exist', idgen_internal.describe(kind, name));
    ELSIF EXISTS (SELECT FROM idgen.segment_definitions
                  WHERE ('segment', biz_tag) = (kind, name) AND source IS NOT NULL) THEN
        obstacle := 'Its tag has a source, so a sequence would repeat the IDs of other servers.';
    ELSIF idgen_internal.is_citus_table(target.attrelid::regclass) THEN
        obstacle := 'Citus can neither alter the sequence of such a table nor add an identity.';
    END IF;
    IF obstacle IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert %s', subject), DETAIL = obstacle;
    END IF;
    sequence := CASE kind WHEN 'sequence' THEN idgen.counter(kind, name) ELSE
        pg_get_serial_sequence(target.attrelid::regclass::text, target.attname)::regclass END;
END
$$;
COMMENT ON FUNCTION idgen_internal.column_generator IS
    'the generator that fills a column, and the sequence that the column would go back to';

CREATE OR REPLACE FUNCTION idgen_internal.new_sequence_name(target pg_attribute) RETURNS text
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation pg_class := (SELECT c FROM pg_class c WHERE oid = target.attrelid);
    stem text := relation.relname || '_' || target.attname;
    name text := stem || '_seq';
    tries int := 0;
BEGIN
    WHILE name <> name::name::text OR EXISTS (
        SELECT FROM pg_class WHERE (relname, relnamespace) = (name, relation.relnamespace))
    LOOP
        IF name <> name::name::text THEN
            stem := left(stem, -1);
        ELSE
            tries := tries + 1;
        END IF;
        name := concat(stem, '_seq', nullif(tries, 0));
    END LOOP;
    RETURN format('%s.%I', relation.relnamespace::regnamespace, name);
END
$$;
COMMENT ON FUNCTION idgen_internal.new_sequence_name IS 'a free name for a column''s sequence';

-- The options that the column's sequence will have, and its next value: above the column, the old
-- sequence, all that the generator has reserved, and a skip that it has yet to make.
CREATE OR REPLACE FUNCTION idgen_internal.sequence_to_go_back_to(
    target pg_attribute, OUT options pg_sequence, OUT next_id bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    filler record := idgen_internal.column_generator(target);
    past bigint := (idgen_internal.failover_state(filler.kind, filler.name)).past;
    member bigint := 0;
    given bigint;
BEGIN
    IF past IS NULL THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'permission denied for the position of %s',
            idgen_internal.describe(filler.kind, filler.name));
    END IF;
    SELECT * INTO options FROM pg_sequence WHERE seqrelid = filler.sequence;
    IF FOUND THEN
        EXECUTE format('SELECT last_value, last_value - (NOT is_called)::int FROM %s',
                       filler.sequence) INTO member, given;
    END IF;
    IF filler.kind = 'sequence' THEN
        PERFORM idgen_internal.require_drawable(filler.sequence);
    ELSE
        options.seqmax := least(idgen_internal.highest_of_type(target.atttypid, target.atttypmod),
                                9223372036854775807);
        options.seqtypid := CASE WHEN options.seqmax <= 32767 THEN 'int2'
                                 WHEN options.seqmax <= 2147483647 THEN 'int4'
                                 ELSE 'int8' END::regtype;
        SELECT 1, 1, coalesce(options.seqcache, 1), false, coalesce(d.delta, 1),
               CASE d.remainder WHEN -1 THEN (idgen_internal.segment_state(d.biz_tag)).node_id
                                ELSE coalesce(d.remainder, 0) END
        INTO options.seqmin, options.seqstart, options.seqcache, options.seqcycle,
             options.seqincrement, member
        FROM (SELECT) one
        LEFT JOIN idgen.segment_definitions d ON ('segment', biz_tag) = (filler.kind, filler.name);
        IF member IS NULL THEN
            RAISE object_not_in_prerequisite_state USING MESSAGE = format(
                '%s takes its remainder from idgen.node_id, which is not set',
                idgen_internal.describe(filler.kind, filler.name));
        END IF;
    END IF;
    past := greatest(past, given, options.seqmin - 1,
                     idgen_internal.highest_in_column(target, filler.kind));
    next_id := idgen_internal.next_in_step(past, options.seqincrement, member);
    IF past >= options.seqmax OR next_id > options.seqmax THEN
        RAISE sequence_generator_limit_exceeded USING MESSAGE = format(
            'column %s.%I has no room above %s', target.attrelid::regclass, target.attname, past);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.sequence_to_go_back_to IS
    'the sequence that can take over from a column''s generator';

CREATE OR REPLACE FUNCTION idgen_internal.plan_way_back(target pg_attribute, kind text)
    RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    filler record := idgen_internal.column_generator(target);
    plan record := idgen_internal.sequence_to_go_back_to(target);
    sequence text := coalesce(filler.sequence::text, idgen_internal.new_sequence_name(target));
    alter_column text := format('ALTER TABLE %s ALTER COLUMN %I', target.attrelid::regclass,
                                target.attname);
    sharers text := (
        SELECT string_agg(format('%s.%I', f.relation, f.column_name), ', '
                          ORDER BY f.relation, f.column_name)
        FROM idgen_internal.filled_columns f
        WHERE (f.kind, f.name) = (filler.kind, filler.name) AND NOT (
            f.column_name = target.attname AND f.relation::oid IN (
                SELECT idgen_internal.table_family(target.attrelid::regclass))));
BEGIN
    IF sharers IS NOT NULL AND filler.kind = 'segment' THEN
        RAISE WARNING '% also fills %', idgen_internal.describe(filler.kind, filler.name), sharers
            USING DETAIL = 'From now on those columns and this one can get the same values.';
    END IF;
    PERFORM idgen_internal.warn_if_nearly_full(target, plan.next_id, (plan.options).seqmax);

    IF kind = 'serial' THEN
        IF filler.sequence IS NULL THEN
            RETURN NEXT format('CREATE SEQUENCE %s', sequence);
            RETURN QUERY SELECT format('ALTER SEQUENCE %s OWNER TO %s', sequence, relowner::regrole)
            FROM pg_class WHERE oid = target.attrelid;
            RETURN NEXT format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence,
                               target.attrelid::regclass, target.attname);
        END IF;
        RETURN NEXT format('ALTER SEQUENCE %s AS %s %s NO CYCLE RESTART %s', sequence,
                           (plan.options).seqtypid::regtype,
                           idgen_internal.sequence_clauses(plan.options), plan.next_id);
        RETURN NEXT format('%s SET DEFAULT pg_catalog.nextval(%L::regclass)', alter_column,
                           sequence);
        IF filler.kind <> 'sequence' THEN
            -- Asked for an identity, that function gives the roles that may insert.
            target.attidentity := 'd';
            RETURN QUERY SELECT format('GRANT USAGE ON SEQUENCE %s TO %I', sequence, grantee)
            FROM idgen_internal.inserting_roles(target, NULL) role,
                 idgen_internal.role_name(role) grantee
            WHERE role <> (SELECT relowner FROM pg_class WHERE oid = target.attrelid)
              AND grantee <> 'pg_write_all_data'
            ORDER BY grantee COLLATE "C";
        ELSIF sharers IS NULL THEN
            RETURN NEXT format('SELECT idgen_internal.release_sequence(%L)', sequence);
        END IF;
        RETURN;
    END IF;

    IF target.atttypid NOT IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
       OR EXISTS (SELECT FROM pg_class WHERE oid = target.attrelid AND relkind = 'r' AND oid IN (
                      SELECT inhparent FROM pg_inherits)) THEN
        RAISE feature_not_supported USING
            MESSAGE = format('column %s.%I cannot be an identity', target.attrelid::regclass,
                             target.attname),
            DETAIL = 'An identity has a plain integer type, and child tables do not inherit it.',
            HINT = 'Use the kind serial.';
    END IF;
    RETURN NEXT alter_column || ' DROP DEFAULT';
    RETURN QUERY SELECT format('DROP SEQUENCE %s', sequence) WHERE filler.sequence IS NOT NULL;
    RETURN QUERY SELECT alter_column || ' SET NOT NULL' WHERE NOT target.attnotnull;
    plan.options := jsonb_populate_record(plan.options, jsonb_build_object('seqmax', least(
        (plan.options).seqmax, idgen_internal.highest_of_type(target.atttypid, -1))));
    RETURN NEXT format('%s ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s)', alter_column,
                       CASE kind WHEN 'identity' THEN 'BY DEFAULT' ELSE 'ALWAYS' END, sequence,
                       idgen_internal.sequence_clauses(plan.options));
    RETURN NEXT format('ALTER SEQUENCE %s RESTART %s', sequence, plan.next_id);
    RETURN QUERY SELECT idgen_internal.plan_sequence_grants(filler.sequence);
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_way_back IS
    'the statements of convert_column for serial and identity';

--
-- idgen.convert_column
--
-- The work is planned as a list of statements, and then run, so a dry run shows just what runs.
--

CREATE OR REPLACE FUNCTION idgen_internal.convertible_column(table_name regclass, column_name text)
    RETURNS pg_attribute
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target pg_attribute;
BEGIN
    SELECT * INTO target FROM pg_attribute
    WHERE attrelid = table_name AND attname = column_name::name AND attnum > 0 AND NOT attisdropped;
    IF NOT FOUND THEN
        RAISE undefined_column USING MESSAGE = format(
            'column "%s" of table %s does not exist', idgen_internal.shorten(column_name),
            table_name);
    ELSIF target.attinhcount > 0 THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert inherited column %s.%I', table_name, target.attname),
            HINT = 'Convert it in the parent table.';
    ELSIF idgen_internal.highest_of_type(target.atttypid, -1) IS NULL THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('cannot convert column %s.%I of type %s',
                             table_name, target.attname, target.atttypid::regtype),
            DETAIL = 'It must be smallint, integer or bigint.';
    END IF;
    RETURN target;
END
$$;
COMMENT ON FUNCTION idgen_internal.convertible_column IS 'a column that convert_column can take';

CREATE OR REPLACE FUNCTION idgen.convert_column(
    table_name regclass, column_name text, kind text, generator text = NULL,
    dry_run boolean = false) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
    SET standard_conforming_strings = on SET default_tablespace = '' AS $$
DECLARE
    -- Until the commit, nobody may store a value above the highest that the plan has seen.
    locking text := format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', table_name);
    target pg_attribute;
    sequence regclass;
    is_way_back boolean;
    is_replaced boolean;
    statement text;
BEGIN
    PERFORM idgen_internal.require_arguments(jsonb_build_object(
        'table_name', table_name, 'column_name', column_name, 'kind', kind, 'dry_run', dry_run));
    kind := lower(btrim(regexp_replace(kind, '\s+', ' ', 'g')) COLLATE "C");
    IF kind NOT IN ('sequence', 'segment', 'snowflake', 'serial', 'identity', 'identity always')
    THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('unknown kind of generator: "%s"', idgen_internal.shorten(kind)),
            HINT = 'The kinds are sequence, segment and snowflake, '
                   'and for the way back serial, identity and identity always.';
    ELSIF kind NOT IN ('segment', 'snowflake') AND generator IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('kind %s takes no generator', kind),
            DETAIL = 'The column keeps the sequence that it has.';
    ELSIF NOT EXISTS (SELECT FROM pg_class WHERE oid = table_name AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', table_name);
    ELSIF NOT idgen_internal.owns(table_name) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', table_name);
    END IF;
    IF NOT dry_run THEN
        EXECUTE locking;
    END IF;
    PERFORM idgen_internal.sweep_sequences();
    target := idgen_internal.convertible_column(table_name, column_name);

    IF kind = 'snowflake' THEN
        generator := coalesce(generator, 'default');
        PERFORM @extschema@.snowflake_layout(generator);  -- refuses one that does not exist
    END IF;
    -- First without the sequence, which an old snapshot's default may name though it is gone.
    PERFORM idgen_internal.require_unchanged(target, 0);
    is_way_back := kind IN ('serial', 'identity', 'identity always');
    sequence := CASE WHEN is_way_back THEN (idgen_internal.column_generator(target)).sequence
                     ELSE (idgen_internal.column_sequence(target)).sequence END;
    PERFORM idgen_internal.require_unchanged(target, coalesce(sequence, 0));
    RETURN NEXT locking || ';';

    is_replaced := sequence IS NOT NULL AND kind <> 'serial'
                   AND (kind <> 'sequence' OR target.attidentity <> '');
    IF is_replaced THEN
        PERFORM idgen_internal.require_replaceable(target, sequence);
    END IF;
    -- The plan must miss no nextval(). LOCK takes no sequence, so this statement, which changes
    -- nothing, stands in for it.
    IF is_replaced OR is_way_back AND sequence IS NOT NULL THEN
        SELECT format('ALTER SEQUENCE %s OWNER TO %I', sequence, pg_get_userbyid(relowner))
        INTO locking FROM pg_class WHERE oid = sequence;
        IF NOT dry_run THEN
            PERFORM idgen_internal.run_on_this_node(locking);
            PERFORM idgen_internal.require_unchanged(target, sequence);
        END IF;
        RETURN NEXT locking || ';';
    END IF;

    IF kind = 'segment' AND generator IS NULL THEN
        generator := idgen_internal.new_tag_name(target);
    END IF;
    FOREACH statement IN ARRAY ARRAY(
        SELECT idgen_internal.plan_keeping_sequence(target) WHERE kind = 'sequence'
        UNION ALL
        SELECT idgen_internal.plan_conversion(target, kind, generator, dry_run)
        WHERE kind IN ('segment', 'snowflake')
        UNION ALL
        SELECT idgen_internal.plan_way_back(target, kind) WHERE is_way_back)
    LOOP
        IF NOT dry_run THEN
            EXECUTE statement;
        END IF;
        RETURN NEXT statement || ';';
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.convert_column IS
    'move a serial or identity column to a generator, or back; returns the statements';

--
-- idgen.health
--
-- An error means that draws fail, or soon will; a warning, that something needs attention. The
-- checks draw nothing, read no user's table, and call no other server but Citus' workers.
--

-- once 1.1 {
CREATE TYPE idgen_internal.finding AS (severity text, object text, problem text, hint text);
-- }
COMMENT ON TYPE idgen_internal.finding IS 'a row of idgen.health';

-- Its names are bound now, so a monitoring role needs no USAGE on the extension's schema.
CREATE OR REPLACE FUNCTION idgen_internal.first_id(layout text, node int) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN @extschema@.snowflake_compose(
        @extschema@.snowflake_timestamp(0::bigint, layout), node::bigint, 0::bigint, layout);
COMMENT ON FUNCTION idgen_internal.first_id IS 'the lowest ID of a node, which must fit';

CREATE OR REPLACE FUNCTION idgen_internal.is_lead_from_skip(
    definition idgen.snowflake_definitions, lead interval) RETURNS boolean
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT ((idgen_internal.steady_clock()).now + lead - usual
                < @extschema@.snowflake_timestamp(last_skip_to, (definition).layout)
            AND @extschema@.snowflake_timestamp(greatest(last_skip_from, 0), (definition).layout)
                < last_skip_at + usual) IS TRUE
    FROM idgen_internal.failover_state('snowflake', (definition).generator),
         (SELECT (definition).reserve_ahead + interval '1 min') ordinary(usual);
END;
COMMENT ON FUNCTION idgen_internal.is_lead_from_skip IS
    'does the last skip after a failover explain this lead over the clock?';

CREATE OR REPLACE FUNCTION idgen_internal.check_snowflake(definition idgen.snowflake_definitions)
    RETURNS SETOF idgen_internal.finding
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    object text := idgen_internal.describe('snowflake', definition.generator);
    now timestamptz := (idgen_internal.steady_clock()).now;
    state record;
BEGIN
    state := idgen_internal.snowflake_state(definition);
    IF state.expires_at < now + '2 years' THEN
        RETURN QUERY SELECT
            CASE WHEN state.expires_at > now THEN 'warning' ELSE 'error' END, object,
            format('its layout ends at %s', state.expires_at),
            'Move its columns to a generator whose layout lasts longer and gives higher IDs.';
    END IF;
    -- A restart resumes at the mark, so a lead of reserve_ahead is ordinary.
    IF state.lead > definition.reserve_ahead + '1 min'
       AND NOT idgen_internal.is_lead_from_skip(definition, state.lead) THEN
        RETURN QUERY SELECT 'warning', object,
            format('it is %s ahead of the clock', date_trunc('second', state.lead)),
            'Check the clock. After an advance or a burst, wait: '
            'IDs stay unique, but their times are ahead until the clock catches up.';
    END IF;
    BEGIN
        PERFORM idgen_internal.first_id(definition.layout, state.node);
    EXCEPTION WHEN numeric_value_out_of_range THEN
        RETURN QUERY SELECT 'error', object,
            format('node number %s does not fit its layout', state.node),
            'Give this server a lower node number.';
    END;
EXCEPTION WHEN data_exception THEN
    RETURN QUERY SELECT 'error', object, SQLERRM, 'Correct its row in idgen.snowflakes.';
END
$$;
COMMENT ON FUNCTION idgen_internal.check_snowflake IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_snowflakes() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT f.* FROM idgen.snowflake_definitions d, idgen_internal.check_snowflake(d) f
    WHERE d.counter NOT IN (SELECT idgen_internal.locked_counters());
END;
COMMENT ON FUNCTION idgen_internal.check_snowflakes IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_segments() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH tags AS MATERIALIZED (
        SELECT * FROM idgen.segment_status
        WHERE counter NOT IN (SELECT idgen_internal.locked_counters()))
    SELECT CASE WHEN ids_left > 0 THEN 'warning' ELSE 'error' END,
           idgen_internal.describe('segment', biz_tag),
           format('its source is down, with %s IDs left: %s', ids_left, source_error),
           'Bring the source back, or correct its foreign server or user mapping.'
    FROM tags WHERE source_error IS NOT NULL;
END;
COMMENT ON FUNCTION idgen_internal.check_segments IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_defaults() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH keys AS (
        SELECT c.relname, c.oid IN (SELECT idgen_internal.locked_counters()) AS is_locked, c.oid
        FROM pg_catalog.pg_class c
        WHERE c.relnamespace = 'idgen'::regnamespace AND c.relkind = 'r'),
    faults AS (
        SELECT d.*, CASE
            WHEN length(d.name) NOT BETWEEN 1 AND 128 THEN 'does not exist'
            WHEN d.kind = 'key' THEN coalesce(
                (SELECT CASE WHEN k.is_locked THEN ''
                             WHEN (idgen.key_of_table(k.oid)).has_secret THEN ''
                             ELSE 'has no secret' END
                 FROM keys k WHERE k.relname = idgen.relation_name(d.kind, d.name)),
                'does not exist')
            WHEN idgen.counter(d.kind, d.name) IS NULL THEN 'does not exist'
            ELSE 'has no definition' END AS fault
        FROM (SELECT DISTINCT classid, objid, objsubid, kind, name FROM idgen.defaults()) d
        WHERE d.kind <> 'sequence'
          AND NOT EXISTS (SELECT FROM idgen.generators WHERE (kind, name) = (d.kind, d.name)))
    SELECT 'error',
           CASE WHEN a.attname IS NULL THEN format('domain %s', objid::regtype)
                ELSE format('column %s.%I', objid::regclass, a.attname) END,
           format('its default names %s, which %s', idgen_internal.describe(kind, name), fault),
           CASE WHEN kind = 'key' THEN 'Supply its secret with idgen.key_create().'
                ELSE format('Create it with %s, and run idgen.resync().', CASE kind
                            WHEN 'segment' THEN 'segment_create()'
                            WHEN 'snowflake' THEN 'snowflake_create()'
                            WHEN 'series' THEN 'series_create()' END) END
    FROM faults LEFT JOIN pg_catalog.pg_attribute a
        ON classid = 'pg_class'::regclass AND (a.attrelid, a.attnum) = (objid, objsubid)
    WHERE fault <> '';
END;
COMMENT ON FUNCTION idgen_internal.check_defaults IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_sequences() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'error', idgen_internal.describe('sequence', name),
           'a default passes it to segment_nextval, which refuses it',
           obstacle || ' Alter the sequence, or use nextval().'
    FROM idgen_internal.sequences() WHERE obstacle IS NOT NULL;
END;
COMMENT ON FUNCTION idgen_internal.check_sequences IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_counters() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'error', format('sequence %s', oid::regclass), 'it is a counter, but unlogged',
           'Run ALTER SEQUENCE ... SET LOGGED, and then idgen.resync().'
    FROM pg_catalog.pg_class
    WHERE relnamespace = 'idgen'::regnamespace AND relkind = 'S' AND relpersistence = 'u';
END;
COMMENT ON FUNCTION idgen_internal.check_counters IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_functions() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'warning', format('function %s', p.oid::regprocedure),
           'it is no part of pg_idgen, but could be called in place of a function that is',
           'Drop it, or move it to another schema.'
    FROM pg_catalog.pg_proc p
    WHERE pronamespace = 'idgen'::regnamespace AND NOT EXISTS (
        SELECT FROM pg_catalog.pg_depend
        WHERE (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e'));
END;
COMMENT ON FUNCTION idgen_internal.check_functions IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_clock() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'warning', 'clock',
           format('it has jumped %s ahead, and Snowflake IDs have not followed',
                  date_trunc('second', jump + '0.5 s')),
           'Correct the clock before the server restarts. '
           'If it is right, run idgen.acknowledge(''clock'').'
    FROM idgen_internal.steady_clock() WHERE jump > '0 s';
END;
COMMENT ON FUNCTION idgen_internal.check_clock IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_node() RETURNS SETOF idgen_internal.finding
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- This also loads the library, which defines the setting.
    node int := (SELECT s.node FROM idgen.snowflake_status s WHERE generator = 'default');
    configured bigint := (SELECT setting FROM pg_settings
                          WHERE name = 'idgen.node_id' AND source <> 'default');
    has_registry boolean := (idgen.registry_status()).state IS NOT NULL;
BEGIN
    IF node IS NULL AND NOT has_registry THEN
        RETURN QUERY SELECT 'error', 'setting idgen.node_id',
            'it has an invalid or forbidden value',
            'Correct it where it is set, and connect again.';
    -- A Citus worker has its group's number, and shards move by logical replication.
    ELSIF configured IS NULL AND NOT has_registry AND node = 0 AND (
        EXISTS (SELECT FROM pg_publication)
        OR EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database())
        OR EXISTS (SELECT FROM pg_subscription s JOIN pg_database d ON d.oid = s.subdbid
                   WHERE d.datname = current_database())) THEN
        RETURN QUERY SELECT 'warning', 'setting idgen.node_id',
            'it is not set, and this database takes part in logical replication',
            'Give each server its own number, or they can make the same Snowflake IDs.';
    END IF;
    RETURN QUERY
    SELECT 'error', idgen_internal.describe('segment', biz_tag),
           format('it takes its remainder from idgen.node_id, which is %s',
                  coalesce(configured::text, 'not set')),
           format('Set idgen.node_id to a number below %s that no other server has.', delta)
    FROM idgen.segment_definitions WHERE remainder = -1 AND (configured < delta) IS NOT TRUE;
END
$$;
COMMENT ON FUNCTION idgen_internal.check_node IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_registry() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH status AS MATERIALIZED (
        SELECT *, (SELECT node FROM idgen.snowflake_status WHERE generator = 'default')
        FROM idgen.registry_status())
    SELECT CASE WHEN state IN ('refused', 'misconfigured') OR node IS NULL THEN 'error'
                ELSE 'warning' END,
           'node registry', problem,
           CASE WHEN state IN ('offline', 'stalled')
                THEN 'Bring the registry back, or correct idgen.node_registry.'
                ELSE 'Remove the cause. The server''s log has more.' END
    FROM status WHERE problem IS NOT NULL
    UNION ALL
    -- Half of what stops draws, so that there is time to act.
    SELECT 'warning', 'clock',
           format('it is %s s from the clocks of this server''s peers',
                  round(extract(epoch FROM clock_skew), 1)),
           'Correct the clock. Beyond idgen.max_clock_skew, Snowflake draws fail.'
    FROM status, pg_catalog.pg_settings
    WHERE CASE WHEN name = 'idgen.max_clock_skew'
               THEN abs(extract(epoch FROM clock_skew)) * 1000 > setting::numeric / 2 END;
END;
COMMENT ON FUNCTION idgen_internal.check_registry IS 'a part of idgen.health';

-- Each function check_SUBJECT() of this schema is a check. One that fails becomes a row, so that it
-- hides no other. The JIT would take longer than they. The planner expects few rows of our
-- functions, and would join them in nested loops.
CREATE OR REPLACE FUNCTION idgen_internal.findings() RETURNS SETOF idgen_internal.finding
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE ROWS 10
    SET search_path = pg_catalog, pg_temp SET lock_timeout = '1 s' SET jit = off
    SET enable_nestloop = off AS $$
DECLARE
    subject text;
BEGIN
    FOR subject IN
        SELECT substr(proname, length('check_') + 1) FROM pg_proc
        WHERE pronamespace = 'idgen_internal'::regnamespace AND starts_with(proname, 'check_')
          AND pronargs = 0 ORDER BY 1
    LOOP
        BEGIN
            RETURN QUERY EXECUTE format('SELECT * FROM idgen_internal.%I()', 'check_' || subject);
        EXCEPTION WHEN OTHERS THEN
            RETURN QUERY SELECT 'warning', 'check of ' || subject,
                'it could not run: ' || SQLERRM, 'Remove the cause, and look again.';
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.findings IS 'the rows of idgen.health';

CREATE OR REPLACE VIEW idgen.health AS
SELECT * FROM idgen_internal.findings() ORDER BY severity, object COLLATE "C", problem COLLATE "C";
COMMENT ON VIEW idgen.health IS 'what needs attention, and what to do; empty when all is well';
-- once 1.0 {
GRANT SELECT ON idgen.health TO PUBLIC;
-- }

--
-- After a failover, a restore or a copy
--

-- Reading a counter would wait for a transaction that is dropping it. Health leaves those out.
CREATE OR REPLACE FUNCTION idgen_internal.failover_states(skips_locked boolean)
    RETURNS TABLE (kind text, name text, counter regclass, past bigint, is_due boolean,
                   can_skip boolean, doubts text[], is_beyond_gap boolean)
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
BEGIN ATOMIC
    WITH generators AS MATERIALIZED (
        SELECT * FROM idgen.generators
        WHERE kind <> 'series'
          AND (NOT skips_locked OR counter NOT IN (SELECT idgen_internal.locked_counters())))
    SELECT g.kind, g.name, g.counter, s.past, s.is_due, s.can_skip, s.doubts, s.is_beyond_gap
    FROM generators g, idgen_internal.failover_state(g.kind, g.name) s
    WHERE s.doubts IS NOT NULL ORDER BY g.kind, g.name COLLATE "C";
END;
COMMENT ON FUNCTION idgen_internal.failover_states IS 'failover_state of every generator';

-- What cannot be taken back must not stop halfway.
CREATE OR REPLACE FUNCTION idgen_internal.require_to_advance(
    kind text, name text, counter regclass) RETURNS void
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT idgen_internal.may_advance(counter) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of %s', idgen_internal.describe(kind, name)),
            HINT = 'Nothing was changed. Run this as a superuser, or a member of every owner.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_to_advance IS 'refuse a caller who may not advance it';

CREATE OR REPLACE FUNCTION idgen_internal.skip_gap(kind text, name text, is_due boolean)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'idgen_skip_gap' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.skip_gap IS 'make the skip that is due, or else another';

CREATE OR REPLACE FUNCTION idgen.skip_gaps() RETURNS TABLE (kind text, name text, past bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    generator record;
BEGIN
    FOR generator IN
        SELECT s.* FROM (
            SELECT f.kind, f.name, f.counter, f.is_due FROM idgen_internal.failover_states(false) f
            WHERE f.can_skip
            UNION ALL
            SELECT 'sequence', o.name, o.counter, NULL
            FROM idgen_internal.other_protected_sequences() o) s,
            idgen_internal.require_to_advance(s.kind, s.name, s.counter)
        ORDER BY s.kind, s.name COLLATE "C"
    LOOP
        kind := generator.kind;
        name := generator.name;
        past := CASE WHEN generator.is_due IS NULL
                     THEN idgen_internal.move_other_sequence(generator.counter, NULL)
                     ELSE idgen_internal.skip_gap(kind, name, generator.is_due) END;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.skip_gaps IS 'move every generator on by its gap, as a promotion does';

CREATE OR REPLACE FUNCTION idgen_internal.clear_doubts(kind text, name text) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_clear_doubts' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.clear_doubts IS
    'make a skip that is due, and forget that the generator was restored or copied';

CREATE OR REPLACE FUNCTION idgen.acknowledge(what text = 'restore') RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    generator record;
BEGIN
    PERFORM idgen_internal.require_arguments(jsonb_build_object('what', what));
    CASE lower(btrim(what, E' \t\r\n') COLLATE "C")
    WHEN 'restore' THEN
        -- First, since a failure further on can take this back.
        PERFORM idgen_internal.acknowledge_series();
        PERFORM idgen_internal.lost_node_id(true);
        FOR generator IN
            SELECT s.* FROM idgen_internal.failover_states(false) s,
                            idgen_internal.require_to_advance(s.kind, s.name, s.counter)
            WHERE s.doubts <> '{}' ORDER BY s.kind, s.name COLLATE "C"
        LOOP
            PERFORM idgen_internal.clear_doubts(generator.kind, generator.name);
        END LOOP;
    WHEN 'source' THEN
        PERFORM idgen_internal.clear_source_losses(array_agg(d.biz_tag))
        FROM idgen.segment_definitions d, idgen_internal.source_warnings(d.biz_tag, d.source) w
        WHERE w.is_loss;
    WHEN 'clock' THEN
        PERFORM idgen_internal.accept_clock();
    ELSE
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot acknowledge "%s"', idgen_internal.shorten(what)),
            HINT = 'The choices are restore, source and clock.';
    END CASE;
END
$$;
COMMENT ON FUNCTION idgen.acknowledge IS
    'clear the warnings of a restore, a copy or a source, or accept a jump of the clock';

--
-- What idgen.health says of standbys, restores and copies
--

CREATE OR REPLACE FUNCTION idgen_internal.listed_slots() RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 2
BEGIN ATOMIC
    SELECT lower(btrim(name, E' \t"') COLLATE "C")
    FROM string_to_table(nullif(btrim(current_setting('idgen.wait_for_slots', true)), ''),
                         ',') name;
END;
COMMENT ON FUNCTION idgen_internal.listed_slots IS 'the names in idgen.wait_for_slots';

CREATE OR REPLACE FUNCTION idgen_internal.check_failover() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH states AS MATERIALIZED (
        SELECT *, idgen_internal.describe(kind, name) AS object
        FROM idgen_internal.failover_states(true))
    SELECT 'warning', object,
           'it has drawn further than a promotion of its slowest standby would skip',
           'If that standby were promoted now, IDs could repeat. '
           'Let it catch up, raise failover_gap, or set idgen.wait_for_slots.'
    FROM states WHERE is_beyond_gap
    UNION ALL
    SELECT 'warning', format('database %I', current_database()),
           format('%s, so IDs of %s%s may repeat', CASE doubt
                      WHEN 'base backup' THEN 'the server was started from a base backup'
                      WHEN 'point in time' THEN 'the server was recovered to a point in time'
                      WHEN 'setval' THEN 'counters were restored from a dump, or set by setval'
                      WHEN 'template' THEN 'it was copied from a template'
                      WHEN 'copy' THEN 'the server was started from a copy of its files'
                      WHEN 'no skip' THEN 'WAL may have been lost while skipping was off' END,
                  min(object COLLATE "C"),
                  CASE WHEN count(*) > 1 THEN format(' and %s more', count(*) - 1) END),
           CASE doubt WHEN 'no skip'
           THEN 'Run idgen.skip_gaps() or idgen.skip_ahead(), and then idgen.acknowledge().'
           ELSE 'If the original went on faster than usual, run idgen.import_positions() with its '
                'positions, or idgen.skip_ahead(). If it still runs, give this one another '
                'idgen.node_id. Then run idgen.acknowledge().' END
    FROM states, unnest(doubts) doubt WHERE doubt <> 'shortened' GROUP BY doubt
    UNION ALL
    SELECT 'warning', object,
           'its skip was shortened to 1% of what is left in it and its columns, so IDs may repeat',
           'Widen it, or set failover_gap. If more IDs were lost, advance it past them. '
           'Then run idgen.acknowledge().'
    FROM states WHERE 'shortened' = ANY (doubts)
    UNION ALL
    SELECT 'error', 'setting idgen.node_id',
           format('it is not set, and this database had node number %s', number),
           'Snowflake draws fail until you set it, or run idgen.acknowledge() to accept 0.'
    FROM idgen_internal.lost_node_id(false) number WHERE number IS NOT NULL
    UNION ALL
    SELECT 'error', 'setting shared_preload_libraries',
           'it lacks pg_idgen, so this database''s protected sequences will not skip',
           'Add it and restart, or run idgen.protect_sequences(false).'
    FROM idgen_internal.protection() WHERE is_on AND NOT is_preloaded
    UNION ALL
    SELECT 'warning', 'setting fsync', 'it is off, so IDs can repeat after a power failure',
           'Turn it on, unless this server''s data can be thrown away.'
    WHERE NOT current_setting('fsync')::boolean
    UNION ALL
    SELECT 'error', format('replication slot %s', wanted),
           CASE WHEN s.slot_name IS NULL THEN 'it is no physical slot of this server'
                ELSE 'its standby is not connected' END
           || ', and draws will wait for it',
           'Bring the standby back, or take the slot out of idgen.wait_for_slots.'
    FROM idgen_internal.listed_slots() wanted
    LEFT JOIN pg_catalog.pg_replication_slots s ON (s.slot_name, s.slot_type) = (wanted, 'physical')
    WHERE s.active IS NOT TRUE AND NOT pg_is_in_recovery();
END;
COMMENT ON FUNCTION idgen_internal.check_failover IS 'a part of idgen.health';

--
-- Carrying the generators' positions to another server
--

-- Positions are strings, since many readers of JSON round a large number.
CREATE OR REPLACE FUNCTION idgen.export_positions() RETURNS jsonb
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    positions jsonb;
    hidden text;
BEGIN
    SELECT jsonb_agg(jsonb_strip_nulls(jsonb_build_object(
               'kind', s.kind, 'name', s.name, 'past', s.past::text, 'layout', d.layout))
               ORDER BY s.kind, s.name COLLATE "C"),
           min(idgen_internal.describe(s.kind, s.name)) FILTER (WHERE s.past IS NULL)
    INTO positions, hidden
    FROM (SELECT kind, name, counter, past FROM idgen_internal.failover_states(false)
          UNION ALL
          SELECT 'sequence', name, counter, past FROM idgen_internal.other_protected_sequences()) s
    LEFT JOIN idgen.snowflake_definitions d ON d.counter = s.counter;
    IF hidden IS NOT NULL THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied for the position of %s', hidden),
            HINT = 'Run this as a member of pg_read_all_stats.';
    END IF;
    RETURN positions;
END
$$;
COMMENT ON FUNCTION idgen.export_positions IS 'how far every generator has come, as one value';

CREATE OR REPLACE FUNCTION idgen_internal.same_layout(a text, b text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_same_layout' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.same_layout IS 'do two texts spell one Snowflake layout?';

CREATE OR REPLACE FUNCTION idgen_internal.checked_position(
    entry jsonb, counter regclass, layout text, is_other boolean) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (entry ->> 'past' ~ '^-?[0-9]{1,19}$' AND entry ->> 'kind' <> ''
        AND entry ->> 'name' <> '') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid position: %s', idgen_internal.shorten(entry::text)),
            HINT = 'Pass the value of idgen.export_positions() as it is.';
    ELSIF NOT idgen_internal.same_layout(layout, entry ->> 'layout') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s has another layout here',
                             idgen_internal.describe(entry ->> 'kind', entry ->> 'name')),
            DETAIL = format('It is "%s", and the position''s is "%s".', layout, entry ->> 'layout');
    END IF;
    PERFORM idgen_internal.require_to_advance(entry ->> 'kind', entry ->> 'name', counter);
    IF entry ->> 'kind' = 'sequence' AND NOT is_other THEN
        PERFORM idgen_internal.require_drawable(counter);
    END IF;
    RETURN entry ->> 'past';
END
$$;
COMMENT ON FUNCTION idgen_internal.checked_position IS 'the ID in one exported position';

CREATE OR REPLACE FUNCTION idgen.import_positions(positions jsonb)
    RETURNS TABLE (kind text, name text, past bigint, found boolean)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET jit = off AS $$
DECLARE
    move record;
    missing text[] := '{}';
BEGIN
    IF positions IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'positions must not be null';
    ELSIF jsonb_typeof(positions) <> 'array' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'positions must be a JSON array',
            HINT = 'Pass the value of idgen.export_positions() as it is.';
    END IF;
    -- The sort checks every position before any generator moves.
    FOR move IN
        WITH targets AS (
            SELECT g.kind, g.name, g.counter FROM idgen.generators g WHERE g.kind <> 'series'
            -- A dump does not tell that segment_nextval has drawn from a sequence.
            UNION
            SELECT 'sequence', format('%I.%I', n.nspname, c.relname), c.oid::regclass
            FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid
            JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE NOT s.seqcycle AND s.seqincrement > 0 AND s.seqmax >= 0
              AND n.nspname <> 'idgen' AND c.relpersistence <> 't'
            UNION
            SELECT 'sequence', o.name, o.counter FROM idgen_internal.other_protected_sequences() o)
        SELECT e ->> 'kind' AS kind, e ->> 'name' AS name, g.counter,
               idgen_internal.checked_position(e, g.counter, d.layout, o.name IS NOT NULL) AS past,
               o.name IS NOT NULL AS is_other
        FROM jsonb_array_elements(positions) e
        LEFT JOIN targets g ON (g.kind, g.name) = (e ->> 'kind', e ->> 'name')
        LEFT JOIN idgen_internal.other_protected_sequences() o ON o.counter = g.counter
        LEFT JOIN idgen.snowflake_definitions d ON d.counter = g.counter
        ORDER BY 1, e ->> 'name' COLLATE "C", 4
    LOOP
        IF move.counter IS NULL THEN
            missing := missing || format('%s "%s"', move.kind, idgen_internal.shorten(move.name));
        ELSIF move.is_other THEN
            PERFORM idgen_internal.move_other_sequence(move.counter, move.past);
        ELSE
            PERFORM idgen_internal.advance(move.kind, move.name, move.past, true);
        END IF;
        RETURN QUERY SELECT move.kind, move.name, move.past, move.counter IS NOT NULL;
    END LOOP;
    IF missing <> '{}' THEN
        RAISE WARNING 'this database lacks % of the generators', cardinality(missing)
            USING DETAIL = array_to_string(missing[1:100], ', '),
                  HINT = 'Create them, and import the positions again.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen.import_positions IS
    'move each generator past the position that idgen.export_positions() gave on another server';

--
-- Logical replication
--

-- A subscriber keeps its own definitions, as it keeps its own sequences. It may lack a generator,
-- or have it with another remainder so that the two servers' IDs differ. And the members of a hub
-- must not be displaced by those of another.
CREATE OR REPLACE FUNCTION idgen_internal.ignore_replicated() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_ignore_replicated' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.ignore_replicated IS
    'discard a change that comes from a subscription';

-- Triggers fire in the order of their names, so this one comes before "store".
DO $$
DECLARE
    catalog regclass;
BEGIN
    FOR catalog IN
        SELECT tgrelid FROM pg_trigger JOIN pg_depend ON objid = tgrelid
        WHERE tgfoid = 'idgen_internal.store_definition'::regproc
          AND (classid, deptype) = ('pg_class'::regclass, 'e')
        UNION SELECT 'idgen.node_records'::regclass
    LOOP
        EXECUTE format('CREATE OR REPLACE TRIGGER ignore_replicated '
                       'BEFORE INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW '
                       'EXECUTE FUNCTION idgen_internal.ignore_replicated()', catalog);
        EXECUTE format('ALTER TABLE %s ENABLE REPLICA TRIGGER ignore_replicated', catalog);
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION idgen_internal.pglogical_members(OUT relation oid, OUT sender text)
    RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_pglogical_members' LANGUAGE c STABLE PARALLEL SAFE ROWS 10;
COMMENT ON FUNCTION idgen_internal.pglogical_members IS
    'the tables and sequences in the replication sets of pglogical';

CREATE OR REPLACE FUNCTION idgen_internal.published(OUT relation oid, OUT sender text)
    RETURNS SETOF record LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT c.oid, format('publication %I', p.pubname)
    FROM pg_catalog.pg_class c, pg_catalog.pg_publication p
    WHERE c.relnamespace = 'idgen'::regnamespace AND c.relkind = 'r' AND (p.puballtables OR EXISTS (
        -- A table or schema is in a publication through an object that depends on both. This way
        -- of asking locks nothing, and needs no catalog that PostgreSQL 14 lacks.
        SELECT FROM pg_catalog.pg_depend member JOIN pg_catalog.pg_depend d USING (classid, objid)
        WHERE (member.refclassid, member.refobjid) = ('pg_publication'::regclass, p.oid)
          AND (d.refclassid, d.refobjid) IN (('pg_namespace'::regclass, c.relnamespace),
                                             ('pg_class'::regclass, c.oid))))
    UNION
    SELECT m.*
    FROM idgen_internal.pglogical_members() m JOIN pg_catalog.pg_class c ON c.oid = m.relation
    WHERE c.relnamespace = 'idgen'::regnamespace
    ORDER BY 1, 2;
END;
COMMENT ON FUNCTION idgen_internal.published IS
    'the relations of schema idgen that logical replication sends, and what sends each';

CREATE OR REPLACE FUNCTION idgen_internal.check_publications() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH sent AS MATERIALIZED (
        SELECT p.*, c.relkind
        FROM idgen_internal.published() p JOIN pg_catalog.pg_class c ON c.oid = p.relation
        WHERE p.relation NOT IN (SELECT idgen_internal.locked_counters()))
    SELECT 'error', idgen_internal.describe('key', k.name),
           format('%s sends its secret to subscribers', sender),
           'Publish a list of tables or schemas that leaves idgen out, or turn '
           'idgen.publish_secrets on for the database.'
    FROM sent, idgen.key_of_table(relation) k
    -- In this order, since the library defines the setting.
    WHERE CASE WHEN k.name IS NOT NULL THEN current_setting('idgen.publish_secrets') = 'off' END
    UNION ALL
    SELECT 'warning', format('sequence %s', relation::regclass),
           format('it is a counter, and %s copies it over those of subscribers', sender),
           'Take it out with pglogical.replication_set_remove_sequence().'
    FROM sent WHERE relkind = 'S';
END;
COMMENT ON FUNCTION idgen_internal.check_publications IS 'a part of idgen.health';

--
-- What idgen.health says of series
--

CREATE OR REPLACE FUNCTION idgen_internal.check_series() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'warning', idgen_internal.describe('series', name),
           'the server was promoted or restored, and gives the numbers of lost commits out again',
           'Unless the standby was synchronous, look for numbers that left the old primary, and '
           'enter their rows. Then run idgen.resync() and idgen.acknowledge().'
    FROM idgen_internal.series_in_doubt() name
    UNION ALL
    SELECT 'error', idgen_internal.describe('series', d.name), 'its table is unlogged',
           format('Run ALTER TABLE %s SET LOGGED, and then idgen.resync().', d.counts)
    FROM idgen.series_definitions d JOIN pg_catalog.pg_class c ON c.oid = d.counts
    WHERE c.relpersistence = 'u'
    UNION ALL
    SELECT 'error', format('table %s', a.relation),
           format('it is attached to %s, %s', idgen_internal.describe('series', a.name),
                  CASE WHEN d.name IS NULL THEN 'which does not exist or has no definition'
                       ELSE 'but a column or trigger of that attachment was dropped' END),
           CASE WHEN d.name IS NULL THEN 'Create it with series_create(), and run idgen.resync().'
                ELSE 'Call series_detach(), and series_attach() again.' END
    FROM idgen_internal.series_attachments a LEFT JOIN idgen.series_definitions d USING (name)
    WHERE NOT a.is_inherited AND (d.name IS NULL OR a.column_name IS NULL)
    UNION ALL
    SELECT 'error', format('table %s', a.relation),
           format('column %I has a default, so %s cannot fill it',
                  a.column_name, idgen_internal.describe('series', a.name)),
           format('Run ALTER TABLE %s ALTER %I DROP DEFAULT.', a.relation, a.column_name)
    FROM idgen_internal.series_attachments a
    JOIN pg_catalog.pg_attribute c ON (c.attrelid, c.attname) = (a.relation, a.column_name)
    JOIN pg_catalog.pg_attrdef d ON (d.adrelid, d.adnum) = (c.attrelid, c.attnum)
    WHERE CASE WHEN a.is_inherited THEN false ELSE pg_get_expr(d.adbin, d.adrelid) !~ '^NULL::' END
    UNION ALL
    SELECT 'error', idgen_internal.describe('series', d.name),
           'its format gives the same text in different scopes', r.ambiguity
    FROM idgen.series_definitions d, idgen_internal.series_rules(d.name) r
    WHERE r.ambiguity IS NOT NULL
    UNION ALL
    SELECT CASE WHEN c.last_number >= r.highest_number THEN 'error' ELSE 'warning' END,
           idgen_internal.describe('series', d.name),
           format('scope %L is at %s, and its numbers end at %s',
                  c.scope, c.last_number, r.highest_number),
           CASE WHEN r.highest_number = d.max_value THEN 'Raise its max_value with series_set().'
                ELSE 'Put a separator between {N} and the scope or label in its format.' END
    FROM idgen.series_definitions d, idgen_internal.series_rules(d.name) r, LATERAL (
        SELECT scope, last_number FROM idgen_internal.series_counts(d.name)
        WHERE r.highest_number IS NOT NULL AND period_start >= r.present_period
        ORDER BY last_number DESC, scope LIMIT 1) c
    WHERE c.last_number + 1.0 - r.first_number >= 0.8 * (r.highest_number + 1.0 - r.first_number);
END;
COMMENT ON FUNCTION idgen_internal.check_series IS 'a part of idgen.health';

CREATE OR REPLACE FUNCTION idgen_internal.check_series_publications()
    RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH published AS MATERIALIZED (
        SELECT c.oid FROM pg_catalog.pg_publication_tables p
        JOIN pg_catalog.pg_namespace n ON n.nspname = p.schemaname
        JOIN pg_catalog.pg_class c ON (c.relnamespace, c.relname) = (n.oid, p.tablename)
        -- The view locks the published tables, so we ask it only where there is a series.
        WHERE EXISTS (SELECT FROM idgen_internal.series_attachments))
    SELECT DISTINCT 'warning', idgen_internal.describe('series', d.name),
           'a table that it fills is published, but its counts are not',
           format('Add table %s to the publication, or a subscriber starts counting again.',
                  d.counts)
    FROM idgen_internal.series_attachments a JOIN idgen.series_definitions d USING (name)
    WHERE a.relation::oid IN (TABLE published) AND d.counts::oid NOT IN (TABLE published);
END;
COMMENT ON FUNCTION idgen_internal.check_series_publications IS 'a part of idgen.health';

--
-- Databases with too many generators, in idgen.health
--

-- pg_dump locks every counter and table in one transaction.
CREATE OR REPLACE FUNCTION idgen_internal.check_size() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'warning', format('database %I', current_database()),
           format('it has %s generators, and pg_dump can fail beyond %s', generators, locks),
           'For a number per tenant or per day, use one series in place of many tags. '
           'Or raise max_locks_per_transaction.'
    FROM (SELECT count(*) FROM pg_catalog.pg_class
          WHERE relnamespace = 'idgen'::regnamespace AND relkind = 'S'
            AND relname <> 'origin') counted(generators),
         (SELECT current_setting('max_locks_per_transaction')::bigint
                 * (current_setting('max_connections')::int
                    + current_setting('max_prepared_transactions')::int)) room(locks)
    WHERE generators > locks / 2;
END;
COMMENT ON FUNCTION idgen_internal.check_size IS 'a part of idgen.health';

--
-- Sources in idgen.health
--

CREATE OR REPLACE FUNCTION idgen_internal.source_warnings(
    tag text, sources text, OUT source text, OUT is_loss boolean, OUT problem text, OUT hint text)
    RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_source_warnings'
    LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED ROWS 1;
COMMENT ON FUNCTION idgen_internal.source_warnings IS
    'what was wrong with a tag''s sources when they last answered';

CREATE OR REPLACE FUNCTION idgen_internal.clear_source_losses(tags text[]) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_clear_source_losses' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.clear_source_losses IS
    'forget that the sources of these tags may have lost ranges';

-- A risk is the same for all tags of a source, so it is shown once.
CREATE OR REPLACE FUNCTION idgen_internal.check_sources() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT DISTINCT 'warning',
           CASE WHEN w.is_loss THEN idgen_internal.describe('segment', d.biz_tag)
                ELSE format('source "%s"', w.source) END,
           CASE WHEN w.is_loss THEN format('its source "%s" %s', w.source, w.problem)
                ELSE 'it ' || w.problem END,
           w.hint
    FROM idgen.segment_definitions d, idgen_internal.source_warnings(d.biz_tag, d.source) w
    WHERE d.counter NOT IN (SELECT idgen_internal.locked_counters());
END;
COMMENT ON FUNCTION idgen_internal.check_sources IS 'a part of idgen.health';

--
-- Samples of the positions, which tell how fast a plain sequence is used
--

-- Not dumped, since a restored database is used at a pace of its own.
-- once 1.2 {
CREATE TABLE idgen_internal.capacity_samples (
    counter    oid,
    day        date,
    sampled_at timestamptz NOT NULL,
    last_value numeric NOT NULL,
    PRIMARY KEY (counter, day)
);
-- }
COMMENT ON TABLE idgen_internal.capacity_samples IS 'the first sample of each day, by UTC';

CREATE OR REPLACE TRIGGER ignore_replicated
    BEFORE INSERT OR UPDATE OR DELETE ON idgen_internal.capacity_samples
    FOR EACH ROW EXECUTE FUNCTION idgen_internal.ignore_replicated();
ALTER TABLE idgen_internal.capacity_samples ENABLE REPLICA TRIGGER ignore_replicated;

CREATE OR REPLACE VIEW idgen_internal.visible_samples WITH (security_barrier) AS
SELECT counter, min(sampled_at) AS since, min(last_value) AS lowest, max(last_value) AS highest
FROM idgen_internal.capacity_samples
WHERE pg_has_role('pg_read_all_stats', 'USAGE')
   OR CASE WHEN (SELECT true FROM pg_catalog.pg_sequence WHERE seqrelid = counter)
           THEN has_sequence_privilege(counter, 'USAGE, SELECT') END
GROUP BY counter;
COMMENT ON VIEW idgen_internal.visible_samples IS
    'the span of the samples of each counter whose position the caller may see';
-- once 1.2 {
GRANT SELECT ON idgen_internal.visible_samples TO PUBLIC;
-- }

-- It runs as the extension's owner, so that it covers every sequence whoever schedules it, and
-- nobody needs the right to read or write the samples.
CREATE OR REPLACE FUNCTION idgen.sample_capacity() RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET jit = off AS $$
DECLARE
    now timestamptz := clock_timestamp();
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen.sample_capacity() in a read-only transaction';
    END IF;
    -- We keep a week, or else the latest sample. Nothing is of use from before a counter or the
    -- clock was set back.
    DELETE FROM idgen_internal.capacity_samples s
    USING (SELECT counter, max(day) FILTER (WHERE sampled_at <= now - interval '7 days') AS oldest,
                  bool_or(p.kind IS NULL OR sampled_at > now
                          OR sign(p.increment) * (p.last_value - c.last_value) < 0) AS is_void
           FROM idgen_internal.capacity_samples c
           LEFT JOIN idgen_internal.counter_positions() p USING (counter) GROUP BY counter) kept
    WHERE s.counter = kept.counter AND (kept.is_void OR s.day < kept.oldest);

    INSERT INTO idgen_internal.capacity_samples
    SELECT counter, now AT TIME ZONE 'UTC', now, last_value FROM idgen_internal.counter_positions()
    WHERE kind <> 'snowflake' AND last_value IS NOT NULL
    ORDER BY counter ON CONFLICT DO NOTHING;
END
$$;
COMMENT ON FUNCTION idgen.sample_capacity IS
    'note how far each sequence has come, so that idgen.capacity can tell when it runs out';
-- once 1.2 {
REVOKE EXECUTE ON FUNCTION idgen.sample_capacity FROM PUBLIC;
GRANT EXECUTE ON FUNCTION idgen.sample_capacity TO pg_database_owner, pg_read_all_stats;
-- }

--
-- idgen.capacity: how far each key is from the first limit that it will meet
--

-- No join, since the planner may pair all columns of one name before it compares their tables.
CREATE OR REPLACE FUNCTION idgen_internal.stored_default(relation regclass, column_name name)
    RETURNS pg_node_tree
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT coalesce(
        (SELECT adbin FROM pg_catalog.pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)),
        (SELECT typdefaultbin FROM pg_catalog.pg_type WHERE oid = atttypid))
    FROM pg_catalog.pg_attribute WHERE (attrelid, attname) = (relation::oid, column_name);
END;
COMMENT ON FUNCTION idgen_internal.stored_default IS 'a column''s default, or else its domain''s';

-- "bound" is the last value that fits "narrow_column", which is the column itself or one that
-- refers to it. It is null if the column sets no limit. Partitions go with their table.
CREATE OR REPLACE FUNCTION idgen_internal.column_limits()
    RETURNS TABLE (counter regclass, table_name regclass, column_name name, holds_id boolean,
                   bound numeric, limited_by text, narrow_column text, is_reference boolean,
                   fits_none boolean)
    LANGUAGE sql STABLE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET jit = off
BEGIN ATOMIC
    WITH numbered AS MATERIALIZED (
        SELECT *, idgen_internal.partition_root(relation) AS root
        FROM idgen_internal.numbered_columns WHERE counter IS NOT NULL),
    keys AS MATERIALIZED (
        SELECT * FROM numbered k WHERE NOT EXISTS (
            SELECT FROM numbered top
            WHERE (top.relation::oid, top.column_name, top.counter)
                  = (k.root, k.column_name, k.counter) AND k.root <> k.relation::oid)),
    holders AS (
        SELECT counter, relation, column_name, holds_id, false AS is_reference,
               relation AS holder_table, column_name AS holder_column, type_id, type_modifier,
               capacity
        FROM keys
        UNION ALL
        SELECT k.counter, k.relation, k.column_name, k.holds_id, true, r.relid, r.column_name,
               r.type_id, r.type_modifier,
               idgen_internal.capacity_in_type(
                   CASE WHEN NOT k.holds_id
                        THEN idgen_internal.stored_default(k.relation, k.column_name) END,
                   r.type_id, r.type_modifier)
        FROM keys k
        JOIN idgen_internal.referring_columns r
            ON (r.key_table, r.key_column) = (k.root, k.column_name))
    SELECT DISTINCT ON (counter, relation, column_name)
           counter, relation, column_name, holds_id,
           CASE WHEN capacity IS NULL THEN NULL
                WHEN seqincrement > 0 THEN capacity::bigint - 1
                WHEN holds_id THEN greatest(-capacity::bigint,
                                            idgen_internal.lowest_of_type(type_id, type_modifier))
                ELSE 0 END,
           CASE WHEN is_reference
                THEN format('%s, which refers to it and is %s', holder, type_name)
                WHEN NOT holds_id THEN 'the length of the column''s codes or masks'
                WHEN capacity = idgen_internal.capacity_in_type(NULL, type_id, type_modifier)
                THEN format('the column''s type, %s', type_name)
                ELSE 'a cast in the column''s default' END,
           holder, is_reference, capacity = 0
    FROM holders JOIN pg_catalog.pg_sequence ON seqrelid = counter::oid,
         LATERAL (SELECT format('column %s.%I', holder_table, holder_column) COLLATE "default",
                         format_type(type_id, type_modifier)) named(holder, type_name)
    ORDER BY counter, relation, column_name, capacity, is_reference, holder COLLATE "C";
END;
COMMENT ON FUNCTION idgen_internal.column_limits IS
    'for each column that a counter fills, the narrowest place that has to hold its values';

CREATE OR REPLACE FUNCTION idgen_internal.share_used(
    first_value numeric, last_value numeric, bound numeric, increment numeric, remainder numeric)
    RETURNS float8
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE
        WHEN NOT idgen_internal.has_value_up_to(bound, last_value, increment, remainder) THEN 1
        WHEN bound IS NOT NULL AND sign(increment) * (last_value - first_value) < 0 THEN 0
        -- Rounding must not make a counter look used up.
        WHEN bound + last_value IS NOT NULL
        THEN least((abs(last_value - first_value) + 1)::float8
                   / (abs(bound - first_value) + 1)::float8, 1 - 1e-15::float8) END;
COMMENT ON FUNCTION idgen_internal.share_used IS
    'how much of the way to a bound lies behind; 1 only if no value is left';

-- "narrow_column" is null where the counter's own range ends first.
CREATE OR REPLACE FUNCTION idgen_internal.capacities()
    RETURNS TABLE (table_name regclass, column_name name, kind text, name text, counter regclass,
                   is_hidden boolean, last_value numeric, reserved numeric, limit_value numeric,
                   share_used float8, share_reserved float8, limited_by text, per_day float8,
                   runs_out_at timestamptz, narrow_column text, is_reference boolean,
                   holds_id boolean, fits_none boolean)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET enable_nestloop = off SET jit = off
BEGIN ATOMIC
    WITH columns AS MATERIALIZED (SELECT * FROM idgen_internal.column_limits()),
    -- A converted column keeps its old sequence, which then stays where it is.
    retired AS (
        SELECT d.objid FROM pg_catalog.pg_depend d
        JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
        JOIN columns c ON (c.table_name::oid, c.column_name) = (a.attrelid, a.attname)
        WHERE d.classid = 'pg_class'::regclass AND d.refclassid = d.classid AND d.deptype = 'a'),
    limits AS MATERIALIZED (
        SELECT p.*, c.table_name, c.column_name, c.is_reference, c.holds_id, c.fits_none,
               CASE WHEN is_narrow THEN c.bound WHEN ends THEN p.end_value END AS bound,
               CASE WHEN is_narrow THEN c.limited_by WHEN ends THEN p.end_name END AS limited_by,
               CASE WHEN is_narrow THEN c.narrow_column END AS narrow_column,
               -- A column fills up from zero, wherever its counter began.
               CASE WHEN is_narrow AND sign(p.increment) * p.first_value >= 0 AND c.bound <> 0
                    THEN sign(p.increment) ELSE p.first_value END AS origin
        FROM idgen_internal.counter_positions() p LEFT JOIN columns c USING (counter)
        LEFT JOIN (SELECT DISTINCT objid FROM retired) r ON r.objid = p.counter::oid,
        LATERAL (SELECT sign(p.increment) * (p.end_value - c.bound) >= p.cycles::int,
                        NOT p.cycles AND (c.counter IS NOT NULL OR r.objid IS NULL))
            decided(is_narrow, ends)),
    paces AS MATERIALIZED (
        SELECT l.*, clock.now,
               idgen_internal.share_used(origin, last_value, bound, increment, remainder) AS share,
               CASE WHEN daily_use > 0 THEN daily_use
                    -- Over less than an hour, a few draws would pass for a torrent.
                    WHEN CASE WHEN increment > 0 THEN last_value >= s.highest
                              ELSE last_value <= s.lowest END
                    THEN greatest(last_value - s.lowest, s.highest - last_value) * 86400
                         / greatest(extract(epoch FROM clock.now - s.since), 3600) END AS per_day
        FROM limits l LEFT JOIN idgen_internal.visible_samples s ON s.counter = l.counter::oid,
             (SELECT (SELECT clock_timestamp())) clock(now))
    SELECT table_name, column_name, kind, name, counter, is_hidden, last_value, reserved, bound,
           share, idgen_internal.share_used(origin, reserved, bound, increment, remainder),
           limited_by, per_day,
           CASE WHEN share = 1 THEN now
                WHEN bound <= foreseen THEN @extschema@.snowflake_timestamp(bound::bigint, layout)
                WHEN abs(bound - last_value) < per_day * 365250
                THEN now + (abs(bound - last_value) / per_day)::float8 * interval '24 h' END,
           narrow_column, is_reference, holds_id, fits_none
    FROM paces;
END;
COMMENT ON FUNCTION idgen_internal.capacities IS 'idgen.capacity, and what health needs besides';

CREATE OR REPLACE VIEW idgen.capacity AS
SELECT table_name, column_name, kind, name, idgen_internal.as_bigint(last_value) AS last_value,
       limit_value::bigint, share_used, limited_by, per_day, runs_out_at
FROM idgen_internal.capacities();
COMMENT ON VIEW idgen.capacity IS
    'how far each column that a sequence or generator fills is from its first limit';
-- once 1.2 {
GRANT SELECT ON idgen.capacity TO PUBLIC;
-- }
--
-- Keeping the owner of the extension's schema from dropping the extension with it
--

CREATE OR REPLACE FUNCTION idgen_internal.guard_schema() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'idgen_guard_schema' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.guard_schema IS
    'refuse to drop the schema of an extension that the caller may not drop';

-- once 1.2 {
CREATE EVENT TRIGGER idgen_guard_schema ON ddl_command_start
    WHEN TAG IN ('DROP SCHEMA', 'DROP OWNED') EXECUTE FUNCTION idgen_internal.guard_schema();
-- }

--
-- Keys that run out, in idgen.health
--

CREATE OR REPLACE FUNCTION idgen_internal.check_capacity() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH keys AS MATERIALIZED (
        SELECT *, idgen_internal.describe(kind, name) AS generator,
               CASE WHEN share_used < 1 AND runs_out_at <= clock_timestamp() + '90 days'
                    THEN replace(format(', and runs out within %s days', greatest(1, ceil(
                             extract(epoch FROM runs_out_at - clock_timestamp()) / 86400))),
                         ' 1 days', ' a day')
                    END AS forecast
        FROM idgen_internal.capacities()),
    columns AS (
        SELECT *, CASE WHEN is_reference THEN format('it refers to %s.%I, and ', table_name,
                                                     column_name) END AS reference,
               CASE WHEN holds_id THEN 'Make it and its references bigint, with idgen.widen().'
                    WHEN is_reference THEN 'Give it the type of the column that it refers to.'
                    WHEN fits_none
                    THEN 'Widen the column, or give its default shorter codes or fewer bits.'
                    ELSE 'Give its default longer codes or more bits.' END AS remedy
        FROM keys WHERE narrow_column IS NOT NULL)
    -- check_snowflake() looks at the end of a layout.
    SELECT DISTINCT CASE WHEN share_used < 1 THEN 'warning' ELSE 'error' END, generator,
           concat('it has used ', floor(100 * share_used), '% of its range', forecast),
           CASE WHEN kind = 'segment'
                THEN 'Raise max_value with segment_alter(), or move to another tag.'
                ELSE 'Give it and its columns a wider type, or move its MAXVALUE or MINVALUE.' END
    FROM keys
    WHERE kind <> 'snowflake' AND narrow_column IS NULL
      AND (share_used >= 0.8 OR forecast IS NOT NULL)
    UNION ALL
    SELECT 'error', narrow_column,
           concat(reference, CASE WHEN is_reference THEN 'that column''s' ELSE 'its' END,
                  ' default makes masks or codes that are too long for it'), remedy
    FROM columns WHERE fits_none
    UNION ALL
    -- A restart would take a tag to the end of what it has reserved.
    SELECT CASE WHEN share_reserved < 1 THEN 'warning' ELSE 'error' END, narrow_column,
           concat(reference, generator, CASE kind WHEN 'segment' THEN ' has reserved '
                                                  ELSE ' has used ' END,
                  floor(100 * share_reserved), '% of the IDs that fit it', forecast), remedy
    FROM columns
    WHERE kind <> 'snowflake' AND NOT fits_none AND (share_reserved >= 0.8 OR forecast IS NOT NULL)
    UNION ALL
    SELECT CASE WHEN share_reserved < 1 THEN 'warning' ELSE 'error' END, narrow_column,
           concat(reference, 'the IDs of ', generator, CASE WHEN share_reserved < 1
                  THEN ' will outgrow it within two years' ELSE ' are too large for it' END), remedy
    FROM columns WHERE kind = 'snowflake' AND NOT fits_none
                   AND (share_reserved = 1 OR runs_out_at < clock_timestamp() + '2 years')
    UNION ALL
    SELECT 'warning', format('role %I', current_user),
           format('it may not see how far %s of the sequences and generators have come',
                  count(DISTINCT counter)),
           'Read this view as a member of pg_read_all_stats or pg_monitor.'
    FROM keys WHERE is_hidden HAVING count(*) > 0
    UNION ALL
    -- Frameworks set the sequence that a column owns after they load rows with their IDs.
    SELECT DISTINCT 'warning', format('column %s.%I', c.table_name, c.column_name),
           format('its old sequence %s was set to %s, above %s, so IDs may repeat',
                  old.name, old.last_value, c.generator),
           format(CASE c.kind WHEN 'segment' THEN 'Run segment_advance(%L, %s).'
                              ELSE 'Run snowflake_advance(%L, %s).' END, c.name, old.last_value)
           || ' A column of kind ''sequence'' follows its sequence.'
    FROM keys c
    JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attname) = (c.table_name, c.column_name)
    JOIN pg_catalog.pg_depend d ON (d.refobjid, d.refobjsubid) = (a.attrelid, a.attnum)
    JOIN keys old ON old.counter::oid = d.objid
    WHERE (d.classid, d.refclassid, d.deptype) = ('pg_class'::regclass, 'pg_class'::regclass, 'a')
      AND c.kind <> 'sequence' AND c.holds_id AND NOT c.is_hidden
      AND old.last_value > greatest(CASE c.kind WHEN 'segment' THEN c.last_value
                                                ELSE c.reserved END, 0);
END;
COMMENT ON FUNCTION idgen_internal.check_capacity IS 'a part of idgen.health';

--
-- Keeping secrets in their tables and in backups
--

CREATE OR REPLACE FUNCTION idgen.key_refuse_read(name text) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE insufficient_privilege USING
        MESSAGE = format('permission denied to read the secret of %s',
                         idgen_internal.describe('key', name)),
        HINT = format('For a backup, a superuser can run ALTER ROLE %I BYPASSRLS. To leave the '
                      'secrets out, give pg_dump --exclude-table-data=''idgen.key_*''.',
                      current_user);
END
$$;
COMMENT ON FUNCTION idgen.key_refuse_read IS
    'policy on the table of a masking key: an error, so that no dump lacks the secret unnoticed';

-- pg_dump turns row_security off, and the server then refuses a key's table without saying what
-- would help. So an empty table, whose name sorts before every key's, has this as its dump's
-- condition. pg_dump allows no view there.
CREATE OR REPLACE FUNCTION idgen_internal.may_dump_keys() RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN current_setting('row_security')::boolean OR (
        SELECT idgen.key_refuse_read(min((idgen.key_of_table(oid)).name COLLATE "C")) IS NULL
        FROM pg_catalog.pg_class
        WHERE relnamespace = 'idgen'::regnamespace AND row_security_active(oid));
COMMENT ON FUNCTION idgen_internal.may_dump_keys IS 'true, or an error that names what is needed';

CREATE OR REPLACE FUNCTION idgen_internal.before_drop_table() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'idgen_before_drop_table' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.before_drop_table IS 'refuse to drop a table with a secret';

CREATE OR REPLACE FUNCTION idgen_internal.after_key_command() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'idgen_after_key_command' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.after_key_command IS
    'refuse to publish a key, and update one that comes from a dump of 1.0 or 1.1';

-- Each node of a Citus cluster updates its own tables.
CREATE OR REPLACE FUNCTION idgen_internal.update_key_table(relation regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_update_key_table' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE
    SET citus.enable_ddl_propagation = off;
COMMENT ON FUNCTION idgen_internal.update_key_table IS 'give a key of 1.0 or 1.1 the guards of 1.2';

-- once 1.2 {
-- pglogical takes no table without a primary key.
CREATE TABLE idgen.key_ (
    no_row boolean CONSTRAINT pkey_ PRIMARY KEY CONSTRAINT no_row CHECK (false));
COMMENT ON TABLE idgen.key_ IS 'empty; dumping it checks that the role may read the secrets';
SELECT pg_catalog.pg_extension_config_dump('idgen.key_', 'WHERE idgen_internal.may_dump_keys()');
-- So that any role can dump and restore it.
GRANT SELECT, INSERT ON idgen.key_ TO PUBLIC;

CREATE EVENT TRIGGER idgen_guard_key_drop ON ddl_command_start WHEN TAG IN ('DROP TABLE')
    EXECUTE FUNCTION idgen_internal.before_drop_table();
ALTER EVENT TRIGGER idgen_guard_key_drop ENABLE ALWAYS;
CREATE EVENT TRIGGER idgen_guard_keys ON ddl_command_end
    WHEN TAG IN ('CREATE PUBLICATION', 'ALTER PUBLICATION', 'CREATE TABLE', 'CREATE TRIGGER')
    EXECUTE FUNCTION idgen_internal.after_key_command();
ALTER EVENT TRIGGER idgen_guard_keys ENABLE ALWAYS;
-- }

--
-- Citus. src/citus/propagation.h says how the workers follow the coordinator.
--

CREATE OR REPLACE FUNCTION idgen_internal.citus_validator(options text[], catalog oid) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_citus_validator' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.citus_validator IS 'check the options of server idgen_citus';

CREATE OR REPLACE FUNCTION idgen_internal.citus_after_definition() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_citus_after_definition' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.citus_after_definition IS 'send a definition to the workers';

CREATE OR REPLACE FUNCTION idgen_internal.citus_after_command() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'idgen_citus_after_command' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.citus_after_command IS
    'send a grant, a new owner or a drop to the workers';

CREATE OR REPLACE FUNCTION idgen_internal.citus_after_create_server() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'idgen_citus_after_create_server' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.citus_after_create_server IS
    'call citus_join() on a worker that is given server idgen_citus';

-- once 1.1 {
CREATE FOREIGN DATA WRAPPER idgen_citus VALIDATOR idgen_internal.citus_validator;
CREATE EVENT TRIGGER idgen_citus_join ON ddl_command_end WHEN TAG IN ('CREATE SERVER')
    EXECUTE FUNCTION idgen_internal.citus_after_create_server();
ALTER EVENT TRIGGER idgen_citus_join ENABLE ALWAYS;
-- }
COMMENT ON FOREIGN DATA WRAPPER idgen_citus IS
    'the coordinator as the source of ranges for the workers of a Citus cluster';

-- A worker that loses its metadata looks like a lone coordinator, so it has to remember what it is.
CREATE OR REPLACE FUNCTION idgen_internal.note_citus_worker() RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_note_citus_worker' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.note_citus_worker IS 'on a worker, record that it is one';
SELECT idgen_internal.note_citus_worker();

CREATE OR REPLACE FUNCTION idgen_internal.citus_after_create_extension() RETURNS event_trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM idgen_internal.note_citus_worker();
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_after_create_extension IS
    'record that this is a worker, though it had pg_idgen before Citus asked for that';

-- once 1.2 {
CREATE EVENT TRIGGER idgen_citus_worker ON ddl_command_end WHEN TAG IN ('CREATE EXTENSION')
    EXECUTE FUNCTION idgen_internal.citus_after_create_extension();
ALTER EVENT TRIGGER idgen_citus_worker ENABLE ALWAYS;
-- }

CREATE OR REPLACE TRIGGER propagate AFTER INSERT OR UPDATE ON idgen.segments
    FOR EACH ROW EXECUTE FUNCTION idgen_internal.citus_after_definition();
ALTER TABLE idgen.segments ENABLE ALWAYS TRIGGER propagate;
CREATE OR REPLACE TRIGGER propagate AFTER INSERT OR UPDATE ON idgen.snowflakes
    FOR EACH ROW EXECUTE FUNCTION idgen_internal.citus_after_definition();
ALTER TABLE idgen.snowflakes ENABLE ALWAYS TRIGGER propagate;

-- What the coordinator sends

CREATE OR REPLACE FUNCTION idgen_internal.citus_relation(relation name) RETURNS jsonb
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT jsonb_build_object('relation', relation) || coalesce((
        SELECT jsonb_build_object('owner', pg_get_userbyid(c.relowner), 'grants', ARRAY(
            SELECT jsonb_build_object('grantee', idgen_internal.role_name(grantee),
                                      'privilege', privilege_type, 'option', bool_or(is_grantable))
            FROM aclexplode(c.relacl) WHERE grantee <> c.relowner GROUP BY grantee, privilege_type
            ORDER BY idgen_internal.role_name(grantee) COLLATE "C", privilege_type COLLATE "C"))
        FROM pg_catalog.pg_class c
        WHERE (c.relnamespace, c.relname) = ('idgen'::regnamespace, relation)), '{}');
END;
COMMENT ON FUNCTION idgen_internal.citus_relation IS
    'the owner and grants of a counter or key; one that was dropped has no owner';

-- A worker's tag takes its ranges from the coordinator's, which also sets their remainder. With a
-- source of its own, the tag is the same everywhere.
CREATE OR REPLACE FUNCTION idgen_internal.citus_definition(kind text, name text) RETURNS jsonb
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET IntervalStyle = postgres
    SET extra_float_digits = 1 AS $$
DECLARE
    definition jsonb;
BEGIN
    -- The views also have what a schema-only dump left out, but they read every definition.
    IF kind = 'snowflake' THEN
        RETURN coalesce(
            (SELECT to_jsonb(s) FROM idgen.snowflakes s WHERE generator = name),
            (SELECT to_jsonb(d) - 'counter' FROM idgen.snowflake_definitions d
             WHERE generator = name AND name <> 'default'));
    ELSIF kind = 'segment' THEN
        definition := coalesce(
            (SELECT to_jsonb(s) FROM idgen.segments s WHERE biz_tag = name),
            (SELECT to_jsonb(d) - 'counter' FROM idgen.segment_definitions d WHERE biz_tag = name));
    END IF;
    IF definition ->> 'source' IS NOT NULL OR idgen_internal.citus_group() > 0 THEN
        RETURN definition;
    END IF;
    RETURN definition || jsonb_build_object(
        'source', 'idgen_citus', 'remainder', greatest((definition ->> 'remainder')::bigint, 0));
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_definition IS 'a generator''s row as a worker has it';

CREATE OR REPLACE FUNCTION idgen_internal.citus_object(kind text, name text) RETURNS jsonb
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation name := idgen.relation_name(kind, name);
    object jsonb := idgen_internal.citus_relation(relation)
                    || jsonb_build_object('kind', kind, 'name', name);
BEGIN
    IF kind = 'key' THEN
        RETURN object || jsonb_build_object(
            'secret', encode(idgen.key_export(name), 'hex'),
            'description', obj_description(format('idgen.%I', relation)::regclass, 'pg_class'));
    END IF;
    RETURN object || jsonb_build_object(
        'definition', idgen_internal.citus_definition(kind, name),
        'past', CASE kind WHEN 'segment' THEN (idgen_internal.failover_state(kind, name)).past END);
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_object IS 'all that a worker needs of a generator or key';

CREATE OR REPLACE FUNCTION idgen_internal.citus_names(OUT kind text, OUT name text)
    RETURNS SETOF record LANGUAGE sql STABLE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'segment', biz_tag FROM idgen.segment_definitions
    UNION ALL
    SELECT 'snowflake', generator FROM idgen.snowflake_definitions
    UNION ALL
    SELECT 'key', k.name FROM idgen.keys k WHERE has_secret;
END;
COMMENT ON FUNCTION idgen_internal.citus_names IS 'the objects that every node has';

CREATE OR REPLACE FUNCTION idgen_internal.is_distributed() RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN EXISTS (
        SELECT FROM pg_catalog.pg_foreign_server s
        JOIN pg_catalog.pg_foreign_data_wrapper w ON w.oid = s.srvfdw
        WHERE s.srvname = 'idgen_citus' AND w.fdwname = 'idgen_citus');
COMMENT ON FUNCTION idgen_internal.is_distributed IS 'has idgen.distribute() been called?';

-- A joining node asks for this through a connection of its own. The transaction that adds the node
-- may hold up one that has locked a key, and no deadlock detector would see that circle.
CREATE OR REPLACE FUNCTION idgen_internal.citus_objects() RETURNS jsonb
    LANGUAGE sql STABLE PARALLEL UNSAFE SET lock_timeout = '10 s'
    RETURN (SELECT coalesce(jsonb_agg(idgen_internal.citus_object(kind, name)), '[]')
            FROM idgen_internal.citus_names() WHERE idgen_internal.is_distributed());
COMMENT ON FUNCTION idgen_internal.citus_objects IS 'citus_object() of every generator and key';

CREATE OR REPLACE FUNCTION idgen_internal.citus_send_all() RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_citus_send_all' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.citus_send_all IS 'send every generator and key to the workers';

-- What a worker does with it

CREATE OR REPLACE FUNCTION idgen_internal.require_citus_worker() RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF coalesce(idgen_internal.citus_group(), 0) = 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this server is not a Citus worker with metadata',
            HINT = 'Run start_metadata_sync_to_all_nodes() on the coordinator.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_citus_worker IS 'refuse on any other server';

-- It changes only what differs, since a new owner waits for every transaction that has drawn.
CREATE OR REPLACE FUNCTION idgen_internal.citus_set_relation(wanted jsonb) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET citus.enable_ddl_propagation = off AS $$
DECLARE
    relation_name name := wanted ->> 'relation';
    relation regclass := to_regclass(format('idgen.%I', relation_name));
    type text := (SELECT CASE relkind WHEN 'S' THEN 'SEQUENCE' WHEN 'r' THEN 'TABLE' END
                  FROM pg_class WHERE oid = relation);
    present jsonb := idgen_internal.citus_relation(relation_name);
    statement text;
BEGIN
    PERFORM idgen_internal.require_citus_worker();
    IF type IS NULL THEN
        RETURN;
    ELSIF NOT wanted ? 'owner' THEN
        -- A tag's own function also frees its shared memory, and deletes its row.
        PERFORM @extschema@.segment_drop(biz_tag, false, true) FROM idgen.segments
        WHERE idgen.relation_name('segment', biz_tag) = relation_name;
        PERFORM @extschema@.snowflake_drop(generator, false, true) FROM idgen.snowflakes
        WHERE idgen.relation_name('snowflake', generator) = relation_name;
        PERFORM idgen.key_drop(name, false, true) FROM idgen.key_of_table(relation)
        WHERE name IS NOT NULL;
        IF to_regclass(format('idgen.%I', relation_name)) IS NOT NULL THEN
            EXECUTE format('DROP %s %s', type, relation);
        END IF;
        RETURN;
    END IF;

    -- A joining node may hear of a role later, and Citus then gives it its attributes.
    FOR statement IN
        SELECT format('CREATE ROLE %I', role)
        FROM (SELECT wanted ->> 'owner'
              UNION SELECT g ->> 'grantee' FROM jsonb_array_elements(wanted -> 'grants') g) r(role)
        WHERE role <> 'public' AND to_regrole(quote_ident(role)) IS NULL
    LOOP
        EXECUTE statement;
    END LOOP;
    IF present -> 'owner' <> wanted -> 'owner' THEN
        EXECUTE format('ALTER %s %s OWNER TO %I', type, relation, wanted ->> 'owner');
        present := idgen_internal.citus_relation(relation_name);
    END IF;
    FOR statement IN
        SELECT format('REVOKE %s ON %s %s FROM %I CASCADE',
                      g ->> 'privilege', type, relation, g ->> 'grantee')
        FROM (SELECT jsonb_array_elements(present -> 'grants')
              EXCEPT SELECT jsonb_array_elements(wanted -> 'grants')) revoked(g)
        UNION ALL
        SELECT format('GRANT %s ON %s %s TO %I%s', g ->> 'privilege', type, relation,
                      g ->> 'grantee',
                      CASE g ->> 'option' WHEN 'true' THEN ' WITH GRANT OPTION' END)
        FROM (SELECT jsonb_array_elements(wanted -> 'grants')
              EXCEPT SELECT jsonb_array_elements(present -> 'grants')) granted(g)
        ORDER BY 1 DESC
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_set_relation IS
    'give a counter or key the coordinator''s owner and grants, or drop it';

CREATE OR REPLACE FUNCTION idgen_internal.citus_set_tag(wanted idgen.segments, past bigint)
    RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tag text := wanted.biz_tag;
    present idgen.segments := (SELECT s FROM idgen.segments s WHERE biz_tag = tag);
    reserved bigint;
BEGIN
    PERFORM idgen_internal.require_citus_worker();
    IF idgen.counter('segment', tag) IS NULL THEN
        PERFORM @extschema@.segment_create(tag, start => wanted.start);
    ELSIF present IS NOT DISTINCT FROM wanted THEN
        RETURN;
    ELSIF present.start <> wanted.start THEN
        wanted.start := present.start;
    END IF;
    INSERT INTO idgen.segments SELECT wanted.*;
    IF present.source IS DISTINCT FROM wanted.source THEN
        -- The new source knows nothing of what the nodes had from the old one. So the coordinator
        -- must be above them all, and they all go on from there.
        reserved := (idgen_internal.failover_state('segment', tag)).past;
        IF reserved > past THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s has reserved IDs up to %s on a worker, beyond the coordinator',
                                 idgen_internal.describe('segment', tag), reserved),
                HINT = 'Pass that to segment_advance() on the coordinator, and try again.';
        END IF;
        PERFORM idgen_internal.advance('segment', tag, past, true);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_set_tag IS 'a part of citus_set_object';

CREATE OR REPLACE FUNCTION idgen_internal.citus_set_object(object jsonb) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET citus.enable_ddl_propagation = off AS $$
DECLARE
    kind text := object ->> 'kind';
    name text := object ->> 'name';
    definition jsonb := nullif(object -> 'definition', 'null');
    secret bytea := decode(object ->> 'secret', 'hex');
BEGIN
    PERFORM idgen_internal.require_citus_worker();
    IF kind = 'segment' THEN
        PERFORM idgen_internal.citus_set_tag(
            jsonb_populate_record(NULL::idgen.segments, definition), (object ->> 'past')::bigint);
    ELSIF kind = 'snowflake' AND definition IS NOT NULL THEN
        IF idgen.counter(kind, name) IS NULL THEN
            PERFORM @extschema@.snowflake_create(name, definition ->> 'layout');
        END IF;
        IF definition IS DISTINCT FROM idgen_internal.citus_definition(kind, name) THEN
            INSERT INTO idgen.snowflakes
            SELECT * FROM jsonb_populate_record(NULL::idgen.snowflakes, definition);
        END IF;
    ELSIF kind = 'key' THEN
        IF (idgen.key_of_table(to_regclass(format('idgen.%I', object ->> 'relation')))).has_secret
           IS NOT TRUE THEN
            PERFORM idgen.key_create(name, secret, false, object ->> 'description');
        ELSIF idgen.key_export(name) <> secret THEN
            RAISE duplicate_object USING
                MESSAGE = format('%s has another secret on a worker',
                                 idgen_internal.describe(kind, name)),
                HINT = 'Save that one with idgen.key_export(). Then drop the key there, with '
                       'citus.enable_ddl_propagation off.';
        END IF;
    END IF;
    PERFORM idgen_internal.citus_set_relation(object);
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_set_object IS
    'create or change a generator or key, to match the coordinator''s';

CREATE OR REPLACE FUNCTION idgen_internal.citus_set_objects(objects jsonb) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    object jsonb;
BEGIN
    PERFORM idgen_internal.require_citus_worker();
    FOR object IN SELECT jsonb_array_elements(objects) LOOP
        PERFORM idgen_internal.citus_set_object(object);
        -- A node that was disabled may have missed an advance, and still hold lower IDs. Or it may
        -- hold higher ones of a tag that was dropped, which a new tag of that name will give again.
        IF object ->> 'kind' = 'segment' THEN
            PERFORM idgen_internal.advance('segment', object ->> 'name', greatest(
                (object ->> 'past')::bigint,
                (idgen_internal.failover_state('segment', object ->> 'name')).past), true);
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_set_objects IS 'citus_set_object() for each of a list';

-- Setting up

-- These triggers fire for common commands, so only a distributed database has them.
CREATE OR REPLACE FUNCTION idgen_internal.citus_prepare_node() RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET citus.enable_ddl_propagation = off AS $$
BEGIN
    GRANT USAGE ON FOREIGN SERVER idgen_citus TO PUBLIC;
    IF NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtname = 'idgen_citus_change') THEN
        CREATE EVENT TRIGGER idgen_citus_change ON ddl_command_end
            WHEN TAG IN ('GRANT', 'REVOKE', 'ALTER SEQUENCE', 'ALTER TABLE')
            EXECUTE FUNCTION idgen_internal.citus_after_command();
    END IF;
    IF NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtname = 'idgen_citus_drop') THEN
        CREATE EVENT TRIGGER idgen_citus_drop ON sql_drop
            WHEN TAG IN ('DROP SEQUENCE', 'DROP TABLE')
            EXECUTE FUNCTION idgen_internal.citus_after_command();
    END IF;
    ALTER EVENT TRIGGER idgen_citus_change ENABLE ALWAYS;
    ALTER EVENT TRIGGER idgen_citus_drop ENABLE ALWAYS;
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_prepare_node IS 'what idgen.distribute() does on any node';

-- During idgen.distribute() the answer is empty, since that has not committed. It still shows that
-- this node can reach the coordinator.
CREATE OR REPLACE FUNCTION idgen_internal.citus_join() RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    answer record;
BEGIN
    PERFORM idgen_internal.require_citus_worker();
    PERFORM idgen_internal.citus_prepare_node();
    answer := run_command_on_coordinator('SELECT idgen_internal.citus_objects()');
    IF NOT answer.success THEN
        RAISE sqlclient_unable_to_establish_sqlconnection USING
            MESSAGE = 'could not get the generators from the coordinator: ' || answer.result,
            HINT = 'Each worker must be able to connect to the address of the coordinator that is '
                   'in pg_dist_node.';
    END IF;
    PERFORM idgen_internal.citus_set_objects(answer.result::jsonb);
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_join IS 'fetch the coordinator''s generators and keys';

CREATE OR REPLACE FUNCTION idgen.distribute() RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF idgen_internal.citus_group() IS DISTINCT FROM 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'idgen.distribute() must be called on the coordinator of a Citus cluster',
            DETAIL = CASE WHEN idgen_internal.citus_group() IS NULL
                          THEN 'Extension citus is not installed in this database.'
                          ELSE 'This server is a worker.' END;
    ELSIF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        RAISE insufficient_privilege USING MESSAGE = 'must be superuser to call idgen.distribute()';
    END IF;
    IF NOT EXISTS (SELECT FROM pg_dist_node WHERE groupid = 0) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the workers do not know the address of the coordinator',
            HINT = 'Call citus_set_coordinator_host() first.';
    END IF;
    -- Waits for changes that are under way, which began too early to be sent.
    LOCK TABLE idgen.segments, idgen.snowflakes IN SHARE ROW EXCLUSIVE MODE;
    IF NOT idgen_internal.is_distributed() THEN
        CREATE SERVER idgen_citus FOREIGN DATA WRAPPER idgen_citus;
    END IF;
    PERFORM idgen_internal.citus_prepare_node();
    PERFORM idgen_internal.citus_send_all();
END
$$;
COMMENT ON FUNCTION idgen.distribute IS
    'put every tag, Snowflake generator and key on every node of a Citus cluster, from now on';

--
-- Citus in idgen.health. The coordinator asks each worker, as the role that reads the view.
--

-- Only a key's owner can compare its secret.
CREATE OR REPLACE FUNCTION idgen_internal.citus_digests() RETURNS jsonb
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT jsonb_object_agg(idgen_internal.describe(kind, name), encode(sha256(
        convert_to(concat(idgen_internal.citus_relation(relation),
                          idgen_internal.citus_definition(kind, name) - 'start'), 'UTF8')
        || CASE WHEN kind = 'key' AND idgen_internal.owns(to_regclass(format('idgen.%I', relation)))
                THEN idgen.key_export(name) ELSE '' END), 'base64'))
    FROM idgen_internal.citus_names(), idgen.relation_name(kind, name) relation;
END;
COMMENT ON FUNCTION idgen_internal.citus_digests IS 'a hash of each object that every node has';

CREATE OR REPLACE FUNCTION idgen_internal.citus_report(with_findings boolean) RETURNS jsonb
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE SET lock_timeout = '1 s' SET jit = off
    RETURN jsonb_build_object(
        'node', (SELECT node FROM idgen.snowflake_status WHERE generator = 'default'),
        'digests', idgen_internal.citus_digests(),
        'findings', CASE WHEN with_findings
                         THEN to_jsonb(ARRAY(SELECT f FROM idgen_internal.findings() f)) END);
COMMENT ON FUNCTION idgen_internal.citus_report IS 'what the coordinator''s health asks of a node';

CREATE OR REPLACE FUNCTION idgen_internal.has_foreign_part(sequence regclass) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_has_foreign_part' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.has_foreign_part IS
    'has this worker''s copy of a sequence the bounds of another node?';

CREATE OR REPLACE FUNCTION idgen_internal.check_citus() RETURNS SETOF idgen_internal.finding
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET citus.node_connection_timeout = 5000 AS $$
DECLARE
    own jsonb;
BEGIN
    IF idgen_internal.citus_group() > 0 THEN
        RETURN QUERY
        SELECT 'error', idgen_internal.describe('sequence', name), 'it has another node''s values',
               'Call start_metadata_sync_to_node() for that worker on the coordinator.'
        FROM idgen_internal.sequences() WHERE idgen_internal.has_foreign_part(counter);
    END IF;
    IF idgen_internal.citus_group() IS DISTINCT FROM 0 THEN
        RETURN;
    END IF;
    own := idgen_internal.citus_report(false);
    RETURN QUERY
    WITH answers AS MATERIALIZED (
        SELECT format('worker %s:%s', nodename, nodeport) AS worker, success, result,
               CASE WHEN success THEN result::jsonb END AS report
        FROM run_command_on_workers('SELECT idgen_internal.citus_report(true)')),
    numbers(node, number) AS (
        SELECT 'the coordinator', own ->> 'node'
        UNION ALL
        SELECT worker, report ->> 'node' FROM answers),
    differences AS (
        SELECT worker, object, CASE WHEN theirs IS NULL THEN 'it is missing on %s'
                                    WHEN ours IS NULL THEN 'it exists on %s, but not here'
                                    ELSE 'it differs on %s' END AS problem, ours
        FROM answers, jsonb_object_keys((own -> 'digests') || (report -> 'digests')) object,
             jsonb_extract_path_text(own, 'digests', object) ours,
             jsonb_extract_path_text(report, 'digests', object) theirs
        WHERE ours IS DISTINCT FROM theirs)
    SELECT 'warning', worker, 'it could not be asked: ' || result,
           'Bring it back, or let this role connect to it.'
    FROM answers WHERE NOT success
    UNION ALL
    SELECT 'error', format('node number %s', number),
           format('%s have it, and can make the same Snowflake IDs',
                  string_agg(node, ' and ' ORDER BY node COLLATE "C")),
           'Reset idgen.node_id on every node, or give each its own. '
           'Citus copies ALTER ROLE and ALTER DATABASE settings to the workers.'
    FROM numbers WHERE number IS NOT NULL GROUP BY number HAVING count(*) > 1
    UNION ALL
    SELECT 'warning', format('database %I', current_database()),
           'its generators and keys are not distributed, so workers lack them or repeat their IDs',
           'Run idgen.distribute().'
    WHERE NOT idgen_internal.is_distributed() AND EXISTS (
        SELECT FROM answers, jsonb_object_keys((own -> 'digests') || (report -> 'digests')) object
        WHERE object <> idgen_internal.describe('snowflake', 'default'))
    UNION ALL
    SELECT 'error', object, format(problem, worker),
           CASE WHEN ours IS NULL THEN 'Drop it there, with citus.enable_ddl_propagation off.'
                ELSE 'Run idgen.distribute() again.' END
    FROM differences WHERE idgen_internal.is_distributed()
    UNION ALL
    SELECT f.severity, format('%s on %s', f.object, worker), f.problem, f.hint
    FROM answers, jsonb_populate_recordset(NULL::idgen_internal.finding, report -> 'findings') f
    -- Columns are the coordinator's, once more for each shard. And Citus itself uses up a worker's
    -- copy of a sequence that is narrower than bigint.
    WHERE f.object NOT LIKE 'column %'
      AND NOT (f.object LIKE 'sequence %' AND f.problem LIKE 'it has used 100%');
END
$$;
COMMENT ON FUNCTION idgen_internal.check_citus IS 'a part of idgen.health';

--
-- What idgen.eject finds in its way, and how it turns ulid columns into uuid
--

-- The extension's objects with their parts, such as the rules of its views. Each is "kept" if the
-- stand-in replaces it in place, "ulid" if uuid has the same, and otherwise "lost".
CREATE OR REPLACE FUNCTION idgen_internal.eject_members()
    RETURNS TABLE (classid oid, objid oid, fate text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE members (classid, objid) AS (
        SELECT tableoid, oid FROM pg_extension WHERE extname = 'pg_idgen'
        UNION
        SELECT d.classid, d.objid
        FROM members m JOIN pg_depend d ON (d.refclassid, d.refobjid) = (m.classid, m.objid)
        -- Before 15, a generated column depends in this way on the functions that it calls.
        WHERE d.deptype IN ('e', 'i', 'a') AND d.objsubid = 0)
    SELECT m.classid, m.objid, CASE
        WHEN m.classid = 'pg_namespace'::regclass AND m.objid = 'idgen'::regnamespace THEN 'kept'
        WHEN p.proname IN (SELECT idgen_internal.standin_names())
             AND p.pronamespace <> 'idgen_internal'::regnamespace
            THEN CASE WHEN p.proname ~ '^ulid' THEN 'ulid' ELSE 'kept' END
        WHEN p.prokind = 'a' OR t.typname IN ('ulid', '_ulid')
             OR m.classid IN ('pg_operator'::regclass, 'pg_opclass'::regclass) THEN 'ulid'
        ELSE 'lost' END
    FROM members m
    LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (m.classid, m.objid)
    LEFT JOIN pg_type t ON (t.tableoid, t.oid) = (m.classid, m.objid)
$$;
COMMENT ON FUNCTION idgen_internal.eject_members IS 'what becomes of each object of the extension';

CREATE OR REPLACE FUNCTION idgen_internal.ulid_roots() RETURNS jsonb
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_agg(jsonb_build_object('classid', classid, 'objid', objid, 'objsubid', 0))
    FROM idgen_internal.eject_members() WHERE fate = 'ulid'
$$;
COMMENT ON FUNCTION idgen_internal.ulid_roots IS 'the type ulid, its functions and its operators';

CREATE OR REPLACE FUNCTION idgen_internal.ulid_users()
    RETURNS TABLE (classid oid, objid oid, objsubid int, kind text, relation oid, obstacle text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT classid, objid, objsubid, kind, relation, obstacle
    FROM idgen_internal.dependents(idgen_internal.ulid_roots())
    WHERE (classid, objid) NOT IN (SELECT classid, objid FROM idgen_internal.eject_members())
$$;
COMMENT ON FUNCTION idgen_internal.ulid_users IS 'what must change when ulid becomes uuid';

-- Generated columns are dropped and added again, which moves them unless they are last already.
CREATE OR REPLACE FUNCTION idgen_internal.columns_that_move()
    RETURNS TABLE (relation oid, name text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH added AS MATERIALIZED (
        SELECT classid, objid, objsubid FROM idgen_internal.ulid_users() WHERE kind = 'generated')
    SELECT objid, pg_describe_object(classid, objid, objsubid) FROM added
    WHERE EXISTS (SELECT FROM pg_attribute
                  WHERE attrelid = objid AND attnum > objsubid AND NOT attisdropped
                    AND (attrelid, attnum) NOT IN (SELECT objid, objsubid FROM added))
$$;
COMMENT ON FUNCTION idgen_internal.columns_that_move IS
    'the generated columns that eject would move to the end of their tables';

-- Quoted text is matched first, so that nothing within it is taken for a cast.
CREATE OR REPLACE FUNCTION idgen_internal.with_uuid(definition text) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $body$
    SELECT string_agg(CASE
        WHEN m[3] = '::ulid[]' THEN format('%L::uuid[]', m[2]::@extschema@.ulid[]::uuid[])
        WHEN m[3] = '::ulid' THEN format('%L::uuid', m[2]::@extschema@.ulid::uuid)
        WHEN m[1] = '::ulid' THEN '::uuid'
        WHEN m[1] ~ '^ ulid_(bloom|minmax_multi)_ops$' THEN replace(m[1], 'ulid', 'uuid')
        ELSE m[1] END, '' ORDER BY n)
    FROM regexp_matches(
        definition, $re$('((?:[^']|'')*)'(::ulid\M(?:\[\])?)?|"[^"]*"|::ulid\M| ?\w+|.)$re$, 'g')
        WITH ORDINALITY tokens (m, n)
$body$;
COMMENT ON FUNCTION idgen_internal.with_uuid IS 'a definition with uuid in the place of ulid';

-- Definitions are printed, and later read, with the extension's schema on the path. So their
-- operators and functions have no schema, and will mean those of uuid. Negative places drop.
CREATE OR REPLACE FUNCTION idgen_internal.plan_ulids() RETURNS TABLE (place bigint, statement text)
    LANGUAGE sql STABLE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT place, CASE role WHEN 'make' THEN idgen_internal.with_uuid(statement) ELSE statement END
    FROM idgen_internal.plan_dependents(
        idgen_internal.ulid_roots(),
        (SELECT nspname FROM pg_namespace WHERE oid = '@extschema@'::regnamespace))
    UNION ALL
    SELECT 0, format('ALTER TABLE %s %s', objid::regclass, string_agg(
                  format('ALTER COLUMN %I TYPE uuid%s', attname,
                         CASE WHEN atttypid = '@extschema@.ulid[]'::regtype THEN '[]' END),
                  ', ' ORDER BY attnum))
    FROM idgen_internal.ulid_users() JOIN pg_attribute ON (attrelid, attnum) = (objid, objsubid)
    WHERE kind = 'column' AND attinhcount = 0 GROUP BY objid
    ORDER BY 1, 2
$$;
COMMENT ON FUNCTION idgen_internal.plan_ulids IS 'the statements that turn ulid into uuid';

--
-- Leaving the extension for the stand-in
--
-- The stand-in's functions replace ours in place, so what uses them needs no change. All of it is
-- transactional, and a failure at any point leaves the database as it was.
--

-- Before the work, only what is lost counts. After it, nothing may be left.
CREATE OR REPLACE FUNCTION idgen_internal.extension_users()
    RETURNS TABLE (fate text, description text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH members AS MATERIALIZED (SELECT * FROM idgen_internal.eject_members())
    SELECT DISTINCT m.fate, format('%s uses %s', pg_describe_object(d.classid, d.objid, d.objsubid),
                                   pg_describe_object(m.classid, m.objid, 0))
    FROM members m JOIN pg_depend d ON (d.refclassid, d.refobjid) = (m.classid, m.objid)
    WHERE (d.classid, d.objid) NOT IN (SELECT classid, objid FROM members)
$$;
COMMENT ON FUNCTION idgen_internal.extension_users IS 'what depends on an object of the extension';

CREATE OR REPLACE FUNCTION idgen_internal.require_no_users() RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    listed text := (SELECT string_agg(description, E'\n' ORDER BY description COLLATE "C")
                    FROM idgen_internal.extension_users());
BEGIN
    IF listed IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = 'cannot eject pg_idgen, since some things would still depend on it',
            DETAIL = listed, HINT = 'Nothing was changed. Drop or change these first.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_no_users IS 'the last step of eject';

CREATE OR REPLACE FUNCTION idgen_internal.eject_obstacles() RETURNS SETOF text
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH members AS MATERIALIZED (SELECT * FROM idgen_internal.eject_members()),
    -- pg_depend does not tell a cast from another use, but the parsed expression does.
    uses AS NOT MATERIALIZED (
        SELECT d.refclassid, d.refobjid,
               pg_describe_object(d.classid, d.objid, d.objsubid) AS name, concat(
            (SELECT ev_action FROM pg_rewrite WHERE (tableoid, oid) = (d.classid, d.objid)),
            (SELECT adbin FROM pg_attrdef WHERE (tableoid, oid) = (d.classid, d.objid)),
            -- Before 15, a generated column stands for its expression.
            (SELECT adbin FROM pg_attrdef WHERE (adrelid, adnum) = (d.objid, d.objsubid)),
            (SELECT conbin FROM pg_constraint WHERE (tableoid, oid) = (d.classid, d.objid)),
            (SELECT concat(indexprs, indpred) FROM pg_index WHERE indexrelid = d.objid)) AS tree
        FROM members m JOIN pg_depend d ON (d.refclassid, d.refobjid) = (m.classid, m.objid)
        WHERE m.fate = 'ulid' AND d.deptype = 'n'),
    lost_names AS (
        SELECT '\m(' || string_agg(DISTINCT proname::text, '|') || ')\s*\(|\midgen\.(?!node_id\M'
               '[''"])\w|'
               -- The type, in a cast, before a literal, or in the declaration of a variable.
               '::\s*(\w+\.)?"?ulid\M|\mas\s+(\w+\.)?"?ulid"?[][\s]*\)|'
               '(?<![\w''])ulid\s+''\w{26}''|'
               '(\mdeclare\s|;)\s*(?!select|return|perform|update)\w+\s+(constant\s+)?'
               '(\w+\.)?"?ulid\M(?!\s*[(.])' AS pattern
        FROM members JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid)
        WHERE fate = 'lost'
          AND pronamespace NOT IN ('idgen'::regnamespace, 'idgen_internal'::regnamespace))
    SELECT description FROM idgen_internal.extension_users() WHERE fate = 'lost'
    UNION
    SELECT obstacle FROM idgen_internal.ulid_users() WHERE obstacle IS NOT NULL
    UNION
    SELECT idgen_internal.reorder_obstacles(idgen_internal.ulid_roots(), ARRAY(
        SELECT relation FROM idgen_internal.columns_that_move()))
    UNION
    -- There the type is printed as a bare word, which with_uuid cannot tell from a column's name.
    SELECT format('%s names ulid in a column definition list or a RETURNING clause', name)
    FROM uses
    WHERE refclassid = 'pg_type'::regclass AND tree ~ format(
        '(:funccoltypes|:colnames [(][^{}]*[)] :coltypes) [(]o[ 0-9]* %1$s[ )]|:typid %1$s ',
        refobjid)
    UNION
    -- uuid has no such cast, and no min or max.
    SELECT format('%s uses %s', name, CASE p.prokind WHEN 'a' THEN p.oid::regprocedure::text
                                                     ELSE 'the cast from ulid to timestamptz' END)
    FROM uses JOIN pg_proc p ON (p.tableoid, p.oid) = (refclassid, refobjid)
    WHERE p.prokind = 'a' OR p.proname = 'ulid_timestamp'
                             AND tree ~ format(':funcid %s [^{]*:funcformat 1', p.oid)
    UNION
    -- As a cast to uuid it would be accepted, and then fail on each ULID.
    SELECT format('%s uses the cast from text to ulid', name)
    FROM uses
    WHERE refclassid = 'pg_type'::regclass
      AND tree ~ format(':resulttype %s :resultcollid 0 :coerceformat', refobjid)
    UNION
    -- A uuid's text is longer than a ULID's, and sorts differently.
    SELECT format('%s stores a ULID as text', pg_describe_object(d.classid, d.objid, 0))
    FROM members m JOIN pg_depend d ON (d.refclassid, d.refobjid) = (m.classid, m.objid)
    JOIN pg_attrdef e ON (e.tableoid, e.oid) = (d.classid, d.objid)
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (e.adrelid, e.adnum) AND a.attgenerated = ''
    JOIN pg_type t ON t.oid = a.atttypid
    WHERE m.fate = 'ulid' AND t.typcategory = 'S'
    UNION
    -- A body that is a string has no recorded dependencies.
    SELECT format('the body of function %s has "%s"', p.oid::regprocedure, found)
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang, lost_names,
         substring(lower(prosrc COLLATE "C"), '(' || pattern || ')') found
    WHERE lanname NOT IN ('c', 'internal') AND found IS NOT NULL
      AND NOT EXISTS (SELECT FROM pg_depend
                      WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e'))
    UNION
    SELECT format('function %s is in the library of pg_idgen', p.oid::regprocedure)
    FROM pg_proc p
    WHERE probin ~ '(^|/)pg_idgen([.]\w+)?$'
      AND NOT EXISTS (SELECT FROM pg_depend
                      WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e'))
    UNION
    SELECT format('%s has a source', idgen_internal.describe('segment', biz_tag))
    FROM idgen.segment_definitions WHERE source IS NOT NULL
    UNION
    SELECT format('%s exists', idgen_internal.describe('series', name))
    FROM idgen.series_definitions
    UNION
    SELECT format('%s exists', idgen_internal.describe('key', name)) FROM idgen.keys
    UNION
    SELECT 'the node number comes from idgen.node_registry'
    WHERE current_setting('idgen.node_registry', true) <> ''
    UNION
    -- Its other nodes would keep the extension, and their own counters.
    SELECT 'extension citus is installed' FROM pg_extension WHERE extname = 'citus'
    UNION
    SELECT 'this database is the registry of other servers' FROM idgen.node_records
$$;
COMMENT ON FUNCTION idgen_internal.eject_obstacles IS 'what has no equivalent in the stand-in';

-- It reads the position when it runs, so the statements of a dry run stay right. The position
-- includes a skip that is due.
CREATE OR REPLACE FUNCTION idgen_internal.hand_over(kind text, name text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter regclass := idgen.counter(kind, name);
    state record;
    options jsonb;
BEGIN
    IF counter IS NULL OR NOT idgen_internal.owns(counter)
       OR to_regprocedure('idgen_internal.ulid()') IS NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'this is a step of idgen.eject()';
    END IF;
    -- This changes nothing, but waits for all who have drawn and keeps others out.
    EXECUTE format('ALTER SEQUENCE %s OWNER TO %s', counter,
                   (SELECT relowner::regrole FROM pg_class WHERE oid = counter));
    state := idgen_internal.failover_state(kind, name);
    IF kind = 'sequence' THEN
        PERFORM idgen_internal.skip_gap(kind, name, true);
        PERFORM idgen_internal.release_sequence(counter);
        RETURN;
    END IF;
    EXECUTE format('SELECT to_jsonb(d) - ''{counter,biz_tag,generator}''::text[] '
                   'FROM idgen.%s_definitions d WHERE counter = $1', kind)
        INTO STRICT options USING counter;
    EXECUTE format('ALTER SEQUENCE %s RENAME TO %I', counter,
                   idgen_standin.counter_name(kind, name));
    EXECUTE format('COMMENT ON SEQUENCE %s IS ''{}''', counter);
    PERFORM idgen_standin.define(kind, name, options, state.past);
END
$$;
COMMENT ON FUNCTION idgen_internal.hand_over IS 'make a generator one of the stand-in''s';

-- The first alternative of the pattern takes each string literal, and puts it back as it was.
CREATE OR REPLACE FUNCTION idgen_internal.plan_nextval_defaults() RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT coalesce(
               'ALTER DOMAIN ' || t.oid::regtype,
               format('ALTER TABLE ONLY %s ALTER COLUMN %I', adrelid::regclass, attname))
           || ' SET DEFAULT ' || regexp_replace(
               coalesce(pg_get_expr(t.typdefaultbin, 0), pg_get_expr(adbin, adrelid)),
               $r$('[^']*')|$r$ || regexp_replace(
                   format('%s.segment_', p.pronamespace::regnamespace), '(\W)', '\\\1', 'g')
               || '(nextval\()', '\1\2', 'g')
    FROM pg_depend d JOIN pg_proc p ON (p.tableoid, p.oid) = (refclassid, refobjid)
    LEFT JOIN pg_attrdef e ON (e.tableoid, e.oid) = (classid, objid)
    LEFT JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
    LEFT JOIN pg_type t ON (t.tableoid, t.oid) = (classid, objid)
    WHERE p.oid = '@extschema@.segment_nextval(regclass)'::regprocedure
      AND (e.oid IS NOT NULL OR t.oid IS NOT NULL)
    ORDER BY 1
$$;
COMMENT ON FUNCTION idgen_internal.plan_nextval_defaults IS
    'statements that give the defaults that call segment_nextval back to nextval';

CREATE OR REPLACE FUNCTION idgen_internal.plan_eject() RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    heir regrole := (SELECT datdba FROM pg_database WHERE datname = current_database());
    functions regprocedure[] := ARRAY(
        SELECT objid FROM idgen_internal.eject_members()
        WHERE classid = 'pg_proc'::regclass AND fate <> 'lost' ORDER BY 1);
    old_schema oid := to_regnamespace('idgen_standin');
BEGIN
    RETURN QUERY SELECT idgen_internal.plan_nextval_defaults();
    RETURN QUERY SELECT idgen_internal.plan_rereading();
    RETURN NEXT format('SET LOCAL search_path = %s, pg_temp', '@extschema@');
    RETURN QUERY SELECT statement FROM idgen_internal.plan_ulids() WHERE place < 0;
    RETURN QUERY
    SELECT format(CASE WHEN proname ~ '^ulid' THEN 'ALTER FUNCTION %s SET SCHEMA idgen_internal'
                       ELSE 'ALTER EXTENSION pg_idgen DROP FUNCTION %s' END, f)
    FROM unnest(functions) f JOIN pg_proc ON oid = f WHERE prokind = 'f';
    RETURN NEXT 'ALTER EXTENSION pg_idgen DROP SEQUENCE idgen.snow_default';
    RETURN NEXT 'ALTER EXTENSION pg_idgen DROP SCHEMA idgen';
    -- What an earlier stand-in left, since its ULID functions were in use.
    IF old_schema IS NOT NULL THEN
        RETURN QUERY
        SELECT format(CASE WHEN proname ~ '^ulid' THEN 'ALTER FUNCTION %s SET SCHEMA %s'
                           ELSE 'DROP FUNCTION %s' END, oid::regprocedure, '@extschema@')
        FROM pg_proc WHERE pronamespace = old_schema ORDER BY oid DESC;
        RETURN NEXT 'DROP SCHEMA idgen_standin';
    END IF;
    RETURN NEXT idgen_internal.standin();
    RETURN QUERY SELECT statement FROM idgen_internal.plan_ulids() WHERE place >= 0;

    RETURN NEXT 'SET LOCAL search_path = pg_catalog, pg_temp';
    RETURN NEXT format('ALTER SCHEMA idgen_standin OWNER TO %s', heir);
    RETURN QUERY SELECT format('SELECT idgen_internal.hand_over(%L, %L)', kind, name)
    FROM idgen.generators ORDER BY kind, name COLLATE "C";
    -- A dump can then be made and restored without the role that installed the extension.
    RETURN NEXT format('ALTER SCHEMA idgen OWNER TO %s', heir);
    RETURN NEXT format('ALTER SEQUENCE idgen.flake_default OWNER TO %s', heir);
    RETURN NEXT format('ALTER TYPE idgen_standin.layout OWNER TO %s', heir);
    RETURN QUERY
    SELECT format('ALTER FUNCTION idgen_standin.%s OWNER TO %s', m[1], heir)
    FROM regexp_matches(idgen_internal.standin(), 'FUNCTION idgen_standin[.]([a-z0-9_]+)', 'g') m;
    RETURN QUERY
    SELECT format('ALTER FUNCTION %s.%I(%s) OWNER TO %s', pronamespace::regnamespace, proname,
                  CASE proname WHEN 'ulid_timestamp' THEN 'uuid' ELSE oidvectortypes(proargtypes)
                  END, heir)
    FROM unnest(functions) f JOIN pg_proc ON oid = f WHERE prokind = 'f';
    -- The ULID functions are new ones, so their grants are copied.
    RETURN QUERY
    SELECT format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', name) || coalesce(
               (SELECT string_agg(format(
                           '; GRANT EXECUTE ON FUNCTION %s TO %s%s', name,
                           CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                           CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), '')
                FROM aclexplode(coalesce(proacl, acldefault('f', proowner)))
                WHERE grantee <> proowner), '')
    FROM unnest(functions) f JOIN pg_proc ON oid = f,
         format('%s.%I(%s)', pronamespace::regnamespace, proname,
                CASE proname WHEN 'ulid_timestamp' THEN 'uuid' ELSE oidvectortypes(proargtypes)
                END) name
    WHERE prokind = 'f' AND proname ~ '^ulid';
    RETURN NEXT 'SELECT idgen_internal.require_no_users()';
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_eject IS 'the statements of eject';

-- Defaults here would make the calls of the form with one argument ambiguous.
CREATE OR REPLACE FUNCTION idgen.eject(dry_run boolean, allow_reorder boolean) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
    SET standard_conforming_strings = on SET default_tablespace = '' AS $$
DECLARE
    relations text[];
    facts jsonb;
    listed text;
    statement text;
BEGIN
    PERFORM idgen_internal.require_arguments(
        jsonb_build_object('dry_run', dry_run, 'allow_reorder', allow_reorder));
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        RAISE insufficient_privilege USING MESSAGE = 'must be superuser to eject pg_idgen';
    ELSIF NOT EXISTS (SELECT FROM idgen_internal.eject_members() WHERE fate = 'kept') THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'pg_idgen is already ejected',
            HINT = 'Run DROP EXTENSION pg_idgen.';
    ELSIF NOT dry_run AND current_setting('transaction_isolation') <> 'read committed' THEN
        -- An older snapshot could hide a generator.
        RAISE invalid_transaction_state USING MESSAGE = 'eject needs isolation READ COMMITTED';
    END IF;
    IF NOT dry_run THEN
        LOCK TABLE idgen.segments, idgen.snowflakes, idgen.series IN SHARE MODE;
        PERFORM idgen_internal.lock_relations(ARRAY(
            SELECT relation FROM idgen_internal.ulid_users()));
    END IF;
    listed := (SELECT string_agg(o, E'\n' ORDER BY o COLLATE "C")
               FROM idgen_internal.eject_obstacles() o);
    IF listed IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = 'cannot eject pg_idgen, since some things have no equivalent without it',
            DETAIL = listed, HINT = 'Nothing was changed. Drop or change these first.';
    END IF;
    listed := (SELECT string_agg(name, E'\n' ORDER BY name COLLATE "C")
               FROM idgen_internal.columns_that_move());
    IF listed IS NOT NULL AND NOT allow_reorder THEN
        RAISE feature_not_supported USING
            MESSAGE = 'generated columns that use ulid would move to the end of their tables',
            DETAIL = listed,
            HINT = 'That misplaces the values of an INSERT or COPY without a column list. To '
                   'accept it, call idgen.eject(dry_run => false, allow_reorder => true).';
    END IF;
    SELECT string_agg(pg_describe_object(classid, objid, objsubid), E'\n' ORDER BY objid, objsubid)
               FILTER (WHERE kind = 'column'),
           coalesce(array_agg(DISTINCT relation::regclass::text), '{}')
    INTO listed, relations FROM idgen_internal.ulid_users() WHERE relation IS NOT NULL;
    IF listed IS NOT NULL THEN
        RAISE WARNING 'ulid columns become uuid: their bytes stay, but their text changes'
            USING DETAIL = listed;
    END IF;

    facts := idgen_internal.catalog_facts(relations);
    FOREACH statement IN ARRAY ARRAY(SELECT idgen_internal.plan_eject()) LOOP
        IF NOT dry_run THEN
            EXECUTE statement;
        END IF;
        RETURN NEXT pg_catalog.textcat(statement, ';');
    END LOOP;
    IF NOT dry_run THEN
        PERFORM idgen_internal.require_same_facts(
            facts, idgen_internal.catalog_facts(relations), allow_reorder);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen.eject(boolean, boolean) IS
    'eject, with or without consent to moving generated columns';

CREATE OR REPLACE FUNCTION idgen.eject(dry_run boolean = false) RETURNS SETOF text
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT idgen.eject(dry_run, false)
$$;
COMMENT ON FUNCTION idgen.eject(boolean) IS
    'rewrite the database so that nothing depends on the extension; returns the statements';

--
-- How far idgen.widen has come
--
-- Each narrow column gets a bigint "shadow", which a trigger keeps equal to it. A check of the
-- shadow's name says so too, and is validated once the old rows are filled. Then each index and
-- constraint of the narrow columns gets a "twin" on the shadows. The swap puts shadows and twins in
-- the place of the originals. All their names begin with idgen_wide_.
--
-- So the catalogs say what is done, after a crash or a restore as well. The table backfills only
-- spares the filling a second pass: the swap trusts the validated check, and nothing else.
--

-- once 1.2 {
CREATE TABLE idgen_internal.backfills (
    relation oid PRIMARY KEY, file oid NOT NULL, pages bigint NOT NULL, pages_done bigint NOT NULL);
ALTER TABLE idgen_internal.backfills ENABLE ROW LEVEL SECURITY;
CREATE POLICY reading ON idgen_internal.backfills FOR SELECT USING (true);
CREATE POLICY writing ON idgen_internal.backfills
    USING (idgen_internal.owns(relation::regclass) IS NOT FALSE)
    WITH CHECK (idgen_internal.owns(relation::regclass));
GRANT SELECT, INSERT, UPDATE, DELETE ON idgen_internal.backfills TO PUBLIC;
-- }
COMMENT ON TABLE idgen_internal.backfills IS 'where the filling of each table''s shadows goes on';

-- It has the table's name, or a NATURAL JOIN would compare two shadows that are not yet filled.
CREATE OR REPLACE FUNCTION idgen_internal.shadow_name(relation oid, column_name name) RETURNS name
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'idgen_wide_' || CASE WHEN octet_length(name) <= 48 THEN name
                                 ELSE 'long_' || md5(name) END
    FROM pg_class, concat(relname, '_', column_name) name
    WHERE oid = coalesce(pg_partition_root(relation)::oid, relation)
$$;
COMMENT ON FUNCTION idgen_internal.shadow_name IS 'the name for a column''s shadow';

-- Partitions have rows too. The comment of a shadow is the call that made it.
CREATE OR REPLACE FUNCTION idgen_internal.shadows()
    RETURNS TABLE (relation oid, column_number int, column_name name, shadow_number int,
                   shadow name, is_inherited boolean, is_filled boolean, is_not_null boolean,
                   started_by text)
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT conrelid, a.attnum, a.attname, s.attnum, s.attname, s.attinhcount > 0, convalidated,
           conbin::text ~ 'NULLTEST', col_description(conrelid, s.attnum)
    FROM pg_constraint,
    LATERAL (SELECT * FROM pg_attribute WHERE (attrelid, attname) = (conrelid, conname) OFFSET 0) s,
    LATERAL (SELECT * FROM pg_attribute
             WHERE attrelid = conrelid AND attnum = ANY (conkey) AND attnum <> s.attnum OFFSET 0) a
    WHERE conname ~ '^idgen_wide_' AND contype = 'c' AND cardinality(conkey) = 2
$$;
COMMENT ON FUNCTION idgen_internal.shadows IS 'the columns that are being widened';

CREATE OR REPLACE FUNCTION idgen_internal.root_columns(roots jsonb) RETURNS SETOF pg_attribute
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT a.* FROM jsonb_to_recordset(roots) r (objid oid, objsubid int)
    JOIN pg_attribute a ON (attrelid, attnum) = (objid, objsubid) ORDER BY attrelid, attnum
$$;
COMMENT ON FUNCTION idgen_internal.root_columns IS 'the columns at some addresses';

CREATE OR REPLACE FUNCTION idgen_internal.shadow_of(relation oid, column_name name) RETURNS name
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(min(conname::text)::name, idgen_internal.shadow_name(relation, column_name))
    FROM pg_constraint JOIN pg_attribute a ON (a.attrelid, a.attname) = (conrelid, column_name)
    JOIN pg_attribute s ON (s.attrelid, s.attname) = (conrelid, conname)
    WHERE conrelid = relation AND conname ~ '^idgen_wide_' AND a.attnum = ANY (conkey)
$$;
COMMENT ON FUNCTION idgen_internal.shadow_of IS 'the name that a column''s shadow has or will get';

-- A twin is named after its original's definition, so it counts no more if that is changed. The
-- index of a key is twinned for the key. Indexes and foreign keys have twins where the rows are, in
-- the partitions, and a check where it was declared. is_ready is null while there is no twin.
CREATE OR REPLACE FUNCTION idgen_internal.twins(roots jsonb)
    RETURNS TABLE (kind text, object oid, relation regclass, original name, twin name,
                   definition text, is_ready boolean, needs_validation boolean)
    LANGUAGE sql STABLE STRICT PARALLEL UNSAFE ROWS 10
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH narrow AS MATERIALIZED (SELECT * FROM idgen_internal.root_columns(roots)),
    originals AS MATERIALIZED (
        SELECT CASE WHEN i.oid IS NOT NULL THEN 'index' WHEN contype = 'c' THEN 'check'
                    ELSE kind END AS kind,
               objid, relation, coalesce(conname, i.relname) AS name, convalidated,
               CASE WHEN i.oid IS NOT NULL THEN idgen_internal.definition_of('index', i.oid)
                    ELSE idgen_internal.definition_of(kind, objid) END AS definition,
               ARRAY(SELECT attname FROM narrow WHERE attrelid IN (relation, confrelid)
                     ORDER BY attname) AS columns
        FROM idgen_internal.dependents(roots) JOIN pg_class t ON t.oid = relation
        LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (classid, objid)
        LEFT JOIN pg_class i ON i.oid = CASE WHEN kind = 'index' THEN objid
                                             WHEN contype IN ('p', 'u') THEN conindid END
        WHERE kind IN ('index', 'constraint', 'foreign key')
          AND coalesce(conname, i.relname) !~ '^idgen_wide_'
          AND CASE contype WHEN 'c' THEN conislocal WHEN 'x' THEN false ELSE t.relkind = 'r' END)
    SELECT kind, objid, relation, name, twin, definition, CASE kind
        WHEN 'index' THEN (SELECT indisvalid FROM pg_index JOIN pg_class c ON c.oid = indexrelid
                           WHERE (indrelid, relname) = (relation, twin))
        ELSE (SELECT k.convalidated OR NOT o.convalidated FROM pg_constraint k
              WHERE (conrelid, conname) = (relation, twin)) END,
        kind <> 'index' AND convalidated
    FROM originals o,
         CAST('idgen_wide_' || md5(concat(name, definition, columns)) AS name) twin
    ORDER BY kind DESC, relation, name
$$;
COMMENT ON FUNCTION idgen_internal.twins IS 'the indexes and constraints to build on the shadows';

CREATE OR REPLACE FUNCTION idgen_internal.widenings()
    RETURNS TABLE (table_name regclass, column_name name, next_step text, share_filled float8,
                   indexes_left bigint, constraints_left bigint, started_by text)
    LANGUAGE sql STABLE PARALLEL UNSAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    WITH shadows AS MATERIALIZED (SELECT * FROM idgen_internal.shadows()),
    missing AS MATERIALIZED (
        SELECT * FROM idgen_internal.twins((
            SELECT jsonb_agg(jsonb_build_object('classid', 'pg_class'::regclass::oid,
                                                'objid', relation, 'objsubid', column_number))
            FROM shadows))
        WHERE is_ready IS NOT TRUE)
    SELECT s.relation, s.column_name,
           CASE WHEN NOT is_filled THEN 'fill' WHEN indexes > 0 THEN 'indexes'
                WHEN constraints > 0 THEN 'constraints' ELSE 'swap' END,
           CASE WHEN is_filled THEN 1 ELSE coalesce(share, 0) END, indexes, constraints, started_by
    FROM shadows s,
    LATERAL (SELECT ARRAY(SELECT idgen_internal.table_family(s.relation))) f (family),
    LATERAL (SELECT count(*) FILTER (WHERE kind = 'index'), count(*) FILTER (WHERE kind <> 'index')
             FROM missing m WHERE m.relation::oid = ANY (family)) todo (indexes, constraints),
    LATERAL (SELECT sum(pages_done)::float8 / nullif(sum(coalesce(pages, relpages)), 0)
             FROM pg_class c
             LEFT JOIN idgen_internal.backfills b ON (b.relation, file) = (c.oid, relfilenode)
             WHERE c.oid = ANY (family) AND relkind = 'r') done (share)
    WHERE NOT is_inherited ORDER BY s.relation, column_number
$$;
COMMENT ON FUNCTION idgen_internal.widenings IS 'the rows of idgen.widen_progress';

CREATE OR REPLACE VIEW idgen.widen_progress AS SELECT * FROM idgen_internal.widenings();
COMMENT ON VIEW idgen.widen_progress IS 'the columns that idgen.widen has yet to swap';
-- once 1.2 {
GRANT SELECT ON idgen.widen_progress TO PUBLIC;
-- }

-- The filling holds backfills along with its table. Every other statement holds a table in SHARE
-- UPDATE EXCLUSIVE mode, or waits for that. So does a user's VACUUM, which puts off the warning.
CREATE OR REPLACE FUNCTION idgen_internal.running_widenings() RETURNS SETOF text
    LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    WITH locks AS MATERIALIZED (
        SELECT pid, relation, mode FROM pg_locks JOIN pg_stat_activity USING (pid)
        WHERE database = datid AND datname = current_database() AND usesysid IS NOT NULL)
    SELECT started_by
    FROM idgen_internal.shadows() s, idgen_internal.table_family(s.relation) member
    JOIN locks l ON l.relation = member
    WHERE mode = 'ShareUpdateExclusiveLock' OR pid IN (
        SELECT pid FROM locks
        WHERE (relation, mode) = ('idgen_internal.backfills'::regclass, 'RowExclusiveLock'))
$$;
COMMENT ON FUNCTION idgen_internal.running_widenings IS
    'the calls of widen of which a statement is running';

-- No lock is held between two statements or batches, so this looks a few times.
CREATE OR REPLACE FUNCTION idgen_internal.check_widenings() RETURNS SETOF idgen_internal.finding
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    running text[] := '{}';
BEGIN
    FOR look IN 1..5 LOOP
        EXIT WHEN NOT EXISTS (SELECT FROM idgen_internal.shadows()
                              WHERE NOT is_inherited AND (started_by = ANY (running)) IS NOT TRUE);
        PERFORM pg_sleep(0.05) WHERE look > 1;
        running := running || ARRAY(SELECT idgen_internal.running_widenings());
    END LOOP;
    RETURN QUERY
    SELECT 'warning', format('column %s.%I', relation::regclass, column_name),
           'its widening was left unfinished',
           'Call idgen.widen() again and run what that returns, or call idgen.widen_cancel(). '
           'See idgen.widen_progress.'
    FROM idgen_internal.shadows()
    WHERE NOT is_inherited AND (started_by = ANY (running)) IS NOT TRUE;
END
$$;
COMMENT ON FUNCTION idgen_internal.check_widenings IS 'a part of idgen.health';

--
-- Taking strong locks on busy tables
--

-- Runs a statement once it holds these relations exclusively. While it waits for a lock, others
-- queue behind it. So an attempt ends within half a second, and before the deadlock detector could
-- pick a waiting writer; then it gives up its locks and pauses.
--
-- An attempt fails if a transaction holds one relation and waits for another that we hold. The next
-- begins with the relation that we did not get. Where writers come in both orders, as those of a
-- parent and a child do, no order works. So from the fourth on, every other attempt first stops the
-- writers with SHARE locks, which let the checks of foreign keys through.
CREATE OR REPLACE FUNCTION idgen_internal.run_locked(relations oid[], statement text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
    longest interval := least('500 ms', current_setting('deadlock_timeout')::interval / 2);
    tables oid[] := ARRAY(SELECT oid FROM pg_class WHERE oid = ANY (relations)
                          AND relkind IN ('r', 'p') AND idgen_internal.owns(oid) ORDER BY oid);
    turns oid[] := ARRAY(SELECT oid FROM pg_class WHERE oid = ANY (relations)
                         ORDER BY relkind <> 'v', relkind = 'S', oid);
    attempt int := 0;
    is_staged boolean;
    budget interval;
    deadline timestamptz;
    wanted oid;
BEGIN
    -- This holds up no reader or writer, and the wait is long enough to make autovacuum yield.
    FOREACH wanted IN ARRAY tables LOOP
        EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', wanted::regclass);
    END LOOP;
    LOOP
        attempt := attempt + 1;
        is_staged := attempt >= 4 AND attempt % 2 = 0;
        budget := least(longest, attempt * interval '100 ms');
        deadline := clock_timestamp() + budget;
        BEGIN
            FOREACH wanted IN ARRAY CASE WHEN is_staged THEN tables ELSE '{}' END LOOP
                PERFORM idgen_internal.wait_no_longer_than(deadline);
                EXECUTE format('LOCK TABLE ONLY %s IN SHARE MODE', wanted::regclass);
            END LOOP;
            FOREACH wanted IN ARRAY turns LOOP
                PERFORM idgen_internal.wait_no_longer_than(deadline);
                IF is_staged AND wanted = ANY (tables) THEN
                    PERFORM idgen_internal.lock_when_free(wanted::regclass, deadline);
                ELSE
                    PERFORM idgen_internal.lock_relations(ARRAY[wanted]);
                END IF;
            END LOOP;
            wanted := NULL;
            PERFORM idgen_internal.wait_no_longer_than(deadline);
            EXECUTE statement;
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            IF is_staged AND wanted = ANY (tables) THEN
                tables := wanted || array_remove(tables, wanted);
            ELSIF wanted IS NOT NULL THEN
                turns := wanted || array_remove(turns, wanted);
            END IF;
        END;
        IF attempt % 20 = 3 THEN
            RAISE NOTICE 'waiting for transactions that use %',
                coalesce(wanted::regclass::text, 'a related table');
        END IF;
        PERFORM pg_sleep_for(budget * (1 + 2 * random()));
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.run_locked IS
    'run a statement under strong locks, for which nobody has to queue long';

CREATE OR REPLACE FUNCTION idgen_internal.wait_no_longer_than(deadline timestamptz) RETURNS text
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    RETURN set_config('lock_timeout', ceil(greatest(
        1, 1000 * (extract(epoch FROM deadline) - extract(epoch FROM clock_timestamp()))))::text,
        true);
COMMENT ON FUNCTION idgen_internal.wait_no_longer_than IS 'set lock_timeout to the time left';

-- For a table that we hold in SHARE mode. If we queued for more, the server would fail a reader who
-- goes on to write with a deadlock, at once. Before 17, NOWAIT also gives way to the writers who
-- wait for us, so there we ask when nobody holds the table, and queue for a millisecond at most.
CREATE OR REPLACE FUNCTION idgen_internal.lock_when_free(relation regclass, deadline timestamptz)
    RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET lock_timeout = '1 ms' AS $$
BEGIN
    WHILE EXISTS (SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database
                  WHERE locktype = 'relation' AND l.relation = $1 AND datname = current_database()
                    AND granted AND pid IS DISTINCT FROM pg_backend_pid()) LOOP
        IF clock_timestamp() > deadline THEN
            RAISE lock_not_available USING MESSAGE = format('table %s is in use', relation);
        END IF;
        PERFORM pg_sleep(0.001);
    END LOOP;
    EXECUTE format('LOCK TABLE ONLY %s%s', relation, CASE
        WHEN current_setting('server_version_num')::int >= 170000 THEN ' NOWAIT' END);
END
$$;
COMMENT ON FUNCTION idgen_internal.lock_when_free IS 'lock a table once nobody else holds it';

--
-- What idgen.widen has to change, and what stands in its way
--

CREATE OR REPLACE FUNCTION idgen_internal.widening_target(table_name regclass, column_name text)
    RETURNS pg_attribute
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target pg_attribute;
BEGIN
    PERFORM idgen_internal.require_arguments(
        jsonb_build_object('table_name', table_name, 'column_name', column_name));
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = table_name AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', table_name);
    ELSIF NOT idgen_internal.owns(table_name) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', table_name);
    END IF;
    SELECT * INTO target FROM pg_attribute
    WHERE attrelid = table_name AND attname = column_name::name AND attnum > 0 AND NOT attisdropped;
    IF NOT FOUND THEN
        RAISE undefined_column USING MESSAGE = format(
            'column "%s" of table %s does not exist', idgen_internal.shorten(column_name),
            table_name);
    ELSIF idgen_internal.highest_of_type(target.atttypid, -1) IS NULL THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('cannot widen column %s.%I of type %s',
                             table_name, target.attname, target.atttypid::regtype),
            DETAIL = 'It must be smallint, integer or bigint.';
    END IF;
    RETURN target;
END
$$;
COMMENT ON FUNCTION idgen_internal.widening_target IS 'a column that widen can take';

CREATE OR REPLACE FUNCTION idgen_internal.widening_roots(target pg_attribute) RETURNS jsonb
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN idgen_internal.narrow_roots(target, 9223372036854775807);
COMMENT ON FUNCTION idgen_internal.widening_roots IS 'the columns that widen makes bigint';

-- Those that the key or a narrow column owns, or has in its default. owned_by is null unless the
-- column that owns the sequence is about to be replaced.
CREATE OR REPLACE FUNCTION idgen_internal.widening_sequences(target pg_attribute, roots jsonb)
    RETURNS TABLE (sequence regclass, is_narrow boolean, is_identity boolean, owned_by text)
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
    WITH columns (relation, number, name, is_replaced) AS (
        SELECT attrelid, attnum, attname, true FROM idgen_internal.root_columns(roots)
        UNION ALL
        SELECT target.attrelid, target.attnum, target.attname, false)
    SELECT seqrelid, seqtypid <> 'int8'::regtype, bool_or(deptype = 'i'),
           min(format('%s.%I', relation::regclass, name))
               FILTER (WHERE is_replaced AND deptype <> 'n')
    FROM columns, LATERAL (
        SELECT objid, deptype FROM pg_depend
        WHERE (classid, refclassid) = ('pg_class'::regclass, 'pg_class'::regclass)
          AND (refobjid, refobjsubid) = (relation, number)
        UNION ALL
        SELECT refobjid, deptype
        FROM pg_attrdef e JOIN pg_depend ON (classid, objid) = (e.tableoid, e.oid)
        WHERE (adrelid, adnum, refclassid) = (relation, number, 'pg_class'::regclass)
    ) d (id, deptype) JOIN pg_sequence ON seqrelid = id
    GROUP BY 1, 2 ORDER BY 1
$$;
COMMENT ON FUNCTION idgen_internal.widening_sequences IS 'the sequences that widen changes';

-- Dropping a foreign key locks the table at its other end too.
CREATE OR REPLACE FUNCTION idgen_internal.widening_relations(roots jsonb) RETURNS oid[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(array_agg(DISTINCT id), '{}')
    FROM idgen_internal.dependents(roots)
    LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (classid, objid),
    unnest(ARRAY[relation, confrelid]) id
    WHERE id <> 0 AND kind <> 'sequence'
$$;
COMMENT ON FUNCTION idgen_internal.widening_relations IS 'the tables and views that widen locks';

-- The list of a foreign key's columns, as the server prints it, with or without shadows.
CREATE OR REPLACE FUNCTION idgen_internal.key_list(relation oid, numbers jsonb, roots jsonb)
    RETURNS text LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    SELECT '(' || string_agg(quote_ident(CASE WHEN attname IS NULL THEN name
                                              ELSE idgen_internal.shadow_of(relation, attname) END),
                             ', ' ORDER BY place) || ')'
    FROM unnest(idgen_internal.column_names(relation, numbers)) WITH ORDINALITY n (name, place)
    LEFT JOIN idgen_internal.root_columns(roots) ON (attrelid, attname) = (relation, name)
$$;
COMMENT ON FUNCTION idgen_internal.key_list IS 'some columns, with shadows for the narrow ones';

-- SET CONSTRAINTS with the original's name does not reach the twin, so it is deferred if it can be.
CREATE OR REPLACE FUNCTION idgen_internal.twin_foreign_key(object oid, roots jsonb) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    WITH lists AS (
        SELECT format('FOREIGN KEY %s REFERENCES %s%s',
                      idgen_internal.key_list(conrelid, to_jsonb(conkey), r), confrelid::regclass,
                      idgen_internal.key_list(confrelid, to_jsonb(confkey), r)) AS head,
               concat(idgen_internal.key_list(conrelid, to_jsonb(k) -> 'confdelsetcols', r))
                   AS nulled, is_twin
        FROM pg_constraint k, (VALUES ('[]', false), (roots, true)) v (r, is_twin)
        WHERE oid = object AND contype = 'f')
    SELECT new.head || regexp_replace(
        replace(substr(idgen_internal.definition_of('constraint', object), length(old.head) + 1),
                old.nulled, new.nulled),
        ' DEFERRABLE(?=( NOT [A-Z]+)?$)', ' DEFERRABLE INITIALLY DEFERRED')
    FROM lists old, lists new WHERE new.is_twin AND NOT old.is_twin
$$;
COMMENT ON FUNCTION idgen_internal.twin_foreign_key IS 'a foreign key''s definition for its twin';

CREATE OR REPLACE FUNCTION idgen_internal.from_access_method(definition text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN regexp_replace(definition, '^CREATE (UNIQUE )?INDEX ("[^"]*"|[^" ])+ ON '
                                      '("[^"]*"|[^" ])+ ', '');
COMMENT ON FUNCTION idgen_internal.from_access_method IS 'an index''s definition from USING on';

-- The server rewrites the expressions for us. Each index and check is made on an empty copy of the
-- table with the new types, and printed after the columns have got their shadows' names. That also
-- shows what does not work for bigint. The copy is rolled back.
CREATE OR REPLACE FUNCTION idgen_internal.plan_twins(roots jsonb)
    RETURNS TABLE (kind text, relation regclass, twin name, is_ready boolean,
                   needs_validation boolean, statement text, obstacle text)
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE ROWS 10 SET search_path = pg_catalog, pg_temp
    SET client_min_messages = warning SET standard_conforming_strings = on AS $$
DECLARE
    one record;
    narrow name[];
    name name;
    definition text;
    condition text;
BEGIN
    FOR one IN SELECT * FROM idgen_internal.twins(roots) t WHERE t.is_ready IS NOT TRUE LOOP
        SELECT one.kind, one.relation, one.twin, one.is_ready, one.needs_validation, NULL, NULL
        INTO kind, relation, twin, is_ready, needs_validation, statement, obstacle;
        narrow := ARRAY(SELECT attname FROM idgen_internal.root_columns(roots)
                        WHERE attrelid = relation);
        BEGIN
            IF kind = 'foreign key' THEN
                definition := idgen_internal.twin_foreign_key(one.object, roots);
                RAISE SQLSTATE 'UNDO0';
            END IF;
            EXECUTE format('CREATE TEMP TABLE idgen_wide_copy (LIKE %s)', relation);
            FOREACH name IN ARRAY narrow LOOP
                EXECUTE format('ALTER TABLE pg_temp.idgen_wide_copy DROP IF EXISTS %I, '
                               'ALTER %I TYPE bigint',
                               idgen_internal.shadow_of(relation, name), name);
            END LOOP;
            EXECUTE CASE kind WHEN 'check'
                THEN format('ALTER TABLE pg_temp.idgen_wide_copy ADD %s', one.definition)
                ELSE format('CREATE %sINDEX ON pg_temp.idgen_wide_copy %s',
                            substring(one.definition, '^CREATE (UNIQUE )'),
                            idgen_internal.from_access_method(one.definition)) END;
            FOREACH name IN ARRAY narrow LOOP
                EXECUTE format('ALTER TABLE pg_temp.idgen_wide_copy RENAME %I TO %I',
                               name, idgen_internal.shadow_of(relation, name));
            END LOOP;
            SELECT idgen_internal.definition_of('constraint', oid), NULL FROM pg_constraint
            WHERE conrelid = to_regclass('pg_temp.idgen_wide_copy') AND contype = 'c'
            UNION ALL
            SELECT idgen_internal.from_access_method(
                       idgen_internal.definition_of('index', indexrelid)),
                   ' WHERE ' || idgen_internal.definition_of('predicate', indexrelid)
            FROM pg_index WHERE indrelid = to_regclass('pg_temp.idgen_wide_copy')
            INTO STRICT definition, condition;
            RAISE SQLSTATE 'UNDO0';
        EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
            statement := CASE kind WHEN 'index' THEN format(
                'CREATE %sINDEX CONCURRENTLY %I ON %s %s%s%s',
                substring(one.definition, '^CREATE (UNIQUE )'), twin, relation,
                left(definition, length(definition) - coalesce(length(condition), 0)),
                (SELECT ' TABLESPACE ' || quote_ident(spcname)
                 FROM pg_index JOIN pg_class i ON i.oid = indexrelid, pg_database d, pg_tablespace s
                 WHERE (indrelid, relname, datname) = (relation, one.original, current_database())
                   AND s.oid = coalesce(nullif(reltablespace, 0), dattablespace)
                   AND (reltablespace <> 0 OR current_setting('default_tablespace') <> '')),
                condition)
            ELSE format('ALTER TABLE %s ADD CONSTRAINT %I %s NOT VALID', relation, twin,
                        regexp_replace(definition, ' NOT VALID$', '')) END;
        WHEN undefined_function OR ambiguous_function OR undefined_object OR undefined_column
             OR undefined_table OR datatype_mismatch OR cannot_coerce THEN
            obstacle := format('%s %I of table %s cannot be made for bigint: %s',
                               kind, one.original, relation, SQLERRM);
        END;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_twins IS 'the statement for each twin that is not ready';

-- What ALTER COLUMN TYPE could do, but shadows and twins cannot.
CREATE OR REPLACE FUNCTION idgen_internal.online_obstacles(target pg_attribute, roots jsonb)
    RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH narrow AS MATERIALIZED (SELECT * FROM idgen_internal.root_columns(roots)),
    shadows AS MATERIALIZED (SELECT * FROM idgen_internal.shadows()),
    objects AS MATERIALIZED (SELECT * FROM idgen_internal.dependents(roots)),
    published AS MATERIALIZED (
        SELECT coalesce(part.relid, p.relid)::oid
        FROM pg_publication, pg_get_publication_tables(pubname::text) p
        LEFT JOIN pg_partition_tree(p.relid) part ON true),
    reasons (classid, objid, objsubid, reason) AS (
        SELECT c.tableoid, c.oid, 0, CASE
            WHEN c.oid IN (TABLE published) THEN 'is published'
            WHEN idgen_internal.is_citus_table(c.oid) THEN 'is distributed'
            WHEN relkind <> 'p' AND relam NOT IN (SELECT oid FROM pg_am WHERE amname = 'heap')
                THEN 'is not an ordinary table'
            WHEN relkind = 'r' AND NOT relispartition AND idgen_internal.has_relatives(c.oid)
                THEN 'uses inheritance'
            -- It would find rows by all their columns, and so none that has a shadow.
            WHEN relkind = 'r'
                 AND EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid
                             OR srrelid IN (SELECT pg_partition_ancestors(c.oid)))
                 AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indimmediate
                                                        AND (indisprimary OR indisreplident))
                THEN 'is in a subscription, and has no primary key or replica identity index' END
        FROM pg_class c WHERE c.oid IN (SELECT attrelid FROM narrow)
        UNION ALL
        SELECT 'pg_class'::regclass, attrelid, attnum, CASE
            WHEN attgenerated <> '' THEN 'is generated'
            WHEN attnotnull <> s.is_not_null
                THEN 'has gained or lost NOT NULL since its widening began, so cancel that'
            -- As a partition does that is detached.
            WHEN shadow IS NOT NULL AND NOT EXISTS (
                SELECT FROM pg_trigger WHERE tgrelid = attrelid AND tgname = '~' || shadow)
                THEN 'has lost the trigger that fills its shadow, so cancel its widening'
            WHEN attnotnull AND EXISTS (
                SELECT FROM pg_inherits JOIN narrow p ON p.attrelid = inhparent
                WHERE inhrelid = n.attrelid AND p.attname = n.attname AND NOT p.attnotnull)
                THEN 'is NOT NULL, which its parent''s is not'
            WHEN EXISTS (SELECT FROM pg_seclabel WHERE (classoid, objoid, objsubid)
                                                     = ('pg_class'::regclass, attrelid, attnum))
                THEN 'has a security label'
            WHEN EXISTS (SELECT FROM aclexplode(attacl), pg_class c
                         WHERE c.oid = attrelid AND grantor <> relowner)
                THEN 'has a privilege that someone other than its owner granted' END
        FROM narrow n LEFT JOIN shadows s ON (relation, column_number) = (attrelid, attnum)
        UNION ALL
        SELECT 'pg_class'::regclass, relation, column_number,
               'has a widening of its own, which must be finished or cancelled first'
        FROM shadows WHERE relation IN (SELECT unnest(idgen_internal.widening_relations(roots)))
          AND (relation, column_number) NOT IN (SELECT attrelid, attnum FROM narrow)
        UNION ALL
        SELECT classid, objid, 0, CASE
            WHEN contype = 'x' OR to_jsonb(k) -> 'conperiod' = 'true' THEN 'cannot be built apart'
            WHEN contype IN ('p', 'u') AND condeferrable THEN 'is a deferrable key'
            WHEN contype = 'n' AND NOT convalidated THEN 'is not valid'
            WHEN contype <> 'f' THEN NULL
            WHEN 'd' IN (confupdtype, confdeltype) THEN 'has the action SET DEFAULT'
            WHEN (SELECT relkind = 'p' FROM pg_class WHERE oid = confrelid)
                THEN 'refers to a partitioned table'
            WHEN (confupdtype IN ('c', 'n') OR confdeltype = 'n')
                 AND NOT idgen_internal.owns(confrelid)
                THEN 'updates rows when a table of another role changes'
            WHEN conindid IN (SELECT objid FROM objects) AND NOT EXISTS (
                SELECT FROM narrow WHERE attrelid = confrelid AND attnum = ANY (confkey))
                THEN 'relies on an index that only includes a narrow column' END
        FROM objects JOIN pg_constraint k ON (k.tableoid, k.oid) = (classid, objid)
        UNION ALL
        SELECT tableoid, oid, 0, 'would fire after the one that fills the shadow column'
        FROM pg_trigger
        WHERE tgrelid IN (SELECT attrelid FROM narrow) AND tgtype & 3 = 3
          AND tgname >= '~idgen_wide_' AND tgname !~ '^~idgen_wide_'
        UNION ALL
        SELECT 'pg_class'::regclass, sequence, 0, CASE
            WHEN is_narrow AND NOT idgen_internal.owns(sequence) THEN 'belongs to another role'
            WHEN is_identity AND owned_by IS NOT NULL THEN (
                SELECT 'is an identity''s, and is used by '
                       || min(pg_describe_object(classid, objid, objsubid))
                FROM pg_depend WHERE (refclassid, refobjid) = ('pg_class'::regclass, sequence)) END
        FROM idgen_internal.widening_sequences(target, roots)
        UNION ALL
        -- Such as a view that was made with SELECT * in the meantime.
        SELECT classid, objid, objsubid, 'uses a shadow column'
        FROM shadows JOIN narrow ON (relation, column_number) = (attrelid, attnum)
        JOIN pg_depend ON (refclassid, refobjid, refobjsubid)
                          = ('pg_class'::regclass, relation, shadow_number)
        WHERE pg_describe_object(classid, objid, objsubid) !~ 'idgen_wide_')
    SELECT pg_describe_object(classid, objid, objsubid) || ' ' || reason
    FROM reasons WHERE reason IS NOT NULL
    UNION ALL
    SELECT o FROM idgen_internal.widening_obstacles(roots) o WHERE o !~ '^trigger "?~idgen_wide_'
    UNION ALL
    SELECT idgen_internal.reorder_obstacles(roots, ARRAY(SELECT attrelid FROM narrow))
$$;
COMMENT ON FUNCTION idgen_internal.online_obstacles IS 'why widen cannot take a column';

-- For the key orders.id these are order_id, orders_id, parent_order_id and "orderId".
CREATE OR REPLACE FUNCTION idgen_internal.likely_references(target pg_attribute) RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH names AS MATERIALIZED (
        SELECT ARRAY[t || c, regexp_replace(t, 's$', '') || c, regexp_replace(t, 'es$', '') || c,
                     regexp_replace(t, 'ies$', 'y') || c, CASE WHEN c ~ '.id$' THEN c END] AS list
        FROM pg_class, replace(lower(relname), '_', '') t, replace(lower(target.attname), '_', '') c
        WHERE oid = target.attrelid)
    SELECT format('%s.%I', attrelid::regclass, attname)
    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
    WHERE relkind IN ('r', 'p', 'f') AND attinhcount = 0 AND c.oid >= 16384
      AND atttypid IN ('int2'::regtype, 'int4'::regtype)
      AND NOT pg_is_other_temp_schema(relnamespace)
      AND relnamespace NOT IN ('idgen'::regnamespace, 'idgen_internal'::regnamespace)
      AND EXISTS (SELECT FROM names, unnest(list) name WHERE name IN (
              replace(lower(attname), '_', ''),
              replace(substr(lower(attname), strpos(attname, '_') + 1), '_', '')))
      AND (attrelid, attnum) <> (target.attrelid, target.attnum)
      AND NOT EXISTS (SELECT FROM pg_constraint
                      WHERE conrelid = attrelid AND contype = 'f' AND attnum = ANY (conkey))
    ORDER BY 1
$$;
COMMENT ON FUNCTION idgen_internal.likely_references IS
    'narrow columns that are named after a key, but have no foreign key';

--
-- The steps of idgen.widen
--
-- Each works out anew what is left to do, and refuses to run before those that it relies on. So
-- any may be repeated, and a failure makes the later ones harmless.
--

CREATE OR REPLACE FUNCTION idgen_internal.copy_to_shadow() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_copy_to_shadow' LANGUAGE c;
COMMENT ON FUNCTION idgen_internal.copy_to_shadow IS 'keep a shadow equal to its column';

CREATE OR REPLACE FUNCTION idgen_internal.fill_shadows(
    relation regclass, first_page bigint, last_page bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'idgen_fill_shadows' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.fill_shadows IS
    'fill the shadows in these pages without firing triggers; returns how many rows were busy';

CREATE OR REPLACE FUNCTION idgen_internal.run_all(statements text[]) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
    SET standard_conforming_strings = on SET default_tablespace = ''
    SET client_min_messages = warning AS $$
DECLARE
    statement text;
BEGIN
    FOREACH statement IN ARRAY array_remove(statements, NULL) LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.run_all IS 'run planned statements, and pass over nulls';

CREATE OR REPLACE FUNCTION idgen_internal.plan_name_swap(roots jsonb) RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format('ALTER TABLE %1$s RENAME %2$I TO idgen_wide; '
                      'ALTER TABLE %1$s RENAME %3$I TO %2$I; '
                      'ALTER TABLE %1$s RENAME idgen_wide TO %3$I',
                      attrelid::regclass, attname, idgen_internal.shadow_of(attrelid, attname))
        FROM idgen_internal.root_columns(roots) WHERE attinhcount = 0)
$$;
COMMENT ON FUNCTION idgen_internal.plan_name_swap IS
    'statements that exchange the names of columns and their shadows';

-- Makes the views on the shadows, and rolls that back, so that the swap holds no surprise.
CREATE OR REPLACE FUNCTION idgen_internal.rehearse_views(plan jsonb) RETURNS text[]
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacles text[] := '{}';
    step record;
BEGIN
    FOR step IN
        SELECT * FROM jsonb_to_recordset(plan) p (place int, name text, statement text)
        ORDER BY place
    LOOP
        BEGIN
            PERFORM idgen_internal.run_all(ARRAY[step.statement]);
        -- The shadows have no primary key yet to group by, and a view may read one that failed.
        EXCEPTION WHEN grouping_error OR undefined_table THEN
            NULL;
        WHEN syntax_error_or_access_rule_violation THEN
            obstacles := obstacles || format('view %s cannot be made for bigint: %s',
                                             step.name, SQLERRM);
        END;
    END LOOP;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN obstacles;
END
$$;
COMMENT ON FUNCTION idgen_internal.rehearse_views IS 'the views that do not work for bigint';

-- The trigger's name makes it the last to fire, and it fires for a subscription too.
CREATE OR REPLACE FUNCTION idgen_internal.plan_shadows(target pg_attribute, roots jsonb)
    RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format(
            'ALTER TABLE %1$s ADD %3$I bigint, '
                'ADD CONSTRAINT %3$I CHECK (%3$I IS NOT DISTINCT FROM %2$I%5$s) NOT VALID; '
            'COMMENT ON COLUMN %1$s.%3$I IS %6$L; '
            'CREATE TRIGGER %4$I BEFORE INSERT OR UPDATE ON %1$s FOR EACH ROW '
                'WHEN (NEW.%3$I IS DISTINCT FROM NEW.%2$I) '
                'EXECUTE FUNCTION idgen_internal.copy_to_shadow(); '
            'ALTER TABLE %1$s ENABLE ALWAYS TRIGGER %4$I; '
            'DELETE FROM idgen_internal.backfills '
                'WHERE relation IN (SELECT idgen_internal.table_family(%7$s))',
            attrelid::regclass, attname, shadow, '~' || shadow,
            CASE WHEN attnotnull THEN format(' AND %I IS NOT NULL', shadow) END,
            format('idgen.widen(%L, %L)', target.attrelid::regclass, target.attname), attrelid)
        FROM idgen_internal.root_columns(roots),
             idgen_internal.shadow_name(attrelid, attname) shadow
        WHERE attinhcount = 0 AND (attrelid, attnum) NOT IN (
            SELECT relation, column_number FROM idgen_internal.shadows()))
    || ARRAY(
        SELECT format('SELECT idgen_internal.refuse_widening(idgen_internal.widening_target(%L, %L)'
                      ', idgen_internal.rehearse_views(%L))',
                      target.attrelid::regclass, target.attname, jsonb_agg(p))
        FROM (SELECT place, object::regclass, statement FROM idgen_internal.plan_dependents(roots)
              WHERE kind = 'view' AND role <> 'restore'
              UNION ALL
              SELECT 0, NULL, unnest(idgen_internal.plan_name_swap(roots))
             ) p (place, name, statement)
        HAVING count(name) > 0)
$$;
COMMENT ON FUNCTION idgen_internal.plan_shadows IS 'the first step of widen';

-- Rows beyond the table's first size were written after the trigger was made. A rewrite of the
-- table moves the rows, and gives it another file.
CREATE OR REPLACE FUNCTION idgen_internal.widen_fill_batch(relation regclass) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    batch CONSTANT int := 16;  -- pages; writers of these rows wait for the commit
    state idgen_internal.backfills;
BEGIN
    EXECUTE format('LOCK TABLE ONLY %s IN ROW EXCLUSIVE MODE', relation);
    INSERT INTO idgen_internal.backfills AS b
    VALUES (relation, pg_relation_filenode(relation),
            pg_relation_size(relation) / current_setting('block_size')::int, 0)
    ON CONFLICT ON CONSTRAINT backfills_pkey DO UPDATE
    SET file = excluded.file, pages = excluded.pages, pages_done = 0 WHERE b.file <> excluded.file;
    SELECT * INTO state FROM idgen_internal.backfills b WHERE b.relation = $1;
    IF state.pages_done >= state.pages THEN
        RETURN false;
    ELSIF idgen_internal.fill_shadows(relation, state.pages_done, state.pages_done + batch - 1) = 0
    THEN
        UPDATE idgen_internal.backfills b SET pages_done = least(pages, pages_done + batch)
        WHERE b.relation = $1;
    ELSE
        PERFORM pg_sleep(0.01);
    END IF;
    RETURN true;
END
$$;
COMMENT ON FUNCTION idgen_internal.widen_fill_batch IS 'fill a few pages; false if none was left';

-- A foreign key to a shadow that is not filled would reject good rows.
CREATE OR REPLACE FUNCTION idgen_internal.require_earlier_steps(roots jsonb, is_swap boolean)
    RETURNS void
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM idgen_internal.root_columns(roots) LEFT JOIN idgen_internal.shadows()
                   ON (relation, column_number) = (attrelid, attnum) WHERE is_filled IS NOT TRUE)
       OR EXISTS (SELECT FROM idgen_internal.twins(roots)
                  WHERE is_ready IS NOT TRUE AND (is_swap OR kind = 'index')) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'an earlier step of the widening is not finished',
            HINT = 'Call idgen.widen() again, and run the statements that it returns.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_earlier_steps IS 'refuse a step that comes too early';

-- The twins on the tables of a widening, but for those to keep. A table whose foreign key was
-- dropped is not among them, yet may have its twin. Foreign keys go before their indexes.
CREATE OR REPLACE FUNCTION idgen_internal.plan_dropping_twins(roots jsonb, kept text[])
    RETURNS text[] LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT statement FROM idgen_internal.widening_relations(roots) relations, LATERAL (
        SELECT conname, format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname)
        FROM pg_constraint
        WHERE conislocal AND (conrelid = ANY (relations) OR confrelid = ANY (relations) AND EXISTS (
            SELECT FROM idgen_internal.root_columns(roots)
            JOIN idgen_internal.shadows() ON (relation, column_number) = (attrelid, attnum)
            WHERE relation = confrelid AND shadow_number = ANY (confkey)))
        UNION ALL
        SELECT relname, format('DROP INDEX %s', indexrelid::regclass)
        FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = ANY (relations)
    ) twins (name, statement)
    WHERE name ~ '^idgen_wide_[0-9a-f]{32}$' AND name <> ALL (kept) ORDER BY statement COLLATE "C")
$$;
COMMENT ON FUNCTION idgen_internal.plan_dropping_twins IS 'statements that drop twins';

-- The triggers of foreign keys fire in the order of their names, which end in OIDs: 100000 comes
-- before 20000. A twin's action that came first would update each row to no effect, and so fire the
-- user's triggers twice. An error should name the original too.
CREATE OR REPLACE FUNCTION idgen_internal.plan_trigger_names(roots jsonb, are_last boolean)
    RETURNS text[] LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format('ALTER TRIGGER %I ON %s RENAME TO %I', tgname, tgrelid::regclass, name)
        FROM pg_trigger t JOIN pg_constraint k ON k.oid = tgconstraint,
             concat(substring(tgname, '^RI_ConstraintTrigger_._'),
                    CASE WHEN are_last THEN 'twin_' END, t.oid) name
        WHERE tgrelid IN (SELECT unnest(idgen_internal.widening_relations(roots)))
          AND contype = 'f' AND conname ~ '^idgen_wide_' AND (tgname ~ '_twin_') <> are_last
          AND idgen_internal.owns(tgrelid))
$$;
COMMENT ON FUNCTION idgen_internal.plan_trigger_names IS
    'statements that make twins of foreign keys fire after their originals, or as usual again';

-- DROP IDENTITY takes the sequence along, so the shadow gets a copy.
CREATE OR REPLACE FUNCTION idgen_internal.plan_identity(sequence regclass) RETURNS text[]
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target pg_attribute := (
        SELECT a FROM pg_depend JOIN pg_attribute a ON (attrelid, attnum) = (refobjid, refobjsubid)
        WHERE (classid, objid, deptype) = ('pg_class'::regclass, sequence, 'i'));
    state record;
BEGIN
    EXECUTE format('SELECT last_value, is_called FROM %s', sequence) INTO state;
    RETURN (SELECT ARRAY[
        format('ALTER TABLE %s ALTER %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s)',
               target.attrelid::regclass, target.attname,
               CASE target.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, sequence,
               idgen_internal.sequence_clauses(s)),
        CASE WHEN c.relpersistence <> t.relpersistence THEN format(
            'ALTER SEQUENCE %s SET %s', sequence,
            CASE c.relpersistence WHEN 'u' THEN 'UNLOGGED' ELSE 'LOGGED' END) END,
        format('SELECT idgen_internal.set_sequence(%L, %L, %L)', sequence, state.last_value,
               state.is_called),
        format('COMMENT ON SEQUENCE %s IS %L', sequence, obj_description(sequence, 'pg_class'))]
        || ARRAY(SELECT idgen_internal.plan_grants(sequence, 0))
        FROM pg_sequence s, pg_class c, pg_class t
        WHERE (seqrelid, c.oid, t.oid) = (sequence, sequence, target.attrelid));
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_identity IS 'statements that restore an identity';

CREATE OR REPLACE FUNCTION idgen_internal.plan_adoption(roots jsonb)
    RETURNS TABLE (object oid, twin name, statement text)
    LANGUAGE sql STABLE STRICT PARALLEL UNSAFE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT object, twin, CASE WHEN kind <> 'index'
        THEN concat(
            CASE WHEN condeferrable AND NOT condeferred THEN format(
                'ALTER TABLE %s ALTER CONSTRAINT %I DEFERRABLE INITIALLY IMMEDIATE; ',
                relation, twin) END,
            format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', relation, twin, original))
        ELSE concat(
            (SELECT string_agg(format('ALTER TABLE %s RENAME %I TO %I; ', index, new.attname,
                                      old.attname), '')
             FROM pg_attribute old JOIN pg_attribute new USING (attnum)
             WHERE old.attrelid = coalesce(conindid, object) AND new.attrelid = index::regclass
               AND new.attname ~ '^idgen_wide_'),
            CASE WHEN k.oid IS NULL THEN format('ALTER INDEX %s RENAME TO %I', index, original)
                 ELSE format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s USING INDEX %I', relation,
                             original, CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END,
                             twin) END) END
    FROM idgen_internal.twins(roots) JOIN pg_class t ON t.oid = relation
    LEFT JOIN pg_constraint k ON (k.oid, conrelid) = (object, relation),
    format('%s.%I', relnamespace::regnamespace, twin) index
$$;
COMMENT ON FUNCTION idgen_internal.plan_adoption IS
    'statements that put each twin in the place of its original';

-- Nothing here reads a table. The narrow columns go last, since their validated checks spare
-- SET NOT NULL its scan.
CREATE OR REPLACE FUNCTION idgen_internal.plan_swap(target pg_attribute, roots jsonb) RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH narrow AS MATERIALIZED (
        SELECT a AS attribute, attrelid::regclass AS relation, attname, attinhcount, attidentity,
               idgen_internal.shadow_of(attrelid, attname) AS shadow,
               (SELECT count(*) FROM pg_partition_ancestors(attrelid)) AS level
        FROM idgen_internal.root_columns(roots) a),
    adoptions AS MATERIALIZED (SELECT * FROM idgen_internal.plan_adoption(roots)),
    steps (stage, place, statements) AS (
        -- An original may have been dropped or changed since its twin was made.
        SELECT 0, 1, idgen_internal.plan_dropping_twins(
            roots, ARRAY(SELECT twin::text FROM adoptions))
        UNION ALL
        SELECT 0, 0, idgen_internal.plan_trigger_names(roots, false)
        UNION ALL
        SELECT 1, 0, ARRAY[format('ALTER TABLE %s ALTER %I DROP IDENTITY', relation, attname)]
        FROM narrow WHERE attidentity <> '' AND attinhcount = 0
        UNION ALL
        SELECT CASE WHEN role = 'drop' THEN 2 WHEN kind = 'not null' THEN 6 ELSE 8 END, place,
               ARRAY[statement]
        FROM idgen_internal.plan_dependents(roots)
        WHERE kind <> 'column' AND NOT (role = 'make' AND object IN (SELECT object FROM adoptions))
          AND object NOT IN (SELECT oid FROM pg_constraint WHERE conname ~ '^idgen_wide_'
                             UNION ALL
                             SELECT oid FROM pg_class WHERE relname ~ '^idgen_wide_')
        UNION ALL
        SELECT 3, 0, ARRAY[format('ALTER TABLE %s ALTER %I DROP NOT NULL', relation, attname),
                           format('DROP TRIGGER %I ON %s', '~' || shadow, relation),
                           format('COMMENT ON COLUMN %s.%I IS NULL', relation, shadow)]
        FROM narrow WHERE attinhcount = 0
        UNION ALL
        SELECT 4, 0, idgen_internal.plan_name_swap(roots)
        UNION ALL
        SELECT 5, -level, idgen_internal.plan_column(attribute, true) FROM narrow
        UNION ALL
        SELECT 7, 0, ARRAY[statement] FROM adoptions
        UNION ALL
        SELECT 9, 0, ARRAY[format('ALTER SEQUENCE %s OWNED BY %s', sequence, owned_by)]
        FROM idgen_internal.widening_sequences(target, roots)
        WHERE owned_by IS NOT NULL AND NOT is_identity
        UNION ALL
        SELECT 10, 0, ARRAY[format('ALTER TABLE %s DROP %I', relation, shadow)]
        FROM narrow WHERE attinhcount = 0)
    SELECT array_agg(statement ORDER BY turn, n)
    FROM (SELECT row_number() OVER (ORDER BY stage, place), statements FROM steps) s (turn),
         unnest(statements) WITH ORDINALITY u (statement, n)
$$;
COMMENT ON FUNCTION idgen_internal.plan_swap IS 'the last step of widen, but for its sequences';

-- The mark is taken first, so a change during the planning shows later too.
CREATE OR REPLACE FUNCTION idgen_internal.plan_step(target pg_attribute, step text) RETURNS jsonb
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    roots jsonb := idgen_internal.widening_roots(target);
    relations oid[] := idgen_internal.widening_relations(roots) || target.attrelid;
    names text[] := ARRAY(SELECT unnest(relations)::regclass::text);
    mark text := idgen_internal.catalog_mark(relations, idgen_internal.catalog_facts(names));
BEGIN
    IF step NOT IN ('add shadows', 'add constraints', 'swap') THEN
        RAISE invalid_parameter_value USING MESSAGE = 'unknown step of idgen.widen()';
    END IF;
    PERFORM idgen_internal.refuse_widening(
        target, ARRAY(SELECT idgen_internal.online_obstacles(target, roots)));
    IF step <> 'add shadows' THEN
        PERFORM idgen_internal.require_earlier_steps(roots, step = 'swap');
    END IF;
    RETURN jsonb_build_object(
        'relations', relations, 'mark', mark,
        'sequences', (SELECT coalesce(jsonb_agg(s), '[]')
                      FROM idgen_internal.widening_sequences(target, roots) s WHERE step = 'swap'),
        'statements', coalesce(CASE step
            WHEN 'add shadows' THEN idgen_internal.plan_shadows(target, roots)
            WHEN 'swap' THEN idgen_internal.plan_swap(target, roots)
            ELSE ARRAY(SELECT statement FROM idgen_internal.plan_twins(roots)
                       WHERE is_ready IS NULL)
                 || format('SELECT idgen_internal.run_all('
                           'idgen_internal.plan_trigger_names(%L, true))', roots) END, '{}'));
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_step IS 'what a step of widen has to lock and to run';

-- An object that is new or has another definition has new rows in pg_depend.
CREATE OR REPLACE FUNCTION idgen_internal.catalog_mark(relations oid[], facts jsonb) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT md5(concat(facts, string_agg(xmin::text, ' ' ORDER BY xmin::text)))
    FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (relations)
$$;
COMMENT ON FUNCTION idgen_internal.catalog_mark IS
    'a text that changes with some relations, and with what depends on them';

-- Planning takes longer than running, so it is done before the locks are taken, and again under
-- them only if something has changed.
CREATE OR REPLACE FUNCTION idgen_internal.run_step(
    table_name regclass, column_name text, step text, plan jsonb) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relations oid[];
    names text[];
    facts jsonb;
    identities text[];
BEGIN
    LOOP
        relations := ARRAY(SELECT oid FROM jsonb_array_elements_text(plan -> 'relations') id
                           JOIN pg_class ON oid = id::oid);
        names := ARRAY(SELECT unnest(relations)::regclass::text);
        facts := idgen_internal.catalog_facts(names);
        EXIT WHEN plan ->> 'mark' = idgen_internal.catalog_mark(relations, facts);
        plan := idgen_internal.plan_step(
            idgen_internal.widening_target(table_name, column_name), step);
        PERFORM idgen_internal.lock_relations(idgen_internal.relations_of_step(plan));
    END LOOP;
    -- In a protected database this also makes a skip that is due.
    PERFORM idgen_internal.run_all(ARRAY(
        SELECT format('ALTER SEQUENCE %s AS bigint', sequence)
        FROM jsonb_to_recordset(plan -> 'sequences') s (sequence regclass, is_narrow boolean)
        WHERE is_narrow));
    identities := ARRAY(
        SELECT unnest(idgen_internal.plan_identity(sequence))
        FROM jsonb_to_recordset(plan -> 'sequences')
             s (sequence regclass, is_identity boolean, owned_by text)
        WHERE is_identity AND owned_by IS NOT NULL);
    PERFORM idgen_internal.run_all(
        ARRAY(SELECT jsonb_array_elements_text(plan -> 'statements')) || identities);
    IF step = 'swap' THEN
        DELETE FROM idgen_internal.backfills WHERE relation = ANY (relations);
        PERFORM idgen_internal.require_same_facts(
            facts - ARRAY(SELECT k FROM jsonb_object_keys(facts) k WHERE k ~ 'idgen_wide_'),
            idgen_internal.catalog_facts(names), true);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.run_step IS 'run a planned step of widen, under its locks';

CREATE OR REPLACE FUNCTION idgen_internal.relations_of_step(plan jsonb) RETURNS oid[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT jsonb_array_elements_text(plan -> 'relations')::oid
                 UNION
                 SELECT sequence FROM jsonb_to_recordset(plan -> 'sequences') s (sequence regclass))
$$;
COMMENT ON FUNCTION idgen_internal.relations_of_step IS 'what a planned step of widen locks';

CREATE OR REPLACE FUNCTION idgen_internal.widen_locked_step(
    table_name regclass, column_name text, step text) RETURNS void
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT idgen_internal.run_locked(
        idgen_internal.relations_of_step(plan),
        format('SELECT idgen_internal.run_step(%L, %L, %L, %L)',
               table_name, column_name, step, plan))
    FROM idgen_internal.plan_step(
        idgen_internal.widening_target(table_name, column_name), step) plan
$$;
COMMENT ON FUNCTION idgen_internal.widen_locked_step IS 'a step of widen that needs strong locks';

CREATE OR REPLACE FUNCTION idgen_internal.tables_to_fill(table_name regclass, column_name text)
    RETURNS SETOF regclass LANGUAGE sql STABLE PARALLEL SAFE ROWS 5
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT attrelid
    FROM idgen_internal.root_columns(idgen_internal.widening_roots(
        idgen_internal.widening_target(table_name, column_name)))
    JOIN idgen_internal.shadows() s ON (relation, column_number) = (attrelid, attnum)
    JOIN pg_class c ON c.oid = attrelid
    WHERE relkind = 'r' AND NOT is_filled ORDER BY 1
$$;
COMMENT ON FUNCTION idgen_internal.tables_to_fill IS 'the tables with shadows that are not filled';

-- A snapshot from before the filling ended would read NULL for the key after the swap. An index
-- build waits for those, but there may be none. Autovacuum, which has no role, does not count.
CREATE OR REPLACE FUNCTION idgen_internal.snapshot_holders(among text[] = NULL) RETURNS text[]
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT virtualxid FROM pg_stat_activity JOIN pg_locks USING (pid)
        WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
          AND backend_xmin IS NOT NULL AND virtualxid = virtualtransaction
          AND (among IS NULL OR virtualxid = ANY (among)))
$$;
COMMENT ON FUNCTION idgen_internal.snapshot_holders IS
    'the other transactions in this database that have a snapshot';

CREATE OR REPLACE FUNCTION idgen_internal.readers_before_swap(table_name regclass, column_name text)
    RETURNS text[] LANGUAGE sql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT idgen_internal.plan_step(
        idgen_internal.widening_target(table_name, column_name), 'swap');
    SELECT idgen_internal.snapshot_holders();
$$;
COMMENT ON FUNCTION idgen_internal.readers_before_swap IS
    'refuse a swap that is not due; else the transactions that it has to wait for';

-- A procedure that commits cannot pin search_path, so this one leaves no name to it. Its first
-- commit fails in a transaction block, which would keep the locks.
CREATE OR REPLACE PROCEDURE idgen_internal.widen_step(
    table_name regclass, column_name text, step text) LANGUAGE plpgsql AS $$
DECLARE
    relation pg_catalog.regclass;
    readers pg_catalog.text[];
BEGIN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    IF step OPERATOR(pg_catalog.=) 'swap' THEN
        readers := idgen_internal.readers_before_swap(table_name, column_name);
        FOR turn IN 1..2147483647 LOOP
            EXIT WHEN readers OPERATOR(pg_catalog.=) '{}';
            IF turn OPERATOR(pg_catalog.=) 20 THEN
                RAISE NOTICE 'waiting for transactions with an older snapshot';
            END IF;
            PERFORM pg_catalog.pg_sleep(0.05);
            COMMIT;
            SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
            readers := idgen_internal.snapshot_holders(readers);
        END LOOP;
    END IF;
    IF step OPERATOR(pg_catalog.=) 'fill' THEN
        FOR relation IN SELECT * FROM idgen_internal.tables_to_fill(table_name, column_name) LOOP
            WHILE idgen_internal.widen_fill_batch(relation) LOOP
                COMMIT;
                SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
            END LOOP;
        END LOOP;
    ELSE
        PERFORM idgen_internal.widen_locked_step(table_name, column_name, step);
    END IF;
END
$$;
COMMENT ON PROCEDURE idgen_internal.widen_step IS 'run a step of widen';

--
-- idgen.widen and idgen.widen_cancel
--

CREATE OR REPLACE FUNCTION idgen.widen(
    table_name regclass, column_name text, allow_reorder boolean = false) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    target pg_attribute := idgen_internal.widening_target(table_name, column_name);
    roots jsonb := idgen_internal.widening_roots(target);
    call text := format('CALL idgen_internal.widen_step(%L, %L, ', table_name, target.attname);
    twins jsonb := (SELECT jsonb_agg(t) FROM idgen_internal.plan_twins(roots) t);
    listed text;
BEGIN
    PERFORM idgen_internal.require_arguments(jsonb_build_object('allow_reorder', allow_reorder));
    PERFORM idgen_internal.refuse_widening(target, ARRAY(
        SELECT idgen_internal.online_obstacles(target, roots)
        UNION ALL
        SELECT obstacle FROM jsonb_to_recordset(twins) t (obstacle text)
        WHERE obstacle IS NOT NULL));
    listed := (SELECT string_agg(format('%s.%I', attrelid::regclass, attname), E'\n')
               FROM idgen_internal.root_columns(roots) WHERE attinhcount = 0);
    IF listed IS NOT NULL AND NOT allow_reorder THEN
        RAISE feature_not_supported USING
            MESSAGE = 'widening would move columns to the end of their tables', DETAIL = listed,
            HINT = 'That misplaces the values of an INSERT or COPY without a column list. To '
                   'accept it, pass allow_reorder => true.';
    END IF;
    listed := (SELECT string_agg(c, E'\n') FROM idgen_internal.likely_references(target) c);
    IF listed IS NOT NULL THEN
        RAISE NOTICE 'some columns look like references to %.%, but have no foreign key',
            table_name, quote_ident(target.attname)
            USING DETAIL = listed, HINT = 'They stay as they are. Widen each that holds this key.';
    END IF;
    IF roots = '[]' AND NOT EXISTS (SELECT FROM idgen_internal.widening_sequences(target, roots)
                                    WHERE is_narrow) THEN
        RETURN;
    END IF;

    RETURN QUERY
    WITH narrow AS MATERIALIZED (
        SELECT attrelid::regclass AS relation, attinhcount = 0 AS is_top, is_filled,
               idgen_internal.shadow_of(attrelid, attname) AS shadow
        FROM idgen_internal.root_columns(roots)
        LEFT JOIN idgen_internal.shadows() ON (relation, column_number) = (attrelid, attnum)),
    missing AS MATERIALIZED (
        SELECT t.*, relnamespace::regnamespace AS schema
        FROM ROWS FROM (jsonb_to_recordset(twins) AS (
                 kind text, relation regclass, twin name, is_ready boolean,
                 needs_validation boolean, statement text)) WITH ORDINALITY t
        JOIN pg_class c ON c.oid = relation),
    steps (stage, place, statement) AS (
        SELECT 1, 0, call || '''add shadows'')' FROM narrow WHERE is_filled IS NULL
        UNION
        SELECT 2, 0, call || '''fill'')' FROM narrow WHERE is_filled IS NOT TRUE
        UNION
        SELECT 3, 0, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, shadow)
        FROM narrow WHERE is_top AND is_filled IS NOT TRUE
        UNION
        -- A build that was stopped leaves an invalid index.
        SELECT 4, ordinality, format('DROP INDEX CONCURRENTLY IF EXISTS %s.%I', schema, twin)
        FROM missing WHERE kind = 'index' AND NOT is_ready
        UNION
        SELECT 5, ordinality, statement FROM missing WHERE kind = 'index'
        UNION
        SELECT 6, 0, call || '''add constraints'')'
        FROM missing WHERE kind <> 'index' AND is_ready IS NULL
        UNION
        SELECT 7, ordinality, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, twin)
        FROM missing WHERE needs_validation
        UNION
        SELECT 8, 0, format('ANALYZE %s', relation) FROM narrow WHERE is_top
        UNION
        SELECT 9, 0, call || '''swap'')'
        UNION
        SELECT 10, 0, format('ANALYZE %s', relation::regclass)
        FROM idgen_internal.dependents(roots) WHERE kind = 'statistics')
    SELECT statement || ';' FROM steps ORDER BY stage, place, statement COLLATE "C";
END
$$;
COMMENT ON FUNCTION idgen.widen IS
    'the statements that make a key and its references bigint while reads and writes go on';

-- A column whose foreign key was dropped in the meantime is found by its shadow's comment.
CREATE OR REPLACE FUNCTION idgen.widen_cancel(table_name regclass, column_name text) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target pg_attribute := idgen_internal.widening_target(table_name, column_name);
    addresses jsonb;
    drops text[];
    relations oid[];
BEGIN
    SELECT jsonb_agg(jsonb_build_object('classid', 'pg_class'::regclass::oid, 'objid', relid,
                                        'objsubid', attnum)),
           array_agg(format('DROP TRIGGER IF EXISTS %2$I ON %1$s; ALTER TABLE %1$s DROP %3$I',
                            relation::regclass, '~' || shadow, shadow))
               FILTER (WHERE relid = relation)
    INTO addresses, drops
    FROM idgen_internal.shadows(), idgen_internal.table_family(relation) relid, pg_attribute
    WHERE NOT is_inherited AND (attrelid, attname) = (relid, shadow)
      AND idgen_internal.owns(relation)
      AND (started_by = format('idgen.widen(%L, %L)', table_name, target.attname)
           OR (relation, column_number) IN (
               SELECT attrelid, attnum FROM idgen_internal.related_columns(target)));
    IF drops IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I is not being widened', table_name, target.attname),
            DETAIL = 'A widening cannot be undone after its swap.';
    END IF;
    relations := idgen_internal.widening_relations(addresses);
    -- The other twins go with their shadows.
    PERFORM idgen_internal.run_locked(relations, format(
        'SELECT idgen_internal.run_all(%L)',
        ARRAY(SELECT statement FROM idgen_internal.plan_dependents(addresses)
              WHERE kind = 'foreign key' AND role = 'drop' AND statement ~ 'idgen_wide_\w+"?$')
        || drops));
    DELETE FROM idgen_internal.backfills WHERE relation = ANY (relations);
END
$$;
COMMENT ON FUNCTION idgen.widen_cancel IS 'undo all that widen has done before its swap';

--
-- Taking over the stand-in's generators. An ordinary role may own its functions, so none is called.
--

-- once 1.0 {
DO $$
DECLARE
    old_schema oid := to_regnamespace('idgen_adopted');
    keeper regrole := (SELECT nspowner FROM pg_namespace WHERE nspname = 'idgen_standin');
    g record;
    options jsonb;
    past numeric;
    statement text;
BEGIN
    IF old_schema IS NULL THEN
        RETURN;
    END IF;
    FOR g IN
        SELECT p.oid::regprocedure AS name
        FROM pg_proc p JOIN pg_depend d ON (d.classid, d.objid) = ('pg_proc'::regclass, p.oid)
        WHERE deptype = 'e' AND prosrc ~ 'idgen_standin'
          AND proname IN (SELECT idgen_internal.standin_names())
    LOOP
        RAISE duplicate_function USING
            MESSAGE = format('function %s is no part of the stand-in for pg_idgen', g.name),
            HINT = 'Rename it.';
    END LOOP;

    FOR g IN
        SELECT oid::regclass AS counter, relowner,
               CASE WHEN relname ~ '^tag_' THEN 'segment' ELSE 'snowflake' END AS kind
        FROM pg_class WHERE relnamespace = old_schema AND relkind = 'S' ORDER BY oid
    LOOP
        EXECUTE format('ALTER SEQUENCE %s SET SCHEMA idgen', g.counter);
        -- The counter's owner wrote this, and has shown no right to name a source.
        options := obj_description(g.counter, 'pg_class')::jsonb - 'source';
        EXECUTE format('SELECT greatest(0, last_value - (NOT is_called)::int) FROM %s', g.counter)
            INTO past;
        IF g.kind = 'snowflake' THEN
            -- The first ID of the next tick, which marks any lead as intended.
            past := least(9223372036854775807,
                          ((past::bigint >> (options #>> '{fields,sequence}')::int) + 1::numeric)
                          * (1::bigint << (options #>> '{fields,time_at}')::int));
            IF keeper <> g.relowner THEN
                EXECUTE format('REVOKE UPDATE ON SEQUENCE %s FROM %s', g.counter, keeper);
            END IF;
        END IF;
        IF (g.kind, options ->> 'name') = ('snowflake', 'default') THEN
            IF NOT has_sequence_privilege('public', g.counter, 'USAGE') THEN
                REVOKE USAGE ON SEQUENCE idgen.snow_default FROM PUBLIC;
                FOR statement IN
                    SELECT format('GRANT USAGE ON SEQUENCE idgen.snow_default TO %s',
                                  grantee::regrole)
                    FROM pg_class, aclexplode(relacl)
                    WHERE oid = g.counter AND privilege_type = 'USAGE'
                LOOP
                    EXECUTE statement;
                END LOOP;
            END IF;
            EXECUTE format('DROP SEQUENCE %s', g.counter);
            PERFORM idgen_internal.advance('snowflake', 'default', past::bigint, true);
            CONTINUE;
        END IF;
        EXECUTE format('ALTER SEQUENCE %s RENAME TO %I', g.counter,
                       idgen.relation_name(g.kind, options ->> 'name'));
        -- Health would take a setval for a restore, but only that can mark a counter as used up.
        EXECUTE format('ALTER SEQUENCE %s INCREMENT 1 MINVALUE 0 NO MAXVALUE RESTART %s',
                       g.counter, least(past + 1, 9223372036854775807));
        PERFORM setval(g.counter, past::bigint) WHERE past = 9223372036854775807;
        EXECUTE format('COMMENT ON SEQUENCE %s IS NULL', g.counter);
        EXECUTE format('INSERT INTO idgen.%1$ss SELECT * FROM '
                       'jsonb_populate_record(NULL::idgen.%1$ss, $1)', g.kind)
            USING options || jsonb_build_object('biz_tag', options -> 'name',
                                                'generator', options -> 'name');
        PERFORM idgen_internal.stamp_counter(g.kind, options ->> 'name');
    END LOOP;

    FOR statement IN
        SELECT format('GRANT CREATE ON SCHEMA idgen TO %s',
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_namespace, aclexplode(nspacl) WHERE oid = old_schema AND privilege_type = 'CREATE'
    LOOP
        EXECUTE statement;
    END LOOP;
    DROP SCHEMA idgen_adopted;

    -- The functions that give ULIDs as uuid stay while something uses them, with what they call.
    FOR g IN
        SELECT p.oid::regprocedure AS name, proname FROM pg_proc p
        WHERE pronamespace = 'idgen_standin'::regnamespace ORDER BY proname !~ '^ulid', oid DESC
    LOOP
        CONTINUE WHEN g.proname IN ('fill', 'bound', 'millisecond') AND EXISTS (
            SELECT FROM pg_proc
            WHERE pronamespace = 'idgen_standin'::regnamespace AND proname ~ '^ulid');
        BEGIN
            EXECUTE format('DROP FUNCTION %s', g.name);
        EXCEPTION WHEN dependent_objects_still_exist THEN
            NULL;
        END;
    END LOOP;
    DROP TYPE idgen_standin.layout;
    IF NOT EXISTS (SELECT FROM pg_proc WHERE pronamespace = 'idgen_standin'::regnamespace) THEN
        DROP SCHEMA idgen_standin;
    END IF;
END
$$;
-- }
