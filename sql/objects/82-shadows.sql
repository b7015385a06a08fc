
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
