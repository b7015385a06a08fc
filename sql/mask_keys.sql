\set SHOW_CONTEXT never
\set nist '\\x2B7E151628AED2A6ABF7158809CF4F3C'
CREATE ROLE regress_key_owner;
CREATE ROLE regress_key_user;
GRANT CREATE ON SCHEMA idgen TO regress_key_owner;

-- creating
SET ROLE regress_key_user;
SELECT idgen.key_create('k');
SET ROLE regress_key_owner;
SELECT idgen.key_create('k', :'nist', description => 'it''s \ public');
SELECT idgen.key_create('k');
SELECT idgen.key_create('k', if_not_exists => true);
SELECT idgen.key_export('k');
SELECT idgen.key_create('a'), idgen.key_create('b');
SELECT length(idgen.key_export('a')), idgen.key_export('a') = idgen.key_export('b') AS same;
SELECT idgen.key_create(NULL);
SELECT idgen.key_create('');
SELECT idgen.key_create('c', '');
SELECT idgen.key_create('c', 'seventeen bytes..');
SELECT idgen.key_create('c', if_not_exists => NULL);
SELECT idgen.key_export(NULL);
SELECT idgen.key_export('c');
BEGIN READ ONLY;
SELECT id_mask(1, 'k');
SELECT idgen.key_create('c');
ROLLBACK;

-- no name collides with another key's index or with a function, and none is run as SQL
CREATE TEMP TABLE names AS SELECT unnest(ARRAY[
    'k_pkey', 'K', 'export', '订单', $$'); DROP TABLE "x"; -- \$$, repeat('x', 56), repeat('x', 127),
    repeat('x', 128), repeat('😀', 128)]) AS name;
SELECT count(idgen.key_create(name)) FROM names;
SELECT count(DISTINCT id_mask(1, name)) FROM idgen.keys JOIN names USING (name);
SELECT idgen.key_export('k');
SET client_min_messages = error;
SELECT count(idgen.key_drop(name)) FROM names;
RESET client_min_messages;
DROP TABLE names;

-- a grantee uses a key, and can do nothing else with it
SET ROLE regress_key_user;
TABLE idgen.keys ORDER BY name;
SELECT id_mask(1, 'k');
SELECT short_code_try_decode('-', 'k');
SET ROLE regress_key_owner;
SELECT idgen.key_grant('k', 'regress_key_user'), idgen.key_grant('a', 'public');
SELECT idgen.key_grant('k', 'regress_nobody');
SELECT idgen.key_revoke('c', 'public');
ANALYZE idgen.key_k;
SET ROLE regress_key_user;
SELECT id_mask(1, 'k'), id_unmask(id_mask(1, 'a'), 'a');
SELECT id_mask(1, key) IS NULL FROM unnest('{k,b}'::text[]) AS key;
TABLE idgen.key_k;
COPY idgen.key_k TO STDOUT;
SELECT idgen_internal.may_dump_keys();
SET row_security = off;
SELECT idgen_internal.may_dump_keys();
RESET row_security;
INSERT INTO idgen.key_ VALUES (true);
DROP TABLE idgen.key_k;
SELECT count(*) FROM pg_stats WHERE schemaname = 'idgen' AND tablename = 'key_k';
EXPLAIN (VERBOSE, COSTS OFF) SELECT id_mask(1, 'k');
SELECT idgen.key_export('k');
SELECT idgen.key_drop('k');
SELECT idgen.key_grant('k', 'public');
SET ROLE regress_key_owner;
GRANT INSERT, UPDATE, DELETE ON idgen.key_k TO regress_key_user;
SET ROLE regress_key_user;
INSERT INTO idgen.key_k (secret) VALUES (:'nist');
DELETE FROM idgen.key_k RETURNING secret;
SET ROLE regress_key_owner;
SELECT idgen.key_revoke('a', 'public');
SET ROLE regress_key_user;
SELECT id_mask(1, 'a');
RESET ROLE;

-- whatever the owner does to the table, a read neither crashes nor runs the owner's code
CREATE FUNCTION pg_temp.after(step text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE step;
    RETURN CASE id_mask(1, 'k') WHEN 967355656107369710 THEN 'first secret' ELSE 'another' END;
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    RETURN SQLERRM;
END $$;
BEGIN;
CREATE FUNCTION pg_temp.noisy() RETURNS boolean LANGUAGE plpgsql
    AS $$ BEGIN RAISE NOTICE 'run by %', current_user; RETURN true; END $$;
SELECT step, pg_temp.after('ALTER TABLE idgen.key_k ' || step) FROM unnest(ARRAY[
    'DROP only_row, ADD filler text DEFAULT ''x'', FORCE ROW LEVEL SECURITY',
    'DROP secret',
    'DROP secret, ADD secret bigint DEFAULT 1',
    'DROP secret, ADD secret bytea',
    'DROP secret, ADD secret bytea DEFAULT ''short''',
    'SET UNLOGGED',
    'DROP secret, ADD secret bytea DEFAULT ''0123456789abcdef''',
    'DISABLE TRIGGER ALL; INSERT INTO idgen.key_k DEFAULT VALUES']) AS step;
CREATE POLICY noisy ON idgen.key_k USING (pg_temp.noisy());
SET LOCAL ROLE regress_key_user;
SELECT pg_temp.after('SELECT');
ROLLBACK;

-- an empty table is filled again by its owner, or in the owner's name, and keeps its grants
DELETE FROM idgen.key_k;
SELECT name, has_secret FROM idgen.keys WHERE name = 'k';
SELECT id_mask(1, 'k');
SET ROLE regress_key_user;
SELECT idgen.key_create('k', :'nist');
RESET ROLE;
BEGIN;
CREATE FUNCTION idgen.regress_noisy() RETURNS boolean LANGUAGE plpgsql
    AS $$ BEGIN RAISE NOTICE 'run by %', current_user; RETURN true; END $$;
ALTER TABLE idgen.key_k ADD CHECK (idgen.regress_noisy());
SELECT idgen.key_create('k', :'nist');
ROLLBACK;
SELECT idgen.key_create('k', :'nist', if_not_exists => true);
SET ROLE regress_key_user;
SELECT id_mask(1, name), description FROM idgen.keys WHERE name = 'k';
RESET ROLE;

-- the trigger function and idgen.key_of_table know other tables from a key's
CREATE TABLE links (code text DEFAULT short_code_encode(1, 'k'));
CREATE TRIGGER wrong BEFORE INSERT ON links FOR EACH ROW
    EXECUTE FUNCTION idgen.key_replace_secret('k');
INSERT INTO links DEFAULT VALUES;
SELECT idgen.key_of_table('idgen.key_k'), idgen.key_of_table('links'),
       idgen.key_of_table('idgen.pkey_k'), idgen.key_of_table(0);

-- DROP TABLE takes only a key that has no secret, and other tables of such a name
DROP TABLE links, idgen.key_k CASCADE;
SELECT idgen.key_create('Odd name'), idgen.key_create('empty');
SELECT relation AS odd FROM idgen.keys WHERE name = 'Odd name' \gset
BEGIN;
SET LOCAL session_replication_role = replica;
SET LOCAL search_path = idgen;
DROP TABLE IF EXISTS key_missing, :odd;
ROLLBACK;
TRUNCATE idgen.key_empty;
CREATE TABLE key_k ();
DROP TABLE idgen.key_empty, key_k;
SELECT idgen.key_drop('Odd name');
SELECT idgen_internal.update_key_table('idgen.key_k');
SELECT idgen_internal.before_drop_table();
SELECT idgen_internal.after_key_command();

-- dropping
SELECT idgen.key_drop('k');
SELECT idgen.key_drop('k', force => true);
SELECT idgen.key_drop('k');
SELECT idgen.key_drop('k', if_exists => true);
SELECT idgen.key_drop(NULL);
DROP TABLE links;

-- keys follow REASSIGN OWNED and DROP OWNED
REASSIGN OWNED BY regress_key_owner TO regress_key_user;
SET ROLE regress_key_user;
SELECT name, owner, length(idgen.key_export(name)) FROM idgen.keys ORDER BY name;
RESET ROLE;
DROP OWNED BY regress_key_owner, regress_key_user;
SELECT count(*) FROM idgen.keys;
DROP ROLE regress_key_owner, regress_key_user;
