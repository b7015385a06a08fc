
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
