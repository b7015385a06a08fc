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

