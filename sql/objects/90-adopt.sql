
--
-- Taking over the stand-in's generators. An ordinary role may own its functions, so none is called.
--

-- once 1.0 {
DO $$
DECLARE
    old_schema oid := to_regnamespace('idgen_adopted');
    keeper regrole := (SELECT nspowner FROM pg_namespace WHERE nspname = 'idgen_standin');
    g record;
    options jsonb;
    past numeric;
    statement text;
BEGIN
    IF old_schema IS NULL THEN
        RETURN;
    END IF;
    FOR g IN
        SELECT p.oid::regprocedure AS name
        FROM pg_proc p JOIN pg_depend d ON (d.classid, d.objid) = ('pg_proc'::regclass, p.oid)
        WHERE deptype = 'e' AND prosrc ~ 'idgen_standin'
          AND proname IN (SELECT idgen_internal.standin_names())
    LOOP
        RAISE duplicate_function USING
            MESSAGE = format('function %s is no part of the stand-in for pg_idgen', g.name),
            HINT = 'Rename it.';
    END LOOP;

    FOR g IN
        SELECT oid::regclass AS counter, relowner,
               CASE WHEN relname ~ '^tag_' THEN 'segment' ELSE 'snowflake' END AS kind
        FROM pg_class WHERE relnamespace = old_schema AND relkind = 'S' ORDER BY oid
    LOOP
        EXECUTE format('ALTER SEQUENCE %s SET SCHEMA idgen', g.counter);
        -- The counter's owner wrote this, and has shown no right to name a source.
        options := obj_description(g.counter, 'pg_class')::jsonb - 'source';
        EXECUTE format('SELECT greatest(0, last_value - (NOT is_called)::int) FROM %s', g.counter)
            INTO past;
        IF g.kind = 'snowflake' THEN
            -- The first ID of the next tick, which marks any lead as intended.
            past := least(9223372036854775807,
                          ((past::bigint >> (options #>> '{fields,sequence}')::int) + 1::numeric)
                          * (1::bigint << (options #>> '{fields,time_at}')::int));
            IF keeper <> g.relowner THEN
                EXECUTE format('REVOKE UPDATE ON SEQUENCE %s FROM %s', g.counter, keeper);
            END IF;
        END IF;
        IF (g.kind, options ->> 'name') = ('snowflake', 'default') THEN
            IF NOT has_sequence_privilege('public', g.counter, 'USAGE') THEN
                REVOKE USAGE ON SEQUENCE idgen.snow_default FROM PUBLIC;
                FOR statement IN
                    SELECT format('GRANT USAGE ON SEQUENCE idgen.snow_default TO %s',
                                  grantee::regrole)
                    FROM pg_class, aclexplode(relacl)
                    WHERE oid = g.counter AND privilege_type = 'USAGE'
                LOOP
                    EXECUTE statement;
                END LOOP;
            END IF;
            EXECUTE format('DROP SEQUENCE %s', g.counter);
            PERFORM idgen_internal.advance('snowflake', 'default', past::bigint, true);
            CONTINUE;
        END IF;
        EXECUTE format('ALTER SEQUENCE %s RENAME TO %I', g.counter,
                       idgen.relation_name(g.kind, options ->> 'name'));
        -- Health would take a setval for a restore, but only that can mark a counter as used up.
        EXECUTE format('ALTER SEQUENCE %s INCREMENT 1 MINVALUE 0 NO MAXVALUE RESTART %s',
                       g.counter, least(past + 1, 9223372036854775807));
        PERFORM setval(g.counter, past::bigint) WHERE past = 9223372036854775807;
        EXECUTE format('COMMENT ON SEQUENCE %s IS NULL', g.counter);
        EXECUTE format('INSERT INTO idgen.%1$ss SELECT * FROM '
                       'jsonb_populate_record(NULL::idgen.%1$ss, $1)', g.kind)
            USING options || jsonb_build_object('biz_tag', options -> 'name',
                                                'generator', options -> 'name');
        PERFORM idgen_internal.stamp_counter(g.kind, options ->> 'name');
    END LOOP;

    FOR statement IN
        SELECT format('GRANT CREATE ON SCHEMA idgen TO %s',
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_namespace, aclexplode(nspacl) WHERE oid = old_schema AND privilege_type = 'CREATE'
    LOOP
        EXECUTE statement;
    END LOOP;
    DROP SCHEMA idgen_adopted;

    -- The functions that give ULIDs as uuid stay while something uses them, with what they call.
    FOR g IN
        SELECT p.oid::regprocedure AS name, proname FROM pg_proc p
        WHERE pronamespace = 'idgen_standin'::regnamespace ORDER BY proname !~ '^ulid', oid DESC
    LOOP
        CONTINUE WHEN g.proname IN ('fill', 'bound', 'millisecond') AND EXISTS (
            SELECT FROM pg_proc
            WHERE pronamespace = 'idgen_standin'::regnamespace AND proname ~ '^ulid');
        BEGIN
            EXECUTE format('DROP FUNCTION %s', g.name);
        EXCEPTION WHEN dependent_objects_still_exist THEN
            NULL;
        END;
    END LOOP;
    DROP TYPE idgen_standin.layout;
    IF NOT EXISTS (SELECT FROM pg_proc WHERE pronamespace = 'idgen_standin'::regnamespace) THEN
        DROP SCHEMA idgen_standin;
    END IF;
END
$$;
-- }
