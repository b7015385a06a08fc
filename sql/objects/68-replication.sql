
--
-- Logical replication
--

-- A subscriber keeps its own definitions, as it keeps its own sequences. It may lack a generator,
-- or have it with another remainder so that the two servers' IDs differ. And the members of a hub
-- must not be displaced by those of another.
CREATE OR REPLACE FUNCTION idgen_internal.ignore_replicated() RETURNS trigger
    AS 'MODULE_PATHNAME', 'idgen_ignore_replicated' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.ignore_replicated IS
    'discard a change that comes from a subscription';

-- Triggers fire in the order of their names, so this one comes before "store".
DO $$
DECLARE
    catalog regclass;
BEGIN
    FOR catalog IN
        SELECT tgrelid FROM pg_trigger JOIN pg_depend ON objid = tgrelid
        WHERE tgfoid = 'idgen_internal.store_definition'::regproc
          AND (classid, deptype) = ('pg_class'::regclass, 'e')
        UNION SELECT 'idgen.node_records'::regclass
    LOOP
        EXECUTE format('CREATE OR REPLACE TRIGGER ignore_replicated '
                       'BEFORE INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW '
                       'EXECUTE FUNCTION idgen_internal.ignore_replicated()', catalog);
        EXECUTE format('ALTER TABLE %s ENABLE REPLICA TRIGGER ignore_replicated', catalog);
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION idgen_internal.pglogical_members(OUT relation oid, OUT sender text)
    RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_pglogical_members' LANGUAGE c STABLE PARALLEL SAFE ROWS 10;
COMMENT ON FUNCTION idgen_internal.pglogical_members IS
    'the tables and sequences in the replication sets of pglogical';

CREATE OR REPLACE FUNCTION idgen_internal.published(OUT relation oid, OUT sender text)
    RETURNS SETOF record LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT c.oid, format('publication %I', p.pubname)
    FROM pg_catalog.pg_class c, pg_catalog.pg_publication p
    WHERE c.relnamespace = 'idgen'::regnamespace AND c.relkind = 'r' AND (p.puballtables OR EXISTS (
        -- A table or schema is in a publication through an object that depends on both. This way
        -- of asking locks nothing, and needs no catalog that PostgreSQL 14 lacks.
        SELECT FROM pg_catalog.pg_depend member JOIN pg_catalog.pg_depend d USING (classid, objid)
        WHERE (member.refclassid, member.refobjid) = ('pg_publication'::regclass, p.oid)
          AND (d.refclassid, d.refobjid) IN (('pg_namespace'::regclass, c.relnamespace),
                                             ('pg_class'::regclass, c.oid))))
    UNION
    SELECT m.*
    FROM idgen_internal.pglogical_members() m JOIN pg_catalog.pg_class c ON c.oid = m.relation
    WHERE c.relnamespace = 'idgen'::regnamespace
    ORDER BY 1, 2;
END;
COMMENT ON FUNCTION idgen_internal.published IS
    'the relations of schema idgen that logical replication sends, and what sends each';

CREATE OR REPLACE FUNCTION idgen_internal.check_publications() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH sent AS MATERIALIZED (
        SELECT p.*, c.relkind
        FROM idgen_internal.published() p JOIN pg_catalog.pg_class c ON c.oid = p.relation
        WHERE p.relation NOT IN (SELECT idgen_internal.locked_counters()))
    SELECT 'error', idgen_internal.describe('key', k.name),
           format('%s sends its secret to subscribers', sender),
           'Publish a list of tables or schemas that leaves idgen out, or turn '
           'idgen.publish_secrets on for the database.'
    FROM sent, idgen.key_of_table(relation) k
    -- In this order, since the library defines the setting.
    WHERE CASE WHEN k.name IS NOT NULL THEN current_setting('idgen.publish_secrets') = 'off' END
    UNION ALL
    SELECT 'warning', format('sequence %s', relation::regclass),
           format('it is a counter, and %s copies it over those of subscribers', sender),
           'Take it out with pglogical.replication_set_remove_sequence().'
    FROM sent WHERE relkind = 'S';
END;
COMMENT ON FUNCTION idgen_internal.check_publications IS 'a part of idgen.health';
