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

