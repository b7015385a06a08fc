
--
-- Giving a column back to PostgreSQL's own serial or identity, for convert_column
--

CREATE OR REPLACE FUNCTION idgen_internal.column_generator(
    target pg_attribute, OUT kind text, OUT name text, OUT sequence regclass)
    LANGUAGE plpgsql STABLE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    own_default text := (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
                         WHERE (adrelid, adnum) = (target.attrelid, target.attnum));
    subject text := format('column %s.%I', target.attrelid::regclass, target.attname);
    obstacle text := idgen_internal.sequence_obstacle(target, own_default);
BEGIN
    SELECT f.kind, f.name INTO kind, name FROM idgen_internal.filled_columns f
    WHERE (f.relation::oid, f.column_name) = (target.attrelid, target.attname) AND f.holds_id
      AND NOT EXISTS (SELECT FROM idgen_internal.plain_columns()
                      WHERE (relid, attnum) = (target.attrelid, target.attnum));
    IF NOT FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s does not hold the plain IDs of a generator', subject),
            DETAIL = coalesce('Its default is ' || own_default || '.', 'It has no default.');
    ELSIF idgen.counter(kind, name) IS NULL THEN
        RAISE undefined_object USING
            MESSAGE = format('%s does not exist', idgen_internal.describe(kind, name));
    ELSIF EXISTS (SELECT FROM idgen.segment_definitions
                  WHERE ('segment', biz_tag) = (kind, name) AND source IS NOT NULL) THEN
        obstacle := 'Its tag has a source, so a sequence would repeat the IDs of other servers.';
    ELSIF idgen_internal.is_citus_table(target.attrelid::regclass) THEN
        obstacle := 'Citus can neither alter the sequence of such a table nor add an identity.';
    END IF;
    IF obstacle IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert %s', subject), DETAIL = obstacle;
    END IF;
    sequence := CASE kind WHEN 'sequence' THEN idgen.counter(kind, name) ELSE
        pg_get_serial_sequence(target.attrelid::regclass::text, target.attname)::regclass END;
END
$$;
COMMENT ON FUNCTION idgen_internal.column_generator IS
    'the generator that fills a column, and the sequence that the column would go back to';

CREATE OR REPLACE FUNCTION idgen_internal.new_sequence_name(target pg_attribute) RETURNS text
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation pg_class := (SELECT c FROM pg_class c WHERE oid = target.attrelid);
    stem text := relation.relname || '_' || target.attname;
    name text := stem || '_seq';
    tries int := 0;
BEGIN
    WHILE name <> name::name::text OR EXISTS (
        SELECT FROM pg_class WHERE (relname, relnamespace) = (name, relation.relnamespace))
    LOOP
        IF name <> name::name::text THEN
            stem := left(stem, -1);
        ELSE
            tries := tries + 1;
        END IF;
        name := concat(stem, '_seq', nullif(tries, 0));
    END LOOP;
    RETURN format('%s.%I', relation.relnamespace::regnamespace, name);
END
$$;
COMMENT ON FUNCTION idgen_internal.new_sequence_name IS 'a free name for a column''s sequence';

-- The options that the column's sequence will have, and its next value: above the column, the old
-- sequence, all that the generator has reserved, and a skip that it has yet to make.
CREATE OR REPLACE FUNCTION idgen_internal.sequence_to_go_back_to(
    target pg_attribute, OUT options pg_sequence, OUT next_id bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    filler record := idgen_internal.column_generator(target);
    past bigint := (idgen_internal.failover_state(filler.kind, filler.name)).past;
    member bigint := 0;
    given bigint;
BEGIN
    IF past IS NULL THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'permission denied for the position of %s',
            idgen_internal.describe(filler.kind, filler.name));
    END IF;
    SELECT * INTO options FROM pg_sequence WHERE seqrelid = filler.sequence;
    IF FOUND THEN
        EXECUTE format('SELECT last_value, last_value - (NOT is_called)::int FROM %s',
                       filler.sequence) INTO member, given;
    END IF;
    IF filler.kind = 'sequence' THEN
        PERFORM idgen_internal.require_drawable(filler.sequence);
    ELSE
        options.seqmax := least(idgen_internal.highest_of_type(target.atttypid, target.atttypmod),
                                9223372036854775807);
        options.seqtypid := CASE WHEN options.seqmax <= 32767 THEN 'int2'
                                 WHEN options.seqmax <= 2147483647 THEN 'int4'
                                 ELSE 'int8' END::regtype;
        SELECT 1, 1, coalesce(options.seqcache, 1), false, coalesce(d.delta, 1),
               CASE d.remainder WHEN -1 THEN (idgen_internal.segment_state(d.biz_tag)).node_id
                                ELSE coalesce(d.remainder, 0) END
        INTO options.seqmin, options.seqstart, options.seqcache, options.seqcycle,
             options.seqincrement, member
        FROM (SELECT) one
        LEFT JOIN idgen.segment_definitions d ON ('segment', biz_tag) = (filler.kind, filler.name);
        IF member IS NULL THEN
            RAISE object_not_in_prerequisite_state USING MESSAGE = format(
                '%s takes its remainder from idgen.node_id, which is not set',
                idgen_internal.describe(filler.kind, filler.name));
        END IF;
    END IF;
    past := greatest(past, given, options.seqmin - 1,
                     idgen_internal.highest_in_column(target, filler.kind));
    next_id := idgen_internal.next_in_step(past, options.seqincrement, member);
    IF past >= options.seqmax OR next_id > options.seqmax THEN
        RAISE sequence_generator_limit_exceeded USING MESSAGE = format(
            'column %s.%I has no room above %s', target.attrelid::regclass, target.attname, past);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.sequence_to_go_back_to IS
    'the sequence that can take over from a column''s generator';

CREATE OR REPLACE FUNCTION idgen_internal.plan_way_back(target pg_attribute, kind text)
    RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    filler record := idgen_internal.column_generator(target);
    plan record := idgen_internal.sequence_to_go_back_to(target);
    sequence text := coalesce(filler.sequence::text, idgen_internal.new_sequence_name(target));
    alter_column text := format('ALTER TABLE %s ALTER COLUMN %I', target.attrelid::regclass,
                                target.attname);
    sharers text := (
        SELECT string_agg(format('%s.%I', f.relation, f.column_name), ', '
                          ORDER BY f.relation, f.column_name)
        FROM idgen_internal.filled_columns f
        WHERE (f.kind, f.name) = (filler.kind, filler.name) AND NOT (
            f.column_name = target.attname AND f.relation::oid IN (
                SELECT idgen_internal.table_family(target.attrelid::regclass))));
BEGIN
    IF sharers IS NOT NULL AND filler.kind = 'segment' THEN
        RAISE WARNING '% also fills %', idgen_internal.describe(filler.kind, filler.name), sharers
            USING DETAIL = 'From now on those columns and this one can get the same values.';
    END IF;
    PERFORM idgen_internal.warn_if_nearly_full(target, plan.next_id, (plan.options).seqmax);

    IF kind = 'serial' THEN
        IF filler.sequence IS NULL THEN
            RETURN NEXT format('CREATE SEQUENCE %s', sequence);
            RETURN QUERY SELECT format('ALTER SEQUENCE %s OWNER TO %s', sequence, relowner::regrole)
            FROM pg_class WHERE oid = target.attrelid;
            RETURN NEXT format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence,
                               target.attrelid::regclass, target.attname);
        END IF;
        RETURN NEXT format('ALTER SEQUENCE %s AS %s %s NO CYCLE RESTART %s', sequence,
                           (plan.options).seqtypid::regtype,
                           idgen_internal.sequence_clauses(plan.options), plan.next_id);
        RETURN NEXT format('%s SET DEFAULT pg_catalog.nextval(%L::regclass)', alter_column,
                           sequence);
        IF filler.kind <> 'sequence' THEN
            -- Asked for an identity, that function gives the roles that may insert.
            target.attidentity := 'd';
            RETURN QUERY SELECT format('GRANT USAGE ON SEQUENCE %s TO %I', sequence, grantee)
            FROM idgen_internal.inserting_roles(target, NULL) role,
                 idgen_internal.role_name(role) grantee
            WHERE role <> (SELECT relowner FROM pg_class WHERE oid = target.attrelid)
              AND grantee <> 'pg_write_all_data'
            ORDER BY grantee COLLATE "C";
        ELSIF sharers IS NULL THEN
            RETURN NEXT format('SELECT idgen_internal.release_sequence(%L)', sequence);
        END IF;
        RETURN;
    END IF;

    IF target.atttypid NOT IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
       OR EXISTS (SELECT FROM pg_class WHERE oid = target.attrelid AND relkind = 'r' AND oid IN (
                      SELECT inhparent FROM pg_inherits)) THEN
        RAISE feature_not_supported USING
            MESSAGE = format('column %s.%I cannot be an identity', target.attrelid::regclass,
                             target.attname),
            DETAIL = 'An identity has a plain integer type, and child tables do not inherit it.',
            HINT = 'Use the kind serial.';
    END IF;
    RETURN NEXT alter_column || ' DROP DEFAULT';
    RETURN QUERY SELECT format('DROP SEQUENCE %s', sequence) WHERE filler.sequence IS NOT NULL;
    RETURN QUERY SELECT alter_column || ' SET NOT NULL' WHERE NOT target.attnotnull;
    plan.options := jsonb_populate_record(plan.options, jsonb_build_object('seqmax', least(
        (plan.options).seqmax, idgen_internal.highest_of_type(target.atttypid, -1))));
    RETURN NEXT format('%s ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s)', alter_column,
                       CASE kind WHEN 'identity' THEN 'BY DEFAULT' ELSE 'ALWAYS' END, sequence,
                       idgen_internal.sequence_clauses(plan.options));
    RETURN NEXT format('ALTER SEQUENCE %s RESTART %s', sequence, plan.next_id);
    RETURN QUERY SELECT idgen_internal.plan_sequence_grants(filler.sequence);
END
$$;
COMMENT ON FUNCTION idgen_internal.plan_way_back IS
    'the statements of convert_column for serial and identity';
