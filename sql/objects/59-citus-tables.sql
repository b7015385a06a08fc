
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

-- Citus gives each node 48 bits of a table's sequence. An advance past a value that a later node
-- has stored would take this node's sequence into that node's part.
CREATE OR REPLACE FUNCTION idgen_internal.highest_own_id(kind text, relation regclass)
    RETURNS bigint LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN kind = 'sequence' AND idgen_internal.is_citus_table(relation)
                THEN (idgen_internal.citus_group() + 1)::bigint << 48
                ELSE 9223372036854775807 END;
COMMENT ON FUNCTION idgen_internal.highest_own_id IS
    'the highest value in a table that this node''s generator could ever give';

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
