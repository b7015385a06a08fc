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

