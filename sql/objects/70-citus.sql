
--
-- Citus. src/citus/propagation.h says how the workers follow the coordinator.
--

CREATE OR REPLACE FUNCTION idgen_internal.citus_validator(options text[], catalog oid) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_citus_validator' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen_internal.citus_validator IS 'check the options of server idgen_citus';

CREATE OR REPLACE FUNCTION idgen_internal.citus_after_definition() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_citus_after_definition' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.citus_after_definition IS 'send a definition to the workers';

CREATE OR REPLACE FUNCTION idgen_internal.citus_after_command() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'idgen_citus_after_command' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.citus_after_command IS
    'send a grant, a new owner or a drop to the workers';

CREATE OR REPLACE FUNCTION idgen_internal.citus_after_create_server() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'idgen_citus_after_create_server' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.citus_after_create_server IS
    'call citus_join() on a worker that is given server idgen_citus';

-- once 1.1 {
CREATE FOREIGN DATA WRAPPER idgen_citus VALIDATOR idgen_internal.citus_validator;
CREATE EVENT TRIGGER idgen_citus_join ON ddl_command_end WHEN TAG IN ('CREATE SERVER')
    EXECUTE FUNCTION idgen_internal.citus_after_create_server();
ALTER EVENT TRIGGER idgen_citus_join ENABLE ALWAYS;
-- }
COMMENT ON FOREIGN DATA WRAPPER idgen_citus IS
    'the coordinator as the source of ranges for the workers of a Citus cluster';

-- A worker that loses its metadata looks like a lone coordinator, so it has to remember what it is.
CREATE OR REPLACE FUNCTION idgen_internal.note_citus_worker() RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_note_citus_worker' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.note_citus_worker IS 'on a worker, record that it is one';
SELECT idgen_internal.note_citus_worker();

CREATE OR REPLACE FUNCTION idgen_internal.citus_after_create_extension() RETURNS event_trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM idgen_internal.note_citus_worker();
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_after_create_extension IS
    'record that this is a worker, though it had pg_idgen before Citus asked for that';

-- once 1.2 {
CREATE EVENT TRIGGER idgen_citus_worker ON ddl_command_end WHEN TAG IN ('CREATE EXTENSION')
    EXECUTE FUNCTION idgen_internal.citus_after_create_extension();
ALTER EVENT TRIGGER idgen_citus_worker ENABLE ALWAYS;
-- }

CREATE OR REPLACE TRIGGER propagate AFTER INSERT OR UPDATE ON idgen.segments
    FOR EACH ROW EXECUTE FUNCTION idgen_internal.citus_after_definition();
ALTER TABLE idgen.segments ENABLE ALWAYS TRIGGER propagate;
CREATE OR REPLACE TRIGGER propagate AFTER INSERT OR UPDATE ON idgen.snowflakes
    FOR EACH ROW EXECUTE FUNCTION idgen_internal.citus_after_definition();
ALTER TABLE idgen.snowflakes ENABLE ALWAYS TRIGGER propagate;

-- What the coordinator sends

CREATE OR REPLACE FUNCTION idgen_internal.citus_relation(relation name) RETURNS jsonb
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT jsonb_build_object('relation', relation) || coalesce((
        SELECT jsonb_build_object('owner', pg_get_userbyid(c.relowner), 'grants', ARRAY(
            SELECT jsonb_build_object('grantee', idgen_internal.role_name(grantee),
                                      'privilege', privilege_type, 'option', bool_or(is_grantable))
            FROM aclexplode(c.relacl) WHERE grantee <> c.relowner GROUP BY grantee, privilege_type
            ORDER BY idgen_internal.role_name(grantee) COLLATE "C", privilege_type COLLATE "C"))
        FROM pg_catalog.pg_class c
        WHERE (c.relnamespace, c.relname) = ('idgen'::regnamespace, relation)), '{}');
END;
COMMENT ON FUNCTION idgen_internal.citus_relation IS
    'the owner and grants of a counter or key; one that was dropped has no owner';

-- A worker's tag takes its ranges from the coordinator's, which also sets their remainder. With a
-- source of its own, the tag is the same everywhere.
CREATE OR REPLACE FUNCTION idgen_internal.citus_definition(kind text, name text) RETURNS jsonb
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET IntervalStyle = postgres
    SET extra_float_digits = 1 AS $$
DECLARE
    definition jsonb;
BEGIN
    -- The views also have what a schema-only dump left out, but they read every definition.
    IF kind = 'snowflake' THEN
        RETURN coalesce(
            (SELECT to_jsonb(s) FROM idgen.snowflakes s WHERE generator = name),
            (SELECT to_jsonb(d) - 'counter' FROM idgen.snowflake_definitions d
             WHERE generator = name AND name <> 'default'));
    ELSIF kind = 'segment' THEN
        definition := coalesce(
            (SELECT to_jsonb(s) FROM idgen.segments s WHERE biz_tag = name),
            (SELECT to_jsonb(d) - 'counter' FROM idgen.segment_definitions d WHERE biz_tag = name));
    END IF;
    IF definition ->> 'source' IS NOT NULL OR idgen_internal.citus_group() > 0 THEN
        RETURN definition;
    END IF;
    RETURN definition || jsonb_build_object(
        'source', 'idgen_citus', 'remainder', greatest((definition ->> 'remainder')::bigint, 0));
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_definition IS 'a generator''s row as a worker has it';

CREATE OR REPLACE FUNCTION idgen_internal.citus_object(kind text, name text) RETURNS jsonb
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation name := idgen.relation_name(kind, name);
    object jsonb := idgen_internal.citus_relation(relation)
                    || jsonb_build_object('kind', kind, 'name', name);
BEGIN
    IF kind = 'key' THEN
        RETURN object || jsonb_build_object(
            'secret', encode(idgen.key_export(name), 'hex'),
            'description', obj_description(format('idgen.%I', relation)::regclass, 'pg_class'));
    END IF;
    RETURN object || jsonb_build_object(
        'definition', idgen_internal.citus_definition(kind, name),
        'past', CASE kind WHEN 'segment' THEN (idgen_internal.failover_state(kind, name)).past END);
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_object IS 'all that a worker needs of a generator or key';

CREATE OR REPLACE FUNCTION idgen_internal.citus_names(OUT kind text, OUT name text)
    RETURNS SETOF record LANGUAGE sql STABLE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT 'segment', biz_tag FROM idgen.segment_definitions
    UNION ALL
    SELECT 'snowflake', generator FROM idgen.snowflake_definitions
    UNION ALL
    SELECT 'key', k.name FROM idgen.keys k WHERE has_secret;
END;
COMMENT ON FUNCTION idgen_internal.citus_names IS 'the objects that every node has';

CREATE OR REPLACE FUNCTION idgen_internal.is_distributed() RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN EXISTS (
        SELECT FROM pg_catalog.pg_foreign_server s
        JOIN pg_catalog.pg_foreign_data_wrapper w ON w.oid = s.srvfdw
        WHERE s.srvname = 'idgen_citus' AND w.fdwname = 'idgen_citus');
COMMENT ON FUNCTION idgen_internal.is_distributed IS 'has idgen.distribute() been called?';

-- A joining node asks for this through a connection of its own. The transaction that adds the node
-- may hold up one that has locked a key, and no deadlock detector would see that circle.
CREATE OR REPLACE FUNCTION idgen_internal.citus_objects() RETURNS jsonb
    LANGUAGE sql STABLE PARALLEL UNSAFE SET lock_timeout = '10 s'
    RETURN (SELECT coalesce(jsonb_agg(idgen_internal.citus_object(kind, name)), '[]')
            FROM idgen_internal.citus_names() WHERE idgen_internal.is_distributed());
COMMENT ON FUNCTION idgen_internal.citus_objects IS 'citus_object() of every generator and key';

CREATE OR REPLACE FUNCTION idgen_internal.citus_send_all() RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_citus_send_all' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.citus_send_all IS 'send every generator and key to the workers';

-- What a worker does with it

CREATE OR REPLACE FUNCTION idgen_internal.require_citus_worker() RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF coalesce(idgen_internal.citus_group(), 0) = 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this server is not a Citus worker with metadata',
            HINT = 'Run start_metadata_sync_to_all_nodes() on the coordinator.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_citus_worker IS 'refuse on any other server';

-- It changes only what differs, since a new owner waits for every transaction that has drawn.
CREATE OR REPLACE FUNCTION idgen_internal.citus_set_relation(wanted jsonb) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET citus.enable_ddl_propagation = off AS $$
DECLARE
    relation_name name := wanted ->> 'relation';
    relation regclass := to_regclass(format('idgen.%I', relation_name));
    type text := (SELECT CASE relkind WHEN 'S' THEN 'SEQUENCE' WHEN 'r' THEN 'TABLE' END
                  FROM pg_class WHERE oid = relation);
    present jsonb := idgen_internal.citus_relation(relation_name);
    statement text;
BEGIN
    PERFORM idgen_internal.require_citus_worker();
    IF type IS NULL THEN
        RETURN;
    ELSIF NOT wanted ? 'owner' THEN
        -- A tag's own function also frees its shared memory, and deletes its row.
        PERFORM @extschema@.segment_drop(biz_tag, false, true) FROM idgen.segments
        WHERE idgen.relation_name('segment', biz_tag) = relation_name;
        PERFORM @extschema@.snowflake_drop(generator, false, true) FROM idgen.snowflakes
        WHERE idgen.relation_name('snowflake', generator) = relation_name;
        PERFORM idgen.key_drop(name, false, true) FROM idgen.key_of_table(relation)
        WHERE name IS NOT NULL;
        IF to_regclass(format('idgen.%I', relation_name)) IS NOT NULL THEN
            EXECUTE format('DROP %s %s', type, relation);
        END IF;
        RETURN;
    END IF;

    -- A joining node may hear of a role later, and Citus then gives it its attributes.
    FOR statement IN
        SELECT format('CREATE ROLE %I', role)
        FROM (SELECT wanted ->> 'owner'
              UNION SELECT g ->> 'grantee' FROM jsonb_array_elements(wanted -> 'grants') g) r(role)
        WHERE role <> 'public' AND to_regrole(quote_ident(role)) IS NULL
    LOOP
        EXECUTE statement;
    END LOOP;
    IF present -> 'owner' <> wanted -> 'owner' THEN
        EXECUTE format('ALTER %s %s OWNER TO %I', type, relation, wanted ->> 'owner');
        present := idgen_internal.citus_relation(relation_name);
    END IF;
    FOR statement IN
        SELECT format('REVOKE %s ON %s %s FROM %I CASCADE',
                      g ->> 'privilege', type, relation, g ->> 'grantee')
        FROM (SELECT jsonb_array_elements(present -> 'grants')
              EXCEPT SELECT jsonb_array_elements(wanted -> 'grants')) revoked(g)
        UNION ALL
        SELECT format('GRANT %s ON %s %s TO %I%s', g ->> 'privilege', type, relation,
                      g ->> 'grantee',
                      CASE g ->> 'option' WHEN 'true' THEN ' WITH GRANT OPTION' END)
        FROM (SELECT jsonb_array_elements(wanted -> 'grants')
              EXCEPT SELECT jsonb_array_elements(present -> 'grants')) granted(g)
        ORDER BY 1 DESC
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_set_relation IS
    'give a counter or key the coordinator''s owner and grants, or drop it';

CREATE OR REPLACE FUNCTION idgen_internal.citus_set_tag(wanted idgen.segments, past bigint)
    RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tag text := wanted.biz_tag;
    present idgen.segments := (SELECT s FROM idgen.segments s WHERE biz_tag = tag);
    reserved bigint;
BEGIN
    PERFORM idgen_internal.require_citus_worker();
    IF idgen.counter('segment', tag) IS NULL THEN
        PERFORM @extschema@.segment_create(tag, start => wanted.start);
    ELSIF present IS NOT DISTINCT FROM wanted THEN
        RETURN;
    ELSIF present.start <> wanted.start THEN
        wanted.start := present.start;
    END IF;
    INSERT INTO idgen.segments SELECT wanted.*;
    IF present.source IS DISTINCT FROM wanted.source THEN
        -- The new source knows nothing of what the nodes had from the old one. So the coordinator
        -- must be above them all, and they all go on from there.
        reserved := (idgen_internal.failover_state('segment', tag)).past;
        IF reserved > past THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s has reserved IDs up to %s on a worker, beyond the coordinator',
                                 idgen_internal.describe('segment', tag), reserved),
                HINT = 'Pass that to segment_advance() on the coordinator, and try again.';
        END IF;
        PERFORM idgen_internal.advance('segment', tag, past, true);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_set_tag IS 'a part of citus_set_object';

CREATE OR REPLACE FUNCTION idgen_internal.citus_set_object(object jsonb) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET citus.enable_ddl_propagation = off AS $$
DECLARE
    kind text := object ->> 'kind';
    name text := object ->> 'name';
    definition jsonb := nullif(object -> 'definition', 'null');
    secret bytea := decode(object ->> 'secret', 'hex');
BEGIN
    PERFORM idgen_internal.require_citus_worker();
    IF kind = 'segment' THEN
        PERFORM idgen_internal.citus_set_tag(
            jsonb_populate_record(NULL::idgen.segments, definition), (object ->> 'past')::bigint);
    ELSIF kind = 'snowflake' AND definition IS NOT NULL THEN
        IF idgen.counter(kind, name) IS NULL THEN
            PERFORM @extschema@.snowflake_create(name, definition ->> 'layout');
        END IF;
        IF definition IS DISTINCT FROM idgen_internal.citus_definition(kind, name) THEN
            INSERT INTO idgen.snowflakes
            SELECT * FROM jsonb_populate_record(NULL::idgen.snowflakes, definition);
        END IF;
    ELSIF kind = 'key' THEN
        IF (idgen.key_of_table(to_regclass(format('idgen.%I', object ->> 'relation')))).has_secret
           IS NOT TRUE THEN
            PERFORM idgen.key_create(name, secret, false, object ->> 'description');
        ELSIF idgen.key_export(name) <> secret THEN
            RAISE duplicate_object USING
                MESSAGE = format('%s has another secret on a worker',
                                 idgen_internal.describe(kind, name)),
                HINT = 'Save that one with idgen.key_export(). Then drop the key there, with '
                       'citus.enable_ddl_propagation off.';
        END IF;
    END IF;
    PERFORM idgen_internal.citus_set_relation(object);
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_set_object IS
    'create or change a generator or key, to match the coordinator''s';

CREATE OR REPLACE FUNCTION idgen_internal.citus_set_objects(objects jsonb) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    object jsonb;
BEGIN
    PERFORM idgen_internal.require_citus_worker();
    FOR object IN SELECT jsonb_array_elements(objects) LOOP
        PERFORM idgen_internal.citus_set_object(object);
        -- A node that was disabled may have missed an advance, and still hold lower IDs. Or it may
        -- hold higher ones of a tag that was dropped, which a new tag of that name will give again.
        IF object ->> 'kind' = 'segment' THEN
            PERFORM idgen_internal.advance('segment', object ->> 'name', greatest(
                (object ->> 'past')::bigint,
                (idgen_internal.failover_state('segment', object ->> 'name')).past), true);
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_set_objects IS 'citus_set_object() for each of a list';

-- Setting up

-- These triggers fire for common commands, so only a distributed database has them.
CREATE OR REPLACE FUNCTION idgen_internal.citus_prepare_node() RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET citus.enable_ddl_propagation = off AS $$
BEGIN
    GRANT USAGE ON FOREIGN SERVER idgen_citus TO PUBLIC;
    IF NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtname = 'idgen_citus_change') THEN
        CREATE EVENT TRIGGER idgen_citus_change ON ddl_command_end
            WHEN TAG IN ('GRANT', 'REVOKE', 'ALTER SEQUENCE', 'ALTER TABLE')
            EXECUTE FUNCTION idgen_internal.citus_after_command();
    END IF;
    IF NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtname = 'idgen_citus_drop') THEN
        CREATE EVENT TRIGGER idgen_citus_drop ON sql_drop
            WHEN TAG IN ('DROP SEQUENCE', 'DROP TABLE')
            EXECUTE FUNCTION idgen_internal.citus_after_command();
    END IF;
    ALTER EVENT TRIGGER idgen_citus_change ENABLE ALWAYS;
    ALTER EVENT TRIGGER idgen_citus_drop ENABLE ALWAYS;
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_prepare_node IS 'what idgen.distribute() does on any node';

-- During idgen.distribute() the answer is empty, since that has not committed. It still shows that
-- this node can reach the coordinator.
CREATE OR REPLACE FUNCTION idgen_internal.citus_join() RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    answer record;
BEGIN
    PERFORM idgen_internal.require_citus_worker();
    PERFORM idgen_internal.citus_prepare_node();
    answer := run_command_on_coordinator('SELECT idgen_internal.citus_objects()');
    IF NOT answer.success THEN
        RAISE sqlclient_unable_to_establish_sqlconnection USING
            MESSAGE = 'could not get the generators from the coordinator: ' || answer.result,
            HINT = 'Each worker must be able to connect to the address of the coordinator that is '
                   'in pg_dist_node.';
    END IF;
    PERFORM idgen_internal.citus_set_objects(answer.result::jsonb);
END
$$;
COMMENT ON FUNCTION idgen_internal.citus_join IS 'fetch the coordinator''s generators and keys';

CREATE OR REPLACE FUNCTION idgen.distribute() RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF idgen_internal.citus_group() IS DISTINCT FROM 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'idgen.distribute() must be called on the coordinator of a Citus cluster',
            DETAIL = CASE WHEN idgen_internal.citus_group() IS NULL
                          THEN 'Extension citus is not installed in this database.'
                          ELSE 'This server is a worker.' END;
    ELSIF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        RAISE insufficient_privilege USING MESSAGE = 'must be superuser to call idgen.distribute()';
    END IF;
    IF NOT EXISTS (SELECT FROM pg_dist_node WHERE groupid = 0) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the workers do not know the address of the coordinator',
            HINT = 'Call citus_set_coordinator_host() first.';
    END IF;
    -- Waits for changes that are under way, which began too early to be sent.
    LOCK TABLE idgen.segments, idgen.snowflakes IN SHARE ROW EXCLUSIVE MODE;
    IF NOT idgen_internal.is_distributed() THEN
        CREATE SERVER idgen_citus FOREIGN DATA WRAPPER idgen_citus;
    END IF;
    PERFORM idgen_internal.citus_prepare_node();
    PERFORM idgen_internal.citus_send_all();
END
$$;
COMMENT ON FUNCTION idgen.distribute IS
    'put every tag, Snowflake generator and key on every node of a Citus cluster, from now on';
