
--
-- The steps of idgen.widen
--
-- Each works out anew what is left to do, and refuses to run before those that it relies on. So
-- any may be repeated, and a failure makes the later ones harmless.
--

CREATE OR REPLACE FUNCTION idgen_internal.copy_to_shadow() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_copy_to_shadow' LANGUAGE c;
COMMENT ON FUNCTION idgen_internal.copy_to_shadow IS 'keep a shadow equal to its column';

CREATE OR REPLACE FUNCTION idgen_internal.fill_shadows(
    relation regclass, first_page bigint, last_page bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'idgen_fill_shadows' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.fill_shadows IS
    'fill the shadows in these pages without firing triggers; returns how many rows were busy';

CREATE OR REPLACE FUNCTION idgen_internal.run_all(statements text[]) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
    SET standard_conforming_strings = on SET default_tablespace = ''
    SET client_min_messages = warning AS $$
DECLARE
    statement text;
BEGIN
    FOREACH statement IN ARRAY array_remove(statements, NULL) LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.run_all IS 'run planned statements, and pass over nulls';

CREATE OR REPLACE FUNCTION idgen_internal.plan_name_swap(roots jsonb) RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format('ALTER TABLE %1$s RENAME %2$I TO idgen_wide; '
                      'ALTER TABLE %1$s RENAME %3$I TO %2$I; '
                      'ALTER TABLE %1$s RENAME idgen_wide TO %3$I',
                      attrelid::regclass, attname, idgen_internal.shadow_of(attrelid, attname))
        FROM idgen_internal.root_columns(roots) WHERE attinhcount = 0)
$$;
COMMENT ON FUNCTION idgen_internal.plan_name_swap IS
    'statements that exchange the names of columns and their shadows';

-- Makes the views on the shadows, and rolls that back, so that the swap holds no surprise.
CREATE OR REPLACE FUNCTION idgen_internal.rehearse_views(plan jsonb) RETURNS text[]
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacles text[] := '{}';
    step record;
BEGIN
    FOR step IN
        SELECT * FROM jsonb_to_recordset(plan) p (place int, name text, statement text)
        ORDER BY place
    LOOP
        BEGIN
            PERFORM idgen_internal.run_all(ARRAY[step.statement]);
        -- The shadows have no primary key yet to group by, and a view may read one that failed.
        EXCEPTION WHEN grouping_error OR undefined_table THEN
            NULL;
        WHEN syntax_error_or_access_rule_violation THEN
            obstacles := obstacles || format('view %s cannot be made for bigint: %s',
                                             step.name, SQLERRM);
        END;
    END LOOP;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN obstacles;
END
$$;
COMMENT ON FUNCTION idgen_internal.rehearse_views IS 'the views that do not work for bigint';

-- The trigger's name makes it the last to fire, and it fires for a subscription too.
CREATE OR REPLACE FUNCTION idgen_internal.plan_shadows(target pg_attribute, roots jsonb)
    RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format(
            'ALTER TABLE %1$s ADD %3$I bigint, '
                'ADD CONSTRAINT %3$I CHECK (%3$I IS NOT DISTINCT FROM %2$I%5$s) NOT VALID; '
            'COMMENT ON COLUMN %1$s.%3$I IS %6$L; '
            'CREATE TRIGGER %4$I BEFORE INSERT OR UPDATE ON %1$s FOR EACH ROW '
                'WHEN (NEW.%3$I IS DISTINCT FROM NEW.%2$I) '
                'EXECUTE FUNCTION idgen_internal.copy_to_shadow(); '
            'ALTER TABLE %1$s ENABLE ALWAYS TRIGGER %4$I; '
            'DELETE FROM idgen_internal.backfills '
                'WHERE relation IN (SELECT idgen_internal.table_family(%7$s))',
            attrelid::regclass, attname, shadow, '~' || shadow,
            CASE WHEN attnotnull THEN format(' AND %I IS NOT NULL', shadow) END,
            format('idgen.widen(%L, %L)', target.attrelid::regclass, target.attname), attrelid)
        FROM idgen_internal.root_columns(roots),
             idgen_internal.shadow_name(attrelid, attname) shadow
        WHERE attinhcount = 0 AND (attrelid, attnum) NOT IN (
            SELECT relation, column_number FROM idgen_internal.shadows()))
    || ARRAY(
        SELECT format('SELECT idgen_internal.refuse_widening(idgen_internal.widening_target(%L, %L)'
                      ', idgen_internal.rehearse_views(%L))',
                      target.attrelid::regclass, target.attname, jsonb_agg(p))
        FROM (SELECT place, object::regclass, statement FROM idgen_internal.plan_dependents(roots)
              WHERE kind = 'view' AND role <> 'restore'
              UNION ALL
              SELECT 0, NULL, unnest(idgen_internal.plan_name_swap(roots))
             ) p (place, name, statement)
        HAVING count(name) > 0)
$$;
COMMENT ON FUNCTION idgen_internal.plan_shadows IS 'the first step of widen';

-- Rows beyond the table's first size were written after the trigger was made. A rewrite of the
-- table moves the rows, and gives it another file.
CREATE OR REPLACE FUNCTION idgen_internal.widen_fill_batch(relation regclass) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    batch CONSTANT int := 16;  -- pages; writers of these rows wait for the commit
    state idgen_internal.backfills;
BEGIN
    EXECUTE format('LOCK TABLE ONLY %s IN ROW EXCLUSIVE MODE', relation);
    INSERT INTO idgen_internal.backfills AS b
    VALUES (relation, pg_relation_filenode(relation),
            pg_relation_size(relation) / current_setting('block_size')::int, 0)
    ON CONFLICT ON CONSTRAINT backfills_pkey DO UPDATE
    SET file = excluded.file, pages = excluded.pages, pages_done = 0 WHERE b.file <> excluded.file;
    SELECT * INTO state FROM idgen_internal.backfills b WHERE b.relation = $1;
    IF state.pages_done >= state.pages THEN
        RETURN false;
    ELSIF idgen_internal.fill_shadows(relation, state.pages_done, state.pages_done + batch - 1) = 0
    THEN
        UPDATE idgen_internal.backfills b SET pages_done = least(pages, pages_done + batch)
        WHERE b.relation = $1;
    ELSE
        PERFORM pg_sleep(0.01);
    END IF;
    RETURN true;
END
$$;
COMMENT ON FUNCTION idgen_internal.widen_fill_batch IS 'fill a few pages; false if none was left';

-- A foreign key to a shadow that is not filled would reject good rows.
CREATE OR REPLACE FUNCTION idgen_internal.require_earlier_steps(roots jsonb, is_swap boolean)
    RETURNS void
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM idgen_internal.root_columns(roots) LEFT JOIN idgen_internal.shadows()
                   ON (relation, column_number) = (attrelid, attnum) WHERE is_filled IS NOT TRUE)
       OR EXISTS (SELECT FROM idgen_internal.twins(roots)
                  WHERE is_ready IS NOT TRUE AND (is_swap OR kind = 'index')) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'an earlier step of the widening is not finished',
            HINT = 'Call idgen.widen() again, and run the statements that it returns.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_earlier_steps IS 'refuse a step that comes too early';

-- The twins on the tables of a widening, but for those to keep. A table whose foreign key was
-- dropped is not among them, yet may have its twin. Foreign keys go before their indexes.
CREATE OR REPLACE FUNCTION idgen_internal.plan_dropping_twins(roots jsonb, kept text[])
    RETURNS text[] LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT statement FROM idgen_internal.widening_relations(roots) relations, LATERAL (
        SELECT conname, format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname)
        FROM pg_constraint
        WHERE conislocal AND (conrelid = ANY (relations) OR confrelid = ANY (relations) AND EXISTS (
            SELECT FROM idgen_internal.root_columns(roots)
            JOIN idgen_internal.shadows() ON (relation, column_number) = (attrelid, attnum)
            WHERE relation = confrelid AND shadow_number = ANY (confkey)))
        UNION ALL
        SELECT relname, format('DROP INDEX %s', indexrelid::regclass)
        FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = ANY (relations)
    ) twins (name, statement)
    WHERE name ~ '^idgen_wide_[0-9a-f]{32}$' AND name <> ALL (kept) ORDER BY statement COLLATE "C")
$$;
COMMENT ON FUNCTION idgen_internal.plan_dropping_twins IS 'statements that drop twins';

-- The triggers of foreign keys fire in the order of their names, which end in OIDs: 100000 comes
-- before 20000. A twin's action that came first would update each row to no effect, and so fire the
-- user's triggers twice. An error should name the original too.
CREATE OR REPLACE FUNCTION idgen_internal.plan_trigger_names(roots jsonb, are_last boolean)
    RETURNS text[] LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format('ALTER TRIGGER %I ON %s RENAME TO %I', tgname, tgrelid::regclass, name)
        FROM pg_trigger t JOIN pg_constraint k ON k.oid = tgconstraint,
             concat(substring(tgname, '^RI_ConstraintTrigger_._'),
                    CASE WHEN are_last THEN 'twin_' END, t.oid) name
        WHERE tgrelid IN (SELECT unnest(idgen_internal.widening_relations(roots)))
          AND contype = 'f' AND conname ~ '^idgen_wide_' AND (tgname ~ '_twin_') <> are_last
          AND idgen_internal.owns(tgrelid))
$$;
COMMENT ON FUNCTION idgen_internal.plan_trigger_names IS
    'statements that make twins of foreign keys fire after their originals, or as usual again';

-- DROP IDENTITY takes the sequence along, so the shadow gets a copy.
CREATE OR REPLACE FUNCTION idgen_internal.plan_identity(sequence regclass) RETURNS text[]
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target pg_attribute := (
        SELECT a FROM pg_depend JOIN pg_attribute a ON (attrelid, attnum) = (refobjid, refobjsubid)
        WHERE (classid, objid, deptype) = ('pg_class'::regclass, sequence, 'i'));
    state record;
BEGIN
    EXECUTE format('SELECT last_value, is_called FROM %s', sequence) INTO state;
    RETURN (SELECT ARRAY[
        format('ALTER TABLE %s ALTER %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s)',
               target.attrelid::regclass, target.attname,
               CASE target.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, sequence,
               idgen_internal.sequence_clauses(s)),
        CASE WHEN c.relpersistence <> t.relpersistence THEN format(
            'ALTER SEQUENCE %s SET %s', sequence,
            CASE c.relpersistence WHEN 'u' THEN 'UNLOGGED' ELSE 'LOGGED' END) END,
        format('SELECT idgen_internal.set_sequence(%L, %L, %L)', sequence, state.last_value,
               state.is_called),
        format('COMMENT ON SEQUENCE %s IS %L', sequence, obj_description(sequence, 'pg_class'))]
        || ARRAY(SELECT idgen_internal.plan_grants(sequence, 0))
        FROM pg_sequence s, pg_class c, pg_class t
        WHERE (seqrelid, c.oid, t.oid) = (sequence, sequence, target.attrelid));
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_identity IS 'statements that restore an identity';

CREATE OR REPLACE FUNCTION idgen_internal.plan_adoption(roots jsonb)
    RETURNS TABLE (object oid, twin name, statement text)
    LANGUAGE sql STABLE STRICT PARALLEL UNSAFE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT object, twin, CASE WHEN kind <> 'index'
        THEN concat(
            CASE WHEN condeferrable AND NOT condeferred THEN format(
                'ALTER TABLE %s ALTER CONSTRAINT %I DEFERRABLE INITIALLY IMMEDIATE; ',
                relation, twin) END,
            format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', relation, twin, original))
        ELSE concat(
            (SELECT string_agg(format('ALTER TABLE %s RENAME %I TO %I; ', index, new.attname,
                                      old.attname), '')
             FROM pg_attribute old JOIN pg_attribute new USING (attnum)
             WHERE old.attrelid = coalesce(conindid, object) AND new.attrelid = index::regclass
               AND new.attname ~ '^idgen_wide_'),
            CASE WHEN k.oid IS NULL THEN format('ALTER INDEX %s RENAME TO %I', index, original)
                 ELSE format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s USING INDEX %I', relation,
                             original, CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END,
                             twin) END) END
    FROM idgen_internal.twins(roots) JOIN pg_class t ON t.oid = relation
    LEFT JOIN pg_constraint k ON (k.oid, conrelid) = (object, relation),
    format('%s.%I', relnamespace::regnamespace, twin) index
$$;
COMMENT ON FUNCTION idgen_internal.plan_adoption IS
    'statements that put each twin in the place of its original';

-- Nothing here reads a table. The narrow columns go last, since their validated checks spare
-- SET NOT NULL its scan.
CREATE OR REPLACE FUNCTION idgen_internal.plan_swap(target pg_attribute, roots jsonb) RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH narrow AS MATERIALIZED (
        SELECT a AS attribute, attrelid::regclass AS relation, attname, attinhcount, attidentity,
               idgen_internal.shadow_of(attrelid, attname) AS shadow,
               (SELECT count(*) FROM pg_partition_ancestors(attrelid)) AS level
        FROM idgen_internal.root_columns(roots) a),
    adoptions AS MATERIALIZED (SELECT * FROM idgen_internal.plan_adoption(roots)),
    steps (stage, place, statements) AS (
        -- An original may have been dropped or changed since its twin was made.
        SELECT 0, 1, idgen_internal.plan_dropping_twins(
            roots, ARRAY(SELECT twin::text FROM adoptions))
        UNION ALL
        SELECT 0, 0, idgen_internal.plan_trigger_names(roots, false)
        UNION ALL
        SELECT 1, 0, ARRAY[format('ALTER TABLE %s ALTER %I DROP IDENTITY', relation, attname)]
        FROM narrow WHERE attidentity <> '' AND attinhcount = 0
        UNION ALL
        SELECT CASE WHEN role = 'drop' THEN 2 WHEN kind = 'not null' THEN 6 ELSE 8 END, place,
               ARRAY[statement]
        FROM idgen_internal.plan_dependents(roots)
        WHERE kind <> 'column' AND NOT (role = 'make' AND object IN (SELECT object FROM adoptions))
          AND object NOT IN (SELECT oid FROM pg_constraint WHERE conname ~ '^idgen_wide_'
                             UNION ALL
                             SELECT oid FROM pg_class WHERE relname ~ '^idgen_wide_')
        UNION ALL
        SELECT 3, 0, ARRAY[format('ALTER TABLE %s ALTER %I DROP NOT NULL', relation, attname),
                           format('DROP TRIGGER %I ON %s', '~' || shadow, relation),
                           format('COMMENT ON COLUMN %s.%I IS NULL', relation, shadow)]
        FROM narrow WHERE attinhcount = 0
        UNION ALL
        SELECT 4, 0, idgen_internal.plan_name_swap(roots)
        UNION ALL
        SELECT 5, -level, idgen_internal.plan_column(attribute, true) FROM narrow
        UNION ALL
        SELECT 7, 0, ARRAY[statement] FROM adoptions
        UNION ALL
        SELECT 9, 0, ARRAY[format('ALTER SEQUENCE %s OWNED BY %s', sequence, owned_by)]
        FROM idgen_internal.widening_sequences(target, roots)
        WHERE owned_by IS NOT NULL AND NOT is_identity
        UNION ALL
        SELECT 10, 0, ARRAY[format('ALTER TABLE %s DROP %I', relation, shadow)]
        FROM narrow WHERE attinhcount = 0)
    SELECT array_agg(statement ORDER BY turn, n)
    FROM (SELECT row_number() OVER (ORDER BY stage, place), statements FROM steps) s (turn),
         unnest(statements) WITH ORDINALITY u (statement, n)
$$;
COMMENT ON FUNCTION idgen_internal.plan_swap IS 'the last step of widen, but for its sequences';

-- The mark is taken first, so a change during the planning shows later too.
CREATE OR REPLACE FUNCTION idgen_internal.plan_step(target pg_attribute, step text) RETURNS jsonb
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    roots jsonb := idgen_internal.widening_roots(target);
    relations oid[] := idgen_internal.widening_relations(roots) || target.attrelid;
    names text[] := ARRAY(SELECT unnest(relations)::regclass::text);
    mark text := idgen_internal.catalog_mark(relations, idgen_internal.catalog_facts(names));
BEGIN
    IF step NOT IN ('add shadows', 'add constraints', 'swap') THEN
        RAISE invalid_parameter_value USING MESSAGE = 'unknown step of idgen.widen()';
    END IF;
    PERFORM idgen_internal.refuse_widening(
        target, ARRAY(SELECT idgen_internal.online_obstacles(target, roots)));
    IF step <> 'add shadows' THEN
        PERFORM idgen_internal.require_earlier_steps(roots, step = 'swap');
    END IF;
    RETURN jsonb_build_object(
        'relations', relations, 'mark', mark,
        'sequences', (SELECT coalesce(jsonb_agg(s), '[]')
                      FROM idgen_internal.widening_sequences(target, roots) s WHERE step = 'swap'),
        'statements', coalesce(CASE step
            WHEN 'add shadows' THEN idgen_internal.plan_shadows(target, roots)
            WHEN 'swap' THEN idgen_internal.plan_swap(target, roots)
            ELSE ARRAY(SELECT statement FROM idgen_internal.plan_twins(roots)
                       WHERE is_ready IS NULL)
                 || format('SELECT idgen_internal.run_all('
                           'idgen_internal.plan_trigger_names(%L, true))', roots) END, '{}'));
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_step IS 'what a step of widen has to lock and to run';

-- An object that is new or has another definition has new rows in pg_depend.
CREATE OR REPLACE FUNCTION idgen_internal.catalog_mark(relations oid[], facts jsonb) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT md5(concat(facts, string_agg(xmin::text, ' ' ORDER BY xmin::text)))
    FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (relations)
$$;
COMMENT ON FUNCTION idgen_internal.catalog_mark IS
    'a text that changes with some relations, and with what depends on them';

-- Planning takes longer than running, so it is done before the locks are taken, and again under
-- them only if something has changed.
CREATE OR REPLACE FUNCTION idgen_internal.run_step(
    table_name regclass, column_name text, step text, plan jsonb) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relations oid[];
    names text[];
    facts jsonb;
    identities text[];
BEGIN
    LOOP
        relations := ARRAY(SELECT oid FROM jsonb_array_elements_text(plan -> 'relations') id
                           JOIN pg_class ON oid = id::oid);
        names := ARRAY(SELECT unnest(relations)::regclass::text);
        facts := idgen_internal.catalog_facts(names);
        EXIT WHEN plan ->> 'mark' = idgen_internal.catalog_mark(relations, facts);
        plan := idgen_internal.plan_step(
            idgen_internal.widening_target(table_name, column_name), step);
        PERFORM idgen_internal.lock_relations(idgen_internal.relations_of_step(plan));
    END LOOP;
    -- In a protected database this also makes a skip that is due.
    PERFORM idgen_internal.run_all(ARRAY(
        SELECT format('ALTER SEQUENCE %s AS bigint', sequence)
        FROM jsonb_to_recordset(plan -> 'sequences') s (sequence regclass, is_narrow boolean)
        WHERE is_narrow));
    identities := ARRAY(
        SELECT unnest(idgen_internal.plan_identity(sequence))
        FROM jsonb_to_recordset(plan -> 'sequences')
             s (sequence regclass, is_identity boolean, owned_by text)
        WHERE is_identity AND owned_by IS NOT NULL);
    PERFORM idgen_internal.run_all(
        ARRAY(SELECT jsonb_array_elements_text(plan -> 'statements')) || identities);
    IF step = 'swap' THEN
        DELETE FROM idgen_internal.backfills WHERE relation = ANY (relations);
        PERFORM idgen_internal.require_same_facts(
            facts - ARRAY(SELECT k FROM jsonb_object_keys(facts) k WHERE k ~ 'idgen_wide_'),
            idgen_internal.catalog_facts(names), true);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.run_step IS 'run a planned step of widen, under its locks';

CREATE OR REPLACE FUNCTION idgen_internal.relations_of_step(plan jsonb) RETURNS oid[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT jsonb_array_elements_text(plan -> 'relations')::oid
                 UNION
                 SELECT sequence FROM jsonb_to_recordset(plan -> 'sequences') s (sequence regclass))
$$;
COMMENT ON FUNCTION idgen_internal.relations_of_step IS 'what a planned step of widen locks';

CREATE OR REPLACE FUNCTION idgen_internal.widen_locked_step(
    table_name regclass, column_name text, step text) RETURNS void
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT idgen_internal.run_locked(
        idgen_internal.relations_of_step(plan),
        format('SELECT idgen_internal.run_step(%L, %L, %L, %L)',
               table_name, column_name, step, plan))
    FROM idgen_internal.plan_step(
        idgen_internal.widening_target(table_name, column_name), step) plan
$$;
COMMENT ON FUNCTION idgen_internal.widen_locked_step IS 'a step of widen that needs strong locks';

CREATE OR REPLACE FUNCTION idgen_internal.tables_to_fill(table_name regclass, column_name text)
    RETURNS SETOF regclass LANGUAGE sql STABLE PARALLEL SAFE ROWS 5
    SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT attrelid
    FROM idgen_internal.root_columns(idgen_internal.widening_roots(
        idgen_internal.widening_target(table_name, column_name)))
    JOIN idgen_internal.shadows() s ON (relation, column_number) = (attrelid, attnum)
    JOIN pg_class c ON c.oid = attrelid
    WHERE relkind = 'r' AND NOT is_filled ORDER BY 1
$$;
COMMENT ON FUNCTION idgen_internal.tables_to_fill IS 'the tables with shadows that are not filled';

-- A snapshot from before the filling ended would read NULL for the key after the swap. An index
-- build waits for those, but there may be none. Autovacuum, which has no role, does not count.
CREATE OR REPLACE FUNCTION idgen_internal.snapshot_holders(among text[] = NULL) RETURNS text[]
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT virtualxid FROM pg_stat_activity JOIN pg_locks USING (pid)
        WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
          AND backend_xmin IS NOT NULL AND virtualxid = virtualtransaction
          AND (among IS NULL OR virtualxid = ANY (among)))
$$;
COMMENT ON FUNCTION idgen_internal.snapshot_holders IS
    'the other transactions in this database that have a snapshot';

CREATE OR REPLACE FUNCTION idgen_internal.readers_before_swap(table_name regclass, column_name text)
    RETURNS text[] LANGUAGE sql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT idgen_internal.plan_step(
        idgen_internal.widening_target(table_name, column_name), 'swap');
    SELECT idgen_internal.snapshot_holders();
$$;
COMMENT ON FUNCTION idgen_internal.readers_before_swap IS
    'refuse a swap that is not due; else the transactions that it has to wait for';

-- A procedure that commits cannot pin search_path, so this one leaves no name to it. Its first
-- commit fails in a transaction block, which would keep the locks.
CREATE OR REPLACE PROCEDURE idgen_internal.widen_step(
    table_name regclass, column_name text, step text) LANGUAGE plpgsql AS $$
DECLARE
    relation pg_catalog.regclass;
    readers pg_catalog.text[];
BEGIN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    IF step OPERATOR(pg_catalog.=) 'swap' THEN
        readers := idgen_internal.readers_before_swap(table_name, column_name);
        FOR turn IN 1..2147483647 LOOP
            EXIT WHEN readers OPERATOR(pg_catalog.=) '{}';
            IF turn OPERATOR(pg_catalog.=) 20 THEN
                RAISE NOTICE 'waiting for transactions with an older snapshot';
            END IF;
            PERFORM pg_catalog.pg_sleep(0.05);
            COMMIT;
            SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
            readers := idgen_internal.snapshot_holders(readers);
        END LOOP;
    END IF;
    IF step OPERATOR(pg_catalog.=) 'fill' THEN
        FOR relation IN SELECT * FROM idgen_internal.tables_to_fill(table_name, column_name) LOOP
            WHILE idgen_internal.widen_fill_batch(relation) LOOP
                COMMIT;
                SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
            END LOOP;
        END LOOP;
    ELSE
        PERFORM idgen_internal.widen_locked_step(table_name, column_name, step);
    END IF;
END
$$;
COMMENT ON PROCEDURE idgen_internal.widen_step IS 'run a step of widen';
