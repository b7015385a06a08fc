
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
