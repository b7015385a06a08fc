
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
