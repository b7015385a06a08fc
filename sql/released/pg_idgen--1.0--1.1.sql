\echo Use "ALTER EXTENSION pg_idgen UPDATE" to load this file. \quit

-- A connection that loaded 1.0's library keeps it, and so does a server that preloads it.
DO $$
BEGIN
    CREATE FUNCTION idgen.probe() RETURNS trigger
        AS 'MODULE_PATHNAME', 'idgen_store_definition' LANGUAGE c;
    DROP FUNCTION idgen.probe();
EXCEPTION WHEN undefined_function THEN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'this connection has the library of pg_idgen 1.0 loaded',
        HINT = 'Restart the server, and run the update again.';
END
$$;

-- The trigger fills in the defaults, from the one table of each kind's options.
ALTER TABLE idgen.segments
    ALTER step DROP DEFAULT, ALTER start DROP DEFAULT, ALTER delta DROP DEFAULT,
    ALTER remainder DROP DEFAULT, ALTER max_step DROP DEFAULT, ALTER prefetch_at DROP DEFAULT,
    ALTER cache DROP DEFAULT;
ALTER TABLE idgen.snowflakes
    ALTER layout DROP DEFAULT, ALTER on_clock_rollback DROP DEFAULT, ALTER max_wait DROP DEFAULT,
    ALTER reserve_ahead DROP DEFAULT, ALTER spread DROP DEFAULT, ALTER cached DROP DEFAULT,
    ALTER ring_size DROP DEFAULT, ALTER refill_below DROP DEFAULT, ALTER refresh_after DROP DEFAULT;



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
CREATE SCHEMA idgen_standin;
GRANT USAGE ON SCHEMA idgen_standin TO PUBLIC;

--
-- UUIDs and ULIDs. The fraction of the millisecond follows the time, so IDs rise with the clock.
--

CREATE FUNCTION idgen_standin.microseconds(at timestamptz) RETURNS numeric
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN extract(epoch FROM at AT TIME ZONE 'UTC') * 1000000;

-- Days are added apart, since a float8 cannot hold every number of microseconds.
CREATE FUNCTION idgen_standin.instant(microseconds numeric) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (timestamp '1970-01-01' + div(microseconds, 86400000000)::float8 * interval '1 day'
            + mod(microseconds, 86400000000)::float8 * interval '1 us') AT TIME ZONE 'UTC';

-- In a template, which follows the millisecond, F and G stand for 3 and 4 hex digits of its
-- fraction, V for the variant and 62 random bits, and Q, R and S for 1, 3 and 16 random digits.
CREATE FUNCTION idgen_standin.fill(template text, at timestamptz) RETURNS uuid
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

CREATE FUNCTION idgen_standin.bound(at timestamptz, rest text) RETURNS uuid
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

CREATE FUNCTION idgen_standin.millisecond(id uuid) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN idgen_standin.instant(
        ('x'::text || left(encode(uuid_send(id), 'hex'), 12))::bit(48)::bigint * 1000::numeric);

CREATE FUNCTION idgen_standin.version(id uuid) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE get_byte(uuid_send(id), 8) >> 6 WHEN 2 THEN get_byte(uuid_send(id), 6) >> 4 END;

CREATE FUNCTION idgen_standin.reorder(id uuid, version int) RETURNS uuid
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
CREATE FUNCTION idgen_standin.new_v6() RETURNS uuid
    LANGUAGE plpgsql PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    stamp text := lpad(to_hex(
        idgen_standin.microseconds(clock_timestamp())::bigint * 10 + 122192928000000000), 15, '0');
    random bytea := uuid_send(gen_random_uuid());
BEGIN
    RETURN left(stamp, 12) || '6' || right(stamp, 3)
        || right(encode(set_bit(random, 80, 1), 'hex'), 16);
END $$;

CREATE FUNCTION idgen_standin.uuid_time(id uuid) RETURNS timestamptz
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

CREATE FUNCTION idgen_standin.require(holds boolean, problem text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF holds IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = problem;
    END IF;
END $$;

-- Each field has its width and its shift. The tick and the epoch are in microseconds.
CREATE TYPE idgen_standin.layout AS (
    rollbacks int, rollbacks_at int, time int, time_at int, datacenter int, datacenter_at int,
    worker int, worker_at int, sequence int, sequence_at int, names_worker boolean,
    tick bigint, epoch bigint);

CREATE FUNCTION idgen_standin.parse(layout text) RETURNS idgen_standin.layout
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

CREATE FUNCTION idgen_standin.ones(bits int) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN 9223372036854775807 >> (63 - bits);

CREATE FUNCTION idgen_standin.fitted(what text, value bigint, bits int) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF value NOT BETWEEN 0 AND idgen_standin.ones(bits) THEN
        RAISE numeric_value_out_of_range USING
            MESSAGE = format('%s %s does not fit the layout', what, value);
    END IF;
    RETURN value;
END $$;

CREATE FUNCTION idgen_standin.tick(at timestamptz, l idgen_standin.layout) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    elapsed numeric := idgen_standin.microseconds(at) - l.epoch;
BEGIN
    IF elapsed < 0 OR div(elapsed, l.tick) > idgen_standin.ones(l.time) THEN
        RAISE datetime_field_overflow USING MESSAGE = format('time %s does not fit the layout', at);
    END IF;
    RETURN div(elapsed, l.tick);
END $$;

CREATE FUNCTION idgen_standin.compose(
    tick bigint, node bigint, sequence bigint, l idgen_standin.layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (tick << (l).time_at)
         | (idgen_standin.fitted('node number', node, (l).datacenter + (l).worker)
            >> (l).worker << (l).datacenter_at)
         | ((node & idgen_standin.ones((l).worker)) << (l).worker_at)
         | (idgen_standin.fitted('sequence', sequence, (l).sequence) << (l).sequence_at);

CREATE FUNCTION idgen_standin.compose_at(
    at timestamptz, node bigint, sequence bigint, l idgen_standin.layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN idgen_standin.compose(idgen_standin.tick(at, l), node, sequence, l);

CREATE FUNCTION idgen_standin.last_at(at timestamptz, l idgen_standin.layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN idgen_standin.compose_at(at, idgen_standin.ones((l).datacenter + (l).worker),
                                    idgen_standin.ones((l).sequence), l);

CREATE FUNCTION idgen_standin.field(id bigint, bits int, shift int) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN bits > 0 THEN (id >> shift) & idgen_standin.ones(bits) END;

CREATE FUNCTION idgen_standin.created_at(id bigint, l idgen_standin.layout) RETURNS timestamptz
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

CREATE FUNCTION idgen_standin.counter_name(kind text, name text) RETURNS text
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

CREATE FUNCTION idgen_standin.counter(kind text, name text, missing_ok boolean = false)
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

CREATE FUNCTION idgen_standin.options(counter regclass) RETURNS jsonb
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

CREATE FUNCTION idgen_standin.node_id() RETURNS bigint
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

CREATE FUNCTION idgen_standin.remainder(options jsonb) RETURNS bigint
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE (options ->> 'remainder')::bigint WHEN -1 THEN idgen_standin.node_id()
                ELSE coalesce((options ->> 'remainder')::bigint, 0) END;
END $$;

-- Stores a generator's options, and moves it past an ID. ALTER SEQUENCE checks the owner, and keeps
-- draws out until the commit, so that none falls between reading the counter and setting it.
-- A new counter has the comment {}. One with no comment in sight may be in use, and is refused.
CREATE FUNCTION idgen_standin.define(kind text, name text, changes jsonb, past bigint)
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

CREATE FUNCTION idgen_standin.create_generator(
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

CREATE FUNCTION idgen_standin.alter_generator(kind text, name text, changes jsonb) RETURNS void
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

CREATE FUNCTION idgen_standin.drop_generator(kind text, name text, if_exists boolean, force boolean)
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

CREATE FUNCTION idgen_standin.set_right(kind text, name text, grantee text, may_draw boolean)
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

CREATE FUNCTION idgen_standin.next_of_tag(tag text) RETURNS bigint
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
CREATE FUNCTION idgen_standin.catch_up(generator text) RETURNS bigint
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

CREATE FUNCTION idgen_standin.id_of(stamp bigint, l idgen_standin.layout) RETURNS bigint
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN idgen_standin.compose(stamp >> l.sequence, coalesce(idgen_standin.node_id(), 0),
                                 stamp & idgen_standin.ones(l.sequence), l);
END $$;

CREATE FUNCTION idgen_standin.layout_of(counter regclass) RETURNS idgen_standin.layout
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN jsonb_populate_record(NULL::idgen_standin.layout,
                                 idgen_standin.options(counter) -> 'fields');

CREATE FUNCTION idgen_standin.next_snowflake(generator text) RETURNS bigint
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
    FROM regexp_matches(idgen_internal.standin(), 'CREATE OR REPLACE FUNCTION ([a-z0-9_]+)', 'g') m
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


-- UUIDs (RFC 9562)

CREATE OR REPLACE FUNCTION uuid_v1() RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v1' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v1() IS 'new version 1 UUID, with a random node';

CREATE OR REPLACE FUNCTION uuid_v4() RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v4' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v4() IS 'new version 4 (random) UUID';

CREATE OR REPLACE FUNCTION uuid_v6() RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v6' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v6() IS 'new version 6 UUID, above all earlier ones';

CREATE OR REPLACE FUNCTION uuid_v7() RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v7' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7() IS 'new version 7 UUID, above all earlier ones';

CREATE OR REPLACE FUNCTION uuid_v7_at(at timestamptz) RETURNS uuid
    AS 'MODULE_PATHNAME', 'idgen_uuid_v7_at' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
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

COMMENT ON TYPE ulid IS '128-bit identifier that sorts by time, written as 26 characters';

-- Making and reading ULIDs

CREATE OR REPLACE FUNCTION ulid() RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid() IS 'new ULID, above all earlier ones';

CREATE OR REPLACE FUNCTION ulid_random() RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_random' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_random() IS 'new ULID with all 80 bits after the time random';

CREATE OR REPLACE FUNCTION ulid_at(at timestamptz) RETURNS ulid
    AS 'MODULE_PATHNAME', 'idgen_ulid_at' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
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


CREATE OR REPLACE FUNCTION ulid_hash(ulid) RETURNS int
    AS 'uuid_hash' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_hash(ulid) IS 'hash';

CREATE OR REPLACE FUNCTION ulid_hash_extended(ulid, bigint) RETURNS bigint
    AS 'uuid_hash_extended' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_hash_extended(ulid, bigint) IS 'hash with a seed';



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
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_next(text) IS 'next ID of a segment tag';

CREATE OR REPLACE FUNCTION @extschema@.segment_nextval(sequence regclass) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.segment_nextval(regclass) IS
    'next value of an ordinary sequence, drawn as a segment tag''s is';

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


-- once 1.1 {
ALTER TABLE idgen.snowflakes ADD failover_gap interval;
-- }

CREATE OR REPLACE TRIGGER store BEFORE INSERT OR UPDATE ON idgen.snowflakes
    FOR EACH ROW EXECUTE FUNCTION idgen_internal.store_definition();
ALTER TABLE idgen.snowflakes ENABLE ALWAYS TRIGGER store;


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
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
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
    lineage     text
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
COMMENT ON FUNCTION idgen.format_id IS 'a number in a format such as INV-{YYYY}-{N:4}';

CREATE OR REPLACE FUNCTION idgen.luhn_valid(value text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'idgen_luhn_valid' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen.luhn_valid IS 'is the last digit the check digit of those before it?';

-- Users' dumps name the trigger functions here and in the next file, so they are not internal.
CREATE OR REPLACE FUNCTION idgen.series_raise_count() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_series_raise_count' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.series_raise_count IS
    'trigger of the table of a series: turns the owner''s INSERT into an advance';

CREATE OR REPLACE VIEW idgen.series_definitions AS
SELECT d.name, d.format, d.period, d.time_zone, d.start, d.description, e.counter AS counts
FROM idgen_internal.definitions(NULL::idgen.series) e, LATERAL (SELECT (e.definition).*) d;
COMMENT ON VIEW idgen.series_definitions IS
    'series in effect, with those whose rows a schema-only dump left out';

CREATE OR REPLACE FUNCTION idgen_internal.series_counts(
    name text, OUT scope text, OUT period_start date, OUT last_number bigint) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_series_counts' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen_internal.series_counts IS
    'the counts of a series, with this transaction''s draws';

CREATE OR REPLACE VIEW idgen.series_status AS
SELECT d.name, c.scope, nullif(c.period_start, '-infinity') AS period_start, c.last_number
FROM idgen.series_definitions d LEFT JOIN idgen_internal.series_counts(d.name) c ON true;
COMMENT ON VIEW idgen.series_status IS 'the last number of each series, scope and period';

-- once 1.1 {
GRANT SELECT ON idgen.series_definitions, idgen.series_status TO PUBLIC;
-- }

--
-- Columns that a series fills. src/kinds/series/attachment.h describes their triggers.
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
    'condition of a trigger of an attached column: keeps ON CONFLICT from changing the number';

CREATE OR REPLACE VIEW idgen_internal.series_attachments AS
SELECT convert_from(rtrim(t.tgargs, '\x00'), getdatabaseencoding()) COLLATE "C" AS name,
       t.tgrelid::regclass AS relation, a.attname AS column_name, t.tgname AS trigger_name,
       t.tgparentid <> 0 AS is_inherited
FROM pg_catalog.pg_trigger t
JOIN pg_catalog.pg_class c ON c.oid = t.tgrelid AND NOT pg_is_other_temp_schema(c.relnamespace)
LEFT JOIN pg_catalog.pg_trigger kept
    ON kept.tgrelid = t.tgrelid AND kept.tgname = t.tgname || '_kept'
LEFT JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (t.tgrelid, kept.tgattr[0])
WHERE t.tgfoid = 'idgen.series_fill()'::regprocedure AND t.tgnargs = 1 AND t.tgqual IS NULL;
COMMENT ON VIEW idgen_internal.series_attachments IS
    'attached columns; the column is null if it or its trigger was dropped';
-- once 1.1 {
GRANT SELECT ON idgen_internal.series_attachments TO PUBLIC;
-- }

CREATE OR REPLACE FUNCTION idgen_internal.series_check_attachment(
    name text, table_name regclass, column_name name, scope_column name, time_column name)
    RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_series_check_attachment' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_check_attachment IS
    'lock a table, and refuse columns that a series cannot use';

CREATE OR REPLACE FUNCTION @extschema@.series_attach(
    name text, table_name regclass, column_name name,
    scope_column name = NULL, time_column name = NULL) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables regclass[];
    taken text;
    stem text;
BEGIN
    PERFORM idgen_internal.series_check_attachment(
        name, table_name, column_name, scope_column, time_column);
    tables := table_name || ARRAY(SELECT relid FROM pg_partition_tree(table_name));
    SELECT format('column %s.%I is already attached to %s', a.relation, a.column_name,
                  idgen_internal.describe('series', a.name))
    INTO taken FROM idgen_internal.series_attachments a
    WHERE a.relation = ANY (tables) AND a.column_name = series_attach.column_name
    ORDER BY a.is_inherited;
    IF FOUND THEN
        RAISE duplicate_object USING MESSAGE = taken, HINT = 'Call series_detach() first.';
    END IF;

    -- Triggers fire in the order of their names, and this one should see the row as it is stored.
    FOR n IN 1..2147483647 LOOP
        stem := 'zz_series_' || n;
        EXIT WHEN NOT EXISTS (
            SELECT FROM pg_trigger WHERE tgrelid = ANY (tables::oid[])
            AND tgname::text IN (stem, stem || '_stored', stem || '_kept'));
    END LOOP;
    EXECUTE format(
        'CREATE TRIGGER %1$s BEFORE INSERT ON %2$s FOR EACH ROW %3$s; '
        'CREATE TRIGGER %1$s_stored AFTER INSERT ON %2$s FOR EACH ROW '
        '    WHEN (idgen.series_row_stored()) %3$s; '
        'CREATE TRIGGER %1$s_kept AFTER UPDATE OF %4$s ON %2$s FOR EACH ROW '
        '    WHEN (OLD.%5$I IS DISTINCT FROM NEW.%5$I AND idgen.series_row_renumbered()) %3$s',
        stem, table_name, format('EXECUTE FUNCTION idgen.series_fill(%L)', name),
        concat_ws(', ', quote_ident(column_name), quote_ident(scope_column),
                  quote_ident(time_column)),
        column_name);
END
$$;
COMMENT ON FUNCTION @extschema@.series_attach(text, regclass, name, name, name) IS
    'fill a column from a series, in each inserted row that leaves it null';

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

COMMENT ON FOREIGN DATA WRAPPER idgen_redis IS 'Redis as a source of ranges for segment tags';

CREATE OR REPLACE FUNCTION idgen_internal.postgres_validator(options text[], catalog oid)
    RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_postgres_validator' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.postgres_validator IS 'check the options of a hub';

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

CREATE OR REPLACE FUNCTION idgen.node_release(name text) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_node_release' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.node_release IS 'free the node number of a server that is gone for good';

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
    'trigger on the table of a masking key: a restored secret replaces the present one';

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
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE COST 10;
COMMENT ON FUNCTION @extschema@.short_code(text, text, bigint, text) IS
    'the short code of the next ID of a segment tag';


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
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN idgen_internal.owns(counter)
        OR (SELECT has_sequence_privilege(oid, 'UPDATE') FROM pg_catalog.pg_class
            WHERE oid = counter AND relkind = 'S' AND (relnamespace <> 'idgen'::regnamespace
                                                       OR oid = 'idgen.snow_default'::regclass))
           IS TRUE;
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
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    WITH RECURSIVE bases(id, typmod) AS (
        SELECT type_id, modifier
        UNION ALL
        SELECT t.typbasetype, t.typtypmod
        FROM bases JOIN pg_catalog.pg_type t ON t.oid = bases.id AND t.typtype = 'd')
    SELECT max(CASE id
        WHEN 'int2'::regtype THEN 32767
        WHEN 'int4'::regtype THEN 2147483647
        WHEN 'int8'::regtype THEN 9223372036854775807
        -- The modifier holds the precision, and the scale as an 11-bit signed number.
        WHEN 'numeric'::regtype THEN CASE WHEN typmod >= 4 THEN
            trunc(10::numeric ^ (((typmod - 4) >> 16) - (((typmod - 4) & 2047) # 1024) + 1024)) - 1
        END
        WHEN 'varchar'::regtype THEN
            CASE WHEN typmod - 4 BETWEEN 1 AND 18 THEN trunc(10::numeric ^ (typmod - 4)) - 1 END
        END)
    FROM bases;
END;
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
WHERE r.relkind IN ('r', 'p', 'f', 'v') AND NOT pg_is_other_temp_schema(r.relnamespace);
COMMENT ON VIEW idgen_internal.filled_columns IS
    'columns whose own default, or whose domain''s, draws from a generator';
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
-- Series after a load, a cutover or a failover
--

CREATE OR REPLACE FUNCTION idgen_internal.series_stored_numbers(
    table_name regclass, trigger_name name,
    OUT scope text, OUT period_start date, OUT number bigint) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_series_stored_numbers' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.series_stored_numbers IS
    'the numbers in an attached column of one table or partition; nulls for one it cannot read';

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
            FROM idgen_internal.series_stored_numbers(leaf, attached.trigger_name) n GROUP BY 1, 2;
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
        FROM (SELECT n.scope, n.period_start, max(n.number) AS number, sum(n.total) AS total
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
-- Moving generators forward after a load, a failover or a restore
--

-- One pass for all columns. The planner expects few rows of our functions, and would join them in
-- nested loops.
CREATE OR REPLACE FUNCTION idgen_internal.columns_to_resync()
    RETURNS TABLE (filled idgen_internal.filled_columns, tables oid[], delta bigint)
    LANGUAGE sql STABLE PARALLEL UNSAFE SET enable_nestloop = off SET jit = off
BEGIN ATOMIC
    WITH RECURSIVE everything AS MATERIALIZED (
        SELECT f AS filled, f.*, coalesce(id_expression, column_name) AS id,
               row_number() OVER () AS number
        FROM idgen_internal.filled_columns f),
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
        WHERE c.relispartition OR generators IS NULL OR kind || ' ' || name = ANY (generators)
        GROUP BY number)
    SELECT r.filled, m.tables, coalesce(d.delta, s.seqincrement)
    FROM roots r JOIN members m USING (number)
    LEFT JOIN idgen.segment_definitions d ON ('segment', d.biz_tag) = (r.kind, r.name)
    LEFT JOIN pg_catalog.pg_sequence s
        ON s.seqrelid = CASE r.kind WHEN 'sequence' THEN idgen.counter(r.kind, r.name) END
    ORDER BY r.kind, r.name COLLATE "C", r.relation::text COLLATE "C", r.column_name;
END;
COMMENT ON FUNCTION idgen_internal.columns_to_resync IS
    'each filled column, with the tables that hold its values and its generator''s delta';

CREATE OR REPLACE FUNCTION idgen_internal.highest_stored(
    filled idgen_internal.filled_columns, tables oid[], delta bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    id text := filled.id_expression;
    owner oid := (SELECT relowner FROM pg_class WHERE oid = filled.relation);
    counter regclass := idgen.counter(filled.kind, filled.name);
    highest bigint;
    stored bigint;
    believable numeric;
BEGIN
    -- Anybody can name a generator in a default, and store a value that would use it up.
    IF NOT has_sequence_privilege(owner, counter, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'its owner may not draw from %s', idgen_internal.describe(filled.kind, filled.name));
    END IF;
    IF filled.holds_id AND (SELECT typcategory <> 'N' FROM pg_type WHERE oid = filled.type_id) THEN
        id := format('substring(%s::text COLLATE "C" FROM ''^ *([0-9]{1,19}) *$'')::numeric', id);
    END IF;
    IF NOT filled.is_permuted THEN
        -- No ID is negative or beyond bigint. This form lets an index give the answer.
        RETURN (SELECT max(answer[1]) FROM idgen_internal.query_each(tables, format(
            'SELECT ARRAY[floor(max(%1$s)::numeric)::bigint] FROM source '
            'WHERE %1$s BETWEEN 0 AND %2$s',
            id, idgen_internal.highest_own_id(filled.kind, filled.relation))) answer);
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
    FROM idgen_internal.query_each(tables, format(
        'SELECT ARRAY[max(id)::bigint, count(id)] FROM (SELECT %s AS id FROM source OFFSET 0) ids',
        id)) answer;
    -- A code that the tag did not make, such as a vanity link, decodes to a random ID, and an
    -- advance past that could use up the tag. snowflake_advance() has a guard of its own.
    IF filled.kind IN ('segment', 'sequence') THEN
        SELECT max_id + (1000000 + 100 * stored::numeric) * delta INTO believable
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
COMMENT ON FUNCTION idgen_internal.highest_stored IS 'the highest ID in a column';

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

CREATE OR REPLACE FUNCTION idgen.resync()
    RETURNS TABLE (kind text, name text, table_name regclass, column_name name, past bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    entry record;
    filled idgen_internal.filled_columns;
    attached idgen_internal.series_attachments;
    failures text[] := '{}';
    first_state text;
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen.resync() in a read-only transaction';
    END IF;
    FOR entry IN SELECT * FROM idgen_internal.columns_to_resync() LOOP
        filled := entry.filled;
        kind := filled.kind;
        name := filled.name;
        table_name := filled.relation;
        column_name := filled.column_name;
        past := NULL;
        -- A view may show only some of the rows that its default has filled.
        IF filled.id_expression IS NULL
           OR (SELECT relkind = 'v' FROM pg_class WHERE oid = filled.relation) THEN
            RAISE WARNING 'cannot tell which IDs of % are in column %.%',
                idgen_internal.describe(kind, name), table_name, quote_ident(column_name)
                USING HINT = format('Find the highest, and pass it to %s_advance().', kind);
        ELSE
            BEGIN
                past := idgen_internal.highest_stored(filled, entry.tables, entry.delta);
                PERFORM idgen_internal.advance_past(kind, name, past);
            EXCEPTION WHEN OTHERS THEN
                first_state := coalesce(first_state, SQLSTATE);
                failures := failures || format('%s.%I: %s', table_name, column_name, SQLERRM);
            END;
        END IF;
        RETURN NEXT;
    END LOOP;

    FOR attached IN
        SELECT * FROM idgen_internal.series_attachments a WHERE NOT a.is_inherited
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
                   'generators with segment_advance() or snowflake_advance().'
                   || CASE WHEN attached.name IS NULL THEN ''
                           ELSE ' But this error has rolled back the advances of series.' END;
    END IF;
END
$$;
COMMENT ON FUNCTION idgen.resync IS
    'advance every generator past the values stored in the columns that it fills';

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
           array_agg(idgen_internal.describe(g.kind, g.name)) FILTER (WHERE t.exhausts)
    INTO kinds, names, pasts, exhausted
    FROM (SELECT * FROM idgen.generators WHERE generators.kind <> 'series' ORDER BY 1, 2) g,
         idgen_internal.skip_target(g.kind, g.name, ids, duration) t
    WHERE t.past IS NOT NULL;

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
-- Widening a column and those that refer to it, for convert_column
--

-- What would make ALTER TABLE ... TYPE fail, so that a dry run is refused as well.
CREATE OR REPLACE FUNCTION idgen_internal.widening_obstacle(target pg_attribute) RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT min(obstacle COLLATE "C") FROM (
        SELECT CASE WHEN (target).atttypid NOT IN ('int2'::regtype, 'int4'::regtype)
                    THEN format('Its type is %s.', (target).atttypid::regtype)
                    WHEN (target).attinhcount > 1 THEN 'It is inherited from several tables.'
                    WHEN reloftype <> 0 THEN 'It is in a typed table.' END
        FROM pg_catalog.pg_class WHERE oid = (target).attrelid
        UNION ALL
        SELECT 'It is in the partition key.' FROM pg_catalog.pg_depend
        WHERE classid = 'pg_class'::regclass AND deptype = 'i'
          AND (objid, objsubid) = ((target).attrelid, (target).attnum)
          AND (refobjid, refobjsubid) = ((target).attrelid, 0)
        UNION ALL
        -- The server would rebuild the parent's index without dropping this key first.
        SELECT format('Foreign key %I of %s refers to this partition alone.',
                      conname, conrelid::regclass)
        FROM pg_catalog.pg_constraint JOIN pg_catalog.pg_inherits ON inhrelid = conindid
        WHERE contype = 'f' AND conparentid = 0 AND confrelid = (target).attrelid
          AND (target).attnum = ANY (confkey)
        UNION ALL
        SELECT format('It is used by %s.', pg_describe_object(classid, objid, objsubid))
        FROM pg_catalog.pg_depend
        WHERE refclassid = 'pg_class'::regclass
          AND (refobjid, refobjsubid) = ((target).attrelid, (target).attnum)
          AND (classid IN ('pg_rewrite'::regclass, 'pg_trigger'::regclass, 'pg_policy'::regclass,
                           'pg_proc'::regclass, 'pg_publication_rel'::regclass)
               -- A generated column depends on it directly in 14, and by its expression from 15 on.
               OR classid = 'pg_class'::regclass AND objsubid > 0
               OR classid = 'pg_attrdef'::regclass AND deptype = 'n')
        UNION ALL
        SELECT format('Its table''s row type is used by %s.',
                      pg_describe_object(d.classid, d.objid, d.objsubid))
        FROM pg_catalog.pg_type t
        JOIN pg_catalog.pg_depend d
            ON d.refclassid = 'pg_type'::regclass AND d.refobjid IN (t.oid, t.typarray)
        JOIN pg_catalog.pg_class c ON d.classid = 'pg_class'::regclass AND c.oid = d.objid
        WHERE t.typrelid = (target).attrelid AND c.relkind IN ('r', 'p', 'm')) found(obstacle);
END;
COMMENT ON FUNCTION idgen_internal.widening_obstacle IS 'why a column cannot become bigint';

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

CREATE OR REPLACE FUNCTION idgen_internal.plan_widening(
    target pg_attribute, needed numeric, warn boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    narrow record;
BEGIN
    FOR narrow IN
        SELECT a.attrelid::regclass AS relation, a.attname,
               idgen_internal.widening_obstacle(a) AS obstacle
        FROM idgen_internal.narrow_columns(target, needed) a ORDER BY a.attrelid, a.attnum
    LOOP
        IF NOT idgen_internal.owns(narrow.relation) THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('must be owner of table %s', narrow.relation),
                DETAIL = format('Its column %I has to be widened.', narrow.attname);
        ELSIF narrow.obstacle IS NOT NULL THEN
            RAISE feature_not_supported USING DETAIL = narrow.obstacle, MESSAGE =
                format('cannot widen column %s.%I to bigint', narrow.relation, narrow.attname);
        END IF;
    END LOOP;

    FOR narrow IN
        SELECT DISTINCT c.oid::regclass AS relation
        FROM idgen_internal.narrow_columns(target, needed) a JOIN pg_class c ON c.oid = a.attrelid
        WHERE warn AND c.relkind = 'r' ORDER BY 1
    LOOP
        RAISE WARNING 'table % would be rewritten', narrow.relation
            USING DETAIL = 'Nobody can read or write it until the transaction ends.';
    END LOOP;

    -- One statement for each table, so that it is rewritten once. It reaches the children too.
    RETURN QUERY
    SELECT format('ALTER TABLE %s %s', a.attrelid::regclass, string_agg(
                      format('ALTER COLUMN %I TYPE bigint', a.attname), ', ' ORDER BY a.attnum))
    FROM idgen_internal.narrow_columns(target, needed) a WHERE a.attinhcount = 0
    GROUP BY a.attrelid ORDER BY a.attrelid <> target.attrelid, a.attrelid;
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
    target pg_attribute, sequence regclass, own_default text)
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
          AND idgen_internal.is_citus_table((target).attrelid::regclass)
        UNION ALL
        SELECT format('Its identity''s sequence is used by %s.',
                      pg_describe_object(classid, objid, objsubid))
        FROM pg_depend WHERE (target).attidentity <> ''
          AND (refclassid, refobjid, deptype) = ('pg_class'::regclass, sequence, 'n')
        UNION ALL
        SELECT format('Keeping its identity''s sequence needs CREATE on schema %s.',
                      relnamespace::regnamespace)
        FROM pg_class WHERE (target).attidentity <> '' AND oid = sequence
          AND NOT has_schema_privilege(relnamespace, 'CREATE')) found(obstacle);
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

    obstacle := idgen_internal.sequence_obstacle(target, sequence, own_default);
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

-- DROP IDENTITY takes the sequence with it, so leave a copy, such as a serial column has. It gets
-- the original's grants, and not those of the caller's default privileges.
CREATE OR REPLACE FUNCTION idgen_internal.plan_drop_identity(
    target pg_attribute, sequence regclass, last_value bigint, is_called boolean) RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT statement
    FROM pg_catalog.pg_sequence s JOIN pg_catalog.pg_class c ON c.oid = s.seqrelid, unnest(ARRAY[
        format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY',
               (target).attrelid::regclass, (target).attname),
        format('CREATE %sSEQUENCE %s AS %s INCREMENT %s MINVALUE %s MAXVALUE %s '
               'START %s CACHE %s%s',
               CASE c.relpersistence WHEN 'u' THEN 'UNLOGGED ' WHEN 't' THEN 'TEMP ' END,
               sequence, seqtypid::regtype, seqincrement, seqmin, seqmax, seqstart, seqcache,
               CASE WHEN seqcycle THEN ' CYCLE' END),
        format('SELECT pg_catalog.setval(%L, %s, %s)', sequence, last_value, is_called::text),
        format('ALTER SEQUENCE %s OWNER TO %I', sequence, pg_get_userbyid(c.relowner)),
        format('ALTER SEQUENCE %s OWNED BY %s.%I',
               sequence, (target).attrelid::regclass, (target).attname),
        format('COMMENT ON SEQUENCE %s IS ', sequence)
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
    WHERE s.seqrelid = sequence AND statement IS NOT NULL ORDER BY place;
END;
COMMENT ON FUNCTION idgen_internal.plan_drop_identity IS
    'statements that leave an identity column with an unused copy of its sequence';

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
-- Moving a serial or identity column to a generator
--
-- The work is planned as a list of statements, and then run, so a dry run shows just what runs.
--

CREATE OR REPLACE FUNCTION idgen_internal.warn_of_conversion(
    target pg_attribute, kind text, sequence regclass) RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    others text := (
        SELECT string_agg(format('%s.%I', adrelid::regclass, attname), ', ' ORDER BY adrelid, adnum)
        FROM pg_depend JOIN pg_attrdef d ON d.oid = objid
        JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
        WHERE classid = 'pg_attrdef'::regclass
          AND (refclassid, refobjid) = ('pg_class'::regclass, sequence)
          AND NOT (attname = target.attname
                   AND adrelid IN (SELECT idgen_internal.table_family(target.attrelid::regclass))));
BEGIN
    IF kind = 'sequence' THEN
        RAISE WARNING 'inserts into % will no longer set currval() and lastval()',
            target.attrelid::regclass USING HINT = 'Read the new ID with RETURNING.';
    ELSIF others IS NOT NULL THEN
        RAISE WARNING 'sequence % also fills %', sequence, others USING HINT =
            'If values must differ across them, convert all to one generator in one transaction.';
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

    IF target.attidentity <> '' THEN
        RETURN QUERY SELECT idgen_internal.plan_drop_identity(target, sequence, state.last_value,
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
    PERFORM idgen_internal.warn_of_conversion(target, 'sequence', sequence);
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
    IF counter IS NULL THEN
        RETURN QUERY SELECT idgen_internal.plan_new_tag(
            target, name, past, greatest(options.seqincrement, 1), state.last_value);
        next_id := idgen_internal.next_in_step(past, greatest(options.seqincrement, 1),
                                               state.last_value);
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
        SELECT idgen_internal.plan_drop_identity(target, sequence, state.last_value,
                                                 state.is_called);
    END IF;
    -- A tag leaves an integer column as it is until 80% of it is used. A smallint is too small for
    -- the IDs that restarts skip.
    IF kind = 'segment' THEN
        needed := greatest(past, (idgen_internal.segment_state(name)).max_id, 32767) * 1.25;
    END IF;
    IF idgen_internal.highest_of_type(target.atttypid, -1) < least(needed, 9223372036854775807) THEN
        RETURN QUERY SELECT idgen_internal.plan_citus_widening(target);
    END IF;
    RETURN QUERY SELECT idgen_internal.plan_widening(target, needed, warn);
    PERFORM idgen_internal.require_place(
        target, next_id, idgen_internal.usual_value(options, state.last_value, state.is_called));
    RETURN NEXT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s.%s(%L::text)',
        target.attrelid::regclass, target.attname, '@extschema@',
        CASE kind WHEN 'segment' THEN 'segment_next' ELSE 'snowflake_nextval' END, name);
    -- Last, since a rollback does not undo it.
    RETURN QUERY SELECT unnest(advance);
    PERFORM idgen_internal.warn_of_conversion(target, kind, sequence);
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_conversion IS 'the statements of convert_column';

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
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    -- Until the commit, nobody may store a value above the highest that the plan has seen.
    locking text := format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', table_name);
    target pg_attribute;
    sequence regclass;
    statement text;
BEGIN
    PERFORM idgen_internal.require_arguments(jsonb_build_object(
        'table_name', table_name, 'column_name', column_name, 'kind', kind, 'dry_run', dry_run));
    kind := lower(btrim(kind) COLLATE "C");
    IF kind NOT IN ('sequence', 'segment', 'snowflake') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('unknown kind of generator: "%s"', idgen_internal.shorten(kind)),
            HINT = 'The kinds are sequence, segment and snowflake.';
    ELSIF kind = 'sequence' AND generator IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'kind sequence takes no generator',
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
    target := idgen_internal.convertible_column(table_name, column_name);

    IF kind = 'snowflake' THEN
        generator := coalesce(generator, 'default');
        PERFORM @extschema@.snowflake_layout(generator);  -- refuses one that does not exist
    END IF;
    sequence := (idgen_internal.column_sequence(target)).sequence;
    PERFORM idgen_internal.require_unchanged(target, sequence);
    RETURN NEXT locking || ';';

    -- The copy of an identity's sequence must miss no nextval(). LOCK takes no sequence, so this
    -- statement, which changes nothing, stands in for it.
    IF target.attidentity <> '' THEN
        SELECT format('ALTER SEQUENCE %s OWNER TO %I', sequence, pg_get_userbyid(relowner))
        INTO locking FROM pg_class WHERE oid = sequence;
        IF NOT dry_run THEN
            EXECUTE locking;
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
        WHERE kind <> 'sequence')
    LOOP
        IF NOT dry_run THEN
            EXECUTE statement;
        END IF;
        RETURN NEXT statement || ';';
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.convert_column IS
    'move a serial or identity column to segments or Snowflake; returns the statements';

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
    SELECT CASE WHEN share_used < 1 THEN 'warning' ELSE 'error' END,
           idgen_internal.describe(kind, biz_tag),
           format('it has used %s%% of its range', floor(100 * share_used)),
           CASE kind WHEN 'segment'
                THEN 'Raise max_value with segment_alter(), or move to another tag.'
                ELSE 'Give it and its columns a wider type, or raise its MAXVALUE.' END
    FROM tags WHERE share_used > 0.8
    UNION ALL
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
                WHEN fault = 'does not exist'
                    THEN format('Create it with %s_create(), and run idgen.resync().', kind)
                WHEN kind = 'series' THEN 'Restore its row in idgen.series, or insert one.'
                ELSE format('Restore its row in idgen.%ss, or insert one.', kind) END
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
        SELECT s.* FROM idgen_internal.failover_states(false) s,
                        idgen_internal.require_to_advance(s.kind, s.name, s.counter)
        WHERE s.can_skip ORDER BY s.kind, s.name COLLATE "C"
    LOOP
        kind := generator.kind;
        name := generator.name;
        past := idgen_internal.skip_gap(kind, name, generator.is_due);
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
    FROM idgen_internal.failover_states(false) s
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
    entry jsonb, counter regclass, layout text) RETURNS bigint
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
    IF entry ->> 'kind' = 'sequence' THEN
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
              AND n.nspname <> 'idgen' AND c.relpersistence <> 't')
        SELECT e ->> 'kind' AS kind, e ->> 'name' AS name, g.counter,
               idgen_internal.checked_position(e, g.counter, d.layout) AS past
        FROM jsonb_array_elements(positions) e
        LEFT JOIN targets g ON (g.kind, g.name) = (e ->> 'kind', e ->> 'name')
        LEFT JOIN idgen.snowflake_definitions d ON d.counter = g.counter
        ORDER BY 1, e ->> 'name' COLLATE "C", 4
    LOOP
        IF move.counter IS NULL THEN
            missing := missing || format('%s "%s"', move.kind, idgen_internal.shorten(move.name));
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
           'it has reserved more than its gap beyond what a standby has confirmed',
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
                      WHEN 'no skip' THEN 'WAL may have been lost while skipping was off' END,
                  min(object COLLATE "C"),
                  CASE WHEN count(*) > 1 THEN format(' and %s more', count(*) - 1) END),
           CASE doubt WHEN 'no skip'
           THEN 'Run idgen.skip_gaps() or idgen.skip_ahead(), and then idgen.acknowledge().'
           ELSE 'If the original went on, run idgen.import_positions() with its positions, or else '
                'idgen.skip_gaps(). If it still runs, give this one another idgen.node_id. '
                'Then run idgen.acknowledge().' END
    FROM states, unnest(doubts) doubt GROUP BY doubt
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
           'Publish a list of tables or schemas that leaves idgen out.'
    FROM sent, idgen.key_of_table(relation) k WHERE k.name IS NOT NULL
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
    WHERE NOT a.is_inherited AND (d.name IS NULL OR a.column_name IS NULL);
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
-- Columns and databases that their generators outgrow, in idgen.health
--

CREATE OR REPLACE FUNCTION idgen_internal.id_at(layout text, expires_at timestamptz, at timestamptz)
    RETURNS bigint
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN @extschema@.snowflake_max(
        least(greatest(at, @extschema@.snowflake_timestamp(0::bigint, layout)),
              expires_at - interval '1 microsecond'), layout);
COMMENT ON FUNCTION idgen_internal.id_at IS 'the highest Snowflake ID that the clock gives by then';

CREATE OR REPLACE FUNCTION idgen_internal.check_columns() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH filled AS MATERIALIZED (
        SELECT f.*, format('column %s.%I', relation, column_name) AS object,
               idgen_internal.describe(kind, name) AS generator,
               idgen_internal.highest_that_fits(f) AS highest,
               CASE WHEN holds_id THEN 'Widen the column, and those that refer to it, to bigint.'
                    ELSE 'Give its default longer codes or more bits.' END AS remedy
        FROM idgen_internal.filled_columns f),
    unlocked AS MATERIALIZED (
        SELECT kind, name FROM idgen.generators
        WHERE (kind, name) IN (SELECT kind, name FROM filled)
          AND counter NOT IN (SELECT idgen_internal.locked_counters())),
    -- Every later ID will be above "passed".
    positions AS MATERIALIZED (
        SELECT kind, name, s.last_id AS passed, s.max_id, NULL::bigint AS in_two_years
        FROM unlocked, idgen_internal.segment_state(name, kind) s WHERE kind <> 'snowflake'
        UNION ALL
        SELECT kind, name,
               greatest(s.mark, idgen_internal.id_at(d.layout, s.expires_at, clock_timestamp())),
               s.mark,
               idgen_internal.id_at(d.layout, s.expires_at, clock_timestamp() + '2 years')
        FROM idgen.snowflake_definitions d
        JOIN unlocked ON (kind, name) = ('snowflake', d.generator),
             idgen_internal.snowflake_state(d) s),
    columns AS MATERIALIZED (SELECT * FROM filled JOIN positions USING (kind, name))
    SELECT 'error', object, 'its default makes masks or codes that are too long for it',
           'Widen the column, or give its default shorter codes or fewer bits.'
    FROM filled WHERE capacity = 0
    UNION ALL
    SELECT CASE WHEN max_id < highest THEN 'warning' ELSE 'error' END, object,
           format('%s has reserved %s%% of the IDs that fit it', generator,
                  floor(least(100 * max_id::float8 / highest, 100))), remedy
    -- The tag's own row covers a column that is as wide as the tag.
    FROM columns WHERE kind <> 'snowflake' AND capacity > 0 AND max_id > 0.8 * highest
    UNION ALL
    SELECT CASE WHEN passed < highest THEN 'warning' ELSE 'error' END, object,
           format('the IDs of %s %s', generator, CASE WHEN passed < highest
                  THEN 'will outgrow it within two years' ELSE 'are too large for it' END), remedy
    FROM columns WHERE kind = 'snowflake' AND capacity > 0
                   AND greatest(passed, in_two_years) >= highest
    UNION ALL
    -- Frameworks set the sequence that a column owns after they load rows with their IDs.
    SELECT 'warning', object,
           format('its old sequence %s was set to %s, above %s, so IDs may repeat',
                  s.oid::regclass, old.max_id, generator),
           format('Run %s_advance(%L, %s). A column of kind ''sequence'' follows its sequence.',
                  kind, name, old.max_id)
    FROM columns c
    JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attname) = (c.relation, c.column_name)
    JOIN pg_catalog.pg_depend d ON (d.refobjid, d.refobjsubid) = (a.attrelid, a.attnum)
    JOIN pg_catalog.pg_class s ON s.oid = d.objid AND s.relkind = 'S',
    LATERAL (SELECT CASE WHEN s.oid NOT IN (SELECT idgen_internal.locked_counters()) THEN
        (idgen_internal.segment_state(idgen_internal.sequence_name(s.oid), 'sequence')).max_id
        END OFFSET 0) old(max_id)
    WHERE (d.classid, d.refclassid, d.deptype) = ('pg_class'::regclass, 'pg_class'::regclass, 'a')
      AND kind <> 'sequence' AND holds_id AND c.max_id IS NOT NULL
      AND old.max_id > greatest(passed, 0);
END;
COMMENT ON FUNCTION idgen_internal.check_columns IS 'a part of idgen.health';

-- pg_dump locks every counter and table in one transaction.
CREATE OR REPLACE FUNCTION idgen_internal.check_size() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'warning', format('database %I', current_database()),
           format('it has %s generators, and pg_dump can fail beyond %s', generators, locks),
           'For a number per tenant or per day, use one series in place of many tags. '
           'Or raise max_locks_per_transaction.'
    FROM (SELECT count(*) FROM pg_catalog.pg_class
          WHERE relnamespace = 'idgen'::regnamespace AND relkind = 'S') counted(generators),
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

CREATE OR REPLACE FUNCTION idgen_internal.check_citus() RETURNS SETOF idgen_internal.finding
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET citus.node_connection_timeout = 5000 AS $$
DECLARE
    own jsonb;
BEGIN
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

-- All that uses the type ulid, or a column or view that has to be made again for it. The action is
-- null for what eject cannot rewrite, and "none" for what PostgreSQL rewrites or drops by itself.
CREATE OR REPLACE FUNCTION idgen_internal.ulid_users()
    RETURNS TABLE (classid oid, objid oid, objsubid int, depth int, action text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE members AS MATERIALIZED (SELECT * FROM idgen_internal.eject_members()),
    found (classid, objid, objsubid, depth) AS (
        SELECT classid, objid, 0, 0 FROM members WHERE fate = 'ulid'
        UNION
        -- A view stands for its rule and columns, and a generated column for its expression.
        SELECT CASE WHEN coalesce(v.oid, a.attrelid) IS NULL THEN d.classid
                    ELSE 'pg_class'::regclass::oid END,
               coalesce(v.oid, a.attrelid, d.objid),
               CASE WHEN v.oid IS NULL THEN coalesce(a.attnum, d.objsubid) ELSE 0 END, f.depth + 1
        FROM found f
        JOIN pg_depend d ON (d.refclassid, d.refobjid) = (f.classid, f.objid)
                        AND f.objsubid IN (0, d.refobjsubid)
        LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid) AND r.ev_type = '1'
        LEFT JOIN pg_class v ON v.relkind = 'v' AND v.oid = coalesce(
            r.ev_class, CASE d.classid WHEN 'pg_class'::regclass THEN d.objid END)
        LEFT JOIN pg_attrdef e ON (e.tableoid, e.oid) = (d.classid, d.objid)
        LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (e.adrelid, e.adnum)
                                AND a.attgenerated <> ''
        WHERE (d.classid, d.objid) NOT IN (SELECT classid, objid FROM members) AND f.depth < 100
          AND (coalesce(v.oid, a.attrelid), coalesce(a.attnum, 0))
              IS DISTINCT FROM (f.objid, f.objsubid)),
    users AS (
        SELECT classid, objid, objsubid, max(depth) AS depth, min(depth) = 1 AS is_direct
        FROM found WHERE depth > 0 GROUP BY 1, 2, 3)
    SELECT u.classid, u.objid, u.objsubid, u.depth, CASE
        WHEN c.relkind = 'v' THEN 'view'
        WHEN c.relkind IN ('r', 'p', 'f') AND u.objsubid > 0 THEN CASE
            WHEN EXISTS (SELECT FROM pg_partitioned_table
                         WHERE partrelid = c.oid AND u.objsubid = ANY (partattrs)) THEN NULL
            WHEN a.attinhcount > 0 THEN 'none'
            WHEN a.attgenerated <> '' THEN 'generated'
            WHEN a.atttypid IN (SELECT objid FROM members) THEN 'column' END
        WHEN c.relkind IN ('i', 'I') THEN CASE
            WHEN u.objsubid > 0 OR c.relispartition OR EXISTS (
                SELECT FROM pg_constraint WHERE conindid = c.oid AND contype <> 'f') THEN 'none'
            ELSE 'index' END
        WHEN k.conrelid <> 0 THEN CASE
            WHEN k.coninhcount > 0 OR k.conparentid <> 0 OR k.contype = 'n' THEN 'none'
            WHEN k.contype <> 't' THEN 'constraint' END
        WHEN u.classid = 'pg_attrdef'::regclass THEN 'default'
        WHEN EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid) = (u.classid, u.objid)
                                               AND d.deptype = 'i' AND u.objsubid = 0) THEN 'none'
        END
    FROM users u
    LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (u.classid, u.objid)
    LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, u.objsubid)
    LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (u.classid, u.objid)
$$;
COMMENT ON FUNCTION idgen_internal.ulid_users IS 'what must change when ulid becomes uuid';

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

CREATE OR REPLACE FUNCTION idgen_internal.plan_attributes(relation regclass, only_column int)
    RETURNS SETOF text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH parts (number, name, acl) AS (
        SELECT 0, NULL, coalesce(relacl, acldefault('r', relowner)) FROM pg_class
        WHERE oid = relation AND only_column = 0
        UNION ALL
        SELECT attnum, quote_ident(attname), attacl FROM pg_attribute
        WHERE attrelid = relation AND attnum > 0 AND only_column IN (0, attnum))
    SELECT format('GRANT %s%s ON %s TO %s%s', privilege_type, ' (' || name || ')', relation,
                  CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                  CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
    FROM parts, aclexplode(acl)
    UNION ALL
    SELECT format('COMMENT ON %s %s%s IS %L', CASE number WHEN 0 THEN 'VIEW' ELSE 'COLUMN' END,
                  relation, '.' || name, description)
    FROM parts JOIN pg_description
        ON (classoid, objoid, objsubid) = ('pg_class'::regclass, relation, number)
$$;
COMMENT ON FUNCTION idgen_internal.plan_attributes IS 'grants and comments of a view or a column';

-- Definitions are printed, and later read, with the extension's schema on the path. So their
-- operators and functions have no schema, and will mean those of uuid. Only built-in functions with
-- exactly the declared types are called meanwhile, which no overload there can match better.
-- The other settings print constants so that they read back the same, and ulid without quotes.
CREATE OR REPLACE FUNCTION idgen_internal.printed(action text, object oid) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, @extschema@, pg_temp
    SET datestyle = iso SET intervalstyle = postgres SET extra_float_digits = 3
    SET quote_all_identifiers = off
    RETURN idgen_internal.with_uuid(CASE action
        WHEN 'view' THEN rtrim(pg_get_viewdef(object), ';')
        WHEN 'index' THEN pg_get_indexdef(object)
        WHEN 'constraint' THEN pg_get_constraintdef(object)
        ELSE (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE oid = object) END);
COMMENT ON FUNCTION idgen_internal.printed IS 'an object''s definition, for uuid';

-- Negative stages drop, and positive ones make again.
CREATE OR REPLACE FUNCTION idgen_internal.plan_ulids() RETURNS TABLE (stage int, statement text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH users AS MATERIALIZED (SELECT * FROM idgen_internal.ulid_users()),
    plans (object, drop_stage, drops, make_stage, makes) AS (
        SELECT objid, -1000 - depth, format('DROP VIEW %s', objid::regclass), 1000 + depth,
               ARRAY[format('CREATE VIEW %s%s AS %s', objid::regclass,
                            ' WITH (' || array_to_string(reloptions, ', ') || ')',
                            idgen_internal.printed(action, objid)),
                     format('ALTER VIEW %s OWNER TO %s', objid::regclass, relowner::regrole)]
               -- The caller's default privileges must not reach the new view.
               || ARRAY(SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', objid::regclass,
                            CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
                        FROM pg_default_acl, aclexplode(defaclacl) WHERE defaclobjtype = 'r')
               || ARRAY(SELECT idgen_internal.plan_attributes(objid, 0))
        FROM users JOIN pg_class c ON c.oid = objid WHERE action = 'view'
        UNION ALL
        SELECT objid, CASE contype WHEN 'f' THEN -6 ELSE -5 END,
               format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
               CASE contype WHEN 'f' THEN 6 ELSE 4 END,
               ARRAY[format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname,
                            idgen_internal.printed(action, objid)),
                     format('COMMENT ON CONSTRAINT %I ON %s IS ', conname, conrelid::regclass)
                     || quote_literal(obj_description(objid, 'pg_constraint'))]
        FROM users JOIN pg_constraint k ON k.oid = objid WHERE action = 'constraint'
        UNION ALL
        SELECT objid, -4, format('DROP INDEX %s', objid::regclass), 4,
               ARRAY[regexp_replace(idgen_internal.printed(action, objid), ' ON ONLY ', ' ON '),
                     format('COMMENT ON INDEX %s IS ', objid::regclass)
                     || quote_literal(obj_description(objid, 'pg_class'))]
        FROM users WHERE action = 'index'
        UNION ALL
        SELECT indexrelid, NULL, NULL, 5,
               ARRAY[CASE WHEN indisreplident THEN format(
                         'ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', indrelid::regclass,
                         relname) END,
                     CASE WHEN indisclustered THEN format(
                         'ALTER TABLE %s CLUSTER ON %I', indrelid::regclass, relname) END]
        FROM users JOIN pg_index ON indexrelid = objid JOIN pg_class c ON c.oid = objid
        WHERE classid = 'pg_class'::regclass AND objsubid = 0
        UNION ALL
        SELECT objid, -3, target || ' DROP DEFAULT', 2000,
               ARRAY[target || ' SET DEFAULT ' || idgen_internal.printed(action, objid)]
        FROM users JOIN pg_attrdef e ON e.oid = objid
        JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum),
        format('ALTER TABLE ONLY %s ALTER COLUMN %I', adrelid::regclass, attname) target
        WHERE action = 'default'
        UNION ALL
        SELECT objid, -2, CASE action WHEN 'generated' THEN
                   format('ALTER TABLE %s DROP COLUMN %I', objid::regclass, attname) END,
               CASE action WHEN 'column' THEN 1 ELSE 2 END, CASE action
               WHEN 'column' THEN ARRAY[format('ALTER TABLE %s ALTER COLUMN %I TYPE %s',
                                               objid::regclass, attname, type)]
               ELSE format('ALTER TABLE %s ADD COLUMN %I %s%s GENERATED ALWAYS AS (%s) %s%s',
                           objid::regclass, attname, type,
                           ' COLLATE ' || nullif(attcollation, 0)::regcollation,
                           idgen_internal.printed(action, e.oid),
                           CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END,
                           CASE WHEN attnotnull THEN ' NOT NULL' END)
                    || ARRAY(SELECT idgen_internal.plan_attributes(objid, attnum)) END
        FROM users JOIN pg_attribute ON (attrelid, attnum) = (objid, objsubid)
        LEFT JOIN pg_attrdef e ON (adrelid, adnum) = (attrelid, attnum),
        LATERAL (SELECT CASE atttypid WHEN '@extschema@.ulid'::regtype THEN 'uuid'
                                      WHEN '@extschema@.ulid[]'::regtype THEN 'uuid[]'
                                      ELSE format_type(atttypid, atttypmod) END) t (type)
        WHERE action IN ('column', 'generated'))
    SELECT stage, statement
    FROM plans, LATERAL (SELECT drop_stage, drops, 0
                         UNION ALL
                         SELECT make_stage, * FROM unnest(makes) WITH ORDINALITY
                        ) s (stage, statement, n)
    WHERE statement IS NOT NULL ORDER BY stage, object, makes[1], n
$$;
COMMENT ON FUNCTION idgen_internal.plan_ulids IS 'the statements that turn ulid into uuid';

--
-- Leaving the extension for the stand-in
--
-- The stand-in's functions replace ours in place, so what uses them needs no change. All of it is
-- transactional, and a failure at any point leaves the database as it was.
--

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
               '[''"])\w|::\s*(\w+\.)?ulid\M' AS pattern
        FROM members JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid)
        WHERE fate = 'lost'
          AND pronamespace NOT IN ('idgen'::regnamespace, 'idgen_internal'::regnamespace))
    SELECT format('%s uses %s', pg_describe_object(d.classid, d.objid, d.objsubid),
                  pg_describe_object(m.classid, m.objid, 0))
    FROM members m JOIN pg_depend d ON (d.refclassid, d.refobjid) = (m.classid, m.objid)
    WHERE m.fate = 'lost' AND (d.classid, d.objid) NOT IN (SELECT classid, objid FROM members)
    UNION
    SELECT format('%s depends on type ulid', pg_describe_object(classid, objid, objsubid))
    FROM idgen_internal.ulid_users() WHERE action IS NULL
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
        IF state.is_due THEN
            PERFORM idgen_internal.skip_gap(kind, name, true);
        END IF;
        RETURN;
    END IF;
    EXECUTE format('SELECT to_jsonb(d) - ''{counter,biz_tag,generator}''::text[] '
                   'FROM idgen.%s_definitions d WHERE counter = $1', kind)
        INTO STRICT options USING counter;
    EXECUTE format('COMMENT ON SEQUENCE %s IS ''{}''', counter);
    EXECUTE format('ALTER SEQUENCE %s RENAME TO %I', counter,
                   idgen_standin.counter_name(kind, name));
    PERFORM idgen_standin.define(kind, name, options, state.past);
END
$$;
COMMENT ON FUNCTION idgen_internal.hand_over IS 'make a generator one of the stand-in''s';

CREATE OR REPLACE FUNCTION idgen_internal.plan_eject() RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    heir regrole := (SELECT datdba FROM pg_database WHERE datname = current_database());
    functions regprocedure[] := ARRAY(
        SELECT objid FROM idgen_internal.eject_members()
        WHERE classid = 'pg_proc'::regclass AND fate <> 'lost' ORDER BY 1);
    old_schema oid := to_regnamespace('idgen_standin');
BEGIN
    RETURN QUERY SELECT idgen_internal.plan_rereading();
    RETURN NEXT format('SET LOCAL search_path = %s, pg_temp', '@extschema@');
    RETURN QUERY SELECT statement FROM idgen_internal.plan_ulids() WHERE stage < 0;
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
    RETURN QUERY SELECT statement FROM idgen_internal.plan_ulids() WHERE stage > 0;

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
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_eject IS 'the statements of eject';

CREATE OR REPLACE FUNCTION idgen.eject(dry_run boolean = false) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    listed text;
    statement text;
BEGIN
    PERFORM idgen_internal.require_arguments(jsonb_build_object('dry_run', dry_run));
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
    END IF;
    listed := (SELECT string_agg(o, E'\n' ORDER BY o COLLATE "C")
               FROM idgen_internal.eject_obstacles() o);
    IF listed IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = 'cannot eject pg_idgen, since some things have no equivalent without it',
            DETAIL = listed, HINT = 'Nothing was changed. Drop or change these first.';
    END IF;
    FOR statement, listed IN
        SELECT action, string_agg(pg_describe_object(classid, objid, objsubid), E'\n'
                                  ORDER BY objid, objsubid)
        FROM idgen_internal.ulid_users() WHERE action IN ('column', 'generated')
        GROUP BY action ORDER BY action
    LOOP
        RAISE WARNING USING DETAIL = listed, MESSAGE = CASE statement
            WHEN 'column' THEN 'ulid columns become uuid: their bytes stay, but their text changes'
            ELSE 'generated columns that use ulid are added again, at the end of their tables' END;
    END LOOP;

    FOREACH statement IN ARRAY ARRAY(SELECT idgen_internal.plan_eject()) LOOP
        IF NOT dry_run THEN
            EXECUTE statement;
        END IF;
        RETURN NEXT pg_catalog.textcat(statement, ';');
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.eject IS
    'rewrite the database so that nothing depends on the extension; returns the statements';

--
-- Taking over the stand-in's generators. An ordinary role may own its functions, so none is called.
--


-- Only what happens from now on makes a generator skip.
SELECT idgen_internal.stamp_counter(kind, name) FROM idgen.generators;

-- The validators are the same under another name, so the server's warning does not apply.
SET LOCAL client_min_messages = error;
ALTER FOREIGN DATA WRAPPER idgen_redis VALIDATOR idgen_internal.redis_validator;
ALTER FOREIGN DATA WRAPPER idgen_postgres VALIDATOR idgen_internal.postgres_validator;

-- 1.0 kept its internals in schema idgen, marked by their comments. Nothing public uses them now.
-- They go in two commands, since the functions depend on each other, on the view and on the type.
DO $$
DECLARE
    dependents text;
BEGIN
    EXECUTE (
        SELECT 'DROP FUNCTION ' || string_agg(p.oid::regprocedure::text, ', ')
        FROM pg_proc p JOIN pg_depend d ON (d.classid, d.objid) = ('pg_proc'::regclass, p.oid)
        WHERE p.pronamespace = 'idgen'::regnamespace AND d.deptype = 'e'
          AND d.refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_idgen')
          AND obj_description(p.oid, 'pg_proc') LIKE 'internal:%'
          AND p.proname <> 'invert_default');
    DROP VIEW idgen.filled_columns;
    DROP FUNCTION idgen.invert_default(pg_node_tree, name);
    DROP TYPE idgen.finding;
EXCEPTION WHEN dependent_objects_still_exist THEN
    -- The server's own hint is CASCADE, which an update does not take.
    GET STACKED DIAGNOSTICS dependents = PG_EXCEPTION_DETAIL;
    RAISE dependent_objects_still_exist USING
        MESSAGE = 'cannot update pg_idgen, since other objects depend on internals of 1.0',
        DETAIL = dependents,
        HINT = 'Nothing was changed. Drop or change those objects, and run the update again.';
END
$$;
