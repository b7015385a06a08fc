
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
